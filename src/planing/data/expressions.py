"""Evaluating expressions over one table."""

import ast
import functools
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from planing.data import arithmetic
from planing.data.arithmetic import ARITHMETIC, BITWISE, COMPARISONS, is_truth
from planing.data.columns import Array, is_missing, is_text
from planing.data.fourvectors import (
    GENERIC_FIELDS,
    FourVectors,
    four_vector,
    is_four_vector,
)
from planing.data.functions import FUNCTIONS, PROPERTIES
from planing.data.jagged import Jagged, elementwise, picked, some, subscript
from planing.data.namespace import Namespace
from planing.data.syntax import parse, quoted, spelling, subject_of, whole_number
from planing.data.tables import Table
from planing.runtime.errors import InputError, suggestion


@dataclass
class Value:
    """What an expression gave, and what the user should know about how."""

    data: Any = None
    columns: set[str] = field(default_factory=set)
    massless: set[str] = field(default_factory=set)
    """Four-vectors that had no energy or mass."""
    spacelike: Any = False
    """The rows on which a mass had a negative square."""
    missing: Any = False

    def absorb(self, other: Value) -> Any:
        self.columns |= other.columns
        self.massless |= other.massless
        self.spacelike = self.spacelike | other.spacelike
        return other.data


@dataclass(frozen=True)
class Objects:
    """Some members of a collection such as `Muon`. Which of its columns are read depends on what is asked of them."""

    name: str
    places: Jagged | Array
    """In the collection's columns: a list of them for each event, or one."""


