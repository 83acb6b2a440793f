"""Measuring the probes that were fitted on a subsample on all the other events too."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planing.analyses.gauges import CELLS, auc_of, tallied
from planing.analyses.measure import FoldModels, FoldResult
from planing.analyses.study import Study
from planing.data.columns import Array
from planing.data.hashing import content_hashes, mix
from planing.data.loading import Events
from planing.data.precision import Rounding
from planing.data.sample import Feature, Note, Sample, by_content, names_of
from planing.data.streaming import Stretch, Subsample
from planing.data.tables import Table
from planing.data.units.groups import group_keys
from planing.data.windows import Origin
from planing.probes.trained import logits_of
from planing.results.rows import PairAuc, Row
from planing.runtime.errors import listing
from planing.runtime.graph import Job
from planing.runtime.jobs import run
from planing.stats.auc import Auc, Pair, combine
from planing.stats.verdict import UNRESOLVED, Cause, Overlap, Reading, judge

_SUMMED_AT_ONCE = 16
Key = tuple[str, Pair]
Tallies = tuple[int, list[Array]]
"""The number of events, and for each row an array of shape (folds, gauges, 2, cells)."""


@dataclass(frozen=True)
class Extensible:
    """A row as the subsample gives it, with its folds' models if it could be measured."""

    row: Row
    folds: list[FoldModels]
    aucs: dict[Key, Auc]


def extensible(row: Row, folds: list[FoldResult]) -> Extensible:
    models = [fold.models for fold in folds if fold.models]
    if len(models) < len(folds):
        return Extensible(row, [], {})
    planed = row.closure is not None
    aucs = {key: combine([fold.readings[key].auc for fold in folds], planed=planed) for key in models[0].gauges}
    return Extensible(row, models, aucs)


@dataclass(frozen=True)
class _Reading:
    """How to turn a stretch into features, and which fold's models have not seen each of its events."""

    classes: Sequence[str]
    levels: dict[str, tuple[str, ...] | None]
    inputs: list[str]
    roundings: list[Rounding]
    fold_count: int
    tested: list[int]
    """The folds that have models. The others' events are left out, or the subsample's own would count too little."""
    keys: Array
    """Sorted, of the subsample's groups, or else of its inputs."""
    folds: Array
    """Where each was a test event; -1 if equal rows that only coincide were spread over several."""

    def folds_of(self, keys: Array, rows: Array) -> Array:
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        known = np.where(self.keys[places] == keys, self.folds[places], -1)
        by_chance = mix(rows.astype(np.uint64)) % self.fold_count
        return np.where(known >= 0, known, by_chance.astype(np.int8))


@dataclass(frozen=True)
class Measured:
    rows: list[Row]
    tested_events: int
    notes: list[Note]


def is_streamable(events: Events, sample: Sample) -> bool:
    """A further event must be tested in the fold of its unit, which only a group or its own inputs can tell."""
    return events.proper_subsample is not None and sample.dependence.are_copies


def on_all_events(
    study: Study, events: Events, rows: Sequence[Extensible], definitions: Mapping[str, str], progress: bool | None
) -> Measured:
    """The rows as they are, unless the study is streamed. `definitions` must cover all its variables."""
    found, tested = [each.row for each in rows], sum(len(fold.test) for fold in study.folds)
    if not (subsample := events.proper_subsample):
        return Measured(found, tested, [])
    text = f"All figures but the yields are for {subsample.described()}."
    if not study.sample.dependence.are_copies:
        text += " The others may depend on those, so they are not measured unless --group says which belong together."
    if study.is_streamed:
        subsample = replace(subsample, wanted=replace(subsample.wanted, definitions=definitions))
        found, further = _extended(study, events, subsample, rows, progress)
        tested += further
        scope = "all the events" if len(study.folds) == study.fold_count else "the held-out share of all the events"
        text = (
            f"The weights and probes were fitted on {subsample.described()}. The table's AUCs are measured on "
            f"{scope}; the checks, the gains between probes, the pictures and other notes are for that part."
        )
        if matched := [", ".join(each.row.variables) for each in rows if each.row.limit and not each.folds]:
            text += f" So are the rows planed in {listing(matched, 3)}, whose categories are matched within that part."
    if any(row.verdict == UNRESOLVED for row in found):
        text += " Where a verdict asks for more events, raise --fit-events first."
    return Measured(found, tested, [Note("subsample", text)])


