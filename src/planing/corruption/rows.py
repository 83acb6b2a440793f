"""The rows that a model is scored on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planing.data.columns import Array
from planing.data.inputs import Inputs, RowIndex
from planing.data.units.evidence import inverse


@dataclass(frozen=True)
class ScoredRows:
    inputs: Inputs
    weights: Array
    units: Array
    """Rows of one unit (a group, or copies of an event) are not independent."""
    order: Array
    """The rows in an order that depends only on what they hold."""
    index: Array | None = None
    """Their places in `inputs`, unless they are all of it."""

    def __len__(self) -> int:
        return len(self.weights)

    def places(self, rows: RowIndex) -> RowIndex:
        return rows if self.index is None else self.index[rows]

    @cached_property
    def ranks(self) -> Array:
        """Each row's place in `order`."""
        return inverse(self.order)

    @cached_property
    def shared_units(self) -> Array | None:
        """None where every row stands alone."""
        return self.units if np.bincount(self.units).max() > 1 else None

    def subset(self, rows: Array, weights: Array) -> ScoredRows:
        order = np.argsort(self.ranks[rows])
        return ScoredRows(
            self.inputs, weights, self.units[rows], order, rows if self.index is None else self.index[rows]
        )
