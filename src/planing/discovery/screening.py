"""How much one variable, or two jointly, tell of the class under the current weights: a sort and a few sums."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import chdtrc, ndtri

from planing.data.columns import Array

_FINEST = 128
_MERGES = (1, 4, 16, 64)
"""A narrow peak needs fine bins, and a faint slope shows best in coarse ones."""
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
    def __init__(self, chances: Array, weights: Array, units: Array | None = None) -> None:
        """`chances` has shape (rows, classes): each row's class as 0 and 1, or a model's probabilities."""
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
        order = np.argsort(values)
        ordered = values.take(order)
        # Infinite values count as missing, as they do in planing.
        first, last = np.searchsorted(ordered, np.array([np.finfo(values.dtype).min, np.inf], values.dtype))
        if last == first:
            return Screened(0.0, 0.0)
        marks = ordered[first + np.arange(_FINEST) * (last - first) // _FINEST]
        starts = np.searchsorted(ordered, marks)
        # A value that fills a bin gets one of its own.
        ends = np.searchsorted(ordered, marks, side="right")
        is_spike = ends - starts > (last - first) / _FINEST
        cuts = np.unique(np.r_[0, starts, ends[is_spike], last])
        cuts = cuts[cuts < len(values)]
        sums = np.add.reduceat(self._table.take(order, axis=0), cuts, axis=0).astype(np.float64)
        fixed = np.r_[0, first, starts[is_spike], ends[is_spike], last]
        found = []
        for merge in _MERGES[: 1 if len(cuts) <= 3 else None]:
            kept = np.flatnonzero(np.isin(cuts, np.r_[starts[::merge], fixed], kind="sort"))
            found.append(self._of_cells(np.add.reduceat(sums, kept, axis=0)))
        if len(cuts) > _FINEST / 2 and not is_spike.any():
            found.append(self._of_curve(sums))
        return _best(found)

    def joint(self, first: Array, second: Array) -> Screened:
        found = []
        for bins in _JOINT_BINS:
            cells = _codes(first, bins) * (2 * bins + 1) + _codes(second, bins)
            found.append(self._of_cells(np.column_stack([np.bincount(cells, line) for line in self._table.T])))
        return _best(found)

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

    def _of_curve(self, sums: Array) -> Screened:
        """A smooth trend has few parameters, so chance moves it less than bins, and close rivals can be told apart."""
        shares, means, variances = self._moments(sums)
        basis = legvander(2 * (np.cumsum(means) - means / 2) / means.sum() - 1, _DEGREE)
        terms = (basis - means @ basis / means.sum())[:, 1:]
        precisions = np.linalg.pinv(np.einsum("bi,bk,bj->kij", terms, variances, terms), hermitian=True)
        pulls = np.einsum("kij,bj,bk->ki", precisions, terms, shares)
        common = pulls.sum(axis=0) @ np.linalg.pinv(precisions.sum(axis=0), hermitian=True) @ pulls.sum(axis=0)
        chi_squared = np.einsum("ki,bi,bk->", pulls, terms, shares) - common
        fitted = (basis @ np.linalg.lstsq((basis.T * means) @ basis, basis.T @ shares)[0]).clip(0.02)
        return self._rated(shares, fitted / fitted.mean(axis=1, keepdims=True), chi_squared, _DEGREE)

    def _of_cells(self, sums: Array) -> Screened:
        shares, _, variances = self._moments(sums[sums[:, self.classes :].any(axis=1)])
        if len(shares) < 2:
            return Screened(0.0, 0.0)
        common = np.average(shares, axis=1, weights=1 / variances)
        chi_squared = (np.square(shares - common[:, None]) / variances).sum()
        positive = shares.clip(1e-300)
        return self._rated(positive, positive / positive.mean(axis=1, keepdims=True), chi_squared, len(shares) - 1)

    def _moments(self, sums: Array) -> tuple[Array, Array, Array]:
        """Each class's share of each cell, the best estimate of a share common to them, and the shares' variances.

        A variance is the larger of what the cell's own weights give and what is expected, so that neither a heavy
        event nor an empty cell can look significant.
        """
        shares = sums[:, : self.classes]
        means = np.average(np.abs(shares), axis=1, weights=1 / self._variances).clip(1e-12)
        return shares, means, np.maximum(sums[:, self.classes :], np.outer(means, self._variances))

    def _rated(self, shares: Array, ratios: Array, chi_squared: float, parameters: int) -> Screened:
        """`ratios` is each class's share of a cell, or a fit to it, over the classes' mean."""
        freedom = parameters * (self.classes - 1)
        # Wilson and Hilferty's normal approximation to χ².
        spread = 2 / (9 * freedom)
        significance = float((np.cbrt(chi_squared / freedom) - 1 + spread) / np.sqrt(spread))
        if parameters > 1 and parameters * self._variances.max() > 1 / _FEWEST_IN_A_CELL:
            # Nearly empty cells would seem to hold far more information than chance accounts for.
            return Screened(chi_squared / (2 * self.effective_rows) - freedom / self.effective_rows, significance)
        information = (shares * np.log(ratios)).sum() / self.classes
        return Screened(float(information - (freedom + np.sqrt(2 * freedom)) / (2 * self.effective_rows)), significance)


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


def _best(found: list[Screened]) -> Screened:
    return Screened(max(each.information for each in found), max(each.significance for each in found))
