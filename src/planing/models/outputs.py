"""What a model's outputs mean. Nothing that could change a figure is guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.data.containers import as_numpy
from planing.models.base import LABELS, LOGITS, PROBABILITIES, SCORES
from planing.runtime.errors import InputError, counted, first_line, listing

_ROUNDING = 0.01
"""Half-precision probabilities sum to 1 no better than this."""


class AmbiguousClassesError(InputError):
    """Nothing says which of the model's classes is which of the label's."""


@dataclass(frozen=True)
class Outputs:
    """A model's outputs on some rows: one column, which for classes is the second one's, or one for each."""

    kind: str
    raw: Array

    @property
    def count(self) -> int:
        """Of classes, where the outputs are not labels or values."""
        return 2 if self.raw.ndim == 1 else self.raw.shape[1]

    def decisions(self, threshold: float | None) -> Array:
        """The predicted labels, or the positions of the predicted classes."""
        if self.kind == LABELS:
            return self.raw
        if self.raw.ndim == 1:
            return (self.raw > threshold).view(np.int8)
        return (self.raw[:, 1] > self.raw[:, 0]).view(np.int8) if self.count == 2 else self.raw.argmax(axis=1)

    def ranking(self) -> Array:
        """Orders the rows by how likely each class is, or with two classes the second."""
        if self.raw.ndim == 1 or self.kind == PROBABILITIES or (self.kind == SCORES and self.count > 2):
            return self.raw[:, 1] if self.raw.shape[1:] == (2,) else self.raw
        return self.raw[:, 1] - self.raw[:, 0] if self.count == 2 else self.log_probabilities()

    def log_probabilities(self, floor: float | None = None) -> Array:
        """Shape (rows, classes). By default a probability of 0 counts as the smallest that its type can add to 1."""
        raw = self.raw if self.raw.dtype.kind == "f" else self.raw.astype(np.float64)
        if self.kind == PROBABILITIES:
            chances = np.column_stack([1 - raw, raw]) if raw.ndim == 1 else raw
            return np.log(chances.astype(np.float64).clip(floor or np.finfo(raw.dtype).eps, 1))
        logits = np.column_stack([np.zeros(len(raw)), raw]) if raw.ndim == 1 else raw.astype(np.float64)
        logits -= logits.max(axis=1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def as_rows(returned: Any, rows: int, state: str = "") -> Array:
    """What a model returned, with the shape (rows,) or (rows, outputs)."""
    if isinstance(returned, Mapping) and "logits" in returned:
        returned = returned["logits"]
    if isinstance(returned, Mapping | tuple):
        if len(returned) != 1:
            raise InputError(
                f"the model returned {counted(len(returned), 'thing')} in a {type(returned).__name__}; "
                "pass a function that picks the prediction from them"
            )
        (returned,) = returned.values() if isinstance(returned, Mapping) else returned
    try:
        outputs = as_numpy(returned)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"what the model returned{state} is not an array: {first_line(error)}") from error
    if rows == 1 and outputs.shape[:1] != (1,):
        outputs = outputs[None]
    if outputs.shape[:1] != (rows,) or sum(size != 1 for size in outputs.shape[1:]) > 1 or not outputs.size:
        found = "None" if returned is None else f"the shape {outputs.shape}"
        raise InputError(
            f"the model returned {found} for {counted(rows, 'row')}{state}; it must return one value, or one "
            f"for each class, for every row: ({rows},) or ({rows}, classes)"
        )
    if outputs.dtype == object and isinstance(outputs.flat[0], float):
        outputs = np.array(outputs.tolist())  # A frame with a column of truth values makes an array of objects.
    if outputs.dtype.kind in "US":
        outputs = outputs.astype(str).astype(object)
    # A copy, since it may be a view of a batch that is about to be used again.
    return np.array(outputs.reshape(rows, -1) if outputs.size > rows else outputs.reshape(rows))


def are_probabilities(raw: Array) -> bool:
    if raw.dtype.kind not in "biuf" or raw.min() < -1e-6 or raw.max() > 1 + 1e-6:
        return False
    return raw.ndim == 1 or bool(np.abs(raw @ np.ones(raw.shape[1], np.float32) - 1).max() < _ROUNDING)


def are_labels(raw: Array) -> bool:
    return raw.ndim == 1 and (raw.dtype.kind != "f" or bool((raw == np.round(raw)).all() and np.abs(raw).max() < 2**53))


def recognised(raw: Array) -> str:
    """The kind that a classifier's outputs show themselves to be."""
    if are_labels(raw):
        return LABELS
    if are_probabilities(raw):
        return PROBABILITIES
    is_logarithm = raw.ndim == 2 and raw.dtype.kind == "f" and raw.max() <= 0 and are_probabilities(np.exp(raw))
    return LOGITS if is_logarithm else SCORES


