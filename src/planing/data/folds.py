"""An order for the rows, and folds, that depend on what the rows hold and on nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from planing.data.columns import Array
from planing.data.hashing import content_hashes, hash_rows, mix
from planing.data.units.evidence import Evidence, Runs
from planing.data.units.joining import Dependence, count, find_units
from planing.data.units.numbers import Numbering

_VALIDATION_ROWS = 30_000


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
    """Rows of one unit (a group, one event's jets, or copies of a row) are not independent, and stay together."""
    slots: Array
    """The unit's place in a shuffled queue of its class. Dealing slots in turn gives balanced folds."""
    keys: Array
    """A hash of each row's inputs."""
    dependence: Dependence


@dataclass(frozen=True)
class Dealt:
    """A layout's units and slots, and how many folds they are dealt to."""

    units: Array
    slots: Array
    folds: int
    chances: Array | None = None


def lay_out(
    inputs: Mapping[str, Array],
    labels: Array,
    tie_breakers: Sequence[Array],
    groups: Array | None,
    numbering: Numbering,
    seed: int,
    others: Mapping[str, Array] | None = None,
) -> Layout:
    """`others` are further columns in which dependent rows may show."""
    columns = {**inputs, **(others or {})}
    hashes = content_hashes(inputs.values(), len(labels), seed)
    order = np.argsort(hashes)
    hashes = hashes[order]
    sizes = Runs.of(order, hashes).sizes
    if len(tied := np.flatnonzero(np.repeat(sizes > 1, sizes))):
        rows = order[tied]
        exact = hash_rows((column[rows] for column in columns.values()), len(rows), seed)
        keys = [hashes[tied], labels[rows], exact, *([] if groups is None else [groups[rows]])]
        further = (*tie_breakers, *numbering.events.values(), *numbering.others.values())
        order[tied] = rows[np.lexsort([*keys, *(column[rows] for column in further)][::-1])]
    firsts, dependence = find_units(Evidence(columns, labels, order, hashes, tuple(inputs)), numbering, groups)
    firsts = firsts[order]
    if len(tied) or count(firsts) < len(firsts):
        # Equal rows stand side by side, and a large unit tends to begin early, so the queue needs shuffling again.
        firsts = mix(firsts.astype(np.uint64) + mix(np.array([seed], np.uint64)))
    _, first_rows, units = np.unique(firsts, return_index=True, return_inverse=True)
    unit_labels = labels[order][first_rows]
    slots = np.empty(len(first_rows), np.int64)
    for label in range(labels.max() + 1):
        members = unit_labels == label
        slots[members] = np.arange(members.sum())
    return Layout(order, units, slots[units], hashes, dependence)


def make_fold(slots: Array, index: int, folds: int, validate_every: int = 10) -> Fold:
    is_test = slots % folds == index
    is_validation = ~is_test & (slots // folds % max(validate_every, len(slots) // _VALIDATION_ROWS) == 0)
    return Fold(np.flatnonzero(~is_test & ~is_validation), np.flatnonzero(is_validation), np.flatnonzero(is_test))
