"""One planed row on a problem with a known answer, beside the true AUCs of the probes that it trained."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from planing.analyses.plan import planed_job
from planing.analyses.study import Study
from planing.data.columns import Array
from planing.data.folds import make_fold
from planing.data.loading import Events, Request
from planing.probes.choice import BUILT_IN
from planing.probes.problem import Probe, Problem
from planing.runtime.jobs import run
from planing.runtime.seeds import derive
from planing.stats.auc import weighted_auc
from planing.stats.verdict import TOLERANCE
from studies.problems import INPUTS, KnownAnswer


@dataclass
class Audited:
    """A probe that also scores an exactly planed population, which tells what its AUC really is."""

    probe: Probe
    population: dict[str, Array]
    truths: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.is_random, self.is_smooth = self.probe.is_random, self.probe.is_smooth

    def logits(self, problem: Problem, repeats: Sequence[int]) -> Array:
        label, tested = self.population["label"], len(problem.fold.test)
        features = tuple(replace(f, values=np.r_[f.values, self.population[f.name]]) for f in problem.features)
        fold = replace(problem.fold, test=np.r_[problem.fold.test, len(problem.labels) + np.arange(len(label))])
        logits = self.probe.logits(replace(problem, features=features, fold=fold), repeats)
        self.truths.append(weighted_auc(logits[0, 1, tested:] - logits[0, 0, tested:], label == 1, np.ones(len(label))))
        return logits[..., :tested]


def trial(answer: KnownAnswer, rows: int, variant: str, repeat: int) -> dict[str, Any]:
    seed = derive(repeat, answer, rows, variant) % 2**31
    rng = np.random.default_rng(seed)
    request = Request(label="label", weight="weight", group="event" if variant == "groups" else None, inputs=INPUTS)
    sample = Events(answer.sample(rows, variant, rng), request).sample(["v"], seed=seed, folds=5)
    population = answer.planed_population(max(2000, rows // 20), rng)
    probes = {name: Audited(probe, population) for name, probe in BUILT_IN.items()}
    folds = [make_fold(sample.slots, index, 5) for index in range(5)]
    study = Study(sample, dict(probes), folds, 5, 1, "learned", "overlap", None, TOLERANCE, False, seed)
    (row,) = run([planed_job(study, "each", ["v"])], progress=False)
    return {
        "auc": answer.auc,
        "shape": answer.shape,
        "rows": rows,
        "variant": variant,
        "repeat": repeat,
        "verdict": row.verdict,
        "limit": row.limit,
        "reason": row.reason,
        "closure": row.closure.auc,
        "probes": {
            name: {
                "auc": found.auc,
                "raw": found.raw_auc,
                "error": found.error,
                "truth": float(np.mean(probes[name].truths)),
            }
            for name, found in row.probes.items()
        },
    }
