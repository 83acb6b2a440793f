"""What `planing weights` did. Fields are stored under these names; docs/formats.md describes them."""

import shlex
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from planing.data.sample import Note, Source
from planing.results import trust
from planing.results.base import Result, source_paths
from planing.results.document import (
    Aside,
    Block,
    Command,
    Document,
    Part,
    Picture,
    Section,
    Styled,
    Table,
    answer,
    listed,
    take_note,
    to_reproduce,
)
from planing.results.rounding import with_error
from planing.results.rows import Closure, Coverage, Histogram
from planing.results.summary import spoken


@dataclass(frozen=True)
class ClassWeights:
    name: str
    events: int
    total_before: float
    total_after: float
    effective_before: float
    effective_after: float


@dataclass(frozen=True, repr=False)
class WeightsReport(Result):
    kind: ClassVar[str] = "weights"

    variables: list[str]
    classes: list[ClassWeights]
    closure: Closure | None
    """None where a saved planer was applied."""
    unselected: int
    files: list[str]
    planer: str
    warnings: list[Note]
    before: dict[str, Histogram] = field(default_factory=dict)
    after: dict[str, Histogram] = field(default_factory=dict)
    weight_distribution: Histogram | None = None
    coverage: dict[str, Coverage] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)
    reproduce: str = field(default="", compare=False)

    def _records(self) -> list[dict[str, Any]]:
        return list(map(asdict, self.classes))

    def _input_paths(self) -> list[Path]:
        return [*source_paths(self.sources), *map(Path, (*self.files, self.planer))]

    def _document(self) -> Document:
        unselected = f"{self.unselected:,} rows do not pass the selection. They are kept, with 0 in both columns."
        again = shlex.join(["planing", "weights", "FILES", "--planer", self.planer, "--out", "FOLDER"])
        written = "Written, with the columns planing_factor and planing_weight (train with this one)"
        sections = [
            self._checks(),
            trust.region([self.coverage]),
            self._totals(),
            take_note(self.warnings, [unselected] * bool(self.unselected)),
            answer([self._summary()]),
            listed(Part.NUMBERS, written, self.files),
            to_reproduce(self.reproduce, {}),
            Section(Part.COMMAND, "For new events", [Command(again)] if self.closure else []),
        ]
        return Document(f"Weights that plane {', '.join(self.variables)}", sections, self._pictures)

    def _summary(self) -> str:
        fewest = min(self.classes, key=lambda each: each.effective_after)
        verb = "are meant to give" if self.closure is None else "give" if self.closure.passed else "fail to give"
        return (
            f"The weights {verb} {spoken(self.variables)} one distribution in every class. Class {fewest.name} has "
            f"{fewest.effective_after:,.0f} effective events after planing, and had {fewest.effective_before:,.0f}."
        )

    def _checks(self) -> Section:
        blocks: list[Block] = [Aside("A saved planer was applied, so closure was not checked on these events.")]
        if self.closure:
            auc, has_passed = with_error(self.closure.auc, self.closure.error), self.closure.passed
            auc += f": {self.closure.region.described}" if self.closure.region else ""
            outcome = (
                Styled(f"Closure passed {auc}.", "good") if has_passed else Styled(f"Closure FAILED {auc}.", "bad")
            )
            blocks = [outcome, trust.CLOSURE_ASIDE]
        return Section(Part.TRUST, "Can it be trusted?", blocks)

    def _totals(self) -> Section:
        lines = [
            [
                each.name,
                f"{each.events:,}",
                *(f"{total:.6g}" for total in (each.total_before, each.total_after)),
                *(f"{count:,.0f}" for count in (each.effective_before, each.effective_after)),
            ]
            for each in self.classes
        ]
        table = Table(["class", "events", "total weight", "after", "effective events", "after"], lines)
        return Section(Part.NUMBERS, "Each class, before and after planing", [table])

    def _pictures(self) -> list[Picture]:
        from planing.results.plots.distributions import distribution_pictures, factors_picture

        return [
            *distribution_pictures({"before planing": self.before, "after planing": self.after}, self.variables),
            *factors_picture({"": self.weight_distribution} if self.weight_distribution else {}),
        ]
