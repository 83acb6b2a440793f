"""How much one variable, or two jointly, tell of the class under the current weights: a sort and a few sums."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import chdtrc, ndtri

from planing.data.columns import Array
from planing.stats.ordering import ascending_rows

_FINEST = 128
_MERGES = (1, 4, 16, 64)
"""A narrow peak needs fine bins, and a faint slope shows best in coarse ones."""
_WIDEST = np.array([max(merge for merge in _MERGES if edge % merge == 0) for edge in (*range(_FINEST), 0, 0)], np.int16)
"""The widest merging that keeps each edge, and then the two ends."""
_SPIKE = max(_MERGES) + 1
_DEGREE = 5
_FEWEST_IN_A_CELL = 10
_JOINT_BINS = (2, 6)


@dataclass(frozen=True)
class Screened:
    information: float
    """Mutual information with the class, in nats, less what chance would give."""
    significance: float
    """In standard deviations."""


class Screen:
    def __init__(self, chances: Array, weights: Array, units: Array | None = None, *, bumps: bool = False) -> None:
        """`chances` has shape (rows, classes): each row's class as 0 and 1, or a model's probabilities.

        With `bumps`, one or two bins that stand out count too, which a χ² over all the bins would dilute.
        """
        self._bumps = bumps
        sizes = weights[:, None] / (weights @ chances)
        self.shares, self.classes = chances * sizes, chances.shape[1]
        self._squares = self.shares * sizes
        if units is not None:
            # The rows of a unit may all fall in one bin, and then count as one.
            together = np.array([np.square(np.bincount(units, line)).sum() for line in self.shares.T])
            self._squares *= np.maximum(together / np.square(self.shares).sum(axis=0), 1)
        self._variances = self._squares.sum(axis=0)
        self.effective_rows = self.classes**2 / self._variances.sum()
        self._table = np.hstack([self.shares, self._squares]).astype(np.float32)

    def single(self, values: Array) -> Screened:
        return self.each([values])[0]

    def each(self, variables: Sequence[Array]) -> list[Screened]:
        """Those that are binned alike, as most are, share the many small steps that follow."""
        binned = [self._binned(values) for values in variables]
        alike = defaultdict(list)
        for index, (_, merges) in enumerate(binned):
            alike[merges.tobytes()].append(index)
        found: dict[int, Screened] = {}
        for members in alike.values():
            sums, merges = np.array([binned[index][0] for index in members], np.float64), binned[members[0]][1]
            rated = [
                self._of_cells(np.add.reduceat(sums, np.flatnonzero(merges >= merge), axis=1))
                for merge in _MERGES[: 1 if len(merges) <= 3 else None]
            ]
            if len(merges) > _FINEST / 2 and merges.max() < _SPIKE:
                rated.append(self._of_curve(sums))
            if self._bumps and len(merges) > _FINEST / 4:
                rated.append(self._of_bumps(sums))
            found |= zip(members, _best(rated), strict=True)
        return [found[index] for index in range(len(variables))]

    def _binned(self, values: Array) -> tuple[Array, Array]:
        """Each bin's sums, and the widest merging of bins that keeps its lower edge."""
        order = ascending_rows(values)
        ordered = values.take(order)
        # Infinite values count as missing, as they do in planing.
        first, last = ordered.searchsorted(np.array([np.finfo(values.dtype).min, np.inf], values.dtype))
        if last == first:
            return self._table[:1], np.ones(1, np.int16)
        marks = ordered[first + np.arange(_FINEST) * (last - first) // _FINEST]
        starts, ends = ordered.searchsorted(marks), ordered.searchsorted(marks, side="right")
        # A value that fills a bin gets one of its own.
        is_spike = ends - starts > (last - first) / _FINEST
        edges = np.concatenate([starts, [0, last], starts[is_spike], ends[is_spike]])
        widest = np.concatenate([_WIDEST, np.full(2 * is_spike.sum(), _SPIKE, np.int16)])
        by_place = edges.argsort()
        edges, is_new = edges[by_place], np.ones(len(edges), bool)
        is_new[1:] = edges[1:] != edges[:-1]
        is_inside = edges[is_new] < len(values)
        merges = np.maximum.reduceat(widest[by_place], np.flatnonzero(is_new))[is_inside]
        return np.add.reduceat(self._table.take(order, axis=0), edges[is_new][is_inside], axis=0), merges

    def joint(self, first: Array, second: Array) -> Screened:
        found = []
        for bins in _JOINT_BINS:
            cells = _codes(first, bins) * (2 * bins + 1) + _codes(second, bins)
            sums = np.column_stack([np.bincount(cells, line) for line in self._table.T])
            found.append(self._of_cells(sums[None]))
        return _best(found)[0]

    def beyond(self, values: Array, planed: Array) -> Screened:
        """What a variable adds to a planed one that it closely follows.

        Nearly all of it is then noise, and any signal lies in the small difference between their ranks.
        """
        own, other = normal_ranks(values).astype(np.float64), normal_ranks(planed).astype(np.float64)
        weights = self.shares.mean(axis=1)
        basis = legvander(other / np.abs(other).max(initial=1), _DEGREE)
        residual = own - basis @ np.linalg.lstsq((basis.T * weights) @ basis, (basis.T * weights) @ own)[0]
        means, variances = residual @ self.shares, np.square(residual) @ self._squares
        if not variances.all():
            return Screened(0.0, 0.0)
        chi_squared = float((np.square(means - np.average(means, weights=1 / variances)) / variances).sum())
        return Screened(
            chi_squared / (2 * self.effective_rows), float(-ndtri(chdtrc(self.classes - 1, chi_squared).clip(1e-300)))
        )

    # From here on, sums have the shape (variables, cells, twice the classes).

    def _of_curve(self, sums: Array) -> Array:
        """A smooth trend has few parameters, so chance moves it less than bins, and close rivals can be told apart."""
        shares, means, variances = self._moments(sums)
        total = means.sum(axis=1, keepdims=True)
        basis = legvander(2 * (np.cumsum(means, axis=1) - means / 2) / total - 1, _DEGREE)
        terms = (basis - (means / total)[:, None] @ basis)[..., 1:]
        covariances = terms.mT[:, None] @ (terms[:, None] * variances.mT[..., None])
        precisions, moments = np.linalg.pinv(covariances, hermitian=True), shares.mT @ terms
        pulls = np.einsum("vkij,vkj->vki", precisions, moments)
        together = np.linalg.pinv(precisions.sum(axis=1), hermitian=True)
        common = np.einsum("vi,vij,vj->v", pulls.sum(axis=1), together, pulls.sum(axis=1))
        chi_squared = (pulls * moments).sum(axis=(1, 2)) - common
        inverse = np.linalg.pinv(basis.mT @ (basis * means[..., None]), hermitian=True)
        fitted = (basis @ (inverse @ (basis.mT @ shares))).clip(0.02)
        ratios = fitted / fitted.mean(axis=2, keepdims=True)
        return self._rated(shares, ratios, chi_squared, np.full(len(sums), _DEGREE))

    def _of_bumps(self, sums: Array) -> Array:
        windows = np.concatenate([sums, sums[:, 1:] + sums[:, :-1]], axis=1)
        highest = self._chi_squared(windows).max(axis=1)
        chances = (chdtrc(self.classes - 1, highest) * windows.shape[1]).clip(1e-300, 0.5)
        return np.array([(highest - 2 * np.log(windows.shape[1])) / (2 * self.effective_rows), -ndtri(chances)])

    def _chi_squared(self, sums: Array) -> Array:
        """Of each cell."""
        shares, _, variances = self._moments(sums)
        common = np.average(shares, axis=2, weights=1 / variances, keepdims=True)
        return (np.square(shares - common) / variances).sum(axis=2)

    def _of_cells(self, sums: Array) -> Array:
        shares, chi_squared = sums[..., : self.classes], self._chi_squared(sums).sum(axis=1)
        positive, filled = shares.clip(1e-300), sums[..., self.classes :].any(axis=2).sum(axis=1)
        ratios = positive / positive.mean(axis=2, keepdims=True)
        return self._rated(positive, ratios, chi_squared, np.maximum(filled - 1, 1)) * (filled > 1)

    def _moments(self, sums: Array) -> tuple[Array, Array, Array]:
        """Each class's share of each cell, the best estimate of a share common to them, and the shares' variances.

        A variance is the larger of what the cell's own weights give and what is expected, so that neither a heavy
        event nor an empty cell can look significant.
        """
        shares = sums[..., : self.classes]
        means = (np.abs(shares) @ (1 / self._variances) / (1 / self._variances).sum()).clip(1e-12)
        return shares, means, np.maximum(sums[..., self.classes :], means[..., None] * self._variances)

    def _rated(self, shares: Array, ratios: Array, chi_squared: Array, parameters: Array) -> Array:
        """Information and significance. `ratios` is each class's share of a cell, or a fit to it, over their mean."""
        freedom = parameters * (self.classes - 1)
        # Wilson and Hilferty's normal approximation to χ².
        spread = 2 / (9 * freedom)
        significance = (np.cbrt(chi_squared / freedom) - 1 + spread) / np.sqrt(spread)
        by_chance = (freedom + np.sqrt(2 * freedom)) / (2 * self.effective_rows)
        information = (shares * np.log(ratios)).sum(axis=(1, 2)) / self.classes - by_chance
        # Nearly empty cells would seem to hold far more information than chance accounts for.
        is_sparse = (parameters > 1) & (parameters * self._variances.max() > 1 / _FEWEST_IN_A_CELL)
        cautious = (chi_squared / 2 - freedom) / self.effective_rows
        return np.array([np.where(is_sparse, cautious, information), significance])


def compact(values: Array) -> Array:
    """Single precision halves the work, unless the values lie far from zero for their spread."""
    with np.errstate(all="ignore"):
        single = values.astype(np.float32)
    return single if len(np.unique(single[:2000])) >= 0.98 * len(np.unique(values[:2000])) else values


def normal_ranks(values: Array) -> Array:
    """Ranks with ties averaged, centred and scaled to unit variance. A missing value is 0."""
    present = np.isfinite(values)
    _, level, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    ranks = np.zeros(len(values), np.float32)
    ranks[present] = (np.cumsum(counts) - counts / 2)[level] - present.sum() / 2
    return ranks / (ranks.std() or 1)


def _codes(values: Array, bins: int) -> Array:
    present = np.isfinite(values)
    edges: Any = np.quantile(values[present][:4000], np.arange(1, bins) / bins, method="lower") if present.any() else []
    return np.where(present, np.searchsorted(edges, values) + np.searchsorted(edges, values, side="right"), 2 * bins)


def _best(rated: list[Array]) -> list[Screened]:
    return [Screened(*pair) for pair in np.max(rated, axis=0).T.tolist()]
