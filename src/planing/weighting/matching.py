"""Planing variables with many categories, which no model can learn one by one.

What a model gets wrong in each category would pass for information. So an event is only weighed against the other
classes' events of its own category, in its own part of the fold. The classes then agree in every category exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from planing.data.columns import Array, is_whole
from planing.data.hashing import hash_rows
from planing.data.sample import Feature
from planing.probes.problem import Problem
from planing.scouting.leads import contrasts, without_trends
from planing.scouting.rates import Scatter, by_unit, fit_rates

_MANY_CATEGORIES = 16
_FULL_CATEGORY = 2000
"""Training events, with which a model has learned a category."""
_RAGGED = 4.0
_FEW_IN_A_CELL = 20


@dataclass(frozen=True)
class Matching:
    variables: list[str]
    cells: Array
    """Of the test rows."""
    logits: Array
    """Of the test rows: what the categories say of each class beyond what the model has learned."""

    def units(self, units: Array) -> Array:
        """A small cell's events all weigh each other, so it counts as one unit, unless some unit spans cells."""
        is_small = np.bincount(self.cells)[self.cells] < _FEW_IN_A_CELL
        is_nested = len(np.unique(units * (self.cells.max() + 1) + self.cells)) == len(np.unique(units))
        return np.where(is_small & is_nested, -1 - self.cells, units)

    def means(self, rows: Array, weights: Array, values: Array) -> Array:
        """Of each full cell. They are alike in all classes, so taking them out only narrows the error."""
        cells, sizes = self.cells[rows], np.abs(weights)
        means = np.bincount(cells, sizes * (values - np.average(values, weights=sizes))) / np.bincount(
            cells, sizes
        ).clip(1e-300)
        return (means * (np.bincount(cells) >= _FEW_IN_A_CELL))[cells]


def match(planed: Problem) -> tuple[Array, Matching] | None:
    """New weights for a problem that a model has weighted. None if that model can be trusted with its variables."""
    variables = [feature for feature in planed.features if _is_thin(feature, planed)]
    if not variables or not planed.is_trainable:
        return None
    labels, fold, classes = planed.labels.astype(np.intp), planed.fold, planed.classes
    cells = np.unique(hash_rows((each.values for each in variables), len(labels), 0), return_inverse=True)[1]
    count = cells.max() + 1
    weights = planed.weights / np.bincount(labels[fold.train], planed.weights[fold.train])[labels]
    sizes = np.abs(weights[fold.train])
    typical = (np.bincount(cells[fold.train], sizes, count) + sizes.mean()) / (
        np.bincount(cells[fold.train], minlength=count) + 1
    )
    # The validation rows are too few to be matched, and only decide when to stop.
    for rows in (fold.train, fold.test):
        own = cells[rows]
        sums = np.bincount(labels[rows] * count + own, weights[rows], classes * count).reshape(classes, count)
        # Dividing by these rows' own weights, and not by their number, would undo the planing of other variables.
        shares = classes * sums / (np.bincount(own, minlength=count).clip(1) * typical)
        others = np.array([np.delete(shares, label, axis=0).prod(axis=0) for label in range(classes)])
        weights[rows] *= others[labels[rows], own]
    return weights, Matching([each.name for each in variables], cells[fold.test], _logits(planed, cells))


def _logits(planed: Problem, cells: Array) -> Array:
    rows = planed.training(len(cells))
    lines = contrasts(planed.labels[rows.index], rows.weights)
    each = (by_unit(cells[rows.index], planed.units_of(rows.index), line, np.abs(rows.weights)) for line in lines)
    rates = np.array([fit_rates(own, cells.max() + 1, *sums)[0] for own, *sums in each]).clip(-0.95, 0.95)
    return np.log1p(np.vstack([-rates, rates]) if len(rates) == 1 else rates)[:, cells[planed.fold.test]]


def _is_thin(feature: Feature, planed: Problem) -> bool:
    """Many categories, or whole numbers that still differ by class from one value to the next."""
    if feature.levels is None and not is_whole(feature.values):
        return False
    rows = planed.training(len(planed.labels))
    distinct, cells = np.unique(feature.values[rows.index], return_inverse=True)
    if len(distinct) < _MANY_CATEGORIES:
        return False
    if feature.levels is not None:
        return bool(np.quantile(np.bincount(cells)[cells], 0.02) < _FULL_CATEGORY)
    return _is_ragged(cells, planed.labels[rows.index], rows.weights, planed.units_of(rows.index))


def _is_ragged(cells: Array, labels: Array, weights: Array, units: Array) -> bool:
    sizes = np.abs(weights)
    lines: Sequence[Array] = list(without_trends(contrasts(labels, weights), sizes, [cells]))
    return any(Scatter.of(*by_unit(cells, units, line, sizes)).significance > _RAGGED for line in lines)
