"""Where the new values of corrupted inputs come from."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from planing.corruption.fixed import Fixed
from planing.corruption.rows import ScoredRows
from planing.corruption.targets import Selector
from planing.data.columns import Array
from planing.data.hashing import mix
from planing.data.inputs import Batch, RowIndex
from planing.data.units.evidence import inverse
from planing.runtime.errors import InputError
from planing.runtime.seeds import derive
from planing.stats.weights import draw, quantiles

MODES = ("shuffle", "uniform", "constant", "conditional")
CANCELLING = (
    "the positive and negative weights so nearly cancel that values cannot be drawn from other rows; add events, "
    "check --weight, or use --mode constant"
)
_SPARE_VALUES = 1024

Source = Callable[[int, Array, RowIndex], Array]
"""New values for these positions of this field on these rows."""


@dataclass(frozen=True)
class Draw:
    source: Source
    donors: Array | None = None
    """For each row, the row that its new values come from."""
    signs: Array | None = None
    """Multiplies each row's weight, where its donor's is negative."""
    number: int | None = None
    """Draws with one number have the same donors, whichever inputs they are for."""


class Mode(Protocol):
    def draws(self, rows: ScoredRows, cells: Array, repeats: int) -> Iterator[Draw]: ...


def corrupted(
    rows: ScoredRows, fixed: Fixed, cells: Array, sources: Sequence[Source], *, lend: bool = False
) -> Callable[[RowIndex], Iterator[Batch]]:
    """A function from some rows to their batch under each source.

    Copying rows can cost as much as a simple model does. With `lend`, one read-only copy serves all the sources.
    """
    inputs = rows.inputs
    fields = list(inputs.by_field(cells))

    def batches_of(part: RowIndex) -> Iterator[Batch]:
        places, batch = rows.places(part), None
        for source in sources:
            batch = batch if batch and lend else inputs.batch(places)
            for index, positions in fields:
                values, old = source(index, positions, part), batch[index]
                if fixed.varies(index):
                    own = inputs.fields[index].cells(places, positions)
                    values = np.where(fixed.at(index, places, positions), own, values)
                new = np.array(old, order="C" if old.ndim > 2 else "K", copy=None if old.flags.owndata else True)
                new.flags.writeable = True
                new.reshape(len(new), -1)[:, positions] = values
                new.flags.writeable = not lend
                batch[index] = new
            yield batch

    return batches_of


class Donation:
    """Values taken from other rows."""

    def __init__(self, everything: ScoredRows, fixed: Fixed, seed: int) -> None:
        self.everything, self.fixed, self.seed = everything, fixed, seed
        self._spares = functools.cache(self._spare_values)

    def sources(self, rows: ScoredRows, cells: Array) -> Callable[[Array, int], Source]:
        """A function from a draw's donors and number to its source."""
        # Donors are all over the table, and one column on its own fits in the processor's cache.
        is_single = len(cells) == 1 and rows.index is None
        column = np.ascontiguousarray(rows.inputs.column(cells[0])) if is_single else None
        return functools.partial(self._source, rows, column)

    def _source(self, rows: ScoredRows, column: Array | None, donors: Array, number: int) -> Source:
        def donated(index: int, positions: Array, part: RowIndex) -> Array:
            places = rows.places(donors[part])
            field = rows.inputs.fields[index]
            values = field.cells(places, positions) if column is None else column.take(donors[part])[:, None]
            if self.fixed.varies(index):
                row, place = np.nonzero(self.fixed.at(index, places, positions))
                picks = _chances(rows.ranks[part][row], 0, derive(self.seed, "spare", number)) * _SPARE_VALUES
                values[row, place] = self._spares(index)[positions[place], picks.astype(np.intp)]
            return values

        return donated

    def _spare_values(self, index: int) -> Array:
        """For each position of a field, values that stand in where the donor has padding."""
        rows = self.everything
        field, start = rows.inputs.fields[index], rows.inputs.starts[index]
        spares = np.zeros((field.size, _SPARE_VALUES), field.values.dtype)
        for position in range(field.size):
            weights = (rows.weights * self.fixed.live(start + position))[rows.order]
            if weights.any():
                rng = np.random.default_rng(derive(self.seed, "spares", int(start) + position))
                spares[position] = field.cell(position)[rows.order[draw(weights, _SPARE_VALUES, rng)]]
        return spares


class Shuffle(Donation):
    """Donors are drawn by weight, so that a row of weight 2 acts as two rows would."""

    _queue: tuple[ScoredRows, Array, Array] | None = None

    def draws(self, rows: ScoredRows, cells: Array, repeats: int) -> Iterator[Draw]:
        if self._queue is None or self._queue[0] is not rows:
            self._queue = rows, *self._queued(rows)
        (_, turns, queue), source = self._queue, self.sources(rows, cells)
        is_signed = (rows.weights < 0).any()
        for number in range(repeats):
            # Each draw turns one random queue by another step, so no row meets itself, or one donor twice.
            donors = np.roll(queue, -1 - number % (len(rows) - 1)).take(turns)
            signs = np.sign(rows.weights[donors]) if is_signed else None
            yield Draw(source(donors, number), donors, signs, number)

    def _queued(self, rows: ScoredRows) -> tuple[Array, Array]:
        rng = np.random.default_rng(derive(self.seed, "shuffle"))
        shuffled = rng.permutation(rows.order)
        turns = inverse(shuffled)
        if np.ptp(np.abs(rows.weights)) > 0:
            shuffled = rng.permutation(shuffled[draw(rows.weights[shuffled], len(rows), rng)])
        return turns, shuffled.astype(np.int32)


