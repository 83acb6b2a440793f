"""A result as tables and sentences for a terminal. Users' text goes in as `Text`, never as markup."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from planing.results.rounding import with_error
from planing.results.rows import Closure, Row
from planing.results.summary import hint
from planing.runtime.errors import listing, printable
from planing.stats.verdict import EXPLAINED, REMAINS

if TYPE_CHECKING:
    from planing.results.result import PlaneResult

_VERDICT_STYLES = {EXPLAINED: "bold green", REMAINS: "bold blue"}


def as_text(result: "PlaneResult") -> str:
    page = io.StringIO()
    Console(file=page, width=100, color_system=None, force_jupyter=False).print(report(result))
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def report(result: "PlaneResult") -> RenderableType:
    sections = [
        _study(result),
        _checks(result),
        _aucs(result),
        _processes(result),
        _sculpting(result),
        bullets("Take note", [note.message for note in result.warnings]),
        bullets("In short", result.summary),
    ]
    blocks = [Group(*parts) for parts in map(list, sections) if parts]
    return Group(*(part for block in blocks for part in (block, Text())))


def text(content: str, style: str = "") -> Text:
    return Text(printable(content), style=style)


def table(headers: Sequence[str], lines: Iterable[Sequence[str | Text]]) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        grid.add_column(text(header), overflow="fold")
    for line in lines:
        grid.add_row(*(text(cell) if isinstance(cell, str) else cell for cell in line))
    return grid


def bullets(title: str, sentences: Sequence[str]) -> Iterator[RenderableType]:
    if sentences:
        yield text(title, "bold")
        yield _hanging(("-", sentence) for sentence in sentences)


def _hanging(lines: Iterable[tuple[str, str]]) -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for head, content in lines:
        grid.add_row(text(head, "bold"), text(content))
    return grid


def _study(result: "PlaneResult") -> Iterator[RenderableType]:
    events = {name: sum(part.events for part in result.yields if part.class_name == name) for name in result.classes}
    lines = [
        ("Classes", ", ".join(f"{name} ({count:,} events)" for name, count in events.items())),
        ("Inputs", listing(result.inputs, 24)),
    ]
    if result.left_out:
        lines.append(("Left out", listing((f"{name} ({why})" for name, why in result.left_out.items()), 12)))
    if where := result.options.get("where"):
        kept, rows = (sum(getattr(source, key) for source in result.sources) for key in ("kept", "rows"))
        lines.append(("Selection", f"{where} (keeps {kept:,} of {rows:,} rows)"))
    for name, settings in result.options.get("process", {}).items():
        if own := [f"{key} = {value}" for key, value in settings.items() if value not in (None, 1.0)]:
            lines.append(("Process", f"{name}: {'; '.join(own)}"))
    lines += [("Defined", f"{name} = {expression}") for name, expression in result.definitions.items()]
    yield _hanging(lines)


def _planed(result: "PlaneResult") -> list[Row]:
    return [row for row in result.rows if row.closure]


def closure_text(closure: Closure) -> Text:
    word = text("passed") if closure.passed else text("FAILED", "bold red")
    return word + f" {with_error(closure.auc, closure.error)}"


def _checks(result: "PlaneResult") -> Iterator[RenderableType]:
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


def _aucs(result: "PlaneResult") -> Iterator[RenderableType]:
    probes = list(result.rows[0].probes)
    # A saturation row with a reason only repeats an earlier one.
    rows = [row for row in result.rows if not (row.role == "saturation" and row.reason)]
    lines: list[list[str | Text]] = []
    for row in rows:
        aucs = [row.probes.get(name) for name in probes]
        cells = [with_error(probe.auc, probe.error) if probe else "" for probe in aucs]
        verdict = text(row.verdict or "", _VERDICT_STYLES.get(str(row.verdict), "bold yellow"))
        lines.append([text(row_title(row), "bold" if row.verdict else ""), *cells, verdict])
    yield text("How well can each probe tell the classes apart?", "bold")
    yield table(["trained on", *probes, "verdict"], lines)
    yield text("AUC: 0.5 is guessing, 1 is perfect. Brackets hold the error of the last digits.", "dim")
    if _planed(result):
        yield text("Planed: all inputs, weighted so that those variables no longer differ by class.", "dim")
    details = [(row, sentence) for row in rows for sentence in _details(row, len(result.classes))]
    if details:
        yield Text()
        yield _hanging(("-", f"{row_title(row)}: {sentence}") for row, sentence in details)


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
            aucs = [auc for entry in own if entry.against != part.class_name for auc in entry.auc.values()]
            best = max(aucs, key=lambda auc: auc.value, default=None)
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
