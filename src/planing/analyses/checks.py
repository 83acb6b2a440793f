"""What is looked for among the inputs before any training."""

import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from planing.data.columns import Array
from planing.data.sample import Feature, Note, Sample
from planing.runtime.errors import GiveawayError, listing
from planing.stats.auc import weighted_auc
from planing.stats.dependence import quantile_bins

_GIVEAWAY_AUC = 0.999
_ROWS_PER_CLASS = 4000


def check_giveaways(sample: Sample, planed: Sequence[str], *, stop: bool) -> Iterator[Note]:
    """A variable that the user planes is one that they know about."""
    members = [np.flatnonzero(sample.labels == label)[:_ROWS_PER_CLASS] for label in range(len(sample.classes))]
    rows = np.concatenate(members)
    labels, halves = sample.labels[rows], sample.slots[rows] % 2
    separated = {
        feature.name: _separated_pairs(feature.take(rows), labels, halves)
        for feature in sample.inputs
        if feature.name not in planed
    }
    every_pair = [name for name, pairs in separated.items() if all(pairs)]
    if every_pair and stop:
        raise GiveawayError(f"{_giveaway_sentence(every_pair)}, so a probe would learn nothing else", every_pair)
    if some_pair := [name for name, pairs in separated.items() if any(pairs)]:
        yield Note("label-giveaway", f"{_giveaway_sentence(some_pair)}; --exclude it unless that is what you study.")


def check_lookalikes(sample: Sample) -> Iterator[Note]:
    lookalikes = [f.name for f in sample.inputs if re.search(r"weights?(_|$)|^(w|wgt)$", f.name, re.IGNORECASE)]
    if lookalikes:
        role = "" if (sample.weights != 1).any() else ", and the events are unweighted: pass it as --weight, or"
        yield Note(
            "weight-as-input",
            f"{listing(lookalikes)} looks like a weight but is an input{role or ':'} --exclude it.",
        )


def _giveaway_sentence(columns: Sequence[str]) -> str:
    if len(columns) == 1:
        return f"The input {columns[0]} gives the class away on its own"
    return f"The inputs {listing(columns, 20)} each give the class away on their own"


def _separated_pairs(feature: Feature, labels: Array, halves: Array) -> list[bool]:
    """For each pair of classes, whether a cut on the feature, or a table learned on half the rows, is perfect."""
    found = []
    for first, second in itertools.combinations(range(labels.max() + 1), 2):
        rows = (labels == first) | (labels == second)
        values, positive, half = feature.values[rows], labels[rows] == second, halves[rows]
        ones = np.ones(len(values))
        distinct, cells = np.unique(values, return_inverse=True)
        is_cut = abs(weighted_auc(cells, positive, ones) - 0.5) >= _GIVEAWAY_AUC - 0.5
        if len(distinct) > len(values) / 10:
            cells = quantile_bins(values, ones, max(len(values) // 40, 2))
        counts = np.zeros((2, 2, cells.max() + 1))
        np.add.at(counts, (half, positive.astype(int), cells), 1)
        shares = counts / counts.sum(axis=2, keepdims=True).clip(1) + 1e-9
        scores = (shares[:, 1] / shares[:, 0])[1 - half, cells]
        found.append(is_cut or weighted_auc(scores, positive, ones) >= _GIVEAWAY_AUC)
    return found
