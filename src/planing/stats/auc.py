"""The weighted AUC, its correction for imperfect weights, and its standard error.

docs/methods.md derives the formulas.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planing.data.columns import Array
from planing.stats.ordering import ascending

Pair = tuple[int, int]


@dataclass(frozen=True)
class Contest:
    """The test rows of two classes in one fold."""

    pair: Pair
    rows: Array
    positive: Array
    weights: Array
    """They sum to 1 in each class."""
    units: Array

    @cached_property
    def signed(self) -> Array:
        return np.where(self.positive, self.weights, -self.weights)

    def scores(self, logits: Array) -> Array:
        """The log odds of the second class against the first, from logits of shape (classes, rows)."""
        return logits[self.pair[1], self.rows] - logits[self.pair[0], self.rows]

    def difference(self, values: Array) -> tuple[float, Array]:
        """The positive class's mean less the negative one's, and each unit's term in the error of that."""
        means = np.bincount(self.positive, self.weights * values, minlength=2)
        terms = self.signed * (values - means[self.positive.view(np.uint8)])
        return float(means[1] - means[0]), np.bincount(self.units, terms).astype(np.float32)


def contest(labels: Array, weights: Array, units: Array, pair: Pair) -> Contest | None:
    """None if either class has no weight to be measured with."""
    rows = np.flatnonzero((labels == pair[0]) | (labels == pair[1]))
    positive = labels[rows] == pair[1]
    totals = np.bincount(positive, weights[rows], minlength=2)
    if not (totals > 0).all():
        return None
    shares = weights[rows] / totals[positive.view(np.uint8)]
    return Contest(pair, rows, positive, shares, np.unique(units[rows], return_inverse=True)[1])


def all_contests(labels: Array, weights: Array, units: Array, classes: int) -> dict[Pair, Contest]:
    """For every pair of classes; empty if some class has no weight to be measured with."""
    found = [contest(labels, weights, units, pair) for pair in itertools.combinations(range(classes), 2)]
    return {between.pair: between for between in found if between} if all(found) else {}


@dataclass(frozen=True)
class Ranking:
    """For each row, the share of either class that scores lower, with ties counted half."""

    negatives_below: Array
    positives_below: Array

    @property
    def ranks(self) -> Array:
        return (self.negatives_below + self.positives_below) / 2


def rank(scores: Array, pair: Contest) -> Ranking:
    order = ascending(scores)
    weights, positive = pair.weights.take(order.rows), pair.positive.take(order.rows)
    found = np.empty((2, len(scores)))
    for line, members in zip(found, (~positive, positive), strict=True):
        line[order.rows] = order.share_below(weights * members)
    return Ranking(*found)


@dataclass(frozen=True)
class FoldAuc:
    raw: float
    raw_terms: Array
    """Each unit's term in the error: the variance is the sum of their squares."""
    shift: float = 0.0
    """What the planed variables account for, which exact weights would make zero."""
    shift_terms: Array | None = None

    @property
    def terms(self) -> Array:
        return self.raw_terms if self.shift_terms is None else self.raw_terms - self.shift_terms


def fold_auc(ranking: Ranking, pair: Contest, expected_ranks: Array | None = None) -> FoldAuc:
    """`expected_ranks` is g(v), the mean rank given the planed variables."""
    # DeLong's placements: an event moves the AUC only through its place among the other class.
    placements = np.where(pair.positive, ranking.negatives_below, ranking.positives_below)
    raw = float(pair.weights[pair.positive] @ placements[pair.positive])
    terms = pair.difference(placements)[1]
    return FoldAuc(raw, terms) if expected_ranks is None else FoldAuc(raw, terms, *pair.difference(expected_ranks))


@dataclass(frozen=True)
class Auc:
    value: float
    error: float
    raw: float
    raw_error: float
    shift_error: float


def combine(folds: Sequence[FoldAuc], *, planed: bool) -> Auc:
    raw = float(np.mean([fold.raw for fold in folds]))
    value = raw - float(np.mean([fold.shift for fold in folds]))
    raw_terms = [fold.raw_terms for fold in folds]
    # Folds agree with each other by chance where the probes have learned mostly noise.
    correlated = planed or raw - 0.5 < 10 * standard_error(raw_terms, correlated=False)
    shift_terms = [fold.shift_terms for fold in folds if fold.shift_terms is not None]
    return Auc(
        value=float(np.clip(value, 0, 1)),
        error=standard_error([fold.terms for fold in folds], correlated=correlated),
        raw=float(np.clip(raw, 0, 1)),
        raw_error=standard_error(raw_terms, correlated=correlated),
        shift_error=standard_error(shift_terms, correlated=correlated) if shift_terms else 0.0,
    )


def paired_error(first: Sequence[FoldAuc], second: Sequence[FoldAuc]) -> float:
    """The error of the difference between two AUCs that were measured on the same rows."""
    return standard_error([one.terms - other.terms for one, other in zip(first, second, strict=True)])


def standard_error(terms: Sequence[Array], *, correlated: bool = True) -> float:
    """Of a mean over folds. Each fold's test rows train the others' probes, which can double the variance."""
    variance = sum(float(np.square(fold, dtype=np.float64).sum()) for fold in terms)
    return float(np.sqrt(variance * (2 if correlated and len(terms) > 1 else 1)) / len(terms))


def weighted_auc(scores: Array, positive: Array, weights: Array) -> float:
    """The chance that a positive row outscores a negative one, with ties counted half."""
    pair = contest(positive.astype(np.int8), weights, np.zeros(len(scores), np.int64), (0, 1))
    return np.nan if pair is None else fold_auc(rank(scores, pair), pair).raw


def roc_curve(ranking: Ranking, efficiencies: Array) -> Array:
    """The share of negatives that pass the cut which keeps each share of the positives."""
    # Every row lies on the curve, and this many draw it.
    some = np.arange(0, len(ranking.positives_below), len(ranking.positives_below) // 30_000 + 1)
    order = some[np.argsort(ranking.negatives_below[some] + ranking.positives_below[some])]
    positives = np.maximum.accumulate(np.r_[0, ranking.positives_below[order], 1])
    negatives = np.r_[0, ranking.negatives_below[order], 1]
    return 1 - np.interp(1 - efficiencies, positives, negatives)
