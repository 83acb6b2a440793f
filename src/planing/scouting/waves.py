"""Periodic structure in up to three inputs or four angles, such as cos 6Δφ: the peaks of a Fourier transform."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from planing.data.columns import Array
from planing.discovery.formulas import Valued
from planing.scouting.leads import FALSE_LEADS, Ground, Lead, without_trends

_FINEST = 4096
_MOST_WAVES = 4
_MOST_PAIRED, _MOST_FINELY_PAIRED, _MOST_IN_TRIPLES, _MOST_IN_FOURS = 40, 16, 12, 6
_SLOWEST = {1: 3.0, 2: 2.0, 3: 1.2, 4: 1.2}
"""In radians for each standard deviation. Anything slower is a trend, which the probes find unaided."""


@dataclass(frozen=True)
class _Axis:
    term: str
    values: Array
    """Less `centre`, and 0 where missing."""
    centre: float
    span: float
    spread: float
    bins: Array
    """Of `_FINEST` over the span, and one more for all that is outside it."""


@dataclass(frozen=True)
class _Wave:
    axes: Sequence[_Axis]
    line: int
    frequencies: Array
    power: float


def wave_leads(ground: Ground, columns: Sequence[Valued], least: float) -> list[Lead]:
    """Those that hold at least this information."""
    axes = [axis for each in columns if (axis := _axis(each))]
    angles = [axis for axis in axes if any(0.95 < axis.span / turn < 1.02 for turn in (2 * np.pi, 360))]
    joint = [*angles, *(axis for axis in axes if all(axis is not angle for angle in angles))][:_MOST_PAIRED]
    lines, sizes = ground.contrasts.copy(), np.abs(ground.weights)
    leads = list(_strongest([((axis,), _FINEST) for axis in axes], lines, sizes, ground.inflation, least))
    lines = without_trends(lines, sizes, [axis.bins for axis in joint])
    pairs = [(pair, 128 if len(joint) <= _MOST_FINELY_PAIRED else 64) for pair in itertools.combinations(joint, 2)]
    triples = [(triple, 16) for triple in itertools.combinations(joint[:_MOST_IN_TRIPLES], 3)]
    fours = [(four, 16) for four in itertools.combinations(angles[:_MOST_IN_FOURS], 4)]
    return [*leads, *_strongest([*pairs, *triples, *fours], lines, sizes, ground.inflation, least)]


def _axis(column: Valued) -> _Axis | None:
    some = column.values[:4000]
    some = some[np.isfinite(some)].astype(np.float64)
    distinct = np.unique(some)
    if len(distinct) < 12:
        return None
    low, high = np.quantile(distinct, [0.003, 0.997])
    centre, span = (low + high) / 2, high - low
    values = column.values.astype(np.float64) - centre
    is_inside = np.abs(values) < span / 2
    values[~np.isfinite(values)] = 0
    bins = np.where(is_inside, (values.clip(-span, span) / span + 0.5) * _FINEST, _FINEST).astype(np.int16)
    return _Axis(column.formula.term, values, centre, span, float(some.clip(low, high).std()), bins)


def _strongest(
    grids: Sequence[tuple[Sequence[_Axis], int]], lines: Array, sizes: Array, inflation: float, least: float
) -> Iterator[Lead]:
    """Each wave that is found is taken out of `lines`, so that the next is another."""
    tests = sum(bins ** len(axes) for axes, bins in grids) * len(lines)
    for _ in range(_MOST_WAVES):
        # The transform is padded to twice the length, which about doubles the independent tests along each axis.
        by_chance = math.log(4 * max(tests, 1) / FALSE_LEADS) * np.square(lines).sum(axis=1) * inflation
        bar = np.maximum(by_chance, least * sizes.sum() ** 2)
        peaks = [(grid, _peak(*grid, lines, bar)) for grid in grids]
        grids = [grid for grid, wave in peaks if wave]
        if not grids:
            return
        wave = max((wave for _, wave in peaks if wave), key=lambda wave: wave.power)
        frequencies = _sharpened(wave, lines[wave.line])
        turns = np.exp(1j * sum(k * axis.values for k, axis in zip(frequencies, wave.axes, strict=True)))
        shift = np.angle(turns @ lines[wave.line]) + frequencies @ [axis.centre for axis in wave.axes]
        lines -= sizes * 2 * np.real((lines @ turns)[:, None] * turns.conj()) / sizes.sum()
        phase = " + ".join(f"{k!r} * {axis.term}" for k, axis in zip(frequencies.tolist(), wave.axes, strict=True))
        yield from (Lead((f"{name}({phase} - {float(shift % (2 * np.pi))!r})",)) for name in ("cos", "sin"))


def _peak(axes: Sequence[_Axis], bins: int, lines: Array, bar: Array) -> _Wave | None:
    """The highest that passes the bar and stands out of its surroundings, which an edge's or a bump's do not."""
    cells = np.zeros(len(axes[0].bins), np.intp)
    for axis in axes:
        cells *= bins + 1
        cells += axis.bins // (_FINEST // bins)
    best = None
    for index, line in enumerate(lines):
        sums = np.bincount(cells, line, (bins + 1) ** len(axes)).reshape([bins + 1] * len(axes))
        spectrum = fft.rfftn(sums[(slice(bins),) * len(axes)].astype(np.float32), [2 * bins] * len(axes))
        powers = np.square(spectrum.real) + np.square(spectrum.imag)
        passing = np.flatnonzero(powers > bar[index])
        passing = passing[np.argsort(-powers.flat[passing])[:50]]
        for place in np.transpose(np.unravel_index(passing, powers.shape)):
            steps = np.where(place > bins, place - 2 * bins, place)
            frequencies = np.pi * steps / [axis.span for axis in axes]
            paces = np.abs(frequencies) * [axis.spread for axis in axes]
            if paces.min() < 0.4 or np.linalg.norm(paces) < _SLOWEST[len(axes)]:
                continue
            power = float(powers[tuple(place)])
            if power >= _around(powers, place, 2).max() and power > 10 * np.median(_around(powers, place, 12)):
                if best is None or power / bar[index] > best.power:
                    best = _Wave(axes, index, frequencies, power / bar[index])
                break
    return best


def _around(powers: Array, place: Array, reach: int) -> Array:
    *full, last = (np.arange(at - reach, at + reach + 1) for at in place)
    wrapped = [places % size for places, size in zip(full, powers.shape, strict=False)]
    return powers[np.ix_(*wrapped, last.clip(0, powers.shape[-1] - 1))]


def _sharpened(wave: _Wave, line: Array) -> Array:
    """The frequencies between the transform's steps, from a parabola through the power on either side."""
    frequencies = wave.frequencies.copy()
    phases = sum(k * axis.values for k, axis in zip(frequencies, wave.axes, strict=True))
    for place, axis in enumerate(wave.axes):
        step = np.pi / axis.span / 2
        tried = ((phases + side * step * axis.values).astype(np.float32) for side in (-1, 0, 1))
        left, middle, right = (np.hypot(np.cos(each) @ line, np.sin(each) @ line) for each in tried)
        if left + right < 2 * middle:
            move = step * np.clip((right - left) / (2 * (2 * middle - left - right)), -1.5, 1.5)
            frequencies[place] += move
            phases = phases + move * axis.values
    return frequencies
