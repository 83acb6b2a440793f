"""Timing whole processes, and the tables that they are given."""

import math
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

# A process's peak memory starts from its parent's, so a small one stands between.
_WATCHER = """import resource, subprocess, sys
try:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(sys.argv[2:], check=True, timeout=min(float(sys.argv[1]), 1e6), **quiet)
    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
except subprocess.TimeoutExpired:
    print("inf")"""


def command(*arguments: object, patience: float = math.inf, **environment: str) -> tuple[float, float]:
    """Seconds, and peak gigabytes as Linux counts them. No result comes from the cache unless that is asked for.

    A command that is stopped after `patience` seconds took infinitely long.
    """
    start, words = (
        time.perf_counter(),
        [sys.executable, "-c", _WATCHER, str(patience), sys.executable, *map(str, arguments)],
    )
    settings = os.environ | {"PLANING_CACHE_GB": "0"} | environment
    peak = float(subprocess.run(words, check=True, stdout=subprocess.PIPE, env=settings).stdout) * 1024 / 1e9
    return time.perf_counter() - start if math.isfinite(peak) else math.inf, peak


def write_table(path: Path, rows: int, inputs: int, seed: int = 0) -> Path:
    """The classes differ in the radius of x0 and x1, and in how x2 follows x3."""
    rng = np.random.default_rng(seed)
    label = rng.integers(2, size=rows)
    columns = rng.standard_normal((inputs, rows), np.float32)
    columns[:2] *= 1 + 0.5 * label
    columns[2] += 0.3 * label * columns[3]
    pq.write_table(pa.table({f"x{index}": column for index, column in enumerate(columns)} | {"label": label}), path)
    return path
