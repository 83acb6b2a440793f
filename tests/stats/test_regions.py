import numpy as np
import pytest
from scipy.stats import binom

from planing.stats.regions import Scan


def largest(variables, labels, weights, units=None):
    return Scan(list(variables), labels, weights, np.arange(len(labels)) if units is None else units).largest(
        weights, 1.1
    )


@pytest.mark.parametrize("factor", [0.5, 2.0])
def test_a_hole_or_an_excess_is_found_where_it_is(rng, factor):
    variables, labels = rng.random((3, 40_000)), np.arange(40_000) % 2
    is_inside = (variables[0] > 0.3) & (variables[0] < 0.45) & (variables[2] > 0.6)
    found = largest(variables, labels, np.where(is_inside & (labels == 1), factor, 1.0))
    assert found.p_value < 1e-6
    assert [found.box.low[0], found.box.high[0], found.box.low[2]] == pytest.approx([0.3, 0.45, 0.6], abs=0.02)
    assert np.isinf([found.box.low[1], found.box.high[1]]).all()
    assert found.shares[1] / found.shares[0] == pytest.approx(factor / (0.94 + 0.06 * factor), rel=0.12)


def test_what_is_missing_is_a_region_of_its_own(rng):
    labels = np.arange(20_000) % 2
    values = np.where(rng.random(20_000) < 0.03 + 0.03 * labels, np.nan, rng.random(20_000))
    np.testing.assert_array_equal(largest([values], labels, np.ones(20_000)).box.holds([values]), np.isnan(values))


@pytest.mark.parametrize(("spread", "copies"), [(0, 1), (1, 1), (0.5, 4)])
def test_chance_seldom_makes_a_region(rng, spread, copies):
    units, alarms = np.repeat(np.arange(4000), copies), 0
    for _ in range(60):
        labels, weights = (rng.random(4000) < 0.3).astype(int), rng.lognormal(0, spread, 4000)
        found = largest(rng.normal(size=(2, 4000))[:, units], labels[units], weights[units], units)
        alarms += found is not None and found.p_value < 0.05
    assert binom.sf(alarms - 1, 60, 0.05) > 0.01
