"""The jobs of one fold: train, and measure on the test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from planing.analyses.gauges import Expected, Gauge, gauge
from planing.data.columns import Array
from planing.data.folds import Dealt, Fold
from planing.data.sample import Feature, by_content, names_of
from planing.probes.custom import CustomProbe
from planing.probes.deep import fit_network_mean
from planing.probes.losses import class_losses
from planing.probes.problem import Probe, Problem
from planing.probes.trained import Predictor, TrainedProbe, logits_of
from planing.probes.trees import fit_tree_mean
from planing.runtime.seeds import derive
from planing.scouting.scout import FormulaScore
from planing.stats.auc import Contest, FoldAuc, Pair, all_contests, fold_auc, rank, roc_curve
from planing.stats.tails import TAILS, FoldTail, fold_tail, in_tail
from planing.stats.weights import balanced
from planing.weighting.crossfit import Weighted
from planing.weighting.matching import Matching
from planing.weighting.model import WeightModel

EFFICIENCIES = (1 - np.cos(np.linspace(0, np.pi, 41))) / 2
"""Closest at the ends, where a good classifier's curve bends."""


@dataclass(frozen=True)
class Trained:
    logits: Array
    """Of the test rows, with shape (repeats, classes, rows)."""
    predictor: Predictor | None = None
    inputs: Sequence[Feature] = ()
    """In the predictor's order, and without their values."""


@dataclass(frozen=True)
class Further:
    """What one fold's probes get beside the inputs."""

    leads: tuple[Feature, ...] = ()
    variables: tuple[Feature, ...] = ()
    formulas: FormulaScore | None = None
    """Of the test rows."""
    is_faint: bool = False


@dataclass(frozen=True)
class HeldOut:
    """The test rows of one fold."""

    variables: tuple[Feature, ...]
    labels: Array
    weights: Array
    turns: Array
    """Numbers each unit within its class, which is how the rows are split again."""
    seed: int
    matching: Matching | None = None


@dataclass(frozen=True)
class FoldReading:
    """One probe on one pair of classes in one fold."""

    auc: FoldAuc
    singles: list[float]
    """The plain AUC of each network, where `auc` is that of their mean."""
    roc: Array
    ranks: Array | None
    tails: list[FoldTail]


@dataclass(frozen=True)
class FoldModels:
    """All that it takes to measure further events as a fold's test rows were."""

    weights: WeightModel | None
    variables: list[str]
    probes: dict[str, list[Trained]]
    gauges: dict[tuple[str, Pair], Gauge]


@dataclass(frozen=True)
class FoldResult:
    readings: dict[tuple[str, Pair], FoldReading] = field(default_factory=dict)
    """Empty if some class has no weight left in this fold."""
    bits: dict[str, float] = field(default_factory=dict)
    models: FoldModels | None = None
    # Only a planed row looks at its events again.
    rows: Array = field(default_factory=lambda: np.empty(0, np.intp))
    held_out: HeldOut | None = None
    contests: dict[Pair, Contest] = field(default_factory=dict)
    logits: dict[str, Array] = field(default_factory=dict)
    variable_logits: Array | None = None
    formulas: FormulaScore | None = None


def train(
    weighted: Weighted,
    probe: Probe,
    features: tuple[Feature, ...],
    further: Further | None,
    repeats: Sequence[int],
    reusable: bool,
) -> Trained:
    problem = weighted.problem
    if not problem.is_trainable:
        return Trained(np.zeros((len(repeats), problem.classes, len(problem.fold.test))))
    # Only a user's own classifier can depend on which column is which.
    features = features if isinstance(probe, CustomProbe) else by_content(features)
    further, inputs = further or Further(), len(features)
    features += (*further.variables, *further.leads)
    # A network on the inputs and one on the leads make different mistakes on a faint signal.
    views = (range(len(features) - len(further.leads)), range(inputs, len(features)))
    problem = replace(problem, features=features, seed=derive(problem.seed, "probe"), views=views * further.is_faint)
    if not (reusable and isinstance(probe, TrainedProbe)):
        return Trained(probe.logits(problem, repeats))
    predictor = probe.fit(problem, repeats)
    return Trained(
        logits_of(predictor, features, problem.fold.test), predictor, [each.take(np.arange(0)) for each in features]
    )


