"""A user's metric, with errors from a jackknife."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.runtime.errors import InputError, first_line
from planing.stats.metrics import Metric, Scored, Scorer, Truth

BLOCKS = 20


def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def own_metric(function: Callable[..., Any]) -> Metric:
    """Which way is better is settled later, by `oriented`."""
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__).strip("<>")
    takes_weights = any(p.name == "sample_weight" or p.kind == p.VAR_KEYWORD for p in parameters(function))

    def scorer(truth: Truth) -> Scorer:
        is_weighted = np.ptp(truth.weights) > 0
        if is_weighted and not takes_weights:
            raise InputError(f"the events have weights, so the metric {name} must take them, as sample_weight")

        def on(rows: Array | slice, predicted: Array) -> float:
            options = {"sample_weight": truth.weights[rows].copy()} if is_weighted or takes_weights else {}
            try:
                value = float(function(truth.values[rows].copy(), predicted[rows].copy(), **options))
            except Exception as error:
                raise InputError(
                    f"the metric {name} failed on predictions of shape {predicted[rows].shape}, such as "
                    f"{predicted[0]}: {type(error).__name__}: {first_line(error)}\n"
                    "It is called as metric(truth, predictions); --outputs chooses what the predictions are"
                ) from error
            if not np.isfinite(value):
                raise InputError(
                    f"the metric {name} returned {value}; it must be finite, also for a constant prediction"
                )
            return value

        def score(predicted: Array) -> Scored:
            if not truth.blocks:
                return Scored(on(slice(None), predicted), np.zeros(BLOCKS))
            # A block leaves with the rows that took their values from it.
            kept = (np.logical_and.reduce([each != block for each in truth.blocks]) for block in range(BLOCKS))
            values = np.array([on(rows, predicted) for rows in kept])
            return Scored(on(slice(None), predicted), (values.mean() - values) * np.sqrt(1 - 1 / BLOCKS))

        return score

    return Metric(name, "raw", scorer, higher_is_better=True)


def oriented(metric: Metric, truth: Truth, perfect: Array, trivial: Array) -> Metric:
    """Better is the way from the trivial predictor to a perfect one."""
    best, base = (metric.scorer(truth)(predicted).value for predicted in (perfect, trivial))
    if best == base:
        raise InputError(
            f"the metric {metric.name} gives {best:g} for both perfect and constant predictions, so it cannot tell "
            "which is better; check it, and --outputs"
        )
    return replace(metric, higher_is_better=best > base)
