"""The compiled programs that train and apply every network, on a CPU or a GPU.

Their shapes depend on the width of the table and not on its length, so few compilations serve all studies.
Every array has a leading axis over networks that are trained side by side.

A layer is one matrix. Its last column is the bias, and its last row passes on a unit that is always 1, so a step is
little but matrix products: half again as fast on a CPU as adding biases and summing their gradients apart.
"""

import functools
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

Loss = Literal["cross-entropy", "squared"]
Layers = list[tuple[Any, Any]]
Matrices = list[Any]

LEAK = 0.1
"""The slope below zero. Plain ReLUs die when a signal is faint, and a dead probe reports that nothing is left."""
MEMORIES = 0.9, 0.99
"""Adam's, for the gradient and its square."""

WIDE = 128
"""Inputs past which moving a batch costs more than the products do."""

_SMALLEST_NORM = 1.0


class State(NamedTuple):
    matrices: Matrices
    average: Matrices
    """A running mean of `matrices`, which is the network that gets used."""
    means: Matrices
    squares: Matrices


class Controls(NamedTuple):
    """For each step."""

    rate: Any
    """With Adam's correction for its first steps."""
    decay: Any
    sparsity: Any
    averaging: Any


@functools.cache
def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def as_matrices(layers: Layers) -> Matrices:
    matrices = [np.concatenate([weights, bias[..., None]], axis=-1) for weights, bias in layers]
    for index, matrix in enumerate(matrices[:-1]):
        constant = np.zeros_like(matrix[:, :1])
        constant[..., -1] = 1
        matrices[index] = np.concatenate([matrix, constant], axis=1)
    return matrices


def as_layers(matrices: Matrices) -> Layers:
    units = [*(matrix[:, :-1] for matrix in matrices[:-1]), matrices[-1]]
    return [(matrix[..., :-1], matrix[..., -1]) for matrix in units]


def _forward(matrices: Matrices, columns: Any) -> list[Any]:
    """What each layer is given, and then the outputs. With events along the last axis the vector units stay full."""
    values = [columns]
    for matrix in matrices[:-1]:
        sums = matrix @ values[-1]
        values.append(jnp.maximum(sums, LEAK * sums))
    return [*values, matrices[-1] @ values[-1]]


def gradients(matrices: Matrices, inputs: Any, targets: Any, signs: Any, loss: Loss) -> Matrices:
    """Of the mean loss, with each event counted by the sign of its weight."""
    *given, outputs = _forward(matrices, inputs)
    if loss == "squared":
        errors = jnp.where(jnp.isnan(targets), 0, outputs - targets)
    else:
        errors = (jax.nn.sigmoid(outputs) if len(outputs) == 1 else jax.nn.softmax(outputs, axis=0)) - targets
    errors *= signs / signs.size
    found = []
    for index in reversed(range(len(matrices))):
        found.append(jax.lax.dot_general(errors, given[index], (((1,), (1,)), ((), ()))))
        if index:
            errors = matrices[index].T * errors if len(errors) == 1 else matrices[index].T @ errors
            errors = jnp.where(given[index] > 0, errors, LEAK * errors)
    return found[::-1]


def _step(loss: Loss, state: State, work: tuple[tuple[Any, Any, Any], Controls]) -> tuple[State, None]:
    (inputs, targets, signs), controls = work
    if (width := state.matrices[0].shape[1]) > WIDE:
        # XLA folds this turn into the products.
        inputs = inputs[:, :width].T
    updated = []
    for index, (matrix, average, mean, square, gradient) in enumerate(
        zip(*state, gradients(state.matrices, inputs, targets, signs, loss), strict=True)
    ):
        is_hidden = index < len(state.matrices) - 1
        is_free = (np.arange(len(matrix)) < len(matrix) - is_hidden)[:, None]
        is_weight = np.arange(matrix.shape[1]) < matrix.shape[1] - 1
        mean += (1 - MEMORIES[0]) * (gradient * is_free - mean)
        square += (1 - MEMORIES[1]) * (jnp.square(gradient) - square)
        matrix = matrix * (1 - controls.decay * is_weight) - controls.rate * mean * jax.lax.rsqrt(square + 1e-18)
        if not index:
            # A group lasso on each input's weights switches off the inputs that hold only noise.
            sizes = jnp.sqrt(_column_squares(matrix) / (len(matrix) - 1)) + 1e-9
            matrix *= jnp.maximum(0, 1 - controls.sparsity * is_weight / sizes)
        if is_hidden:
            # Until a signal is found, decay is the only steady pull, and from zero a deep network never returns.
            norm = jnp.sqrt(_column_squares(matrix) @ is_weight.astype(np.float32) + 1e-12)
            matrix *= jnp.maximum(1, _SMALLEST_NORM * is_weight / norm)
        updated.append((matrix, average + controls.averaging * (matrix - average), mean, square))
    return State(*map(list, zip(*updated, strict=True))), None


def _column_squares(matrix: Any) -> Any:
    """As a product, which XLA runs several times as fast as a sum."""
    return np.ones(len(matrix), np.float32) @ jnp.square(matrix)


def _side_by_side(function: Any, *arguments: Any) -> Any:
    """`vmap`, except for one network, where a CPU's batched products would be slower than its plain ones."""
    if len(jax.tree.leaves(arguments)[0]) > 1:
        return jax.vmap(function)(*arguments)
    return jax.tree.map(lambda leaf: leaf[None], function(*jax.tree.map(lambda leaf: leaf[0], arguments)))


def start(matrices: Matrices) -> State:
    zeros = [np.zeros_like(matrix) for matrix in matrices]
    return jax.device_put(State(matrices, matrices, zeros, zeros))


@functools.partial(jax.jit, static_argnames="loss")
def advance(state: State, batches: Any, controls: Controls, loss: Loss) -> State:
    """A batch has a row for each event: its inputs, a 1, its targets, and the sign of its weight."""

    def train(state: State, batches: Any, controls: Controls) -> State:
        # Cutting these apart inside the loop would stop XLA from vectorising the first step back.
        columns, width = batches.swapaxes(1, 2), state.matrices[0].shape[1]
        parts = batches if width > WIDE else columns[:, :width], columns[:, width:-1], columns[:, -1:]
        return jax.lax.scan(functools.partial(_step, loss), state, (parts, controls))[0]

    return _side_by_side(train, state, batches, controls)


@jax.jit
def apply(matrices: Matrices, blocks: Any) -> Any:
    """Shape (networks, blocks, outputs, events), from blocks small enough to stay in a core's cache."""
    return _side_by_side(lambda one: jax.lax.map(lambda columns: _forward(one, columns)[-1], blocks), matrices)
