"""Arithmetic on event weights, which may be negative."""

import numpy as np

from planing.data.columns import Array


def effective_size(weights: Array) -> float:
    """Kish's (Σw)² / Σw²: how many unweighted events would give the same precision."""
    total = weights.sum()
    return float(1 / np.square(weights / total).sum()) if total > 0 else 0.0


def balanced(weights: Array, labels: Array) -> Array:
    """Scale the weights so that each class sums to 1."""
    totals = np.bincount(labels, weights)
    # A handful of signed weights can sum to nothing; their sizes then set the scale.
    if (totals <= 0).any():
        totals = np.where(totals > 0, totals, np.bincount(labels, np.abs(weights)))
    return weights / np.where(totals > 0, totals, 1.0)[labels]


def design_effects(weights: Array, labels: Array, units: Array) -> Array:
    """For each class, by how much the variance of a sum grows if the rows of each unit always fall together."""
    found = np.ones(labels.max() + 1)
    for label in range(len(found)):
        own = weights * (labels == label)
        if squares := np.einsum("i,i", own, own):
            found[label] = max(np.square(np.bincount(units, own)).sum() / squares, 1)
    return found


def draw(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` row numbers in ascending order, each as often as its |weight| earns, to within one."""
    reach = np.cumsum(np.abs(weights))
    reach = np.minimum((reach * (count / reach[-1]) + rng.random()).astype(np.int64), count)
    reach[-1] = count
    return np.repeat(np.arange(len(weights), dtype=np.int32), np.diff(reach, prepend=0))


def thin(weights: Array, most: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Keep about `most` rows at most, and new weights for them under which every sum stays unbiased.

    Heavy rows are all kept and light ones stand in for each other. Rows far lighter than is typical are
    thinned even below the limit, since they cost as much time as any other and add almost nothing.
    """
    sizes = np.abs(weights)
    if not sizes.any():
        return np.empty(0, np.int64), np.empty(0)
    if sizes.min() >= 0.02 * sizes.max() and len(sizes) <= most:
        return np.arange(len(weights)), weights
    total = sizes.sum()
    threshold = 0.02 * np.einsum("i,i", sizes, sizes) / total
    if np.minimum(sizes, threshold).sum() > most * threshold:
        threshold = total / most
        for _ in range(3):
            heavy = sizes[sizes > threshold]
            threshold = max((total - heavy.sum()) / max(most - len(heavy), 1), threshold / 4)
    reach = np.cumsum(np.minimum(sizes, threshold))
    reach /= threshold
    reach += rng.random()
    reach = reach.astype(np.int64)
    rows = np.flatnonzero(np.diff(reach, prepend=0))
    return rows, np.sign(weights[rows]) * np.maximum(sizes[rows], threshold)


def quantiles(values: Array, weights: Array, fractions: Array) -> Array:
    """Weighted quantiles of the values that are present."""
    present = np.flatnonzero(~np.isnan(values) & (weights != 0))
    if not len(present):
        return np.zeros(len(fractions))
    order = present[np.argsort(values[present])]
    reach = np.cumsum(np.abs(weights[order]))
    return values[order[np.searchsorted(reach, fractions * reach[-1]).clip(max=len(order) - 1)]].astype(float)


def correlation(first: Array, second: Array, weights: Array) -> float:
    """Pearson's coefficient over the rows where `second` is present; NaN if either is constant."""
    present = ~np.isnan(second)
    if not present.all():
        first, second, weights = first[present], second[present], weights[present]
    if not weights.sum() > 0 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return np.nan
    weights = weights / weights.sum()
    first, second = first - weights @ first, second - weights @ second
    variances = weights @ np.square(first), weights @ np.square(second)
    if min(variances) <= 0:
        return np.nan
    return float(np.clip(weights @ (first * second) / np.sqrt(variances[0] * variances[1]), -1, 1))
