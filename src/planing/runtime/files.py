"""Writing outputs so that nothing is lost."""

import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from planing.runtime.errors import InputError


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output that could not be written or would replace an input."""
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input and would be overwritten; choose another output")
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"cannot write in {path.parent}: {error.strerror}; choose another output") from None


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only once it is complete."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{''.join(path.suffixes[-2:])}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}; choose another output") from None
    finally:
        scratch.unlink(missing_ok=True)
