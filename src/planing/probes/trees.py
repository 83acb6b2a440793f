"""Boosted trees, by LightGBM: a probe, a refinement for weights, and a regression for corrections."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.data.sample import Feature
from planing.probes.losses import class_losses, class_targets
from planing.probes.problem import Problem, Rows
from planing.probes.trained import Predictor, TrainedProbe
from planing.runtime.errors import InputError, first_line
from planing.stats.weights import effective_size

try:
    import lightgbm
except OSError as error:
    raise InputError(
        f"LightGBM cannot start ({first_line(error)}). It needs the OpenMP library: "
        "'brew install libomp' on macOS, 'apt-get install libgomp1' on Debian or Ubuntu"
    ) from error

_MOST_ROWS = 150_000
_VALIDATION_ROWS = 15_000
_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Forest:
    width: int
    """The number of outputs."""
    model: str = ""
    """In LightGBM's text format. Empty if there are no trees, and all outputs are zero."""

    def outputs(self, features: Sequence[Feature], rows: Array) -> Array:
        """Shape (outputs, rows)."""
        if not self.model or not len(rows):
            return np.zeros((self.width, len(rows)))
        booster, step = lightgbm.Booster(model_str=self.model), max(_CELLS_AT_ONCE // len(features), 1)
        blocks = (as_matrix(features, rows[start : start + step]) for start in range(0, len(rows), step))
        return np.atleast_2d(np.concatenate([booster.predict(b, raw_score=True, num_threads=1) for b in blocks]).T)


@dataclass(frozen=True)
class _OneForest:
    forest: Forest

    def outputs(self, features: Sequence[Feature], rows: Array) -> Array:
        return self.forest.outputs(features, rows)[None]


@dataclass(frozen=True)
class TreeProbe(TrainedProbe):
    is_random = False
    is_smooth = False

    def fit(self, problem: Problem, repeats: Sequence[int]) -> Predictor:
        return _OneForest(fit_forest(problem))


def fit_forest(problem: Problem) -> Forest:
    classes = problem.classes
    objective: dict[str, Any] = (
        {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}
    )
    return _boost(problem, problem.labels, objective)


def fit_tree_mean(problem: Problem, target: Array) -> Predictor:
    """Under positive weights. The target is centred, of about unit variance."""
    return _OneForest(_boost(problem, target, {"objective": "l2"}))


def tree_mean(problem: Problem, target: Array) -> Array:
    """On the test rows."""
    return fit_tree_mean(problem, target).outputs(problem.features, problem.fold.test)[0, 0]


def as_matrix(features: Sequence[Feature], rows: Array) -> Array:
    """Shape (rows, features)."""
    return np.stack([feature.values[rows] for feature in features]).T


def _parameters(size: float, features: int, seed: int) -> dict[str, Any]:
    """For this many effective events."""
    # On a wide table the search for splits is most of the time, and finer bins only add chances to overfit.
    bins = 255 if features <= 64 else 47
    return {
        "learning_rate": float(np.clip(0.08 * (size / 1000) ** 0.25, 0.08, 0.3)),
        "num_leaves": int(np.clip(6 * (size / 1000) ** 0.35, 4, 31)),
        "min_data_in_leaf": 1,
        "min_sum_hessian_in_leaf": float(np.clip(size / 100, 0.5, 3)),
        "lambda_l2": 10.0,
        "min_data_per_group": 10,
        "max_bin": bins,
        "boost_from_average": False,
        "bin_construct_sample_cnt": max(50 * bins, 5000),
        "feature_pre_filter": False,
        "force_row_wise": True,
        # The runner gives each job one core, and the result then does not depend on how many there are.
        "num_threads": 1,
        "seed": seed % 2**31,
        "verbose": -1,
    }


def _boost(problem: Problem, target: Array, objective: dict[str, Any]) -> Forest:
    training, validation = problem.training(_MOST_ROWS), problem.validation(_VALIDATION_ROWS)
    size = max(effective_size(training.weights), 1.0)
    parameters = _parameters(size, len(problem.features), problem.seed)
    width, rate = objective.get("num_class", 1), parameters["learning_rate"]
    # In units of effective events, so that the penalties mean the same for any weights.
    scale = size / training.weights.sum()

    def dataset(rows: Rows, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
        return lightgbm.Dataset(
            as_matrix(problem.features, rows.index),
            target[rows.index],
            weight=np.abs(rows.weights) * scale,
            categorical_feature=[i for i, each in enumerate(problem.features) if each.levels is not None],
            reference=reference,
            params=parameters,
        )

    def signed_objective(outputs: Array, _: Any) -> tuple[Array, Array]:
        # Signed gradients give the signed optimum, and unsigned curvatures keep each step bounded.
        targets = class_targets(target[training.index], problem.classes)
        chances = class_losses(np.atleast_2d(outputs.T), targets)[1]
        gradient = chances - targets
        curvature = chances * (1 - chances)
        weights = training.weights * scale
        return (gradient * weights).T.reshape(outputs.shape), (curvature * np.abs(weights)).T.reshape(outputs.shape)

    def signed_loss(outputs: Array, _: Any) -> tuple[str, float, bool]:
        losses = class_losses(np.atleast_2d(outputs.T), class_targets(target[validation.index], problem.classes))[0]
        return "loss", float(losses @ validation.weights), False

    data = dataset(training).construct()
    if not any(data.feature_num_bin(index) for index in range(len(problem.features))):
        return Forest(width)
    is_signed = (training.weights < 0).any() or (validation.weights < 0).any()
    can_stop = len(validation) > 0
    booster = lightgbm.train(
        parameters | objective | ({"objective": signed_objective, "metric": "None"} if is_signed else {}),
        data,
        num_boost_round=round(24 / rate),
        valid_sets=[dataset(validation, data)] if can_stop else None,
        feval=signed_loss if is_signed else None,
        callbacks=[lightgbm.early_stopping(round(2 / rate), verbose=False)] if can_stop else None,
        keep_training_booster=True,
    )
    return Forest(width, booster.model_to_string())
