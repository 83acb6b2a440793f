"""Formulas, their units, and the ways to combine two of them."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from planing.data.columns import Array
from planing.data.syntax import parse

Kind = Literal["continuous", "whole", "sign", "category", "azimuth"]

_ENERGY_WORDS = {"e", "energy", "p", "px", "py", "pz", "pt", "et", "m", "mass", "mt", "met", "ht", "sumet"}
_PURE_WORDS = {"ratio", "frac", "fraction", "eta", "phi", "theta", "centrality", "deltar", "deltaeta", "deltaphi"}


@dataclass(frozen=True)
class Formula:
    text: str
    """An expression over the user's columns."""
    complexity: float
    power: int
    """Of energy. A column whose name says nothing of its unit counts as a pure number."""
    kind: Kind = "continuous"
    is_signed: bool = True
    ingredients: frozenset[str] = frozenset()
    """What it was combined from."""

    @property
    def term(self) -> str:
        """As it stands in a product."""
        return (
            f"({self.text})"
            if isinstance(parse(self.text), ast.BinOp | ast.UnaryOp | ast.Compare | ast.BoolOp | ast.IfExp)
            else self.text
        )


@dataclass(frozen=True)
class Valued:
    """A formula with its values on the rows that are being screened."""

    formula: Formula
    values: Array


def describe(
    text: str, values: Array, complexity: float, power: int | None = None, *, is_category: bool = False
) -> Valued:
    """With no `power`, the unit is read from the name."""
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", text).lower()))
    present = values[np.isfinite(values)]
    kind: Kind = "continuous"
    if is_category or _has_a_code(present):
        kind = "category"
    elif len(present) and (np.abs(present) == 1).all():
        kind = "sign"
    elif (present == np.round(present)).all() or len(np.unique(present[:2000])) <= 12:
        kind = "whole"
    elif power is None and "phi" in words and np.abs(present).max() < 6.3 and np.ptp(present) > 6:
        kind = "azimuth"
    if power is None:
        power = int(bool(words & _ENERGY_WORDS) and not words & _PURE_WORDS)
    is_signed = len(present) > 0 and bool(0.02 < np.mean(present < 0) < 0.98) and not text.startswith("mass(")
    return Valued(Formula(text, complexity, power, kind, is_signed), values)


def _has_a_code(values: Array) -> bool:
    """Such as -999 for an object that is not there. Arithmetic would pack that flag in with another variable."""
    distinct, counts = np.unique(values[:4000], return_counts=True)
    if len(distinct) < 20 or counts[0] < 0.005 * counts.sum():
        return False
    return bool(distinct[0] < 0 and distinct[1] - distinct[0] > np.ptp(np.quantile(distinct[1:], [0.1, 0.9])))


def absolute(one: Valued) -> Iterator[Valued]:
    """A square is a monotone function of this, so it is not tried apart."""
    formula = one.formula
    if formula.is_signed and formula.kind in ("continuous", "whole"):
        yield Valued(
            Formula(
                f"abs({formula.text})",
                formula.complexity + 0.5,
                formula.power,
                formula.kind,
                False,
                formula.ingredients,
            ),
            np.abs(one.values),
        )


def combinations(first: Valued, second: Valued) -> Iterator[Valued]:
    """Only like units are added. Discrete columns are never combined: that would pack them, and explain nothing."""
    a, b = first.formula, second.formula
    x, y, kinds = first.values, second.values, {a.kind, b.kind}
    ingredients = a.ingredients | b.ingredients | {a.text, b.text}
    if a.text == b.text or a.text in b.ingredients or b.text in a.ingredients:
        return

    def made(text: str, values: Callable[[], Array], power: int, *, signed: bool, extra: float = 0) -> Valued:
        with np.errstate(all="ignore"):
            return Valued(
                Formula(text, a.complexity + b.complexity + 1 + extra, power, "continuous", signed, ingredients),
                values(),
            )

    if kinds == {"azimuth"}:
        yield made(
            f"abs(deltaphi({a.text}, {b.text}))", lambda: np.abs((x - y + np.pi) % (2 * np.pi) - np.pi), 0, signed=False
        )
        return
    if kinds == {"sign", "continuous"} and a.is_signed and b.is_signed:
        yield made(f"{a.term} * {b.term}", lambda: x * y, a.power + b.power, signed=True)
        return
    if "continuous" not in kinds or not kinds <= {"continuous", "whole"} or _has_few_values(first, second):
        return
    signed = a.is_signed or b.is_signed
    yield made(f"{a.term} * {b.term}", lambda: x * y, a.power + b.power, signed=signed)
    # Dividing by something that crosses zero makes a variable that no one could read.
    if not b.is_signed:
        yield made(f"{a.term} / {b.term}", lambda: x / y, a.power - b.power, signed=signed)
    elif not a.is_signed:
        yield made(f"{b.term} / {a.term}", lambda: y / x, b.power - a.power, signed=signed)
    if a.power != b.power or "whole" in kinds:
        return
    right = b.term if isinstance(getattr(parse(b.text), "op", None), ast.Add | ast.Sub) else b.text
    total = made(f"{a.text} + {right}", lambda: x + y, a.power, signed=signed)
    difference = made(f"{a.text} - {right}", lambda: x - y, a.power, signed=True)
    yield from (total, *absolute(total), difference, *absolute(difference))
    yield made(f"hypot({a.text}, {b.text})", lambda: np.sqrt(_sum_of_squares(x, y)), a.power, signed=False)
    yield made(f"{a.term}**2 - {b.term}**2", lambda: x * x - y * y, 2 * a.power, signed=True, extra=1)
    if a.is_signed and b.is_signed:
        yield made(f"abs({a.text}) - abs({b.text})", lambda: np.abs(x) - np.abs(y), a.power, signed=True, extra=0.5)


def _has_few_values(*both: Valued) -> bool:
    """A count with many values, such as a multiplicity, can scale a measurement."""
    return any(one.formula.kind == "whole" and len(np.unique(one.values[:1000])) <= 12 for one in both)


def _sum_of_squares(x: Array, y: Array) -> Array:
    return x * x + y * y
