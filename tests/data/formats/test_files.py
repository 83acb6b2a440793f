"""One sample in every format, and every format damaged."""

import bz2
import gzip
import lzma
import os
import pickle
import zipfile

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pytest
import uproot

import planing
from planing import InputError
from planing.data.formats.opening import locate, open_table


def columns_of(frame):
    return {name: frame[name].to_numpy() for name in frame}


def root(frame, path, *, as_tree):
    with uproot.recreate(path) as file:
        (file.mktree if as_tree else file.mkrntuple)("tree", columns_of(frame))


def hdf5(frame, path, *, group="", compound=False):
    with h5py.File(path, "w") as file:
        for name, values in ({"events": frame.to_records(index=False)} if compound else columns_of(frame)).items():
            file.create_dataset(group + name, data=values, compression="gzip")


def stream(frame, path):
    with pa.ipc.new_stream(path, pa.table(frame).schema) as writer:
        writer.write_table(pa.table(frame))


def packed(opener):
    def write(frame, path):
        with opener(path, "wb") as file:
            file.write(frame.to_csv(index=False).encode())

    return write


WRITERS = {
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "folder": lambda frame, path: frame.to_parquet(path, partition_cols=["y"]),
    "tree.root": lambda frame, path: root(frame, path, as_tree=True),
    "rntuple.root": lambda frame, path: root(frame, path, as_tree=False),
    "datasets.h5": hdf5,
    "group.hdf5": lambda frame, path: hdf5(frame, path, group="events/"),
    "compound.h5": lambda frame, path: hdf5(frame, path, compound=True),
    "fixed.h5": lambda frame, path: frame.to_hdf(path, key="df"),
    "table.h5": lambda frame, path: frame.to_hdf(path, key="df", format="table", complib="blosc", complevel=5),
    "a.npy": lambda frame, path: np.save(path, frame.to_records(index=False)),
    "a.npz": lambda frame, path: np.savez_compressed(path, **columns_of(frame)),
    "a.feather": lambda frame, path: pyarrow.feather.write_feather(frame, path),
    "a.arrows": stream,
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.CSV.gz": packed(gzip.open),
    "a.csv.bz2": packed(bz2.open),
    "a.csv.xz": packed(lzma.open),
    "a.csv.zst": packed(lambda path, _: pa.output_stream(path, compression="zstd")),
    "a.csv.zip": lambda frame, path: frame.to_csv(path, index=False),
    "commas.txt": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "savetxt.dat": lambda frame, path: np.savetxt(path, frame, header=" ".join(frame), fmt="%26.17e"),
}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=600)
    return pd.DataFrame({"z": rng.normal(label), "b": rng.normal(label), "n": rng.poisson(2 + label), "y": label})


def study(data):
    result = planing.plane(data, label="y", by="z", probes="linear,deep", folds=2, method="histogram")
    return result.fingerprint, [(row.verdict, [probe.auc for probe in row.probes.values()]) for row in result.rows]


def fingerprint(data):
    return planing.plane(data, label="y", probes="linear", folds=2).fingerprint


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_holds_the_same_sample(frame, tmp_path, name):
    WRITERS[name](frame, tmp_path / name)
    assert fingerprint(tmp_path / name) == fingerprint(frame)


def test_the_order_of_the_columns_changes_no_figure(frame):
    expected = study(frame)
    assert expected[1][-1][1][1] > 0.7
    assert study(frame[["n", "y", "b", "z"]]) == expected


@pytest.mark.parametrize(
    "name", [name for name in WRITERS if name not in ("folder", "a.csv", "commas.txt", "savetxt.dat")]
)
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_file_that_is_cut_short(frame, tmp_path, name, share):
    path = tmp_path / name
    WRITERS[name](frame, path)
    os.truncate(path, int(share * path.stat().st_size))
    with pytest.raises(InputError, match=f"{name}.*{'cut short' if share else 'is empty'}"):
        fingerprint(path)


@pytest.mark.parametrize(
    ("real", "named"),
    [
        ("tree.root", "a.parquet"),
        ("a.parquet", "a.csv"),
        ("a.CSV.gz", "a.csv"),
        ("a.csv", "a.root"),
        ("a.csv", "a.h5"),
        ("a.csv", "a.lhe"),
    ],
)
def test_a_mislabelled_file(frame, tmp_path, real, named):
    WRITERS[real](frame, tmp_path / real)
    with pytest.raises(InputError, match=f"{named}.*(holds|is not a|signature)"):
        fingerprint((tmp_path / real).rename(tmp_path / named))


def read(path):
    table = open_table(locate(path), "")
    return {name: table.read(name).tolist() for name in table.names}


