"""Pairing the rows of pandas objects, whose index can say something other than their order does."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from planing.data.sources import Part
from planing.runtime.errors import InputError, listing


def aligned(role: str, given: Any, parts: Sequence[Part]) -> Any:
    """A label, weight, group or score, or a dict of them by class, in the order of the tables' rows."""
    if isinstance(given, Mapping):
        return {
            name: aligned(role, own, [part for part in parts if (part.class_name or part.name) == str(name)])
            for name, own in given.items()
        }
    return in_order_of([table for part in parts for table in part.tables], given, f"the {role}")


def with_rows_aligned(part: Part) -> Part:
    """Its own weight, its friends, and the columns of a table that is a dict of series."""
    tables = tuple(_columns_aligned(table, part.name) for table in part.tables)
    friends = tuple(
        tuple(in_order_of([table], _columns_aligned(each, part.name), f"the friend of {part.name}") for each in own)
        for table, own in zip(tables, part.friends, strict=True)
    )
    weight = in_order_of(tables, part.process.weight, f"the weight of {part.name}")
    return replace(part, tables=tables, friends=friends, process=replace(part.process, weight=weight))


def in_order_of(tables: Sequence[Any], given: Any, title: str) -> Any:
    """Rows go by position unless both sides have an index, and by the index only where that is surely meant."""
    if isinstance(given, dict):
        return {name: in_order_of(tables, column, title) for name, column in given.items()}
    indexes, own = [_index_of(table) for table in tables], _index_of(given)
    if own is None or not indexes or any(index is None for index in indexes):
        return given
    theirs = functools.reduce(lambda first, second: first.append(second), indexes)
    if own.nlevels > 1 and None not in own.names and set(own.names) == set(theirs.names):
        own = own.reorder_levels(theirs.names)
    if len(own) != len(theirs) or own.equals(theirs):
        return given
    # An index that only counts the rows may be an original numbering, or may have been made afresh.
    is_counting = _counts_rows(own) or all(map(_counts_rows, indexes))
    is_same_set = own.nlevels == theirs.nlevels and own.isin(theirs).all() and theirs.isin(own).all()
    if is_counting and not is_same_set:
        return given
    if is_same_set and own.is_unique and not is_counting:
        return given.iloc[own.get_indexer(theirs)]
    by_position = "x.set_axis(frame.index)" if given.ndim > 1 else "x.to_numpy()"
    raise InputError(
        f"{title} has the index {listing(own[:3])}, ... and the frame has {listing(theirs[:3])}, ..., so their rows "
        f"could be paired wrongly; pass {by_position} to pair them by position, or x.loc[frame.index] by index"
    )


def _columns_aligned(table: Any, name: str) -> Any:
    is_series = isinstance(table, dict) and _index_of(table) is not None
    return in_order_of([table], table, f"a column of {name}") if is_series else table


def _index_of(values: Any) -> Any:
    columns = values.values() if isinstance(values, dict) else [values]
    tests = (nw.dependencies.is_pandas_series, nw.dependencies.is_pandas_dataframe)
    return next((each.index for each in columns if any(test(each) for test in tests)), None)


def _counts_rows(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
