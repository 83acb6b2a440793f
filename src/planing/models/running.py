"""Calling a model on batches, and checking what comes back."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.data.inputs import Batch, Inputs
from planing.data.sample import Note
from planing.models.base import LABELS, LOGITS, PROBABILITIES, SCORES, UNKNOWN, VALUES, Feed, Model
from planing.models.outputs import Outputs, as_rows
from planing.runtime.errors import InputError, counted, first_line, listing, require_count

_CELLS_IN_A_BATCH = 2**19
"""Enough to hide the cost of a call, and little enough to stay in the processor's cache."""
_FEWEST_ROWS = 32
_TRIAL_ROWS, _SAMPLE_ROWS = 256, 5000
_LARGEST = 1e30


class Runner:
    """A model with its inputs. Use it while the model is `frozen`."""

    def __init__(
        self, model: Model, inputs: Inputs, encode: Any = None, batch_size: int | None = None, option: str = "--inputs"
    ) -> None:
        self.model, self.inputs, self.option = model, inputs, option
        # Inputs that reach the model by their names cannot be in the wrong order.
        is_matched = model.names == [model.spelling(name) for name in inputs.names]
        self.has_names = is_matched and encode is None and not inputs.is_renamed
        self.calls = model.calls()
        if batch_size is not None:
            require_count("--batch-size", batch_size, 1, 10**9)
        # A frame costs more to build and to check than an array, whatever its length.
        cells = _CELLS_IN_A_BATCH * (2 if len(inputs.fields) > 1 else 1)
        by_size = max(cells // len(inputs.names), _FEWEST_ROWS)
        self.batch_size = batch_size or min(by_size, model.most_rows or by_size)
        if encode is not None and not callable(encode):
            raise InputError(f"encode must be a function from a batch of rows to the model's input, not {encode!r}")
        feeds = (
            model.feeds(inputs) if encode is None else [_encoding(model, encode, f) for f in Model.feeds(model, inputs)]
        )
        self.feed = self._first_accepted(feeds)
        some = np.linspace(0, inputs.rows - 1, min(inputs.rows, _SAMPLE_ROWS)).astype(np.intp)
        self._adaptations = model.adapt(lambda: self.feed(inputs.batch(some)))
        self.calls = model.calls()
        self.lends = model.only_reads and encode is None and self._accepts_read_only()

    def predict(
        self, kind: str, rows: int, batches_of: Callable[[slice], Iterable[Batch]], state: str = ""
    ) -> list[Array]:
        """The outputs, of shape (rows,) or (rows, outputs), for each version of the rows that `batches_of` gives.

        `state` says what was done to them, for messages.
        """
        parts = [[self._call(self.feed, kind, batch, state) for batch in batches_of(part)] for part in self.parts(rows)]
        if len(shapes := {found.shape[1:] for part in parts for found in part}) > 1:
            raise InputError(
                f"the model's outputs for one row have the shapes {listing(sorted(shapes))}{state}; "
                "it must give the same number for every row"
            )
        return [_finite(np.concatenate(version), kind, state) for version in zip(*parts, strict=True)]

    def clean(self, kind: str) -> Array:
        return self.predict(kind, self.inputs.rows, lambda part: [self.inputs.batch(part)])[0]

    def choose_call(self, outputs: str | None, preferred: Sequence[str] = ()) -> str:
        """The call that gives what the user says the outputs are, or else a preferred kind, or else the first."""
        if outputs is None:
            return next((kind for kind in preferred if kind in self.calls), next(iter(self.calls)))
        # The user can say more than a library does, but cannot contradict it.
        vaguer = {SCORES: [LOGITS, PROBABILITIES], LOGITS: [SCORES]}.get(outputs, [])
        for kind in (outputs, *vaguer, UNKNOWN, VALUES):
            if kind in self.calls:
                return kind
        raise InputError(f"the model gives {listing(self.calls)}, not {outputs}; correct --outputs, or leave it out")

    def class_names(self, outputs: Outputs, call: str) -> list[Any] | None:
        """The model's own, in the order of these outputs. If their kind is unknown, its labels are the better guide."""
        if call == UNKNOWN and LABELS in self.calls:
            decisions, labels = outputs.decisions(0.5 if outputs.kind == PROBABILITIES else 0), self.clean(LABELS)
            votes = [
                Counter(labels[decisions == position].tolist()).most_common(1) for position in range(outputs.count)
            ]
            if len(names := list(dict.fromkeys(vote[0][0] for vote in votes if vote))) == outputs.count:
                return names
        return self.model.classes

    def parts(self, rows: int) -> Iterator[slice]:
        """Of nearly equal length, so that none is left with a single row."""
        length = -(-rows // -(-rows // self.batch_size))
        return (slice(start, min(start + length, rows)) for start in range(0, rows, length))

    def notes(self, kind: str, clean: Array) -> Iterator[Note]:
        yield from self._adaptations
        if not self._is_repeatable(kind, clean):
            yield Note(
                "unstable-model",
                "The model's output for a row changes from call to call, as with dropout or batch statistics, and "
                "that noise is in every figure. Put the model in evaluation mode.",
            )

    def _is_repeatable(self, kind: str, clean: Array) -> bool:
        """Whether a row's output is the same among other rows."""
        rows = np.arange(min(len(clean), self.batch_size, _TRIAL_ROWS))[::2]
        again, before = self.predict(kind, len(rows), lambda part: [self.inputs.batch(rows[part])])[0], clean[rows]
        if clean.dtype.kind != "f":
            return bool(np.mean(again != before) < 0.02)
        return bool(np.quantile(np.abs(again - before), 0.9) <= 0.02 * np.std(clean, dtype=np.float64) + 1e-6)

    def _accepts_read_only(self) -> bool:
        batch = self.inputs.batch(np.arange(min(self.inputs.rows, self.batch_size, _TRIAL_ROWS)))
        for values in batch:
            values.flags.writeable = False
        try:
            self._call(self.feed, next(iter(self.calls)), batch, "")
        except InputError:
            return False
        return True

    def _first_accepted(self, feeds: list[Feed]) -> Feed:
        errors = []
        for feed in feeds:
            try:
                self._call(
                    feed, next(iter(self.calls)), self.inputs.batch(slice(min(self.batch_size, _TRIAL_ROWS))), ""
                )
            except InputError as error:
                errors.append(error)
            else:
                return feed
        raise errors[0]

    def _call(self, feed: Feed, kind: str, batch: Batch, state: str) -> Array:
        given = None
        try:
            given = feed(batch)
            returned = self.calls[kind](given)
        except InputError, MemoryError:
            raise
        except Exception as error:
            what = "could not be given its inputs" if given is None else f"was given {_described(given)} and failed"
            raise InputError(
                f"the model {what}{state}: {type(error).__name__}: {first_line(error)}\n"
                f"Its inputs were {listing(self.inputs.names, 12)}; if it takes others, list them with {self.option}"
            ) from error
        return as_rows(returned, len(batch[0]), state)


def _encoding(model: Model, encode: Callable[[Any], Any], feed: Feed) -> Feed:
    def encoded(batch: Batch) -> Any:
        given = feed(batch)
        try:
            return model.converted(encode(given))
        except Exception as error:
            cause = f"{type(error).__name__}: {first_line(error)}"
            raise InputError(f"encode was given {_described(given)} and failed: {cause}") from error

    return encoded


def _described(given: Any) -> str:
    if isinstance(given, Mapping):
        return listing(f"{name} of shape {tuple(np.shape(values))}" for name, values in given.items())
    kind = f"{given.dtype} ".removeprefix("torch.") if hasattr(given, "dtype") else ""
    shape = f" of shape {tuple(given.shape)}" if hasattr(given, "shape") else ""
    return f"one {kind}{type(given).__name__}{shape}"


def _finite(outputs: Array, kind: str, state: str) -> Array:
    if outputs.dtype.kind != "f":
        return outputs
    outputs = outputs.astype(np.result_type(outputs, np.float32), copy=False)
    if np.isfinite(outputs).all():
        return outputs
    # The logit of a certain prediction is infinite.
    is_faulty = (~np.isfinite(outputs) if kind == VALUES else np.isnan(outputs)).reshape(len(outputs), -1).any(axis=1)
    if is_faulty.any():
        remedy = (
            "it cannot take such rows, so try --mode conditional, or corrupt related inputs jointly"
            if state
            else f"the first is selected row {np.argmax(is_faulty) + 1:,}. Check for missing inputs, or use --where"
        )
        raise InputError(f"the model returned NaN or infinity on {counted(is_faulty.sum(), 'row')}{state}; {remedy}")
    return outputs.clip(-_LARGEST, _LARGEST)
