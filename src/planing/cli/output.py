"""Showing and saving a result."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console, RenderableType

from planing.data.sources import find_parts, paths_of
from planing.results.result import PlaneResult, check_output
from planing.results.terminal import report


def check_outputs(outputs: Sequence[Path] | None, files: Sequence[str] = (), *, labelled: bool = False) -> None:
    """Before the work, not after it."""
    inputs = paths_of(find_parts(list(files), labelled=labelled)) if files else []
    for path in outputs or ():
        check_output(path, inputs)


def show(content: dict[str, Any] | RenderableType) -> None:
    if isinstance(content, dict):
        print(json.dumps(content, allow_nan=False))
        return
    console = Console(highlight=False)
    # Off a terminal Rich assumes 80 columns, and on a wide one sentences would be hard to read.
    console.width = min(console.width, 110) if console.is_terminal else 100
    console.print(content)


def deliver(result: PlaneResult, outputs: Sequence[Path] | None, *, as_json: bool) -> None:
    try:
        for path in outputs or ():
            result.save(path)
    finally:
        # A full disk must not lose the result, nor a closed pipe the files.
        show(result.to_dict() if as_json else report(result))
