"""LightGBM and XGBoost, as boosters or in their scikit-learn wrappers."""

import copy
import json
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from planing.data.inputs import Inputs
from planing.data.sample import Note
from planing.models.base import LABELS, LOGITS, PROBABILITIES, SCORES, UNKNOWN, VALUES, Feed, Model
from planing.models.categories import Categories, are_codes, coded_feed, distinct, place_categories, strangers
from planing.models.estimators import Estimator, real_names
from planing.models.sentinels import find_sentinel
from planing.runtime.errors import InputError, listing


class _Booster(Model):
    only_reads = True
    kind: str
    gives_raw_scores = False

    def __init__(self, wrapped: Any, wrapper: Any) -> None:
        super().__init__(wrapped)
        self.wrapper = None if wrapper is None else Estimator(wrapper)
        if self.wrapper:
            self.title, self.classes = self.wrapper.title, self.wrapper.classes

    def predict(self, batch: Any) -> Any:
        raise NotImplementedError

    def categories(self, inputs: Inputs) -> dict[int, Categories]:
        """Of the inputs that were pandas categories in training, in the order of their codes."""
        raise NotImplementedError

    def calls(self) -> dict[str, Callable[[Any], Any]]:
        if not self.wrapper:
            return {self.kind: self.predict}
        calls = self.wrapper.calls()
        # The wrapper's predict_proba hands on whatever the objective gives.
        if self.gives_raw_scores and PROBABILITIES in calls:
            return {SCORES: calls.pop(PROBABILITIES)} | calls
        return calls

    def frozen(self) -> Any:
        return self.wrapper.frozen() if self.wrapper else super().frozen()

    def feeds(self, inputs: Inputs) -> list[Feed]:
        coded = coded_feed(inputs, self.categories(inputs))
        if not (self.wrapper and self.names):
            return [coded]
        # The wrapper of a linear booster insists on the names.
        return [coded, lambda batch: sys.modules["pandas"].DataFrame(coded(batch), columns=self.names)]


class LightGBM(_Booster):
    def __init__(self, wrapped: Any, wrapper: Any = None) -> None:
        super().__init__(wrapped, wrapper)
        self.names, self.width = real_names(wrapped.feature_name()), wrapped.num_feature()
        header = wrapped.dump_model(num_iteration=1)
        self.infos = [header["feature_infos"].get(name) for name in wrapped.feature_name()]
        objective = header.get("objective", "custom").split()[0]
        kinds = dict.fromkeys(("binary", "multiclass", "cross_entropy"), PROBABILITIES) | {"custom": UNKNOWN}
        kinds |= dict.fromkeys(("multiclassova", "lambdarank", "rank_xendcg", "cross_entropy_lambda"), SCORES)
        self.kind = kinds.get(objective, VALUES)
        self.gives_raw_scores = self.kind == SCORES
        if objective == "custom":
            self.wrapper = None  # All its methods would give the raw scores, with a warning.

    def predict(self, batch: Any) -> Any:
        return self.wrapped.predict(batch)

    def spelling(self, column: str) -> str:
        return column.replace(" ", "_")

    def categories(self, inputs: Inputs) -> dict[int, Categories]:
        stored = self.wrapped.pandas_categorical
        placed = place_categories(inputs, stored, self.infos) if stored else {}
        return {cell: own for cell, own in placed.items() if not are_codes(inputs, cell, own)}


class XGBoost(_Booster):
    def __init__(self, wrapped: Any, wrapper: Any = None) -> None:
        super().__init__(wrapped, wrapper)
        self.names, self.width = real_names(wrapped.feature_names), wrapped.num_features()
        learner = json.loads(wrapped.save_config())["learner"]
        objective, self.is_linear = learner["objective"]["name"], learner["gradient_booster"]["name"] == "gblinear"
        self.gives_raw_scores = objective == "binary:logitraw"
        kinds = dict.fromkeys(("binary:logistic", "multi:softprob"), PROBABILITIES)
        kinds |= {"binary:logitraw": LOGITS, "multi:softmax": LOGITS, "binary:hinge": LABELS, "reg:logistic": UNKNOWN}
        self.kind = kinds.get(objective, SCORES if objective.startswith("rank:") else VALUES)
        # Training with an objective of one's own leaves the default one's name in place.
        self.may_be_a_classifier = objective == "reg:squarederror" and (wrapper is None or callable(wrapper.objective))
        # A model that the wrapper saved predicts, as the wrapper did, with the trees up to its best round.
        best = wrapped.attr("best_iteration") if wrapped.attr("scikit_learn") else None
        self.rounds = (0, 0 if best is None else int(best) + 1)
        self.missing = None if wrapper is None else float(math.nan if wrapper.missing is None else wrapper.missing)

    def set_missing(self, value: float) -> None:
        self.missing = value
        if self.wrapper:
            wrapper = copy.copy(self.wrapper.wrapped)
            wrapper.missing = value
            self.wrapper = Estimator(wrapper)

    def adapt(self, sample: Callable[[], Any]) -> list[Note]:
        if self.missing is not None or math.isnan(
            found := find_sentinel(self.wrapped, sample(), is_linear=self.is_linear)
        ):
            return []
        self.set_missing(found)
        message = (
            f"The model's trees show that {found:g} was missing to it in training, so it is here too. "
            "If that was an ordinary number, pass --missing=nan."
        )
        return [Note("missing-inferred", message)]

    def predict(self, batch: Any) -> Any:
        missing, is_margin = np.nan if self.missing is None else self.missing, self.kind == LOGITS
        if self.is_linear:
            rows = sys.modules["xgboost"].DMatrix(batch, missing=missing)
            return self.wrapped.predict(rows, output_margin=is_margin, validate_features=False)
        form = "margin" if is_margin else "value"
        return self.wrapped.inplace_predict(batch, iteration_range=self.rounds, predict_type=form, missing=missing)

    def categories(self, inputs: Inputs) -> dict[int, Categories]:
        cells = [cell for cell, kind in enumerate(self.wrapped.feature_types or ()) if kind == "c"]
        if not cells:
            return {}
        if self.wrapped.get_categories().empty():
            # Only the user's own frame can then say which code is which. Numbers are the codes themselves.
            fields = {cell: inputs.locate(cell)[0] for cell in cells}
            series = {cell: field.native(field.values[:1]) for cell, field in fields.items()}
            return {cell: list(own.cat.categories) for cell, own in series.items() if hasattr(own, "cat")}
        stored = self.wrapped.get_categories(export_to_arrow=True).to_arrow()
        found = {cell: stored[cell][1].to_pylist() for cell in cells}
        for cell, own in found.items():
            if new := strangers(distinct(inputs, cell)[1], own):
                raise InputError(
                    f"{inputs.names[cell]} holds {new[0]!r}, and the model's categories for it are {listing(own)}; "
                    "give it as it was in training, or leave those rows out with --where"
                )
        return found
