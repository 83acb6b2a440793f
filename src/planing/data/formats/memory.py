"""Frames, dicts and arrays that are already in memory."""

import math
import sys
from collections import Counter
from collections.abc import Mapping, Sequence, Sized
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from planing.data.columns import Array, cell_of, from_arrow
from planing.data.containers import as_numpy, is_tensor
from planing.data.formats.arrow import ArrowTable
from planing.data.formats.momenta import momenta_in_array
from planing.data.tables import MAX_COLUMNS, Shape, Table, reading, shape_of
from planing.runtime.errors import InputError


def from_memory(source: Any, title: str) -> Table:
    """Images are flattened."""
    if isinstance(source, Mapping):
        return ColumnsTable(title, [(str(name), values) for name, values in source.items()], source)
    if nw.dependencies.is_pandas_like_dataframe(source):
        columns = [(f"c{name}" if isinstance(name, int) else str(name), values) for name, values in source.items()]
        return ColumnsTable(title, columns, source, len(source))
    if is_awkward(source) and source.fields:
        table = ArrowTable(title, sys.modules["awkward"].to_arrow_table(source, extensionarray=False))
        table.momenta = momenta_in_array(source)
        return table
    frame = nw.from_native(source, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        return ArrowTable(title, frame.to_arrow(), native=frame)
    if hasattr(source, "__arrow_c_stream__") and not nw.dependencies.is_into_series(source):
        return ArrowTable(title, pa.table(source))
    with reading(title):
        array = source if isinstance(source, np.ndarray) else as_numpy(source)
    return from_array(array, title, source if is_tensor(source) else array)


def from_array(array: Array, title: str, native: Any) -> Table:
    if array.dtype.names:
        table = ColumnsTable(title, [(name, array[name]) for name in array.dtype.names], native)
        table.momenta = [""] if type(array).__name__ == "MomentumNumpy4D" else []
        return table
    if not array.ndim:
        raise InputError(f"{title} is not a table; give a path, a dataframe, or an array with a row for each event")
    return MatrixTable(title, array, native)


class ColumnsTable(Table):
    """Converted column by column, so that an unused column of arbitrary objects does no harm."""

    is_divisible = True

    def __init__(self, title: str, columns: Sequence[tuple[str, Any]], native: Any, rows: int | None = None) -> None:
        super().__init__(title, [name for name, _ in columns])
        self.native, self._columns = native, dict(columns)
        self.rows = common_length(self._columns, title) if rows is None else rows

    def _shape(self, name: str) -> Shape:
        """Judged by the first values."""
        values = self._columns[name]
        try:
            return shape_of(to_arrow(getattr(values, "iloc", values)[:100]).type)
        except pa.ArrowException, ValueError, TypeError:
            # A mixture of numbers and words must get its own error when it is read.
            return "plain" if all(np.isscalar(value) or value is None for value in list(values)[:100]) else "other"

    def row_labels(self) -> dict[str, Array]:
        index: Any = getattr(self.native, "index", None)
        if not hasattr(index, "nlevels") or (index.nlevels == 1 and index.is_unique):
            return {}
        # Any type can label rows, and of others than whole numbers it only matters which are equal.
        found = [index.get_level_values(place) for place in range(index.nlevels)]
        codes = [each.to_numpy() if each.dtype in (np.int32, np.int64) else each.factorize()[0] for each in found]
        levels = zip(index.names, codes, strict=True)
        return {str(name or f"index{place or ''}"): own for place, (name, own) in enumerate(levels)}

    def preload(self, names: Any) -> None:
        """There is nothing to gain, and an error must name its column."""

    def _fetch(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        columns = [self._columns[name] for name in names]
        if self._span.stop is not None:
            columns = [getattr(values, "iloc", values)[self._span] for values in columns]
        return list(map(to_arrow, columns))


class MatrixTable(Table):
    is_divisible = True

    def __init__(self, title: str, array: Array, native: Any) -> None:
        cells = math.prod(array.shape[1:])
        # A large image is no table, but a trained model can still be given it.
        is_image = cells > MAX_COLUMNS and array.ndim > 2
        super().__init__(title, [] if is_image else [f"c{position}" for position in range(min(cells, MAX_COLUMNS + 1))])
        self.rows, self.native, self._array = len(array), native, array

    def _fetch(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        return columns_of(self._array[self._span], [int(name[1:]) for name in names])


def columns_of(array: Array, cells: Sequence[int]) -> list[pa.ChunkedArray]:
    """Taken a stretch of rows at a time, so that the array passes through the processor's cache once."""
    if len(cells) < 3 or type(array) is not np.ndarray or array.dtype.kind not in "biuf" or array.flags.f_contiguous:
        return [to_arrow(cell_of(array, cell)) for cell in cells]
    columns, step = np.empty((len(cells), len(array)), array.dtype), max(2**16 // math.prod(array.shape[1:]), 64)
    for start in range(0, len(array), step):
        stretch = array[start : start + step]
        columns[:, start : start + step] = stretch.reshape(len(stretch), -1).T[list(cells)]
    return [to_arrow(column) for column in columns]


def common_length(columns: Mapping[str, Any], title: str) -> int:
    lengths = {name: len(values) if isinstance(values, Sized) else 0 for name, values in columns.items()}
    rows = max(Counter(lengths.values()).most_common(1), default=(0, 0))[0]
    for name, length in lengths.items():
        if length != rows:
            raise InputError(f"column {name!r} of {title} has {length:,} rows where others have {rows:,}")
    return rows


def as_column(values: Any, title: str, rows: int) -> Array:
    """A column that was passed as an array or series, not by name."""
    values = as_numpy(values) if is_tensor(values) else values
    if np.ndim(values) == 2 and np.shape(values)[1] == 1:
        values = np.ravel(values)
    if np.ndim(values) != 1 or len(values) != rows:
        raise InputError(
            f"the {title} must be a column name, an expression, or one value for each of the {rows:,} rows; "
            f"got a {type(values).__name__} of shape {np.shape(values)}"
        )
    with reading(f"the {title}"):
        return from_arrow(to_arrow(values), f"the {title}", categorical=True)


def is_awkward(values: Any) -> bool:
    """Another thread may be half way through importing it."""
    return isinstance(values, getattr(sys.modules.get("awkward"), "Array", ()))


def to_arrow(values: Any) -> pa.ChunkedArray:
    if str(getattr(values, "dtype", "")) == "category" and values.dtype.categories.dtype.name.startswith("interval"):
        values = values.astype("string")
    if is_awkward(values):
        values = sys.modules["awkward"].to_arrow(values, extensionarray=False)
    elif nw.dependencies.is_into_series(values):
        values = nw.from_native(values, series_only=True).to_arrow()
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    if isinstance(values, list | tuple) and values and isinstance(values[0], list | np.ndarray):
        return pa.chunked_array([pa.array(values)])
    array = as_numpy(values) if is_tensor(values) else np.asanyarray(values)
    if array.dtype.kind in "iuf":
        # Arrays read from ROOT or FITS files can be big-endian, and Arrow computes nothing in half precision.
        array = array.astype(np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("="), copy=False)
    if array.ndim > 1:
        inner = to_arrow(array.reshape(-1, *array.shape[2:])).combine_chunks()
        return pa.chunked_array([pa.FixedSizeListArray.from_arrays(inner, array.shape[1])])
    return pa.chunked_array(
        [pa.array(array.astype(str) if array.dtype.kind == "S" else array, from_pandas=array.dtype == object)]
    )