def measure(
    weighted: Weighted,
    dealt: Dealt,
    probes: Mapping[str, Probe],
    trained: Mapping[str, Sequence[Trained]],
    further: Further | None = None,
) -> FoldResult:
    problem, rows = weighted.problem, weighted.problem.fold.test
    labels = problem.labels[rows]
    held_out = HeldOut(
        variables=tuple(feature.take(rows) for feature in problem.features),
        labels=labels,
        weights=balanced(problem.weights[rows], labels),
        turns=(dealt.slots[rows] // dealt.folds % 16).astype(np.int8),
        seed=problem.seed,
        matching=weighted.matching,
    )
    units = weighted.matching.units(dealt.units[rows]) if weighted.matching else dealt.units[rows]
    contests = all_contests(labels, held_out.weights, units, problem.classes)
    if not contests or not problem.is_trainable:
        return FoldResult()
    networks = {name: np.concatenate([each.logits for each in parts]) for name, parts in trained.items()}
    logits = {name: each.mean(axis=0) for name, each in networks.items()}
    rankings = {(name, pair): rank(c.scores(logits[name]), c) for name in probes for pair, c in contests.items()}
    expected: dict[tuple[str, Pair], Expected] = {}
    for is_smooth in (True, False) if held_out.variables else ():
        keys = [key for key in rankings if probes[key[0]].is_smooth == is_smooth]
        targets = [(contests[pair], rankings[name, pair].ranks) for name, pair in keys]
        expected |= zip(keys, expected_given_variables(held_out, targets, is_smooth=is_smooth), strict=True)
    readings, gauges = {}, {}
    for (name, pair), ranking in rankings.items():
        between, ranks, own = contests[pair], ranking.ranks, expected.get((name, pair))
        auc = fold_auc(ranking, between, own.values if own else None)
        singles = [auc.raw]
        if len(networks[name]) > 1:
            singles = [fold_auc(rank(between.scores(one), between), between).raw for one in networks[name]]
        tails = [fold_tail(in_tail(ranks, *tail), tail[1], between) for tail in TAILS if held_out.variables]
        kept_ranks = ranks.astype(np.float32) if held_out.variables else None
        readings[name, pair] = FoldReading(auc, singles, roc_curve(ranking, EFFICIENCIES), kept_ranks, tails)
        if trained[name][0].predictor and dealt.chances is not None and not weighted.matching:
            weights, chances = (each[rows[between.rows]] for each in (problem.weights, dealt.chances))
            gauges[name, pair] = gauge(between.scores(logits[name]), ranking, between, weights, chances, own)
    truth = labels == np.arange(problem.classes)[:, None]
    nats = {name: class_losses(values, truth)[0] @ held_out.weights for name, values in logits.items()}
    bits = {name: float((np.log(problem.classes) - nats[name] / problem.classes) / np.log(2)) for name in nats}
    bare = {name: [replace(each, logits=np.empty(0)) for each in parts] for name, parts in trained.items()}
    models = FoldModels(weighted.model, names_of(problem.features), bare, gauges) if gauges else None
    if not held_out.variables:
        return FoldResult(readings, bits, models)
    return FoldResult(
        readings, bits, models, rows, held_out, contests, logits, weighted.logits, further.formulas if further else None
    )


def expected_given_variables(
    held_out: HeldOut, targets: Sequence[tuple[Contest, Array]], *, is_smooth: bool
) -> list[Expected]:
    """The weighted mean of each target given the planed variables, each half of the rows fitted on the other."""
    if not (matching := held_out.matching):
        return _fitted_means(held_out, targets, is_smooth=is_smooth)
    others = tuple(each for each in held_out.variables if each.name not in matching.variables)
    fitted = _fitted_means(replace(held_out, variables=others), targets, is_smooth=is_smooth)
    return [
        replace(own, values=own.values + matching.means(between.rows, between.weights, values - own.values))
        for own, (between, values) in zip(fitted, targets, strict=True)
    ]


def _fitted_means(held_out: HeldOut, targets: Sequence[tuple[Contest, Array]], *, is_smooth: bool) -> list[Expected]:
    if not targets:
        return []
    table = np.full((len(targets), len(held_out.labels)), np.nan, np.float32)
    scales = []
    # Least squares with negative weights has no minimum, so the signs move from the weights into the targets.
    sizes = np.abs(held_out.weights)
    signs = np.sign(held_out.weights) * (np.bincount(held_out.labels, sizes))[held_out.labels]
    for line, (between, values) in zip(table, targets, strict=True):
        centred = (values - between.weights @ values / 2) * signs[between.rows]
        scales.append(np.sqrt(np.average(np.square(centred), weights=np.abs(between.weights))) or 1.0)
        line[between.rows] = centred / scales[-1]
    fitted = np.zeros(table.shape)
    predictors: list[Predictor | None] = [None] * len(targets)
    for half in (0, 1):
        is_seen = held_out.turns % 2 != half
        is_validation = is_seen & (held_out.turns // 2 % 8 == 1)
        fold = Fold(*map(np.flatnonzero, (is_seen & ~is_validation, is_validation, ~is_seen)))
        seed = derive(held_out.seed, "correction", half)
        problem = Problem(held_out.variables, held_out.labels, held_out.labels.max() + 1, sizes, fold, seed)
        if not (problem.features and problem.is_trainable):
            continue
        if is_smooth:
            network = fit_network_mean(problem, table)
            predictors, fitted[:, fold.test] = [network] * len(targets), network.outputs(problem.features, fold.test)[0]
            continue
        for index, target in enumerate(table):
            predictors[index] = trees = fit_tree_mean(replace(problem, weights=sizes * ~np.isnan(target)), target)
            fitted[index, fold.test] = trees.outputs(problem.features, fold.test)[0, 0]
    return [
        Expected(fitted[index, between.rows] * scales[index], predictors[index], index * is_smooth, scales[index])
        for index, (between, _) in enumerate(targets)
    ]
