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
from planing.results.rows import Row
from planing.runtime.jobs import Job, run
from planing.stats.auc import Pair
from planing.stats.verdict import EXPLAINED, REMAINS


def confirmed_by_pairs(study: Study, rows: Sequence[Row], progress: bool | None) -> list[Row]:
    pairs = list(itertools.combinations(range(len(study.sample.classes)), 2))
    doubted = [row for row in rows if row.verdict == EXPLAINED and len(pairs) > 1]
    if not doubted:
        return list(rows)
    studies = [_pair_study(study, pair, len(pairs)) for pair in pairs]
    jobs = [Job(_revised, row, [planed_job(each, "each", row.variables) for each in studies]) for row in doubted]
    revised = iter(run(jobs, progress=progress))
    return [next(revised) if row.verdict == EXPLAINED else row for row in rows]


def _pair_study(study: Study, pair: Pair, pairs: int) -> Study:
    is_member = np.isin(study.sample.labels, pair)
    position = np.cumsum(is_member) - 1
    folds = [Fold(*(position[rows[is_member[rows]]] for rows in (f.train, f.validation, f.test))) for f in study.folds]
    return replace(study, sample=study.sample.of_classes(pair), folds=folds, reference="overlap", sibling_tests=pairs)


def _revised(row: Row, pair_rows: Sequence[Row]) -> Row:
    dissenting = [other for other in pair_rows if other.verdict != EXPLAINED]
    if not dissenting:
        return row
    worst = max(dissenting, key=lambda other: (other.verdict == REMAINS, other.best.auc or 0))
    probes = dict(row.probes)
    for name, own in worst.probes.items():
        if own.pairs:
            pairs = [own.pairs[0] if pair.classes == own.pairs[0].classes else pair for pair in probes[name].pairs]
            probes[name] = replace(own, pairs=pairs)
    return replace(
        row,
        probes=probes,
        verdict=worst.verdict,
        reason=f"With {' and '.join(worst.effective_events)} planed on their own: {worst.reason}",
        limit=worst.limit,
        nonlinear_gain=worst.nonlinear_gain,
        correlations=worst.correlations,
        logit_density=None,
    )
