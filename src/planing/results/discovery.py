"""The result of a discovery. Fields are stored under these names; docs/formats.md describes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text

from planing.results import terminal
from planing.results.result import PlaneResult
from planing.results.rounding import with_error
from planing.results.rows import Row
from planing.results.summary import spoken, used_and_unused
from planing.results.text import bullets, page, table, text
from planing.runtime.errors import printable
from planing.stats.verdict import EXPLAINED, REMAINS

NOTHING_REMAINS, NOTHING_HELPS, BUDGET, NO_OVERLAP_LEFT = "nothing remains", "nothing helps", "budget", "no overlap"

_STOPS = {
    NOTHING_REMAINS: "The search stopped because it found nothing more.",
    NOTHING_HELPS: "The search stopped because no candidate lowered what was left; add your own with --candidates.",
    BUDGET: "The search stopped at its limit on time or variables; raise --budget or --variables to go on.",
    NO_OVERLAP_LEFT: "The search stopped because those variables all but separate the classes.",
}


@dataclass(frozen=True)
class Variable:
    name: str
    expression: str


@dataclass(frozen=True)
class RunnerUp:
    expression: str
    bits: float
    auc: float | None
    error: float | None
    equivalent: bool = False


@dataclass(frozen=True)
class Step:
    """As the search saw it, on its own events."""

    expressions: list[str]
    bits: float
    auc: float | None
    error: float | None
    runners_up: list[RunnerUp]


@dataclass(frozen=True, repr=False)
class DiscoverResult(PlaneResult):
    """What :func:`planing.discover` found. Printing it gives the terminal report.

    It is a :class:`PlaneResult` for the variables in ``found``, with the search's path beside it.
    """

    kind: ClassVar[str] = "discover"

    found: list[Variable] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    stopped: str = ""
    screened: int = 0
    held_out_events: int = 0
    command: str = ""

    def _report(self) -> RenderableType:
        notes = [note.message for note in self.warnings]
        held_out = text(f"These figures are for {self.held_out_events:,} events that the search never saw.", "dim")
        return page(
            [
                terminal.study_lines(self),
                self._path(),
                terminal.checks(self),
                [*terminal.aucs(self), held_out],
                bullets("Take note", notes),
                bullets("In short", self.summary),
                self._command(),
            ]
        )

    def _path(self) -> Iterator[RenderableType]:
        if not self.steps:
            return
        names = {each.expression: each.name for each in self.found}
        lines: list[list[RenderableType]] = []
        for step in self.steps:
            title = ", ".join(names.get(expression, "dropped") for expression in step.expressions)
            cells = [title, ", ".join(step.expressions), f"{step.bits:.4f}", with_error(step.auc, step.error)]
            lines.append([text(cell, "bold") for cell in cells])
            for other in step.runners_up:
                figures = (
                    ["equivalent", ""]
                    if other.equivalent
                    else [f"{other.bits:.4f}", with_error(other.auc, other.error)]
                )
                lines.append(["", f"  {other.expression}", *figures])
        yield text(f"The search's path, through {self.screened:,} candidates", "bold")
        yield table(["name", "formula, and runners-up", "bits", "AUC left"], lines)
        yield text(
            "Bits: what it tells of the class, once those before it are planed. Only the best are planed.", "dim"
        )

    def _command(self) -> Iterator[RenderableType]:
        if self.found:
            yield text("To plane them on all the events", "bold")
            yield Text(printable(self.command), no_wrap=True, overflow="ignore")


def summarise(rows: Sequence[Row], found: Sequence[Variable], stopped: str, dropped: Sequence[str]) -> list[str]:
    first, last = rows[0], rows[-1]
    start, end = (with_error((row.frozen or row.best).auc, (row.frozen or row.best).error) for row in (first, last))
    subject = "Your model" if first.frozen else "The best probe"
    formulas = spoken([f"{each.name} = {each.expression}" for each in found])
    sentences = [f"Found {formulas}." if found else "No variable was found."]
    if last is first:
        sentences.append(f"{subject} has AUC {start}.")
    else:
        own = last.frozen or last
        verdicts = {EXPLAINED: "Nothing is left.", REMAINS: "Something is still left."}
        sentences.append(
            f"{subject} falls from AUC {start} to {end}. {verdicts.get(str(own.verdict), '')} {own.reason}".replace(
                "  ", " "
            )
        )
    if dropped:
        sentences.append(f"Later variables made {spoken(dropped)} needless.")
    sentences.append(_STOPS[stopped])
    if last.frozen and last is not first:
        retrained = max(
            (probe for name, probe in last.probes.items() if name != "model"), key=lambda probe: probe.auc or 0
        )
        sentences += [
            *used_and_unused([last], explain=False),
            f"A retrained probe still reaches {with_error(retrained.auc, retrained.error)}.",
        ]
    return sentences
