"""Each library's real models, as objects and as files."""

import copy

import joblib
import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

import planing
from planing import InputError

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore:.*gblinear. is deprecated", "ignore:.*enable_iterative_imputer"
)


@pytest.fixture
def frame(rng):
    """Only `jet pt` and `kind` matter."""
    frame = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["noise", "jet pt", "other"])
    frame["kind"] = pd.Categorical(rng.choice(["mu", "e", "tau"], 2000), ["tau", "mu", "e"])
    frame["y"] = (2 * frame["jet pt"] + 3 * (frame.kind == "e") + rng.normal(size=2000) > 1).astype(int)
    return frame


@pytest.fixture
def saved(frame, tmp_path):
    """With the columns in another order, and one more."""
    frame.assign(event=range(2000))[["y", "kind", "other", "event", "jet pt", "noise"]].to_csv(
        tmp_path / "test.csv", index=False
    )
    return tmp_path / "test.csv"


@pytest.fixture
def table(rng):
    """Only the second column matters."""
    table = rng.normal(size=(1500, 4))
    return table, (table[:, 1] + 0.3 * rng.normal(size=1500) > 0).astype(int)


def check(result, auc, minimal_set):
    assert result.rows[0].score == pytest.approx(auc, abs=1e-5) and auc > 0.9
    assert sorted(result.minimal_set) == minimal_set


def test_a_pipeline_gets_its_columns_by_name(frame, saved, tmp_path):
    inputs = frame.drop(columns="y")
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=StandardScaler())
    model = make_pipeline(columns, LogisticRegression()).fit(inputs, frame.y)
    auc = roc_auc_score(frame.y, model.decision_function(inputs))
    joblib.dump(model, tmp_path / "model.joblib")
    with pytest.raises(InputError, match="can run any code in it; add --trust"):
        planing.corrupt(tmp_path / "model.joblib", saved, label="y")
    for given, data in ((model, frame[frame.columns[::-1]]), (tmp_path / "model.joblib", saved)):
        check(planing.corrupt(given, data, label="y", trust=True), auc, ["jet pt", "kind"])
    with pytest.raises(InputError, match=r"takes 'noise', which .* lacks .*did you mean 'Noise'"):
        planing.corrupt(model, frame.rename(columns={"noise": "Noise"}), label="y")
    with pytest.raises(InputError, match="'y' is not an input"):
        planing.corrupt(model, frame, label="y", scramble="y")


def test_an_estimator_gets_the_container_that_it_was_trained_on(table):
    inputs, label = table
    named = pd.DataFrame(inputs, columns=list("abcd"))
    # This scaler writes into its input.
    on_array = make_pipeline(StandardScaler(copy=False), LinearSVC()).fit(inputs * 1, label)
    on_frame = LogisticRegression().fit(named, label)
    auc = roc_auc_score(label, on_array.decision_function(inputs * 1))
    check(planing.corrupt(on_array, inputs, label=label), auc, ["c1"])
    check(planing.corrupt(on_array, named, label=label), auc, ["b"])
    check(
        planing.corrupt(on_frame, inputs, label=label), roc_auc_score(label, on_frame.decision_function(named)), ["b"]
    )
    with pytest.raises(InputError, match="takes 4 inputs, but there are 3"):
        planing.corrupt(on_array, inputs[:, :3], label=label)
    regression = planing.corrupt(LinearRegression().fit(inputs, inputs[:, 2]), inputs, label=inputs[:, 2])
    assert (regression.metric, regression.minimal_set) == ("r2", ["c2"])


def test_experiments_side_by_side_give_what_they_give_in_turn(rng):
    inputs = rng.normal(size=(8000, 5))
    label = inputs[:, 0] + inputs[:, 1] + rng.normal(size=8000) > 0
    model = LogisticRegression().fit(inputs, label)
    shared, in_turn = (planing.corrupt(given, inputs, label=label) for given in (model, model.decision_function))
    assert shared.rows[2].drop > 0.1 and shared.minimal_set == in_turn.minimal_set == ["c0", "c1"]
    assert [(row.drop, row.drop_error) for row in shared.rows] == [(row.drop, row.drop_error) for row in in_turn.rows]


