"""The labels, weights and independent units of a corruption study."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from planing.corruption.judge import Judge
from planing.corruption.judging import SELF_METRICS
from planing.corruption.rows import ScoredRows
from planing.data.columns import Array, is_text
from planing.data.containers import as_numpy
from planing.data.folds import Layout, lay_out
from planing.data.inputs import Inputs
from planing.data.loading import Events
from planing.data.sample import Note, dependence_notes
from planing.data.units.evidence import inverse
from planing.data.units.groups import group_codes
from planing.data.units.reading import read_numbering
from planing.runtime.errors import InputError, counted
from planing.runtime.seeds import derive
from planing.stats.metrics import Metric

FEWEST_ROWS = 10
_HASHED_INPUTS = 256


def as_label(label: Any) -> Any:
    """Networks are often trained on a column for each class."""
    if len(getattr(label, "shape", ())) != 2 or label.shape[1] == 1:
        return label
    columns = as_numpy(label)
    if not (np.isin(columns, (0, 1)).all() and (columns.sum(axis=1) == 1).all()):
        raise InputError(f"the label has the shape {columns.shape} and is not one-hot; study one target at a time")
    # A frame's index may have to be aligned with the events'.
    return label.set_axis(range(label.shape[1]), axis=1).idxmax(axis=1) if hasattr(label, "iloc") else columns.argmax(1)


def is_several_inputs(data: Any, label: Any, metric: Metric | None) -> bool:
    """Whether a dict of arrays is the inputs of one model, and not one array for each class."""
    is_list = isinstance(data, list | tuple) and len(data) > 1 and all(hasattr(each, "shape") for each in data)
    if is_list and {tuple(each.shape[:1]) for each in data} == {np.shape(label)[:1]}:
        raise InputError(
            "give a model's several inputs as a dict of arrays, under the names of its inputs or arguments"
        )
    if not isinstance(data, Mapping) or any(
        hasattr(each, "columns") or not hasattr(each, "shape") for each in data.values()
    ):
        return False
    shapes = [tuple(each.shape) for each in data.values()]
    if label is not None:
        return {shape[:1] for shape in shapes} == {np.shape(label)[:1]}
    is_unlabelled = len(shapes) == 1 or (metric is not None and metric.name in SELF_METRICS)
    return len({shape[:1] for shape in shapes}) == 1 and (is_unlabelled or len(set(shapes)) > 1)


def roles(events: Events, *, by_table: bool) -> tuple[Array | None, Array, Array | None]:
    """The labels, weights and groups."""
    request, reader = events.request, events.reader
    labels = None if request.label is None else reader.role("label", request.label)
    if by_table:
        codes, names = events.classes()
        labels = np.array(names, object)[codes]
    weights = reader.weights(request.weight)
    if np.count_nonzero(weights) < FEWEST_ROWS or not weights.sum() > 0:
        raise InputError(
            f"there are {counted(int(np.count_nonzero(weights)), 'row')} with a total weight of {weights.sum():g}; at "
            f"least {FEWEST_ROWS} with a positive total are needed: add events, or check --weight and --where"
        )
    return labels, weights, group_codes(reader, request.group)


def laid_out(
    events: Events, table: Inputs, judge: Judge, weights: Array, groups: Array | None, seed: int
) -> tuple[ScoredRows, Array, str, list[Note]]:
    """The rows, their slots, a digest of them, and notes on those that depend on each other."""
    cells = np.linspace(0, len(table.names) - 1, min(len(table.names), _HASHED_INPUTS)).astype(int)
    classes = np.zeros(len(weights), np.int8) if judge.classes is None else judge.classes
    ties = [weights] if is_text(judge.truth) or judge.truth.ndim > 1 else [weights, judge.truth]
    columns = {table.names[cell]: table.column(cell) for cell in cells}
    layout = lay_out(columns, classes, ties, groups, read_numbering(events.reader), derive(seed, "rows"))
    if layout.units.max() + 1 < FEWEST_ROWS:
        found = counted(layout.units.max() + 1, "independent event" if groups is None else "group")
        raise InputError(f"errors cannot be estimated from {found}; at least {FEWEST_ROWS} are needed")
    ranks = inverse(layout.order)
    units, slots = (each.astype(np.int32)[ranks] for each in (layout.units, layout.slots))
    rows = ScoredRows(table, weights, units, layout.order.astype(np.int32))
    return rows, slots, _fingerprint(layout, judge, weights), list(dependence_notes(layout.dependence, units))


def _fingerprint(layout: Layout, judge: Judge, weights: Array) -> str:
    digest = hashlib.sha256(layout.keys.data)
    for values in (weights, judge.truth if judge.classes is None else judge.classes):
        digest.update(np.ascontiguousarray(values[layout.order]).data)
    return digest.hexdigest()
