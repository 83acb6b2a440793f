"""A model against what can be learned from the same rows, and whether it is better in the way of a memory.

That is what a model looks like on its own training rows, where every input that it has memorised seems to be used.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planing.corruption.judge import Judge
from planing.corruption.modes import Nudge
from planing.corruption.rows import ScoredRows
from planing.corruption.testbed import Testbed
from planing.data.columns import Array
from planing.data.folds import make_fold
from planing.data.hashing import content_key
from planing.data.inputs import Inputs
from planing.data.sample import Feature, by_content
from planing.models.base import LABELS
from planing.probes.linear import LinearProbe, fit_linear_mean
from planing.probes.problem import Problem
from planing.probes.trained import Predictor, logits_of
from planing.stats.metrics import METRICS, Metric, Scored, Truth

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 200, 24_000, 3_000_000
_MOST_INPUTS, _MOST_CLASSES = 1000, 12
FOLDS = 4
_SMALLEST_GAP = 0.02
_SOME, _MOST = 0.1, 0.75
"""Of what the probe lacks of a perfect score. A model that had more rows to learn from can make up some of it."""
_NUDGE, _ROUGH = 0.03, 0.1
_MANY_VALUES = 50


@dataclass(frozen=True)
class Comparison:
    metric: str
    model: float
    probe: float
    gap_error: float
    passed: bool


def compare_with_a_probe(testbed: Testbed, slots: Array, cells: Array, seed: int) -> Comparison | None:
    """On the inputs in `cells`. None where a quick probe could not be expected to come near any good model."""
    inputs = testbed.rows.inputs
    if any(len(field.shape) > 1 for field in inputs.fields) or not len(cells):
        return None
    rows = first_rows(testbed.rows, testbed.judge, slots, min(_MOST_ROWS, _MOST_CELLS // len(cells)))
    # On many rows, one fold shows a gap that matters.
    folds = 1 if len(rows) > _MOST_ROWS / 3 else FOLDS
    best = None
    for best in comparisons(testbed.rows, testbed.judge, slots, rows, cells, folds, seed):
        if best.passed:
            break
    if best is None or best.passed or _exceeds(best, _MOST):
        return best
    measured = cells[[len(np.unique(_feature(inputs, int(cell), rows).values)) > _MANY_VALUES for cell in cells]]
    own_rows = testbed.subset(rows, testbed.rows.weights[rows], 1)
    own_rows = replace(own_rows, judge=replace(own_rows.judge, metric=METRICS[best.metric]))
    rough, error = _roughness(own_rows, measured, seed)
    return replace(best, passed=rough < max(_ROUGH * (best.model - best.probe), 3 * error))


def first_rows(scored: ScoredRows, judge: Judge, slots: Array, most: int) -> Array:
    """An equal share for each class."""
    return scored.order[slots[scored.order] < most // class_count(judge)]


def class_count(judge: Judge) -> int:
    return 1 if judge.classes is None else int(judge.classes.max()) + 1


def standard_metric(judge: Judge) -> Metric:
    return METRICS["r2" if judge.classes is None else "balanced_accuracy" if judge.clean.kind == LABELS else "auc"]


def comparisons(
    scored: ScoredRows,
    judge: Judge,
    slots: Array,
    rows: Array,
    cells: Array,
    folds: int,
    seed: int,
    kinds: Sequence[str] = ("linear", "trees", "deep"),
) -> Iterator[Comparison]:
    """With the best so far of ever dearer probes, each of which is trained only when it is asked for."""
    classes, metric = class_count(judge), standard_metric(judge)
    if len(cells) > _MOST_INPUTS or len(slots) < _FEWEST_ROWS or classes > _MOST_CLASSES or judge.truth.ndim > 1:
        return
    judge, weights, units = judge.subset(rows), scored.weights[rows], scored.units[rows]
    labels = np.zeros(len(rows), np.int16) if judge.classes is None else judge.classes
    target = judge.truth if judge.classes is None else None
    features = by_content(_feature(scored.inputs, int(cell), rows) for cell in cells)
    splits = [make_fold(slots[rows], index, FOLDS) for index in range(folds)]
    problems = [Problem(features, labels, classes, weights, fold, seed, units) for fold in splits]
    tested = np.concatenate([fold.test for fold in splits])
    totals = np.bincount(labels[tested], weights[tested], classes)
    if not all(each.is_trainable for each in problems) or (totals <= 0).any():
        return
    judge = judge.subset(tested)
    own = metric.scorer(judge.truth_with(weights[tested]))(judge.prediction(judge.clean.raw, metric))
    scorer = metric.scorer(Truth(labels[tested] if target is None else judge.truth, judge.classes, weights[tested]))
    best = None
    for predictions in _predictions(problems, target, metric.name, kinds):
        found = _compared(metric.name, own, scorer(predictions), units[tested])
        best = found if best is None or found.probe > best.probe else best
        yield best


def _roughness(testbed: Testbed, cells: Array, seed: int) -> tuple[float, float]:
    """What a small nudge costs beyond what it would a smooth function, for which twice the nudge costs four times."""
    small, large = (replace(testbed, mode=Nudge(n * _NUDGE, seed)).measure("every input", cells) for n in (1, 2))
    return small.drop - large.drop / 4, small.drop_error


def _exceeds(found: Comparison, share: float) -> bool:
    return found.model - found.probe > max(_SMALLEST_GAP, share * (1 - found.probe)) + 2 * found.gap_error


def _feature(inputs: Inputs, cell: int, rows: Array) -> Feature:
    field, position = inputs.locate(cell)
    values = field.cell(position)[rows].astype(np.float64)
    values[np.isinf(values)] = np.nan
    levels = None if field.levels is None else tuple(map(str, field.levels))
    return Feature(f"c{cell}", values, levels, content_key(values))


def _predictions(
    problems: Sequence[Problem], target: Array | None, metric: str, kinds: Sequence[str]
) -> Iterator[Array]:
    for kind in kinds:
        if target is not None:
            centre, scale = target.mean(), target.std() or 1.0
            fits = (_fitted_mean(kind, each, (target - centre) / scale) for each in problems)
            found = [fit.outputs(p.features, p.fold.test)[0, 0] for fit, p in zip(fits, problems, strict=True)]
            yield np.concatenate(found) * scale + centre
            continue
        logits = np.hstack([logits_of(_fitted(kind, each), each.features, each.fold.test)[0] for each in problems])
        if metric == "balanced_accuracy":
            yield logits.argmax(axis=0)
        else:
            yield logits[1] - logits[0] if len(logits) == 2 else (logits - np.logaddexp.reduce(logits)).T


def _fitted(kind: str, problem: Problem) -> Predictor:
    if kind == "linear":
        return LinearProbe().fit(problem, (0,))
    if kind == "trees":
        from planing.probes.trees import TreeProbe

        return TreeProbe().fit(problem, (0,))
    from planing.probes.deep import DeepProbe

    return DeepProbe(effort=2).fit(problem, (0,))


def _fitted_mean(kind: str, problem: Problem, target: Array) -> Predictor:
    problem = replace(problem, weights=np.abs(problem.weights))
    if kind == "linear":
        return fit_linear_mean(problem, target)
    if kind == "trees":
        from planing.probes.trees import fit_tree_mean

        return fit_tree_mean(problem, target)
    from planing.probes.deep import fit_network_mean

    return fit_network_mean(problem, target[None].astype(np.float32), effort=3)


def paired_error(one: Scored, other: Scored, units: Array) -> float:
    return float(np.linalg.norm(np.bincount(units, one.terms - other.terms)))


def _compared(metric: str, own: Scored, probe: Scored, units: Array) -> Comparison:
    found = Comparison(metric, own.value, probe.value, paired_error(own, probe, units), passed=True)
    return replace(found, passed=not _exceeds(found, _SOME))
