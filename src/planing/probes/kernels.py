"""The compiled programs that train and apply every network, on a CPU or a GPU.

Their shapes depend on the width of the table and not on its length, so few compilations serve all studies.
Every array has a leading axis over networks that are trained side by side.
"""

import functools
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import optax

Loss = Literal["cross-entropy", "squared"]
Layers = list[tuple[Any, Any]]

LEAK = 0.1
"""The slope below zero. Plain ReLUs die when a signal is faint, and a dead probe reports that nothing is left."""

_SMALLEST_NORM = 1.0
_adam = optax.scale_by_adam(b1=0.9, b2=0.99)


class State(NamedTuple):
    layers: Layers
    average: Layers
    """A running mean of `layers`, which is the network that gets used."""
    moments: Any


class Controls(NamedTuple):
    """For each step."""

    rate: Any
    decay: Any
    sparsity: Any
    averaging: Any


@functools.cache
def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


@jax.custom_vjp
def _activate(values: Any) -> Any:
    return jnp.maximum(values, LEAK * values)


# The output has the input's sign and is kept anyway, so taking the slope from it saves a tenth of the time.
_activate.defvjp(
    lambda values: (_activate(values),) * 2,
    lambda outputs, gradient: (jnp.where(outputs > 0, gradient, LEAK * gradient),),
)


def _forward(layers: Layers, columns: Any) -> Any:
    # With events along the last axis the vector units stay full, which 50 units would not allow.
    for weights, bias in layers[:-1]:
        columns = _activate(weights @ columns + bias[:, None])
    weights, bias = layers[-1]
    return weights @ columns + bias[:, None]


def _loss(layers: Layers, batch: Any, loss: Loss) -> Any:
    """A batch has a row for each event: its inputs, its targets, and the sign of its weight."""
    width = layers[0][0].shape[1]
    columns = batch.T
    outputs, targets, signs = _forward(layers, columns[:width]), columns[width:-1], columns[-1]
    if loss == "squared":
        losses = jnp.square(jnp.where(jnp.isnan(targets), 0, outputs - jnp.nan_to_num(targets))).sum(axis=0) / 2
    elif len(outputs) == 1:
        losses = jax.nn.softplus(outputs[0]) - targets[0] * outputs[0]
    else:
        losses = jax.nn.logsumexp(outputs, axis=0) - (targets * outputs).sum(axis=0)
    return jnp.mean(signs * losses)


def _step(loss: Loss, state: State, work: tuple[Any, Controls]) -> tuple[State, None]:
    batch, controls = work
    steps, moments = _adam.update(jax.grad(_loss)(state.layers, batch, loss), state.moments)
    layers = [
        (weights * (1 - controls.decay) - controls.rate * weight_step, bias - controls.rate * bias_step)
        for (weights, bias), (weight_step, bias_step) in zip(state.layers, steps, strict=True)
    ]
    # A group lasso on each input's weights switches off the inputs that hold only noise.
    weights, bias = layers[0]
    sizes = jnp.sqrt(jnp.mean(jnp.square(weights), axis=0)) + 1e-9
    layers[0] = (weights * jnp.maximum(0, 1 - controls.sparsity / sizes), bias)
    layers[:-1] = [(_kept_alive(weights), bias) for weights, bias in layers[:-1]]
    average = jax.tree.map(lambda mean, now: mean + controls.averaging * (now - mean), state.average, layers)
    return State(layers, average, moments), None


def _kept_alive(weights: Any) -> Any:
    """Until a signal is found, decay is the only steady pull, and from zero a deep network never returns."""
    return weights * jnp.maximum(1, _SMALLEST_NORM * jax.lax.rsqrt(jnp.square(weights).sum() + 1e-12))


def _side_by_side(function: Any, *arguments: Any) -> Any:
    """`vmap`, except for one network, where a CPU's batched products would be slower than its plain ones."""
    if len(jax.tree.leaves(arguments)[0]) > 1:
        return jax.vmap(function)(*arguments)
    return jax.tree.map(lambda leaf: leaf[None], function(*jax.tree.map(lambda leaf: leaf[0], arguments)))


@jax.jit
def start(layers: Layers) -> State:
    return State(layers, layers, jax.vmap(_adam.init)(layers))


@functools.partial(jax.jit, static_argnames="loss")
def advance(state: State, batches: Any, controls: Controls, loss: Loss) -> State:
    def train(state: State, batches: Any, controls: Controls) -> State:
        return jax.lax.scan(functools.partial(_step, loss), state, (batches, controls))[0]

    return _side_by_side(train, state, batches, controls)


@jax.jit
def apply(layers: Layers, columns: Any) -> Any:
    return _side_by_side(lambda one: _forward(one, columns), layers)


def gather(table: Any, pool: Any, offsets: Any, turns: Any, length: Any) -> Any:
    """Batches of shape (networks, steps, events, columns), with NumPy's arrays or JAX's.

    `pool` lists row numbers in as many stretches of `length` as a batch has events. Each step takes one from
    every stretch, so batches are stratified and each entry is used once.
    """
    places = offsets[:, None, :] + turns[:, None]
    lanes = offsets.__array_namespace__().arange(offsets.shape[1], dtype=offsets.dtype)
    return table.take(pool.take(places % length + lanes * length), axis=0)


gather_on_device = jax.jit(gather)
