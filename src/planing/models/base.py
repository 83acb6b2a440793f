"""What a trained model says about itself, and how it is called."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from planing.data.inputs import Batch, Inputs
from planing.data.sample import Note
from planing.runtime.errors import InputError

PROBABILITIES, LOGITS, SCORES, LABELS, VALUES = KINDS = ("probabilities", "logits", "scores", "labels", "values")
UNKNOWN = "unknown"

Feed = Callable[[Batch], Any]


class Model:
    """Any callable. Each library's adapter overrides what that library can tell."""

    names: list[str] | None = None
    """The columns that it was trained on."""
    width: int | None = None
    classes: list[Any] | None = None
    """In the order of its outputs."""
    most_rows: int | None = None
    """Rows in a batch, where that must be fewer than the size of the inputs suggests."""
    only_reads = False
    """Whether its library keeps to NumPy's read-only flag, so that it can be lent a batch and not given one."""
    is_thread_safe = False
    may_be_a_classifier = False
    """Although its library calls it a regression."""

    def __init__(self, wrapped: Any) -> None:
        self.wrapped = wrapped
        self.title: str = getattr(wrapped, "__name__", type(wrapped).__name__)

    def calls(self) -> dict[str, Callable[[Any], Any]]:
        """The ways to call it, by the kind of output that each gives."""
        return {UNKNOWN: self.wrapped}

    def spelling(self, column: str) -> str:
        """A column's name as this model would have stored it."""
        return column

    def feeds(self, inputs: Inputs) -> list[Feed]:
        """Ways to hand it a batch. The first that it accepts is used."""
        if inputs.kind == "file":
            return [inputs.container, inputs.matrix]
        return [inputs.container]

    def converted(self, encoded: Any) -> Any:
        """What the user's `encode` returned, as the model takes it."""
        return encoded

    def set_missing(self, value: float) -> None:
        raise InputError(
            f"--missing is for XGBoost's own models, and this is {self.title}; to change its inputs, use --encode"
        )

    def adapt(self, sample: Callable[[], Any]) -> list[Note]:
        """Work out what its library does not store. `sample` gives some rows, as the model takes them."""
        return []

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """While this lasts the model only predicts, and afterwards it is as it was found."""
        yield
