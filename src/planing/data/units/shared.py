"""Rows that have exactly the same values in some columns, more often than chance explains.

Rounded numbers, narrow peaks and discrete columns repeat their values too. There, values that are one step apart
are as common as equal ones, and rows that are one step apart are as alike as rows that are equal.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from planing.data.columns import Array, is_whole
from planing.data.hashing import content_key, hash_rows
from planing.data.units.evidence import SIGNIFICANT, SMALL_UNIT, Agreement, Evidence, Link, Runs, evenly, excess
from planing.runtime.errors import listing

_EXAMINED_ROWS = 100_000
_FEWEST_VALUES, _FEWEST_REPEATS = 30, 10
_FEWEST_SHARED = 0.004
"""Of the rows. Fewer could not move an AUC, and single precision repeats nearly as many by chance."""
_MOST_LEADS = 32
_COMPARED_CELLS = 4_000_000
_MOST_IN_A_KEY = 64
_COINCIDENCE = 0.2
"""The most other rows that chance may give a set of values, for each row that has them."""
_MOSTLY_PURE = 0.3
_COMMON = 0.1


@dataclass(frozen=True)
class _Ties:
    """The repeats of one column, among all its rows or all those with some of its values."""

    name: str
    runs: Runs
    is_whole: bool
    grid_share: float
    """Of the gaps between values, those that equal the next. On a grid, chance repeats as large a share of values."""

    @property
    def repeated_share(self) -> float:
        return float(np.mean(self.runs.sizes > 1))

    @property
    def exceeds_chance(self) -> bool:
        # A few values may repeat many times, as when a rare class is drawn again and again.
        repeats = len(self.runs.rows) / len(self.runs.sizes) - 1 if self.grid_share < 0.05 else self.repeated_share
        return repeats > 4 * self.grid_share + 4 / len(self.runs.sizes)

    @property
    def is_measured(self) -> bool:
        """Whether it is continuous, with too many digits to repeat as it does by chance."""
        return self.exceeds_chance and not self.is_whole


def identical_rows(evidence: Evidence) -> Iterator[Link]:
    runs = Runs.of(evidence.order, evidence.hashes)
    inputs = [evidence.columns[name] for name in evidence.inputs]
    if len(runs.sizes) == len(evidence) or not (columns := _informative(inputs, evidence)):
        return
    lead = _ties("", columns[0], evidence)
    if len(columns) > 1 and not (lead and _are_functions_of_a_grid(lead, columns)):
        yield Link(_beyond_chance(runs, columns, evidence), "are copies of each other")
    elif lead and _belongs_to_events(lead, evidence):
        yield Link(runs.without_spikes(len(evidence)).within(), "are copies of each other")


def shared_values(evidence: Evidence) -> Iterator[Link]:
    found = {name: ties for name, values in evidence.columns.items() if (ties := _ties(name, values, evidence))}
    leads = sorted(found.values(), key=lambda ties: (ties.grid_share - ties.repeated_share, -len(ties.runs.sizes)))
    leads, tried = leads[:_MOST_LEADS], set[frozenset[str]]()
    most_pairs = int(np.clip(_COMPARED_CELLS / max(len(leads), 1) / len(evidence.columns), 300, 20_000))
    for lead in leads:
        family = {lead.name, *_companions(lead, evidence, most_pairs)}
        if (key := frozenset([lead.name] if lead.is_measured else family)) in tried:
            continue
        tried.add(key)
        names = [name for name in evidence.columns if name in family]
        members = [found[name] for name in names if name in found]
        columns = _informative([evidence.columns[name] for name in names], evidence)
        reason = f"have exactly the same {listing(sorted(names), 4)}"
        # Those that say about as much as the lead does.
        peers = [each for each in members if len(each.runs.sizes) > 0.5 * len(lead.runs.sizes)]
        grid = next((each for each in peers if _are_functions_of_a_grid(each, columns)), None)
        if not (lead.is_measured or grid) and _still_tied(lead, columns) < 0.95:
            runs = _all_runs(hash_rows(columns, len(evidence), 0), evidence)
            pairs = _beyond_chance(runs, columns, evidence)
            if pairs.shape[1] > len(evidence) / 4 or Agreement.of(pairs, lead.runs.between(), evidence.labels).is_pure:
                yield Link(pairs, reason, runs.typical_size >= SMALL_UNIT)
            continue
        is_confirmed = lead.is_measured and len(peers) > 1 and len(columns) > 1 and not grid
        if _belongs_to_events(grid or lead, evidence, is_confirmed=is_confirmed):
            together = [evidence.columns[each.name] for each in peers]
            # Together they have fewer ties by chance, unless some are shared by only some events' rows.
            are_all_shared = _still_tied(lead, together) > 0.99 - 3 * lead.grid_share / lead.repeated_share
            keys = hash_rows(together, len(evidence), 0) if are_all_shared else evidence.columns[lead.name]
            pairs = _all_runs(keys, evidence).within()
            yield Link(pairs, reason, len(peers) == 1 or lead.runs.typical_size >= SMALL_UNIT)
    # Coarsely rounded values hide an event's rows among chance ties in any two columns, but not in all at once.
    rounded = sorted(name for name, ties in found.items() if not (ties.is_whole or ties.exceeds_chance))
    if 2 < len(rounded) < len(evidence.columns) and frozenset(rounded) not in tried:
        columns = _informative([evidence.columns[name] for name in rounded], evidence)
        pairs = _beyond_chance(_all_runs(hash_rows(columns, len(evidence), 0), evidence), columns, evidence)
        if (
            pairs.shape[1] > len(evidence) / 4
            and Agreement.of(pairs, evidence.at_random, evidence.labels).ratio < _MOSTLY_PURE
        ):
            yield Link(pairs, f"have exactly the same {listing(rounded, 4)}")


def _still_tied(lead: _Ties, columns: Sequence[Array]) -> float:
    """The share of the lead's ties that hold in all these columns."""
    first, second = (hash_rows((c[rows] for c in columns), len(rows), 0) for rows in evenly(lead.runs.within(), 5000))
    return float(np.mean(first == second))


