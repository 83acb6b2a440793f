import numpy as np
import pandas as pd
import pytest

import planing
from planing import InputError, Process
from planing.data.formats.opening import locate
from planing.data.loading import Events, Request
from planing.data.pairing import paired


def pairs(files, friends, *, is_glob=True):
    found = [locate(name) for name in friends.split()]
    groups = [found] if is_glob else [[friend] for friend in found]
    return [position for position, _ in paired([locate(name) for name in files.split()], groups)]


@pytest.mark.parametrize(
    ("files", "friends", "expected"),
    [
        ("sig.root bkg.root", "w/bkg.parquet w/sig.parquet", [1, 0]),
        ("data/sig.root mc/bkg.root", "v1/nn_bkg.csv v1/nn_sig.csv", [1, 0]),
        ("particles_w.pq particles_qcd.pq", "scores_qcd.pq scores_w.pq", [1, 0]),
        ("tt_9.root tt_10.root", "nn_010.root nn_009.root", [1, 0]),
        ("tt_ext.root tt.root", "tt_nn.root tt_ext_nn.root", [1, 0]),
        ("sig/events.root bkg/events.root", "bkg/nn.root sig/nn.root", [1, 0]),
        ("f.root:sig f.root:bkg", "w/f_bkg.root w/f_sig.root", [1, 0]),
        ("sig.root bkg.root", "bkg_bdt.pq bkg_nn.pq sig_bdt.pq sig_nn.pq", [1, 1, 0, 0]),
    ],
)
def test_a_glob_of_friends_goes_by_name(files, friends, expected):
    assert pairs(files, friends) == expected


@pytest.mark.parametrize("friends", ["out_0.pq out_1.pq", "a.pq b.pq", "f_1_a.pq f_1_b.pq"])
def test_a_glob_whose_names_say_nothing_stops(friends):
    with pytest.raises(InputError, match="do not say which"):
        pairs("f_1.root f_2.root", friends)
    assert pairs("f_1.root f_2.root", friends, is_glob=False) == [0, 1]


def test_a_list_that_contradicts_the_names_stops():
    with pytest.raises(InputError, match=r"listed for sig\.root but named like bkg\.root"):
        pairs("sig.root bkg.root", "w/bkg.pq w/sig.pq", is_glob=False)


@pytest.fixture
def frame():
    """Each row's x is its label in the index."""
    return pd.DataFrame({"x": np.arange(100.0, 500)}, index=np.arange(100, 500))


@pytest.mark.parametrize("fit_events", [None, 100])
@pytest.mark.parametrize("role", ["weight", "group", "score"])
def test_a_series_follows_its_index(frame, role, fit_events):
    shuffled = frame.x.sample(frac=1, random_state=0)
    events = Events(frame, Request(label=shuffled % 2, **{role: shuffled}), fit_events=fit_events)
    x = events.reader.column("x")
    assert np.array_equal(events.reader.role(role, getattr(events.request, role)), x)
    assert np.array_equal(events.classes()[0], x % 2)


def test_every_way_to_give_a_series(frame):
    shuffled = frame.sample(frac=1, random_state=0).rename(columns={"x": "w"})
    for data, request in [
        ({"a": Process(frame, weight=shuffled.w)}, Request()),
        ({"a": frame}, Request(weight={"a": shuffled.w})),
        ({"a": frame[:150], "b": frame[150:]}, Request(weight=shuffled.w)),
        ({"a": frame}, Request(weight="w", friend=shuffled)),
        ({"a": {"x": frame.x, "w": shuffled.w}}, Request(weight="w")),
    ]:
        events = Events(data, request)
        assert np.array_equal(events.reader.weights(events.request.weight), frame.x)


def test_an_index_that_says_nothing_leaves_the_order(frame):
    for table, weight in [(frame, frame.x.reset_index(drop=True)), (frame.reset_index(drop=True), frame.x)]:
        events = Events({"a": table}, Request(weight=weight))
        assert np.array_equal(events.reader.weights(events.request.weight), frame.x)


def test_an_index_that_could_mean_either_stops(frame):
    counted = frame.reset_index(drop=True)
    shuffled, repeated = counted.sample(frac=1, random_state=0), frame.set_axis(frame.index // 2)
    for table, weight in [
        (shuffled, counted),
        (counted, shuffled),
        (frame[:200], frame[200:]),
        (repeated, repeated[::-1]),
    ]:
        with pytest.raises(InputError, match="could be paired wrongly"):
            Events({"a": table}, Request(weight=weight.x))


def test_a_planer_and_a_one_hot_label_follow_the_index(frame):
    y, shuffled = frame.x % 2, frame.x.sample(frac=1, random_state=0)
    planer = planing.Planer("x", bins=2, folds=2).fit(frame, y)
    assert np.allclose(planer.predict_weights(frame, y, shuffled), planer.predict_weights(frame, y) * frame.x)
    result = planing.corrupt(lambda rows: rows.x % 2 - 0.5, frame, label=pd.get_dummies(shuffled % 2), scramble="x")
    assert result.rows[0].score == pytest.approx(1)


def test_levels_go_by_their_names():
    frame = pd.DataFrame({"x": np.arange(9.0)}, pd.MultiIndex.from_product([range(3)] * 2, names=["run", "jet"]))
    events = Events({"a": frame}, Request(weight=frame.x.swaplevel()))
    assert np.array_equal(events.reader.weights(events.request.weight), frame.x)


@pytest.mark.parametrize("name", ["entry", "whatever"])
def test_a_stored_index_shows_a_friend_in_another_order(frame, tmp_path, name):
    frame = frame.set_axis(frame.index**2).rename_axis(name)
    frame.to_parquet(tmp_path / "a.parquet")
    shuffled = frame.rename(columns={"x": "w"}).sample(frac=1, random_state=0)
    shuffled.to_parquet(tmp_path / "b.parquet")
    for friend in (tmp_path / "b.parquet", shuffled):
        with pytest.raises(InputError, match=f"same values of '{name}' in different orders"):
            Events(tmp_path / "a.parquet", Request(friend=friend))
