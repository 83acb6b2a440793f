"""Real files, against the figures that come with them."""

import awkward as ak
import numpy as np
import pandas as pd
import pylhe
import pytest

import planing
from planing.data.formats.opening import open_table
from planing.data.loading import Events, Request


def column(path, text, **options):
    return Events(path, Request(**options), one_table=True, with_inputs=False).reader.column(text)


@pytest.fixture
def public(reference_data):
    return lambda pattern: next((reference_data / "public").glob(pattern))


@pytest.mark.parametrize(
    ("pattern", "rows", "columns"),
    [
        ("*signal.csv", 4999, None),
        ("*HZZ*", 2421, 51),
        ("*Zmumu*", 2304, 20),
        ("*issue-250*", 1000, 4),
        ("nanoAOD*", 200, 947),
        ("*rntuple*", 10, None),
    ],
)
def test_sizes(public, pattern, rows, columns):
    found = planing.inspect(public(pattern))
    assert found.rows == rows and columns in (None, len(found.columns))
    assert not [column.problem for column in found.columns.values() if column.problem]


def test_root_files(public):
    masses = column(public("*HZZ*"), "mass(Muon[0] + Muon[1])")
    assert (~np.isnan(masses)).sum() == 1413 and np.nanmedian(masses) == pytest.approx(90.85, abs=0.005)
    assert np.abs(column(public("*Zmumu*"), "mass(p1 + p2) - M")).max() < 1e-5
    assert set(column(public("*Zmumu*"), "Type")) == {"GG", "GT", "TT"}
    for pattern in ("nanoAOD*", "*rntuple*"):
        assert column(public(pattern), "count(Jet) == nJet").all()
        assert np.nanmax(column(public(pattern), "abs(pt(Jet[0]) - Jet_pt[0])")) == 0


@pytest.mark.parametrize("name", ["photon", "zprime_l"])
def test_les_houches_files_are_their_twins_first_rows(reference_data, name):
    twin = pd.read_parquet(reference_data / "madgraph" / f"{name}.parquet")[:2000]
    events = Events(reference_data / "madgraph" / f"{name}.lhe.gz", Request(), one_table=True)
    events.reader.weights(None)
    assert events.choose_inputs(None, None) == list(twin)
    for name in twin:
        np.testing.assert_array_equal(events.reader.column(name).astype(np.float32), twin[name])


def test_les_houches_against_pylhe(public):
    path = public("*fxfx*")
    theirs = pylhe.to_awkward(pylhe.LHEFile.fromfile(path).events)
    final = theirs.particles[theirs.particles.status == 1]
    weights = column(path, "weight")
    assert (weights < 0).sum() == 1852 and (weights == theirs.eventinfo.weight).to_numpy().all()
    np.testing.assert_allclose(
        column(path, "sum(Particle_E * Particle_id)"), ak.sum(final.vector.e * final.id, axis=1), atol=1e-6
    )


def test_powhegs_lists_of_weights(public):
    table = open_table(public("*hvq*"), "")
    ours = [table.read(name) for name in table.names if name.startswith("weight_")]
    theirs = [list(event.weights.values()) for event in pylhe.LHEFile.fromfile(public("*hvq*")).events]
    assert np.transpose(ours).tolist() == theirs and len(ours) == 45


@pytest.mark.parametrize(
    ("pattern", "picobarns"),
    [("*/photon.lhe.gz", 0.036614), ("*/*mlm*", 3750.84), ("*/*fxfx*", 3418.4), ("*/*hvq*", 7217.2)],
)
def test_cross_sections(reference_data, pattern, picobarns):
    found = open_table(next(reference_data.glob(pattern)), "").cross_section
    assert found.picobarns == pytest.approx(picobarns, rel=0.01 if "fxfx" in pattern else 1e-5)


def test_a_study_of_fxfx_against_mlm(public):
    result = planing.plane(
        {"fxfx": public("*fxfx*"), "mlm": public("*mlm*")},
        inputs="lm,lp",
        define={"pt_z": "pt(lm + lp)"},
        by="pt_z",
        probes="trees",
        folds=2,
    )
    assert [part.events for part in result.yields] == [10_000, 10_000]
    assert result.yields[0].total == pytest.approx(5394.4305 * (10_000 - 2 * 1852))
    assert "file-weights" in [note.code for note in result.warnings] and result.rows[-1].closure.passed


def test_a_study_of_jagged_events(public):
    result = planing.plane(
        public("*HZZ*"),
        label="count(Jet) > 0",
        where="count(Muon) >= 2",
        weight="EventWeight",
        inputs="Muon[0],Muon[1]",
        define={"recoil": "pt(Muon[0] + Muon[1])"},
        by="recoil",
        probes="trees",
        folds=2,
    )
    assert result.inputs[:2] == ["px(Muon[0])", "py(Muon[0])"] and len(result.inputs) == 8
    assert result.sources[0].kept == 1413 and result.rows[-1].verdict
