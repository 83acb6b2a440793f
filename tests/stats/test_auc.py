import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from planing.stats.auc import combine, contest, fold_auc, rank, roc_curve, weighted_auc


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.floats(0.01, 100)), max_size=60))
def test_equals_scikit_learn_with_ties(rows):
    scores, positive, weights = map(np.array, zip(*rows, (1, True, 1.0), (2, False, 1.0), strict=True))
    assert weighted_auc(scores, positive, weights) == pytest.approx(
        roc_auc_score(positive, scores, sample_weight=weights), abs=1e-12
    )


def test_signed_weights_equal_the_sum_over_pairs(rng):
    scores, positive, weights = rng.integers(9, size=200), rng.random(200) < 0.4, rng.normal(1, 1, 200)
    wins = (np.sign(scores[positive, None] - scores[~positive]) + 1) / 2
    pairs = np.outer(weights[positive], weights[~positive])
    assert weighted_auc(scores, positive, weights) == pytest.approx((wins * pairs).sum() / pairs.sum())


@pytest.mark.parametrize(("shift", "copies"), [(0.0, 1), (3.0, 1), (1.0, 4)])
def test_the_error_is_the_scatter(rng, shift, copies):
    units = np.repeat(np.arange(600), copies)
    labels, found = units % 2, []
    for _ in range(400):
        pair = contest(labels, rng.exponential(size=600)[units], units, (0, 1))
        found.append(combine([fold_auc(rank(rng.normal(size=600)[units] + shift * labels, pair), pair)], planed=False))
    assert np.sqrt(np.mean([auc.error**2 for auc in found])) == pytest.approx(
        np.std([auc.value for auc in found]), rel=0.12
    )


def test_the_correction_removes_what_imperfect_weights_leave(rng):
    labels = np.arange(200_000) % 2
    v = rng.normal(0.1 * labels)
    pair = contest(labels, np.ones(len(v)), np.arange(len(v)), (0, 1))
    ranking = rank(v + rng.normal(size=len(v)), pair)
    auc = combine([fold_auc(ranking, pair, np.polyval(np.polyfit(v, ranking.ranks, 3), v))], planed=True)
    assert auc.raw > 0.515
    assert auc.value == pytest.approx(0.5, abs=3 * auc.error)


def test_the_area_under_the_roc_curve_is_the_auc(rng):
    labels = np.arange(20_000) % 2
    pair = contest(labels, rng.random(len(labels)), np.arange(len(labels)), (0, 1))
    ranking, efficiencies = rank(rng.normal(labels), pair), np.linspace(0, 1, 201)
    assert 1 - np.trapezoid(roc_curve(ranking, efficiencies), efficiencies) == pytest.approx(
        fold_auc(ranking, pair).raw, abs=0.002
    )