def check_kind(kind: str, raw: Array, state: str = "") -> None:
    if kind == LABELS:
        if not are_labels(raw):
            raise InputError(
                f"the model's outputs{state} are not labels: {_shown(raw)}; say what they are with --outputs "
                "probabilities, logits, scores or values"
            )
    elif raw.dtype.kind not in "biuf":
        raise InputError(
            f"the model's outputs{state} are not numbers but such as {raw.flat[0]!r}; use --outputs labels"
        )
    elif kind == PROBABILITIES and not are_probabilities(raw):
        raise InputError(
            f"the model's outputs{state} are not probabilities that sum to 1: {_shown(raw)}; "
            "say what they are with --outputs logits, scores or values"
        )


def name_of(value: Any) -> str:
    """One name for 1, 1.0 and True, which files and models spell as they like."""
    value = {"True": 1, "False": 0}.get(value, value) if isinstance(value, str) else value
    return str(int(value)) if isinstance(value, bool | float) and float(value).is_integer() else str(value)


def class_positions(labels: Sequence[str], count: int, own: Sequence[Any] | None, given: Sequence[str]) -> list[int]:
    """For each of the label's classes, which of the model's `count` it is."""
    names = [name_of(label) for label in labels]
    if len(names) > count:
        raise InputError(
            f"the label has {len(names)} classes ({listing(labels)}) but the model tells {count} apart; "
            "check --label, or select the model's classes with --where"
        )
    if count > 2 and set(labels) <= {"False", "True"}:
        raise InputError(
            f"the label is true or false, but the model tells {count} classes apart; give each row's own class, "
            "or pass a function that returns the one class's output"
        )
    if (
        own
        and given
        and set(map(name_of, given)) == set(map(name_of, own)) != set(map(str, range(count)))
        and list(map(name_of, given)) != list(map(name_of, own))
    ):
        raise InputError(f"the model's own order is {listing(own)}, not {listing(given)}; leave out --classes")
    if given and (len(given) != count or len(set(given)) != count):
        raise InputError(f"--classes must name each of the model's {count} classes once, not {listing(given)}")
    orders = [given] if given else [own] if own else [range(count), *([(-1, 1)] if count == 2 else [])]
    for order in orders:
        known = [name_of(value) for value in order]
        if set(names) <= set(known):
            return [known.index(name) for name in names]
    if given:
        raise InputError(f"--classes gives {listing(given)}, but the label's classes are {listing(labels)}")
    theirs = f"the model's classes are {listing(own)}" if own else f"the model does not name its {count} classes"
    raise AmbiguousClassesError(
        f"{theirs} and the label's are {listing(labels)}, so which is which? List the label's classes in the "
        f"model's order with --classes"
        + (f": {labels[0]},{labels[1]} if a high output means {labels[1]}" if len(labels) == count == 2 else "")
    )


def _shown(raw: Array) -> str:
    spread = f"from {raw.min():.4g} to {raw.max():.4g}" if raw.dtype.kind in "biuf" else f"such as {raw.flat[0]!r}"
    return f"{1 if raw.ndim == 1 else raw.shape[1]} for each row, {spread}"
