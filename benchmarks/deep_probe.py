"""Time for one network to reach AUC 0.988 on the left-handed Z′, beside scikit-learn's MLP of the same shape."""

import time
from collections.abc import Callable

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from planing.data.folds import make_fold
from planing.data.loading import Events, Request
from planing.probes.deep import HIDDEN, DeepProbe
from planing.probes.problem import Problem, fold_problem
from planing.probes.trees import as_matrix
from planing.stats.auc import weighted_auc
from studies.reference import require_data, zprime_files
from studies.tables import print_table

TARGET = 0.988
SEEDS = 3
PATIENCE_SECONDS = 120
_ROWS_BETWEEN_LOOKS = 100_000


def auc_of(problem: Problem, scores: np.ndarray) -> float:
    rows = problem.fold.test
    return weighted_auc(scores, problem.labels[rows] == 1, problem.weights[rows])


def ours(problem: Problem, efforts: tuple[float, ...]) -> tuple[float, float]:
    """The first schedule that gets there. Scaling, validation and scoring the test rows are all timed."""
    for effort in efforts:
        start = time.perf_counter()
        scores = DeepProbe(effort).logits(problem, (0,))[0, 1]
        seconds, auc = time.perf_counter() - start, auc_of(problem, scores)
        if auc >= TARGET:
            break
    return seconds, auc


def scikit_learn(problem: Problem, **settings: float) -> tuple[float, float]:
    """Stopped the moment that it gets there, and only its training is timed."""
    rows = np.r_[problem.fold.train, problem.fold.validation]
    scaler = StandardScaler().fit(as_matrix(problem.features, rows))
    train, test = (
        np.ascontiguousarray(scaler.transform(as_matrix(problem.features, r))) for r in (rows, problem.fold.test)
    )
    model = MLPClassifier(HIDDEN, random_state=problem.seed % 2**31, **settings)
    rng = np.random.default_rng(problem.seed)
    seconds = auc = 0.0
    while auc < TARGET and seconds < PATIENCE_SECONDS:
        for part in np.array_split(rng.permutation(len(rows)), len(rows) // _ROWS_BETWEEN_LOOKS):
            start = time.perf_counter()
            model.partial_fit(train[part], problem.labels[rows[part]], classes=[0, 1])
            seconds += time.perf_counter() - start
            if (auc := auc_of(problem, model.predict_proba(test)[:, 1])) >= TARGET:
                break
    return seconds, auc


def main() -> None:
    require_data()
    sample = Events(zprime_files("zprime_l"), Request()).sample([], seed=0, folds=5)
    problems = [fold_problem(sample, sample.inputs, make_fold(sample.slots, k, 5), 0, k) for k in range(SEEDS)]
    first, _ = ours(problems[0], (1.0,))
    contenders: dict[str, Callable[[Problem], tuple[float, float]]] = {
        "planing, shortest schedule that gets there": lambda p: ours(p, (0.4, 0.5, 0.6, 0.7, 0.85, 1.0, 1.5)),
        "planing, default schedule": lambda p: ours(p, (1.0,)),
        "scikit-learn, defaults": scikit_learn,
        "scikit-learn, batch 512, rate 0.003": lambda p: scikit_learn(p, batch_size=512, learning_rate_init=0.003),
        "scikit-learn, batch 1024, rate 0.01": lambda p: scikit_learn(p, batch_size=1024, learning_rate_init=0.01),
        "scikit-learn, batch 2048, rate 0.005": lambda p: scikit_learn(p, batch_size=2048, learning_rate_init=0.005),
    }
    figures = {name: np.median([timed(problem) for problem in problems], axis=0) for name, timed in contenders.items()}
    best = next(iter(figures.values()))[0]
    lines = (
        [name, f"{seconds:.2f}", f"{auc:.4f}", f"{seconds / best:.1f}"] for name, (seconds, auc) in figures.items()
    )
    print_table([f"Median of {SEEDS} folds", "Seconds", "AUC", "Times ours"], lines)
    print(f"\nThe first network of a process, with its compilation, took {first:.2f} s on the default schedule.")


if __name__ == "__main__":
    main()
