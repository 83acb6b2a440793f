"""A small study of each kind, on each format and each saved model, against scikit-learn's AUC.

It needs only planing and its extras, so `install_check` can run it on the lowest versions that those declare. It runs
in a folder that holds `x.onnx`, a model that returns the first of its two inputs.
"""

import functools
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import awkward as ak
import distributed
import h5py
import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import uproot
import xgboost
from sklearn.metrics import roc_auc_score

import planing

ROWS = 1500


def expect(title: str, found: float, right: float, within: float = 1e-6) -> None:
    if not abs(found - right) <= within:
        raise SystemExit(f"{title}: found {found}, where {right} is right")


def formats(frame: pd.DataFrame) -> None:
    arrays = {name: values.to_numpy() for name, values in frame.items()}
    frame.to_csv("a.csv", index=False)
    frame.to_parquet("a.parquet")
    frame.to_feather("a.feather")
    with h5py.File("a.h5", "w") as file:
        file.update(arrays)
    # The list has a field with a column's name, which is what a reader of nested fields can confuse.
    jets = ak.unflatten(ak.zip({"x": np.repeat(-arrays["x"], 2)}), np.full(ROWS, 2))
    with uproot.recreate("a.root") as file:
        file.mktree("tree", {"Jet": jets} | arrays)
        file.mkrntuple("rntuple", {"Jet": jets} | arrays)
    handler = type("Quiet", (SimpleHTTPRequestHandler,), {"log_message": lambda *_: None})
    server = HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    files = ["a.csv", "a.parquet", "a.feather", "a.h5", "a.root:tree", "a.root:rntuple"]
    sources = [*files, f"http://127.0.0.1:{server.server_port}/a.parquet", frame, pa.table(frame), arrays]
    for index, source in enumerate(sources):
        define = "v = x - Jet_x[1]" if isinstance(source, str) and "root" in source else "v = x"
        found = planing.corrupt(lambda rows: rows["v"], source, label="y", define=define, inputs="v", repeats=1)
        expect(f"source {index}", found.rows[0].score, roc_auc_score(frame.y, frame.x))


def models(frame: pd.DataFrame) -> None:
    inputs = frame[["x", "z"]]
    light = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(inputs, frame.y), 5)
    boosted = xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(inputs, frame.y), 5)
    light.save_model("light.txt")
    boosted.save_model("boosted.json")
    own = {"light.txt": light.predict(inputs), "boosted.json": boosted.inplace_predict(inputs), "x.onnx": frame.x}
    for name, scores in own.items():
        found = planing.corrupt(name, "a.parquet", label="y", scramble="z", repeats=1)
        expect(name, found.rows[0].score, roc_auc_score(frame.y, scores))


def verbs(frame: pd.DataFrame) -> None:
    plane = functools.partial(planing.plane, "a.parquet", label="y", folds=2)
    result, right = plane(by="x"), roc_auc_score(frame.y, frame.x)
    for name in result.rows[0].probes:
        expect(f"the {name} probe", result.rows[0].probes[name].auc, right, 0.04)
        expect(f"the {name} probe, planed", result.rows[-1].probes[name].auc, 0.5, 0.07)
    result.save("result.json")
    expect("a stored result", planing.load("result.json") == result, True)
    discovered = planing.discover(frame, label="y", grammar="none", candidates="z,x", variables=1)
    expect("discover", [each.expression for each in discovered.found] == ["x"], True)

    planing.run({"verb": "weights", "files": "a.root:tree", "label": "y", "by": "x", "bins": 20, "out": "w"})
    weights = uproot.open("w/a.root:tree")["planing_weight"].array(library="np")
    expect("weights", roc_auc_score(frame.y, frame.x, sample_weight=weights), 0.5, 0.03)
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        expect("Dask", plane(probes="linear", scheduler=client).rows[0].best.auc, right, 0.01)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    labels = np.arange(ROWS) % 2
    events = pd.DataFrame({"x": rng.normal(labels), "z": rng.normal(size=ROWS), "y": labels})
    for check in (formats, models, verbs):
        check(events)