class Uniform:
    """Each input on its own: over the values that it takes if it is discrete, and otherwise over its range."""

    def __init__(self, everything: ScoredRows, fixed: Fixed, seed: int) -> None:
        self.everything, self.fixed, self.seed = everything, fixed, seed
        self._support = functools.cache(self._find_support)

    def draws(self, rows: ScoredRows, cells: Array, repeats: int) -> Iterator[Draw]:
        starts = rows.inputs.starts
        samplers = {index: self._sampler(starts[index] + positions) for index, positions in rows.inputs.by_field(cells)}
        for number in range(repeats):

            def source(index: int, positions: Array, part: RowIndex, number: int = number) -> Array:
                seed = derive(self.seed, "uniform", number)
                return samplers[index](_chances(rows.ranks[part][:, None], starts[index] + positions, seed))

            yield Draw(source)

    def _sampler(self, cells: Array) -> Callable[[Array], Array]:
        supports, are_ranges = zip(*map(self._support, cells.tolist()), strict=True)
        counts = np.array([len(support) for support in supports])
        values, firsts = np.concatenate(supports), np.cumsum(counts) - counts
        lowest, highest = values[firsts], values[firsts + counts - 1]

        def sample(chances: Array) -> Array:
            listed = values[firsts + (chances * counts).astype(np.intp)]
            if not any(are_ranges):
                return listed
            with np.errstate(invalid="ignore"):
                return np.where(are_ranges, lowest * (1 - chances) + highest * chances, listed)

        return sample

    def _find_support(self, cell: int) -> tuple[Array, bool]:
        column = self.everything.inputs.column(cell)
        values = column[self.fixed.live(cell) & (self.everything.weights != 0)]
        values = values[np.isfinite(values)]
        distinct = np.unique(values) if len(values) else column[:1]
        is_range = distinct.dtype.kind == "f" and len(distinct) > max(len(values) / 10, 2)
        return (distinct[[0, -1]], True) if is_range and (distinct != np.round(distinct)).any() else (distinct, False)


class Nudge:
    """Each measurement moves to a value at most `reach` away in rank. It is a check, and no mode of the user's."""

    def __init__(self, reach: float, seed: int) -> None:
        self.reach, self.seed = reach, seed

    def draws(self, rows: ScoredRows, cells: Array, repeats: int) -> Iterator[Draw]:
        inputs, moved = rows.inputs, {}
        for index, positions in inputs.by_field(cells):
            own = inputs.fields[index].cells(rows.places(rows.order), positions)
            order = np.argsort(own, axis=0, kind="stable")
            steps = 2 * _chances(np.arange(len(own))[:, None], inputs.starts[index] + positions, self.seed) - 1
            places = np.argsort(order, axis=0) + steps * self.reach * len(own)
            moved[index] = np.take_along_axis(np.sort(own, axis=0), places.clip(0, len(own) - 1).astype(int), axis=0)
        yield Draw(lambda index, positions, part: moved[index][rows.ranks[part]])


class Constant:
    """The user's value, or else a number's weighted median and a category's commonest value."""

    def __init__(self, everything: ScoredRows, fixed: Fixed, selector: Selector, fill: Any) -> None:
        self.everything, self.fixed = everything, fixed
        self._everywhere, self._given = None, dict[int, Any]()
        fill = fill.to_dict() if hasattr(fill, "to_dict") else fill.tolist() if hasattr(fill, "tolist") else fill
        items = list(fill) if isinstance(fill, list | tuple) else [fill]
        if sum(not isinstance(item, Mapping) and "=" not in str(item) for item in items) > 1:
            names, values = everything.inputs.names, np.ravel(np.array(items, object))
            if len(values) != len(names):
                raise InputError(f"--fill has {len(values)} values for {len(names)} inputs; give one, or COLUMNS=VALUE")
            items = [dict(zip(names, values, strict=True))]
        for item in items:
            name, equals, value = item.rpartition("=") if isinstance(item, str) else ("", "", item)
            if isinstance(item, Mapping) or equals:
                for key, each in (item if isinstance(item, Mapping) else {name.strip(): value.strip()}).items():
                    self._given |= dict.fromkeys(selector.target("--fill", key).cells.tolist(), each)
            else:
                self._everywhere = value
        self.value = functools.cache(self._find_value)

    def draws(self, rows: ScoredRows, cells: Array, repeats: int) -> Iterator[Draw]:
        inputs = rows.inputs
        values = {
            index: np.array([self.value(cell) for cell in (inputs.starts[index] + positions).tolist()])
            for index, positions in inputs.by_field(cells)
        }
        yield Draw(lambda index, positions, part: values[index])

    def _find_value(self, cell: int) -> Any:
        inputs = self.everything.inputs
        field, column = inputs.locate(cell)[0], inputs.column(cell)
        given = self._given.get(cell, self._everywhere)
        if given is not None:
            if (stored := field.stored(given)) is None:
                raise InputError(
                    f"--fill: {inputs.names[cell]} cannot hold {given!r}; give it a number of its type, or a "
                    "category that it has, as in "
                    f"--fill {inputs.names[cell]}={column[0] if field.levels is None else field.levels[column[0]]}"
                )
            return stored
        weights = self.everything.weights * self.fixed.live(cell)
        if field.levels is not None:
            return np.bincount(column, weights).argmax()
        if np.isnan(column).all():
            return column[0]
        return quantiles(column, weights, np.array([0.5]))[0].astype(column.dtype)


def _chances(ranks: Array, cells: Any, seed: int) -> Array:
    """Uniform numbers that depend on the row and the input, and not on how the rows are batched."""
    salts = mix(np.atleast_1d(cells).astype(np.uint64) + np.uint64(seed))
    return (mix(ranks.astype(np.uint64) + salts) >> np.uint64(11)).view(np.int64) * 2.0**-53
