"""Which rows are found to depend on each other."""

import numpy as np
import pandas as pd
import pytest

from planing.data.loading import Events, Request


def units_of(data, **options):
    sample = Events(data, Request(**options)).sample([], seed=0, folds=5)
    return sample.units[np.argsort(sample.order)], sample.dependence


def found(table, label):
    return units_of({f"c{place}": column for place, column in enumerate(table.T)}, label=label)


def split_share(units, event):
    return (pd.Series(units).groupby(event).nunique() > 1).mean()


@pytest.mark.parametrize("has_one_class", [True, False])
@pytest.mark.parametrize(
    ("shared", "stored"),
    [(3, np.float64), (1, np.float32), (3, lambda values: values.round(2)), (2, lambda values: (50 * values).round(2))],
)
def test_values_that_an_events_rows_share(rng, shared, stored, has_one_class):
    event = np.repeat(np.arange(3000), rng.integers(2, 5, 3000))
    table = np.c_[stored(rng.normal(size=(3000, shared)))[event], rng.normal(size=(len(event), 2))]
    units, dependence = found(table, event % 2 if has_one_class else rng.integers(2, size=len(event)))
    assert split_share(units, event) == 0 and len(np.unique(units)) > 2900
    assert "exactly the same c0" in dependence.reasons[0]


@pytest.mark.parametrize(
    ("columns", "copies", "jitter", "fresh"),
    [(7, 5, 0.01, 0), (7, 2, 0.05, 0), (30, 3, 0.3, 0), (5, 4, 0.01, 2), (6, 50, 0.02, 0)],
)
def test_near_copies(rng, columns, copies, jitter, fresh):
    event = np.repeat(np.arange(12_000 // copies), copies)
    table = rng.normal(size=(event[-1] + 1, columns))[event] + jitter * rng.normal(size=(len(event), columns))
    units, dependence = found(np.c_[table, rng.normal(size=(len(event), fresh))], event % 2)
    assert split_share(units, event) < 0.02 and len(np.unique(units)) > 0.9 * event[-1]
    assert dependence.reasons == ["are nearly copies of each other"]


def test_a_few_copies_in_one_class_leave_the_others_alone(rng):
    event = np.repeat(np.arange(10_000), np.where(np.arange(10_000) % 40 == 1, 5, 1))
    units, _ = found(rng.lognormal(size=(10_000, 6))[event] * rng.normal(1, 0.01, (len(event), 6)), event % 2)
    assert split_share(units, event) == 0 and len(np.unique(units)) > 9950


def test_a_rare_class_drawn_again_and_again(rng):
    event = np.r_[np.arange(8000), 8000 + rng.integers(200, size=8000)]
    units, dependence = found(rng.normal(size=(8200, 5))[event], event >= 8000)
    assert len(np.unique(units)) == 8200 and dependence.reasons == ["are copies of each other"]


def test_an_event_number_in_a_frames_index(rng):
    index = pd.MultiIndex.from_product([range(500), range(4)], names=["entry", "subentry"])
    frame = pd.DataFrame({"x": rng.normal(size=2000), "y": rng.integers(2, size=500).repeat(4)}, index)
    assert len(np.unique(units_of(frame, label="y")[0])) == 500


INDEPENDENT = {
    "rounded": lambda rng, n: rng.normal(size=(n, 3)).round(2),
    "one rounded column": lambda rng, n: rng.normal(size=(n, 1)).round(3),
    "a narrow peak": lambda rng, n: np.c_[rng.normal(91.19, 1e-4, n).astype(np.float32), rng.normal(size=(n, 2))],
    "a peak in all": lambda rng, n: rng.normal(size=(n, 4)) * np.where(rng.random((n, 1)) < 0.3, 1e-3, 1),
    "codes for missing": lambda rng, n: np.where(rng.random((n, 4)) < 0.4, -999, rng.normal(size=(n, 4))),
    "counts and their ratio": lambda rng, n: np.c_[(a := rng.poisson(30, n)), rng.binomial(a, 0.5) / a, rng.random(n)],
    "levels": lambda rng, n: np.c_[rng.normal(size=200)[rng.integers(200, size=n)], rng.normal(size=(n, 2))],
    "a function of a grid": lambda rng, n: np.c_[(a := rng.uniform(-3, 3, n).round(2)), np.cos(a), rng.random(n)],
    "clusters": lambda rng, n: rng.normal(size=(20, 5))[rng.integers(20, size=n)] + 0.02 * rng.normal(size=(n, 5)),
    "a curve": lambda rng, n: np.c_[(t := rng.uniform(0, 20, n)) * np.cos(t), t * np.sin(t)],
}


@pytest.mark.parametrize("rows", [3000, 30_000])
@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_rows_stay_apart(rng, name, rows):
    units, dependence = found(INDEPENDENT[name](rng, rows), rng.integers(2, size=rows))
    assert not dependence.reasons and len(np.unique(units)) > 0.995 * rows


def test_codes_that_favour_a_class_are_not_events(rng):
    codes = rng.integers(3000, size=50_000)
    table = np.c_[codes, rng.normal(size=(3000, 2))[codes], rng.normal(size=len(codes))]
    assert not found(table, rng.random(len(codes)) < 0.4 + 0.2 * rng.integers(2, size=3000)[codes])[1].reasons


def test_event_numbers_count_within_their_run_and_file(rng):
    def file():
        return {"run": np.repeat([1, 2], 900), "event": np.tile(np.arange(900) // 3, 2), "x": rng.normal(size=1800)}

    units, dependence = units_of({"a": file(), "b": file()})
    assert split_share(units, np.arange(3600) // 3) == 0 and len(np.unique(units)) == 1200
    assert dependence.reasons == ["have the same run, event"]


def test_two_files_that_count_from_one_are_one_event_only_if_they_look_it(rng):
    truth = rng.normal(size=2000)
    first, second, smeared = (
        {"event": np.arange(2000), "x": x} for x in (truth, rng.normal(size=2000), rng.normal(truth, 0.5))
    )
    assert len(np.unique(units_of({"a": first, "b": second})[0])) == 4000
    joined = pd.concat([pd.DataFrame(first).assign(y=0), pd.DataFrame(second).assign(y=1)])
    assert len(np.unique(units_of(joined, label="y")[0])) == 4000
    assert len(np.unique(units_of({"a": first, "b": smeared})[0])) == 2000


def test_subjects_numbered_class_by_class(rng):
    subject = np.arange(4000) // 40
    table = {"patient_id": [f"p{each:03}" for each in subject], "x": rng.normal(size=4000)}
    assert len(np.unique(units_of(table, label=subject >= 50)[0])) == 100


def test_the_order_of_the_rows_changes_no_unit(rng):
    event = np.repeat(np.arange(1500), 4)
    table, order = rng.normal(size=(1500, 5))[event] + 0.05 * rng.normal(size=(6000, 5)), rng.permutation(6000)
    units = found(table, event % 2)[0]
    assert len(np.unique(units)) < 1600
    np.testing.assert_array_equal(found(table[order], event[order] % 2)[0], units[order])
