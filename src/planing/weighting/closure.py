"""Whether the weights have made the classes agree in the planed variables: overall, and in every region."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from planing.data.columns import Array, is_whole
from planing.data.sample import Feature, Sample, names_of
from planing.data.syntax import as_text
from planing.probes.deep import DeepProbe
from planing.probes.trees import TreeProbe
from planing.runtime.seeds import derive
from planing.scouting.scout import further_inputs, scout_variables, with_expressions
from planing.stats.auc import Auc, FoldAuc, Pair, all_contests, combine, fold_auc, rank
from planing.stats.regions import MISSING_ABOVE, Box, Scan
from planing.stats.verdict import FALSE_HOLES, SMALLEST_HOLE, Overlap, Region, closes
from planing.stats.weights import balanced, effective_size, thin
from planing.weighting.crossfit import Weighted

_SCANNED_ROWS, _MOST_FORMULAS = 200_000, 2


@dataclass(frozen=True)
class FoldCheck:
    """On the test rows."""

    rows: Array
    weights: Array
    overlap: Array
    closure: dict[Pair, FoldAuc]
    """Empty if some class has no weight left."""
    formulas: Sequence[str] = ()
    """Of the variables, in which the training rows still differ."""


@dataclass(frozen=True)
class Checked:
    auc: Auc | None
    """Of the pair of classes that is furthest from 0.5. None if some class has no weight left."""
    hole: Region | None
    overlaps: list[Overlap]

    @property
    def fewest(self) -> Overlap:
        return min(self.overlaps, key=lambda overlap: overlap.after)

    @property
    def passed(self) -> bool:
        return self.auc is not None and closes(self.auc) and self.hole is None


def check(weighted: Weighted) -> FoldCheck:
    problem, rows = weighted.problem, weighted.problem.fold.test
    weights = balanced(problem.weights[rows], problem.labels[rows])
    contests = all_contests(problem.labels[rows], weights, problem.units_of(rows), problem.classes)
    closure, formulas = {}, []
    if contests and problem.is_trainable:
        problem = replace(problem, seed=derive(problem.seed, "closure"))
        scouted = scout_variables(problem)
        formulas = [curve.bins.expressions[0] for curve in scouted.curves]
        problem = replace(problem, features=(*problem.features, *further_inputs(problem, scouted)))
        # A network and trees together, since each sees flaws in the weights that the other cannot.
        logits = (DeepProbe(effort=0.5).logits(problem, (0,)) + TreeProbe().logits(problem, (0,)))[0]
        closure = {pair: fold_auc(rank(between.scores(logits), between), between) for pair, between in contests.items()}
    return FoldCheck(
        rows, weights, np.zeros(len(rows)) if weighted.overlap is None else weighted.overlap, closure, formulas
    )


def checked(checks: Sequence[FoldCheck], sample: Sample, variables: Sequence[Feature]) -> Checked:
    rows, weights, overlap = (
        np.concatenate([getattr(fold, key) for fold in checks]) for key in ("rows", "weights", "overlap")
    )
    kept = _overlaps(sample, rows, weights, overlap)
    if not all(fold.closure for fold in checks):
        return Checked(None, None, kept)
    aucs = (combine([fold.closure[pair] for fold in checks], planed=True) for pair in checks[0].closure)
    worst = max(aucs, key=lambda auc: (not closes(auc), abs(auc.raw - 0.5)))
    # One that several folds find is no accident of their rows.
    counts = Counter(text for fold in checks for text in fold.formulas if text not in map(as_text, names_of(variables)))
    formulas = [text for text, count in counts.most_common(_MOST_FORMULAS) if count > len(checks) / 2]
    return Checked(worst, _hole(sample, with_expressions(variables, formulas), rows, weights), kept)


def _overlaps(sample: Sample, rows: Array, planed: Array, overlap: Array) -> list[Overlap]:
    found = []
    for label, name in enumerate(sample.classes):
        members = sample.labels[rows] == label
        own, units = sample.weights[rows[members]], sample.units[rows[members]]
        before = max(effective_size(own), 1.0)
        # Kish's count ignores the scale of the weights, so it stays large when all are equally negligible. The
        # mean overlap weight says how much the classes share, and a count far above that share is not real.
        shared = len(sample.classes) * max(float(own @ overlap[members] / own.sum()), 0.0) if own.sum() > 0 else 0.0
        after = min(effective_size(planed[members]), 10 * shared * before)
        independent = min(effective_size(np.bincount(units, planed[members])), after)
        found.append(Overlap(name, before, after, shared, independent))
    return found


def _hole(sample: Sample, variables: Sequence[Feature], rows: Array, weights: Array) -> Region | None:
    kept, weights = thin(weights, _SCANNED_ROWS, np.random.default_rng(0))
    rows = rows[kept]
    variables = [feature.take(rows) for feature in variables]
    scan = Scan([feature.values for feature in variables], sample.labels[rows], weights, sample.units[rows])
    found = scan.largest(weights, SMALLEST_HOLE)
    if found is None or found.p_value > FALSE_HOLES:
        return None
    more, less = int(found.shares.argmax()), int(found.shares.argmin())
    shares, errors = found.shares[[more, less]], found.errors[[more, less]]
    ratio = float(shares[0] / shares[1]) if shares[1] > 0 else None
    return Region(
        where=as_selection(found.box, variables),
        classes=[sample.classes[more], sample.classes[less]],
        shares=shares.tolist(),
        ratio=ratio,
        error=ratio and ratio * float(np.hypot(*(errors / shares))),
        significance=found.significance,
    )


def as_selection(box: Box, variables: Sequence[Feature]) -> str:
    """In the language of --where."""
    cuts = [_cut(*each) for each in zip(variables, box.low.tolist(), box.high.tolist(), strict=True)]
    return " and ".join(filter(None, cuts))


def _cut(feature: Feature, low: float, high: float) -> str:
    name = f"({feature.name})" if set(feature.name) & set("()+-*/<>=") else as_text(feature.name)
    if low == MISSING_ABOVE:
        return f"ismissing({name})"
    values = np.unique(feature.values[~np.isnan(feature.values)])
    inside = values[(values > low) & (values <= high)]
    has_missing = bool(np.isnan(feature.values).any())
    if len(inside) == len(values) or not len(inside):
        return f"not ismissing({name})" * (has_missing and high < np.inf)
    if feature.levels is not None:
        cut = f"{name} in {json.dumps([feature.levels[int(code)] for code in inside], ensure_ascii=False)}"
    else:
        digits = (
            15 if is_whole(values) else int(np.clip(3 - np.log10(np.ptp(inside) / np.abs(inside).max() + 1e-12), 3, 9))
        )
        cut = f"{inside[0]:.{digits}g} <= " * int(inside[0] > values[0]) + name
        cut += f" <= {inside[-1]:.{digits}g}" * int(inside[-1] < values[-1])
    return f"({cut} or ismissing({name}))" if has_missing and high == np.inf else cut
