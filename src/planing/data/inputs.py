"""A model's inputs as arrays of numbers, from which any batch can be put back in the user's own container."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from planing.data.columns import Array, cell_of
from planing.runtime.errors import InputError

Batch = list[Array]
"""Some rows of each field. An entry may be a view of the user's data, which a model must never be given."""

RowIndex = slice | Array

_FEWEST_PACKED = 32


@dataclass(frozen=True)
class Field:
    """One column, or one array with several cells to a row."""

    name: str
    """Empty for several columns that have been packed together."""
    values: Array
    levels: Array | None = None
    """Where the user's values are not numbers, `values` holds positions in this."""
    restore: Callable[[Array], Any] | None = None
    """Gives some of `values` the type that they came in."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[1:]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def cell(self, position: int) -> Array:
        return cell_of(self.values, position)

    def cells(self, rows: RowIndex, positions: Array) -> Array:
        """A new array of shape (rows, positions)."""
        if len(positions) <= 2:
            return np.stack([self.cell(position)[rows] for position in positions], axis=1)
        return self.values[rows].reshape(-1, self.size).take(positions, axis=1)

    def plain(self, values: Array) -> Array:
        """As a NumPy array that a model may keep or change."""
        if self.levels is not None:
            return self.levels[values]
        return values if values.flags.owndata else values.copy(order="K")

    def stored(self, value: Any) -> Any:
        """A user's value as this field holds it, or None if it cannot."""
        if self.levels is not None:
            return next((code for code, level in enumerate(self.levels) if str(level) == str(value)), None)
        try:
            number = float({"true": 1, "false": 0}.get(str(value).lower(), value))
        except TypeError, ValueError:
            return None
        with np.errstate(all="ignore"):
            stored = np.asarray(number).astype(self.values.dtype)[()]
        return stored if self.values.dtype.kind == "f" or stored == number else None

    def native(self, values: Array) -> Any:
        return self.restore(values.copy()) if self.restore else self.plain(values)


@dataclass(frozen=True)
class Inputs:
    """Each cell of a row is one input. They are numbered through the fields in turn."""

    fields: tuple[Field, ...]
    names: list[str]
    kind: Literal["array", "frame", "dict", "file"]
    container: Callable[[Batch], Any]
    """Puts a batch in the container that the user gave."""
    is_renamed: bool = False
    """Whether its names are a model's, which were given to its columns by position."""

    @property
    def rows(self) -> int:
        return len(self.fields[0].values)

    @cached_property
    def starts(self) -> Array:
        return np.cumsum([0, *(field.size for field in self.fields)])

    def named(self, names: Sequence[str]) -> Inputs:
        return replace(self, names=list(names), is_renamed=True)

    def by_field(self, cells: Array) -> Iterator[tuple[int, Array]]:
        """Each field that holds some of these sorted cells, with their positions in it."""
        bounds = np.searchsorted(cells, self.starts)
        for index in np.flatnonzero(np.diff(bounds)):
            yield int(index), cells[bounds[index] : bounds[index + 1]] - self.starts[index]

    def locate(self, cell: int) -> tuple[Field, int]:
        index = int(np.searchsorted(self.starts, cell, side="right")) - 1
        return self.fields[index], int(cell - self.starts[index])

    def column(self, cell: int) -> Array:
        field, position = self.locate(cell)
        return field.cell(position)

    def batch(self, rows: RowIndex) -> Batch:
        return [field.values[rows] for field in self.fields]

    def matrix(self, batch: Batch) -> Array:
        """One array: the user's own if there is only one, and otherwise a column for each input."""
        if len(batch) == 1 and batch[0].ndim > 1:
            return self.fields[0].plain(batch[0])
        return np.concatenate(self._decoded(batch)).T

    def numbers(self, batch: Batch) -> Array:
        """`matrix` for a model that has no use for text."""
        for field in self.fields:
            if field.levels is not None:
                raise InputError(
                    f"the model takes numbers, but {field.name} holds values such as {field.levels[0]!r}; "
                    "encode it as the model was trained, with --define or --encode"
                )
        return np.ascontiguousarray(self.matrix(batch))

    def columns(self, batch: Batch) -> list[Array]:
        """One for each input. They may be views."""
        return [column for lines in self._decoded(batch) for column in lines]

    def _decoded(self, batch: Batch) -> list[Array]:
        """For each field, a line for each of its cells."""
        pairs = zip(self.fields, batch, strict=True)
        return [(v if f.levels is None else f.levels[v]).reshape(len(v), -1).T for f, v in pairs]

    def packed(self) -> Inputs:
        """With a wide table's runs of like columns copied into one field each, which moves as one array."""
        if self.kind not in ("file", "frame") or len(self.fields) < _FEWEST_PACKED:
            return self

        def likeness(field: Field) -> object:
            return id(field) if field.shape or field.levels is not None else field.values.dtype.str

        runs = [list(run) for _, run in itertools.groupby(self.fields, likeness)]

        def container(batch: Batch) -> Any:
            parts = ([values] if len(run) == 1 else values.T for run, values in zip(runs, batch, strict=True))
            return self.container(list(itertools.chain(*parts)))

        fields = tuple(run[0] if len(run) == 1 else Field("", _side_by_side(run)) for run in runs)
        return replace(self, fields=fields, container=container)

    def frame(self, batch: Batch, names: Sequence[str]) -> Any:
        """A pandas frame."""
        import pandas as pd

        if len({values.dtype for values in batch}) == 1 and all(field.levels is None for field in self.fields):
            return pd.DataFrame(self.matrix(batch).reshape(len(batch[0]), -1), columns=list(names), copy=False)
        return pd.DataFrame(dict(zip(names, self.columns(batch), strict=True)), copy=True)


def _side_by_side(fields: Sequence[Field]) -> Array:
    """With each row contiguous, turned in blocks that stay in the cache."""
    table = np.empty((len(fields[0].values), len(fields)), fields[0].values.dtype)
    for start in range(0, len(table), 1024):
        table[start : start + 1024] = np.array([field.values[start : start + 1024] for field in fields]).T
    return table
