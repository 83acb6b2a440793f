"""A fitted planer on disk: NumPy's `.npz`, holding arrays and one JSON document that refers to them."""

import dataclasses
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.data.precision import Rounding
from planing.probes.deep import Network
from planing.probes.encoding import Coding
from planing.probes.trees import Forest
from planing.runtime.errors import InputError, first_line
from planing.runtime.files import atomic_write, check_writable
from planing.stats.regions import Box
from planing.weighting.axes import Axis
from planing.weighting.fitted import FittedPlaner
from planing.weighting.grid import Grid
from planing.weighting.learned import LearnedDensity, LearnedOverlap, Patch
from planing.weighting.model import WeightModel

FORMAT = 1

# A file can ask for these types and no others. Their names and fields are the format.
_TYPES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(FittedPlaner, Rounding, WeightModel, LearnedOverlap, LearnedDensity),
        *(Network, Coding, Forest, Grid, Axis, Patch, Box),
    )
}


def save(planer: FittedPlaner, path: Path) -> None:
    check_writable(path)
    with atomic_write(path) as scratch:
        write(planer, scratch)


def write(planer: FittedPlaner, path: Path) -> None:
    arrays: dict[str, Any] = {}
    document = json.dumps({"format": FORMAT, "kind": "planer", "planer": _pack(planer, arrays)}, allow_nan=False)
    with path.open("wb") as file:
        np.savez_compressed(file, document=np.frombuffer(document.encode(), np.uint8), **arrays)


def load(path: Path) -> FittedPlaner:
    try:
        with zipfile.ZipFile(path), np.load(path, allow_pickle=False) as arrays:
            document = json.loads(arrays["document"].tobytes())
            planer = _unpack(document["planer"], arrays) if document["format"] == FORMAT else None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a saved planer, or is damaged ({first_line(error)}); fit it again") from None
    if not isinstance(planer, FittedPlaner):
        raise InputError(f"{path} is in format {document['format']}, and this release reads {FORMAT}; upgrade planing")
    return planer


def _pack(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}
    if dataclasses.is_dataclass(value):
        fields = {field.name: _pack(getattr(value, field.name), arrays) for field in dataclasses.fields(value)}
        return {"type": type(value).__name__, "fields": fields}
    if isinstance(value, dict):
        return {"plain": value}
    return [_pack(item, arrays) for item in value] if isinstance(value, list | tuple) else value


def _unpack(value: Any, arrays: Any) -> Any:
    match value:
        case {"array": name}:
            return arrays[name]
        case {"type": name, "fields": dict(fields)}:
            return _TYPES[name](**{key: _unpack(item, arrays) for key, item in fields.items()})
        case {"plain": plain}:
            return plain
    return [_unpack(item, arrays) for item in value] if isinstance(value, list) else value
