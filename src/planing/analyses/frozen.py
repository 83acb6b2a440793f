"""The user's own classifier as a probe of a planing study: its scores, and its verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from planing.analyses.given_model import GivenModel
from planing.analyses.shortfall_note import leading_with
from planing.corruption.judge import Judge
from planing.corruption.rows import ScoredRows
from planing.corruption.shortfall import Shortfall, find_shortfall, is_far_below
from planing.data.columns import Array
from planing.data.inputs import Inputs
from planing.data.loading import Events
from planing.data.sample import Feature, Note, Sample
from planing.data.selection import as_names
from planing.data.units.evidence import inverse
from planing.models.base import LABELS, SCORES, UNKNOWN, VALUES, Model
from planing.models.loading import as_function, as_model
from planing.models.matching import has_shaped_rows, model_inputs, takes_whole_arrays
from planing.models.outputs import AmbiguousClassesError, Outputs, check_kind, class_positions, recognised
from planing.models.running import Runner
from planing.probes.choice import FROZEN, FrozenProbe
from planing.results.rows import Row
from planing.runtime.errors import InputError, listing
from planing.runtime.seeds import derive
from planing.stats.auc import Auc, weighted_auc
from planing.stats.metrics import METRICS
from planing.stats.verdict import Cause, Reading, Verdict, judge
from planing.weighting.closure import Checked

_OPTION = "--model-inputs"
_UNSEEN = "The model's AUCs hold only if it was not trained on these events."


@dataclass(frozen=True)
class Frozen:
    sample: Sample
    """With the score, if there are two classes."""
    probe: FrozenProbe
    notes: list[Note]
    title: str | None = None
    inputs: list[str] | None = None
    shortfall: Shortfall | None = None
    sees_all: bool = False
    """Whether the model gets every input that the probes do."""


def from_score(sample: Sample) -> Frozen:
    assert sample.score
    if len(sample.classes) != 2:
        raise InputError(
            f"--score ranks two classes, and there are {len(sample.classes)}; select two with --where, or use --model"
        )
    is_second = weighted_auc(sample.score.values, sample.labels == 1, sample.weights) >= 0.5
    note = Note("frozen-score", f"A high score is taken to mean class {sample.classes[is_second]}. {_UNSEEN}")
    return Frozen(sample, FrozenProbe(sample.score.values[None] * (1 if is_second else -1)), [note])


def from_model(given: GivenModel, events: Events, sample: Sample, seed: int) -> Frozen:
    model = as_model(given.model, trust=given.trust, missing=given.missing)
    encode, table = as_function(given.encode, trust=given.trust), _inputs(given, model, events)
    with model.frozen():
        runner = Runner(model, table, encode, given.batch_size, _OPTION)
        call = runner.choose_call(given.outputs, [SCORES] if len(model.classes or ()) == 2 else [])
        raw = runner.clean(call)
        found = Outputs(_kind(given.outputs or call, raw, len(sample.classes)), raw)
        positions, frozen = _in_order(found, runner.class_names(found, call), given.classes, sample)
        ranks = inverse(sample.order)
        labels = sample.labels[ranks].astype(np.int16)
        judge = Judge(METRICS["auc"], call, found, None, np.array(positions)[labels], labels)
        rows = ScoredRows(table, sample.weights[ranks], sample.units[ranks], sample.order)
        return replace(
            frozen,
            notes=[*frozen.notes, *runner.notes(call, raw)],
            title=model.title,
            inputs=table.names,
            shortfall=find_shortfall(runner, judge, rows, sample.slots[ranks], derive(seed, "shortfall")),
            sees_all={each.name for each in sample.inputs} <= set(table.names),
        )


def _inputs(given: GivenModel, model: Model, events: Events) -> Inputs:
    request, left_out, is_encoded = events.request, events.left_out, given.encode is not None
    # A model that does not name its columns gets the probes' inputs, unless those are parts of its arrays.
    is_shared = (is_encoded or model.names is None) and not as_names(given.model_inputs)
    inputs, exclude = (request.inputs, request.exclude) if is_shared else (given.model_inputs, None)
    if is_shared and has_shaped_rows(events) and not takes_whole_arrays(events, inputs, exclude):
        inputs = exclude = None
    table = model_inputs(model, events, inputs, exclude, _OPTION, encoded=is_encoded)
    events.left_out = left_out
    return table


def _in_order(found: Outputs, own: Sequence[Any] | None, classes: Any, sample: Sample) -> tuple[list[int], Frozen]:
    """Which of the model's classes each of the sample's is, and its scores in the sample's order."""
    try:
        positions = class_positions(sample.classes, found.count, own, as_names(classes, positions=False))
    except AmbiguousClassesError:
        if found.count > 2:
            raise
        # Between two classes the order only decides which way up the AUC is.
        ranking = found.ranking()[sample.order].astype(np.float64)
        frozen = from_score(replace(sample, score=Feature("score", ranking)))
        return [0, 1] if np.array_equal(frozen.probe.scores[0], ranking) else [1, 0], frozen
    logits = _logits(found, positions)[:, sample.order]
    score = Feature("score", logits[0]) if len(logits) == 1 else None
    if score and weighted_auc(score.values, sample.labels == 1, sample.weights) < 0.4:
        raise InputError(
            f"the model ranks the classes backwards; list {listing(sample.classes)} in the order of its outputs "
            "with --classes, or check that it gets its inputs in the order of its training"
        )
    return positions, Frozen(replace(sample, score=score), FrozenProbe(logits), [Note("frozen-score", _UNSEEN)])


