"""Cross-sections, event groups and further weights, as the accord and the generators write them."""

import numpy as np
import pandas as pd
import pylhe
import pytest

import planing
from planing import InputError
from planing.analyses.weights import write_weights
from planing.data.formats import lhe_text
from planing.data.formats.opening import open_table
from planing.data.loading import Events, Request


def event(px, weight=1, extra="", tag="<event>"):
    return f"{tag}\n 1 1 {weight:.8E} 91 -1 0.1\n 11 1 0 0 0 0 {px} 1 2 {abs(px) + 1} 0 0 9\n{extra}</event>\n"


def events(weights, mean=50, **options):
    momenta = np.random.default_rng([mean, len(weights)]).normal(mean, 10, len(weights))
    return "".join(event(px, weight, **options) for px, weight in zip(momenta, weights, strict=True))


def groups(count, mean=50, scale=1):
    """A real event and a counter-event that has nothing in common with it, so that only the file links them."""
    pairs = np.random.default_rng([mean, count]).normal(mean, 10, (count, 2))
    return "".join(f"<eventgroup>\n{event(a, 3 * scale)}{event(b, -2 * scale)}</eventgroup>\n" for a, b in pairs)


def write(path, body, strategy=-4, stated=-1, header="", init=""):
    path.write_text(
        f'<LesHouchesEvents version="3.0">\n<header>\n{header}\n</header>\n<init>\n'
        f"2212 2212 6500 6500 -1 -1 -1 -1 {strategy} 1\n{stated} -1 1 1\n{init}</init>\n{body}</LesHouchesEvents>\n"
    )
    return path


def mixed(tmp_path, source, **request):
    """The sums of the weights of a process, and of one of 2 pb beside it."""
    other = write(tmp_path / "other.lhe", events([2] * 5))
    reader = Events({"b": [planing.Process(source, name="a"), other]}, Request(**request)).reader
    weights = reader.weights(None)
    return weights[:-5].sum(), weights[-5:].sum()


SUM, UNITY = (f"<MGRunCard><![CDATA[\n {norm} = event_norm ! <init>\n]]></MGRunCard>" for norm in ("sum", "unity"))


@pytest.mark.parametrize(
    ("body", "options"),
    [
        *((events([100] * 20), {"stated": stated}) for stated in (100, -1, 0, 1, 37)),
        (events([150] * 50 + [-150] * 10), {"strategy": -4, "stated": 98}),
        (events([100] * 20), {"strategy": 3, "stated": 1}),
        (events([400] * 20, tag="<event trials='4' muf2='9'>"), {"strategy": 3, "stated": 1}),
        (events([5] * 20), {"strategy": 3, "stated": 100}),
        (events([5] * 20), {"stated": 100}),
        (events([5] * 20), {"header": SUM}),
        (events([0.1] * 20), {"header": SUM + "\n 1000 = nevents"}),
        (events([0.1] * 20), {"stated": 100, "header": "# Number of Events : 1000"}),
        (events([0.1] * 20), {"stated": 100, "header": SUM}),
        (events([1] * 20), {"stated": 100, "header": UNITY}),
        (events([1] * 20), {"strategy": 3, "init": '<xsecinfo neve="20" totxsec="1.0D+02"/>'}),
        (events([1e5, -1e5, 1e5]), {"stated": 100}),
        (groups(20, scale=100), {}),
        (groups(10, scale=50) + events([150] * 10), {}),
    ],
    ids=lambda value: str(value if isinstance(value, dict) else "")[:40],
)
def test_each_convention_gives_100_pb(tmp_path, body, options):
    assert mixed(tmp_path, write(tmp_path / "a.lhe", body, **options)) == pytest.approx((100, 2))


@pytest.mark.parametrize(
    ("weights", "options"),
    [
        ([1] * 20, {"strategy": 3}),
        ([1] * 20, {"strategy": 3, "stated": 1}),
        ([1] * 20, {"header": UNITY}),
        ([0.1] * 20, {"stated": 100}),
        ([-3] * 20, {"stated": -3}),
    ],
)
def test_a_process_with_no_cross_section_is_not_mixed(tmp_path, weights, options):
    path = write(tmp_path / "a.lhe", events(weights), **options)
    with pytest.raises(InputError, match=r"'a' cannot be mixed.*a; cross_section ="):
        mixed(tmp_path, path)
    assert Events({"a": path}, Request()).reader.weights(None).tolist() == weights
    assert mixed(tmp_path, path, process={"a": {"cross_section": 7, "weight": "abs(weight)"}})[0] == pytest.approx(7)


def test_several_files_are_one_sample(tmp_path):
    parts = [write(tmp_path / "a1.lhe", events([40] * 10)), write(tmp_path / "a2.lhe", groups(30, scale=120))]
    assert mixed(tmp_path, parts)[0] == pytest.approx((40 * 10 + 120 * 30) / 40)


@pytest.fixture
def classes(tmp_path):
    signal, a = write(tmp_path / "s.lhe", groups(400, 60)), write(tmp_path / "a.lhe", groups(300, scale=100))
    return {"s": signal, "bkg": [a, write(tmp_path / "b.lhe", events([1] * 200))]}


