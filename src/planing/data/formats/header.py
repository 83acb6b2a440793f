"""Finding the header among the first rows of delimited text."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from planing.data.columns import MISSING_WORDS
from planing.data.numerals import all_cells, looks_numeric

_UNIT = re.compile(r"[^\d#]+(-?\d[^\d.]*)?|1/\D+(\d\D*)?")


def first_past_comments(head: pa.Table) -> int:
    """Rows that start with # are comments, but the last of them is the header if numbers come straight after it."""
    is_comment = pc.starts_with(pc.utf8_ltrim_whitespace(head[0]), "#").fill_null(False).to_pylist()
    count = is_comment.index(False) if False in is_comment else 0
    has_numbers = bool(count and pc.any(looks_numeric(all_cells(head.slice(count, 1)))).as_py())
    return max(count - has_numbers, 0)


def find_header(head: pa.Table) -> tuple[list[str], int]:
    """The column names, and the first row of data. Rows above the header are titles."""
    texts = all_cells(head)
    rows = texts.to_numpy().reshape(head.num_columns, -1).T.tolist()
    numeric = looks_numeric(texts).fill_null(False).to_numpy().reshape(head.num_columns, -1).T.tolist()
    filled = [sum(map(bool, row)) for row in rows]
    usual = sorted(filled)[len(filled) // 2]
    start = next(index for index, count in enumerate(filled) if count >= usual - 1 and count > usual / 2)
    # Of the full rows of words at the top, the fullest is the header: a title may hold a separator too.
    end = next((index for index in range(start, len(rows)) if any(numeric[index])), start + 1)
    start = max(range(start, max(end, start + 1)), key=lambda index: filled[index])
    cells = [cell for cell in rows[start] if cell is not None]
    positions = [str(position) for position in range(len(cells))]
    named = [cell for cell in cells if cell]
    if len(named) > 1 and named == positions[: len(named)]:
        return [cell and f"c{cell}" for cell in cells], start + 1
    # A header with some numbers for names still has a word above a column of numbers.
    word_above_numbers = any(
        cell and cell.lower() not in MISSING_WORDS and not numeric[start][index] and numeric[-1][index]
        for index, cell in enumerate(cells)
    )
    if any(numeric[start]) and not word_above_numbers:
        # With no header, a row of numbers with some cells empty is data and not a title.
        while start and sum(map(bool, numeric[start - 1])) == filled[start - 1]:
            start -= 1
        return [f"c{position}" for position in positions], start
    # R names every column but the first, which labels the rows.
    below = [row for row in rows[start + 1 :] if any(row[len(cells) : len(cells) + 1])]
    if 1 < len({row[0] for row in below}) == len(rows) - start - 1 and str(below[0][0]).isdigit():
        return ["", *cells], start + 1
    return [cells[0].removeprefix("#").strip(), *cells[1:]], start + 1


def units_row(body: pa.Table) -> list[str]:
    """The cells of the first row under the header, if it has a unit or nothing over every column of numbers."""
    above: list[str] = []
    for column in map(pc.utf8_trim_whitespace, body.columns if len(body) > 2 else ()):
        cell = column[0].as_py() or ""
        below = column[1:].filter(pc.invert(pc.is_in(pc.utf8_lower(column[1:]), pa.array(MISSING_WORDS))))
        # A quantity with no dimension has the unit 1.
        if cell.lower() not in (*MISSING_WORDS, "1") and (pc.mean(looks_numeric(below)).as_py() or 0) > 0.9:
            if not _UNIT.fullmatch(cell) or looks_numeric(column[:1])[0].as_py() or cell in below.to_pylist():
                return []
            above.append(cell)
    return above
