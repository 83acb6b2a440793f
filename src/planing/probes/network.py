"""Training small networks: the schedule, and the choice of a checkpoint."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from planing.data.columns import Array
from planing.probes import kernels
from planing.probes.batches import Batches, Examples, aligned, padded, padded_width, slices
from planing.probes.kernels import Controls, Layers, Loss, Matrices
from planing.probes.losses import class_losses

_CHECKPOINTS = 12
_AVERAGED_SHARE = 0.05
_WARM_UP = 0.1
_FAINT_RATE = 0.005
_STRONG_RATE = 0.03
_STRONG_DECAY = 0.01
_STRONG_GAIN = 0.15
"""The share of the validation loss that a strong signal removes."""


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...]
    steps: int
    batch: int
    decay: float
    """The share by which a weight shrinks in a step at the peak of the schedule."""
    sparsity: float


def recipe_for(
    effective_rows: float, hidden: tuple[int, ...], *, effort: float = 1.0, fewest_steps: int = 300
) -> Recipe:
    """More rows earn more steps and need less restraint."""
    steps = np.clip(effort * 300 * (effective_rows / 1000) ** 0.4, fewest_steps, max(effort * 8000, fewest_steps))
    batch = 512 if effective_rows > 20_000 else 256
    # Weights forget over a few passes through the data, so only what recurs is kept.
    decay = min(128 / effective_rows, 0.025)
    return Recipe(hidden, 100 * round(steps / 100), batch, decay, sparsity=0.1 / math.sqrt(max(effective_rows, 500)))


def train(
    training: Examples, validation: Examples, loss: Loss, recipe: Recipe, rngs: Sequence[np.random.Generator]
) -> Layers:
    """Train a network for each generator, and return each at its best checkpoint."""
    # For this thread only, so that the user's own 64-bit programs stay so.
    with jax.enable_x64(False):
        batches = Batches(training, recipe.steps, recipe.batch)
        held_back = jax.device_put(_blocks(validation.columns(slice(None))))
        groups = (rngs[some] for some in _together(len(rngs)))
        trained = [_train_side_by_side(batches, validation, held_back, loss, recipe, group) for group in groups]
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *trained)


def _train_side_by_side(
    batches: Batches,
    validation: Examples,
    held_back: Sequence[Any],
    loss: Loss,
    recipe: Recipe,
    rngs: Sequence[np.random.Generator],
) -> Layers:
    inputs, outputs = validation.inputs, len(validation.targets)
    # On a CPU a chunk's batches should stay in the cache.
    chunk = 100 if kernels.on_accelerator() else 25 if inputs <= kernels.WIDE else 5
    starts = np.stack([batches.start(rng) for rng in rngs])
    initial = [_initial_layers(inputs, recipe.hidden, outputs, rng) for rng in rngs]
    best = kernels.as_matrices(jax.tree.map(lambda *leaves: np.stack(leaves), *initial))
    state = kernels.start([matrix.copy() for matrix in best])
    untrained = _losses(np.zeros((1, *validation.targets.shape)), validation, loss)[0].sum()
    lowest = None
    strengths = np.zeros(len(rngs))
    checkpoints = chunk * np.unique(np.ceil(np.linspace(0, recipe.steps // chunk, _CHECKPOINTS + 1)).astype(int))
    for steps in itertools.starmap(np.arange, itertools.pairwise(checkpoints)):
        controls = _controls(steps, strengths, recipe)
        for some in slices(len(steps), chunk):
            own = Controls(*(control[:, some] for control in controls))
            state = kernels.advance(state, batches.at(starts, steps[some]), own, loss=loss)
        losses = _losses(_outputs(state.average, held_back, len(validation.weights)), validation, loss)
        if lowest is None:
            lowest = losses
        # A later checkpoint has had smaller steps, so it wins unless it is worse by more than chance.
        excess = losses - lowest
        is_kept = excess.sum(axis=1) <= np.linalg.norm(excess, axis=1)
        for kept, now in zip(best, jax.device_get(state.average), strict=True):
            kept[is_kept] = now[is_kept]
        lowest = np.where(excess.sum(axis=1, keepdims=True) < 0, losses, lowest)
        if untrained > 0:
            strengths = np.clip((1 - lowest.sum(axis=1) / untrained) / _STRONG_GAIN, 0, 1)
    return kernels.as_layers(best)


def predict(layers: Layers, columns: Array) -> Array:
    """Shape (networks, outputs, rows)."""
    matrices, blocks = kernels.as_matrices(layers), _blocks(columns)
    groups = ([matrix[some] for matrix in matrices] for some in _together(len(matrices[0])))
    with jax.enable_x64(False):
        return np.concatenate([_outputs(jax.device_put(group), blocks, columns.shape[1]) for group in groups])


def _together(networks: int) -> list[slice]:
    """A GPU runs networks side by side. A core is faster with one at a time, and then any number gives the same."""
    return [slice(networks)] if kernels.on_accelerator() else [slice(one, one + 1) for one in range(networks)]


def _blocks(columns: Array) -> list[Array]:
    """The columns and a 1, padded to a shape that has been compiled for."""
    inputs, rows = columns.shape
    count, size = (1, 16_384) if kernels.on_accelerator() else (1, 512) if rows <= 1024 else (8, 512)
    calls, whole = max(math.ceil(rows / (count * size)), 1), rows // size
    blocks = aligned((calls * count, padded_width(inputs) + 1, size))
    blocks[:whole, :inputs] = columns[:, : whole * size].reshape(inputs, whole, size).swapaxes(0, 1)
    blocks[whole:], blocks[:, inputs:], blocks[:, -1] = 0, 0, 1
    blocks[whole : whole + 1, :inputs, : rows % size] = columns[:, whole * size :]
    return list(blocks.reshape(calls, count, -1, size))


def _outputs(matrices: Matrices, blocks: Sequence[Any], rows: int) -> Array:
    outputs = np.concatenate([kernels.apply(matrices, each) for each in blocks], axis=1).swapaxes(1, 2)
    return outputs.reshape(*outputs.shape[:2], -1)[..., :rows]


def _losses(outputs: Array, examples: Examples, loss: Loss) -> Array:
    """Each row's weighted loss under each network."""
    if loss == "squared":
        return np.nansum(np.square(outputs - examples.targets), axis=1) * examples.weights
    return class_losses(outputs, examples.targets)[0] * examples.weights


