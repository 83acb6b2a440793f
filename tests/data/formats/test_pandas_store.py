"""A stored frame against the same frame in memory."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pytest

from planing import InputError
from planing.data.formats.opening import open_table
from planing.data.jagged import Jagged
from planing.data.loading import Events, Request

pytestmark = pytest.mark.filterwarnings("ignore")


def objects(*cells):
    return pd.Series(cells, dtype=object)


DATES = pd.to_datetime(["2020-01-01", None, "2021-01-01"])
USABLE = {
    "both": {
        "words": objects(np.str_("é"), "nan", None),
        "str": pd.Series(["", "nan", "b"], dtype="str"),
        "string": pd.Series(["a", None, "b"], dtype="string"),
        "flag": [True, False, True],
        "long": np.uint64([1, 2, 2**63 + 1]),
    },
    "fixed": {
        "scalars": objects(np.float64(1.5), np.float32(2), pd.NA),
        "whole": objects(np.int8(1), np.int64(2), 3),
        "flags": objects(np.True_, None, np.False_),
        "bytes": objects(b"a", b"b", np.bytes_(b"c")),
        "decimals": objects(*map(decimal.Decimal, "123")),
        "lists": objects([1.0, np.float64(2)], None, []),
        "arrays": objects(np.arange(2.0), np.arange(6.0)[::2], np.empty(0)),
    },
    "table": {
        "kind": pd.Categorical(["mu", None, "nan"]),
        "numbered": pd.Categorical([30, None, 10]),
        "decided": pd.Categorical([True, False, True]),
    },
}
UNUSABLE = {
    "both": {
        "date": DATES,
        "zoned": DATES.tz_localize("UTC"),
        "duration": DATES - DATES[0],
        "period": DATES.to_period("D"),
        "complex": np.array([1j, 2, 3]),
    },
    "fixed": {
        "day": objects(*[datetime.date(2020, 1, 1)] * 3),
        "stamps": objects(*DATES),
        "instants": objects(*DATES.to_numpy()),
        "mixture": objects(1, "a", 2),
        "matrices": objects(*np.ones((3, 2, 2))),
    },
    "table": {"era": pd.Categorical(DATES)},
}


def stored(frame, tmp_path, layout):
    frame.to_hdf(tmp_path / "a.h5", key="frame", format=layout)
    return tmp_path / "a.h5"


def described(table, name):
    values = table.read(name)
    return table.shape(name), repr((values.content, values.counts) if isinstance(values, Jagged) else values)


@pytest.mark.parametrize("layout", ["fixed", "table"])
def test_every_kind_of_column(tmp_path, layout):
    usable, unusable = (kinds["both"] | kinds[layout] for kinds in (USABLE, UNUSABLE))
    frame = pd.DataFrame(usable | unusable)
    path = stored(frame, tmp_path, layout)
    table, twin = open_table(path, ""), open_table(frame, "")
    assert table.names == twin.names
    assert {name: described(table, name) for name in usable} == {name: described(twin, name) for name in usable}
    for name in unusable:
        with pytest.raises(InputError, match=f"column '{name}' of .*a.h5 holds"):
            table.read(name)
    inputs = Events(path, Request(), one_table=True).choose_inputs(None, None)
    assert inputs == [name for name in usable if name not in ("lists", "arrays")]


@pytest.mark.parametrize("layout", ["fixed", "table"])
@pytest.mark.parametrize("names", [["event", "jet"], [None, None], [None]])
def test_an_index_makes_units_and_is_no_input(tmp_path, rng, layout, names):
    levels = [np.arange(400) // 2, np.tile(["first", "second"], 200)]
    index = pd.MultiIndex.from_arrays(levels, names=names) if len(names) > 1 else levels[0]
    frame = pd.DataFrame({"x": rng.normal(size=400), "y": rng.integers(2, size=200).repeat(2)}, index)
    path = stored(frame, tmp_path, layout)
    ours, theirs = (Events(each, Request(label="y")).sample([], seed=0, folds=2) for each in (path, frame))
    assert [each.name for each in ours.inputs] == ["x"] and ours.units.max() == 199
    np.testing.assert_array_equal(ours.units, theirs.units)
    if names[0]:
        assert open_table(path, "").read("jet").tolist() == levels[1].tolist()


@pytest.mark.parametrize("layout", ["fixed", "table"])
@pytest.mark.parametrize("labels", [[("a", "x"), ("a", "y")], [1, "b"]])
def test_labels_that_are_no_text(tmp_path, layout, labels):
    frame = pd.DataFrame([[1.0, 2.0]], columns=pd.Index(labels))
    table, twin = open_table(stored(frame, tmp_path, layout), ""), open_table(frame, "")
    assert table.names == twin.names and table.read(table.names[1]).tolist() == [2]
