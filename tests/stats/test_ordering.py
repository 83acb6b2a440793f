import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from planing.stats.ordering import ascending

NEIGHBOURS = st.integers(0, 40).map(lambda steps: 1 + steps * np.finfo(float).eps)


@given(st.lists(st.floats(allow_nan=False) | NEIGHBOURS | NEIGHBOURS.map(lambda value: -value), max_size=60))
def test_ranks_are_scipys_even_for_values_one_bit_apart(values):
    values = np.array(values)
    order = ascending(values)
    assert np.array_equal(values[order.rows], np.sort(values))
    assert np.array_equal(order.share_below(np.ones(len(values))), rankdata(values)[order.rows] - 0.5)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_nan_of_either_sign_comes_last(kind):
    assert ascending(np.array([-np.nan, np.inf, np.nan, -1], kind)).rows.tolist() == [3, 1, 0, 2]
