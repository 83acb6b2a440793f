"""The search for the smallest set of inputs that keeps a model's performance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from planing.corruption.targets import Target
from planing.corruption.testbed import Measurement, Testbed
from planing.data.columns import Array
from planing.stats.weights import effective_size

ONE_SIDED_95 = 1.645
_SEARCH_ROWS = 10_000
_HELD_OUT_ROWS = 100_000
_FEWEST_ROWS = 5
_MOST_PARTS = 32
"""Among hundreds of inputs that each matter a little, which single ones can go is chance, and slow to find."""

Kept = frozenset[int]


@dataclass(frozen=True)
class MinimalSet:
    members: list[Target]
    held_out: Measurement
    searched_rows: int
    held_out_rows: int
    was_enlarged: bool


def find_minimal_set(
    testbed: Testbed, slots: Array, targets: Sequence[Target], tolerance: float, *, are_related: bool
) -> MinimalSet | None:
    """None if the rows are too few to split. `are_related` says that some inputs carry the same information."""
    halves = _halves(testbed, slots)
    if halves is None:
        return None
    search, check = (_Losses(half, targets) for half in halves)
    everything = frozenset(range(len(targets)))

    def passes(kept: Kept) -> bool:
        # Chance must not win an unused input a place, but nor may a large error hide a large loss.
        loss = search.of(kept)
        return loss.drop <= np.clip(2 * loss.drop_error, tolerance, 3 * tolerance)

    singles = search.testbed.each(search.of, [everything - {one} for one in range(len(targets))])

    def pruned(kept: Kept, candidates: Sequence[int], finest: int) -> Kept:
        """Leave out all the candidates at once if that passes, and otherwise try each half of them."""
        if not candidates or passes(kept - set(candidates)):
            return kept - set(candidates)
        if len(candidates) <= finest:
            return kept
        middle = len(candidates) // 2
        return pruned(pruned(kept, candidates[:middle], finest), candidates[middle:], finest)

    def shrunk(kept: Kept, candidates: Iterable[int]) -> Kept:
        """An input can become needless once its partner is gone, so this goes on until nothing changes."""
        ordered = sorted(candidates, key=lambda one: singles[one].drop)
        while True:
            ordered = [one for one in ordered if one in kept]
            before, kept = kept, pruned(kept, ordered, max(len(ordered) // _MOST_PARTS, 1))
            if kept == before:
                return kept

    # Going down from all the inputs sees interactions, and keeps one of two that stand in for each other.
    spare = [one for one in everything if singles[one].drop <= 3 * tolerance + 2 * singles[one].drop_error]
    kept = shrunk(everything, spare)
    if len(kept) > 1 and (are_related or any(singles[one].drop <= 2 * singles[one].drop_error for one in kept)):
        # Going up from none gets past inputs that only cancel each other, and finds one that can replace several.
        alone = search.testbed.each(search.of, [frozenset([one]) for one in range(len(targets))])
        ranked = sorted(everything, key=lambda one: alone[one].drop)
        other = next(frozenset(ranked[:size]) for size in _growing(len(ranked)) if passes(frozenset(ranked[:size])))
        kept = min(kept, shrunk(other, other), key=len)

    # The order in which inputs come back is fixed before the held-out rows are looked at.
    returning = sorted(everything - kept, key=lambda one: -singles[one].drop)
    for count in (0, *_growing(len(returning))):
        final = kept | set(returning[:count])
        if (held_out := check.of(final)).drop <= tolerance + ONE_SIDED_95 * held_out.drop_error:
            break
    members = [targets[one] for one in sorted(final)]
    return MinimalSet(members, held_out, len(halves[0].rows), len(halves[1].rows), final != kept)


def all_but(kept: Iterable[Target], inputs: int) -> Array:
    is_corrupted = np.ones(inputs, bool)
    is_corrupted[np.concatenate([np.empty(0, np.intp), *(target.cells for target in kept)])] = False
    return np.flatnonzero(is_corrupted)


class _Losses:
    """What the model loses when only some targets are kept."""

    def __init__(self, testbed: Testbed, targets: Sequence[Target]) -> None:
        self.testbed, self.targets = testbed, targets
        self._known: dict[Kept, Measurement] = {}

    def of(self, kept: Kept) -> Measurement:
        if kept not in self._known:
            cells = all_but((self.targets[one] for one in kept), len(self.testbed.rows.inputs.names))
            self._known[kept] = self.testbed.measure("some inputs", cells)
        return self._known[kept]


def _growing(most: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 11, ... up to `most`."""
    return sorted({min(round(2 ** (step / 2)), most) for step in range(2 * most.bit_length() + 1)})


def _halves(testbed: Testbed, slots: Array) -> tuple[Testbed, Testbed] | None:
    """Rows to search on, thinned within each class so that a rare one keeps all of its own, and rows to check on."""
    weights, classes = testbed.rows.weights, testbed.judge.classes
    classes = np.zeros(len(weights), np.int8) if classes is None else classes
    count = classes.max() + 1
    budget = _SEARCH_ROWS * len(weights) / effective_size(weights)
    per_class = np.zeros(count)
    np.maximum.at(per_class, classes, slots + 1)
    # A user's metric may take no weights, so its classes keep their proportions.
    is_own = testbed.blocks is not None
    shares = 2 * budget / (len(weights) if is_own else count * np.bincount(classes))
    searched = np.flatnonzero((slots % 2 == 0) & (slots < (per_class * shares)[classes]))
    held_out = np.flatnonzero(slots % 2)
    totals = [np.bincount(classes[rows], weights[rows], count) for rows in (searched, held_out)]
    if (
        min(
            np.min(totals),
            *(np.bincount(classes[rows]).min(initial=len(rows)) - _FEWEST_ROWS + 1 for rows in (searched, held_out)),
        )
        <= 0
    ):
        return None
    is_thinned = not is_own and np.any(shares < 1)
    scales = np.bincount(classes, weights) / totals[0] if is_thinned else np.ones(count)
    # Where there are many rows, more draws add little.
    return (
        testbed.subset(searched, weights[searched] * scales[classes[searched]], _SEARCH_ROWS),
        testbed.subset(held_out, weights[held_out], _HELD_OUT_ROWS),
    )
