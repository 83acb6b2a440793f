"""How a friend that planing wrote shows whose it is: it repeats values from one of their columns.

Parquet and ROOT keep the first of them beside the table. Delimited text can only keep them in a column.
"""

import itertools
import json
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from planing.data.columns import Array
from planing.data.tables import Table

KEY = "planing_check"
PREFIX = f"{KEY}_"
_KEPT_VALUES = 256


def set_aside(windows: Iterable[pa.Table], rows: int) -> tuple[Iterable[pa.Table], dict[str, str]]:
    """A friend's windows without their column of repeated values, and what to store beside the table in its place."""
    first = next(rest := iter(windows))
    name, windows = first.column_names[-1], itertools.chain([first], rest)
    if not name.startswith(PREFIX):
        return windows, {}
    text = json.dumps([name.removeprefix(PREFIX), rows, first[name][:_KEPT_VALUES].to_numpy().tolist()])
    return (window.drop_columns(name) for window in windows), {KEY: text}


def repeated_values(friend: Table) -> Iterator[tuple[str, Array]]:
    """Each with the name of the column that they should begin."""
    for name in (name for name in friend.names if name.startswith(PREFIX)):
        yield name.removeprefix(PREFIX), np.asarray(friend.read(name))
    if friend.provenance:
        name, rows, values = json.loads(friend.provenance)
        # Merging or filtering files can leave one file's note on other rows.
        if rows == friend.rows:
            yield name, np.array(values, np.float64)
