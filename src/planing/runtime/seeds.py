"""One seed for a study, and an independent stream for each of its jobs."""

import hashlib
import numbers

import numpy as np

from planing.runtime.errors import InputError

Rng = int | np.random.Generator | np.random.SeedSequence | np.random.RandomState | None


def as_seed(rng: Rng) -> int:
    """A whole number that can be stored with the result and gives it again."""
    if isinstance(rng, numbers.Integral) and int(rng) >= 0:
        return int(rng)
    if isinstance(rng, np.random.RandomState):
        return int(rng.randint(2**31 - 1))
    try:
        return int(np.random.default_rng(rng).integers(2**31))
    except TypeError, ValueError:
        raise InputError(f"the seed must be a whole number from 0 up or a NumPy generator, not {rng!r}") from None


def derive(seed: int, *purpose: object) -> int:
    """A seed that depends on what it is for, not on the order in which jobs run."""
    text = "/".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
