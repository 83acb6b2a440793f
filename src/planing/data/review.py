"""The default inputs, decided from the columns' values as well as their names, and what no probe then sees."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from planing.data.bookkeeping import Kind, kind_of, sounds_like_a_weight
from planing.data.columns import Array, factorise, is_text, is_whole
from planing.data.selection import BOOKKEEPING, NOT_PLAIN, PART_OF_SCORE, PART_OF_WEIGHT

IDENTIFIER = "an identifier"
_FEWEST_NUMBERS = 20
_MOST_TESTED = 100


@dataclass
class Review:
    inputs: list[str]
    left_out: dict[str, str]
    testable: list[str] = field(default_factory=list)
    """Left out, although they could matter. Whether they differ by class after planing will tell."""
    unreadable: list[str] = field(default_factory=list)
    """Left out, with no way to tell."""
    harmless: list[str] = field(default_factory=list)
    """Left out on good but not certain grounds, which a verdict should mention."""


def review(
    inputs: Sequence[str],
    left_out: Mapping[str, str],
    named: Collection[str],
    read: Callable[[str], Array | None],
    labels: Array,
    files: Array,
    *,
    is_weighted: bool,
) -> Review:
    """`inputs` and `left_out` went by names. The user `named` some columns, to take or to exclude, and those stand.

    `read` gives None for a column that some file lacks, or that cannot be read.
    """
    found = Review(list(inputs), dict(left_out))
    counts_events = any(kind_of(name) is Kind.EVENT for name in left_out)
    for name in (name for name in (*inputs, *left_out) if name not in named):
        kind, reason = kind_of(name), left_out.get(name)
        if kind is Kind.WEIGHT and reason in (BOOKKEEPING, NOT_PLAIN):
            found.harmless += [name] * (not is_weighted)
        elif reason == NOT_PLAIN:
            found.unreadable += [name] * (kind in (None, Kind.LIKE_INDEX, Kind.LIKE_TRUTH))
            found.harmless += [name] * (kind is Kind.TRUTH)
        elif reason is None:
            if kind is Kind.LIKE_INDEX and (values := read(name)) is not None and _identifies(values, labels, files):
                found.inputs.remove(name)
                found.left_out[name] = IDENTIFIER
                found.harmless.append(name)
        elif reason in (BOOKKEEPING, PART_OF_WEIGHT, PART_OF_SCORE) and kind is not Kind.WEIGHT:
            values = read(name)
            if values is None:
                found.harmless += [name] * (kind is Kind.TRUTH)
            elif reason == PART_OF_WEIGHT and (sounds_like_a_weight(name) or _is_like_a_weight(values, labels, files)):
                found.harmless += [name] * (not sounds_like_a_weight(name))
            elif not _is_as_named(kind, values, labels, files):
                found.inputs.append(name)
                del found.left_out[name]
            elif kind in (Kind.TRUTH, Kind.SAMPLE) or (kind is Kind.RUN and not counts_events):
                (found.harmless if _names_the_class(values, labels) else found.testable).append(name)
    found.unreadable += found.testable[_MOST_TESTED:]
    del found.testable[_MOST_TESTED:]
    return found


def is_default_input(name: str, values: Array) -> bool:
    """As far as one file shows, with no classes and no roles."""
    kind, nothing = kind_of(name), np.zeros(len(values), np.int8)
    return not (kind is Kind.WEIGHT or _is_as_named(kind, values, nothing, nothing))


def _is_as_named(kind: Kind | None, values: Array, labels: Array, files: Array) -> bool:
    if kind not in (None, Kind.LIKE_INDEX) and (values == values[:1]).all():
        return True
    if kind in (Kind.INDEX, Kind.LIKE_INDEX):
        return _identifies(values, labels, files)
    if kind is Kind.EVENT:
        return counts_things(values) and len(factorise(values)[1]) >= min(_FEWEST_NUMBERS, len(values) / 2)
    return kind is Kind.TRUTH or (kind in (Kind.RUN, Kind.SAMPLE) and counts_things(values))


def counts_things(values: Array) -> bool:
    return is_text(values) or is_whole(values)


def _identifies(values: Array, labels: Array, files: Array) -> bool:
    """Whether its values could teach a probe nothing but which row or event this is."""
    if not counts_things(values):
        return False
    codes, count = _codes(values)
    if count < min(_FEWEST_NUMBERS, len(values) / 2):
        return False
    in_its_part = np.unique((codes * (labels.max() + 1) + labels) * (files.max() + 1) + files)
    if len(in_its_part) > 0.98 * len(values):
        return True
    # Tables that were joined each count from the start, which repeats every number alike often.
    repeats = np.bincount(codes)
    is_recounted = count > 100 and np.ptp(values if not is_text(values) else codes) < count and repeats.max() < 8
    return bool(is_recounted or (labels.any() and _impurity(codes * (files.max() + 1) + files, labels) < 0.02))


def _is_like_a_weight(values: Array, labels: Array, files: Array) -> bool:
    """A cross-section is constant in a process, and a scale factor lies about 1 and is 1 in data."""
    if is_text(values):
        return False
    parts = files.astype(np.int64) * (labels.max() + 1) + labels
    spreads = [np.ptp(np.nan_to_num(values[parts == part]).astype(float)) for part in np.unique(parts)]
    low, high = np.quantile(np.nan_to_num(values).astype(float), [0.1, 0.9])
    return not all(spreads) or (0.5 < low < 1.05 and 0.95 < high < 2 and not is_whole(values))


def _names_the_class(values: Array, labels: Array) -> bool:
    """As a sample's number does, or the run number that simulation leaves at 1."""
    codes, count = _codes(values)
    return counts_things(values) and count < len(values) / 8 and _impurity(codes, labels) < 0.002


def _codes(values: Array) -> tuple[Array, int]:
    codes = factorise(values)[0] + 1 if is_text(values) else values
    distinct, codes = np.unique(codes, return_inverse=True)
    return codes, len(distinct)


def _impurity(codes: Array, labels: Array) -> float:
    """How often two rows with one code differ in class, over how often any two rows do."""
    codes = np.unique(codes, return_inverse=True)[1]
    sizes = np.bincount(codes)
    alike = sum(np.square(np.bincount(codes, labels == label)) for label in range(labels.max() + 1))
    apart = ((np.square(sizes) - alike) / sizes).sum() / max(len(codes) - len(sizes), 1)
    return float(apart / max(1 - float(np.square(np.bincount(labels) / len(labels)).sum()), 1e-12))