def _extended(
    study: Study, events: Events, subsample: Subsample, rows: Sequence[Extensible], progress: bool | None
) -> tuple[list[Row], int]:
    reading = _reading(study, events)
    distinct = list({id(each.folds): each for each in rows if each.folds}.values())
    # As a tuple, so that a cluster gets it in one piece.
    models = tuple(each.folds for each in distinct)
    origins = events.origins()
    blocks = itertools.groupby(
        subsample.stretches(len(reading.levels)),
        lambda each: (each.table, subsample.tables[each.table].table.block_of(each.start)),
    )
    jobs = [
        Job(_in_turn, origins[table], tuple(own), reading, models, title=f"the other events of {origins[table].title}")
        for (table, _), own in blocks
    ]
    while len(jobs) > 1:
        jobs = [Job(_summed, jobs[at : at + _SUMMED_AT_ONCE]) for at in range(0, len(jobs), _SUMMED_AT_ONCE)]
    count, summed = run(jobs, progress=progress)[0]
    tallies = dict(zip((id(each.folds) for each in distinct), summed, strict=True))
    revised = [
        _revised(study, each.row, _pooled(each, tallies[id(each.folds)])) if each.folds else each.row for each in rows
    ]
    return revised, count


def _reading(study: Study, events: Events) -> _Reading:
    sample, groups = study.sample, group_keys(events.reader, events.request.group)
    keys = _keys(None if groups is None else groups[sample.order], by_content(sample.inputs))
    folds = (sample.slots % study.fold_count).astype(np.int8)
    distinct, first, places = np.unique(keys, return_index=True, return_inverse=True)
    own = folds[first]
    own[places[folds != own[places]]] = -1
    levels = {feature.name: feature.levels for feature in (*sample.inputs, *sample.variables.values())}
    tested = [int(folds[fold.test[0]]) for fold in study.folds]
    inputs, roundings = names_of(by_content(sample.inputs)), events.reader.roundings
    return _Reading(sample.classes, levels, inputs, roundings, study.fold_count, tested, distinct, own)


def _keys(groups: Array | None, inputs: Sequence[Feature]) -> Array:
    if groups is not None and groups.all():
        return groups
    contents = content_hashes((feature.values for feature in inputs), len(inputs[0].values))
    return contents if groups is None else np.where(groups == 0, contents, groups)


def _in_turn(
    origin: Origin, stretches: Sequence[Stretch], reading: _Reading, models: Sequence[list[FoldModels]]
) -> Tallies:
    table = origin.open()
    found = (_tallies(table, stretch, reading, models) for stretch in stretches)
    return functools.reduce(lambda *two: _summed(two), found)


def _tallies(table: Table, stretch: Stretch, reading: _Reading, models: Sequence[list[FoldModels]]) -> Tallies:
    window, rest = stretch.read(table, list(reading.levels))
    labels, weights, groups = window.labels(reading.classes)[rest], window.weights()[rest], window.groups()
    window.reader.round(reading.roundings)
    features = {name: window.feature(name, levels, rest) for name, levels in reading.levels.items()}
    rows = stretch.start + window.kept[rest]
    del window
    keys = _keys(None if groups is None else groups[rest], [features[name] for name in reading.inputs])
    owners = reading.folds_of(keys, rows)
    tallies = [np.zeros((len(folds), len(folds[0].gauges), 2, CELLS)) for folds in models]
    for place, fold in enumerate(reading.tested):
        if not len(own := np.flatnonzero(owners == fold)):
            continue
        taken = {name: feature.take(own) for name, feature in features.items()}
        for tally, folds in zip(tallies, models, strict=True):
            tally[place] = _fold_tallies(folds[place], taken, labels[own], weights[own])
    return int(np.isin(owners, reading.tested).sum()), tallies


