"""Fitting on a subsample, and streaming the rest."""

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pytest
import uproot
from scipy.stats import norm
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import planing
from planing.analyses.weights import write_weights
from planing.data.formats import arrow

ROWS = 60_000
QUICK = {"probes": "linear", "method": "histogram", "folds": 2, "fit_events": 4000}


@pytest.fixture(autouse=True)
def small_windows(monkeypatch):
    monkeypatch.setattr("planing.data.windows.MOST_WINDOW_ROWS", 17_000)


@pytest.fixture
def frame(rng):
    """Sorted by class and by `a`, so that no window is like another."""
    label = (np.arange(ROWS) >= 0.7 * ROWS).astype(np.int32)
    table = {"label": label, "a": rng.normal(label), "b": rng.normal(0.5 * label), "w": rng.uniform(0.5, 1.5, ROWS)}
    return pd.DataFrame(table).sort_values(["label", "a"], ignore_index=True)


def test_the_auc_is_that_of_all_the_events(frame):
    result = planing.plane(frame, label="label", weight="w", inputs="a", where="b > -1", **QUICK)
    kept, found = frame[frame.b > -1], result.rows[0].probes["linear"]
    whole = planing.plane(frame, label="label", weight="w", inputs="a", where="b > -1", probes="linear").rows[0].best
    assert found.auc == pytest.approx(roc_auc_score(kept.label, kept.a, sample_weight=kept.w), abs=1e-4)
    assert 0.9 * whole.error < found.error < 2.5 * whole.error
    assert [each.events for each in result.yields] == kept.label.value_counts(sort=False).tolist()
    assert [each.total for each in result.yields] == pytest.approx(kept.groupby("label").w.sum().tolist())
    assert f"a random 4,000 of the {len(kept):,} events" in result.warnings[-1].message


def test_planed_rows_have_the_exact_aucs(frame):
    options = {"label": frame.label.to_numpy(), "inputs": "a,b", "fit_events": 8000, "folds": 3, "probes": "linear"}
    first, second = (row for row in planing.plane(frame, by=["a", "b"], **options).rows if row.role == "planed")
    assert first.best.error < 0.007 and first.best.auc == pytest.approx(
        norm.cdf(0.5 / 2**0.5), abs=3 * first.best.error
    )
    assert first.verdict == "remains" != second.verdict and second.best.auc == pytest.approx(0.5, abs=0.004)


def test_discover_is_measured_on_a_third_of_all_the_events(rng, tmp_path):
    """The few heavy events are all chosen, so they count too little unless just a third of the others is tested."""
    label, is_heavy = rng.integers(2, size=ROWS), rng.random(ROWS) < 0.05
    a, b = rng.normal(size=(2, ROWS))
    table = {"a": a, "b": b + np.sign(a) * label * np.where(is_heavy, 3, 1), "w": np.where(is_heavy, 19.0, 1.0)}
    frame = pd.DataFrame(table | {"label": label})
    frame.to_parquet(tmp_path / "events.parquet")
    options = {"label": "label", "weight": "w", "grammar": "none", "candidates": "b * sign(a)"}
    result = planing.discover(tmp_path / "events.parquet", fit_events=9000, **options)
    baseline, planed = (row.probes["deep"] for row in result.rows)
    exact = (norm.cdf(1 / 2**0.5) + norm.cdf(3 / 2**0.5)) / 2
    assert baseline.error < 0.007 and baseline.auc == pytest.approx(exact, abs=3 * baseline.error)
    assert len(result.found) == 1 and planed.auc == pytest.approx(0.5, abs=2 * planed.error)
    assert result.held_out_events == pytest.approx(ROWS / 3, rel=0.02)
    assert sum(each.events for each in result.yields) == ROWS and "--fit-events 9000" in result.command
    assert result.rows[-1].verdict == "unresolved" and "raise --fit-events" in result.warnings[-1].message


@pytest.mark.parametrize("group", [None, "event"])
def test_no_copy_of_a_training_event_is_tested(rng, group):
    table = pd.DataFrame({"x": rng.normal(size=3000), "label": rng.integers(2, size=3000), "event": np.arange(3000)})
    copies = pd.concat([table] * 4)
    if group:
        copies["x"] += rng.normal(0, 1e-6, len(copies))
    options = {"label": "label", "group": group, "inputs": "x", "fit_events": 3000, "folds": 2}
    assert planing.plane(copies, probes=[KNeighborsClassifier(1)], **options).rows[0].best.auc == pytest.approx(
        0.5, abs=0.03
    )


