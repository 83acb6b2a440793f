"""Writing outputs so that nothing is lost."""

import os
import stat
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from planing.runtime import scratch, written
from planing.runtime.errors import InputError


def check_writable(path: Path, inputs: Iterable[object] = ()) -> None:
    """Refuse an output that could not be written or would replace an input."""
    if os.path.exists(path) and any(path.samefile(source) for source in _local(inputs)):  # noqa: PTH110
        raise InputError(f"{path} is an input and would be overwritten; choose another output")
    if os.path.isdir(path):  # noqa: PTH112 (unlike Path's, these never raise)
        raise InputError(f"{path} is a folder; give the name of a file")
    if os.path.exists(path) and not (path.is_file() and os.access(path, os.W_OK)):  # noqa: PTH110
        raise InputError(f"{path} is read-only, or not an ordinary file; choose another output")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"cannot write in {path.parent}: {error.strerror}; choose another output") from None


@contextmanager
def atomic_write(path: Path, *, is_output: bool = True, sources: Iterable[object] = ()) -> Iterator[Path]:
    """Yield an empty scratch file that takes the place of `path` only once it is complete.

    An output is first made safe on the disk. It keeps the permissions of the file that it replaces or, if it is new,
    is no more open than the `sources` whose events it holds.
    """
    unfinished = scratch.new_scratch(path.parent, "".join(path.suffixes[-2:]))
    try:
        unfinished.touch(exist_ok=False)
        usual = stat.S_IMODE(unfinished.stat().st_mode)
        _set_mode(unfinished, 0o600)
        yield unfinished
        if is_output:
            with unfinished.open("rb+") as file:
                os.fsync(file.fileno())
            _inherit(unfinished, *(([path], 0o777) if path.exists() else (_local(sources), usual)))
        unfinished.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}; choose another output") from None
    finally:
        scratch.remove(unfinished)
    if is_output:
        written.remember(path)


def _inherit(path: Path, models: Sequence[Path], mode: int) -> None:
    statuses = [model.stat() for model in models]
    for status in statuses:
        mode &= status.st_mode
    # What a group may do only matters where others may not, and then it must be the same group.
    if groups := {status.st_gid for status in statuses if status.st_mode >> 3 & ~status.st_mode & 0o7}:
        with suppress(OSError):
            os.chown(path, -1, min(groups))
        if groups != {path.stat().st_gid}:
            mode &= 0o707 | mode << 3
    _set_mode(path, mode | 0o600)


def _set_mode(path: Path, mode: int) -> None:
    """Some file systems have no permissions."""
    with suppress(OSError):
        path.chmod(mode)


def _local(files: Iterable[object]) -> list[Path]:
    return [file for file in files if isinstance(file, Path) and os.path.exists(file)]  # noqa: PTH110
