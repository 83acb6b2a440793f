"""A planing study as tables and sentences for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from planing.results.rounding import with_error
from planing.results.rows import Closure, Row
from planing.results.summary import hint
from planing.results.text import bullets, events_lines, hanging, page, table, text
from planing.runtime.errors import listing
from planing.stats.verdict import EXPLAINED, REMAINS

if TYPE_CHECKING:
    from planing.results.result import PlaneResult

_VERDICT_STYLES = {EXPLAINED: "bold green", REMAINS: "bold blue"}


def report(result: "PlaneResult") -> RenderableType:
    sections = [
        study_lines(result),
        checks(result),
        aucs(result),
        _processes(result),
        _sculpting(result),
        bullets("Take note", [note.message for note in result.warnings]),
        bullets("In short", result.summary),
    ]
    return page(sections)


def study_lines(result: "PlaneResult") -> Iterator[RenderableType]:
    events = {name: sum(part.events for part in result.yields if part.class_name == name) for name in result.classes}
    lines = [
        ("Classes", ", ".join(f"{name} ({count:,} events)" for name, count in events.items())),
        ("Inputs", listing(result.inputs, 24)),
    ]
    if model := result.options.get("model"):
        lines.append(("Model", f"{model}, given {listing(result.options['model_inputs'], 12)} in that order"))
    yield hanging([*lines, *events_lines(result)])


def _planed(result: "PlaneResult") -> list[Row]:
    return [row for row in result.rows if row.closure]


def closure_text(closure: Closure) -> Text:
    word = text("passed") if closure.passed else text("FAILED", "bold red")
    return word + f" {with_error(closure.auc, closure.error)}"


def checks(result: "PlaneResult") -> Iterator[RenderableType]:
    lines = []
    for row in _planed(result):
        assert row.closure
        fewest = min(row.effective_events, key=row.effective_events.__getitem__)
        left = f"{row.effective_events[fewest]:,.0f} ({row.effective_fraction[fewest]:.1%}) in class {fewest}"
        lines.append((", ".join(row.variables), closure_text(row.closure), left))
    if lines:
        yield text("Can the weights be trusted?", "bold")
        yield table(["planed in", "closure", "fewest effective events"], lines)
        yield text("Closure: the AUC from the planed variables after planing. It should be 0.5.", "dim")


def row_title(row: Row) -> str:
    names = ", ".join(row.variables)
    titles = {"baseline": "all inputs", "saturation": f"inputs plus {names}", "alone": f"{names} alone"}
    return titles.get(row.role, f"planed in {names}")


def aucs(result: "PlaneResult") -> Iterator[RenderableType]:
    probes = list(result.rows[0].probes)
    # A saturation row with a reason only repeats an earlier one.
    rows = [row for row in result.rows if not (row.role == "saturation" and row.reason)]
    has_both = len(probes) > 1 and any(row.frozen and row.frozen.verdict for row in rows)
    lines: list[list[str | Text]] = []
    for row in rows:
        found = [row.probes.get(name) for name in probes]
        cells = [with_error(probe.auc, probe.error) if probe else "" for probe in found]
        verdicts = [row.verdict, row.frozen.verdict if row.frozen else None] if has_both else [row.verdict]
        if probes == ["model"] and row.frozen:
            verdicts = [row.frozen.verdict]
        words = [text(word or "", _VERDICT_STYLES.get(str(word), "bold yellow")) for word in verdicts]
        lines.append([text(row_title(row), "bold" if row.verdict else ""), *cells, *words])
    yield text("How well can each probe tell the classes apart?", "bold")
    yield table(["trained on", *probes, *(["in the data", "in the model"] if has_both else ["verdict"])], lines)
    yield text("AUC: 0.5 is guessing, 1 is perfect. Brackets hold the error of the last digits.", "dim")
    if _planed(result):
        yield text("Planed: all inputs, weighted so that those variables no longer differ by class.", "dim")
    if result.rows[0].frozen:
        yield text("Your model is never retrained: it shows what is used, and the others what is available.", "dim")
    details = [(row, sentence) for row in rows for sentence in _details(row, len(result.classes))]
    if details:
        yield Text()
        yield hanging(("-", f"{row_title(row)}: {sentence}") for row, sentence in details)


def _details(row: Row, classes: int) -> Iterator[str]:
    if classes > 2 and row.best.pairs and row.role in ("baseline", "planed"):
        yield f"the most separable pair is {' and '.join(row.best.pair)}."
    if row.role == "each" and row.verdict != REMAINS and row.reason:
        yield row.reason
    if row.role == "planed" and (found := hint(row)):
        favoured = row.probes["linear"].pair[1]
        yield f"the linear score for class {favoured} follows {found[0]} (correlation {found[1]:+.2f})."


def _processes(result: "PlaneResult") -> Iterator[RenderableType]:
    if len(result.yields) <= len(result.classes):
        return
    rows = [row for row in result.rows if row.processes]
    lines = []
    for part in result.yields:
        line = [part.process, part.class_name, f"{part.events:,}", f"{part.total:.4g} ± {part.error:.2g}"]
        for row in rows:
            own = [entry for entry in row.processes if entry.process == part.process]
            found = [auc for entry in own if entry.against != part.class_name for auc in entry.auc.values()]
            best = max(found, key=lambda auc: auc.value, default=None)
            line.append(with_error(best.value, best.error) if best else "-")
        lines.append(line)
    yield text("Processes", "bold")
    yield table(["process", "class", "events", "yield", *map(row_title, rows)], lines)
    if rows:
        yield text("The best probe's AUC for that process, planed on its own against another class.", "dim")


def _sculpting(result: "PlaneResult") -> Iterator[RenderableType]:
    if not result.sculpting:
        return

    def number(value: float | None) -> str:
        return "-" if value is None else f"{value:.2f}"

    lines = []
    for entry in result.sculpting:
        distances = [f"{number(a)} ({number(b)})" for a, b in zip(entry.distances, entry.noise, strict=True)]
        lines.append([entry.variable, entry.class_name, number(entry.distance_correlation), *distances[1::2]])
    cuts = [f"keep {efficiency:.0%}" for efficiency in result.sculpting[0].efficiencies[1::2]]
    yield text("How does a cut on your score sculpt each variable?", "bold")
    yield table(["variable", "class", "dCor", *cuts], lines)
    yield text(
        "Jensen-Shannon distance between passing and failing events, from 0 (no sculpting) to 1; in brackets, "
        "what chance alone gives. dCor: distance correlation with the score.",
        "dim",
    )
