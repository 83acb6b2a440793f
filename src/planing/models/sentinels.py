"""Which value, if any, an XGBoost model took for missing in training. The booster does not store it.

Its trees hold two signs of it. A column that had missing values has splits that send them either way, or that part
them from all the others. And each leaf stores how much of the training data reached it, which the rows match only
if they are routed as they were then. After a selection the rows match under no routing, and only the first sign holds.
"""

import json
import re
import sys
from collections import Counter
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.runtime.errors import InputError

_MOST_ROUNDS, _MOST_CANDIDATES = 48, 8
_RAREST = 0.001
_CLEARLY, _SOMEWHAT = 0.6, 0.9
"""The ratio of two routings' distances from the training data."""
_ALIKE = 0.02
"""The first tree's distance, beyond what chance gives, for rows like those of the training."""
_TELLING_SPLITS = 20
_ORDINARY = (0, -1)
"""They mark missing values in some tables, and are real values in most."""


def find_sentinel(booster: Any, given: Any, *, is_linear: bool) -> float:
    """From some rows, as the model is given them. NaN if every number is a number."""
    xgboost = sys.modules["xgboost"]
    cells = xgboost.DMatrix(given, enable_categorical=True).get_data().tocoo()
    table = np.full((cells.shape[0], booster.num_features()), np.nan, np.float32)
    table[cells.row, cells.col] = cells.data
    kinds = booster.feature_types or ["q"] * table.shape[1]
    candidates = _spikes(table[:, [kind != "c" for kind in kinds]])
    if is_linear:
        for value in filter(_is_all_nines, candidates):
            raise _question(value)
    if is_linear or not candidates or not (rounds := booster.num_boosted_rounds()):
        return np.nan
    # XGBoost writes out of bounds on a slice whose length is no multiple of its step.
    step = -(-rounds // _MOST_ROUNDS)
    forest = _Forest(booster[0 : rounds - rounds % step : step])
    as_numbers = forest.distances(table, np.nan)
    as_missing = {value: forest.distances(table, float(value)) for value in candidates}
    lacks_nan, alike = ~np.isnan(table).any(axis=0), _ALIKE + forest.first_leaves / len(table) / 4
    splits, has_both_defaults, has_outer_cuts = forest.signs_of_missing(table)
    for value in sorted(candidates, key=lambda value: as_missing[value].sum()):
        if not (differs := as_missing[value] != as_numbers).any():
            continue
        ratio = float(as_missing[value][differs].sum() / max(as_numbers[differs].sum(), 1e-300))
        is_alike = as_missing[value][0] < alike
        has_signs = value in table[:, (has_both_defaults | (has_outer_cuts & is_alike)) & lacks_nan]
        if value in _ORDINARY:
            # A table that has NaN for some missing values hardly has 0 for others.
            is_certain, is_doubtful = False, has_signs and all(lacks_nan) and ratio < 1 / _SOMEWHAT
        else:
            is_certain, is_doubtful = has_signs and ratio < 1, ratio < (1 / _CLEARLY if has_signs else _SOMEWHAT)
            # With no rows like the training's, a few splits that all take the usual default show nothing.
            is_unlike = min(as_numbers[0], as_missing[value][0]) >= alike
            is_doubtful |= is_unlike and splits[(table == value).any(axis=0)].sum() < _TELLING_SPLITS
        if is_certain or (is_alike and ratio < _CLEARLY):
            return float(str(value + 0))
        if is_doubtful:
            raise _question(value + 0)
    return np.nan


def _question(value: np.float32) -> InputError:
    shown = str(value).removesuffix(".0")
    return InputError(
        f"the inputs hold {shown}, and an XGBoost model does not store whether it was trained with missing={shown}. "
        f"If it was, pass --missing={shown}; if that was an ordinary number to it, pass --missing=nan"
    )


def _spikes(table: Array) -> list[np.float32]:
    """Recurring values that are customary for a missing one, or that lie far beyond all the rest of a column."""
    found = Counter[np.float32]()
    for column in table.T:
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        is_candidate = np.isin(values, _ORDINARY)
        for end, inner in ((0, values[1:]), (-1, values[:-1])) if len(values) else ():
            is_apart = len(inner) > 2 and (abs(values[end] - inner[end]) > np.ptp(inner) or values[end] < 0 <= inner[0])
            is_candidate[end] |= is_apart or _is_all_nines(values[end])
        is_candidate &= counts > max(_RAREST * len(table), 1)
        found.update(dict(zip(values[is_candidate], counts[is_candidate], strict=True)))
    order = sorted(found, key=lambda value: (not _is_all_nines(value), value not in _ORDINARY, -found[value]))
    return order[:_MOST_CANDIDATES]


def _is_all_nines(value: np.float32) -> bool:
    return bool(re.fullmatch(r"-?(99+\.[09]*|9\.9+)", str(value)))


class _Forest:
    def __init__(self, booster: Any) -> None:
        self.booster = booster
        model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
        self.trees = model.get("gbtree", model)["model"]["trees"]
        self.first_leaves = self.trees[0]["left_children"].count(-1)

    def distances(self, table: Array, missing: float) -> Array:
        """For each tree, the squared Hellinger distance between the rows' and the training's shares of its leaves."""
        booster = self.booster
        rows = sys.modules["xgboost"].DMatrix(
            table, missing=missing, feature_types=booster.feature_types, enable_categorical=True
        )
        leaves = booster.predict(rows, pred_leaf=True, validate_features=False).reshape(len(table), -1).astype(np.intp)
        found = []
        for tree, own in zip(self.trees, leaves.T, strict=True):
            cover = np.abs(tree["sum_hessian"]) * (np.array(tree["left_children"]) < 0)
            shares = np.bincount(own, minlength=len(cover)) / len(own)
            found.append(1 - np.sqrt(shares * cover / (cover.sum() or 1)).sum())
        return np.array(found)

    def signs_of_missing(self, table: Array) -> tuple[Array, Array, Array]:
        """For each column: its splits, whether they have unusual defaults, and whether one lies far outside it."""
        keys = ("split_indices", "split_conditions", "default_left", "left_children", "split_type")
        columns, cuts, goes_left, children, kinds = (np.concatenate([t[key] for t in self.trees]) for key in keys)
        columns, cuts, goes_left = (each[(children >= 0) & (kinds == 0)] for each in (columns, cuts, goes_left))
        lefts, splits = (np.bincount(columns, weights, table.shape[1]) for weights in (goes_left, None))
        lowest, highest = (end.reduce(table)[columns].astype(np.float64) for end in (np.fmin, np.fmax))
        # XGBoost puts such a cut as far again from zero as the last value is.
        is_outside = (cuts > highest + np.abs(highest) / 2) | (cuts < lowest - np.abs(lowest) / 2)
        # With no missing values every split has one default, which depends on the method of training.
        is_left_usual = np.count_nonzero(lefts) > np.count_nonzero(splits - lefts)
        is_unusual = lefts < splits if is_left_usual else lefts > 0
        return splits, is_unusual, np.bincount(columns, is_outside, table.shape[1]) > 0
