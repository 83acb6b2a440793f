import os

import numpy as np
import pytest
from hypothesis import settings

from planing.cli.process_settings import configure_jax
from studies.reference import ABSENT, DATA

configure_jax()
# A test must do its work, and leave none of it in the user's cache.
os.environ["PLANING_CACHE_GB"] = "0"
os.environ.setdefault("KERAS_BACKEND", "jax")
settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_record_of_outputs(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def reference_data():
    if not DATA.is_dir():
        pytest.skip(ABSENT)
    return DATA


@pytest.fixture
def events(rng):
    """`a` and `b` each separate the classes with AUC 0.76; `c` is noise."""
    label = rng.integers(2, size=3000)
    return {"a": rng.normal(label), "b": rng.normal(label), "c": rng.normal(size=len(label)), "label": label}


@pytest.fixture
def no_training(monkeypatch):
    def refuse(*_, **__):
        raise AssertionError("training began")

    monkeypatch.setattr("planing.analyses.plane.run", refuse)
