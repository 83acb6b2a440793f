"""The types that a column can have, and how Arrow's and text become them.

A column is a one-dimensional array of booleans, 64-bit integers, floats (NaN is missing) or, for text,
objects (None is missing).
"""

from collections.abc import Container
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from planing.runtime.errors import InputError

Array = NDArray[Any]

MISSING_WORDS = ("", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none")
_MOST_NUMBERED_CATEGORIES = 10
_NUMBER = r"^[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+|d[+-]\d+)?|inf|infinity)$"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"


def is_text(values: Array) -> bool:
    return values.dtype == object


def is_whole(values: Array) -> bool:
    """Whether all the numbers that are present are whole."""
    return values.dtype.kind != "f" or not any((np.floor(some) < some).any() for some in (values[:100], values))


def cell_of(array: Array, position: int) -> Array:
    """A view of one cell of every row, counted as if the rows were flattened."""
    index: Any = (slice(None), *np.unravel_index(position, array.shape[1:])) if array.ndim > 1 else slice(None)
    return array[index]


def is_missing(values: Array) -> Array:
    if is_text(values):
        return np.equal(values, np.array(None))
    return np.isnan(values) if values.dtype.kind == "f" else np.zeros(values.shape, bool)


def is_plain(kind: pa.DataType) -> bool:
    """Whether a column of this type holds one number or word for each row."""
    types = pa.types
    tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_boolean, types.is_null)
    return any(test(kind) for test in tests) or types.is_dictionary(kind) or _is_string(kind)


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def from_arrow(column: pa.ChunkedArray, title: str, *, categorical: bool) -> Array:
    """A column whose source has types. Its text stays as it is, unless it is plainly numbers stored as text."""
    kind = column.type
    if not is_plain(kind):
        raise InputError(f"{title} has the type {kind}; only numbers and words, or lists of them, can be used")
    if pa.types.is_dictionary(kind):
        return from_arrow(column.cast(kind.value_type), title, categorical=True)
    if _is_string(kind):
        cells = column.cast(pa.large_string())
        if (
            categorical
            or pc.sum(looks_numeric(pc.utf8_trim_whitespace(cells.unique())), min_count=0).as_py()
            <= _MOST_NUMBERED_CATEGORIES
        ):
            return cells.to_numpy()
        return from_text(cells, title, categorical=False)
    if pa.types.is_floating(kind):
        return column.to_numpy().astype(np.result_type(kind.to_pandas_dtype(), np.float32), copy=False)
    if column.null_count or pa.types.is_decimal(kind):
        return column.cast(pa.float64(), safe=False).to_numpy()
    return column.to_numpy()


def looks_numeric(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, _NUMBER, ignore_case=True)


def factorise(values: Array) -> tuple[Array, list[str]]:
    """Codes (-1 where missing) and the names of the distinct values, in sorted order."""
    if values.dtype.kind == "f":
        values = values + 0.0  # -0.0 and 0.0 are one value
    encoded = pa.array(values, from_pandas=True).dictionary_encode()
    distinct = encoded.dictionary.to_numpy(zero_copy_only=False)
    order = np.argsort(distinct)
    codes = np.append(np.argsort(order), -1)[encoded.indices.fill_null(-1).to_numpy()]
    return codes, [_name_of(value) for value in distinct[order].tolist()]


def same_level(name: str, known: Container[str]) -> str:
    """A truth value is named True on its own, but 1 where it was joined with numbers or missing values."""
    twin = {"True": "1", "False": "0", "1": "True", "0": "False"}.get(name, name)
    return twin if name not in known and twin in known else name


def _name_of(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _is_string(kind: pa.DataType) -> bool:
    types = pa.types
    tests = (types.is_string, types.is_large_string, types.is_string_view, types.is_binary)
    return any(test(kind) for test in tests)


def from_text(cells: pa.ChunkedArray, title: str, *, categorical: bool, decimal_comma: bool = False) -> Array:
    """Cells of a text file, as numbers, truth values or words."""
    if decimal_comma and pc.any(dotted := pc.match_substring_regex(cells, r"^\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*$")).as_py():
        raise InputError(
            f"{title} has {cells.filter(dotted)[0].as_py()!r} in a file with decimal commas, so the point could "
            "mark decimals or thousands; save the numbers with one kind of decimal mark and no thousands separator"
        )
    try:
        return _parse_numbers(cells)
    except pa.ArrowInvalid:
        cells = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING_WORDS)), None, cells)
    present = cells.drop_null()
    numeric = looks_numeric(present)
    words = present.filter(pc.invert(numeric))
    if not len(words):
        return _parse_numbers(_with_decimal_points(cells, title, decimal_comma))
    if pc.all(pc.is_in(pc.utf8_lower(present), pa.array(["true", "false"]))).as_py():
        return from_arrow(pc.equal(pc.utf8_lower(cells), "true"), title, categorical=False)
    # A few words among many distinct numbers are a fault; "1", "2", "3+" are categories.
    is_measurement = pc.count_distinct(present.filter(numeric)).as_py() > _MOST_NUMBERED_CATEGORIES or len(words) < max(
        len(present) / 20, min(3, len(present) / 2)
    )
    if is_measurement and not categorical:
        word = words[0].as_py()
        row = pc.index(cells, word).as_py() + 1
        raise InputError(
            f"{title} holds numbers, but data row {row:,} has {word[:40]!r}; correct that cell, leave it empty "
            "if it is missing, or name the column in --categorical"
        )
    return cells.to_numpy()


def _with_decimal_points(cells: pa.ChunkedArray, title: str, decimal_comma: bool) -> pa.ChunkedArray:
    with_comma = cells.filter(pc.match_substring(cells, ","))
    if len(with_comma):
        has_points = pc.any(pc.match_substring(cells, ".")).as_py()
        could_be_thousands = pc.all(pc.match_substring_regex(with_comma, _THOUSANDS)).as_py()
        if has_points or (could_be_thousands and not decimal_comma):
            raise InputError(
                f"{title} has {with_comma[0].as_py()!r}, where the comma could mark decimals or thousands; "
                "save the numbers with a decimal point and no thousands separator"
            )
    # Fortran writes its exponents with a D.
    return pc.replace_substring(pc.replace_substring(pc.utf8_lower(pc.utf8_ltrim(cells, "+")), "d", "e"), ",", ".")


def _parse_numbers(cells: pa.ChunkedArray) -> Array:
    # The first cells spare a column of floats two failed passes as integers.
    if not cells.null_count and pc.all(pc.match_substring_regex(cells[:64], r"^-?\d+$")).as_py():
        for kind in (pa.int64(), pa.uint64()):
            try:
                return cells.cast(kind).to_numpy()
            except pa.ArrowInvalid:
                continue
    return cells.cast(pa.float64()).to_numpy()
