"""The share of the information on the class that the planed variables hold. docs/methods.md derives it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from planing.data.columns import Array
from planing.stats.weights import balanced, effective_size

_NEWTON_STEPS = 4
_MEASURABLE = 5.0
_TRAINING_SHARE = 0.7


@dataclass(frozen=True)
class Share:
    value: float
    low: float
    high: float
    """With `low`, a 95% interval."""


def explained_share(
    variables: Array, rest: Array, labels: Array, weights: Array, units: Array, cells: int = 0
) -> Share | None:
    """`variables` and `rest` are held-out logits: from the planed variables, and from a probe trained after planing.

    They add, so the loss that the second removes is what is left. None if there is too little information to share.
    Learning the variables' `cells` one by one loses some of what they hold, which the interval allows for.
    """
    weights = balanced(weights, labels) / len(variables)
    first, explained = _scaled(np.zeros_like(variables), variables, labels, weights)
    left = _scaled(first, rest, labels, weights)[1]
    # The square root of an information has this error however small it is, which its own error does not.
    error = 1 / math.sqrt(2 * effective_size(np.bincount(units, weights)))
    if (total := math.sqrt(explained + left)) < _MEASURABLE * error:
        return None
    angle = math.atan2(math.sqrt(explained), math.sqrt(left))
    # The folds' probes share their noise, which doubles the variance of what is left.
    reach = 1.96 * error * math.sqrt(1 + math.sin(angle) ** 2) / total
    unlearned = cells * (len(variables) - 1) * error**2 / _TRAINING_SHARE
    highest = math.atan2(math.sqrt(explained + unlearned), math.sqrt(left))
    return Share(*(math.sin(min(max(each, 0), math.pi / 2)) ** 2 for each in (angle, angle - reach, highest + reach)))


def _scaled(base: Array, logits: Array, labels: Array, weights: Array) -> tuple[Array, float]:
    """The base plus the best multiple of the logits, which early stopping leaves too small, and the nats it gains."""
    own = labels, np.arange(len(labels))
    scale, best = 1.0, (base, 0.0)
    start = log_softmax(base, axis=0)[own] @ weights
    for _ in range(_NEWTON_STEPS):
        logs = log_softmax(base + np.float32(scale) * logits, axis=0)
        if (gain := float(logs[own] @ weights - start)) > best[1]:
            best = base + np.float32(scale) * logits, gain
        chances = np.exp(logs)
        means = (chances * logits).sum(axis=0)
        curvature = ((chances * np.square(logits)).sum(axis=0) - np.square(means)) @ np.abs(weights)
        if not curvature > 0:
            break
        scale = float(np.clip(scale + (logits[own] - means) @ weights / curvature, scale / 4, 4 * scale))
    return best
