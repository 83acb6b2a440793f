"""Compressed text, recognised by its extension."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from planing.data.formats.remote import File
from planing.runtime.errors import InputError, listing


def _only_member(path: File) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files ({listing(names)}); unpack it, and name the one to read")
        return archive.open(names[0])


OPENERS: dict[str, Callable[[File], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(Path(path), compression="zstd"),
    ".zip": _only_member,
}


def is_compressed(path: File) -> bool:
    return path.suffix.lower() in OPENERS


def decompressed(path: File) -> Any:
    return OPENERS[path.suffix.lower()](path) if is_compressed(path) else path.open("rb")
