import inspect
import json
import shlex
import sys

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot

import planing
from planing.cli import commands
from planing.cli.main import main


@pytest.fixture
def command(events, tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder with sig.csv and bkg.parquet, and gives its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(events)
    frame[frame.label == 1].drop(columns="label").to_csv("sig.csv", index=False)
    frame[frame.label == 0].drop(columns="label").to_parquet("bkg.parquet", index=False)

    def run(line):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("name", ["plane", "corrupt", "discover"])
def test_flags_and_keywords_have_one_name(name):
    flags, keywords = (set(inspect.signature(getattr(home, name)).parameters) for home in (commands, planing))
    assert flags - {"files", "seed", "json", "out"} == keywords - {"data", "rng", "progress"}


def test_the_command_gives_the_librarys_result_and_reads_it_back(command):
    status, out, err = command(
        "planing plane sig.csv bkg.parquet --define 'd = a + b' --by d --probes linear --seed 3 --json --out r.json"
    )
    expected = planing.plane(["sig.csv", "bkg.parquet"], define={"d": "a + b"}, by="d", probes="linear", rng=3)
    assert (status, json.loads(out)) == (0, expected.to_dict())
    assert "100%" in err
    status, out, _ = command("planing report r.json")
    assert (status, out.split()) == (0, str(expected).split())


def test_demo(command):
    status, out, _ = command("planing demo toy --events 1000")
    assert status == 0
    assert "0.8124" in out and "planed in r, z" in out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sgi.csv bkg.parquet", "no file sgi.csv; did you mean 'sig.csv'"),
        ("sig.csv", "only one class"),
        ("sig.csv sig.csv", "given twice"),
        ("sig.csv bkg.parquet --by aa", "no column 'aa' in sig.csv; did you mean 'a'"),
        ("sig.csv bkg.parquet --define 'm = (a'", "cannot parse"),
        ("sig.csv short.csv", "short.csv lacks the input 'c'"),
        ("sig.csv short.csv --inputs a --by c", "no column 'c' in short.csv"),
        ("sig.csv bkg.parquet --out nowhere/r.json", "cannot write in nowhere"),
        ("sig.csv bkg.parquet --out r.xyz", ".json"),
        ("sig.csv bkg.parquet --out sig.csv", "is an input"),
        ("sig.csv bkg.parquet --process 'sig; scale = big'", "must be a number"),
        ("sig.csv bkg.parquet --process 'sig; scael = 2'", "did you mean 'scale'"),
    ],
)
def test_bad_input_exits_with_2(command, no_training, line, cause):
    pd.read_parquet("bkg.parquet").drop(columns="c").to_csv("short.csv", index=False)
    status, out, err = command(f"planing plane {line}")
    assert (status, out) == (2, "")
    assert cause in err


def test_the_commands_that_a_giveaway_prints_work(command):
    pd.read_csv("sig.csv").assign(**{"is sig": 1}).to_csv("s.csv", index=False)
    pd.read_parquet("bkg.parquet").assign(**{"is sig": 0}).to_csv("b.csv", index=False)
    status, _, err = command("planing plane s.csv b.csv --probes linear --json")
    assert status == 2
    without, kept = (
        json.loads(command(line)[1])["inputs"] for line in err.splitlines() if line.startswith("  planing")
    )
    assert (without, kept) == (["a", "b", "c"], ["a", "b", "c", "is sig"])


def test_weights_keep_rows_and_order_and_apply_again(command):
    status, out, _ = command(
        "planing weights sig.csv bkg.parquet --by a --weight 'exp(c)' --where 'b > -1' --out w --json"
    )
    assert status == 0
    assert json.loads(out)["closure"]["passed"]
    means = []
    for read, name in ((pd.read_csv, "sig.csv"), (pd.read_parquet, "bkg.parquet")):
        before, after = read(name), read(f"w/{name}")
        pd.testing.assert_frame_equal(after.drop(columns=["planing_factor", "planing_weight"]), before)
        np.testing.assert_allclose(after.planing_weight, after.planing_factor * np.exp(before.c))
        assert after.planing_weight.sum() == pytest.approx(np.exp(before.c[before.b > -1]).sum())
        assert (after.planing_factor[before.b <= -1] == 0).all()
        means.append(np.average(after.a, weights=after.planing_weight))
    assert means[0] == pytest.approx(means[1], abs=0.15)
    assert command("planing weights sig.csv --planer w/planer.npz --out again --format parquet")[0] == 0
    signal = pd.read_csv("sig.csv")
    expected = planing.Planer.load("w/planer.npz").predict_weights(signal, ["sig"] * len(signal), "exp(c)")
    np.testing.assert_allclose(pd.read_parquet("again/sig.parquet").planing_weight, expected * (signal.b > -1), 1e-5)


