"""The checked arrays that everything past this package works on."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from planing.data.columns import Array, factorise, is_missing, is_text, same_level, twin_spellings
from planing.data.hashing import content_key
from planing.data.units.joining import Dependence, count
from planing.runtime.errors import InputError

MAX_CATEGORIES = 1000


@dataclass(frozen=True)
class Feature:
    """A column of floats with NaN where missing. A categorical one holds positions in `levels`."""

    name: str
    values: Array
    levels: tuple[str, ...] | None = None
    key: int = 0
    """A hash of all its values, in any order."""
    is_of_inputs: bool = True
    """False for a variable that is made from some column that no input is."""
    recipe: Callable[[Mapping[str, Feature]], Array] | None = None
    """For one that is made from other features."""

    def take(self, rows: Array) -> Feature:
        return replace(self, values=self.values[rows])

    def among(self, known: Mapping[str, Feature]) -> Feature:
        """On the events of the known features."""
        return replace(self, values=self.recipe(known)) if self.recipe else known[self.name]


@dataclass(frozen=True)
class Note:
    """Something that the reader of a result should know. Programs can rely on `code`."""

    code: str
    message: str


@dataclass(frozen=True)
class Source:
    """Where some of the events came from: a path, or the name of a table in memory."""

    name: str
    process: str
    rows: int
    kept: int
    friends: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Unseen:
    """The columns that no probe sees, although the user did not leave them out; see `review.Review`."""

    testable: tuple[Feature, ...] = ()
    unreadable: Sequence[str] = ()
    harmless: Sequence[str] = ()


@dataclass(frozen=True)
class Sample:
    """Events in canonical order; see `folds.Layout` for `order`, `units` and `slots`."""

    classes: tuple[str, ...]
    labels: Array
    weights: Array
    inputs: tuple[Feature, ...]
    variables: dict[str, Feature]
    score: Feature | None
    process_names: tuple[str, ...]
    processes: Array
    order: Array
    units: Array
    slots: Array
    chances: Array | None = None
    """In a subsample, each event's chance of being chosen. Its weight has been divided by that."""
    dependence: Dependence = field(default_factory=Dependence)
    unseen: Unseen = Unseen()

    def of_classes(self, labels: Sequence[int]) -> Sample:
        """Only these classes, given in ascending order."""
        chosen = self.take(np.flatnonzero(np.isin(self.labels, labels)))
        codes = np.searchsorted(labels, chosen.labels).astype(np.int8)
        return replace(chosen, classes=tuple(self.classes[label] for label in labels), labels=codes)

    def take(self, rows: Array) -> Sample:
        return replace(
            self,
            inputs=tuple(feature.take(rows) for feature in self.inputs),
            variables={name: feature.take(rows) for name, feature in self.variables.items()},
            chances=None if self.chances is None else self.chances[rows],
            unseen=replace(self.unseen, testable=tuple(feature.take(rows) for feature in self.unseen.testable)),
            score=self.score and self.score.take(rows),
            **{
                name: getattr(self, name)[rows]
                for name in ("labels", "weights", "processes", "order", "units", "slots")
            },
        )

    def fingerprint(self) -> str:
        """A digest of the values in use, whatever the order of the rows."""
        digest = hashlib.sha256()
        features = (*by_content(self.inputs), *self.variables.values(), *([self.score] if self.score else []))
        for values in (self.labels, self.weights, self.units, *(feature.values for feature in features)):
            digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()


def dependence_notes(dependence: Dependence, units: Array) -> Iterator[Note]:
    if dependence.reasons:
        yield Note(
            "dependent-rows",
            f"The {len(units):,} rows are {count(units):,} independent units, since some rows "
            f"{', or '.join(dependence.reasons[:3])}. Each unit is kept whole, and counts once in the errors.",
        )
    if dependence.entangled:
        yield Note(
            "entangled-rows",
            f"Rows that {dependence.entangled[0]} cannot all be kept in one fold: they shade into each other, or "
            "form chains as mixed events do. A probe may recognise them. If a column numbers them, give it as --group.",
        )


def as_feature(name: str, values: Array, *, categorical: bool) -> Feature:
    if not (categorical or is_text(values)):
        values = values if values.dtype == np.float32 else values.astype(np.float64, copy=False)
        return Feature(name, values, key=content_key(values))
    codes, levels = factorise(values)
    if len(levels) > max(MAX_CATEGORIES, len(values) / 2):
        raise InputError(
            f"{name!r} has {len(levels):,} categories in {len(values):,} rows, such as {levels[0][:40]!r}, and past "
            f"{MAX_CATEGORIES:,} the limit is one for every two rows; if it is an identifier, leave it out with "
            "--exclude"
        )
    if not categorical and (twins := twin_spellings(levels)):
        raise InputError(
            f"{name!r} has both {twins[0]!r} and {twins[1]!r}, which may be one category or two; correct the "
            "spelling or, if they are two, name the column in --categorical"
        )
    values = np.where(codes < 0, np.nan, codes).astype(np.float32)
    return Feature(name, values, tuple(levels), content_key(values))


def with_levels(name: str, values: Array, levels: Sequence[str] | None) -> Feature:
    """Further values of a feature. A category that it did not have gets the position after its last."""
    if levels is None:
        if is_text(values) and not is_missing(values).all():
            raise InputError(f"{name!r} held numbers in the fit, and here text such as {factorise(values)[1][0]!r}")
        return Feature(name, values if values.dtype == np.float32 else values.astype(np.float64, copy=False))
    codes, found = factorise(values)
    known = {level: code for code, level in enumerate(levels)}
    return Feature(
        name,
        np.array([*(known.get(same_level(level, known), len(known)) for level in found), np.nan], np.float32)[codes],
        tuple(levels),
    )


def by_content(features: Iterable[Feature]) -> tuple[Feature, ...]:
    """In an order that is the same however a format names and arranges its columns."""
    return tuple(sorted(features, key=lambda feature: feature.key))


def names_of(features: Iterable[Feature]) -> list[str]:
    return [feature.name for feature in features]
