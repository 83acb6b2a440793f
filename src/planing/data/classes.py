"""The classes of a label, and whether each has enough to be studied."""

import json
from collections.abc import Sequence

import numpy as np

from planing.data.columns import Array, factorise, is_text, twin_spellings
from planing.data.sample import Sample
from planing.runtime.errors import InputError, counted, listing

MAX_CLASSES = 32
ROWS_PER_FOLD = 5
"""The fewest independent events of each class that a fold needs, to hold a validation and a test part."""


def as_classes(labels: Array) -> tuple[Array, list[str]]:
    codes, names = factorise(labels)
    if is_text(labels) and (twins := twin_spellings(names)):
        raise InputError(
            f"the label has both {twins[0]!r} and {twins[1]!r}, which may be one class or two; correct the spelling, "
            f"or make the classes with a comparison, as in --label 'COLUMN in ({', '.join(map(json.dumps, twins))})'"
        )
    return codes, names


def check_class_count(classes: Sequence[str], labelled: bool) -> None:
    if len(classes) < 2:
        remedy = "check --label and --where" if labelled else "give a file for each class, or --label"
        raise InputError(f"there is only one class, {classes[0]!r}, and at least two are needed; {remedy}")
    if len(classes) > MAX_CLASSES:
        remedy = "for a continuous label use a comparison, such as --label 'y > 0'"
        raise InputError(
            f"there are {len(classes):,} classes ({listing(classes, 3)}) and the limit is {MAX_CLASSES}; "
            + (remedy if labelled else "join files into one class with 'NAME=GLOB'")
        )


def check_classes(sample: Sample, folds: int, *, grouped: bool) -> None:
    for label, name in enumerate(sample.classes):
        rows = sample.labels == label
        total = sample.weights[rows].sum()
        if rows.any() and not total > 0:
            raise InputError(
                f"the weights of class {name!r} sum to {total:g}, and must sum to more than 0; check --weight"
            )
        independent = np.count_nonzero(np.bincount(sample.units[rows & (sample.weights != 0)]))
        if independent < ROWS_PER_FOLD * folds:
            found = counted(int(independent), "group" if grouped else "independent event")
            remedy = "add events, or loosen --where" if sample.chances is None else "add events, or raise --fit-events"
            if sample.dependence.reasons:
                found += f", since rows that {sample.dependence.reasons[0]} count once,"
            raise InputError(
                f"too few rows: class {name!r} has {found} and needs at least {ROWS_PER_FOLD * folds}; {remedy}"
            )
