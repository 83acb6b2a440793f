"""Start-up, the cache, growth from 2 to 20 million rows, and `weights` on files that are larger than its memory."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import command, write_table
from benchmarks.verbs import verbs
from studies.tables import print_table

OPTIONS = ("--label", "label", "--define", "r = hypot(x0, x1)", "--by", "r")
MEMORY_CAP = 2.0
"""In gigabytes. The files for `weights` total three times this."""


def start_up(folder: Path) -> Iterator[list[str]]:
    study = ("-m", "planing", "plane", write_table(folder / "small.parquet", 2000, 8), *OPTIONS)
    runs = {
        "`import planing`": ("-c", "import planing"),
        "`planing --help`": ("-m", "planing", "--help"),
        "importing all that a study needs": ("-c", "import planing; planing.plane"),
        "a study of 2,000 rows": study,
    }
    command(*study)
    for name, words in runs.items():
        yield [name, f"{statistics.median(command(*words)[0] for _ in range(3)):.2f}"]
    yield ["the same with nothing compiled", f"{command(*study, PLANING_CACHE_DIR=str(folder / 'cold'))[0]:.2f}"]


def cached(folder: Path) -> Iterator[list[str]]:
    study = ("-m", "planing", "plane", write_table(folder / "cached.parquet", 200_000, 8), *OPTIONS)
    further = ("--define", "s = x2 * x3", "--by", "s")
    # Compiled programs are not what this measures.
    settings = {"PLANING_CACHE_DIR": str(folder / "cache"), "PLANING_CACHE_GB": "2"}
    yield ["two steps, with no cache", f"{command(*study, *further, **settings | {'PLANING_CACHE_GB': '0'})[0]:.1f}"]
    for name, words in {
        "the first step": study,
        "adding the second": (*study, *further),
        "the same again": (*study, *further),
    }.items():
        yield [name, f"{command(*words, **settings)[0]:.1f}"]


def growth(folder: Path) -> Iterator[list[str]]:
    for rows in (2_000_000, 20_000_000):
        known, goal = verbs(write_table(folder / "long.parquet", rows, 8)), 4 * rows * 8 * 4 / 1e9 + 1.5
        for verb in ("plane", "discover", "corrupt"):
            seconds, peak = command("-m", "planing", *known[verb][0])
            yield [f"`{verb}`, {rows:,} × 8", f"{seconds:.0f}", f"{peak:.2f}", f"{goal:.2f}"]
    (folder / "long.parquet").unlink()
    paths: list[Path] = []
    while (size := sum(path.stat().st_size for path in paths) / 1e9) < 3 * MEMORY_CAP:
        paths.append(write_table(folder / f"part{len(paths)}.parquet", 2_000_000, 100, len(paths)))
    seconds, peak = command("-m", "planing", "weights", *paths, *OPTIONS, "--out", folder / "weighted")
    yield [
        f"`weights`, {2_000_000 * len(paths):,} × 100 in {size:.1f} GB",
        f"{seconds:.0f}",
        f"{peak:.2f}",
        f"{size / 3:.2f}",
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        print_table(["Start-up", "Seconds"], start_up(Path(name)))
        print_table(["200,000 rows", "Seconds"], cached(Path(name)))
        print_table(["Command", "Seconds", "Peak, GB", "Goal, GB"], growth(Path(name)))


if __name__ == "__main__":
    main()
