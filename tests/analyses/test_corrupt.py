import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import planing
from planing import InputError
from planing.demos import mobius
from studies.corruption_coverage import CASES, pulls


def by_name(result, role="scramble"):
    return {",".join(row.variables): row for row in result.rows if row.role == role}


def codes(result):
    return [note.code for note in result.warnings]


@pytest.fixture
def table(rng):
    return rng.normal(size=(4000, 6))


def test_the_ideal_mod_6_rule_gives_the_exact_values(rng):
    residues, mu = mobius.generate(30_000, rng)

    def rule(rows):
        return ((rows["r2"] != 0) & (rows["r3"] != 0)).astype(int)

    result = planing.corrupt(rule, residues, label=mu, **mobius.EXPERIMENTS)
    exact = [0.5147, 0.3921, 0.4007, 0.4640, 0.3627, 0.5147]
    for row, value in zip(result.rows, exact, strict=True):
        assert abs(row.score - value) < 3 * row.error < 0.01
    assert (result.rows[-1].drop, result.rows[-1].drop_error, result.rows[-1].agreement) == (0, 0, 1)
    assert result.rows[2].agreement == pytest.approx(1 - (residues["r3"] != 0).mean() / 2, abs=0.003)
    assert not result.warnings
    ranked = planing.corrupt(rule, residues, label=mu, repeats=1)
    assert ranked.minimal_set == ["r2", "r3"] and ranked.confirmation.confirmed
    assert [row.variables for row in ranked.rows[2:4]] == [["r2"], ["r3"]]


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [
        ("auc", "roc_auc_ovr"),
        ("accuracy", "accuracy"),
        ("balanced_accuracy", "balanced_accuracy"),
        ("log_loss", "neg_log_loss"),
        (metrics.matthews_corrcoef, "matthews_corrcoef"),
        ("r2", "r2"),
        ("mae", "neg_mean_absolute_error"),
        ("rmse", "neg_root_mean_squared_error"),
    ],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_agreement_with_scikit_learn(rng, metric, scoring, classes):
    table, weights = rng.normal(size=(2000, 3)), rng.uniform(0.5, 2, 2000)
    target = table @ [1.5, 0.7, 0] + rng.normal(size=2000)
    is_regression = metric in ("r2", "mae", "rmse")
    label = target if is_regression else np.digitize(target, [-0.5, 1][: classes - 1])
    model = (Ridge() if is_regression else LogisticRegression()).fit(table, label)
    result = planing.corrupt(model, table, label=label, weight=weights, metric=metric, scramble=[0, 1], repeats=3)
    scorer = metrics.get_scorer(scoring)
    assert result.rows[0].score == pytest.approx(abs(scorer(model, table, label, sample_weight=weights)), abs=1e-9)
    theirs = permutation_importance(model, table, label, scoring=scorer, sample_weight=weights, random_state=0)
    for row, drop in zip(result.rows[2:], theirs.importances_mean, strict=False):
        assert abs(row.drop - drop) < 2.5 * row.drop_error < drop


def test_the_closed_form_for_a_linear_model(rng):
    slopes, spreads = np.array([3.0, -1, 0.5, 0]), np.array([1, 2, 0.5, 1])
    table = rng.normal(size=(20_000, 4)) * spreads
    result = planing.corrupt(lambda x: x @ slopes, table, label=table @ slopes + rng.normal(size=20_000), metric="mse")
    rows = by_name(result)
    for position, exact in enumerate(2 * (slopes * spreads) ** 2):
        assert abs(rows[f"c{position}"].drop - exact) <= 3 * rows[f"c{position}"].drop_error <= 0.2 * exact
    assert not result.higher_is_better


@pytest.mark.parametrize("name", ["MSE, 30 draws", "MSE, negative weights", "MSE, groups of 4", "AUC"])
def test_intervals_cover(name):
    found = pulls(CASES[name], 100)
    for covered in (np.abs(found) < 1.96).sum(axis=0):
        assert binomtest(covered, 100, 0.95, alternative="less").pvalue > 0.01
    assert found.std(axis=0) == pytest.approx(1, abs=0.25)


