"""How one model's outputs are scored on one set of rows."""

from dataclasses import dataclass, replace

import numpy as np

from planing.data.columns import Array, factorise
from planing.models.base import LABELS, PROBABILITIES, VALUES
from planing.models.outputs import Outputs
from planing.stats.metrics import METRICS, Metric, Truth
from planing.stats.weights import quantiles


@dataclass(frozen=True)
class Judge:
    metric: Metric
    call: str
    """Which of the model's calls gives the outputs."""
    clean: Outputs
    threshold: float | None
    """Where a single output turns from the first class to the second, if that is known."""
    truth: Array
    classes: Array | None

    @property
    def agreement(self) -> Metric:
        """The share of rows whose class is unchanged or, where there are no classes, the concordance."""
        clean = self.clean
        has_classes = clean.kind == LABELS or (
            clean.kind != VALUES and (clean.raw.ndim > 1 or self.threshold is not None)
        )
        return METRICS["agreement" if has_classes and self.metric.name != "concordance" else "concordance"]

    def prediction(self, raw: Array, metric: Metric) -> Array:
        outputs = Outputs(self.clean.kind, raw)
        if metric.form == "decisions":
            return outputs.decisions(self.threshold)
        if metric.form == "log_probabilities":
            return outputs.log_probabilities()
        is_binary = outputs.kind != VALUES and raw.shape[1:] == (2,)
        return outputs.ranking() if is_binary or (metric.form == "ranking" and outputs.kind != VALUES) else raw

    def against_itself(self) -> "Judge":
        """With the clean predictions for the truth."""
        truth = self.prediction(self.clean.raw, self.metric)
        return replace(self, truth=truth, classes=factorise(truth)[0] if self.metric.form == "decisions" else None)

    def subset(self, rows: Array) -> "Judge":
        clean = Outputs(self.clean.kind, self.clean.raw[rows])
        return replace(
            self, clean=clean, truth=self.truth[rows], classes=None if self.classes is None else self.classes[rows]
        )

    def truth_with(self, weights: Array, blocks: tuple[Array, ...] = ()) -> Truth:
        return Truth(self.truth, self.classes, weights, blocks)

    def trivial(self, weights: Array) -> Array:
        """The outputs of the best predictor that ignores its inputs."""
        raw = self.clean.raw
        if self.metric.name == "concordance":
            constant = np.average(raw, axis=0, weights=weights)
        elif self.classes is None:
            is_median = self.metric.name == "mae"
            constant = (
                quantiles(self.truth, weights, np.array([0.5]))
                if is_median
                else np.average(self.truth, weights=weights)
            )
        elif self.clean.kind == LABELS:
            constant = self.truth[[np.argmax(self.classes == np.bincount(self.classes, weights).argmax())]]
        else:
            constant = self._as_outputs(np.bincount(self.truth, weights, self.clean.count)[None] / weights.sum())
        return np.broadcast_to(constant, raw.shape)

    def perfect(self) -> Array:
        if self.clean.kind in (LABELS, VALUES):
            return self.truth
        return self._as_outputs(np.eye(self.clean.count)[self.truth])

    def _as_outputs(self, chances: Array) -> Array:
        is_single = self.clean.raw.ndim == 1
        if self.clean.kind == PROBABILITIES:
            return chances[:, 1] if is_single else chances
        logits = np.log(chances.clip(1e-15))
        return logits[:, 1] - logits[:, 0] if is_single else logits
