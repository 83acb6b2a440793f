"""Numbers as people and spreadsheets write them, turned into the plain form that Arrow parses."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from planing.runtime.errors import InputError

MOST_NUMBERED_CATEGORIES = 10
"""Up to this many distinct values, cells such as `2j` or `(3)` are more likely names than amounts."""

_MOST_BINS = 100

type Cells = pa.ChunkedArray


def _digits(decimal: str, thousands: str) -> str:
    # India groups all but the last three digits in twos.
    whole = rf"\d+|[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+|[1-9]\d?({thousands}\d\d)+{thousands}\d{{3}}"
    return rf"({whole})({decimal}\d*)?|{decimal}\d+"


def _bare(digits: str) -> str:
    """Fortran writes its exponents with a D."""
    return rf"(?i)^[+-]?(({digits})(e[+-]?\d+|d[+-]\d+)?|inf|infinity)$"


_WITH_POINT, _WITH_COMMA = _digits(r"\.", ","), _digits(",", r"\.")
_BARE = _bare(f"{_WITH_POINT}|{_WITH_COMMA}")
_DRESSED = (
    r"^(?P<before>[-+(]?) ?(?P<currency>(?:[A-Z]{0,2}\p{Sc})?) ?(?P<inner>[-(]?)"
    r"(?P<digits>(?:\d[\d.,' ]*?|[.,]\d+)(?:[eE][-+]?\d+)?) ?"
    r"(?P<unit>(?:%|\p{Sc}|[\pL°][\pL\pN/^]{0,11})?)(?P<after>[-)]?)$"
)
_TYPOGRAPHIC = {"[\u2212\u2013\u2011]": "-", "[\u00a0\u202f\u2009]": " ", "\u2019": "'"}
_IP_ADDRESS = r"^[12]?\d?\d(\.[012]\d\d){3}$"
_AMOUNT = r"^[-+(<>~]? ?(\p{Sc} ?\d|[\d,]+ ?[%\p{Sc}]|[\d,]*\.\d+([^\d.]|$))"


@dataclass(frozen=True)
class Marks:
    """What a file's other numbers say of one such as 1,234 or 1.234, which could be read either way."""

    decimal_comma: bool = False
    decimal_point: bool = False
    thousands_point: bool = False

    @classmethod
    def of(cls, table: pa.Table, separator: str) -> Marks:
        cells = pc.replace_substring_regex(_typed(all_cells(table)), r"^[-+(\s\p{Sc}]+|[^\d]+$", "")
        point, comma = (_matches(cells, _bare(digits)) for digits in (_WITH_POINT, _WITH_COMMA))
        only_point, only_comma = cells.filter(pc.and_not(point, comma)), cells.filter(pc.and_not(comma, point))
        # Where commas separate the cells, 8.306.100 is a version or the like.
        dotted = r"\..*," if separator == "," else r"\."
        thousands_point = _any(only_comma.filter(pc.invert(_matches(only_comma, _IP_ADDRESS))), dotted)
        return cls(_any(only_comma, ","), _any(only_point, r"\."), thousands_point)

    @property
    def doubt_points(self) -> bool:
        return self.decimal_comma or self.thousands_point


def all_cells(table: pa.Table) -> Cells:
    """Column after column, since a pattern takes far longer to compile than to match a few hundred cells."""
    chunks = [chunk for column in table.columns for chunk in column.chunks]
    return pc.utf8_trim_whitespace(pa.chunked_array([pa.concat_arrays(chunks or [pa.array([], pa.string())])]))


def counts_in_thousands(cells: Cells) -> bool:
    """A format that always writes three decimals would write 950.000. Beside 950, the point may mark thousands."""
    if not _all(_matches(cells, r"^-?(0|[1-9]\d{0,2}(\.\d{3})*)$")):
        return False
    distinct = cells.unique()
    # One that drops its zeros shows that in one number of ten.
    keeps_zeros = _any(distinct, r"\.\d\d0$") or _count(_matches(distinct, r"\.")) > 50
    return keeps_zeros and _count(_matches(distinct, r"^[1-9]\d*$")) > 2


def unit_of(cells: Cells) -> str | None:
    """What stands beside the first digits of a column of numbers, since all share it. None if they are all 0."""
    first = pc.index(_matches(cells[:1000].cast(pa.string()), "[1-9]"), True).as_py()
    if first < 0:
        return None
    parts = pc.extract_regex(_typed(pc.utf8_trim_whitespace(cells[first : first + 1].cast(pa.string()))), _DRESSED)
    return "".join(own[key] for own in parts.drop_null().to_pylist() for key in ("currency", "unit"))


def is_bare_number(cells: Cells) -> Cells:
    return _matches(cells, _BARE)


def looks_numeric(cells: Cells) -> Cells:
    """Of each cell on its own, so that a word after the digits makes it no number."""
    return pc.or_(is_bare_number(_typed(cells)), pc.and_(_matches(cells, r"[%\p{Sc}]"), _matches(cells, _DRESSED)))


