"""Weights from a grid: exact counts of discrete variables, histograms, and kernel smoothing."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from planing.data.columns import Array
from planing.data.sample import Feature
from planing.probes.problem import Problem, Rows
from planing.weighting.axes import Axis, Survey
from planing.weighting.scheme import Scheme, check_cells

_FEWEST_IN_CELL = 5
_KERNEL_CELLS = 2**18
_REFINEMENTS = 3


@dataclass(frozen=True)
class Grid:
    """Values on the cells of some axes. Shape (values, cells)."""

    axes: list[Axis]
    table: Array

    def at(self, features: Sequence[Feature], rows: Array) -> Array:
        """Zero for rows that have no cell."""
        cells = _cells(self.axes, features, rows)
        return np.where(cells >= 0, self.table[:, cells], 0.0)


@dataclass(frozen=True)
class GridFit:
    overlap: Grid
    """Each class's overlap weight."""
    density: Grid
    """The density that those weights give every class."""
    support: Grid | None
    """1 where every class has enough events to be reweighted, and otherwise 0."""
    is_exact: bool
    """Whether the support alone bounds the weights, so that no cap is needed."""


def fit_grid(problem: Problem, rows: Rows, surveys: Sequence[Survey], scheme: Scheme) -> GridFit:
    continuous = sum(len(survey.values) > 0 for survey in surveys)
    is_smoothed = scheme.method == "kernel" and continuous > 0
    discrete_cells = math.prod(len(survey.special) for survey in surveys if not len(survey.values))
    events = problem.effective_rows / problem.classes
    bins = scheme.bins or _default_bins(events, continuous, discrete_cells, is_smoothed)
    axes = [survey.axis(bins, equal_width=scheme.bins is not None and not is_smoothed) for survey in surveys]
    size = math.prod(axis.size for axis in axes)
    check_cells(size)
    cells = _cells(axes, problem.features, rows.index) + size * problem.labels[rows.index].astype(np.int64)

    def tally(weights: Array) -> Array:
        return np.bincount(cells, weights, problem.classes * size).reshape(problem.classes, size)

    shares = tally(rows.weights)
    volumes = functools.reduce(np.multiply.outer, [axis.volumes for axis in axes]).ravel()
    if is_smoothed:
        # Scott's rule for the ranks, which are uniform, suits only smooth shapes, so the halves choose among these.
        bandwidths = events ** (-1 / (continuous + 4)) / math.sqrt(12) * 0.5 ** np.arange(5)
        half = tally(rows.weights * (np.arange(len(rows)) < len(rows) / 2))
        best = min(bandwidths, key=lambda width: _held_out_error(half, shares - half, axes, width))
        # Blur leaks and noise does not, so weights want less smoothing than a prediction would.
        bandwidth = best / 2
        overlap = _smoothed_overlap(shares, axes, bandwidth)
        common = (shares * overlap).mean(axis=0)[None]
        density = _ratio(_smooth(common, axes, bandwidth), _smooth(volumes[None], axes, bandwidth))
        return GridFit(Grid(axes, overlap), Grid(axes, density), None, is_exact=False)
    overlap = _overlap(shares)
    density = (shares * overlap).mean(axis=0)[None] / volumes
    counts = _ratio(np.square(shares), tally(np.square(rows.weights)))
    support = Grid(axes, counts.min(axis=0, keepdims=True) > _FEWEST_IN_CELL - 0.5)
    return GridFit(
        Grid(axes, overlap), Grid(axes, density), support, is_exact=scheme.bins is not None or not continuous
    )


def _default_bins(events: float, continuous: int, discrete_cells: int, is_smoothed: bool) -> int:
    cells = _KERNEL_CELLS if is_smoothed else events / 30
    most = 256 if is_smoothed else min(200, math.sqrt(events))
    return int(max(2, min((cells / discrete_cells) ** (1 / max(continuous, 1)), most)))


def _cells(axes: Sequence[Axis], features: Sequence[Feature], rows: Array) -> Array:
    cells = np.zeros(len(rows), np.int64)
    for axis, feature in zip(axes, features, strict=True):
        own = axis.cells(feature.values[rows])
        cells = np.where((cells < 0) | (own < 0), -1, cells * axis.size + own)
    return cells


def _overlap(densities: Array) -> Array:
    """(1 / p_k) / Σ_j (1 / p_j), taken to its limit where some classes are absent."""
    inverse = 1 / np.maximum(densities, 1e-200)
    overlap = inverse / inverse.sum(axis=0)
    return np.where((overlap > 1e-100) & (densities > 0).any(axis=0), overlap, 0.0)


def _smoothed_overlap(shares: Array, axes: Sequence[Axis], bandwidth: float) -> Array:
    overlap = np.ones_like(shares)
    # Smoothing blurs the ratio that it estimates. Each round estimates what the last left, which is flatter.
    for _ in range(_REFINEMENTS):
        overlap = _overlap(_ratio(_smooth(shares * overlap, axes, bandwidth), overlap))
    return overlap


def _held_out_error(first: Array, second: Array, axes: Sequence[Axis], bandwidth: float) -> float:
    """The Brier score on each half of the class probabilities that the other half implies."""
    error = 0.0
    for seen, unseen in ((first, second), (second, first)):
        odds = 1 / (_smoothed_overlap(seen, axes, bandwidth) + 1e-9)
        chances = odds / odds.sum(axis=0)
        error += (unseen * (np.square(chances).sum(axis=0) - 2 * chances)).sum()
    return error


def _smooth(table: Array, axes: Sequence[Axis], bandwidth: float) -> Array:
    """A Gaussian kernel along each axis's bins. Special values are never mixed with anything."""
    grid = table.reshape(len(table), *(axis.size for axis in axes))
    for position, axis in enumerate(axes, start=1):
        places = np.arange(axis.bins)
        distances = (places[:, None] - places) / (bandwidth * max(axis.bins, 1))
        kernel = np.eye(axis.size)
        kernel[: axis.bins, : axis.bins] = np.exp(-np.square(distances) / 2) * (np.abs(distances) < 4)
        grid = np.moveaxis(np.tensordot(kernel / kernel.sum(axis=1, keepdims=True), grid, (1, position)), 0, position)
    return grid.reshape(table.shape)


def _ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
