"""A corruption study as tables and sentences."""

from typing import TYPE_CHECKING

from planing.results.about import events_lines, the_study
from planing.results.corruption_summary import BELOW_A_PROBE, Rounder, has_lead, metric_words, rounder
from planing.results.document import (
    Aside,
    Bar,
    Block,
    Cell,
    Document,
    Part,
    Section,
    Styled,
    Table,
    answer,
    take_note,
    to_reproduce,
)
from planing.runtime.errors import counted, listing

if TYPE_CHECKING:
    from planing.results.corruption import CorruptResult, CorruptRow

_MOST_SHOWN = 40
_MODES = {
    "shuffle": "values from another row",
    "uniform": "values drawn evenly from each input's own",
    "constant": "one value on every row",
    "conditional": "values from a row that is alike in the other inputs",
}
_MEANINGS = {
    "agreement": "Agreement: the share of rows whose predicted class is unchanged.",
    "concordance": "Concordance: of the outputs with the clean ones, from 0 (unrelated) to 1 (equal).",
}


def document(result: CorruptResult) -> Document:
    sections = [
        _study(result),
        _checks(result),
        take_note(result.warnings),
        _scores(result),
        answer(result.summary),
        to_reproduce(result.reproduce, result.versions),
    ]
    return Document(f"Corrupting the inputs of {result.model}", sections, result._pictures)


def _study(result: CorruptResult) -> Section:
    classes = f", in the classes {listing(result.classes)}" if result.classes else ""
    mode = str(result.options.get("mode"))
    return the_study(
        [
            ("Model", f"{result.model}, giving {result.outputs}"),
            ("Events", f"{result.events:,}{classes}. The model must not have been trained on them."),
            ("Inputs", listing(result.inputs, 24)),
            *(("Block", f"{name} = {listing(members)}") for name, members in list(result.blocks.items())[:12]),
            *events_lines(result),
            ("Mode", f"{mode}: {_MODES.get(mode, '')}, {counted(result.options.get('repeats', 1), 'draw')}"),
        ]
    )


def _checks(result: CorruptResult) -> Section:
    """The terminal says the same in its notes and its closing sentences."""
    codes = {note.code for note in result.warnings}
    outcomes: dict[str, bool | None] = {
        "the model beats the trivial predictor": has_lead(result.rows[1]),
        "it gives one output for one row": "unstable-model" not in codes,
        **({"it is not far below a quick probe, as when it is fed wrongly": False} if BELOW_A_PROBE in codes else {}),
        "it is not far above a quick probe, as on its own training rows": result.quick_probe.passed
        if result.quick_probe
        else None,
        "no drop rests on rows unlike the data": None
        if all(row.unrealistic is None for row in result.rows)
        else "unrealistic-rows" not in codes,
    }
    if result.confirmation:
        outcomes["the minimal set holds on rows that its search did not use"] = result.confirmation.confirmed
    words: dict[bool | None, Cell] = {True: "passed", False: Styled("FAILED", "bad"), None: "not checked"}
    failed = sum(outcome is False for outcome in outcomes.values())
    blocks: list[Block] = [
        Styled(f"Take care: {counted(failed, 'check')} failed.", "bad")
        if failed
        else Styled("No check failed.", "good"),
        Table(["check", "outcome"], [[check, words[outcome]] for check, outcome in outcomes.items()]),
        Aside(f"The errors are those of {result.events:,} events, which the model must not have been trained on."),
    ]
    return Section(Part.TRUST, "Can it be trusted?", blocks, on_terminal=False)


def _scores(result: CorruptResult) -> Section:
    # A ranking is cut short; experiments that the user chose never are.
    ranked = [] if result.options.get("scramble") else [row for row in result.rows if row.role == "scramble"]
    unshown = set(map(id, ranked[_MOST_SHOWN:]))
    rows = [row for row in result.rows if id(row) not in unshown]
    with_error = rounder(result.rows)
    largest = max(row.drop for row in rows)
    lines: list[list[Cell]] = []
    has_unreal = any(row.rests_on_unreal_rows for row in rows)
    for row in rows:
        drop = "" if row.role == "clean" else with_error(row.drop, row.drop_error)
        name = Styled(row.corrupted) if row.role in ("clean", "trivial") else row.corrupted
        bar = Bar(row.drop / largest if largest > 0 else 0)
        lines.append([name, with_error(row.score, row.error), drop, bar, f"{row.agreement:.3f}"])
        lines[-1] += _realism(row, with_error) * has_unreal
    headers = ["corrupted", metric_words(result.metric), "drop", "", result.agreement]
    blocks: list[Block] = [Table([*headers, *["unreal", "drop if real"] * has_unreal], lines)]
    if hidden := len(result.rows) - len(rows):
        blocks.append(Aside(f"The JSON and CSV results have {hidden:,} more inputs, with smaller drops."))
    blocks.append(Aside("Drop: how much worse than clean. Brackets hold the error of the last digits."))
    blocks.append(Aside(_MEANINGS.get(result.agreement, "")))
    if has_unreal:
        blocks.append(Aside("Unreal: the share of corrupted rows unlike the data. The last column leaves those out."))
    return Section(Part.NUMBERS, "What does the model lose?", blocks)


def _realism(row: CorruptRow, with_error: Rounder) -> list[Cell]:
    if not row.rests_on_unreal_rows:
        return ["", ""]
    if row.realistic_drop is None or row.realistic_error is None:
        return [Styled(f"{row.unrealistic:.0%}", "caution"), "-"]
    return [Styled(f"{row.unrealistic:.0%}", "caution"), with_error(row.realistic_drop, row.realistic_error)]