def test_copies_of_an_event_count_once(table, rng):
    label = table[:, 0] + rng.normal(size=len(table))
    once, often = (
        planing.corrupt(lambda x: x[:, 0], np.tile(table, (times, 1)), label=np.tile(label, times), scramble=0)
        for times in (1, 5)
    )
    assert often.rows[0].error == pytest.approx(once.rows[0].error)
    assert often.rows[2].drop_error > 0.7 * once.rows[2].drop_error


MINIMAL = {
    "xor": (lambda x: x[:, 1] * x[:, 4], [["c1", "c4"]]),
    "three-way parity": (lambda x: x[:, 1] * x[:, 3] * x[:, 4], [["c1", "c3", "c4"]]),
    "copies that cancel": (lambda x: x[:, 1] + x[:, 2] + 5 * (x[:, 0] - x[:, 5]), [["c1", "c2"]]),
    "copies that are averaged": (lambda x: x[:, 0] + x[:, 5], [["c0", "c5"]]),
}


@pytest.mark.parametrize("name", MINIMAL)
def test_the_minimal_set(table, name):
    model, answers = MINIMAL[name]
    table[:, 5] = table[:, 0]
    result = planing.corrupt(model, table, label=model(table) > 0)
    assert result.minimal_set in answers and result.confirmation.confirmed
    assert result.rows[-1].role == "keep" and result.rows[-1].variables == result.minimal_set


def test_copies_that_stand_in_for_each_other_are_not_both_dropped(rng):
    table = rng.normal(size=(6000, 6))
    table[:, [1, 2]] = table[:, [0]]
    result = planing.corrupt(lambda x: np.median(x[:, :3], axis=1), table, label=table[:, 0] > 0)
    assert max(row.drop for row in result.rows[2:]) == 0
    assert len(result.minimal_set) == 2 and set(result.minimal_set) < {"c0", "c1", "c2"}


def test_conditional_draws_need_only_one_of_two_copies(table):
    table = table[:, :4].copy()
    table[:, 3] = table[:, 0]
    options = {"model": lambda x: x[:, 0] + x[:, 3] + 2 * x[:, 1], "data": table, "label": table[:, :2].sum(1) > 0}
    shuffled, redrawn = planing.corrupt(**options), planing.corrupt(**options, mode="conditional")
    assert "unrealistic-rows" in codes(shuffled) and by_name(shuffled)["c0"].unrealistic > 0.9
    assert by_name(shuffled)["c1"].unrealistic < 0.02
    assert by_name(redrawn)["c0"].drop < 0.001 and by_name(redrawn)["c1"].drop > 0.2
    assert redrawn.minimal_set in (["c0", "c1"], ["c1", "c3"])


def test_conditional_draws_follow_a_spread_and_a_curve(rng):
    scale = rng.uniform(0.2, 2, 8000)
    table = np.column_stack([np.sin(4 * scale) + scale * rng.normal(size=8000), scale, rng.normal(size=8000)])

    def pull(x):
        return (x[:, 0] - np.sin(4 * x[:, 1])) / x[:, 1]

    row = planing.corrupt(pull, table, label=pull(table), metric="mse", scramble=0, mode="conditional").rows[-1]
    assert row.drop == pytest.approx(2, abs=0.15)


def test_the_tolerance_is_checked_on_rows_that_the_search_did_not_use(rng):
    table = rng.normal(size=(300, 4))
    label = table @ [3, 0.4, 0.4, 0.4] + rng.normal(size=300)
    result = planing.corrupt(lambda x: x @ [3, 0.4, 0.4, 0.4], table, label=label, tolerance=0.04)
    check = result.confirmation
    assert check.searched_events + check.held_out_events == 300
    assert check.confirmed == (check.drop + 1.645 * check.drop_error <= 0.04)
    assert "c0" in result.minimal_set and len(result.minimal_set) < 4


def test_the_default_metric_stays_informative_at_1_to_300(rng):
    label = rng.random(30_000) < 1 / 301
    table = rng.normal(size=(30_000, 4)) + np.outer(label, [1.5, 0, 0, 0])
    model = LogisticRegression().fit(table, label)
    assert model.predict(table).mean() < 1e-3
    for result in (planing.corrupt(model, table, label=label), planing.corrupt(model, table)):
        assert result.rows[2].variables == ["c0"] and result.rows[2].drop > 0.25
        assert "c0" in result.minimal_set


