"""Weights from classifiers on the planed variables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from planing.data.columns import Array
from planing.data.folds import Fold
from planing.data.sample import Feature
from planing.probes.deep import HIDDEN, Network, fit_classifier
from planing.probes.encoding import typical_rows
from planing.probes.losses import class_logits
from planing.probes.network import Recipe, recipe_for
from planing.probes.problem import Problem, Rows
from planing.probes.trees import Forest, fit_forest
from planing.scouting.scout import scout_variables, with_expressions
from planing.stats.regions import Box, Scan
from planing.stats.weights import draw, effective_size
from planing.weighting.axes import Axis, survey
from planing.weighting.grid import Grid

_MOST_PATCHES = 8
_SCANNED_ROWS = 100_000
_NEEDLESS_PATCHES = 0.5
"""A bound on the chance of one where the network left nothing, which is about a tenth, and only adds noise."""


@dataclass(frozen=True)
class Patch:
    box: Box
    logits: Array
    """Added inside the box, for each class."""


@dataclass(frozen=True)
class LearnedOverlap:
    """A network's logits, then boxes and trees on what it left: holes, hard edges, and curves that it only nears."""

    network: Network
    forest: Forest
    patches: list[Patch] = field(default_factory=list)
    formulas: list[str] = field(default_factory=list)
    """Of the variables. The patches and the trees take them as further ones."""

    def at(self, features: Sequence[Feature], rows: Array) -> Array:
        """Each class's overlap weight. Under equal priors P(k | v) is proportional to the density p_k(v)."""
        return softmax(-self.logits(features, rows), axis=0)

    def logits(self, features: Sequence[Feature], rows: Array) -> Array:
        extended, own = with_expressions([each.take(rows) for each in features], self.formulas), np.arange(len(rows))
        outputs = self.network.outputs(features, rows).mean(axis=0) + self.forest.outputs(extended, own)
        return class_logits(outputs) + _patch_logits(self.patches, extended, own)


@dataclass(frozen=True)
class LearnedDensity:
    """The product of binned marginals, times a network's odds that a point is data and not drawn from them."""

    marginals: list[Grid]
    network: Network

    def at(self, features: Sequence[Feature], rows: Array) -> Array:
        density = np.exp(self.network.outputs(features, rows)[0].astype(np.float64).clip(-50, 50))
        for marginal, feature in zip(self.marginals, features, strict=True):
            density *= marginal.at([feature], rows)
        return density


def fit_overlap(problem: Problem) -> LearnedOverlap:
    model, logits = _network_alone(problem, problem)
    if not (left := _weighted_by(logits, problem)).is_trainable:
        return model
    formulas = scout_variables(left).expressions if len(problem.features) > 1 else []
    extended, seen = with_expressions(problem.features, formulas), _seen(problem)
    patches = list(_patches(left, extended))
    # A network blurs a hole in several variables into its surroundings. One that is spared the hole leaves it whole.
    if holes := [each for each in patches if each.box.cuts.sum() > 1 or each.box.cuts[len(problem.features) :].any()]:
        model, logits = _network_alone(problem, _weighted_by(_patch_logits(holes, extended, seen), problem))
        patches = list(_patches(_weighted_by(logits, problem), extended))
    left = _weighted_by(logits + _patch_logits(patches, extended, seen), problem) if patches or holes else left
    if not left.is_trainable:
        return model
    return LearnedOverlap(model.network, fit_forest(replace(left, features=extended)), patches, formulas)


def _network_alone(problem: Problem, weighted: Problem) -> tuple[LearnedOverlap, Array]:
    """Trained on `weighted`, with its logits for the rows that are not tested."""
    network = fit_classifier(weighted, "planed", _recipe(problem))
    model = LearnedOverlap(network, Forest(len(network.layers[-1][1][0])))
    return model, model.logits(problem.features, _seen(problem))


def _seen(problem: Problem) -> Array:
    return np.r_[problem.fold.train, problem.fold.validation]


def _weighted_by(logits: Array, problem: Problem) -> Problem:
    rows, weights = _seen(problem), problem.weights.copy()
    weights[rows] *= softmax(-logits, axis=0)[problem.labels[rows], np.arange(len(rows))]
    return replace(problem, weights=weights)


def _patch_logits(patches: Sequence[Patch], features: Sequence[Feature], rows: Array) -> Array:
    found = (each.logits[:, None] * each.box.holds([f.values[rows] for f in features]) for each in patches)
    return sum(found, np.zeros((), np.float32))


def _patches(problem: Problem, extended: Sequence[Feature]) -> Iterator[Patch]:
    """A small hole costs the loss too little for a network or for trees, which stop early, to fill it."""
    rows = problem.seen(_SCANNED_ROWS)
    variables, labels = [feature.values[rows.index] for feature in extended], problem.labels[rows.index]
    scan, weights = Scan(variables, labels, rows.weights, problem.units_of(rows.index)), rows.weights
    for _ in range(_MOST_PATCHES):
        found = scan.largest(weights, ratio=1.1, fitted=len(extended) - len(problem.features))
        if found is None or found.p_value > _NEEDLESS_PATCHES:
            return
        # One event's worth keeps a class that has none in the box from taking all the others' weight.
        inside = found.shares.clip(0) + np.square(found.errors).sum() / found.shares.clip(0).sum()
        logits = np.log(inside / (1 - found.shares).clip(0.01))
        yield Patch(found.box, logits - logits.mean())
        weights = weights * np.where(found.box.holds(variables), np.exp(logits.min() - logits)[labels], 1)


def fit_density(problem: Problem, rows: Rows) -> LearnedDensity:
    """The density of the weighted rows."""
    rng = problem.rng("density")
    typical = typical_rows(rows, 32_768, rng)
    bins = int(np.clip(np.sqrt(effective_size(rows.weights)) / 2, 4, 100))
    marginals, features = [], []
    for feature in problem.features:
        axis = survey(feature, rows, typical).axis(bins)
        values = feature.values[rows.index]
        shares = np.bincount(axis.cells(values), np.abs(rows.weights), axis.size)
        marginals.append(Grid([axis], (shares / shares.sum() / axis.volumes)[None]))
        features.append(replace(feature, values=np.r_[values, _draw_from(axis, shares, len(rows), rng)]))
    everything = np.arange(2 * len(rows))
    contrast = Problem(
        features=tuple(features),
        labels=(everything < len(rows)).astype(np.int8),
        classes=2,
        weights=np.r_[rows.weights, np.ones(len(rows))],
        fold=Fold(everything[everything % 10 > 0], everything[::10], everything[:0]),
        seed=problem.seed,
    )
    return LearnedDensity(marginals, fit_classifier(contrast, "planed", _recipe(contrast)))


def _recipe(problem: Problem) -> Recipe:
    effort = min(0.25 * (len(problem.features) + 1), 1.5)
    recipe = recipe_for(problem.effective_rows, HIDDEN, effort=effort, fewest_steps=400)
    # A probe only has to rank events. These odds have to be right, and restraint would flatten them.
    return replace(recipe, decay=recipe.decay / 4, sparsity=0.0)


def _draw_from(axis: Axis, shares: Array, count: int, rng: np.random.Generator) -> Array:
    cells = rng.permutation(draw(shares, count, rng))
    starts = np.r_[axis.edges[:-1], axis.special]
    widths = np.r_[np.diff(axis.edges), np.zeros(len(axis.special))]
    return starts[cells] + widths[cells] * rng.random(count)
