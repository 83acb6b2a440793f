"""Small cuts of `make discovery`, and the options."""

import json
import shlex
import sys

import numpy as np
import pandas as pd
import pytest

import planing
from planing import InputError
from planing.cli.main import main
from studies import discovery
from studies.discovery import found


def test_the_toy_and_the_command_that_is_printed(rng, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, table in discovery.toy_sample(rng, noise=1, events=15_000)["data"].items():
        pd.DataFrame(table).to_parquet(f"{name}.parquet")
    result = planing.discover(["bkg=background.parquet", "signal.parquet"], where="z < 5", rng=1)
    assert found(result) == ["hypot(x, y)", "z"] and result.stopped == "nothing remains"
    assert result.rows[1].best.auc == pytest.approx(0.611, abs=0.02) and result.rows[2].verdict != "remains"
    assert result.held_out_events == 10_000 and result.steps[0].runners_up
    result.save("r.json")
    assert planing.load("r.json") == result
    monkeypatch.setattr(sys, "argv", [*shlex.split(result.command), "--probes", "linear", "--folds", "2", "--json"])
    with pytest.raises(SystemExit):
        main()
    again = json.loads(capsys.readouterr().out)
    assert again["classes"] == result.classes and again["rows"][-1]["variables"] == ["v1", "z"]


def test_a_resonance_among_invariants(rng):
    result = planing.discover(**discovery.resonance(rng, 12_000), grammar="invariants")
    assert found(result) == ["mass(b + d)"]
    assert ("dot(b, d)", True) in [(each.expression, each.equivalent) for each in result.steps[0].runners_up]


def test_an_interaction_that_no_formula_shows_is_planed_jointly(rng):
    table = rng.integers(2, size=(6000, 8))
    result = planing.discover(table, label=table[:, 1] ^ table[:, 6] ^ (rng.random(6000) < 0.2))
    assert found(result) == ["c1", "c6"] and result.rows[-1].best.auc < 0.53


def test_noise_gives_nothing(rng):
    result = planing.discover(rng.normal(size=(3000, 6)), label=rng.integers(2, size=3000))
    assert (result.found, len(result.rows)) == ([], 1) and result.screened > 100


def test_a_model_is_explained_and_not_the_data(events):
    result = planing.discover(events, label="label", model=lambda x: np.tanh(x["a"]))
    assert found(result) == ["a"] and result.rows[-1].probes["model"].verdict != "remains"
    assert result.rows[-1].unused.value == pytest.approx(0.26, abs=0.05)


def test_own_candidates_a_start_and_a_limit(events):
    result = planing.discover(events, label="label", by="c", candidates="a,b,c * a", grammar="none", variables=1)
    assert found(result) in (["a"], ["b"]) and result.stopped == "budget"
    assert [row.variables for row in result.rows] == [[], ["c"], ["c", "v1"]]
    hurried = planing.discover(events, label="label", budget=1e-6)
    assert (hurried.found, hurried.stopped) == ([], "budget")


def test_a_variable_that_later_ones_make_needless_is_dropped(rng):
    label = rng.integers(2, size=12_000)
    a, b = rng.normal(1.5 * label, size=(2, 12_000))
    table = {"a": a, "b": b, "blurred": a + b + 0.8 * rng.normal(size=12_000)}
    result = planing.discover(table, label=label, candidates="*", grammar="none")
    assert (sorted(found(result)), result.dropped) == (["a", "b"], ["blurred"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"grammar": "none"}, "give --candidates"),
        ({"grammar": "invariants"}, "no four-vectors"),
        ({"grammar": "lorentz"}, "choose from all"),
        ({"budget": 0}, "above 0"),
        ({"candidates": "aa"}, "did you mean 'a'"),
    ],
)
def test_bad_input(events, options, cause):
    with pytest.raises(InputError, match=cause):
        planing.discover(events, label="label", **options)


def test_awkward_names_a_large_offset_and_a_defined_label(rng):
    time, other, noise = rng.normal(size=(3, 3000))
    table = {"t [s]": 1.7e9 + 10 * time, "lambda": other, "y": 2 * time + noise}
    result = planing.discover(table, label="late", define={"late": "y > 0"})
    assert found(result) == ["col('t [s]')"]


def test_a_rare_class_invents_nothing(rng):
    table = rng.normal(size=(12_000, 4))
    assert found(planing.discover(table, label=2 * table[:, 0] - 4.5 + rng.logistic(size=12_000) > 0)) == ["c0"]
