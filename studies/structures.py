"""Kinds of structure that can remain after planing, each with an exactly known AUC.

A kind gives some inputs and a function s of them. With s centred, a row is signal with the chance (1 + ε s) / 2, so s is
the best possible score and its AUC is 1/2 + ε E|s - s'| / 2. The planed variable `m` depends on nothing but the class.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from planing.data.columns import Array

Table = dict[str, Array]
Kind = Callable[[np.random.Generator, int], tuple[Table, Array]]
INPUTS = 8


@dataclass(frozen=True)
class Drawn:
    table: Table
    label: Array
    auc: float


def draw(kind: Kind, auc: float, rows: int, rng: np.random.Generator) -> Drawn:
    """A kind that cannot reach that AUC comes as near as it can."""
    table, score = kind(rng, rows)
    score = score - np.mean(score)
    # The mean of |s - s'| over all pairs, from the sorted values.
    spread = 2 * np.sort(score) @ (2 * np.arange(rows) - rows + 1) / rows**2
    strength = min(2 * (auc - 0.5) / spread, 1 / np.abs(score).max())
    label = (rng.random(rows) < (1 + strength * score) / 2).astype(int)
    noise = {f"x{index}": rng.normal(size=rows) for index in range(INPUTS - 1 - len(table))}
    return Drawn({"m": rng.normal(0.5 * label), **table, **noise}, label, 0.5 + strength * spread / 2)


def _of(function: Callable[..., Array], names: str, source: Callable[[np.random.Generator, int], Array]) -> Kind:
    def kind(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
        table = {name: source(rng, rows) for name in names.split()}
        return table, np.asarray(function(*table.values()), float)

    return kind


def _normal(rng: np.random.Generator, rows: int) -> Array:
    return rng.normal(size=rows)


def _uniform(rng: np.random.Generator, rows: int) -> Array:
    return rng.random(rows)


def _angle(rng: np.random.Generator, rows: int) -> Array:
    return rng.uniform(-np.pi, np.pi, rows)


def _whole(rng: np.random.Generator, rows: int) -> Array:
    return rng.integers(100_000, size=rows)


def _codes(count: int, *, as_text: bool = False) -> Kind:
    def kind(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
        codes = rng.integers(count, size=rows)
        column = np.char.add("site ", codes.astype(str)).astype(object) if as_text else codes
        return {"module": column}, rng.permutation(count)[codes] % 2.0

    return kind


def _particles(rng: np.random.Generator, rows: int, names: str) -> tuple[Table, list[Array]]:
    """Massless, with their four-vectors."""
    table, vectors = {}, []
    for name in names.split():
        pt, eta, phi = 20 + rng.exponential(40, rows), rng.uniform(-2.5, 2.5, rows), _angle(rng, rows)
        table |= {f"{name}_pt": pt, f"{name}_eta": eta, f"{name}_phi": phi}
        vectors.append(pt * np.array([np.cosh(eta), np.cos(phi), np.sin(phi), np.sinh(eta)]))
    return table, vectors


def _mass(vector: Array) -> Array:
    return np.sqrt((vector[0] ** 2 - np.square(vector[1:]).sum(axis=0)).clip(0))


def _pair_mass(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
    table, (first, second) = _particles(rng, rows, "a b")
    return table, 1.0 * (np.abs(_mass(first + second) - 91) < 14)


def _product_among_many(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
    table = {f"c{index}": rng.normal(size=rows) for index in range(60)}
    return table, np.tanh(table["c17"] * table["c41"])


KNOWN: dict[str, Kind] = {
    "cos(6 Δφ)": _of(lambda a, b: np.cos(6 * (a - b)), "phi1 phi2", _angle),
    "3,000 integer codes": _codes(3000),
    "an integer's parity": _of(lambda n: n % 2, "n", _whole),
    "a shift": _of(np.tanh, "a", _normal),
    "a change of width": _of(lambda a: np.tanh(a**2), "a", _normal),
    "2,000 text categories": _codes(2000, as_text=True),
    "an integer modulo 7": _of(lambda n: n % 7 < 3, "n", _whole),
    "sin(40 x)": _of(lambda a: np.sin(40 * a), "a", _normal),
    "an 8 by 8 checkerboard": _of(lambda a, b: (np.floor(8 * a) + np.floor(8 * b)) % 2, "a b", _uniform),
    "three signs together": _of(lambda a, b, c: np.sign(a * b * c), "a b c", _normal),
    "a ridge in a difference": _of(lambda a, b: np.abs(a - b) < 0.25, "a b", _normal),
    "a window in a pair's mass": _pair_mass,
    "a product among 60 inputs": _product_among_many,
}
"""The probes were developed with these at hand."""

LATER: dict[str, Kind] = {}
"""These were written once the probes were final."""
