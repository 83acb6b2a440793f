"""A table written out again, with more columns."""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from planing.data.columns import Array, is_missing, is_text
from planing.data.tables import Table

FORMATS = ("parquet", "csv")


def write_table(table: Table, extra: Mapping[str, Array], path: Path, file_format: str) -> None:
    columns = {name: _column(table, name, file_format) for name in table.names}
    whole = pa.table(columns | dict(extra))
    if file_format == "parquet":
        pq.write_table(whole, path)
    else:
        import pandas as pd

        # Arrow's own writer would put quotes round every cell that was read as text.
        whole.to_pandas(types_mapper=pd.ArrowDtype).to_csv(path, index=False)


def _column(table: Table, name: str, file_format: str) -> pa.ChunkedArray | pa.Array:
    """Cells of a text file become numbers only where that is needed and loses nothing."""
    cells = table.fetch(name)
    if not table.is_delimited or (file_format == "csv" and not table.decimal_comma):
        return cells
    values = table.read(name, categorical=True)
    if is_text(values) or is_missing(values).all():
        return cells
    is_identifier = r"^0\d+$" if values.dtype.kind in "iu" else r"^0\d+$|^-?\d{16,}$"
    return cells if pc.any(pc.match_substring_regex(cells, is_identifier)).as_py() else pa.array(values)
