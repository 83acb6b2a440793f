"""Reading a table that is too large for memory: a window of rows at a time, or only some chosen rows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from planing.data.aliases import folded
from planing.data.columns import Array
from planing.data.formats.friends import Befriended
from planing.data.formats.opening import Location, open_table
from planing.data.jagged import Jagged
from planing.data.tables import Shape, Table

MOST_WINDOW_ROWS = 2**19
_WINDOW_CELLS = 2**23


def spans(table: Table, columns: int) -> list[tuple[int, int]]:
    """Of windows that are small enough when that many columns are read. There is always one."""
    step = min(max(_WINDOW_CELLS // max(columns, 1), 256), MOST_WINDOW_ROWS) if table.is_divisible else table.rows
    return [(start, min(start + step, table.rows)) for start in range(0, table.rows, step or 1)] or [(0, 0)]


@dataclass(frozen=True)
class Origin:
    """What opens a table and its friends again, on any thread or machine."""

    sources: tuple[Any, ...]
    title: str
    columns: Collection[str]
    """Of the whole study, as it spells them."""
    opened: Table | None = field(default=None, compare=False)
    """A format that has only one window can be slow to open, and has only one reader."""

    def __reduce__(self) -> Any:
        sources = (replace(s, path=s.path.absolute()) if isinstance(s, Location) else s for s in self.sources)
        return Origin, (tuple(sources), self.title, self.columns)

    def open(self) -> Table:
        if self.opened is not None and not self.opened.is_divisible:
            return self.opened
        spellings = {folded(name): name for name in self.columns}
        main, *friends = tables = [open_table(source, self.title) for source in self.sources]
        for each in tables:
            each.rename({name: spellings.get(folded(name), name) for name in each.names if name not in self.columns})
        table = Befriended(main, friends) if friends else main
        table.allow(self.columns)
        return table


def only_rows(table: Table, rows: Array) -> Table:
    if isinstance(table, Befriended):
        return table.with_members(lambda member: _Chosen(member, rows))
    return _Chosen(table, rows)


class _Chosen(Table):
    """It states no cross-section, since its weights are only part of the sum."""

    def __init__(self, table: Table, rows: Array) -> None:
        super().__init__(table.title, table.names)
        self.rows, self._table, self._rows = len(rows), table, rows
        self.passed_over, self.own_weight, self.written_as = table.passed_over, table.own_weight, table.written_as

    def row_labels(self) -> dict[str, Array]:
        return {name: values[self._rows] for name, values in self._table.row_labels().items()}

    def _shape(self, name: str) -> Shape:
        return self._table.shape(name)

    def _fetch(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        parts = list(self._parts(names))
        return [pa.concat_tables([part[name] for part in parts], promote_options="permissive")[0] for name in names]

    def _parts(self, names: Sequence[str]) -> Iterator[Mapping[str, pa.Table]]:
        for start, stop in spans(self._table, len(names)):
            own = self._rows[slice(*np.searchsorted(self._rows, [start, stop]))] - start
            if len(own) or not start:
                window = self._table.window(start, stop)
                yield {name: pa.table([cells.take(own)], ["cells"]) for name, cells in window.fetch_all(names).items()}

    def _converted(self, column: pa.ChunkedArray, title: str, *, categorical: bool) -> Array | Jagged:
        return self._table._converted(column, title, categorical=categorical)
