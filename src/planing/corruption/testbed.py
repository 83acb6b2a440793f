"""Scoring a model on corrupted rows, paired with the clean ones."""

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from joblib import cpu_count

from planing.corruption.fixed import Fixed
from planing.corruption.judge import Judge
from planing.corruption.modes import CANCELLING, Draw, Mode, corrupted
from planing.corruption.own_metric import BLOCKS
from planing.corruption.realism import Realism, Unlike
from planing.corruption.rows import ScoredRows
from planing.data.columns import Array
from planing.models.base import UNKNOWN, Model
from planing.models.outputs import check_kind
from planing.models.precision import as_on_this_machine
from planing.models.running import Runner
from planing.runtime.errors import InputError
from planing.runtime.graph import Job
from planing.runtime.jobs import on_cluster, run
from planing.stats.metrics import Scored, Scorer, Truth
from planing.stats.paired import Tally
from planing.stats.verdict import NOTABLY_UNREAL

_OUTPUTS_AT_ONCE = 2**20
_OUTPUTS_SIDE_BY_SIDE = 4_200_000
"""Each experiment under way holds several numbers for each output, so this bounds the memory."""
_FEWEST_SHARED_ROWS, _FEWEST_SHARED_CELLS = 5000, 400_000
"""On fewer of both the time goes to Python, which threads cannot share."""


@dataclass(frozen=True)
class Measurement:
    score: float
    error: float
    drop: float
    """Positive is worse, whichever way the metric runs."""
    drop_error: float
    agreement: float
    unrealistic: float | None = None
    realistic_drop: float | None = None
    realistic_error: float | None = None


