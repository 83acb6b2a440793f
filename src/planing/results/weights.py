"""What `planing weights` did."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from rich.console import Group, RenderableType

from planing.data.sample import Note
from planing.results.rows import Closure
from planing.results.terminal import closure_text
from planing.results.text import as_text, bullets, command, table, text


@dataclass(frozen=True)
class ClassWeights:
    name: str
    events: int
    total_before: float
    total_after: float
    effective_before: float
    effective_after: float


@dataclass(frozen=True, repr=False)
class WeightsReport:
    variables: list[str]
    classes: list[ClassWeights]
    closure: Closure | None
    """None where a saved planer was applied."""
    unselected: int
    files: list[str]
    planer: str
    warnings: list[Note]

    def to_dict(self) -> dict[str, Any]:
        return {"format": 1, "kind": "weights", **asdict(self)}

    def __repr__(self) -> str:
        return as_text(self._report())

    def _report(self) -> RenderableType:
        return Group(*self._parts())

    def _parts(self) -> Iterator[RenderableType]:
        yield text(f"Weights that plane {', '.join(self.variables)}", "bold")
        if self.closure:
            yield text("Closure ") + closure_text(self.closure) + text(": the AUC from those variables should be 0.5.")
        yield table(
            ["class", "events", "total weight", "after", "effective events", "after"],
            (
                [
                    c.name,
                    f"{c.events:,}",
                    f"{c.total_before:.6g}",
                    f"{c.total_after:.6g}",
                    f"{c.effective_before:,.0f}",
                    f"{c.effective_after:,.0f}",
                ]
                for c in self.classes
            ),
        )
        yield text("")
        notes = [note.message for note in self.warnings]
        if self.unselected:
            notes.append(f"{self.unselected:,} rows do not pass the selection. They are kept, with 0 in both columns.")
        yield from bullets("Take note", notes)
        yield from bullets(
            "Written, with the columns planing_factor and planing_weight (train with this one)", self.files
        )
        if self.closure:
            yield text("For new events:")
            yield command(["planing", "weights", "FILES", "--planer", self.planer, "--out", "FOLDER"])