def test_class_order(table):
    inputs, label = table
    words, files = np.array(["zeta", "alpha"])[label], {"sig": inputs[label == 1], "bkg": inputs[label == 0]}
    model = LogisticRegression().fit(inputs, label)
    auc = roc_auc_score(label, model.decision_function(inputs))
    check(planing.corrupt(LogisticRegression().fit(inputs, words), inputs, label=words), auc, ["c1"])
    with pytest.raises(InputError, match="the model's classes are 0, 1 and the label's are bkg, sig"):
        planing.corrupt(model, files)
    check(planing.corrupt(model, files, classes="bkg,sig"), auc, ["c1"])
    by_labels = planing.corrupt(model, files, classes=["bkg", "sig"], metric="accuracy", scramble=1)
    assert by_labels.rows[0].score == pytest.approx(model.score(inputs, label))


@pytest.mark.parametrize("library", ["lightgbm", "xgboost.json", "xgboost.ubj"])
def test_boosters_with_categories(frame, saved, tmp_path, library):
    inputs, path = frame.drop(columns="y"), tmp_path / f"model.{library}"
    if library == "lightgbm":
        model = lightgbm.LGBMClassifier(n_estimators=20, num_leaves=6, verbose=-1, n_jobs=1).fit(inputs, frame.y)
        booster = model.booster_
    else:
        model = xgboost.XGBClassifier(n_estimators=20, max_depth=3, enable_categorical=True, n_jobs=1)
        booster = model.fit(inputs, frame.y).get_booster()
    booster.save_model(path)
    auc = roc_auc_score(frame.y, model.predict_proba(inputs)[:, 1])
    for given, data in ((model, frame), (booster, frame), (path, saved)):
        check(planing.corrupt(given, data, label="y", repeats=1), auc, ["jet pt", "kind"])
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match=r"cut short|cannot load"):
        planing.corrupt(path, saved, label="y")


@pytest.mark.parametrize("kind", [lightgbm.LGBMClassifier, xgboost.XGBClassifier])
def test_boosters_on_arrays_with_three_classes(table, kind):
    inputs, label = table[0], np.digitize(table[0][:, 1], [-0.5, 0.5])
    options = {"verbose": -1} if kind is lightgbm.LGBMClassifier else {}
    model = kind(n_estimators=5, n_jobs=1, **options).fit(inputs, label)
    for given in (model, getattr(model, "booster_", None) or model.get_booster()):
        result = planing.corrupt(given, inputs, label=label, metric="accuracy", repeats=1)
        assert result.rows[0].score > 0.99 and result.minimal_set == ["c1"]


@pytest.mark.parametrize("options", [{"objective": "binary:logitraw", "max_depth": 2}, {"booster": "gblinear"}])
def test_xgboosts_other_kinds(table, options):
    inputs, label = table
    model = xgboost.XGBClassifier(n_estimators=5, n_jobs=1, **options).fit(inputs, label)
    for given in (model, model.get_booster()):
        check(
            planing.corrupt(given, inputs, label=label), roc_auc_score(label, model.predict_proba(inputs)[:, 1]), ["c1"]
        )


def torch_model(dtype=torch.float32):
    model = torch.nn.Sequential(torch.nn.BatchNorm1d(4), torch.nn.Dropout(0.5), torch.nn.Linear(4, 1))
    with torch.no_grad():
        model[2].weight[:] = torch.tensor([0.0, 3, 0, 0])
        model[2].bias[:] = 0
    return model.to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, torch.tensor])
def test_a_torch_module_is_left_as_it_was_found(table, dtype, container):
    (inputs, label), model = table, torch_model(dtype)
    model[1].eval()
    before = copy.deepcopy(model.state_dict())
    result = planing.corrupt(model, container(inputs), label=torch.tensor(label))
    check(result, roc_auc_score(label, inputs[:, 1]), ["c1"])
    assert not result.warnings
    assert [module.training for module in model.modules()] == [True, True, False, True]
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())
    assert all(parameter.requires_grad and parameter.grad is None for parameter in model.parameters())


def test_torch_takes_whole_numbers_as_tokens_or_as_measurements(rng):
    tokens = rng.integers(4, size=(500, 4)).astype(np.int16)
    lookup = torch.nn.Sequential(torch.nn.Embedding.from_pretrained(torch.arange(4.0)[:, None]), torch.nn.Flatten())
    for model in (torch_model(), torch.nn.Sequential(lookup, torch_model())):
        assert planing.corrupt(model, tokens, label=tokens[:, 1] > 1).minimal_set == ["c1"]
    with pytest.raises(InputError, match=r"Tensor of shape \(256, 3\) and failed: RuntimeError"):
        planing.corrupt(torch_model(), tokens[:, :3] * 1.0, label=tokens[:, 1] > 1)