def _fold_tallies(models: FoldModels, features: dict[str, Feature], labels: Array, weights: Array) -> list[Array]:
    rows, variables = np.arange(len(labels)), [features[name] for name in models.variables]
    if models.weights:
        weights = weights * models.weights.factors(variables, labels).planing
    logits = {
        name: np.concatenate(
            [
                logits_of(each.predictor, [one.among(features) for one in each.inputs], rows)
                for each in parts
                if each.predictor
            ]
        ).mean(axis=0)
        for name, parts in models.probes.items()
    }
    predictors = {id(gauge.predictor): gauge.predictor for gauge in models.gauges.values() if gauge.predictor}
    means = {key: predictor.outputs(variables, rows)[0] for key, predictor in predictors.items()}
    tallies = []
    for (name, pair), gauge in models.gauges.items():
        own = np.flatnonzero(np.isin(labels, pair))
        scores = logits[name][pair[1], own] - logits[name][pair[0], own]
        expected = means[id(gauge.predictor)][gauge.line, own] * gauge.scale if gauge.predictor else 0.0
        tallies.append(tallied(gauge.edges, scores, labels[own] == pair[1], weights[own], expected))
    return tallies


def _summed(parts: Sequence[Tallies]) -> Tallies:
    counts, tallies = zip(*parts, strict=True)
    return sum(counts), [np.sum(each, axis=0) for each in zip(*tallies, strict=True)]


def _pooled(each: Extensible, tallies: Array) -> dict[Key, Auc]:
    pooled = {}
    for index, (key, before) in enumerate(each.aucs.items()):
        gauges = [fold.gauges[key] for fold in each.folds]
        raws, shifts = np.array([auc_of(g.tally + more) for g, more in zip(gauges, tallies[:, index], strict=True)]).T
        before_streaming, after = np.sum([gauge.variances for gauge in gauges], axis=0)
        factor = math.sqrt(after / before_streaming) if before_streaming else 1.0
        scatter, raw_scatter = (_scatter(a, is_planed=each.row.closure is not None) for a in (raws - shifts, raws))
        pooled[key] = Auc(
            value=float(np.clip(np.mean(raws - shifts), 0, 1)),
            error=max(factor * before.error, min(scatter, before.error)),
            raw=float(np.clip(raws.mean(), 0, 1)),
            raw_error=max(factor * before.raw_error, min(raw_scatter, before.raw_error)),
            shift_error=before.shift_error,
        )
    return pooled


def _scatter(aucs: Array, *, is_planed: bool) -> float:
    """More test events do nothing for what differs from one fold's fit to the next."""
    if len(aucs) > 1:
        return float(np.std(aucs, ddof=1)) / math.sqrt(len(aucs))
    # One fit cannot show how far its weights are off.
    return math.inf if is_planed else 0.0


def _revised(study: Study, row: Row, aucs: dict[Key, Auc]) -> Row:
    classes, probes = study.sample.classes, dict(row.probes)
    for name, probe in row.probes.items():
        pairs = [
            PairAuc([classes[label] for label in pair], auc.value, auc.raw, auc.error)
            for (owner, pair), auc in aucs.items()
            if owner == name
        ]
        best = max(pairs, key=lambda pair: pair.auc)
        probes[name] = replace(
            probe, auc=best.auc, corrected_auc=best.auc, raw_auc=best.raw_auc, error=best.error, pairs=pairs
        )
    row = replace(row, probes=probes)
    # Failed weights, and what shows in no AUC, are judged on the subsample alone.
    is_settled = row.limit is None or row.cause in (Cause.TAIL, Cause.FORMULA)
    if is_settled or not row.closure or row.closure.auc is None or row.closure.error is None:
        return row
    closure = Auc(row.closure.auc, row.closure.error, row.closure.auc, row.closure.error, 0.0)
    fewest = min(row.effective_events, key=row.effective_events.__getitem__)
    after = row.effective_events[fewest]
    readings = [Reading(name, (classes[pair[0]], classes[pair[1]]), auc) for (name, pair), auc in aucs.items()]
    overlap = Overlap(fewest, after / row.effective_fraction[fewest], after, shared=1.0)
    verdict = judge(
        readings,
        closure,
        overlap,
        study.tolerance,
        len(study.sample.inputs),
        len(aucs) * study.sibling_tests,
        row.closure.region,
    )
    return replace(row, verdict=verdict.word, cause=verdict.cause.value, reason=verdict.reason, limit=verdict.limit)
