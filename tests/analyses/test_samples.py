"""Samples as they really are, each with a known answer."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import planing
from examples import decorrelated_tagger
from studies.problems import INPUTS, KnownAnswer, leak_test


def planed(table, by="v", **options):
    return planing.plane(table, **{"label": "label", "each": [by]} | options).rows[-1]


def assert_near(row, truth, slack=0.0):
    for probe in row.probes.values():
        assert probe.auc == pytest.approx(truth, abs=3 * probe.error + slack)


@pytest.mark.parametrize(
    ("truth", "verdict"), [(0.5, "explained"), pytest.param(0.53, "remains", marks=pytest.mark.long)]
)
def test_the_leak_test_and_its_converse(rng, truth, verdict):
    row = planed(leak_test(120_000, 3, rng, truth), ("v0", "v1", "v2"))
    assert row.verdict == verdict
    assert [probe.auc for probe in row.probes.values()] == pytest.approx([truth] * 3, abs=0.01)


def test_leaking_weights_are_not_taken_for_physics(rng):
    row = planed(leak_test(200_000, 3, rng), ("v0", "v1", "v2"), paper=True, repeats=1)
    # How much of the leak one network finds on one split varies from 0.52 to 0.63 with the seed.
    assert row.probes["deep"].auc > 0.5 + 3 * row.probes["deep"].error
    assert (row.verdict, row.closure.passed) == ("unresolved", False)


@pytest.mark.long
def test_negative_weights_count_with_their_sign(rng):
    answer = KnownAnswer(0.6, "width")
    signed = answer.sample(60_000, "signed", rng)
    options = {"inputs": INPUTS, "probes": "linear,deep,trees"}
    found, plain = planed(signed, weight="weight", **options), planed(answer.sample(60_000, "plain", rng), **options)
    for name, probe in found.probes.items():
        assert probe.auc == pytest.approx(
            plain.probes[name].auc, abs=3 * np.hypot(probe.error, plain.probes[name].error)
        )
    assert found.probes["deep"].auc == pytest.approx(0.6, abs=0.02)
    for wrong in ({"weight": "abs(weight)"}, {"where": "weight > 0"}):
        assert planed(signed, inputs=INPUTS, probes="linear", **wrong).probes["linear"].auc > 0.58


def test_a_region_of_negative_density_is_named(events):
    table = events | {"w": np.where((events["c"] > 1.3) & (events["label"] == 1), -1.0, 1.0)}
    result = planing.plane(table, label="label", weight="w", probes="linear")
    (message,) = [note.message for note in result.warnings if note.code == "negative-density"]
    assert "weights of 1" in message and "c is 1.3" in message


def test_weights_over_orders_of_magnitude(rng):
    # Slices sampled far more often than they occur, with weights that undo it.
    label = np.arange(30_000) % 2
    v = rng.uniform(0, 12, len(label))
    table = {"v": v, "x": rng.normal(label + v / 4), "label": label, "w": 1e-9 * np.exp(-v * np.where(label, 0.8, 1.5))}
    row = planed(table, weight="w")
    assert row.verdict == "remains"
    assert_near(row, 0.76, slack=0.01)


def test_one_in_a_thousand(rng):
    label = (np.arange(300_000) < 300).astype(int)
    row = planed({"v": rng.normal(label), "x": rng.normal(label), "label": label})
    assert row.verdict == "remains"
    assert_near(row, 0.76)


@pytest.mark.parametrize("method", ["learned", "histogram", "kernel"])
@pytest.mark.parametrize("gap", [0, 1])
def test_disjoint_ranges(rng, method, gap):
    label = np.arange(10_000) % 2
    table = {"v": rng.random(len(label)) + (1 + gap) * label, "x": rng.normal(size=len(label)), "label": label}
    result = planing.plane(table, label="label", each="v", method=method, folds=2)
    assert result.rows[-1].verdict == "no overlap"
    assert "no overlap" in str(result)


def test_three_hundred_rows_settle_nothing(rng):
    row = planed(KnownAnswer().sample(300, "plain", rng), inputs=INPUTS)
    assert row.verdict == "unresolved"
    assert "times as many events" in row.reason


@pytest.mark.long
def test_one_separable_pair_among_five_classes(rng):
    label = np.arange(25_000) % 5
    shifts = np.array([0, 0.15, 0, -0.15, 0])
    row = planed({"v": rng.normal(0.3 * label), "x": rng.normal(shifts[label]), "label": label})
    assert row.verdict == "remains"
    assert len(row.probes["linear"].pairs) == 10
    assert max(row.probes["linear"].pairs, key=lambda pair: pair.auc).classes == ["1", "3"]
    assert row.probes["linear"].auc == pytest.approx(0.584, abs=0.025)


@pytest.mark.parametrize("rows", [6000, pytest.param(60_000, marks=pytest.mark.long)])
def test_a_small_separable_component(rng, rows):
    label = np.arange(rows) % 2
    x = rng.normal(size=rows) + 10 * label * (rng.random(rows) < 0.03)
    assert planed({"v": rng.normal(0.5 * label), "x": x, "label": label}).verdict == "remains"


def test_square_free_numbers_from_two_residues():
    numbers = np.arange(1, 60_001)
    square_free = np.ones(len(numbers), int)
    for root in range(2, 245):
        square_free[root**2 - 1 :: root**2] = 0
    table = {"r2": numbers % 2, "r3": numbers % 3, "label": square_free}
    baseline, row = planing.plane(table, label="label", categorical="r3", each=[("r2", "r3")]).rows
    assert [probe.auc for probe in baseline.probes.values()] == pytest.approx([0.766] * 3, abs=0.003)
    assert row.verdict == "explained"


def test_categories_and_missing_values(rng):
    label = np.arange(40_000) % 2
    kind = np.where(
        rng.random(len(label)) < 0.3 + 0.4 * label, "mu", rng.choice(np.array(["e", "tau", None]), len(label))
    )
    table = {"kind": kind, "x": np.where(kind == "mu", np.nan, rng.normal(size=len(label))), "label": label}
    baseline, row = planing.plane(table, label="label", each="kind").rows
    assert_near(baseline, 0.7)
    assert row.verdict == "explained"


def test_copies_neither_leak_nor_shrink_the_error(rng):
    table = KnownAnswer().sample(2000, "plain", rng)
    once, copied = (planed({k: np.tile(v, n) for k, v in table.items()}, inputs=INPUTS) for n in (1, 6))
    assert_near(copied, 0.5)
    assert copied.closure.error == pytest.approx(once.closure.error, rel=0.3)


@pytest.mark.long
def test_hundreds_of_sparse_pixels(rng):
    label = np.arange(6000) % 2
    image = rng.exponential(size=(6000, 400)) * (rng.random((6000, 400)) < 0.08)
    image[:, 200:206] += label[:, None] * rng.exponential(size=(6000, 6)) * (rng.random((6000, 6)) < 0.3)
    (baseline,) = planing.plane(image.reshape(-1, 20, 20), label=label, folds=2).rows
    assert min(probe.auc for probe in baseline.probes.values()) > 0.75


def test_a_users_own_probes_with_signed_weights(rng):
    probes = {"mine": LogisticRegression(), "near": make_pipeline(StandardScaler(), KNeighborsClassifier(200))}
    row = planed(
        KnownAnswer(0.7).sample(10_000, "signed", rng), inputs=INPUTS, weight="weight", probes=["linear", probes]
    )
    assert list(row.probes) == ["linear", "mine", "near"]
    assert_near(row, 0.7)
    assert not hasattr(probes["mine"], "coef_")


def test_each_process_is_planed_on_its_own(rng):
    def process(v, x):
        return {"v": rng.normal(v, size=6000), "x": rng.normal(x, size=6000)}

    background = [
        planing.Process(process(1, 0), "alike", cross_section=3.0),
        planing.Process(process(-1, -1), "different", scale=1e-3),
    ]
    result = planing.plane({"signal": process(0, 0), "background": background}, by="v", probes="linear")
    assert [part.total for part in result.yields] == pytest.approx([6000, 3, 6])
    found = {entry.process: entry.auc["linear"].value for entry in result.rows[-1].processes}
    assert found["alike"] == pytest.approx(0.5, abs=0.02)
    assert found["different"] == pytest.approx(0.76, abs=0.03)
    assert "different" in str(result)


@pytest.mark.long
@pytest.mark.parametrize(("shift", "verdict"), [(2, "remains"), (0, "explained")])
def test_a_third_class_does_not_hide_where_two_differ(rng, shift, verdict):
    label = np.arange(120_000) % 3
    v = rng.random(len(label)) * np.where(label == 2, 0.5, 1)
    table = {"v": v, "x": rng.normal(shift * (label == 1) * (v > 0.55)), "label": label}
    row = planed(table, probes="linear")
    assert row.verdict == verdict
    assert (row.best.auc > 0.65) == (verdict == "remains")


def test_sparse_bins_are_not_taken_for_a_lack_of_overlap(events):
    row = planed(events, ("c", "sin(9 * b)"), probes="linear", bins=60, reference="flat", folds=2)
    assert row.verdict == "unresolved"
    assert "--bins" in row.reason


def test_run_numbers_are_counted_exactly(rng):
    label = np.arange(6000) % 2
    row = planed({"v": 1_700_000_000 + rng.binomial(3, 0.3 + 0.3 * label), "label": label}, probes="linear")
    assert row.closure.passed


def test_the_tagger_example(reference_data, capsys):
    decorrelated_tagger.main(reference_data / "pythia" / "jets.parquet")
    plain, weighted = (
        [float(cell) for cell in line.split("|")[2:-1]] for line in capsys.readouterr().out.splitlines()[2:]
    )
    assert plain[0] > weighted[0] and weighted[1] > plain[1] and weighted[3] < plain[3] / 1.5
