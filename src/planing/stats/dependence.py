"""How much a score depends on a variable, and so how much a cut on it sculpts that variable."""

import numpy as np

from planing.data.columns import Array
from planing.stats.weights import quantiles


def quantile_bins(values: Array, weights: Array, bins: int) -> Array:
    """Each row's bin among about `bins` of equal weight. Missing values have the last to themselves."""
    edges = np.unique(quantiles(values, weights, np.arange(1, bins) / bins))
    # An edge is a value that occurs, and can be a spike, which must not share a bin with its neighbours.
    shares = np.bincount(np.searchsorted(edges, values), np.abs(weights) * np.isin(values, edges), len(edges) + 1)
    spikes = edges[shares[:-1] > np.abs(weights).sum() / bins / 2]
    codes = np.searchsorted(edges, values) + np.searchsorted(spikes, values, side="right")
    return np.where(np.isnan(values), len(edges) + len(spikes) + 1, codes)


def jensen_shannon_distance(first: Array, second: Array) -> float:
    """Between two histograms, in base 2: 0 for one shape, 1 for shapes with no bin in common."""
    shapes = np.maximum([first, second], 0.0)
    if not shapes.sum(axis=1).all():
        return np.nan
    shapes = shapes / shapes.sum(axis=1, keepdims=True)
    ratios = np.divide(shapes, shapes.mean(axis=0), out=np.ones_like(shapes), where=shapes > 0)
    return float(np.sqrt(max((shapes * np.log2(ratios)).sum() / 2, 0)))


def distance_correlation(first: Array, second: Array, weights: Array, *, categorical: bool = False) -> float:
    """Székely's distance correlation, over the rows where `second` is present.

    The double sum over events becomes one over 256 quantile bins a side, each at its mean, so the cost is linear.
    """
    present = ~np.isnan(second)
    first, second, weights = first[present], second[present], weights[present]
    if not weights.sum() > 0:
        return np.nan
    rows, columns = quantile_bins(first, weights, 256), quantile_bins(second, weights, 256)
    if categorical:
        columns = second.astype(int)
    joint = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(joint, (rows, columns), weights / weights.sum())
    distances, variances = [], []
    for values, codes, shares in ((first, rows, joint.sum(axis=1)), (second, columns, joint.sum(axis=0))):
        centres = np.bincount(codes, np.abs(weights) * values) / np.bincount(codes, np.abs(weights)).clip(1e-300)
        gaps = np.abs(centres[:, None] - centres)
        if categorical and values is second:
            gaps = 1 - np.eye(len(centres))
        means = gaps @ shares
        distances.append(gaps - means - means[:, None] + shares @ means)
        variances.append(shares @ np.square(distances[-1]) @ shares)
    if min(variances) <= 0:
        return np.nan
    covariance = (joint * (distances[0] @ joint @ distances[1])).sum()
    return float(np.sqrt(np.clip(covariance / np.sqrt(variances[0] * variances[1]), 0, 1)))
