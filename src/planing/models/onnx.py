"""ONNX models, run by onnxruntime."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.data.containers import as_numpy
from planing.data.inputs import Inputs
from planing.models.base import LABELS, UNKNOWN, Feed, Model
from planing.models.networks import NETWORK_ROWS, in_batches_of, slot_columns, slot_feed
from planing.runtime.errors import InputError, listing, suggestion
from planing.runtime.extras import require

_TYPES = {"float": np.float32, "double": np.float64, "string": object}


def open_session(source: str | bytes, external: Mapping[str, bytes] | None = None) -> Any:
    """`external` has the content of the files that hold its weights, for a model that is not read from its folder."""
    runtime = require("onnxruntime", "onnx", "an ONNX model")
    options = runtime.SessionOptions()
    options.log_severity_level = 4
    # Spinning between batches would take the core on which the last batch is being scored.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if external:
        contents = list(external.values())
        options.add_external_initializers_from_files_in_memory(list(external), contents, list(map(len, contents)))
    local = [name for name in runtime.get_available_providers() if name.startswith(("CUDA", "CPU"))]
    return runtime.InferenceSession(source, options, providers=local)


class Onnx(Model):
    most_rows = NETWORK_ROWS

    def __init__(self, wrapped: Any, output: str | None = None) -> None:
        super().__init__(wrapped)
        self.title = "ONNX model"
        self.path = Path(wrapped._model_path or "").absolute()
        declared = wrapped.get_inputs()
        self.slots = {slot.name: slot.shape[1:] for slot in declared}
        self.types = {slot.name: slot.type.removeprefix("tensor(").removesuffix(")") for slot in declared}
        self.names, self.width = slot_columns(self.slots)
        # An export that was not told otherwise takes only batches as long as its example.
        length = next(iter(declared[0].shape), None)
        self.length = length if isinstance(length, int) and length > 0 else None
        outputs = {slot.name: slot.type for slot in wrapped.get_outputs()}
        if output is not None and output not in outputs:
            raise InputError(f"the model has no output {output!r}; {suggestion(output, outputs)}")
        numeric = [name for name, kind in outputs.items() if "float" in kind or "double" in kind]
        others = [name for name in outputs if name not in numeric]
        if output is None and len(numeric or others) > 1:
            raise InputError(f"the model has the outputs {listing(outputs)}; choose one, as in model.onnx:NAME")
        self.output = output or (numeric or others)[0]
        self.labels = others[0] if len(others) == len(numeric) == 1 and output is None else None

    def __getstate__(self) -> dict[str, Any]:
        """A session cannot be pickled for a cluster, but it keeps what it was made from."""
        content = self.wrapped._model_bytes or self.path.read_bytes()
        external = {} if self.wrapped._model_bytes else _external_data(content, self.path.parent)
        return vars(self) | {"wrapped": (content, external)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, wrapped=open_session(*state["wrapped"]))

    def calls(self) -> dict[str, Callable[[Any], Any]]:
        labels = {LABELS: lambda batch: self._run(batch, str(self.labels))} if self.labels else {}
        return {UNKNOWN: lambda batch: self._run(batch, self.output), **labels}

    def feeds(self, inputs: Inputs) -> list[Feed]:
        fill = slot_feed(self.slots, inputs, by_column=self.names is not None)
        return [lambda batch: self.converted(fill(batch))]

    def converted(self, encoded: Any) -> Any:
        if not isinstance(encoded, Mapping):
            encoded = dict(zip(self.slots, encoded if isinstance(encoded, tuple) else [encoded], strict=True))
        return {name: _typed(name, as_numpy(encoded[name]), kind) for name, kind in self.types.items()}

    def _run(self, batch: dict[str, Array], output: str) -> Array:
        def run(arrays: dict[str, Array]) -> Array:
            (found,) = self.wrapped.run([output], arrays)
            if isinstance(found, list) and isinstance(found[0], dict):
                self.classes = list(found[0])
                found = [[row[name] for name in self.classes] for row in found]
            return np.asarray(found)

        return run(batch) if self.length is None else in_batches_of(self.length, run, batch)


def _external_data(content: bytes, folder: Path) -> dict[str, bytes]:
    """The files beside a model that hold its weights. Each is named in a protobuf entry with the key `location`."""
    entries = re.finditer(rb"\x0a\x08location\x12(?:([\x01-\x7f])|([\x80-\xff])([\x01-\x7f]))", content)
    lengths = {each.end(): ord(each[1]) if each[1] else ord(each[2]) - 128 + 128 * ord(each[3]) for each in entries}
    names = {content[start : start + length].decode(errors="replace") for start, length in lengths.items()}
    inside = (name for name in names if not Path(name).is_absolute() and ".." not in Path(name).parts)
    return {name: (folder / name).read_bytes() for name in inside if (folder / name).is_file()}


def _typed(name: str, values: Array, kind: str) -> Array:
    typed = values.astype(_TYPES.get(kind, kind), order="C", copy=False)
    if typed.dtype.kind in "iu" and not np.array_equal(typed, values):
        raise ValueError(f"its input {name} takes whole numbers ({kind}), not {values[typed != values][0]}")
    return typed