@pytest.mark.parametrize("layout", ["fixed", "table"])
def test_pandas_types(tmp_path, layout):
    frame = pd.DataFrame(
        {"word": ["é", None, "b"], "flag": [True, False, True], "x": np.float32([1, 2, 3]), "n": [1, 2, 3]}
    )
    if layout == "table":
        frame["kind"] = pd.Categorical(["mu", "e", None], ["mu", "e"])
    frame.to_hdf(
        tmp_path / "a.h5", key="one/two", format=layout, **({"data_columns": ["n"]} if layout == "table" else {})
    )
    assert read(tmp_path / "a.h5") == frame.astype(object).where(frame.notna(), None).to_dict("list")
    frame.set_index("n").to_hdf(tmp_path / "a.h5", key="other", format=layout)
    with pytest.raises(InputError, match="several tables: one/two, other"):
        read(tmp_path / "a.h5")
    assert read(f"{tmp_path}/a.h5:/other")["n"] == [1, 2, 3]


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.filterwarnings("ignore")
def test_nothing_in_a_data_file_is_unpickled(tmp_path):
    trap = Trap(tmp_path / "sprung")
    pd.DataFrame({"x": [1.0], "o": [trap]}).to_hdf(tmp_path / "block.h5", key="df")
    pd.DataFrame({"x": [1.0]}).to_hdf(tmp_path / "attribute.h5", key="df", format="table")
    with h5py.File(tmp_path / "attribute.h5", "r+") as file:
        file["df"].attrs["values_cols"] = np.bytes_(pickle.dumps(trap, 0))
    np.save(tmp_path / "a.npy", np.array([trap]))
    np.savez(tmp_path / "a.npz", x=[1, 2], o=np.array([trap, trap]))
    for name in ("block.h5", "attribute.h5", "a.npy", "a.npz"):
        with pytest.raises(InputError, match="run code"):
            read(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


def test_arrays_with_more_axes(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.arange(600).reshape(100, 3, 2), y=np.ones((100, 1)), names=["a", "b"])
    table = read(tmp_path / "a.npz")
    assert list(table) == ["X[0,0]", "X[0,1]", "X[1,0]", "X[1,1]", "X[2,0]", "X[2,1]", "y"] and table["X[1,0]"][1] == 8
    assert list(read(f"{tmp_path}/a.npz:X"))[:2] == ["c0", "c1"]
    result = planing.corrupt(
        lambda x: x[:, 1, 0], tmp_path / "a.npz", label="X[1, 0]", inputs="X", scramble="[1, 0]", outputs="values"
    )
    assert result.rows[0].score == 1 > result.rows[2].score
    np.savez(tmp_path / "b.npz", X_train=np.ones((500, 2)), X_test=np.ones((10, 2)))
    with pytest.raises(InputError, match="different lengths"):
        read(tmp_path / "b.npz")


def test_a_folder_whose_files_differ(frame, tmp_path):
    frame.to_parquet(tmp_path / "part-0.parquet")
    frame.drop(columns="b").to_parquet(tmp_path / "part-1.parquet")
    (tmp_path / "_SUCCESS").touch()
    with pytest.raises(InputError, match=r"part-1\.parquet lacks the column 'b'"):
        fingerprint(tmp_path)
    assert planing.inspect(tmp_path).rows == 1200


def test_collections_are_the_same_in_every_format(tmp_path):
    jets = ak.zip({"pt": [[50.0, 30], [], [20]], "eta": [[0.1, 0.2], [], [0.3]], "phi": [[1.0, 2], [], [3]]})
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mktree("tree", {"Jet": jets})
        file.mkrntuple("folder/rntuple", {"Jet": jets})
    ak.to_parquet(ak.Array({"Jet": jets}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="several trees: tree, folder/rntuple"):
        planing.inspect(tmp_path / "a.root")
    tree = uproot.open(tmp_path / "a.root")["tree"]
    for source in (
        f"{tmp_path}/a.root:tree",
        f"{tmp_path}/a.root:folder/rntuple",
        tmp_path / "a.parquet",
        tree,
        tree.arrays(),
    ):
        found = planing.inspect(source)
        assert found.four_vectors["Jet"].list and (
            found.columns["Jet_pt"].highest,
            found.columns["Jet_pt"].longest,
        ) == (50, 2)


def test_a_zip_of_several_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.csv.zip", "w") as archive:
        archive.writestr("train.csv", "a\n1\n")
        archive.writestr("test.csv", "a\n1\n")
    with pytest.raises(InputError, match="holds 2 files"):
        read(tmp_path / "a.csv.zip")
