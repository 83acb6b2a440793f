"""The box in a few variables where weighted classes differ most, and how surprising that is after such a search."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtri

from planing.data.columns import Array
from planing.stats.weights import balanced, design_effects, quantiles

MISSING_ABOVE = float(np.finfo(np.float64).max)
"""A missing value counts as infinite, so this edge has only those above it."""
SMALLEST_DIFFERENCE = 0.002
"""Between two classes' shares of a box, which is twice the most that it could add to an AUC."""
_FINE = 192
_INTERVALS = 3000
"""Independent tests that the intervals between so many edges amount to."""
_MOST_PAIRED = 16
_PRIOR_EVENTS = 10
_EDGE_COST = 5.0
_FITTED_COST = 2 * math.log(10_000)
"""What the best of as many formulas as a scout tries gains by chance."""


@dataclass(frozen=True)
class Box:
    """For each variable, low < value <= high. The fields are part of a stored planer."""

    low: Array
    high: Array

    @property
    def cuts(self) -> Array:
        """Whether it limits each variable."""
        return np.isfinite(self.low) | np.isfinite(self.high)

    def holds(self, variables: Sequence[Array]) -> Array:
        is_inside = np.ones(len(variables[0]), bool)
        for values, low, high in zip(variables, self.low, self.high, strict=True):
            if np.isfinite([low, high]).any():
                values = _with_missing_last(values)
                is_inside &= (values > low) & (values <= high)
        return is_inside


@dataclass(frozen=True)
class Difference:
    box: Box
    shares: Array
    """Of each class's weight."""
    errors: Array
    significance: float
    """In standard deviations, of this box alone."""
    p_value: float
    """For any box to differ as much by chance, in either direction."""


