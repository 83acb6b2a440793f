"""Giving a booster the codes of the categories that it was trained on."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.data.inputs import Batch, Inputs
from planing.models.base import Feed
from planing.runtime.errors import InputError, listing

Categories = Sequence[Any]

_NEAR_TIE = 0.002
_UNUSUAL = 0.02
"""The misfit of ordered categories, and of numbers that were declared to be categories."""
_RECAST = 0.5
"""The misfit of taking for numbers a column that the user's frame holds as categories."""


def coded_feed(inputs: Inputs, categories: Mapping[int, Categories]) -> Feed:
    """A matrix, with the codes of each input that has `categories`. A category that is new to the model is missing."""
    if not categories and all(field.levels is None for field in inputs.fields):
        return inputs.numbers
    tables = {}
    for cell in range(len(inputs.names)):
        if cell in categories or inputs.locate(cell)[0].levels is not None:
            stored, values, _ = distinct(inputs, cell)
            found = codes_of(values, categories[cell]) if cell in categories else _numbers(values)
            if found is None:
                return inputs.numbers  # It refuses text.
            tables[cell] = stored, found

    def feed(batch: Batch) -> Array:
        matrix = np.hstack([values.reshape(len(values), -1) for values in batch], dtype=np.float64)
        for cell, (stored, found) in tables.items():
            places = np.searchsorted(stored, matrix[:, cell]).clip(max=len(stored) - 1)
            matrix[:, cell] = np.where(stored[places] == matrix[:, cell], found[places], np.nan)
        return matrix

    return feed


def distinct(inputs: Inputs, cell: int) -> tuple[Array, list[Any], Array]:
    """An input's values as its field stores them and as the user gave them, and the number of rows with each."""
    field, position = inputs.locate(cell)
    stored, counts = np.unique(field.cell(position), return_counts=True)
    return stored, (stored if field.levels is None else field.levels[stored]).tolist(), counts


def codes_of(values: Sequence[Any], categories: Categories) -> Array:
    """A text file does not keep 1 apart from 1.0, "1" or true."""
    exact = {value: code for code, value in enumerate(categories) if isinstance(value, str)}
    loose = {_key(value): code for code, value in enumerate(categories)}
    return np.array([exact[v] if isinstance(v, str) and v in exact else loose.get(_key(v), np.nan) for v in values])


def strangers(values: Sequence[Any], categories: Categories) -> list[Any]:
    """Those that are neither missing nor among the categories."""
    pairs = zip(values, codes_of(values, categories), strict=True)
    return [value for value, code in pairs if np.isnan(code) and _key(value) is not None]


def are_codes(inputs: Inputs, cell: int, categories: Categories) -> bool:
    """Whether an input holds positions among the categories, as the array that LightGBM itself takes does."""
    present = [value for value in distinct(inputs, cell)[1] if _key(value) is not None and value != -1]
    are_positions = inputs.locate(cell)[0].levels is None and set(present) <= set(range(len(categories)))
    return are_positions and bool(strangers(present, categories))


def place_categories(inputs: Inputs, stored: Sequence[Categories], infos: Sequence[Any]) -> dict[int, Categories]:
    """LightGBM keeps the values of each pandas category column, in order, but not which columns those were.

    For each column it does keep what it saw, as `infos`: codes for such a column, and the values for any other. This
    finds the placing under which the data agrees best with that.
    """
    columns = [_Column(inputs, cell, info) for cell, info in enumerate(infos)]
    # That a value is absent only counts if some placing lacks none. Otherwise a selection may have removed it.
    for is_whole in (True, False):
        plain = np.array([column.misfit(None, is_whole=is_whole) for column in columns])
        coded = np.array([[column.misfit(each, is_whole=is_whole) for each in stored] for column in columns])
        if (before := _least_misfits(plain, coded))[-1, -1] < _NEAR_TIE:
            break
    after = _least_misfits(plain[::-1], coded[::-1, ::-1])[::-1, ::-1]
    if not np.isfinite(best := before[-1, -1]):
        lacking = next((each for each, own in zip(stored, coded.T, strict=True) if np.isinf(own).all()), None)
        raise InputError(
            f"the model was trained on a column of categories such as {lacking[:3]}, and no input holds those; "
            "give that column as it was in training"
            if lacking
            else f"the model's columns of categories, such as {listing(each[:3] for each in stored)}, do not fit "
            f"the inputs {listing(inputs.names)}; give those in the order and form of its training"
        )
    placed = {}
    for cell, column in enumerate(columns):
        totals = [
            min(before[cell] + plain[cell] + after[cell + 1]),
            *before[cell, :-1] + coded[cell] + after[cell + 1, 1:],
        ]
        options = [None, *stored]
        chosen, *rivals = (options[k] for k in np.argsort(totals, kind="stable") if totals[k] <= best + _NEAR_TIE)
        if column.is_used and not all(column.reads_alike(chosen, rival) for rival in rivals):
            raise InputError(
                f"the model does not say whether {inputs.names[cell]} was a pandas category in training, and the data "
                "fits either way; from Python, pass a frame whose category columns are those of its training"
            )
        if chosen is not None:
            placed[cell] = chosen
    return placed


