"""What every kind of result can do: print itself, and be stored."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from planing.data.formats.opening import locate
from planing.data.sample import Source
from planing.runtime.errors import InputError, listing
from planing.runtime.files import atomic_write, check_writable

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from rich.console import RenderableType

FORMAT = 1
FIGURES = (".png", ".pdf", ".svg")


@dataclass(frozen=True, repr=False)
class Result:
    kind: ClassVar[str]
    extensions: ClassVar[tuple[str, ...]] = (".json", ".txt")

    def to_dict(self) -> dict[str, Any]:
        """The whole result, as strict JSON's types."""
        return {"format": FORMAT, "kind": self.kind, **asdict(self)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result as ``.json``, which :func:`planing.load` reads, or its report as ``.txt``.

        A result that has a chart also writes ``.png``, ``.pdf`` and ``.svg``.
        """
        path = Path(path)
        self.check_output(path, self._input_paths())
        suffix = path.suffix.lower()
        with atomic_write(path) as scratch:
            if suffix in FIGURES:
                self._figure().savefig(scratch, format=suffix[1:], dpi=150)
            else:
                content = json.dumps(self.to_dict(), allow_nan=False) if suffix == ".json" else str(self)
                scratch.write_text(content + "\n", encoding="utf-8")

    @classmethod
    def check_output(cls, path: Path, inputs: Iterable[Path]) -> None:
        check_writable(path, inputs)
        if path.suffix.lower() not in cls.extensions:
            raise InputError(
                f"cannot write a result as {path.name!r}; end the name in one of {listing(cls.extensions)}"
            )

    def __repr__(self) -> str:
        from planing.results.text import as_text

        return as_text(self._report())

    def _report(self) -> "RenderableType":
        raise NotImplementedError

    def _figure(self) -> "Figure":
        raise NotImplementedError

    def _input_paths(self) -> list[Path]:
        raise NotImplementedError


def source_paths(sources: Iterable[Source]) -> list[Path]:
    return [locate(name).path for source in sources for name in (source.name, *source.friends)]
