"""A small seeded cut of `make calibrate`."""

import pytest

from studies.calibrate import PROBES, assess
from studies.problems import TRAPS, VARIANTS, KnownAnswer
from studies.trials import trial


@pytest.mark.parametrize("size", [1, pytest.param(2, marks=pytest.mark.long)])
def test_errors_cover_and_verdicts_are_seldom_wrong(size):
    trials = [trial(KnownAnswer(), 2000, variant, n) for variant in (*VARIANTS, *TRAPS) for n in range(2 * size)]
    trials += [trial(KnownAnswer(auc, "product"), 20_000, "plain", n) for auc in (0.53, 0.55) for n in range(size)]
    _, p_values = assess(trials)
    assert {name: value for name, value in p_values.items() if value < 0.05 / len(p_values)} == {}


def test_the_criteria_reject_errors_that_are_too_small_or_too_large(rng):
    def p_values(error):
        trials = [
            {"auc": 0.5, "shape": "", "variant": "", "rows": 0, "verdict": "remains", "closure": True}
            | {"probes": {name: {"auc": auc, "error": error, "truth": 0.5} for name in PROBES}}
            for auc in rng.normal(0.5, 0.01, 36)
        ]
        return assess(trials)[1]

    assert p_values(0.004)["deep coverage"] < 0.001
    assert p_values(0.03)["deep width"] < 0.001
    assert p_values(0.01)["`remains` at 0.5"] < 0.001
