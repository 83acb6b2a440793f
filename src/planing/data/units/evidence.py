"""What the searches for dependent rows look at, what they find, and the tests that they share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planing.data.columns import Array

SIGNIFICANT = 4.5
"""In standard deviations. Many columns are tried, and most samples have no dependent rows."""
SMALL_UNIT = 8
"""Rows for each value, below which a column is likelier to belong to events than to name categories."""
_PURE = 0.02
_MOST_PAIRS, _MOST_COMPARED = 5000, 64


@dataclass(frozen=True)
class Evidence:
    """Columns of numbers in the order of the input. Whatever picks among the rows goes by `order`."""

    columns: Mapping[str, Array]
    labels: Array
    order: Array
    hashes: Array
    """Of each row's inputs, in that order."""
    inputs: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def ranks(self) -> Array:
        return inverse(self.order)

    @property
    def at_random(self) -> Array:
        """Pairs of rows that have nothing to do with each other."""
        half = min(len(self) // 2, 100_000)
        return np.array([self.order[:half], self.order[-half:]])

    def only(self, places: Array, names: Iterable[str] | None = None) -> Evidence:
        """The rows at these places in the order."""
        rows = self.order[places]
        columns = {name: self.columns[name][rows] for name in (self.columns if names is None else names)}
        return Evidence(columns, self.labels[rows], np.arange(len(rows)), self.hashes[places])

    @property
    def largest_unit(self) -> float:
        """Whatever the sizes of the others."""
        return max(20, len(self) / 100)

    def sorted_by(self, values: Array, rows: Array | None = None) -> Array:
        """Rows with one value, which is not NaN, keep their order. Two plain sorts are faster than a stable one."""
        rows = np.argsort(values) if rows is None else rows[np.argsort(values[rows])]
        ordered = values[rows]
        places = np.cumsum(np.r_[False, ordered[1:] > ordered[:-1]][: len(rows)])
        return self.order[np.sort(places << 32 | self.ranks[rows]) & (2**32 - 1)]


@dataclass(frozen=True)
class Link:
    pairs: Array
    """Shape (2, pairs): rows that belong to one unit."""
    reason: str
    """Completes "rows that ..."."""
    could_be_categories: bool = False
    """Whether the shared values might name something else than an event, which a probe could have learned from."""


@dataclass(frozen=True)
class Runs:
    """Some rows, arranged so that those with one key stand together."""

    rows: Array
    sizes: Array

    @classmethod
    def of(cls, rows: Array, sorted_keys: Array) -> Runs:
        starts = np.flatnonzero(np.r_[True, sorted_keys[1:] != sorted_keys[:-1]][: len(rows)])
        return cls(rows, np.diff(starts, append=len(rows)))

    @property
    def starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    @property
    def typical_size(self) -> float:
        """Of the runs that have several rows."""
        return float(self.sizes[self.sizes > 1].mean()) if (self.sizes > 1).any() else 1.0

    def only(self, is_kept: Array) -> Runs:
        return Runs(self.rows[np.repeat(is_kept, self.sizes)], self.sizes[is_kept])

    def spike_size(self, rows: int) -> float:
        """A run past this is a value that many events have, such as a code for what is missing."""
        repeated = self.sizes[self.sizes > 1]
        return min(
            10 * float(np.median(repeated)) if len(repeated) >= 10 else 20,
            max(rows / 25, 20),
            max(repeated.sum() / 6, 5),
        )

    def without_spikes(self, rows: int) -> Runs:
        return self.only(self.sizes <= self.spike_size(rows))

    def within(self) -> Array:
        """Each row with the one before it in its run."""
        places = np.delete(np.arange(len(self.rows)), self.starts)
        return self.rows[np.array([places - 1, places])]

    def between(self) -> Array:
        """Rows of neighbouring runs, which show how alike rows are when their keys only nearly agree."""
        firsts = self.rows[self.starts]
        return np.array([firsts[:-1], firsts[1:]])


@dataclass(frozen=True)
class Agreement:
    """How often rows with one key differ in class, against other pairs, such as rows with neighbouring keys."""

    ratio: float
    significance: float

    @classmethod
    def of(cls, pairs: Array, others: Array, labels: Array) -> Agreement:
        within, between = (labels[first] != labels[second] for first, second in (pairs, others))
        if not len(within) or not between.any():
            return cls(1.0, 0.0)
        return cls(float(within.mean() / between.mean()), excess(between, within))

    @property
    def is_raised(self) -> bool:
        return self.significance > SIGNIFICANT

    @property
    def is_pure(self) -> bool:
        return self.is_raised and self.ratio <= _PURE


def excess(first: Array, second: Array) -> float:
    """How much more often the first truth values hold than the second, in standard deviations."""
    if not len(first) or not len(second):
        return 0.0
    # The arcsine keeps its variance for shares near 0 and 1.
    angles = [math.asin(math.sqrt((each.sum() + 3 / 8) / (len(each) + 3 / 4))) for each in (first, second)]
    return 2 * (angles[0] - angles[1]) / math.sqrt(1 / len(first) + 1 / len(second))


def resemble(pairs: Array, evidence: Evidence) -> bool:
    """Whether the rows of a pair are correlated in some column, beyond what their classes make them."""
    pairs = evenly(pairs, _MOST_PAIRS)
    kinds = np.unique(evidence.labels[pairs].T, axis=0, return_inverse=True)[1]

    def centred(values: Array) -> Array:
        ranks = np.searchsorted(np.sort(values), values).astype(float)
        return ranks - (np.bincount(kinds, ranks) / np.bincount(kinds))[kinds]

    for column in list(evidence.columns.values())[:_MOST_COMPARED]:
        products = centred(column[pairs[0]]) * centred(column[pairs[1]])
        if products.sum() > SIGNIFICANT * np.linalg.norm(products):
            return True
    return False


def evenly(pairs: Array, most: int) -> Array:
    return pairs[:, :: pairs.shape[1] // most + 1]


def components(pairs: Array, count: int) -> Array:
    """Numbers the sets that chains of pairs make of that many things."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    return connected_components(coo_array((np.ones(pairs.shape[1], bool), pairs), (count, count)), directed=False)[1]


def inverse(order: Array) -> Array:
    """Each row's place in an order."""
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return places
