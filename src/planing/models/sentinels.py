"""Which value, if any, an XGBoost model took for missing in training. The booster does not store it.

Its trees hold two signs of it. A column that had missing values has splits that send them either way, or that part
them from all the others. And each leaf stores how much of the training data reached it, which the rows match only
if they are routed as they were then.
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
    unexplained = forest.had_missing(table) & ~np.isnan(table).any(axis=0)
    for value in sorted(candidates, key=lambda value: as_missing[value].sum()):
        if not (differs := as_missing[value] != as_numbers).any():
            continue
        ratio = as_missing[value][differs].sum() / max(as_numbers[differs].sum(), 1e-300)
        has_signs = (table[:, unexplained] == value).any()
        if ratio < (1 if has_signs else _CLEARLY):
            return float(str(value))
        # Zeros are common in columns that had missing values of another kind, so there the signs say less.
        doubtful = _SOMEWHAT if not has_signs else 1 / _SOMEWHAT if value == 0 else 1 / _CLEARLY
        if ratio < doubtful:
            raise _question(value)
    return np.nan


def _question(value: np.float32) -> InputError:
    shown = str(value).removesuffix(".0")
    return InputError(
        f"the inputs hold {shown}, and an XGBoost model does not store whether it was trained with missing={shown}. "
        f"If it was, pass --missing={shown}; if that was an ordinary number to it, pass --missing=nan"
    )


def _spikes(table: Array) -> list[np.float32]:
    """Values that recur at the end of a column's range, or as its commonest; the customary ones first."""
    found = Counter[np.float32]()
    for column in table.T:
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        is_candidate = np.isin(values, (0, -1, *values[:1], *values[-1:])) | (counts == counts.max(initial=0))
        is_candidate &= counts > max(_RAREST * len(table), 1)
        found.update(dict(zip(values[is_candidate], counts[is_candidate], strict=True)))
    # No one marks a missing value with a small positive number, and counts and flags are full of those.
    plausible = (value for value in found if (value.is_integer() and not 0 < value < 9) or _is_all_nines(value))
    order = sorted(
        plausible, key=lambda value: (not _is_all_nines(value), value not in (0, -1), value > 0, -found[value])
    )
    return order[:_MOST_CANDIDATES]


def _is_all_nines(value: np.float32) -> bool:
    return bool(re.fullmatch(r"-?(99+\.[09]*|9\.9+)", str(value)))


class _Forest:
    def __init__(self, booster: Any) -> None:
        self.booster = booster
        model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
        self.trees = model.get("gbtree", model)["model"]["trees"]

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

    def had_missing(self, table: Array) -> Array:
        """For each column, whether its splits show that it had missing values in training."""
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
        return is_unusual | (np.bincount(columns, is_outside, table.shape[1]) > 0)
