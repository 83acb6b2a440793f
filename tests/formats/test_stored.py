"""Files as earlier releases wrote them. They are never written again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import planing

HERE = Path(__file__).parent


def holds(found, stored):
    if isinstance(stored, dict):
        return all(key in found and holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored, strict=True))
    return found == stored


@pytest.mark.parametrize("name", ["result-1.json", "result-1-of-0.3.1.json"])
def test_result_format_1_opens_whole(name):
    result = planing.load(HERE / name)
    assert holds(result.to_dict(), json.loads((HERE / name).read_text()))
    assert "planed in a" in str(result)


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("learned", [0.6653, 0.62, 0.9108, 1.3021]),
        ("histogram", [1.1249, 0.501, 1.1249, 0.4505]),
        ("of-0.3.1", [0.1524, 1.2897, 2.6089, 1.2542]),
    ],
)
def test_planer_format_1_gives_the_weights_that_it_gave(name, weights):
    events = {"a": [-1.0, 0.0, 0.5, 2.0], "kind": ["e", "mu", "mu", "e"], "label": [0, 1, 0, 1]}
    planer = planing.Planer.load(HERE / f"planer-1-{name}.npz")
    assert planer.predict_weights(events, "label") == pytest.approx(weights, rel=0.005)


@pytest.mark.parametrize(
    ("kind", "shown"),
    [
        ("corrupt", "all but a"),
        ("inspect", "Four-vectors"),
        ("collection", "planed in r2"),
        ("discover", "a * c"),
        ("weights", "Closure passed"),
        ("circle", "beside the best possible"),
    ],
)
def test_the_other_kinds_of_format_1_open_whole(kind, shown):
    result = planing.load(HERE / f"{kind}-1.json")
    assert holds(result.to_dict(), json.loads((HERE / f"{kind}-1.json").read_text()))
    assert shown in str(result)


def test_study_format_1_runs(events, tmp_path):
    frame = pd.DataFrame(events)
    for name, label in (("sig", 1), ("bkg_1", 0)):
        frame[frame.label == label].drop(columns="label").to_parquet(tmp_path / f"{name}.parquet", index=False)
    result = planing.run(shutil.copy(HERE / "study-1.toml", tmp_path))
    assert (result.classes, result.rows[-1].variables) == (["signal", "background"], ["d", "c"])
    assert result.yields[1].total == pytest.approx(5) and (tmp_path / "result.json").exists()
