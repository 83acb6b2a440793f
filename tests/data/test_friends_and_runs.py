import numpy as np
import pandas as pd
import pytest
import uproot

from planing import InputError, Process
from planing.data.loading import Events, Request


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A skim that kept 4 of 100 events, and scores for its two trees."""
    monkeypatch.chdir(tmp_path)
    events = {"event": np.arange(4), "genWeight": np.array([2.0, 2, 2, -2]), "sf": np.full(4, 0.5)}
    with uproot.recreate("nano.root") as file:
        file.mktree("Events", events)
        file.mktree("Runs", {"genEventSumw": np.array([60.0, 20]), "genEventCount": np.array([70, 30])})
        file.mktree("LuminosityBlocks", {"run": np.arange(2)})
    with uproot.recreate("two.root") as file:
        for name in ("sig", "bkg"):
            file.mktree(name, events)
    pd.DataFrame({"event": range(4), "nn": [1, 2, 3, 4]}).to_csv("sig.csv", index=False)
    pd.DataFrame({"nn": [5, 6, 7, 8]}).to_parquet("bkg.parquet")
    pd.DataFrame({"EVENT": [0, 2, 1, 3], "NN": 0}).to_csv("shuffled.csv", index=False)
    pd.DataFrame({"nn": range(3)}).to_csv("short.csv", index=False)


@pytest.mark.parametrize(
    ("weight", "total"),
    [
        ("genWeight", 4 / 80),
        ("sf * genWeight", 2 / 80),
        ('col("genWeight") / 2', 2 / 80),
        ("half", 2 / 80),
        ("sign(genWeight)", 4 / 80),
        (None, 4 / 80),
    ],
)
def test_a_cross_section_uses_the_runs_tree(folder, weight, total):
    events = Events({"tt": Process("nano.root", cross_section=10)}, Request(define="half = sf * genWeight"))
    assert events.reader.weights(weight).sum() == pytest.approx(10 * total)
    assert [note.code for note in events.notes()] == ["file-weights"] * (weight is None) + ["normalised"]


@pytest.mark.parametrize(
    "options",
    [
        {"friend": ["sig.csv", "bkg.parquet"]},
        {"friend": ["bkg=bkg.parquet", "sig=sig.csv"]},
        {"friend": {"bkg": pd.DataFrame({"nn": [5, 6, 7, 8]})}, "process": {"sig": {"friend": "sig.csv"}}},
    ],
)
def test_friends_line_up_before_the_selection(folder, options):
    events = Events(["two.root:sig", "two.root:bkg"], Request(where="event > 1", **options))
    assert events.classes()[1] == ["sig", "bkg"]
    assert events.reader.column("nn + event").tolist() == [5, 7, 9, 11]


@pytest.mark.parametrize(
    ("friend", "cause"),
    [
        (["sig.csv"], "2 tables and 1 friend"),
        (["sig.csv", "short.csv"], "4 rows and its friend short.csv has 3"),
        (["sig.csv", "shuffled.csv"], "differ on row 2; they must hold the same events"),
        (["sgi=sig.csv"], "did you mean 'sig'"),
    ],
)
def test_friends_that_do_not_fit(folder, friend, cause):
    with pytest.raises(InputError, match=cause):
        Events(["two.root:sig", "two.root:bkg"], Request(friend=friend))


def test_letter_case():
    events = Events({"s": {"mass": [1.0], "m": [2.0], "M": [3.0]}, "b": {"MASS": [4.0], "M": [5.0]}}, Request())
    assert events.reader.column("mass").tolist() == [1, 4] and events.reader.column("M").tolist() == [3, 5]
    with pytest.raises(InputError, match="no column 'm' in b"):
        events.reader.column("m")
    capitals = Events({"MASS": [1.0], "PT": [2.0], "Y": [1]}, Request(label="y"), variables="sqrt(mass), PT")
    assert capitals.columns == ["mass", "PT", "y"]
    with pytest.raises(InputError, match="both 'Signal' and 'signal'"):
        Events(pd.DataFrame({"y": ["signal", "Signal", "bkg"]}), Request(label="y")).classes()
