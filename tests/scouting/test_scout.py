import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from planing.data.folds import make_fold
from planing.data.loading import Events, Request
from planing.probes.problem import fold_problem
from planing.scouting.scout import further_inputs, scout
from studies.structures import KNOWN, draw


def scouted(table, label):
    sample = Events(table, Request(label=label)).sample([], seed=0, folds=5)
    problem = fold_problem(sample, sample.inputs, make_fold(sample.slots, 0, 5), 0, 0)
    return problem, further_inputs(problem, scout(problem, sample.inputs, problem.fold.train))


def best_auc(problem, features, rows):
    return max(0.5 + abs(roc_auc_score(problem.labels[rows], each.values[rows]) - 0.5) for each in features)


@pytest.mark.parametrize("name", ["cos(6 Δφ)", "an integer modulo 7", "sin(40 x)", "three signs together"])
def test_one_further_input_holds_most_of_the_structure(rng, name):
    drawn = draw(KNOWN[name], 0.62, 20_000, rng)
    problem, features = scouted({k: v for k, v in drawn.table.items() if k != "m"}, drawn.label)
    assert best_auc(problem, features, problem.fold.test) > 0.59


def test_a_pairs_mass_is_a_further_input(rng):
    drawn = draw(KNOWN["a window in a pair's mass"], 0.6, 20_000, rng)
    features = scouted({k: v for k, v in drawn.table.items() if k != "m"}, drawn.label)[1]
    assert features[0].recipe.lead.expressions[0] in ("mass(a + b)", "dot(a, b)")


def test_a_codes_rate_is_no_better_on_training_rows_than_on_others(rng):
    drawn = draw(KNOWN["3,000 integer codes"], 0.65, 30_000, rng)
    problem, features = scouted({"module": drawn.table["module"]}, drawn.label)
    train, test = (best_auc(problem, features, rows) for rows in (problem.fold.train, problem.fold.test))
    assert test > 0.57 and train < test + 0.02


def test_further_inputs_are_made_alike_for_other_events(rng):
    drawn = draw(KNOWN["cos(6 Δφ)"], 0.66, 8000, rng)
    table = drawn.table | {
        "odd name[0]": 2 * rng.integers(10**5, size=8000) + (rng.random(8000) < 0.3 + 0.4 * drawn.label)
    }
    problem, features = scouted(table, drawn.label)
    known = {each.name: each.take(problem.fold.test) for each in problem.features}
    assert len(features) > 1
    for each in features:
        np.testing.assert_array_equal(each.among(known).values, each.values[problem.fold.test])


def test_no_test_label_reaches_a_further_input(rng):
    drawn = draw(KNOWN["3,000 integer codes"], 0.7, 10_000, rng)
    problem, features = scouted(drawn.table, drawn.label)
    problem.labels[problem.fold.test] ^= 1
    again = further_inputs(problem, scout(problem, problem.features, problem.fold.train))
    assert features and all(np.array_equal(a.values, b.values) for a, b in zip(features, again, strict=True))


def test_how_a_column_was_computed_is_not_structure(rng):
    label, a = np.arange(20_000) % 2, rng.uniform(1, 100, 20_000).astype(np.float32)
    b = np.where(label, np.sqrt(a * np.float32(3)) ** 2 / np.float32(3), a)
    b = np.where(rng.random(20_000) < 0.5, b, rng.uniform(1, 100, 20_000).astype(np.float32))
    assert roc_auc_score(label, (a != b) & np.isclose(a, b)) > 0.55
    _, features = scouted({"a": a, "b": b}, label)
    assert not any("a - b" in each.recipe.lead.expressions[0] for each in features)
