"""Files that hold named arrays: NumPy's, and what HDF5 shares with them."""

import math
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from planing.data.columns import Array, cell_name
from planing.data.formats.memory import columns_of, from_array, to_arrow
from planing.data.formats.remote import File
from planing.data.tables import MAX_COLUMNS, Shape, Table
from planing.runtime.errors import InputError, listing, suggestion

_PICKLED = "holds Python objects, and loading those can run code; save numbers or text, with dtype=float or dtype=str"


class NamedArrays(Table):
    """Arrays that have a shape and a dtype, and are read when they are converted.

    An array with more axes gives a column for each cell, such as `X[3]`, and one with records `jets_pt`.
    """

    def __init__(self, title: str, arrays: Mapping[str, Any]) -> None:
        self.rows = max((array.shape[0] for array in arrays.values() if array.shape), default=0)
        # A short list beside the events, such as the names of the features, is no column.
        others = [array for array in arrays.values() if array.shape and 1 < array.shape[0] < self.rows]
        if any(
            len(array.shape) > 1 or (array.dtype.kind not in "OSU" and array.shape[0] > self.rows / 20)
            for array in others
        ):
            shapes = listing(f"{name} {array.shape}" for name, array in arrays.items())
            raise InputError(f"the arrays in {title} have different lengths: {shapes}; choose some as in {title}:A,B")
        self.native = {name: array for name, array in arrays.items() if array.shape[:1] == (self.rows,)}
        self._places: dict[str, tuple[str, str | None, int | None]] = {}
        for name, array in self.native.items():
            for field in array.dtype.names or (None,):
                column = name if field is None else field if len(self.native) == 1 else f"{name}_{field}"
                shape = (*array.shape[1:], *(array.dtype[field].shape if field else ()))
                cells = enumerate(np.ndindex(shape)) if math.prod(shape) <= MAX_COLUMNS else [(None, ())]
                for cell, index in cells:
                    self._places[cell_name(column, index if math.prod(shape) > 1 else ())] = name, field, cell
        super().__init__(title, list(self._places))
        self.is_divisible = not any(isinstance(array, _Member) for array in self.native.values())
        if any(array.dtype.names for array in self.native.values()):
            self.native, self._arrays = None, self.native
        else:
            self._arrays = self.native

    def _shape(self, name: str) -> Shape:
        array, _, cell = self._places[name]
        kind = (self._arrays[array].dtype.metadata or {}).get("vlen")
        return "other" if cell is None else "plain" if kind in (None, str, bytes) else "list"

    def _fetch(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        members: dict[str, dict[str | None, list[str]]] = {}
        for name in names:
            members.setdefault(self._places[name][0], {}).setdefault(self._places[name][1], []).append(name)
        columns: dict[str, pa.ChunkedArray] = {}
        for key, fields in members.items():
            array = self._arrays[key]
            array = array.fields(list(fields)) if array.dtype.names and hasattr(array, "fields") else array
            loaded = np.asarray(array if self._span.stop is None else array[self._span])
            for field, own in fields.items():
                values, cells = loaded if field is None else loaded[field], [self._places[name][2] for name in own]
                found = [to_arrow(values)] if None in cells else columns_of(values, [cell or 0 for cell in cells])
                columns |= zip(own, found, strict=True)
        return [columns[name] for name in names]


def chosen_arrays(title: str, arrays: Mapping[str, Any], part: str | None) -> Table:
    """`part` lists some of the arrays. A single one is a table of its own."""
    if part is not None:
        names = [name.strip() for name in part.split(",")]
        for name in names:
            if name not in arrays:
                raise InputError(f"there is no array {name!r} in {title}; {suggestion(name, arrays)}")
        arrays, title = {name: arrays[name] for name in names}, f"{title}:{part}"
    if not arrays:
        raise InputError(f"{title} holds no arrays; give a file with a row for each event")
    only = next(iter(arrays.values()))
    if len(arrays) == 1 and len(only.shape) > 1 and not only.dtype.names:
        array = np.asarray(only)
        return from_array(array, title, array)
    return NamedArrays(title, arrays)


def open_npy(path: File) -> Table:
    with path.open("rb") as file:
        if _header(file)[1].hasobject:
            raise InputError(f"{path} {_PICKLED}")
    array = np.asarray(np.load(path, mmap_mode="r"))
    return from_array(array, str(path), array)


def open_npz(path: File, part: str | None) -> Table:
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as file:
                arrays[member.removesuffix(".npy")] = _Member(path, member.removesuffix(".npy"), *_header(file))
    return chosen_arrays(str(path), arrays, part)


@dataclass(frozen=True)
class _Member:
    path: File
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        if self.dtype.hasobject:
            raise InputError(f"the array {self.name!r} of {self.path} {_PICKLED}")
        with np.load(self.path) as arrays:
            return arrays[self.name]


def _header(file: Any) -> tuple[tuple[int, ...], np.dtype[Any]]:
    is_first = np.lib.format.read_magic(file) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
    shape, _, kind = read(file, max_header_size=2**22)
    return shape, kind
