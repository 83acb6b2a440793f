"""The pieces of a terminal report. Users' text goes in as `Text`, never as markup."""

import io
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from planing.runtime.errors import listing, printable

if TYPE_CHECKING:
    from planing.results.corruption import CorruptResult
    from planing.results.result import PlaneResult


def as_text(content: RenderableType) -> str:
    written = io.StringIO()
    Console(file=written, width=100, color_system=None, force_jupyter=False).print(content, crop=False)
    return "\n".join(line.rstrip() for line in written.getvalue().splitlines())


def page(sections: Iterable[Iterable[RenderableType]]) -> RenderableType:
    blocks = [Group(*parts) for parts in map(list, sections) if parts]
    return Group(*(part for block in blocks for part in (block, Text())))


def text(content: str, style: str = "") -> Text:
    return Text(printable(content), style=style)


def command(words: Sequence[str]) -> Text:
    """On one line however long, so that it can be copied."""
    return Text(printable(shlex.join(words)), no_wrap=True, overflow="ignore")


def table(headers: Sequence[str], lines: Iterable[Sequence[RenderableType]]) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        grid.add_column(text(header), overflow="fold")
    for line in lines:
        grid.add_row(*(text(cell) if isinstance(cell, str) else cell for cell in line))
    return grid


def bullets(title: str, sentences: Sequence[str]) -> Iterator[RenderableType]:
    if sentences:
        yield text(title, "bold")
        yield hanging(("-", sentence) for sentence in sentences)


def hanging(lines: Iterable[tuple[str, str]]) -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for head, content in lines:
        grid.add_row(text(head, "bold"), text(content))
    return grid


def events_lines(result: "PlaneResult | CorruptResult") -> list[tuple[str, str]]:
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
