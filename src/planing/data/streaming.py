"""A sample with too many events to fit on: a random part of it, and the rest in stretches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from planing.data.columns import Array, factorise, same_level
from planing.data.gathering import Opened, read_ahead
from planing.data.reading import Reader
from planing.data.sample import Feature, Note, Source, with_levels
from planing.data.sources import Part
from planing.data.syntax import mentioned
from planing.data.tables import Table
from planing.data.units.groups import group_keys
from planing.data.windows import only_rows, spans
from planing.runtime.errors import InputError, listing

FIT_EVENTS = 2_000_000
FIT_CELLS = 400_000_000
"""Events times columns, which is what a wide table's memory follows."""


@dataclass(frozen=True)
class Wanted:
    """What every window is read with. An array in `roles` has a value for each row of all the tables."""

    definitions: Mapping[str, str]
    where: str | None
    categorical: Sequence[str]
    roles: Mapping[str, Any]

    def of_rows(self, rows: Any) -> Wanted:
        return replace(self, roles={k: v[rows] if isinstance(v, np.ndarray) else v for k, v in self.roles.items()})


class Window:
    """The selected events of some rows of one table."""

    def __init__(self, table: Table, part: Part, wanted: Wanted, columns: Sequence[str] = ()) -> None:
        given = [*columns, wanted.where, part.process.where, part.process.weight, *wanted.roles.values()]
        given += [each for role in wanted.roles.values() if isinstance(role, Mapping) for each in role.values()]
        texts = [text for text in given if isinstance(text, str)]
        needed = {name for text in texts for name in mentioned(text)}
        for name in reversed(list(wanted.definitions)):
            needed |= mentioned(wanted.definitions[name]) if name in needed else set()
        definitions = {name: text for name, text in wanted.definitions.items() if name in needed}
        read_ahead(table, [*texts, *definitions.values()], (), ())
        self.part, self.roles = part, wanted.roles
        self.reader = Reader([Opened(0, part, table)], definitions, wanted.where, wanted.categorical, may_be_empty=True)
        self.kept = self.reader.pieces[0].kept

    def classes(self) -> tuple[Array, list[str]]:
        if self.roles["label"] is None:
            return np.zeros(len(self.kept), np.intp), [str(self.part.class_name)]
        return factorise(self.reader.role("label", self.roles["label"]))

    def labels(self, classes: Sequence[str]) -> Array:
        codes, names = self.classes()
        names = [same_level(name, classes) for name in names]
        if unknown := [name for name in names if name not in classes and len(codes)]:
            raise InputError(f"the fit had the classes {listing(classes)}, not {listing(unknown)}; select with --where")
        return np.array([classes.index(name) for name in names if len(codes)], np.intp)[codes]

    def feature(self, name: str, levels: Sequence[str] | None, rows: Array) -> Feature:
        """A category can be too rare for the random part to hold it, but it cannot be common."""
        feature = with_levels(name, self.reader.column(name)[rows], levels)
        if levels and np.count_nonzero(feature.values == len(levels)) > max(len(rows) / 20, 100):
            title = self.reader.pieces[0].table.title
            raise InputError(f"many rows of {title} have a {name!r} that the fit never saw; raise --fit-events")
        return feature

    def weights(self) -> Array:
        return self.reader.weights(self.roles["weight"])

    def groups(self) -> Array | None:
        return group_keys(self.reader, self.roles["group"])


@dataclass(frozen=True)
class Stretch:
    """Some rows of one table, less those that were chosen."""

    table: int
    part: Part
    wanted: Wanted
    start: int
    stop: int
    chosen: Array
    """Counted from `start`."""

    def read(self, table: Table, columns: Sequence[str]) -> tuple[Window, Array]:
        """The window, and which of its selected events were not chosen."""
        window = Window(table.window(self.start, self.stop), self.part, self.wanted, columns)
        return window, np.flatnonzero(~np.isin(window.kept, self.chosen, kind="table"))


@dataclass(frozen=True)
class Subsample:
    tables: list[Opened]
    """Whole, with each process's normalisation settled."""
    chosen: list[Array]
    wanted: Wanted
    sources: list[Source]
    chances: Array
    """Of being chosen, for each event that was."""
    yields: dict[tuple[int, str], Array]
    """For each process and class, of all the selected events: their number, their weight, and its variance."""
    notes: list[Note]

    @property
    def is_all(self) -> bool:
        return len(self.chances) == sum(source.kept for source in self.sources)

    def opened(self) -> list[Opened]:
        return [
            replace(each, table=only_rows(each.table, own)) for each, own in zip(self.tables, self.chosen, strict=True)
        ]

    def roles(self) -> Mapping[str, Any]:
        starts = np.cumsum([0, *(each.table.rows for each in self.tables)])
        return self.wanted.of_rows(
            np.concatenate([own + at for own, at in zip(self.chosen, starts, strict=False)])
        ).roles

    def stretches(self, columns: int | None) -> Iterator[Stretch]:
        """For reading that many columns, or all."""
        offset = 0
        for index, (each, chosen) in enumerate(zip(self.tables, self.chosen, strict=True)):
            for start, stop in spans(each.table, columns or len(each.table.names)):
                own = chosen[slice(*np.searchsorted(chosen, [start, stop]))] - start
                part = replace(
                    each.part, tables=(), friends=(), process=replace(each.part.process, source=None, friend=None)
                )
                yield Stretch(index, part, self.wanted.of_rows(slice(offset + start, offset + stop)), start, stop, own)
            offset += each.table.rows

    def described(self) -> str:
        chosen, events = len(self.chances), sum(source.kept for source in self.sources)
        return f"a random {chosen:,} of the {events:,} events (--fit-events)"