class Scope:
    """The names that expressions can use in one table: its columns, its four-vectors, and the definitions."""

    def __init__(
        self,
        table: Table,
        definitions: Mapping[str, str],
        read: Callable[[str], Array | Jagged] | None = None,
    ) -> None:
        """`read` gives a column's values, in place of the table."""
        self.table = table
        self._read = read or table.read
        self._columns, self._names = set(table.names), Namespace(table)
        self._definitions, self._pending = definitions, set(definitions)
        self._known: dict[str, Value] = {}
        for name, expression in definitions.items():
            if name in self._columns:
                raise InputError(f"cannot define {name!r}: {table.title} has a column of that name; choose another")
            self._known[name] = self._evaluate(expression)
            self._pending.remove(name)

    @property
    def four_vectors(self) -> FourVectors:
        return self._names.four_vectors

    def is_column(self, definition: str) -> bool:
        """Whether it is one number or word an event."""
        data = self._known[definition].data
        return not (isinstance(data, Jagged | Objects) or is_four_vector(data))

    def components(self, text: str) -> list[str] | None:
        """If an expression is one four-vector an event, the expressions for its four numbers."""
        if text in self._columns:
            return None
        if text in self.four_vectors and text not in self._known and self._names.first_list(text) is None:
            return list(self.four_vectors[text].values())
        value = self._evaluate(text)
        data = self._filled(value.data, value)
        if not is_four_vector(data):
            return None
        return [f"{GENERIC_FIELDS.get(name, name)}({text})" for name in data.dtype.names]

    def stored(self, column: str) -> Array:
        return _one_a_row(self.whole(column), column)

    def whole(self, column: str) -> Array | Jagged:
        return self._lookup(column).data

    def sources(self, text: str) -> set[str]:
        """The columns that an expression is made from."""
        return {text} if text in self._columns else self.column(text).columns

    def column(self, text: str) -> Value:
        """Evaluate a name or an expression to one value a row. Infinities become missing values."""
        value = Value()
        data = value.absorb(self._lookup(text) if text in self._columns else self._evaluate(text))
        data = np.broadcast_to(np.asarray(_one_a_row(self._filled(data, value), text)), self.table.rows)
        value.data = data
        # A sum is the quickest way to see that every value is finite.
        with np.errstate(all="ignore"):
            if data.dtype.kind not in "biu" and (is_text(data) or not np.isfinite(np.einsum("i->", data))):
                value.data = data if is_text(data) else np.where(np.isinf(data), np.nan, data)
                value.missing = is_missing(value.data)
        return value

    def _evaluate(self, text: str) -> Value:
        tree, value = parse(text), Value()
        try:
            with np.errstate(all="ignore"):
                value.data = self._walk(tree, value)
        except InputError as error:
            if isinstance(tree, ast.Name):
                raise
            raise InputError(f"in {quoted(text)}: {error}") from None
        return value

    def _lookup(self, name: str) -> Value:
        if name not in self._known:
            self._known[name] = self._resolve(name)
        return self._known[name]

    def _resolve(self, name: str) -> Value:
        if name in self._columns:
            return Value(self._read(name), {name})
        if first := self._names.first_list(name):
            counts = self._lookup(first).data.counts
            return Value(Objects(name, Jagged(np.arange(counts.sum()), counts)))
        if name in self.four_vectors:
            value = Value()
            value.data = self._four_vector(name, lambda column: value.absorb(self._lookup(column)), value)
            return value
        if name in self._names.columns and name not in self._pending:
            return self._lookup(self._names.columns[name])
        if name in self._pending:
            raise InputError(f"{name!r} is used before it is defined; put its definition first")
        if name == "pi":
            return Value(np.asarray(np.pi))
        known = dict.fromkeys([*self._known, *self.four_vectors, *self.table.names])
        raise InputError(f"no column {name!r} in {self.table.title}; {suggestion(name, known)}")

    def _four_vector(self, name: str, read: Callable[[str], Any], value: Value) -> Any:
        if name not in self.four_vectors:
            raise InputError(
                f"{name} has no four-vector; take one of its columns, as in {self._names.first_list(name)}"
            )
        fields = {key: read(column) for key, column in self.four_vectors[name].items()}
        if len(fields) == 3:
            fields["mass"] = np.asarray(0.0)
            value.massless.add(name)
        return self._built(fields)

    def _built(self, fields: Mapping[str, Any]) -> Any:
        return elementwise(
            lambda *flat: four_vector(dict(zip(fields, flat, strict=True)), self.table.rows), *fields.values()
        )

    def _member(self, objects: Objects, column: str, value: Value) -> Any:
        """One of a collection's columns, for these objects."""
        stored = value.absorb(self._lookup(column))
        elementwise(lambda *_: None, stored, self._lookup(objects.name).data.places)
        if not isinstance(stored, Jagged):
            raise InputError(f"{column} has one value an event, so it is no field of {objects.name}; use it by name")
        return elementwise(lambda places: picked(stored.content, places), objects.places)

    def _filled(self, data: Any, value: Value) -> Any:
        if not isinstance(data, Objects):
            return data
        return self._four_vector(data.name, lambda column: self._member(data, column, value), value)

    def _attribute(self, owner: ast.expr, name: str, value: Value) -> Any:
        """`name` may end in a cell of an array, as `Tau[1]` does."""
        start, names = spelling(owner), self._names
        is_stored = start is not None and start not in self._definitions and name not in PROPERTIES
        if is_stored and (whole := names.columns.get(f"{start}_{name}") or names.inner_vector(str(start), name)):
            return value.absorb(self._lookup(whole))
        subject = self._walk(owner, value)
        fields: dict[str, str] = {}
        if isinstance(subject, Objects):
            if name in (fields := names.fields(subject.name)):
                return self._member(subject, fields[name], value)
            if name not in PROPERTIES and (inner := names.inner_vector(subject.name, name)):
                return replace(subject, name=inner)
        if name not in PROPERTIES:
            kind = subject.name if isinstance(subject, Objects) else "a four-vector"
            raise InputError(f"{kind} has no {name!r}; {suggestion(name, [*fields, *PROPERTIES])}")
        return _call(name, [self._filled(subject, value)], value)

    def _cell(self, node: ast.expr) -> tuple[ast.expr, str] | None:
        """For `Jet[0].Tau[1]`, the jet and `Tau[1]`."""
        match node:
            case ast.Subscript(value=ast.Attribute(value=owner, attr=name), slice=index):
                cell, start = spelling(ast.Subscript(ast.Name(name), index)), subject_of(owner) or ""
                if isinstance(defined := getattr(self._known.get(start), "data", None), Objects):
                    start = defined.name
                return (owner, cell) if cell and self._names.is_array(start, name) else None
        return None

    def _index(self, node: ast.expr, value: Value) -> Any:
        if isinstance(node, ast.Slice):
            return slice(whole_number(node.lower), whole_number(node.upper))
        if whole_number(node) is not None:
            return whole_number(node)
        index = self._filled(self._walk(node, value), value)
        if type(getattr(node, "op", None)) in BITWISE and not is_truth(getattr(index, "content", index)):
            raise InputError("[...] takes positions or a comparison; for a test of bits write (a & 2) != 0")
        return index

    def _walk(self, node: ast.expr, value: Value) -> Any:
        def walk(child: ast.expr) -> Any:
            return self._filled(self._walk(child, value), value)

        def rearranged(subject: Any, function: Callable[[Any], Any]) -> Any:
            return (
                replace(subject, places=function(subject.places)) if isinstance(subject, Objects) else function(subject)
            )

        match node:
            case ast.Constant(value=constant):
                return _constant(constant)
            case ast.Name(id=name) | ast.Call(func=ast.Name(id="col"), args=[ast.Constant(value=str(name))]):
                return value.absorb(self._lookup(name))
            case ast.Attribute() | ast.Subscript() if (column := spelling(node)) in self._columns:
                return value.absorb(self._lookup(str(column)))
            case ast.Attribute(value=owner, attr=name):
                return self._attribute(owner, name, value)
            case ast.Subscript() if cell := self._cell(node):
                return self._attribute(*cell, value)
            case ast.Subscript(value=ast.Subscript() as owner, slice=index) if whole_number(index) is not None and (
                spelling(owner) in self._columns or self._cell(owner)
            ):
                raise InputError(
                    "either index could mean the object; take the object first, as in Jet[0].Tau[1], or define "
                    f"{ast.unparse(owner)}, which has a value for each object, under another name"
                )
            case ast.Subscript(value=owner, slice=index):
                return rearranged(self._walk(owner, value), lambda each: subscript(each, self._index(index, value)))
            case ast.Call(func=ast.Name(id="p4"), keywords=components):
                return self._built({str(item.arg): walk(item.value) for item in components})
            case ast.Call(func=ast.Name(id="count"), args=[owner]):
                subject = self._walk(owner, value)
                is_member = isinstance(subject, Objects)
                if not (
                    is_member
                    or isinstance(owner, ast.Name | ast.Attribute | ast.Subscript)
                    or is_truth(getattr(subject, "content", subject))
                ):
                    raise InputError("count takes a list, or a comparison; for a test of bits write (a & 2) != 0")
                return _call("count", [subject.places if is_member else subject], value)
            case ast.Call(func=ast.Name(id="sort"), args=[owner, *others]):
                subject, keys = self._walk(owner, value), [walk(key) for key in others]
                if isinstance(subject, Objects) and not keys:
                    keys = [_call("pt", [self._filled(subject, value)], value)]
                return rearranged(subject, lambda each: _call("sort", [each, *keys], value))
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return _call(name, [walk(argument) for argument in arguments], value)
            case ast.BinOp(left=left, op=sign, right=right):
                return elementwise(functools.partial(_binary, sign), walk(left), walk(right))
            case ast.UnaryOp(op=sign, operand=operand):
                return elementwise(functools.partial(_unary, sign), walk(operand))
            case ast.BoolOp(op=sign, values=operands):
                return _combine(isinstance(sign, ast.And), [walk(operand) for operand in operands])
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return elementwise(arithmetic.choose, walk(test), walk(body), walk(otherwise))
            case ast.Compare(left=left, ops=[sign], comparators=[ast.Tuple(elts=items) | ast.List(elts=items)]):
                member = walk(left)
                found = _combine(False, [_compare(operator.eq, member, walk(item)) for item in items])
                return found if isinstance(sign, ast.In) else elementwise(arithmetic.negate, found)
            case ast.Compare(left=left, ops=signs, comparators=others):
                sides = [walk(side) for side in (left, *others)]
                links = zip(signs, sides, sides[1:], strict=False)
                return _combine(True, [_compare(COMPARISONS[type(s)], a, b) for s, a, b in links])
        raise InputError(f"{type(node).__name__} cannot be used here")


