"""Generated samples whose planed AUC is known exactly."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy.special import ndtr, ndtri

from planing.data.columns import Array


def shift_for(auc: float) -> float:
    """Between two unit normals."""
    return np.sqrt(2) * NormalDist().inv_cdf(auc)


def width_for(auc: float) -> float:
    """Of a centred normal against a unit one, ranked by |x|: the AUC is (2/π) arctan(width)."""
    return float(np.tan(np.pi / 2 * auc))


def leak_test(rows: int, dimensions: int, rng: np.random.Generator, planed_auc: float = 0.5) -> dict[str, Array]:
    """The classes differ in v0, v1, ... by a narrow peak and by correlations. Only `effect` adds to that."""
    label = np.arange(rows) % 2
    values = rng.normal(size=(dimensions, rows))
    signal = 0.3 + 0.7 * values + 0.4 * values.mean(axis=0)
    signal[0] = np.where(rng.random(rows) < 0.7, 0.5 + 0.05 * values[0], values[0])
    table = {f"v{index}": column for index, column in enumerate(np.where(label, signal, values))}
    table |= {"noise0": rng.normal(size=rows), "noise1": rng.normal(size=rows), "label": label}
    if planed_auc != 0.5:
        table["effect"] = rng.normal(shift_for(planed_auc) * label)
    return table


VARIANTS = ("plain", "signed", "groups", "imbalanced")
TRAPS = ("jets", "copies", "precision", "categories", "discover")
"""What no option announces, and the single split of `discover`'s final rows."""
_ROWS_AN_EVENT = {"groups": 4, "jets": 3, "copies": 4}
_ROWS_A_CATEGORY = 5
SHAPES = ("shift", "width", "product")
INPUTS = ("v", "echo", "effect", "noise")
_SIGNAL_MEAN, _SIGNAL_WIDTH = 0.9, 0.7


@dataclass(frozen=True)
class KnownAnswer:
    """`v` separates the classes (AUC 0.77) and `echo` follows it. After planing `v`, only `effect` differs."""

    auc: float = 0.5
    shape: str = "shift"
    """`shift` is linear. `width` and `product` are not, and `product` shows in no single input."""

    def sample(self, rows: int, variant: str, rng: np.random.Generator) -> dict[str, Array]:
        """`signed` has 20% negative weights, `groups` four correlated rows an event, and `imbalanced` classes at 1:9.

        In `jets` three rows share `v` and `noise` exactly, and in `copies` four are one event with 1% jitter.
        `precision` stores each class in its own way, and `categories` makes `v` a code for every five rows.
        """
        event = np.arange(rows) // _ROWS_AN_EVENT.get(variant, 1)
        label = (event % (10 if variant == "imbalanced" else 2) == 1).astype(int)
        normals = rng.normal(size=(5, rows))
        if variant in _ROWS_AN_EVENT:
            own = {"groups": 0.6, "jets": np.array([[0], [1], [0.6], [0], [1]]), "copies": 0.01}[variant]
            normals = own * normals + np.sqrt(1 - np.square(own)) * rng.normal(size=(5, event[-1] + 1))[:, event]
        v = np.where(label, _SIGNAL_MEAN + _SIGNAL_WIDTH * normals[0], normals[0])
        table = self._inputs(v, normals, label, variant, rows)
        if variant == "precision":
            for name, values in table.items():
                table[name] = np.where(label, values.astype(np.float32), np.char.mod("%.6g", values).astype(float))
        weight = np.ones(rows)
        if variant == "signed":
            # Two rows in five come from another distribution, and cancel each other only if signs are kept.
            kind = rng.integers(5, size=rows)
            table["effect"] += np.where(kind < 2, np.where(label, 0.8, -0.8), 0)
            weight[kind == 0] = -1
        return table | {"label": label, "weight": weight} | ({"event": event} if variant == "groups" else {})

    def planed_population(self, pairs: int, variant: str, rows: int, rng: np.random.Generator) -> dict[str, Array]:
        """Events as exact overlap weights would leave them. Both classes share their random numbers, so an AUC
        on these has almost no sampling error."""
        grid = np.linspace(-6, 6, 4001)
        inverse_densities = np.exp(grid**2 / 2) + _SIGNAL_WIDTH * np.exp(
            ((grid - _SIGNAL_MEAN) / _SIGNAL_WIDTH) ** 2 / 2
        )
        cumulative = np.cumsum(1 / inverse_densities)
        v = np.interp(rng.random(pairs), cumulative / cumulative[-1], grid)
        label = np.repeat([0, 1], pairs)
        return self._inputs(np.tile(v, 2), np.tile(rng.normal(size=(5, pairs)), 2), label, variant, rows) | {
            "label": label
        }

    def _inputs(self, v: Array, normals: Array, label: Array, variant: str, rows: int) -> dict[str, Array]:
        effect = normals[2]
        if self.shape == "shift":
            effect = effect + shift_for(self.auc) * label
        elif self.shape == "width":
            effect = effect * np.where(label, width_for(self.auc), 1)
        else:
            # A share s of the signal has `effect` and `noise` of one sign, which gives an AUC of 1/2 + s/4.
            is_tied = (label == 1) & (normals[4] < NormalDist().inv_cdf(4 * self.auc - 2))
            effect = np.where(is_tied, np.abs(effect) * np.sign(normals[3]), effect)
        if variant == "categories":
            count = rows // _ROWS_A_CATEGORY
            places = np.floor(ndtr(v - _SIGNAL_MEAN / 2) * count)
            v = ndtri((places + 0.5) / count)
        echo = np.exp(0.5 * v + 0.5 * normals[1])
        if variant == "precision":
            echo = np.where(normals[1] > 0.5, 0.1395703918, echo)
        if variant == "categories":
            # The codes' order says nothing.
            v = np.random.default_rng(0).permutation(count)[places.astype(int).clip(max=count - 1)]
        return {"v": v, "echo": echo, "effect": effect, "noise": normals[3]}
