import awkward as ak
import numpy as np
import pytest
import vector

import planing
from planing.analyses.discover import _particles
from planing.data.expressions import Scope
from planing.data.formats.opening import open_table
from planing.data.fourvectors import find_four_vectors
from planing.data.loading import Events, Request


@pytest.mark.parametrize(
    ("columns", "name"),
    [
        ("em_E em_px em_py em_pz", "em"),
        ("E1 px1 py1 pz1", "p1"),
        ("Jet_PT Jet_Eta Jet_Phi Jet_M", "Jet"),
        ("pt_lep eta_lep phi_lep e_lep", "lep"),
        ("lep_pt_1 lep_eta_1 lep_phi_1 lep_mass_1", "lep_1"),
        ("muPx muPy muPz muEnergy", "mu"),
        ("pt eta phi mass", "p"),
    ],
)
def test_names(columns, name):
    found = find_four_vectors([*columns.split(), "met", "met_phi"])
    assert {key: set(fields.values()) for key, fields in found.items()} == {name: set(columns.split())}


def test_kinematics_against_their_formulas(rng):
    momenta = rng.normal(size=(2, 3, 200)) * 50
    a, b = (np.vstack([np.sqrt((p**2).sum(0) + 25), p]) for p in momenta)
    table = {f"{n}_{f}": v for n, p in (("a", a), ("b", b)) for f, v in zip(("E", "px", "py", "pz"), p, strict=True)}
    scope = Scope(open_table(table, "t"), {"c": "p4(pt=pt(a), eta=eta(a), phi=phi(a), mass=5)"})

    def dot(p, q):
        return p[0] * q[0] - (p[1:] * q[1:]).sum(0)

    eta_a, eta_b = (np.arcsinh(p[3] / np.hypot(p[1], p[2])) for p in (a, b))
    turn = np.angle((a[1] + 1j * a[2]) / (b[1] + 1j * b[2]))
    mass = np.sqrt(dot(a + b, a + b))
    formulas = {
        "mass(a + b)": mass,
        "mass(c + b)": mass,
        "dot(a, b)": dot(a, b),
        "E(c - 2 * b)": a[0] - 2 * b[0],
        "pt(a)": np.hypot(a[1], a[2]),
        "eta(a)": eta_a,
        "rapidity(a)": np.arctanh(a[3] / a[0]),
        "deltaphi(a, b)": turn,
        "deltaphi(phi(a), phi(b))": turn,
        "deltaR(a, b)": np.hypot(eta_a - eta_b, turn),
        "E(boostCM_of(a, a + b))": mass / 2,
        "pz(boost(boostCM_of(a, b), b))": a[3],
        "rapidity(boostZ(a, tanh(0.5)))": np.arctanh(a[3] / a[0]) + 0.5,
    }
    for text, expected in formulas.items():
        np.testing.assert_allclose(scope.column(text).data, expected, rtol=1e-7, atol=1e-7, err_msg=text)


def test_an_absent_object_is_missing():
    table = {"j_pt": [30.0, -999], "j_eta": [1.0, -999], "j_phi": [0.0, -999], "j_m": [5.0, -999]}
    np.testing.assert_allclose(Scope(open_table(table, "t"), {}).column("mass(j + j)").data, [10, np.nan])


@pytest.mark.parametrize("transverse", [("x", "y"), ("rho", "phi")])
@pytest.mark.parametrize("longitudinal", ["z", "eta", "theta"])
@pytest.mark.parametrize("temporal", ["t", "tau"])
def test_the_names_that_vector_stores(transverse, longitudinal, temporal):
    momentum = vector.array({"px": [3.0], "py": [-4.0], "pz": [-12.0], "mass": [2.0]})
    fields = {name: np.array(getattr(momentum, name)) for name in (*transverse, longitudinal, temporal)}
    records = np.rec.fromarrays(list(fields.values()), names=list(fields))
    nested = ak.Array({"mu": ak.zip(fields), "jets": ak.unflatten(ak.zip(fields), 1)})
    for data, text in ((records, "p"), (nested, "mu"), (nested, "jets[0]")):
        scope = Scope(open_table(data, "t"), {})
        found = [scope.column(f"{name}({text})").data[0] for name in ("px", "py", "pz", "mass")]
        assert found == pytest.approx([3, -4, -12, 2])


@pytest.mark.parametrize(
    ("columns", "found"),
    [
        ("mu_rho mu_phi mu_eta mu_tau", {"mu": "mu_rho"}),
        ("mu_p4_x mu_p4_y mu_p4_z mu_p4_t", {"mu_p4": "mu_p4_x"}),
        ("j_pt j_theta j_phi j_E", {"j": "j_pt"}),
        ("j_pt j_eta j_phi j_rho j_tau", {"j": "j_pt"}),
        ("x y z t", {}),
        ("rho phi eta tau", {}),
        ("vertex_x vertex_y vertex_z vertex_t vertex_tau", {}),
        ("hit_rho hit_phi hit_eta hit_t", {}),
        ("hit_x hit_y hit_z hit_E", {}),
    ],
)
def test_positions_are_not_taken_for_momenta(columns, found):
    assert {name: next(iter(own.values())) for name, own in find_four_vectors(columns.split()).items()} == found


@pytest.mark.parametrize("is_stored", [False, True])
def test_records_that_vector_marks_as_momenta(rng, tmp_path, is_stored):
    a, b = (vector.zip(dict(zip(("px", "py", "pz", "E"), rng.random((4, 200)), strict=True))) for _ in "ab")
    vertex = vector.zip(dict(zip("xyzt", rng.random((4, 200)), strict=True)))
    data = ak.Array({"a": a, "pair": ak.zip({"b": b}), "jets": ak.unflatten(a, 1), "vertex": vertex})
    if is_stored:
        ak.to_parquet(data, data := tmp_path / "a.parquet")
    assert list(planing.inspect(data).four_vectors) == ["a", "pair_b", "jets"]
    events = Events(data, Request(label=np.arange(200) % 2))
    assert [each.text for each in _particles(events, events.sample([], seed=0, folds=2))] == ["a", "pair_b"]
    assert list(planing.inspect(vector.array({name: [1.0] for name in ("px", "py", "pz", "E")})).four_vectors) == ["p"]
