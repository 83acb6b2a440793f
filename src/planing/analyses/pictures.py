"""The binned data behind plots, so that a stored result needs no events."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planing.analyses.measure import FoldResult
from planing.analyses.study import Study
from planing.data.columns import Array
from planing.data.sample import Feature, Sample
from planing.probes.encoding import sentinels, special_position
from planing.results.rows import COVERED_SHARE, Coverage, Density, Histogram, Row
from planing.stats.auc import Pair
from planing.stats.weights import balanced, quantiles

_BINS = 50
_DENSITY_BINS = 30
_CELLS, _FEWEST_ROWS = 4_000_000, 20_000
"""More events than this would not change a picture."""
_MOST_INPUTS = 24


def brief(values: Array) -> list[float]:
    """Five digits are more than a plot shows, and keep the file small."""
    return [float(f"{value:.5g}") for value in values]


@dataclass(frozen=True)
class Pictured:
    """Some rows of a sample, with the weights that they had before planing and have after."""

    classes: Sequence[str]
    rows: Array
    labels: Array
    before: Array
    after: Array

    @classmethod
    def of(cls, study: Study, weights: Array) -> Pictured:
        """Only test rows have planing weights, and with one split that is not all of them."""
        sample, tested = study.sample, np.concatenate([fold.test for fold in study.folds])
        most = max(_CELLS // (len(sample.inputs) + len(sample.variables)), _FEWEST_ROWS)
        # Slots count through each class at random, so a rare class keeps all its events.
        is_shown = sample.slots[tested] < most // len(sample.classes) * len(sample.slots) / len(tested)
        rows = np.sort(tested[is_shown])
        labels = sample.labels[rows]
        return cls(sample.classes, rows, labels, *(balanced(each[rows], labels) for each in (sample.weights, weights)))

    def distributions(self, features: Iterable[Feature]) -> dict[str, Histogram]:
        return {feature.name: self._histogram(feature.take(self.rows), self.after) for feature in features}

    def factors(self) -> Histogram:
        """The share of each class's events by log10 of the planing factor, which averages 1; zero is `missing`."""
        is_used = self.after != 0
        own = balanced(self.before * is_used, self.labels)
        factors = np.divide(self.after, own, out=np.full(len(own), np.nan), where=is_used)
        counts = balanced(np.ones(len(own)), self.labels)
        return self._histogram(Feature("factor", np.log10(np.abs(factors))), counts, is_factor=True)

    def coverage(self, features: Iterable[Feature]) -> dict[str, Coverage]:
        return {feature.name: self._coverage(feature.take(self.rows)) for feature in features}

    def _coverage(self, feature: Feature) -> Coverage:
        values, sizes = feature.values, np.abs(self.after) / np.abs(self.after).sum()
        levels = dict(enumerate(feature.levels)) if feature.levels else {code: f"{code:g}" for code in _codes(values)}
        cells = special_position(values, np.array([*levels, np.nan], float))
        names, is_number, low, high = [*levels.values(), "missing"], cells < 0, None, None
        weights = np.bincount(cells[~is_number], sizes[~is_number], len(names))
        lightest_first = np.argsort(weights, kind="stable")
        is_spared = np.cumsum(weights[lightest_first]) <= 1 - COVERED_SHARE
        named, spare = lightest_first[~is_spared], 1 - COVERED_SHARE - weights[lightest_first[is_spared]].sum()
        is_inside = np.isin(cells, named)
        if (total := sizes[is_number].sum()) > spare:
            tail = spare / total / 2
            low, high = quantiles(values[is_number], sizes[is_number], np.array([tail, 1 - tail])).tolist()
            is_inside |= is_number & (values >= low) & (values <= high)
        shares = np.bincount(self.labels, self.before * is_inside, len(self.classes))
        return Coverage(
            low, high, [names[cell] for cell in named[::-1]], dict(zip(self.classes, brief(shares), strict=True))
        )

    def _histogram(self, feature: Feature, shares: Array, *, is_factor: bool = False) -> Histogram:
        levels, values = feature.levels, feature.values.astype(np.float64)
        if levels is None and not is_factor:
            values[np.isin(values, _codes(values))] = np.nan
        bins = int(np.clip(0.6 * np.sqrt(np.bincount(self.labels).min()), 12, _BINS))
        edges = _edges(values, bins) if levels is None else np.arange(len(levels) + 1) - 0.5
        if is_factor and (highest := np.nanmax(values)) > edges[-1]:
            # The few largest factors are what wastes events.
            edges = np.linspace(edges[0], highest + 1e-6, bins + 1)
        bins = len(edges) - 1
        # Each class has a cell below the bins, one above them, and one for what is missing.
        places = ((values - edges[0]) * (bins / (edges[-1] - edges[0])) + 1).clip(0, bins + 1)
        cells = np.nan_to_num(places, nan=bins + 2).astype(np.intp) + self.labels.astype(np.intp) * (bins + 3)
        table = np.bincount(cells, shares, len(self.classes) * (bins + 3)).reshape(len(self.classes), -1)
        return Histogram(
            [] if levels else edges.tolist(),
            list(levels or ()),
            {name: brief(line[1:-2]) for name, line in zip(self.classes, table, strict=True)},
            {name: float(line[-1]) for name, line in zip(self.classes, table, strict=True)},
        )


