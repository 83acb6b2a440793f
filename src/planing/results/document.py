"""What a result says, in a form that every renderer reads. All strings here are plain text, never markup."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Literal

from planing.data.sample import Note

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Tone = Literal["strong", "good", "info", "caution", "bad"]


@dataclass(frozen=True)
class Styled:
    text: str
    tone: Tone = "strong"


@dataclass(frozen=True)
class Bar:
    share: float
    text = ""


@dataclass(frozen=True)
class Formula:
    """Expressions, which are typeset where the format allows."""

    expressions: Sequence[str]
    is_minor: bool = False

    @property
    def text(self) -> str:
        return ", ".join(self.expressions)


@dataclass(frozen=True)
class Mark:
    is_set: bool

    @property
    def text(self) -> str:
        return "yes" if self.is_set else "no"


Cell = str | Styled | Bar | Formula | Mark


def text_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else cell.text


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    lines: Sequence[Sequence[Cell]]

    def without_bars(self) -> Table:
        kept = [i for i in range(len(self.headers)) if not any(isinstance(line[i], Bar) for line in self.lines)]
        return Table([self.headers[i] for i in kept], [[line[i] for i in kept] for line in self.lines])


@dataclass(frozen=True)
class Facts:
    lines: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Sentences:
    items: Sequence[str]


@dataclass(frozen=True)
class Aside:
    """How to read what stands above it."""

    text: str


@dataclass(frozen=True)
class Command:
    text: str


Block = Styled | Table | Facts | Sentences | Aside | Command


class Part(IntEnum):
    """In the order of a page, whose pictures follow TRUST. A terminal keeps the document's own order."""

    ANSWER = 0
    TRUST = 1
    NUMBERS = 2
    STUDY = 3
    COMMAND = 4


@dataclass(frozen=True)
class Section:
    part: Part
    title: str
    blocks: Sequence[Block]
    on_terminal: bool = True


@dataclass(frozen=True)
class Picture:
    """A row of panels."""

    name: str
    caption: str
    panels: Sequence[Callable[[Axes], object]]
    height: float = 3.2
    """In inches, like `width`, which is of all the panels together."""
    width: float = 8.0
    heading: str = ""


@dataclass(frozen=True)
class Document:
    title: str
    sections: Sequence[Section]
    pictures: Callable[[], Sequence[Picture]] = list
    """Called only by the formats that have them, since it loads Matplotlib."""
    paper_tables: Sequence[Section] = ()
    """For LaTeX, in place of the sections of NUMBERS."""
    chapters: Sequence[Document] = field(default_factory=list)

    def in_page_order(self) -> list[Section]:
        return sorted((section for section in self.sections if section.blocks), key=lambda section: section.part)


def listed(part: Part, title: str, sentences: Sequence[str]) -> Section:
    return Section(part, title, [Sentences(sentences)] if sentences else [])


def answer(sentences: Sequence[str]) -> Section:
    return listed(Part.ANSWER, "In short", sentences)


def take_note(notes: Iterable[Note], others: Sequence[str] = ()) -> Section:
    return listed(Part.TRUST, "Take note", [*(note.message for note in notes), *others])


def to_reproduce(command: str, versions: dict[str, str]) -> Section:
    made_with = [Aside(f"Made with {', '.join(' '.join(each) for each in versions.items())}.")] if versions else []
    return Section(Part.COMMAND, "To reproduce it", [Command(command), *made_with] if command else [], False)
