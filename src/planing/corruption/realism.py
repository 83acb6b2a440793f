"""How many corrupted rows are unlike any in the data. A model's answer on those was never constrained.

A row is unlike the data if two of its inputs form a pair that never occurs, or if an input is much further from
what the others and their squares predict than in real rows.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from planing.corruption.rows import ScoredRows
from planing.data.columns import Array
from planing.data.inputs import Batch, RowIndex

_FEWEST_ROWS, _FEWEST_REALISTIC = 200, 50
_REFERENCE_ROWS = 3000
_TRIED_ROWS = 1500
_MOST_INPUTS = 512
_MOST_TESTED = 32
_CODES = 16
_FEWEST_EXPECTED = 10
"""An empty pair of bins means something only if independent inputs would have filled it this often."""


@dataclass(frozen=True)
class Unlike:
    share: float
    """Beyond the share of real rows that would be taken for such."""
    rows: Array
    """Those that were tried."""
    is_unlike: Array

    def shift(self, terms: Array) -> tuple[float, float] | None:
        """How a score with these terms for its rows would change, with an error, if only the realistic ones counted."""
        realistic = terms[self.rows[~self.is_unlike]]
        if len(realistic) < _FEWEST_REALISTIC:
            return None
        spread = terms[self.rows].std() * np.sqrt(1 / len(realistic) - 1 / len(self.rows))
        return len(terms) * float(realistic.mean() - terms[self.rows].mean()), len(terms) * float(spread)


class Realism:
    def __init__(self, rows: ScoredRows, seed: int) -> None:
        self.rows = rows
        shuffled = np.random.default_rng(seed).permutation(rows.order)
        count = min(_TRIED_ROWS, len(rows) // 3, max(2**24 // len(rows.inputs.names), 100))
        self.tried, self.reference = np.sort(shuffled[:count]), np.sort(shuffled[count : count + _REFERENCE_ROWS])
        self._picture = functools.lru_cache(1)(self._picture_of)

    def _picture_of(self, cells: tuple[int, ...]) -> _Picture:
        return _Picture(self, np.array(cells))

    def unlike(self, cells: Array, batches_of: Callable[[RowIndex], Iterator[Batch]]) -> Unlike | None:
        inputs = self.rows.inputs
        if len(self.rows) < _FEWEST_ROWS or not len(cells):
            return None
        others = np.setdiff1d(np.arange(len(inputs.names)), cells, assume_unique=True)
        tested = cells
        if len(cells) > _MOST_TESTED:
            tested = np.union1d(*(_evenly(side, _MOST_TESTED // 2) for side in (cells, others)))
        # In a long sequence or an image, the cells that constrain one are those near it.
        distances = np.abs(np.arange(len(inputs.names))[:, None] - tested).min(axis=1)
        picture = self._picture(tuple(np.sort(np.argsort(distances, kind="stable")[:_MOST_INPUTS]).tolist()))
        batch = next(batches_of(self.tried))
        changed = np.flatnonzero(np.isin(picture.cells, cells))
        columns = [
            batch[index].reshape(len(self.tried), -1)[:, positions]
            for index, positions in inputs.by_field(picture.cells[changed])
        ]
        real, new = picture.unlike(
            np.hstack(columns, dtype=np.float64), changed, np.searchsorted(picture.cells, tested)
        )
        return Unlike(float(max(new.mean() - real.mean(), 0) / max(1 - real.mean(), 0.5)), self.tried, new)

    def read(self, rows: Array, cells: Array) -> Array:
        inputs, places = self.rows.inputs, self.rows.places(rows)
        return np.hstack([inputs.fields[i].cells(places, at) for i, at in inputs.by_field(cells)], dtype=np.float64)


class _Picture:
    """What real rows look like in some of the inputs."""

    def __init__(self, realism: Realism, cells: Array) -> None:
        self.cells = cells
        reference, tried = realism.read(realism.reference, cells), realism.read(realism.tried, cells)
        ordered = np.sort(np.where(np.isfinite(reference), reference, np.nan), axis=0)
        present = (~np.isnan(ordered)).sum(axis=0)
        octiles = np.take_along_axis(ordered, np.outer(np.arange(9) / 8, (present - 1).clip(0)).astype(int), axis=0)
        self.edges = np.nan_to_num(octiles[1:-1])
        spread = self.edges[-1] - self.edges[0]
        self.scale = np.where(spread > 0, spread, np.nan_to_num(octiles[-1] - octiles[0])).clip(1e-300)
        everything = np.arange(len(cells))
        self.reference_codes, self.tried_codes = self._codes(reference, everything), self._codes(tried, everything)
        features = self._features(reference, everything).reshape(len(reference), -1)
        self.tried_features = self._features(tried, everything)
        centre = features.mean(axis=0)
        covariance = (features - centre).T @ (features - centre) / len(features)
        ridge = np.diag(covariance) * (1e-6 + (features.shape[1] / len(features)) ** 2) + 1e-12
        precision = np.linalg.inv(covariance + np.diag(ridge))
        self.precision = precision.reshape(len(cells), 2, len(cells), 2)
        self.residuals = ((self.tried_features.reshape(len(tried), -1) - centre) @ precision).reshape(len(tried), -1, 2)
        usual = np.sort(np.abs(self.residuals), axis=0)[int(0.98 * len(tried))]
        self.usual = np.maximum(usual, 0.5 * np.sqrt(np.diag(precision)).reshape(-1, 2))
        self._bits = np.uint16(1) << self.reference_codes.astype(np.uint16)
        self._totals = np.stack([np.bincount(codes, minlength=_CODES) for codes in self.reference_codes.T])
        self._never = functools.cache(self._find_never)

    def unlike(self, values: Array, changed: Array, tested: Array) -> list[Array]:
        """Which rows seem unlike the real ones as they are, and with new values in the `changed` columns."""
        moves = (self._features(values, changed) - self.tried_features[:, changed]).reshape(len(values), -1)
        steps = moves @ self.precision[changed][:, :, tested].reshape(moves.shape[1], -1)
        before, usual = self.residuals[:, tested].reshape(steps.shape), self.usual[tested].ravel()
        worst = [(np.abs(residuals) / usual).max(axis=1) for residuals in (before, before + steps)]
        bound = 1.2 * max(np.sort(worst[0])[int(0.995 * len(values))], 1)
        codes = self.tried_codes.copy()
        codes[:, changed] = self._codes(values, changed)
        tables = zip(worst, (self.tried_codes, codes), strict=True)
        return [(each > bound) | self._has_unseen_pair(table, tested) for each, table in tables]

    def _features(self, values: Array, columns: Array) -> Array:
        with np.errstate(over="ignore"):
            scaled = np.nan_to_num((values - self.edges[3, columns]) / self.scale[columns]).clip(-10, 10)
        return np.stack([scaled, np.square(scaled)], axis=-1)

    def _codes(self, values: Array, columns: Array) -> Array:
        """Octiles, with a bin of its own for a value that sits on an edge, and the last for missing ones."""
        codes = np.zeros(values.shape, np.int16)
        for edge in self.edges[:, columns]:
            codes += values > edge
            codes += values >= edge
        codes[np.isnan(values)] = _CODES - 1
        return codes

    def _has_unseen_pair(self, codes: Array, tested: Array) -> Array:
        found = np.zeros(len(codes), bool)
        for column in tested:
            others, never = self._never(column)
            found |= never[np.arange(len(others)), codes[:, column, None], codes[:, others]].any(axis=1)
        return found

    def _find_never(self, column: int) -> tuple[Array, Array]:
        """The inputs with which this one has pairs of codes that never occur, and for each a table of those."""
        totals = self._totals[column]
        never = np.zeros((len(self.cells), _CODES, _CODES), bool)
        for code in np.flatnonzero(totals):
            # One bit for each code that each other input has beside this one.
            seen = np.bitwise_or.reduce(self._bits[self.reference_codes[:, column] == code])
            is_expected = totals[code] * self._totals >= _FEWEST_EXPECTED * len(self._bits)
            never[:, code] = is_expected & (seen[:, None] >> np.arange(_CODES) & 1 == 0)
        others = np.flatnonzero(never.any(axis=(1, 2)))
        return others, never[others]


def _evenly(cells: Array, most: int) -> Array:
    return cells[np.linspace(0, len(cells) - 1, min(most, len(cells))).astype(int)]
