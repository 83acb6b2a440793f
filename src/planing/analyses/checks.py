"""What is looked for among the inputs before any training."""

import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from planing.data.columns import Array, is_whole
from planing.data.sample import Note, Sample
from planing.runtime.errors import GiveawayError, listing

_COMMON_VALUE = 5
_ROWS_PER_CLASS = 4000


def check_giveaways(sample: Sample, planed: Sequence[str], *, stop: bool) -> Iterator[Note]:
    """A variable that the user planes is one that they know about."""
    # The rows of one unit can share a value that no other row has.
    once = np.sort(np.unique(sample.units * len(sample.classes) + sample.labels, return_index=True)[1])
    some = np.concatenate([once[sample.labels[once] == k][:_ROWS_PER_CLASS] for k in range(len(sample.classes))])
    separated = {}
    for feature in (feature for feature in sample.inputs if feature.name not in planed):
        # Thousands of codes recur only in the whole sample.
        is_code = is_whole(feature.values[some]) and len(np.unique(feature.values[some])) > _ROWS_PER_CLASS / 20
        rows = once if is_code else some
        separated[feature.name] = _separated_pairs(feature.values[rows], sample.labels[rows])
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


def _separated_pairs(values: Array, labels: Array) -> list[bool]:
    """For each pair of classes, whether they share no values and, in sorted order, seldom take turns."""
    distinct, cells = np.unique(values, return_inverse=True)
    counts = [np.bincount(cells[labels == label], minlength=len(distinct)) for label in range(labels.max() + 1)]
    found = []
    for pair in itertools.combinations(counts, 2):
        table = np.array(pair)[:, (pair[0] + pair[1]) > 0]
        shares = table / table.sum(axis=1, keepdims=True)
        owners, is_rare = shares.argmax(axis=0), table.sum(axis=0) < _COMMON_VALUE
        # Between two common values a change of class is a code, such as a channel number, and not a mixture.
        turns = np.count_nonzero((owners[1:] != owners[:-1]) & (is_rare[1:] | is_rare[:-1]))
        found.append(bool(shares.min(axis=0).sum() <= 0.002 and turns <= max(2, table.sum(axis=1).min() / 50)))
    return found
