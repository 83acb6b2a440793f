"""The trainer's rate on whichever device JAX finds, beside that device's peak for matrix products."""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from joblib import cpu_count

from planing.probes import kernels, network
from planing.probes.batches import Examples
from planing.probes.deep import HIDDEN
from planing.runtime.graph import Job
from planing.runtime.jobs import run
from studies.tables import print_table

ROWS, INPUTS = 1_000_000, 8
_SIZES = [before * after for before, after in itertools.pairwise((INPUTS, *HIDDEN, 1))]
OPERATIONS = 2 * (3 * sum(_SIZES) - _SIZES[0])
"""For a row: three products a layer, less the gradient of the inputs. Biases and padding do not count."""
RECIPE = network.recipe_for(ROWS, HIDDEN)


def seconds(work: Callable[[], object], jobs: int) -> float:
    """The best of three, after one that compiles."""
    times = []
    for _ in range(4):
        start = time.perf_counter()
        run([Job(work) for _ in range(jobs)], progress=False)
        times.append(time.perf_counter() - start)
    return min(times[1:])


def peak(jobs: int) -> float:
    """The best of NumPy and XLA at several sizes. Either one alone is far below the peak on some processors."""

    def rate(library: Any, side: int) -> float:
        matrix, count = library.ones((side, side), np.float32), max(2048 // side, 1) ** 3
        taken = seconds(lambda: [jax.block_until_ready(matrix @ matrix).shape for _ in range(count)], jobs)
        return jobs * count * 2 * side**3 / taken

    if kernels.on_accelerator():
        return rate(jax.numpy, 8192)
    return max(rate(library, side) for library in (np, jax.numpy) for side in (512, 1024, 2048))


def whole(networks: int) -> Callable[[], object]:
    """Includes sending the table to the device, drawing the rows, and every validation."""
    rng = np.random.default_rng(0)

    def examples(rows: int) -> Examples:
        columns = rng.standard_normal((INPUTS, rows), np.float32)
        targets = (columns[:1] * columns[1:2] > 0).astype(np.float32)
        return Examples(INPUTS, lambda some: columns[:, some], targets, np.ones(rows))

    training, validation = examples(ROWS), examples(12_000)
    return lambda: network.train(training, validation, "cross-entropy", RECIPE, rng.spawn(networks))


def steps_alone(networks: int) -> Callable[[], object]:
    rng, chunk = np.random.default_rng(0), 100
    sizes = itertools.pairwise((INPUTS, *HIDDEN, 1))
    layers = [(rng.normal(0, 0.2, (networks, after, before)), np.zeros((networks, after))) for before, after in sizes]
    batches = np.concatenate(
        [rng.normal(size=(networks, chunk, RECIPE.batch, INPUTS)), np.ones((networks, chunk, RECIPE.batch, 3))], -1
    )
    given = jax.device_put((batches, kernels.Controls(*np.full((4, networks, chunk), 1e-4))))

    def work() -> None:
        state = kernels.start(kernels.as_matrices(layers))
        for _ in range(RECIPE.steps // chunk):
            state = kernels.advance(state, *given, loss="cross-entropy")
        jax.block_until_ready(state)

    return work


def lines() -> Iterator[list[object]]:
    jobs, counts = (1, (1, 10, 40)) if kernels.on_accelerator() else (cpu_count(), (1,))
    most = peak(jobs)
    for networks, (name, make) in itertools.product(
        counts, {"the steps alone": steps_alone, "with set-up and validation": whole}.items()
    ):
        rate = jobs * networks * RECIPE.steps * RECIPE.batch / seconds(make(networks), jobs)
        yield [
            f"{jobs * networks} networks, {name}",
            f"{rate / 1e6:.1f}",
            f"{rate * OPERATIONS / most:.0%} of {most / 1e9:.0f} GFLOP/s",
        ]


if __name__ == "__main__":
    print_table([jax.devices()[0].device_kind, "Million rows a second", "Share of the peak"], lines())