def _are_functions_of_a_grid(lead: _Ties, columns: Sequence[Array]) -> bool:
    """As a module's position is of its number. But small sets with a whole number each may be numbered events."""
    may_number_events = lead.is_whole and lead.runs.typical_size < SMALL_UNIT and lead.repeated_share > 0.75
    return not lead.exceeds_chance and not may_number_events and _still_tied(lead, columns) >= 0.95


def _belongs_to_events(ties: _Ties, evidence: Evidence, *, is_confirmed: bool = False) -> bool:
    """Whether a column's repeats are those of dependent rows. They may be confirmed by another measured column."""
    agreement = Agreement.of(ties.runs.within(), ties.runs.between(), evidence.labels)
    is_small = ties.runs.typical_size < SMALL_UNIT
    if agreement.is_pure:
        return is_small or ties.is_measured
    if is_confirmed:
        return is_small or agreement.is_raised
    if not (is_small and ties.exceeds_chance):
        return False
    if ties.is_whole:
        return agreement.is_raised and agreement.ratio < _MOSTLY_PURE
    # Values that are drawn again and again, as a ratio of counts is, leave many that are drawn only once.
    return agreement.is_raised or ties.repeated_share > 0.95


def _ties(name: str, values: Array, evidence: Evidence) -> _Ties | None:
    """None for a column with few values, or with few repeats."""
    rows = _examined(values, values[evidence.order[:1000]])
    ordered = np.sort(values if rows is None else values[rows])
    steps, repeats = np.count_nonzero(ordered[1:] > ordered[:-1]), np.count_nonzero(ordered[1:] == ordered[:-1])
    if steps < _FEWEST_VALUES or repeats < max(_FEWEST_REPEATS, _FEWEST_SHARED * len(ordered)):
        return None
    runs = _all_runs(values, evidence, rows)
    distinct = values[runs.rows[runs.starts]].astype(np.float64)
    if np.count_nonzero(runs.sizes > 1) < _FEWEST_REPEATS or len(distinct) < _FEWEST_VALUES:
        return None
    gaps = np.diff(distinct)
    return _Ties(name, runs, is_whole(distinct), float(np.mean(np.abs(np.diff(gaps)) < 0.02 * gaps[1:])))