class Scan:
    """Searches grids in each variable and each pair, and then moves the best box's edges, one variable at a time."""

    def __init__(self, variables: Sequence[Array], labels: Array, weights: Array, units: Array) -> None:
        self.labels, self.classes, self.units = labels.astype(np.intp), int(labels.max()) + 1, units
        self.variables, self.edges, self.codes = variables, [], []
        some = slice(None, None, len(labels) // 20_000 + 1)
        for values in variables:
            inner = quantiles(values[some], weights[some], np.arange(1, _FINE) / _FINE)
            inner = np.unique(np.r_[inner, [MISSING_ABOVE] * bool(np.isnan(values).any())])
            self.edges.append(np.r_[-np.inf, inner, np.inf])
            self.codes.append(np.searchsorted(inner, _with_missing_last(values)).astype(np.int32))

    def largest(self, weights: Array, ratio: float, fitted: int = 0) -> Difference | None:
        """Among the boxes in which one class outweighs another by at least this `ratio`.

        The last `fitted` variables were chosen on these events, so a cut on one must gain more than that choice does.
        """
        search = _Search(self, balanced(weights, self.labels), ratio, fitted)
        found = [search.on_grid(grid) for grid in self._grids()]
        best, spans = max(found, key=lambda each: each[0])
        if not best:
            return None
        refined, spans = search.refined(best, spans)
        box = search.sharpened(search.opened(refined, spans))
        sums = search.sums(np.flatnonzero(box.holds(self.variables)))[..., 0]
        # Bonferroni's bound for the grids and, with the other half of the chance, for boxes with finer edges.
        on_grids = sum(math.prod(math.comb(len(cuts), 2) for cuts in grid.values()) for grid in self._grids())
        with_any_edges = math.comb(len(self.edges), len(spans)) * _INTERVALS ** len(spans)
        chances = chdtrc(self.classes - 1, np.array([best, refined])).clip(1e-300)
        p_value = min(2 * min(chances * [on_grids, with_any_edges]), 1)
        return Difference(box, sums[0], np.sqrt(sums[1]), float(-ndtri(chances[1] / 2)), float(p_value))

    def _grids(self) -> Iterator[dict[int, Array]]:
        """For some variables, the places among their edges where a box may begin and end."""
        count = len(self.edges)
        yield from ({one: self.cuts(one, 48)} for one in range(count))
        for pair in itertools.combinations(range(count), 2) if count <= _MOST_PAIRED else ():
            yield {one: self.cuts(one, 16 if count <= 6 else 8) for one in pair}

    def cuts(self, variable: int, most: int) -> Array:
        return np.unique(np.linspace(0, len(self.edges[variable]) - 1, most + 1).round().astype(int))


Spans = dict[int, tuple[int, int]]


class _Search:
    def __init__(self, scan: Scan, weights: Array, ratio: float, fitted: int) -> None:
        self.scan, self.weights, self.ratio = scan, weights, ratio
        self.given = len(scan.edges) - fitted
        self.squares = np.square(weights) * design_effects(weights, scan.labels, scan.units)[scan.labels]
        self.typical = np.bincount(scan.labels, self.squares)

    def inside(self, spans: Spans) -> Array:
        is_inside = np.ones(len(self.weights), bool)
        for variable, (start, stop) in spans.items():
            is_inside &= (self.scan.codes[variable] >= start) & (self.scan.codes[variable] < stop)
        return np.flatnonzero(is_inside)

    def sums(self, rows: Array | slice, cells: Array | int = 0, count: int = 1) -> Array:
        """Of the weights and their squares, with shape (2, classes, cells)."""
        places, size = self.scan.labels[rows] * count + cells, self.scan.classes * count
        found = [np.bincount(places, each[rows], size) for each in (self.weights, self.squares)]
        return np.reshape(found, (2, -1, count))

    def on_grid(self, grid: dict[int, Array], rows: Array | slice = slice(None)) -> tuple[float, Spans]:
        cells, shape = np.zeros((), np.intp), [len(cuts) - 1 for cuts in grid.values()]
        for size, (variable, cuts) in zip(shape, grid.items(), strict=True):
            cells = cells * size + np.repeat(np.arange(size), np.diff(cuts))[self.scan.codes[variable][rows]]
        sums = self.sums(rows, cells, math.prod(shape)).reshape(2, -1, *shape)
        ends = [np.triu_indices(size + 1, 1) for size in shape]
        for axis, (starts, stops) in enumerate(ends, start=2):
            running = np.insert(np.cumsum(sums, axis), 0, 0, axis)
            sums = running.take(stops, axis) - running.take(starts, axis)
        scores = self._chi_squared(*sums.reshape(2, self.scan.classes, -1))
        places = np.unravel_index(scores.argmax(), sums.shape[2:])
        return max(float(scores.max()) - self._cost(grid), 0), {
            variable: (int(cuts[starts[place]]), int(cuts[stops[place]]))
            for (variable, cuts), (starts, stops), place in zip(grid.items(), ends, places, strict=True)
        }

    def refined(self, best: float, spans: Spans) -> tuple[float, Spans]:
        further = 2 * math.log(_INTERVALS * len(self.scan.edges))
        for variable in [*spans, *range(len(self.scan.edges)), *spans]:
            others = {other: span for other, span in spans.items() if other != variable}
            score, own = self.on_grid({variable: self.scan.cuts(variable, _FINE + 1)}, self.inside(others))
            score -= self._cost([*others, variable]) - self._cost([variable])
            # A cut on a further variable is the best of thousands, so it must add more than chance would.
            if score > best + further * (variable not in spans):
                best, spans = score, others | own
        return best, spans

    def opened(self, best: float, spans: Spans) -> Spans:
        """Without the edges that gain too little to be believed, such as one that chance puts in a thin tail."""
        least = best + self._cost(spans) - _EDGE_COST
        for variable in list(spans):
            (start, stop), last = spans[variable], len(self.scan.edges[variable]) - 1
            for wider in ((0, stop), (start, last)):
                sums = self.sums(self.inside(spans | {variable: wider}))
                if wider != (start, stop) and wider != (0, last) and self._chi_squared(*sums)[0] > least:
                    spans = spans | {variable: wider}
                    break
        return spans

    def sharpened(self, spans: Spans) -> Box:
        """Each edge moves to the likeliest place between two events, within a bin of where it was."""
        scan, ends = self.scan, np.full((2, len(self.scan.edges)), [[-np.inf], [np.inf]])
        shares = self.sums(self.inside(spans))[0, :, 0].clip(0) + self.typical
        gains = self.weights * np.log(shares / shares.mean())[scan.labels]
        for variable, span in spans.items():
            edges, codes = scan.edges[variable], scan.codes[variable]
            rows = self.inside({other: each for other, each in spans.items() if other != variable})
            for side, place in enumerate(span):
                ends[side, variable] = edges[place]
                near = rows[(codes[rows] == place - 1) | (codes[rows] == place)]
                values, cells = np.unique(scan.variables[variable][near], return_inverse=True)
                if (
                    span[1] - span[0] > 1
                    and abs(edges[place]) < MISSING_ABOVE
                    and len(values) > 2
                    and np.isfinite(values).all()
                ):
                    running = np.cumsum(np.bincount(cells, gains[near]))
                    ends[side, variable] = values[running.argmax() if side else running.argmin()]
        return Box(*ends)

    def _cost(self, variables: Iterable[int]) -> float:
        return _FITTED_COST * any(variable >= self.given for variable in variables)

    def _chi_squared(self, shares: Array, squares: Array) -> Array:
        """The deviance of effective counts, which unlike a normal error holds for a class with no event in the box."""
        shares = shares.clip(1e-300)
        highest, lowest = shares.max(axis=0), shares.min(axis=0)
        is_wide = (highest > self.ratio * lowest) & (highest - lowest > SMALLEST_DIFFERENCE)
        shares, squares, typical = shares[:, is_wide], squares[:, is_wide], self.typical[:, None]
        one_event = (squares.clip(0) + _PRIOR_EVENTS * typical**2) / (shares + _PRIOR_EVENTS * typical)
        counts = shares / one_event
        scores = np.zeros(len(is_wide))
        scores[is_wide] = 2 * (counts * np.log(shares * (1 / one_event).sum(axis=0) / counts.sum(axis=0))).sum(axis=0)
        return scores


def _with_missing_last(values: Array) -> Array:
    return np.where(np.isnan(values), np.inf, values.astype(np.float64, copy=False))
