from dataclasses import replace

import jax
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from planing.data.folds import Fold
from planing.data.sample import Feature
from planing.probes import kernels
from planing.probes.choice import BUILT_IN
from planing.probes.problem import Problem
from planing.stats.auc import weighted_auc

TEST_ROWS = 10_000


def problem(columns, labels, weights=None):
    rows = np.arange(len(labels))
    seen = rows[:-TEST_ROWS]
    features = tuple(Feature(f"x{index}", column) for index, column in enumerate(columns))
    weights = np.ones(len(labels)) if weights is None else weights
    fold = Fold(seen[len(seen) // 10 :], seen[: len(seen) // 10], rows[-TEST_ROWS:])
    return Problem(features, labels.astype(np.int8), labels.max() + 1, weights, fold, 0)


def auc(name, case, repeats=(0,)):
    rows, logits = case.fold.test, BUILT_IN[name].logits(case, repeats)
    return np.array([weighted_auc(one[1] - one[0], case.labels[rows] == 1, case.weights[rows]) for one in logits])


@pytest.mark.parametrize("classes", [2, 3])
def test_linear_equals_scikit_learn(rng, classes):
    labels = rng.integers(classes, size=40_000)
    columns = (
        rng.normal(size=(4, 4)) @ rng.normal(labels * np.array([[1], [0.5], [0], [0]])) * [[1], [1e3], [1e-3], [1]]
    )
    weights = rng.exponential(size=len(labels))
    balanced = weights / np.bincount(labels[:-TEST_ROWS], weights[:-TEST_ROWS])[labels] * 1e4
    scaled = (columns / columns.std(axis=1, keepdims=True)).T
    peer = LogisticRegression(C=1e6, tol=1e-9, max_iter=2000).fit(
        scaled[:-TEST_ROWS], labels[:-TEST_ROWS], balanced[:-TEST_ROWS]
    )
    odds = np.exp(BUILT_IN["linear"].logits(problem(columns, labels, weights), (0,))[0])
    np.testing.assert_allclose((odds / odds.sum(axis=0)).T, peer.predict_proba(scaled[-TEST_ROWS:]), atol=0.02)


@pytest.mark.parametrize("name", ["deep", "trees"])
def test_xor_from_a_thousand_rows(rng, name):
    columns = rng.normal(size=(4, 1000 + TEST_ROWS))
    assert auc(name, problem(columns, (columns[0] * columns[1] > 0).astype(int))) > 0.97


@pytest.mark.parametrize("name", ["deep", "trees"])
@pytest.mark.parametrize(
    "distort", [lambda x: np.exp(6 * x), lambda x: np.sinh(8 * x), lambda x: 1e12 + x, lambda x: 1e-20 * x]
)
def test_any_scale_or_tail_needs_no_tuning(rng, name, distort):
    labels = rng.integers(2, size=4000 + TEST_ROWS)
    columns = distort(rng.normal(labels * np.array([[1], [0], [0]])))
    assert auc(name, problem(columns, labels)) == pytest.approx(0.760, abs=0.02)


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("code", [-999, np.nan])
def test_missing_values_neither_hide_the_rest_nor_are_ignored(rng, name, code):
    labels = rng.integers(2, size=4000 + TEST_ROWS)
    values, absent = rng.normal(labels), rng.random(len(labels)) < np.where(labels, 0.5, 0.2)
    ideal = np.where(absent, np.log(0.5 / 0.2), values - 0.5 + np.log(0.5 / 0.8))[-TEST_ROWS:]
    best = weighted_auc(ideal, labels[-TEST_ROWS:] == 1, np.ones(TEST_ROWS))
    assert auc(name, problem([np.where(absent, code, values)], labels)) == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize("name", BUILT_IN)
def test_constant_and_empty_inputs_find_nothing(name):
    labels = np.arange(500 + TEST_ROWS) % 2
    assert auc(name, problem([np.ones(len(labels)), np.full(len(labels), np.nan)], labels)) == pytest.approx(0.5)


@pytest.mark.parametrize("name", BUILT_IN)
def test_nothing_is_learned_from_test_rows(rng, name):
    labels = rng.integers(2, size=1000 + TEST_ROWS)
    case = problem(rng.normal(labels, size=(2, len(labels))), labels)
    is_changed = np.arange(len(labels)) >= 1100
    features = tuple(replace(f, values=np.where(is_changed, 1e6, f.values)) for f in case.features)
    changed = replace(case, features=features, labels=case.labels ^ is_changed, weights=1.0 + 9 * is_changed)
    first, second = (BUILT_IN[name].logits(each, (0,))[0, 1, :100] for each in (case, changed))
    assert first.std() > 0.1
    np.testing.assert_allclose(first, second, atol=1e-9)


def test_the_accelerator_path_trains_the_same_networks(rng, monkeypatch):
    labels = rng.integers(2, size=5000 + TEST_ROWS)
    case = problem(rng.normal(0, 1 + labels, size=(2, len(labels))), labels)
    monkeypatch.setattr(kernels, "on_accelerator", lambda: False)
    one_by_one = np.concatenate([auc("deep", case, (repeat,)) for repeat in range(3)])
    monkeypatch.setattr(kernels, "on_accelerator", lambda: True)
    assert one_by_one == pytest.approx(0.8, abs=0.015)
    assert auc("deep", case, range(3)) == pytest.approx(one_by_one, abs=0.002)


@pytest.mark.skipif(jax.default_backend() == "cpu", reason="there is no GPU")
def test_a_gpu_is_used():
    layers = [(np.ones((1, 1, 8), np.float32), np.ones((1, 1), np.float32))]
    assert {device.platform for device in kernels.apply(layers, np.ones((8, 4), np.float32)).devices()} != {"cpu"}


def test_the_network_stays_alive_while_it_finds_nothing(rng):
    labels = rng.integers(2, size=12_000 + TEST_ROWS)
    logits = BUILT_IN["deep"].logits(problem(rng.normal(size=(4, len(labels))), labels), range(3))
    assert min(len(np.unique(one[1])) for one in logits) > TEST_ROWS / 2
