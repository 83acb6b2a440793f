"""The options that describe the user's own classifier to `plane` and `discover`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from planing.analyses.corrupt_rows import is_several_inputs
from planing.analyses.recording import as_option
from planing.data.containers import Cells
from planing.data.loading import Request, as_definitions
from planing.data.selection import Names, as_names
from planing.data.sources import Process
from planing.data.syntax import mentioned
from planing.models.base import KINDS
from planing.runtime.errors import InputError, listing, require_choice

_CELL = re.compile(r"\w+\[[\d,]+\]")
_DESCRIBING = ("model_inputs", "outputs", "classes", "encode", "batch_size", "missing")


@dataclass(frozen=True)
class GivenModel:
    model: Any
    model_inputs: Names
    outputs: str | None
    classes: Any
    encode: Any
    batch_size: int | None
    missing: float | None
    trust: bool

    def check(self, *, has_score: bool) -> None:
        if self.model is not None and has_score:
            raise InputError("--model and --score both give the probe 'model'; leave one out")
        given = [f"--{name.replace('_', '-')}" for name in _DESCRIBING if getattr(self, name) is not None]
        if self.model is None and given:
            raise InputError(f"there is no model for {listing(given)} to describe; give it with --model")
        if self.outputs is not None:
            require_choice("--outputs", self.outputs, KINDS)

    def as_tables(self, data: Any, request: Request, variables: Names) -> Any:
        """The data, with each cell of a network's several inputs as a column that the probes can see."""
        if self.model is None:
            return data
        written = [request.label, request.weight, request.group, *as_definitions(request.define).values()]
        written += [*as_names(variables), *(request.where if isinstance(request.where, list) else [request.where])]
        texts = (_CELL.sub("0", text) for text in written if isinstance(text, str))
        lists = {name for text in texts for name in mentioned(text)}

        def flattened(source: Any) -> Any:
            if isinstance(source, Process):
                return replace(source, source=flattened(source.source))
            if isinstance(source, list) and all(isinstance(each, Mapping | Process) for each in source):
                return list(map(flattened, source))
            return Cells(source, lists) if Cells.suits(source) else source

        is_table = isinstance(request.label, str) and isinstance(data, Mapping) and Cells.suits(data)
        if is_several_inputs(data, request.label, None) or (is_table and any(v.ndim == 1 for v in data.values())):
            return Process(flattened(data))
        return {name: flattened(each) for name, each in data.items()} if isinstance(data, dict) else flattened(data)

    def stored_options(self, title: str | None, inputs: list[str] | None) -> dict[str, Any]:
        own = {name: as_option(getattr(self, name)) for name in ("outputs", "encode", "batch_size", "missing")}
        return {"model": title, "model_inputs": inputs, "classes": as_names(self.classes, positions=False), **own}
