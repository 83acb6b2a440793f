"""The binned data behind plots, so that a stored result needs no events."""

import numpy as np

from planing.analyses.measure import FoldResult
from planing.data.columns import Array
from planing.data.sample import Feature, Sample
from planing.results.rows import Density, Histogram, Row
from planing.stats.auc import Pair
from planing.stats.weights import balanced

_BINS = 50
_DENSITY_BINS = 30


def brief(values: Array) -> list[float]:
    """Five digits are more than a plot shows, and keep the file small."""
    return [float(f"{value:.5g}") for value in values]


def distributions(sample: Sample, weights: Array) -> dict[str, Histogram]:
    shares = balanced(weights, sample.labels)
    return {name: _histogram(feature, shares, sample) for name, feature in sample.variables.items()}


def weight_distribution(sample: Sample, weights: Array) -> Histogram:
    """The share of each class's events by log10 of the planing factor, which averages 1; zero is `missing`."""
    is_used = weights != 0
    own = balanced(sample.weights * is_used, sample.labels)
    factors = np.divide(balanced(weights, sample.labels), own, out=np.full(len(own), np.nan), where=is_used)
    counts = balanced(np.ones(len(own)), sample.labels)
    return _histogram(Feature("factor", np.log10(np.abs(factors))), counts, sample)


def logit_density(sample: Sample, fold: FoldResult, pair: Pair, row: Row) -> Density | None:
    """Against the unplaned variable that the logit follows most closely."""
    strengths = {name: abs(value) for name, value in row.correlations.items() if value and name not in row.variables}
    if not strengths:
        return None
    name = max(strengths, key=strengths.__getitem__)
    feature = sample.variables.get(name) or next(feature for feature in sample.inputs if feature.name == name)
    between = fold.contests[pair]
    logit = between.scores(fold.logits["linear"])
    values = feature.values[fold.rows[between.rows]]
    edges = _edges(logit, _DENSITY_BINS), _edges(values, _DENSITY_BINS)
    shares = np.histogram2d(logit, values, edges, weights=between.weights / 2)[0]
    return Density(name, edges[0].tolist(), edges[1].tolist(), [brief(line) for line in shares])


def _edges(values: Array, bins: int) -> Array:
    """Over all but the outermost thousandths. Rows are in random order, so the first ones are a fair sample."""
    values = values[:100_000]
    present = values[~np.isnan(values)].astype(np.float64)
    low, high = np.quantile(present, [0.001, 0.999]) if len(present) else (0.0, 0.0)
    margin = 0.0 if high - low > 1e-9 * abs(high) else max(abs(high), 1.0) / 2
    return np.linspace(low - margin, high + margin, bins + 1)


def _histogram(feature: Feature, shares: Array, sample: Sample) -> Histogram:
    levels = feature.levels
    edges = _edges(feature.values, _BINS) if levels is None else np.arange(len(levels) + 1) - 0.5
    counts, missing = {}, {}
    for label, name in enumerate(sample.classes):
        values, weights = feature.values[sample.labels == label], shares[sample.labels == label]
        counts[name] = brief(
            np.histogram(values.astype(float), len(edges) - 1, (edges[0], edges[-1]), weights=weights)[0]
        )
        missing[name] = float(weights[np.isnan(values)].sum())
    return Histogram([] if levels else edges.tolist(), list(levels or ()), counts, missing)