def test_weights_never_replace_their_input(command):
    status, _, err = command("planing weights sig.csv bkg.parquet --by a --out .")
    assert status == 2
    assert "is an input" in err


def test_identifiers_pass_through_unchanged(command):
    frame = pd.read_csv("sig.csv").assign(code="007", note="None", id=str(2**62 + 1))
    frame.loc[0, "id"] = ""
    frame.to_csv("sig.csv", index=False)
    assert command("planing weights sig.csv bkg.parquet --by a --method kernel --out w --format parquet")[0] == 0
    assert pd.read_parquet("w/sig.parquet").loc[1, ["code", "note", "id"]].tolist() == ["007", "None", str(2**62 + 1)]


def test_corrupt(command, tmp_path):
    (tmp_path / "tagger.py").write_text("def score(x):\n    print('chatter')\n    return x[:, 0] + x[:, 1]\n")
    line = "planing corrupt tagger:score sig.csv bkg.parquet --scramble a --scramble a,b --keep a,b --json"
    status, _, err = command(line)
    assert status == 2 and "--trust" in err and "chatter" not in err
    status, _, err = command(f"{line} --trust")
    assert status == 2 and "--classes" in err
    status, out, _ = command(f"{line} --trust --classes bkg,sig --out r.json --out r.png")
    rows = json.loads(out)["rows"]
    assert status == 0 and [row["role"] for row in rows] == ["clean", "trivial", "scramble", "scramble", "keep"]
    assert [row["score"] for row in rows] == pytest.approx([0.84, 0.5, 0.68, 0.5, 0.84], abs=0.025)
    assert "all but a, b" in command("planing report r.json")[1] and (tmp_path / "r.png").stat().st_size


@pytest.mark.long
def test_the_mobius_demo(command):
    status, out, _ = command("planing demo mobius --events 500 --out r.json --out r.svg")
    assert status == 0 and "50.9" in out and "planed in r2, r3" in out
    assert [result.kind for result in planing.load("r.json").results.values()] == ["corrupt", "corrupt", "plane"]


def test_inspect_prints_a_command_that_works(command):
    status, out, _ = command("planing inspect sig.csv --json")
    found = json.loads(out)
    assert status == 0 and found["rows"] == len(pd.read_csv("sig.csv")) and list(found["columns"]) == ["a", "b", "c"]
    line = next(line for line in command("planing inspect sig.csv")[1].splitlines() if line.startswith("planing plane"))
    assert command(line.replace("OTHER_CLASS", "bkg.parquet --probes linear --bins 9 --folds 2"))[0] == 0


def test_weights_as_root_keep_lists_text_and_the_runs_tree(command, events):
    counts = np.arange(3000) % 3
    jets = ak.zip(
        {"pt": ak.unflatten(np.arange(3000, dtype=np.float32), counts), "id": ak.unflatten(np.ones(3000, bool), counts)}
    )
    with uproot.recreate("nano.root") as file:
        file.mktree("Events", events | {"Jet": jets, "kind": ak.Array(["e", "mu"] * 1500), "pair": np.ones((3000, 2))})
        file.mktree("Runs", {"genEventSumw": np.array([9.0])})
    line = "planing weights nano.root --label label --by a --bins 5 --folds 2 --where 'count(Jet) > 0'"
    assert command(f"{line} --out whole")[0] == command(f"{line} --out alone --only-weights")[0] == 0
    before, after, alone = (uproot.open(f"{folder}/nano.root") for folder in (".", "whole", "alone"))
    assert after["Events"].typenames() == before["Events"].typenames() | alone["Events"].typenames()
    for name in ("Events", "Runs"):
        assert after[name].arrays(filter_name=before[name].keys()).to_list() == before[name].arrays().to_list()
    assert ((alone["Events"]["planing_weight"].array(library="np") == 0) >= (counts == 0)).all()
    assert "csv cannot hold" in command(f"{line} --out text --format csv")[2]


def test_weights_lose_nothing_that_was_there(command, events, tmp_path):
    np.savez("arrays.npz", X=np.column_stack([events["a"], events["b"], events["c"]]), y=events["label"])
    line = "planing weights arrays.npz --label y --by X[0] --bins 5 --folds 2 --format root --out w"
    assert command(line)[0] == command(line)[0] == 0
    assert (uproot.open("w/arrays.root")["events"]["X_2"].array(library="np") == events["c"]).all()
    (tmp_path / "w" / "arrays.root").write_text("mine")
    assert "not an earlier output" in command(line)[2]
    pd.DataFrame(events).to_parquet("parts", partition_cols=["label"])
    assert "is inside the input" in command("planing weights parts --label label --by a --out parts/w")[2]
