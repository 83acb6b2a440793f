"""The `inspect` verb."""

import itertools
from contextlib import suppress
from typing import Any

import numpy as np

from planing.analyses.reproducing import reproduction
from planing.data.columns import Array, factorise, is_missing, is_text
from planing.data.fourvectors import find_four_vectors
from planing.data.gathering import open_parts
from planing.data.jagged import Jagged
from planing.data.review import is_default_input
from planing.data.sample import as_feature
from planing.data.sources import find_parts, with_friends
from planing.data.tables import Table
from planing.results.inspection import ColumnInfo, FourVectorInfo, Inspection
from planing.runtime.errors import InputError, TransferError

_EXAMINED_ROWS = 100_000
_CELLS_AT_ONCE = 2**26
_SHOWN_VALUES = 6


def inspect(data: Any, *, friend: Any = None) -> Inspection:
    """List the rows, columns, types, missing values and four-vectors of a table.

    Parameters
    ----------
    data : path, glob, dataframe or array
        Anything that :func:`planing.plane` reads. Of several files, the rows are counted and the first is described.
    friend : path, optional
        A file with further columns for the same rows.

    Examples
    --------
    >>> import planing
    >>> found = planing.inspect({"jet_pt": [50.0, None], "jet_eta": [0.1, 2], "jet_phi": [1.0, 3]})
    >>> found.rows, found.columns["jet_pt"].missing, list(found.four_vectors)
    (2, 1, ['jet'])
    """
    opened, notes = open_parts(with_friends(find_parts(data, labelled=True), friend))
    tables = [each.table for each in opened]
    first = tables[0]
    head = first.window(0, min(_EXAMINED_ROWS, first.rows)) if first.written_as == "root" else first
    columns: dict[str, ColumnInfo] = {}
    names = iter(dict.fromkeys(first.names))
    while some := list(itertools.islice(names, max(_CELLS_AT_ONCE // max(head.rows, 1), 1))):
        # A column that cannot be read says so itself.
        with suppress(InputError):
            head.preload(some)
        columns |= {name: _described(head, name) for name in some}
    usable = [name for name, column in columns.items() if not column.problem]
    vectors = {
        name: FourVectorInfo(fields, any(columns[column].list for column in fields.values()))
        for name, fields in find_four_vectors(usable, first.momenta).items()
    }
    return Inspection(
        rows=sum(table.rows for table in tables),
        columns=columns,
        four_vectors=vectors,
        examined_rows=head.rows,
        files={table.title: table.rows for table in tables},
        weight=first.default_weight,
        warnings=notes,
        friends=[name for table in tables for name in table.friends],
        reproduce=reproduction("inspect", inspect, {"data": data, "friend": friend}),
    )


def _described(table: Table, name: str) -> ColumnInfo:
    try:
        found = table.read(name)
        if not isinstance(found, Jagged) and is_text(found) and is_default_input(name, found):
            as_feature(name, found, categorical=False)
    except TransferError:
        raise
    except InputError as error:
        return ColumnInfo("unusable", problem=str(error))
    values: Array = found.content if isinstance(found, Jagged) else found
    is_absent = is_missing(values) if values.dtype.kind != "f" else ~np.isfinite(values)
    present = values[~is_absent] if is_absent.any() else values
    is_list = isinstance(found, Jagged)
    levels = factorise(present)[1] if is_text(values) else []
    bounds = [present.min().item(), present.max().item()] if len(present) and not is_text(values) else [None, None]
    return ColumnInfo(
        type="text" if is_text(values) else str(values.dtype),
        list=is_list,
        missing=int(is_absent.sum()),
        lowest=bounds[0],
        highest=bounds[1],
        categories=len(levels) or None,
        examples=levels[:_SHOWN_VALUES],
        longest=int(found.counts.max(initial=0)) if isinstance(found, Jagged) else None,
        default_input=not is_list and name not in table.passed_over and is_default_input(name, values),
    )