@pytest.mark.parametrize("fit_events", [None, 1000])
def test_a_group_is_one_unit(classes, fit_events):
    found = Events(classes, Request(inputs="em_px"), fit_events=fit_events)
    sample = found.sample([], seed=0, folds=2)
    sizes = np.bincount(sample.units)
    np.testing.assert_array_equal(sizes[sample.units], np.where(sample.processes == 2, 1, 2))
    assert (np.bincount(sample.units, sample.weights) > 0).all()
    assert len(sample.units) == 1600 if fit_events is None else len(sample.units) <= 1000


def test_streaming_and_written_files_agree(classes, tmp_path):
    options = {"inputs": "em_px", "probes": "linear", "folds": 2}
    streamed = planing.plane(classes, fit_events=1000, **options)
    assert [each.total for each in streamed.yields] == pytest.approx([400, 100, 1])
    write_weights(classes, by="em_px", method="histogram", out=tmp_path / "out")
    written = {name: pd.read_parquet(tmp_path / "out" / f"{name}.parquet") for name in "sab"}
    for name, each in (("a", 1 / 300), ("b", 1 / 200)):
        frame = written[name].query("planing_factor > 0")
        np.testing.assert_allclose(frame.planing_weight / frame.planing_factor, frame.LHE_weight * each)
    again = Events({"s": written["s"], "bkg": pd.concat([written["a"], written["b"]], ignore_index=True)}, Request())
    sample = again.sample([], seed=0, folds=2)
    assert sample.units.max() + 1 == 900 and not any("LHE" in each.name for each in sample.inputs)


def test_a_group_that_is_not_closed(tmp_path):
    with pytest.raises(InputError, match="not closed"):
        open_table(write(tmp_path / "a.lhe", groups(2) + "<eventgroup>" + event(1)), "")


@pytest.mark.parametrize("chunk", [1, 7, 2**20])
def test_what_is_no_number_changes_nothing(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(lhe_text, "_CHUNK", chunk)
    body = [
        event(1).replace("<event>", "<event><!-- a\n</event> -->"),
        f"<!--\n{event(9)}-->",
        event(2).replace("0.1\n", "0.1 # the scales\n\n<!-- b -->\n"),
        event(3, extra=f"<![CDATA[# {event(9)[:8]} <!-- ]]>"),
        event(4).replace("<event>", "<event><![CDATA[").replace("</event>", "]]></event>"),
        event(5).replace(" 1 2 6 ", " 0.1000-100 0.2D+1 0.6+101 ").replace("\n", "\r\n"),
        f"<eventgroup>{event(6)}<!-- </eventgroup> -->{event(7)}</eventgroup>",
    ]
    table = open_table(write(tmp_path / "a.lhe", "".join(body), header="<!-- <init>1</init> -->"), "")
    assert table.read("em_px").tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert [table.read(name)[4] for name in ("em_py", "em_pz", "em_E")] == [1e-101, 2, 6e100]
    assert pd.factorize(table.read("LHE_eventgroup"))[0].tolist() == [0, 1, 2, 3, 4, 5, 5]


def other_weights(path):
    table = open_table(path, "")
    return {name[7:]: table.read(name).tolist() for name in table.names if name.startswith("weight_")}


def test_weight_ids_are_kept_apart(tmp_path):
    ids = {"cW=+1": "cW_p1", "cW=-1": "cW_m1", "cB=-1": "cB__1", "a.b": "a_b_3", "a b": "a_b_2", "a_b": "a_b"}
    tags = "".join(f"<wgt id='{name}'>{value}</wgt>" for value, name in enumerate(ids))
    found = other_weights(write(tmp_path / "a.lhe", event(1, extra=f"<rwgt>{tags}</rwgt>")))
    assert found == {name: [value] for value, name in enumerate(ids.values())}


def test_lists_of_weights(tmp_path):
    body = event(1, extra="<weights>2 3</weights>") + event(1, extra="<weights>\n4\n-.5D1\n</weights>")
    assert other_weights(write(tmp_path / "a.lhe", body)) == {"1": [2, 4], "2": [3, -5]}
    named = write(tmp_path / "a.lhe", body, init='<weightinfo name="up"/><weightinfo mur="2" name="down"/>')
    assert other_weights(named) == {"up": [2, 4], "down": [3, -5]}
    declared = "<initrwgt><weight id='x'>a</weight><weight id='y'>b</weight></initrwgt>"
    theirs = list(pylhe.LHEFile.fromfile(write(tmp_path / "a.lhe", body.replace("D", "E"), header=declared)).events)
    assert other_weights(tmp_path / "a.lhe") == {name: [each.weights[name] for each in theirs] for name in "xy"}
    with pytest.raises(InputError, match=r"not every event .* has weight_1"):
        other_weights(write(tmp_path / "a.lhe", body + event(1)))


@pytest.mark.parametrize("weight", ["weight_cW", "weight + 2 * (weight_cW - weight) / 2"])
def test_a_variation_keeps_its_change_of_rate(tmp_path, weight):
    a, b = (write(tmp_path / f"{n}.lhe", events([2] * 5, extra=f"<wgt id='cW'>{n}</wgt>")) for n in (6, 1))
    weights = Events({"bkg": [a, b]}, Request()).reader.weights(weight)
    assert (weights[:5].sum(), weights[5:].sum()) == pytest.approx((6, 1))
