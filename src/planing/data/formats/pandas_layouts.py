"""Where the two layouts that pandas writes to HDF5 keep a frame's columns, and how they encode them."""

import contextlib
import functools
import sys
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from planing.data.columns import Array
from planing.data.formats.pickles import Foreign, unpickled
from planing.runtime.errors import InputError

_UNUSABLE = {"date": "dates", "timedelta": "durations", "period": "periods", "complex": "complex numbers"}


@dataclass(frozen=True, eq=False)
class Block:
    """Columns of one type that are stored together."""

    labels: list[Any]
    load: Callable[[], Array]
    """Gives the shape (rows, labels). Categories come as codes."""
    kind: str
    """pandas' own word for the type, such as `float64`, `object` or `datetime64[us]`."""
    categories: Block | None = None

    @property
    def unusable(self) -> str | None:
        """What it holds, if that is stored as numbers and is none."""
        kind = (self.categories or self).kind
        return next((words for start, words in _UNUSABLE.items() if kind.startswith(start)), None)

    def values(self) -> Array | pa.Array:
        """Of a block of one column."""
        if self.categories is None:
            return self.load()[:, 0]
        codes, levels = self.load()[:, 0].astype(np.int64), self.categories.load()[:, 0]
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), pa.array(levels, from_pandas=True))


@dataclass(frozen=True)
class Layout:
    rows: int
    labels: list[Any]
    """Of the columns, in their order."""
    blocks: list[Block]
    index: list[Block]
    """One for each level. Its label is its name, or None."""


def fixed_layout(group: Any) -> Layout:
    blocks = [
        _fixed_block(group, f"block{n}_values", _fixed_labels(group, f"block{n}_items"))
        for n in range(attribute(group, "nblocks"))
    ]
    index = _fixed_levels(group, "axis1")
    return Layout(len(index[0].load()), _fixed_labels(group, "axis0"), blocks, index)


def table_layout(group: Any) -> Layout:
    """The levels of a MultiIndex are stored as columns."""
    records = Records(group["table"])
    blocks = [
        _table_block(group, records, field, attribute(group["table"], f"{field}_kind"))
        for field in attribute(group, "values_cols")
    ]
    labels, names = attribute(group, "non_index_axes")[0][1], attribute(group, "levels")
    if not isinstance(names, list):
        name = attribute(group, "info").get("index", {}).get("index_name")
        return Layout(len(group["table"]), labels, blocks, [_table_block(group, records, "index", [name])])
    index = [
        _table_block(group, records, name, [None if name == f"level_{place}" else name])
        for place, name in enumerate(names)
    ]
    blocks = [block for block in blocks if block.labels[0] not in names]
    return Layout(len(group["table"]), [label for label in labels if label not in names], blocks, index)


class Records:
    """A table is read whole, and kept only while something refers to its values."""

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        self._kept: Callable[[], Array | None] = lambda: None

    def field(self, name: str) -> Array:
        if (records := self._kept()) is None:
            records = _unconverted(self._dataset)
            self._kept = weakref.ref(records)
        return records[name]


def attribute(node: Any, name: str) -> Any:
    """PyTables pickles all but text and numbers, and knows a pickle by its last byte."""
    value = node.attrs.get(name)
    if not isinstance(value, bytes):
        return None if isinstance(value, sys.modules["h5py"].Empty) else value
    if value.endswith(b"."):
        with contextlib.suppress(Exception):
            value = unpickled(bytes(value))
    if isinstance(value, Foreign):
        raise InputError(
            f"the file's {name} is a pickled {value.title}, and loading it could run code; store the frame again"
        )
    return value.decode() if isinstance(value, bytes) else value


def _fixed_block(group: Any, key: str, labels: list[Any] | None = None) -> Block:
    """An index is labelled by its own name."""
    node, encoding = group[key], attribute(group, "encoding") or "utf-8"
    labels = labels or [attribute(node, "name")]
    kind = attribute(node, "kind") or attribute(node, "value_type") or str(node.dtype)
    categories = _fixed_block(group, f"{key}_categories") if kind == "category" else None
    return Block(labels, functools.partial(_fixed_values, node, len(labels), encoding), kind, categories)


def _fixed_levels(group: Any, key: str) -> list[Block]:
    if attribute(group, f"{key}_variety") != "multi":
        return [_fixed_block(group, key)]
    levels = [_fixed_block(group, f"{key}_level{n}") for n in range(attribute(group, f"{key}_nlevels"))]
    return [
        Block(level.labels, _fixed_block(group, f"{key}_label{n}").load, "category", level)
        for n, level in enumerate(levels)
    ]


def _fixed_labels(group: Any, key: str) -> list[Any]:
    found = [level.values().tolist() for level in _fixed_levels(group, key)]
    return list(zip(*found, strict=True) if len(found) > 1 else found[0])


def _fixed_values(node: Any, columns: int, encoding: str) -> Array:
    if "shape" in node.attrs:
        return np.empty((0, columns))  # An empty array is stored as one cell.
    if node.dtype == object:
        values = unpickled(node[0].tobytes())
    elif isinstance(node.id.get_type(), sys.modules["h5py"].h5t.TypeBitfieldID):
        values = _unconverted(node).astype(bool)
    else:
        values = node[()]
    if values.dtype.kind == "S" and "kind" in node.attrs:
        values = _words(values, encoding, attribute(node, "nan_rep") if "nan_rep" in node.attrs else "nan")
    return values.reshape(-1, columns)


def _table_block(group: Any, records: Records, field: str, labels: list[Any]) -> Block:
    table = group["table"]
    kind = attribute(table, f"{field}_dtype") or attribute(table, f"{field}_kind")
    categories = None
    if (key := f"meta/{field}/meta") in group:
        categories = _table_block(group[key], Records(group[key]["table"]), "values", [None])
    elif attribute(table, f"{field}_meta") == "category":
        categories = Block([None], functools.partial(np.empty, (0, 1)), "float64")

    def load() -> Array:
        values = records.field(field).reshape(-1, len(labels))
        if values.dtype.kind == "S":
            return _words(values, attribute(group, "encoding") or "utf-8", _missing_word(group, field))
        return values.view(bool) if kind == "bool" else values

    return Block(labels, load, kind, categories)


def _missing_word(group: Any, field: str) -> str | None:
    """Newer files give each column a word that it does not otherwise hold, or none if nothing is missing."""
    if f"{field}_nan_rep" in group["table"].attrs:
        return attribute(group["table"], f"{field}_nan_rep")
    given = None if field == "index" else attribute(group, "nan_rep")
    return given if given is not None else None if "data_col_nan_rep" in group.attrs else "nan"


def _words(values: Array, encoding: str, missing: str | None) -> Array:
    words = np.char.decode(values, encoding).astype(object)
    return np.where(words == missing, np.array(None), words)


def _unconverted(dataset: Any) -> Array:
    """HDF5 converts records slowly, and the bit fields that PyTables writes for truth values not at all."""
    everything, values = sys.modules["h5py"].h5s.ALL, np.empty(dataset.shape, dataset.dtype)
    if dataset.dtype.hasobject or dataset.id.get_type().get_size() != values.itemsize:
        raise ValueError("its records are not laid out as pandas writes them")
    dataset.id.read(everything, everything, values, mtype=dataset.id.get_type())
    return values