def with_shortfall(
    frozen: Frozen | None, baseline: Row, notes: Sequence[Note], summary: Sequence[str]
) -> tuple[list[Note], list[str]]:
    """The warnings and the summary. The study's own probes can find what was beyond the quick one."""
    found, own, best = frozen.shortfall if frozen else None, baseline.frozen, baseline.best
    if frozen and frozen.sees_all and not found and own and own.auc and best.auc:
        is_far = is_far_below(own.auc, best.auc, math.hypot(own.error or 0, best.error or 0))
        found = Shortfall("auc", own.auc, best.auc) if is_far else None
    return leading_with(found, _OPTION, notes, summary)


def _kind(kind: str, raw: Array, classes: int) -> str:
    kind = recognised(raw) if kind == UNKNOWN else kind
    if raw.ndim == 1 and (classes > 2 or raw.dtype == object):
        raise InputError(
            f"planing needs the model's score for each of the {classes} classes, and it gives one value a row"
        )
    kind = SCORES if kind in (LABELS, VALUES) else kind
    check_kind(kind, raw)
    return kind


def _logits(found: Outputs, positions: Sequence[int]) -> Array:
    """A line for each of the sample's classes or, for two, one line that is higher for the second."""
    if found.count == 2:
        return found.ranking()[None].astype(np.float64) * (1 if positions[1] else -1)
    logits = found.log_probabilities(floor=1e-300).T[list(positions)]
    return np.diff(logits, axis=0) if len(logits) == 2 else logits


def facing_up(auc: Auc) -> Auc:
    """A trained probe below 0.5 has found nothing, but a frozen one has: its score still depends on the class."""
    return auc if auc.value >= 0.5 else replace(auc, value=1 - auc.value, raw=1 - auc.raw)


def frozen_verdict(readings: Sequence[Reading], checked: Checked, tolerance: float, sibling_tests: int) -> Verdict:
    """From the score as it is, and as a probe reads it beside the planed variables."""
    own = [reading for reading in readings if reading.probe == FROZEN]
    # Little is learned, so the number of inputs does not matter. The score as it is, is tested on both sides.
    tests = max(len(readings) + len(own), 1) * sibling_tests

    def judged(some: Sequence[Reading]) -> Verdict:
        named = (
            replace(each, probe=FROZEN, auc=facing_up(each.auc) if each.probe == FROZEN else each.auc) for each in some
        )
        return judge(list(named), checked.auc, checked.fewest, tolerance, 1, tests, checked.hole)

    verdict = judged(readings)
    if verdict.cause is Cause.NOTHING_FOUND:
        reach = (verdict.limit or 1) - 0.5
        reason = f"The model no longer separates the classes: its AUC is within {reach:.3f} of 0.5 (95% limit)."
    elif verdict.cause is Cause.AUC and judged(own).cause is Cause.AUC:
        auc = max((reading.auc.value for reading in own), key=lambda value: abs(value - 0.5))
        reason = f"The model still separates the classes{', but backwards' * (auc < 0.5)}, at an AUC of {auc:.3f}."
    elif verdict.cause is Cause.AUC:
        auc = max(reading.auc.value for reading in readings)
        reason = f"The model's score still holds an AUC of {auc:.3f}, once the planed variables are taken out of it."
        return replace(verdict, cause=Cause.HELD, reason=reason)
    else:
        reason = verdict.reason.replace("these probes can find", "the model separates").replace("model probe", "model")
    return replace(verdict, reason=reason)
