import pytest

from planing.stats.auc import Auc
from planing.stats.tails import Tail
from planing.stats.verdict import Overlap, Reading, judge


def verdict(
    value=0.5, error=0.002, raw=None, raw_error=None, closure=0.5, after=50_000, tail=None, inputs=4, shared=None
):
    auc = Auc(value, error, raw or value, raw_error or error, shift_error=0.001)
    closure = Auc(closure, 0.002, closure, 0.002, 0)
    return judge(
        [Reading("deep", ("a", "b"), auc, tail)],
        closure,
        Overlap("a", 100_000, after, shared or after / 100_000),
        0.015,
        inputs,
        1,
    ).word


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ({}, "explained"),
        ({"value": 0.504, "error": 0.0001}, "explained"),
        ({"value": 0.52}, "remains"),
        ({"tail": Tail(0.02, 0.001, 8.0)}, "remains"),
        ({"value": 0.7, "closure": 0.53}, "remains"),
        ({"value": 0.7, "after": 50}, "no overlap"),
        ({"value": 0.99, "closure": 0.99, "after": 500}, "no overlap"),
        ({"after": 50, "shared": 0.9}, "unresolved"),
        ({"error": 1e-12, "after": 200, "shared": 0.9}, "unresolved"),
        ({"value": 0.6, "raw": 0.65}, "unresolved"),
        ({"value": 0.52, "closure": 0.55}, "unresolved"),
        ({"value": 0.47, "error": 0.01}, "unresolved"),
        ({"error": 0.0001, "raw_error": 0.01}, "unresolved"),
        ({"error": 0.004}, "explained"),
        ({"error": 0.004, "inputs": 500}, "unresolved"),
    ],
)
def test_the_first_rule_that_applies(case, expected):
    assert verdict(**case) == expected