def _least_misfits(plain: Array, coded: Array) -> Array:
    """For each number of leading columns, and of leading lists of categories that are placed among them."""
    least = np.full((len(plain) + 1, coded.shape[1] + 1), np.inf)
    least[0, 0] = 0
    for cell in range(len(plain)):
        before = least[cell]
        as_plain = before + plain[cell]
        as_coded = before[:-1] + coded[cell]
        least[cell + 1] = np.minimum(as_plain, np.append(np.inf, as_coded))
    return least


class _Column:
    def __init__(self, inputs: Inputs, cell: int, info: Mapping[str, Any] | None) -> None:
        self.is_used, self.has_levels = info is not None, inputs.locate(cell)[0].levels is not None
        self.is_range = not (info and info["values"])
        seen = [] if info is None else info["values"] or [info["min_value"], info["max_value"]]
        self.seen = np.array([value for value in seen if self.is_range or value >= 0], np.float64)
        self.may_be_codes = bool(((self.seen >= 0) & (self.seen == np.round(self.seen))).all())
        self.values: list[Any] = []
        if self.may_be_codes or self.has_levels:
            _, values, counts = distinct(inputs, cell)
            present = [_key(value) is not None for value in values]
            self.values, self.counts = [v for v, has in zip(values, present, strict=True) if has], counts[present]

    def read(self, categories: Categories | None) -> Array | None:
        return _numbers(self.values) if categories is None else codes_of(self.values, categories)

    def reads_alike(self, one: Categories | None, other: Categories | None) -> bool:
        first, second = self.read(one), self.read(other)
        return first is not None and second is not None and np.array_equal(first, second, equal_nan=True)

    def misfit(self, categories: Categories | None, *, is_whole: bool) -> float:
        """The share of the rows that are new to the model plus, if `is_whole`, that of its values that none has."""
        if categories is not None and not (self.may_be_codes and (self.seen < len(categories)).all()):
            return math.inf
        if not self.values:
            return 0.0
        read = self.read(categories)
        if read is None or np.isnan(read).all():
            return math.inf
        is_known = ~np.isnan(read)
        if len(self.seen):
            is_known = (self.seen[0] <= read) & (read <= self.seen[1]) if self.is_range else np.isin(read, self.seen)
        absent = np.isin(self.seen, read, invert=True).sum() / max(len(self.seen), 1)
        is_unusual = self.is_used and self.is_range != (categories is None)
        doubt = absent if is_whole else _UNUSUAL * is_unusual
        return np.average(~is_known, weights=self.counts) + doubt + _RECAST * (self.has_levels and categories is None)


def _numbers(values: Sequence[Any]) -> Array | None:
    keys = [_key(value) for value in values]
    return None if any(isinstance(key, str) for key in keys) else np.array(keys, np.float64)


def _key(value: Any) -> float | str | None:
    """None for a missing value."""
    text = str(value)
    try:
        number = float({"true": 1, "false": 0}.get(text.lower(), value))
    except TypeError, ValueError:
        return text if isinstance(value, str) or text not in ("None", "<NA>", "NaT") else None
    return number if number == number else text if isinstance(value, str) else None
