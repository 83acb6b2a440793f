"""Settling the metric, the kind of the outputs and the order of the classes, or asking where they are ambiguous."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from planing.corruption.judge import Judge
from planing.corruption.own_metric import oriented, own_metric, wanted_outputs
from planing.data.classes import MAX_CLASSES
from planing.data.columns import Array, factorise, is_text
from planing.data.sample import MAX_CATEGORIES
from planing.models.base import LABELS, LOGITS, PROBABILITIES, SCORES, UNKNOWN, VALUES
from planing.models.outputs import (
    Outputs,
    are_labels,
    are_probabilities,
    check_kind,
    class_positions,
    name_of,
    recognised,
)
from planing.models.running import Runner
from planing.runtime.errors import InputError, listing, suggestion
from planing.stats.metrics import METRICS, Metric

_ALIASES = {"roc_auc": "auc", "logloss": "log_loss", "cross_entropy": "log_loss"}
SELF_METRICS = ("agreement", "concordance")
_RARE = 0.05
"""A model that predicts a class less often than this agrees with itself almost whatever is done to it."""


def named_metric(metric: Any) -> Metric | None:
    if metric is None or callable(metric):
        return metric and own_metric(metric)
    name = str(metric).strip().lower().replace("-", "_").replace(" ", "_")
    if _ALIASES.get(name, name) not in METRICS:
        raise InputError(f"there is no metric {metric!r}; {suggestion(name, METRICS)}")
    return METRICS[_ALIASES.get(name, name)]


def find_judge(
    runner: Runner, labels: Array | None, weights: Array, given: Any, outputs: str | None, order: Sequence[str]
) -> tuple[Judge, list[str]]:
    """The judge, and the names of the label's classes."""
    metric = named_metric(given)
    if metric and metric.name in SELF_METRICS and not callable(given):
        labels = None
    elif metric and labels is None:
        raise InputError(f"the metric {metric.name} needs the truth; give --label, or use --metric agreement")
    call = runner.choose_call(outputs, _preferred(runner, metric, given, outputs))
    raw = runner.clean(call)
    kind = outputs or call
    if labels is None:
        return _against_itself(raw, call, kind, metric, weights), []
    if outputs is None and runner.model.may_be_a_classifier and (raw.ndim > 1 or len(factorise(labels)[1]) == 2):
        kind = UNKNOWN
    if _is_regression(raw, kind, labels, metric):
        judge, names = _regression(raw, call, labels, metric), list[str]()
    else:
        judge, names = _classification(runner, Outputs(kind, raw), call, labels, metric, order)
        _check_classes(judge, names, weights, is_default=metric is None)
    if callable(given):
        good, blind = (judge.prediction(each, judge.metric) for each in judge.examples())
        judge = replace(judge, metric=oriented(judge.metric, judge.truth_with(weights), good, blind))
    return judge, names


def _preferred(runner: Runner, metric: Metric | None, given: Any, outputs: str | None) -> list[str]:
    form = metric.form if metric else "ranking"
    if form == "raw" and LABELS in runner.calls and len(runner.calls) > 1 and outputs is None:
        if wanted_outputs(given) is None:
            raise InputError("should the metric get the model's labels or its probabilities? Say which with --outputs")
        return [PROBABILITIES]
    if form == "decisions":
        return [LABELS]
    # Probabilities round to 0 and 1 and so tie, where a decision function does not.
    return [SCORES] if form == "ranking" and len(runner.model.classes or ()) == 2 else []


def _is_regression(raw: Array, kind: str, labels: Array, metric: Metric | None) -> bool:
    if metric and metric.form != "raw":
        return metric.form == "values"
    if kind != UNKNOWN or is_text(labels):
        return kind == VALUES
    count = len(np.unique(labels))
    if raw.ndim > 1:
        return count > MAX_CLASSES and not are_labels(labels)
    if not are_labels(labels) or not are_labels(raw):
        return count > 2
    if count > MAX_CLASSES:
        raise InputError(
            f"the label and the model's outputs are whole numbers with {count:,} values: are they classes or "
            "amounts? Say which with --outputs labels or --outputs values"
        )
    return False


def _regression(raw: Array, call: str, labels: Array, metric: Metric | None) -> Judge:
    metric = metric or METRICS["r2"]
    if is_text(labels) or raw.dtype.kind not in "biuf":
        example = labels[0] if is_text(labels) else raw.flat[0]
        raise InputError(
            f"{metric.name} compares numbers, not values such as {example!r}; choose a --metric for classes"
        )
    if raw.ndim > 1 or call == LABELS:
        found = "classes" if call == LABELS else f"{raw.shape[1]} outputs"
        raise InputError(
            f"{metric.name} needs one predicted number a row, and the model gives {found}; check --label and --metric"
        )
    if metric.name == "r2" and not np.ptp(labels.astype(float)):
        raise InputError(f"the label is {labels[0]} on every row, so there is nothing to predict; check --label")
    return Judge(metric, call, Outputs(VALUES, raw), None, labels.astype(np.float64), None)


