"""The rows of totals that a spreadsheet keeps below its events."""

import itertools
import math
import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planing.data.columns import Array
from planing.data.numerals import all_cells

_TITLE = re.compile(r"(grand |sub)?(totals?|sum|mean|average|gesamt|summe|totale|somme)( ?:)?", re.IGNORECASE)
_MOST_ROWS = 3
_FEWEST_EVENTS, _MOST_COLUMNS = 10, 12

Numbers = Callable[[pa.ChunkedArray], Array | None]


def count_totals(
    head: pa.Table, tail: Sequence[Sequence[str]], column: Callable[[int], pa.ChunkedArray], numbers: Numbers
) -> int:
    """How many of the last rows are no events. `head` and `tail` are the first and last rows under the header.

    `column` reads all those rows of one column, and `numbers` gives None for cells that are not numbers.
    """
    head = head.slice(0, max(len(head) - _MOST_ROWS, 1))
    words = all_cells(head)

    def is_titled(row: Sequence[str]) -> bool:
        return any(_TITLE.fullmatch(cell) and pc.index(words, cell).as_py() < 0 for cell in map(str.strip, row))

    if titled := len(list(itertools.takewhile(is_titled, reversed(tail)))):
        return titled if titled <= _MOST_ROWS else 0
    if len(head) < _FEWEST_EVENTS or not tail:
        return 0
    filled = [(position, cell) for position, cell in enumerate(tail[-1][: head.num_columns]) if cell.strip()]
    for position, cell in filled[:_MOST_COLUMNS]:
        # Only a last value that dwarfs the first ones is worth reading its whole column for.
        first = numbers(pa.chunked_array([*head[position].chunks, [cell]], head[position].type))
        values = numbers(column(position)) if first is not None and _dwarfs(first) else None
        if values is not None and _dwarfs(values) and math.isclose(values[-1], np.nansum(values[:-1]), rel_tol=1e-3):
            return 1
    return 0


def _dwarfs(values: Array) -> bool:
    sizes = np.abs(np.nan_to_num(values.astype(np.float64)))
    return bool(sizes[-1] / 3 > sizes[:-1].max() > 0)
