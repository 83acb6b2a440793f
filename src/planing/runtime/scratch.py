"""Temporary files, which go when their work ends or, after a process is killed, when the next one comes by."""

import functools
import os
import re
import socket
import tempfile
import time
import uuid
import weakref
import zlib
from contextlib import suppress
from pathlib import Path

_NAME = re.compile(r"\.planing-(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{16}(\..*)?")
_STALE_SECONDS = 24 * 3600
"""For the files of other machines, whose processes cannot be seen from here."""

_unfinished: set[Path] = set()


def new_scratch(folder: Path, suffix: str = "") -> Path:
    """A name that no file has."""
    _sweep(folder.absolute())
    path = folder / f".planing-{_machine()}-{os.getpid()}-{uuid.uuid4().hex[-16:]}{suffix}"
    _unfinished.add(path)
    return path


def scratch_file(owner: object) -> Path:
    """A private temporary file that lasts as long as its owner."""
    path = new_scratch(Path(tempfile.gettempdir()))
    path.touch(0o600, exist_ok=False)
    weakref.finalize(owner, remove, path)
    return path


def remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
    _unfinished.discard(path)


def remove_unfinished() -> None:
    """For a process that is about to end without unwinding."""
    for path in list(_unfinished):
        remove(path)


@functools.lru_cache(256)
def _sweep(folder: Path) -> None:
    for path in folder.glob(".planing-*"):
        with suppress(OSError):
            if (found := _NAME.fullmatch(path.name)) and _is_stale(path, found["machine"], int(found["process"])):
                path.unlink()


def _is_stale(path: Path, machine: str, process: int) -> bool:
    if machine != _machine() or os.name != "posix":
        return time.time() - path.stat().st_mtime > _STALE_SECONDS
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False


@functools.cache
def _machine() -> str:
    """Containers can share a host's name, and each numbers its own processes."""
    numbering = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return f"{zlib.crc32(f'{socket.gethostname()} {numbering}'.encode()):08x}"
