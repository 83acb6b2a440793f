"""A table written out again, with more columns."""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from planing.data.columns import Array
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
    """Cells of a text file pass through as they were written, where that is still a valid file."""
    if table.is_delimited and (file_format != "csv" or table.decimal_comma):
        return pa.array(table.read(name, categorical=True))
    return table.fetch(name)
