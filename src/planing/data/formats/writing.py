"""A table written out again, with more columns."""

import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from planing.data.columns import is_list
from planing.data.formats.friends import Befriended
from planing.data.formats.provenance import set_aside
from planing.data.tables import Table
from planing.runtime.errors import InputError, first_line

FORMATS = ("parquet", "csv", "root")
_BASKET_ROWS = 200_000


def check_fits(table: Table, file_format: str) -> None:
    """Before the work: a column that could not be written would be lost."""
    table = table.main if isinstance(table, Befriended) else table
    for name in table.copied():
        shape = table.shape(name)
        if shape == "other" and table.written_as == "root":
            raise InputError(f"{name!r} of {table.title} holds C++ objects, which cannot be copied; add --only-weights")
        if shape not in {"csv": ("plain",), "root": ("plain", "list")}.get(file_format, (shape,)):
            raise InputError(
                f"{file_format} cannot hold the column {name!r} of {table.title}; "
                "use --format parquet, or --only-weights"
            )


def write_table(table: Table, windows: Iterable[pa.Table], path: Path, file_format: str, *, copy: bool = True) -> None:
    """`windows` hold the table's rows in turn, as they are to be written. There is at least one."""
    windows, beside = (windows, {}) if copy or file_format == "csv" else set_aside(windows, table.rows)
    if file_format == "root":
        _write_root(table.main if isinstance(table, Befriended) else table, windows, path, beside, copy=copy)
        return
    with ExitStack() as stack:
        writer = None
        for index, window in enumerate(windows):
            if file_format == "parquet":
                writer = writer or stack.enter_context(pq.ParquetWriter(path, window.schema))
                writer.write_table(window.cast(writer.schema))
                writer.add_key_value_metadata(beside)
            else:
                import pandas as pd

                # Arrow's own writer would put quotes round every cell that was read as text.
                window.to_pandas(types_mapper=pd.ArrowDtype).to_csv(path, index=False, header=not index, mode="a")


def _write_root(source: Table, windows: Iterable[pa.Table], path: Path, beside: dict[str, str], *, copy: bool) -> None:
    """As a TTree, which every version of ROOT reads, under the name that the tree had."""
    import uproot

    from planing.data.formats.root import RootTable

    with path.open("w+b") as raw, uproot.recreate(raw) as file:
        _write_tree(file, source.tree.name if isinstance(source, RootTable) else "events", source, windows)
        file.update(beside)
        if copy and isinstance(source, RootTable) and source.runs is not None:
            runs = RootTable(f"the Runs tree of {source.title}", source.runs)
            usable = {name: runs.fetch(name) for name in runs.names if runs.shape(name) != "other"}
            _write_tree(file, "Runs", runs, [pa.table(usable)])


def _write_tree(file: Any, name: str, source: Table, windows: Iterable[pa.Table]) -> None:
    tree = layout = None
    try:
        for window in windows:
            branches, counters = _as_branches(source, window)
            types = {
                column: getattr(values, "type", None) or (values.dtype, values.shape[1:])
                for column, values in branches.items()
            }
            types = {column: getattr(kind, "content", kind) for column, kind in types.items()}
            if tree is None:
                tree, layout = file.mktree(name, types, counter_name=counters.__getitem__), (types, counters)
            if (types, counters) != layout:
                raise TypeError("the types or lengths of its columns change partway")
            for start in range(0, window.num_rows, _BASKET_ROWS):
                tree.extend({column: values[start : start + _BASKET_ROWS] for column, values in branches.items()})
    except InputError:
        raise
    except (TypeError, ValueError, NotImplementedError, pa.ArrowException) as error:
        raise InputError(f"ROOT cannot hold {source.title} ({first_line(error)}); use --format parquet") from None


def _as_branches(source: Table, whole: pa.Table) -> tuple[dict[str, Any], dict[str, str]]:
    """With the name of each list's counter."""
    # ROOT reads brackets and slashes in a name as a length and a type.
    names = [
        re.sub(r"[][,/:]+", "_", column).rstrip("_") if re.search(r"[][/:]", column) else column
        for column in whole.column_names
    ]
    if len(set(names)) < len(names):
        raise InputError(f"two columns of {source.title} would have one name in ROOT; use --format parquet")
    whole = whole.rename_columns(names)
    lists = [column for column in whole.column_names if _is_jagged(whole[column].type)]
    counters = {column: _counter(whole, column) for column in lists}
    # uproot writes each counter itself.
    kept = whole.drop_columns(set(counters.values()) & set(whole.column_names))
    return {column: _as_branch(kept[column]) for column in kept.column_names}, counters


def _is_jagged(kind: pa.DataType) -> bool:
    return is_list(kind) and not pa.types.is_fixed_size_list(kind)


def _counter(whole: pa.Table, column: str) -> str:
    """`nJet` for `Jet_pt`, if it counts that list or would count all of its kind."""
    owner = column.replace(".", "_").partition("_")[0]
    lengths = pc.list_value_length(whole[column]).fill_null(0).to_numpy()
    for name in (f"n{owner}", f"N{owner}"):
        if name in whole.column_names and np.array_equal(whole[name].to_numpy(), lengths):
            return name
    sibling = next(other for other in whole.column_names if other.startswith(owner) and _is_jagged(whole[other].type))
    is_shared = np.array_equal(pc.list_value_length(whole[sibling]).fill_null(0).to_numpy(), lengths)
    options = [*[f"n{owner}"] * is_shared, *(f"n{'_' * count}{column}" for count in range(1, 9))]
    return next(name for name in options if name not in whole.column_names)


def _as_branch(column: pa.ChunkedArray) -> Any:
    import awkward as ak

    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if is_list(kind):
        values = pc.list_flatten(column).to_numpy()
        if not _is_jagged(kind):
            return values.reshape(len(column), kind.list_size)
        return ak.unflatten(values, pc.list_value_length(column).fill_null(0).to_numpy())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return column.cast(pa.float64() if column.null_count and not pa.types.is_floating(kind) else kind).to_numpy()
    return ak.drop_none(ak.from_arrow(column.cast(pa.large_string()).fill_null("").combine_chunks()))
