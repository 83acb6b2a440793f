"""Event weights that a result cannot rest on."""

from collections.abc import Iterator, Sequence

import numpy as np

from planing.data.columns import Array
from planing.data.sample import Feature, Note, Sample
from planing.runtime.errors import listing
from planing.stats.dependence import quantile_bins
from planing.stats.weights import effective_size


def check_weights(sample: Sample, planed: Sequence[str]) -> Iterator[Note]:
    features = {feature.name: feature for feature in (*(sample.variables[name] for name in planed), *sample.inputs)}
    for label, name in enumerate(sample.classes):
        rows = np.flatnonzero(sample.labels == label)
        weights = sample.weights[rows]
        effective = effective_size(weights)
        if effective < min(100, len(rows) / 2):
            yield Note(
                "few-effective-events",
                f"The {len(rows):,} events of {name} are worth only {effective:,.0f} unweighted ones, so errors "
                "are themselves uncertain.",
            )
        if (weights < 0).any():
            rows = rows[:200_000]
            regions = [
                found for f in features.values() if (found := _negative_region(f.take(rows), sample.weights[rows]))
            ]
            if regions:
                yield Note(
                    "negative-density",
                    f"The weights of {name} sum to less than zero where {listing(regions, 3)}. That is no "
                    "distribution, so the results cannot be trusted there; cut the region with --where.",
                )


def _negative_region(feature: Feature, weights: Array) -> str | None:
    """The span of bins whose sums are negative by more than chance allows."""
    bins = quantile_bins(feature.values, weights, 30)
    is_negative = np.bincount(bins, weights) < -3.5 * np.sqrt(np.bincount(bins, np.square(weights)))
    values = feature.values[is_negative[bins]]
    if not len(values):
        return None
    if np.isnan(values).all():
        return f"{feature.name} is missing"
    low, high = np.nanmin(values), np.nanmax(values)
    return f"{feature.name} is {feature.levels[int(low)] if feature.levels else f'{low:.4g} to {high:.4g}'}"
