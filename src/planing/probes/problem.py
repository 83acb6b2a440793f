"""What a probe is given, and what it must give back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from planing.data.columns import Array
from planing.data.folds import Fold
from planing.data.sample import Feature, Sample
from planing.runtime.seeds import derive
from planing.stats.weights import balanced, effective_size, thin


@dataclass(frozen=True)
class Rows:
    index: Array
    weights: Array

    def __len__(self) -> int:
        return len(self.index)


@dataclass(frozen=True)
class Problem:
    """One fold of a classification. Features, labels and weights cover all rows, and `fold` picks among them."""

    features: tuple[Feature, ...]
    labels: Array
    classes: int
    weights: Array
    fold: Fold
    seed: int
    units: Array | None = None
    """Where rows depend on each other."""
    views: tuple[range, ...] = ()
    """Parts of the features. A probe whose trainings differ may train on each, and average them."""

    def units_of(self, rows: Array) -> Array:
        return rows if self.units is None else self.units[rows]

    def rng(self, *purpose: object) -> np.random.Generator:
        return np.random.default_rng(derive(self.seed, *purpose))

    @cached_property
    def effective_rows(self) -> float:
        """Of the training rows, with classes counting equally. Recipes scale with this."""
        return max(effective_size(self._balanced(self.fold.train)), 1.0)

    @cached_property
    def is_trainable(self) -> bool:
        """Whether every class has weight to learn from."""
        rows = self.fold.train
        return bool((np.bincount(self.labels[rows], self.weights[rows], self.classes) > 0).all())

    def training(self, most: int) -> Rows:
        return self._thinned(self.fold.train, most)

    def validation(self, most: int) -> Rows:
        return self._thinned(self.fold.validation, most)

    def seen(self, most: int) -> Rows:
        """Training and validation rows together, for a fit that has nothing to validate."""
        return self._thinned(np.r_[self.fold.train, self.fold.validation], most)

    def _balanced(self, rows: Array) -> Array:
        return balanced(self.weights[rows], self.labels[rows])

    def _thinned(self, rows: Array, most: int) -> Rows:
        kept, weights = thin(self._balanced(rows), most, self.rng("thin"))
        return Rows(rows[kept], weights)


def fold_problem(sample: Sample, features: tuple[Feature, ...], fold: Fold, seed: int, index: int) -> Problem:
    # The seed ignores the features, so a row's result does not depend on which others the study has.
    seed = derive(seed, "fold", index)
    return Problem(features, sample.labels, len(sample.classes), sample.weights, fold, seed, sample.units)


class Probe(Protocol):
    @property
    def is_random(self) -> bool:
        """Whether training it again from another start gives another classifier."""

    @property
    def is_smooth(self) -> bool:
        """Whether its score is best followed by a network, or by trees."""

    def logits(self, problem: Problem, repeats: Sequence[int]) -> Array:
        """Train, and score the test rows. The shape is (repeats, classes, test rows)."""
