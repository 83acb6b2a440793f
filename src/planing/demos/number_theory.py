"""The Möbius function of many numbers at once."""

import math

import numpy as np

from planing.data.columns import Array

LARGEST = 10**14
_WITNESSES = (2, 3, 5, 7, 11, 13, 17)
"""No composite number below 3.4e14 passes the Miller-Rabin test for all of these."""
_BLOCK = 16_384


def primes_up_to(limit: int) -> Array:
    is_prime = np.arange(limit + 1) > 1
    for factor in range(2, math.isqrt(limit) + 1):
        is_prime[factor * factor :: factor] = False
    return np.flatnonzero(is_prime)


def mobius(numbers: Array) -> Array:
    """μ(n): 0 if a square divides n, and otherwise -1 to the number of its prime factors. For 1 ≤ n ≤ `LARGEST`.

    >>> mobius(np.arange(1, 11)).tolist()
    [1, -1, -1, 0, -1, 1, -1, 0, 0, 1]
    """
    primes = primes_up_to(max(round(float(numbers.max()) ** (1 / 3)) + 1, max(_WITNESSES)))
    return np.concatenate(
        [_of_block(numbers[start : start + _BLOCK], primes) for start in range(0, len(numbers), _BLOCK)]
    )


def _of_block(numbers: Array, primes: Array) -> Array:
    rest, values = numbers.astype(np.uint64), np.ones(len(numbers), np.int8)
    for prime in primes.tolist():
        # Multiplying by an odd p's inverse modulo 2⁶⁴ maps its multiples, and only those, to their quotients.
        divides = rest % 2 == 0 if prime == 2 else rest * np.uint64(pow(prime, -1, 2**64)) <= 2**64 // prime
        rows = np.flatnonzero(divides)
        rest[rows] //= prime
        values[rows] *= np.where(rest[rows] % prime, -1, 0).astype(np.int8)
    # With no factor up to the cube root, what is left is 1, a prime, its square, or a product of two.
    rows = np.flatnonzero((values != 0) & (rest > 1))
    left = rest[rows].astype(np.int64)
    is_square = np.square(np.sqrt(left).round().astype(np.int64)) == left
    values[rows] *= np.where(is_square, 0, np.where(_is_prime(left), -1, 1)).astype(np.int8)
    return values


def _is_prime(numbers: Array) -> Array:
    """For odd numbers above the witnesses."""
    rows = np.arange(len(numbers))
    for witness in _WITNESSES:
        n = numbers[rows]
        power, passes = np.ones(len(n), np.int64), np.zeros(len(n), bool)
        # Going down the bits of n - 1, the powers that the test looks at are those with only zeros still to come.
        for bit in range(int(n.max(initial=1)).bit_length() - 1, 0, -1):
            is_set = (n - 1) >> bit & 1
            power = _product(_product(power, power, n), np.where(is_set, witness, 1), n)
            passes |= ((n - 1) % (1 << bit) == 0) & ((power == n - 1) | ((power == 1) & (is_set == 1)))
        rows = rows[passes]
    return np.isin(np.arange(len(numbers)), rows)


def _product(first: Array, second: Array, modulus: Array) -> Array:
    """Floats give the quotient to within one, and the overflows of the two exact products then cancel."""
    quotient = (first.astype(np.float64) * second / modulus).astype(np.int64)
    return (first * second - quotient * modulus) % modulus
