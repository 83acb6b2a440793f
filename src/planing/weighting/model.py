"""A fitted weight model, for any method and reference.

Every reference is the overlap weight times a function of the variables that all classes share. An error in
that function, or a cap on it, changes the common distribution but cannot make the classes differ.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from planing.data.columns import Array
from planing.data.sample import Feature
from planing.probes.encoding import typical_rows
from planing.probes.problem import Problem, Rows
from planing.stats.weights import balanced, quantiles, thin
from planing.weighting.axes import Survey, survey
from planing.weighting.grid import Grid, fit_grid
from planing.weighting.learned import LearnedDensity, LearnedOverlap, fit_density, fit_overlap
from planing.weighting.scheme import MAX_CELLS, Scheme

_EVENTS_PER_COUNTED_CELL = 20
_UNFLATTENED_SHARE = 0.01
_SUREST = 1e-4


@dataclass(frozen=True)
class Factors:
    """For each row."""

    planing: Array
    overlap: Array
    """The overlap weight, whatever the reference. Its mean, times the number of classes, is the share in common."""
    overlaps: Array
    """As it would be in each class."""

    def logits(self, rows: Array) -> Array:
        """A cell in which a histogram saw one class alone must not rule out the others."""
        return -np.log(self.overlaps[:, rows].clip(_SUREST)).astype(np.float32)


@dataclass(frozen=True)
class WeightModel:
    overlap: Grid | LearnedOverlap
    density: Grid | LearnedDensity | None = None
    """For the flat reference, what to divide by."""
    reference_class: int | None = None
    floor: float = 0.0
    """The least that is divided by, which bounds the weights."""
    support: Grid | None = None
    """Leaves out the cells where that division would be by a count of one or two, which is mostly noise."""

    def factors(self, features: Sequence[Feature], labels: Array) -> Factors:
        rows = np.arange(len(labels))
        overlaps = self.overlap.at(features, rows)
        own = overlaps[labels, rows]
        if self.density is not None:
            divisor = self.density.at(features, rows)[0]
        elif self.reference_class is not None:
            divisor = overlaps[self.reference_class]
        else:
            return Factors(own, own, overlaps)
        divisor = np.maximum(divisor, self.floor) * (self.support.at(features, rows)[0] if self.support else 1)
        return Factors(np.divide(own, divisor, out=np.zeros(len(own)), where=divisor > 0), own, overlaps)


def fit_weight_model(problem: Problem, scheme: Scheme) -> WeightModel:
    """Fit on the problem's training and validation rows. Its features are the planed variables."""
    seen = np.r_[problem.fold.train, problem.fold.validation]
    seen = seen[problem.weights[seen] != 0]
    rows = Rows(seen, balanced(problem.weights[seen], problem.labels[seen]))
    typical = typical_rows(rows, 32_768, problem.rng("survey"))
    surveys = [survey(feature, rows, typical) for feature in problem.features]
    overlap: Grid | LearnedOverlap
    density: Grid | LearnedDensity | None = None
    if scheme.method != "learned" or _can_be_counted(surveys, problem):
        fit = fit_grid(problem, rows, surveys, scheme)
        overlap, density, support, is_exact = fit.overlap, fit.density, fit.support, fit.is_exact
    else:
        overlap, support, is_exact = fit_overlap(problem), None, False
    if scheme.reference == "overlap":
        return WeightModel(overlap)
    if scheme.reference == "class":
        # Truncating weights at about sqrt(n) balances their bias against their variance.
        floor = 0.0 if is_exact else 1 / math.sqrt(problem.classes * problem.effective_rows)
        return WeightModel(overlap, None, scheme.reference_class, floor, support)
    own = overlap.at(problem.features, seen)[problem.labels[seen], np.arange(len(seen))]
    kept, weights = thin(rows.weights * own, 200_000, problem.rng("common"))
    common = Rows(seen[kept], weights)
    density = density or fit_density(problem, common)
    levels = density.at(problem.features, common.index)[0]
    floor = 0.0 if is_exact else float(quantiles(levels, common.weights, np.array([_UNFLATTENED_SHARE]))[0])
    return WeightModel(overlap, density, None, floor, support)


def _can_be_counted(surveys: Sequence[Survey], problem: Problem) -> bool:
    """Discrete variables are counted exactly, unless there are so many cells that the counts would be noise."""
    if any(len(survey.values) for survey in surveys):
        return False
    cells = math.prod(len(survey.special) for survey in surveys)
    return cells <= min(problem.effective_rows / problem.classes / _EVENTS_PER_COUNTED_CELL, MAX_CELLS)
