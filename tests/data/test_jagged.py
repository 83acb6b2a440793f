"""Lists for each event, against Awkward Array and plain Python."""

import awkward as ak
import numpy as np
import pytest
import vector

from planing import InputError
from planing.data.expressions import Scope
from planing.data.formats.opening import open_table


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(0)

    def collection(counts, **extra):
        size = counts.sum()
        fields = {"pt": rng.exponential(40, size), "eta": rng.normal(size=size), "phi": rng.uniform(-3, 3, size)}
        fields |= {"mass": rng.uniform(0, 9, size), **{name: make(size) for name, make in extra.items()}}
        return ak.zip({name: ak.unflatten(values, counts) for name, values in fields.items()}, with_name="Momentum4D")

    jets = collection(rng.poisson(2, 300), btag=rng.random, good=lambda size: rng.random(size) < 0.7)
    muons = collection(
        rng.poisson(1.5, 300), charge=lambda n: rng.choice([-1, 1], n), jetIdx=lambda n: rng.integers(-1, 3, n)
    )
    return ak.Array(
        {"Jet": jets, "Muon": muons, "met": rng.exponential(30, 300)}, behavior=vector.backends.awkward.behavior
    )


def evaluate(events, text, **definitions):
    return Scope(open_table(events, "t"), definitions).column(text).data


def nth(values, index):
    return ak.pad_none(values, index + 1)[:, index]


EXPECTED = {
    "Muon_pt[0]": lambda e: nth(e.Muon.pt, 0),
    "Jet_pt[-1]": lambda e: ak.firsts(e.Jet.pt[:, ::-1]),
    "Muon[1].charge": lambda e: nth(e.Muon.charge, 1),
    "mass(Muon[0] + Muon[1])": lambda e: (nth(e.Muon, 0) + nth(e.Muon, 1)).mass,
    "eta(Muon[Muon_charge < 0][0])": lambda e: nth(e.Muon[e.Muon.charge < 0], 0).eta,
    "count(Jet_pt > 30)": lambda e: ak.sum(e.Jet.pt > 30, axis=1),
    "count(Jet)": lambda e: ak.num(e.Jet),
    "count(Jet[Jet_good & (abs(Jet.eta) < 1)])": lambda e: ak.sum(e.Jet.good & (abs(e.Jet.eta) < 1), axis=1),
    "count(Jet_pt > met)": lambda e: ak.sum(e.Jet.pt > e.met, axis=1),
    "sum(Jet_pt[Jet_pt > 20]) / met": lambda e: ak.sum(e.Jet.pt[e.Jet.pt > 20], axis=1) / e.met,
    "sum(Muon_charge)": lambda e: ak.sum(e.Muon.charge, axis=1),
    "sum(Jet_pt[1:3])": lambda e: ak.sum(e.Jet.pt[:, 1:3], axis=1),
    "sum(Jet_pt[-2:])": lambda e: ak.sum(e.Jet.pt[:, -2:], axis=1),
    "sum(Jet).E": lambda e: ak.sum(e.Jet.E, axis=1),
    "max(Jet_btag)": lambda e: ak.max(e.Jet.btag, axis=1),
    "min(Muon_charge)": lambda e: ak.min(e.Muon.charge, axis=1),
    "mean(Jet_eta)": lambda e: ak.nan_to_none(ak.sum(e.Jet.eta, axis=1) / ak.mask(ak.num(e.Jet), ak.num(e.Jet) > 0)),
    "min(deltaR(Jet, Muon[0]))": lambda e: ak.min(e.Jet.deltaR(nth(e.Muon, 0)), axis=1),
    "any(Jet_btag > 0.8)": lambda e: ak.any(e.Jet.btag > 0.8, axis=1),
    "all(Muon_charge in (1,))": lambda e: ak.all(e.Muon.charge == 1, axis=1),
    "sort(Jet)[1].pt": lambda e: nth(ak.sort(e.Jet.pt, ascending=False), 1),
    "sort(Jet, Jet_btag)[0].eta": lambda e: nth(e.Jet.eta[ak.argsort(e.Jet.btag, ascending=False)], 0),
    "Jet_pt[argmin(Jet_btag)]": lambda e: nth(e.Jet.pt[ak.argsort(e.Jet.btag)], 0),
    "Jet[Muon_jetIdx][0].btag": lambda e: [
        row.Jet[row.Muon[0].jetIdx].btag if len(row.Muon) and 0 <= row.Muon[0].jetIdx < len(row.Jet) else None
        for row in e[:60]
    ],
}


@pytest.mark.parametrize("text", EXPECTED)
def test_values(events, text):
    expected = np.array([np.nan if value is None else value for value in ak.to_list(EXPECTED[text](events))], float)
    assert len(set(expected[~np.isnan(expected)])) > 1
    np.testing.assert_allclose(evaluate(events, text)[: len(expected)], expected, rtol=1e-9)


def test_a_defined_collection_keeps_its_fields(events):
    hard = events.Jet[events.Jet.pt > 25]
    expected = ak.fill_none(nth(hard[hard.btag > 0.5].phi, 0), np.nan)
    np.testing.assert_equal(
        evaluate(events, "hard[hard.btag > 0.5][0].phi", hard="Jet[Jet.pt > 25]"), np.asarray(expected)
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Jet_pt", r"a list for each event.*Jet_pt\[0\]"),
        ("Jet[0]", "is a four-vector"),
        ("Muon[Jet_pt > 30][0].pt", "different lengths"),
        ("sort(Jet)[Jet_btag > 0.5][0].pt", "sorted or selected differently"),
        ("Jet[0].btg", "did you mean 'btag'"),
        ("count(Muon_jetIdx & 2)", "test of bits"),
        ("Muon_pt[Muon_jetIdx & 2][0]", "test of bits"),
        ("count(met)", "needs a list"),
        ("Jet_pt[met]", "not a measurement"),
        ("Jet_pt[::2][0]", "no step"),
    ],
)
def test_refusals(events, text, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(events, text)
