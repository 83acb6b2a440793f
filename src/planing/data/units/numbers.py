"""Rows with one event number."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from planing.data.columns import Array
from planing.data.hashing import hash_rows
from planing.data.units.evidence import Agreement, Evidence, Link, Runs, resemble
from planing.runtime.errors import listing

_FEWEST_EVENTS, _FEWEST_UNITS = 20, 50
_OF_A_SAMPLE = re.compile("sample|process|file|class|label", re.IGNORECASE)


@dataclass(frozen=True)
class Numbering:
    """The columns whose names say that they number something. NaN where a file has no such column."""

    files: Array
    events: Mapping[str, Array] = field(default_factory=dict)
    runs: Mapping[str, Array] = field(default_factory=dict)
    """What an event's number counts within."""
    others: Mapping[str, Array] = field(default_factory=dict)
    """Such as `id` or `patient`, which may as well name categories."""


def numbered_links(numbering: Numbering, evidence: Evidence) -> Iterator[Link]:
    for name, numbers in {**numbering.events, **numbering.others}.items():
        ordered = np.sort(numbers)
        if not (ordered[1:] == ordered[:-1]).any() or np.count_nonzero(ordered[1:] > ordered[:-1]) < _FEWEST_EVENTS:
            continue
        is_event = name in numbering.events
        within = {run: values for run, values in numbering.runs.items() if is_event and _varies(values)}
        reason = f"have the same {listing([*within, name])}"
        if not is_event:
            runs = _runs([numbers, numbering.files], evidence)
            # Numbers are often given out class by class, so neighbours say nothing of chance.
            is_pure = Agreement.of(runs.within(), evidence.at_random, evidence.labels).is_pure
            if is_pure and len(runs.sizes) >= _FEWEST_UNITS and not _OF_A_SAMPLE.search(name):
                yield Link(runs.within(), reason)
            continue
        runs = _runs([numbers, *within.values(), numbering.files, evidence.labels], evidence)
        yield Link(runs.within(), reason)
        # Two files or classes may both count from 1, so there a number means one event only if the rows look it.
        firsts = runs.rows[runs.starts]
        for apart in ([numbering.files], [evidence.labels], []):
            pairs = _runs([numbers, *within.values(), *apart], evidence, firsts).within()
            if pairs.size and resemble(pairs, evidence):
                yield Link(pairs, reason)


def _runs(columns: list[Array], evidence: Evidence, rows: Array | None = None) -> Runs:
    """In the order of the first column."""
    keys = hash_rows(columns, len(evidence), 0)
    rows = evidence.sorted_by(keys, rows)
    rows = rows[np.argsort(columns[0][rows], kind="stable")]
    rows = rows[~np.isnan(columns[0][rows])]
    runs = Runs.of(rows, keys[rows])
    return runs.only(runs.sizes <= max(evidence.largest_unit, 10 * np.median(runs.sizes))) if len(rows) else runs


def _varies(values: Array) -> bool:
    return bool((values != values[0]).any())
