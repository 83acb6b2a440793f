"""Every function that an expression may call."""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from planing.data import jagged
from planing.data.arithmetic import calculate, choose, number, real
from planing.data.columns import Array, is_missing
from planing.data.fourvectors import is_four_vector
from planing.runtime.errors import InputError


@dataclass(frozen=True)
class Function:
    call: Callable[..., Any]
    arguments: int
    or_more: bool = False
    takes_lists: bool = False
    """Whether it works on an event's list as a whole. Others are applied to each object."""


def _four_vector(value: Any, function: str) -> Any:
    if not is_four_vector(value):
        raise InputError(f"{function} needs a four-vector, not a number; build one with p4(...)")
    return value


def _mathematical(function: Callable[..., Any], arguments: int = 1) -> Function:
    return Function(lambda *values: function(*map(real, values)), arguments)


def _extreme(function: Callable[..., Any], sign: int) -> Function:
    def extreme(*values: Any) -> Any:
        if len(values) == 1:
            return jagged.extreme(values[0], sign)
        return jagged.elementwise(lambda *flat: functools.reduce(function, map(number, flat)), *values)

    return Function(extreme, 1, or_more=True, takes_lists=True)


def _of_a_list(function: Callable[..., Any]) -> Function:
    return Function(function, 1, takes_lists=True)


def _sort(values: Any, *keys: Any) -> jagged.Jagged:
    if len(keys) > 1:
        raise InputError("sort takes a list, and at most one key")
    by_default = jagged.elementwise(lambda each: np.array(each.pt) if is_four_vector(each) else each, values)
    return jagged.descending(values, keys[0] if keys else by_default)


def _property(name: str) -> Function:
    # The copy turns a view into the vector's records into a plain array.
    return Function(lambda p: np.array(getattr(_four_vector(p, name), name)), 1)


def _method(name: str, second: Callable[[Any, str], Any] = _four_vector) -> Function:
    return Function(lambda p, other: getattr(_four_vector(p, name), name)(second(other, name)), 2)


def _deltaphi(first: Any, second: Any) -> Array:
    angles = [side.phi if is_four_vector(side) else real(side) for side in (first, second)]
    return (calculate(operator.sub, *angles) + np.pi) % (2 * np.pi) - np.pi


def _ismissing(value: Any) -> Array:
    return is_missing(np.asarray(value.E if is_four_vector(value) else value))


PROPERTIES = (
    *("px", "py", "pz", "E", "energy", "p", "pt", "eta", "phi", "theta", "costheta", "rapidity"),
    *("mass", "mass2", "mt", "et", "beta", "gamma"),
)
_UNARY = "sqrt cbrt exp expm1 log log2 log10 log1p sin cos tan sinh cosh tanh floor ceil round sign"
_INVERSES = ("sin", "cos", "tan", "sinh", "cosh", "tanh")

FUNCTIONS: dict[str, Function] = {
    **{name: _mathematical(getattr(np, name)) for name in _UNARY.split()},
    **{start + name: _mathematical(getattr(np, "arc" + name)) for name in _INVERSES for start in ("a", "arc")},
    "atan2": _mathematical(np.arctan2, 2),
    "arctan2": _mathematical(np.arctan2, 2),
    "hypot": _mathematical(np.hypot, 2),
    "clip": _mathematical(np.clip, 3),
    "abs": Function(lambda value: np.abs(number(value)), 1),
    "min": _extreme(np.minimum, -1),
    "max": _extreme(np.maximum, 1),
    "argmin": _of_a_list(lambda values: jagged.place_of_extreme(values, -1)),
    "argmax": _of_a_list(lambda values: jagged.place_of_extreme(values, 1)),
    "count": _of_a_list(jagged.count),
    "sum": _of_a_list(jagged.total),
    "mean": _of_a_list(jagged.mean),
    "any": _of_a_list(jagged.some),
    "all": _of_a_list(jagged.every),
    "sort": Function(_sort, 1, or_more=True, takes_lists=True),
    "where": Function(choose, 3),
    "ismissing": Function(_ismissing, 1),
    **{name: _property(name) for name in PROPERTIES},
    **{name: _method(name) for name in ("dot", "deltaR", "deltaeta", "deltaangle", "boost", "boostCM_of")},
    **{name: _method(name, lambda beta, _: real(beta)) for name in ("boostX", "boostY", "boostZ")},
    "deltaphi": Function(_deltaphi, 2),
}
