"""How much each of many cells favours a class, shrunk towards its neighbours by as much as chance warrants."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from planing.data.columns import Array

_FALSE_BUMPS = 0.02
_COARSER = (8, 32, 128)
"""Cells are also pooled into so many, since neighbouring values of a number are often alike."""


@dataclass(frozen=True)
class Scatter:
    """Of the cells' true rates, from the products of different rows in one cell, which chance leaves at 0."""

    variance: float
    significance: float

    @classmethod
    def of(cls, cells: Array, line: Array, sizes: Array) -> Scatter:
        """The rows must be independent. `line` has their contrasts, and `sizes` their weights without sign."""
        sums, squares = np.bincount(cells, line), np.bincount(cells, np.square(line))
        products = np.square(sums).sum() - squares.sum()
        by_chance = 2 * (np.square(squares).sum() - np.square(np.square(line)).sum())
        pairs = np.square(np.bincount(cells, sizes)).sum() - np.square(sizes).sum()
        if not (pairs > 0 and by_chance > 1e-9 * np.square(squares).sum()):
            return cls(0.0, 0.0)
        # Wilson and Hilferty's cube root, since a few full cells give a long tail.
        spread = by_chance / squares.sum() ** 2 / 9
        significance = (np.cbrt(1 + products / squares.sum()) - 1 + spread) / np.sqrt(spread)
        return cls(float(max(products / pairs, 0)), float(significance))


def by_unit(cells: Array, units: Array, *columns: Array) -> tuple[Array, ...]:
    """The cells and columns, with the rows of a unit in one cell summed into one."""
    if np.bincount(units).max() == 1:
        return cells, *columns
    _, first, places = np.unique(
        units.astype(np.int64) * (cells.max() + 1) + cells, return_index=True, return_inverse=True
    )
    return cells[first], *(np.bincount(places, column) for column in columns)


def fit_rates(cells: Array, size: int, line: Array, sizes: Array) -> tuple[Array, float]:
    """Each cell's rate, from -1 to 1, and the significance of what the finest cells add. The rows are independent."""
    rates, significance = np.zeros(size), 0.0
    for count in (*(count for count in _COARSER if 2 * count <= size), size):
        pooled = np.arange(size) * count // size
        own, left = pooled[cells], line - sizes * rates[cells]
        sums, totals = np.bincount(own, left, count), np.bincount(own, sizes, count).clip(1e-300)
        # A few cells that stand far out are not shrunk, and must not make the others seem to scatter.
        pulls = np.abs(sums) / np.sqrt(np.bincount(own, np.square(left), count).clip(1e-300))
        is_apart = pulls > -ndtri(_FALSE_BUMPS / count / 2)
        is_usual = ~is_apart[own]
        scatter = Scatter.of(own[is_usual], left[is_usual], sizes[is_usual])
        significance = np.inf if is_apart.any() else scatter.significance
        prior = np.square(left).sum() / sizes.sum() / scatter.variance if scatter.variance else np.inf
        rates += (sums / (totals + np.where(is_apart, 0, prior)))[pooled]
    return rates, significance
