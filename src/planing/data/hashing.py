"""Hashes of rows and columns, which stand in for random numbers that must not depend on the order of the rows."""

from collections.abc import Iterable

import numpy as np

from planing.data.columns import Array


def content_hashes(columns: Iterable[Array], rows: int, seed: int = 0) -> Array:
    """In single precision, so that a sample has the same folds whichever format it was saved in."""
    with np.errstate(over="ignore"):
        return hash_rows((column.astype(np.float32) for column in columns), rows, seed)


def content_key(column: Array) -> int:
    return int(content_hashes([column], len(column)).sum())


def hash_rows(columns: Iterable[Array], rows: int, seed: int) -> Array:
    keys = np.full(rows, seed, np.uint64)
    for column in columns:
        values = column.astype(np.float64) + 0.0  # -0.0 and 0.0 are one value, and so are all NaNs
        values[np.isnan(values)] = np.nan
        keys = mix(keys ^ values.view(np.uint64))
    return keys


def mix(keys: Array) -> Array:
    """SplitMix64's step: every bit of the input moves every bit of the output."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(multiplier)
    return keys ^ (keys >> np.uint64(31))
