"""A user's scikit-learn-style classifier as a probe."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.data.sample import Feature
from planing.probes.losses import class_logits
from planing.probes.problem import Problem, Rows
from planing.probes.trained import Predictor, TrainedProbe
from planing.probes.trees import as_matrix, tree_mean
from planing.runtime.errors import InputError, first_line
from planing.stats.weights import draw, effective_size


@dataclass(frozen=True)
class CustomProbe(TrainedProbe):
    name: str
    estimator: Any
    is_random = False
    is_smooth = False

    def __post_init__(self) -> None:
        can_score = hasattr(self.estimator, "predict_proba") or hasattr(self.estimator, "decision_function")
        if isinstance(self.estimator, type) or not (hasattr(self.estimator, "fit") and can_score):
            raise InputError(
                f"the probe {self.name!r} must be a classifier with fit, and predict_proba or decision_function, "
                f"such as RandomForestClassifier(); got {self.estimator!r}"
            )

    def fit(self, problem: Problem, repeats: Sequence[int]) -> Predictor:
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        rows = _without_signs(problem, problem.seen(len(problem.labels)))
        estimator = clone(self.estimator, safe=False)
        if hasattr(estimator, "get_params"):
            unseeded = [k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None]
            estimator.set_params(**dict.fromkeys(unseeded, problem.seed % 2**31))
        index, options = rows.index, {"sample_weight": rows.weights / rows.weights.mean()}
        if not has_fit_parameter(estimator, "sample_weight"):
            rng = problem.rng("resample")
            index, options = (
                rng.permutation(index[draw(rows.weights, round(effective_size(rows.weights)), rng)]),
                {},
            )
        with _blamed_on(self.name):
            estimator.fit(as_matrix(problem.features, index), problem.labels[index].astype(int), **options)
        return _Fitted(self.name, estimator, problem.classes)


@dataclass(frozen=True)
class _Fitted:
    name: str
    estimator: Any
    classes: int

    def outputs(self, features: Sequence[Feature], rows: Array) -> Array:
        with _blamed_on(self.name):
            logits = _logits(self.estimator, as_matrix(features, rows))
        if logits.shape != (self.classes, len(rows)) or not np.isfinite(logits).all():
            raise InputError(f"the probe {self.name!r} must give a finite score for each of {self.classes} classes")
        return logits[None]


@contextmanager
def _blamed_on(probe: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(f"the probe {probe!r} failed: {first_line(error)}") from error


def _logits(estimator: Any, matrix: Array) -> Array:
    if hasattr(estimator, "predict_proba"):
        return np.log(np.maximum(np.asarray(estimator.predict_proba(matrix), float).T, 1e-12))
    return class_logits(np.atleast_2d(np.asarray(estimator.decision_function(matrix), float).T))


def _without_signs(problem: Problem, rows: Rows) -> Rows:
    """Replace each sign by its mean among similar events of the class: few classifiers take negative weights."""
    signs = np.sign(problem.weights)
    weights = rows.weights.copy()
    for label in np.unique(problem.labels[rows.index[weights < 0]]):
        members = problem.labels[rows.index] == label
        sizes = np.abs(problem.weights) * (problem.labels == label)
        overall = np.average(signs[rows.index[members]], weights=np.abs(weights[members]))
        within = replace(problem, weights=sizes, fold=replace(problem.fold, test=rows.index[members]))
        weights[members] = np.abs(weights[members]) * np.clip(overall + tree_mean(within, signs - overall), 0, 1)
    return Rows(rows.index, weights)
