import json
import sys
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import pytest
import uproot
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import planing
from planing import InputError
from planing.analyses.study_file import _TYPES
from planing.data.loading import Events, Request

STUDY = """
verb = "plane"
by = [["d", "c"]]
probes = "linear"
method = "histogram"
folds = 2
seed = 3
out = "result.json"

[define]
d = "a + b"

[files]
sig = "sig.csv"
bkg = [{source = "bkg*.parquet", name = "rest", cross-section = 5, friend = "scores.csv"}]
"""


@pytest.fixture
def folder(events, tmp_path, monkeypatch):
    folder = tmp_path / "study [1]"
    folder.mkdir()
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(events)
    frame[frame.label == 1].drop(columns="label").to_csv(folder / "sig.csv", index=False)
    frame[frame.label == 0][["a", "b"]].to_parquet(folder / "bkg1.parquet", index=False)
    frame[frame.label == 0][["c"]].to_csv(folder / "scores.csv", index=False)
    (folder / "tagger.py").write_text("def score(x):\n    return x['a']\n")
    (folder / "study.toml").write_text(STUDY)
    return folder


def test_a_study_file_is_the_same_call_and_its_result_runs_again(folder, monkeypatch):
    result = planing.run(folder / "study.toml")
    rest = planing.Process(folder / "bkg1.parquet", name="rest", cross_section=5, friend=folder / "scores.csv")
    options = {"define": {"d": "a + b"}, "by": ("d", "c"), "probes": "linear", "method": "histogram", "folds": 2}
    assert result == planing.plane({"sig": folder / "sig.csv", "bkg": rest}, rng=3, **options)
    assert result.rows[-1].variables == ["d", "c"] and result == planing.load(folder / "result.json")
    with pytest.raises(InputError, match="is an input"):
        result.save(folder / "scores.csv")
    assert planing.run(result, seed=4).options["seed"] == 4
    assert planing.run(folder / "result.json") == planing.run(result) == result
    pd.read_csv(folder / "sig.csv")[1:].to_csv(folder / "sig.csv", index=False)
    assert planing.run(folder / "result.json").warnings[0].code == "data-changed"


def test_a_result_runs_again_from_elsewhere_or_after_a_move(folder, monkeypatch):
    monkeypatch.chdir(folder)
    result = planing.run("study.toml")
    monkeypatch.chdir(folder.parent)
    assert planing.run(folder / "result.json").rows == result.rows
    assert planing.run(folder.rename(folder.parent / "moved") / "result.json").rows == result.rows


def test_what_was_in_memory_is_asked_for(events):
    def model(x):
        return x["a"]

    result = planing.corrupt(model, events, label="label", keep=("a", "b"), rng=None)
    with pytest.raises(InputError, match="had its data, model in memory"):
        planing.run(result)
    assert planing.run(result, data=events, model=model) == result


def test_the_other_verbs(folder):
    shared = 'files = ["sig.csv", "bkg=bkg1.parquet"]\n'
    (folder / "w.toml").write_text(shared + 'verb = "weights"\nby = "a"\nout = "weighted"\nformat = "root"\nbins = 5')
    assert planing.run(folder / "w.toml").closure and (folder / "weighted" / "sig.root").exists()
    (folder / "c.toml").write_text(
        shared + 'verb = "corrupt"\nmodel = "tagger:score"\ninputs = "a,b"\nclasses = "bkg,sig"'
    )
    with pytest.raises(InputError, match="--trust"):
        planing.run(folder / "c.toml")
    assert planing.run(folder / "c.toml", trust=True).minimal_set == ["a"]


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("folds", "flods", "unknown key 'flods'; did you mean 'folds'"),
        ("folds = 2", 'folds = "2"', "folds must be a whole number"),
        ("folds = 2", "trust = true", "cannot grant itself trust"),
        ("folds = 2", 'mode = "uniform"', "plane takes no 'mode'"),
        ('verb = "plane"', "", "does not say what to do"),
        ('"result.json"', '"study.toml"', "is an input"),
        ('"result.json"', '"nowhere/r.json"', "cannot write in"),
        ("cross-section", "xsec", "check its 'xsec'"),
        ("[define]", "[define", "cannot read .* line"),
        ("folds = 2", "each = " + "[" * 5000, "cannot read"),
        ("folds = 2", "#" * 2**20, "over the limit"),
    ],
    ids=range(11),
)
def test_faults_are_named(folder, no_training, before, after, cause):
    (folder / "study.toml").write_text(STUDY.replace(before, after))
    with pytest.raises(InputError, match=cause):
        planing.run(folder / "study.toml")


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ('"../new.json"', "only write inside its own folder"),
        ('"link/new.json"', "only write inside its own folder"),
        ('["new.json", "~/new.json"]', "only write inside its own folder"),
        ('"thesis.tex"', "not an earlier output"),
    ],
)
def test_a_study_writes_only_its_own_files(folder, no_training, out, cause):
    (folder / "link").symlink_to(folder.parent)
    (folder / "thesis.tex").write_text("years of work")
    (folder / "study.toml").write_text(STUDY.replace('"result.json"', out))
    with pytest.raises(InputError, match=cause):
        planing.run(folder / "study.toml", trust=True)


