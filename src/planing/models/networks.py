"""PyTorch modules and Keras models. Neither library is imported unless the user's model has done so."""

import functools
import itertools
import math
import operator
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.data.containers import as_numpy, is_tensor
from planing.data.inputs import Batch, Inputs
from planing.models.base import UNKNOWN, Feed, Model
from planing.models.outputs import as_rows

NETWORK_ROWS = 2048
"""A network's activations can be thousands of times the size of its inputs."""


class Torch(Model):
    most_rows = NETWORK_ROWS

    def __init__(self, wrapped: Any) -> None:
        super().__init__(wrapped)
        self.torch = sys.modules["torch"]
        tensors = list(itertools.chain(wrapped.parameters(), wrapped.buffers()))
        self.device = tensors[0].device if tensors else None
        exported = _exported_inputs(wrapped)
        self.arguments, examples = list(exported), list(exported.values())
        self.dtype = next((each.dtype for each in (*examples, *tensors) if each.is_floating_point()), None)
        length = examples[0].shape[0] if examples and examples[0].ndim else None
        # An export takes batches as long as its example, or of a length within the range that it was told.
        self.length = length if isinstance(length, int) else None
        if isinstance(length, self.torch.SymInt):
            longest = length.node.shape_env.bound_sympy(length.node.expr).upper
            self.most_rows = int(min(longest, NETWORK_ROWS))

    def calls(self) -> dict[str, Callable[[Any], Any]]:
        return {UNKNOWN: self._call}

    def feeds(self, inputs: Inputs) -> list[Feed]:
        forms: list[Feed] = [inputs.numbers]
        if inputs.kind == "dict" and any(field.shape for field in inputs.fields):
            forms = [inputs.container]
            # An export takes by position what it was traced with by position.
            if self.arguments and set(self.arguments) <= {field.name for field in inputs.fields}:
                forms.append(lambda batch: tuple(map(inputs.container(batch).get, self.arguments)))
        torch, floats = self.torch, self.dtype or self.torch.get_default_dtype()
        # Whole numbers are tokens to one module and measurements to another. A frozen one hides its precision.
        casts = [(self.dtype, None), (floats, None), (floats, floats), (floats, torch.long)]
        casts += [(torch.float64, None), (torch.float64, torch.float64)] if self.dtype is None else []
        return [functools.partial(self._fed, form, *cast) for form in forms for cast in dict.fromkeys(casts)]

    def converted(self, encoded: Any) -> Any:
        return _each(lambda values: self._tensor(values, self.dtype, None), encoded)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        # Not eval() and train(): some layers merge weights there, and parts may have been in different modes.
        modes = {module: module.training for module in self.wrapped.modules() if hasattr(module, "training")}
        try:
            for module in modes:
                module.training = False
            with self.torch.no_grad():
                yield
        finally:
            for module, mode in modes.items():
                module.training = mode

    def _fed(self, given: Feed, floats: Any, others: Any, batch: Batch) -> Any:
        return _each(lambda values: self._tensor(values, floats, others), given(batch))

    def _tensor(self, values: Any, floats: Any, others: Any) -> Any:
        tensor = values if is_tensor(values) else self.torch.as_tensor(np.asarray(values))
        return tensor.to(device=self.device, dtype=floats if tensor.is_floating_point() else others)

    def _call(self, batch: Any) -> Any:
        return self._forward(batch) if self.length is None else in_batches_of(self.length, self._forward, batch)

    def _forward(self, batch: Any) -> Any:
        if isinstance(batch, dict):
            return self.wrapped(**batch)
        return self.wrapped(*batch) if isinstance(batch, tuple) else self.wrapped(batch)


def _exported_inputs(module: Any) -> dict[str, Any]:
    """Stand-ins for the tensors that `torch.export` traced it with."""
    nodes = module.graph.nodes if any(kind.__name__ == "GraphModule" for kind in type(module).__mro__) else ()
    return {
        node.name: node.meta["val"] for node in nodes if node.op == "placeholder" and is_tensor(node.meta.get("val"))
    }


def in_batches_of(length: int, call: Callable[[Any], Any], batch: Any) -> Array:
    """For a network that takes no other number of rows. The last row fills what is left over."""
    first = (
        next(iter(batch.values())) if isinstance(batch, Mapping) else batch[0] if isinstance(batch, tuple) else batch
    )
    rows = len(first)
    indices = np.arange(-(-rows // length) * length).clip(max=rows - 1).reshape(-1, length)
    parts = [as_rows(call(_each(operator.itemgetter(index), batch)), length) for index in indices]
    return np.concatenate(parts)[:rows]


def _each(function: Callable[[Any], Any], arrays: Any) -> Any:
    """Of one array, or of each in a dict or a tuple."""
    if isinstance(arrays, Mapping):
        return {key: _each(function, value) for key, value in arrays.items()}
    return tuple(_each(function, value) for value in arrays) if isinstance(arrays, tuple) else function(arrays)


class Keras(Model):
    most_rows = NETWORK_ROWS

    def __init__(self, wrapped: Any) -> None:
        super().__init__(wrapped)
        self.title = f"Keras model {wrapped.name}"
        # A subclassed model declares no inputs, and one that takes a dict knows them by its keys.
        declared, by_key = getattr(wrapped, "inputs", None) or (), getattr(wrapped, "_inputs_struct", None)
        self.takes_dict = isinstance(by_key, Mapping)
        slots = by_key if isinstance(by_key, Mapping) else {slot.name: slot for slot in declared}
        self.slots = {name: tuple(slot.shape[1:]) for name, slot in slots.items()}
        self.names, self.width = slot_columns(self.slots)

    def calls(self) -> dict[str, Callable[[Any], Any]]:
        return {UNKNOWN: self.wrapped.predict_on_batch}

    def feeds(self, inputs: Inputs) -> list[Feed]:
        if not self.slots:
            return [inputs.container if inputs.kind == "dict" else inputs.numbers, inputs.numbers]
        fill = slot_feed(self.slots, inputs, by_column=self.names is not None)
        if self.takes_dict:
            return [fill]
        return [lambda batch: next(iter(fill(batch).values())) if len(self.slots) == 1 else list(fill(batch).values())]


Slots = Mapping[str, Sequence[Any]]
"""A network's named inputs, each with the shape of one row. A size that is not a whole number is free."""


def slot_columns(slots: Slots) -> tuple[list[str] | None, int | None]:
    """The names of the columns, where each input is one, and their number, where it is known."""
    sizes = [math.prod(shape) if all(isinstance(size, int) for size in shape) else None for shape in slots.values()]
    if len(sizes) > 1:
        return (list(slots), len(sizes)) if set(sizes) == {1} else (None, None)
    return None, sizes[0] if sizes else None


def slot_feed(slots: Slots, inputs: Inputs, *, by_column: bool) -> Callable[[Batch], dict[str, Array]]:
    is_named = inputs.kind == "dict" and slots.keys() <= {field.name for field in inputs.fields}
    # One input that is named like a column may still be the whole table.
    is_named &= len(slots) > 1 or any(field.shape for field in inputs.fields)

    def fill(batch: Batch) -> dict[str, Array]:
        if by_column and not is_named:
            arrays = dict(zip(slots, map(np.array, inputs.columns(batch)), strict=True))
        elif len(slots) == 1 and not is_named:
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
