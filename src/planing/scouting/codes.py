"""Columns whose values are names: any number of codes, remainders and bits of whole numbers, and several at once."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from planing.data.columns import Array, is_whole
from planing.data.sample import Feature
from planing.data.syntax import as_text
from planing.scouting.leads import FALSE_LEADS, Ground, Lead, without_trends
from planing.scouting.rates import Scatter, by_unit, fit_rates

FEW_CODES = 12
"""Trees and networks learn so many one by one."""
_MODULI = (*range(2, 65), 100, 128, 256, 1000)
_MOST_REMAINDERS = 400
"""Over all columns. With many columns, the larger moduli go untried."""
_PAIRED_MODULI = (2, 3, 4, 5, 7)
_MOST_COLUMNS, _MOST_JOINED = 32, 10
_MOST_CODES, _MOST_PROVEN = 8, 5


@dataclass(frozen=True)
class _Cut:
    """One expression's cells on the scouted rows."""

    text: str
    levels: Array
    codes: Array


def code_leads(ground: Ground, everywhere: dict[str, Feature], least: float) -> list[Lead]:
    """`everywhere` has all the rows, from which only the list of codes is taken. `least` is an information."""
    found = {each.name: _as_codes(each, everywhere[each.name]) for each in ground.features}
    codes = sorted((cut for cut in found.values() if cut and len(cut.levels) > 1), key=lambda cut: -len(cut.levels))
    halves = [cut for each in ground.features if not found[each.name] for cut in _halves(each)]
    numbers = [each for each in ground.features if _is_a_number(each)][:_MOST_COLUMNS]
    joined = [*codes, *halves][:_MOST_JOINED]
    sizes = np.abs(ground.weights)
    trends = [*(cut.codes for cut in joined if len(cut.levels) <= 48), *(each.values for each in numbers)]
    lines = without_trends(ground.contrasts, sizes, trends)

    def scatter(cuts: tuple[_Cut, ...]) -> Scatter:
        each = (Scatter.of(*by_unit(_joint(cuts), ground.units, line, sizes)) for line in lines)
        return max(each, key=lambda one: one.significance)

    many = sorted((cut for cut in codes if len(cut.levels) > FEW_CODES), key=lambda cut: -scatter((cut,)).significance)
    leads = [Lead((cut.text,), (cut.levels,), is_proven=False) for cut in many[:_MOST_CODES]]
    for cut in many[:_MOST_CODES]:
        _take_out(lines, sizes, (cut,))
    tried = [*_remainders(numbers), *_together(joined, len(sizes))]
    threshold = -NormalDist().inv_cdf(FALSE_LEADS / max(len(tried), 1))
    for _ in range(_MOST_PROVEN):
        scattered = ((scatter(cuts), cuts) for cuts in tried)
        passing = [(one, cuts) for one, cuts in scattered if one.significance > threshold and one.variance / 2 > least]
        if not passing:
            break
        best = max(passing, key=lambda each: each[0].significance)[1]
        leads.append(Lead(tuple(cut.text for cut in best), tuple(cut.levels for cut in best)))
        tried = [cuts for _, cuts in passing if cuts is not best]
        _take_out(lines, sizes, best)
    return leads


def _take_out(lines: Array, sizes: Array, cuts: tuple[_Cut, ...]) -> None:
    cells = _joint(cuts)
    for line in lines:
        line -= sizes * fit_rates(cells, cells.max() + 1, line, sizes)[0][cells]


def _halves(feature: Feature) -> list[_Cut]:
    """A measurement as below or above its median, with a third cell for where it is missing."""
    some = feature.values[:2000][np.isfinite(feature.values[:2000])]
    edges = np.array([np.median(some), np.inf]) if len(some) else None
    return [] if edges is None else [_Cut(as_text(feature.name), edges, np.searchsorted(edges, feature.values))]


def _as_codes(feature: Feature, everywhere: Feature) -> _Cut | None:
    """Not a measurement that was rounded: rows that share such a value are no more alike than their neighbours."""
    if feature.levels is None and len(np.unique(feature.values)) > 0.8 * len(feature.values):
        return None
    levels = np.unique(everywhere.values)
    levels = levels[np.isfinite(levels)].astype(np.float64)
    if not is_whole(levels) and len(levels) > FEW_CODES:
        gaps = np.diff(levels)
        is_on_a_grid = np.mean(np.abs(np.diff(gaps)) < 0.02 * gaps[1:]) > 0.2
        if is_on_a_grid or len(levels) > np.count_nonzero(np.isfinite(everywhere.values)) / 4:
            return None
    return _Cut(as_text(feature.name), levels, np.searchsorted(levels, feature.values))


def _is_a_number(feature: Feature) -> bool:
    return feature.levels is None and is_whole(feature.values) and len(np.unique(feature.values[:1000])) > FEW_CODES


def _remainders(numbers: list[Feature]) -> Iterator[tuple[_Cut, ...]]:
    def cut(text: str, remainders: Array, modulus: int, is_missing: Array) -> _Cut:
        return _Cut(text, np.arange(float(modulus)), np.where(is_missing, modulus, remainders).astype(np.int16))

    small: list[dict[int, _Cut]] = []
    for feature in numbers:
        name, is_missing = as_text(feature.name), np.isnan(feature.values)
        whole = np.nan_to_num(feature.values).clip(-(2.0**62), 2.0**62).astype(np.int64)
        span = int(np.ptp(whole[~is_missing]))
        moduli = (k for k in _MODULI[: _MOST_REMAINDERS // len(numbers)] if 3 * k <= span)
        cuts = {k: cut(f"{name} % {k}", whole % k, k, is_missing) for k in moduli}
        yield from ((each,) for each in cuts.values())
        for bit in range(1, span.bit_length() - 2):
            yield (cut(f"{name} // {2**bit} % 2", whole >> bit & 1, 2, is_missing),)
        small.append(cuts)
    for first, second in itertools.combinations(small[:_MOST_JOINED], 2):
        yield from ((first[k], second[k]) for k in _PAIRED_MODULI if k in first and k in second)


def _together(cuts: list[_Cut], rows: int) -> Iterator[tuple[_Cut, ...]]:
    """Where what two to four columns tell shows in none of them alone, trees have no first split to make."""
    for count, most_cells in ((2, rows / 2), (3, 512), (4, 81)):
        for some in itertools.combinations(cuts, count):
            if math.prod(len(cut.levels) for cut in some) <= most_cells:
                yield some


def _joint(cuts: tuple[_Cut, ...]) -> Array:
    codes = np.zeros(len(cuts[0].codes), np.intp)
    for cut in cuts:
        codes = codes * (len(cut.levels) + 1) + cut.codes
    return codes
