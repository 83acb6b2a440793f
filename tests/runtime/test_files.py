import errno
import os
import stat
import subprocess
import sys

import pytest

from planing import InputError
from planing.runtime.cache import compiled_folder
from planing.runtime.files import atomic_write, check_writable
from planing.runtime.written import check_replaceable


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.json"
    path.write_text("old")
    with pytest.raises(InputError, match="No space left"), atomic_write(path) as scratch:
        scratch.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [(entry.name, entry.read_text()) for entry in tmp_path.iterdir()] == [("result.json", "old")]


def test_an_input_is_not_an_output_under_another_name(tmp_path):
    (tmp_path / "events.txt").write_text("a")
    (tmp_path / "link.txt").symlink_to(tmp_path / "events.txt")
    with pytest.raises(InputError, match="is an input"):
        check_writable(tmp_path / "link.txt", [tmp_path / "events.txt"])


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_an_output_keeps_the_permissions_of_what_it_replaces_or_copies(tmp_path):
    source, plain = tmp_path / "events.csv", tmp_path / "plain"
    source.touch(0o400)
    plain.touch()
    for name, sources, expected in [("copy.csv", [source], 0o600), ("report.csv", [], mode(plain))]:
        with atomic_write(tmp_path / name, sources=sources) as scratch:
            assert mode(scratch) == 0o600
        assert mode(tmp_path / name) == expected
    plain.chmod(0o660)
    with atomic_write(plain):
        pass
    assert mode(plain) == 0o660


def test_only_an_unchanged_output_may_be_replaced(tmp_path):
    path = tmp_path / "table.tex"
    with atomic_write(path) as scratch:
        scratch.write_text("0.76")
    check_replaceable(path, "")
    for other, text in [(tmp_path / "kept.tex", "0.76"), (path, "0.76, with my remarks")]:
        other.write_text(text)
        with pytest.raises(InputError, match="not an earlier output, or has been changed"):
            check_replaceable(other, "")


def test_the_scratch_of_a_killed_process_goes(tmp_path):
    script = "import os, pathlib, planing.runtime.scratch as s; s.new_scratch(pathlib.Path()).touch(); os._exit(0)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    (dead,) = tmp_path.iterdir()
    _, machine, _, number = dead.name.split("-")
    live, far, old = (
        tmp_path / f".planing-{owner}-{number}" for owner in (f"{machine}-{os.getpid()}", "00000000-1", "00000000-2")
    )
    for path in (live, far, old):
        path.touch()
    os.utime(old, (0, 0))
    with atomic_write(tmp_path / "result.json"):
        pass
    assert set(tmp_path.iterdir()) == {live, far, tmp_path / "result.json"}


def test_compiled_programs_are_private_and_bounded(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANING_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("PLANING_CACHE_GB", "0.001")
    folder = tmp_path / "compiled"
    folder.mkdir(0o755)
    for age in range(5):
        (folder / str(age)).write_bytes(bytes(40_000))
        os.utime(folder / str(age), (9 - age, 9 - age))
    assert compiled_folder() == folder and mode(folder) == 0o700
    assert sorted(path.name for path in folder.iterdir()) == ["0", "1"]
    folder.chmod(0o777)
    assert compiled_folder() is None