def features_of(sample: Sample) -> list[Feature]:
    return list({feature.name: feature for feature in (*sample.variables.values(), *sample.inputs)}.values())


def with_fewer_inputs(rows: Sequence[Row], sample: Sample) -> list[Row]:
    """Of a wide table's histograms, keep those that differ most between the classes, before or after planing."""
    kept = set(sample.variables)
    for row in rows:
        differences = {name: histogram.difference for name, histogram in row.distributions.items()}
        inputs = [name for name in differences if name not in sample.variables]
        kept.update(sorted(inputs, key=differences.__getitem__)[-_MOST_INPUTS:])
    return [replace(row, distributions={n: h for n, h in row.distributions.items() if n in kept}) for row in rows]


def logit_density(sample: Sample, fold: FoldResult, pair: Pair, row: Row) -> Density | None:
    """Against the unplaned variable that the logit follows most closely."""
    strengths = {name: abs(value) for name, value in row.correlations.items() if value and name not in row.variables}
    if not strengths:
        return None
    name = max(strengths, key=strengths.__getitem__)
    feature = next(feature for feature in features_of(sample) if feature.name == name)
    between = fold.contests[pair]
    logit = between.scores(fold.logits["linear"])
    values = feature.values[fold.rows[between.rows]]
    values = np.where(np.isin(values, _codes(values)), np.nan, values)
    edges = _edges(logit, _DENSITY_BINS), _edges(values, _DENSITY_BINS)
    shares = np.histogram2d(logit, values, edges, weights=between.weights / 2)[0]
    return Density(name, edges[0].tolist(), edges[1].tolist(), [brief(line) for line in shares])


def _some(values: Array) -> Array:
    """A fair sample of the values that are present, sorted."""
    values = values[:: len(values) // 20_000 + 1]
    return np.sort(values[~np.isnan(values)].astype(np.float64))


def _codes(values: Array) -> list[float]:
    """A value such as -999 would squeeze all others into one bin."""
    return sentinels(_some(values))


def _edges(values: Array, bins: int) -> Array:
    """Over all but the outermost thousandths, or less if a long tail would leave the rest unresolved."""
    present = _some(values)
    low, start, end, high = np.quantile(present, [0.001, 0.02, 0.98, 0.999]) if len(present) else np.zeros(4)
    if end > start:
        low, high = max(low, start - (end - start)), min(high, end + (end - start))
    if len(present) and not (present % 1).any() and abs(low) + abs(high) < 2**40:
        # Bins that held different counts of whole numbers would draw a comb.
        step = np.ceil((np.ceil(high) - np.floor(low) + 1) / bins)
        return np.arange(np.floor(low), np.ceil(high) + step + 1, step) - 0.5
    margin = 1e-6 * (high - low) if high - low > 1e-9 * abs(high) else max(abs(high), 1.0) / 2
    return np.linspace(low - margin, high + margin, bins + 1)
