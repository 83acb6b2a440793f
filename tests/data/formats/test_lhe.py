import numpy as np
import pytest

import planing
from planing import InputError
from planing.data.formats import lhe_text
from planing.data.formats.opening import open_table
from planing.data.loading import Events, Request

HEAD = """<LesHouchesEvents version="3.0">
<header><!-- an <event> is described below --></header>
<init>
2212 2212 6.5e3 6.5e3 0 0 0 0 -3 2
{half} 0.1 1.0 1
{half} 0.1 1.0 2
</init>
"""


def particle(code, status, px, energy=100):
    return f" {code} {status} 0 0 0 0 {px} 0.0 +1.0D+01 {energy} 0. 0. 9.\n"


def event(weight, *final):
    particles = [particle(21, -1, 0), particle(2, -1, 0), particle(23, 2, 999), *final]
    extra = f"#aMCatNLO 1 2 3\n<rwgt><wgt id='mu=2'> {2 * weight} </wgt></rwgt>\n"
    return f'<event npLO=" -1 ">\n {len(particles)} 7 {weight} 91.0 0.007 0.118\n{"".join(particles)}{extra}</event>\n'


def write(path, events, half=1.5):
    path.write_text(HEAD.format(half=half) + "".join(events) + "</LesHouchesEvents>\n")
    return path


EVENTS = [
    event(2.0, particle(21, 1, 5), particle(-11, 1, 20), particle(11, 1, -30), particle(1, 1, -40)),
    event(-1.0, particle(13, 1, 15), particle(-1000022, 1, 60), particle(-1000022, 1, 70)),
]


@pytest.mark.parametrize("chunk", [64, 2**20])
def test_names_order_and_weights(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(lhe_text, "_CHUNK", chunk)
    table = open_table(write(tmp_path / "a.lhe", EVENTS), "")
    own = [name[:-3] for name in table.names if name.endswith("_px") and name not in table.passed_over]
    assert own == ["em", "ep", "mum", "j1", "j2", "pdgm1000022", "pdgm1000022n2"]
    expected = {"em_px": [-30, np.nan], "lm_px": [-30, 15], "j1_px": [-40, np.nan], "j2_px": [5, np.nan]}
    expected |= {"pdgm1000022n2_px": [np.nan, 60], "weight": [2, -1], "weight_mu_2": [4, -2], "ep_pz": [10, np.nan]}
    np.testing.assert_equal({name: table.read(name).tolist() for name in expected}, expected)
    assert table.read("Particle_id").content.tolist() == [1, 11, -11, 21, -1000022, -1000022, 13]
    assert table.read("Incoming_id").content.tolist() == [21, 2, 21, 2]


def test_weights_are_used_and_processes_are_mixed_by_cross_section(tmp_path):
    files = {
        "s": write(tmp_path / "s.lhe", EVENTS),
        "b": [write(tmp_path / "x.lhe", EVENTS[:1] * 4), write(tmp_path / "y.lhe", EVENTS, 5)],
    }
    events = Events(files, Request())
    assert events.reader.weights(None).tolist() == [2, -1, 0.75, 0.75, 0.75, 0.75, 20, -10]
    assert events.reader.weights("weight * 2").tolist() == [4, -2, 1.5, 1.5, 1.5, 1.5, 40, -20]
    assert events.reader.weights("1").tolist() == [1, 1, 0.75, 0.75, 0.75, 0.75, 5, 5]
    scaled = Events(files, Request(process={"x": {"scale": 2}}))
    assert scaled.reader.weights(None).tolist() == [2, -1, 1.5, 1.5, 1.5, 1.5, 20, -10]
    # A particle that a file never has is missing there.
    np.testing.assert_equal(events.reader.column("mum_px")[:4], [np.nan, 15, np.nan, np.nan])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: text.rindex("</LesH")], "cut short"),
        (lambda text: text[: text.rindex("#aMC")], "cut short"),
        (lambda text: text[: text.index("</init>")], "no <init>"),
        (lambda text: text.replace(" 6 7 -1.0", " 7 7 -1.0"), "event 2 of .* is damaged"),
        (lambda text: text.replace(" 6 7 -1.0", " 5 7 -1.0"), "event 2 of .* is damaged"),
        (lambda text: text.replace("-30", "******"), "event 1 of .* is damaged"),
    ],
)
def test_damage_is_named(tmp_path, damage, cause):
    path = write(tmp_path / "a.lhe", EVENTS)
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=cause):
        planing.inspect(path)
