"""A small part of a class that a probe picks out cleanly, which the AUC hardly shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from planing.data.columns import Array
from planing.stats.auc import Contest

TAILS = [(share, is_top) for share in (0.002, 0.01, 0.03) for is_top in (True, False)]
"""The shares of the two classes together that are looked at, at either end of the score."""
ENRICHMENT = 3.0


@dataclass(frozen=True)
class FoldTail:
    own: float
    """The share of the favoured class in the tail."""
    other: float
    shift: float
    variance: float


@dataclass(frozen=True)
class Tail:
    own: float
    other: float
    significance: float


def in_tail(ranks: Array, share: float, is_top: bool) -> Array:
    return (ranks > 1 - share) if is_top else (ranks < share)


def fold_tail(members: Array, is_top: bool, pair: Contest, expected: Array | None = None) -> FoldTail:
    """`expected` is the chance of being in the tail given the planed variables, which corrects as g does."""
    sign = 1 if is_top else -1
    other, own = np.bincount(pair.positive, pair.weights * members, minlength=2)[::sign]
    shift = 0.0 if expected is None else sign * pair.difference(expected)[0]
    # A rare class that happens to have no event in the tail would seem to have no error there.
    by_chance = max((own + other) / 2, 0) * np.square(np.bincount(2 * pair.units + pair.positive, pair.weights)).sum()
    variance = max(np.square(pair.difference(members.astype(float))[1], dtype=float).sum(), by_chance)
    return FoldTail(float(own), float(other), shift, float(variance))


def combine_tails(folds: Sequence[FoldTail]) -> Tail:
    """The significance is zero unless one class fills the tail several times as much as the other."""
    own, other, shift = np.mean([(fold.own, fold.other, fold.shift) for fold in folds], axis=0)
    error = np.sqrt(sum(fold.variance for fold in folds) * min(len(folds), 2)) / len(folds)
    is_pure = own - shift / 2 >= ENRICHMENT * max(other + shift / 2, 0) and error > 0
    return Tail(float(own), float(other), float((own - other - shift) / error) if is_pure else 0.0)
