"""The types that a column can have, and how Arrow's and text become them.

A column is a one-dimensional array of booleans, 64-bit integers, floats (NaN is missing) or, for text,
objects (None is missing).
"""

import unicodedata
from collections.abc import Container, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from planing.data import numerals
from planing.data.numerals import MOST_NUMBERED_CATEGORIES, Marks
from planing.runtime.errors import InputError

Array = NDArray[Any]

MISSING_WORDS = ("", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none")
"""Among numbers. Among words these are words too: NA is also North America."""
_MOST_COMPARED_SPELLINGS = 100


def is_text(values: Array) -> bool:
    return values.dtype == object


def is_whole(values: Array) -> bool:
    """Whether all the numbers that are present are whole."""
    return values.dtype.kind != "f" or not any((np.floor(some) < some).any() for some in (values[:100], values))


def cell_of(array: Array, position: int) -> Array:
    """A view of one cell of every row, counted as if the rows were flattened."""
    index: Any = (slice(None), *np.unravel_index(position, array.shape[1:])) if array.ndim > 1 else slice(None)
    return array[index]


def cell_name(name: str, index: tuple[int, ...]) -> str:
    return f"{name}[{','.join(map(str, index))}]" if index else name


def is_missing(values: Array) -> Array:
    if is_text(values):
        return np.equal(values, np.array(None))
    return np.isnan(values) if values.dtype.kind == "f" else np.zeros(values.shape, bool)


def holds_text(kind: pa.DataType) -> bool:
    return _is_string(kind) and not pa.types.is_binary(kind)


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
        if categorical or not numerals.may_be_numbers(cells):
            return cells.to_numpy()
        return from_text(cells, title, categorical=False)
    if pa.types.is_floating(kind):
        return column.to_numpy().astype(np.result_type(kind.to_pandas_dtype(), np.float32), copy=False)
    if column.null_count or pa.types.is_decimal(kind):
        return column.cast(pa.float64(), safe=False).to_numpy()
    return column.to_numpy()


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


def twin_spellings(names: Sequence[str]) -> tuple[str, str] | None:
    """Two categories that differ only in letter case, the width of their letters, or a final full stop."""
    seen: dict[str, str] = {}
    # Among many codes, some are alike by chance.
    for name in names if len(names) <= _MOST_COMPARED_SPELLINGS else ():
        key = unicodedata.normalize("NFKC", name).strip().removesuffix(".")
        # Single letters, such as b and B, are different things to a physicist.
        if (other := seen.setdefault(key.casefold() if len(key) > 1 else key or name, name)) != name:
            return other, name
    return None


def _name_of(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _is_string(kind: pa.DataType) -> bool:
    types = pa.types
    tests = (types.is_string, types.is_large_string, types.is_string_view, types.is_binary)
    return any(test(kind) for test in tests)


def from_text(cells: pa.ChunkedArray, title: str, *, categorical: bool, marks: Marks | None = None) -> Array:
    """Cells of a text file, as numbers, truth values or words."""
    marks = marks or Marks()
    if (numbers := _plain_numbers(cells, marks)) is not None:
        return numbers
    # Arrow compiles a pattern anew for each chunk.
    cells = pc.utf8_trim_whitespace(pa.chunked_array([cells.cast(pa.large_string()).combine_chunks()]))
    is_blank = pc.is_in(pc.utf8_lower(cells), pa.array(MISSING_WORDS))
    values = pc.if_else(is_blank, None, cells)
    present = values.drop_null()
    if not len(present):
        # One spelling can only mean that there is no value. Two are categories.
        return _words(cells) if categorical or len(cells.drop_null().unique()) > 1 else np.full(len(cells), np.nan)
    if (numbers := _plain_numbers(values, marks)) is not None:
        return numbers
    bare = values if categorical else numerals.undressed(values)
    is_number = numerals.is_bare_number(bare)
    words = values.filter(pc.invert(is_number))
    if not len(words):
        return _parse_numbers(numerals.with_decimal_points(bare, title, marks))
    if pc.all(pc.is_in(pc.utf8_lower(present), pa.array(["true", "false"]))).as_py():
        return from_arrow(pc.equal(pc.utf8_lower(values), "true"), title, categorical=False)
    # A few words among many distinct numbers are a fault; "1", "2", "3+" are categories.
    are_few = len(words) < max(len(present) / 20, min(3, len(present) / 2))
    if not categorical and (
        are_few or len(bare.filter(is_number).unique()) > MOST_NUMBERED_CATEGORIES or numerals.holds_amounts(words)
    ):
        word = _oddest(words)
        raise InputError(
            f"{title} holds numbers, but data row {pc.index(cells, word).as_py() + 1:,} has {word[:40]!r}; correct "
            "that cell, leave it empty if it is missing, or name the column in --categorical"
        )
    return _words(cells)


def _plain_numbers(cells: pa.ChunkedArray, marks: Marks) -> Array | None:
    """Nearly every column is, and needs no patterns."""
    if marks.doubt_points:
        if marks.decimal_point or pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        numbers = _parse_numbers(cells)
    except pa.ArrowInvalid:
        return None
    is_settled = marks.decimal_point or marks.doubt_points or numbers.dtype.kind != "f"
    return numbers if is_settled or not numerals.counts_in_thousands(cells) else None


def _oddest(words: pa.ChunkedArray) -> str:
    """The first with the rarest text round its digits: one in TeV among thousands in GeV."""
    forms = pc.replace_substring_regex(words, r"[-+\d.,]", "")
    distinct, counts = pc.value_counts(forms).flatten()
    return words[pc.index(forms, distinct[int(np.argmin(counts))]).as_py()].as_py()


def _words(cells: pa.ChunkedArray) -> Array:
    """macOS stores an accent apart from its letter, and other systems with it."""
    encoded = cells.combine_chunks().dictionary_encode()
    distinct = [unicodedata.normalize("NFC", word) or None for word in encoded.dictionary.to_pylist()]
    return np.array([*distinct, None], object)[encoded.indices.fill_null(-1).to_numpy()]


def _parse_numbers(cells: pa.ChunkedArray) -> Array:
    # The first cells spare a column of floats two failed passes as integers.
    if not cells.null_count and pc.all(pc.match_substring_regex(cells[:64], r"^-?\d+$")).as_py():
        for kind in (pa.int64(), pa.uint64()):
            try:
                return cells.cast(kind).to_numpy()
            except pa.ArrowInvalid:
                continue
    return cells.cast(pa.float64()).to_numpy()