def _one_a_row(data: Any, text: str) -> Any:
    if isinstance(data, Jagged):
        subject = text if text.isidentifier() else f"({text})"
        examples = (
            f"mass({subject}[0]) or count({text})"
            if is_four_vector(data.content)
            else f"{subject}[0], max({text}) or count({text})"
        )
        raise InputError(f"{quoted(text)} is a list for each event; take one value from it, such as {examples}")
    if is_four_vector(data):
        raise InputError(f"{quoted(text)} is a four-vector; take a number from it, such as mass({text})")
    return data


def _constant(constant: Any) -> Array:
    if isinstance(constant, str):
        return np.array(constant, dtype=object)
    if isinstance(constant, int) and constant >= 2**64:
        return np.asarray(float(constant) if constant < 2**1023 else np.inf)
    return np.asarray(constant)


def _call(name: str, arguments: list[Any], value: Value) -> Any:
    function = FUNCTIONS[name]
    result = function.call(*arguments) if function.takes_lists else elementwise(function.call, *arguments)
    if name == "mass":
        is_negative = elementwise(lambda masses: masses < 0, result)
        value.spacelike = value.spacelike | (some(is_negative) if isinstance(result, Jagged) else is_negative)
    return result


def _compare(function: arithmetic.Binary, left: Any, right: Any) -> Any:
    return elementwise(functools.partial(arithmetic.compare, function), left, right)


