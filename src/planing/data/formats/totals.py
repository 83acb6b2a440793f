"""The rows of totals that a spreadsheet keeps below its events."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planing.data.columns import Array
from planing.data.numerals import all_cells

_TITLE = re.compile(
    r"(grand |sub)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt\w*|ergebnis|mean|average|avg|median|mittelwert"
    r"|moyenne|count|st(d|andard)[ .]?dev\w*)( ?:)?",
    re.IGNORECASE,
)
MOST_ROWS = 6
_FEWEST_EVENTS, _MOST_COLUMNS = 10, 12

Numbers = Callable[[pa.ChunkedArray], Array | None]


def count_totals(
    head: pa.Table, tail: Sequence[Sequence[str]], column: Callable[[int], pa.ChunkedArray], numbers: Numbers
) -> int:
    """How many of the last rows are no events. `head` and `tail` are the first and last rows under the header.

    `column` reads the filled cells of one whole column, and `numbers` gives None for cells that are not numbers.
    """
    head = head.slice(0, max(len(head) - MOST_ROWS, 1))
    words = all_cells(head)

    def is_titled(row: Sequence[str]) -> bool:
        return any(_TITLE.fullmatch(cell) and pc.index(words, cell).as_py() < 0 for cell in map(str.strip, row))

    # More such rows than a footer has are a category that comes last.
    titled = max((len(tail) - place for place, row in enumerate(tail) if is_titled(row)), default=0)
    titled, tail = titled * (titled <= MOST_ROWS), tail[-MOST_ROWS:]
    for position in range(min(head.num_columns, _MOST_COLUMNS) if len(head) >= _FEWEST_EVENTS else 0):
        cells = [row[position].strip() if position < len(row) else "" for row in tail]
        # Only a last value that dwarfs the first ones is worth reading its whole column for.
        first = numbers(pa.chunked_array([*head[position].chunks, cells], head[position].type))
        if first is None or not 0 < _largest(first[: len(head)]) < _largest(last := first[len(head) :]) / 3:
            continue
        whole = column(position)
        others = numbers(whole[: len(whole) - sum(map(bool, cells))])
        if others is not None and (summed := _rows_from_a_sum(others, last)):
            return max(titled, summed)
    return titled


def _rows_from_a_sum(others: Array, last: Array) -> int:
    """The fewest last rows of which one holds the sum of all that come before them."""
    errors = {}
    for count in range(1, len(last) + 1):
        events = np.r_[others, last[:-count]].astype(np.float64)
        if abs(total := float(np.nansum(events))) / 3 > _largest(events):
            errors[count] = round(np.fmin.reduce(np.abs(last[-count:] / total - 1), initial=1), 9)
    return min((count for count in errors if errors[count] < 1e-3), key=errors.__getitem__, default=0)


def _largest(values: Array) -> float:
    return float(np.fmax.reduce(np.abs(values.astype(np.float64)), initial=0))
