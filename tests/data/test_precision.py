import numpy as np
import pytest

import planing
from planing.data.loading import Events, Request
from planing.data.precision import evened, find_rounding, places_of

PION = 0.1395703918
STORED = {
    "double": lambda values: values,
    "single": lambda values: values.astype(np.float32).astype(float),
    "single as text": lambda values: values.astype(np.float32).astype(str).astype(float),
    "six digits": lambda values: np.char.mod("%.6g", values).astype(float),
    "six digits of single": lambda values: np.char.mod("%.6g", values.astype(np.float32)).astype(float),
    "three decimals": lambda values: values.round(3),
    "half": lambda values: values.astype(np.float16).astype(float),
}


@pytest.mark.parametrize("second", STORED)
@pytest.mark.parametrize("first", STORED)
def test_the_same_numbers_come_out_the_same_however_they_were_stored(rng, first, second):
    values = np.where(rng.random(3000) < 0.3, PION, rng.uniform(1, 20, 3000))
    one, other = np.split(evened(np.r_[STORED[first](values), STORED[second](values)], np.repeat([0, 1], 3000)), 2)
    assert len({*one[values == PION], *other[values == PION]}) == 1
    # A value that was rounded twice can land on the next step.
    assert np.mean(one == other) > 0.9 and one == pytest.approx(values, rel=0.004)


@pytest.mark.parametrize("name", STORED)
def test_columns_that_are_stored_alike_are_left_alone(rng, name):
    values = STORED[name](np.r_[rng.uniform(1, 9, 3000), rng.lognormal(1, 1, 3000)])
    assert find_rounding("x", values, places_of(np.repeat([0, 1], 3000))) is None


def test_a_column_of_nothing_but_constants(rng):
    values = rng.choice([PION, 0.4936771, 0.93827209], 500)
    found = evened(np.r_[values, STORED["single"](values), values.round(4)], np.repeat([0, 1, 1], 500))
    assert len(np.unique(found)) == 3


@pytest.mark.parametrize(
    ("make", "decimals", "share"),
    [
        (lambda rng: rng.exponential(30, 4000), 0, 1),
        (lambda rng: rng.exponential(0.05, 4000), 2, 1),
        (lambda rng: rng.choice([0.000511, 0.1056584], 4000), 3, 1),
        (lambda rng: rng.normal(size=4000), 2, 0.4),
    ],
)
def test_coarse_decimals_in_all_or_part_of_a_class(rng, make, decimals, share):
    values = make(rng)
    coarse = np.where(rng.random(4000) < share, values.round(decimals), values)
    np.testing.assert_array_equal(*np.split(evened(np.r_[values, coarse], np.repeat([0, 1], 4000)), 2))


def test_counts_and_their_ratios_are_not_taken_for_rounded(rng):
    counts = rng.poisson(np.repeat([6, 80], 3000)) + 1
    halves = counts + 0.5 * np.repeat([0, 1], 3000) * (rng.random(6000) < 0.3)
    for values in (rng.binomial(counts, 0.5) / counts, halves):
        assert find_rounding("x", values, places_of(np.repeat([0, 1], 3000))) is None


def test_different_constants_stay_different():
    values = np.repeat([125.0, 125.09, 0.5, 0.502], 50)
    assert find_rounding("x", values, places_of(np.tile(np.repeat([0, 1], 50), 2))) is None


def test_variables_are_made_from_the_rounded_columns_and_lists(rng):
    def file(stored):
        return {"x": stored(rng.normal(size=400)), "mass": stored(np.full((400, 2), PION)).tolist()}

    events = Events({"a": file(STORED["double"]), "b": file(STORED["single"])}, Request(inputs="x"))
    variable = events.sample(["sum(mass) * 3"], seed=0, folds=5).variables["sum(mass) * 3"]
    assert len(np.unique(variable.values)) == 1 and "precision" in [note.code for note in events.notes()]


def test_a_saved_planer_rounds_new_events_as_it_did_the_fitted_ones(rng, tmp_path):
    label = np.arange(6000) % 2
    mass = np.where(rng.random(6000) < 0.2 + 0.3 * label, PION, rng.uniform(1, 20, 6000))
    table = {"mass": np.where(label, mass, mass.round(3))}
    with pytest.warns(UserWarning, match="3 decimals"):
        planing.Planer().fit(table, label).save(tmp_path / "planer.npz")
    with pytest.warns(UserWarning, match="3 decimals"):
        weights = planing.Planer.load(tmp_path / "planer.npz").predict_weights(table, label)
    shares = [np.average(mass[label == k] == PION, weights=weights[label == k]) for k in (0, 1)]
    assert shares[0] == pytest.approx(shares[1], abs=0.02)