def test_a_rare_class_keeps_all_its_events_and_processes_their_cross_sections(frame):
    light, heavy, signal = (
        frame[frame.label == 0][:30_000],
        frame[frame.label == 0][30_000:],
        frame[frame.label == 1][::30],
    )
    data = {
        "other": [planing.Process(light, "light", cross_section=1), planing.Process(heavy, "heavy", cross_section=3)],
        "signal": signal,
    }
    streamed, whole = (planing.plane(data, inputs="a", **QUICK | {"fit_events": most}) for most in (4000, ROWS))
    assert streamed.rows[0].best.auc == pytest.approx(whole.rows[0].best.auc, abs=0.002)
    assert streamed.rows[0].best.error == pytest.approx(whole.rows[0].best.error, rel=0.3)
    assert [each.total for each in streamed.yields] == pytest.approx([1, 3, len(signal)])


def test_every_format_gives_one_result(frame, tmp_path):
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=25_000)
    frame.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "folder").mkdir()
    for number, start in enumerate(range(0, ROWS, 23_000)):
        frame[start : start + 23_000].to_parquet(tmp_path / "folder" / f"{number}.parquet", index=False)
    np.save(tmp_path / "a.npy", frame.to_records(index=False))
    with uproot.recreate(tmp_path / "a.root") as file, h5py.File(tmp_path / "a.h5", "w") as other:
        file.mktree("tree", dict(frame.dtypes)).extend(frame.to_dict("series"))
        file["tuple"] = {name: values.to_numpy() for name, values in frame.items()}
        other.update(frame.to_dict("series"))
    frame.drop(columns="b").to_parquet(tmp_path / "main.parquet")
    frame[["b"]].to_parquet(tmp_path / "friend.parquet")
    options = {"label": "label", "weight": "w", "define": "c = a + b", "inputs": "a,c", **QUICK}
    expected = planing.plane(frame, **options).rows[0].best
    for name in ("a.parquet", "a.csv", "folder", "a.npy", "a.root:tree", "a.root:tuple", "a.h5", "main.parquet"):
        friend = tmp_path / "friend.parquet" if name == "main.parquet" else None
        found = planing.plane(tmp_path / name, friend=friend, **options).rows[0].best
        assert (found.auc, found.error) == pytest.approx((expected.auc, expected.error), abs=1e-9), name


@pytest.mark.parametrize("in_folder", [False, True])
def test_a_row_group_is_not_read_again_for_every_window(frame, tmp_path, monkeypatch, in_folder):
    monkeypatch.setattr("planing.data.windows.MOST_WINDOW_ROWS", 1000)
    (tmp_path / "all").mkdir()
    frame.to_parquet(tmp_path / "all" / "a.parquet", row_group_size=25_500)
    decoded, cursor_read, split = [], arrow._Cursor.read, arrow.ParquetFolder.block_of

    def counted_read(cursor, stop):
        decoded.append(stop - cursor.position)
        return cursor_read(cursor, stop)

    class Counted:
        def __init__(self, group):
            self.group = group

        def to_table(self, *arguments, **keywords):
            decoded.append(self.group.row_groups[0].num_rows)
            return self.group.to_table(*arguments, **keywords)

    def counted_split(folder, row):
        block = split(folder, row)
        folder._row_groups[:] = [each if isinstance(each, Counted) else Counted(each) for each in folder._row_groups]
        return block

    monkeypatch.setattr(arrow._Cursor, "read", counted_read)
    monkeypatch.setattr(arrow.ParquetFolder, "block_of", counted_split)
    path = tmp_path / "all" if in_folder else tmp_path / "all" / "a.parquet"
    result = planing.plane(path, label="label", inputs="a", **QUICK)
    assert result.rows[0].best.auc == pytest.approx(roc_auc_score(frame.label, frame.a), abs=1e-4)
    assert 2 * ROWS < sum(decoded) < 5 * ROWS


def test_a_wide_table_is_fitted_on_fewer_events(frame, monkeypatch):
    monkeypatch.setattr("planing.data.loading.FIT_CELLS", 12_000)
    for inputs, events in (("a", "6,000"), ("a,b,w", "3,000")):
        result = planing.plane(frame, label="label", inputs=inputs, probes="linear", folds=2)
        assert f"a random {events} of" in result.warnings[-1].message