def _controls(steps: Array, strengths: Array, recipe: Recipe) -> Controls:
    """One cycle, set by how strong a signal each network has found so far.

    Adam's steps have one size whatever the signal. A strong one is learned fastest with large steps and little
    decay; on a faint one those would be a random walk.
    """
    progress = (steps + 0.5) / recipe.steps
    cycle = np.minimum(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
    rates = np.interp(strengths, [0, 1], [_FAINT_RATE, _STRONG_RATE])[:, None]
    decays = np.interp(strengths, [0, 1], [recipe.decay, min(recipe.decay, _STRONG_DECAY)])[:, None]
    averaging = 1 / np.minimum(steps + 1, _AVERAGED_SHARE * recipe.steps)
    first, second = (1 - memory ** (steps + 1) for memory in kernels.MEMORIES)
    parts = np.broadcast_arrays(
        rates * cycle * np.sqrt(second) / first, decays * cycle, recipe.sparsity * cycle, averaging
    )
    return Controls(*(part.astype(np.float32) for part in parts))


def _initial_layers(inputs: int, hidden: Sequence[int], outputs: int, rng: np.random.Generator) -> Layers:
    layers = [
        (
            rng.standard_normal((after, before), np.float32) * math.sqrt(2 / before),
            np.zeros(after, np.float32),
        )
        for before, after in itertools.pairwise((inputs, *hidden, outputs))
    ]
    layers[0] = (padded(layers[0][0], (hidden[0], padded_width(inputs))), layers[0][1])
    layers[-1] = (0.1 * layers[-1][0], layers[-1][1])
    return layers
