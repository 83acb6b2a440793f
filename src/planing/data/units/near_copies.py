"""Rows that are far closer to each other than the density around them explains, as re-smeared copies are.

Around an independent row, the number of others within a distance r grows as r to the power of the local dimension.
Two outer neighbours give that power, and so the number of rows that chance would put as close as an inner one.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammainc

from planing.data.columns import Array
from planing.data.hashing import content_key
from planing.data.units.evidence import SIGNIFICANT, SMALL_UNIT, Evidence, Link, components, excess

NEARLY_COPIES = "are nearly copies of each other"
_MOST_COLUMNS, _MOST_CLASSES = 96, 8
_TRIAL_ROWS = 3500
_CLUMP, _CLUMP_SHARE = 4, 0.25
_TESTS = ((1, 0.3), (_CLUMP, 1.2), (1, 0.1), (1, 0.01), (1, 0.001))
"""Which neighbour is looked at, and how few rows chance must put as close."""
_MARGIN = 3.0
_FEWEST_ALONE = 1500
"""Rows, among fewer of which the turns of a curve or a few patterns of missing values can pass for clumps."""
_CHECKED_ROWS = 32
_MOST_ROUNDS = 12
_LENIENCE = 2.0 ** np.arange(-3, 6)
_FEWEST_UNITS = 50


@dataclass(frozen=True)
class _Reach:
    """Which neighbours set the density and the dimension, among how many rows. A unit must fit inside `inner`."""

    inner: int
    outer: int
    cell: int
    fewest_rows: int


_REACHES = (_Reach(32, 96, 700, 200), _Reach(128, 320, 1800, 6400))


@dataclass(frozen=True)
class _Trial:
    space: _Space
    share: float
    """Of the rows that have a copy."""
    bound: float
    """The chance below which a neighbour is one."""
    closest: Array


def near_copies(evidence: Evidence) -> Iterator[Link]:
    """Among all the rows, and then within each class, where another's independent rows cannot hide them."""
    links = list(_links(evidence))
    yield from links
    is_linked = np.zeros(len(evidence), bool)
    for link in links:
        is_linked[link.pairs] = True
    classes = np.flatnonzero(np.bincount(evidence.labels))
    for label in classes if 1 < len(classes) <= _MOST_CLASSES else ():
        places = np.flatnonzero(evidence.labels[evidence.order] == label)
        if len(places) >= _FEWEST_ALONE and is_linked[evidence.order[places]].mean() < 0.98:
            for link in _links(evidence.only(places, _continuous(evidence))):
                yield replace(link, pairs=evidence.order[places[link.pairs]])


def remain_apart(evidence: Evidence, units: Array) -> bool:
    """Whether a row's nearest neighbour outside its unit tells its class no better than those a little further off."""
    space = _Space([evidence.columns[name] for name in _continuous(evidence)], evidence, _REACHES[0])
    near, far = [], []
    for rows in space.some_cells():
        squares = space.squares(rows, rows)
        squares[units[rows][:, None] == units[rows]] = np.inf
        neighbours = evidence.labels[rows[np.argsort(squares, axis=1)[:, [0, space.reach.inner]]]]
        near.append(neighbours[:, 0] != evidence.labels[rows])
        far.append(neighbours[:, 1] != evidence.labels[rows])
    first, second = np.concatenate(near), np.concatenate(far)
    return excess(second, first) < 2 * SIGNIFICANT or bool(first.mean() > 0.75 * second.mean())