@pytest.mark.parametrize("file_format", ["parquet", "csv", "root"])
def test_weights_are_written_for_every_row(frame, tmp_path, file_format):
    frame.to_parquet(tmp_path / "events.parquet")
    options = {"label": "label", "weight": "w", "where": "b > -1", "method": "histogram", "fit_events": 10_000}
    report = write_weights(tmp_path / "events.parquet", tmp_path / "out", by="a", file_format=file_format, **options)
    readers = {
        "parquet": pd.read_parquet,
        "csv": pd.read_csv,
        "root": lambda path: uproot.open(path)["events"].arrays(library="pd"),
    }
    written = readers[file_format](report.files[0])
    pd.testing.assert_frame_equal(written[list(frame)], frame, check_dtype=False)
    np.testing.assert_allclose(written.planing_weight, written.planing_factor * frame.w)
    assert not written.planing_factor[frame.b <= -1].any() and report.unselected == (frame.b <= -1).sum()
    assert roc_auc_score(frame.label, frame.a, sample_weight=written.planing_weight) == pytest.approx(0.5, abs=0.02)
    assert [each.total_after for each in report.classes] == pytest.approx(
        written.groupby("label").planing_weight.sum().tolist()
    )
    assert report.classes[0].total_after == pytest.approx(report.classes[0].total_before, rel=0.03)


def test_lists_are_streamed_and_copied(rng, tmp_path):
    counts = rng.integers(4, size=ROWS)
    label = rng.integers(2, size=ROWS)
    jets = ak.unflatten(rng.exponential(1 + np.repeat(label, counts)), counts)
    with uproot.recreate(tmp_path / "events.root") as file:
        file.mktree("Events", {"Jet_pt": jets.type.content, "label": label.dtype}).extend(
            {"Jet_pt": jets, "label": label}
        )
    options = {"label": "label", "define": "ht = sum(Jet_pt)", "by": "ht", "method": "histogram", "fit_events": 8000}
    report = write_weights(tmp_path / "events.root", [tmp_path / "out", tmp_path / "out" / "report.json"], **options)
    written = uproot.open(report.files[0])["Events"].arrays()
    assert ak.all(written.Jet_pt == jets) and planing.load(tmp_path / "out" / "report.json") == report
    assert roc_auc_score(label, ak.sum(jets, axis=1), sample_weight=written.planing_weight) == pytest.approx(
        0.5, abs=0.02
    )


def test_a_small_process_with_heavy_events_is_not_missed(rng):
    def events(count, mean):
        return {"a": rng.normal(mean, 1, count)}

    light, heavy = (planing.Process(events(n, mean), str(n), cross_section=1) for n, mean in ((30_000, 0), (100, 2)))
    data, differences = {"other": [light, heavy], "signal": events(5000, 2)}, []
    for seed in range(6):
        streamed, whole = (planing.plane(data, **QUICK | {"fit_events": most}, rng=seed) for most in (600, ROWS))
        assert [each.events for each in streamed.yields] == [30_000, 100, 5000]
        differences.append(streamed.rows[0].best.auc - whole.rows[0].best.auc)
        # A fit this small has the √2 for correlated folds, and the whole sample's does not.
        assert streamed.rows[0].best.error == pytest.approx(2**0.5 * whole.rows[0].best.error, rel=0.1)
    # The two deal the heavy events to the folds differently, which alone moves each difference by 0.0015.
    assert np.sqrt(np.mean(np.square(differences))) < 0.003


def test_truth_values_in_one_table_are_the_numbers_of_another(rng):
    label, noise = rng.integers(2, size=20_000), rng.random(20_000) < 0.2
    table = pd.DataFrame({"label": label, "flag": label ^ noise})
    parts = [table[:10_000], table[10_000:].astype(bool)]
    result = planing.plane(parts, label="label", categorical="flag", **QUICK)
    assert sum(each.events for each in result.yields) == 20_000
    assert result.rows[0].best.auc == pytest.approx(roc_auc_score(label, table.flag), abs=0.002)


def test_a_value_that_the_fit_never_saw(frame, tmp_path):
    frame["kind"] = np.where(frame.b > 0, "high", "low")
    frame["gapped"] = pd.array([*range(ROWS - 1), None], "Int64")
    frame.to_parquet(tmp_path / "old.parquet")
    frame.assign(kind=[*frame.kind[:-1], "rare"]).to_parquet(tmp_path / "new.parquet")
    options = {"label": "label", "fit_events": 500}
    fitted = write_weights(tmp_path / "old.parquet", tmp_path / "a", by="kind", file_format="root", **options)
    assert np.isnan(uproot.open(fitted.files[0])["events"]["gapped"].array(library="np")).sum() == 1
    with pytest.raises(planing.InputError, match="category 'rare'"):
        write_weights(tmp_path / "new.parquet", tmp_path / "b", planer=fitted.planer, **options)
    report = write_weights(tmp_path / "new.parquet", tmp_path / "c", by="kind", **options)
    assert "The weight is 0 on 1 row" in report.warnings[-1].message
