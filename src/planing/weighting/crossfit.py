"""One fold's weights."""

from dataclasses import dataclass, replace

import numpy as np

from planing.data.columns import Array
from planing.probes.problem import Problem
from planing.weighting.matching import Matching, match
from planing.weighting.model import WeightModel, fit_weight_model
from planing.weighting.scheme import Scheme


@dataclass(frozen=True)
class Weighted:
    """A fold with its planing weights. The problem's features are the planed variables, if there are any."""

    problem: Problem
    model: WeightModel | None = None
    factors: Array | None = None
    """The model's, of the test rows, as are `overlap` and `logits`."""
    overlap: Array | None = None
    logits: Array | None = None
    """What the planed variables say of each class."""
    matching: Matching | None = None


def weigh(problem: Problem, scheme: Scheme) -> Weighted:
    """One weight model, fitted on the training rows, weighs those and the test rows."""
    if not problem.features or not problem.is_trainable:
        return Weighted(problem)
    model = fit_weight_model(problem, scheme)
    factors, test = model.factors(problem.features, problem.labels), problem.fold.test
    planed = replace(problem, weights=problem.weights * factors.planing)
    return Weighted(planed, model, factors.planing[test], factors.overlap[test], factors.logits(test))


def weigh_for_probes(problem: Problem, scheme: Scheme) -> Weighted:
    """Weights that need not serve other events can also match the classes within each of many categories."""
    weighted = weigh(problem, scheme)
    if weighted.logits is None or (matched := match(weighted.problem)) is None:
        return weighted
    weights, matching = matched
    logits = (weighted.logits + matching.logits).astype(np.float32)
    return replace(weighted, problem=replace(problem, weights=weights), logits=logits, matching=matching)
