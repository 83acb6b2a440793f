"""scikit-learn's estimators and pipelines, and whatever follows their protocol."""

import functools
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from planing.data.inputs import Inputs
from planing.models.base import LABELS, PROBABILITIES, SCORES, UNKNOWN, VALUES, Feed, Model
from planing.runtime.errors import InputError

_ARRAY_MODULES = tuple(
    f"sklearn.{name}"
    for name in ("linear_model", "neural_network", "discriminant_analysis", "decomposition", "preprocessing._data")
)
"""Whose estimators begin by making an array of a frame, and are quick enough for that to be most of their time."""


class Estimator(Model):
    def __init__(self, wrapped: Any) -> None:
        super().__init__(wrapped)
        names = getattr(wrapped, "feature_names_in_", None)
        self.names = real_names(getattr(wrapped, "feature_names_", None) if names is None else names)
        self.width = getattr(wrapped, "n_features_in_", None) or None
        self.settings = list(wrapped.get_params().values()) if hasattr(wrapped, "get_params") else []
        # Only scikit-learn's own code is known to leave its input, and the estimator, as they are.
        parts = [wrapped, *(part for part in self.settings if callable(part) or hasattr(part, "fit"))]
        self.only_reads = self.is_thread_safe = all(_is_scikit_learns(part) for part in parts)
        classes = getattr(wrapped, "classes_", None)
        if isinstance(classes, list) and np.ndim(classes[0]):
            raise InputError(f"{self.title} predicts several targets; pass a function that returns one of them")
        self.classes = None if classes is None or not len(classes) else np.asarray(classes).tolist()

    def calls(self) -> dict[str, Callable[[Any], Any]]:
        final = self.wrapped.steps[-1][1] if hasattr(self.wrapped, "steps") else self.wrapped
        lineage = [kind.__name__ for kind in type(getattr(final, "best_estimator_", final)).__mro__]
        is_regressor = "RegressorMixin" in lineage
        methods = {
            "predict_proba": PROBABILITIES,
            "decision_function": SCORES,
            "predict": LABELS if self.classes else VALUES if is_regressor else UNKNOWN,
        }
        if len(self.classes or ()) > 2 and any(isinstance(value, str) and value == "ovo" for value in self.settings):
            del methods["decision_function"]  # It has a column for each pair of classes.
        found = {kind: getattr(self.wrapped, name) for name, kind in methods.items() if hasattr(self.wrapped, name)}
        return {kind: _configured(call) for kind, call in found.items()} if self.is_thread_safe else found

    def spelling(self, column: str) -> str:
        is_lightgbm = self.names is not None and hasattr(self.wrapped, "booster_")
        return column.replace(" ", "_") if is_lightgbm else column

    def feeds(self, inputs: Inputs) -> list[Feed]:
        names = self.names
        if names is None:
            has_no_names = self.width is not None and inputs.kind in ("frame", "file", "dict")
            return [inputs.matrix, inputs.container] if has_no_names else super().feeds(inputs)
        as_trained = functools.partial(inputs.frame, names=names)
        is_as_trained = inputs.kind == "frame" and [self.spelling(name) for name in inputs.names] == names
        frames: list[Feed] = [inputs.container, as_trained] if is_as_trained else [as_trained]
        # Checking a wide frame costs scikit-learn ten times what a linear model does, only to make this array of it.
        (first, *others) = inputs.fields
        is_one_block = not others and not first.name and first.values.dtype.kind == "f"
        return [inputs.matrix, *frames] if is_one_block and self._sees_only_arrays else frames

    @property
    def _sees_only_arrays(self) -> bool:
        """Any function or wrapped estimator might treat a frame otherwise: a frame's sum skips missing values."""
        is_pipeline = type(self.wrapped).__module__ == "sklearn.pipeline" and hasattr(self.wrapped, "steps")
        steps = [step for _, step in self.wrapped.steps] if is_pipeline else [self.wrapped]
        return all(
            type(step).__module__.startswith(_ARRAY_MODULES)
            and not any(callable(value) or hasattr(value, "fit") for value in step.get_params().values())
            for step in steps
        )

    @contextmanager
    def frozen(self) -> Iterator[None]:
        with warnings.catch_warnings():
            # LightGBM makes up names for an array's columns, and scikit-learn then misses them.
            warnings.filterwarnings("ignore", "X does not have valid feature names, but LGBM")
            if self._sees_only_arrays:
                warnings.filterwarnings("ignore", "X does not have valid feature names")
            yield


def _is_scikit_learns(part: Any) -> bool:
    return isinstance(part, np.ufunc) or str(getattr(part, "__module__", "")).split(".")[0] in ("sklearn", "numpy")


def _configured(call: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """scikit-learn's settings belong to each thread, and a pipeline can depend on them."""
    import sklearn

    settings = sklearn.get_config()

    def configured(batch: Any) -> Any:
        with sklearn.config_context(**settings):
            return call(batch)

    return configured


def real_names(names: Sequence[Any] | None) -> list[str] | None:
    """None for the names that libraries make up for the columns of an array."""
    if names is None:
        return None
    texts = [str(name) for name in names]
    is_made_up = all(re.fullmatch(f"(Column_)?{position}", text) for position, text in enumerate(texts))
    return None if is_made_up else texts
