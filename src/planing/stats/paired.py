"""The error of a score on rows that have been given each other's values."""

import numpy as np

from planing.data.columns import Array


class Tally:
    """Adds up the terms of several draws.

    A corrupted row is made of two: the one that keeps its label, and the donor of its new values. Chance in
    either moves the score, so a unit's term is the sum over both roles. Counting only the first can halve the error.
    """

    def __init__(self) -> None:
        self.draws = 0
        self._own: Array | float = 0.0
        self._given: Array | float = 0.0
        self._squares = 0.0
        self._scale = 0.0

    def add(self, terms: Array, donors: Array | None = None) -> None:
        self.draws += 1
        squares = float(np.einsum("i,i", terms, terms))
        # Once scaled, single precision is ample for an error, and it halves the memory.
        self._scale = self._scale or np.sqrt(squares)
        self._own += self._scaled(terms)
        if donors is not None:
            self._given += self._scaled(np.bincount(donors, terms, len(terms)))
            self._squares += squares

    def error(self, units: Array | None, *, freedom: float | None = None) -> float:
        """Rows of one unit are not independent.

        An error that rests on a few units is itself uncertain, so it is widened until ±1.96 of it is Student's
        95% interval. The degrees of freedom are Satterthwaite's, unless they are given.
        """

        def squares(terms: Array | float) -> Array:
            return np.square(terms if units is None else np.bincount(units, terms), dtype=np.float64)

        own = squares(self._own).sum()
        if not own:
            return 0.0
        both_roles = squares(self._own + self._given)
        # Each corrupted row is in the sums of two units, and must be counted once.
        variance = max(both_roles.sum() - self._squares / self._scale**2, own)
        freedom = freedom or both_roles.sum() ** 2 / np.einsum("i,i", both_roles, both_roles).clip(1e-300)
        student = 1 + 1.21 / max(freedom, 1) + 1.44 / max(freedom, 1) ** 2
        return float(np.sqrt(variance) * student * self._scale / self.draws)

    def _scaled(self, terms: Array) -> Array:
        return np.divide(terms, self._scale or 1.0, out=np.empty(len(terms), np.float32), casting="same_kind")
