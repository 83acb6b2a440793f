import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

from planing.stats.dependence import distance_correlation, jensen_shannon_distance


def test_jensen_shannon_equals_scipy(rng):
    first, second = rng.integers(5, size=(2, 30)).astype(float)
    assert jensen_shannon_distance(first, second) == pytest.approx(jensenshannon(first, second, base=2))


def test_distance_correlation_equals_the_double_sum(rng):
    x = rng.normal(size=600)
    y, weights = x**2 + rng.normal(size=600), rng.integers(1, 4, 600)

    def centred(values):
        gaps = np.abs(np.subtract.outer(*[np.repeat(values, weights)] * 2))
        return gaps - gaps.mean(0) - gaps.mean(1)[:, None] + gaps.mean()

    a, b = centred(x), centred(y)
    exact = np.sqrt((a * b).mean() / np.sqrt((a * a).mean() * (b * b).mean()))
    assert exact > 0.3
    assert distance_correlation(x, y, weights.astype(float)) == pytest.approx(exact, abs=0.002)
