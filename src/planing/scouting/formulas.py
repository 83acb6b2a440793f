"""The formulas of `discover`: sums, products, radii, masses and angles."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planing.data.columns import Array
from planing.data.sample import names_of
from planing.data.syntax import as_text
from planing.discovery.formulas import Valued, describe
from planing.discovery.kinematics import COMPONENTS, MOST_PARTICLES, Kinematics, Particle, find_particles
from planing.discovery.screening import Screen, compact
from planing.discovery.survey import Candidate, Grammar, Survey
from planing.scouting.leads import FALSE_LEADS, NEGLIGIBLE, Ground, Lead, contrasts, edges_of
from planing.scouting.rates import fit_rates
from planing.stats.weights import balanced

_MOST_FORMULAS = 3
_FEW_ROWS, _STRONG = 8000, 8.0
"""What has this significance on so few rows needs no more, and will decide the verdict whatever else is there."""
_FINE_BINS = 128
_WIGGLY = 3.0
_MANY_VALUES = 50
_MOST_CORRELATED = 40
_ROUNDING_VARIANCE, _THIN = 1e-10, 0.02


@dataclass(frozen=True)
class Curve:
    """How much each bin of a formula favours the last class."""

    bins: Lead
    rates: Array


def enough_of(ground: Ground) -> Ground:
    """Only its first rows, if those already show something strong."""
    if len(ground.labels) < 1.5 * _FEW_ROWS:
        return ground
    few = ground.first(_FEW_ROWS)
    if np.bincount(few.labels, minlength=ground.labels.max() + 1).min() < _FEW_ROWS / 100:
        return ground
    atoms = _survey(few, combines=False).candidates()
    return few if any(each.screened.significance > _STRONG for each in atoms) else ground


def formula_leads(ground: Ground) -> tuple[list[Lead], list[Curve], float]:
    """Also the information of the best, in nats."""
    survey, weights = _survey(ground, combines=True), balanced(ground.weights, ground.labels)
    significant = survey.candidates()
    significant = list(itertools.dropwhile(lambda each: _is_rounding(each, ground, survey.screen), significant))
    candidates = [each.parts[0] for each in significant]
    best_information = significant[0].screened.information if significant else 0.0
    least = NEGLIGIBLE * best_information
    columns = {as_text(name) for name in names_of(ground.features)}
    leads: list[Lead] = []
    curves: list[Curve] = []
    while candidates and len(curves) < _MOST_FORMULAS:
        best, *others = candidates
        bins = Lead((best.formula.text,), (edges_of(best.values, _FINE_BINS),))
        cells = np.searchsorted(bins.cells[0], best.values)
        fits = [fit_rates(cells, bins.size, line, np.abs(weights)) for line in contrasts(ground.labels, weights)]
        curves.append(Curve(bins, fits[-1][0]))
        leads += [Lead(bins.expressions)] * (best.formula.text not in columns)
        leads += [bins] * any(significance > _WIGGLY for _, significance in fits)
        # Planing the best leaves those that tell something else.
        rates = np.array([rates for rates, _ in fits])
        own = rates[0, cells] * (2 * ground.labels - 1) if len(rates) == 1 else rates[ground.labels, cells]
        weights = balanced(weights * (1 - own).clip(0.005, 2), ground.labels)
        screened = _screen(ground, weights).each([each.values for each in others])
        ranked = sorted(zip(screened, others, strict=True), key=lambda pair: -pair[0].information)
        candidates = [each for found, each in ranked if found.significance > 3.5 and found.information > least]
    return leads, curves, best_information


def _is_rounding(candidate: Candidate, ground: Ground, screen: Screen) -> bool:
    """Whether it tells only how the inputs were computed, as E - |p| can, and so is lost if their last bits change."""
    blurred = ground.blurred.column(candidate.formulas[0].text).data
    return screen.single(compact(blurred)).information < 0.3 * candidate.screened.information


def plain_columns(ground: Ground) -> list[Valued]:
    """`discover` does not combine whole numbers, or columns with a code, since no one could read that. A probe can."""
    found = []
    for feature in (each for each in ground.features if each.levels is None):
        column = describe(as_text(feature.name), compact(feature.values), 1)
        if column.formula.kind in ("whole", "category") and len(np.unique(feature.values[:1000])) > _MANY_VALUES:
            column = replace(column, formula=replace(column.formula, kind="continuous"))
        found.append(column)
    return [*found, *_thin_directions(ground, [each for each in found if each.formula.kind == "continuous"])]


def _thin_directions(ground: Ground, columns: Sequence[Valued]) -> Iterator[Valued]:
    """Sums in which strongly correlated inputs nearly cancel. A tree's cuts are far too coarse for what is left."""
    columns = [each for each in columns[:_MOST_CORRELATED] if np.isfinite(each.values).all() and np.ptp(each.values)]
    if len(columns) < 2:
        return
    table = np.array([each.values[:_FEW_ROWS] for each in columns], np.float64)
    with np.errstate(all="ignore"):
        scales, correlations = table.std(axis=1), np.corrcoef(table)
    if not np.isfinite(correlations).all():
        return
    variances, directions = np.linalg.eigh(correlations)
    for place in np.flatnonzero((variances > _ROUNDING_VARIANCE) & (variances < _THIN))[:_MOST_FORMULAS]:
        direction = directions[:, place] * np.sign(directions[np.abs(directions[:, place]).argmax(), place])
        is_used = np.abs(direction) > 0.03 * np.sqrt(variances[place])
        factors = (direction / scales).tolist()
        text = " + ".join(f"{factors[at]!r} * {columns[at].formula.text}" for at in np.flatnonzero(is_used))
        yield describe(text, compact(ground.scope.column(text).data), 2.5, 0)


def azimuths(ground: Ground) -> list[Valued]:
    """Of each two columns whose names differ only in an x and a y, as `em_px` and `em_py` do."""
    names = {feature.name for feature in ground.features if feature.levels is None}
    pairs = (
        (name, name[:at] + {"x": "y", "X": "Y"}[c] + name[at + 1 :])
        for name in sorted(names)
        for at, c in enumerate(name)
        if c in "xX"
    )
    texts = [f"atan2({as_text(y)}, {as_text(x)})" for x, y in pairs if y in names][:MOST_PARTICLES]
    return [describe(text, ground.scope.column(text).data, 1.5, 0) for text in texts]


def _particles(ground: Ground) -> Sequence[Particle]:
    names = [feature.name for feature in ground.features if feature.levels is None]
    return find_particles(sorted(names), [], are_columns=True)[:MOST_PARTICLES]


def _survey(ground: Ground, *, combines: bool) -> Survey:
    particles = _particles(ground)
    components = [np.array([ground.scope.column(f"{name}({p.text})").data for name in COMPONENTS]) for p in particles]
    kinematics = Kinematics(particles, components, only_invariants=False) if particles else None
    grammar = Grammar(plain_columns(ground), kinematics, combines, planed=[])
    return Survey(_screen(ground, ground.weights), grammar, math.inf, FALSE_LEADS, is_one_job=True)


def _screen(ground: Ground, weights: Array) -> Screen:
    return Screen(np.eye(ground.labels.max() + 1)[ground.labels], weights, ground.units, bumps=True)
