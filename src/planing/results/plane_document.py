"""A planing study as tables and sentences."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from planing.results import trust
from planing.results.about import beside_published, events_lines, the_study
from planing.results.document import (
    Aside,
    Block,
    Cell,
    Document,
    Mark,
    Part,
    Section,
    Sentences,
    Styled,
    Table,
    Tone,
    answer,
    take_note,
    to_reproduce,
)
from planing.results.rounding import with_error
from planing.results.rows import Row
from planing.results.summary import hint, row_title, spoken
from planing.runtime.errors import listing
from planing.stats.verdict import EXPLAINED, REMAINS

if TYPE_CHECKING:
    from planing.results.result import PlaneResult

_TONES: dict[str, Tone] = {EXPLAINED: "good", REMAINS: "info"}
_AUC_ASIDE = Aside("AUC: 0.5 is guessing, 1 is perfect. Brackets hold the error of the last digits.")
_MOST_MARKED, _LONGEST_MARKED = 3, 12


def document(result: PlaneResult) -> Document:
    sections = [
        study(result),
        *checks(result),
        aucs(result),
        _processes(result),
        _sculpting(result),
        take_note(result.warnings),
        *beside_published(result.published),
        answer(result.summary),
        to_reproduce(result.reproduce, result.versions),
    ]
    tables = [paper_table(result), _processes(result), _sculpting(result)]
    return Document(f"Planing {versus(result)}", sections, result._pictures, tables)


def versus(result: PlaneResult, word: str = "against") -> str:
    names = [name if name[:1].isalpha() else f"class {name}" for name in result.classes]
    return f" {word} ".join(names) if len(names) == 2 else f"{len(names)} classes"


def study(result: PlaneResult) -> Section:
    events = {name: sum(part.events for part in result.yields if part.class_name == name) for name in result.classes}
    lines = [
        ("Classes", ", ".join(f"{name} ({count:,} events)" for name, count in events.items())),
        ("Inputs", listing(result.inputs, 24)),
    ]
    if model := result.options.get("model"):
        lines.append(("Model", f"{model}, given {listing(result.options['model_inputs'], 12)} in that order"))
    return the_study([*lines, *events_lines(result)])


def checks(result: PlaneResult) -> list[Section]:
    return [trust.checks(result.rows), trust.region([row.coverage for row in result._steps()])]


def aucs(result: PlaneResult, *asides: Aside) -> Section:
    rows = _distinct_rows(result)
    figures = _figures(result)
    titles = [Styled(row_title(row)) if row.verdict else row_title(row) for row in rows]
    lines = [[title, *line] for title, line in zip(titles, figures.lines, strict=True)]
    blocks: list[Block] = [Table(["trained on", *figures.headers], lines), _AUC_ASIDE]
    if any(row.closure for row in rows):
        blocks.append(Aside("Planed: all inputs, weighted so that those variables no longer differ by class."))
    if result.rows[0].frozen:
        blocks.append(Aside("Your model is never retrained: it shows what is used, and the others what is available."))
    details = [f"{row_title(row)}: {sentence}" for row in rows for sentence in _details(row, len(result.classes))]
    blocks += [*asides, *[Sentences(details)] * bool(details)]
    return Section(Part.NUMBERS, "How well can each probe tell the classes apart?", blocks)


def paper_table(result: PlaneResult, *asides: Aside) -> Section:
    """As Chang, Cohen and Ostdiek lay it out: what the probes were given, what was planed, and the AUCs."""
    rows, figures = _distinct_rows(result), _figures(result)
    given = [row.variables if row.role in ("saturation", "alone") else [] for row in rows]
    extra = list(dict.fromkeys(name for names in given for name in names))
    is_marked = len(extra) <= _MOST_MARKED and all(len(name) <= _LONGEST_MARKED for name in extra)
    lines = []
    for row, names, line in zip(rows, given, figures.lines, strict=True):
        marks: list[Cell] = [Mark(name in names) for name in extra] if is_marked else [", ".join(names) or Mark(False)]
        planed: Cell = ", ".join(row.variables) if row.closure else Mark(False)
        lines.append([Mark(row.role != "alone"), *marks, planed, *line])
    probes = result.rows[0].probes
    named = [f"{header} AUC" if header in probes else header for header in figures.headers]
    table = Table(["inputs", *(extra if is_marked else ["variables"]), "planed", *named], lines)
    limits = [_limit(row) for row in rows if row.limit is not None and row.verdict != REMAINS]
    failed = [f"Take care: {'; '.join(failures)}." for failures in [trust.failures(result.rows)] if failures]
    pairs = ["Each AUC is that of the most separable pair of classes."] * (len(result.classes) > 2)
    scope = "A verdict holds for these probes, and where the classes overlap."
    used = {name for row in rows for name in row.variables}
    defined = [f"{name} = {text}." for name, text in result.definitions.items() if name in used]
    notes = map(
        Aside,
        [*defined[:6], "Brackets hold the standard error of the last digits.", *pairs, scope, *limits[:3], *failed],
    )
    return Section(Part.NUMBERS, f"The inputs are {listing(result.inputs)}", [table, *asides, *notes])


def _limit(row: Row) -> str:
    unseen = row.caveat or (row.unseen and f"no probe saw {listing(row.unseen, 4)}")
    return f"Planed in {spoken(row.variables)}, the 95% limit is {row.limit:.3f}{f'; {unseen}' if unseen else ''}."


def _distinct_rows(result: PlaneResult) -> list[Row]:
    """A saturation row with a reason only repeats an earlier one."""
    return [row for row in result.rows if not (row.role == "saturation" and row.reason)]


def _figures(result: PlaneResult) -> Table:
    probes, rows = list(result.rows[0].probes), _distinct_rows(result)
    has_both = len(probes) > 1 and any(row.frozen and row.frozen.verdict for row in rows)
    lines: list[list[Cell]] = []
    for row in rows:
        found = [row.shown.get(name) for name in probes]
        cells = [with_error(probe.auc, probe.error) if probe else "" for probe in found]
        verdicts = [row.verdict, row.frozen.verdict if row.frozen else None] if has_both else [row.verdict]
        if probes == ["model"] and row.frozen:
            verdicts = [row.frozen.verdict]
        lines.append([*cells, *(Styled(word or "", _TONES.get(str(word), "caution")) for word in verdicts)])
    return Table([*probes, *(["in the data", "in the model"] if has_both else ["verdict"])], lines)


def _details(row: Row, classes: int) -> Iterator[str]:
    if classes > 2 and row.best.pairs and row.role in ("baseline", "planed"):
        yield f"the most separable pair is {' and '.join(row.best.pair)}."
    if row.role == "each" and row.verdict != REMAINS and row.reason:
        yield row.reason
    if row.role == "planed" and (found := hint(row)):
        favoured = row.probes["linear"].pair[1]
        yield f"the linear score for class {favoured} follows {found[0]} (correlation {found[1]:+.2f})."


def _processes(result: PlaneResult) -> Section:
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
    blocks: list[Block] = [Table(["process", "class", "events", "yield", *map(row_title, rows)], lines)]
    if rows:
        blocks.append(Aside("The best probe's AUC for that process, planed on its own against another class."))
    return Section(Part.NUMBERS, "Processes", blocks if len(result.yields) > len(result.classes) else [])


def _sculpting(result: PlaneResult) -> Section:
    title = "How does a cut on your score sculpt each variable?"
    if not result.sculpting:
        return Section(Part.NUMBERS, title, [])

    def number(value: float | None) -> str:
        return "-" if value is None else f"{value:.2f}"

    lines = []
    for entry in result.sculpting:
        distances = [f"{number(a)} ({number(b)})" for a, b in zip(entry.distances, entry.noise, strict=True)]
        lines.append([entry.variable, entry.class_name, number(entry.distance_correlation), *distances[1::2]])
    cuts = [f"keep {efficiency:.0%}" for efficiency in result.sculpting[0].efficiencies[1::2]]
    meaning = Aside(
        "Jensen-Shannon distance between passing and failing events, from 0 (no sculpting) to 1; in brackets, "
        "what chance alone gives. dCor: distance correlation with the score."
    )
    return Section(Part.NUMBERS, title, [Table(["variable", "class", "dCor", *cuts], lines), meaning])
