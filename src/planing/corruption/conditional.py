"""Redrawing inputs given the others.

Each row takes its values from a neighbour: a row for which the other inputs predict nearly the same mean and
spread. So every value is one that occurs, and inputs that are redrawn together stay consistent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from planing.corruption.modes import CANCELLING, Donation, Draw
from planing.corruption.rows import ScoredRows
from planing.data.columns import Array
from planing.data.folds import Fold
from planing.data.sample import Feature
from planing.probes.encoding import encode, fit_codings
from planing.probes.problem import Problem, Rows
from planing.probes.trees import tree_mean
from planing.runtime.errors import InputError
from planing.runtime.graph import Job
from planing.runtime.jobs import run
from planing.runtime.seeds import derive
from planing.stats.weights import effective_size, thin

MOST_INPUTS = 2000
_NEIGHBOURS = 12
_DIRECTIONS = 6
_MOST_INDICATORS = 32
_FITTED_ROWS = 30_000
_BLOCK = 16_384
_FINEST = 0.02
"""The smallest residual, as a share of an input's spread, that is worth matching to."""
_TOO_FEW = "there are too few effective rows for --mode conditional; add events, or use --mode constant"


class Conditional(Donation):
    def draws(self, rows: ScoredRows, cells: Array, repeats: int) -> Iterator[Draw]:
        count = len(rows.inputs.names)
        if count > MOST_INPUTS:
            raise InputError(f"--mode conditional takes at most {MOST_INPUTS:,} inputs, not {count:,}; use shuffle")
        features = [_feature(rows, cell) for cell in range(count)]
        targets = [features[cell] for cell in cells]
        rest = [features[cell] for cell in np.setdiff1d(np.arange(count), cells)]
        # A fit that had seen a row would find it neighbours that share its noise.
        halves = [rows.order[rows.units[rows.order] % 2 == half] for half in (0, 1)]
        if min(np.count_nonzero(rows.weights[half]) for half in halves) <= _NEIGHBOURS:
            raise InputError(_TOO_FEW)
        weights = _without_signs(rows, features, halves, self.seed)
        jobs = [
            Job(_donors, replace(rows, weights=weights), targets, rest, *halves[::step], repeats, self.seed)
            for step in (1, -1)
        ]
        found, source = run(jobs, progress=False, local=True), self.sources(rows, cells)
        for number in range(repeats):
            donors = np.empty(len(rows), np.int32)
            for own, each in zip(halves, found, strict=True):
                donors[own] = each[number]
            yield Draw(source(donors, number), donors)


def _feature(rows: ScoredRows, cell: int) -> Feature:
    field, position = rows.inputs.locate(cell)
    values = field.cell(position)[rows.places(slice(None))]
    if values.dtype not in (np.float32, np.float64) or np.isinf(values).any():
        values = np.where(np.isinf(values), np.nan, values.astype(np.float64))
    is_category = field.levels is not None and len(field.levels) <= _MOST_INDICATORS
    return Feature(field.name, values, ("",) if is_category else None)