def _combine(is_and: bool, operands: list[Any]) -> Any:
    def joined(*flat: Any) -> Array:
        return functools.reduce(functools.partial(arithmetic.logical, is_and), flat, np.asarray(is_and))

    return elementwise(joined, *operands)


def _unary(sign: ast.unaryop, operand: Any) -> Any:
    if isinstance(sign, ast.Not):
        return arithmetic.negate(operand)
    if isinstance(sign, ast.Invert):
        return arithmetic.invert(operand)
    return _binary(ast.Mult(), operand, np.asarray(-1 if isinstance(sign, ast.USub) else 1))


def _binary(sign: ast.operator, left: Any, right: Any) -> Any:
    match is_four_vector(left), sign, is_four_vector(right):
        case False, _, False if type(sign) in BITWISE:
            return arithmetic.bitwise(BITWISE[type(sign)], left, right)
        case False, _, False:
            return arithmetic.calculate(ARITHMETIC[type(sign)], left, right)
        case True, ast.Add(), True:
            return _cartesian(left).add(_cartesian(right))
        case True, ast.Sub(), True:
            return _cartesian(left).subtract(_cartesian(right))
        case True, ast.Mult(), False:
            return _cartesian(left).scale(arithmetic.real(right))
        case False, ast.Mult(), True:
            return _cartesian(right).scale(arithmetic.real(left))
        case True, ast.Div(), False:
            return _cartesian(left).scale(1 / arithmetic.real(right))
    raise InputError("four-vectors can be added, subtracted and scaled; for their product write dot(a, b)")


def _cartesian(momentum: Any) -> Any:
    # A vector stored by its mass cannot hold the negative energy that a difference may have.
    return momentum.to_xyzt()
