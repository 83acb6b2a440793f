"""A frame in either of the layouts that pandas writes to HDF5.

pandas' own reader unpickles parts of the file, which can run code. This one builds only lists, text and numbers.
"""

import io
import pickle
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from planing.data.formats.memory import columns_of
from planing.data.tables import Table
from planing.runtime.errors import InputError


class StoredFrame(Table):
    def __init__(self, title: str, group: Any) -> None:
        self._group = group
        layout = _text(group.attrs["pandas_type"])
        if layout == "frame" and _text(group.attrs["axis0_variety"]) == "regular":
            blocks = {f"block{n}_values": group[f"block{n}_items"][()].tolist() for n in range(group.attrs["nblocks"])}
            order = group["axis0"][()].tolist()
            if (index := _text(group["axis1"].attrs.get("name")) if "axis1" in group else None) not in (
                None,
                "N.",
                *map(_name, order),
            ):
                blocks, order = blocks | {"axis1": [index]}, [index, *order]
            self.rows = len(group["axis1" if "axis1" in group else "axis1_label0"])
        elif layout == "frame_table":
            table = group["table"]
            blocks = {name: _unpickled(table.attrs[f"{name}_kind"]) for name in _unpickled(group.attrs["values_cols"])}
            order = _unpickled(group.attrs["non_index_axes"])[0][1]
            index = _unpickled(group.attrs["info"]).get("index", {}).get("index_name")
            if index is not None and index not in order:
                blocks, order = blocks | {"index": [index]}, [index, *order]
            self.rows = len(table)
        else:
            raise InputError(f"{title} is a pandas {layout} with no plain column names; store a frame that has them")
        self._is_fixed = layout == "frame"
        self._places = {_name(item): (block, at) for block, items in blocks.items() for at, item in enumerate(items)}
        super().__init__(title, [_name(item) for item in order])

    def _fetch(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        wanted = list(dict.fromkeys(self._places[name][0] for name in names))
        if self._is_fixed:
            blocks = {block: self._fixed_block(block) for block in wanted}
        else:
            records = _unconverted(self._group["table"])
            blocks = {block: self._table_block(block, records[block]) for block in wanted}
        columns: dict[str, pa.ChunkedArray] = {}
        for block, values in blocks.items():
            own = [name for name in names if self._places[name][0] == block]
            columns |= zip(own, columns_of(values, [self._places[name][1] for name in own]), strict=True)
        return [columns[name] for name in names]

    def _fixed_block(self, block: str) -> Any:
        stored = self._group[block]
        if stored.dtype != object:
            is_bits = type(stored.id.get_type()).__name__ == "TypeBitfieldID"
            return (_unconverted(stored).astype(bool) if is_bits else stored[()]).reshape(self.rows, -1)
        _, shape, _, _, items = _unpickled(stored[0].tobytes()).state
        values = np.array([item if isinstance(item, str | int | float) else None for item in items], object)
        return values.reshape(shape).reshape(self.rows, -1)

    def _table_block(self, block: str, values: Any) -> Any:
        attributes, values = self._group["table"].attrs, values.reshape(self.rows, -1)
        if f"meta/{block}/meta/table" in self._group:
            levels = self._group[f"meta/{block}/meta/table"]["values"].ravel().tolist()
            return np.array([*map(_text, levels), None], object)[values]
        if values.dtype.kind == "S":
            words = np.char.decode(values, "utf-8").astype(object)
            # A setting of None is stored as its pickle.
            marks = [_text(attributes.get(f"{block}_nan_rep")), _text(self._group.attrs.get("nan_rep")), "nan"]
            return np.where(words == next(mark for mark in marks if mark not in (None, "N.")), np.array(None), words)
        return values.astype(bool) if _text(attributes.get(f"{block}_dtype")) == "bool" else values


def _unconverted(dataset: Any) -> Any:
    """HDF5 converts records slowly, and the bit fields that PyTables writes for truth values not at all."""
    everything, values = sys.modules["h5py"].h5s.ALL, np.empty(dataset.shape, dataset.dtype)
    if dataset.dtype.hasobject or dataset.id.get_type().get_size() != values.itemsize:
        raise ValueError("its records are not laid out as pandas writes them")
    dataset.id.read(everything, everything, values, mtype=dataset.id.get_type())
    return values


class _Inert:
    """Stands in for NumPy's array and dtype, and only keeps what it is handed."""

    def __init__(self, *_: Any) -> None:
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.split(".")[0] in ("numpy", "pandas"):
            return _Inert
        raise InputError(
            f"the file holds a pickled {module}.{name}, and loading it could run code; store numbers or text"
        )


def _unpickled(stored: Any) -> Any:
    return _PlainUnpickler(io.BytesIO(bytes(stored)), encoding="utf-8").load()


def _text(value: Any) -> Any:
    return value.decode() if isinstance(value, bytes) else value


def _name(item: Any) -> str:
    return f"c{item}" if isinstance(item, int) else str(_text(item))
