"""Measuring the probes that were fitted on a subsample on all the other events too."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from planing.analyses.gauges import CELLS, auc_of, tallied
from planing.analyses.measure import FoldModels, FoldResult
from planing.analyses.study import Study
from planing.data.columns import Array
from planing.data.folds import content_hashes, mix
from planing.data.loading import Events
from planing.data.sample import Feature, names_of
from planing.data.streaming import Stretch, Subsample, group_keys
from planing.data.windows import Origin
from planing.probes.trained import logits_of
from planing.results.rows import PairAuc, Row
from planing.runtime.graph import Job
from planing.runtime.jobs import run
from planing.stats.auc import Auc, Pair, combine
from planing.stats.verdict import REMAINS, Overlap, Reading, is_significant, judge

_SUMMED_AT_ONCE = 16
Key = tuple[str, Pair]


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
    fold_count: int
    keys: Array
    """Sorted, of the subsample's groups, or else of its inputs."""
    folds: Array
    """Where each was a test event; -1 if equal rows that only coincide were spread over several."""

    def folds_of(self, keys: Array, rows: Array) -> Array:
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        known = np.where(self.keys[places] == keys, self.folds[places], -1)
        by_chance = mix(rows.astype(np.uint64)) % self.fold_count
        return np.where(known >= 0, known, by_chance.astype(np.int8))


def extended(
    study: Study, events: Events, subsample: Subsample, rows: Sequence[Extensible], progress: bool | None
) -> list[Row]:
    reading = _reading(study, events)
    distinct = list({id(each.folds): each for each in rows if each.folds}.values())
    # As a tuple, so that a cluster gets it in one piece.
    models = tuple(each.folds for each in distinct)
    origins = events.origins()
    jobs = [
        Job(_tallies, origins[each.table], each, reading, models, title=f"the other events of {each.part.name}")
        for each in subsample.stretches(len(reading.levels))
    ]
    while len(jobs) > 1:
        jobs = [Job(_summed, jobs[at : at + _SUMMED_AT_ONCE]) for at in range(0, len(jobs), _SUMMED_AT_ONCE)]
    tallies = dict(zip((id(each.folds) for each in distinct), run(jobs, progress=progress)[0], strict=True))
    return [
        _revised(study, each.row, _pooled(each, tallies[id(each.folds)]), each.aucs) if each.folds else each.row
        for each in rows
    ]


def _reading(study: Study, events: Events) -> _Reading:
    sample, group = study.sample, events.request.group
    if group is None:
        keys = _content_keys(sample.inputs)
    else:
        keys = group_keys(events.reader.role("group", group))[sample.order]
    folds = (sample.slots % study.fold_count).astype(np.int8)
    distinct, first, places = np.unique(keys, return_index=True, return_inverse=True)
    own = folds[first]
    own[places[folds != own[places]]] = -1
    levels = {feature.name: feature.levels for feature in (*sample.inputs, *sample.variables.values())}
    return _Reading(sample.classes, levels, names_of(sample.inputs), study.fold_count, distinct, own)


def _content_keys(inputs: Sequence[Feature]) -> Array:
    return content_hashes((feature.values for feature in inputs), len(inputs[0].values))


def _tallies(origin: Origin, stretch: Stretch, reading: _Reading, models: Sequence[list[FoldModels]]) -> list[Array]:
    """For each row, with shape (folds, gauges, 2, cells)."""
    window, rest = stretch.read(origin.open(), list(reading.levels))
    labels, weights, groups = window.labels(reading.classes)[rest], window.weights()[rest], window.groups()
    features = {name: window.feature(name, levels, rest) for name, levels in reading.levels.items()}
    rows = stretch.start + window.kept[rest]
    del window
    keys = _content_keys([features[name] for name in reading.inputs]) if groups is None else groups[rest]
    owners = reading.folds_of(keys, rows)
    tallies = [np.zeros((len(folds), len(folds[0].gauges), 2, CELLS)) for folds in models]
    for fold in np.unique(owners):
        own = np.flatnonzero(owners == fold)
        taken = {name: feature.take(own) for name, feature in features.items()}
        for tally, folds in zip(tallies, models, strict=True):
            tally[fold] = _fold_tallies(folds[fold], taken, labels[own], weights[own])
    return tallies


def _fold_tallies(models: FoldModels, features: dict[str, Feature], labels: Array, weights: Array) -> list[Array]:
    rows, variables = np.arange(len(labels)), [features[name] for name in models.variables]
    if models.weights:
        weights = weights * models.weights.factors(variables, labels).planing
    logits = {
        name: np.concatenate(
            [logits_of(each.predictor, [features[n] for n in each.inputs], rows) for each in parts if each.predictor]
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


def _summed(parts: list[list[Array]]) -> list[Array]:
    return [np.sum(tallies, axis=0) for tallies in zip(*parts, strict=True)]


def _pooled(each: Extensible, tallies: Array) -> dict[Key, Auc]:
    pooled = {}
    for index, (key, before) in enumerate(each.aucs.items()):
        gauges = [fold.gauges[key] for fold in each.folds]
        raws, shifts = np.array([auc_of(g.tally + more) for g, more in zip(gauges, tallies[:, index], strict=True)]).T
        before_streaming, after = np.sum([gauge.variances for gauge in gauges], axis=0)
        factor = math.sqrt(after / before_streaming) if before_streaming else 1.0
        # More test events do nothing for what differs from one fold's fit to the next.
        scatter, raw_scatter = (float(np.std(a, ddof=1)) / math.sqrt(len(a)) for a in (raws - shifts, raws))
        pooled[key] = Auc(
            value=float(np.clip(np.mean(raws - shifts), 0, 1)),
            error=max(factor * before.error, min(scatter, before.error)),
            raw=float(np.clip(raws.mean(), 0, 1)),
            raw_error=max(factor * before.raw_error, min(raw_scatter, before.raw_error)),
            shift_error=before.shift_error,
        )
    return pooled


def _revised(study: Study, row: Row, aucs: dict[Key, Auc], before: dict[Key, Auc]) -> Row:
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
    # Failed weights, and a small part of a class that a probe picks out, are judged on the subsample alone.
    is_in_a_tail = row.verdict == REMAINS and not any(is_significant(auc, len(before)) for auc in before.values())
    if row.limit is None or is_in_a_tail or not row.closure or row.closure.auc is None or row.closure.error is None:
        return row
    closure = Auc(row.closure.auc, row.closure.error, row.closure.auc, row.closure.error, 0.0)
    fewest = min(row.effective_events, key=row.effective_events.__getitem__)
    after = row.effective_events[fewest]
    readings = [Reading(name, (classes[pair[0]], classes[pair[1]]), auc) for (name, pair), auc in aucs.items()]
    overlap = Overlap(fewest, after / row.effective_fraction[fewest], after, shared=1.0)
    verdict = judge(readings, closure, overlap, study.tolerance, len(study.sample.inputs), len(aucs))
    return replace(row, verdict=verdict.word, reason=verdict.reason, limit=verdict.limit)