def _classification(
    runner: Runner, outputs: Outputs, call: str, labels: Array, metric: Metric | None, order: Sequence[str]
) -> tuple[Judge, list[str]]:
    raw, kind = outputs.raw, outputs.kind
    if not is_text(labels) and not are_labels(labels) and len(np.unique(labels)) > MAX_CLASSES:
        raise InputError(
            f"the label has values such as {labels[labels != np.round(labels)][0]:g}, which are not classes; use a "
            "comparison, such as --label 'y > 0', or for a regression --outputs values"
        )
    codes, names = factorise(labels)
    if len(names) > MAX_CATEGORIES:
        raise InputError(f"the label has {len(names):,} classes and the limit is {MAX_CATEGORIES:,}; check --label")
    is_inferred = kind == UNKNOWN
    kind = recognised(raw) if is_inferred else kind
    if metric and metric.form in ("ranking", "log_probabilities") and kind in (LABELS, VALUES):
        if len(names) > 2 or raw.dtype == object or (call == LABELS and not are_probabilities(raw)):
            raise InputError(f"{metric.name} needs a score for each class, and the model gives {kind}; check --metric")
        kind = PROBABILITIES if are_probabilities(raw) else SCORES
    kind = SCORES if kind == VALUES else kind
    # Logits rank a class only against the others' on the same row, and a network's last layer nearly always gives them.
    is_assumed = is_inferred and kind == SCORES and raw.shape[1:] > (2,) and (raw.min() < 0 or raw.max() > 1)
    kind = LOGITS if is_assumed else kind
    check_kind(kind, raw)
    outputs = Outputs(kind, raw)
    metric = metric or METRICS["balanced_accuracy" if kind == LABELS else "auc"]
    if kind == LABELS:
        truth = _as_predicted(names, raw, runner.model.classes, order, is_inferred=is_inferred)
    else:
        own = runner.class_names(outputs, call)
        truth = np.array(class_positions(names, outputs.count, own, order), np.int8 if outputs.count < 128 else int)
    judge = Judge(metric, call, outputs, _threshold(kind, call), truth[codes], codes.astype(np.int16), is_assumed)
    if kind in (PROBABILITIES, LOGITS) and len(names) == 2 < outputs.count:
        judge = replace(judge, pair=tuple(truth.tolist()))
    _check_scale(judge)
    return judge, names


def _as_predicted(
    names: Sequence[str], raw: Array, own: Sequence[Any] | None, order: Sequence[str], *, is_inferred: bool
) -> Array:
    """Each of the label's classes, as the model spells it."""
    if own or order:
        values = list(own or range(len(order)))
        positions = class_positions(names, len(values), own, order)
        spelled = np.array(values, object if raw.dtype == object else None)
        if not own and not np.isin(raw, spelled).all():
            raise InputError(
                f"with --classes the model must predict 0 to {len(order) - 1}, not {raw[~np.isin(raw, spelled)][0]!r}"
            )
        return spelled[positions]
    predicted = {name_of(value): value for value in set(raw.tolist())}
    known = [name_of(name) for name in names]
    strays = predicted.keys() - set(known)
    is_numeric = all(name.lstrip("-").isdigit() for name in known)
    if (strays and (is_inferred or set(known) - predicted.keys())) or not (is_numeric or raw.dtype == object):
        raise InputError(
            f"the model predicts {listing(sorted(predicted))} and the label has {listing(names)}. If the model numbers "
            "the classes from 0, list them in its order with --classes; otherwise say what it gives with --outputs"
        )
    if raw.dtype == object:
        return np.array([predicted.get(name, name) for name in known], object)
    return np.array([int(name) for name in known])


def _against_itself(raw: Array, call: str, kind: str, metric: Metric | None, weights: Array) -> Judge:
    wants_classes = metric is not None and metric.name == "agreement"
    if kind == UNKNOWN:
        kind = recognised(raw)
        is_amount = kind == LABELS and raw.dtype != object and len(np.unique(raw)) > MAX_CLASSES
        kind = VALUES if (is_amount or kind == SCORES) and not wants_classes else kind
    check_kind(kind, raw)
    judge = Judge(METRICS["agreement"], call, Outputs(kind, raw), _threshold(kind, call), raw, None)
    if metric is None and judge.agreement.name == "agreement":
        classes = judge.against_itself().classes
        assert classes is not None
        is_rare = np.bincount(classes, weights).max() > (1 - _RARE) * weights.sum()
        metric = METRICS["concordance" if is_rare and kind != LABELS else "agreement"]
    judge = replace(judge, metric=metric or METRICS["concordance"])
    if judge.metric.name == "concordance" and raw.dtype == object:
        raise InputError("the model gives labels, which have no concordance; use --metric agreement")
    _check_scale(judge)
    return judge.against_itself()


def _threshold(kind: str, call: str) -> float | None:
    """A score that is not known to be a logit or a decision function could be cut anywhere."""
    return 0.5 if kind == PROBABILITIES else 0.0 if kind == LOGITS or call == SCORES else None


def _check_scale(judge: Judge) -> None:
    kind, metric, raw = judge.clean.kind, judge.metric, judge.clean.raw
    needs_cut = metric.form == "decisions" and kind != LABELS and raw.ndim == 1 and judge.threshold is None
    if needs_cut or (metric.form == "log_probabilities" and (kind == SCORES or judge.is_assumed)):
        raise InputError(
            f"{metric.name} needs to know the scale of the model's outputs, which run from {raw.min():.3g} to "
            f"{raw.max():.3g}. If they are logits say so with --outputs logits; otherwise leave out --metric"
        )


def _check_classes(judge: Judge, names: Sequence[str], weights: Array, *, is_default: bool) -> None:
    assert judge.classes is not None
    if len(names) < 2 and (is_default or judge.metric.name == "auc"):
        raise InputError(f"there is only one class, {names[0]!r}; check --label and --where, or use --metric agreement")
    for name, total in zip(names, np.bincount(judge.classes, weights), strict=True):
        if not total > 0:
            raise InputError(
                f"the weights of class {name!r} sum to {total:g}, and must sum to more than 0; check --weight"
            )
