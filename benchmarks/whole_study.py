"""Wall time and memory of a one-step study, through the command and the API, on generated tables."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import planing
from studies.tables import print_table

SHAPES = ((2000, 8), (20_000, 8), (200_000, 8), (2_000_000, 8), (20_000, 500))


def command(*arguments: str) -> tuple[float, float]:
    """Seconds, and peak gigabytes as Linux counts them."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(arguments)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def write_table(path: Path, rows: int, inputs: int) -> None:
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=rows)
    columns = rng.standard_normal((inputs, rows), np.float32)
    columns[:2] *= 1 + 0.5 * label
    columns[2] += 0.3 * label * columns[3]
    pq.write_table(pa.table({f"x{index}": column for index, column in enumerate(columns)} | {"label": label}), path)


def lines(folder: Path) -> Iterator[list[str]]:
    options = ("--label", "label", "--define", "r = hypot(x0, x1)", "--by", "r")
    paths = {shape: folder / f"{shape[0]}x{shape[1]}.parquet" for shape in SHAPES}
    timings = {}
    # The commands go first: a child's peak memory starts from its parent's.
    for shape, path in paths.items():
        write_table(path, *shape)
        if not timings:
            command("-m", "planing", "plane", str(path), *options)
        timings[shape] = command("-m", "planing", "plane", str(path), *options)
    planing.plane(paths[SHAPES[0]], label="label", define="r = hypot(x0, x1)", by="r", progress=False)
    for (rows, inputs), (seconds, memory) in timings.items():
        start = time.perf_counter()
        planing.plane(paths[rows, inputs], label="label", define="r = hypot(x0, x1)", by="r", progress=False)
        yield [f"{rows:,}", str(inputs), f"{seconds:.1f}", f"{time.perf_counter() - start:.1f}", f"{memory:.1f}"]


def main() -> None:
    starts = {
        "`import planing`": ("-c", "import planing"),
        "`planing --help`": ("-m", "planing", "--help"),
        "importing all that a study needs": ("-c", "import planing; planing.plane"),
    }
    print_table(["Start-up", "Seconds"], ([name, f"{command(*words)[0]:.2f}"] for name, words in starts.items()))
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Rows", "Inputs", "Command, s", "API, s", "Peak, GB"], lines(Path(folder)))


if __name__ == "__main__":
    main()
