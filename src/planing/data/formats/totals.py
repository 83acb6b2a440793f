"""The rows of totals that a spreadsheet keeps below its events."""

import functools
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

Columns = Callable[[Sequence[int]], list[pa.ChunkedArray]]
Numbers = Callable[[pa.ChunkedArray], Array | None]


def count_totals(head: pa.Table, tail: Sequence[Sequence[str]], columns: Columns, numbers: Numbers) -> int:
    """How many of the last rows are no events. `head` and `tail` are the first and last rows under the header.

    `columns` reads the filled cells of whole columns, and `numbers` gives None for cells that are not numbers.
    """
    head = head.slice(0, max(len(head) - MOST_ROWS, 1))
    rows = [[cell.strip() for cell in row] + [""] * (head.num_columns - len(row)) for row in tail]
    words = all_cells(head)

    @functools.cache
    def first(position: int) -> Array | None:
        return numbers(head[position])

    @functools.cache
    def is_always_filled(position: int) -> bool:
        return bool(pc.all(pc.not_equal(head[position].fill_null(""), "")).as_py())

    def titles(row: Sequence[str]) -> list[int]:
        cells = enumerate(row[: head.num_columns])
        return [at for at, cell in cells if _TITLE.fullmatch(cell) and pc.index(words, cell).as_py() < 0]

    def has_gaps(row: Sequence[str]) -> bool:
        return any(not cell and is_always_filled(at) for at, cell in enumerate(row[: head.num_columns]))

    # In a column of words, in a row that is like an event, a title may be a category.
    titled = [
        len(rows) - place
        for place, row in enumerate(rows)
        if (own := titles(row)) and (has_gaps(row) or any(first(at) is not None for at in own))
    ]
    count, rows = max(titled, default=0), rows[-MOST_ROWS:]
    count *= count <= MOST_ROWS
    lasts = {}
    for at in range(min(head.num_columns, _MOST_COLUMNS) if len(head) >= _FEWEST_EVENTS else 0):
        values = numbers(pa.chunked_array([*head[at].chunks, [row[at] for row in rows]], head[at].type))
        if values is not None and _largest(values[: len(head)]):
            lasts[at] = values[len(head) :], _largest(values[: len(head)])
    # Only a last value that dwarfs the first ones is worth reading whole columns for.
    if not any(_largest(last) / 3 > usual for last, usual in lasts.values()):
        return count
    sums: dict[int, list[int]] = {}
    for (at, (last, _)), whole in zip(lasts.items(), columns(list(lasts)), strict=True):
        others = numbers(whole[: len(whole) - sum(bool(row[at]) for row in rows)])
        if others is not None and (found := _sum_among(others, last)):
            sums.setdefault(found[0], []).append(found[1])
    # In one column a heavy tail can match the sum by chance.
    sure = [own for place, own in sums.items() if len(own) > 1 or has_gaps(rows[place]) or titles(rows[place])]
    return max([count, *map(max, sure)])


def _sum_among(others: Array, last: Array) -> tuple[int, int] | None:
    """Which of the last rows holds the sum of the events, and how many of them are then no events."""
    errors: dict[tuple[int, int], float] = {}
    for count in range(1, len(last) + 1):
        events = np.r_[others, last[:-count]].astype(np.float64)
        if abs(total := float(np.nansum(events))) / 3 > _largest(events):
            places = range(len(last) - count, len(last))
            errors |= {(place, count): round(abs(last[place] / total - 1), 9) for place in places}
    return min((found for found, error in errors.items() if error < 1e-3), key=errors.__getitem__, default=None)


def _largest(values: Array) -> float:
    return float(np.fmax.reduce(np.abs(values.astype(np.float64)), initial=0))
