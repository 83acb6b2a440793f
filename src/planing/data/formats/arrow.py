"""Parquet files and folders, Arrow files, and Arrow tables. A record's fields are columns such as `Muon_pt`."""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from planing.data.columns import is_list
from planing.data.formats.momenta import momenta_in_schema
from planing.data.formats.provenance import KEY
from planing.data.formats.remote import File, Remote, in_parts
from planing.data.tables import Shape, Table, shape_of
from planing.runtime.errors import InputError

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
_MOST_BUFFERED_CELLS = 2**26
"""Fetching all the bytes first saves many small reads, and doubles the memory."""


class _Nested(Table):
    def __init__(self, title: str, schema: pa.Schema) -> None:
        self._schema, self.momenta = schema, momenta_in_schema(schema)
        leaves = [leaf for field in schema for leaf in _leaves((field.name,), field.type)]
        super().__init__(title, ["_".join(filter(None, path)) for path, _ in leaves])
        self._leaves = dict(zip(self.names, leaves, strict=True))

    def whole(self, file_format: str) -> dict[str, pa.ChunkedArray]:
        if file_format != "parquet":
            return super().whole(file_format)
        return dict(zip(self._schema.names, self._read(self._schema.names).columns, strict=True))

    def _shape(self, name: str) -> Shape:
        return self._leaves[name][1]

    def _read(self, names: list[str]) -> pa.Table:
        raise NotImplementedError

    def _fetch(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        paths = [self._leaves[name][0] for name in names]
        table = self._read(list(dict.fromkeys(path[0] for path in paths)))
        return [_leaf(table[path[0]], path[1:]) for path in paths]


class ArrowTable(_Nested):
    is_divisible = True

    def __init__(self, title: str, table: pa.Table, native: Any = None) -> None:
        super().__init__(title, table.schema)
        self.rows, self.native, self._table = table.num_rows, native, table

    def _read(self, names: list[str]) -> pa.Table:
        return self._table.select(names)[self._span]


class ParquetFile(_Nested):
    is_divisible = True

    def __init__(self, path: File) -> None:
        with pq.ParquetFile(in_parts(path)) as file:
            super().__init__(str(path), file.schema_arrow)
            self._metadata, self.rows = file.metadata, file.metadata.num_rows
        self.provenance = (self._metadata.metadata or {}).get(KEY.encode(), b"").decode()
        self._path, self._cursors = path, dict[tuple[str, ...], "_Cursor"]()

    @cached_property
    def _starts(self) -> list[int]:
        return _starts(self._metadata.row_group(i).num_rows for i in range(self._metadata.num_row_groups))

    def block_of(self, row: int) -> int:
        return bisect.bisect_right(self._starts, row) - 1

    def _read(self, names: list[str]) -> pa.Table:
        if self._span.stop is None:
            # An open file keeps the bytes that it last read, which over many files would be all of them.
            is_small = self.rows * len(names) < _MOST_BUFFERED_CELLS
            with pq.ParquetFile(in_parts(self._path), metadata=self._metadata, pre_buffer=is_small) as file:
                return file.read(names)
        cursor = self._cursors.pop(tuple(names), None)
        if cursor is None or cursor.position != self._span.start:
            cursor = _Cursor(self._path, names, self._starts, self._span.start)
        if self._span.stop < self._metadata.num_rows:
            self._cursors[tuple(names)] = cursor
        return cursor.read(self._span.stop)


def _starts(sizes: Iterable[int]) -> list[int]:
    return list(itertools.accumulate(sizes, initial=0))


class _Cursor:
    """A row group can exceed memory and is only readable from its start, so each window goes on from the last."""

    def __init__(self, path: File, names: list[str], starts: list[int], start: int) -> None:
        # Each read of a remote file waits for the server.
        file = pq.ParquetFile(in_parts(path), buffer_size=2**16 if isinstance(path, Path) else 2**21, pre_buffer=False)
        first = bisect.bisect_right(starts, start) - 1
        size = min(max(2**21 // len(names), 256), 2**16)
        self._batches = (
            batch for group in range(first, file.num_row_groups) for batch in file.iter_batches(size, [group], names)
        )
        self._spare: list[pa.RecordBatch] = []
        self.position = starts[first]
        while self.position < start:
            self.read(min(start, self.position + size))

    def read(self, stop: int) -> pa.Table:
        count = stop - self.position
        while sum(batch.num_rows for batch in self._spare) < count:
            self._spare.append(next(self._batches))
        table = pa.Table.from_batches(self._spare)
        self._spare, self.position = table[count:].to_batches(), stop
        return table[:count]


class ArrowFile(_Nested):
    def __init__(self, path: File) -> None:
        self._file = _mapped(path)
        super().__init__(str(path), pa.ipc.open_file(self._file).schema)
        self._known_rows: int | None = None

    def _count_rows(self) -> int:
        return self._read(self._schema.names[:1]).num_rows if self._known_rows is None else self._known_rows

    def _read(self, names: list[str]) -> pa.Table:
        fields = [index for index, name in enumerate(self._schema.names) if name in names]
        table = pa.ipc.open_file(self._file, options=pa.ipc.IpcReadOptions(included_fields=fields)).read_all()
        self._known_rows = table.num_rows
        return table


class ParquetFolder(_Nested):
    """Its subfolders may be named COLUMN=VALUE."""

    is_divisible = True

    def __init__(self, path: File) -> None:
        import pyarrow.dataset as ds

        places = (path, *parquet_files(path))
        base, *files = (each.inner_path if isinstance(each, Remote) else str(each.absolute()) for each in places)
        filesystem = path.filesystem if isinstance(path, Remote) else None
        found = ds.dataset(files, format="parquet", filesystem=filesystem, partitioning="hive", partition_base_dir=base)
        self._parts = {part.path: part.physical_schema for part in found.get_fragments()}
        schema = pa.unify_schemas([found.schema, *self._parts.values()], promote_options="permissive")
        self._dataset = ds.FileSystemDataset(list(found.get_fragments()), schema, found.format, found.filesystem)
        # Every window shares these. A row group is kept, by its number and columns, until a window reaches its end.
        self._row_groups: list[Any] = []
        self._starts: list[int] = []
        self._begun: dict[tuple[int, tuple[str, ...]], pa.Table] = {}
        super().__init__(str(path), schema)

    def _count_rows(self) -> int:
        return self._dataset.count_rows()

    def _read(self, names: list[str]) -> pa.Table:
        for name in names:
            # Arrow would fill in the column with missing values.
            lacking = [path for path, schema in self._parts.items() if schema.get_field_index(name) < 0]
            if 0 < len(lacking) < len(self._parts):
                raise InputError(
                    f"{lacking[0]} lacks the column {name!r}, which others in its folder have; --exclude it"
                )
        if self._span.stop is None:
            return self._dataset.to_table(columns=names)
        tables = []
        for index in range(self.block_of(self._span.start), self.block_of(self._span.stop - 1) + 1):
            key, start = (index, tuple(names)), self._starts[index]
            if (group := self._begun.pop(key, None)) is None:
                group = self._row_groups[index].to_table(self._dataset.schema, columns=names)
            if self._span.stop < self._starts[index + 1]:
                self._begun[key] = group
            tables.append(group[max(self._span.start - start, 0) : self._span.stop - start])
        return pa.concat_tables(tables)

    def block_of(self, row: int) -> int:
        if not self._starts:
            self._row_groups += [g for part in self._dataset.get_fragments() for g in part.split_by_row_group()]
            self._starts += _starts(group.row_groups[0].num_rows for group in self._row_groups)
        return bisect.bisect_right(self._starts, row) - 1


def open_arrow(path: File) -> Table:
    with path.open("rb") as file:
        is_stream = file.read(4) == b"\xff" * 4
    return ArrowTable(str(path), pa.ipc.open_stream(_mapped(path)).read_all()) if is_stream else ArrowFile(path)


def _mapped(path: File) -> Any:
    source = in_parts(path)
    return pa.memory_map(str(source)) if isinstance(source, Path) else source


def parquet_files(folder: File) -> list[File]:
    inside: Mapping[Any, str] = (
        folder.files_inside()
        if isinstance(folder, Remote)
        else {path: path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    )
    visible = (path for path, place in inside.items() if not re.search(r"(^|/)[._]", place))
    found = (path for path in visible if path.suffix.lower() in PARQUET_SUFFIXES)
    # By number, so that part.10 follows part.9 and the rows line up with a friend's.
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def _leaves(
    path: tuple[str, ...], kind: pa.DataType, *, in_list: bool = False
) -> Iterator[tuple[tuple[str, ...], Shape]]:
    kind = getattr(kind, "storage_type", kind)
    if is_list(kind) and not in_list:
        yield from _leaves(path, kind.value_type, in_list=True)
    elif pa.types.is_struct(kind):
        for field in kind:
            yield from _leaves((*path, field.name), field.type, in_list=in_list)
    else:
        yield path, "other" if shape_of(kind) != "plain" else "list" if in_list else "plain"


def _leaf(column: pa.ChunkedArray, path: Sequence[str]) -> pa.ChunkedArray:
    if not path and not hasattr(column.type, "storage_type"):
        return column
    return pa.chunked_array([_field(chunk, path) for chunk in column.chunks or [pa.array([], column.type)]])


def _field(array: pa.Array, path: Sequence[str]) -> pa.Array:
    array = getattr(array, "storage", array)
    if is_list(array.type):
        ends = pc.cumulative_sum(pc.list_value_length(array).fill_null(0).cast(pa.int64()))
        return pa.LargeListArray.from_arrays(pa.concat_arrays([pa.array([0]), ends]), _field(array.flatten(), path))
    return _field(pc.struct_field(array, [path[0]]), path[1:]) if path else array
