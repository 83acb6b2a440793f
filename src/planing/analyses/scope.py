"""A verdict goes no further than the probes could see: it is withheld, or its sentence says what it leaves out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from planing.data.columns import Array
from planing.data.sample import Sample
from planing.discovery.screening import Screen, compact
from planing.probes.choice import FROZEN
from planing.results.rows import Row
from planing.runtime.errors import listing
from planing.stats.verdict import REMAINS, UNRESOLVED, Cause
from planing.stats.weights import thin

_DIFFERS = 4.0
"""In standard deviations, for the best of several binnings of each of several columns."""
_SCREENED_ROWS = 200_000
_NOTHING_SEEN = (Cause.NOTHING_FOUND, Cause.TOO_FEW_EVENTS)


def differing_unseen(sample: Sample, weights: Array, planed: Sequence[str]) -> list[str]:
    """The left-out columns that still differ by class under these planing weights."""
    features = [feature for feature in sample.unseen.testable if feature.name not in planed]
    if not features:
        return []
    rows, weights = thin(weights, _SCREENED_ROWS, np.random.default_rng(0))
    screen = Screen(np.eye(len(sample.classes))[sample.labels[rows]], weights, sample.units[rows])
    screened = screen.each([compact(feature.values[rows]) for feature in features])
    return [feature.name for feature, found in zip(features, screened, strict=True) if found.significance > _DIFFERS]


def within_scope(rows: Sequence[Row], sample: Sample, *, has_inputs: bool) -> list[Row]:
    """A study of a frozen model alone `has_inputs` that no probe is trained on, and says nothing of them."""
    rows = [_qualified(row, sample) if row.cause in _NOTHING_SEEN and has_inputs else row for row in rows]
    return [_doubted(row, sample) if row.verdict == REMAINS and has_inputs else row for row in rows]


def _doubted(row: Row, sample: Sample) -> Row:
    """Where dependent rows could not be kept apart, only a probe that cannot memorise them is believed."""
    plain = [probe for name, probe in row.probes.items() if name in ("linear", FROZEN)]
    if not sample.dependence.entangled or any((p.auc or 0) > 0.5 + 5 * (p.error or 0) for p in plain):
        return row
    reason = (
        f"A probe separates the classes, but it may only recognise rows that {sample.dependence.entangled[0]}, which "
        "could not all be kept in one fold. Say which rows belong together with --group."
    )
    return replace(row, verdict=UNRESOLVED, cause=Cause.ENTANGLED, reason=reason, share=None)


def _qualified(row: Row, sample: Sample) -> Row:
    unseen = [*row.unseen, *sample.unseen.unreadable]
    if not unseen:
        caveat = "; ".join(_caveats(sample, row.variables))
        return replace(row, caveat=caveat, reason=f"{str(row.reason)[:-1]}; {caveat}.") if caveat else row
    why = f", and {listing(row.unseen, 4)} still differs by class" if row.unseen else ", which may hold more"
    return replace(
        row,
        verdict=UNRESOLVED,
        cause=Cause.UNSEEN,
        unseen=unseen,
        reason=f"The inputs show nothing (AUC below {row.limit:.3f}, 95% limit), but no probe saw {listing(unseen, 4)}"
        f"{why}. Add what your classifier sees with --inputs, and leave out the rest with --exclude.",
    )


def _caveats(sample: Sample, planed: Sequence[str]) -> Iterator[str]:
    unseen = [*sample.unseen.harmless, *(feature.name for feature in sample.unseen.testable)]
    if unseen := [name for name in unseen if name not in planed]:
        yield f"no probe saw {listing(unseen, 4)}, taken for bookkeeping"
    if doubtful := sample.dependence.doubtful:
        yield (
            f"rows that {doubtful[0]} were taken for one event, so no probe could learn those values one by one "
            "(--categorical says that they are names)"
        )
