"""Really planing some variables on the search's rows, to see what is left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from planing.analyses.measure import FoldResult
from planing.analyses.plan import fold_jobs, probes_after_planing
from planing.analyses.study import Study
from planing.data.columns import Array
from planing.data.sample import Feature
from planing.probes.choice import FROZEN
from planing.runtime.graph import Job
from planing.stats.auc import Auc, FoldAuc, combine, paired_error
from planing.stats.verdict import FEWEST_EVENTS, TRAINING_NOISE, is_significant
from planing.stats.weights import effective_size
from planing.weighting.crossfit import Weighted, weigh_for_probes


@dataclass(frozen=True)
class Trial:
    variables: tuple[Feature, ...]
    weights: Array
    left: Auc | None
    """Of the best probe. None where the classes no longer overlap."""
    terms: FoldAuc | None
    remains: bool

    def exceeds(self, other: Trial, errors: float = 2.0) -> bool:
        """Whether this leaves more than the other, beyond their errors."""
        if self.left is None or self.terms is None:
            return False
        if other.left is None or other.terms is None:
            return self.remains
        is_paired = len(self.terms.raw_terms) == len(other.terms.raw_terms)
        error = paired_error([self.terms], [other.terms]) if is_paired else np.hypot(self.left.error, other.left.error)
        return bool(max(self.left.value, 0.5) - max(other.left.value, 0.5) > errors * np.hypot(error, TRAINING_NOISE))


def trial_job(study: Study, variables: Sequence[Feature]) -> Job:
    """With a frozen model, what is left is what its score holds beyond the variables."""
    weighted = Job(weigh_for_probes, study.problem(tuple(variables), 0), study.scheme(len(variables)))
    (fold,) = fold_jobs(study, "", study.sample.inputs, [weighted], probes_after_planing(study, tuple(variables)))
    return Job(_trial, weighted, fold)


def _trial(weighted: Weighted, result: FoldResult) -> Trial:
    problem, test = weighted.problem, weighted.problem.fold.test
    counts = [effective_size(problem.weights[test[problem.labels[test] == label]]) for label in range(problem.classes)]
    shared = 1.0 if weighted.overlap is None else problem.classes * float(weighted.overlap.mean())
    if not result.readings or (shared < 0.15 and min(min(counts), 10 * shared * len(test)) < FEWEST_EVENTS / 3):
        return Trial(problem.features, problem.weights, None, None, remains=False)
    aucs = {key: combine([reading.auc], planed=True) for key, reading in result.readings.items()}
    best = max(aucs, key=lambda key: aucs[key].value)
    # A frozen model's score still depends on the class if it ranks them backwards.
    own = [replace(auc, value=0.5 + abs(auc.value - 0.5)) for key, auc in aucs.items() if key[0] == FROZEN]
    remains = any(is_significant(auc, len(aucs)) for auc in (*own, *aucs.values()))
    return Trial(problem.features, problem.weights, aucs[best], result.readings[best].auc, remains)
