"""What a booster does not store, against the library's own predictions."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import planing
from planing import InputError
from planing.models.loading import as_model

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:.*gblinear. is deprecated")

ROWS = 600
FORESTS = {"n_estimators": 6, "max_depth": 4, "n_jobs": 1}


@pytest.fixture(autouse=True)
def no_quick_probes(monkeypatch):
    monkeypatch.setattr("planing.corruption.quick_probe._FEWEST_ROWS", 10 * ROWS)


def clean(model, data, label, **options):
    return planing.corrupt(model, data, label=label, scramble=0, repeats=1, **options)


def auc_of(model, inputs, label):
    return pytest.approx(roc_auc_score(label, model.predict_proba(inputs)[:, 1]), abs=1e-9)


@pytest.fixture
def counts(rng):
    """Whole numbers whose values overlap."""
    frame = pd.DataFrame({name: rng.integers(low, 5, ROWS) for name, low in (("jets", 0), ("channel", 1), ("era", 2))})
    return frame, (frame.jets % 2 + (frame.channel == 3) + (frame.era == 3) + rng.normal(0, 0.3, ROWS) > 1) * 1


@pytest.mark.parametrize(
    ("types", "declared"),
    [
        ({"channel": "category"}, ["jets", "channel"]),
        ({"era": pd.CategoricalDtype([4, 2, 3], ordered=True)}, "auto"),
        ({"channel": pd.CategoricalDtype([9, 4, 3, 2, 1, 0]), "unused": "category"}, "auto"),
        ({"channel": "category", "era": "category"}, ["jets"]),
        ({"era": pd.CategoricalDtype([2, 3]), "digits": "category"}, "auto"),
    ],
)
def test_lightgbms_categories_find_their_columns(counts, tmp_path, types, declared):
    frame, label = counts
    frame.insert(0, "unused", 3)
    frame["digits"] = (frame.channel + 1).astype(str) if "digits" in types else 0.5
    frame["era"] = frame.era.where(frame.era.isin(getattr(types.get("era"), "categories", frame.era)))
    frame = frame.astype(types)
    model = lightgbm.LGBMClassifier(verbose=-1, **FORESTS).fit(frame, label, categorical_feature=declared)
    model.booster_.save_model(tmp_path / "model.txt")
    frame.to_csv(tmp_path / "test.csv", index=False)
    frame.to_parquet(tmp_path / "test.parquet")
    for given, data in ((model, frame), *((tmp_path / "model.txt", path) for path in tmp_path.glob("test.*"))):
        assert clean(given, data, label.to_numpy()).rows[0].score == auc_of(model, frame, label)


def test_categories_that_fit_two_columns_alike_are_refused(rng):
    frame = pd.DataFrame(rng.integers(2, size=(ROWS, 2)), columns=["a", "b"])
    label, typed = frame.a & frame.b, frame.astype({"b": pd.CategoricalDtype([1, 0])})
    model = lightgbm.LGBMClassifier(verbose=-1, **FORESTS).fit(typed, label, categorical_feature=["a", "b"])
    assert clean(model, typed, label).rows[0].score == pytest.approx(1)
    with pytest.raises(InputError, match="whether a was a pandas category"):
        clean(model, frame, label)


def test_xgboosts_whole_number_categories_with_a_missing_value(counts, tmp_path):
    frame, label = counts
    frame = frame.astype({"channel": pd.CategoricalDtype([4, 1, 3, 2])})
    frame.loc[:30, "channel"] = np.nan
    model = xgboost.XGBClassifier(enable_categorical=True, **FORESTS).fit(frame, label)
    frame.to_csv(tmp_path / "test.csv", index=False)
    for given, data in ((model, frame), (model.get_booster(), tmp_path / "test.csv")):
        assert clean(given, data, label.to_numpy()).rows[0].score == auc_of(model, frame, label)
    with pytest.raises(InputError, match="channel holds 7"):
        clean(model, frame.assign(channel=7), label)


def with_sentinel(rng, value):
    table = rng.normal(size=(2 * ROWS, 3))
    label = (2 * table[:, 0] + table[:, 1] + rng.logistic(size=len(table)) > 0) * 1
    table[:, 0] = np.where(table[:, 0] > 0.7, value, np.exp(table[:, 0]))
    table[:, 2] = rng.poisson(1 + label)
    return table[:ROWS], label[:ROWS], table[ROWS:], label[ROWS:]


@pytest.mark.parametrize("was_missing", [True, False])
@pytest.mark.parametrize("value", [-999, -1, 0])
def test_xgboosts_missing_value_is_read_from_its_trees(rng, value, was_missing):
    *training, table, label = with_sentinel(rng, value)
    model = xgboost.XGBClassifier(missing=value if was_missing else np.nan, **FORESTS).fit(*training)
    result = clean(model.get_booster(), table, label)
    assert result.rows[0].score == auc_of(model, table, label)
    for each in (result, clean(model.get_booster(), table, None)):
        assert ("missing-inferred" in [note.code for note in each.warnings]) == was_missing


def test_the_user_can_say_what_was_missing(rng, tmp_path):
    *training, table, label = with_sentinel(rng, -999)
    model = xgboost.XGBClassifier(missing=-999, **FORESTS | {"n_estimators": 50}).fit(*training)
    model.save_model(tmp_path / "model.json")
    np.save(tmp_path / "test.npy", np.column_stack([table, label]))
    wrong = roc_auc_score(label, model.get_booster().inplace_predict(table))
    said = clean(tmp_path / "model.json", tmp_path / "test.npy", "c3", missing=np.nan)
    assert said.rows[0].score == pytest.approx(wrong) == planing.run(said).rows[0].score
    assert "--missing nan" in said.reproduce
    assert clean(model, table, label, missing=np.nan).rows[0].score == pytest.approx(wrong) and model.missing == -999
    for missing in (None, -999):
        result = planing.plane(table, label=label, model=tmp_path / "model.json", probes="model", missing=missing)
        assert result.rows[0].frozen.raw_auc == pytest.approx(auc_of(model, table, label).expected, abs=0.01) != wrong
    with pytest.raises(InputError, match="--missing is for XGBoost"):
        as_model(np.sum, trust=False, missing=-999)


def test_a_linear_booster_has_no_trees_to_ask(rng):
    *training, table, label = with_sentinel(rng, -999)
    model = xgboost.XGBClassifier(booster="gblinear", missing=-999, n_estimators=5, n_jobs=1).fit(*training)
    with pytest.raises(InputError, match="pass --missing=-999;"):
        clean(model.get_booster(), table, label)
    assert clean(model.get_booster(), table, label, missing=-999).rows[0].score == auc_of(model, table, label)


def test_objectives_of_the_users_own(counts):
    frame, label = counts

    def logistic(truth, margin):
        return expit(margin) - truth, expit(margin) * expit(-margin)

    rows = xgboost.DMatrix(frame, label)
    booster = xgboost.train({"nthread": 1}, rows, 5, obj=lambda margin, _: logistic(label.to_numpy(), margin))
    wrapper = xgboost.XGBRegressor(objective=logistic, **FORESTS).fit(frame, label)
    light = lightgbm.LGBMClassifier(objective=logistic, verbose=-1, **FORESTS).fit(frame, label)
    for model, scores in (
        (booster, booster.predict(rows)),
        (wrapper, wrapper.predict(frame)),
        (light, light.booster_.predict(frame)),
    ):
        result = clean(model, frame, label)
        assert (result.metric, result.rows[0].score) == ("auc", pytest.approx(roc_auc_score(label, scores)))
    regression = xgboost.train({"nthread": 1}, xgboost.DMatrix(frame, frame.jets), 5)
    assert clean(regression, frame, frame.jets).metric == "r2"


@pytest.mark.parametrize("cut", ["count < 9", "count > 11", "x > 1", "gap == gap"])
def test_a_selection_invents_no_missing_value(rng, cut):
    label = np.arange(4 * ROWS) % 2
    frame = pd.DataFrame(
        {"count": rng.poisson(9 + 3 * label), "x": rng.normal(label), "q": rng.integers(-1, 2, len(label))}
    )
    frame["gap"] = rng.normal(label)
    frame.loc[frame["count"] < 7, "gap"] = np.nan
    model = xgboost.XGBClassifier(**FORESTS | {"n_estimators": 20}).fit(frame[: 2 * ROWS], label[: 2 * ROWS])
    kept = frame[2 * ROWS :].query(cut)
    for given in (model, model.get_booster()):
        assert clean(given, kept, label[kept.index]).rows[0].score == auc_of(model, kept, label[kept.index])


def test_lightgbm_takes_the_codes_of_its_categories(rng):
    codes = rng.integers(3, size=ROWS)
    frame, label = pd.DataFrame({"flavour": pd.Categorical.from_codes(codes, [0, 4, 5])}), rng.random(ROWS) < codes / 2
    model = lightgbm.LGBMClassifier(verbose=-1, **FORESTS).fit(frame, label)
    assert clean(model.booster_, codes[:, None], label).rows[0].score == auc_of(model, frame, label)


def test_two_of_three_classes_are_told_apart_by_their_ratio(counts):
    frame, label = counts[0], counts[1] + (counts[0].era == 4)
    model = lightgbm.LGBMClassifier(verbose=-1, **FORESTS).fit(frame, label)
    frame, label = frame[label > 0], label[label > 0]
    chances = model.predict_proba(frame)
    right = roc_auc_score(label == 2, chances[:, 2] / chances[:, 1])
    assert clean(model, frame, label).rows[0].score == pytest.approx(right, abs=1e-4)


@pytest.mark.parametrize("cut", ["b == 1 and mode == 1", "b == 1 and mode == 2", "b >= 1 and mode < 3"])
def test_a_selection_leaves_lightgbms_categories_in_place(rng, cut):
    frame = pd.DataFrame(
        {"x": rng.normal(size=ROWS), "b": rng.integers(3, size=ROWS), "mode": rng.integers(1, 4, ROWS)}
    )
    label = (frame.x * np.where((frame.b == 1) ^ (frame["mode"] == 2), 1, -1) + rng.normal(0, 0.5, ROWS) > 0) * 1
    typed, kept = frame.astype({"mode": "category"}), frame.eval(cut)
    model = lightgbm.LGBMClassifier(verbose=-1, **FORESTS | {"n_estimators": 30}).fit(typed, label)
    for data in (frame, typed):
        assert clean(model.booster_, data[kept], label[kept]).rows[0].score == auc_of(model, typed[kept], label[kept])
