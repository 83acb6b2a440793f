"""Reading a column from several files, whose habits of writing it must not pass for a difference between them."""

import itertools
import unicodedata
from collections.abc import Collection, Sequence

import numpy as np

from planing.data.columns import MISSING_WORDS, Array, factorise, is_missing, is_text
from planing.data.jagged import Jagged
from planing.data.tables import Table
from planing.runtime.errors import InputError


class Agreement:
    def __init__(self, tables: Sequence[Table], categorical: Collection[str]) -> None:
        self._tables, self._categorical = tables, categorical
        self._has_words: dict[str, bool] = {}
        self._units: dict[str, dict[str, str]] = {}

    def read(self, table: Table, name: str) -> Array | Jagged:
        values = table.read(name, categorical=name in self._categorical)
        if isinstance(values, Jagged) or is_text(values):
            return values
        # Whether a column that is NA throughout one file is missing or a word, only the other files can tell.
        if is_missing(values[:1]).all() and is_missing(values).all():
            return table.read(name, categorical=True) if self._is_words(name) else values
        self._check_unit(table, name)
        return values

    def check_words_for_nothing(self, name: str, titles: Sequence[str], columns: Sequence[Array]) -> None:
        """R writes NA where pandas leaves the cell empty."""
        if name in self._categorical or len(columns) < 2:
            return
        habits = {_words_for_nothing(values): title for title, values in zip(titles, columns, strict=True)}
        for one, other in itertools.combinations(filter(None, habits), 2):
            if one.isdisjoint(other):
                raise InputError(
                    f"{name!r} has {min(one)} in {habits[one]} and {min(other)} in {habits[other]}, which may both "
                    "mean that it is missing; write them alike or, if they differ, name the column in --categorical"
                )

    def _is_words(self, name: str) -> bool:
        if name not in self._has_words:
            found = (table.read(name) for table in self._tables if name in table.names and table.shape(name) == "plain")
            self._has_words[name] = any(is_text(np.asarray(values)) for values in found)
        return self._has_words[name]

    def _check_unit(self, table: Table, name: str) -> None:
        if (unit := table.units.get(name, "")) is None:
            return
        for other, title in self._units.setdefault(name, {}).items():
            # A currency's sign is only a format, and leaves the number as it was.
            is_format = "" in (unit, other) and any(unicodedata.category(char) == "Sc" for char in unit + other)
            if other != unit and not is_format:
                first, second = (f"in {each}" if each else "plain numbers" for each in (other, unit))
                raise InputError(f"{name!r} is {first} in {title} but {second} in {table.title}; save them alike")
        self._units[name].setdefault(unit, table.title)


def _words_for_nothing(values: Array) -> frozenset[str]:
    codes, names = factorise(values)
    words = [repr(name) for name in names if name.lower() in MISSING_WORDS]
    return frozenset(words + ["empty cells"] * bool((codes < 0).any()))
