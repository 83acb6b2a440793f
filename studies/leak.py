"""The leak test: classes that differ only in the planed variables, so the true planed AUC is 0.5.

Exits with 1 if one of our AUCs is more than 0.01 from the truth.
"""

import functools
import sys
import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier

import planing
from planing.data.columns import Array
from planing.stats.weights import effective_size
from studies.problems import leak_test
from studies.tables import print_table

ROWS = 200_000
DIMENSIONS = (1, 2, 3, 6)
WITHIN = 0.01

Weigher = Callable[[Array, Array], Array]


def independent_auc(inputs: Array, labels: Array, weights: Array, *, network: bool = True) -> float:
    """scikit-learn alone, with no correction: of its trees and its network, the AUC further from 0.5."""
    weights = weights / np.bincount(labels, weights)[labels] * len(labels) / 2
    is_test = np.random.default_rng(0).random(len(labels)) < 0.5
    judges = [HistGradientBoostingClassifier(random_state=0)]
    if network:
        judges.append(MLPClassifier((50, 50, 50), batch_size=512, max_iter=15, random_state=0))
    aucs = []
    for judge in judges:
        with warnings.catch_warnings(action="ignore"):
            judge.fit(inputs[~is_test], labels[~is_test], sample_weight=weights[~is_test])
        scores = judge.predict_proba(inputs[is_test])[:, 1]
        aucs.append(roc_auc_score(labels[is_test], scores, sample_weight=weights[is_test]))
    return max(aucs, key=lambda auc: abs(auc - 0.5))


def ours(variables: Array, labels: Array, **options: object) -> Array:
    with warnings.catch_warnings(action="ignore"):
        return planing.Planer(**options).fit_weights(variables, labels)


def papers_histogram(variables: Array, labels: Array) -> Array:
    bins = {1: 100, 2: 40, 3: 15, 6: 5}[variables.shape[1]]
    edges = [np.linspace(column.min(), column.max(), bins + 1)[1:-1] for column in variables.T]
    codes = [np.digitize(column, inner) for column, inner in zip(variables.T, edges, strict=True)]
    cells = np.ravel_multi_index([labels, *codes], [2] + [bins] * len(codes))
    return 1 / np.bincount(cells)[cells]


def hep_ml(variables: Array, labels: Array, *, boosted: bool) -> Array:
    from hep_ml import reweight

    if boosted:
        reweighter = reweight.FoldingReweighter(reweight.GBReweighter(), n_folds=2, random_state=0, verbose=False)
    else:
        reweighter = reweight.BinsReweighter(n_bins={1: 200, 2: 50, 3: 20, 6: 7}[variables.shape[1]], n_neighs=0.3)
    weights = np.ones(len(labels))
    reweighter.fit(variables[labels == 0], variables[labels == 1])
    weights[labels == 0] = reweighter.predict_weights(variables[labels == 0])
    return weights


WEIGHERS: dict[str, Weigher] = {
    "`Planer`": ours,
    "`Planer`, kernel": functools.partial(ours, method="kernel"),
    "`Planer`, histogram": functools.partial(ours, method="histogram"),
    "the paper's histogram": papers_histogram,
    "hep_ml `BinsReweighter`": functools.partial(hep_ml, boosted=False),
    "hep_ml `GBReweighter`": functools.partial(hep_ml, boosted=True),
}


def main() -> None:
    distances: list[float] = []

    def planed_rows(truth: float) -> Iterator[list[object]]:
        for dimensions in DIMENSIONS:
            table = leak_test(ROWS, dimensions, np.random.default_rng(dimensions), truth)
            variables = tuple(f"v{index}" for index in range(dimensions))
            row = planing.plane(table, label="label", each=[variables]).rows[-1]
            aucs = [probe.auc for probe in row.probes.values()]
            distances.extend(abs(auc - truth) for auc in (aucs if truth == 0.5 else [max(aucs)]))
            yield [truth, dimensions, *(f"{auc:.4f}" for auc in aucs), f"{row.closure.auc:.4f}", row.verdict]

    def exported(weigher: Weigher) -> Iterator[str]:
        for dimensions in DIMENSIONS:
            table = leak_test(ROWS, dimensions, np.random.default_rng(dimensions))
            labels = table.pop("label")
            inputs = np.column_stack(list(table.values()))
            start = time.perf_counter()
            weights = weigher(inputs[:, :dimensions], labels)
            seconds = time.perf_counter() - start
            auc = independent_auc(inputs, labels, weights)
            if weigher is ours:
                distances.append(abs(auc - 0.5))
            kept = min(effective_size(weights[labels == label]) for label in (0, 1)) / (ROWS / 2)
            yield f"{auc:.3f}, {kept:.1%}, {seconds:.1f} s"

    headers = ["True AUC", "Variables", "Linear", "Deep", "Trees", "Closure", "Verdict"]
    print_table(headers, (line for truth in (0.5, 0.53) for line in planed_rows(truth)))
    headers = ["Weights: AUC, events kept, time", *(f"d = {dimensions}" for dimensions in DIMENSIONS)]
    print_table(headers, ([name, *exported(weigher)] for name, weigher in WEIGHERS.items()))
    print(f"\nOur largest distance from the truth is {max(distances):.4f}; the bound is {WITHIN}.")
    sys.exit(max(distances) > WITHIN)


if __name__ == "__main__":
    main()
