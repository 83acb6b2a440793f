"""The columns beside a study's inputs that show which rows depend on each other."""

from contextlib import suppress

import numpy as np

from planing.data.bookkeeping import Kind, is_bookkeeping, kind_of
from planing.data.columns import Array, factorise, is_text
from planing.data.reading import Reader
from planing.data.review import counts_things
from planing.data.units.numbers import Numbering
from planing.runtime.errors import InputError

_MOST_OTHERS = 16
_MOST_NUMBERS = 8


def numbering_columns(names: list[str]) -> list[str]:
    kinds = (Kind.EVENT, Kind.RUN, Kind.INDEX, Kind.LIKE_INDEX)
    by_kind = {name: kind_of(name) for name in names}
    return [name for kind in kinds for name in [n for n in sorted(names) if by_kind[n] is kind][:_MOST_NUMBERS]]


def read_numbering(reader: Reader) -> Numbering:
    found: dict[Kind | None, dict[str, Array]] = {kind: {} for kind in Kind}
    for name in numbering_columns(reader.columns):
        values = reader.stored(name, may_lack=True) if reader.roles.get(name) != "the label" else None
        if values is not None and counts_things(values):
            found[kind_of(name)][name] = _as_numbers(values)
    for name, values in reader.row_labels().items():
        if name not in reader.columns:
            found[kind if (kind := kind_of(name)) in (Kind.EVENT, Kind.RUN) else Kind.INDEX][name] = _as_numbers(values)
    others = found[Kind.INDEX] | found[Kind.LIKE_INDEX]
    return Numbering(reader.files(), found[Kind.EVENT], found[Kind.RUN], others)


def other_columns(reader: Reader, used: list[str]) -> dict[str, Array]:
    """For a study that has no inputs, whose one or two variables could not show near copies."""
    names = [name for name in sorted(reader.columns) if name not in (*used, *reader.roles) and not is_bookkeeping(name)]
    names = [name for name in names if name not in reader.pieces[0].table.passed_over and reader.is_plain(name)]
    for table in (piece.table for piece in reader.pieces):
        with suppress(InputError):
            table.preload(name for name in names[:_MOST_OTHERS] if name in table.names)
    found = {name: reader.stored(name) for name in names[:_MOST_OTHERS]}
    return {name: values for name, values in found.items() if values is not None and values.dtype.kind == "f"}


def _as_numbers(values: Array) -> Array:
    """Text, and whole numbers too long for a float, by their place among the values."""
    if is_text(values) or (values.dtype.kind in "iu" and values.max(initial=0) > 2**53):
        codes = factorise(values)[0]
        return np.where(codes < 0, np.nan, codes)
    return values.astype(np.float64)
