"""What a scout looks at, and what it brings back: expressions over the inputs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from planing.data.columns import Array, is_whole
from planing.data.expressions import Scope
from planing.data.formats.memory import from_memory
from planing.data.sample import Feature
from planing.stats.weights import balanced, design_effects

FALSE_LEADS = 0.1
"""The chance that one kind of scout brings back noise. The probes are tested on other rows, so that costs little."""
NEGLIGIBLE = 0.15
"""Of the best formula's information: a lead with less adds next to nothing."""
_SMOOTH_BINS = 24


@dataclass(frozen=True)
class Lead:
    """One expression as a number or, if there are `cells`, any number of them jointly as a category."""

    expressions: tuple[str, ...]
    cells: tuple[Array, ...] = ()
    """For each expression, the highest value of each of its cells."""
    is_proven: bool = True
    """Otherwise each fold decides on its own training rows."""

    def values(self, evaluate: Callable[[str], Array]) -> Array:
        found = list(map(evaluate, self.expressions))
        if not self.cells:
            with np.errstate(over="ignore"):
                single = found[0].astype(np.float32)
            return np.where(np.isinf(single), np.nan, single)
        codes = np.zeros(len(found[0]), np.int32)
        for values, edges in zip(found, self.cells, strict=True):
            codes = codes * (len(edges) + 1) + np.searchsorted(edges, values).astype(np.int32)
        return codes

    @property
    def size(self) -> int:
        return int(np.prod([len(edges) + 1 for edges in self.cells]))


def evaluator(features: Iterable[Feature]) -> Callable[[str], Array]:
    """It keeps what it has evaluated, since a formula can be a lead both as a number and in bins."""
    scope = scope_of(features)
    return cache(lambda text: scope.column(text).data)


def scope_of(features: Iterable[Feature]) -> Scope:
    return Scope(from_memory({feature.name: feature.values for feature in features}, "the inputs"), {})


@dataclass(frozen=True)
class Ground:
    """The rows that are scouted, in random order. Their weights sum to 1 in each class."""

    features: tuple[Feature, ...]
    labels: Array
    weights: Array
    units: Array

    def first(self, rows: int) -> Ground:
        own = slice(rows)
        features = tuple(replace(feature, values=feature.values[own]) for feature in self.features)
        return Ground(features, self.labels[own], balanced(self.weights[own], self.labels[own]), self.units[own])

    @cached_property
    def scope(self) -> Scope:
        return scope_of(self.features)

    @cached_property
    def blurred(self) -> Scope:
        """With each measurement moved by a few steps of its own precision."""
        rng = np.random.default_rng(0)

        def blurred(values: Array) -> Array:
            if is_whole(values):
                return values
            with np.errstate(over="ignore"):
                is_single = np.array_equal(values.astype(np.float32), values, equal_nan=True)
            return values * (1 + (1e-6 if is_single else 1e-14) * rng.normal(size=len(values)))

        return scope_of(replace(each, values=blurred(each.values)) for each in self.features)

    @cached_property
    def contrasts(self) -> Array:
        return contrasts(self.labels, self.weights)

    @cached_property
    def inflation(self) -> float:
        """The most that dependent rows can add to a variance."""
        return float(design_effects(self.weights, self.labels, self.units).max())


def contrasts(labels: Array, weights: Array) -> Array:
    """Each row's weight for its class against the others: a line for each class, or one for two. A line sums to 0."""
    classes = int(labels.max()) + 1
    return np.where(labels == np.arange(classes == 2, classes)[:, None], weights, -weights / (classes - 1))


def without_trends(lines: Array, sizes: Array, columns: Sequence[Array]) -> Array:
    """The contrasts less what coarse bins of each column account for, which any probe finds unaided."""
    lines = lines.copy()
    for values in columns:
        bins = np.searchsorted(edges_of(values, _SMOOTH_BINS), values)
        totals = np.bincount(bins, sizes).clip(1e-300)
        for line in lines:
            line -= sizes * (np.bincount(bins, line) / totals)[bins]
    return lines


def edges_of(values: Array, bins: int) -> Array:
    """Of about equal counts. A spike and what is missing get bins of their own."""
    some = np.sort(values[:20_000])
    some = some[np.isfinite(some)].astype(np.float64)
    if not len(some):
        return np.array([np.inf])
    marks = some[np.arange(1, bins) * len(some) // bins]
    spikes = marks[1:][marks[1:] == marks[:-1]]
    return np.unique(np.r_[marks, np.nextafter(spikes, -np.inf), np.inf])
