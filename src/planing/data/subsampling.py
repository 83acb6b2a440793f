"""Choosing the events to fit on, by priority sampling: a heavy event is the likelier to be chosen.

Each event has a uniform random number over the size of its weight, and a class keeps those with the lowest. An event's
chance is then its size times the highest that was kept, or 1.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from planing.data.columns import Array, same_level
from planing.data.formats.memory import as_column
from planing.data.gathering import Opened
from planing.data.hashing import mix
from planing.data.normalising import process_scale
from planing.data.reading import empty_process
from planing.data.sample import Note, Source
from planing.data.streaming import Subsample, Wanted, Window
from planing.data.windows import spans
from planing.runtime.errors import InputError, require_count

_MOST_LABELS = 1000


def subsample(tables: Sequence[Opened], wanted: Wanted, most: int, seed: int) -> Subsample | None:
    """Classes share `most` evenly, and one with fewer events keeps them all. None if the tables are small enough."""
    require_count("--fit-events", most, 100, 10**12)
    if sum(each.table.rough_rows for each in tables) <= most / 2 or sum(each.table.rows for each in tables) <= most:
        return None
    given = [each.part.process.weight for each in tables]
    given += [each for role in wanted.roles.values() if isinstance(role, Mapping) for each in role.values()]
    if not all(each is None or isinstance(each, str | int) for each in given):
        return None  # Arrays for single processes come with tables that are in memory already.
    offsets = np.cumsum([0, *(each.table.rows for each in tables)])
    arrays = {key: role for key, role in wanted.roles.items() if not isinstance(role, str | int | Mapping | None)}
    wanted = replace(wanted, roles={**wanted.roles, **{k: as_column(v, k, offsets[-1]) for k, v in arrays.items()}})
    tables, typical, notes = _normalised(tables, wanted)

    salt, selected = mix(np.array([seed], np.uint64)), Counter[int]()
    lowest: dict[str, _Lowest] = defaultdict(lambda: _Lowest(most))
    yields: dict[tuple[int, str], Array] = defaultdict(lambda: np.zeros(3))
    for index, start, window in _windows(tables, wanted):
        process, rows, groups = tables[index].process, window.kept + start, window.groups()
        weights, (codes, names) = window.weights(), window.classes()
        if len({*names, *lowest}) > _MOST_LABELS:
            raise InputError("the label has too many values; for a continuous one use a comparison, such as 'y > 0'")
        uniform = mix((rows.astype(np.uint64) if groups is None else groups) + salt) / 2.0**64
        # A group's events must share their number and their size, to be chosen together.
        sizes = np.abs(weights) if groups is None else np.full(len(rows), typical[process])
        for code, name in enumerate(same_level(name, lowest) for name in names):
            if len(own := np.flatnonzero(codes == code)):
                units = weights[own]
                if groups is not None:
                    units = np.bincount(np.unique(groups[own], return_inverse=True)[1], units)
                yields[process, name] += len(own), units.sum(), units @ units
                lowest[name].offer(uniform[own], sizes[own], rows[own])
        selected[index] += len(rows)
    if not lowest:
        raise InputError(f"none of the {offsets[-1]:,} rows passes --where; loosen it")

    room = most
    for place, each in enumerate(sorted(lowest.values(), key=lambda each: each.offered)):
        each.keep(max(room // (len(lowest) - place), 1))
        room -= len(each.rows)
    rows = np.concatenate([each.rows for each in lowest.values()])
    order = np.argsort(rows)
    chosen = np.split(rows[order], np.searchsorted(rows[order], offsets[1:-1]))
    empty = {each.part.name for each in tables} - {tables[index].part.name for index in +selected}
    return Subsample(
        tables=tables,
        chosen=[own - offset for own, offset in zip(chosen, offsets, strict=False)],
        wanted=wanted,
        sources=[
            Source(each.table.title, each.part.name, each.table.rows, selected[index], each.table.friends)
            for index, each in enumerate(tables)
        ],
        chances=np.concatenate([each.chances() for each in lowest.values()])[order],
        yields=dict(yields),
        notes=[*notes, *map(empty_process, sorted(empty))],
    )


def _windows(tables: Sequence[Opened], wanted: Wanted) -> Iterator[tuple[int, int, Window]]:
    """With its table's number, and its first row's among all the tables' rows."""
    offset = 0
    for index, each in enumerate(tables):
        for start, stop in spans(each.table, 8):
            own = wanted.of_rows(slice(offset + start, offset + stop))
            yield index, offset + start, Window(each.table.window(start, stop), each.part, own)
        offset += each.table.rows


def _normalised(tables: Sequence[Opened], wanted: Wanted) -> tuple[list[Opened], dict[int, float], list[Note]]:
    """The tables with each process's scale settled, and the mean size of each process's weights."""
    sums: dict[int, list[tuple[float, float, int]]] = defaultdict(list)
    for index, _, window in _windows(tables, replace(wanted, roles={"weight": wanted.roles["weight"]})):
        (weights,) = window.reader.unscaled_weights(window.reader.pieces, window.roles["weight"])
        sums[tables[index].process].append((weights.sum(), np.abs(weights[window.kept]).sum(), len(window.kept)))
    parts, typical, notes = {}, {}, []
    for process, part in {each.process: each.part for each in tables}.items():
        totals, sizes, counts = np.array(sums[process]).T
        scale = process_scale(
            part,
            [each.table for each in tables if each.process == process],
            [totals],
            wanted.roles["weight"] if part.process.weight is None else part.process.weight,
            wanted.definitions,
            has_siblings=part.has_siblings(each.part for each in tables),
        )
        parts[process] = replace(part, process=replace(part.process, scale=scale.factor, cross_section=None))
        typical[process] = abs(scale.factor) * sizes.sum() / max(counts.sum(), 1)
        notes += [scale.note] if scale.note else []
    return [replace(each, part=parts[each.process]) for each in tables], typical, notes


class _Lowest:
    """The events of one class with the lowest keys so far."""

    def __init__(self, most: int) -> None:
        self.most, self.offered, self.bound = most, 0, np.inf
        self.keys, self.sizes, self.rows = np.empty(0), np.empty(0), np.empty(0, np.int64)

    def offer(self, uniform: Array, sizes: Array, rows: Array) -> None:
        keys = np.divide(uniform, sizes, out=np.full(len(rows), np.finfo(float).max), where=sizes > 0)
        low = keys < self.bound
        self.keys, self.sizes = np.r_[self.keys, keys[low]], np.r_[self.sizes, sizes[low]]
        self.rows, self.offered = np.r_[self.rows, rows[low]], self.offered + len(rows)
        if len(self.keys) > 1.3 * self.most:
            self.keep(self.most)

    def keep(self, count: int) -> None:
        if len(self.keys) > count:
            # One group can be larger than the count, and must still be kept.
            self.bound = max(np.partition(self.keys, count)[count], np.nextafter(self.keys.min(), 1e308))
            is_kept = self.keys < self.bound
            self.keys, self.sizes, self.rows = self.keys[is_kept], self.sizes[is_kept], self.rows[is_kept]

    def chances(self) -> Array:
        return np.ones(len(self.rows)) if self.bound > 1e300 else np.minimum(self.sizes * self.bound, 1)