def _links(evidence: Evidence) -> Iterator[Link]:
    columns = [evidence.columns[name] for name in _continuous(evidence)]
    trials = [
        _Space(columns, evidence, reach).trial()
        for reach in _REACHES
        if len(columns) > 1 and len(evidence) >= reach.fewest_rows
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
        pairs = best.space.pairs(best.bound, are_common=best.share > _CLUMP_SHARE)
        sizes = np.bincount(components(pairs, len(evidence)))
        if np.count_nonzero(sizes) >= _FEWEST_UNITS:
            is_doubtful = bool(pairs.size and sizes[sizes > 1].mean() > 4 * SMALL_UNIT)
            yield Link(pairs, NEARLY_COPIES, could_be_categories=is_doubtful)


def _continuous(evidence: Evidence) -> list[str]:
    heads = {name: column[evidence.order[:1000]] for name, column in evidence.columns.items()}
    found = [name for name, head in heads.items() if len(_distinct(head)) > len(head) / 4]
    return sorted(found, key=lambda name: content_key(heads[name]))[:_MOST_COLUMNS]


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

    def some_cells(self) -> Iterator[Array]:
        for _ in range(min(_TRIAL_ROWS, len(self.evidence)) // self.reach.cell or 1):
            yield next(self._cells(np.arange(len(self.evidence))))

    def trial(self) -> _Trial:
        found = []
        for rows in self.some_cells():
            squares = self.squares(rows, rows)
            nearest = np.partition(squares, _CLUMP, axis=1)[:, :_CLUMP]
            chances = self._chances(np.sort(nearest, axis=1), *self._growth(rows, squares))
            found.append((rows, rows[squares.argmin(axis=1)], np.roll(rows, 1), chances))
        rows, closest, others, chances = (np.concatenate(each) for each in zip(*found, strict=True))
        once = np.sort(np.unique(rows, return_index=True)[1])
        for rank, bound in (test for test in _TESTS if test[0] == 1 or len(once) >= _FEWEST_ALONE):
            hits, expected = once[chances[once, rank - 1] < bound], gammainc(rank, bound) * len(once)
            # Every row of a clump is counted.
            chance = (_MARGIN * expected if rank == 1 else _CLUMP_SHARE * len(once)) + 6 * np.sqrt(2 * expected) + 6
            if len(hits) > min(chance, 0.6 * len(once)) and self._are_copies(
                rows[hits], closest[hits], others[hits], rank, bound
            ):
                return _Trial(self, len(hits) / len(once), bound / rank, np.array([rows, closest]))
        return _Trial(self, 0.0, 0.0, np.array([rows, closest]))

    def pairs(self, bound: float, *, are_common: bool) -> Array:
        """Each round cuts the space anew, so a pair that one cut parts is found in another."""
        found, chances, count = [], [], len(self.evidence)
        is_linked = np.zeros(count, bool)
        for number in range(_MOST_ROUNDS):
            linked_before = is_linked.sum()
            for rows in self._cells(np.arange(count)):
                squares = self.squares(rows, rows)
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
        return self._most_stable(np.hstack(found), np.concatenate(chances) / bound, are_common=are_common)

    def _most_stable(self, pairs: Array, lenience: Array, *, are_common: bool) -> Array:
        """Where copies are the rule, a wider bound joins what is left of them before it joins different events."""
        count = len(self.evidence)
        joined = [components(pairs[:, lenience < bound], count) for bound in _LENIENCE]
        counts = [units.max() + 1 for units in joined]
        falls = [before / after for before, after in itertools.pairwise(counts)]
        # At first few pairs may be close enough, and at last all run together.
        is_sound = [np.square(np.bincount(units)).sum() / count < 2 * self.reach.inner for units in joined]
        chosen = 0 if are_common else int(np.searchsorted(_LENIENCE, 1))
        while are_common and chosen < len(falls) and is_sound[chosen + 1]:
            # Joining two events costs little and splitting one a lot, so only a clear pause ends it early.
            is_slowing = _LENIENCE[chosen] < 1 or falls[chosen] < falls[chosen - 1]
            if counts[chosen] < 0.7 * count and (falls[chosen] < 1.005 or not is_slowing):
                break
            chosen += 1
        pairs, units = pairs[:, lenience < _LENIENCE[chosen]], joined[chosen]
        # Anything larger is a narrow peak.
        is_small = np.bincount(units).take(units.take(pairs[0])) <= 4 * self.reach.inner
        return pairs[:, is_small]

    def _are_copies(self, rows: Array, closest: Array, others: Array, rank: int, bound: float) -> bool:
        """Copies have one class, or are one event in each. And a cell's edge can cut a few rows off a large cluster."""
        labels = self.evidence.labels
        apart = np.mean(labels[rows] != labels[closest])
        if 0.5 * np.mean(labels[rows] != labels[others]) < apart < 0.9:
            return False
        # Rows that share a value exactly are for the search that knows a category from an event.
        if (np.mean(self._values(rows) == self._values(closest), axis=0) > 0.9).any():
            return False
        rows, kept = rows[:: len(rows) // _CHECKED_ROWS + 1], []
        for start in range(0, len(labels), 2**15):
            squares = self.squares(rows, np.arange(start, min(start + 2**15, len(labels))))
            kept.append(np.sort(squares, axis=1)[:, : self.reach.outer + 1])
        squares = np.sort(np.hstack(kept), axis=1)
        return bool(np.mean(self._chances(squares[:, [rank - 1]], *self._growth(rows, squares)) < bound) > 0.5)

    def _values(self, rows: Array) -> Array:
        return np.stack([column[rows] for column in self.columns], axis=1, dtype=np.float64)

    def _cells(self, rows: Array) -> Iterator[Array]:
        """Halves of halves, each cut near the middle of a random column."""
        if len(rows) <= self.reach.cell:
            yield rows[np.argsort(self.evidence.ranks[rows])]
            return
        values = self.columns[int(self.rng.integers(len(self.columns)))][rows]
        place = int(self.rng.uniform(0.4, 0.6) * len(rows))
        is_low = values < np.partition(values, place)[place]
        if np.count_nonzero(is_low) < len(rows) / 4:
            ranks = self.evidence.ranks[rows]
            is_low = ranks < np.median(ranks)
        for side in self.rng.permutation([True, False]):
            yield from self._cells(rows.compress(is_low == side))

    def squares(self, rows: Array, others: Array) -> Array:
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
        powers = np.minimum(powers, np.median(powers))
        powers = np.minimum(powers, free / 2) * (outer < 1e30)
        return inner, powers.clip(1e-3)

    def _chances(self, squares: Array, inner: Array, powers: Array) -> Array:
        relative = squares / inner[:, None]
        return self.reach.inner * np.minimum(relative, 1) ** powers[:, None]

    def _radii(self, chance: float, inner: Array, powers: Array) -> Array:
        return inner * (chance / self.reach.inner) ** (1 / powers)
