"""Opening every table of a study, with its friends, and reading ahead what it will need."""

import fnmatch
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from planing.data.aliases import folded
from planing.data.bookkeeping import Kind, kind_of
from planing.data.formats.friends import Befriended
from planing.data.formats.opening import open_table
from planing.data.fourvectors import nameable_four_vectors
from planing.data.sample import Note
from planing.data.selection import by_position
from planing.data.sources import Part
from planing.data.syntax import mentioned
from planing.data.tables import Table
from planing.runtime.errors import listing


@dataclass(frozen=True)
class Opened:
    process: int
    part: Part
    table: Table


def open_parts(parts: Sequence[Part], asked: Collection[str] = ()) -> tuple[list[Opened], list[Note]]:
    """`asked` holds the names that the user wrote."""
    groups = [
        (
            process,
            part,
            [open_table(source, part.name), *(open_table(each, f"the friend of {part.name}") for each in friends)],
        )
        for process, part in enumerate(parts)
        for source, friends in zip(part.tables, part.friends, strict=True)
    ]
    members = [table for *_, tables in groups for table in tables]
    notes = [*(note for table in members for note in table.notes), *_spell_alike(members, asked)]
    opened = [
        Opened(process, part, Befriended(main, friends) if friends else main)
        for process, part, (main, *friends) in groups
    ]
    tables = [each.table for each in opened]
    columns = list(dict.fromkeys(name for table in tables for name in table.names))
    for table in tables:
        table.allow(columns)
    return opened, notes


def read_ahead(
    table: Table, expressions: Iterable[str], inputs: Sequence[str], exclude: Sequence[str], others: Iterable[str] = ()
) -> None:
    """Only for speed: whatever this misses is read when it is asked for."""
    table.preload([*likely_columns(table, expressions, inputs, exclude), *others])


def likely_columns(
    table: Table, expressions: Iterable[str], inputs: Sequence[str], exclude: Sequence[str]
) -> list[str]:
    known = set(table.names)
    names = {by_position(name, known) for text in (*expressions, *inputs) for name in mentioned(text)}
    if names - known:
        vectors = nameable_four_vectors(table.names)
        names.update(column for name in names & vectors.keys() for column in vectors[name].values())
    skipped = {name for pattern in exclude for name in fnmatch.filter(table.names, pattern)}
    for name in {name for pattern in inputs for name in fnmatch.filter(table.names, pattern)} - skipped:
        if kind_of(name) is not Kind.WEIGHT and name not in table.passed_over and table.shape(name) == "plain":
            names.add(name)
    return [name for name in table.names if name in names]


def _spell_alike(tables: Sequence[Table], asked: Collection[str]) -> list[Note]:
    """A column that files spell in different letter case is one column, unless some file has both spellings."""
    distinct = {name for table in tables for name, count in Counter(map(folded, set(table.names))).items() if count > 1}
    # A header that is all in capitals says nothing of letter case, so others' spellings and the user's come first.
    is_capitals = {table: "".join(table.names).isupper() for table in tables}
    spellings = [name for table in tables if not is_capitals[table] for name in table.names]
    spellings += sorted(asked, key=lambda name: (not name.isupper(), name))
    first = {folded(name): name for name in reversed(spellings)}
    notes = []
    for table in tables:
        spelled = {name: first.setdefault(folded(name), name) for name in table.names if folded(name) not in distinct}
        if changed := {name: usual for name, usual in spelled.items() if name != usual}:
            table.rename(changed)
            pairs = listing(f"{name} as {usual}" for name, usual in changed.items())
            what = "letter case" if all(a.lower() == b.lower() for a, b in changed.items()) else "spelling"
            notes.append(Note("letter-case", f"In {table.title}, names differ only in {what}. Read {pairs}."))
    return notes
