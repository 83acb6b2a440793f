"""Training small networks: the schedule, the sampling of rows, and the choice of a checkpoint."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from planing.data.columns import Array
from planing.probes import kernels
from planing.probes.kernels import Controls, Layers, Loss, Matrices
from planing.stats.weights import draw, effective_size

_CHECKPOINTS = 12
_AVERAGED_SHARE = 0.05
_WARM_UP = 0.1
_FAINT_RATE = 0.005
_STRONG_RATE = 0.03
_STRONG_DECAY = 0.01
_STRONG_GAIN = 0.15
"""The share of the validation loss that a strong signal removes."""
_RUN = 16
"""Neighbouring rows that enter a batch together. Fetched one by one, rows took a quarter of the training's time."""


@dataclass(frozen=True)
class Examples:
    columns: Array
    """Shape (inputs, rows)."""
    targets: Array
    """Shape (outputs, rows). Under the squared loss, NaN is a target that the row does not have."""
    weights: Array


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
    """Train a network for each generator, side by side, and return each at its best checkpoint."""
    # On a CPU a chunk's batches should stay in the cache.
    chunk = 100 if kernels.on_accelerator() else 25 if len(training.columns) <= kernels.WIDE else 5
    batches = _batch_source(training, recipe, rngs)
    starts = [_initial_layers(len(training.columns), recipe.hidden, len(training.targets), rng) for rng in rngs]
    best = kernels.as_matrices(jax.tree.map(lambda *leaves: np.stack(leaves), *starts))
    state = kernels.start([matrix.copy() for matrix in best])
    held_back = jax.device_put(_blocks(validation.columns, best))
    untrained = _losses(np.zeros((1, *validation.targets.shape)), validation, loss)[0].sum()
    lowest = None
    strengths = np.zeros(len(rngs))
    chunks = recipe.steps // chunk
    checkpoints = set(np.ceil(np.linspace(0, chunks, _CHECKPOINTS + 1)).astype(int))
    for done in range(chunks):
        steps = np.arange(done * chunk, (done + 1) * chunk)
        state = kernels.advance(state, batches(steps), _controls(steps, strengths, recipe), loss=loss)
        if done + 1 not in checkpoints:
            continue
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
    matrices = kernels.as_matrices(layers)
    return _outputs(jax.device_put(matrices), _blocks(columns, matrices), columns.shape[1])


def _blocks(columns: Array, matrices: Matrices) -> list[Array]:
    """The columns and a 1, padded to a shape that has been compiled for."""
    inputs, rows = columns.shape
    count, size = (1, 16_384) if kernels.on_accelerator() else (1, 512) if rows <= 1024 else (8, 512)
    padded = np.zeros((matrices[0].shape[-1], count * size * max(math.ceil(rows / (count * size)), 1)), np.float32)
    padded[:inputs, :rows], padded[-1] = columns, 1
    return list(np.ascontiguousarray(padded.reshape(len(padded), -1, count, size).transpose(1, 2, 0, 3)))


def _outputs(matrices: Matrices, blocks: Sequence[Any], rows: int) -> Array:
    outputs = np.concatenate([kernels.apply(matrices, each) for each in blocks], axis=1).swapaxes(1, 2)
    return outputs.reshape(*outputs.shape[:2], -1)[..., :rows]


def class_targets(labels: Array, classes: int) -> Array:
    """Two classes need only one output."""
    return (labels == np.arange(classes == 2, classes)[:, None]).astype(np.float32)


def class_logits(outputs: Array) -> Array:
    """A logit for every class, from outputs of shape (..., outputs, rows)."""
    return np.concatenate([np.zeros_like(outputs), outputs], axis=-2) if outputs.shape[-2] == 1 else outputs


def class_losses(outputs: Array, targets: Array) -> tuple[Array, Array]:
    """Each row's cross-entropy, and the probability that each output stands for."""
    if outputs.shape[-2] == 1:
        # The same as below with the first logit at zero, in a third of the time.
        losses = np.maximum(outputs, 0) + np.log1p(np.exp(-np.abs(outputs)))
        chances = np.exp(outputs - losses)
        return (losses - targets * outputs)[..., 0, :], chances
    highest = outputs.max(axis=-2)
    odds = np.exp(outputs - highest[..., None, :])
    totals = odds.sum(axis=-2)
    return np.log(totals) + highest - (targets * outputs).sum(axis=-2), odds / totals[..., None, :]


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
    layers[0] = (_padded(layers[0][0], (hidden[0], _padded_width(inputs))), layers[0][1])
    layers[-1] = (0.1 * layers[-1][0], layers[-1][1])
    return layers


def _batch_source(examples: Examples, recipe: Recipe, rngs: Sequence[np.random.Generator]) -> Callable[[Array], Any]:
    """Rows are drawn in proportion to |weight|, so no step is spent on events that weigh nothing."""
    steps, (inputs, rows) = recipe.steps, examples.columns.shape
    width = _padded_width(inputs)
    table = np.zeros((rows, width + len(examples.targets) + 2), np.float32)
    # In blocks that stay in the cache while they are turned.
    block = max(2**15 // width, 128)
    for start in range(0, rows, block):
        part, some = table[start : start + block], slice(start, start + block)
        part[:, :inputs] = examples.columns[:, some].T
        part[:, width] = 1
        part[:, width + 1 : -1] = examples.targets[:, some].T
        part[:, -1] = np.sign(examples.weights[some])
    runs = _runs(examples.weights, steps, recipe.batch)
    offsets = np.stack([rng.integers(steps, size=len(runs) // steps, dtype=np.int32) for rng in rngs])
    # A stride near the golden ratio spreads each row's turns evenly through the training.
    stride = next(value for value in itertools.count(int(0.618 * steps)) if math.gcd(value, steps) == 1)
    gather: Callable[..., Any] = kernels.gather
    if kernels.on_accelerator():
        # Powers of two, so that folds of slightly different lengths share one compiled gather.
        table, runs = (_padded(a, (max(2**18, 1 << len(a).bit_length()), *a.shape[1:])) for a in (table, runs))
        table, runs, offsets = jax.device_put((table, runs, offsets))
        gather = kernels.gather_on_device
    return lambda now: gather(table, runs, offsets, (now * stride % steps).astype(np.int32), np.int32(steps))


def _runs(weights: Array, steps: int, batch: int) -> Array:
    """All the rows that are drawn, a run to a line. Rows are in no order but their hash's, so a run is random."""
    drawn = draw(weights, steps * batch, np.random.default_rng(len(weights)))
    # Draws of one row stand together, so a run takes only every so many.
    repeats = steps * batch / effective_size(np.abs(weights))
    apart = next(value for value in range(min(math.ceil(repeats), steps), steps + 1) if steps % value == 0)
    return drawn.reshape(-1, _RUN, apart).swapaxes(1, 2).reshape(-1, _RUN)


def _padded_width(inputs: int) -> int:
    return 8 * math.ceil(inputs / 8)


def _padded(array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape == shape:
        return array
    padded = np.zeros(shape, array.dtype)
    padded[tuple(slice(size) for size in array.shape)] = array
    return padded