def holds_amounts(cells: Cells) -> bool:
    """Whether these are mostly measurements with some text attached, such as `1.2 ± 0.1`, and not names."""
    distinct = _typed(cells.unique())
    return not _are_repeated(len(distinct), len(cells)) and _count(_matches(distinct, _AMOUNT)) > len(distinct) / 2


def _are_repeated(distinct: int, cells: int) -> bool:
    """As the names of bins are."""
    return distinct <= max(MOST_NUMBERED_CATEGORIES, min(cells / 2, _MOST_BINS))


def may_be_numbers(cells: Cells) -> bool:
    """Whether text from a source that has types holds too many numerals for them to be categories."""
    distinct = _typed(pc.utf8_trim_whitespace(cells.unique()))
    return _count(_matches(distinct, f"{_DRESSED}|{_AMOUNT}|{_BARE}")) > MOST_NUMBERED_CATEGORIES


def undressed(cells: Cells) -> Cells:
    """Without typographic signs, accountants' brackets, and a currency or unit that all the numbers share.

    A percentage becomes the fraction that the spreadsheet held. Any other cell stays as it is.
    """
    is_bare = is_bare_number(cells)
    others = cells.filter(pc.invert(is_bare)).unique()
    others = others.filter(_matches(others, r"\d"))
    if not len(others):
        return cells
    parts = pc.extract_regex(_typed(others), _DRESSED)
    others, parts = others.filter(parts.is_valid()), parts.drop_null()
    if not len(others):
        return cells
    before, currency, inner, digits, unit, after = parts.flatten()
    signs, marks = _joined(before, inner, after), _joined(currency, unit)
    bare = cells.filter(is_bare).unique()
    is_few = len(others) + len(bare) <= MOST_NUMBERED_CATEGORIES
    # 0j to 11j are names, however many of them one file happens to have.
    is_few |= _are_repeated(len(others), len(cells)) and not len(bare) and _all(_matches(others, r"^\d+ ?\pL"))
    is_shared = len(marks.unique()) == 1 and not _any(bare, "[1-9]")
    is_read = pc.and_(
        _matches(signs, r"^[-+]?$" if is_few else r"^([-+]?|\(\))$"),
        _matches(marks, "^$" if not is_shared else r"^$|[%\p{Sc}]" if is_few else ""),
    )
    is_read = pc.and_(is_read, pc.equal(after, "")) if is_few else is_read
    plain = _joined(
        pc.if_else(_matches(signs, "[-(]"), "-", ""),
        digits.cast(pa.string()),
        pc.if_else(pc.equal(unit, "%"), "e-2", ""),
    )
    return pc.coalesce(plain.filter(is_read).cast(cells.type).take(pc.index_in(cells, others.filter(is_read))), cells)


def with_decimal_points(cells: Cells, title: str, marks: Marks) -> Cells:
    """Bare numbers, with no marks between their thousands."""
    fits_point, fits_comma = (_matches(cells, _bare(digits)) for digits in (_WITH_POINT, _WITH_COMMA))
    is_point, is_comma = _all(fits_point), _all(fits_comma)
    if not (is_point or is_comma):
        first, second = (cells.filter(pc.invert(fits))[0].as_py() for fits in (fits_point, fits_comma))
        raise InputError(f"{title} has both {first!r} and {second!r}; save the numbers with one decimal mark")
    if is_point and is_comma and _any(cells, "[.,]"):
        is_point = _is_point_decimal(cells, title, marks)
    if _any(cells, unwanted := "[+, ']" if is_point else "[+. ']"):
        cells = pc.replace_substring_regex(cells, unwanted, "")
    return pc.replace_substring(pc.replace_substring(pc.utf8_lower(cells), "d", "e"), ",", ".")


def _is_point_decimal(cells: Cells, title: str, marks: Marks) -> bool:
    """Of cells that can all be read both ways."""
    has_commas, are_counts = _any(cells, ","), counts_in_thousands(cells)
    if marks.decimal_point:
        if not (marks.doubt_points if has_commas else marks.thousands_point):
            return True
    elif marks.doubt_points:
        if marks.thousands_point or are_counts or not _any(cells, r"\."):
            return False
    elif not (has_commas or are_counts):
        return True
    example = cells.filter(_matches(cells, "," if has_commas else r"\."))[0].as_py()
    raise InputError(
        f"{title} has {example!r}, where the {'comma' if has_commas else 'point'} could mark decimals or thousands, "
        "and the file's other numbers do not settle it; save them with a decimal point and no thousands separator"
    )


def _typed(cells: Cells) -> Cells:
    for pattern, plain in _TYPOGRAPHIC.items():
        cells = pc.replace_substring_regex(cells, pattern, plain)
    return cells


def _joined(*parts: Cells) -> Cells:
    return pc.binary_join_element_wise(*(part.cast(pa.string()) for part in parts), "")


def _matches(cells: Cells, pattern: str) -> Cells:
    return pc.match_substring_regex(cells, pattern)


def _any(cells: Cells, pattern: str) -> bool:
    return bool(pc.any(_matches(cells, pattern)).as_py())


def _all(truths: Cells) -> bool:
    return bool(pc.all(truths, min_count=0).as_py())


def _count(truths: Cells) -> int:
    return int(pc.sum(truths, min_count=0).as_py())