def test_with_no_labels_the_model_is_scored_against_itself(table):
    result = planing.corrupt(lambda x: x[:, 0] > 0, table, scramble=[0, 1])
    assert result.metric == "agreement"
    assert [row.score for row in result.rows] == pytest.approx([1, 0.5, 0.5, 1], abs=0.02)
    values = planing.corrupt(lambda x: 2 * x[:, 0] + x[:, 1] + 7, table, scramble=[0, 1])
    assert values.metric == "concordance"
    assert [row.agreement for row in values.rows] == pytest.approx([1, 0, 0.2, 0.8], abs=0.02)


def test_a_model_with_no_lead_gets_a_warning_and_no_minimal_set(table):
    result = planing.corrupt(lambda x: -x[:, 0], table, label=table[:, 0] > 0)
    assert result.minimal_set is None and codes(result) == ["below-a-probe", "no-better-than-trivial"]


def test_a_loss_of_the_users_own_drops_upwards(table):
    result = planing.corrupt(lambda x: x[:, 0], table, label=table[:, 0], metric=metrics.median_absolute_error)
    assert not result.higher_is_better and result.rows[2].drop == pytest.approx(0.954, abs=0.04)
    assert result.minimal_set == ["c0"]


def rejection(truth, scores):
    false_positives, true_positives, _ = metrics.roc_curve(truth, scores)
    return 1 / np.interp(0.5, true_positives, false_positives)


@pytest.mark.parametrize(
    ("metric", "outputs", "higher_is_better", "trivial"),
    [
        (metrics.mean_squared_error, None, False, 0.25),
        (rejection, None, True, 2),
        (metrics.f1_score, "logits", True, 2 / 3),
    ],
)
def test_which_way_a_users_metric_runs(table, rng, metric, outputs, higher_is_better, trivial):
    label = table[:1000, 0] + rng.normal(size=1000) > 0.05
    shift = 0 if outputs else 0.5
    result = planing.corrupt(
        lambda x: shift + 0.3 * x[:, 0],
        table[:1000],
        label=label,
        metric=metric,
        outputs=outputs,
        scramble=0,
        repeats=1,
    )
    assert result.higher_is_better == higher_is_better and result.rows[2].drop > 2 * result.rows[2].drop_error
    assert result.rows[1].score == pytest.approx(trivial, rel=0.06)


@pytest.mark.parametrize("signed", [False, True])
def test_conditional_draws_follow_the_weights(rng, signed):
    table = np.column_stack([rng.uniform(0, 10, 12_000), rng.normal(size=12_000)])
    # An exponential spectrum, whose variance is 1, with pairs of rows that cancel.
    weights = np.exp(-table[:, 0])
    if signed:
        table[:600, 0], weights[:600] = rng.normal(4, 0.1, 600), np.tile([0.3, -0.3], 300)
    options = {"label": table[:, 0], "weight": weights, "metric": "mse", "scramble": 0, "mode": "conditional"}
    row = planing.corrupt(lambda x: x[:, 0], table, **options).rows[-1]
    assert abs(row.drop - 2) < 2.5 * row.drop_error < 0.6


def test_scores_that_stand_alone_are_ranked_by_column(table):
    label = np.digitize(table[:, 0], [-0.5, 0.5])
    scores = table[:, :1] * [-1, 0, 1] + table[:, 1:2]
    by_column = np.mean([metrics.roc_auc_score(label == k, scores[:, k]) for k in range(3)])
    alone, assumed = (
        planing.corrupt(lambda x: x[:, :1] * [-1, 0, 1] + x[:, 1:2], table, label=label, scramble=1, outputs=outputs)
        for outputs in ("scores", None)
    )
    assert alone.rows[0].score == pytest.approx(by_column)
    assert assumed.rows[0].score > 0.99 and codes(assumed) == ["assumed-logits"]


