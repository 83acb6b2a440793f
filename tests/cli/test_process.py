"""The command as a process of its own: signals, and a disk that fills."""

import os
import resource
import signal
import subprocess
import sys

import pandas as pd
import pytest

import planing

COMMAND = [sys.executable, "-m", "planing"]


@pytest.fixture
def folder(events, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    pd.DataFrame(events).to_csv("events.csv.gz", index=False)
    (tmp_path / "tagger.py").write_text(
        "import sys, time\n"
        "def quick(x):\n    return x['a']\n"
        "def slow(x):\n    print('ready', file=sys.stderr, flush=True)\n"
        # Python does not handle a signal that came just before a sleep until that sleep ends.
        "    for _ in range(600):\n        time.sleep(0.1)\n"
    )
    (tmp_path / "r.json").write_text("earlier")
    return tmp_path


def is_untouched(folder):
    names = sorted(path.name for path in folder.iterdir() if path.name != "__pycache__")
    return names == ["events.csv.gz", "r.json", "tagger.py"] and (folder / "r.json").read_text() == "earlier"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_nothing_behind(folder, number):
    words = ["corrupt", "tagger:slow", "events.csv.gz", "--label", "label", "--trust", "--out", "r.json"]
    with subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, text=True) as child:
        assert child.stderr.readline() == "ready\n" and not is_untouched(folder)
        child.send_signal(number)
        assert child.stderr.read().strip().startswith("interrupted") and child.wait() == 128 + number
    assert is_untouched(folder)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this system has no device that is always full")  # noqa: PTH110
def test_a_full_disk_under_stdout(folder):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run(
            [*COMMAND, "inspect", "events.csv.gz", "--json"], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, done.stderr) == (1, "error: No space left on device while writing the result\n")


@pytest.mark.parametrize("file_format", ["parquet", "csv", "root"])
def test_a_disk_that_fills_while_weights_are_written(events, tmp_path, file_format):
    pd.DataFrame(events).to_parquet(tmp_path / "events.parquet")
    study = {"verb": "weights", "label": "label", "by": "a", "bins": 5, "folds": 2, "format": file_format}
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, before[1]))
    try:
        with pytest.raises(planing.InputError, match=r"cannot write .*events.*(large|space)"):
            planing.run(study, data=tmp_path / "events.parquet", out=tmp_path / "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list((tmp_path / "out").iterdir())
