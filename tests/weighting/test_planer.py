import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from planing import InputError, Planer
from planing.stats.weights import effective_size
from studies.leak import ROWS, independent_auc
from studies.problems import leak_test

METHODS = ["learned", "histogram", "kernel"]


def largest_gap(values, labels, weights):
    """Kolmogorov's distance between the two weighted classes, in units of its sampling scale."""
    order = np.argsort(values)
    shares = weights / np.bincount(labels, weights)[labels]
    gaps = np.cumsum(np.where(labels, shares, -shares)[order])
    ordered = np.nan_to_num(values[order], nan=np.inf)
    return np.abs(gaps[np.r_[ordered[1:] != ordered[:-1], True]]).max() / np.linalg.norm(shares)


def awkward(kind, rng, rows=12_000):
    labels = np.arange(rows) % 2
    normal, chance = rng.normal(0.7 * labels), rng.random(rows)
    values = {
        "spike": np.where(chance < 0.2 + 0.3 * labels, -999, normal),
        "missing": np.where(chance < 0.2 + 0.3 * labels, np.nan, normal),
        "edge": np.where(labels, chance**0.5 * 0.6 + 0.2, chance),
        "peak": np.where(chance < 0.6 * labels, 0.01 * normal, normal),
        "angle": rng.vonmises(np.pi, 2.0 * labels),
        "tail": np.exp(5 * normal),
        "counts": rng.poisson(4 + 2 * labels).astype(float),
    }[kind]
    return values, labels


@pytest.mark.filterwarnings("error:The weights do not close", "ignore:c0 is missing")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["spike", "missing", "edge", "peak", "angle", "tail", "counts"])
def test_awkward_variables_need_no_options(rng, kind, method):
    values, labels = awkward(kind, rng)
    assert largest_gap(values, labels, np.ones(len(labels))) > 10
    assert largest_gap(values, labels, Planer(method=method, folds=3).fit_weights(values, labels)) < 1.63


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("reference", ["overlap", "flat", "class:0"])
def test_each_reference_has_its_shape(rng, method, reference):
    # Densities 1.5 - x and 0.5 + x on [0, 1], and a category with chances 0.3 and 0.6.
    labels = np.arange(30_000) % 2
    rising = np.sqrt(0.25 + 2 * rng.random(len(labels))) - 0.5
    x, kind = np.where(labels, rising, 1 - rising), rng.random(len(labels)) < 0.3 + 0.3 * labels
    table = {"x": x, "kind": np.where(kind, "yes", "no")}
    weights = Planer(method=method, reference=reference, folds=3).fit_weights(table, labels)
    grid = (np.arange(400) + 0.5) / 400
    first, second = np.outer([0.7, 0.3], 1.5 - grid), np.outer([0.4, 0.6], 0.5 + grid)
    density = {"overlap": first * second / (first + second), "flat": 1 + 0 * first, "class:0": first}[reference]
    expected = density.reshape(8, 100).sum(axis=1) / density.sum()
    for label in (0, 1):
        found = np.bincount(4 * kind + (4 * x).astype(int), weights * (labels == label))
        assert found.sum() == pytest.approx(15_000)
        assert found / found.sum() == pytest.approx(expected, abs=0.012)


@pytest.mark.filterwarnings("ignore:The weights do not close")
def test_the_papers_weights_are_the_inverse_histogram(rng):
    labels = np.arange(40_000) % 2
    x = rng.random(len(labels)) ** np.where(labels, 0.8, 2)
    weights = Planer(reference="flat", bins=10).fit_weights(x, labels)
    bins = 10 * labels + (10 * x).astype(int)
    # The edges follow the fitted rows' range, which can move an event that lies on one into the next bin.
    inside = np.abs(10 * x - np.round(10 * x)) > 0.01
    assert weights[inside] == pytest.approx(2000 / np.bincount(bins)[bins[inside]], rel=0.06)


