"""The jobs of one fold: weigh, train, and measure on the test rows."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planing.data.columns import Array
from planing.data.folds import Fold
from planing.data.sample import Feature, Sample
from planing.probes.deep import network_mean
from planing.probes.problem import Probe, Problem
from planing.probes.trees import TreeProbe, tree_mean
from planing.runtime.seeds import derive
from planing.stats.auc import Contest, FoldAuc, contest, cross_entropy, fold_auc, rank, roc_curve
from planing.stats.tails import TAILS, FoldTail, fold_tail, in_tail
from planing.stats.weights import balanced
from planing.weighting.model import fit_weight_model
from planing.weighting.scheme import Scheme

Pair = tuple[int, int]

EFFICIENCIES = np.linspace(0, 1, 41)
CLOSURE_PROBE = TreeProbe(most_rows=50_000)
"""Trees, because they share none of the weight network's blind spots."""


@dataclass(frozen=True)
class Weighted:
    """A fold with its planing weights. The problem's features are the planed variables, if there are any."""

    problem: Problem
    overlap: Array
    """The overlap weight of each test row."""


@dataclass(frozen=True)
class HeldOut:
    """The test rows of one fold."""

    variables: tuple[Feature, ...]
    labels: Array
    weights: Array
    units: Array
    turns: Array
    """Numbers each unit within its class, which is how the rows are split again."""
    seed: int


@dataclass(frozen=True)
class FoldReading:
    """One probe on one pair of classes in one fold."""

    auc: FoldAuc
    singles: list[float]
    """The plain AUC of each network, where `auc` is that of their mean."""
    roc: Array
    ranks: Array
    tails: list[FoldTail]


@dataclass(frozen=True)
class FoldResult:
    rows: Array
    held_out: HeldOut
    overlap: Array
    contests: dict[Pair, Contest]
    """Empty if some class has no weight left in this fold."""
    readings: dict[tuple[str, Pair], FoldReading]
    closure: dict[Pair, FoldAuc]
    bits: dict[str, float]
    logits: dict[str, Array]


def weigh(problem: Problem, scheme: Scheme) -> Weighted:
    """One weight model, fitted on the training rows, weighs those and the test rows."""
    if not problem.features or not problem.is_trainable:
        return Weighted(problem, np.full(len(problem.fold.test), 1 / problem.classes))
    factors = fit_weight_model(problem, scheme).factors(problem.features, problem.labels)
    return Weighted(replace(problem, weights=problem.weights * factors.planing), factors.overlap[problem.fold.test])


def train(weighted: Weighted, probe: Probe, features: tuple[Feature, ...], repeats: Sequence[int]) -> Array:
    problem = weighted.problem
    if not problem.is_trainable:
        return np.zeros((len(repeats), problem.classes, len(problem.fold.test)))
    return probe.logits(replace(problem, features=features, seed=derive(problem.seed, "probe")), repeats)


def measure(
    weighted: Weighted,
    sample: Sample,
    folds: int,
    probes: Mapping[str, Probe],
    trained: Mapping[str, Sequence[Array]],
    closure_logits: Array | None = None,
) -> FoldResult:
    problem, rows = weighted.problem, weighted.problem.fold.test
    labels = problem.labels[rows]
    held_out = HeldOut(
        variables=tuple(feature.take(rows) for feature in problem.features),
        labels=labels,
        weights=balanced(problem.weights[rows], labels),
        units=sample.units[rows],
        turns=sample.slots[rows] // folds,
        seed=problem.seed,
    )
    pairs = list(itertools.combinations(range(problem.classes), 2))
    contests = {pair: found for pair in pairs if (found := contest(labels, held_out.weights, held_out.units, pair))}
    if len(contests) < len(pairs) or not problem.is_trainable:
        return FoldResult(rows, held_out, weighted.overlap, {}, {}, {}, {}, {})
    networks = {name: np.concatenate(parts) for name, parts in trained.items()}
    logits = {name: each.mean(axis=0) for name, each in networks.items()}
    rankings = {
        (name, pair): rank(_score(logits[name], pair, contests), contests[pair]) for name in probes for pair in pairs
    }
    expected: dict[tuple[str, Pair], Array] = {}
    for is_smooth in (True, False) if held_out.variables else ():
        keys = [key for key in rankings if probes[key[0]].is_smooth == is_smooth]
        targets = [(contests[pair], rankings[name, pair].ranks) for name, pair in keys]
        expected |= zip(keys, expected_given_variables(held_out, targets, is_smooth=is_smooth), strict=True)
    readings = {}
    for (name, pair), ranking in rankings.items():
        between, ranks = contests[pair], ranking.ranks
        auc = fold_auc(ranking, between, expected.get((name, pair)))
        singles = [auc.raw]
        if len(networks[name]) > 1:
            singles = [fold_auc(rank(_score(one, pair, contests), between), between).raw for one in networks[name]]
        tails = [fold_tail(in_tail(ranks, *tail), tail[1], between) for tail in TAILS if held_out.variables]
        readings[name, pair] = FoldReading(
            auc, singles, roc_curve(ranking, EFFICIENCIES), ranks.astype(np.float32), tails
        )
    closure = {}
    if closure_logits is not None:
        closure = {
            pair: fold_auc(rank(_score(closure_logits[0], pair, contests), c), c) for pair, c in contests.items()
        }
    nats = {name: cross_entropy(values, labels) @ held_out.weights / problem.classes for name, values in logits.items()}
    bits = {name: float((np.log(problem.classes) - value) / np.log(2)) for name, value in nats.items()}
    return FoldResult(rows, held_out, weighted.overlap, contests, readings, closure, bits, logits)


def expected_given_variables(
    held_out: HeldOut, targets: Sequence[tuple[Contest, Array]], *, is_smooth: bool
) -> list[Array]:
    """The weighted mean of each target given the planed variables, each half of the rows fitted on the other."""
    if not targets:
        return []
    table = np.full((len(targets), len(held_out.labels)), np.nan, np.float32)
    scales = []
    for line, (between, values) in zip(table, targets, strict=True):
        centred = values - between.weights @ values / 2
        scales.append(np.sqrt(np.average(np.square(centred), weights=np.abs(between.weights))) or 1.0)
        line[between.rows] = centred / scales[-1]
    fitted = np.zeros(table.shape)
    for half in (0, 1):
        is_seen = held_out.turns % 2 != half
        is_validation = is_seen & (held_out.turns // 2 % 8 == 1)
        fold = Fold(*map(np.flatnonzero, (is_seen & ~is_validation, is_validation, ~is_seen)))
        seed = derive(held_out.seed, "correction", half)
        problem = Problem(held_out.variables, held_out.labels, held_out.labels.max() + 1, held_out.weights, fold, seed)
        if not problem.is_trainable:
            continue
        if is_smooth:
            fitted[:, fold.test] = network_mean(problem, table)
            continue
        for line, target in zip(fitted, table, strict=True):
            line[fold.test] = tree_mean(replace(problem, weights=held_out.weights * ~np.isnan(target)), target)
    return [line[between.rows] * scale for line, (between, _), scale in zip(fitted, targets, scales, strict=True)]


def _score(logits: Array, pair: Pair, contests: Mapping[Pair, Contest]) -> Array:
    rows = contests[pair].rows
    return logits[pair[1], rows] - logits[pair[0], rows]
