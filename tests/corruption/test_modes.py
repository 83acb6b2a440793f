"""What the model is given, as seen by a model that keeps its batches."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import planing
from planing import InputError


def given(data, **options):
    """The corrupted version of all the rows."""
    seen = []

    def spy(batch):
        seen.append(batch)
        return np.arange(rows_of(batch)) % 2

    def rows_of(batch):
        return len(next(iter(batch.values())) if isinstance(batch, dict) else batch)

    planing.corrupt(spy, data, repeats=1, batch_size=10**6, metric="agreement", **options)
    return [batch for batch in seen if rows_of(batch) == rows_of(data)][-1]


def changed(before, after):
    return (before != after).any(axis=0)


@pytest.fixture
def images(rng):
    return rng.normal(size=(300, 4, 6)).astype(np.float32)


def test_inputs_that_are_scrambled_jointly_move_together(rng):
    table = rng.normal(size=(500, 4))
    after = given(table, scramble="0,2")
    assert changed(table, after).tolist() == [True, False, True, False]
    assert (after[:, 0] != table[:, 0]).all()
    assert set(map(tuple, after[:, [0, 2]])) == set(map(tuple, table[:, [0, 2]]))


def test_donors_are_drawn_by_weight(rng):
    table = np.column_stack([np.arange(900) % 3, rng.normal(size=900)])
    after = given(table, scramble=0, weight=table[:, 0])
    assert np.bincount(after[:, 0].astype(int)).tolist() == pytest.approx([0, 300, 600], abs=25)


def test_uniform_draws_cover_an_inputs_own_values_or_its_range(rng):
    table = np.column_stack([rng.choice([1, 10, 50], 6000, p=[0.9, 0.05, 0.05]), rng.exponential(size=6000)])
    after = given(table, scramble="0,1", mode="uniform")
    values, counts = np.unique(after[:, 0], return_counts=True)
    assert values.tolist() == [1, 10, 50] and counts == pytest.approx(2000, abs=150)
    assert np.histogram(after[:, 1], 5, (table[:, 1].min(), table[:, 1].max()))[0] == pytest.approx(1200, abs=120)
    assert abs(np.corrcoef(after.T)[0, 1]) < 0.05


def test_constants():
    frame = pd.DataFrame({"a": np.arange(101), "b": np.linspace(0, 1, 101), "kind": ["e", "mu", "mu"] * 33 + ["e"] * 2})
    assert given(frame, keep=[()], mode="constant").drop_duplicates().to_numpy().tolist() == [[50, 0.5, "mu"]]
    filled = given(frame, scramble="*", mode="constant", fill=["3", "kind=e"])
    assert filled.drop_duplicates().to_numpy().tolist() == [[3, 3.0, "e"]] and (filled.dtypes == frame.dtypes).all()
    with pytest.raises(InputError, match=r"a cannot hold 0.5"):
        given(frame, scramble="a", mode="constant", fill=0.5)


@pytest.mark.parametrize(
    ("selector", "index"),
    [
        (np.s_[1:3, 2:], np.s_[1:3, 2:]),
        ("[1:3, 2:]", np.s_[1:3, 2:]),
        (np.s_[..., -1], np.s_[:, 5]),
        ("[2]", 2),
        (slice(0, 2), np.s_[:2]),
        (7, (1, 1)),
        (np.eye(4, 6, dtype=bool), (range(4), range(4))),
        ("corner", np.s_[:2, :2]),
    ],
)
def test_parts_of_an_image(images, selector, index):
    expected = np.zeros((4, 6), bool)
    expected[index] = True
    block = {"corner": np.s_[:2, :2]}
    after = given(images, scramble=[selector], block=block)
    assert after.dtype == images.dtype and (changed(images, after) == expected).all()
    assert (changed(images, given(np.asfortranarray(images), keep=[selector], block=block)) == ~expected).all()


def test_two_numbers_could_be_one_pixel_or_two(images):
    with pytest.raises(InputError, match=r"write '\[1, 0\]' or '1, 0'"):
        given(images, scramble=[np.s_[1, 0]])


@pytest.mark.parametrize("mode", ["shuffle", "uniform", "constant", "conditional"])
@pytest.mark.parametrize("by_value", [True, False])
def test_padding_and_separators_neither_change_nor_spread(rng, mode, by_value):
    tokens = rng.integers(2, 30, (600, 8))
    tokens[:, 0] = 1
    tokens[np.arange(8) >= rng.integers(3, 9, (600, 1))] = 0
    options = {"fixed": 0, "padding": 0} if by_value else {"fixed": (tokens < 2).astype(int)}
    after = given(tokens, scramble=[slice(None)], mode=mode, **options)
    assert (after[tokens < 2] == tokens[tokens < 2]).all() and (after[tokens >= 2] >= 2).all()
    assert (after != tokens)[tokens >= 2].mean() > 0.9


def test_encode_runs_after_the_corruption(rng):
    words = rng.choice(["yes", "no", "maybe"], (400, 3))
    result = planing.corrupt(
        lambda texts: [text.startswith("yes") for text in texts],
        words,
        label=words[:, 0] == "yes",
        encode=lambda batch: [" ".join(row) for row in batch],
    )
    assert result.minimal_set == ["c0"]


def test_a_dict_of_arrays(rng, images):
    data = {"points": images, "energy": rng.normal(size=300), "mask": rng.random((300, 4)) < 0.7}
    after = given(data, scramble="points[:, 0],energy", fixed=~data["mask"])
    assert (after["mask"] == data["mask"]).all() and (after["energy"] != data["energy"]).all()
    assert changed(images, after["points"]).any(axis=0).tolist() == [True] + [False] * 5
    assert (after["points"] == images)[~data["mask"]].all()


@pytest.mark.parametrize("mode", ["shuffle", "uniform", "constant", "conditional"])
@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_a_frame_keeps_its_types(rng, library, mode):
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=200).astype(np.float32),
            "n": pd.array([None, 1, 2, 3] * 50, "Int32"),
            "flag": rng.random(200) < 0.5,
            "kind": pd.Categorical(rng.choice(["mu", "e"], 200), ["tau", "mu", "e"]),
            "word": rng.choice(["a", "b", None], 200),
            "big": 2**62 + np.arange(200),
            "day": pd.date_range("2020-01-01", periods=200, tz="UTC"),
        }
    )
    data = {"pandas": lambda: frame, "polars": lambda: pl.from_pandas(frame), "arrow": lambda: pa.table(frame)}[
        library
    ]()
    after = given(data, keep="big", mode=mode)
    assert type(after) is type(data)
    assert after.dtypes.equals(data.dtypes) if library == "pandas" else after.schema == data.schema
    assert np.array_equal(after["big"], data["big"]) and not np.array_equal(after["x"], data["x"])
