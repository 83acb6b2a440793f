"""Weights from classifiers on the planed variables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from planing.data.columns import Array
from planing.data.folds import Fold
from planing.data.sample import Feature
from planing.probes.deep import HIDDEN, Network, fit_classifier
from planing.probes.encoding import typical_rows
from planing.probes.network import Recipe, class_logits, recipe_for
from planing.probes.problem import Problem, Rows
from planing.probes.trees import Forest, fit_forest
from planing.stats.weights import draw, effective_size
from planing.weighting.axes import Axis, survey
from planing.weighting.grid import Grid


@dataclass(frozen=True)
class LearnedOverlap:
    """A network's logits, and trees on what it left: hard edges, and curves that its few kinks only approach."""

    network: Network
    forest: Forest

    def at(self, features: Sequence[Feature], rows: Array) -> Array:
        """Each class's overlap weight. Under equal priors P(k | v) is proportional to the density p_k(v)."""
        outputs = self.network.outputs(features, rows).mean(axis=0) + self.forest.outputs(features, rows)
        return softmax(-class_logits(outputs), axis=0)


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
    network = fit_classifier(problem, "planed", _recipe(problem))
    rows = np.r_[problem.fold.train, problem.fold.validation]
    smooth = LearnedOverlap(network, Forest(len(network.layers[-1][1][0])))
    weights = problem.weights.copy()
    weights[rows] *= smooth.at(problem.features, rows)[problem.labels[rows], np.arange(len(rows))]
    residual = replace(problem, weights=weights)
    return LearnedOverlap(network, fit_forest(residual)) if residual.is_trainable else smooth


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
