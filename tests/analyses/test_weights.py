import stat

import numpy as np
import pandas as pd
import pytest

import planing
from planing import InputError
from planing.analyses.weights import write_weights
from planing.data.loading import Events, Request

QUICK = {"by": "m", "bins": 5, "folds": 2}


@pytest.fixture(autouse=True)
def files(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("sig", "tt", "wj", "more"):
        frame = pd.DataFrame({"m": rng.normal(0.3 * (name == "sig"), size=600), "w": rng.uniform(2, 3, 600)})
        frame.to_parquet(f"{name}.parquet")


def own_weights(path):
    frame = pd.read_parquet(path).query("planing_factor > 0")
    assert len(frame) > 200
    return frame, frame.planing_weight / frame.planing_factor


def test_a_saved_planer_keeps_each_processs_settings():
    process = {"tt": {"weight": "w", "scale": 2, "where": "m > 0"}}
    write_weights(["sig.parquet", "bkg=tt.parquet", "bkg=wj.parquet"], "fit", process=process, **QUICK)
    write_weights(["sig=more.parquet", "bkg=tt.parquet"], "new", planer="fit/planer.npz")
    frame, weights = own_weights("new/tt.parquet")
    assert np.allclose(weights, 2 * frame.w) and frame.m.min() > 0
    assert np.allclose(own_weights("new/more.parquet")[1], 1)

    with pytest.raises(InputError, match="tt, wj, with weights"):
        write_weights("bkg=more.parquet", "new", planer="fit/planer.npz")
    write_weights("bkg=more.parquet", "new", planer="fit/planer.npz", process={"more": {"weight": "3 * w"}})
    frame, weights = own_weights("new/more.parquet")
    assert np.allclose(weights, 3 * frame.w)
    write_weights("bkg=tt.parquet", "new", planer="fit/planer.npz", weight="1")
    assert np.allclose(own_weights("new/tt.parquet")[1], 2)


def test_weights_by_class_or_from_an_array_are_not_forgotten():
    write_weights(["sig.parquet", "tt.parquet"], "fit", weight={"sig": "1", "tt": "w"}, **QUICK)
    write_weights("tt=more.parquet", "new", planer="fit/planer.npz")
    frame, weights = own_weights("new/more.parquet")
    assert np.allclose(weights, frame.w)

    frame = pd.read_parquet("tt.parquet")
    planing.Planer("m", bins=5, folds=2).fit(frame, "w > 2.5", frame.w).save("mine.npz")
    with pytest.raises(InputError, match="weights from an array"):
        write_weights("more.parquet", "new", planer="mine.npz")


@pytest.mark.parametrize("file_format", ["parquet", "csv", "root"])
def test_a_friend_of_ours_knows_its_events(file_format):
    write_weights(["sig.parquet", "tt.parquet"], "w", only_weights=True, file_format=file_format, **QUICK)
    request = Request(weight="planing_weight", friend=f"w/*.{file_format}")
    sample = Events(["tt.parquet", "sig.parquet"], request).sample([], seed=0, folds=2)
    assert [feature.name for feature in sample.inputs] == ["m", "w"]
    pd.read_parquet("tt.parquet").sort_values("w").to_parquet("tt.parquet")
    with pytest.raises(InputError, match=r"not written for the events of tt\.parquet"):
        Events(["tt.parquet", "sig.parquet"], request)


def test_a_private_file_stays_private_and_a_changed_output_stays(tmp_path):
    (tmp_path / "sig.parquet").chmod(0o600)
    for _ in range(2):
        write_weights(["sig.parquet", "tt.parquet"], "w", **QUICK)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "w").iterdir()}
    usual = stat.S_IMODE((tmp_path / "tt.parquet").stat().st_mode)
    assert modes == {"sig.parquet": 0o600, "planer.npz": 0o600, "tt.parquet": usual}
    pd.read_parquet("w/tt.parquet").assign(score=0.5).to_parquet("w/tt.parquet")
    with pytest.raises(InputError, match="has been changed"):
        write_weights(["sig.parquet", "tt.parquet"], "w", **QUICK)
    assert "score" in pd.read_parquet("w/tt.parquet")


def test_a_cross_section_is_claimed_once_and_by_its_own_class():
    write_weights(["sig.parquet", "bkg=tt.parquet"], "fit", process={"tt": {"cross_section": 800}}, **QUICK)
    with pytest.raises(InputError, match="join one process's files with a glob"):
        write_weights(["bkg=wj.parquet", "bkg=more.parquet"], "new", planer="fit/planer.npz")
    report = write_weights(["sig=tt.parquet", "bkg=[mw]*.parquet"], "new", planer="fit/planer.npz")
    assert [each.total_before for each in report.classes] == pytest.approx([600, 800])


def test_a_repeated_index_survives():
    frame = pd.read_parquet("tt.parquet")
    frame.set_axis(frame.index // 3).assign(y=frame.index // 3 % 2).to_hdf("jets.h5", key="jets")
    write_weights("jets.h5", "w", label="y", **QUICK)
    assert Events("w/jets.parquet", Request(label="y")).sample([], seed=0, folds=2).units.max() + 1 == 200
