"""With more than two classes, `explained` must also hold for each pair on its own.

Joint weights cover only the region that all classes share. Two of them can share more, and differ there.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planing.analyses.plan import planed_job
from planing.analyses.study import Study
from planing.data.folds import Fold
from planing.probes.choice import FROZEN, FrozenProbe
from planing.results.rows import ProbeResult, Row
from planing.runtime.graph import Job
from planing.runtime.jobs import run
from planing.stats.auc import Pair
from planing.stats.verdict import EXPLAINED, REMAINS


def confirmed_by_pairs(study: Study, rows: Sequence[Row], progress: bool | None) -> list[Row]:
    pairs = list(itertools.combinations(range(len(study.sample.classes)), 2))
    doubted = [row for row in rows if _is_doubted(row) and len(pairs) > 1]
    if not doubted:
        return list(rows)
    studies = [_pair_study(study, pair, len(pairs)) for pair in pairs]
    jobs = [Job(_revised, row, [planed_job(each, "each", row.variables) for each in studies]) for row in doubted]
    revised = iter(run(jobs, progress=progress))
    return [next(revised) if _is_doubted(row) else row for row in rows]


def _is_doubted(row: Row) -> bool:
    return EXPLAINED in (row.verdict, *(probe.verdict for probe in row.probes.values()))


def _pair_study(study: Study, pair: Pair, pairs: int) -> Study:
    is_member = np.isin(study.sample.labels, pair)
    position = np.cumsum(is_member) - 1
    folds = [Fold(*(position[rows[is_member[rows]]] for rows in (f.train, f.validation, f.test))) for f in study.folds]
    probes = {name: p.of_pair(pair, is_member) if isinstance(p, FrozenProbe) else p for name, p in study.probes.items()}
    return replace(
        study,
        sample=study.sample.of_classes(pair),
        probes=probes,
        folds=folds,
        reference="overlap",
        sibling_tests=pairs * study.sibling_tests,
        is_streamed=False,
    )


def _revised(row: Row, pair_rows: Sequence[Row]) -> Row:
    revised = _with_worst_pair(row, pair_rows) if row.verdict == EXPLAINED else row
    if FROZEN not in row.probes:
        return revised
    own = row.probes[FROZEN]
    dissenting = [other for other in pair_rows if other.probes[FROZEN].verdict != EXPLAINED]
    if own.verdict == EXPLAINED and dissenting:
        worst = max(
            dissenting, key=lambda other: (other.probes[FROZEN].verdict == REMAINS, other.probes[FROZEN].auc or 0)
        )
        own = _merged(own, worst.probes[FROZEN])
        own = replace(own, reason=_on_their_own(worst, own.reason))
    return replace(revised, probes=revised.probes | {FROZEN: own})


def _merged(joint: ProbeResult, alone: ProbeResult) -> ProbeResult:
    """A probe's result on one pair, with its other pairs from the joint study."""
    if not alone.pairs:
        return replace(joint, verdict=alone.verdict, cause=alone.cause, reason=alone.reason, limit=alone.limit)
    return replace(alone, pairs=[alone.pairs[0] if p.classes == alone.pairs[0].classes else p for p in joint.pairs])


def _on_their_own(pair_row: Row, reason: str | None) -> str:
    return f"With {' and '.join(pair_row.effective_events)} planed on their own: {reason}"


def _with_worst_pair(row: Row, pair_rows: Sequence[Row]) -> Row:
    dissenting = [other for other in pair_rows if other.verdict != EXPLAINED]
    if not dissenting:
        return row
    worst = max(dissenting, key=lambda other: (other.verdict == REMAINS, other.best.auc or 0))
    return replace(
        row,
        probes={name: _merged(own, worst.probes[name]) for name, own in row.probes.items()},
        verdict=worst.verdict,
        reason=_on_their_own(worst, worst.reason),
        limit=worst.limit,
        cause=worst.cause,
        nonlinear_gain=worst.nonlinear_gain,
        unused=worst.unused,
        correlations=worst.correlations,
        logit_density=None,
    )
