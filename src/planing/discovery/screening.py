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
_JOINT_BINS = (2, 6)


@dataclass(frozen=True)
class Screened:
    information: float
    """Mutual information with the class, in nats, less what chance would give."""
    significance: float
    """In standard deviations."""


class Screen:
    def __init__(self, chances: Array, weights: Array) -> None:
        """`chances` has shape (rows, classes): each row's class as 0 and 1, or a model's probabilities."""
        shares = chances * weights[:, None]
        shares /= shares.sum(axis=0)
        self.classes = shares.shape[1]
        squares = np.square(shares.sum(axis=1))
        self.effective_rows = self.classes**2 / squares.sum()
        self.shares = shares
        self._table = np.column_stack([shares, squares]).astype(np.float32)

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
        for merge in _MERGES[: 1 if len(cuts) <= 8 else None]:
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
        means, variances = residual @ self.shares, np.square(residual) @ np.square(self.shares)
        if not variances.all():
            return Screened(0.0, 0.0)
        chi_squared = float((np.square(means - np.average(means, weights=1 / variances)) / variances).sum())
        return Screened(
            chi_squared / (2 * self.effective_rows), float(-ndtri(chdtrc(self.classes - 1, chi_squared).clip(1e-300)))
        )

    def _of_curve(self, sums: Array) -> Screened:
        """A smooth trend has few parameters, so chance moves it less than bins, and close rivals can be told apart."""
        shares = sums[:, :-1]
        means = np.abs(shares.mean(axis=1)).clip(1e-300)
        basis = legvander(2 * (np.cumsum(means) - means / 2) / means.sum() - 1, _DEGREE)
        fitted = basis @ np.linalg.lstsq((basis.T * means) @ basis, basis.T @ shares)[0]
        ratios = fitted.clip(0.02)
        return self._of_cells(sums, ratios / ratios.mean(axis=1, keepdims=True))

    def _of_cells(self, sums: Array, ratios: Array | None = None) -> Screened:
        """`ratios` is a fit to each class's share of a cell over the classes' mean."""
        shares = sums[:, :-1].clip(1e-300)
        means, is_filled = shares.mean(axis=1), sums[:, -1] > 0
        freedom = (is_filled.sum() - 1 if ratios is None else _DEGREE) * (self.classes - 1)
        if freedom < 1:
            return Screened(0.0, 0.0)
        information = (shares * np.log(shares / means[:, None] if ratios is None else ratios)).sum() / self.classes
        noise = (sums[:, -1] / np.maximum(means, np.sqrt(sums[:, -1]) / self.classes).clip(1e-300))[is_filled]
        by_chance = freedom * noise.mean() / (2 * self.classes**2)
        # Wilson and Hilferty's normal approximation to χ².
        spread = 2 / (9 * freedom)
        significance = (np.cbrt(information / by_chance) - 1 + spread) / np.sqrt(spread)
        return Screened(float(information - by_chance * (1 + np.sqrt(2 / freedom))), float(significance))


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
