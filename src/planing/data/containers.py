"""Taking arrays, tensors, frames and dicts apart into `Inputs`, and putting them together again."""

import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from planing.data.columns import Array, cell_name
from planing.data.inputs import Batch, Field, Inputs
from planing.runtime.errors import InputError


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def as_numpy(value: Any) -> Array:
    if is_tensor(value):
        value = value.detach().cpu()
        # NumPy has no bfloat16.
        value = value.float() if value.is_floating_point() and value.element_size() < 4 else value
    if hasattr(value, "toarray"):
        raise InputError("sparse matrices cannot be used; pass X.toarray()")
    return np.asarray(value)


class Cells(dict[str, Any]):
    """A dict of arrays as a table with a column for each cell of a row, named as in a file of such arrays."""

    def __init__(self, arrays: Mapping[Any, Any], lists: Collection[str]) -> None:
        """Arrays that are named in `lists` are kept as a list in each row too."""
        self.arrays = arrays
        for key, source in arrays.items():
            array = as_numpy(source)
            if array.size == len(array) or (array.ndim == 2 and key in lists):
                self[str(key)] = array.reshape(len(array)) if array.size == len(array) else array
            for index in np.ndindex(array.shape[1:]) if array.size > len(array) else ():
                self[cell_name(str(key), index)] = array[:, *index]

    @staticmethod
    def suits(source: Any) -> bool:
        if not isinstance(source, Mapping) or any(hasattr(each, "columns") for each in source.values()):
            return False
        are_arrays = all(hasattr(each, "shape") and hasattr(each, "ndim") for each in source.values())
        return are_arrays and any(each.ndim > 1 for each in source.values())


def from_array(source: Any, names: Sequence[str] | None = None) -> Inputs:
    """`names` picks among the columns `c0`, `c1`, ..., or among the fields of a structured array."""
    array = as_numpy(source)
    if array.dtype.names:
        chosen = list(names or array.dtype.names)
        inputs = from_dict({name: array[name] for name in chosen})
        layout = [(name, array.dtype[name]) for name in chosen]
        return replace(
            inputs,
            kind="frame",
            container=lambda batch: np.asarray(np.rec.fromarrays(list(inputs.container(batch).values()), layout)),
        )
    field = _array_field("the array", source)
    every_name = [f"c{position}" for position in range(field.size)]
    if names is not None and list(names) != every_name:
        array = array.reshape(len(array), -1)[:, [int(name[1:]) for name in names]]
        field = _array_field("the array", source.new_tensor(array) if is_tensor(source) else array)
    if array.dtype == object and array.ndim == 2:
        import pandas as pd

        # Its columns can hold different things, and those that hold numbers must stay numbers.
        columns = pd.DataFrame(array).infer_objects()
        mixed = from_dict({name: np.asarray(columns[index]) for index, name in enumerate(names or every_name)})
        return replace(mixed, kind="array", container=lambda batch: np.stack(mixed.columns(batch), 1, dtype=object))
    return Inputs((field,), list(names or every_name), "array", lambda batch: field.native(batch[0]))


def from_dict(arrays: Mapping[Any, Any]) -> Inputs:
    fields = tuple(_array_field(str(key), values) for key, values in arrays.items())
    names = [cell_name(field.name, index) for field in fields for index in np.ndindex(field.shape)]

    def container(batch: Batch) -> dict[Any, Any]:
        return {key: field.native(values) for key, field, values in zip(arrays, fields, batch, strict=True)}

    return Inputs(fields, names, "dict", container)


def from_pandas(frame: Any, positions: Sequence[int], names: Sequence[str]) -> Inputs:
    import pandas as pd

    fields = tuple(_pandas_field(name, frame.iloc[:, index]) for name, index in zip(names, positions, strict=True))
    labels = frame.columns[list(positions)]
    is_one_block = len({field.values.dtype for field in fields}) == 1 and not any(field.restore for field in fields)

    def container(batch: Batch) -> Any:
        if is_one_block:
            return pd.DataFrame(np.stack(batch).T, columns=labels, copy=False)
        columns = (field.native(values) for field, values in zip(fields, batch, strict=True))
        return pd.DataFrame(dict(enumerate(columns)), copy=False).set_axis(labels, axis=1)

    return Inputs(fields, list(names), "frame", container)


def from_frame(frame: nw.DataFrame[Any], names: Sequence[str]) -> Inputs:
    """Polars, PyArrow, and the other frames that narwhals knows."""
    fields = tuple(_series_field(frame[name]) for name in names)

    def container(batch: Batch) -> Any:
        columns = {field.name: field.native(values) for field, values in zip(fields, batch, strict=True)}
        return nw.from_dict(columns, backend=frame.implementation).to_native()

    return Inputs(fields, list(names), "frame", container)


def _array_field(name: str, source: Any) -> Field:
    array = as_numpy(source)
    if is_tensor(source):
        torch = sys.modules["torch"]
        return Field(name, array, restore=lambda values: torch.from_numpy(values).to(source.device, source.dtype))
    if array.dtype.kind in "biuf":
        return Field(name, array.astype(array.dtype.newbyteorder("="), copy=False))
    codes, first_rows = _coded(array.ravel())
    return Field(name, codes.reshape(array.shape), array.ravel()[first_rows])


def _pandas_field(name: str, series: Any) -> Field:
    import pandas as pd

    kind = series.dtype
    if isinstance(kind, np.dtype) and kind.kind in "biuf":
        return Field(name, series.to_numpy())
    if kind.kind in "iuf" and not isinstance(kind, pd.CategoricalDtype) and _fits_a_float(series):
        return Field(
            name, series.to_numpy(np.float64, na_value=np.nan), restore=lambda values: pd.Series(values).astype(kind)
        )
    codes, first_rows = _coded(series)
    levels = series.iloc[first_rows]
    return Field(name, codes, levels.to_numpy(), lambda values: levels.iloc[values].reset_index(drop=True))


def _series_field(series: nw.Series[Any]) -> Field:
    kind, has_nulls = series.dtype, series.null_count() > 0
    if kind.is_float() or (kind.is_integer() and (not has_nulls or _fits_a_float(series))):

        def restore(values: Array) -> Any:
            restored = nw.new_series(series.name, values, backend=series.implementation)
            return (restored.fill_nan(None) if has_nulls else restored).cast(kind)

        return Field(series.name, series.to_numpy(), restore=restore)
    if kind == nw.Boolean and not has_nulls:
        return Field(
            series.name, series.to_numpy(), None, lambda v: nw.new_series("", v, backend=series.implementation)
        )
    objects = np.fromiter(series.to_list(), object, len(series))
    codes, first_rows = _coded(objects)
    levels = series[first_rows]
    return Field(series.name, codes, objects[first_rows], lambda values: levels[values])


def _fits_a_float(series: Any) -> bool:
    present = series.dropna() if hasattr(series, "dropna") else series.drop_nulls()
    return not len(present) or "float" in str(series.dtype).lower() or present.abs().max() < 2**53


def _coded(values: Any) -> tuple[Array, Array]:
    """Each value's code, and a row that holds each code. Codes do not depend on the order of the rows."""
    import pandas as pd

    try:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
    except TypeError:
        # Lists and other values that cannot be compared can still be moved between rows.
        return np.arange(len(values)), np.arange(len(values))
    order = np.argsort(np.array([str(value) for value in distinct], object), kind="stable")
    return np.argsort(order).astype(np.int32)[codes], np.unique(codes, return_index=True)[1][order]
