"""Whether a model is so much worse than a quick probe that it may not be getting its inputs as it did in training."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from planing.corruption.judge import Judge
from planing.corruption.quick_probe import (
    FOLDS,
    Comparison,
    class_count,
    comparisons,
    first_rows,
    paired_error,
    standard_metric,
)
from planing.corruption.rows import ScoredRows
from planing.data.columns import Array
from planing.data.inputs import Batch, Inputs
from planing.models.running import Runner
from planing.runtime.errors import InputError
from planing.stats.metrics import Scored

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 6000, 2000, 120_000
_SMALLEST_GAP = 0.02
_FAR = 0.5
"""The share of the probe's lead over chance that the model lacks."""
_LEVEL = 0.04
"""Of the model's lead."""
_EXCHANGED_ROWS, _FEWEST_EXCHANGED_ROWS, _MOST_PREDICTIONS = 2000, 400, 500_000
_CERTAINLY = 4
"""Errors, for the best of hundreds of pairs."""


@dataclass(frozen=True)
class Exchange:
    names: tuple[str, str]
    gain: float


@dataclass(frozen=True)
class Shortfall:
    metric: str
    model: float
    probe: float
    exchange: Exchange | None = None
    """Two inputs that serve the model better in each other's place."""


def is_far_below(model: float, probe: float, error: float, chance: float = 0.5) -> bool:
    return probe - model > max(_SMALLEST_GAP, _FAR * (probe - chance)) + 2.5 * error


def find_shortfall(
    runner: Runner,
    judge: Judge,
    scored: ScoredRows,
    slots: Array,
    seed: int,
    known: Comparison | None = None,
    *,
    has_fixed_cells: bool = False,
) -> Shortfall | None:
    """A smaller gap is common among honest models, so it counts only if exchanging two inputs narrows it.

    `known` is a comparison that has been made already, which takes the place of that with a linear probe.
    """
    cells = np.arange(len(scored.inputs.names))
    rows = first_rows(scored, judge, slots, int(np.clip(_MOST_CELLS // len(cells), _FEWEST_ROWS, _MOST_ROWS)))
    compared = functools.partial(comparisons, scored, judge, slots, rows, cells, seed=seed)
    linear = [known] if known else compared(1 if len(rows) >= _FEWEST_ROWS else FOLDS, kinds=["linear"])
    may_exchange = not (runner.has_names or has_fixed_cells)
    for found in itertools.chain(linear, compared(1, kinds=["trees"])):
        chance = {"auc": 0.5, "r2": 0.0}.get(found.metric, 1 / class_count(judge))
        gap, exchange = found.probe - found.model, None
        if may_exchange and gap > _SMALLEST_GAP + found.gap_error:
            exchange, may_exchange = _best_exchange(runner, judge, scored, slots), False
        if exchange or is_far_below(found.model, found.probe, found.gap_error, chance):
            return Shortfall(found.metric, found.model, found.probe, exchange)
        # Trees cost several times what a linear probe does. A fault would hardly leave a model level with that probe.
        is_level = abs(gap) < _LEVEL * (found.model - chance)
        if is_level or not (may_exchange or is_far_below(found.model, 1, 0, chance)):
            break
    return None


def _best_exchange(runner: Runner, judge: Judge, scored: ScoredRows, slots: Array) -> Exchange | None:
    inputs, metric = scored.inputs, standard_metric(judge)
    numbers = [cell for cell in range(len(inputs.names)) if inputs.locate(cell)[0].levels is None]
    most = min(_EXCHANGED_ROWS, 2 * _MOST_PREDICTIONS // max(len(numbers) * (len(numbers) - 1), 1))
    if most < _FEWEST_EXCHANGED_ROWS or any(len(field.shape) > 1 for field in inputs.fields):
        return None
    rows = first_rows(scored, judge, slots, most)
    judge, weights = judge.subset(rows), scored.weights[rows]
    if (np.bincount(np.zeros(len(rows), int) if judge.classes is None else judge.classes, weights) <= 0).any():
        return None
    scorer = metric.scorer(judge.truth_with(weights))

    def score(pair: tuple[int, int]) -> Scored:
        (raw,) = runner.predict(judge.call, len(rows), lambda part: [_exchanged(inputs, rows[part], *pair)])
        return scorer(judge.prediction(raw, metric))

    clean, gains = scorer(judge.prediction(judge.clean.raw, metric)), []
    for pair in itertools.combinations(numbers, 2):
        try:
            with np.errstate(all="ignore"):
                found = score(pair)
        except InputError:
            continue  # The model cannot take one in place of the other.
        gain = found.value - clean.value
        if gain > max(_SMALLEST_GAP, _CERTAINLY * paired_error(found, clean, scored.units[rows])):
            gains.append(Exchange((inputs.names[pair[0]], inputs.names[pair[1]]), gain))
    return max(gains, key=lambda each: each.gain, default=None)


def _exchanged(inputs: Inputs, rows: Array, first: int, second: int) -> Batch:
    batch = inputs.batch(rows)
    for cell, other in ((first, second), (second, first)):
        ((index, positions),) = inputs.by_field(np.array([cell]))
        values = inputs.column(other)[rows]
        batch[index] = np.array(batch[index], np.result_type(batch[index], values), order="C")
        batch[index].reshape(len(rows), -1)[:, positions[0]] = values
    return batch
