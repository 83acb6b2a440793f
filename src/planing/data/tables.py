"""One file, frame or array, as named columns that are read when they are asked for."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sized
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from planing.data.columns import Array, cell_of, from_arrow, from_text, is_plain
from planing.data.containers import as_numpy, is_tensor
from planing.runtime.errors import InputError, first_line, listing, suggestion

MAX_COLUMNS = 20_000
PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat")


@dataclass(frozen=True)
class Table:
    title: str
    rows: int
    names: list[str]
    fetch: Callable[[str], pa.ChunkedArray]
    nested: frozenset[str] = frozenset()
    """Columns that do not hold one number or word a row."""
    is_delimited: bool = False
    decimal_comma: bool = False
    native: Any = None
    """The frame, dict or array itself, which a trained model may want to be given in that form."""

    def __post_init__(self) -> None:
        if len(self.names) > MAX_COLUMNS:
            raise InputError(
                f"{self.title} has {len(self.names):,} columns and the limit is {MAX_COLUMNS:,}; "
                "events go in rows, so the table may need transposing"
            )

    def read(self, name: str, *, categorical: bool = False) -> Array:
        if name not in self.names:
            raise InputError(f"no column {name!r} in {self.title}; {suggestion(name, self.names)}")
        if self.names.count(name) > 1:
            raise InputError(f"{self.title} has two columns named {name!r}; rename one of them")
        title = f"column {name!r} of {self.title}"
        with _reading(title):
            column = self.fetch(name)
            if self.is_delimited:
                return from_text(column, title, categorical=categorical, decimal_comma=self.decimal_comma)
            return from_arrow(column, title, categorical=categorical)


def open_table(source: Any, title: str) -> Table:
    """Open a path, a dataframe, a dict of columns, or an array. Images are flattened."""
    if isinstance(source, Path):
        with _reading(str(source)):
            return _open_file(source)
    if isinstance(source, Mapping):
        return replace(_from_columns({str(name): values for name, values in source.items()}, title), native=source)
    if nw.dependencies.is_pandas_like_dataframe(source):
        return replace(_from_pandas(source, title), native=source)
    frame = nw.from_native(source, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        return replace(_from_arrow(frame.to_arrow(), title), native=frame)
    if hasattr(source, "__arrow_c_stream__") and not nw.dependencies.is_into_series(source):
        return _from_arrow(pa.table(source), title)
    with _reading(title):
        array = source if isinstance(source, np.ndarray) else as_numpy(source)
        return replace(_from_array(array, title), native=source if is_tensor(source) else array)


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
    with _reading(f"the {title}"):
        return from_arrow(_to_arrow(values), f"the {title}", categorical=True)


def format_of(path: Path) -> str:
    """The extension that says what a file holds, past any compression."""
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".zst")).suffix


@contextmanager
def _reading(title: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, EOFError) as error:
        raise InputError(f"cannot read {title}: {first_line(error)}") from None


def _open_file(path: Path) -> Table:
    suffix = format_of(path)
    if suffix in PARQUET_SUFFIXES:
        file = pq.ParquetFile(path)
        schema = file.schema_arrow
        return Table(
            str(path),
            file.metadata.num_rows,
            schema.names,
            lambda name: file.read([name])[name],
            _nested(schema),
        )
    if suffix in TEXT_SUFFIXES:
        from planing.data.delimited import read_cells

        cells = read_cells(path)
        return replace(_from_arrow(cells.table, str(path)), is_delimited=True, decimal_comma=cells.decimal_comma)
    if suffix == ".npy":
        return _from_array(np.load(path, allow_pickle=False), str(path))
    known = listing([*PARQUET_SUFFIXES, *TEXT_SUFFIXES, ".npy"])
    raise InputError(f"cannot tell how to read {path} from its extension; the known ones are {known}")


def _nested(schema: pa.Schema) -> frozenset[str]:
    return frozenset(field.name for field in schema if not is_plain(field.type))


def _from_arrow(table: pa.Table, title: str) -> Table:
    return Table(title, table.num_rows, table.column_names, table.column, _nested(table.schema))


def _from_pandas(frame: Any, title: str) -> Table:
    # Column by column, so that an unused column of arbitrary objects does no harm.
    names = [f"c{name}" if isinstance(name, int) else str(name) for name in frame.columns]
    nested = frozenset(name for name, (_, values) in zip(names, frame.items(), strict=True) if _is_nested(values))
    return Table(title, len(frame), names, lambda name: _to_arrow(frame.iloc[:, names.index(name)]), nested)


def _from_array(array: Array, title: str) -> Table:
    if array.dtype.names:
        return _from_columns({name: array[name] for name in array.dtype.names}, title)
    if not array.ndim:
        raise InputError(f"{title} is not a table; give a path, a dataframe, or an array with a row for each event")
    shape = array.shape[1:]
    if math.prod(shape) > MAX_COLUMNS and len(shape) > 1:
        # A large image is no table, but a trained model can still be given it.
        return Table(title, len(array), [], lambda name: None, native=array)

    def fetch(name: str) -> pa.ChunkedArray:
        return _to_arrow(cell_of(array, int(name[1:])))

    return Table(title, len(array), [f"c{position}" for position in range(math.prod(shape))], fetch, native=array)


def _from_columns(columns: dict[str, Any], title: str) -> Table:
    lengths = {name: len(values) if isinstance(values, Sized) else 0 for name, values in columns.items()}
    rows = max(Counter(lengths.values()).most_common(1), default=(0, 0))[0]
    for name, length in lengths.items():
        if length != rows:
            raise InputError(f"column {name!r} of {title} has {length:,} rows where others have {rows:,}")
    nested = frozenset(name for name, values in columns.items() if _is_nested(values))
    return Table(title, rows, list(columns), lambda name: _to_arrow(columns[name]), nested)


def _is_nested(values: Any) -> bool:
    """Judged by the first values, so that an unused column is never converted."""
    if getattr(values, "ndim", 1) > 1:
        return True
    try:
        return not is_plain(_to_arrow(getattr(values, "iloc", values)[:100]).type)
    except (pa.ArrowException, ValueError, TypeError):
        # A mixture of numbers and words is not nested, and must get its own error when it is read.
        return any(not np.isscalar(value) and value is not None for value in list(values)[:100])


def _to_arrow(values: Any) -> pa.ChunkedArray:
    if str(getattr(values, "dtype", "")) == "category" and values.dtype.categories.dtype.name.startswith("interval"):
        values = values.astype("string")
    if nw.dependencies.is_into_series(values):
        values = nw.from_native(values, series_only=True).to_arrow()
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return pa.chunked_array(values) if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    array = as_numpy(values) if is_tensor(values) else np.asanyarray(values)
    if array.dtype.kind in "iuf":
        # Arrays read from ROOT or FITS files can be big-endian, which Arrow refuses.
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return pa.chunked_array([pa.array(array, from_pandas=array.dtype == object)])
