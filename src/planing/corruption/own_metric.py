"""A user's metric, with errors from a jackknife."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.models.base import LABELS, PROBABILITIES
from planing.runtime.errors import InputError, first_line
from planing.stats.metrics import Form, Metric, Scored, Scorer, Truth

BLOCKS = 20


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except TypeError, ValueError:
        return []


def wanted_outputs(function: Callable[..., Any]) -> str | None:
    """Of a classifier's. scikit-learn's metrics say which in the name of their second parameter; others' names vary."""
    inner = getattr(function, "func", function)
    module, second = str(getattr(inner, "__module__", "")), next((p.name for p in _parameters(inner)[1:]), "")
    if not module.startswith("sklearn.") or module.endswith("_regression"):
        return None
    return LABELS if second in ("y_pred", "y2") and "log_loss" not in inner.__name__ else PROBABILITIES


def own_metric(function: Callable[..., Any]) -> Metric:
    """Which way is better is settled later, by `oriented`."""
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__).strip("<>")
    takes_weights = any(p.name == "sample_weight" or p.kind == p.VAR_KEYWORD for p in _parameters(function))

    def scorer(truth: Truth) -> Scorer:
        is_weighted = np.ptp(truth.weights) > 0
        if is_weighted and not takes_weights:
            raise InputError(f"the events have weights, so the metric {name} must take them, as sample_weight")

        def on(rows: Array | slice, predicted: Array) -> float:
            options = {"sample_weight": truth.weights[rows].copy()} if is_weighted or takes_weights else {}
            try:
                with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                    value = float(function(truth.values[rows].copy(), predicted[rows].copy(), **options))
            except Exception as error:
                raise InputError(
                    f"the metric {name} failed on predictions of shape {predicted[rows].shape}, such as "
                    f"{predicted[0]}: {type(error).__name__}: {first_line(error)}\n"
                    "It is called as metric(truth, predictions); --outputs chooses what the predictions are"
                ) from error
            return value

        def score(predicted: Array) -> Scored:
            if not truth.blocks:
                return Scored(on(slice(None), predicted), np.zeros(BLOCKS))
            # A block leaves with the rows that took their values from it.
            kept = (np.logical_and.reduce([each != block for each in truth.blocks]) for block in range(BLOCKS))
            values = np.array([on(rows, predicted) for rows in kept])
            if not np.isfinite(values).all():
                raise InputError(f"the metric {name} is not finite on these predictions; bound it, or add events")
            return Scored(on(slice(None), predicted), (values.mean() - values) * np.sqrt(1 - 1 / BLOCKS))

        return score

    form: Form = "decisions" if wanted_outputs(function) == LABELS else "raw"
    return Metric(name, form, scorer, higher_is_better=True, is_own=True)


def oriented(metric: Metric, truth: Truth, good: Array, blind: Array) -> Metric:
    """Better is the way from predictions that ignore the truth to ones that follow it."""
    best, base = (metric.scorer(truth)(predicted).value for predicted in (good, blind))
    if not (best > base or best < base):
        raise InputError(
            f"the metric {metric.name} gives {best:g} for good predictions and {base:g} for random ones, so it does "
            "not say which is better; check it, and --outputs"
        )
    return replace(metric, higher_is_better=best > base)
