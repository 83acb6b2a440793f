"""The folders that planing keeps for itself: private to their owner, and bounded."""

import os
from contextlib import suppress
from pathlib import Path

_BLOCK = 4096


def private_folder(folder: Path) -> Path | None:
    """Made if need be. None if it cannot be written, or if someone else could have put files in it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
        if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
            return None
        if status.st_mode & 0o077:
            folder.chmod(0o700)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def trim(folder: Path, most_bytes: float) -> None:
    """Remove the files that were touched longest ago."""
    entries = []
    for path in folder.glob("*"):
        with suppress(OSError):
            entries.append((path.stat(), path))
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += status.st_size or _BLOCK
        if total > most_bytes:
            with suppress(OSError):
                path.unlink()
