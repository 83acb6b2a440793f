"""Each process's yield, and its AUC when it is planed on its own."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from planing.analyses.measure import FoldResult, Trained, measure
from planing.analyses.study import Study
from planing.data.columns import same_level
from planing.data.sample import Feature, Sample
from planing.data.streaming import Subsample
from planing.results.rows import Estimate, ProcessAuc, Yield
from planing.stats.auc import combine
from planing.weighting.crossfit import weigh_for_probes


def yields(sample: Sample, subsample: Subsample | None = None) -> list[Yield]:
    if subsample:
        return [
            Yield(sample.process_names[process], same_level(name, sample.classes), round(count), total, variance**0.5)
            for (process, name), sums in sorted(subsample.yields.items())
            for count, total, variance in [sums.tolist()]
        ]
    found = []
    for process, name in enumerate(sample.process_names):
        rows = np.flatnonzero(sample.processes == process)
        for label in np.unique(sample.labels[rows]):
            own = rows[sample.labels[rows] == label]
            weights = sample.weights[own]
            error = np.linalg.norm(np.bincount(sample.units[own], weights))
            found.append(Yield(name, sample.classes[label], len(own), float(weights.sum()), float(error)))
    return found


def comparisons(sample: Sample) -> Iterator[tuple[int, int, int]]:
    """(process, its class, another class), for each process that is one of several in one class."""
    present = np.zeros((len(sample.process_names), len(sample.classes)), bool)
    present[sample.processes, sample.labels] = True
    for process, label in np.argwhere(present & (present.sum(axis=1) == 1)[:, None] & (present.sum(axis=0) > 1)):
        yield from ((int(process), int(label), other) for other in range(len(sample.classes)) if other != label)


def process_auc(
    study: Study, variables: tuple[Feature, ...], comparison: tuple[int, int, int], folds: list[FoldResult]
) -> ProcessAuc:
    """The row's probes on one process against another class.

    The class's weights match only the sum of its processes to the other class. Under them a process would
    still differ in the planed variables, so it gets weights of its own.
    """
    sample = study.sample
    process, label, other = comparison
    is_own = sample.processes == process
    weights = sample.weights * (is_own | (sample.labels == other))
    scheme = replace(study.scheme(len(variables)), reference="overlap", reference_class=None)
    results = []
    for index, fold in enumerate(folds):
        if fold.contests:
            problem = replace(
                study.problem(variables, index), labels=is_own.astype(np.int8), classes=2, weights=weights
            )
            logits = {name: [Trained(values[None, [other, label]])] for name, values in fold.logits.items()}
            results.append(measure(weigh_for_probes(problem, scheme), study.dealt, study.probes, logits))
    aucs = {}
    if len(results) == len(folds) and all(result.contests for result in results):
        for name in study.probes:
            auc = combine([result.readings[name, (0, 1)].auc for result in results], planed=True)
            aucs[name] = Estimate(auc.value, auc.error)
    return ProcessAuc(sample.process_names[process], sample.classes[other], aucs)
