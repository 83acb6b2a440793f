import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from planing.stats.information import explained_share


def information(shift):
    """Between the class and a unit normal that it shifts."""
    loss = quad(lambda x: norm.pdf(x) * np.logaddexp(0, shift * x - shift**2 / 2), -12, 12)[0]
    return np.log(2) - loss


def share(rng, first, second, rows, shrink=1.0):
    labels = np.arange(rows) % 2
    logits = [np.outer([0, 1], shift * (rng.normal(shift * labels) - shift / 2)) for shift in (first, second)]
    return explained_share(logits[0], shrink * logits[1], labels, np.ones(rows), np.arange(rows))


@pytest.mark.parametrize(("first", "second"), [(1.0, 1.0), (0.4, 1.5), (2.0, 0.2)])
def test_the_interval_covers_the_exact_share(rng, first, second):
    truth = information(first) / information(np.hypot(first, second))
    found = [share(rng, first, second, 4000) for _ in range(60)]
    assert np.mean([each.low <= truth <= each.high for each in found]) > 0.9
    assert np.mean([each.value for each in found]) == pytest.approx(truth, abs=0.01)


def test_a_timid_probe_does_not_raise_the_share(rng):
    assert share(rng, 1, 1, 100_000, 0.3).value == pytest.approx(information(1) / information(2**0.5), abs=0.01)


def test_there_is_no_share_of_nothing(rng):
    assert share(rng, 0.01, 0.01, 2000) is None