def test_one_result_whatever_the_container_row_order_or_batch_size(table, rng):
    label, order = table[:, 0] + table[:, 1] + rng.normal(size=len(table)) > 0, rng.permutation(len(table))

    def figures(data, label, **options):
        result = planing.corrupt(lambda x: np.asarray(x)[:, :2].sum(axis=1), data, label=label, **options)
        return np.array([[row.score, row.error, row.drop, row.drop_error] for row in result.rows])

    for mode in ("shuffle", "uniform"):
        expected = figures(table, label, mode=mode)
        assert expected[2, 2] > 0.1
        assert figures(pd.DataFrame(table), label, mode=mode) == pytest.approx(expected)
        assert figures(table[order], label[order], mode=mode, batch_size=700) == pytest.approx(expected)
        assert figures(table, label, mode=mode, rng=1) != pytest.approx(expected)


def test_a_model_that_changes_its_input_harms_nothing(table):
    def vandal(x):
        x *= -1
        return -np.asarray(x)[:, 0]

    for data in (table, pd.DataFrame(table)):
        before = np.array(data)
        assert planing.corrupt(vandal, data, label=before[:, 0] > 0).minimal_set == ["c0"]
        assert (np.asarray(data) == before).all()


def test_a_noisy_model_is_reported(table, rng):
    result = planing.corrupt(lambda x: x[:, 0] + rng.normal(size=len(x)), table, label=table[:, 0] > 0, scramble=1)
    assert codes(result) == ["unstable-model"]


def test_a_result_is_stored_and_drawn(table, tmp_path):
    frame = pd.DataFrame(table, columns=["[bold]", "$a_b$", "<script>", "d", "e", "f"])
    result = planing.corrupt(lambda x: x["[bold]"] + x["$a_b$"], frame, label=table[:, 0] > 0, block={"rest": "d,e,f"})
    for name in ("r.json", "r.png", "r.svg"):
        result.save(tmp_path / name)
    assert planing.load(tmp_path / "r.json") == result
    stored = json.loads((tmp_path / "r.json").read_text())
    assert (stored["kind"], stored["metric"], stored["blocks"]) == ("corrupt", "auc", {"rest": ["d", "e", "f"]})
    assert "[bold]" in str(result) and len(result.to_frame()) == len(result.rows) == 7
    assert len(result.plot().patches) == 6


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (lambda x: 1 / 0, {}, "given one float64 ndarray of shape .* ZeroDivisionError"),
        (lambda x: x[:10, 0], {}, r"the shape \(10,\) for 256 rows"),
        (lambda x: x.reshape(-1, 2, 3), {}, "the shape .* one for each class"),
        (lambda x: None, {}, "returned None"),
        (lambda x: (x[:, 0], x[:, 1]), {}, "2 things in a tuple"),
        (lambda x: np.where(x[:, 0] > 3, np.nan, 0.5), {}, "NaN or infinity on [0-9]+ rows; the first is"),
        (lambda x: np.where(x[:, 0] == x[:, 5], x[:, 0], np.nan), {}, "NaN .* with c0 corrupted"),
        (lambda x: x[:, 0], {"metric": "accuracy"}, "--outputs logits"),
        (lambda x: x[:, :2], {"metric": "log_loss"}, "--outputs logits"),
        (lambda x: x[:, 0], {"outputs": "probabilities"}, "not probabilities"),
        (lambda x: x[:, 0], {"label": np.tile(["sig", "bkg"], 2000)}, "which is which.*--classes"),
        (lambda x: x[:, :3], {"label": np.arange(4000) % 3 + 1}, "which is which"),
        (lambda x: x[:, :2], {"label": np.arange(4000) % 3}, "3 classes .* tells 2 apart"),
        (lambda x: x[:, 0] > 0, {"label": np.tile([-1, 1], 2000)}, "predicts 0, 1 and the label has -1, 1"),
        (lambda x: x[:, 0], {"label": np.ones(4000)}, "only one class"),
        (lambda x: x[:, 0], {"label": None, "metric": "auc"}, "needs the truth"),
        (lambda x: x[:, 0], {"metric": "acuracy"}, "did you mean 'accuracy'"),
        (lambda x: x[:, 0], {"metric": lambda a, b: 1.0}, "does not say which is better"),
        (lambda x: x[:, 0], {"metric": lambda a, b: b.mean(), "weight": np.arange(4000)}, "sample_weight"),
        (lambda x: x[:, :3], {}, "true or false, but the model tells 3"),
        (lambda x: x[:, 0], {"mode": "constant", "fill": [1, 2]}, "2 values for 6 inputs"),
        (lambda x: x[:, 0], {"scramble": 6}, "no input 6"),
        (lambda x: x[:, 0], {"scramble": np.ones(5, bool)}, "shape of one row"),
        (lambda x: x[:, 0], {"mode": "random"}, "choose from shuffle"),
        (lambda x: x[:, 0], {"fill": 0}, "--mode constant"),
        (lambda x: x[:, 0], {"repeats": 0}, "--repeats"),
        (lambda x: x[:, 0], {"scramble": 1, "fixed": 1}, "would change nothing"),
        (lambda x: x[:, 0], {"group": np.arange(4000) % 3}, "from 3 groups"),
        ("model.pkl", {}, "no model file"),
        ("numpy:sum", {}, "--trust"),
        (LogisticRegression, {}, "trained instance"),
        (LogisticRegression(), {}, "NotFittedError"),
        (np.zeros(3), {}, "comes before the data"),
    ],
)
def test_bad_input(table, model, options, cause):
    table[:, 5] = table[:, 0]
    with pytest.raises(InputError, match=cause):
        planing.corrupt(model, table, **{"label": table[:, 0] > 0, **options})


