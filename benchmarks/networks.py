"""Wall time for five networks to reach one test AUC, beside Keras, scikit-learn and PyTorch on the same cores."""

import itertools
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import jax
import numpy as np
from joblib import cpu_count
from sklearn.datasets import load_digits, make_classification
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks import peers
from planing.data.folds import make_fold
from planing.data.loading import Events, Request
from planing.probes.deep import HIDDEN, fit_classifier
from planing.probes.network import recipe_for
from planing.probes.problem import Problem, fold_problem
from planing.probes.trained import logits_of
from planing.probes.trees import as_matrix
from planing.runtime.graph import Job
from planing.runtime.jobs import run, shares_of
from planing.stats.auc import weighted_auc
from studies.reference import require_data, zprime_files
from studies.tables import print_table

NETWORKS = 5
MARGIN = 0.05
"""The target is our default's AUC, less this share of what it lacks of 1."""
STEPS = (25, 50, 75, 100, 150, 200, 300, 400, 500, 650, 800, 1000, 1250, 1600, 2000, 2500, 3200, 4000, 5000)
MLP_SETTINGS = [(200, 0.001, 1e-4), (2048, 0.005, 1e-4), (512, 0.005, 0.1)]
Timed = tuple[float, float]


def samples() -> Iterator[tuple[str, Events, float]]:
    """With the seconds that a peer's network may take."""
    yield "Z′, 600,000 × 8", Events(zprime_files("zprime_l"), Request()), 40
    pixels, digits = load_digits(return_X_y=True)
    yield "odd or even digits, 1,797 × 64", Events(pixels, Request(label=digits % 2)), 8
    table, label = make_classification(50_000, 300, n_informative=20, n_clusters_per_class=8, random_state=0)
    yield "clusters, 50,000 × 300", Events(table.astype(np.float32), Request(label=label)), 15


def ours(problem: Problem, steps: int) -> Timed:
    """Scaling, validation and scoring the test rows are all timed."""
    start, test = time.perf_counter(), problem.fold.test
    recipe = replace(recipe_for(problem.effective_rows, HIDDEN), steps=steps)

    def logits(repeats: range) -> np.ndarray:
        return logits_of(fit_classifier(problem, "deep", recipe, repeats), problem.features, test)

    found = np.concatenate(run([Job(logits, repeats) for repeats in shares_of(NETWORKS)], progress=False))
    seconds = time.perf_counter() - start
    return seconds, float(
        np.mean([weighted_auc(each[1], problem.labels[test] == 1, problem.weights[test]) for each in found])
    )


def shortest(attempt: Callable[[int], Timed], usual: int, target: float) -> Timed:
    """The first schedule that gets there, timed twice; or else the one that gets closest."""
    attempts = []
    for steps in (steps for steps in STEPS if usual / 12 <= steps <= 2.5 * usual):
        attempts.append(attempt(steps))
        if attempts[-1][1] >= target:
            return min(attempts[-1], attempt(steps))
    return max(attempts, key=lambda timed: timed[1])


def one_on_each_core(peer: Callable[..., Timed], task: peers.Task, *settings: float) -> Timed:
    """Five would keep the cores as busy, so their time is this mean's, times five, over the number of cores."""
    cores = sorted(os.sched_getaffinity(0))[: min(cpu_count(), NETWORKS)]
    with ProcessPoolExecutor(len(cores), multiprocessing.get_context("spawn")) as pool:
        futures = [pool.submit(_pinned, core, peer, task, core, *settings) for core in cores]
        seconds, auc = np.array([future.result() for future in futures]).T
    return seconds.mean() * NETWORKS / len(cores), auc.min()


def _pinned(core: int, peer: Callable[..., Timed], *arguments: object) -> Timed:
    os.sched_setaffinity(0, [core])
    with threadpool_limits(1):
        return peer(*arguments)


def best(attempts: list[Timed], target: float) -> Timed:
    return min(attempts, key=lambda timed: (timed[1] < target, timed[0] if timed[1] >= target else -timed[1]))


def lines(name: str, events: Events, patience: float) -> Iterator[list[str]]:
    sample = events.sample([], seed=0, folds=5)
    problem = fold_problem(sample, sample.inputs, make_fold(sample.slots, 0, 5), 0, 0)
    jax.clear_caches()
    recipe = recipe_for(problem.effective_rows, HIDDEN)
    cold, default = ours(problem, recipe.steps), ours(problem, recipe.steps)
    target = default[1] - MARGIN * (1 - default[1])
    seen, test = np.r_[problem.fold.train, problem.fold.validation], problem.fold.test
    scaler = StandardScaler().fit(as_matrix(problem.features, seen))
    train, held = (
        np.ascontiguousarray(scaler.transform(as_matrix(problem.features, rows)), np.float32) for rows in (seen, test)
    )
    task = peers.Task(train, problem.labels[seen], held, problem.labels[test], target, patience)

    def in_torch(rate: float) -> Timed:
        train = partial(
            peers.batched_torch, task, NETWORKS, batch=recipe.batch, rate=rate, decay=min(recipe.decay, 0.01)
        )
        return shortest(train, recipe.steps, target)

    found = {
        "planing, shortest schedule": shortest(partial(ours, problem), recipe.steps, target),
        "planing, default": default,
        "planing, default, with compiling": cold,
        "PyTorch, batched": best([in_torch(rate) for rate in (0.03, 0.01)], target),
        "scikit-learn": best([one_on_each_core(peers.scikit_learn, task, *each) for each in MLP_SETTINGS], target),
        "Keras": one_on_each_core(peers.keras_recipe, task),
    }
    unit = found["planing, shortest schedule"][0]
    for title, (peer, (seconds, auc)) in zip(
        itertools.chain([f"{name}; AUC {target:.4f}"], itertools.repeat("")), found.items(), strict=False
    ):
        over = "" if auc >= target else "over "
        yield [title, peer, f"{over}{seconds:.2f}", f"{auc:.4f}", f"{over}{seconds / unit:.1f}"]


if __name__ == "__main__":
    require_data()
    print_table(
        ["Sample", "Five networks", "Seconds", "AUC", "Times ours"],
        (line for each in samples() for line in lines(*each)),
    )
