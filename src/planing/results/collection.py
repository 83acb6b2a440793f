"""Several results that belong to one study."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from planing.results.base import FIGURES, FORMAT, Result
from planing.results.corruption import CorruptResult
from planing.results.result import PlaneResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from rich.console import RenderableType


@dataclass(frozen=True, repr=False)
class Collection(Result):
    kind: ClassVar[str] = "collection"
    extensions: ClassVar[tuple[str, ...]] = (*Result.extensions, *FIGURES)

    results: dict[str, CorruptResult | PlaneResult]

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, "kind": self.kind, "results": {n: r.to_dict() for n, r in self.results.items()}}

    def _report(self) -> "RenderableType":
        from rich.console import Group
        from rich.rule import Rule

        from planing.results.text import text

        return Group(*(part for name, result in self.results.items() for part in (Rule(text(name)), result._report())))

    def _figure(self) -> "Figure":
        from planing.results.charts import corruption_figure

        return corruption_figure({name: r for name, r in self.results.items() if isinstance(r, CorruptResult)})

    def _input_paths(self) -> list[Path]:
        return [path for result in self.results.values() for path in result._input_paths()]
