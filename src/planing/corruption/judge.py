"""How one model's outputs are scored on one set of rows."""

from dataclasses import dataclass, replace

import numpy as np

from planing.data.classes import MAX_CLASSES
from planing.data.columns import Array, factorise
from planing.models.base import LABELS, LOGITS, PROBABILITIES, VALUES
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
    is_assumed: bool = False
    """Whether the outputs were taken for logits with nothing to show that they are."""
    pair: tuple[int, ...] = ()
    """The label's two classes, where the model has more. As in planing, their ratio is what tells them apart."""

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
        if self.pair and metric is METRICS["auc"]:
            logits = outputs.log_probabilities(floor=1e-300)
            return logits - logits[:, self.pair].mean(axis=1, keepdims=True)
        is_binary = outputs.kind != VALUES and raw.shape[1:] == (2,)
        return outputs.ranking() if is_binary or (metric.form == "ranking" and outputs.kind != VALUES) else raw

    def against_itself(self) -> Judge:
        """With the clean predictions for the truth."""
        truth = self.prediction(self.clean.raw, self.metric)
        return replace(self, truth=truth, classes=factorise(truth)[0] if self.metric.form == "decisions" else None)

    def subset(self, rows: Array) -> Judge:
        clean = Outputs(self.clean.kind, self.clean.raw[rows])
        return replace(
            self, clean=clean, truth=self.truth[rows], classes=None if self.classes is None else self.classes[rows]
        )

    def truth_with(self, weights: Array, blocks: tuple[Array, ...] = ()) -> Truth:
        return Truth(self.truth, self.classes, weights, blocks)

    def trivial(self, weights: Array) -> Array:
        """The outputs of the best predictor that ignores its inputs."""
        usual = self._usual_constant(weights)
        if not self.metric.is_own:
            return usual
        # What suits a user's metric is not known, and some are undefined for a constant.
        raw, options = self.clean.raw, [usual]
        if self.clean.kind == LABELS:
            options += list(np.unique(self.truth)[:MAX_CLASSES])
        elif self.metric.form == "decisions":
            options += list(self._as_outputs(np.eye(self.clean.count))[:MAX_CLASSES])
        elif raw.ndim == 1 and self.clean.kind != LOGITS:
            options += [np.average(self.truth, weights=weights), *quantiles(self.truth, weights, np.arange(1, 20) / 20)]
        options = [*(np.broadcast_to(np.asarray(each, usual.dtype), raw.shape) for each in options), self.examples()[1]]
        scorer, sign = self.metric.scorer(self.truth_with(weights)), 1 if self.metric.higher_is_better else -1
        values = [sign * scorer(self.prediction(each, self.metric)).value for each in options]
        # Guessing at random wins only by chance, so it is for where no constant will do.
        finite = [index for index, value in enumerate(values[:-1]) if np.isfinite(value)]
        return options[max(finite, key=values.__getitem__, default=-1)]

    def examples(self) -> tuple[Array, Array]:
        """Outputs on the model's own scale that follow the truth well but not perfectly, and the same at random."""
        raw, rng = self.clean.raw, np.random.default_rng(0)
        if self.clean.kind == LABELS:
            good = self.truth[np.where(rng.random(len(raw)) < 0.2, rng.permutation(len(raw)), np.arange(len(raw)))]
        elif raw.ndim > 1:
            # With no ties, which a metric that cuts at a quantile could not part.
            odds = np.exp(2.5 * np.eye(raw.shape[1])[self.truth] + rng.normal(size=raw.shape))
            good = self._as_outputs(odds / odds.sum(axis=1, keepdims=True))
        else:
            signal = self.truth if self.classes is not None else np.argsort(np.argsort(self.truth)) / len(raw)
            good = np.sort(raw)[np.argsort(np.argsort(signal + 0.5 * rng.normal(size=len(raw))))]
        return good, rng.permutation(good)

    def _usual_constant(self, weights: Array) -> Array:
        raw = self.clean.raw
        if self.metric.name == "concordance" and not self.metric.is_own:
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

    def _as_outputs(self, chances: Array) -> Array:
        is_single = self.clean.raw.ndim == 1
        if self.clean.kind == PROBABILITIES:
            return chances[:, 1] if is_single else chances
        logits = np.log(chances.clip(1e-15))
        return logits[:, 1] - logits[:, 0] if is_single else logits
