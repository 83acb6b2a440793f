"""From the folds of one row to that row of the result."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from planing.analyses import pictures
from planing.analyses.frozen import frozen_verdict
from planing.analyses.measure import EFFICIENCIES, FoldResult, expected_given_variables
from planing.analyses.scope import differing_unseen
from planing.analyses.study import Study
from planing.probes.choice import FROZEN, REREAD
from planing.results.rows import Closure, Convergence, Estimate, PairAuc, ProbeResult, ProcessAuc, Row, or_none
from planing.runtime.errors import InputError
from planing.stats.auc import Auc, Pair, combine, paired_error
from planing.stats.information import Share, explained_share
from planing.stats.tails import TAILS, Tail, combine_tails, fold_tail, in_tail
from planing.stats.verdict import (
    REMAINS,
    TRAINING_NOISE,
    FormulaTest,
    Reading,
    Verdict,
    is_significant,
    is_significant_tail,
    judge,
)
from planing.stats.weights import balanced, correlation, effective_size, thin
from planing.weighting.closure import Checked, FoldCheck, checked

_SHARED_ROWS = 200_000


def unplaned_row(
    study: Study,
    role: str,
    variables: list[str],
    folds: list[FoldResult],
    baseline: list[FoldResult] | None = None,
) -> Row:
    if not _is_measured(folds):
        raise InputError(
            "in some fold a class has no positive weight: there are too few events for weights this uneven or "
            "this often negative; add events, or check --weight"
        )
    aucs = _aucs(folds, planed=False)
    row = Row(
        role,
        variables,
        _probe_results(study, folds, aucs),
        nonlinear_gain=_nonlinear_gain(folds, aucs),
        unused=_unused(folds, aucs),
        convergence=_convergence(folds, aucs),
    )
    if role == "baseline":
        pictured = pictures.Pictured.of(study, study.sample.weights)
        return replace(row, distributions=pictured.distributions(pictures.features_of(study.sample)))
    trained = [key for key in aucs if key[0] not in ("linear", FROZEN)]
    # The paper asks this of the deep probe; other non-linear probes stand in if it is not used.
    keys = [key for key in trained if key[0] == "deep"] or trained
    gains = [_gain(folds, key, baseline, key) for key in keys] if baseline else []
    return replace(row, saturation_gain=max(gains, key=lambda gain: gain.value, default=None))


def planed_row(
    study: Study,
    role: str,
    variables: list[str],
    folds: list[FoldResult],
    checks: list[FoldCheck],
    processes: list[ProcessAuc],
) -> Row:
    sample, classes = study.sample, study.sample.classes
    found = checked(checks, sample, [sample.variables[name] for name in variables])
    every_auc = _aucs(folds, planed=True) if _is_measured(folds) else {}
    aucs = {key: auc for key, auc in every_auc.items() if key[0] != REREAD}
    tests = len(aucs) * study.sibling_tests
    readings = _readings(folds, aucs, classes, tests)
    formulas = None if any(is_significant(auc, tests) for auc in aucs.values()) else _formula_test(folds)
    verdict = judge(readings, found.auc, found.fewest, study.tolerance, len(sample.inputs), tests, found.hole, formulas)
    probes = _probe_results(study, folds, aucs) if aucs else dict.fromkeys(study.probes, ProbeResult())
    if FROZEN in probes:
        own = {key: auc for key, auc in every_auc.items() if key[0] in (FROZEN, REREAD)}
        readings = _readings(folds, own, classes, 2 * len(own) * study.sibling_tests)
        frozen = frozen_verdict(readings, found, study.tolerance, study.sibling_tests)
        reread = [Estimate(auc.value, auc.error) for key, auc in own.items() if key[0] == REREAD]
        probes[FROZEN] = replace(
            probes[FROZEN], held=max(reread, key=lambda auc: auc.value, default=None), **_said(frozen)
        )
        # What the model's score holds is in the data too.
        if len(probes) == 1 or (frozen.word == REMAINS != verdict.word):
            verdict = frozen
    row = Row(
        role,
        variables,
        probes,
        **_said(verdict),
        closure=as_closure(found),
        effective_fraction={overlap.name: overlap.after / overlap.before for overlap in found.overlaps},
        effective_events={overlap.name: overlap.independent or overlap.after for overlap in found.overlaps},
        processes=processes,
    )
    if not aucs:
        return row
    row = replace(
        row,
        nonlinear_gain=_nonlinear_gain(folds, aucs),
        unused=_unused(folds, every_auc),
        convergence=_convergence(folds, aucs),
        share=None if verdict.limit is None else _share(study, folds, every_auc),
    )
    if "linear" in study.probes:
        pair = max((key for key in aucs if key[0] == "linear"), key=lambda key: aucs[key].value)[1]
        row = replace(row, correlations=_correlations(study, folds, pair))
        if role == "planed":
            row = replace(row, logit_density=pictures.logit_density(study.sample, folds[0], pair, row))
    weights = np.zeros(len(study.sample.labels))
    for fold in folds:
        assert fold.held_out
        weights[fold.rows] = fold.held_out.weights
    pictured = pictures.Pictured.of(study, weights)
    row = replace(
        row,
        unseen=differing_unseen(sample, weights, variables),
        coverage=pictured.coverage(study.sample.variables[name] for name in variables),
    )
    if role != "planed":
        return row
    distributions = pictured.distributions(pictures.features_of(study.sample))
    return replace(row, distributions=distributions, weight_distribution=pictured.factors())


def as_closure(found: Checked) -> Closure:
    auc, error = (found.auc.raw, found.auc.raw_error) if found.auc else (None, None)
    return Closure(auc, error, found.passed, found.hole)


def _said(verdict: Verdict) -> dict[str, Any]:
    return {"verdict": verdict.word, "cause": verdict.cause.value, "reason": verdict.reason, "limit": verdict.limit}


def _share(study: Study, folds: Sequence[FoldResult], aucs: dict[tuple[str, Pair], Auc]) -> Share | None:
    # A frozen model's own score was not trained under the planing weights.
    best = max((key for key in aucs if key[0] != FROZEN), key=lambda key: aucs[key].value)[0]
    rows, sample = np.concatenate([fold.rows for fold in folds]), study.sample
    variables = np.hstack([fold.variable_logits for fold in folds if fold.variable_logits is not None])
    rest, labels = np.hstack([fold.logits[best] for fold in folds]), sample.labels[rows]
    kept, weights = thin(balanced(sample.weights[rows], labels), _SHARED_ROWS, np.random.default_rng(0))
    matchings = (fold.held_out.matching for fold in folds if fold.held_out)
    cells = max((int(each.cells.max()) + 1 for each in matchings if each), default=0)
    return explained_share(variables[:, kept], rest[:, kept], labels[kept], weights, sample.units[rows[kept]], cells)


def _formula_test(folds: Sequence[FoldResult]) -> FormulaTest | None:
    """A difference of means sees a narrow bump that ranks do not. It is corrected as an AUC is."""
    tested = [(fold, fold.formulas) for fold in folds if fold.formulas and fold.formulas.values.any()]
    if not tested:
        return None
    total = variance = 0.0
    for fold, formulas in tested:
        assert fold.held_out
        between, scores = fold.contests[0, 1], formulas.values
        (expected,) = expected_given_variables(fold.held_out, [(between, scores)], is_smooth=False)
        total += between.difference(scores - expected.values)[0]
        # The plain error, since the corrected one collapses for a formula of the planed variables alone.
        variance += float(np.square(between.difference(scores)[1], dtype=float).sum())
    events = sum(effective_size(fold.contests[0, 1].weights) for fold, _ in tested)
    significance = total / math.sqrt(variance) if variance else 0.0
    return FormulaTest(tested[0][1].leading, significance, significance**2 / (2 * events))


def _readings(
    folds: Sequence[FoldResult], aucs: dict[tuple[str, Pair], Auc], classes: Sequence[str], tests: int
) -> list[Reading]:
    needs_tails = not any(is_significant(auc, tests) for auc in aucs.values())
    return [
        Reading(name, (classes[pair[0]], classes[pair[1]]), auc, _tail(folds, (name, pair)) if needs_tails else None)
        for (name, pair), auc in aucs.items()
    ]


def _is_measured(folds: Sequence[FoldResult]) -> bool:
    return all(fold.readings for fold in folds)


def _aucs(folds: Sequence[FoldResult], *, planed: bool) -> dict[tuple[str, Pair], Auc]:
    return {key: combine([fold.readings[key].auc for fold in folds], planed=planed) for key in folds[0].readings}


def _probe_results(
    study: Study, folds: Sequence[FoldResult], aucs: dict[tuple[str, Pair], Auc]
) -> dict[str, ProbeResult]:
    results = {}
    for name in dict.fromkeys(key[0] for key in aucs):
        singles, pairs = {}, {}
        for key, auc in aucs.items():
            if key[0] == name:
                singles[key] = [value for fold in folds for value in fold.readings[key].singles]
                names = [study.sample.classes[label] for label in key[1]]
                # The paper's figure is the mean of its networks' plain AUCs.
                plain = float(np.clip(np.mean(singles[key]), 0, 1))
                pairs[key] = (
                    PairAuc(names, plain, plain, auc.raw_error)
                    if study.paper
                    else PairAuc(names, auc.value, auc.raw, auc.error)
                )
        key = max(pairs, key=lambda key: pairs[key].auc)
        false_positives = np.mean([fold.readings[key].roc for fold in folds], axis=0)
        results[name] = ProbeResult(
            auc=pairs[key].auc,
            raw_auc=pairs[key].raw_auc,
            error=pairs[key].error,
            spread=float(np.std(singles[key], ddof=1)) if len(singles[key]) > 1 else 0.0,
            # A user's score need not be a calibrated logit.
            bits=None if name == FROZEN else or_none(float(np.mean([fold.bits[name] for fold in folds]))),
            corrected_auc=aucs[key].value,
            pairs=list(pairs.values()),
            roc=[pictures.brief(false_positives), pictures.brief(EFFICIENCIES)],
        )
    return results


def _convergence(folds: Sequence[FoldResult], aucs: dict[tuple[str, Pair], Auc]) -> Convergence | None:
    """A training that got stuck, or that only sometimes finds a signal, stands apart from its siblings."""
    found = []
    for key in (key for key in aucs if key[0] != FROZEN):
        readings = [fold.readings[key] for fold in folds]
        singles = [value for reading in readings for value in reading.singles]
        if len(singles) > 1:
            spread = float(np.std(singles, ddof=1))
            expected = float(np.mean([np.linalg.norm(reading.auc.raw_terms) for reading in readings]))
            found.append(Convergence(key[0], spread, expected, spread <= 3 * expected + TRAINING_NOISE))
    return max(found, key=lambda each: each.spread / (3 * each.expected + TRAINING_NOISE), default=None)


def _gain(
    folds: Sequence[FoldResult],
    key: tuple[str, Pair],
    base_folds: Sequence[FoldResult],
    base_key: tuple[str, Pair],
) -> Estimate:
    first, second = (
        [fold.readings[key].auc for fold in folds],
        [fold.readings[base_key].auc for fold in base_folds],
    )
    values = [combine(aucs, planed=False).value for aucs in (first, second)]
    return Estimate(values[0] - values[1], paired_error(first, second))


def _nonlinear_gain(folds: Sequence[FoldResult], aucs: dict[tuple[str, Pair], Auc]) -> Estimate | None:
    others = [key for key in aucs if key[0] not in ("linear", FROZEN)]
    if not others or "linear" not in folds[0].bits:
        return None
    best = max(others, key=lambda key: aucs[key].value)
    return _gain(folds, best, folds, ("linear", best[1]))


def _unused(folds: Sequence[FoldResult], aucs: dict[tuple[str, Pair], Auc]) -> Estimate | None:
    """How far the best retrained probe beats all that the frozen model's score holds, where that is furthest."""
    retrained = [key for key in aucs if key[0] not in (FROZEN, REREAD) and (FROZEN, key[1]) in aucs]
    if not retrained:
        return None

    def rival(key: tuple[str, Pair]) -> tuple[str, Pair]:
        own = [(name, key[1]) for name in (FROZEN, REREAD) if (name, key[1]) in aucs]
        return max(own, key=lambda other: aucs[other].value)

    best = max(retrained, key=lambda key: aucs[key].value - aucs[rival(key)].value)
    return _gain(folds, best, folds, rival(best))


