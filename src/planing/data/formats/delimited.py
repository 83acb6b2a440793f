"""Delimited text, as cells of text under their column names."""

import csv
import glob
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from joblib import cpu_count

from planing.data.columns import Array, from_text, is_missing, is_text
from planing.data.formats.compression import decompressed, is_compressed
from planing.data.formats.header import find_header, first_past_comments, units_row
from planing.data.formats.remote import File
from planing.data.formats.separators import is_spaced, separator_between_decimals, split_at_spaces
from planing.data.formats.totals import MOST_ROWS, count_totals
from planing.data.jagged import Jagged
from planing.data.numerals import Marks
from planing.data.sample import Note
from planing.data.tables import Table
from planing.runtime.errors import InputError, counted, first_line, listing
from planing.runtime.scratch import scratch_file

# DuckDB only finds the separator and splits the cells. Left to itself it types columns from a sample, skips rows
# that it takes for titles or comments, and renames `M` beside `m`. No text from a user or a file is part of a query.
_SNIFF = """SELECT Delimiter, len(Columns)
    FROM sniff_csv(?, header = false, all_varchar = true, null_padding = true, strict_mode = false,
    sample_size = 2048)"""
# With a null string that no file holds, an empty cell stays "", and only a cell that a short row lacks is null.
_CELLS = """read_csv(?, delim = ?, columns = ?, auto_detect = false, header = false, quote = '"', escape = '"',
    null_padding = true, nullstr = 'no such cell', strict_mode = false, hive_partitioning = false, parallel = ?)"""
_HEAD_ROWS, _TAIL_ROWS = 400, MOST_ROWS + 1


