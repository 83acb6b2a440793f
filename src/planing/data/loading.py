"""From the user's data and options to one checked sample."""

import fnmatch
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from planing.data.aligning import aligned, with_rows_aligned
from planing.data.bookkeeping import is_bookkeeping
from planing.data.classes import as_classes, check_class_count, check_classes
from planing.data.columns import Array, is_text
from planing.data.folds import lay_out
from planing.data.gathering import likely_columns, open_parts, read_ahead
from planing.data.precision import evened
from planing.data.reading import Reader
from planing.data.review import Review, review
from planing.data.sample import Note, Sample, Source, Unseen, as_feature, by_content
from planing.data.selection import (
    NOT_PLAIN,
    PART_OF_WEIGHT,
    Names,
    as_names,
    by_position,
    choose_inputs,
    is_glob,
    matching,
    require_inputs,
)
from planing.data.sources import adjusted, find_parts, joined, with_friends
from planing.data.streaming import FIT_CELLS, FIT_EVENTS, Subsample, Wanted
from planing.data.subsampling import subsample
from planing.data.syntax import as_text, check_name, mentioned, parse, split_definition
from planing.data.tables import MAX_COLUMNS, Table
from planing.data.units.groups import group_codes
from planing.data.units.reading import numbering_columns, other_columns, read_numbering
from planing.data.windows import Origin
from planing.runtime.errors import InputError, listing
from planing.runtime.seeds import derive

MAX_DEFINITIONS = 1000
IN_MEMORY = "(an array)"
"""What is stored in place of a weight or the like that was given as values."""

ROLES = ("label", "weight", "group", "score")

Definitions = Mapping[str, str] | Iterable[str] | str | None


@dataclass(frozen=True)
class Request:
    """What to read, in the words of the public options."""

    label: Any = None
    weight: Any = None
    group: Any = None
    score: Any = None
    where: str | Sequence[str] | None = None
    inputs: Names = None
    exclude: Names = None
    categorical: Names = None
    define: Definitions = None
    process: Mapping[str, Mapping[str, Any]] | None = None
    friend: Any = None


