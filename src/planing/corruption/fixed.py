"""Cells that are never corrupted, and whose values never move to another row: padding and separators."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from planing.corruption.masks import is_mask, spread
from planing.corruption.padding import padded_cells
from planing.corruption.targets import Selector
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
    masks: dict[int, Field]
    """By field: true where a cell of one row is fixed."""

    def free(self, cells: Array) -> Array:
        return np.setdiff1d(cells, self.always, assume_unique=True)

    def varies(self, field: int) -> bool:
        return field in self.masks

    def at(self, field: int, places: RowIndex, positions: Array) -> Array:
        """Which of these cells, of a field that varies, are fixed."""
        return self.masks[field].cells(places, positions)

    def live(self, cell: int) -> Array:
        """The rows on which an input is not fixed."""
        ((field, positions),) = self.inputs.by_field(np.array([cell]))
        return ~self.masks[field].cell(positions[0]) if self.varies(field) else np.ones(self.inputs.rows, bool)


def find_fixed(inputs: Inputs, selector: Selector, fixed: Any, padding: Any, kept: Array) -> Fixed:
    """`kept` marks the selected rows among all that the user gave, which is what a mask has a row for."""
    always = [np.empty(0, np.intp)]
    if fixed is None and padding is None:
        return Fixed(inputs, always[0], {})
    table = np.zeros((inputs.rows, len(inputs.names)), bool)
    for name, item in _items(selector, fixed):
        if is_mask(item) and _is_by_row(item, selector, name, len(kept)):
            for cells, mask in _row_masks(as_numpy(item).astype(bool)[kept], selector, name):
                table[:, cells.ravel()] |= mask.reshape(inputs.rows, -1)
        else:
            always.append(selector.target("--fixed", {name: item} if name else item).cells)
    for value in as_names(padding, positions=False):
        table |= padded_cells(selector.inputs, value)
    parts = enumerate(np.split(table, inputs.starts[1:-1], axis=1))
    masks = {index: Field("", np.ascontiguousarray(part)) for index, part in parts if part.any()}
    return Fixed(inputs, np.unique(np.concatenate(always)), masks)


def _items(selector: Selector, fixed: Any) -> Iterator[tuple[str, Any]]:
    """Each with the name of the input that it is for, if it has one."""
    is_several = isinstance(fixed, list) and not is_mask(fixed)
    for item in fixed if is_several else [] if fixed is None else [fixed]:
        if isinstance(item, Mapping):
            yield from ((str(name), selector.mask_of("--fixed", name, mask)) for name, mask in item.items())
        else:
            yield "", item


def _is_by_row(mask: Any, selector: Selector, name: str, rows: int) -> bool:
    shape, grids = tuple(np.shape(mask)), selector.grids(name)
    return shape[0] == rows and bool(name or len(shape) > 1) and all(shape != grid.shape for grid in grids)


def _row_masks(mask: Array, selector: Selector, name: str) -> list[tuple[Array, Array]]:
    """The cells of each array that it fits, and the mask for those."""
    grids, flat = selector.grids(name), selector.grid(name).ravel()
    if mask.shape[1:] == flat.shape:
        return [(flat, mask)]
    found = [(grid, own) for grid in grids if (own := spread("fixed", mask, grid.shape)) is not None]
    if not found:
        shapes = listing(dict.fromkeys((len(mask), *grid.shape) for grid in grids))
        raise InputError(f"fixed: a mask of shape {mask.shape} does not fit {name or 'the data'}, of shape {shapes}")
    return found