def _tail(folds: Sequence[FoldResult], key: tuple[str, Pair]) -> Tail:
    """The probe's most significant tail. Only one that could decide the verdict is worth correcting."""
    tails = [combine_tails([fold.readings[key].tails[index] for fold in folds]) for index in range(len(TAILS))]
    index = max(range(len(TAILS)), key=lambda index: tails[index].significance)
    if not is_significant_tail(tails[index], len(folds[0].readings)):
        return tails[index]
    corrected = []
    for fold in folds:
        ranks = fold.readings[key].ranks
        assert ranks is not None and fold.held_out
        members, between = in_tail(ranks, *TAILS[index]), fold.contests[key[1]]
        (expected,) = expected_given_variables(fold.held_out, [(between, members)], is_smooth=False)
        corrected.append(fold_tail(members, TAILS[index][1], between, expected.values))
    return combine_tails(corrected)


def _correlations(study: Study, folds: Sequence[FoldResult], pair: Pair) -> dict[str, float | None]:
    features = {feature.name: feature for feature in pictures.features_of(study.sample)}
    values: dict[str, list[float]] = {name: [] for name, feature in features.items() if feature.levels is None}
    for fold in folds:
        between = fold.contests[pair]
        logit = between.scores(fold.logits["linear"])
        rows = fold.rows[between.rows]
        for name, found in values.items():
            found.append(correlation(logit, features[name].values[rows], between.weights))
    return {name: or_none(float(np.mean(found))) for name, found in values.items()}
