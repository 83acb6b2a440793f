"""Showing and saving a result."""

import json
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import Any

from rich.console import Console, RenderableType

from planing.data.sources import paths_in
from planing.results.base import Result


def check_outputs(
    kind: type[Result], outputs: Sequence[Path] | None, files: Sequence[str] = (), others: Sequence[str | None] = ()
) -> None:
    """Before the work, not after it."""
    inputs = [*(paths_in(files) if outputs else ()), *(Path(other) for other in others if other)]
    for path in outputs or ():
        kind.check_output(path, inputs)


def quiet_stdout() -> AbstractContextManager[Any]:
    """What a user's model prints must not mix with the result."""
    return redirect_stdout(sys.stderr)


def show(content: dict[str, Any] | RenderableType) -> None:
    if isinstance(content, dict):
        print(json.dumps(content, allow_nan=False))
        return
    console = Console(highlight=False)
    # Off a terminal Rich assumes 80 columns, and on a wide one sentences would be hard to read.
    console.width = min(console.width, 110) if console.is_terminal else 100
    console.print(content)


def deliver(result: Result, outputs: Sequence[Path] | None, *, as_json: bool) -> None:
    try:
        for path in outputs or ():
            result.save(path)
    finally:
        # A full disk must not lose the result, nor a closed pipe the files.
        show(result.to_dict() if as_json else result._report())
