"""Reading the columns that a study needs from every part, and joining them."""

import functools
import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from planing.data.agreement import Agreement
from planing.data.arithmetic import real
from planing.data.columns import Array, is_missing, is_text
from planing.data.expressions import Scope
from planing.data.formats.memory import as_column
from planing.data.gathering import Opened
from planing.data.jagged import Jagged, elementwise
from planing.data.normalising import process_scale
from planing.data.precision import Rounding, find_rounding, places_of
from planing.data.sample import Note, Source
from planing.data.selection import PART_OF_SCORE, PART_OF_WEIGHT, by_position
from planing.data.sources import Part
from planing.data.tables import Table
from planing.runtime.errors import InputError, TransferError, counted, listing


@dataclass
class Piece:
    """One table of one part, and the rows of it that pass the selection."""

    part: Part
    scope: Scope
    process: int
    offset: int
    """Rows in the pieces before it, which is where an array for all of them is cut."""
    cut: Array | None = None
    """The rows that pass, once there is a selection."""
    rounded: Scope | None = None
    """What inputs and variables are read from, if some columns are rounded."""

    @property
    def kept(self) -> Array:
        return np.arange(self.table.rows) if self.cut is None else self.cut

    @property
    def count(self) -> int:
        return self.table.rows if self.cut is None else len(self.cut)

    @property
    def table(self) -> Table:
        return self.scope.table

    @property
    def is_whole(self) -> bool:
        return self.count == self.table.rows

    def selected(self, values: Array) -> Array:
        return values if self.is_whole else values[self.kept]


