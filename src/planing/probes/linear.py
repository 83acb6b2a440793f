"""Logistic and linear regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from planing.data.columns import Array
from planing.data.sample import Feature
from planing.probes.encoding import Coding, encode, fit_codings
from planing.probes.losses import class_losses, class_targets
from planing.probes.problem import Problem
from planing.probes.trained import Predictor, TrainedProbe

_MOST_ROWS = 200_000
_ROUNDING_VARIANCE = 1e-8


@dataclass(frozen=True)
class _Plane:
    codings: list[Coding]
    slopes: Array
    intercepts: Array

    def outputs(self, features: Sequence[Feature], rows: Array) -> Array:
        blocks = (rows[start : start + 32_768] for start in range(0, max(len(rows), 1), 32_768))
        sums = np.concatenate([self.slopes @ encode(self.codings, features, block) for block in blocks], axis=1)
        return (sums + self.intercepts[:, None])[None]


@dataclass(frozen=True)
class LinearProbe(TrainedProbe):
    is_random = False
    is_smooth = True

    def fit(self, problem: Problem, repeats: Sequence[int]) -> Predictor:
        rows = problem.seen(_MOST_ROWS)
        codings = fit_codings(problem.features, rows, "linear", problem.rng("codings"))
        slopes, intercepts = _fit(
            encode(codings, problem.features, rows.index),
            class_targets(problem.labels[rows.index], problem.classes),
            rows.weights / rows.weights.sum(),
            ridge=1 / problem.effective_rows,
        )
        return _Plane(codings, slopes, intercepts)


def fit_linear_mean(problem: Problem, target: Array) -> Predictor:
    """By least squares, under positive weights. The target is centred, of about unit variance."""
    rows = problem.seen(_MOST_ROWS)
    codings = fit_codings(problem.features, rows, "linear", problem.rng("codings"))
    columns, sizes = encode(codings, problem.features, rows.index), rows.weights / rows.weights.sum()
    means = columns @ sizes
    columns -= means[:, None].astype(np.float32)
    covariance = _covariance(columns, sizes) + np.eye(len(columns)) / problem.effective_rows
    slopes = np.linalg.solve(covariance, columns @ (sizes * target[rows.index]))[None]
    return _Plane(codings, slopes, sizes @ target[rows.index] - slopes @ means)


def _fit(columns: Array, targets: Array, weights: Array, ridge: float) -> tuple[Array, Array]:
    sizes = (np.abs(weights) / np.abs(weights).sum()).astype(np.float32)
    means = columns @ sizes
    columns -= means[:, None]
    # In these coordinates the loss starts as a round bowl, so L-BFGS needs few steps on correlated inputs.
    variances, axes = np.linalg.eigh(_covariance(columns, sizes))
    variances = np.maximum(variances, 0) + _ROUNDING_VARIANCE
    whitening = (axes / np.sqrt(variances / 4)).T

    def unpack(parameters: Array) -> tuple[Array, Array]:
        table = parameters.reshape(len(targets), -1)
        return table[:, :-1] @ whitening, 2 * table[:, -1]

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        slopes, intercepts = unpack(parameters)
        outputs = slopes.astype(np.float32) @ columns + intercepts.astype(np.float32)[:, None]
        losses, chances = class_losses(outputs, targets)
        residuals = (chances - targets) * weights.astype(np.float32)
        gradient = np.column_stack([residuals @ columns.T @ whitening.T, 2 * residuals.sum(axis=1, dtype=np.float64)])
        # A wide prior keeps separable classes and signed weights from diverging. It is on the whitened slopes,
        # so it does not hide a small difference between two nearly equal inputs.
        penalty = ridge * parameters @ parameters / 2
        return losses @ weights + penalty, gradient.ravel() + ridge * parameters

    start = np.zeros(len(targets) * (len(columns) + 1))
    # The gradient's own sampling noise is about sqrt(ridge), so a hundredth of that is converged.
    options = {"maxiter": 200, "gtol": 0.01 * np.sqrt(ridge), "ftol": 1e-9}
    slopes, intercepts = unpack(minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x)
    return slopes, intercepts - slopes @ means


def _covariance(centred: Array, sizes: Array) -> Array:
    """In double precision, which keeps the difference of two nearly equal inputs, and a block at a time."""
    roots, total = np.sqrt(sizes, dtype=np.float64), np.zeros((len(centred), len(centred)))
    for start in range(0, len(sizes), 4096):
        block = centred[:, start : start + 4096] * roots[start : start + 4096]
        total += block @ block.T
    return total