@pytest.mark.parametrize("mode", ["shuffle", "uniform", "constant"])
def test_a_wide_frame_gives_what_its_columns_in_a_dict_do(rng, mode):
    """A wide frame's like columns are moved together, and a dict's never are."""
    columns = {f"x{index}": rng.normal(size=400) for index in range(36)}
    columns |= {"count": rng.integers(5, size=400), "kind": rng.choice(["a", "b"], 400), "last": rng.normal(size=400)}
    label, mask = columns["x3"] + rng.normal(size=400) > 0, rng.random((400, len(columns))) < 0.2

    def model(rows):
        assert np.asarray(rows["count"]).dtype.kind == "i"
        return np.asarray(rows["x3"] + 0.1 * rows["count"] * (rows["kind"] == "a") + 0.2 * rows["last"])

    options = {"label": label, "mode": mode, "fixed": mask, "scramble": ["x3", "count,x7", "kind"], "keep": "x3"}
    packed, apart = (planing.corrupt(model, data, **options).rows for data in (pd.DataFrame(columns), columns))
    assert packed == apart and packed[2].drop > 0.1
    with pytest.raises(InputError, match="does not fit the data"):
        planing.corrupt(model, pd.DataFrame(columns), **options | {"fixed": mask[:, :36]})


def test_a_wide_pipeline_whose_function_treats_a_frame_otherwise_gets_one(rng):
    frame = pd.DataFrame(rng.normal(size=(500, 36))).add_prefix("x").mask(rng.random((500, 36)) < 0.1)
    label = frame.sum(axis=1) + rng.normal(size=500) > 0
    running_sum = FunctionTransformer(np.cumsum, kw_args={"axis": 1})
    model = make_pipeline(running_sum, SimpleImputer(), LogisticRegression(max_iter=1000)).fit(frame, label)
    clean = planing.corrupt(model, frame, label=label, scramble="x0").rows[0]
    assert clean.score == pytest.approx(metrics.roc_auc_score(label, model.decision_function(frame)))


def test_a_wide_pipeline_that_picks_columns_by_name_still_gets_them(rng):
    frame = pd.DataFrame(rng.normal(size=(500, 40))).add_prefix("x")
    label = frame.x5 + rng.normal(size=500) > 0
    by_name_only = make_pipeline(make_column_transformer(("passthrough", ["x5", "x9"])), LogisticRegression())
    for model in (by_name_only.fit(frame, label), LogisticRegression().fit(frame, label)):
        clean, _, first, *_ = planing.corrupt(model, frame[frame.columns[::-1]], label=label).rows
        assert clean.score == pytest.approx(metrics.roc_auc_score(label, model.decision_function(frame)))
        assert first.variables == ["x5"]
