import numpy as np
import pandas as pd
import polars as pl
import pytest

from planing import Process
from planing.data.loading import Events, Request
from planing.data.sample import names_of


def load(data, variables=(), **options):
    events = Events(data, Request(**options))
    return events, events.sample(list(variables), seed=0, folds=5)


def test_one_sample_in_every_form(events, tmp_path):
    frame = pd.DataFrame(events)
    frame.to_csv(tmp_path / "all.csv")
    parts = [frame[frame.label == label].drop(columns="label") for label in (0, 1)]
    for label, part in enumerate(parts):
        part[:500].to_parquet(tmp_path / f"part{label}a.parquet")
        part[500:][["c", "b", "a"]].to_parquet(tmp_path / f"part{label}b.parquet")
    forms = [
        load(events, label="label"),
        load(pl.DataFrame(events), label="label == 1"),
        load(tmp_path / "all.csv", label="label"),
        load(frame.to_numpy(), label=3),
        load(frame[["a", "b", "c"]].to_numpy(), label=frame.label),
        load(frame.to_numpy(), label=events["label"].tolist(), inputs=[0, 1, 2]),
        load({"0": parts[0], "1": parts[1].to_records(index=False)}),
        load([f"0={tmp_path}/part0*.parquet", f"1={tmp_path}/part1a.parquet", f"1={tmp_path}/part1b.parquet"]),
    ]
    assert len({sample.fingerprint() for _, sample in forms}) == 1


def test_labelled_files_are_one_process(events, tmp_path):
    for index in range(3):
        pd.DataFrame(events)[index::3].to_parquet(tmp_path / f"part{index}.parquet", index=False)
    _, sample = load(str(tmp_path / "*.parquet"), label="label")
    assert len(sample.process_names) == 1
    assert sample.fingerprint() == load(events, label="label")[1].fingerprint()


def test_default_inputs_leave_out_roles_and_bookkeeping(events):
    table = events | dict.fromkeys(["w", "EventNumber", "GenPart_pt", "gen_mass"], np.ones(3000))
    found, sample = load(table, label="label", weight="2 * w", define={"d": "a + b"}, exclude="c")
    assert names_of(sample.inputs) == ["a", "b", "gen_mass"]
    assert list(found.left_out) == ["EventNumber", "GenPart_pt", "label", "w"]
    assert names_of(load(table, label="label", define={"d": "a"}, inputs="Gen*,d")[1].inputs) == ["GenPart_pt", "d"]


def test_undefined_rows_are_kept_and_reported(events):
    table = events | {"q_E": np.ones(3000), "q_px": events["c"], "q_py": np.zeros(3000), "q_pz": np.zeros(3000)}
    found, sample = load(table, ["log(a)", "mass(q)"], label="label", where="sqrt(b) < 99")
    kept = events["b"] >= 0
    notes = {note.code: note.message for note in found.notes()}
    assert len(sample.labels) == kept.sum()
    assert f"{(~kept).sum():,} rows" in notes["undefined-selection"]
    assert f"{(events['a'][kept] < 0).sum():,} rows" in notes["missing-values"]
    assert f"{(abs(events['c'][kept]) > 1).sum():,} rows" in notes["negative-mass-squared"]


def test_a_cross_section_is_normalised_before_any_selection(events, rng):
    table = {"a": events["a"], "w": rng.choice([-1.0, 3.0], 3000, p=[0.2, 0.8])}
    data = {
        "signal": table,
        "background": [Process(table, "x", weight="w", where="a > 0", cross_section=50), Process(table, "y", scale=2)],
    }
    _, sample = load(data, where="a < 2")
    passes = (table["a"] > 0) & (table["a"] < 2)
    expected = [(table["a"] < 2).sum(), 50 * table["w"][passes].sum() / table["w"].sum(), 2 * (table["a"] < 2).sum()]
    assert np.bincount(sample.processes, sample.weights) == pytest.approx(expected)


def test_text_labels_stay_as_given_and_odd_columns_are_left_out(events):
    names = np.array(["1.1", "1.10", "None"])[np.arange(3000) % 3]
    table = {
        "a": events["a"],
        "label": names,
        "hits": [[1] * (row % 3) for row in range(3000)],
        "planing_factor": events["b"],
    }
    for data in (table, pd.DataFrame(table)):
        found, sample = load(data, label="label", where=["a > -1", "a < 1"])
        assert sample.classes == ("1.1", "1.10", "None")
        assert list(found.left_out) == ["planing_factor", "hits", "label"]
        assert len(sample.labels) == (abs(events["a"]) < 1).sum()
    assert len(load(pd.DataFrame({"bin": pd.cut(events["a"], 4)}), label=names)[1].inputs[0].levels) == 4
