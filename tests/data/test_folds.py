import numpy as np

from planing.data.folds import make_fold
from planing.data.loading import Events, Request


def folds_by_row(table, variables=(), **options):
    sample = Events(table, Request(label="label", **options)).sample(list(variables), seed=0, folds=5)
    return (sample.slots % 5)[np.argsort(sample.order)]


def test_neither_row_order_nor_planed_variables_move_a_row(events, rng):
    folds, order = folds_by_row(events), rng.permutation(3000)
    assert np.ptp(np.bincount(folds)) <= 2
    np.testing.assert_array_equal(folds_by_row({k: v[order] for k, v in events.items()}, ["a * b"]), folds[order])


def test_copies_stay_together_even_across_classes(events):
    twice = {name: np.tile(values, 2) for name, values in events.items()}
    twice["label"][3000:3500] ^= 1
    folds = folds_by_row(twice)
    np.testing.assert_array_equal(folds[:3000], folds[3000:])


def test_copies_of_wide_discrete_rows_stay_together(rng):
    table = {f"r{k}": np.tile(rng.integers(7, size=500), 2) for k in range(30)} | {"label": np.arange(1000) % 2}
    folds = folds_by_row(table)
    np.testing.assert_array_equal(folds[:500], folds[500:])


def test_rows_that_coincide_are_spread(rng):
    table = {"x": rng.integers(3, size=3000), "label": rng.integers(2, size=3000)}
    assert np.bincount(folds_by_row(table)[table["x"] == 0]).min() > 150


def test_groups_stay_together(events):
    folds = folds_by_row(events | {"id": 2**62 + np.arange(3000) // 3}, group="id").reshape(-1, 3)
    assert (folds == folds[:, :1]).all()
    assert len(np.unique(folds)) == 5


def test_a_fold_splits_all_rows_three_ways():
    fold = make_fold(np.arange(2000), 0, 10, validate_every=20)
    assert (len(fold.test), len(fold.validation)) == (200, 90)
    assert sorted(np.r_[fold.train, fold.validation, fold.test]) == list(range(2000))
