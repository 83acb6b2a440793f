"""Ranking rows by a score, two or three times as fast as through `argsort` on all but short arrays."""

from dataclasses import dataclass

import numpy as np

from planing.data.columns import Array


@dataclass(frozen=True)
class Order:
    rows: Array
    """From the lowest value to the highest."""
    tied: Array
    """Places in that order whose values may be shared."""
    starts: Array
    """Where in `tied` each value begins."""

    def share_below(self, weights: Array) -> Array:
        """For weights in this order, the sum of those with a lower value than each, with ties counted half."""
        below = np.cumsum(weights)
        sizes = np.diff(self.starts, append=len(self.tied))
        levels = below[self.tied[self.starts + sizes - 1]] - np.add.reduceat(weights.take(self.tied), self.starts) / 2
        below -= weights / 2
        below[self.tied] = np.repeat(levels, sizes)
        return below


def ascending_rows(values: Array) -> Array:
    """Only the rows. A single-precision value and its row's number fit in one integer, with no bit lost."""
    if values.dtype != np.float32:
        return ascending(values).rows
    singles = values + np.float32(0)
    singles[np.isnan(singles)] = np.nan
    bits = singles.view(np.int32)
    bits ^= (bits >> 31) & np.iinfo(np.int32).max
    keys = np.left_shift(bits, 32, dtype=np.int64)
    keys |= np.arange(len(keys))
    keys.sort()
    keys &= 2**32 - 1
    return keys


def ascending(values: Array) -> Order:
    """NaN comes last."""
    # A plain sort of integers runs in vector registers, so each row's number rides in the last bits of its value.
    doubles = np.add(values, 0.0, dtype=np.float64)
    doubles[np.isnan(doubles)] = np.nan
    keys, bits = doubles.view(np.int64), len(values).bit_length()
    keys ^= (keys >> 63) & np.iinfo(np.int64).max
    keys &= -1 << bits
    keys |= np.arange(len(keys))
    keys.sort()
    rows = keys & ((1 << bits) - 1)
    keys >>= bits
    is_like_last = np.zeros(len(keys) + 1, bool)
    np.equal(keys[1:], keys[:-1], out=is_like_last[1:-1])
    # Values that agree in all their other bits are put in order apart.
    tied = np.flatnonzero(is_like_last[1:] | is_like_last[:-1])
    exact = values.take(rows.take(tied))
    if (exact[1:] < exact[:-1]).any():
        again = np.argsort(exact)
        rows[tied], exact = rows[tied[again]], exact[again]
    is_new = np.ones(len(exact), bool)
    is_new[1:] = exact[1:] != exact[:-1]
    return Order(rows, tied, np.flatnonzero(is_new))
