"""A model that is fed in another order than it was trained in."""

import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import planing


@pytest.fixture
def table(rng):
    table = rng.normal(size=(2400, 4))
    return table, 2 * table[:, 0] + table[:, 1] + rng.logistic(size=2400)


def is_led_by_it(result):
    has_warning = [note.code for note in result.warnings][:1] == ["below-a-probe"]
    assert has_warning == ("that a probe learns" in result.summary[0])
    return has_warning


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [1, 0, 2, 3], [3, 2, 1, 0]])
def test_another_order_is_said_first(table, order):
    inputs, target = table
    model, frame = (
        LogisticRegression().fit(inputs, target > 0),
        pd.DataFrame(inputs, columns=list("abcd")).iloc[:, order],
    )
    corrupted = planing.corrupt(model, frame, label=target > 0, scramble=0, repeats=1)
    planed = planing.plane(frame, label=target > 0, model=model, probes="model", folds=2)
    regression = planing.corrupt(LinearRegression().fit(inputs, target), frame, label=target, scramble=0, repeats=1)
    for result in (corrupted, planed, regression):
        assert is_led_by_it(result) == (order != sorted(order))
        assert order[0] != 1 or "if b and a change places" in result.summary[0]


def test_names_help_a_frame_but_not_an_array(table):
    frame, label = pd.DataFrame(table[0], columns=list("abcd")), table[1] > 0
    model = LogisticRegression().fit(frame, label)
    assert not is_led_by_it(planing.corrupt(model, frame[list("bacd")], label=label, scramble=0, repeats=1))
    assert is_led_by_it(planing.corrupt(model, frame[list("bacd")].to_numpy(), label=label, scramble=0, repeats=1))


def test_a_modest_model_is_left_alone(table):
    inputs, label = table[0], table[1] > 0
    stump = DecisionTreeClassifier(max_depth=1).fit(inputs[:200], label[:200])
    result = planing.corrupt(stump, inputs, label=label, scramble=0, repeats=1)
    assert result.rows[0].score < 0.8 and not is_led_by_it(result)