@dataclass(frozen=True)
class Testbed:
    runner: Runner
    judge: Judge
    rows: ScoredRows
    fixed: Fixed
    mode: Mode
    repeats: int

    def subset(self, rows: Array, weights: Array, enough: int) -> Testbed:
        """With only as many draws as give about `enough` corrupted rows."""
        repeats = min(self.repeats, max(round(enough / len(rows)), 1))
        return replace(self, judge=self.judge.subset(rows), rows=self.rows.subset(rows, weights), repeats=repeats)

    def of_outputs(self, raw: Array) -> Measurement:
        account = _Account(self)
        account.add(raw, None)
        return account.measurement()

    def each[Item, Found](
        self, function: Callable[[Item], Found], items: Sequence[Item], done: Callable[[str], None] = lambda _: None
    ) -> list[Found]:
        """On the cluster; or side by side if the model allows that and it pays; or else in turn on this thread."""
        if on_cluster():
            call = as_on_this_machine(functools.partial(_while_frozen, self.runner.model, function))
            return run([Job(operator.call, call, item, title="corrupting") for item in items], progress=done)
        workers = _OUTPUTS_SIDE_BY_SIDE // self.judge.clean.raw.size
        rows, inputs = len(self.rows), len(self.rows.inputs.names)
        is_large = rows >= _FEWEST_SHARED_ROWS or rows * inputs >= _FEWEST_SHARED_CELLS
        is_worthwhile = is_large and workers > 1 and len(items) >= min(workers, cpu_count())
        if self.runner.model.is_thread_safe and is_worthwhile and self.blocks is None:
            jobs = [Job(functools.partial(function, item), title="corrupting") for item in items]
            return run(jobs, progress=done, most_workers=workers)
        found = []
        for item in items:
            found.append(function(item))
            done("corrupting")
        return found

    def measure(self, title: str, cells: Array, realism: Realism | None = None) -> Measurement:
        cells = self.fixed.free(cells)
        if not len(cells):
            return self.of_outputs(self.judge.clean.raw)
        account, state = _Account(self), f" with {title} corrupted"
        draws = self.mode.draws(self.rows, cells, self.repeats)
        while some := list(itertools.islice(draws, max(_OUTPUTS_AT_ONCE // self.judge.clean.raw.size, 1))):
            batches_of = corrupted(self.rows, self.fixed, cells, [d.source for d in some], lend=self.runner.lends)
            if realism and not account.change_terms.draws:
                account.unlike = realism.unlike(cells, batches_of)
            for raw, draw in zip(
                self.runner.predict(self.judge.call, len(self.rows), batches_of, state), some, strict=True
            ):
                self._check(raw, state)
                account.add(raw, draw)
        return account.measurement()

    def _check(self, raw: Array, state: str) -> None:
        clean = self.judge.clean
        if raw.shape != clean.raw.shape:
            raise InputError(f"the model's outputs have the shape {clean.raw.shape}, but {raw.shape}{state}")
        if self.judge.call == UNKNOWN:
            check_kind(clean.kind, raw, state)

    @cached_property
    def blocks(self) -> Array | None:
        """For a metric that has no term for each row."""
        return (self.rows.units // 2 % BLOCKS).astype(np.int8) if self.judge.metric.is_own else None

    @cached_property
    def baseline(self) -> _Baseline:
        return _Baseline(self, None)

    def baseline_for(self, draw: Draw | None) -> _Baseline:
        """The clean score under the same weights and blocks as a draw, so that an unused input drops by exactly 0."""
        if draw is None or (draw.signs is None and (self.blocks is None or draw.donors is None)):
            return self.baseline
        if draw.number is None or self.blocks is None:
            return _Baseline(self, draw)
        if draw.number not in self._baselines:
            self._baselines[draw.number] = _Baseline(self, draw)
        return self._baselines[draw.number]

    @cached_property
    def _baselines(self) -> dict[int, _Baseline]:
        return {}


def _while_frozen[Item, Found](model: Model, function: Callable[[Item], Found], item: Item) -> Found:
    with model.frozen():
        return function(item)


class _Baseline:
    def __init__(self, testbed: Testbed, draw: Draw | None) -> None:
        judge, weights, blocks = testbed.judge, testbed.rows.weights, testbed.blocks
        if draw and draw.signs is not None:
            weights = weights * draw.signs
            totals = weights.sum() if judge.classes is None else np.bincount(judge.classes, weights)
            if np.any(totals <= 0):
                raise InputError(CANCELLING)
        roles = (
            () if blocks is None else (blocks,) if not draw or draw.donors is None else (blocks, blocks[draw.donors])
        )
        self.scorer: Scorer = judge.metric.scorer(judge.truth_with(weights, roles))
        self.clean: Scored = self.scorer(judge.prediction(judge.clean.raw, judge.metric))
        if draw and draw.signs is not None:
            # In a jackknife, the same rows must leave with each block as in the draw.
            unsigned = judge.metric.scorer(judge.truth_with(testbed.rows.weights, roles)) if roles else None
            found = unsigned(judge.prediction(judge.clean.raw, judge.metric)) if unsigned else testbed.baseline.clean
            self.unsigned_terms: Array = found.terms
        before = judge.prediction(judge.clean.raw, judge.agreement)
        self.agreement: Callable[[Array], float]
        if judge.agreement.form == "decisions":
            total = weights.sum()
            self.agreement = lambda after: 1 - weights.compress(after != before).sum() / total
        else:
            concordance = judge.agreement.scorer(Truth(before, None, weights))
            self.agreement = lambda after: concordance(after).value


class _Account:
    """One experiment's draws so far."""

    def __init__(self, testbed: Testbed) -> None:
        self.testbed = testbed
        self.change = self.agreement = 0.0
        self.score_terms, self.change_terms = Tally(), Tally()
        self.unlike: Unlike | None = None
        """In the first draw."""
        self.shift: tuple[float, float] | None = None

    def add(self, raw: Array, draw: Draw | None) -> None:
        testbed, judge = self.testbed, self.testbed.judge
        baseline = testbed.baseline_for(draw)
        scored = baseline.scorer(judge.prediction(raw, judge.metric))
        self.change += scored.value - baseline.clean.value
        self.agreement += baseline.agreement(judge.prediction(raw, judge.agreement))
        donors = draw.donors if draw and testbed.blocks is None else None
        changes = scored.terms - baseline.clean.terms
        if (
            self.unlike
            and self.unlike.share > NOTABLY_UNREAL
            and testbed.blocks is None
            and not self.change_terms.draws
        ):
            self.shift = self.unlike.shift(changes)
        self.change_terms.add(changes, donors)
        # Only a donor's sign makes the draw's clean score another than the study's.
        is_signed = draw is not None and draw.signs is not None
        self.score_terms.add(baseline.unsigned_terms + changes if is_signed else scored.terms, donors)

    def measurement(self) -> Measurement:
        testbed, draws = self.testbed, self.change_terms.draws
        units, freedom = (testbed.rows.shared_units, None) if testbed.blocks is None else (None, BLOCKS - 1)
        change = self.change / draws
        sign, error = (
            -1 if testbed.judge.metric.higher_is_better else 1,
            self.change_terms.error(units, freedom=freedom),
        )
        return Measurement(
            score=testbed.baseline.clean.value + change,
            error=self.score_terms.error(units, freedom=freedom),
            drop=sign * change + 0.0,
            drop_error=error,
            agreement=float(np.clip(self.agreement / draws, -1, 1)),
            unrealistic=self.unlike.share if self.unlike else None,
            realistic_drop=sign * (change + self.shift[0]) if self.shift else None,
            realistic_error=float(np.hypot(error, self.shift[1])) if self.shift else None,
        )
