"""Delimited text, as cells of text under their column names."""

import glob
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from planing.data.columns import looks_numeric
from planing.runtime.errors import InputError, first_line

# DuckDB only finds the separator and splits the cells. Left to itself it types columns from a sample, skips rows
# that it takes for titles or comments, and renames `M` beside `m`.
_SNIFF = """SELECT Delimiter, len(Columns)
    FROM sniff_csv(?, header = false, all_varchar = true, null_padding = true, strict_mode = false)"""
# With a null string that no file holds, an empty cell stays "", and only a cell that a short row lacks is null.
_READ = """FROM read_csv(?, delim = ?, columns = ?, auto_detect = false, header = false, quote = '"', escape = '"',
    null_padding = true, nullstr = 'no such cell', strict_mode = false, hive_partitioning = false)"""
_ROWS_SEARCHED_FOR_HEADER = 200


@dataclass(frozen=True)
class Cells:
    table: pa.Table
    decimal_comma: bool


def read_cells(path: Path) -> Cells:
    pattern = glob.escape(str(path.absolute()))
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            separator, width = database.execute(_SNIFF, [pattern]).fetchall()[0]
            # A spare column catches a long row that the sniffer did not reach.
            columns = {f"c{position}": "VARCHAR" for position in range(width + 1)}
            table = pa.table(database.sql(_READ, params=[pattern, separator, columns]))
    except (duckdb.Error, OSError) as error:
        causes = [line for line in str(error).splitlines() if "Expected Number" in line or "unicode" in line]
        raise InputError(
            f"cannot read {path} as delimited text: {' '.join([first_line(error), *causes[:1]])}; save it as "
            "UTF-8, with the same number of cells in every row and no line break inside a cell"
        ) from None
    table = _without_empty_rows(table)
    if not table.num_rows:
        raise InputError(f"{path} is empty; give a file with a row for each event")
    names, first_row = _header(table)
    if len(names) == 1 and len(str(table[0][-1]).split()) > 1:
        raise InputError(f"{path} seems to be separated by spaces; save it with commas, semicolons or tabs")
    body = table.slice(first_row)
    _check_widths(body, len(names), path)
    # A column with no name is a frame's index or, if it is empty too, a margin that a spreadsheet kept.
    kept = [index for index, name in enumerate(names) if name or pc.any(pc.not_equal(body[index], "")).as_py()]
    body = body.select(kept).rename_columns([names[index] or f"Unnamed: {index}" for index in kept])
    return Cells(body, decimal_comma=_has_decimal_commas(body))


def _without_empty_rows(table: pa.Table) -> pa.Table:
    empty = None
    for column in table.columns:
        cells = column if empty is None else column.take(empty)
        blank = pc.indices_nonzero(pc.equal(pc.utf8_trim_whitespace(cells), "").fill_null(True))
        empty = blank if empty is None else empty.take(blank)
        if not len(empty):
            return table
    return table.filter(pc.invert(pc.is_in(pa.array(range(table.num_rows), pa.uint64()), empty)))


def _header(table: pa.Table) -> tuple[list[str], int]:
    """The column names, and the first row of data. Rows above the header are titles."""
    head = table.slice(0, _ROWS_SEARCHED_FOR_HEADER)
    columns = [pc.utf8_trim_whitespace(column) for column in head.columns]
    rows = list(zip(*(column.to_pylist() for column in columns), strict=True))
    numeric = list(zip(*(looks_numeric(column).to_pylist() for column in columns), strict=True))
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
        cell and cell.lower() not in ("nan", "na") and not numeric[start][index] and numeric[-1][index]
        for index, cell in enumerate(cells)
    )
    if any(numeric[start]) and not word_above_numbers:
        # With no header, a row of numbers with some cells empty is data and not a title.
        while start and sum(map(bool, numeric[start - 1])) == filled[start - 1]:
            start -= 1
        return [f"c{position}" for position in positions], start
    return [cells[0].removeprefix("#").strip(), *cells[1:]], start + 1


def _check_widths(body: pa.Table, width: int, path: Path) -> None:
    faults = [(pc.is_null(body[width - 1]), "fewer")]
    faults += [(pc.not_equal(column, ""), "more") for column in body.columns[width:]]
    for is_faulty, comparison in faults:
        row = pc.index(is_faulty, True).as_py()
        if row >= 0:
            raise InputError(
                f"data row {row + 1:,} of {path} (starting {str(body[0][row])[:40]!r}) has {comparison} cells "
                f"than the {width} of the first row; the file may be cut short or damaged: correct that row"
            )


def _has_decimal_commas(body: pa.Table) -> bool:
    """Whether any number has a comma that cannot mark thousands, which settles it for the whole file."""
    pattern = r"^\s*[+-]?(0,\d+|\d+,(\d{1,2}|\d{4,})|\d{4,},\d+)\s*$"
    head = body.slice(0, _ROWS_SEARCHED_FOR_HEADER)
    return any(pc.any(pc.match_substring_regex(column, pattern)).as_py() for column in head.columns)