def test_logits_are_cut_at_zero_when_the_user_says_that_they_are_logits(table, tmp_path):
    inputs, label = table
    torch.save(torch_model(), tmp_path / "model.pt")
    result = planing.corrupt(
        tmp_path / "model.pt", inputs, label=label, metric="accuracy", outputs="logits", trust=True
    )
    assert result.rows[0].score == accuracy_score(label, inputs[:, 1] > 0)
    torch.save(torch_model().state_dict(), tmp_path / "model.pt")
    with pytest.raises(InputError, match="its weights alone"):
        planing.corrupt(tmp_path / "model.pt", inputs, label=label, trust=True)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_keras(table, tmp_path):
    import keras

    inputs, label = table
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dropout(0.5), keras.layers.Dense(2, "softmax")])
    model.set_weights([np.array([[0, 0], [-1, 1], [0, 0], [0, 0]]), np.zeros(2)])
    model.save(tmp_path / "model.keras")
    for given in (model, tmp_path / "model.keras"):
        result = planing.corrupt(given, pd.DataFrame(inputs), label=np.eye(2)[label], trust=True)
        check(result, roc_auc_score(label, inputs[:, 1]), ["c1"])
        assert result.outputs == "probabilities"
    left, right = keras.Input((2,), name="left"), keras.Input((2,), name="right")
    forked = keras.Model({"left": left, "right": right}, model(keras.layers.Concatenate()([left, right])))
    data = {"right": inputs[:, 2:], "left": inputs[:, :2]}
    assert planing.corrupt(forked, data, label=label).minimal_set == ["left[1]"]


@pytest.mark.parametrize("zipmap", [True, False])
def test_onnx_from_scikit_learn(frame, saved, tmp_path, zipmap):
    from skl2onnx import to_onnx

    frame = frame.rename(columns={"jet pt": "pt"}).astype({"kind": object})
    inputs, words = frame[["pt", "kind", "noise"]], np.array(["bkg", "a sig"])[frame.y]
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), (StandardScaler(), ["pt", "noise"]))
    model = make_pipeline(columns, LogisticRegression()).fit(inputs, words)
    exported = to_onnx(model, inputs[:1].astype({"pt": np.float32, "noise": np.float32}), options={"zipmap": zipmap})
    (tmp_path / "model.onnx").write_bytes(exported.SerializeToString())
    auc = roc_auc_score(frame.y, model.predict_proba(inputs)[:, 0])
    for given in (tmp_path / "model.onnx", exported, onnxruntime.InferenceSession(tmp_path / "model.onnx")):
        check(planing.corrupt(given, frame, label=words, repeats=1), auc, ["kind", "pt"])
    from_file = planing.corrupt(
        tmp_path / "model.onnx", saved, define={"pt": 'col("jet pt")'}, label=words, metric="accuracy", scramble="pt"
    )
    assert from_file.rows[0].score == pytest.approx(model.score(inputs, words))


def test_onnx_scores_follow_the_models_own_labels(table):
    from skl2onnx import to_onnx

    inputs, label = table
    model = SVC().fit(inputs, label)
    result = planing.corrupt(to_onnx(model, inputs[:1].astype(np.float32)), inputs, label=label, scramble=1, repeats=1)
    assert result.rows[0].score == pytest.approx(roc_auc_score(label, model.decision_function(inputs)), abs=1e-4)


@pytest.mark.filterwarnings("ignore")
def test_onnx_with_a_fixed_batch_length(table, tmp_path):
    inputs, label = table
    torch.onnx.export(torch_model().eval(), (torch.zeros(64, 4),), tmp_path / "model.onnx", dynamo=False)
    check(planing.corrupt(tmp_path / "model.onnx", inputs, label=label), roc_auc_score(label, inputs[:, 1]), ["c1"])
    (tmp_path / "model.onnx").write_text("not a model")
    with pytest.raises(InputError, match="cannot load"):
        planing.corrupt(tmp_path / "model.onnx", inputs, label=label)
