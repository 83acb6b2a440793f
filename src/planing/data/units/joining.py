"""From all that links rows to each other, to units."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from planing.data.columns import Array
from planing.data.units.evidence import Evidence, Link, Runs, components
from planing.data.units.near_copies import NEARLY_COPIES, near_copies, remain_apart
from planing.data.units.numbers import Numbering, numbered_links
from planing.data.units.shared import identical_rows, shared_values

_LARGEST_SHARE = 0.1
"""Of the rows in one unit. With more, the folds could not be dealt."""
_NEGLIGIBLE = 0.002
"""The share of a class's rows that a further reason must join to be worth telling."""


@dataclass(frozen=True)
class Dependence:
    """What was found beyond the user's groups. Each reason completes "rows that ..."."""

    reasons: list[str] = field(default_factory=list)
    doubtful: list[str] = field(default_factory=list)
    """Those of them that a category of many values would also give."""
    entangled: list[str] = field(default_factory=list)
    """Those whose rows are too many, or too like their neighbours, for any split to keep them apart."""
    are_copies: bool = True
    """Whether a row's inputs alone say which unit it is in."""


def find_units(evidence: Evidence, numbering: Numbering, groups: Array | None) -> tuple[Array, Dependence]:
    """Each row's unit, as the place in `evidence.order` of the first row of that unit."""
    units = evidence.ranks
    if groups is not None:
        rows = evidence.sorted_by(groups)
        units = _joined(units, Runs.of(rows, groups[rows]).within())
    largest = max(_LARGEST_SHARE * len(units), int(np.bincount(units).max()), evidence.largest_unit)
    used: list[Link] = []
    entangled = []
    copies = list(identical_rows(evidence))

    def near_units() -> Iterator[Link]:
        """Among one row of each unit so far, since the others are close to that already."""
        if count(units) > (1 - _NEGLIGIBLE) * len(units):
            yield from near_copies(evidence)
            return
        firsts = np.unique(units)
        for link in near_copies(evidence.only(firsts)):
            yield replace(link, pairs=evidence.order[firsts[link.pairs]])

    for link in itertools.chain(copies, numbered_links(numbering, evidence), shared_values(evidence), near_units()):
        first, second = units[link.pairs]
        new = link.pairs.compress(first != second, axis=1)
        if not new.size:
            continue
        merged = _joined(units, new)
        if np.bincount(merged).max() > largest:
            entangled.append(link.reason)
            continue
        if (np.bincount(evidence.labels, merged != units) > _NEGLIGIBLE * np.bincount(evidence.labels)).any():
            used.append(link)
        units = merged
    if any(link.reason == NEARLY_COPIES for link in used) and not remain_apart(evidence, units):
        entangled.append(NEARLY_COPIES)
    return units, Dependence(
        reasons=list(dict.fromkeys(link.reason for link in used)),
        doubtful=list(dict.fromkeys(link.reason for link in used if link.could_be_categories)),
        entangled=list(dict.fromkeys(entangled)),
        are_copies=all(groups is None and any(link is each for each in copies) for link in used),
    )


def count(units: Array) -> int:
    return int(np.count_nonzero(np.bincount(units)))


def _joined(units: Array, pairs: Array) -> Array:
    sets = components(units[pairs], len(units))
    return np.unique(sets, return_index=True)[1][sets[units]].astype(np.int32)
