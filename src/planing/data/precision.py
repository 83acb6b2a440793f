"""One precision for a column in every class and file, so that its storage cannot tell them apart.

0.13957 is three different numbers in double precision, in single precision, and printed to four digits. Trees
split between them, and between the values that a coarser grid has and those that it lacks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from planing.data.columns import Array, is_whole

_SINGLE_BITS = 23
_SINGLE_ERROR = 2.0**-_SINGLE_BITS
_FEWEST_VALUES = 50
"""That show a grid. With fewer, the column is discrete."""
_FEWEST_WITH_DECIMALS = (20, 8, 1, 1, 1, 1, 1)
"""Values that show a rounding to 0, 1, 2... decimals. Flags and counts are whole without having been rounded."""
_EXAMINED_VALUES = 256
_FEWEST_IN_A_SPIKE = 5
_GRIDS = {"bits": range(7, _SINGLE_BITS), "digits": range(3, 10), "decimals": range(1, 11)}

Grid = tuple[str, int]


@dataclass(frozen=True)
class Rounding:
    """What is done to one column. The fields are part of a stored planer."""

    column: str
    grids: dict[str, int] = field(default_factory=dict)
    """How many `bits`, significant `digits` or `decimals` are kept."""
    is_single: bool = False
    variants: Array = field(default_factory=lambda: np.empty(0))
    """Sorted. Each is replaced by its entry in `constants`."""
    constants: Array = field(default_factory=lambda: np.empty(0))

    def apply(self, values: Array) -> Array:
        if values.dtype.kind not in "iuf":
            return values
        values = values.astype(np.float64)
        if len(self.variants):
            places = np.searchsorted(self.variants, values).clip(max=len(self.variants) - 1)
            values = np.where(self.variants[places] == values, self.constants[places], values)
        for grid in self.grids.items():
            values = _rounded(values, grid)
        with np.errstate(over="ignore"):
            return values.astype(np.float32) if self.is_single else values

    def described(self) -> str:
        words = {"bits": "binary digits", "digits": "significant digits", "decimals": "decimals"}
        grids = [f"{count} {words[kind]}" if count else "whole numbers" for kind, count in self.grids.items()]
        return " and ".join(grids) or ("single precision" if self.is_single else "the shortest form of each constant")


def evened(values: Array, parts: Array) -> Array:
    rounding = find_rounding("", values, places_of(parts))
    return rounding.apply(values) if rounding else values


def places_of(parts: Array) -> list[Array]:
    """Where each part's values stand."""
    order = np.argsort(parts, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(parts[order])) + 1)


def find_rounding(column: str, values: Array, parts: Sequence[Array]) -> Rounding | None:
    """`parts` holds the places of each class's values in each file. None if they are stored alike."""
    if values.dtype.kind != "f" or (is_whole(values) and not (np.abs(values) > 1e6).any()):
        return None
    ordered = [np.sort(values[part]) for part in parts]
    ordered = [each for own in ordered if len(each := own[np.isfinite(own)])]
    if len(ordered) < 2:
        return None
    examples = [_examples(each) for each in ordered]
    singles = {_single_form(each) for each in examples}
    is_single = len(singles - {"short"}) > 1 and bool(singles & {"exact", "printed"})
    found = [_tightest_grids(each) for each in examples if len(each) >= _FEWEST_VALUES]
    grids: dict[str, int] = {}
    if any(found) and not set.intersection(*map(set, found)):
        for kind, count in (each[0] for each in found if each):
            grids[kind] = min(count, grids.get(kind, count))
    if (decimals := _coarse_decimals(ordered)) is not None:
        grids["decimals"] = min(decimals, grids.get("decimals", decimals))
    grids = {kind: n for kind, n in grids.items() if _changes((kind, n), examples)}
    variants, constants = _variants(ordered)
    return Rounding(column, grids, is_single, variants, constants) if grids or is_single or len(variants) else None


