"""PyTorch modules and Keras models. Neither library is imported unless the user's model has done so."""

import itertools
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.data.containers import as_numpy, is_tensor
from planing.data.inputs import Batch, Inputs
from planing.models.base import UNKNOWN, Feed, Model

NETWORK_ROWS = 2048
"""A network's activations can be thousands of times the size of its inputs."""


class Torch(Model):
    most_rows = NETWORK_ROWS

    def __init__(self, wrapped: Any) -> None:
        super().__init__(wrapped)
        self.torch = sys.modules["torch"]
        tensors = list(itertools.chain(wrapped.parameters(), wrapped.buffers()))
        self.device = tensors[0].device if tensors else None
        self.dtype = next((tensor.dtype for tensor in tensors if tensor.is_floating_point()), None)

    def calls(self) -> dict[str, Callable[[Any], Any]]:
        return {UNKNOWN: self._call}

    def feeds(self, inputs: Inputs) -> list[Feed]:
        if any(field.shape for field in inputs.fields) and inputs.kind == "dict":
            return [lambda batch: self.converted(inputs.container(batch))]
        # Whole numbers are tokens to one module and measurements to another.
        return [
            lambda batch: self.converted(inputs.numbers(batch)),
            lambda batch: self._tensor(inputs.numbers(batch)).to(self.dtype or self.torch.get_default_dtype()),
            lambda batch: (
                self._tensor(inputs.numbers(batch)).long()
                if inputs.numbers(batch).dtype.kind in "iu"
                else self.converted(inputs.numbers(batch))
            ),
        ]

    def converted(self, encoded: Any) -> Any:
        if isinstance(encoded, Mapping):
            return {key: self.converted(value) for key, value in encoded.items()}
        if isinstance(encoded, tuple):
            return tuple(map(self.converted, encoded))
        return self._tensor(encoded)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        # Not eval() and train(): some layers merge weights there, and parts may have been in different modes.
        modes = {module: module.training for module in self.wrapped.modules()}
        try:
            for module in modes:
                module.training = False
            with self.torch.no_grad():
                yield
        finally:
            for module, mode in modes.items():
                module.training = mode

    def _tensor(self, values: Any) -> Any:
        tensor = values if is_tensor(values) else self.torch.as_tensor(np.asarray(values))
        return tensor.to(device=self.device, dtype=self.dtype if tensor.is_floating_point() else None)

    def _call(self, batch: Any) -> Any:
        if isinstance(batch, dict):
            return self.wrapped(**batch)
        return self.wrapped(*batch) if isinstance(batch, tuple) else self.wrapped(batch)


class Keras(Model):
    most_rows = NETWORK_ROWS

    def __init__(self, wrapped: Any) -> None:
        super().__init__(wrapped)
        self.title = f"Keras model {wrapped.name}"
        # A subclassed model declares no inputs.
        self.slots = {slot.name: tuple(slot.shape[1:]) for slot in getattr(wrapped, "inputs", None) or ()}
        self.names, self.width = slot_columns(self.slots)

    def calls(self) -> dict[str, Callable[[Any], Any]]:
        return {UNKNOWN: self.wrapped.predict_on_batch}

    def feeds(self, inputs: Inputs) -> list[Feed]:
        if not self.slots:
            return [inputs.container if inputs.kind == "dict" else inputs.numbers, inputs.numbers]
        fill = slot_feed(self.slots, inputs, by_column=self.names is not None)
        return [lambda batch: next(iter(fill(batch).values()))] if len(self.slots) == 1 else [fill]


Slots = Mapping[str, Sequence[Any]]
"""A network's named inputs, each with the shape of one row. A size that is not a whole number is free."""


def slot_columns(slots: Slots) -> tuple[list[str] | None, int | None]:
    """The names of the columns, where each input is one, and their number, where it is known."""
    sizes = [math.prod(shape) if all(isinstance(size, int) for size in shape) else None for shape in slots.values()]
    if len(sizes) > 1:
        return (list(slots), len(sizes)) if set(sizes) == {1} else (None, None)
    return None, sizes[0] if sizes else None


def slot_feed(slots: Slots, inputs: Inputs, *, by_column: bool) -> Callable[[Batch], dict[str, Array]]:
    def fill(batch: Batch) -> dict[str, Array]:
        if by_column:
            arrays = dict(zip(slots, map(np.array, inputs.columns(batch)), strict=True))
        elif len(slots) == 1:
            arrays = {next(iter(slots)): inputs.numbers(batch)}
        else:
            given = {f.name: as_numpy(f.plain(values)) for f, values in zip(inputs.fields, batch, strict=True)}
            if "" in given:
                given |= zip(inputs.names, map(np.array, inputs.columns(batch)), strict=True)
            if slots.keys() - given.keys():
                raise ValueError(f"it has the inputs {', '.join(slots)}; pass a dict with an array for each, or encode")
            arrays = {name: given[name] for name in slots}
        return {name: _shaped(values, slots[name]) for name, values in arrays.items()}

    return fill


def _shaped(values: Array, shape: Sequence[Any]) -> Array:
    """Columns take the shape that is asked for. An image never does: its axes could be in another order."""
    is_known = all(isinstance(size, int) for size in shape)
    return values.reshape(len(values), *shape) if is_known and values.ndim <= 2 else values