class Events:
    """The user's tables, opened and selected."""

    def __init__(
        self,
        data: Any,
        request: Request,
        *,
        variables: Names = None,
        with_inputs: bool = True,
        for_model: bool = False,
        one_table: bool = False,
        fit_events: int | None = None,
        streams: bool = False,
        seed: int = 0,
    ) -> None:
        """`variables` and `with_inputs` say what will be read; `for_model`, that an array will be used as it is.

        With `one_table`, no label need divide the data into classes. Of more than `fit_events` events, only a
        random part is held: `subsample` then has the rest. For a verb that `streams`, that number has a default.
        """
        self.definitions = as_definitions(request.define)
        parts = adjusted(find_parts(data, labelled=one_table or request.label is not None), request.process or {})
        self.parts = [with_rows_aligned(part) for part in joined(with_friends(parts, request.friend))]
        given = {role: aligned(role, getattr(request, role), self.parts) for role in ROLES}
        self.request = request = replace(request, **given)
        self.where = _as_selection(request.where)
        roles = [request.label, request.weight, request.group, request.score, self.where, *self.definitions.values()]
        roles += [text for part in self.parts for text in (part.process.weight, part.process.where)]
        texts = [text for text in roles if isinstance(text, str)]
        listed = as_names([variables, request.inputs, request.exclude, request.categorical])
        asked = {name for text in (*texts, *listed) for name in mentioned(text)} - self.definitions.keys()
        opened, self._notes = open_parts(self.parts, asked)
        self.tables: list[Table] = [each.table for each in opened]
        self.columns = list(dict.fromkeys(name for table in self.tables for name in table.names))
        self.title = listing((table.title for table in self.tables), 3)
        known = [*self.columns, *self.definitions]
        self.categorical = matching("--categorical", self._names(request.categorical), known, self.title)
        inputs = (self._names(request.inputs) or ["*"]) if with_inputs else []
        names_only = [name for name in (request.label, request.group) if isinstance(name, str)]
        self.whole_tables, self.subsample = self.tables, None
        texts, exclude = [*texts, *self._names(variables)], self._names(request.exclude)
        if fit_events is None and streams:
            width = max(len(likely_columns(table, texts, inputs, exclude)) for table in self.tables)
            fit_events = min(FIT_EVENTS, FIT_CELLS // max(width, 1))
        if fit_events is not None:
            needed = Wanted(self.definitions, self.where, [*self.categorical, *names_only], given)
            self.subsample = subsample(opened, needed, fit_events, derive(seed, "subsample"))
        if self.subsample:
            opened, self.request = self.subsample.opened(), replace(request, **self.subsample.roles())
            self.tables = [each.table for each in opened]
            self._notes += self.subsample.notes
        for table in self.tables:
            wanted = [] if for_model and table.native is not None else inputs
            numbers = (name for name in numbering_columns(table.names) if table.shape(name) == "plain")
            read_ahead(table, [*texts, *filter(None, [table.default_weight])], wanted, exclude, numbers)
        self.reader = Reader(opened, self.definitions, self.where, [*self.categorical, *names_only])
        self.left_out: dict[str, str] = {}

    @property
    def proper_subsample(self) -> Subsample | None:
        """The subsample, if it leaves out some of the selected events."""
        return self.subsample if self.subsample and not self.subsample.is_all else None

    def variable_names(self, names: Names, *, globs: bool = False) -> list[str]:
        """Names or expressions, from text, a position or a list."""
        found = []
        for name in self._names(names):
            if globs and is_glob(name, self.columns) and self._is_pattern(name):
                matches = matching("--each", [name], [*self.columns, *self.defined_numbers()], self.title)
                roles = [getattr(self.request, role) for role in ROLES]
                named = {role for role in roles if isinstance(role, str)}
                found += [
                    m for m in matches if m not in named and not is_bookkeeping(m) and not self.unfit(m)
                ] or matches
            else:
                found.append(by_position(name, self.columns))
        return list(dict.fromkeys(found))

    def defined_numbers(self) -> list[str]:
        return [name for name in self.definitions if self.reader.pieces[0].scope.is_column(name)]

    def unfit(self, column: str) -> str | None:
        """Why a column is no input unless it is named in full."""
        owners = [table for table in self.tables if column in table.names]
        reason = next((table.passed_over[column] for table in owners if column in table.passed_over), None)
        return reason or (NOT_PLAIN if any(table.shape(column) != "plain" for table in owners) else None)

    def classes(self) -> tuple[Array, list[str]]:
        if self.request.label is not None:
            return as_classes(self.reader.role("label", self.request.label))
        classes = list(dict.fromkeys(str(part.class_name) for part in self.parts))
        return self.reader.per_piece([classes.index(str(p.part.class_name)) for p in self.reader.pieces]), classes

    def label_values(self) -> list[Any]:
        """The classes as the user gave them, such as numbers, where `classes` names them."""
        if self.request.label is None:
            return self.classes()[1]
        return np.unique(self.reader.role("label", self.request.label)).tolist()

    def sample(self, variables: Sequence[str], *, seed: int, folds: int, with_inputs: bool = True) -> Sample:
        """Read everything. Without inputs, the variables take their place in deciding the folds."""
        request, reader = self.request, self.reader
        labels, classes = self.classes()
        check_class_count(classes, request.label is not None)
        chances = self.subsample.chances if self.subsample else None
        weights = reader.weights(request.weight) / (1.0 if chances is None else chances)
        groups = group_codes(reader, request.group)
        scores = None if request.score is None else reader.role("score", request.score)
        if scores is not None and is_text(scores):
            raise InputError(f"the score must be a number, but it is text such as {scores[0]!r}")
        chosen = self._reviewed_inputs(labels) if with_inputs else Review(list(variables), {})
        chosen.inputs += [
            f"{as_text(name)} % 2**32" for name in chosen.inputs if with_inputs and reader.is_too_long(name)
        ]
        names = list(dict.fromkeys([*variables, *chosen.inputs, *chosen.testable]))
        sources, parts = {name: reader.sources_of(name) for name in names}, reader.files() * len(classes) + labels
        reader.even_out(set().union(*sources.values()), parts)
        scores = None if scores is None else evened(scores, parts)
        features = {name: as_feature(name, reader.column(name), categorical=name in self.categorical) for name in names}
        processes = reader.per_piece([piece.process for piece in reader.pieces])
        tie_breakers = [weights, processes, *(features[name].values for name in variables)]
        layout = lay_out(
            {feature.name: feature.values for feature in by_content([features[name] for name in chosen.inputs])},
            labels,
            tie_breakers if scores is None else [*tie_breakers, scores],
            groups,
            read_numbering(reader),
            derive(seed, "folds"),
            None if with_inputs else other_columns(reader, names),
        )
        for name, feature in features.items():
            features[name] = feature.take(layout.order)
        seen = set().union(*(sources[name] for name in chosen.inputs))
        sample = Sample(
            classes=tuple(classes),
            labels=labels[layout.order].astype(np.int8),
            weights=weights[layout.order],
            inputs=tuple(features[name] for name in chosen.inputs),
            variables={name: replace(features[name], is_of_inputs=sources[name] <= seen) for name in variables},
            score=None if scores is None else as_feature("score", scores[layout.order], categorical=False),
            process_names=tuple(part.name for part in self.parts),
            processes=processes[layout.order].astype(np.int32),
            order=layout.order,
            units=layout.units,
            slots=layout.slots,
            chances=None if chances is None else chances[layout.order],
            dependence=layout.dependence,
            unseen=Unseen(tuple(features[name] for name in chosen.testable), chosen.unreadable, chosen.harmless),
        )
        check_classes(sample, folds, grouped=groups is not None)
        return sample

    def _reviewed_inputs(self, labels: Array) -> Review:
        request = self.request
        inputs, excluded = (
            self.choose_inputs(request.inputs, request.exclude, may_be_none=True),
            self.excluded(request.exclude),
        )
        named = {*excluded, *(name for pattern in self._names(request.inputs) for name in self._spelled_out(pattern))}
        is_weighted = request.weight is not None or bool({"the weight", PART_OF_WEIGHT} & {*self.reader.roles.values()})
        found = review(
            inputs, self.left_out, named, self.reader.stored, labels, self.reader.files(), is_weighted=is_weighted
        )
        require_inputs(found.inputs, found.left_out, self.title)
        places = {name: place for place, name in enumerate(self.columns)}
        if found.inputs != inputs and not self._names(request.inputs):
            found.inputs.sort(key=places.__getitem__)
        self.left_out = found.left_out
        return found

    def stored_options(self, *roles: str) -> dict[str, Any]:
        """What was read, as a result records it."""

        def described(given: Any) -> Any:
            return given if given is None or isinstance(given, str | int) else IN_MEMORY

        return {
            **{role: described(getattr(self.request, role)) for role in roles},
            "where": self.where,
            "process": {
                part.name: {
                    "weight": described(part.process.weight),
                    "where": part.process.where,
                    "scale": float(part.process.scale),
                    "cross_section": part.process.cross_section and float(part.process.cross_section),
                }
                for part in self.parts
            },
        }

    def notes(self) -> list[Note]:
        # A subsample can pass over a process that has events.
        own = (note for note in self.reader.notes() if not (self.subsample and note.code == "empty-process"))
        return [*self._notes, *own]

    def sources(self) -> list[Source]:
        return self.subsample.sources if self.subsample else self.reader.sources()

    def origins(self) -> list[Origin]:
        """Of the whole tables."""
        places = [
            (part, (one, *more)) for part in self.parts for one, more in zip(part.tables, part.friends, strict=True)
        ]
        columns = frozenset(self.columns)
        return [
            Origin(own, part.name, columns, table) for (part, own), table in zip(places, self.whole_tables, strict=True)
        ]

    def _names(self, names: Names) -> list[str]:
        """Split at commas, except in a name that a column has."""
        whole = as_names(names, split=False)
        return [name for text in whole for name in ([text] if text in self.columns else as_names(text))]

    def _is_pattern(self, text: str) -> bool:
        """`jet_*` is a glob and `a*b` a product."""
        factors = [factor.strip() for factor in text.split("*")]
        is_product = all(factor in self.columns or factor in self.definitions or factor.isdigit() for factor in factors)
        if "[" in text and not fnmatch.filter(self.columns, text):
            return False
        return bool(re.fullmatch(r"[\w.*?\[\]]+", text)) and not is_product and not re.search(r"\w\*\*\d", text)

    def _is_input_pattern(self, text: str) -> bool:
        """A name or a glob, and not an expression such as `Jet_pt[0]`."""
        is_expression = re.search(r"[(\[+*/]", text) and not (is_glob(text, self.columns) and self._is_pattern(text))
        return not is_expression or bool(fnmatch.filter(self.columns, text))

    def _spelled_out(self, pattern: str) -> list[str]:
        """An array stands for its cells, and a four-vector for its four numbers."""
        scope = self.reader.pieces[0].scope
        if pattern in self.columns:
            return [pattern]
        if cells := [name for name in self.columns if name.startswith(f"{pattern}[")]:
            return cells
        is_vector_like = (
            pattern in scope.four_vectors or pattern in self.definitions or not self._is_input_pattern(pattern)
        )
        return (scope.components(pattern) if is_vector_like else None) or [pattern]

    def excluded(self, exclude: Names) -> list[str]:
        return matching(
            "--exclude",
            [name for pattern in self._names(exclude) for name in self._spelled_out(pattern)],
            [*self.columns, *self.definitions],
            self.title,
        )

    def choose_inputs(self, patterns: Names, exclude: Names, *, may_be_none: bool = False) -> list[str]:
        """By the columns' names and roles alone."""
        request = self.request
        if not self.columns:
            raise InputError(f"{self.title} has no columns, or more than the limit of {MAX_COLUMNS:,}")
        spelled = [name for pattern in self._names(patterns) for name in self._spelled_out(pattern)]
        computed = [name for name in spelled if name not in self.columns and not self._is_input_pattern(name)]
        inputs, self.left_out = choose_inputs(
            self.columns,
            [*self.defined_numbers(), *computed],
            inputs=spelled,
            exclude=[name for pattern in self._names(exclude) for name in self._spelled_out(pattern)],
            roles=self.reader.roles,
            unfit=self.unfit,
            title=self.title,
        )
        if not may_be_none:
            require_inputs(inputs, self.left_out, self.title)
        for role, given in (("label", request.label), ("score", request.score)):
            if isinstance(given, str) and given in inputs:
                raise InputError(f"{given!r} is the {role}, so it cannot be an input; take it out of --inputs")
        for table in self.tables:
            lacking = set(inputs) - {*table.names, *self.definitions, *computed}
            if lacking:
                name = next(name for name in inputs if name in lacking)
                owner = next(other.title for other in self.tables if name in other.names)
                twins = [column for column in table.names if column.lower() == name.lower()]
                remedy = f"it has {twins[0]!r}: make the names agree" if twins else "leave it out with --exclude"
                raise InputError(
                    f"{table.title} lacks the input {name!r}, which {owner} has; {remedy}"
                    + (f" (it lacks {listing(sorted(lacking))})" if len(lacking) > 1 else "")
                )
        return inputs


def as_definitions(define: Definitions) -> dict[str, str]:
    if isinstance(define, Mapping):
        pairs = list(define.items())
    else:
        pairs = [split_definition(str(text)) for text in ([define] if isinstance(define, str) else define or [])]
    if len(pairs) > MAX_DEFINITIONS:
        raise InputError(f"there are {len(pairs):,} definitions and the limit is {MAX_DEFINITIONS:,}; use fewer")
    definitions: dict[str, str] = {}
    for name, expression in pairs:
        check_name(str(name))
        if not isinstance(expression, str):
            raise InputError(f"{name!r} must be defined by an expression in text; add other values as a column")
        if name in definitions:
            raise InputError(f"{name!r} is defined twice; give the second definition another name")
        parse(expression)
        definitions[name] = expression
    return definitions


def _as_selection(where: Any) -> str | None:
    conditions = [] if where is None else list(where) if isinstance(where, list | tuple) else [where]
    if not all(isinstance(condition, str) for condition in conditions):
        raise InputError("where must be an expression in text, such as 'pt > 20'; apply a mask to the table itself")
    return " and ".join(f"({text})" if len(conditions) > 1 else text for text in conditions) or None