def _examples(ordered: Array) -> Array:
    distinct = ordered[np.r_[True, ordered[1:] != ordered[:-1]] & (ordered != 0)]
    return distinct[:: len(distinct) // _EXAMINED_VALUES + 1].astype(np.float64)


def _single_form(values: Array) -> str:
    """Whether these are single-precision numbers, as they are or as text. `short` ones read alike in both."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    if (single == values).all():
        is_short = (_rounded(values, ("bits", 12)) == values).all() or (
            is_whole(values) and np.count_nonzero(np.abs(values) > 2**25) < 20
        )
        return "short" if is_short else "exact"
    is_long = (np.abs(_rounded(values, ("digits", 7)) - values) > 1e-12 * np.abs(values)).sum() > 20
    return "printed" if is_long and (single.astype(str).astype(float) == values).all() else "double"


def _tightest_grids(values: Array) -> list[Grid]:
    """The coarsest grid that the values lie on, and others that describe them about as well."""
    form, sizes = _single_form(values), {}
    slack = (_SINGLE_ERROR if form == "exact" else 1e-14) * np.abs(values)
    for kind, counts in ({"digits": range(6, 10)} if is_whole(values) else _GRIDS).items():
        # Each grid holds the coarser ones, so the finest rules out them all.
        for count in reversed(counts):
            steps = _steps(values, (kind, count))
            if (np.abs(_rounded(values, (kind, count)) - values) > slack * (kind != "bits")).any():
                break
            if np.median(steps / slack) > (4 if kind != "bits" else 0) and (steps.max() > 1 or not is_whole(values)):
                sizes[kind] = count, float(np.log10(steps).mean())
    best = sorted(sizes, key=lambda kind: -sizes[kind][1])
    if form == "printed" or not best:
        return []
    return [(kind, sizes[kind][0]) for kind in best if sizes[kind][1] > sizes[best[0]][1] - 0.3]


def _coarse_decimals(parts: Sequence[Array]) -> int | None:
    """Decimals that leave a part few values, or that only some of a part's rows were rounded to."""
    some = [each[:: len(each) // 1000 + 1].astype(np.float64) for each in parts]
    for count, fewest in enumerate(_FEWEST_WITH_DECIMALS):
        are_on = [_is_on(each, ("decimals", count)) for each in some]
        shares = [each.mean() for each in are_on]
        coarse, fine = int(np.argmax(shares)), int(np.argmin(shares))
        if shares[fine] == 1:
            return None
        if shares[coarse] - shares[fine] < 0.03:
            continue
        on, off = some[coarse][are_on[coarse]], some[coarse][~are_on[coarse]]
        if not len(off):
            is_coarsest = not count or not _is_on(on, ("decimals", count - 1)).all()
            # Rounding the others must give this part's values, and not erase a structure of their own.
            steps = [np.round(each * 10**count) for each in (on, parts[fine].astype(np.float64))]
            is_rounded = is_coarsest and np.isin(*steps).mean() > 0.5 and (count > 1 or shares[fine] < 0.3)
            if is_rounded and len(np.unique(on)) >= fewest:
                return count
        elif min(len(np.unique(on)), len(off)) >= 20 and len(np.unique(off)) > 0.9 * len(off):
            # A tenth of the values with one more decimal, and some in single precision, lie on this grid by chance.
            finer = _is_on(some[coarse], ("decimals", count + 1)).mean()
            if shares[coarse] > 0.5 * finer and 10.0**-count > 500 * _SINGLE_ERROR * np.abs(on).mean():
                return count
    return None


def _changes(grid: Grid, parts: Sequence[Array]) -> bool:
    return any((np.abs(_rounded(each, grid) - each) > 1e-14 * np.abs(each)).any() for each in parts)


def _is_on(values: Array, grid: Grid) -> Array:
    return np.abs(_rounded(values, grid) - values) <= _SINGLE_ERROR / 2 * np.abs(values)


def _steps(values: Array, grid: Grid) -> Array:
    kind, count = grid
    if kind == "decimals":
        return np.full(len(values), 10.0**-count)
    sizes = np.where(np.isfinite(values) & (np.abs(values) > 1e-280), np.abs(values), 1.0)
    return (
        2.0 ** (np.floor(np.log2(sizes)) - count) if kind == "bits" else 10 ** (np.floor(np.log10(sizes)) + 1 - count)
    )


def _rounded(values: Array, grid: Grid) -> Array:
    steps = _steps(values, grid)
    with np.errstate(over="ignore"):
        return np.round(values / steps) * steps


def _variants(parts: Sequence[Array]) -> tuple[Array, Array]:
    """Common values that are one constant written in several ways, and for each the shortest of those ways."""
    lag = _FEWEST_IN_A_SPIKE - 1
    spikes = np.unique(np.concatenate([each[lag:][each[lag:] == each[:-lag]] for each in parts])).astype(np.float64)
    merged: dict[float, float] = {}
    # A constant may have three forms, of which the closest two are merged first.
    for _ in range(2):
        low, high = spikes[:-1], spikes[1:]
        is_near = (high - low < 0.005 * np.abs(high)) & (low % 1 != 0) & (high % 1 != 0)
        low, high = low[is_near], high[is_near]
        lengths = np.array([_shortest_digits(low), _shortest_digits(high)])
        short, long = np.where(lengths[0] <= lengths[1], [low, high], [high, low])
        reach = _SINGLE_ERROR * np.abs(short) + 0.5 * _steps(short, ("digits", 0)) / 10.0 ** lengths.min(axis=0)
        is_form = (high - low <= reach) & (lengths.min(axis=0) >= 3) & (lengths[0] != lengths[1])
        is_form |= high - low <= 2 * _SINGLE_ERROR * np.abs(short)
        if not is_form.any():
            break
        low, high, short, long = (each[is_form] for each in (low, high, short, long))
        own, others = _counts(parts, short, short), _counts(parts, long, long)
        around = _counts(parts, low - 10 * (high - low), high + 10 * (high - low)) - own - others
        is_apart = around.sum(axis=0) < np.minimum(own.sum(axis=0), others.sum(axis=0))
        # Among thousands of values that each repeat a little, a few are this close by chance.
        is_common = (own + others).sum(axis=0) > 0.002 * sum(map(len, parts))
        is_one = is_apart & ((own == 0) != (others == 0)).any(axis=0) & (is_common | (len(low) > len(spikes) / 10))
        if not is_one.any():
            break
        new = dict(zip(long[is_one].tolist(), short[is_one].tolist(), strict=True))
        merged = {old: new.get(value, value) for old, value in merged.items()} | new
        rounding = Rounding("", {}, False, *_as_arrays(merged))
        spikes, parts = np.unique(rounding.apply(spikes)), [np.sort(rounding.apply(each)) for each in parts]
    return _as_arrays(merged)


def _counts(parts: Sequence[Array], low: Array, high: Array) -> Array:
    """For each sorted part, its values in each range."""
    wide = (each.astype(np.float64, copy=False) for each in parts)
    return np.array([each.searchsorted(high, "right") - each.searchsorted(low) for each in wide])


def _shortest_digits(values: Array) -> Array:
    """How many significant digits write each value, to single precision. Eight stands for more."""
    fits = [np.abs(_rounded(values, ("digits", n)) - values) <= _SINGLE_ERROR / 2 * np.abs(values) for n in range(1, 8)]
    return np.argmax([*fits, np.ones(len(values), bool)], axis=0) + 1


def _as_arrays(merged: dict[float, float]) -> tuple[Array, Array]:
    variants = np.array(sorted(merged), float)
    return variants, np.array([merged[each] for each in variants.tolist()], float)
