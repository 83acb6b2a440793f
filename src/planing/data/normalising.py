"""What a process's weights are multiplied by."""

import ast
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.data.sample import Note
from planing.data.selection import ANOTHER_WEIGHT
from planing.data.sources import Part
from planing.data.syntax import mentioned, parse, spelling
from planing.data.tables import Table
from planing.runtime.errors import InputError

GENERATOR_WEIGHT = "genWeight"


@dataclass(frozen=True)
class Scale:
    factor: float
    note: Note | None = None


def process_scale(
    part: Part,
    tables: Sequence[Table],
    weights: Sequence[Array],
    given: Any,
    definitions: Mapping[str, str],
    *,
    has_siblings: bool,
) -> Scale:
    """`weights` are those of all the tables' rows, before any selection, as `given` made them."""
    process = part.process
    cross_section, note = process.cross_section, None
    given = tables[0].default_weight if given is None else given
    if cross_section is None and has_siblings and all(table.cross_section for table in tables):
        # Les Houches weights may sum or average to the cross-section, so files do not mix rightly as they are.
        cross_section = _own_cross_section(part, tables)
        note = Note(
            "normalised", f"{part.name} is normalised to the cross-section in its file, {cross_section:.4g} pb."
        )
    if cross_section is None:
        return Scale(process.scale)
    # An exact sum does not depend on the order of the rows.
    total = math.fsum(np.concatenate(weights))
    # A variation, such as an effective theory's, changes the rate too, and that must not be normalised away.
    own = [str(tables[0].own_weight), *(name for name, why in tables[0].passed_over.items() if why == ANOTHER_WEIGHT)]
    if note and isinstance(given, str) and _has_factor(given, own, definitions):
        total = math.fsum(np.concatenate([np.asarray(table.read(str(table.own_weight))) for table in tables]))
    records = [table.generated() for table in tables]
    if any(records):
        if not all(records):
            lacking = tables[records.index(None)].title
            raise InputError(
                f"{lacking} has no Runs tree, and other files of {part.name!r} do; give the process a scale"
            )
        summed, events = (math.fsum(getattr(record, key) for record in records) for key in ("total_weight", "events"))
        if given is None:
            total = events
        elif (
            not isinstance(given, str)
            or _has_factor(given, [GENERATOR_WEIGHT], definitions)
            or GENERATOR_WEIGHT not in tables[0].names
        ):
            total = summed
        else:
            # Such a weight is on another scale, so the Runs tree can only say what share of the sample is left.
            total *= summed / math.fsum(np.concatenate([np.asarray(t.read(GENERATOR_WEIGHT), float) for t in tables]))
        note = Note(
            "normalised", f"{part.name} is normalised with its Runs tree, to a total of {total:.6g} before any skim."
        )
    if not 0 < total < math.inf:
        raise InputError(
            f"the weights of {part.name!r} sum to {total:g} before the selection, so they cannot be "
            "normalised to a cross-section; check its weight, or give it a scale"
        )
    return Scale(process.scale * cross_section / total, note)


def _own_cross_section(part: Part, tables: Sequence[Table]) -> float:
    """What the files would give if they were one."""
    found = [(table.title, own) for table in tables if (own := table.cross_section)]
    pooled = math.fsum(own.picobarns * own.trials for _, own in found) / max(sum(own.trials for _, own in found), 1)
    if pooled > 0:
        return pooled
    unclear = [title for title, own in found if math.isnan(own.picobarns)]
    cause = (
        f"neither the <init> block nor the weights of {unclear[0]} settle its cross-section"
        if unclear
        else f"its cross-section comes out as {pooled:.4g} pb"
    )
    raise InputError(
        f"{part.name!r} cannot be mixed with the other processes of {part.class_name!r}, since {cause}; "
        f"give it in pb, as in --process '{part.name}; cross_section = 12.3'"
    )


def _has_factor(weight: str, columns: Collection[str], definitions: Mapping[str, str]) -> bool:
    """Whether a weight is one of these columns times corrections, which must not be normalised away."""

    def degree(node: ast.expr) -> int:
        match node:
            case ast.BinOp(left=left, op=ast.Mult() | ast.Div() as sign, right=right):
                return degree(left) + degree(right) * (1 if isinstance(sign, ast.Mult) else -1)
            case ast.BinOp(left=left, op=ast.Add() | ast.Sub(), right=right) if degree(left) == (own := degree(right)):
                return own
            case ast.UnaryOp(op=ast.USub(), operand=inner) | ast.Call(func=ast.Name(id="abs"), args=[inner]):
                return degree(inner)
            case ast.Name(id=name) if name in definitions:
                return known[name]
        return int(spelling(node) in columns)

    known: dict[str, int] = {}
    for name, text in definitions.items():
        known[name] = degree(parse(text))
    return weight in columns or (
        any(name in columns or name in known for name in mentioned(weight)) and degree(parse(weight)) == 1
    )
