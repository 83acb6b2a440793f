"""Evaluating expressions over one table."""

import ast
import functools
import operator
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from planing.data import arithmetic
from planing.data.arithmetic import ARITHMETIC, BITWISE, COMPARISONS
from planing.data.columns import Array
from planing.data.fourvectors import find_four_vectors, four_vector, is_four_vector
from planing.data.functions import FUNCTIONS
from planing.data.syntax import parse, quoted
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

    def absorb(self, other: "Value") -> Any:
        self.columns |= other.columns
        self.massless |= other.massless
        self.spacelike = self.spacelike | other.spacelike
        return other.data


class Scope:
    """The names that expressions can use in one table: its columns, its four-vectors, and the definitions."""

    def __init__(self, table: Table, definitions: Mapping[str, str], categorical: Collection[str] = ()) -> None:
        self.table = table
        self._categorical = categorical
        self._columns = set(table.names)
        self._pending = set(definitions)
        self._known: dict[str, Value] = {}
        for name, expression in definitions.items():
            if name in self._columns:
                raise InputError(f"cannot define {name!r}: {table.title} has a column of that name; choose another")
            self._known[name] = self._evaluate(expression)
            self._pending.remove(name)

    @functools.cached_property
    def four_vectors(self) -> dict[str, dict[str, str]]:
        return find_four_vectors(self.table.names)

    def is_four_vector(self, definition: str) -> bool:
        return is_four_vector(self._known[definition].data)

    def stored(self, column: str) -> Array:
        return self._lookup(column).data

    def column(self, text: str) -> Value:
        """Evaluate a name or an expression to one value a row. Infinities become missing values."""
        value = Value()
        data = value.absorb(self._lookup(text) if text in self._columns else self._evaluate(text))
        if is_four_vector(data):
            raise InputError(f"{quoted(text)} is a four-vector; take a number from it, such as mass({text})")
        data = np.broadcast_to(np.asarray(data), self.table.rows)
        value.data = np.where(np.isinf(data), np.nan, data) if data.dtype.kind == "f" else data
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
            return Value(self.table.read(name, categorical=name in self._categorical), {name})
        if name in self.four_vectors:
            value = Value()
            fields = {key: value.absorb(self._lookup(column)) for key, column in self.four_vectors[name].items()}
            if len(fields) == 3:
                fields["mass"] = np.asarray(0.0)
                value.massless.add(name)
            value.data = four_vector(fields, self.table.rows)
            return value
        if name in self._pending:
            raise InputError(f"{name!r} is used before it is defined; put its definition first")
        if name == "pi":
            return Value(np.asarray(np.pi))
        known = dict.fromkeys([*self._known, *self.four_vectors, *self.table.names])
        raise InputError(f"no column {name!r} in {self.table.title}; {suggestion(name, known)}")

    def _walk(self, node: ast.expr, value: Value) -> Any:
        def walk(child: ast.expr) -> Any:
            return self._walk(child, value)

        match node:
            case ast.Constant(value=constant):
                return _constant(constant)
            case ast.Name(id=name) | ast.Call(func=ast.Name(id="col"), args=[ast.Constant(value=str(name))]):
                return value.absorb(self._lookup(name))
            case ast.Call(func=ast.Name(id="p4"), keywords=components):
                return four_vector({str(item.arg): walk(item.value) for item in components}, self.table.rows)
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return _call(name, [walk(argument) for argument in arguments], value)
            case ast.Attribute(value=ast.Name(id=owner), attr=name) if f"{owner}.{name}" in self._columns:
                return value.absorb(self._lookup(f"{owner}.{name}"))
            case ast.Attribute(value=subject, attr=name):
                return _call(name, [walk(subject)], value)
            case ast.BinOp(left=left, op=sign, right=right):
                return _binary(sign, walk(left), walk(right))
            case ast.UnaryOp(op=sign, operand=operand):
                return _unary(sign, walk(operand))
            case ast.BoolOp(op=sign, values=operands):
                return _combine(isinstance(sign, ast.And), [walk(operand) for operand in operands])
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return arithmetic.choose(walk(test), walk(body), walk(otherwise))
            case ast.Compare(left=left, ops=[sign], comparators=[ast.Tuple(elts=items) | ast.List(elts=items)]):
                member = walk(left)
                found = _combine(False, [arithmetic.compare(operator.eq, member, walk(item)) for item in items])
                return found if isinstance(sign, ast.In) else arithmetic.negate(found)
            case ast.Compare(left=left, ops=signs, comparators=others):
                sides = [walk(side) for side in (left, *others)]
                links = zip(signs, sides, sides[1:], strict=False)
                return _combine(True, [arithmetic.compare(COMPARISONS[type(s)], a, b) for s, a, b in links])
        raise InputError(f"{type(node).__name__} cannot be used here")


def _constant(constant: Any) -> Array:
    if isinstance(constant, str):
        return np.array(constant, dtype=object)
    if isinstance(constant, int) and constant >= 2**64:
        return np.asarray(float(constant) if constant < 2**1023 else np.inf)
    return np.asarray(constant)


def _call(name: str, arguments: list[Any], value: Value) -> Any:
    result = FUNCTIONS[name].call(*arguments)
    if name == "mass":
        value.spacelike = value.spacelike | (result < 0)
    return result


def _combine(is_and: bool, operands: list[Any]) -> Array:
    return functools.reduce(functools.partial(arithmetic.logical, is_and), operands, np.asarray(is_and))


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
