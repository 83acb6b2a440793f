"""Ordinary samples that could give a confident wrong verdict."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_curve

import planing
from studies.structures import KNOWN, draw

ENOUGH = 40_000


def study(table, by="m", **options):
    return planing.plane(table, **{"label": "label", "each": [by]} | options)


def codes(result):
    return [note.code for note in result.warnings]


def assert_nothing_is_found(row):
    assert row.verdict != "remains" and row.limit is not None
    assert all(abs(probe.auc - 0.5) < 3 * probe.error for probe in row.probes.values())


@pytest.fixture
def plain(rng):
    label = np.arange(ENOUGH) % 2
    return {"label": label, "m": rng.normal(0.5 * label), "x": rng.normal(size=ENOUGH)}


@pytest.fixture
def jets(rng):
    event = np.repeat(np.arange(1500), 4)
    shared = {name: rng.normal(size=1500)[event] for name in ("met", "ht", "rho")}
    return shared | {"m": rng.normal(size=len(event)), "label": event % 2}


def test_the_jets_of_one_event_in_every_verb(jets):
    planed, found = study(jets), planing.discover(jets, label="label")
    assert_nothing_is_found(planed.rows[-1])
    assert max(planed.rows[-1].effective_events.values()) <= 750 and not found.found
    corrupted, grouped = (
        planing.corrupt(lambda x: x["met"], jets, label="label", scramble="met", group=group)
        for group in (None, np.arange(6000) // 4)
    )
    assert corrupted.rows[0].error == pytest.approx(grouped.rows[0].error)
    assert all("dependent-rows" in codes(result) for result in (planed, found, corrupted))
    with pytest.warns(UserWarning, match="1,500 independent units"):
        planing.Planer("m").fit(jets, "label")


def test_rows_that_depend_on_the_fitted_ones_are_not_streamed(jets):
    assert_nothing_is_found(study(jets, fit_events=3000).rows[-1])


def test_shared_values_give_no_class_away(jets):
    assert study(jets, group=np.arange(6000) // 4, probes="linear").rows[-1].verdict == "unresolved"


def test_copies_that_cannot_be_kept_apart_withhold_remains(rng):
    # Each row shares one value with the next and another with the last, as mixed events do.
    rows = np.arange(6000)
    table = {"a": rng.normal(size=3000)[rows // 2], "b": rng.normal(size=3001)[(rows + 1) // 2], "label": rows // 3000}
    result = study(table | {"m": rng.normal(size=6000), "x": rng.normal(0, 1 + table["label"])}, probes="linear,trees")
    assert result.rows[-1].cause == "entangled rows" and "entangled-rows" in codes(result)


def test_a_few_events_with_many_rows_make_no_tail(rng):
    for _ in range(3):
        event = np.r_[np.arange(4000), 4000 + np.arange(4000) % 100]
        table = dict(zip("mabc", rng.normal(size=(4, 4100))[:, event], strict=True)) | {"label": event >= 4000}
        assert study(table, probes="trees").rows[-1].cause != "tail"


def test_files_of_different_precision(rng, tmp_path):
    for name, shift in (("a", 0), ("b", 0.5), ("c", 1)):
        mass = np.where(rng.random(3000) < 0.3, 0.1056583745, rng.uniform(1, 20, 3000))
        frame = pd.DataFrame({"m": rng.normal(shift, 1, 3000), "mass": mass})
        if name == "c":
            frame.to_csv(tmp_path / "c.csv", float_format="%.6g", index=False)
        else:
            frame.astype("float32" if name == "a" else "float64").to_parquet(tmp_path / f"{name}.parquet")
    result = planing.plane(sorted(tmp_path.iterdir()), each="m", probes="trees")
    assert result.rows[-1].verdict == "unresolved" and "precision" in codes(result)


@pytest.mark.parametrize("shift", [0, 0.6])
@pytest.mark.parametrize("as_text", [pytest.param(True, marks=pytest.mark.long), False])
def test_thin_categories_beside_a_continuous_variable(rng, as_text, shift):
    site, offsets = rng.integers(1500, size=12_000), rng.normal(size=1500)
    label = (rng.logistic(size=len(site)) < 1.5 * offsets[site]).astype(int)
    table = {"site": [f"s{each}" for each in site] if as_text else site, "m": rng.normal(label), "label": label}
    table |= {"echo": rng.normal(offsets[site] + table["m"], 0.3), "x": rng.normal(shift * label)}
    row = study(table, ("site", "m"), probes="linear,trees").rows[-1]
    if shift:
        assert row.verdict == "remains" and row.best.auc == pytest.approx(0.664, abs=3 * row.best.error)
    else:
        assert_nothing_is_found(row)


@pytest.mark.parametrize(
    ("name", "auc"), [("cos(6 Δφ)", 0.66), ("3,000 integer codes", 0.625), ("an integer's parity", 1)]
)
def test_what_networks_and_trees_miss_alone(rng, name, auc):
    drawn = draw(KNOWN[name], auc, 50_000, rng)
    row = study(drawn.table, label=drawn.label, probes="trees").rows[-1]
    assert row.verdict == "remains" and row.best.auc - 0.5 > 0.6 * (drawn.auc - 0.5)


def test_a_bump_too_small_for_the_auc_is_not_explained(rng):
    a, b = rng.normal(size=(2, 150_000))
    label = (rng.random(len(a)) < np.where(np.abs(a - b - 1) < 0.025, 0.68, 0.5)).astype(int)
    row = study({"m": rng.normal(0.5 * label), "a": a, "b": b, "label": label}).rows[-1]
    assert row.verdict == "remains" and row.best.auc < 0.51


def test_explained_says_what_no_probe_saw(plain, rng):
    table = plain | {"event": np.arange(ENOUGH), "truth_pt": rng.exponential(size=ENOUGH)}
    result = planing.plane(table, label="label", by="m", probes="linear")
    assert result.rows[-1].verdict == "explained"
    assert all("no probe saw truth_pt" in text for text in (result.rows[-1].reason, result.summary[1]))


@pytest.mark.parametrize("name", [pytest.param("GenJet_pt", marks=pytest.mark.long), "hits"])
def test_explained_is_withheld_over_what_could_matter(plain, rng, name):
    values = rng.normal(plain["label"])
    table = plain | {name: [[each] for each in values] if name == "hits" else values}
    row = study(table, probes="linear").rows[-1]
    assert (row.verdict, row.unseen) == ("unresolved", [name]) and name in row.reason
    for choice in ({"exclude": name}, {"inputs": "m,x"}):
        row = study(table, probes="linear", **choice).rows[-1]
        assert row.verdict == "explained" and name not in row.reason


@pytest.mark.parametrize(("share", "verdict"), [(0.001, "remains"), (0, "explained")])
def test_a_frozen_model_is_judged_by_all_that_its_score_holds(plain, rng, share, verdict):
    plain["x"] = rng.normal(0.25 * plain["label"])
    row = study(plain, score=expit(plain["m"] + share * plain["x"]), probes="model").rows[-1]
    assert row.verdict == row.frozen.verdict == verdict and abs(row.frozen.auc - 0.5) < 0.005


def test_a_small_sample_still_says_how_much_is_explained(rng):
    label = rng.integers(2, size=2000)
    length = rng.poisson(15 + 8 * label)
    result = planing.plane({"n": length}, label=label, by="n", score=rng.normal(length, 2), probes="model")
    row = result.rows[-1]
    assert row.verdict == "unresolved" and 0.95 < row.share.low < row.share.high == 1
    assert result.summary[1].startswith("n explains") and f"{row.limit:.3f}" in result.summary[1]


def test_what_remains_points_to_discover(events):
    assert "planing discover" in planing.plane(events, label="label", by="a", probes="linear").summary[-1]


def test_discover_keeps_to_its_number_of_variables(rng):
    a, b = rng.integers(4, size=(2, 6000))
    label = ((a + b) % 2 == 0) ^ (rng.random(6000) < 0.2)
    one, two = (planing.discover({"a": a, "b": b}, label=label, variables=count) for count in (1, 2))
    assert len(one.found) <= 1 and one.stopped == "budget" and len(two.found) == 2


@pytest.mark.parametrize("forest", [RandomForestClassifier, RandomForestRegressor])
def test_a_model_on_its_own_training_rows(rng, forest):
    table = rng.normal(size=(4000, 4))
    truth = 2 * table[:, 0] + table[:, 1] * table[:, 2] + rng.logistic(size=4000)
    truth = truth > 0 if forest is RandomForestClassifier else truth
    model = forest(20, random_state=0).fit(table[:2000], truth[:2000])
    seen, unseen = (planing.corrupt(model, table[rows], label=truth[rows]) for rows in (slice(2000), slice(2000, None)))
    assert not seen.quick_probe.passed and "training-rows" in codes(seen) and "trained on these" in seen.summary[0]
    assert unseen.quick_probe.passed and "training-rows" not in codes(unseen)


def test_mild_overfitting_is_told_from_a_model_that_is_simply_better(rng):
    table = rng.normal(size=(15_000, 6))
    label = table[:, 0] + rng.logistic(size=15_000) > 0
    model = LGBMClassifier(verbose=-1, n_jobs=1).fit(table, label)
    assert not planing.corrupt(model, table, label=label, scramble=5, repeats=1).quick_probe.passed

    def exact(table):
        return (table[:, :7] * table[:, 7:14]).sum(axis=1)

    table = rng.normal(size=(1500, 28))
    found = planing.corrupt(exact, table, label=exact(table) + rng.logistic(size=1500) > 0, scramble=0).quick_probe
    assert found.passed and found.model > found.probe + 0.1


def test_a_metric_that_cuts_at_a_quantile(rng):
    def efficiency(truth, score):
        return np.mean(score[truth == 1] > np.quantile(score[truth == 0], 0.99))

    def model(table):
        return expit(np.outer(table[:, 0], [-1, 1]))

    label = np.arange(2000) % 2
    result = planing.corrupt(
        model, rng.normal(2 * label[:, None], 1, (2000, 2)), label=label, metric=efficiency, scramble=0
    )
    assert result.higher_is_better and result.rows[-1].drop > 0.2


def test_unrealistic_rows_are_told_only_where_they_matter(rng):
    a, c, noise = rng.normal(size=(3, 6000))
    table = {"a": a, "twin": rng.normal(a, 0.1), "c": c, "echo": rng.normal(c, 0.1)}
    result = planing.corrupt(lambda x: x["a"], table, label=a + noise > 0)
    (row,) = [row for row in result.rows[2:] if row.rests_on_unreal_rows and row.role == "scramble"]
    # A realistic row has nearly the value that it had.
    assert row.title == "a" and row.drop > 0.25 and abs(row.realistic_drop) < 3 * row.realistic_error < 0.2
    (message,) = [note.message for note in result.warnings if note.code == "unrealistic-rows"]
    assert "a (" in message and "echo" not in message and "drop if real" in str(result)


def test_a_ratio_as_the_users_metric_has_the_error_of_its_scatter(rng):
    def rejection(truth, score):
        false, true, _ = roc_curve(truth, score)
        return 1 / np.interp(0.5, true, false)

    found = []
    for seed in range(25):
        label = rng.integers(2, size=2000)
        table = rng.normal(label[:, None] * [1.8, 0.5])
        options = {"metric": rejection, "outputs": "logits", "scramble": 0, "repeats": 2, "rng": seed}
        row = planing.corrupt(lambda x: x @ [1.8, 0.5], table, label=label, **options).rows[-1]
        found.append((row.score, row.error))
    assert 0.7 < np.mean(found, axis=0)[1] / np.std(found, axis=0)[0] < 2
