"""What `planing inspect` saw."""

import builtins
import shlex
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from planing.data.sample import Note
from planing.results.base import TEXTS, Result, local_paths
from planing.results.document import Aside, Command, Document, Facts, Part, Section, Table, take_note, to_reproduce
from planing.runtime.errors import counted, listing


@dataclass(frozen=True)
class ColumnInfo:
    type: str
    list: bool = False
    missing: int | None = None
    lowest: bool | int | float | None = None
    highest: bool | int | float | None = None
    categories: int | None = None
    examples: builtins.list[str] = field(default_factory=builtins.list)
    longest: int | None = None
    default_input: bool = False
    problem: str | None = None


@dataclass(frozen=True)
class FourVectorInfo:
    columns: dict[str, str]
    list: bool


@dataclass(frozen=True, repr=False)
class Inspection(Result):
    kind: ClassVar[str] = "inspect"
    extensions: ClassVar[tuple[str, ...]] = TEXTS

    rows: int
    columns: dict[str, ColumnInfo]
    four_vectors: dict[str, FourVectorInfo]
    examined_rows: int
    files: dict[str, int]
    weight: str | None = None
    warnings: list[Note] = field(default_factory=list)
    friends: list[str] = field(default_factory=list)
    reproduce: str = field(default="", compare=False)

    def _document(self) -> Document:
        problems = [column.problem for column in self.columns.values() if column.problem]
        # The columns can run to a thousand lines, so in a terminal what is worth reading comes after them.
        sections = [self._columns(), self._overview(), take_note(self.warnings, problems[:10]), self._first_command()]
        return Document(f"What is in {listing(self.files, 2)}", [*sections, to_reproduce(self.reproduce, {})])

    def _records(self) -> list[dict[str, Any]]:
        return [{"column": name} | asdict(c) | {"examples": ", ".join(c.examples)} for name, c in self.columns.items()]

    def _input_paths(self) -> list[Path]:
        return local_paths([*self.files, *self.friends])

    def _columns(self) -> Section:
        lines = [
            [
                name,
                f"up to {c.longest} {c.type}" if c.list else c.type,
                f"{c.missing:,}" if c.missing else "",
                _values(c),
                "yes" * c.default_input,
            ]
            for name, c in self.columns.items()
        ]
        table = Table(["column", "type", "missing", "values", "input"], lines)
        return Section(
            Part.NUMBERS, "Columns", [table, Aside("Input: by default. 'Up to' marks a list for each event.")]
        )

    def _overview(self) -> Section:
        rows = f"{self.rows:,}"
        if self.examined_rows < self.rows:
            rows += f"; the values above are those of the first {self.examined_rows:,}"
        inputs = sum(column.default_input for column in self.columns.values())
        lines = [
            ("File" if len(self.files) == 1 else "Files", listing(self.files, 4)),
            ("Rows", rows),
            ("Columns", f"{len(self.columns):,}, with {counted(inputs, 'default input')}"),
        ]
        for title, is_list in (("Four-vectors", False), ("Collections", True)):
            if names := [name for name, vector in self.four_vectors.items() if vector.list == is_list]:
                lines.append((title, listing(names, 40)))
        if self.weight:
            lines.append(("Weight", f"{self.weight}, unless you give another"))
        return Section(Part.ANSWER, "In short", [Facts(lines)])

    def _first_command(self) -> Section:
        single, several = (
            [name for name, v in self.four_vectors.items() if v.list == is_list] for is_list in (False, True)
        )
        longest = {
            name: max(self.columns[c].longest or 0 for c in self.four_vectors[name].columns.values())
            for name in several
        }
        usable = [name for name in several if longest[name] > 1]
        words = ["planing", "plane", next(iter(self.files)), "OTHER_CLASS"]
        numbers = [name for name, column in self.columns.items() if column.default_input and column.type != "text"]
        if usable and not self.weight:
            name = next((name for name in ("Muon", "Jet") if name in usable), usable[0])
            words += ["--where", f"count({name}) >= 2", "--inputs", f"{name}[0],{name}[1]"]
            words += ["--define", f"pair_mass = mass({name}[0] + {name}[1])", "--by", "pair_mass"]
        elif len(single) > 1:
            pair = ("lm", "lp") if {"lm", "lp"} <= set(single) else single
            words += ["--define", f"pair_mass = mass({pair[0]} + {pair[1]})", "--by", "pair_mass"]
        elif numbers:
            words += ["--by", numbers[0]]
        hint = Aside("If this file holds all the classes, put --label COLUMN in place of OTHER_CLASS.")
        return Section(Part.ANSWER, "A first study could be", [Command(shlex.join(words)), hint])


def _values(column: ColumnInfo) -> str:
    if column.categories:
        more = column.categories - len(column.examples)
        shown = listing(value[:20] for value in column.examples) + (f" and {more:,} more" if more else "")
    elif column.lowest is None or column.highest is None:
        shown = ""
    else:
        ends = [f"{end:.4g}" if isinstance(end, float) else str(end) for end in (column.lowest, column.highest)]
        shown = ends[0] if column.lowest == column.highest else " to ".join(ends)
    return shown
