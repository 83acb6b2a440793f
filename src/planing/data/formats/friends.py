"""Further columns for the same events, from another file."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa

from planing.data.bookkeeping import kind_of
from planing.data.columns import Array, factorise, is_missing
from planing.data.formats.memory import as_column
from planing.data.formats.provenance import PREFIX, repeated_values
from planing.data.jagged import Jagged
from planing.data.tables import Generated, Shape, Table, reading
from planing.runtime.errors import InputError

_IDENTIFIER = re.compile(r"(event|run)_?(id|number)?|luminosityBlock", re.IGNORECASE)
_MOST_COMPARED = 3


class Befriended(Table):
    def __init__(self, main: Table, friends: Sequence[Table]) -> None:
        self.main = main
        self._owners: dict[str, list[Table]] = {}
        for table in (main, *friends):
            for name in dict.fromkeys(table.names):
                self._owners.setdefault(name, []).append(table)
        super().__init__(main.title, list(self._owners))
        self.passed_over = {name: why for table in (*friends, main) for name, why in table.passed_over.items()}
        self.passed_over |= {name: "a friend's check" for name in self.names if name.startswith(PREFIX)}
        self.own_weight, self.cross_section, self.written_as = main.own_weight, main.cross_section, main.written_as
        self.momenta = [prefix for table in (main, *friends) for prefix in table.momenta]
        self._friends, self.friends = friends, [friend.title for friend in friends]
        self.is_divisible = all(table.is_divisible for table in (main, *friends))

    @property
    def rough_rows(self) -> int:
        return self.main.rough_rows

    def with_members(self, change: Callable[[Table], Table]) -> Table:
        changed = Befriended(change(self.main), list(map(change, self._friends)))
        changed.rows, changed.first_row = changed.main.rows, changed.main.first_row
        return changed

    def block_of(self, row: int) -> int:
        """That of the member with the fewest blocks."""
        return min((self.main, *self._friends), key=lambda table: table.block_of(table.rows)).block_of(row)

    def window(self, start: int, stop: int) -> Table:
        return self.with_members(lambda member: member.window(start, stop))

    def allow(self, names: Iterable[str]) -> None:
        self.main.allow(names)
        added = [name for name in self.main.names if name not in self._owners]
        self.names += added
        self._owners |= {name: [self.main] for name in added}
        self._stored_names |= {name: name for name in added}

    def preload(self, names: Iterable[str]) -> None:
        stored = [self._stored_names[name] for name in names]
        for table in (self.main, *self._friends):
            table.preload(name for name in stored if table in self._owners[name])

    def read(self, name: str, *, categorical: bool = False) -> Array | Jagged:
        if name not in self._stored_names:
            return super().read(name)
        stored = self._stored_names[name]
        first, *others = self._owners[stored]
        values = first.read(stored, categorical=categorical)
        self.units[name] = first.units.get(stored, "")
        for other in others:
            if (row := _first_difference(values, other.read(stored, categorical=categorical))) is not None:
                remedy = (
                    "they must hold the same events in the same order" if _IDENTIFIER.fullmatch(name) else "rename one"
                )
                raise InputError(
                    f"{first.title} and its friend {other.title} both have {name!r}, and differ on row "
                    f"{row + 1:,}; {remedy}"
                )
        return values

    def row_labels(self) -> dict[str, Array]:
        return self.main.row_labels()

    def generated(self) -> Generated | None:
        return self.main.generated()

    def whole(self, file_format: str) -> dict[str, pa.ChunkedArray]:
        return self.main.whole(file_format)

    def _count_rows(self) -> int:
        for friend in self._friends:
            if friend.rows != self.main.rows:
                raise InputError(
                    f"{self.title} has {self.main.rows:,} rows and its friend {friend.title} has {friend.rows:,}; "
                    "a friend has a row for every event, before any selection"
                )
        for name, stored in self._stored_names.items():
            if len(self._owners[stored]) > 1 and _IDENTIFIER.fullmatch(name):
                self.read(name)
        for friend in self._friends:
            self._check_origin(friend)
            self._check_order(friend)
        return self.main.rows

    def _check_order(self, friend: Table) -> None:
        """An index that was stored with both can show that they hold the same events in different orders."""
        indexes = {table: _named_index(table) for table in (self.main, friend)}
        own_names, their_names = ({*table.names, *index} for table, index in indexes.items())
        shared = sorted(own_names & their_names, key=lambda name: (kind_of(name) is None, name))
        plain = (n for n in shared if all(n in index or table.shape(n) == "plain" for table, index in indexes.items()))
        for name in itertools.islice(plain, _MOST_COMPARED):
            own, theirs = (
                index[name] if name in index else np.asarray(table.read(name, categorical=True))
                for table, index in indexes.items()
            )
            if (row := _first_difference(own, theirs)) is not None and _are_rearranged(own, theirs):
                raise InputError(
                    f"{self.title} and its friend {friend.title} have the same values of {name!r} in different orders, "
                    f"from row {row + 1:,} on; sort them alike, since a friend's rows go by position"
                )

    def _check_origin(self, friend: Table) -> None:
        with reading(friend.title):
            repeated = [(name, values) for name, values in repeated_values(friend) if name in self.main.names]
        for name, values in repeated:
            first = self.main.window(0, len(values) if self.main.is_divisible else self.main.rows).read(name)
            if (row := _first_difference(np.asarray(first)[: len(values)], values)) is not None:
                raise InputError(
                    f"{friend.title} was not written for the events of {self.title}: their {name!r} differs on row "
                    f"{row + 1:,}; give each file its own friend, or run planing weights on it again"
                )

    def _shape(self, name: str) -> Shape:
        return self._owners[name][0].shape(name)


def _named_index(table: Table) -> dict[str, Array]:
    """Of a pandas frame in memory."""
    index = getattr(table.native, "index", None)
    name = getattr(index, "name", None)
    return {name: as_column(index, "index", table.rows)} if isinstance(name, str) else {}


def _are_rearranged(first: Array, second: Array) -> bool:
    (codes, names), (other_codes, other_names) = factorise(first), factorise(second)
    return names == other_names and np.array_equal(np.sort(codes), np.sort(other_codes))


def _first_difference(first: Array | Jagged, second: Array | Jagged) -> int | None:
    if isinstance(first, Jagged) or isinstance(second, Jagged):
        if not (isinstance(first, Jagged) and isinstance(second, Jagged)):
            return 0
        row = _first_difference(first.counts, second.counts)
        place = _first_difference(first.content, second.content) if row is None else None
        return row if place is None else int(first.events[place])
    # One of the two may be in single precision, but that is no excuse for whole numbers such as an event's.
    if first.dtype.kind == second.dtype.kind == "f" and (np.nan_to_num(first) % 1).any():
        differs = ~np.isclose(first, second, rtol=1e-6, atol=0, equal_nan=True)
    else:
        differs = (first != second) & ~(is_missing(first) & is_missing(second))
    return int(np.argmax(differs)) if differs.any() else None
