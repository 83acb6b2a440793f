"""pp → γ* or Z′ → e⁺e⁻ at leading order and 13 TeV, one mediator at a time. docs/demos.md has the formulas."""

from dataclasses import dataclass

import numpy as np

from planing.data.columns import Array
from planing.demos.partons import densities

ENERGY = 13_000.0
MASSES = np.linspace(500, 1500, 2001)
LARGEST_ETA, SMALLEST_PT = 2.5, 10.0
_RAPIDITIES = np.linspace(-LARGEST_ETA, LARGEST_ETA, 201)
"""A pair beyond these has a lepton outside the cut."""
_QUARKS = [("u", "ubar", 2 / 3), ("d", "dbar", -1 / 3), ("s", "s", -1 / 3), ("c", "c", 2 / 3)]


@dataclass(frozen=True)
class Mediator:
    """It couples to each fermion's charge, times `left` or `right`. Mass and width are in GeV."""

    mass: float
    width: float
    left: float = 1.0
    right: float = 1.0

    @property
    def asymmetry(self) -> float:
        """A, in the angular distribution 1 + cos²θ + 2 A cos θ between the quark and the electron."""
        return ((self.left**2 - self.right**2) / (self.left**2 + self.right**2)) ** 2


PHOTON, VECTOR, LEFT_HANDED = Mediator(0, 0), Mediator(1000, 10), Mediator(1000, 10, right=0)


def generate(mediator: Mediator, events: int, rng: np.random.Generator) -> dict[str, Array]:
    """Unweighted events that pass the cuts, as the four-vectors `em` and `ep` in GeV."""
    rates, forward_shares = _grid(mediator)
    found, count = [], 0
    while count < events:
        wanted = min(2 * (events - count) + 100, 2**20)
        cells = rng.permutation(np.repeat(np.arange(rates.size), rng.multinomial(wanted, rates.ravel() / rates.sum())))
        places = np.unravel_index(cells, rates.shape)
        mass, rapidity = (
            edges[place] + (edges[1] - edges[0]) * rng.random(wanted)
            for edges, place in zip((MASSES, _RAPIDITIES), places, strict=True)
        )
        # The angular distribution is a mixture of (1 + cos θ)² and (1 - cos θ)².
        lean = mediator.asymmetry * (2 * forward_shares[places] - 1)
        cosine = (2 * np.cbrt(rng.random(wanted)) - 1) * np.where(rng.random(wanted) < (1 + lean) / 2, 1, -1)
        found.append(_leptons(mass, rapidity, cosine, rng.uniform(-np.pi, np.pi, wanted)))
        count += found[-1].shape[1]
    names = [f"{lepton}_{component}" for lepton in ("em", "ep") for component in ("E", "px", "py", "pz")]
    return dict(zip(names, np.concatenate(found, axis=1)[:, :events], strict=True))


def _grid(mediator: Mediator) -> tuple[Array, Array]:
    """The rate in each cell of mass and rapidity, and the share of it in which the quark moves along +z."""
    mass, rapidity = ((edges[1:] + edges[:-1]) / 2 for edges in (MASSES[:, None], _RAPIDITIES))
    along = densities(mass / ENERGY * np.exp(rapidity), mass)
    # The rapidities are symmetric, so the other proton's densities are these in reverse.
    forward = sum(charge**2 * along[quark] * along[antiquark][:, ::-1] for quark, antiquark, charge in _QUARKS)
    luminosity = forward + np.flip(forward, axis=1)
    propagator = mass / ((mass**2 - mediator.mass**2) ** 2 + (mediator.mass * mediator.width) ** 2)
    return propagator * luminosity, forward / np.maximum(luminosity, 1e-300)


def _leptons(mass: Array, rapidity: Array, cosine: Array, azimuth: Array) -> Array:
    pt, apart = mass / 2 * np.sqrt(1 - cosine**2), np.arctanh(cosine.clip(-1 + 1e-12, 1 - 1e-12))
    passes = (np.abs(rapidity) + np.abs(apart) < LARGEST_ETA) & (pt > SMALLEST_PT)
    pt, apart, rapidity, azimuth = (values[passes] for values in (pt, apart, rapidity, azimuth))
    x, y = np.cos(azimuth), np.sin(azimuth)
    lines = [[np.cosh(eta), sign * x, sign * y, np.sinh(eta)] for sign in (1, -1) for eta in [rapidity + sign * apart]]
    return (pt * np.concatenate(lines)).astype(np.float32)
