"""Kinds of structure that can remain after planing, each with an exactly known AUC.

A kind gives some inputs and a function s of them. With s centred, a row is signal with the chance (1 + ε s) / 2, so s
is the best possible score and its AUC is 1/2 + ε E|s - s'| / 2. The planed variable `m` depends on nothing but the
class.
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


def _hot_spots(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
    table, _ = _particles(rng, rows, "jet")
    spots = [(-1.9, 0.7), (-0.8, -2.0), (0.1, 3.0), (0.6, -0.4), (1.4, 1.8), (2.1, -1.3)]
    distances = [np.hypot(table["jet_eta"] - eta, np.arccos(np.cos(table["jet_phi"] - phi))) for eta, phi in spots]
    return table, 1.0 * (np.min(distances, axis=0) < 0.4)


def _transverse_mass(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
    table, _ = _particles(rng, rows, "lepton")
    met, met_phi = rng.gamma(2, 22, rows), _angle(rng, rows)
    mass = np.sqrt(2 * table["lepton_pt"] * met * (1 - np.cos(table["lepton_phi"] - met_phi)))
    return table | {"met": met, "met_phi": met_phi}, (mass / 80) ** 3 * (mass < 80)


def _triplet_mass(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
    table, (first, second, third) = _particles(rng, rows, "j1 j2 j3")
    return table, np.exp(-0.5 * ((_mass(first + second + third) - 173) / 25) ** 2)


def _oscillation(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
    """Atmospheric neutrinos from below the horizon, with energies in GeV and path lengths in km."""
    energy, cos_zenith = np.exp(rng.uniform(0, np.log(30), rows)), -_uniform(rng, rows)
    length = -12_742 * cos_zenith
    return {"energy": energy, "cos_zenith": cos_zenith}, np.sin(1.27 * 2.5e-3 * length / energy) ** 2


def _drifting_correlation(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
    a, b, vertices = _normal(rng, rows), _normal(rng, rows), rng.poisson(35, rows)
    return {"a": a, "b": b, "vertices": vertices}, np.tanh(a * b * (vertices - 35) / 4)


def _heavy_tailed_balance(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
    size = 1 + rng.pareto(0.8, rows)
    inflow, outflow = size * rng.lognormal(0, 0.15, (2, rows))
    return {"inflow": inflow, "outflow": outflow}, np.tanh(5 * np.log(inflow / outflow))


def _missing_together(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
    layers = np.where(rng.random((6, rows)) < 0.25, np.nan, rng.gamma(4, 1, (6, rows)))
    holes = np.isnan(layers)
    table = {f"layer{index}": layer for index, layer in enumerate(layers)}
    return table, 1.0 * (holes[:-1] & holes[1:]).any(axis=0)


def _flag_word(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
    rates = np.resize([0.5, 0.1, 0.3, 0.6, 0.05], 16)
    word = (rng.random((rows, 16)) < rates) @ 2 ** np.arange(16)
    return {"triggers": word}, 1.0 * ((word >> 3) & ~(word >> 10) & 1)


def _night_shifts(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
    """Unix seconds over twelve weeks. Day zero was a Thursday."""
    time = 1_700_000_000 + rng.integers(12 * 7 * 86_400, size=rows)
    day, second = np.divmod(time, 86_400)
    return {"time": time}, 1.0 * (((day + 3) % 7 < 5) & (second < 8 * 3600))


def _rounded_readings(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
    step = np.where(_uniform(rng, rows) < 0.25, 5, 1)
    tenths = step * np.round(rng.normal(750, 140, rows) / step)
    return {"reading": tenths / 10}, 1.0 * (tenths % 5 == 0)


def _channel_gains(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
    gains = rng.permutation(np.linspace(-1, 1, 48))
    channel, charge = rng.integers(48, size=rows), rng.lognormal(3, 0.5, rows)
    return {"channel": channel, "charge": charge}, gains[channel] * np.tanh(3 * (np.log(charge) - 3))


def _faint_line_pattern(rng: np.random.Generator, rows: int) -> tuple[Table, Array]:
    """A spectrum whose bands share a brightness and a slope, both much larger than the pattern."""
    position = np.linspace(-1, 1, 30)
    continuum = np.stack([np.ones(30), position])
    pattern = np.cos(11 * position**2 + 4 * position)
    pattern -= pattern @ np.linalg.pinv(continuum) @ continuum
    bands = 20 + rng.normal(0, 4, (rows, 2)) @ continuum + rng.normal(size=(rows, 30))
    table = {f"band{index}": band for index, band in enumerate(bands.T)}
    return table, np.tanh(bands @ pattern / np.linalg.norm(pattern))


LATER: dict[str, Kind] = {
    "six hot spots in η and φ": _hot_spots,
    "an edge in transverse mass": _transverse_mass,
    "a peak in three jets' mass": _triplet_mass,
    "an oscillation in length over energy": _oscillation,
    "two spiral arms": _of(lambda a, b: np.cos(2 * np.arctan2(b, a) - 5 * np.hypot(a, b)), "a b", _normal),
    "a correlation that drifts with pile-up": _drifting_correlation,
    "a ratio of heavy-tailed amounts": _heavy_tailed_balance,
    "neighbouring layers both missing": _missing_together,
    "two bits of a flag word": _flag_word,
    "weekday nights in a time stamp": _night_shifts,
    "readings rounded to a half": _rounded_readings,
    "a gain for each of 48 channels": _channel_gains,
    "a faint pattern over 30 bands": _faint_line_pattern,
}
"""These were written once the probes were final."""
