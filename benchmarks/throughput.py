"""Training rows a second of the deep probe's trainer, on whichever device JAX finds."""

import time

import jax
import numpy as np

from planing.probes import network
from planing.probes.deep import HIDDEN
from planing.probes.kernels import on_accelerator
from studies.tables import print_table

ROWS = 1_000_000


def rate(networks: int) -> float:
    """Includes sending the table to the device, drawing the rows, and every validation."""
    rng = np.random.default_rng(0)

    def examples(rows: int) -> network.Examples:
        columns = rng.standard_normal((8, rows), np.float32)
        return network.Examples(columns, (columns[:1] * columns[1:2] > 0).astype(np.float32), np.ones(rows))

    training, validation, recipe = examples(ROWS), examples(12_000), network.recipe_for(ROWS, HIDDEN)
    for _ in ("compiling", "timed"):
        start = time.perf_counter()
        network.train(training, validation, "cross-entropy", recipe, rng.spawn(networks))
    return networks * recipe.steps * recipe.batch / (time.perf_counter() - start)


def main() -> None:
    counts = (1, 10, 40) if on_accelerator() else (1,)
    device = jax.devices()[0].device_kind
    print_table(["Device", "Networks", "Million rows a second"], ([device, n, f"{rate(n) / 1e6:.1f}"] for n in counts))


if __name__ == "__main__":
    main()
