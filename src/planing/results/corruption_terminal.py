"""A corruption study as a table, with bars, for a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.measure import Measurement

from planing.results.corruption import CorruptResult, CorruptRow
from planing.results.corruption_summary import metric_words, rounder
from planing.results.text import bullets, events_lines, hanging, page, table, text
from planing.runtime.errors import counted, listing

MOST_SHOWN = 40
_BAR_WIDTH = 16
_MODES = {
    "shuffle": "values from another row",
    "uniform": "values drawn evenly from each input's own",
    "constant": "one value on every row",
    "conditional": "values from a row that is alike in the other inputs",
}


def report(result: CorruptResult) -> RenderableType:
    notes = [note.message for note in result.warnings]
    return page([_study(result), bullets("Take note", notes), _scores(result), bullets("In short", result.summary)])


def shown_rows(result: CorruptResult) -> list[CorruptRow]:
    """A ranking is cut short; experiments that the user chose never are."""
    scrambled = [row for row in result.rows if row.role == "scramble"]
    hidden = {id(row) for row in scrambled[MOST_SHOWN:] if not result.options.get("scramble")}
    return [row for row in result.rows if id(row) not in hidden]


def _study(result: CorruptResult) -> Iterator[RenderableType]:
    classes = f", in the classes {listing(result.classes)}" if result.classes else ""
    mode = str(result.options.get("mode"))
    lines = [
        ("Model", f"{result.model}, giving {result.outputs}"),
        ("Events", f"{result.events:,}{classes}. The model must not have been trained on them."),
        ("Inputs", listing(result.inputs, 24)),
        *(("Block", f"{name} = {listing(members)}") for name, members in list(result.blocks.items())[:12]),
        *events_lines(result),
        ("Mode", f"{mode}: {_MODES.get(mode, '')}, {counted(result.options.get('repeats', 1), 'draw')}"),
    ]
    yield hanging(lines)


def _scores(result: CorruptResult) -> Iterator[RenderableType]:
    rows = shown_rows(result)
    with_error = rounder(result.rows)
    largest = max(row.drop for row in rows)
    lines: list[Sequence[RenderableType]] = []
    for row in rows:
        drop = "" if row.role == "clean" else with_error(row.drop, row.drop_error)
        name = text(row.corrupted, "bold" if row.role in ("clean", "trivial") else "")
        bar = _Bar(row.drop / largest if largest > 0 else 0)
        lines.append([name, with_error(row.score, row.error), drop, bar, f"{row.agreement:.3f}"])
    yield text("What does the model lose?", "bold")
    yield table(["corrupted", metric_words(result.metric), "drop", "", result.agreement], lines)
    if hidden := len(result.rows) - len(rows):
        yield text(f"The JSON result and to_frame() have {hidden:,} more inputs, with smaller drops.")
    meaning = {
        "agreement": "Agreement: the share of rows whose predicted class is unchanged.",
        "concordance": "Concordance: of the outputs with the clean ones, from 0 (unrelated) to 1 (equal).",
    }
    yield text("Drop: how much worse than clean. Brackets hold the error of the last digits.", "dim")
    yield text(meaning.get(result.agreement, ""), "dim")


class _Bar:
    def __init__(self, share: float) -> None:
        self.length = round(max(share, 0) * _BAR_WIDTH)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield text(("#" if options.ascii_only else "█") * self.length, "blue")

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(self.length, self.length)