class DelimitedText(Table):
    written_as = "csv"

    def __init__(self, path: File) -> None:
        self.title, self._path, self._has_line_breaks = str(path), Path(path), False
        self._split: pa.Table | None = None
        self._source = path  # The copy of a remote file lasts as long as this does.
        if is_compressed(path):
            # DuckDB reads a compressed file on one core, and takes one that is cut short for a short one.
            self._path = scratch_file(self)
            with decompressed(path) as packed, self._path.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked, 2**22)
        head = self._find_separator()
        filled = np.flatnonzero(~_are_empty(head))
        if not len(filled):
            raise InputError(f"{path} is empty; give a file with a row for each event")
        filled = filled[first_past_comments(head.take(filled)) :]
        names, first = find_header(head.take(filled))
        self._start, self._used = (filled[first - 1] + 1 if first else filled[0]), len(names)
        body = head.take(filled[first:])
        # A column with no name is a frame's index or, if it is empty too, a margin that a spreadsheet kept.
        kept = [index for index, name in enumerate(names) if name or pc.any(pc.not_equal(body[index], "")).as_py()]
        super().__init__(str(path), [names[index] or f"Unnamed: {index}" for index in kept])
        self._positions = dict(zip(self.names, kept, strict=True))
        self._marks = Marks.of(body, self._separator)
        self._line_bytes = max(
            sum(pc.sum(pc.binary_length(cells)).as_py() or 0 for cells in head.columns) / len(head), 1
        )
        self._is_event: Array | None = None
        self._numbers: dict[str, Array] = {}
        units = units_row(body) if first else []
        if units:
            self._start, body = filled[first] + 1, body.slice(1)
        tail = self._tail()[-max(len(body) - 1, 1) :]
        self._totals = count_totals(body, tail, self._filled_columns, self._as_numbers)
        self.notes = list(_notes(self.title, units, self._totals))

    def _find_separator(self) -> pa.Table:
        """Returns the first rows, split at it."""
        with self._database() as database:
            self._separator, width = database.execute(_SNIFF, [self._pattern]).fetchall()[0]
        # A spare column catches a long row that the sniffer did not reach.
        self._width = width + 1
        head = self._cells(range(self._width), _HEAD_ROWS)
        if self._separator == "," and (other := separator_between_decimals(head.filter(~_are_empty(head)))):
            self._separator, self._width = other, 2 * self._width
            head = self._cells(range(self._width), _HEAD_ROWS)
        if is_spaced(head.filter(~_are_empty(head))):
            # DuckDB cannot take a run of spaces for one separator.
            lines = self._path.read_text(encoding="utf-8-sig").splitlines()
            self._split = split_at_spaces(pa.chunked_array([lines], pa.large_string()))
            self._width, head = self._split.num_columns, self._split.slice(0, _HEAD_ROWS)
        return head

    @property
    def rough_rows(self) -> int:
        return round(self._path.stat().st_size / self._line_bytes)

    def fetch_all(self, names: Sequence[str]) -> dict[str, pa.ChunkedArray]:
        super().preload(names)
        return {name: self.fetch(name) for name in names}

    def preload(self, names: Iterable[str]) -> None:
        """Turning text into numbers is half the work, and can share the cores."""

        def as_numbers(name: str) -> None:
            with suppress(InputError):
                if not is_text(values := self._converted(self._loaded[name], name, categorical=True)):
                    self._numbers[name] = values
                    del self._loaded[name]

        super().preload(name for name in names if name not in self._numbers)
        with ThreadPoolExecutor(cpu_count()) as pool:
            list(pool.map(as_numbers, list(self._loaded)))

    def read(self, name: str, *, categorical: bool = False) -> Array | Jagged:
        return self._numbers.pop(name) if name in self._numbers else super().read(name, categorical=categorical)

    def whole(self, file_format: str) -> dict[str, pa.ChunkedArray]:
        """Cells become numbers only where that is needed and loses nothing."""
        names = list(self._positions)
        columns = dict(zip(names, self._fetch(names), strict=True))
        if file_format == "csv" and not self._marks.doubt_points:
            return columns
        for name, cells in columns.items():
            if (values := self._as_numbers(cells)) is None:
                continue
            is_identifier = r"^0\d+$" if values.dtype.kind in "iu" else r"^0\d+$|^-?\d{16,}$"
            if not (is_missing(values).all() or pc.any(pc.match_substring_regex(cells, is_identifier)).as_py()):
                columns[name] = pa.chunked_array([values])
        return columns

    def _count_rows(self) -> int:
        if self._is_event is None:
            self._fetch(list(self._positions)[:1])
        assert self._is_event is not None
        return int(self._is_event.sum())

    def _fetch(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        wanted = [self._positions[name] for name in names]
        checked = [] if self._is_event is not None else list(range(self._used - 1, self._width))
        positions = sorted({*wanted, *checked})
        cells = self._cells(positions).slice(self._start)
        if self._is_event is None:
            is_empty = _are_empty(cells)
            if is_empty.any() and len(positions) < self._width:
                is_empty = _are_empty(self._cells(range(self._width)).slice(self._start))
            is_event = ~is_empty
            is_event[np.flatnonzero(is_event)[::-1][: self._totals]] = False
            self._check_widths(_kept(cells.select([f"c{position}" for position in checked]), is_event))
            if self._has_line_breaks:
                self._check_quotes(_kept(self._cells(range(self._used)).slice(self._start), is_event))
            self._is_event = is_event
        return _kept(cells.select([f"c{position}" for position in wanted]), self._is_event).columns

    def _converted(self, column: pa.ChunkedArray, title: str, *, categorical: bool) -> Array:
        return from_text(column, title, categorical=categorical, marks=self._marks)

    def _as_numbers(self, cells: pa.ChunkedArray) -> Array | None:
        try:
            values = self._converted(cells, self.title, categorical=False)
        except InputError:
            return None
        return None if is_text(values) else values

    def _filled_columns(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        cells = self._cells(positions).slice(self._start)
        singles = (cells.select([name]) for name in cells.column_names)
        return [_kept(single, ~_are_empty(single))[0] for single in singles]

    def _tail(self) -> list[list[str]]:
        """The last rows that are not empty. DuckDB could only reach them through all the others."""
        if self._split is not None:
            rows = [[cell or "" for cell in row.values()] for row in self._split[-_TAIL_ROWS:].to_pylist()]
        else:
            with self._path.open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - 2**16 - round(2 * _TAIL_ROWS * self._line_bytes), 0))
                lines = file.read().decode(errors="replace").splitlines()[1:]
            rows = [next(csv.reader([line], delimiter=self._separator), []) for line in lines if len(line) < 2**17]
        return [row for row in rows if "".join(row).strip()][-_TAIL_ROWS:]

    def _check_quotes(self, cells: pa.Table) -> None:
        """Between two stray quotation marks, whole rows would pass for one cell."""
        for column in cells.columns:
            is_long = pc.greater_equal(pc.count_substring(column, self._separator), max(self._used - 1, 1))
            is_long = pc.and_(is_long, pc.match_substring_regex(column, rf"[\r\n][^\r\n]*\d\Q{self._separator}\E"))
            for cell in column.filter(is_long).to_pylist():
                if cell.count(self._separator) == (self._used - 1) * (len(f"{cell} ".splitlines()) - 1):
                    raise InputError(
                        f"a cell on data row {pc.index(column, cell).as_py() + 1:,} of {self.title} opens a quotation "
                        "mark that is only closed on a later row; remove that mark, or close it"
                    )

    def _check_widths(self, last_and_spare: pa.Table) -> None:
        faults = [(pc.is_null(last_and_spare[0]), "fewer")]
        faults += [(pc.not_equal(column, ""), "more") for column in last_and_spare.columns[1:]]
        for is_faulty, comparison in faults:
            if (row := pc.index(is_faulty, True).as_py()) >= 0:
                raise InputError(
                    f"data row {row + 1:,} of {self.title} has {comparison} cells than the {self._used} of the first "
                    "row; the file may be cut short or damaged: correct that row"
                )

    def _cells(self, positions: Sequence[int], limit: int | None = None) -> pa.Table:
        names = [f"c{position}" for position in positions]
        if self._split is not None:
            return self._split.select(names)
        columns = {f"c{position}": "VARCHAR" for position in range(self._width)}
        query = f"SELECT {', '.join(names)} FROM {_CELLS}{f' LIMIT {limit}' if limit else ''}"
        with self._database() as database:
            if limit:
                database.execute("SET threads = 1")
            try:
                given = [self._pattern, self._separator, columns, not self._has_line_breaks]
                return pa.table(database.sql(query, params=given))
            except (duckdb.Error, OSError) as error:
                # Only one core can tell a line break inside quotes from the end of a row.
                if self._has_line_breaks or "quoted new lines" not in str(error):
                    raise
        self._has_line_breaks = True
        return self._cells(positions, limit)

    @property
    def _pattern(self) -> str:
        return glob.escape(str(self._path.absolute()))

    @contextmanager
    def _database(self) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
                database.execute("SET enable_progress_bar = false")
                yield database
        except (duckdb.Error, OSError) as error:
            causes = [line for line in str(error).splitlines() if "Expected Number" in line or "unicode" in line]
            raise InputError(
                f"cannot read {self.title} as delimited text: {' '.join([first_line(error), *causes[:1]])}; save it "
                "as UTF-8, with the same number of cells in every row"
            ) from None


def _notes(title: str, units: Sequence[str], totals: int) -> Iterator[Note]:
    if units:
        shown = listing(dict.fromkeys(units), 4)
        yield Note("units-row", f"In {title}, the row under the header holds units ({shown}). It was left out.")
    if totals:
        yield Note("totals-row", f"{title} ends with {counted(totals, 'row')} of totals, which the study leaves out.")


def _are_empty(table: pa.Table) -> Array:
    rows = None
    for column in table.columns:
        cells = column if rows is None else column.take(rows)
        blank = np.flatnonzero(pc.or_kleene(pc.equal(cells, ""), pc.utf8_is_space(cells)).fill_null(True).to_numpy())
        rows = blank if rows is None else rows[blank]
        if not len(rows):
            break
    return np.isin(np.arange(table.num_rows), np.asarray(rows), kind="table")


def _kept(table: pa.Table, is_kept: Array) -> pa.Table:
    return table if is_kept.all() else table.filter(is_kept)
