import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from planing.data.expressions import Scope
from planing.data.formats.memory import from_memory
from planing.discovery.formulas import combinations, describe
from planing.discovery.kinematics import COMPONENTS, Kinematics, find_particles
from planing.discovery.screening import Screen, Screened
from planing.discovery.survey import Candidate, Grammar, Survey


def screen_of(label, weights=None):
    return Screen(np.eye(2)[label.astype(int)], np.ones(len(label)) if weights is None else weights)


def texts(first, second):
    return [each.formula.text for each in combinations(first, second)]


def test_the_information_of_a_shift_is_its_integral(rng):
    label = rng.integers(2, size=100_000)
    exact = quad(lambda x: norm.pdf(x) * np.log(2 / (1 + np.exp(x - 0.5))), -9, 9)[0]
    values = rng.normal(label).astype(np.float32)
    found = screen_of(label).single(values)
    assert found.information == pytest.approx(exact, rel=0.03)
    assert screen_of(label).single(np.exp(-values)).information == pytest.approx(found.information, rel=0.002)


@pytest.mark.parametrize("sample", ["plain", "signed", "heavy", "rare", "groups"])
def test_noise_is_not_significant(rng, sample):
    units = np.arange(4000) // (8 if sample == "groups" else 1)
    label = (rng.random(4000) < (0.02 if sample == "rare" else 0.4))[units]
    weights = {"signed": rng.choice([1, 1, 1, -1], 4000), "heavy": rng.lognormal(0, 2, 4000)}.get(sample, np.ones(4000))
    screen = Screen(np.eye(2)[label.astype(int)], weights * 1.0, units)
    columns = (
        rng.standard_normal(4000, np.float32)[units] + np.float32(0.01) * rng.standard_normal(4000, np.float32)
        for _ in range(300)
    )
    found = np.array([screen.single(values).significance for values in columns])
    # It is the best of five tests, so a little above 0 on average.
    assert np.mean(found > 3) < 0.015 and np.mean(found) > (0.3 if sample == "plain" else -1)
    assert screen.single((label + rng.normal(size=4000) / 2).astype(np.float32)).significance > 5


def test_being_missing_or_at_a_spike_is_information(rng):
    label, values = rng.integers(2, size=20_000), rng.standard_normal(20_000, np.float32)
    for mark in (np.nan, 0.3):
        marked = np.where((label == 1) & (rng.random(20_000) < 0.1), np.float32(mark), values)
        assert screen_of(label).single(marked).information == pytest.approx(0.036, abs=0.004)


def test_units_are_respected_and_discrete_columns_are_not_packed(rng):
    def column(name, values):
        return describe(name, values.astype(np.float32), 1)

    pt, mass, eta = (
        column("jet_pt", rng.exponential(size=500)),
        column("mJJ_mass", rng.exponential(size=500)),
        column("eta", rng.normal(size=500)),
    )
    assert "jet_pt + mJJ_mass" in texts(pt, mass) and texts(pt, eta) == ["jet_pt * eta", "eta / jet_pt"]
    residues = [column(f"r{prime}", rng.integers(prime, size=500)) for prime in (2, 97, 101)]
    assert texts(residues[1], residues[2]) == texts(residues[0], eta) == []
    assert texts(column("charge", rng.choice([-1, 1], 500)), eta) == ["charge * eta"]
    assert texts(column("dr", np.where(rng.random(500) < 0.3, -999, rng.random(500))), eta) == []


def test_every_formula_is_an_expression_for_its_own_values(rng):
    table = {f"{name}_{axis}": rng.normal(0, 50, 300) for name in "abc" for axis in ("px", "py", "pz")}
    table |= {f"{name}_mass": rng.uniform(5, 30, 300) for name in "abc"} | {
        "met": rng.exponential(30, 300),
        "met_phi": rng.uniform(-3, 3, 300),
    }
    scope, particles = Scope(from_memory(table, "t"), {}), find_particles(list(table), [])
    assert [each.is_transverse for each in particles] == [False, False, False, True]
    components = [np.array([scope.column(f"{axis}({each.text})").data for axis in COMPONENTS]) for each in particles]
    kinematics = Kinematics(particles, components, only_invariants=False)
    atoms = [each for subset in kinematics.subsets() for each in kinematics.variables(subset)]
    pairs = [each for first, second in zip(atoms, atoms[7:], strict=False) for each in combinations(first, second)]
    triples = [
        each for first, second in zip(atoms[::3], pairs[::5], strict=False) for each in combinations(first, second)
    ]
    assert "mass(a + b + c)" in [each.formula.text for each in atoms] and len(triples) > 30
    for each in (*atoms, *pairs[::3], *triples):
        scale = np.abs(each.values).mean()
        assert np.median(np.abs(scope.column(each.formula.text).data - each.values)) < 1e-5 * scale, each.formula.text


def test_monotone_functions_count_once_under_the_simplest_name(rng):
    x = rng.uniform(1, 2, 5000).astype(np.float32)
    columns = [describe("exp(x)", np.exp(x), 2), describe("x", x, 1), describe("-x**3", -(x**3), 3)]
    survey = Survey(screen_of(rng.random(5000) < x - 1), Grammar(columns, None, False, []), math.inf)
    (only,) = survey.candidates()
    assert (only.formulas[0].text, only.equivalents) == ("x", ["exp(x)", "-x**3"])


def test_variables_are_screened_together_as_they_are_alone(rng):
    label = rng.integers(2, size=3000)
    smooth = rng.normal(0.2 * label, size=(3, 3000))
    variables = [smooth[0], smooth[1].round(), np.full(3000, np.nan), smooth[1], smooth[2].clip(0), smooth[2]]
    screen = screen_of(label)
    together = [each.significance for each in screen.each(variables)]
    assert together == pytest.approx([screen.single(values).significance for values in variables])


def test_a_formula_must_beat_all_that_its_ingredients_were_picked_from(rng):
    """Among 500 columns of noise, the best formula passes 4.7 about one time in five."""
    columns = [describe(f"x{n}", values, 1) for n, values in enumerate(rng.standard_normal((500, 300), np.float32))]
    survey = Survey(screen_of(rng.integers(2, size=300)), Grammar(columns, None, True, []), math.inf)
    assert survey.candidates() == []
    pair = next(combinations(*columns[:2]))
    triple = next(combinations(pair, columns[2]))
    passes = [
        [
            survey.is_significant(Candidate((each,), Screened(0.01, significance), 0.01))
            for significance in (5.2, 6.5, 8)
        ]
        for each in (columns[0], pair, triple)
    ]
    assert passes == [[True, True, True], [False, True, True], [False, False, True]]
