"""Measures of a model's performance, each with every row's term in its error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from planing.data.columns import Array
from planing.stats.ordering import ascending
from planing.stats.weights import balanced

Form = Literal["decisions", "ranking", "log_probabilities", "values", "raw"]


@dataclass(frozen=True)
class Scored:
    value: float
    terms: Array
    """To first order, `value` differs from its expectation by their sum."""


@dataclass(frozen=True)
class Truth:
    values: Array
    """Numbers to predict, or classes in the terms of the model's decisions."""
    classes: Array | None
    """Each row's class as 0, 1, ..., for balancing."""
    weights: Array
    blocks: tuple[Array, ...] = ()
    """For a jackknife: each row's block, and its donor's."""

    def shares(self) -> Array:
        return self.weights / self.weights.sum()


Scorer = Callable[[Array], Scored]


@dataclass(frozen=True)
class Metric:
    name: str
    form: Form
    scorer: Callable[[Truth], Scorer]
    """Does what depends only on the truth once, and returns a function of the predictions."""
    higher_is_better: bool
    is_own: bool = False
    """A user's function, whose terms are those of blocks and not of rows."""


def _mean(values: Array, shares: Array) -> Scored:
    # Not a dot product: BLAS would start threads of its own beside the model's.
    terms = shares * values
    value = terms.sum()
    terms -= value * shares
    return Scored(float(value), terms)


def _mean_of(loss: Callable[[Array, Array], Array]) -> Callable[[Truth], Scorer]:
    def scorer(truth: Truth) -> Scorer:
        shares = truth.shares()
        return lambda predicted: _mean(loss(truth.values, predicted), shares)

    return scorer


def _accuracy(truth: Truth) -> Scorer:
    shares, total = truth.shares(), truth.weights.sum()

    def score(predicted: Array) -> Scored:
        hits = predicted == truth.values
        value = float((truth.weights * hits).sum() / total)
        return Scored(value, shares * (hits - value))

    return score


def _balanced_accuracy(truth: Truth) -> Scorer:
    classes = truth.classes
    assert classes is not None
    shares, count = balanced(truth.weights, classes), np.count_nonzero(np.bincount(classes))

    def score(predicted: Array) -> Scored:
        hits = predicted == truth.values
        recalls = np.bincount(classes, shares * hits)
        return Scored(float(recalls.sum() / count), shares * (hits - recalls[classes]) / count)

    return score


def _auc(truth: Truth) -> Scorer:
    """With more than two classes, the mean over each class against the rest."""
    present = np.flatnonzero(np.bincount(truth.values)).tolist()

    def sides(label: int) -> tuple[Array, Array]:
        positive = truth.values == label
        return positive, balanced(truth.weights, positive.view(np.int8))

    def against_the_rest(scores: Array, positive: Array, shares: Array) -> Scored:
        # All is done in the scores' order, since each pass in another order misses the cache on every row.
        order = ascending(scores)
        negatives = shares.take(order.rows)
        positives = negatives * positive.take(order.rows)
        negatives -= positives
        terms = order.share_below(negatives)
        terms *= positives
        value = terms.sum()
        # DeLong's placements, each less its mean.
        terms -= value * positives
        placed = order.share_below(positives)
        placed -= 1 - value
        placed *= negatives
        terms -= placed
        placed[order.rows] = terms
        return Scored(float(value), placed)

    second = sides(1)

    def score(ranking: Array) -> Scored:
        if ranking.ndim == 1:
            return against_the_rest(ranking, *second)
        value, terms = 0.0, np.zeros(len(ranking))
        for label in present:
            one = against_the_rest(ranking[:, label], *sides(label))
            value, terms = value + one.value, terms + one.terms
        return Scored(value / len(present), terms / len(present))

    return score


def _squared_error(values: Array, predicted: Array) -> Array:
    return np.square(values - predicted)


def _rmse(truth: Truth) -> Scorer:
    def score(predicted: Array) -> Scored:
        squared = _mean(_squared_error(truth.values, predicted), truth.shares())
        root = np.sqrt(max(squared.value, 0))
        return Scored(float(root), squared.terms / (2 * root or np.inf))

    return score


def _one_less_ratio(above: Scored, below: Scored) -> Scored:
    if below.value <= 0:
        return Scored(float(above.value <= 0), 0 * above.terms)
    ratio = above.value / below.value
    return Scored(1 - ratio, (ratio * below.terms - above.terms) / below.value)


def _r2(truth: Truth) -> Scorer:
    shares = truth.shares()
    variance = _mean(_squared_error(truth.values, np.asarray(shares @ truth.values)), shares)
    return lambda predicted: _one_less_ratio(_mean(_squared_error(truth.values, predicted), shares), variance)


def _concordance(truth: Truth) -> Scorer:
    """Lin's coefficient: 1 only for equal values, and 0 for unrelated ones."""
    shares = truth.shares()
    first = truth.values.reshape(len(shares), -1).astype(np.float64)
    centre = shares @ first
    first -= centre

    def score(predicted: Array) -> Scored:
        second = predicted.reshape(first.shape) - centre
        apart = _mean(np.square(first - second).sum(axis=1), shares)
        # The last part has a mean of zero, and carries the error of the centre.
        by_chance = np.square(first) + np.square(second) - 2 * first * (shares[:, None] * second).sum(axis=0)
        return _one_less_ratio(apart, _mean(by_chance.sum(axis=1), shares))

    return score


def _log_loss(values: Array, predicted: Array) -> Array:
    return -np.take_along_axis(predicted, values[:, None].astype(np.intp), axis=1)[:, 0]


METRICS = {
    metric.name: metric
    for metric in (
        Metric("auc", "ranking", _auc, True),
        Metric("accuracy", "decisions", _accuracy, True),
        Metric("balanced_accuracy", "decisions", _balanced_accuracy, True),
        Metric("log_loss", "log_probabilities", _mean_of(_log_loss), False),
        Metric("r2", "values", _r2, True),
        Metric("mse", "values", _mean_of(_squared_error), False),
        Metric("rmse", "values", _rmse, False),
        Metric("mae", "values", _mean_of(lambda values, predicted: np.abs(values - predicted)), False),
        Metric("agreement", "decisions", _accuracy, True),
        Metric("concordance", "ranking", _concordance, True),
    )
}
