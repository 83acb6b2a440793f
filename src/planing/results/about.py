"""The facts about a study that the documents of several verbs share."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from planing.results.document import Aside, Facts, Part, Section, Table
from planing.results.rounding import with_error
from planing.results.rows import Published
from planing.runtime.errors import listing

if TYPE_CHECKING:
    from planing.results.corruption import CorruptResult
    from planing.results.result import PlaneResult


def the_study(lines: Iterable[tuple[str, str]]) -> Section:
    return Section(Part.STUDY, "The study", [Facts(list(lines))])


def events_lines(result: PlaneResult | CorruptResult) -> list[tuple[str, str]]:
    """What was left out, selected and defined."""
    lines = []
    if result.left_out:
        lines.append(("Left out", listing((f"{name} ({why})" for name, why in result.left_out.items()), 12)))
    if where := result.options.get("where"):
        kept, rows = (sum(getattr(source, key) for source in result.sources) for key in ("kept", "rows"))
        lines.append(("Selection", f"{where} (keeps {kept:,} of {rows:,} rows)"))
    for name, settings in result.options.get("process", {}).items():
        if own := [f"{key} = {value}" for key, value in settings.items() if value not in (None, 1.0)]:
            lines.append(("Process", f"{name}: {'; '.join(own)}"))
    lines += [("Defined", f"{name} = {expression}") for name, expression in result.definitions.items()]
    return lines


def beside_published(comparisons: Sequence[Published]) -> list[Section]:
    sections = []
    for each in comparisons:
        headers = ["", *(header for column in each.columns for header in (column, each.source))]
        lines = [
            [name, *(cell for one in figures for cell in (with_error(one.value, one.error), one.published or "-"))]
            for name, figures in each.lines.items()
        ]
        sections.append(Section(Part.TRUST, each.title, [Table(headers, lines), *[Aside(each.note)] * bool(each.note)]))
    return sections
