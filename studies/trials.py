"""One planed row on a problem with a known answer, beside the true AUCs of the probes that it trained."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from planing.analyses.discover import held_out_study
from planing.analyses.plan import plan_rows
from planing.analyses.streamed import on_all_events
from planing.data.columns import Array
from planing.data.folds import make_fold
from planing.data.loading import Events, Request
from planing.data.sample import Feature, with_levels
from planing.probes.choice import BUILT_IN
from planing.probes.problem import Problem
from planing.probes.trained import Predictor, TrainedProbe, logits_of
from planing.runtime.jobs import run
from planing.runtime.seeds import derive
from planing.stats.auc import weighted_auc
from planing.stats.verdict import TOLERANCE
from studies.problems import INPUTS, KnownAnswer


@dataclass
class Audited(TrainedProbe):
    """A probe that also scores an exactly planed population, which tells what its AUC really is."""

    probe: Any
    population: dict[str, Feature]
    label: Array
    truths: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.is_random, self.is_smooth = self.probe.is_random, self.probe.is_smooth

    def fit(self, problem: Problem, repeats: Sequence[int]) -> Predictor:
        label, predictor = self.label, self.probe.fit(problem, repeats)
        features = [feature.among(self.population) for feature in problem.features]
        (logits,) = logits_of(predictor, features, np.arange(len(label)))
        self.truths.append(weighted_auc(logits[1] - logits[0], label == 1, np.ones(len(label))))
        return predictor


def trial(answer: KnownAnswer, rows: int, variant: str, repeat: int, fitted: int | None = None) -> dict[str, Any]:
    """With `fitted`, the other rows are streamed."""
    seed = derive(repeat, answer, rows, variant, *([fitted] if fitted else [])) % 2**31
    rng = np.random.default_rng(seed)
    group, categorical = "event" if variant == "groups" else None, "v" if variant == "categories" else None
    request = Request(label="label", weight="weight", group=group, inputs=INPUTS, categorical=categorical)
    events = Events(answer.sample(rows, variant, rng), request, variables="v", fit_events=fitted, seed=seed)
    sample = events.sample(["v"], seed=seed, folds=5)
    population = answer.planed_population(max(2000, rows // 20), variant, rows, rng)
    known = {each.name: with_levels(each.name, population[each.name], each.levels) for each in sample.inputs}
    probes = {name: Audited(probe, known, population["label"]) for name, probe in BUILT_IN.items()}
    study = held_out_study(sample, dict(probes), TOLERANCE, seed)
    if variant != "discover":
        folds = [make_fold(sample.slots, index, 5) for index in range(5)]
        study = replace(study, folds=folds, fold_count=5, sibling_tests=1, is_streamed=bool(fitted))
    found = run(plan_rows(study, [], [["v"]])[1:], progress=False)
    (row,) = on_all_events(study, events, found, events.definitions, False).rows
    return {
        "auc": answer.auc,
        "shape": answer.shape,
        "rows": rows,
        "fitted": fitted,
        "variant": variant,
        "repeat": repeat,
        "verdict": row.verdict,
        "limit": row.limit,
        "reason": row.reason,
        "closure": row.closure.passed,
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
