"""Probes that are trained, and can then be applied to any rows."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from planing.data.columns import Array
from planing.data.sample import Feature
from planing.probes.losses import class_logits
from planing.probes.problem import Problem


class Predictor(Protocol):
    def outputs(self, features: Sequence[Feature], rows: Array) -> Array:
        """Shape (repeats, outputs, rows)."""


def logits_of(predictor: Predictor, features: Sequence[Feature], rows: Array) -> Array:
    return class_logits(predictor.outputs(features, rows).astype(np.float32, copy=False))


class TrainedProbe:
    def fit(self, problem: Problem, repeats: Sequence[int]) -> Predictor:
        raise NotImplementedError

    def logits(self, problem: Problem, repeats: Sequence[int]) -> Array:
        return logits_of(self.fit(problem, repeats), problem.features, problem.fold.test)
