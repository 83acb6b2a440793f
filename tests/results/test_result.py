import json

import numpy as np
import pytest

import planing
from planing.results.rounding import with_error


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(0)
    label = np.arange(1000) % 2
    table = {"[red]a[/]": rng.normal(label), "b\x1b[2J": rng.normal(label), "flat": np.ones(1000)}
    return planing.plane(table, label=np.array([":smile:", "[/]"])[label], by="[red]a[/]", probes="linear")


def test_json_is_strict_and_loads_whole(result, tmp_path):
    result.save(tmp_path / "result.json")
    stored = json.loads((tmp_path / "result.json").read_text(), parse_constant=pytest.fail)
    assert (stored["format"], stored["kind"]) == (1, "plane")
    assert stored["rows"][-1]["correlations"]["flat"] is None
    loaded = planing.load(tmp_path / "result.json")
    assert loaded == result
    assert loaded.to_dict() == stored


def test_names_stay_text(result):
    assert all(name in str(result) for name in ("[red]a[/]", ":smile:", r"b\x1b[2J"))
    assert "\x1b" not in str(result)


def test_the_frame_has_a_line_for_each_row_and_probe(result):
    assert result.to_frame().auc.tolist() == [row.probes["linear"].auc for row in result.rows]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "not JSON"),
        ("[]", "not a planing result"),
        ('{"format": 99, "kind": "plane"}', "upgrade planing"),
        ('{"format": 1, "kind": "plane", "classes": 3}', "damaged at classes"),
    ],
)
def test_other_files_are_refused(tmp_path, content, cause):
    (tmp_path / "other.json").write_text(content)
    with pytest.raises(planing.InputError, match=cause):
        planing.load(tmp_path / "other.json")


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (0.00354, "0.8273(35)"),
        (0.00355, "0.827(4)"),
        (0.0094, "0.827(9)"),
        (0.0096, "0.827(10)"),
        (0.01, "0.827(10)"),
        (0, "0.8273"),
    ],
)
def test_the_particle_data_groups_rounding(error, expected):
    assert with_error(0.82731, error) == expected
