import numpy as np
import pytest

from planing.stats.weights import draw, effective_size, thin


def test_draws_follow_the_weights_to_within_one(rng):
    weights = rng.normal(size=300) * (rng.random(300) < 0.8)
    counts = np.bincount(draw(weights, 5000, rng), minlength=300)
    assert counts.sum() == 5000
    assert np.abs(counts - 5000 * np.abs(weights) / np.abs(weights).sum()).max() < 1


def test_thinning_keeps_sums(rng):
    weights = rng.lognormal(0, 2, 200_000) * rng.choice([1, 1, 1, -1], 200_000)
    rows, kept = thin(weights, 5000, rng)
    assert len(rows) < 5500
    assert kept.sum() == pytest.approx(weights.sum(), rel=0.06)


def test_effective_size():
    assert effective_size(np.array([1e-200] * 8 + [-1e-200] * 2)) == pytest.approx(3.6)
