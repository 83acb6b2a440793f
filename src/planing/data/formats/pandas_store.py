"""A frame that pandas wrote to HDF5. pandas' own reader unpickles parts of the file, which can run code."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from planing.data.columns import Array
from planing.data.formats.memory import columns_of, to_arrow
from planing.data.formats.pandas_layouts import Block, attribute, fixed_layout, table_layout
from planing.data.formats.pickles import Foreign
from planing.data.tables import Shape, Table, reading, shape_of
from planing.runtime.errors import InputError, first_line

_LAYOUTS = {"frame": fixed_layout, "frame_table": table_layout}


class StoredFrame(Table):
    def __init__(self, title: str, group: Any) -> None:
        if (kind := attribute(group, "pandas_type")) not in _LAYOUTS:
            raise InputError(f"{title} is a pandas {kind}, which has no columns; store a frame")
        layout = _LAYOUTS[kind](group)
        self.rows, self._index = layout.rows, layout.index
        columns = [_name(label) for label in layout.labels]
        levels = [each for each in layout.index if each.labels != [None] and _name(each.labels[0]) not in columns]
        self.passed_over = {_name(level.labels[0]): "the frame's index" for level in levels}
        self._places = {
            _name(label): (block, at) for block in (*levels, *layout.blocks) for at, label in enumerate(block.labels)
        }
        self._objects: dict[Block, list[pa.ChunkedArray | str]] = {}
        super().__init__(title, [*self.passed_over, *columns])

    def row_labels(self) -> dict[str, Array]:
        return self._row_labels

    def whole(self, file_format: str) -> dict[str, pa.ChunkedArray]:
        """An index with no name still says which rows are one event."""
        unnamed = (values for name, values in self.row_labels().items() if name not in self.passed_over)
        return super().whole(file_format) | {f"__index_level_{at}__": to_arrow(own) for at, own in enumerate(unnamed)}

    @cached_property
    def _row_labels(self) -> dict[str, Array]:
        with reading(f"the index of {self.title}"):
            found = {
                str(each.labels[0] or f"index{at or ''}"): _as_numbers(each) for at, each in enumerate(self._index)
            }
        first = np.sort(next(iter(found.values())))
        return found if len(found) > 1 or (first[1:] == first[:-1]).any() else {}

    def _shape(self, name: str) -> Shape:
        block, at = self._places[name]
        if block.kind != "object":
            return "other" if block.unusable else "plain"
        cells = self._object_columns(block)[at]
        return "other" if isinstance(cells, str) else shape_of(cells.type)

    def _fetch(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        by_block: dict[Block, list[str]] = {}
        for name in names:
            by_block.setdefault(self._places[name][0], []).append(name)
        columns: dict[str, Any] = {}
        # All are loaded together with the index, so that a table is read once.
        loaded = {block: block.load() for block in by_block if block.kind != "object" and not block.unusable}
        self.row_labels()
        for block, own in by_block.items():
            places = [self._places[name][1] for name in own]
            if block.unusable:
                found: Sequence[Any] = [f"{block.unusable}; store numbers or text made from them"] * len(own)
            elif block.kind == "object":
                found = [self._object_columns(block)[at] for at in places]
            else:
                found = [to_arrow(block.values())] * len(own) if block.categories else columns_of(loaded[block], places)
            columns |= zip(own, found, strict=True)
        for name in names:
            if isinstance(columns[name], str):
                raise InputError(f"column {name!r} of {self.title} holds {columns[name]}")
        return [columns[name] for name in names]

    def _object_columns(self, block: Block) -> list[pa.ChunkedArray | str]:
        """Only their cells say what they are."""
        if block not in self._objects:
            self._objects[block] = [_converted(cells) for cells in block.load().T]
        return self._objects[block]


def _converted(cells: Array) -> pa.ChunkedArray | str:
    """The column, or else what it holds and the remedy."""
    try:
        return to_arrow(cells)
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        if foreign := next(_foreign_objects(cells), None):
            return f"a pickled {foreign.title}, and loading that could run code; store numbers or text"
        return f"values of several kinds ({first_line(error)}); store numbers, text, or lists of one of them"


def _foreign_objects(cells: Any) -> Iterator[Foreign]:
    for cell in cells:
        if isinstance(cell, Foreign):
            yield cell
        elif isinstance(cell, list | tuple):
            yield from _foreign_objects(cell)


def _as_numbers(level: Block) -> Array:
    """Of others than whole numbers it only matters which are equal."""
    values = level.load()[:, 0]
    if level.categories and level.categories.kind == "integer":
        return np.append(level.categories.load()[:, 0], -1)[values]
    if values.dtype.kind in "iu":
        return values.copy()
    return np.unique(values.astype(str) if values.dtype == object else values, return_inverse=True)[1]


def _name(label: Any) -> str:
    return f"c{label}" if isinstance(label, int) else str(label)
