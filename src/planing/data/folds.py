"""An order for the rows, and folds, that depend on what the rows hold and on nothing else."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from planing.data.columns import Array

_VALIDATION_ROWS = 50_000


@dataclass(frozen=True)
class Fold:
    """Row numbers. `validation` is not part of `train`."""

    train: Array
    validation: Array
    test: Array


@dataclass(frozen=True)
class Layout:
    order: Array
    """Where each row, in canonical order, stood in the input."""
    units: Array
    """Rows of one unit (a group, or copies of an event) are not independent, and stay together."""
    slots: Array
    """The unit's place in a shuffled queue of its class. Dealing slots in turn gives balanced folds."""
    keys: Array
    """A hash of each row's inputs."""


@dataclass(frozen=True)
class Dealt:
    """A layout's units and slots, and how many folds they are dealt to."""

    units: Array
    slots: Array
    folds: int
    chances: Array | None = None


def lay_out(
    inputs: Sequence[Array], labels: Array, tie_breakers: Sequence[Array], groups: Array | None, seed: int
) -> Layout:
    keys = content_hashes(inputs, len(labels), seed)
    order = np.argsort(keys)
    keys = hashes = keys[order]
    starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    sizes = np.diff(starts, append=len(keys))
    tied = np.flatnonzero(np.repeat(sizes > 1, sizes))
    if len(tied):
        rows = order[tied]
        exact = hash_rows((column[rows] for column in inputs), len(rows), seed)
        columns = [keys[tied], labels[rows], exact, *([] if groups is None else [groups[rows]])]
        order[tied] = rows[np.lexsort([*columns, *(column[rows] for column in tie_breakers)][::-1])]
    if groups is not None:
        keys = mix(groups[order].astype(np.uint64) + mix(np.array([seed], np.uint64)))
    elif len(tied):
        by_chance = np.repeat(_repeat_by_chance(inputs, order[starts], sizes), sizes)
        occurrence = np.arange(len(keys)) - np.repeat(starts, sizes)
        keys = np.where(by_chance, mix(keys + occurrence.astype(np.uint64)), keys)
    _, first_rows, units = np.unique(keys, return_index=True, return_inverse=True)
    unit_labels = labels[order][first_rows]
    slots = np.empty(len(first_rows), np.int64)
    for label in range(labels.max() + 1):
        members = unit_labels == label
        slots[members] = np.arange(members.sum())
    return Layout(order, units, slots[units], hashes)


def content_hashes(columns: Iterable[Array], rows: int, seed: int = 0) -> Array:
    """In single precision, so that a sample has the same folds whichever format it was saved in."""
    with np.errstate(over="ignore"):
        return hash_rows((column.astype(np.float32) for column in columns), rows, seed)


def content_key(column: Array) -> int:
    return int(content_hashes([column], len(column)).sum())


def make_fold(slots: Array, index: int, folds: int, validate_every: int = 10) -> Fold:
    is_test = slots % folds == index
    is_validation = ~is_test & (slots // folds % max(validate_every, len(slots) // _VALIDATION_ROWS) == 0)
    return Fold(np.flatnonzero(~is_test & ~is_validation), np.flatnonzero(is_validation), np.flatnonzero(is_test))


def _repeat_by_chance(inputs: Sequence[Array], rows: Array, sizes: Array) -> Array:
    """Which sets of equal rows are different events that coincide, and not copies of one event."""
    total = sizes.sum()
    is_common = sizes > max(20, total / 200)
    log_expected = np.full(len(rows), np.log(total))
    for column in inputs:
        distinct, codes = np.unique(column[rows], return_inverse=True)
        if len(distinct) > max(128, total / 20) and not np.array_equal(distinct, np.round(distinct), equal_nan=True):
            return is_common
        log_expected += np.log(np.bincount(codes, sizes) / total)[codes]
    return is_common | (log_expected > np.log(0.05))


def hash_rows(columns: Iterable[Array], rows: int, seed: int) -> Array:
    keys = np.full(rows, seed, np.uint64)
    for column in columns:
        values = column.astype(np.float64) + 0.0  # -0.0 and 0.0 are one value, and so are all NaNs
        values[np.isnan(values)] = np.nan
        keys = mix(keys ^ values.view(np.uint64))
    return keys


def mix(keys: Array) -> Array:
    """SplitMix64's step: every bit of the input moves every bit of the output."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(multiplier)
    return keys ^ (keys >> np.uint64(31))
