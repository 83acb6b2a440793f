import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from sklearn.linear_model import LogisticRegression

import planing
from planing import InputError

ALONE = ndtr(2**-0.5)


@pytest.fixture
def frame(rng):
    label = rng.integers(2, size=24_000)
    return pd.DataFrame({"a": rng.normal(label), "b": rng.normal(label), "label": label})


def planed(frame, model, **options):
    return planing.plane(frame, label="label", by="a", probes="linear", folds=2, model=model, **options).rows[-1]


def test_a_model_that_leaves_information_unused(frame):
    row = planed(frame, LogisticRegression().fit(frame[["a"]][:500], frame.label[:500]))
    assert (row.verdict, row.probes["model"].verdict) == ("remains", "explained")
    assert row.probes["model"].auc == pytest.approx(0.5, abs=0.005)
    assert row.unused.value == pytest.approx(ALONE - 0.5, abs=0.015)


def test_what_a_score_holds_is_not_called_unused_because_the_planed_variable_hides_it(frame):
    row = planed(frame, lambda x: 3 * x["a"] + x["b"])
    own = row.probes["model"]
    assert own.verdict == "remains" and own.auc < 0.62
    assert own.held.value == pytest.approx(ALONE, abs=0.015)
    assert abs(row.unused.value) < 0.005


def test_a_score_that_turns_backwards_is_not_explained(frame):
    own = planed(frame, lambda x: x["a"] - 0.3 * x["b"]).probes["model"]
    assert own.auc < 0.45 and own.verdict == "remains" and "backwards" in own.reason


def test_three_classes(rng):
    label = rng.integers(3, size=45_000)
    frame = pd.DataFrame(
        {"a": rng.normal(label / 3), "b": rng.normal(label == 2), "label": np.array(list("xyz"))[label]}
    )
    model = LogisticRegression().fit(frame[["a"]][:2000], frame.label[:2000])
    row = planed(frame, model)
    assert (row.verdict, row.probes["model"].verdict, len(row.probes["model"].pairs)) == ("remains", "explained", 3)
    with pytest.raises(InputError, match="which is which"):
        planed(frame, lambda x: model.predict_proba(x[["a"]]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": lambda x: x["a"], "score": "b"}, "leave one out"),
        ({"model": lambda x: -x["a"]}, "backwards"),
        ({"model": lambda x: x["a"], "model_inputs": "b"}, "KeyError.*\n.*--model-inputs"),
        ({"classes": "0,1"}, "give it with --model"),
    ],
)
def test_bad_input(events, no_training, options, cause):
    with pytest.raises(InputError, match=cause):
        planing.plane(events, label="label", by="a", **options)


@pytest.mark.parametrize("form", ["dict", "dict with the label", "classes", "array"])
def test_it_takes_what_corrupt_takes(rng, form):
    label = np.arange(800) % 2
    arrays = {"x": rng.normal(label[:, None, None] * [[1, 0], [0, 0]]), "shift": rng.normal(size=(800, 1))}
    data, given = {
        "dict": (arrays, np.eye(2)[label]),
        "dict with the label": (arrays | {"y": label}, "y"),
        "classes": ({str(k): {name: each[label == k] for name, each in arrays.items()} for k in (0, 1)}, None),
        "array": (arrays["x"], label),
    }[form]
    sizes = set()

    def encode(batch):
        sizes.add(len(images := batch if form == "array" else batch["x"]))
        return images[:, 0]

    options = {"probes": "linear", "folds": 2, "method": "histogram", "fit_events": 700, "batch_size": 100}
    by = "c0" if form == "array" else "x[0,0]"
    rows = planing.plane(data, label=given, by=by, model=lambda x: x[:, 0], encode=encode, **options).rows
    assert rows[0].frozen.auc == pytest.approx(ALONE, abs=0.05) == rows[0].probes["linear"].auc
    assert rows[-1].frozen.auc < 0.56 and max(sizes) == 100