def test_a_stated_folder_does_not_move_the_outputs_and_the_user_can(folder):
    sent = folder.parent / "sent"
    sent.mkdir()
    study = {"verb": "inspect", "folder": str(folder), "files": "sig.csv", "out": "seen.txt"}
    (sent / "r.json").write_text(json.dumps({"study": study}))
    for _ in range(2):
        planing.run(sent / "r.json")
    assert (sent / "seen.txt").exists() and not (folder / "seen.txt").exists()
    (sent / "seen.txt").write_text("my remarks")
    with pytest.raises(InputError, match="has been changed"):
        planing.run(sent / "r.json")
    planing.run(sent / "r.json", out=str(folder / "seen.txt"))
    assert (sent / "seen.txt").read_text() == "my remarks" and (folder / "seen.txt").exists()


MARK = "marked_payload"
HOSTILE = st.lists(
    st.sampled_from(
        [
            f"__import__('os').system('{MARK}')",
            f"{MARK}:run",
            f"'); COPY (SELECT 1) TO '{MARK}'; --",
            f"{{{MARK}}}",
            "'",
            '"',
            "?",
            "$1",
            "a",
            ".",
            "__class__",
            "(",
            ")",
            "[0]",
            "lambda:",
            "*",
            "=",
            "/",
            "\\",
            "%s",
            "é",
            ":",
        ]
    ),
    min_size=1,
    max_size=4,
).map("".join)
_watching = []


def _audit(event, arguments):
    is_code = event in ("exec", "import", "os.system", "subprocess.Popen", "pickle.find_class")
    if (
        _watching
        and is_code
        and MARK in repr((arguments, getattr(arguments[0], "co_consts", ""), getattr(arguments[0], "co_names", "")))
    ):
        _watching.append(event)


sys.addaudithook(_audit)


@contextmanager
def nothing_runs(folder):
    _watching.append("start")
    try:
        yield
        assert _watching == ["start"] and not (folder / MARK).exists()
    finally:
        _watching.clear()


def test_the_watch_sees_code_that_runs(tmp_path):
    with pytest.raises(AssertionError), nothing_runs(tmp_path):
        eval(f"len('{MARK}')")


quick = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])


@quick
@given(HOSTILE)
def test_a_name_stays_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"first": [1.5, 2.5], name: [3.5, 4.5]})
    path = tmp_path / f"x{name.replace('/', '')}.csv"
    frame.to_csv(path, index=False)
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mktree("t", {key: values.to_numpy() for key, values in frame.items()})
    for source in (path, tmp_path / "a.root"):
        with nothing_runs(tmp_path):
            reader = Events(source, Request(), one_table=True).reader
            assert reader.column(name).tolist() == reader.column(f"col({name!r})").tolist() == [3.5, 4.5]


VALUES = st.recursive(
    HOSTILE | st.integers(-2, 3) | st.booleans() | st.sampled_from([0.5, np.nan]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(HOSTILE | st.sampled_from(["source", "rest"]), inner, max_size=2)
    ),
    max_leaves=3,
)


class TrainingBeganError(Exception):
    pass


@settings(quick, max_examples=400)
@given(st.sampled_from(["plane", "corrupt", "weights", "inspect"]), st.sampled_from(sorted(_TYPES)), VALUES)
def test_any_study_runs_or_gets_a_message_and_runs_no_code(tmp_path, monkeypatch, verb, key, value):
    def stop(*_, **__):
        raise TrainingBeganError

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("planing.analyses.plane.run", stop)
    monkeypatch.setattr("planing.weighting.fitted.run", stop)
    for name in ("rest", "other"):
        np.savez(f"{name}.npz", a=np.random.default_rng(len(name)).normal(size=40))
    needed = {"corrupt": {"model": "m.onnx"}, "weights": {"by": "a", "out": "w"}, "plane": {"by": "a"}}.get(verb, {})
    if key != "out":
        (tmp_path / "r.json").write_text(
            json.dumps({"study": {"verb": verb, "files": ["rest.npz", "other.npz"], **needed, key: value}})
        )
        with nothing_runs(tmp_path), suppress(InputError, TrainingBeganError):
            planing.run("r.json")
