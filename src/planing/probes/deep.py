"""Networks on features: the deep probe, and the smaller ones that weights and corrections use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planing.data.columns import Array
from planing.data.sample import Feature
from planing.probes import network
from planing.probes.batches import Examples
from planing.probes.encoding import Coding, Style, encode, encoded_width, fit_codings
from planing.probes.kernels import Loss
from planing.probes.losses import class_targets
from planing.probes.network import Recipe, recipe_for
from planing.probes.problem import Problem, Rows
from planing.probes.trained import TrainedProbe
from planing.runtime.seeds import derive

HIDDEN = (47, 47, 47)
"""With the constant unit, three whole vector registers; the paper's 50 would take the time of 63."""
PAPER_HIDDEN = (50, 50, 50)
_VALIDATION_ROWS = 12_000
_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Network:
    codings: list[Coding]
    layers: list[tuple[Array, Array]]

    def outputs(self, features: Sequence[Feature], rows: Array) -> Array:
        """Shape (networks, outputs, rows)."""
        block = max(_CELLS_AT_ONCE // self.layers[0][0].shape[-1] // 4096, 1) * 4096
        blocks = (rows[start : start + block] for start in range(0, max(len(rows), 1), block))
        return np.concatenate([network.predict(self.layers, encode(self.codings, features, b)) for b in blocks], -1)


@dataclass(frozen=True)
class Committee:
    views: Sequence[range]
    networks: Sequence[Network]

    def outputs(self, features: Sequence[Feature], rows: Array) -> Array:
        members = zip(self.views, self.networks, strict=True)
        return np.mean([each.outputs(features[view.start : view.stop], rows) for view, each in members], axis=0)


def fit_network(
    problem: Problem,
    targets: Callable[[Array], Array],
    loss: Loss,
    style: Style,
    recipe: Recipe,
    repeats: Sequence[int],
) -> Network:
    training = problem.training(recipe.steps * recipe.batch)
    codings = fit_codings(problem.features, training, style, problem.rng("codings"))

    def examples(rows: Rows) -> Examples:
        def columns(some: slice) -> Array:
            return encode(codings, problem.features, rows.index[some])

        return Examples(encoded_width(codings), columns, targets(rows.index), rows.weights)

    rngs = [problem.rng("network", repeat) for repeat in repeats]
    validation = examples(problem.validation(_VALIDATION_ROWS))
    return Network(codings, network.train(examples(training), validation, loss, recipe, rngs))


def fit_classifier(problem: Problem, style: Style, recipe: Recipe, repeats: Sequence[int] = (0,)) -> Network:
    def targets(rows: Array) -> Array:
        return class_targets(problem.labels[rows], problem.classes)

    return fit_network(problem, targets, "cross-entropy", style, recipe, repeats)


@dataclass(frozen=True)
class DeepProbe(TrainedProbe):
    effort: float = 1.0
    hidden: tuple[int, ...] = HIDDEN
    is_random = True
    is_smooth = True

    def fit(self, problem: Problem, repeats: Sequence[int]) -> Network | Committee:
        if not problem.views:
            return self._fit(problem, repeats)
        parts = (
            replace(problem, features=problem.features[view.start : view.stop], seed=derive(problem.seed, place))
            for place, view in enumerate(problem.views)
        )
        return Committee(problem.views, [self._fit(part, repeats) for part in parts])

    def _fit(self, problem: Problem, repeats: Sequence[int]) -> Network:
        # One or two inputs take far fewer steps to learn.
        effort = self.effort * min(len(problem.features) / 4, 1.0)
        return fit_classifier(problem, "deep", recipe_for(problem.effective_rows, self.hidden, effort=effort), repeats)


def fit_network_mean(problem: Problem, targets: Array, effort: float = 0.6) -> Network:
    """Of each target, under positive weights. Targets are centred, of about unit variance."""
    recipe = recipe_for(problem.effective_rows, (31, 31), effort=effort, fewest_steps=200)
    return fit_network(problem, lambda rows: targets[:, rows], "squared", "planed", recipe, (0,))
