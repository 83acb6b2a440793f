"""Boosted trees, by LightGBM: a probe, and a regression for corrections."""

from collections.abc import Callable, Sequence
from typing import Any

import lightgbm
import numpy as np

from planing.data.columns import Array
from planing.data.sample import Feature
from planing.probes.network import class_logits, class_targets
from planing.probes.problem import Problem, Rows
from planing.stats.auc import cross_entropy

_MOST_ROWS = 150_000
_VALIDATION_ROWS = 15_000

Derivatives = Callable[[Array, Array], tuple[Array, Array]]


class TreeProbe:
    is_random = False
    is_smooth = False

    def __init__(self, most_rows: int = _MOST_ROWS) -> None:
        self.most_rows = most_rows

    def logits(self, problem: Problem, repeats: Sequence[int]) -> Array:
        labels, classes = problem.labels, problem.classes

        def derivatives(outputs: Array, rows: Array) -> tuple[Array, Array]:
            logits = class_logits(outputs)
            odds = np.exp(logits - logits.max(axis=0))
            chances = (odds / odds.sum(axis=0))[-len(outputs) :]
            return chances - class_targets(labels[rows], classes), chances * (1 - chances)

        def losses(outputs: Array, rows: Array) -> Array:
            return cross_entropy(class_logits(outputs), labels[rows])

        objective = {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}
        return class_logits(_boost(problem, labels, objective, derivatives, losses, self.most_rows))[None]


def tree_mean(problem: Problem, target: Array) -> Array:
    """The weighted mean of a target (about unit variance) on the test rows."""

    def derivatives(outputs: Array, rows: Array) -> tuple[Array, Array]:
        return outputs - target[rows], np.ones_like(outputs)

    def losses(outputs: Array, rows: Array) -> Array:
        return np.square(outputs[0] - target[rows])

    return _boost(problem, target, {"objective": "l2"}, derivatives, losses, _MOST_ROWS // 3)[0]


def as_matrix(features: Sequence[Feature], rows: Array) -> Array:
    """Shape (rows, features)."""
    return np.stack([feature.values[rows] for feature in features]).T


def _boost(
    problem: Problem,
    target: Array,
    objective: dict[str, Any],
    derivatives: Derivatives,
    losses: Callable[[Array, Array], Array],
    most_rows: int,
) -> Array:
    """Outputs on the test rows, of shape (outputs, rows)."""
    training, validation = problem.training(most_rows), problem.validation(_VALIDATION_ROWS)
    size = min(problem.effective_rows, len(training))
    rate = float(np.clip(0.08 * (size / 1000) ** 0.25, 0.08, 0.3))
    parameters = {
        **objective,
        "learning_rate": rate,
        "num_leaves": int(np.clip(6 * (size / 1000) ** 0.35, 4, 31)),
        "min_data_in_leaf": 1,
        "min_sum_hessian_in_leaf": float(np.clip(size / 100, 0.5, 3)),
        "lambda_l2": 10.0,
        "min_data_per_group": 10,
        "boost_from_average": False,
        "bin_construct_sample_cnt": 30_000,
        "feature_pre_filter": False,
        "force_row_wise": True,
        # The runner gives each job one core, and the result then does not depend on how many there are.
        "num_threads": 1,
        "seed": problem.seed % 2**31,
        "verbose": -1,
    }
    # In units of effective events, so that the penalties above mean the same for any weights.
    weights = training.weights * (size / training.weights.sum())

    def dataset(rows: Rows, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
        return lightgbm.Dataset(
            as_matrix(problem.features, rows.index),
            target[rows.index],
            weight=np.abs(weights if reference is None else rows.weights * len(rows)),
            categorical_feature=[i for i, feature in enumerate(problem.features) if feature.levels is not None],
            reference=reference,
            params={key: value for key, value in parameters.items() if key != "objective"},
        )

    metric = None
    if (weights < 0).any() or (validation.weights < 0).any():
        # Signed gradients give the signed optimum, and unsigned curvatures keep each step bounded.
        def signed_objective(outputs: Array, _: Any) -> tuple[Array, Array]:
            gradient, curvature = derivatives(np.atleast_2d(outputs.T), training.index)
            return (gradient * weights).T.reshape(outputs.shape), (curvature * np.abs(weights)).T.reshape(outputs.shape)

        def metric(outputs: Array, _: Any) -> tuple[str, float, bool]:
            return (
                "loss",
                float(losses(np.atleast_2d(outputs.T), validation.index) @ validation.weights),
                False,
            )

        parameters |= {"objective": signed_objective, "metric": "None"}
    data = dataset(training)
    if not any(data.construct().feature_num_bin(index) for index in range(len(problem.features))):
        return np.zeros((objective.get("num_class", 1), len(problem.fold.test)))
    can_stop = len(validation) > 0
    booster = lightgbm.train(
        parameters,
        data,
        num_boost_round=round(24 / rate),
        valid_sets=[dataset(validation, data)] if can_stop else None,
        feval=metric,
        callbacks=[lightgbm.early_stopping(round(2.5 / rate), verbose=False)] if can_stop else None,
    )
    outputs = booster.predict(as_matrix(problem.features, problem.fold.test), raw_score=True, num_threads=1)
    return np.atleast_2d(np.asarray(outputs).T)
