"""David Lowry-Duda's corruption study of a network that predicts the Möbius function (arXiv:2502.10335)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from planing.analyses.corrupt import corrupt
from planing.analyses.plane import plane
from planing.data.columns import Array
from planing.data.folds import Fold
from planing.data.sample import Feature
from planing.demos.number_theory import mobius, primes_up_to
from planing.probes.deep import HIDDEN, Network, fit_classifier
from planing.probes.losses import class_logits
from planing.probes.network import recipe_for
from planing.probes.problem import Problem
from planing.results.collection import Collection
from planing.results.corruption import CorruptResult
from planing.results.rows import Compared, Published
from planing.runtime.errors import require_count
from planing.runtime.graph import Job
from planing.runtime.jobs import run
from planing.runtime.seeds import as_seed, derive

LARGEST = 10**13
PRIMES = primes_up_to(541)
EXPERIMENTS: dict[str, Any] = {
    "scramble": ["r2", "r3", "r2,r3"],
    "keep": ["r2,r3"],
    "mode": "uniform",
    "metric": "accuracy",
}
MU, MU_SQUARED, PLANED = "μ(n)", "μ²(n)", "μ²(n), planed in n mod 2 and n mod 3"

PUBLISHED = {
    "nothing (clean)": (50.9, 69.7),
    "all but r2, r3": (50.9, 68.2),
    "r2": (38.5, 58.2),
    "r3": (47.6, 67.8),
    "r2, r3": (35.9, 55.2),
    "trivial predictor": (39.0, 61.0),
}
"""The post's accuracies in percent, for μ and μ², by what is corrupted."""


def generate(events: int, rng: np.random.Generator) -> tuple[dict[str, Array], Array]:
    """The residues `r2`, `r3`, `r5`, ... of random numbers modulo the first 100 primes, and μ of those numbers."""
    numbers = rng.integers(2, LARGEST, events, endpoint=True)
    return {f"r{prime}": (numbers % prime).astype(np.int16) for prime in PRIMES}, mobius(numbers)


@dataclass(frozen=True)
class ResidueNetwork:
    """The deep probe, kept as a frozen model."""

    network: Network
    log_priors: Array

    def __call__(self, residues: Mapping[str, Array]) -> Array:
        features = _features(residues)
        outputs = self.network.outputs(features, np.arange(len(features[0].values)))[0]
        # It was trained with the classes counting equally, and accuracy needs them as common as they are.
        return class_logits(outputs).T + self.log_priors


def train(residues: Mapping[str, Array], labels: Array, seed: int) -> ResidueNetwork:
    rows, classes = np.arange(len(labels)), labels.max() + 1
    fold = Fold(rows[len(rows) // 10 :], rows[: len(rows) // 10], rows[:0])
    problem = Problem(_features(residues), labels, classes, np.ones(len(rows)), fold, seed)
    network = fit_classifier(problem, "deep", recipe_for(problem.effective_rows, HIDDEN))
    return ResidueNetwork(network, np.log(np.bincount(labels) / len(labels)))


def study(events: int, seed: int, *, progress: bool | None = None) -> Collection:
    require_count("--events", events, 500, 10**7)
    seed = as_seed(seed)
    samples = [Job(generate, events, np.random.default_rng(derive(seed, part))) for part in ("train", "test")]
    (seen, seen_mu), (unseen, mu) = run(samples, progress=False)
    jobs = [Job(train, seen, labels, derive(seed, "network"), title="training") for labels in (seen_mu + 1, seen_mu**2)]
    for_mu, for_square = run(jobs, progress=progress)
    shared: dict[str, Any] = {"outputs": "logits", "rng": seed, "progress": progress}
    studies = {
        MU: corrupt(for_mu, unseen, label=mu, classes=[-1, 0, 1], **EXPERIMENTS, **shared),
        MU_SQUARED: corrupt(for_square, unseen, label=mu**2, **EXPERIMENTS, **shared),
    }
    planed = plane(unseen, label=mu**2, by="r2,r3", model=for_square, **shared)
    summary = [
        "A network is given n modulo each of the first 100 primes; the input rP is n mod P.",
        *(f"For {name}: {' '.join(found.summary[i] for i in (0, 3, 4))}" for name, found in studies.items()),
        f"For {MU_SQUARED}, by its AUC: {planed.summary[1]}",
    ]
    title = "What does a network that predicts the Möbius function use?"
    return Collection({**studies, PLANED: planed}, title, summary, [_beside_post(studies)])


def _beside_post(studies: Mapping[str, CorruptResult]) -> Published:
    lines: dict[str, list[Compared]] = {}
    for corrupted, figures in PUBLISHED.items():
        rows = [next(row for row in found.rows if row.corrupted == corrupted) for found in studies.values()]
        lines[corrupted] = [
            Compared(100 * row.score, 100 * row.error, f"{figure:.1f}")
            for row, figure in zip(rows, figures, strict=True)
        ]
    title = "Accuracy in percent by what is corrupted, beside David Lowry-Duda's post"
    return Published(
        title, "post", list(studies), lines, "The post's model is a transformer, and ours a small network."
    )


def _features(residues: Mapping[str, Array]) -> tuple[Feature, ...]:
    return tuple(Feature(name, values.astype(np.float32)) for name, values in residues.items())
