import warnings

import numpy as np
import pytest

import planing
from planing.data.loading import Events, Request
from planing.data.sample import as_feature
from planing.stats.auc import Auc
from planing.stats.regions import MISSING_ABOVE, Box
from planing.stats.verdict import closes
from planing.weighting.closure import as_selection


@pytest.fixture
def holed(rng):
    """The data has lost 60% of one region."""
    table = {"eta": rng.uniform(-2, 2, 40_000), "pt": 300 + rng.exponential(40, 40_000), "label": np.arange(40_000) % 2}
    is_inside = (table["eta"] > 0.8) & (table["eta"] < 1.1) & (table["pt"] > 330)
    is_kept = ~is_inside | (table["label"] == 0) | (rng.random(40_000) < 0.4)
    return {name: values[is_kept] for name, values in table.items()}, is_inside[is_kept]


def test_learned_weights_fill_a_hole_and_keep_it_when_saved(holed, tmp_path):
    table, is_inside = holed
    planer = planing.Planer(["eta", "pt"], reference="class:1")
    with warnings.catch_warnings(action="error"):
        fitted = planer.fit_weights(table, "label")
    planer.save(tmp_path / "planer.npz")
    for weights in (fitted, planing.Planer.load(tmp_path / "planer.npz").predict_weights(table, "label")):
        shares = [np.average(is_inside[table["label"] == k], weights=weights[table["label"] == k]) for k in (0, 1)]
        assert shares[0] / shares[1] == pytest.approx(1, abs=0.15)


def test_closure_fails_on_a_hole_and_names_it(holed, tmp_path):
    table, is_inside = holed
    result = planing.plane(table, label="label", each=[("eta", "pt")], bins=1, probes="linear")
    row = result.rows[-1]
    assert not row.closure.passed and row.closure.auc < 0.52 and row.verdict == "unresolved"
    region = row.closure.region
    named = Events(table, Request(label="label")).reader.column(region.where)
    assert np.mean(named[is_inside]) > 0.85 and np.mean(is_inside[named]) > 0.85
    assert region.classes == ["0", "1"] and region.ratio == pytest.approx(2.45, abs=3 * region.error)
    result.save(tmp_path / "result.json")
    assert region.where in str(result) and planing.load(tmp_path / "result.json") == result


def test_learned_weights_fill_an_oblique_band(rng, tmp_path):
    (a, b), label = rng.normal(size=(2, 60_000)), np.arange(60_000) % 2
    is_inside = np.abs(a - b - 0.3) < 0.06
    is_kept = ~is_inside | (label == 0) | (rng.random(60_000) < 0.3)
    table, label, is_inside = {"a": a[is_kept], "b": b[is_kept]}, label[is_kept], is_inside[is_kept]
    planing.Planer().fit(table, label).save(tmp_path / "planer.npz")
    weights = planing.Planer.load(tmp_path / "planer.npz").predict_weights(table, label)
    shares = [np.average(is_inside[label == k], weights=weights[label == k]) for k in (0, 1)]
    assert shares[0] / shares[1] == pytest.approx(1, abs=0.15)


def test_closure_is_two_sided():
    assert [closes(Auc(value, 0.003, value, 0.003, 0)) for value in (0.48, 0.495, 0.51, 0.518)] == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("values", "low", "high"),
    [
        ([1.5, 2.5, 3.5, np.nan], 2, np.inf),
        ([1.5, 2.5, 3.5, np.nan], MISSING_ABOVE, np.inf),
        ([1.5, 2.5, 3.5, np.nan], -np.inf, MISSING_ABOVE),
        ([1_700_000_001, 1_700_000_002, 1_700_000_003], 1_700_000_001, 1_700_000_002),
        (["e", 'm"u', "tau"], 0, 1),
    ],
)
def test_a_region_is_a_valid_selection(values, low, high):
    values = np.array(values, object if isinstance(values[0], str) else float)
    feature, box = as_feature("odd name", values, categorical=False), Box(np.array([low]), np.array([high]))
    events = Events({"odd name": values}, Request(where=as_selection(box, [feature])), one_table=True)
    assert events.reader.pieces[0].kept.tolist() == np.flatnonzero(box.holds([feature.values])).tolist()
