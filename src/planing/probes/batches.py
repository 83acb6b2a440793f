"""The rows that a network sees in each step, in the layout that `kernels.advance` takes."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from planing.data.columns import Array
from planing.probes import kernels
from planing.stats.weights import draw, effective_size

_RUN = 16
"""Neighbouring rows that enter a batch together. Fetched one by one, rows took a quarter of the training's time."""
_CELLS_AT_ONCE = 2**24
_ALIGNMENT = 64
"""In bytes. XLA copies an array that starts anywhere else."""


@dataclass(frozen=True)
class Examples:
    inputs: int
    columns: Callable[[slice], Array]
    """Of some rows, with shape (inputs, rows). They are made as needed, so that only the turned table is held whole."""
    targets: Array
    """Shape (outputs, rows). Under the squared loss, NaN is a target that the row does not have."""
    weights: Array


class Batches:
    """Rows are drawn in proportion to |weight|, so no step is spent on events that weigh nothing.

    The draws are cut into lanes, each with one run for every step. A step takes a run from every lane, so batches are
    stratified and each draw is used once.
    """

    def __init__(self, examples: Examples, steps: int, batch: int) -> None:
        self.steps, self.lanes = steps, batch // _RUN
        self.table: Any = _table(examples)
        self.runs: Any = _runs(examples.weights, steps, batch)
        # A stride near the golden ratio spreads each row's turns evenly through the training.
        self.stride = next(value for value in itertools.count(int(0.618 * steps)) if math.gcd(value, steps) == 1)
        if kernels.on_accelerator():
            # Powers of two, so that folds of slightly different lengths share one compiled gather.
            self.table, self.runs = (
                jax.device_put(padded(each, (max(2**18, 1 << len(each).bit_length()), each.shape[1])))
                for each in (self.table, self.runs)
            )

    def start(self, rng: np.random.Generator) -> Array:
        """Where one network begins in each lane."""
        return rng.integers(self.steps, size=self.lanes, dtype=np.int32)

    def at(self, starts: Array, steps: Array) -> Any:
        """Shape (networks, steps, events, columns)."""
        places = (starts[:, None, :] + steps[:, None] * self.stride) % self.steps + np.arange(self.lanes) * self.steps
        if kernels.on_accelerator():
            return _gather(self.table, self.runs, places.astype(np.int32))
        rows = self.runs.take(places, axis=0).reshape(*places.shape[:2], -1)
        return self.table.take(rows, axis=0, out=aligned((*rows.shape, self.table.shape[1])), mode="clip")


@jax.jit
def _gather(table: Any, runs: Any, places: Any) -> Any:
    return table[runs[places].reshape(*places.shape[:2], -1)]


def _table(examples: Examples) -> Array:
    rows, width = len(examples.weights), padded_width(examples.inputs)
    table = np.zeros((rows, width + len(examples.targets) + 2), np.float32)
    for page in slices(rows, max(_CELLS_AT_ONCE // width, 4096)):
        columns, targets, weights = examples.columns(page), examples.targets[:, page], examples.weights[page]
        # In blocks that stay in the cache while they are turned.
        for some in slices(len(weights), max(2**15 // width, 128)):
            part = table[page][some]
            part[:, : examples.inputs] = columns[:, some].T
            part[:, width] = 1
            part[:, width + 1 : -1] = targets[:, some].T
            part[:, -1] = np.sign(weights[some])
    return table


def slices(rows: int, length: int) -> list[slice]:
    return [slice(start, start + length) for start in range(0, rows, length)]


def _runs(weights: Array, steps: int, batch: int) -> Array:
    """All the rows that are drawn, a run to a line. Rows are in no order but their hash's, so a run is random."""
    drawn = draw(weights, steps * batch, np.random.default_rng(len(weights)))
    # Draws of one row stand together, so a run takes only every so many.
    repeats = steps * batch / effective_size(np.abs(weights))
    apart = next(value for value in range(min(math.ceil(repeats), steps), steps + 1) if steps % value == 0)
    return drawn.reshape(-1, _RUN, apart).swapaxes(1, 2).reshape(-1, _RUN)


def aligned(shape: tuple[int, ...]) -> Array:
    """An empty array that XLA can use where it is."""
    size = 4 * math.prod(shape)
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % _ALIGNMENT :][:size].view(np.float32).reshape(shape)


def padded_width(inputs: int) -> int:
    return 8 * math.ceil(inputs / 8)


def padded(array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape == shape:
        return array
    larger = np.zeros(shape, array.dtype)
    larger[tuple(slice(size) for size in array.shape)] = array
    return larger
