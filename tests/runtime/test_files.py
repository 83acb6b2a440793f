import errno

import pytest

from planing import InputError
from planing.runtime.files import atomic_write, check_writable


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