def _without_signs(rows: ScoredRows, features: Sequence[Feature], halves: Sequence[Array], seed: int) -> Array:
    """Neighbours cannot be drawn by negative weights, so each sign gives way to its mean among similar rows."""
    sizes, signs = np.abs(rows.weights), np.sign(rows.weights)
    if signs.min() >= 0:
        return sizes
    overall, means = np.average(signs, weights=sizes), np.empty(len(rows))
    for own, other in (halves, halves[::-1]):
        fold = Fold(other[len(other) // 5 :], other[: len(other) // 5], own)
        means[own] = tree_mean(
            Problem(tuple(features), np.zeros(len(rows), np.int8), 1, sizes, fold, seed), signs - overall
        )
    weights = sizes * np.clip(overall + means, 0, 1)
    if min(effective_size(weights[half]) for half in halves) <= _NEIGHBOURS:
        raise InputError(CANCELLING)
    return weights


def _donors(
    rows: ScoredRows,
    targets: Sequence[Feature],
    rest: Sequence[Feature],
    own: Array,
    other: Array,
    repeats: int,
    seed: int,
) -> Array:
    """Shape (repeats, own rows)."""
    rng = np.random.default_rng(derive(seed, "conditional"))
    other = rng.permutation(other[rows.weights[other] > 0])[:_FITTED_ROWS]
    # A dozen neighbours can only be drawn fairly by weight if their weights are alike, so light rows are thinned.
    effective = effective_size(rows.weights[own])
    pool, kept = thin(rows.weights[own], round(effective * max(effective / max(len(own), 1), 0.5)) + 1, rng)
    sizes = np.zeros(len(rows))
    sizes[own[pool]] = kept
    if len(pool) <= _NEIGHBOURS:
        raise InputError(_TOO_FEW)
    # A little noise picks neighbours at random among rows that the other inputs cannot tell apart.
    points = np.column_stack(
        [*(_predictions(rows, targets, rest, own, other, seed) if rest else ()), rng.random(len(own))]
    )
    points[:, -1] *= 1e-3
    # Far more rows are in reach than one needs, so a rough search costs no accuracy.
    near = own[pool[KDTree(points[pool]).query(points, _NEIGHBOURS + 1, eps=0.5)[1]]]
    odds = sizes[near] * np.where(rows.units[near] == rows.units[own, None], 1e-12, 1) * (near != own[:, None])
    reach = np.cumsum(odds, axis=1)
    picks = ((reach < rng.random((len(own), 1)) * reach[:, -1:]).sum(axis=1) for _ in range(repeats))
    return np.array([near[np.arange(len(own)), pick] for pick in picks], np.int32)


def _predictions(
    rows: ScoredRows, targets: Sequence[Feature], rest: Sequence[Feature], own: Array, other: Array, seed: int
) -> Iterator[Array]:
    """What `rest` says of `targets` on the `own` rows, in units of what it leaves unsaid."""
    weights = rows.weights
    fitting, rng = Rows(other, weights[other] / weights[other].sum()), np.random.default_rng(derive(seed, "codings"))
    wanted = encode(fit_codings(targets, fitting, "deep", rng), targets, other).astype(np.float64)
    wanted -= (wanted @ fitting.weights)[:, None]
    wanted /= np.sqrt(np.square(wanted) @ fitting.weights).clip(1e-12)[:, None]
    codings = fit_codings(rest, fitting, "linear", rng)

    def design(index: Array) -> Array:
        columns = encode(codings, rest, index).astype(np.float64)
        return np.vstack([np.ones(len(index)), columns, np.square(columns.clip(-5, 5))])

    # Trees follow a sum of several inputs only in coarse steps, so they start from a quadratic fit.
    known = design(other)
    moments = (known * fitting.weights) @ known.T
    ridge = np.diag(np.diag(moments) * 1e-8 + 1e-12)
    slopes = np.linalg.solve(moments + ridge, (known * fitting.weights) @ wanted.T).T
    if len(wanted) > _DIRECTIONS:
        directions = np.linalg.eigh(slopes @ moments @ slopes.T)[1][:, -_DIRECTIONS:].T
        wanted, slopes = directions @ wanted, directions @ slopes
    linear = np.hstack([slopes @ design(own[start : start + _BLOCK]) for start in range(0, len(own), _BLOCK)])
    split = len(other) // 5
    fold = Fold(other[split:], other[:split], np.r_[other, own])
    problem = Problem(tuple(rest), np.zeros(len(rows), np.int8), 1, weights, fold, seed)

    def boosted(target: Array) -> tuple[Array, Array]:
        """What trees leave of a target on the other rows, and what they predict for the own ones."""
        centre = target @ fitting.weights
        scale = np.sqrt(np.square(target - centre) @ fitting.weights)
        if scale < _FINEST:
            return target - centre, np.full(len(own), centre)
        table = np.zeros(len(rows))
        table[other] = (target - centre) / scale
        fitted = tree_mean(problem, table) * scale + centre
        return target - fitted[: len(other)], fitted[len(other) :]

    for residual, mean in zip(wanted - slopes @ known, linear, strict=True):
        residual, correction = boosted(residual)
        unit = max(np.sqrt(np.square(residual) @ fitting.weights), _FINEST)
        yield (mean + correction) / unit
        if len(wanted) <= _DIRECTIONS // 2 and unit > _FINEST:
            yield boosted(np.abs(residual))[1] / unit
