"""ATLAS's containers, Delphes' arrays, and stored Lorentz vectors."""

import struct
from types import SimpleNamespace

import awkward as ak
import numpy as np
import pytest
import uproot

import planing
from planing import InputError
from planing.data.expressions import Scope
from planing.data.formats.opening import open_table
from planing.data.formats.root import RootTable
from planing.data.formats.root_types import pieces
from planing.data.loading import Events, Request

ROWS = 120
PT = np.arange(2.0 * ROWS).reshape(ROWS, 2) + 10


def physlite(path, mark):
    """Each event is there twice. Its two electrons are back to back, and it has 0, 1 or 2 jets."""
    pairs = {"pt": PT, "eta": 0 * PT, "phi": 0 * PT + [0, np.pi], "m": 0 * PT}
    pairs = {name: ak.from_regular(values) for name, values in pairs.items()}
    is_jet = ak.from_regular(np.arange(2) < (np.arange(ROWS) // 2 % 3)[:, None])
    same = np.ones(ROWS, np.int32)
    containers = {
        "AnalysisElectrons": pairs,
        "AnalysisJets": {name: values[is_jet] for name, values in pairs.items()},
        "EventInfo": {
            "eventNumber": np.arange(ROWS) // 2,
            **dict.fromkeys(["runNumber", "lumiBlock", "mcChannelNumber", "bcid"], same),
            **dict.fromkeys(["PileupWeight_NOSYS", "GenFiltHT"], PT[:, 1]),
            "mcEventWeights": pairs["pt"],
            "actualInteractionsPerCrossing": np.random.default_rng(0).random(ROWS),
        },
        "TruthEvents": {"Q": PT[:, 0]},
    }
    data = {f"{name}AuxDyn{mark}{key}": each for name, own in containers.items() for key, each in own.items()}
    with uproot.recreate(path) as file:
        if mark == ":":
            file.mkrntuple("EventData", data | {"AnalysisJets": ak.Array([[[0]]] * ROWS)})
        else:
            file.mktree("CollectionTree", data)
        for name in ("MetaData", "MetaDataHdr", "POOLContainer", "POOLCollectionTree", "##Params", "EventTag"):
            file.mktree(name, {"a": np.zeros(1)})
    return path


@pytest.mark.parametrize("mark", [".", ":"])
def test_physlite(tmp_path, mark):
    path = physlite(tmp_path / "a.root", mark)
    assert list(planing.inspect(path).four_vectors) == ["AnalysisElectrons", "AnalysisJets"]
    events = Events(path, Request(label="count(AnalysisJets) > 0", exclude="nAnalysis*" if mark == "." else None))
    expected = {
        "mass(AnalysisElectrons[0] + AnalysisElectrons[1])": 2 * np.sqrt(PT.prod(axis=1)),
        "count(AnalysisJets)": np.arange(ROWS) // 2 % 3,
        "AnalysisElectrons[1].pt": PT[:, 1],
        f"col('AnalysisElectronsAuxDyn{mark}pt')[1]": PT[:, 1],
        f"pt(AnalysisElectronsAuxDyn{'_' * (mark == ':')}[1])": PT[:, 1],
    }
    for text, values in expected.items():
        np.testing.assert_allclose(events.reader.column(text), values, err_msg=text)
    sample = events.sample([], seed=0, folds=2)
    assert [each.name for each in sample.inputs] == [f"EventInfoAuxDyn{mark}actualInteractionsPerCrossing"]
    np.testing.assert_array_equal(sample.weights, PT[sample.order, 0])
    assert (np.bincount(sample.units) == 2).all()


def test_a_ttree_and_an_rntuple_have_the_same_columns(tmp_path):
    events = Events([physlite(tmp_path / "a.root", "."), physlite(tmp_path / "b.root", ":")], Request())
    assert events.choose_inputs(None, "nAnalysis*") == ["EventInfoAuxDyn.actualInteractionsPerCrossing"]


def test_arrays_and_vectors_inside_objects(tmp_path):
    cells = ak.from_regular(PT[:, :, None] * [1, 10, 100], axis=1)
    pt = cells[:, :, 0]
    lorentz = ak.zip({"fP": ak.zip({"fX": 3 * pt, "fY": 0 * pt, "fZ": 0 * pt}), "fE": 5 * pt})
    polar = ak.zip({"fCoordinates": ak.zip({"fPt": pt, "fEta": 0 * pt, "fPhi": 0 * pt, "fM": 2 * pt})})
    position = ak.zip({"fCoordinates": ak.zip(dict.fromkeys(["fX", "fY", "fZ"], PT[:, 0]))})
    jets = ak.zip({"PT": pt, "Tau": cells, "Groomed": lorentz}, depth_limit=2)
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mkrntuple("t", {"Jet": jets, "mu": polar, "lead": lorentz[:, 0], "vertex": position})
    assert set(planing.inspect(tmp_path / "a.root").four_vectors) == {"Jet_Groomed", "mu", "lead"}
    scope = Scope(open_table(tmp_path / "a.root", ""), {"jets": "sort(Jet, Jet.PT)"})
    expected = {
        "Jet[0].Tau[2]": 100 * PT[:, 0],
        "jets[0].Tau[1]": 10 * PT[:, 1],
        "sum(Jet.Tau[2] / Jet.Tau[1])": 20,
        "Jet.PT[1]": PT[:, 1],
        "mass(jets[0].Groomed)": 4 * PT[:, 1],
        "mass(Jet.Groomed[0])": 4 * PT[:, 0],
        "mass(lead)": 4 * PT[:, 0],
        "E(mu[1])": 5**0.5 * PT[:, 1],
    }
    for text, values in expected.items():
        np.testing.assert_allclose(scope.column(text).data, values, err_msg=text)
    with pytest.raises(InputError, match="either index"):
        scope.column("Jet.Tau[1][0]")


@pytest.mark.parametrize(
    ("name", "typename", "last", "count", "shape"),
    [
        ("Jet.Tau[5]", "float[][5]", "Jet.Tau[4]", 5, "list"),
        ("Jet.Cov[2][3]", "float[][6]", "Jet.Cov[1,2]", 6, "list"),
        ("Jet.TrimmedP4[5]", "TLorentzVector[][5]", "Jet.TrimmedP4[4].fE", 20, "list"),
        ("fix[3]", "float[3]", "fix", 1, "list"),
        ("a.", "TLorentzVector", "a.fE", 4, "plain"),
        ("v", "std::vector<TLorentzVector>", "v.fE", 4, "list"),
        ("v", "ROOT::Math::LorentzVector<ROOT::Math::PtEtaPhiE4D<float> >", "v.fCoordinates.fE", 4, "plain"),
        ("v", "std::vector<std::vector<float>>", "v", 1, "other"),
        ("image", "float[28][28]", "image", 1, "other"),
        ("Jet.Particle", "TRef[]", "Jet.Particle", 1, "other"),
    ],
)
def test_the_columns_of_a_type(name, typename, last, count, shape):
    found = list(pieces(name, typename))
    assert (found[-1][0], len(found), found[-1][1].shape) == (last, count, shape)


def branch(name, typename, array=None, branches=()):
    return SimpleNamespace(name=name, typename=typename, classname="TBranchElement", branches=branches, array=array)


def tree(*branches):
    """Geant4 counts its rows in a float."""
    return RootTable("t", SimpleNamespace(branches=branches, itervalues=lambda: branches, num_entries=2.0))


def streamed(body, version=0):
    return struct.pack(">IH", 2**30 + 2 + len(body), version) + body


@pytest.mark.parametrize("number", ["float", "double"])
def test_vectors_that_are_stored_whole(number):
    def coordinates(pt):
        return streamed(bytes(4) + struct.pack(f">4{number[0]}", pt, 0, 0, 3))

    def stored(name, typename, entries):
        values = ak.values_astype(ak.Array([list(entry) for entry in entries]), np.uint8)
        return branch(name, typename, lambda *_, **__: values)

    kind = f"ROOT::Math::LorentzVector<ROOT::Math::PtEtaPhiM4D<{number}> >"
    lists = [[], [4, 8]]
    memberwise = [
        streamed(bytes(6) + len(each).to_bytes(4) + b"".join(map(coordinates, each)), 0x400A) for each in lists
    ]
    objectwise = [
        streamed(len(each).to_bytes(4) + b"".join(streamed(bytes(4) + coordinates(pt)) for pt in each), 10)
        for each in lists
    ]
    table = tree(
        stored("one", kind, map(coordinates, (4, 0))),
        stored("a", f"vector<{kind}>", memberwise),
        stored("b", f"vector<{kind}>", objectwise),
        stored("odd", kind, [coordinates(1), coordinates(1) + b"!"]),
    )
    scope = Scope(table, {})
    found = {text: scope.column(text).data.tolist() for text in ("E(one)", "sum(pt(a))", "sum(pt(b))", "count(a)")}
    assert found == {"E(one)": [5, 3], "sum(pt(a))": [0, 12], "sum(pt(b))": [0, 12], "count(a)": [0, 2]}
    with pytest.raises(InputError, match="'odd' cannot be decoded"):
        scope.column("pt(odd)")


def test_split_vectors_are_named_after_their_branches():
    def split(name, px):
        values = {"fX": px, "fY": 0, "fZ": 0, "fT": 5}
        leaves = [branch(f"fCoordinates.{k}", "double", lambda v=v, **_: np.full(2, v)) for k, v in values.items()]
        kind = "ROOT::Math::PxPyPzE4D<double>"
        return branch(
            name, f"ROOT::Math::LorentzVector<{kind} >", branches=[branch("fCoordinates", kind, None, leaves)]
        )

    assert Scope(tree(split("a", 3), split("b", 5)), {}).column("mass(a + b)").data.tolist() == [6, 6]
