"""Bookkeeping is decided from values as well as names."""

import numpy as np
import pytest

from planing.data.loading import Events, Request
from planing.data.sample import names_of

ROWS = 3000


def sample_of(table, **options):
    return Events(table, Request(label="label", **options)).sample([], seed=0, folds=5)


@pytest.mark.parametrize(
    ("name", "make", "is_input"),
    [
        ("id", lambda rng: rng.choice([11, 13], ROWS), True),
        ("id", lambda rng: rng.permutation(ROWS), False),
        ("index", lambda rng: rng.normal(1.3, 0.1, ROWS), True),
        ("event", lambda rng: rng.integers(3, size=ROWS), True),
        ("event", lambda rng: rng.integers(10**12, size=ROWS), False),
        ("lumi", lambda rng: rng.exponential(size=ROWS), True),
        ("run", lambda rng: rng.integers(300_000, 300_010, ROWS), False),
        ("pileup_density", lambda rng: rng.exponential(size=ROWS), True),
        ("Pileup_nTrueInt", lambda rng: rng.exponential(size=ROWS), False),
        ("module_id", lambda rng: rng.integers(200, size=ROWS), True),
        ("collisionId", lambda rng: [f"c{each}" for each in range(ROWS)], False),
    ],
)
def test_a_name_is_not_enough(events, rng, name, make, is_input):
    assert (name in names_of(sample_of(events | {name: make(rng)}).inputs)) == is_input


def test_a_measurement_in_the_weight_stays_an_input(events, rng):
    table = events | {"pt": rng.exponential(50, ROWS), "mu_sf": rng.random(ROWS), "trigger": rng.normal(1, 0.05, ROWS)}
    table["k"] = np.where(events["label"], 1e-3, 40)
    assert names_of(sample_of(table, weight="mu_sf * trigger * k / pt").inputs) == ["a", "b", "c", "pt"]
    assert "pt" not in names_of(sample_of(table, weight="pt").inputs)


def test_a_score_of_several_columns_does_not_hide_them(events):
    assert names_of(sample_of(events, score="a + b").inputs) == ["a", "b", "c"]
    assert names_of(sample_of(events, score="-a").inputs) == ["b", "c"]


@pytest.mark.parametrize("name", ["genWeight", "mcEventWeight", "weight_mc", "LHE_weight"])
def test_the_standard_weight_is_the_default(events, name):
    table = events | {name: np.exp(events["c"])}
    assert sample_of(table).weights.sum() == pytest.approx(table[name].sum())
    assert sample_of(table, weight="1").weights.sum() == ROWS


def test_the_nominal_weight_is_the_first_of_a_list(events):
    weights = np.exp(events["c"])
    table = events | {"mcEventWeights": np.c_[weights, 2 * weights].tolist()}
    assert sample_of(table).weights.sum() == pytest.approx(weights.sum())


def test_the_last_bits_of_a_long_word_are_an_input_of_their_own(events):
    inputs = sample_of(events | {"bits": 2**60 + events["label"]}).inputs
    assert inputs[-1].name == "bits % 2**32" and set(inputs[-1].values) == {0, 1}
