"""Columns with a list of values for each event, such as the transverse momenta of its jets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planing.data.arithmetic import Truth, is_truth, number, real
from planing.data.columns import Array, from_arrow, is_text
from planing.data.fourvectors import is_four_vector
from planing.runtime.errors import InputError


@dataclass(frozen=True)
class Jagged:
    content: Any
    """All the events' values in turn: a column, or four-vectors."""
    counts: Array
    places: Array | None = None
    """Where these stood before any selection or sorting. Two lists line up only if this agrees."""

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def events(self) -> Array:
        """The event that each value belongs to."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def rearranged(self, chosen: Array) -> Jagged:
        """Some of the values, given by their positions in `content` and still in the order of the events."""
        counts = np.bincount(self.events[chosen], minlength=len(self.counts))
        return Jagged(self.content[chosen], counts, chosen if self.places is None else self.places[chosen])


def from_lists(column: pa.ChunkedArray, title: str) -> Jagged:
    counts = pc.list_value_length(column).fill_null(0).to_numpy().astype(np.int64)
    return Jagged(from_arrow(pc.list_flatten(column), title, categorical=True), counts)


def elementwise(function: Callable[..., Any], *values: Any) -> Any:
    """Apply a function of columns to lists. An event's own values go with each of its objects."""
    lists = [value for value in values if isinstance(value, Jagged)]
    if not lists:
        return function(*values)
    first = lists[0]
    for other in lists[1:]:
        _check_alike(first, other)
    flat = [v.content if isinstance(v, Jagged) else v[first.events] if getattr(v, "ndim", 0) else v for v in values]
    return Jagged(function(*flat), first.counts, next((each.places for each in lists if each.places is not None), None))


def subscript(subject: Any, index: Any) -> Any:
    """`index` is a whole number, a slice, a mask, or positions that were computed."""
    values = _listed(subject, "[...]")
    if isinstance(index, int):
        position = values.counts + index if index < 0 else np.asarray(index)
        return picked(
            values.content, np.where((position >= 0) & (position < values.counts), values.starts + position, -1)
        )
    if isinstance(index, slice):
        position = np.arange(len(values.events)) - values.starts[values.events]
        lowest, highest = (_bound(end, values, default) for end, default in ((index.start, 0), (index.stop, np.inf)))
        return values.rearranged(np.flatnonzero((position >= lowest) & (position < highest)))
    content = index.content if isinstance(index, Jagged) else index
    if is_truth(content):
        passes = elementwise(lambda _, mask: np.broadcast_to(real(mask), len(values.events)), values, index)
        return values.rearranged(np.flatnonzero(passes.content > 0))

    def gathered(position: Any, starts: Array, counts: Array) -> Any:
        position = real(position)
        if (np.isfinite(position) & (position != np.round(position))).any():
            raise InputError("[...] takes a position or a comparison, not a measurement")
        # A stored position of -1 means that there is no such object.
        return picked(values.content, np.where((position >= 0) & (position < counts), starts + position, -1))

    return elementwise(gathered, index, values.starts, values.counts)


def picked(content: Any, positions: Array) -> Any:
    """The values at these positions, and a missing one where the position is negative or unknown."""
    is_absent = ~(positions >= 0)
    if not is_absent.any():
        return content[positions.astype(np.intp)]
    present = content[positions[~is_absent].astype(np.intp)]
    if is_four_vector(content):
        found = np.full(len(positions), np.nan, [(name, np.float64) for name in content.dtype.names])
        found[~is_absent] = np.asarray(present)
        return found.view(type(content))
    kind = object if is_text(content) else np.float32 if content.dtype == np.float32 else np.float64
    found = np.full(len(positions), None if kind is object else np.nan, kind)
    found[~is_absent] = present
    return found.view(Truth) if is_truth(content) else found


def count(subject: Any) -> Array:
    values = _listed(subject, "count")
    return _sums(values, real(values.content) > 0).astype(np.int64) if is_truth(values.content) else values.counts


def total(subject: Any) -> Any:
    values = _listed(subject, "sum")
    if is_four_vector(values.content):
        import vector

        return vector.array({name: _sums(values, getattr(values.content, name)) for name in ("px", "py", "pz", "E")})
    content = number(values.content)
    if content.dtype.kind == "f":
        return count(values) if is_truth(values.content) else _sums(values, content)
    return np.diff(np.r_[content.dtype.type(0), np.cumsum(content)][np.r_[values.starts, len(content)]])


def mean(subject: Any) -> Array:
    return real(total(_listed(subject, "mean"))) / subject.counts


def every(subject: Any) -> Array:
    return _sums(_listed(subject, "all"), np.abs(real(subject.content)) > 0) == subject.counts


def some(subject: Any) -> Array:
    return _sums(_listed(subject, "any"), np.abs(real(subject.content)) > 0) > 0


def descending(subject: Any, key: Any) -> Jagged:
    """Each event's values from the highest key to the lowest, with missing keys last."""
    values = _listed(subject, "sort")
    _check_alike(values, _listed(key, "sort"))
    return values.rearranged(np.lexsort([-real(key.content), values.events]))


def place_of_extreme(subject: Any, sign: int) -> Array:
    """The position in each event of its highest value, or with a negative sign its lowest."""
    values = _listed(subject, "argmax" if sign > 0 else "argmin")
    keys = sign * real(values.content)
    highest = np.full(len(values.counts), np.nan)
    np.fmax.at(highest, values.events, keys)
    winners = np.flatnonzero(keys == highest[values.events])[::-1]
    found = np.full(len(values.counts), np.nan)
    found[values.events[winners]] = winners
    return found - values.starts


def extreme(subject: Any, sign: int) -> Any:
    values = _listed(subject, "max" if sign > 0 else "min")
    return subscript(replace(values, content=number(values.content)), place_of_extreme(values, sign))


def _sums(values: Jagged, content: Array) -> Array:
    return np.bincount(values.events, content, len(values.counts)).astype(np.float64, copy=False)


def _bound(end: int | None, values: Jagged, default: float) -> Any:
    return default if end is None else end if end >= 0 else values.counts[values.events] + end


def _listed(value: Any, operation: str) -> Jagged:
    if not isinstance(value, Jagged):
        raise InputError(f"{operation} needs a list for each event, such as Jet_pt, and this has one value an event")
    return value


def _check_alike(first: Jagged, second: Jagged) -> None:
    if not np.array_equal(first.counts, second.counts):
        row = int(np.argmax(first.counts != second.counts))
        raise InputError(
            f"the lists have different lengths ({first.counts[row]} and {second.counts[row]} on row {row + 1:,}); "
            "take one object from either with [0], or select both in the same way"
        )
    if first.places is not second.places:
        places = [np.arange(len(first.events)) if each.places is None else each.places for each in (first, second)]
        if not np.array_equal(places[0], places[1]):
            raise InputError(
                "the lists were sorted or selected differently, so their objects do not line up; "
                "define the one list, and take its fields as in jets[jets.btag > 0.5]"
            )
