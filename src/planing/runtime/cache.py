"""Finished jobs on disk. A file appears whole or not at all, so studies share the folder with no lock."""

import math
import os
import pickle
import threading
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from planing.runtime.errors import InputError
from planing.runtime.files import atomic_write
from planing.runtime.folders import private_folder, trim

DEFAULT_GIGABYTES = 2.0
_LARGEST_SHARE = 0.04
"""A result that takes more of the cache than this would push out the study that it belongs to."""
_COMPILED_SHARE = 0.1


class MissingError(Exception):
    pass


def cache_folder() -> Path:
    return Path(os.environ.get("PLANING_CACHE_DIR") or user_cache_path("planing")).expanduser()


class Cache:
    def __init__(self, folder: Path, most_bytes: float) -> None:
        self.folder, self.most_bytes = folder, most_bytes
        self._lock = threading.Lock()
        self._room = 0.0

    def has(self, key: str) -> bool:
        try:
            # The time of last use decides what goes first.
            os.utime(self._path(key))
        except OSError:
            return False
        return True

    def get(self, key: str) -> Any:
        try:
            content = memoryview(self._path(key).read_bytes())
        except OSError:
            raise MissingError from None
        if content[:4] != _checksum(key, content[4:]):
            with suppress(OSError):
                self._path(key).unlink()
            raise MissingError
        return pickle.loads(content[4:])

    def put(self, key: str, result: Any) -> None:
        """A full or read-only disk only means that the work is not kept."""
        content = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
        if len(content) > _LARGEST_SHARE * self.most_bytes:
            return
        with suppress(OSError, InputError):
            with self._lock:
                self._room = (self._room if self._room >= len(content) else self.trim()) - len(content) - 4
            with atomic_write(self._path(key), is_output=False) as scratch, scratch.open("wb") as file:
                file.writelines([_checksum(key, content), content])

    def trim(self) -> float:
        """Make room for a twentieth of the limit, and return that. The rest of a tenth is for other studies."""
        trim(self.folder, 0.9 * self.most_bytes)
        return 0.05 * self.most_bytes

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.job"


def open_cache() -> Cache | None:
    """Entries are pickles and hold values from the events, so no one else may write or read them."""
    most_bytes = _limit()
    folder = private_folder(cache_folder() / "jobs") if most_bytes else None
    return Cache(folder, most_bytes) if folder else None


def compiled_folder() -> Path | None:
    """For JAX's programs, which it runs as they are. They hold nothing of the events, so they need no cache of jobs."""
    if folder := private_folder(cache_folder() / "compiled"):
        trim(folder, _COMPILED_SHARE * (_limit() or DEFAULT_GIGABYTES * 1e9))
    return folder


def _limit() -> float:
    text = os.environ.get("PLANING_CACHE_GB") or DEFAULT_GIGABYTES
    try:
        gigabytes = float(text)
    except ValueError:
        gigabytes = math.nan
    if not gigabytes >= 0:
        raise InputError(f"PLANING_CACHE_GB must be a number of gigabytes, or 0 for no cache, not {text!r}")
    return gigabytes * 1e9


def _checksum(key: str, content: bytes | memoryview) -> bytes:
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(4)
