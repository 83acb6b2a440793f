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
    peer = LogisticRegression(alpha=1e-6, tol=1e-9, max_iter=2000).fit(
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
    # Training is chaotic, so rounding alone parts two networks; the next test compares them step by step.
    assert auc("deep", case, range(3)).mean() == pytest.approx(one_by_one.mean(), abs=0.002)


@pytest.mark.parametrize("width", [8, kernels.WIDE + 8])
def test_networks_side_by_side_take_the_steps_that_they_would_alone(rng, width):
    layers = [(rng.normal(size=(3, *shape)), np.zeros((3, shape[0]))) for shape in ((7, width), (1, 7))]
    matrices = [matrix.astype(np.float32) for matrix in kernels.as_matrices(layers)]
    batches = np.concatenate([rng.normal(size=(3, 10, 64, width)), np.ones((3, 10, 64, 3))], axis=-1)
    controls = kernels.Controls(*rng.uniform(0.001, 0.01, (4, 3, 10)))
    arguments = kernels.start(matrices), batches, controls
    together = kernels.advance(*arguments, loss="cross-entropy").matrices
    alone = kernels.advance(*jax.tree.map(lambda leaf: leaf[1:2], arguments), loss="cross-entropy").matrices
    assert np.abs(alone[0] - matrices[0][1:2]).max() > 0.01
    np.testing.assert_allclose(together[0][1:2], alone[0], atol=1e-3)
    np.testing.assert_array_equal(together[0][:, -1], matrices[0][:, -1])


@pytest.mark.skipif(jax.default_backend() == "cpu", reason="there is no GPU")
def test_a_gpu_is_used():
    outputs = kernels.apply([np.ones((1, 1, 9), np.float32)], np.ones((1, 9, 4), np.float32))
    assert {device.platform for device in outputs.devices()} != {"cpu"}


@pytest.mark.parametrize(("loss", "outputs"), [("cross-entropy", 1), ("cross-entropy", 3), ("squared", 2)])
def test_the_gradients_are_those_of_automatic_differentiation(rng, loss, outputs):
    matrices = [rng.normal(size=shape).astype(np.float32) for shape in ((6, 4), (5, 6), (outputs, 5))]
    inputs, signs = rng.normal(size=(4, 32)), rng.choice([-1.0, 1.0], (1, 32))
    targets = np.eye(max(outputs, 2))[-outputs:, rng.integers(max(outputs, 2), size=32)]

    def mean_loss(matrices):
        values = inputs
        for matrix in matrices[:-1]:
            values = jax.nn.leaky_relu(matrix @ values, kernels.LEAK)
        values = matrices[-1] @ values
        if loss == "squared":
            return (signs * (values - targets) ** 2).sum(axis=0).mean() / 2
        totals = jax.nn.softplus(values[0]) if outputs == 1 else jax.nn.logsumexp(values, axis=0)
        return (signs * (totals - (targets * values).sum(axis=0))).mean()

    found = kernels.gradients(matrices, inputs, targets, signs, loss)
    for ours, expected in zip(found, jax.grad(mean_loss)(matrices), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=0.01, atol=1e-4)


def test_the_network_stays_alive_while_it_finds_nothing(rng):
    labels = rng.integers(2, size=12_000 + TEST_ROWS)
    logits = BUILT_IN["deep"].logits(problem(rng.normal(size=(4, len(labels))), labels), range(3))
    assert min(len(np.unique(one[1])) for one in logits) > TEST_ROWS / 2
