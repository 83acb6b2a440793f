import inspect
import subprocess
import sys

import pytest

import planing

HEAVY = ["jax", "numpy", "pandas", "pyarrow", "scipy", "sklearn", "lightgbm", "duckdb", "matplotlib", "torch"]


def test_public_names():
    assert planing.__all__ == [
        "CorruptResult",
        "DiscoverResult",
        "InputError",
        "PlaneResult",
        "Planer",
        "Process",
        "corrupt",
        "discover",
        "inspect",
        "load",
        "plane",
        "run",
    ]
    assert all(getattr(planing, name).__doc__ for name in planing.__all__)


@pytest.mark.parametrize(
    "words", [["-c", "import planing"], ["-m", "planing", "--help"], ["-m", "planing", "plane", "--help"]]
)
def test_no_heavy_library_is_loaded(words):
    done = subprocess.run([sys.executable, "-X", "importtime", *words], capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "planing" in loaded
    assert not loaded & set(HEAVY)


@pytest.mark.parametrize("name", planing.__all__)
def test_every_public_signature_can_be_shown(name):
    owner = getattr(planing, name)
    methods = [getattr(owner, each) for each in dir(owner) if not each.startswith("_")]
    for function in filter(inspect.isfunction, [owner, *methods]):
        assert inspect.signature(function).parameters
