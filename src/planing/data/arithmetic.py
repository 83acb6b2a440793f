"""Operators on columns: exact on 64-bit integers, float64 otherwise, and unknown where a value is missing.

A truth value is a boolean array or, if it is unknown on some rows, a `Truth` with NaN there.
"""

import ast
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from planing.data.columns import Array, is_missing, is_text
from planing.runtime.errors import InputError

Binary = Callable[[Any, Any], Any]

ARITHMETIC: dict[type[ast.AST], Binary] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
BITWISE: dict[type[ast.AST], Binary] = {
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.RShift: operator.rshift,
}
COMPARISONS: dict[type[ast.AST], Binary] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Truth(np.ndarray[Any, Any]):
    """Marks floats that are 1, 0 or unknown, so that `&` can tell them from measurements."""


def number(value: Any) -> Array:
    """Widen to int64, uint64 or float64."""
    if not isinstance(value, np.ndarray | np.generic) or value.dtype.names:
        raise InputError("a four-vector is used where a number is needed; take mass(...), pt(...) or the like")
    values: Array = np.asarray(value)
    if is_text(values):
        raise InputError("text is used where a number is needed; text can only be compared with == and !=")
    if values.dtype == np.uint64 and values.max(initial=0) >= 2**63:
        return values
    return values.astype(np.float64 if values.dtype.kind == "f" else np.int64, copy=False)


def real(value: Any) -> Array:
    return number(value).astype(np.float64, copy=False)


def calculate(function: Binary, left: Any, right: Any) -> Array:
    left, right = number(left), number(right)
    approximate = np.asarray(function(real(left), real(right)))
    largest = np.abs(approximate).max(initial=0)
    is_whole = left.dtype.kind != "f" and right.dtype.kind != "f" and function is not operator.truediv
    if not (is_whole and largest <= 2.0**64) or (function is operator.pow and (right < 0).any()):
        return approximate
    if largest < 2.0**62 and left.dtype == right.dtype == np.int64:
        return np.asarray(function(left, right))
    return _exactly(function, left, right)


def bitwise(function: Binary, left: Any, right: Any) -> Array:
    if function is not operator.rshift and (is_truth(left) or is_truth(right)):
        return logical(function is operator.and_, left, right)
    left, right = number(left), number(right)
    if "f" in (left.dtype.kind, right.dtype.kind):
        raise InputError("&, | and >> need whole numbers or comparisons; write (a > 1) & (b < 2), or use 'and'")
    if function is operator.rshift and (right < 0).any():
        raise InputError(">> cannot shift by a negative number; check its right side")
    return np.asarray(function(left, right)) if left.dtype == right.dtype else _exactly(function, left, right)


def compare(function: Binary, left: Any, right: Any) -> Array:
    texts = [isinstance(side, np.ndarray) and is_text(side) for side in (left, right)]
    if not (all(texts) and function in (operator.eq, operator.ne)):
        left, right = number(left), number(right)
    return _truth_of(np.asarray(function(left, right), bool), is_missing(left) | is_missing(right))


def logical(is_and: bool, left: Any, right: Any) -> Array:
    """Three-valued logic: `false and unknown` is false, `true or unknown` is true."""
    left, right = real(left), real(right)
    unknown = np.isnan(left) | np.isnan(right)
    if is_and:
        is_false = (left == 0) | (right == 0)
        return _truth_of(~is_false, unknown & ~is_false)
    is_true = (np.abs(left) > 0) | (np.abs(right) > 0)
    return _truth_of(is_true, unknown & ~is_true)


def negate(value: Any) -> Array:
    return compare(operator.eq, value, np.asarray(0))


def invert(value: Any) -> Array:
    if not is_truth(value) and not np.isin(number(value), (0, 1)).all():
        raise InputError("~ needs a comparison after it; write ~(a > 1), or use 'not'")
    return negate(value)


def choose(condition: Any, if_true: Any, if_false: Any) -> Array:
    condition = real(condition)
    if all(isinstance(side, np.ndarray) and is_text(side) for side in (if_true, if_false)):
        return np.where(np.isnan(condition), np.array(None), np.where(condition != 0, if_true, if_false))
    chosen = np.where(condition != 0, number(if_true), number(if_false))
    return np.where(np.isnan(condition), np.nan, chosen) if np.isnan(condition).any() else chosen


def is_truth(value: Any) -> bool:
    return isinstance(value, Truth) or getattr(value, "dtype", None) == np.bool_


def _truth_of(values: Array, unknown: Array) -> Array:
    return np.where(unknown, np.nan, values).view(Truth) if unknown.any() else np.asarray(values)


def _exactly(function: Binary, left: Array, right: Array) -> Array:
    """Near the edge of 64 bits NumPy wraps round or rounds, so Python's integers do the work."""
    exact = np.asarray(function(left.astype(object), right.astype(object)), dtype=object)
    for kind in (np.int64, np.uint64):
        if np.iinfo(kind).min <= exact.min() and exact.max() <= np.iinfo(kind).max:
            return exact.astype(kind)
    return exact.astype(np.float64)
