"""Wall time of every verb, through the command and the API, on generated tables."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import joblib
import pyarrow.parquet as pq
from sklearn.linear_model import LogisticRegression

import planing
from benchmarks.commands import command, write_table
from planing.cli.process_settings import configure_jax
from studies.tables import print_table

SHAPES = ["2000x8", "200000x8", "2000000x8", "2000x500", "200000x500", "2000000x500"]
RADIUS = "r = hypot(x0, x1)"


def verbs(path: Path) -> dict[str, tuple[list[object], Callable[[], object]]]:
    """Each one's words, and its call."""
    model, result, page = (path.with_suffix(suffix) for suffix in (".joblib", ".json", ".html"))
    head = next(pq.ParquetFile(path).iter_batches(2000)).to_pandas()
    joblib.dump(LogisticRegression().fit(head.drop(columns="label"), head.label), model)
    events, given = [path, "--label", "label"], {"label": "label", "progress": False}
    planed = [*events, "--define", RADIUS, "--by", "r"]
    return {
        "plane": (
            ["plane", *planed, "--out", result],
            lambda: planing.plane(path, define=RADIUS, by="r", cache=False, **given),
        ),
        "discover": (
            ["discover", *events, "--variables", 2],
            lambda: planing.discover(path, variables=2, cache=False, **given),
        ),
        "corrupt": (["corrupt", "--trust", model, *events], lambda: planing.corrupt(model, path, trust=True, **given)),
        "weights": (
            ["weights", *planed, "--out", path.with_suffix("")],
            lambda: planing.Planer("r", define=RADIUS).fit_weights(path, "label"),
        ),
        "inspect": (["inspect", path], lambda: planing.inspect(path)),
        "report": (["report", result, "--out", page], lambda: planing.load(result).save(page)),
    }


def timed(words: list[object], call: Callable[[], object], patience: float, *, warms_up: bool) -> str:
    if words[0] == "report" and not Path(words[1]).exists():
        return "-"
    if warms_up and words[0] != "report":
        call()
    seconds, start = command("-m", "planing", *words, patience=patience)[0], time.perf_counter()
    if seconds > patience:
        return f"over {patience:g}"
    call()
    return f"{seconds:.1f} / {time.perf_counter() - start:.1f}"


def lines(folder: Path, shapes: list[str], chosen: list[str], patience: float) -> Iterator[list[str]]:
    for shape in shapes:
        rows, inputs = map(int, shape.split("x"))
        known = verbs(write_table(folder / f"{shape}.parquet", rows, inputs))
        # The shortest tables compile nearly all the programs of their width.
        yield [f"{rows:,}", str(inputs), *(timed(*known[verb], patience, warms_up=rows <= 2000) for verb in chosen)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES, help="as ROWSxINPUTS")
    parser.add_argument("--verbs", nargs="+", default=["plane", "discover", "corrupt", "weights", "inspect", "report"])
    parser.add_argument("--patience", type=float, default=300, help="seconds after which a command is stopped")
    options = parser.parse_args()
    configure_jax()
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["Rows", "Inputs", *(f"`{verb}`" for verb in options.verbs)],
            lines(Path(folder), options.shapes, options.verbs, options.patience),
        )


if __name__ == "__main__":
    main()
