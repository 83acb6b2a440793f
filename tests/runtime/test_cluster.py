"""A real scheduler, and workers in processes of their own, on loopback."""

import os
import signal
import socket
import time
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_worker
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression

import planing
from planing.analyses.weights import write_weights
from planing.runtime.graph import Job
from planing.runtime.jobs import run, working

QUICK = {"label": "label", "method": "histogram", "folds": 2}


def test_a_cluster_gives_the_local_results(events, tmp_path, monkeypatch):
    """One test, since starting the workers is most of its time."""
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(**settings, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster,
        closing(Client(cluster, set_as_default=False)) as client,
    ):
        monkeypatch.chdir(tmp_path)
        pd.DataFrame(events).to_parquet("events.parquet")
        _check_the_verbs(client, events)
        _check_that_data_goes_once(client)
        _check_that_a_killed_worker_changes_nothing(client, events, tmp_path)
        names = client.run(lambda dask_worker: list(dask_worker.plugins))
        assert not [name for own in names.values() for name in own if name.startswith("planing")]


def _check_the_verbs(client, events):
    options = {"by": "a", "each": "b", "probes": "linear,trees", "fit_events": 1000, **QUICK}
    local = planing.plane("events.parquet", **options)
    assert local.rows[-2].verdict == "remains"
    assert planing.plane("events.parquet", scheduler=client.scheduler.address, **options) == local

    options = {"label": "label", "grammar": "none", "candidates": "a", "fit_events": 1500, "cache": False}
    local = planing.discover("events.parquet", **options)
    assert local.found and planing.discover("events.parquet", scheduler=client, **options) == local

    X = np.column_stack([events[name] for name in "abc"]).astype(np.float32)
    fitted = LogisticRegression().fit(X, events["label"])
    for model in (fitted, to_onnx(fitted, X[:1]), lambda rows: rows[:, 0]):
        local = planing.corrupt(model, X, label=events["label"], repeats=1)
        assert local.rows[2].drop > 0.05
        assert planing.corrupt(model, X, label=events["label"], repeats=1, scheduler=client) == local

    for out, scheduler in (("here", None), ("there", client)):
        write_weights("events.parquet", out, by="a", fit_events=1000, scheduler=scheduler, **QUICK)
    pd.testing.assert_frame_equal(pd.read_parquet("here/events.parquet"), pd.read_parquet("there/events.parquet"))


def _check_that_data_goes_once(client):
    def address_on_worker(arguments, earlier=None):
        time.sleep(0.02)
        return (
            get_worker().address,
            arguments[1].ctypes.data,
            arguments[1],
            earlier is None or earlier[2] is arguments[1],
        )

    data = np.arange(100_000)
    with working(cache=False, scheduler=client):
        jobs = [Job(address_on_worker, (index, data), Job(address_on_worker, (0, data))) for index in range(8)]
        found = run(jobs) + run([Job(address_on_worker, (0, data))])
    assert len({each[0] for each in found}) == len({each[:2] for each in found}) == 2
    assert all(each[2] is data and each[3] for each in found)


def _check_that_a_killed_worker_changes_nothing(client, events, folder):
    class Fatal(LogisticRegression):
        """Ends its own process in the third fit."""

        def fit(self, X, y, sample_weight=None):
            with (folder / "fits").open("a") as fits:
                fits.write("x")
                fits.flush()
                if fits.tell() == 3:
                    os.kill(os.getpid(), signal.SIGKILL)
            return super().fit(X, y, sample_weight)

    workers = set(client.run(os.getpid).values())
    survived = planing.plane(events, by="a", probes={"own": Fatal()}, scheduler=client, **QUICK)
    assert not workers <= set(client.run(os.getpid).values())
    assert survived.rows == planing.plane(events, by="a", probes={"own": LogisticRegression()}, **QUICK).rows


def test_an_address_that_nothing_answers_at(events, monkeypatch):
    monkeypatch.setattr("planing.runtime.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(planing.InputError, match="no Dask scheduler answers"):
            planing.plane(events, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}", label="label")
