"""One planed variable cut into cells: bins over its continuous part, then a cell for each special value."""

from dataclasses import dataclass

import numpy as np

from planing.data.columns import Array
from planing.data.sample import Feature
from planing.probes.encoding import special_position, spikes
from planing.probes.problem import Rows
from planing.stats.weights import quantiles


@dataclass(frozen=True)
class Axis:
    edges: Array
    special: Array
    unit: float = 1.0
    """The length of continuum that counts as much as one special value in a flat distribution."""

    @property
    def bins(self) -> int:
        return max(len(self.edges) - 1, 0)

    @property
    def size(self) -> int:
        return self.bins + len(self.special)

    @property
    def volumes(self) -> Array:
        return np.r_[np.diff(self.edges) / self.unit, np.ones(len(self.special))]

    def cells(self, values: Array) -> Array:
        """The end bins also take what lies beyond them. A value that has no cell gets -1."""
        special = special_position(values, self.special)
        binned = np.searchsorted(self.edges[1:-1], values, side="right")
        return np.where(special >= 0, self.bins + special, np.where(np.isnan(values) | (not self.bins), -1, binned))


@dataclass(frozen=True)
class Survey:
    """A variable's special values, and the weighted rows of its continuous part."""

    special: Array
    values: Array
    weights: Array

    def axis(self, bins: int, *, equal_width: bool = False) -> Axis:
        if not len(self.values):
            return Axis(np.empty(0), self.special)
        low, high = float(self.values.min()), float(self.values.max())
        if low == high:
            return Axis(np.array([low, low + max(abs(low), 1.0)]), self.special, max(abs(low), 1.0))
        if equal_width:
            return Axis(np.linspace(low, high, bins + 1), self.special, high - low)
        # Equal populations resolve a narrow peak. The equal widths among them keep the bins of a tail from
        # growing so wide that the classes differ inside one.
        *inner, start, end = quantiles(self.values, self.weights, np.r_[np.arange(1, bins) / bins, 0.002, 0.998])
        edges = np.unique([low, *inner, high])
        width = (end - start) / (bins / 2)
        extra = np.linspace(start, end, bins // 2 + 1) if bins >= 16 else np.empty(0)
        after = np.searchsorted(edges, extra).clip(1, len(edges) - 1)
        is_alone = np.minimum(edges[after] - extra, extra - edges[after - 1]) > width / 2
        return Axis(np.unique(np.r_[edges, extra[is_alone]]), self.special, float(end - start) or high - low)


def survey(feature: Feature, rows: Rows, typical: Array) -> Survey:
    special, is_discrete = spikes(feature, typical, rows.index)
    values = feature.values[rows.index]
    continuous = np.zeros(len(values), bool) if is_discrete else special_position(values, special) < 0
    return Survey(special, values[continuous], rows.weights[continuous])
