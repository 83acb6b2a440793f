"""Writing each file again with its planing weights, a window of rows at a time."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from planing.data.bookkeeping import is_bookkeeping
from planing.data.columns import Array, is_text
from planing.data.formats.friends import Befriended
from planing.data.formats.provenance import PREFIX
from planing.data.formats.writing import write_table
from planing.data.loading import Events
from planing.data.reading import Piece
from planing.data.selection import by_position
from planing.data.streaming import Stretch
from planing.data.tables import Table
from planing.data.windows import Origin, spans
from planing.runtime.errors import InputError
from planing.runtime.graph import Job
from planing.runtime.jobs import run
from planing.weighting.fitted import FittedPlaner

FACTOR, WEIGHT = "planing_factor", "planing_weight"
_MOST_TRIED = 8


@dataclass(frozen=True)
class _File:
    path: Path
    copy: bool
    check: str | None
    """The column that a friend repeats."""
    rows: Array
    """Those whose two columns are `known`, in ascending order."""
    known: Array
    stretches: Sequence[Stretch]
    """With the other events, if there are any."""
    is_new: bool
    """Whether the planer was fitted on other files, so that a value it never saw is a mistake and not a rarity."""


def write_files(
    events: Events,
    planer: FittedPlaner,
    weights: Array,
    factors: Array,
    paths: Sequence[Path],
    *,
    copy: bool,
    is_new: bool,
    progress: bool | None,
) -> Array:
    """`weights` and `factors` are those of the events in memory. Returns `class_sums` of all the others."""
    subsample, jobs, start = events.subsample, [], 0
    every = events.proper_subsample.stretches(None if copy else 8) if events.proper_subsample else ()
    stretches = {table: tuple(own) for table, own in itertools.groupby(every, lambda each: each.table)}
    for index, (origin, piece, path) in enumerate(zip(events.origins(), events.reader.pieces, paths, strict=True)):
        own, start = slice(start, start + piece.count), start + piece.count
        rows = subsample.chosen[index][piece.kept] if subsample else piece.kept
        own_factors, own_weights = factors[own], weights[own]
        known = np.stack([own_factors, own_weights * own_factors])
        check = None if copy else _telling_column(piece, planer)
        file = _File(path.absolute(), copy, check, rows, known, stretches.get(index, ()), is_new)
        jobs.append(Job(_write, origin, file, planer, title=f"writing {piece.part.name}"))
    return np.sum(run(jobs, progress=progress if stretches else False), axis=0)


def _telling_column(piece: Piece, planer: FittedPlaner) -> str | None:
    """A measurement of the file's own, which other events would not match. The planed ones have been read already."""
    table = piece.table.main if isinstance(piece.table, Befriended) else piece.table
    planed = {column for name in planer.variables for column in piece.scope.sources(by_position(name, table.names))}
    names = sorted(filter(str.isidentifier, table.names), key=lambda name: (name not in planed, is_bookkeeping(name)))
    counts: dict[str, int] = {}
    for name in itertools.islice((name for name in names if table.shape(name) == "plain"), _MOST_TRIED):
        with suppress(InputError):
            if not is_text(values := piece.scope.stored(name)[:1000]):
                counts[name] = len(np.unique(values))
        if counts.get(name, 0) > 50:
            break
    return max(counts, key=counts.__getitem__, default=None)


def class_sums(labels: Array, weights: Array, factors: Array, classes: int) -> Array:
    """For each class: its events, its weight before and after planing, the squares of those, and its zero factors."""
    final = weights * factors
    return np.array(
        [np.bincount(labels, each, classes) for each in (None, weights, final, weights**2, final**2, factors == 0)]
    ).T


def _write(origin: Origin, file: _File, planer: FittedPlaner) -> Array:
    table, file_format, sums = origin.open(), file.path.suffix[1:], np.zeros((len(planer.classes), 6))
    places = [(each.start, each.stop) for each in file.stretches] or spans(table, len(table.names) if file.copy else 2)
    # ROOT has no missing whole numbers, and a branch must have one type throughout.
    is_converted = file.copy and file_format == "root" != table.written_as and len(places) > 1
    wholes = (table.window(*place).whole(file_format) for place in places if is_converted)
    gapped = {name for whole in wholes for name, cells in whole.items() if cells.null_count and _is_whole(cells.type)}

    def windows() -> Iterator[pa.Table]:
        for index, (start, stop) in enumerate(places):
            extra = np.zeros((2, stop - start))
            own = slice(*np.searchsorted(file.rows, [start, stop]))
            extra[:, file.rows[own] - start] = file.known[:, own]
            if file.stretches:
                sums[:] += _weigh(table, file.stretches[index], planer, extra, is_new=file.is_new)
            columns = table.window(start, stop).whole(file_format) if file.copy else {}
            columns |= {name: columns[name].cast(pa.float64()) for name in gapped}
            columns |= {FACTOR: extra[0], WEIGHT: extra[1]}
            if file.check:
                columns[PREFIX + file.check] = np.asarray(table.window(start, stop).read(file.check), np.float64)
            yield pa.table(columns)

    write_table(table, windows(), file.path, file_format, copy=file.copy)
    return sums


def _is_whole(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_boolean(kind))


def _weigh(table: Table, stretch: Stretch, planer: FittedPlaner, extra: Array, *, is_new: bool) -> Array:
    window, rest = stretch.read(table, planer.variables)
    labels, weights = window.labels(planer.classes)[rest], window.weights()[rest]
    if is_new:
        features = [feature.take(rest) for feature in planer.features(window.reader)]
    else:
        window.reader.round(planer.roundings)
        features = [window.feature(name, planer.levels.get(name), rest) for name in planer.variables]
    factors = planer.factors_of(features, labels) if len(rest) else np.empty(0)
    extra[:, window.kept[rest]] = factors, weights * factors
    return class_sums(labels, weights, factors, len(planer.classes))