class Reader:
    """Evaluates names and expressions over all pieces, and keeps count of what the user must be told."""

    def __init__(
        self,
        tables: Sequence[Opened],
        definitions: Mapping[str, str],
        where: str | None,
        categorical: Sequence[str],
        *,
        may_be_empty: bool = False,
    ) -> None:
        self.pieces: list[Piece] = []
        self.roles: dict[str, str] = {}
        """The columns that the label, weight, group or score is made from."""
        self.columns = list(dict.fromkeys(name for each in tables for name in each.table.names))
        self.roundings: list[Rounding] = []
        self.rows, self._definitions = 0, definitions
        self._counts: dict[tuple[str, str], Counter[int]] = {}
        self._notes: dict[Note, None] = {}
        self._agreement = Agreement([each.table for each in tables], categorical)
        for process, part, table in ((each.process, each.part, each.table) for each in tables):
            scope = Scope(table, definitions, read=functools.partial(self._agreement.read, table))
            piece = Piece(part, scope, process, self.rows)
            self.pieces.append(piece)
            self.rows += table.rows
            for condition in filter(None, (where, part.process.where)):
                passes = self._numbers(piece.selected(self._evaluate(piece, condition)), f"--where {condition!r}")
                self._count("undefined-selection", condition, piece, int(np.isnan(passes).sum()))
                piece.cut = piece.kept[np.abs(passes) > 0]
        if not may_be_empty and not any(piece.count for piece in self.pieces):
            cause = f"none of the {self.rows:,} rows passes --where; loosen it"
            raise InputError(cause if self.rows else f"{self.pieces[0].table.title} has no rows")

    def column(self, text: str, *, as_stored: bool = False) -> Array:
        """An input or a variable, on the selected rows. `as_stored` leaves a column's infinities as they are."""
        if as_stored and all(text in piece.table.names for piece in self.pieces):
            return self._join([piece.selected(piece.scope.stored(text)) for piece in self.pieces], text)
        columns = [piece.selected(self._evaluate(piece, text, is_feature=True)) for piece in self.pieces]
        return self._join(columns, text)

    def is_plain(self, column: str) -> bool:
        return all(piece.table.shape(column) == "plain" for piece in self.pieces if column in piece.table.names)

    def stored(self, column: str, *, may_lack: bool = False) -> Array | None:
        """A column that the user did not ask for, so None if it cannot be had. It is missing where a file lacks it."""
        has = [column in piece.table.names for piece in self.pieces]
        try:
            if not (all(has) or may_lack) or not self.is_plain(column):
                return None
            pairs = zip(self.pieces, has, strict=True)
            found = [p.selected(p.scope.stored(column)) if own else np.full(p.count, np.nan) for p, own in pairs]
            return self._join(found, column)
        except TransferError:
            raise
        except InputError:
            return None

    def is_too_long(self, column: str) -> bool:
        """Whether it holds whole numbers whose last digits a float cannot keep, as a word of trigger bits does."""
        found = (p.scope.whole(column) for p in self.pieces if column in p.table.names)
        return any(isinstance(v, np.ndarray) and v.dtype.kind in "iu" and v.max(initial=0) > 2**53 for v in found)

    def row_labels(self) -> dict[str, Array]:
        """Missing where a table lacks them."""
        own, found = [piece.table.row_labels() for piece in self.pieces], {}
        for name in dict.fromkeys(name for each in own for name in each):
            pairs = zip(self.pieces, own, strict=True)
            found[name] = np.concatenate(
                [p.selected(e[name]) if name in e else np.full(p.count, np.nan) for p, e in pairs]
            )
        return found

    def sources_of(self, text: str) -> set[str]:
        return set().union(*(piece.scope.sources(by_position(text, piece.table.names)) for piece in self.pieces))

    def even_out(self, columns: Collection[str], parts: Array) -> None:
        """Give each column the lowest precision that it has in any of the `parts` that the selected rows are in."""
        places = places_of(parts)
        found: list[Rounding] = []
        for column in (name for name in self.columns if name in columns):
            if self.is_plain(column):
                values, own = self.stored(column, may_lack=True), places
            else:
                values, owners = self._contents(column)
                own = places_of(parts[owners])
            if values is not None and (rounding := find_rounding(column, values, own)):
                found.append(rounding)
        self.round(found)

    def round(self, roundings: Sequence[Rounding]) -> None:
        self.roundings = list(roundings)
        by_column = {each.column: each for each in roundings}

        def read(scope: Scope, column: str) -> Array | Jagged:
            values = scope.whole(column)
            return elementwise(by_column[column].apply, values) if column in by_column else values

        for piece in self.pieces if roundings else ():
            piece.rounded = Scope(piece.table, self._definitions, read=functools.partial(read, piece.scope))

    def files(self) -> Array:
        return self.per_piece(range(len(self.pieces)))

    def role(self, role: str, given: Any) -> Array:
        """The label, group or score, which no selected row may lack."""
        return self._join([piece.selected(self._role(piece, role, given)) for piece in self.pieces], role)

    def weights(self, given: Any) -> Array:
        scaled: list[Array] = []
        for _, group in itertools.groupby(self.pieces, lambda piece: piece.process):
            pieces = list(group)
            part = pieces[0].part
            chosen = given if part.process.weight is None else part.process.weight
            unscaled, tables = self.unscaled_weights(pieces, given), [piece.table for piece in pieces]
            siblings = part.has_siblings(piece.part for piece in self.pieces)
            scale = process_scale(part, tables, unscaled, chosen, self._definitions, has_siblings=siblings)
            self._notes |= dict.fromkeys(filter(None, [scale.note]))
            scaled += [piece.selected(values) * scale.factor for piece, values in zip(pieces, unscaled, strict=True)]
        return np.concatenate(scaled)

    def unscaled_weights(self, pieces: Sequence[Piece], given: Any) -> list[Array]:
        """Of all their rows, before the selection."""
        chosen = [given if piece.part.process.weight is None else piece.part.process.weight for piece in pieces]
        return [self._numbers(self._weights(*each), "the weight") for each in zip(pieces, chosen, strict=True)]

    def per_piece(self, values: Sequence[int]) -> Array:
        return np.repeat(values, [piece.count for piece in self.pieces])

    def sources(self) -> list[Source]:
        return [Source(p.table.title, p.part.name, p.table.rows, p.count, p.table.friends) for p in self.pieces]

    def notes(self) -> Iterator[Note]:
        yield from self._notes
        if self.roundings:
            found = listing((f"{each.column} to {each.described()}" for each in self.roundings), 4)
            yield Note(
                "precision",
                f"Some columns are stored with another precision in one class or file than in another. So that this "
                f"cannot tell them apart, all were rounded alike: {found}.",
            )
        # The components of an object that is not there are all missing on the same rows.
        alike: dict[tuple[str, int], list[str]] = {}
        for (code, subject), counts in self._counts.items():
            alike.setdefault((code, counts.total()), []).append(subject)
        for (code, rows), subjects in alike.items():
            for subject in (
                [f"Each of {listing(subjects)}"] if code == "missing-values" and len(subjects) > 1 else subjects
            ):
                yield Note(code, _MESSAGES[code].format(subject=subject, rows=counted(rows, "row")))
        for name in sorted({p.part.name for p in self.pieces} - {p.part.name for p in self.pieces if p.count}):
            yield empty_process(name)

    def _evaluate(self, piece: Piece, text: str, role: str | None = None, *, is_feature: bool = False) -> Array:
        text = by_position(text, piece.table.names)
        value = (piece.rounded if is_feature and piece.rounded else piece.scope).column(text)
        if role:
            self._assign(role, text, value.columns)
        if is_feature and np.ndim(value.missing):
            self._count("missing-values", text, piece, piece.selected(value.missing).sum())
        if np.ndim(value.spacelike):
            self._count("negative-mass-squared", text, piece, piece.selected(value.spacelike).sum())
        for name in sorted(value.massless):
            self._count("assumed-massless", name, piece, 1)
        return value.data

    def _assign(self, role: str, text: str, columns: set[str]) -> None:
        """A weight can be made from a measurement, and a score from several."""
        if role == "weight" and columns != {text}:
            self.roles |= dict.fromkeys(columns - self.roles.keys(), PART_OF_WEIGHT)
        elif role == "score" and len(columns) > 1:
            self.roles |= dict.fromkeys(columns - self.roles.keys(), PART_OF_SCORE)
        else:
            free = (name for name in columns if self.roles.get(name) in (None, PART_OF_WEIGHT, PART_OF_SCORE))
            self.roles |= dict.fromkeys(list(free), f"the {role}")

    def _contents(self, column: str) -> tuple[Array, Array]:
        """The values in the selected rows' lists, and the row that each belongs to."""
        values, owners, start = [], [], 0
        for piece in self.pieces:
            if column in piece.table.names and isinstance(lists := piece.scope.whole(column), Jagged):
                rows = np.full(piece.table.rows, -1)
                rows[piece.kept] = start + np.arange(piece.count)
                is_kept = rows[lists.events] >= 0
                values.append(lists.content[is_kept])
                owners.append(rows[lists.events][is_kept])
            start += piece.count
        return np.concatenate(values or [np.empty(0)]), np.concatenate(owners or [np.empty(0, np.intp)])

    def _role(self, piece: Piece, role: str, given: Any, own: Any = None) -> Array:
        if isinstance(given, Mapping):
            name = piece.part.class_name or piece.part.name
            given = {str(key): value for key, value in given.items()}
            if name not in given:
                raise InputError(f"the {role} has no entry for {name!r}; give one for every class")
            given = own = given[name]
        if isinstance(given, str | int):
            values = self._evaluate(piece, str(given), role)
        else:
            # An array belongs to one process if it was given for one, and otherwise to all tables in turn.
            sharing = [other for other in self.pieces if own is None or other.process == piece.process]
            start = piece.offset - sharing[0].offset
            values = as_column(given, role, sum(other.table.rows for other in sharing))
            values = values[start : start + piece.table.rows]
        selected = piece.selected(values)
        faulty = ~np.isfinite(selected) if selected.dtype.kind == "f" else is_missing(selected)
        if faulty.any():
            raise InputError(
                f"the {role} is missing or not finite on {counted(faulty.sum(), 'row')} of {piece.table.title}, "
                f"first on data row {piece.table.first_row + piece.kept[faulty][0] + 1:,}; "
                "correct that, or drop such rows with --where 'not ismissing(...)'"
            )
        return values

    def _weights(self, piece: Piece, chosen: Any) -> Array:
        table = piece.table
        if chosen is None and (chosen := table.default_weight):
            message = f"Events are weighted by their file's own weight, {chosen}; pass --weight 1 to ignore it."
            self._notes[Note("file-weights", message)] = None
        return np.ones(table.rows) if chosen is None else self._role(piece, "weight", chosen, piece.part.process.weight)

    def _count(self, code: str, subject: str, piece: Piece, rows: int) -> None:
        if rows:
            self._counts.setdefault((code, subject), Counter())[id(piece)] = int(rows)

    def _join(self, columns: list[Array], name: str) -> Array:
        if len(columns) == 1 and not is_text(columns[0]):
            return columns[0]
        filled = [(p, c) for p, c in zip(self.pieces, columns, strict=True) if not is_missing(c).all()]
        titles = {is_text(column): piece.table.title for piece, column in filled}
        if len(titles) > 1:
            raise InputError(f"{name!r} is text in {titles[True]} but numbers in {titles[False]}; make them agree")
        if True in titles:
            self._agreement.check_words_for_nothing(name, [piece.table.title for piece in self.pieces], columns)
            return np.concatenate([c if is_text(c) else np.full(len(c), None) for c in columns])
        columns = [np.full(len(c), np.nan) if is_text(c) else c for c in columns if len(c)]
        # NumPy would join signed and unsigned 64-bit integers as floats, which rounds event numbers.
        if {column.dtype for column in columns} == {np.dtype(np.int64), np.dtype(np.uint64)}:
            return np.concatenate(columns, dtype=np.uint64, casting="unsafe")
        return np.concatenate(columns)

    @staticmethod
    def _numbers(values: Array, title: str) -> Array:
        if is_text(values):
            raise InputError(f"{title} must be a number or a comparison, but it is text such as {values[0]!r}")
        return real(values)


def empty_process(name: str) -> Note:
    return Note("empty-process", f"No row of {name} is selected, so it takes no part.")


_MESSAGES = {
    "missing-values": "{subject} is missing, infinite or undefined on {rows}. Such rows are kept, with "
    "'missing' as a value of its own.",
    "undefined-selection": "The selection {subject} is undefined on {rows}. Such rows do not pass it.",
    "negative-mass-squared": "A mass in {subject} has a negative square on {rows}, as rounding gives for "
    "light particles. Such rows are kept, with the mass -sqrt(-m²).",
    "assumed-massless": "The four-vector {subject} has no energy or mass column, and is taken as massless. "
    "Build it with p4(...) to give it a mass.",
}
