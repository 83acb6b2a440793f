"""Networks in the forms that they are handed on in."""

import os
import pickle
import sys

import jax
import numpy as np
import onnx
import pandas as pd
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from sklearn.metrics import roc_auc_score

import planing
from planing.models import loading
from planing.models.precision import as_on_this_machine

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning", "ignore::UserWarning")

SLOPES = np.array([[2.0], [-1.0]], np.float32)


@pytest.fixture
def table(rng):
    return rng.normal(size=(101, 2))


def check(model, data, table, **options):
    label = table[:, 0] > 0
    result = planing.corrupt(model, data, label=label, scramble=0, repeats=1, trust=True, **options)
    assert result.rows[0].score == pytest.approx(roc_auc_score(label, table @ SLOPES))


def linear(dtype=torch.float32):
    module = torch.nn.Linear(2, 1, bias=False)
    module.weight.data = torch.tensor(SLOPES.T)
    return module.to(dtype).eval()


@pytest.mark.parametrize(("dtype", "given"), [(torch.float32, np.float64), (torch.float64, np.float32)])
def test_frozen_torchscript(table, tmp_path, dtype, given):
    script, freeze = (pytest.importorskip(f"torch.jit._{name}") for name in ("script", "freeze"))
    frozen = freeze.freeze(script.script(linear(dtype)))
    frozen.save(tmp_path / "model.pt")
    for model in (frozen, tmp_path / "model.pt"):
        check(model, table.astype(given), table)


def test_exported_programs_take_only_some_numbers_of_rows(table, tmp_path):
    example = (torch.zeros(8, 2),)
    torch.export.save(torch.export.export(linear(), example), tmp_path / "model.pt2")
    check(tmp_path / "model.pt2", table, table)
    check(torch.export.export(linear(), example, dynamic_shapes=[{0: torch.export.Dim("rows", max=30)}]), table, table)


def test_keras_inputs_go_by_their_keys(table):
    import keras

    slots = {"pt": keras.Input((1,)), "mass": keras.Input((1,))}
    model = keras.Model(slots, 2 * slots["pt"] - slots["mass"])
    arrays = {"mass": table[:, 1:], "other": table, "pt": table[:, :1]}
    for data in (arrays, pd.DataFrame({"mass": table[:, 1], "pt": table[:, 0]})):
        check(model, data, table)


@pytest.mark.parametrize(("configured", "chosen"), [("an_absent_library", "jax"), ("torch", None)])
def test_keras_is_given_a_backend_only_if_its_own_is_not_installed(monkeypatch, tmp_path, configured, chosen):
    monkeypatch.delitem(sys.modules, "keras", raising=False)
    monkeypatch.delenv("KERAS_BACKEND")
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    (tmp_path / "keras.json").write_text(f'{{"backend": "{configured}"}}')
    (tmp_path / "model.py").write_text("import os\nbackend = os.environ.get('KERAS_BACKEND')")
    assert loading.as_function(f"{tmp_path}/model.py:backend", trust=True) == chosen
    assert "KERAS_BACKEND" not in os.environ


def test_onnx_weights_in_a_file_of_their_own_travel_with_the_model(table, tmp_path):
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, size])] for name, size in (("x", 2), ("y", 1))
    ]
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "slopes"], ["y"])],
        "graph",
        *ends,
        [numpy_helper.from_array(SLOPES, "slopes")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="w" * 130, size_threshold=0)
    sent = pickle.dumps(loading.as_model(tmp_path / "model.onnx", trust=False))
    (tmp_path / ("w" * 130)).unlink()
    check(pickle.loads(sent).wrapped, table, table)


def test_jaxs_64_bit_mode_is_neither_a_hindrance_nor_turned_off(events):
    def model(table):
        return (jax.numpy.asarray(table["a"]) + offset) - offset

    options = {"label": "label", "probes": "deep", "folds": 2, "inputs": "a"}
    usual = planing.plane(events, **options)
    jax.config.update("jax_enable_x64", True)
    try:
        offset = jax.numpy.asarray(1e9 + 0.5)
        result = planing.plane(events, model=model, **options)
        sent = pickle.dumps(as_on_this_machine(lambda _: offset - 1e9))
    finally:
        jax.config.update("jax_enable_x64", False)
    assert result.rows[0].probes["deep"].auc == usual.rows[0].probes["deep"].auc
    assert result.rows[0].frozen.auc == pytest.approx(roc_auc_score(events["label"], events["a"]), abs=0.002)
    assert float(pickle.loads(sent)(None)) == 0.5