@pytest.mark.long
def test_exported_weights_pass_the_leak_test(rng):
    table = pd.DataFrame(leak_test(ROWS, 3, rng))
    labels = table.pop("label").to_numpy()
    planer = Planer(["v0", "v1", "v2"])
    weights = planer.fit_weights(table, labels)
    assert independent_auc(table.to_numpy(), labels, weights, network=False) == pytest.approx(0.5, abs=0.01)
    # With fewer rows the judge would miss much of what is left.
    fresh = pd.DataFrame(leak_test(2 * ROWS, 3, rng))
    labels = fresh["label"].to_numpy()
    weights = planer.predict_weights(fresh, "label")
    assert independent_auc(fresh.drop(columns="label").to_numpy(), labels, weights, network=False) == pytest.approx(
        0.5, abs=0.01
    )
    assert np.bincount(labels, weights) == pytest.approx([ROWS] * 2, rel=0.02)


def test_rows_keep_their_order_own_weight_and_class_total(events, rng):
    own, order = rng.choice([-1.0, 2.0, 5.0], 3000), rng.permutation(3000)
    planer = Planer("a")
    weights = planer.fit_weights(events, events["label"], sample_weight=own)
    assert np.bincount(events["label"], weights) == pytest.approx(np.bincount(events["label"], own))
    assert (weights / own >= 0).all() and np.std(weights / own) > 0.2
    shuffled = pd.DataFrame(events).assign(w=own).iloc[order]
    np.testing.assert_array_equal(clone(planer).fit_weights(shuffled, "label", "w"), weights[order])
    kept = effective_size(weights[events["label"] == 1]) / effective_size(own[events["label"] == 1])
    assert planer.effective_fraction_[1] == pytest.approx(kept, rel=0.05)


@pytest.mark.filterwarnings("ignore:The weight is 0")
@pytest.mark.parametrize(
    ("method", "reference"), [("learned", "flat"), ("kernel", "class:s"), ("histogram", "overlap")]
)
def test_saved_and_loaded_without_pickle(events, tmp_path, method, reference):
    table = pd.DataFrame(events).assign(
        kind=np.where(events["b"] > 0.5, "high", "low"), label=np.array(["b", "s"])[events["label"]]
    )
    planer = Planer("d,kind", define={"d": "a + c"}, method=method, reference=reference).fit(table, table.label)
    planer.save(tmp_path / "planer.npz")
    assert all(array.dtype != object for array in np.load(tmp_path / "planer.npz", allow_pickle=False).values())
    loaded, weights = Planer.load(tmp_path / "planer.npz"), planer.predict_weights(table, table.label)
    assert weights.std() > 0.1
    assert list(loaded.classes_) == ["b", "s"]
    np.testing.assert_array_equal(loaded.predict_weights(table, table.label), weights)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(planer)).predict_weights(table, table.label), weights)
    some = ((table.kind == "low") & (table.label == "s")).to_numpy()
    np.testing.assert_allclose(loaded.predict_weights(table[some], "label"), weights[some], rtol=1e-5)


def test_refusals(events, tmp_path):
    with pytest.raises(NotFittedError):
        Planer("a").predict_weights(events, "label")
    with pytest.raises(InputError, match="no overlap"):
        Planer("label + 0.5 * tanh(c)").fit(events, "label")
    with pytest.raises(InputError, match="classes 0, 1, not 2"):
        Planer("a", method="kernel").fit(events, "label").predict_weights(events, events["label"] + 1)
    zipfile.ZipFile(tmp_path / "empty.npz", "w").close()
    (tmp_path / "pickled.npz").write_bytes(pickle.dumps(1))
    for name in ("empty.npz", "pickled.npz"):
        with pytest.raises(InputError, match="not a saved planer"):
            Planer.load(tmp_path / name)


def test_weights_that_do_not_close_are_reported(events):
    with pytest.warns(UserWarning, match="do not close"):
        Planer("a", bins=2).fit(events, "label")


@pytest.mark.filterwarnings("ignore:The weight is 0")
def test_new_events_unlike_the_fitted_ones(events):
    matrix, labels = np.column_stack([events["a"], events["b"]]), events["label"]
    planer = Planer([0], method="kernel").fit(matrix, labels)
    with pytest.raises(InputError, match="2 columns, not 1"):
        planer.predict_weights(matrix[:, 1:], labels)
    with pytest.raises(InputError, match="never saw"):
        planer.predict_weights(np.where(matrix > 2, np.nan, matrix), labels)
    with pytest.warns(UserWarning, match="outside the fitted"):
        planer.predict_weights(1000 * matrix, labels)
