"""Which cells are padding, given the value that marks it.

Real particles hold 0 and ±1 too, as flags and charges. Such a value is padding only where its whole particle is.
"""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from planing.data.columns import Array, is_whole
from planing.data.inputs import Field, Inputs
from planing.runtime.errors import InputError

_ORDINARY = (-1, 0, 1)
_FLAG_VALUES = 3
_COMPARED_ROWS = 5000
_WORD = re.compile(r"\d+|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_OWNERS = (slice(0), slice(1), slice(-1), slice(1, None), slice(-1, None), slice(None))
"""Of the words before a number, those that may name a collection: `Jet_pt[1]`, `pt_j1`, `jet1_pt` and so on."""


class _Evidence(IntEnum):
    """That some slots of an array are its empty ones, from the weakest."""

    AT_AN_END = 0
    NONE_EMPTY = 1
    MATCHES_A_FEATURE = 2
    BOTH = 3
    MASK = 4


@dataclass(frozen=True)
class _Slots:
    field: int
    axis: int
    is_empty: Array
    """Shape (rows, slots)."""
    evidence: _Evidence


def padded_cells(inputs: Inputs, value: Any) -> Array:
    """Shape (rows, inputs)."""
    stored = [field.stored(value) for field in inputs.fields]
    if all(mark is None for mark in stored):
        raise InputError(f"--padding: no input can hold {value!r}; give the value that marks padding")
    marks = [_holds(field.values, mark) for field, mark in zip(inputs.fields, stored, strict=True)]
    pairs = list(enumerate(zip(inputs.fields, marks, strict=True)))
    is_ordinary = any(f.levels is None and mark in _ORDINARY for f, mark in zip(inputs.fields, stored, strict=True))
    candidates = [slots for index, (field, own) in pairs for slots in _possible_slots(index, field, own)]
    candidates.sort(key=lambda slots: (slots.evidence, slots.is_empty.mean()), reverse=True)
    table, loose = np.hstack([own.reshape(inputs.rows, -1) for own in marks]), list[int]()
    has_particles = any(sum(size > 1 for size in field.shape) > 1 for field in inputs.fields)
    for index, (field, own) in pairs:
        cells = slice(*inputs.starts[index : index + 2])
        empty = np.ones(own.shape, bool) if _is_a_mask(field) else _empty_cells(index, field, candidates)
        if not has_particles and _is_a_sequence(field):
            table[:, cells] |= False if empty is None else empty.reshape(inputs.rows, -1)
        elif empty is None:
            loose += range(cells.start, cells.stop)
        elif is_ordinary and not _is_a_separator(field, own, empty):
            table[:, cells] = empty.reshape(inputs.rows, -1)
        else:
            table[:, cells] |= empty.reshape(inputs.rows, -1)
    if is_ordinary and loose:
        _free_real_values(inputs, table, loose, may_be_tokens=not has_particles)
    if not table.any() and all(slots.evidence is not _Evidence.NONE_EMPTY for slots in candidates):
        # No particles were found, so the user can only mean the cells themselves. Flags are still real.
        are_flags = np.concatenate([np.isin(each.values, _ORDINARY).all(axis=0).ravel() for each in inputs.fields])
        return np.hstack([own.reshape(inputs.rows, -1) for own in marks]) & ~are_flags
    return table


def _holds(values: Array, mark: Any) -> Array:
    return np.zeros(values.shape, bool) if mark is None else np.isnan(values) if mark != mark else values == mark


def _is_a_mask(field: Field) -> bool:
    is_shaped = sum(size > 1 for size in field.shape) == 1 and field.levels is None
    return "mask" in field.name.lower() and is_shaped and bool(np.isin(field.values, (0, 1)).all())


def _may_hold_tokens(field: Field) -> bool:
    return len(field.shape) == 1 and is_whole(field.values) and len(np.unique(field.values)) > _FLAG_VALUES


def _is_a_sequence(field: Field) -> bool:
    """Of tokens: whole numbers, one of which fills the rows from one end to different depths."""
    if not _may_hold_tokens(field):
        return False
    for values in (field.values, field.values[:, ::-1]):
        distinct, counts = np.unique(values[:, -1], return_counts=True)
        is_filled = values == distinct[counts.argmax()]
        if (is_filled[:, 1:] >= is_filled[:, :-1]).all() and len(np.unique(is_filled.sum(axis=1))) > 2:
            return True
    return False


def _is_a_separator(field: Field, marks: Array, empty: Array) -> bool:
    """A token that stands among the real ones, and never in the padding."""
    return _may_hold_tokens(field) and not (marks & empty).any()


def _possible_slots(index: int, field: Field, marks: Array) -> Iterator[_Slots]:
    axes = [axis for axis, size in enumerate(field.shape, 1) if size > 1]
    if _is_a_mask(field):
        # Libraries differ in whether true means real or padded.
        is_set = field.values.reshape(len(marks), -1) != 0
        yield from (_Slots(index, axes[0], each, _Evidence.MASK) for each in (~is_set, is_set))
        return
    for axis in () if len(axes) == 1 and _is_a_table(field.values, marks) else axes:
        held = _by_slot(marks, axis)
        empty = _all_absent(_by_slot(field.values, axis), held)
        if len(axes) > 1:
            # A feature that was made after the padding, such as an angle from the axis, has no mark there.
            features = zip(np.moveaxis(_by_slot(field.values, axis), -1, 0), np.moveaxis(held, -1, 0), strict=True)
            ends = (own for values, own in features if own.any() and _is_at_an_end(own) and not is_whole(values))
            empty = max(empty, min(ends, key=np.count_nonzero, default=empty), key=np.count_nonzero)
        is_at_an_end = _is_at_an_end(empty)
        # A measurement, such as a momentum, has the padding's value in the empty slots and nowhere else.
        matches = len(axes) > 1 and bool((held == empty[..., None]).all(axis=(0, 1)).any())
        if not empty.any():
            evidence = _Evidence.NONE_EMPTY if matches else None
        elif is_at_an_end:
            evidence = _Evidence.BOTH if matches or len(axes) == 1 else _Evidence.AT_AN_END
        else:
            evidence = _Evidence.MATCHES_A_FEATURE if matches else None
        if evidence is not None:
            yield _Slots(index, axis, empty, evidence)


def _is_at_an_end(empty: Array) -> bool:
    steps = np.diff(empty.astype(np.int8), axis=1)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_a_table(values: Array, marks: Array) -> bool:
    """And no sequence, whose slots are alike: the mark is in columns of another kind than the rest."""
    columns, marks = values.reshape(len(values), -1).T, marks.reshape(len(values), -1)
    varies = marks.any(axis=0) & ~marks.all(axis=0)
    are_whole, are_flags = np.array(list(map(is_whole, columns))), np.isin(columns, _ORDINARY).all(axis=1)
    return bool(are_flags[varies].all() and not are_flags.all() if are_whole.all() else are_whole[varies].any())


def _by_slot(values: Array, axis: int) -> Array:
    """Shape (rows, slots, features)."""
    return np.moveaxis(values, axis, 1).reshape(len(values), values.shape[axis], -1)


def _all_absent(values: Array, marks: Array) -> Array:
    """The slots where every feature, along the last axis, has the mark or else a filler of its own."""
    is_ever_marked = marks.reshape(-1, marks.shape[-1]).any(axis=0)
    empty = marks[..., is_ever_marked].all(axis=-1) & is_ever_marked.any()
    for feature in np.moveaxis(values[..., ~is_ever_marked], -1, 0):
        if not _is_filler(feature[empty]):
            distinct, counts = np.unique(feature[empty], return_counts=True)
            is_filled = _holds(feature, distinct[counts.argmax()])
            empty = is_filled & (counts.max() > 1 and not (is_filled & ~empty).any())
    return empty


def _is_filler(rows: Array) -> bool:
    return bool(((rows == rows[:1]) | (rows != rows)).all())


def _empty_cells(index: int, field: Field, candidates: Sequence[_Slots]) -> Array | None:
    """By the best evidence from this array, or from another of the same particles. None if it has no slots."""
    ranked = sorted(candidates, key=lambda each: (-each.evidence, each.field != index))
    for slots in (each for each in ranked if each.evidence >= _Evidence.MATCHES_A_FEATURE):
        if slots.field == index:
            return _widened(slots.is_empty, slots.axis, field.values.shape)
        for axis in _axes_like(field, slots):
            if slots.is_empty.any() and _is_filler(_by_slot(field.values, axis)[slots.is_empty]):
                return _widened(slots.is_empty, axis, field.values.shape)
    # What a mask hides need not be blank. But a plain row of measurements may be the event's, and as long by chance.
    is_of_slots = sum(size > 1 for size in field.shape) > 1 or is_whole(field.values)
    for slots in (each for each in ranked if each.evidence is _Evidence.MASK and each.is_empty[:, 0].mean() < 0.5):
        if is_of_slots and len(axes := _axes_like(field, slots)) == 1:
            return _widened(slots.is_empty, axes[0], field.values.shape)
    own = next((each for each in ranked if each.field == index), None)
    return _widened(own.is_empty, own.axis, field.values.shape) if own else None


def _axes_like(field: Field, slots: _Slots) -> list[int]:
    return [axis for axis, size in enumerate(field.shape, 1) if size == slots.is_empty.shape[1]]


def _widened(is_empty: Array, axis: int, shape: tuple[int, ...]) -> Array:
    return np.broadcast_to(np.expand_dims(is_empty, [a for a in range(1, len(shape)) if a != axis]), shape)


def _free_real_values(inputs: Inputs, table: Array, cells: Sequence[int], *, may_be_tokens: bool) -> None:
    """Among the columns of a table, unmark what belongs to a particle that is there."""
    settled = _numbered_particles(inputs, table, cells)
    for cell, empty in settled.items():
        table[:, cell] = empty
    # Any other flag or count is padding only together with a measurement that is never absent without it.
    whole = [cell for cell in cells if inputs.locate(cell)[0].levels is None and is_whole(inputs.column(cell))]
    if may_be_tokens and len(whole) == len(cells):
        whole = [cell for cell in whole if np.isin(inputs.column(cell), _ORDINARY).all()]
    doubtful = [cell for cell in whole if cell not in settled]
    if doubtful:
        sure = np.setdiff1d(cells, doubtful)
        some = table[:: max(len(table) // _COMPARED_ROWS, 1)]
        is_tied = some[:, sure].T.astype(np.float32) @ (~some[:, doubtful]).astype(np.float32) == 0
        for cell, own in zip(doubtful, is_tied.T, strict=True):
            table[:, cell] &= table[:, sure[own]].any(axis=1)


def _numbered_particles(inputs: Inputs, table: Array, cells: Sequence[int]) -> dict[int, Array]:
    """For each column of one, where it is absent. The reading of the names that finds the most padding is taken."""
    words = {cell: _WORD.findall(inputs.names[cell]) for cell in cells if not inputs.locate(cell)[0].shape}
    numbers = {cell: at for cell, own in words.items() if (at := [n for n, word in enumerate(own) if word.isdigit()])}

    @functools.cache
    def absent(own: tuple[int, ...]) -> Array:
        return _all_absent(np.column_stack([inputs.column(cell) for cell in own]), table[:, own])

    readings = []
    for which, owner in itertools.product((0, -1), _OWNERS):
        found: dict[tuple[str, ...], tuple[int, ...]] = {}
        for cell, places in numbers.items():
            key = (*words[cell][: places[which]][owner], words[cell][places[which]])
            found[key] = (*found.get(key, ()), cell)
        readings.append({cell: absent(own) for own in found.values() if len(own) > 1 for cell in own})
    best = max(readings, key=lambda reading: sum(map(np.count_nonzero, reading.values())))
    # Where no particle is ever absent, the numbers in the names mean something else.
    return best if any(map(np.any, best.values())) else {}
