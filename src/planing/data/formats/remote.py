"""Files on a server, reached through fsspec."""

import logging
import os
import threading
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from planing.data.tables import reading
from planing.runtime.addresses import without_secrets
from planing.runtime.errors import InputError, listing
from planing.runtime.extras import require
from planing.runtime.scratch import scratch_file

_LIBRARIES = {
    **dict.fromkeys(("https", "http"), ("aiohttp", None)),
    **dict.fromkeys(("root", "roots"), ("fsspec_xrootd", "xrootd")),
    "s3": ("s3fs", "s3"),
}
_READ_AHEAD = 2**14
_PATIENCE = 60
"""Seconds of silence from a server."""


@dataclass(frozen=True)
class Remote:
    """It has those methods of a path that the formats use. A library that needs a real path gets a temporary copy."""

    address: str = field(repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, compare=False, repr=False)

    def __str__(self) -> str:
        return without_secrets(self.address)

    def __reduce__(self) -> Any:
        return Remote, (self.address,)

    def __fspath__(self) -> str:
        with self._lock:
            return os.fspath(self._copy)

    @property
    def name(self) -> str:
        inside = unquote(urlsplit(self.address).path) if self._is_web else self.address.partition("?")[0]
        return PurePosixPath(inside).name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    def absolute(self) -> Remote:
        return self

    resolve = absolute

    def is_dir(self) -> bool:
        return not self._is_web and self._details["type"] == "directory"

    def is_file(self) -> bool:
        return not self.is_dir()

    @property
    def size(self) -> int:
        return int(self._details["size"]) if self.has_parts else Path(self).stat().st_size

    def open(self, mode: str = "rb") -> Any:
        return self._opened() if self.has_parts else Path(self).open(mode)

    @cached_property
    def has_parts(self) -> bool:
        """Whether the server sends a part of the file when asked. Python's own `http.server` does not."""
        if not self._details.get("size"):
            return False
        with reading(str(self)), self._opened() as file:
            try:
                file.seek(1)
                file.read(1)
            except ValueError:
                return False
        return True

    def matches(self) -> list[Remote]:
        """The files that it names, as a glob or plainly. In a web address ? and [ mean other things."""
        if "*" not in self.address.partition("?")[0]:
            return [self]
        with reading(str(self)):
            return self._named(sorted(self.filesystem.glob(self.inner_path)))

    def files_inside(self) -> dict[Remote, str]:
        """Each with its path from here."""
        with reading(str(self)):
            found = self.filesystem.find(self.inner_path)
        return dict(zip(self._named(found), (path.removeprefix(self.inner_path) for path in found), strict=True))

    @cached_property
    def options(self) -> dict[str, Any]:
        """For fsspec."""
        scheme = self.address.partition(":")[0]
        if scheme not in _LIBRARIES:
            known = listing(f"{name}://" for name in _LIBRARIES)
            raise InputError(f"cannot reach {self}: only {known} are known; copy the file here first")
        library = require(*_LIBRARIES[scheme], self)
        if not self._is_web:
            return {"use_listings_cache": False}
        # The default gives a whole download five minutes, however well it is going.
        timeout = library.ClientTimeout(sock_connect=_PATIENCE, sock_read=_PATIENCE)
        logging.getLogger("fsspec.http").addFilter(_hide_secrets)
        # Encoding an address again would break its signature.
        return {"client_kwargs": {"timeout": timeout, "trust_env": True}, "encoded": "%" in self.address}

    @property
    def filesystem(self) -> Any:
        return self._place[0]

    @property
    def inner_path(self) -> str:
        return self._place[1]

    @cached_property
    def _place(self) -> tuple[Any, str]:
        import fsspec

        with reading(str(self)):
            return fsspec.url_to_fs(self.address, **self.options)

    @property
    def _is_web(self) -> bool:
        return self.address.startswith("http")

    @cached_property
    def _details(self) -> dict[str, Any]:
        with reading(str(self)):
            return self.filesystem.info(self.inner_path)

    @cached_property
    def _copy(self) -> Path:
        copy = scratch_file(self)
        with reading(str(self)):
            self.filesystem.get_file(self.inner_path, str(copy))
            if (arrived := copy.stat().st_size) < (self._details.get("size") or 0):
                raise OSError(f"only {arrived:,} of {self._details['size']:,} bytes arrived")
        return copy

    def _opened(self) -> Any:
        sizes = {"block_size": _READ_AHEAD} | ({"size": self._details["size"]} if self._is_web else {})
        return self.filesystem.open(self.inner_path, "rb", cache_type="readahead", **sizes)

    def _named(self, inner_paths: list[str]) -> list[Remote]:
        start = "" if self._is_web else self.address[: self.address.find(self.inner_path.rstrip("/"))]
        return [Remote(start + path) for path in inner_paths]


File = Path | Remote


def _hide_secrets(record: logging.LogRecord) -> bool:
    """fsspec tells of each retry, with the whole address, and batch logs are often public."""
    record.msg, record.args = without_secrets(record.getMessage()), ()
    return True


def size_of(file: File) -> int:
    return file.size if isinstance(file, Remote) else file.stat().st_size


def in_parts(file: File) -> Any:
    """What to give a library that takes a path or an open file, and reads only what it needs."""
    return file.open() if isinstance(file, Remote) and file.has_parts else Path(file)
