"""LightGBM and XGBoost, as boosters or in their scikit-learn wrappers."""

import json
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from planing.data.inputs import Batch, Inputs
from planing.models.base import LABELS, LOGITS, PROBABILITIES, SCORES, UNKNOWN, VALUES, Feed, Model
from planing.models.estimators import Estimator, real_names
from planing.runtime.errors import InputError


class _Booster(Model):
    only_reads = True
    kind: str
    gives_raw_scores = False
    categories: Sequence[int] = ()
    """The columns that were pandas categories in training. An array would be read as their codes."""

    def __init__(self, wrapped: Any, wrapper: Any) -> None:
        super().__init__(wrapped)
        self.wrapper = None if wrapper is None else Estimator(wrapper)
        if self.wrapper:
            self.title, self.classes = self.wrapper.title, self.wrapper.classes

    def predict(self, batch: Any) -> Any:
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
        names = self.names or inputs.names

        def with_categories(batch: Batch) -> Any:
            frame = inputs.frame(batch, names)
            return frame.astype({names[index]: "category" for index in self.categories})

        return [with_categories if self.categories else inputs.numbers]


class LightGBM(_Booster):
    def __init__(self, wrapped: Any, wrapper: Any = None) -> None:
        super().__init__(wrapped, wrapper)
        self.names, self.width = real_names(wrapped.feature_name()), wrapped.num_feature()
        header = wrapped.dump_model(num_iteration=1)
        objective = header.get("objective", "custom").split()[0]
        is_probability = objective in ("binary", "multiclass", "cross_entropy")
        self.gives_raw_scores = is_score = objective in ("multiclassova", "lambdarank", "rank_xendcg")
        self.kind = (
            PROBABILITIES if is_probability else SCORES if is_score else UNKNOWN if objective == "custom" else VALUES
        )

    def predict(self, batch: Any) -> Any:
        return self.wrapped.predict(batch)

    def spelling(self, column: str) -> str:
        return column.replace(" ", "_")

    def feeds(self, inputs: Inputs) -> list[Feed]:
        stored = list(self.wrapped.pandas_categorical or ())
        if not stored:
            return [inputs.numbers]
        # LightGBM keeps each category column's values, in order, but not which column it was.
        self.categories = []
        for cell in range(len(inputs.names)):
            if len(self.categories) < len(stored) and self._holds(inputs, cell, stored[len(self.categories)]):
                self.categories.append(cell)
        if len(self.categories) < len(stored):
            raise InputError(
                f"the model was trained on a column of categories such as {stored[len(self.categories)][:3]}, "
                "and no input holds those; give that column as it was in training"
            )
        return super().feeds(inputs)

    def _holds(self, inputs: Inputs, cell: int, categories: list[Any]) -> bool:
        field, position = inputs.locate(cell)
        if field.levels is not None:
            return bool(set(field.levels.tolist()) & set(categories))
        declared = self.wrapped.params.get("categorical_feature", self.wrapped.params.get("categorical_column", ()))
        return (
            cell in declared
            and not isinstance(categories[0], str)
            and bool(np.isin(field.cell(position), categories).any())
        )


class XGBoost(_Booster):
    def __init__(self, wrapped: Any, wrapper: Any = None) -> None:
        super().__init__(wrapped, wrapper)
        self.names, self.width = real_names(wrapped.feature_names), wrapped.num_features()
        self.categories = [index for index, kind in enumerate(wrapped.feature_types or ()) if kind == "c"]
        learner = json.loads(wrapped.save_config())["learner"]
        objective, self.is_linear = learner["objective"]["name"], learner["gradient_booster"]["name"] == "gblinear"
        self.gives_raw_scores = objective == "binary:logitraw"
        kinds = dict.fromkeys(("binary:logistic", "multi:softprob"), PROBABILITIES)
        kinds |= {"binary:logitraw": LOGITS, "multi:softmax": LOGITS, "binary:hinge": LABELS, "reg:logistic": UNKNOWN}
        self.kind = kinds.get(objective, SCORES if objective.startswith("rank:") else VALUES)
        # A model that the wrapper saved predicts, as the wrapper did, with the trees up to its best round.
        best = wrapped.attr("best_iteration") if wrapped.attr("scikit_learn") else None
        self.rounds = (0, 0 if best is None else int(best) + 1)

    def predict(self, batch: Any) -> Any:
        if self.is_linear:
            return self.wrapped.predict(
                sys.modules["xgboost"].DMatrix(batch), output_margin=self.kind == LOGITS, validate_features=False
            )
        form = "margin" if self.kind == LOGITS else "value"
        return self.wrapped.inplace_predict(batch, iteration_range=self.rounds, predict_type=form)

    def feeds(self, inputs: Inputs) -> list[Feed]:
        if not self.categories:
            return [inputs.numbers]
        if hasattr(self.wrapped, "get_categories") and not self.wrapped.get_categories().empty():
            return super().feeds(inputs)
        # With no categories stored, only the user's own frame or codes can say which code is which.
        return [inputs.container if inputs.kind == "frame" else inputs.numbers]
