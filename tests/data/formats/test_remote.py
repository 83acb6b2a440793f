import json
import pickle
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import h5py
import numpy as np
import pandas as pd
import pytest
import uproot

import planing
from planing import InputError
from planing.data.loading import Events, Request

ROWS = 20_000
FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 24))).add_prefix("x").assign(event=range(ROWS))
IN_PARTS, WHOLE = ["a.parquet", "a.root", "a.h5", "a.feather"], ["a.csv.gz", "a.npz"]


class Handler(BaseHTTPRequestHandler):
    """Enough of HTTP for a web server, and for S3 with the bucket in the path."""

    protocol_version = "HTTP/1.1"

    def do_HEAD(self):
        path = self.server.folder / self.path.partition("?")[0].rpartition("/")[2]
        self.server.last = self.path
        content = path.read_bytes() if path.is_file() else b""
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "") if self.server.has_ranges else None
        self.send_response(404 if not content else 206 if asked else 200)
        if asked:
            start, stop = int(asked[1]), min(int(asked[2]) + 1, len(content))
            self.send_header("Content-Range", f"bytes {start}-{stop - 1}/{len(content)}")
            content = content[start:stop]
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        if self.server.sent + len(content) > self.server.drops_after:
            content, self.close_connection = content[: len(content) // 2], True
        self.server.sent += len(content)
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    arrays = {name: values.to_numpy() for name, values in FRAME.items()}
    FRAME.to_parquet(folder / "a.parquet")
    FRAME.to_feather(folder / "a.feather")
    FRAME[["x1", "x2", "event"]].to_csv(folder / "a.csv.gz", index=False)
    np.savez(folder / "a.npz", **arrays)
    with uproot.recreate(folder / "a.root", compression=None) as file:
        file.mktree("Events", arrays)
    with h5py.File(folder / "a.h5", "w") as file:
        file.update(arrays)
    return folder


@pytest.fixture
def server(folder, monkeypatch):
    monkeypatch.setitem(fsspec.config.conf, "http", {"retry_wait": 0})
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(folder=folder, sent=0, has_ranges=True, drops_after=np.inf, handle_error=lambda *_: None)
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def read(address):
    return Events(address, Request(inputs="x1"), one_table=True).reader


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("name", IN_PARTS + WHOLE)
def test_a_remote_file_is_the_same_file(server, name, has_ranges):
    server.has_ranges = has_ranges
    assert np.array_equal(read(f"{server.url}/{name}").column("x1"), FRAME.x1)
    if has_ranges:
        assert server.sent < (server.folder / name).stat().st_size * (0.3 if name in IN_PARTS else 1.4)


@pytest.mark.parametrize("name", IN_PARTS + WHOLE)
def test_a_dropped_connection_stops_the_study(server, name):
    server.drops_after = 200_000
    with pytest.raises(InputError, match=f"cannot read .*{name}.* try again"):
        read(f"{server.url}/{name}").column("x1")


def test_a_column_that_nobody_asked_for_must_still_arrive(server):
    reader = read(f"{server.url}/a.parquet")
    server.drops_after = 0
    with pytest.raises(InputError, match="try again"):
        reader.stored("x7")


@pytest.mark.parametrize(("address", "cause"), [("{}/b.root", "404"), ("ftp://127.0.0.1/a.root", "only https://")])
def test_a_wrong_address(server, address, cause):
    with pytest.raises(InputError, match=cause):
        read(address.format(server.url))


def test_windows_are_read_on_any_machine(server):
    (origin,) = Events(f"{server.url}/a.root:Events", Request(inputs="x1"), one_table=True).origins()
    assert np.array_equal(pickle.loads(pickle.dumps(origin)).open().window(5, 9).read("x2"), FRAME.x2[5:9])


def test_a_query_is_sent_as_it_is_and_never_logged(server, caplog):
    server.drops_after = 200_000
    with pytest.raises(InputError, match="try again") as stop:
        read(f"{server.url}/a.root:Events?until=00:00&hmac=a%2Fsesame").column("x1")
    assert server.last.endswith("/a.root?until=00:00&hmac=a%2Fsesame")
    assert "retrying" in caplog.text and "sesame" not in caplog.text + str(stop.value)


def test_s3(server, monkeypatch):
    keys = {"ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "EC2_METADATA_DISABLED": "true"}
    for name, value in (keys | {"ENDPOINT_URL": server.url}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    for name in ("a.parquet", "a.root"):
        assert np.array_equal(read(f"s3://bucket/{name}").column("x1"), FRAME.x1)


def test_a_result_keeps_no_secret_and_a_study_needs_trust(server, tmp_path):
    address = f"{server.url}/a.parquet?version=2&authz=a%2Fb:sesame".replace("//", "//me:sesame@")
    result = planing.corrupt(lambda x: x["x1"], address, inputs="x1", label="x2 > 0", repeats=1)
    assert "version=2" in result.reproduce and "sesame" not in json.dumps(result.to_dict())

    server.sent = 0
    for keys in (f'files = "{address}"', f'files = "a.csv"\nfriend = ["a={address}"]'):
        (tmp_path / "study.toml").write_text(f'verb = "inspect"\n{keys}')
        with pytest.raises(InputError, match="--trust"):
            planing.run(tmp_path / "study.toml")
    assert not server.sent
    assert planing.run({"verb": "inspect", "files": address}, trust=True).rows == ROWS
