"""Rows that are far closer to each other than the density around them explains, as re-smeared copies are.

Around an independent row, the number of others within a distance r grows as r to the power of the local dimension.
Two outer neighbours give that power, and so the number of rows that chance would put as close as an inner one.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from planing.data.columns import Array
from planing.data.hashing import content_key
from planing.data.units.evidence import SMALL_UNIT, Evidence, Link, components

_MOST_COLUMNS = 96
_TRIAL_ROWS = 3500
_CHANCES = (0.3, 0.1, 0.01, 0.001)
_MARGIN = 3.0
_CHECKED_ROWS = 32
_MOST_ROUNDS = 12
_LENIENCE = 2.0 ** np.arange(6)
_FEWEST_UNITS = 50


@dataclass(frozen=True)
class _Reach:
    """Which neighbours set the density and the dimension, among how many rows. A unit must fit inside `inner`."""

    inner: int
    outer: int
    cell: int


_REACHES = (_Reach(32, 96, 700), _Reach(128, 320, 1800))


@dataclass(frozen=True)
class _Trial:
    space: "_Space"
    share: float
    """Of the rows that have a copy."""
    bound: float
    """The chance below which a neighbour is one."""
    closest: Array


def near_copies(evidence: Evidence) -> Iterator[Link]:
    columns = _continuous(evidence)
    trials = [
        _Space(columns, evidence, reach).trial()
        for reach in _REACHES
        if len(columns) > 1 and len(evidence) > max(2 * reach.outer, _FEWEST_UNITS * reach.inner * (reach.inner > 32))
    ]
    if not trials:
        return
    # Copies may have been given new values in a few columns, which hide how close they are in the others.
    first, second = map(trials[0].space.points, trials[0].closest)
    gaps = np.quantile(np.abs(first - second), 0.3, axis=0)
    if len(close := np.flatnonzero(gaps < gaps.max() / 3)) > 1:
        trials.append(_Space([columns[place] for place in close], evidence, _REACHES[0]).trial())
    most = max(trial.share for trial in trials)
    if best := next((trial for trial in trials if trial.share > 0.9 * most), None):
        pairs = best.space.pairs(best.bound)
        sizes = np.bincount(components(pairs, len(evidence)))
        if np.count_nonzero(sizes) >= _FEWEST_UNITS:
            is_doubtful = bool(pairs.size and sizes[sizes > 1].mean() > 4 * SMALL_UNIT)
            yield Link(pairs, "are nearly copies of each other", could_be_categories=is_doubtful)


def _continuous(evidence: Evidence) -> list[Array]:
    some = evidence.order[:1000]
    found = [column for column in evidence.columns.values() if len(_distinct(column[some])) > len(some) / 4]
    return sorted(found, key=lambda column: content_key(column[some]))[:_MOST_COLUMNS]


def _distinct(values: Array) -> Array:
    return np.unique(values[np.isfinite(values)].astype(np.float64))


class _Space:
    def __init__(self, columns: Sequence[Array], evidence: Evidence, reach: _Reach) -> None:
        self.columns, self.evidence, self.reach = columns, evidence, reach
        self.rng = np.random.default_rng(0)
        typical, spikes = [], []
        for column in columns:
            values, counts = np.unique(column[evidence.order[:1000]], return_counts=True)
            spikes.append(values[counts.argmax()] if counts.max() > 20 else np.nan)
            values = _distinct(values)
            typical.append(values[[len(values) // 6, len(values) // 2, 5 * len(values) // 6]])
        low, self.centres, high = np.array(typical, float).T
        self.scales, self.spikes = (high - low) / 2, np.array(spikes, float)

    def points(self, rows: Array) -> Array:
        """Long tails are drawn in, and what is missing lies apart."""
        scaled = (self._values(rows) - self.centres) / self.scales
        return np.nan_to_num(np.arcsinh(scaled), nan=-4.0, posinf=4.0, neginf=-4.0)

    def trial(self) -> _Trial:
        """On a few cells."""
        found = []
        for _ in range(min(_TRIAL_ROWS, len(self.evidence)) // self.reach.cell or 1):
            rows = next(self._cells(np.arange(len(self.evidence))))
            squares = self._squares(rows, rows)
            nearest = self._chances(squares.min(axis=1, keepdims=True), *self._growth(rows, squares))[:, 0]
            found.append((rows, rows[squares.argmin(axis=1)], np.roll(rows, 1), nearest))
        rows, closest, others, chances = (np.concatenate(each) for each in zip(*found, strict=True))
        once = np.sort(np.unique(rows, return_index=True)[1])
        for bound in _CHANCES:
            hits, expected = once[chances[once] < bound], bound * len(once)
            # Both rows of a pair are counted.
            is_excess = len(hits) > _MARGIN * expected + 6 * np.sqrt(2 * expected) + 6
            if is_excess and self._are_copies(rows[hits], closest[hits], others[hits], bound):
                return _Trial(self, len(hits) / len(once), bound, np.array([rows, closest]))
        return _Trial(self, 0.0, 0.0, np.array([rows, closest]))

    def pairs(self, bound: float) -> Array:
        """Each round cuts the space anew, so a pair that one cut parts is found in another."""
        found, chances, count = [], [], len(self.evidence)
        is_linked = np.zeros(count, bool)
        for number in range(_MOST_ROUNDS):
            linked_before = is_linked.sum()
            for rows in self._cells(np.arange(count)):
                squares = self._squares(rows, rows)
                inner, powers = self._growth(rows, squares)
                # Within a unit, chains of the closest few join all.
                radii = np.minimum(self._radii(bound * _LENIENCE[-1], inner, powers), np.sort(squares, axis=1)[:, 4])
                first, second = np.nonzero((squares <= radii[:, None]) & np.isfinite(squares))
                own = (self._chances(squares[first, second, None], inner[at], powers[at]) for at in (first, second))
                found.append(rows[np.array([first, second])].astype(np.int32))
                chances.append(np.maximum(*own)[:, 0].astype(np.float32))
                is_linked[found[-1][:, chances[-1] < bound]] = True
            if number >= 2 and is_linked.sum() - linked_before < 0.002 * linked_before:
                break
        return self._most_stable(np.hstack(found), np.concatenate(chances) / bound)

    def _most_stable(self, pairs: Array, lenience: Array) -> Array:
        """Where copies are the rule, a wider bound joins what is left of them before it joins different events."""
        count = len(self.evidence)
        joined = [components(pairs[:, lenience < bound], count) for bound in _LENIENCE]
        counts = [units.max() + 1 for units in joined]
        falls = [before / after for before, after in itertools.pairwise(counts)]
        chosen = int(np.argmin(falls)) + 1 if counts[0] < 0.8 * count else 0
        pairs, units = pairs[:, lenience < _LENIENCE[chosen]], joined[chosen]
        # Anything larger is a narrow peak.
        return pairs[:, np.bincount(units)[units[pairs[0]]] <= 4 * self.reach.inner]

    def _are_copies(self, rows: Array, closest: Array, others: Array, bound: float) -> bool:
        """Copies have one class, or are one event in each. And a cell's edge can cut a few rows off a large cluster."""
        labels = self.evidence.labels
        apart = np.mean(labels[rows] != labels[closest])
        if 0.5 * np.mean(labels[rows] != labels[others]) < apart < 0.9:
            return False
        rows, kept = rows[:: len(rows) // _CHECKED_ROWS + 1], []
        for start in range(0, len(labels), 2**15):
            squares = self._squares(rows, np.arange(start, min(start + 2**15, len(labels))))
            kept.append(np.sort(squares, axis=1)[:, : self.reach.outer + 1])
        squares = np.hstack(kept)
        return bool(np.mean(self._chances(squares.min(axis=1)[:, None], *self._growth(rows, squares)) < bound) > 0.5)

    def _values(self, rows: Array) -> Array:
        return np.stack([column[rows] for column in self.columns], axis=1, dtype=np.float64)

    def _cells(self, rows: Array) -> Iterator[Array]:
        """Halves of halves, each cut near the middle of a random column."""
        if len(rows) <= self.reach.cell:
            yield rows[np.argsort(self.evidence.ranks[rows])]
            return
        values = self.columns[self.rng.integers(len(self.columns))][rows]
        place = int(self.rng.uniform(0.4, 0.6) * len(rows))
        is_low = values < np.partition(values, place)[place]
        if np.count_nonzero(is_low) < len(rows) / 4:
            ranks = self.evidence.ranks[rows]
            is_low = ranks < np.median(ranks)
        for side in self.rng.permutation([True, False]):
            yield from self._cells(rows.compress(is_low == side))

    def _squares(self, rows: Array, others: Array) -> Array:
        """Squared distances. Equal rows are left to the search that knows when they coincide by chance."""
        first = self.points(rows)
        second = first if others is rows else self.points(others)
        norms = np.square(first).sum(axis=1)[:, None]
        squares = -2 * first @ second.T
        squares += norms
        squares += np.square(second).sum(axis=1)
        squares = squares.astype(np.float32)
        squares[squares <= (1e-13 * (1 + norms)).astype(np.float32)] = np.inf
        return squares

    def _growth(self, rows: Array, squares: Array) -> tuple[Array, Array]:
        """The squared distance of the inner neighbour, and the power of that with which the count of rows grows."""
        inner, outer = np.sort(squares, axis=1)[:, [self.reach.inner, self.reach.outer]].T.clip(max=1e30).astype(float)
        with np.errstate(divide="ignore"):
            powers = np.log(self.reach.outer / self.reach.inner) / np.log(outer / inner)
        values = self._values(rows)
        free = np.count_nonzero(np.isfinite(values) & (values != self.spikes), axis=1)
        return inner, (np.minimum(np.minimum(powers, np.median(powers)), free / 2) * (outer < 1e30)).clip(1e-3)

    def _chances(self, squares: Array, inner: Array, powers: Array) -> Array:
        return self.reach.inner * np.minimum(squares / inner[:, None], 1) ** powers[:, None]

    def _radii(self, chance: float, inner: Array, powers: Array) -> Array:
        return inner * (chance / self.reach.inner) ** (1 / powers)
