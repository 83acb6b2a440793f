"""How cuts on the user's score sculpt the variables."""

from collections.abc import Sequence

import numpy as np

from planing.data.columns import Array
from planing.data.sample import Feature, Sample
from planing.results.rows import Sculpting, or_none
from planing.stats.dependence import distance_correlation, jensen_shannon_distance, quantile_bins

EFFICIENCIES = (0.8, 0.5, 0.2, 0.1, 0.05, 0.01)
_BINS = 20
_SHUFFLES = 5


def sculpting(sample: Sample, variables: Sequence[Feature], seed: int) -> list[Sculpting]:
    """A cut keeps high scores, and its efficiency is that of the class shown."""
    assert sample.score
    rng = np.random.default_rng(seed)
    found = []
    for label, name in enumerate(sample.classes):
        rows = np.flatnonzero(sample.labels == label)
        scores, weights = sample.score.values[rows].astype(np.float64), sample.weights[rows]
        passing = _passing(scores, weights)
        shuffled = [_passing(rng.random(len(rows)), weights) for _ in range(_SHUFFLES)]
        for feature in variables:
            values = feature.values[rows]
            is_categorical = feature.levels is not None
            bins = np.nan_to_num(values + 1).astype(int) if is_categorical else quantile_bins(values, weights, _BINS)
            noise = np.mean([_distances(bins, weights, cuts) for cuts in shuffled], axis=0)
            found.append(
                Sculpting(
                    variable=feature.name,
                    class_name=name,
                    efficiencies=list(EFFICIENCIES),
                    distances=[or_none(value) for value in _distances(bins, weights, passing)],
                    noise=[or_none(value) for value in noise],
                    distance_correlation=or_none(
                        distance_correlation(scores, values, weights, categorical=is_categorical)
                    ),
                )
            )
    return found


def _passing(scores: Array, weights: Array) -> list[Array]:
    """The rows that pass each cut. Rows are in random order, so a stable sort splits ties at random."""
    order = np.argsort(-scores, kind="stable")
    reach = np.maximum.accumulate(np.cumsum(weights[order])) / weights.sum()
    return [order[: np.searchsorted(reach, efficiency) + 1] for efficiency in EFFICIENCIES]


def _distances(bins: Array, weights: Array, cuts: Sequence[Array]) -> list[float]:
    everything = np.bincount(bins, weights)
    passed = [np.bincount(bins[rows], weights[rows], len(everything)) for rows in cuts]
    return [jensen_shannon_distance(histogram, everything - histogram) for histogram in passed]