def _examined(values: Array, head: Array) -> Array | None:
    """Of a long column, the rows in three ranges of its values, which keeps every row with its equals."""
    half_width = _EXAMINED_ROWS / len(values) / 6
    if half_width > 0.1 or len(distinct := np.unique(head[np.isfinite(head)])) < _FEWEST_VALUES:
        return None
    is_inside = np.zeros(len(values), bool)
    for centre in (1 / 6, 1 / 2, 5 / 6):
        low, high = np.quantile(distinct, [centre - half_width, centre + half_width])
        is_inside |= (values >= low) & (values <= high)
    return np.flatnonzero(is_inside)


def _all_runs(values: Array, evidence: Evidence, rows: Array | None = None) -> Runs:
    """Without missing values and spikes."""
    rows = np.arange(len(values)) if rows is None else rows
    rows = evidence.sorted_by(values, rows[np.isfinite(values[rows])])
    runs = Runs.of(rows, values[rows])
    return runs.without_spikes(len(evidence))


def _companions(lead: _Ties, evidence: Evidence, most_pairs: int) -> list[str]:
    """The columns that rows also share when they share the lead's value, and not when they only come close in it."""
    within, between = (evenly(pairs, most_pairs) for pairs in (lead.runs.within(), lead.runs.between()))
    equal, by_chance = {}, {}
    for name, values in evidence.columns.items():
        if name != lead.name:
            equal[name], by_chance[name] = (values[first] == values[second] for first, second in (within, between))

    def stands_out(name: str, pairs: Array | slice) -> bool:
        # Rows that share a common value, such as a code for what is missing, need have nothing else in common.
        return by_chance[name].mean() < _COMMON and excess(equal[name][pairs], by_chance[name]) > SIGNIFICANT

    if not (found := [name for name in equal if stands_out(name, slice(None))]):
        return []
    are_siblings = equal[max(found, key=lambda name: equal[name].sum() / (by_chance[name].sum() + 1))]
    shares = {name: is_equal[are_siblings].mean() for name, is_equal in equal.items()}
    return [name for name, share in shares.items() if share > (0.5 if stands_out(name, are_siblings) else 0.98)]


def _informative(columns: Sequence[Array], evidence: Evidence) -> list[Array]:
    """Not those that are constant, or a monotone function of another, whose agreement says nothing more."""
    kept: list[tuple[Array, Array]] = []
    some = evidence.order[:2000]
    for column in sorted(columns, key=lambda column: (-len(np.unique(column[some])), content_key(column[some]))):
        ranks = np.searchsorted(np.sort(column[some]), column[some]).astype(float)
        ranks -= ranks.mean()
        if (size := np.linalg.norm(ranks)) and all(abs(ranks @ other) < 0.99 * size for _, other in kept):
            kept.append((column, ranks / size))
        if len(kept) == _MOST_IN_A_KEY:
            break
    return [column for column, _ in kept]


def _beyond_chance(runs: Runs, columns: Sequence[Array], evidence: Evidence) -> Array:
    """The pairs in those runs whose values independent columns would seldom have brought together again."""
    runs = runs.only((runs.sizes > 1) & (runs.sizes <= max(evidence.largest_unit, runs.spike_size(len(evidence)))))
    firsts, expected = runs.rows[runs.starts], np.full(len(runs.sizes), float(len(evidence)))
    for column in columns:
        ordered = np.sort(column)
        others = ordered.searchsorted(column[firsts], "right") - ordered.searchsorted(column[firsts]) - runs.sizes
        expected *= (others.clip(0) + 1) / len(evidence)
        if not (expected > 1e-6).any():
            break
    # If chance made the rare repeats, it made more of them among values that are ten times as common.
    is_rare = expected < _COINCIDENCE * runs.sizes
    is_by_chance = np.median(expected[is_rare]) > 0.01 * is_rare.sum() / len(evidence) if is_rare.any() else True
    is_common = runs.sizes[is_rare].sum() > 0.5 * len(evidence)
    return runs.only(is_rare & (is_common or not is_by_chance)).within()
