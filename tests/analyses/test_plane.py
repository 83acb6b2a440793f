import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import planing


def test_rows_and_their_known_answers(rng):
    label = rng.integers(2, size=30_000)
    table = {"a": rng.normal(label), "b": rng.normal(0, 1 + label), "c": rng.normal(size=len(label))}
    result = planing.plane(table, label=label, define={"size": "abs(b)"}, by="a", each=["c", "size"])
    assert [(row.role, row.variables, row.verdict) for row in result.rows] == [
        ("baseline", [], None),
        ("saturation", ["a"], None),
        ("alone", ["a"], None),
        ("planed", ["a"], "remains"),
        ("each", ["a", "size"], "explained"),
        ("each", ["a", "c"], "remains"),
    ]
    alone, planed = result.rows[2:4]
    for probe in alone.probes.values():
        assert probe.auc == pytest.approx(norm.cdf(0.5**0.5), abs=0.01)
        assert probe.bits == pytest.approx(0.1607, abs=0.012)  # the mutual information, by quadrature
    assert planed.probes["deep"].auc == pytest.approx(2 / np.pi * np.arctan(2), abs=0.012)
    assert planed.probes["linear"].auc == pytest.approx(0.5, abs=0.015)
    assert planed.closure.passed
    assert "none of it is linear" in result.summary[1]
    assert "planing size leaves the least" in result.summary[2]


def test_steps_add_up_and_commas_and_tuples_mean_jointly(events):
    def planed(by):
        rows = planing.plane(events, label="label", by=by, probes="linear", folds=2).rows
        return [row for row in rows if row.role == "planed"]

    steps = planed(["a", "b"])
    assert [row.variables for row in steps] == [["a"], ["a", "b"]]
    assert planed("a")[0].probes == steps[0].probes
    assert planed("a, b") == planed(("a", "b")) == planed([("a", "b")]) == steps[1:]
    assert planed("max(a, b), c")[0].variables == ["max(a, b)", "c"]
    assert steps[0].correlations["b"] > 0.95


def test_failed_saturation_is_reported(events):
    result = planing.plane(events, label="label", inputs="b,c", by="a", probes="deep")
    assert "not-saturated" in [note.code for note in result.warnings]


@pytest.mark.parametrize("is_discrete", [False, True])
def test_one_seed_gives_one_result_in_any_row_order(events, rng, is_discrete):
    frame = pd.DataFrame(events).assign(w=rng.choice([1.0, 2.0], 3000), v=events["a"] + events["c"])
    if is_discrete:
        frame[["a", "b", "c"]] = frame[["a", "b", "c"]].round()
    options = {"label": "label", "weight": "w", "inputs": "a,b,c", "by": "v", "folds": 2}
    result = planing.plane(frame, rng=1, **options).to_dict()
    assert result["rows"][-1]["verdict"] == "remains"
    assert planing.plane(frame.sample(frac=1, random_state=0), rng=1, **options).to_dict() == result
    assert planing.plane(frame, rng=2, **options).to_dict()["rows"] != result["rows"]


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_one_core_agrees_with_all(events, tmp_path):
    pd.DataFrame(events).to_parquet(tmp_path / "events.parquet")
    script = (
        "import os, sys, json; os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}); import planing;"
        "print(json.dumps(planing.plane(sys.argv[1], label='label', by='a').to_dict()))"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "events.parquet"], capture_output=True, check=True)
    for other, row in zip(
        json.loads(done.stdout)["rows"], planing.plane(events, label="label", by="a").rows, strict=True
    ):
        for name, probe in row.probes.items():
            assert probe.auc > 0.7
            assert other["probes"][name]["auc"] == pytest.approx(probe.auc, abs=probe.error / 4)


def test_a_frozen_score_and_its_sculpting(events):
    result = planing.plane(events | {"s": -events["a"]}, label="label", score="s", each="a,b", probes="model")
    assert result.inputs == ["a", "b", "c"]
    aucs = {"".join(row.variables): row.probes["model"].auc for row in result.rows}
    assert aucs == pytest.approx({"": 0.76, "a": 0.5, "b": 0.76}, abs=0.03)
    sculpted, untouched = result.sculpting[:2]
    assert min(sculpted.distances[:3]) > 0.9 and sculpted.distance_correlation > 0.99
    assert untouched.distances[1] < 2 * untouched.noise[1] and untouched.distance_correlation < 0.1
    assert "sculpt" in str(result)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "A"}, "no column 'A' in the table; did you mean 'a'"),
        ({"label": "lable"}, "did you mean 'label'"),
        ({"label": None}, "nothing says which class"),
        ({"label": np.zeros(7)}, "each of the 3,000 rows"),
        ({"label": "a"}, "3,000 classes"),
        ({"label": "sqrt(a) > 1"}, "label is missing"),
        ({"where": "label == 1"}, "only one class"),
        ({"where": "a > 99"}, "none of the 3,000 rows"),
        ({"where": "a > 2.5"}, "too few rows: class '0'"),
        ({"group": "c > 0"}, "has 2 groups"),
        ({"weight": "0 * c - 1"}, "sum to -"),
        ({"weight": "log(c)"}, "weight is missing or not finite"),
        ({"inputs": "a,label"}, "is the label"),
        ({"inputs": "z*"}, r"no column 'z\*'"),
        ({"exclude": "*"}, "left as an input"),
        ({"categorical": "a"}, "3,000 categories"),
        ({"define": {"2x": "a"}}, "cannot define"),
        ({"define": "a + b"}, "NAME = EXPRESSION"),
        ({"by": ["a", "a"]}, "adds no new variable"),
        ({"probes": "tree"}, "did you mean 'trees'"),
        ({"probes": [object()]}, "must be a classifier"),
        ({"method": "magic"}, "learned, histogram, kernel"),
        ({"method": "learned", "bins": 5}, "no bins"),
        ({"by": "a,b,c", "bins": 1000}, "1,000,000,000 cells"),
        ({"reference": "class:2"}, "no class '2'"),
        ({"process": {"nobody": {"scale": 2}}}, "no process 'nobody'"),
        ({"folds": 1}, "from 2 to 50"),
        ({"tolerance": 0.7}, "between 0 and 0.5"),
        ({"rng": -1}, "seed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_stops_before_any_training(events, no_training, options, cause):
    with pytest.raises(planing.InputError, match=cause):
        planing.plane(events, **{"label": "label"} | options)


@pytest.mark.parametrize(
    "disguise",
    [
        lambda y, u: y + 0.9 * u,
        lambda y, u: 2 * np.floor(3 * u) + y,
        lambda y, u: np.where(y, np.nan, u),
        lambda y, u: np.where(y, u - 0.5, np.sign(u - 0.5) + u - 0.5),
    ],
)
def test_a_label_in_disguise_stops_the_study(events, rng, no_training, disguise):
    with pytest.raises(planing.InputError, match="input proxy gives the class away"):
        planing.plane(events | {"proxy": disguise(events["label"], rng.random(3000))}, label="label")
