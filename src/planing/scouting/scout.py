"""Scouting on rows that a fold does not test, and turning the leads into that fold's further inputs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from planing.data.columns import Array
from planing.data.hashing import mix
from planing.data.sample import Feature, by_content
from planing.probes.problem import Problem
from planing.scouting.codes import code_leads
from planing.scouting.formulas import Curve, azimuths, enough_of, formula_leads, plain_columns
from planing.scouting.leads import NEGLIGIBLE, Ground, Lead, contrasts, evaluator, scope_of
from planing.scouting.rates import by_unit, fit_rates
from planing.scouting.waves import wave_leads
from planing.stats.weights import balanced, effective_size, thin

_MOST_ROWS, _RATED_PER_CELL = 50_000, 300
_FEWEST_EVENTS = 50
_PARTS = 5
_WORTH_A_TRY = 1.5
_FAINT = 0.003
"""In nats, which is an AUC of about 0.545."""


@dataclass(frozen=True)
class FormulaScore:
    """What the formulas alone say of the last class."""

    leading: str
    values: Array


@dataclass(frozen=True)
class Scouted:
    leads: Sequence[Lead] = ()
    values: Sequence[Array] = ()
    """Of each lead, on all the rows."""
    curves: Sequence[Curve] = ()
    is_faint: bool = False
    """Whether a formula shows something, but so little that one network would find only part of it."""

    def on(self, features: Sequence[Feature], planed: Collection[str]) -> FormulaScore | None:
        """For some rows of the features that were scouted. A formula of planed variables alone is closure's to test."""
        scope, evaluate = scope_of(features), evaluator(features)
        curves = [each for each in self.curves if not scope.sources(each.bins.expressions[0]) <= set(planed)]
        rates = np.array([curve.rates[curve.bins.values(evaluate)] for curve in curves], np.float32)
        return FormulaScore(curves[0].bins.expressions[0], rates.sum(axis=0)) if curves else None

    @property
    def expressions(self) -> list[str]:
        """Of the leads that are numbers."""
        return [lead.expressions[0] for lead in self.leads if not lead.cells]


@dataclass(frozen=True)
class _Recipe:
    """Makes a further input again, for other events."""

    lead: Lead
    rates: Array | None = None

    def __call__(self, known: Mapping[str, Feature]) -> Array:
        values = self.lead.values(evaluator(known.values()))
        return values if self.rates is None else self.rates[values]


def scout(problem: Problem, features: Sequence[Feature], rows: Array) -> Scouted:
    """On these rows, under the problem's weights."""
    with np.errstate(all="ignore"):
        return _scout(problem, features, rows)


def _scout(problem: Problem, features: Sequence[Feature], rows: Array) -> Scouted:
    kept, weights = thin(balanced(problem.weights[rows], problem.labels[rows]), _MOST_ROWS, problem.rng("scout"))
    rows, labels = rows[kept], problem.labels[rows[kept]].astype(np.intp)
    if min(effective_size(weights[labels == label]) for label in range(problem.classes)) < _FEWEST_EVENTS:
        return Scouted()
    taken = tuple(feature.take(rows) for feature in by_content(features))
    ground = Ground(taken, labels, balanced(weights, labels), np.unique(problem.units_of(rows), return_inverse=True)[1])
    ground = enough_of(ground)
    formulas, curves, information = formula_leads(ground)
    leads = [
        *formulas,
        *wave_leads(ground, [*plain_columns(ground), *azimuths(ground)], NEGLIGIBLE * information),
        *code_leads(ground, {feature.name: feature for feature in features}, NEGLIGIBLE * information),
    ]
    evaluate = evaluator(features)
    return Scouted(leads, [lead.values(evaluate) for lead in leads], curves, bool(curves) and information < _FAINT)


def further_inputs(problem: Problem, scouted: Scouted) -> tuple[Feature, ...]:
    found: list[tuple[Array, _Recipe]] = []
    for lead, values in zip(scouted.leads, scouted.values, strict=True):
        found += _rated(problem, lead, values) if lead.cells else [(values, _Recipe(lead))]
    # Their keys put them after the inputs.
    return tuple(
        Feature(f"lead {place}", values, key=2**64 + place, recipe=recipe)
        for place, (values, recipe) in enumerate(found)
    )


def _rated(problem: Problem, lead: Lead, cells: Array) -> list[tuple[Array, _Recipe]]:
    """A training row gets a rate that was fitted without it, or the probe would trust the rates far too much."""
    rows, train = problem.training(max(_MOST_ROWS, _RATED_PER_CELL * lead.size)), problem.fold.train
    units, sizes = problem.units_of(rows.index), np.abs(rows.weights)
    found = []
    for line in contrasts(problem.labels[rows.index], rows.weights):
        own, parts, *sums = _independent(cells[rows.index], units, line, sizes)
        rates, significance = fit_rates(own, lead.size, *sums)
        if rates.any() and (lead.is_proven or significance > _WORTH_A_TRY):
            without = [fit_rates(own[parts != k], lead.size, *(s[parts != k] for s in sums))[0] for k in range(_PARTS)]
            values = rates.astype(np.float32)[cells]
            values[train] = np.array(without)[_parts(problem.units_of(train)), cells[train]]
            found.append((values, _Recipe(lead, rates.astype(np.float32))))
    return found


def _independent(cells: Array, units: Array, line: Array, sizes: Array) -> tuple[Array, ...]:
    joint, *sums = by_unit(cells.astype(np.int64) * _PARTS + _parts(units), units, line, sizes)
    return joint // _PARTS, joint % _PARTS, *sums


def _parts(units: Array) -> Array:
    return (mix(units.astype(np.uint64)) % _PARTS).astype(np.intp)


def scout_variables(problem: Problem) -> Scouted:
    """The problem's own features, on all the rows that it does not test."""
    return scout(problem, problem.features, np.sort(np.r_[problem.fold.train, problem.fold.validation]))


def with_expressions(features: Sequence[Feature], expressions: Sequence[str]) -> tuple[Feature, ...]:
    evaluate = evaluator(features)
    return (*features, *(Feature(text, Lead((text,)).values(evaluate)) for text in expressions))
