"""Cells that are never corrupted, and whose values never move to another row: padding and separators."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from planing.corruption.targets import Selector, is_mask
from planing.data.columns import Array
from planing.data.containers import as_numpy
from planing.data.inputs import Field, Inputs, RowIndex
from planing.data.selection import as_names
from planing.runtime.errors import InputError, listing


@dataclass(frozen=True)
class Fixed:
    inputs: Inputs
    always: Array
    """The inputs that are fixed on every row."""
    masks: dict[int, list[Field]]
    """By field: true where a cell of one row is fixed."""
    padding: dict[int, list[Any]]
    """By field: the values that mark a cell as fixed."""

    def free(self, cells: Array) -> Array:
        return np.setdiff1d(cells, self.always, assume_unique=True)

    def varies(self, field: int) -> bool:
        return field in self.masks or field in self.padding

    def at(self, field: int, places: RowIndex, positions: Array, values: Array) -> Array:
        """Which of these cells, that hold these values, are fixed."""
        found = np.zeros(values.shape, bool)
        for mask in self.masks.get(field, ()):
            found |= mask.cells(places, positions)
        for value in self.padding.get(field, ()):
            found |= np.isnan(values) if value != value else values == value
        return found

    def live(self, cell: int) -> Array:
        """The rows on which an input is not fixed."""
        ((field, positions),) = self.inputs.by_field(np.array([cell]))
        return ~self.at(field, slice(None), positions, self.inputs.column(cell)[:, None])[:, 0]


def find_fixed(inputs: Inputs, selector: Selector, fixed: Any, padding: Any, kept: Array) -> Fixed:
    """`kept` marks the selected rows among all that the user gave, which is what a mask has a row for."""
    always, masks = [], dict[int, list[Field]]()
    is_several = isinstance(fixed, list) and not all(isinstance(item, bool) for item in fixed)
    for item in fixed if is_several else [] if fixed is None else [fixed]:
        if is_mask(item) and _is_by_row(item, selector.inputs, len(kept)):
            for index, mask in _row_masks(as_numpy(item).astype(bool)[kept], inputs):
                masks.setdefault(index, []).append(mask)
        else:
            always.append(selector.target("--fixed", item).cells)
    marks: dict[int, list[Any]] = {}
    for value in as_names(padding, positions=False):
        stored = {index: as_stored(field, value) for index, field in enumerate(inputs.fields)}
        if all(mark is None for mark in stored.values()):
            raise InputError(f"--padding: no input can hold {value!r}; give the value that marks padding")
        for index, mark in stored.items():
            if mark is not None:
                marks.setdefault(index, []).append(mark)
    return Fixed(inputs, np.unique(np.concatenate([np.empty(0, np.intp), *always])), masks, marks)


def as_stored(field: Field, value: Any) -> Any:
    """A user's value as the field holds it, or None if it cannot."""
    if field.levels is not None:
        return next((code for code, level in enumerate(field.levels) if str(level) == str(value)), None)
    try:
        number = float({"true": 1, "false": 0}.get(str(value).lower(), value))
    except TypeError, ValueError:
        return None
    with np.errstate(all="ignore"):
        stored = np.asarray(number).astype(field.values.dtype)[()]
    return stored if field.values.dtype.kind == "f" or stored == number else None


def _is_by_row(mask: Any, inputs: Inputs, rows: int) -> bool:
    shape = tuple(np.shape(mask))
    return len(shape) > 1 and shape != inputs.fields[0].shape and (shape[0] == rows or len(inputs.fields) > 1)


def _row_masks(mask: Array, inputs: Inputs) -> list[tuple[int, Field]]:
    found = []
    for index, field in enumerate(inputs.fields):
        if field.name and mask.shape == field.values.shape[: mask.ndim]:
            widened = mask.reshape(mask.shape + (1,) * (field.values.ndim - mask.ndim))
            found.append((index, Field(field.name, np.broadcast_to(widened, field.values.shape))))
        elif mask.shape == (inputs.rows, len(inputs.names)) and not (field.shape and field.name):
            own = mask[:, inputs.starts[index] : inputs.starts[index + 1]]
            found.append((index, Field(field.name, own.reshape(field.values.shape))))
    if not found:
        whole = inputs.rows, len(inputs.names)
        shapes = listing(dict.fromkeys(field.values.shape if field.name else whole for field in inputs.fields))
        raise InputError(f"fixed: a mask of shape {mask.shape} does not fit the data, of shape {shapes}")
    return found
