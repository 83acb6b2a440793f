"""The result of a discovery. Fields are stored under these names; docs/formats.md describes them."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from planing.results import plane_document
from planing.results.document import (
    Aside,
    Block,
    Cell,
    Command,
    Document,
    Formula,
    Part,
    Picture,
    Section,
    Styled,
    Table,
    answer,
    take_note,
    to_reproduce,
)
from planing.results.result import PlaneResult
from planing.results.rounding import with_error
from planing.results.rows import Row
from planing.results.summary import share_sentence, spoken, used_and_unused
from planing.runtime.errors import InputError
from planing.stats.verdict import EXPLAINED, REMAINS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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

    def plot_path(self, ax: Axes | None = None) -> Axes:
        """Each step's formula and its closest runners-up, by what they tell of the class."""
        from planing.results.plots import discovery, style

        if not self.steps:
            raise InputError("the search took no step, so it has no path; plot() shows the AUCs")
        return discovery.path(style.axes_or_new(ax, (7, discovery.path_height(self.steps))), self.steps)

    def _records(self) -> list[dict[str, Any]]:
        formulas = {each.name: each.expression for each in self.found}
        expressions = [[formulas.get(name, name) for name in row.variables] for row in self.rows for _ in row.probes]
        return [
            record | {"expressions": "; ".join(texts)}
            for record, texts in zip(super()._records(), expressions, strict=True)
        ]

    def _document(self) -> Document:
        held_out = Aside(f"These figures are for {self.held_out_events:,} events that the search never saw.")
        sections = [
            plane_document.study(self),
            self._path(),
            *plane_document.checks(self),
            plane_document.aucs(self, held_out),
            take_note(self.warnings),
            answer(self.summary),
            to_reproduce(self.reproduce, self.versions),
            Section(Part.COMMAND, "To plane them on all the events", [Command(self.command)] if self.found else []),
        ]
        title = f"The variables that separate {plane_document.versus(self, 'from')}"
        return Document(title, sections, self._pictures, [plane_document.paper_table(self, held_out), self._path()])

    def _pictures(self) -> list[Picture]:
        from planing.results.plots.discovery import path, path_height

        caption = "The search's path, on its own events: each step's formula, and in thin bars its closest runners-up."
        own = Picture("path", caption, [functools.partial(path, steps=self.steps)], path_height(self.steps))
        return [*[own] * bool(self.steps), *super()._pictures()]

    def _path(self) -> Section:
        names = {each.expression: each.name for each in self.found}
        lines: list[list[Cell]] = []
        for step in self.steps:
            title = ", ".join(names.get(expression, "dropped") for expression in step.expressions)
            figures = [f"{step.bits:.4f}", with_error(step.auc, step.error)]
            lines.append([Styled(title), Formula(step.expressions), *map(Styled, figures)])
            for other in step.runners_up:
                figures = [f"{other.bits:.4f}", with_error(other.auc, other.error)]
                formula = Formula([other.expression], is_minor=True)
                lines.append(["", formula, *(["equivalent", ""] if other.equivalent else figures)])
        blocks: list[Block] = [
            Table(["name", "formula, and runners-up", "bits", "AUC left"], lines),
            Aside("Bits: what it tells of the class, once those before it are planed. Only the best are planed."),
        ]
        title = f"The search's path, through {self.screened:,} candidates"
        return Section(Part.NUMBERS, title, blocks if lines else [])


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
        sentences[-1:] = filter(None, [None if last.frozen else share_sentence(last), sentences[-1]])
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
