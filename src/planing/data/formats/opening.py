"""From a file's name, or an object, to its table. Each format's library is imported only when it is needed."""

import io
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from planing.data.formats import arrays, arrow
from planing.data.formats.compression import decompressed, is_compressed
from planing.data.formats.memory import from_memory
from planing.data.formats.remote import File, Remote, size_of
from planing.data.tables import Table, reading
from planing.runtime.addresses import is_address
from planing.runtime.errors import InputError, listing

_SUFFIXES = {
    "Parquet": arrow.PARQUET_SUFFIXES,
    "text": (".csv", ".tsv", ".txt", ".dat", ".data", ".tab"),
    "ROOT": (".root",),
    "Les Houches": (".lhe", ".lhef"),
    "HDF5": (".h5", ".hdf5", ".hdf", ".hd5"),
    "NumPy": (".npy",),
    "zipped NumPy": (".npz",),
    "Arrow": (".arrow", ".feather", ".ipc", ".arrows"),
}
_SIGNATURES = {
    b"PAR1": "Parquet",
    b"root\0": "ROOT",
    b"\x89HDF": "HDF5",
    b"\x93NUMPY": "NumPy",
    b"PK\x03\x04": "zipped NumPy",
    b"ARROW1": "Arrow",
    b"\xff\xff\xff\xff": "Arrow",
    b"<LesHouchesEvents": "Les Houches",
    b"\x1f\x8b": "gzip",
}
_OTHER_FORMATS = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a spreadsheet or an archive",
    rb'\s*(\{\s*"|\[\s*[\[{])': "JSON",
    rb"(?i)\s*<(\?xml|!|html)": "a web page or XML",
    rb"\s*HepMC::": "HepMC",
}
_PART = re.compile(r"(.*?\.(?:root(?:\.\d+)?|h5|hdf5?|hd5|npz))\s*:\s*(.+)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Location:
    path: File
    part: str | None = None
    """A tree, or the like."""

    def __str__(self) -> str:
        name, query = _split_query(str(self.path))
        return str(self.path) if self.part is None else f"{name}:{self.part}{query}"

    @property
    def stem(self) -> str:
        name = self.path.name or self.path.resolve().name
        suffix = _suffix(self.path)
        return name[: name.lower().rfind(suffix)] if suffix and not self.path.is_dir() else name

    @property
    def files(self) -> list[File]:
        return arrow.parquet_files(self.path) if self.path.is_dir() else [self.path]


def locate(text: str | os.PathLike[str]) -> Location:
    """Split `file.root:tree`. The path may be a glob."""
    name, query = _split_query(os.fspath(text))
    found = None if os.path.exists(name) else _PART.fullmatch(name)  # noqa: PTH110 (it never raises)
    name = (found[1] if found else name) + query
    path = Path.from_uri(name) if name.startswith("file:///") else Remote(name) if is_address(name) else Path(name)
    return Location(path.expanduser() if isinstance(path, Path) else path, found[2] if found else None)


def _split_query(text: str) -> tuple[str, str]:
    """A query can hold colons, so a tree is named before it."""
    name, mark, query = text.partition("?") if is_address(text) else (text, "", "")
    return name, mark + query


def open_table(source: Any, title: str) -> Table:
    if isinstance(source, Path | Location):
        location = source if isinstance(source, Location) else Location(source)
        with reading(str(location)):
            return _open_file(location.path, location.part)
    if is_tree(source):
        from planing.data.formats.root import RootTable

        return RootTable(title, source)
    return from_memory(source, title)


def is_tree(source: Any) -> bool:
    return type(source).__module__.startswith("uproot") and hasattr(source, "num_entries")


def _open_file(path: File, part: str | None) -> Table:
    if path.is_dir():
        if not arrow.parquet_files(path):
            raise InputError(
                f"the folder {path} has no Parquet files; name others with a glob, as in 'NAME={path}/*.root'"
            )
        return arrow.ParquetFolder(path)
    match _format_of(path):
        case "Parquet":
            return arrow.ParquetFile(path)
        case "Arrow":
            return arrow.open_arrow(path)
        case "NumPy":
            return arrays.open_npy(path)
        case "zipped NumPy":
            return arrays.open_npz(path, part)
        case "ROOT":
            from planing.data.formats.root import open_root

            return open_root(path, part)
        case "HDF5":
            from planing.data.formats.hdf5 import open_hdf5

            return open_hdf5(path, part)
        case "Les Houches":
            from planing.data.formats.lhe import LesHouches

            return LesHouches(path)
    from planing.data.formats.delimited import DelimitedText

    return DelimitedText(path)


def _suffix(path: File) -> str:
    """The extension that says what a file holds, past any compression or the number of a grid job's attempt."""
    name = path.name.removesuffix(path.suffix) if is_compressed(path) else path.name
    return Path(re.sub(r"(?<=\.root)\.\d+$", "", name.lower())).suffix


def _format_of(path: File) -> str:
    """By its extension, which its first bytes must bear out, or with any other extension by those alone."""
    named = next((name for name, suffixes in _SUFFIXES.items() if _suffix(path) in suffixes), None)
    if not path.is_file():
        raise InputError(f"{path} is not an ordinary file; save it to one first")
    with decompressed(path) if size_of(path) else io.BytesIO() as file:
        start = file.read(512)
    if not start:
        raise InputError(f"{path} is empty; give a file with a row for each event")
    found = next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), None)
    if named in (None, "text") and found in (None, "zipped NumPy"):
        found = _as_text(path, start, is_named=named is not None)
    if found == "gzip":
        raise InputError(f"{path} holds gzip data; add .gz to its name")
    if named is not None and found not in (None, named):
        raise InputError(
            f"{path} is named as a {named} file but holds {found} data; end its name in {_SUFFIXES[found][0]}"
        )
    # HDF5 allows a block of the user's own before its signature.
    if found is None and named not in ("Les Houches", "HDF5"):
        raise InputError(f"{path} is not a {named} file: it starts with {start[:16]!r}; correct its extension")
    if is_compressed(path) and (found or named) not in ("text", "Les Houches"):
        raise InputError(f"{path} is a compressed {found or named} file; unpack it first")
    return str(found or named)


def _as_text(path: File, start: bytes, *, is_named: bool) -> str:
    known = listing((suffixes[0] for suffixes in _SUFFIXES.values()), 20)
    for pattern, name in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise InputError(f"{path} holds {name}; save its table as CSV or Parquet. The known formats are {known}")
    if not is_named and re.search(rb"[\x00-\x08]", start):
        raise InputError(f"cannot tell how to read {path}: it is not UTF-8 text, and the known formats are {known}")
    return "text"
