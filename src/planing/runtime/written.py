"""A record of the files that planing wrote, which are the only ones that it replaces without being told their names.

Each is an empty file, named by the digest of an output's name and content. So an output that has been changed is no
longer in the record, one whose folder has moved still is, and no study that is sent here can add to it.
"""

import functools
import hashlib
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from planing.runtime.errors import InputError
from planing.runtime.folders import private_folder, trim

_MOST_BYTES = 2**27
"""Counting a block for each: about 30,000 outputs."""


def remember(path: Path) -> None:
    with suppress(OSError):
        if mark := _mark(path):
            _trim_once(mark.parent)
            mark.touch()


def check_replaceable(path: Path, remedy: str) -> None:
    try:
        is_free = not path.exists() or ((mark := _mark(path)) is not None and mark.exists())
    except OSError:
        is_free = False
    if not is_free:
        raise InputError(
            f"{path} is there already, and is not an earlier output, or has been changed since; move it, or {remedy}"
        )


def _mark(path: Path) -> Path | None:
    if (folder := private_folder(user_state_path("planing") / "written")) is None:
        return None
    with path.open("rb") as file:
        name = path.name.encode(errors="backslashreplace") + b"/"
        return folder / hashlib.file_digest(file, lambda: hashlib.sha256(name)).hexdigest()


@functools.cache
def _trim_once(folder: Path) -> None:
    trim(folder, _MOST_BYTES)
