import numpy as np
import pytest

from planing.demos import toy
from planing.stats.auc import weighted_auc


def test_the_generator_has_the_exact_aucs(rng):
    classes = toy.generate(500_000, rng)
    x, y, z = (np.r_[classes["background"][name], classes["signal"][name]] for name in "xyz")
    is_signal, ones = np.arange(len(z)) >= 500_000, np.ones(len(z))
    assert np.abs([x, y, z]).max() <= 1
    assert weighted_auc(z, is_signal, ones) == pytest.approx(11 / 18, abs=0.002)
    assert weighted_auc(((np.hypot(x, y) < 0.5) + 0.09) * (2 * z / 3 + 1), is_signal, ones) == pytest.approx(
        0.8144, abs=0.002
    )
