"""The separators that DuckDB cannot find: runs of spaces, and any that decimal commas outnumber."""

import functools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_NO_SEPARATOR, _SPACE = "\x1f", "\ue000"
_QUOTED = re.compile('"[^"]*"')


def separator_between_decimals(head: pa.Table) -> str | None:
    """Where every number has a decimal comma, commas outnumber the true separator and are taken for it."""
    cells = head.slice(len(head) // 2)
    for separator, pattern in ((";", ";"), ("\t", r"\t"), ("|", r"\|"), (_NO_SEPARATOR, " ")):
        between = pc.match_substring_regex(
            cells[min(1, cells.num_columns - 1)], rf"^\d[\deE+-]* *{pattern} *[-+]?\d+(\s*{pattern}.*)?$"
        )
        if (pc.mean(between.fill_null(False)).as_py() or 0) > 0.5:
            return separator
    # One name above rows such as 1,5 is one column.
    has_one_name = head.num_columns == 3 and head[1][:1].null_count and " " not in head[0][0].as_py().strip()
    return _NO_SEPARATOR if has_one_name and pc.all(pc.utf8_is_digit(head[1][1:])).as_py() else None


def is_spaced(head: pa.Table) -> bool:
    """Whether most rows are one cell of several words, or are spaced out with tabs and spaces together."""
    is_whole = functools.reduce(pc.and_, (pc.equal(column.fill_null(""), "") for column in head.columns[1:]))
    has_words = pc.match_substring_regex(head[0], r"\S\s+\S")
    is_amount = pc.match_substring_regex(head[0][1:], r"^-?\d{1,3}( \d{3})*([.,]\d+)?$")
    if len(head) and not has_words[0].as_py() and pc.all(is_amount).as_py():
        return False  # One name above rows such as 6 123,45 is one column.
    return (pc.mean(pc.and_(is_whole, has_words)).as_py() or 0) > 0.5


def split_at_spaces(lines: pa.ChunkedArray) -> pa.Table:
    spaces = pc.count_substring(lines, " ").unique()
    if len(spaces) == 1 and re.fullmatch(r" ?([^\W\d]\w* )+[^\W\d]\w*", lines[0].as_py()):
        # Every line has as many spaces as the header, so each is a separator, and cells can be empty.
        cells = pc.list_slice(pc.split_pattern(lines, " "), 0, spaces[0].as_py() + 2, return_fixed_size_list=True)
        return _as_table(cells)
    lines = pc.utf8_trim_whitespace(lines)
    lines = lines.filter(pc.not_equal(lines, ""))
    # Few lines have a space inside quotes, and only those pass through Python.
    is_quoted = pc.match_substring_regex(lines, r'^([^"]*"[^"]*")*[^"]*"[^"]*\s[^"]*"').combine_chunks()
    quoted = lines.filter(is_quoted).to_pylist()
    joined = [_QUOTED.sub(lambda cell: cell[0].replace(" ", _SPACE), line) for line in quoted]
    lines = pc.replace_with_mask(lines, is_quoted, pa.array(joined, lines.type))
    words = pc.utf8_split_whitespace(pc.utf8_ltrim(lines, "# "))
    counts = pc.list_value_length(words).to_numpy()
    is_comment = pc.starts_with(lines, "#").to_numpy()
    width = int(np.median(counts[~is_comment])) if not is_comment.all() else 1
    # With no separator to count, a title is a line of another length, and the header is the last comment.
    first = int(np.argmax((counts == width) & ~is_comment))
    is_numbered = lines[first].as_py().startswith(('"', "1 ")) and not is_comment[first - 1]
    if first and counts[first - 1] == width - 1 and is_numbered:
        # R names every column but the first, which numbers the rows.
        return split_at_spaces(
            pa.chunked_array([[f'"" {lines[first - 1].as_py()}'], *lines[first:].chunks], lines.type)
        )
    has_header = (
        first > 0 and counts[first - 1] == width and pc.match_substring_regex(lines[first], r"(^|\s)[-+.\d]").as_py()
    )
    # Octave's last comment is such as "columns: 2".
    has_header = has_header and not words[first - 1].as_py()[0].endswith(":")
    is_kept = (np.arange(len(counts)) >= first) & ~is_comment
    is_kept[first - 1] |= bool(has_header)
    return _as_table(pc.list_slice(words.filter(is_kept), 0, width + 1, return_fixed_size_list=True))


def _as_table(cells: pa.ChunkedArray) -> pa.Table:
    columns = (pc.utf8_trim(pc.list_element(cells, index), '"') for index in range(cells.type.list_size))
    return pa.table({f"c{index}": pc.replace_substring(each, _SPACE, " ") for index, each in enumerate(columns)})
