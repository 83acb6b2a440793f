"""Opening a file and reading some of its columns as NumPy arrays, beside each format's own library."""

import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import awkward as ak
import duckdb
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import pylhe
import uproot

from planing.data.loading import Events, Request
from studies.tables import print_table

ROWS, COLUMNS, LHE_EVENTS = 1_000_000, 20, 20_000
WANTED = [f"x{index}" for index in range(0, COLUMNS, 2)]


def ours(path: Path, names: list[str] = WANTED) -> list[np.ndarray]:
    reader = Events(path, Request(inputs=names), one_table=True).reader
    return [reader.column(name) for name in names]


def unchecked(path: Path, names: list[str]) -> list[np.ndarray]:
    """Without the pass that looks for missing and infinite values, which the libraries do not make."""
    reader = Events(path, Request(inputs=names), one_table=True).reader
    return [reader.column(name, as_stored=True) for name in names]


def from_arrow(table: pa.Table) -> list[np.ndarray]:
    return [column.to_numpy() for column in table.columns]


def from_pandas(frame: pd.DataFrame) -> list[np.ndarray]:
    return [frame[name].to_numpy() for name in WANTED]


def from_duckdb(path: Path) -> dict:
    return duckdb.sql(f"SELECT {', '.join(WANTED)} FROM read_csv(?, sample_size = -1)", params=[str(path)]).fetchnumpy()


def from_hdf5(path: Path) -> list[np.ndarray]:
    with h5py.File(path) as file:
        return [file[name][()] for name in WANTED]


def leading(path: Path) -> list[np.ndarray]:
    lists = uproot.open(path)["t"].arrays(filter_name=[f"Jet_{name}" for name in WANTED[:4]])
    return [ak.to_numpy(ak.fill_none(ak.firsts(lists[name]), np.nan)) for name in lists.fields]


def write_lhe(path: Path, rng: np.random.Generator) -> None:
    with path.open("w") as file:
        file.write('<LesHouchesEvents version="3.0">\n<init>\n2212 2212 6500 6500 0 0 0 0 3 1\n1 0 1 1\n</init>\n')
        for momenta in rng.normal(0, 100, (LHE_EVENTS, 5, 4)):
            file.write("<event>\n5 1 1.0 91.0 0.007 0.118\n")
            for code, status, momentum in zip((2, 21, 11, -11, 2), (-1, -1, 1, 1, 1), momenta, strict=True):
                file.write(f"{code} {status} 0 0 0 0 {' '.join(f'{value:+.10e}' for value in momentum)} 0. 0. 9.\n")
            file.write("</event>\n")
        file.write("</LesHouchesEvents>\n")


def cases(folder: Path) -> Iterator[tuple]:
    rng = np.random.default_rng(0)
    columns = {f"x{index}": rng.standard_normal(ROWS, np.float32) for index in range(COLUMNS)}
    table, frame = pa.table(columns), pd.DataFrame(columns)

    def case(title: str, library: str, name: str, write: Callable, read: Callable, names: list[str] = WANTED) -> tuple:
        write(folder / name)
        return (
            title,
            library,
            lambda: unchecked(folder / name, names),
            lambda: ours(folder / name, names),
            lambda: read(folder / name),
        )

    def root(path: Path, method: str, branches: dict) -> None:
        with uproot.recreate(path) as file:
            tree = getattr(file, method)("t", {name: values[:100_000] for name, values in branches.items()})
            for start in range(100_000, ROWS, 100_000):
                tree.extend({name: values[start : start + 100_000] for name, values in branches.items()})

    def datasets(path: Path) -> None:
        with h5py.File(path, "w") as file:
            file.update(columns)

    def text(path: Path) -> None:
        with pa.output_stream(path) as stream:
            pyarrow.csv.write_csv(table, stream)

    def by_pyarrow(path: Path) -> list[np.ndarray]:
        return from_arrow(
            pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(include_columns=WANTED))
        )

    yield case(
        "Parquet",
        "PyArrow",
        "a.parquet",
        lambda p: pq.write_table(table, p),
        lambda p: from_arrow(pq.read_table(p, columns=WANTED)),
    )
    yield case(
        "Parquet folder",
        "PyArrow",
        "folder",
        lambda p: pq.write_to_dataset(table, p, max_rows_per_file=10**5, row_group_size=10**5),
        lambda p: from_arrow(pq.read_table(p, columns=WANTED)),
    )
    yield case(
        "Arrow",
        "PyArrow",
        "a.arrow",
        lambda p: pyarrow.feather.write_feather(table, p),
        lambda p: from_arrow(pyarrow.feather.read_table(p, columns=WANTED)),
    )
    yield case(
        "TTree",
        "uproot",
        "a.root",
        lambda p: root(p, "mktree", columns),
        lambda p: uproot.open(p)["t"].arrays(filter_name=WANTED, library="np"),
    )
    yield case(
        "RNTuple",
        "uproot",
        "b.root",
        lambda p: root(p, "mkrntuple", columns),
        lambda p: uproot.open(p)["t"].arrays(filter_name=WANTED),
    )
    counts = rng.poisson(3, ROWS)
    jets = ak.zip({name: ak.unflatten(rng.standard_normal(counts.sum(), np.float32), counts) for name in WANTED[:4]})
    yield case(
        "TTree, leading jets",
        "uproot",
        "c.root",
        lambda p: root(p, "mktree", {"Jet": jets}),
        leading,
        [f"Jet_{name}[0]" for name in WANTED[:4]],
    )
    yield case("HDF5", "h5py", "a.h5", datasets, from_hdf5)
    yield case(
        "pandas, fixed", "pandas", "b.h5", lambda p: frame.to_hdf(p, key="df"), lambda p: from_pandas(pd.read_hdf(p))
    )
    yield case(
        "pandas, table",
        "pandas",
        "c.h5",
        lambda p: frame.to_hdf(p, key="df", format="table", index=False),
        lambda p: from_pandas(pd.read_hdf(p, columns=WANTED)),
    )
    yield case(
        ".npz", "NumPy", "a.npz", lambda p: np.savez(p, **columns), lambda p: [np.load(p)[name] for name in WANTED]
    )
    yield case(
        ".npy",
        "NumPy",
        "a.npy",
        lambda p: np.save(p, np.ascontiguousarray(frame)),
        lambda p: np.load(p)[:, ::2].T.copy(),
        [f"c{name[1:]}" for name in WANTED],
    )
    yield case("CSV", "DuckDB", "a.csv", text, from_duckdb)
    yield case("CSV", "PyArrow", "a.csv", lambda p: None, by_pyarrow)
    yield case("CSV, gzipped", "DuckDB", "a.csv.gz", text, from_duckdb)
    yield case(
        "Les Houches",
        "pylhe",
        "a.lhe",
        lambda p: write_lhe(p, rng),
        lambda p: pylhe.to_awkward(pylhe.LHEFile.fromfile(p).events),
        ["em_px", "ep_px", "j1_px", "weight"],
    )


def best(function: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 9 and sum(times) < 3:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        timed = ((title, library, *map(best, ways)) for title, library, *ways in cases(Path(folder)))
        lines = (
            [title, f"{library}, {c:.3f}", f"{a:.3f}", f"{a / c:.2f}", f"{b / c:.2f}"]
            for title, library, a, b, c in timed
        )
        print_table(["Format", "Its library, s", "Ours, s", "Ratio", "With our checks"], lines)


if __name__ == "__main__":
    main()
