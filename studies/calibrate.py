"""Do the errors cover, and how often is a verdict wrong? Exits with 1 if a criterion is rejected.

Each criterion is tested for each size and variant, and for each size over all variants. A criterion is rejected
if its p-value is below 5% divided by the number of tests.
"""

import argparse
import itertools
import json
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binom, chi2, norm

from studies.problems import SHAPES, TRAPS, VARIANTS, KnownAnswer
from studies.tables import print_table
from studies.trials import trial

Trial = dict[str, Any]


class Size(NamedTuple):
    rows: int
    fitted: int | None = None
    """If the others are streamed."""

    def __str__(self) -> str:
        return f"{self.rows:,}" + (f", fitted on {self.fitted:,}" if self.fitted else "")


_BORDERLINE = Size(35_000)
"""Just enough plain events for `explained`, which is where that verdict is likeliest to be wrong."""
_LARGE = 200_000
REPEATS = {
    Size(2000): (60, 8),
    Size(20_000): (40, 5),
    _BORDERLINE: (15, 10),
    Size(_LARGE): (12, 2),
    Size(_LARGE, 20_000): (24, 4),
}
"""For each variant: trials with nothing left, and trials of each true AUC and shape."""
PROBES = ("linear", "deep", "trees")
WIDEST = 1.5
LARGEST_BIAS = 0.002
FAILED_CLOSURES = 0.03
WRONG_VERDICTS = {0.5: ("remains", 0.05), 0.53: ("explained", 0.05), 0.55: ("explained", 0.01)}


def variants(size: Size) -> tuple[str, ...]:
    return VARIANTS[:1] if size == _BORDERLINE else VARIANTS if size.fitted else (*VARIANTS, *TRAPS)


def planned(scale: float) -> Iterator[tuple[KnownAnswer, int, str, int, int | None]]:
    for size, (null, other) in REPEATS.items():
        answers = {KnownAnswer(): null} | {KnownAnswer(auc, shape): other for auc in (0.53, 0.55) for shape in SHAPES}
        for variant, (answer, repeats) in itertools.product(variants(size), answers.items()):
            for repeat in range(math.ceil(scale * repeats)):
                yield answer, size.rows, variant, repeat, size.fitted


def assess(trials: Sequence[Trial]) -> tuple[dict[str, str], dict[str, float]]:
    """The figures for some trials, and each criterion's p-value."""
    figures, p_values = {}, {}
    for auc, (word, allowed) in WRONG_VERDICTS.items():
        verdicts = [one["verdict"] for one in trials if one["auc"] == auc]
        name = f"`{word}` at {auc}"
        figures[name] = f"{verdicts.count(word)}/{len(verdicts)}"
        p_values[name] = binom.sf(verdicts.count(word) - 1, len(verdicts), allowed)
    failures = sum(not one["closure"] for one in trials)
    figures["Closure failed"] = str(failures)
    p_values["closure"] = binom.sf(failures - 1, len(trials), FAILED_CLOSURES)
    columns: dict[str, list[str]] = {"Coverage, %": [], "Width": [], "Bias × 1000": []}
    problems = np.unique([str((one["variant"], one["auc"], one["shape"])) for one in trials], return_inverse=True)[1]
    freedom = len(trials) - problems.max() - 1
    for probe in PROBES:
        auc, error, truth = np.array(
            [[one["probes"][probe][key] for key in ("auc", "error", "truth")] for one in trials], float
        ).T
        covered = np.count_nonzero(np.abs(auc - truth) <= 1.96 * error)
        p_values[f"{probe} coverage"] = binom.cdf(covered, len(trials), 0.95)
        # The scatter between samples of one problem, in units of the error that is typical of it.
        counts = np.bincount(problems)[problems]
        pulls = (auc - np.bincount(problems, auc)[problems] / counts) / np.sqrt(
            np.bincount(problems, error**2)[problems] / counts
        )
        p_values[f"{probe} width"] = chi2.cdf(WIDEST**2 * pulls @ pulls, freedom)
        bias, bias_error = np.mean(auc - truth), np.std(auc - truth, ddof=1) / np.sqrt(len(trials))
        if trials[0]["rows"] == _LARGE:
            p_values[f"{probe} bias"] = norm.sf((abs(bias) - LARGEST_BIAS) / bias_error)
        columns["Coverage, %"].append(f"{100 * covered / len(trials):.0f}")
        columns["Width"].append(f"{np.sqrt(freedom / (pulls @ pulls)):.2f}")
        columns["Bias × 1000"].append(f"{1000 * bias:+.1f}")
    return figures | {name: " / ".join(values) for name, values in columns.items()}, p_values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of trials")
    parser.add_argument("--log", type=Path, help="keep each trial in this file, and resume from it")
    options = parser.parse_args()
    trials = (
        [json.loads(line) for line in options.log.read_text().splitlines()]
        if options.log and options.log.exists()
        else []
    )
    done = {
        (KnownAnswer(one["auc"], one["shape"]), one["rows"], one["variant"], one["repeat"], one["fitted"])
        for one in trials
    }
    cases = [case for case in planned(options.scale) if case not in done]
    for number, case in enumerate(cases, start=1):
        trials.append(trial(*case))
        print(f"trial {number} of {len(cases)}", end="\r", file=sys.stderr)
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps(trials[-1]), file=log)
    lines, p_values = [], {}
    cells = [(size, variant) for size in REPEATS for variant in (*variants(size), *["all"] * (size != _BORDERLINE))]
    for size, variant in cells:
        chosen = [one for one in trials if (one["rows"], one["fitted"]) == size and variant in (one["variant"], "all")]
        figures, found = assess(chosen)
        lines.append([str(size), variant, len(chosen), *figures.values()])
        p_values |= {f"{size}, {variant}: {name}": value for name, value in found.items()}
    print_table(["Rows", "Sample", "Trials", *figures], lines)
    print(f"\nThe smallest of {len(p_values)} p-values:")
    for name in sorted(p_values, key=p_values.__getitem__)[:5]:
        print(f"  {name}: {p_values[name]:.2g}")
    sys.exit(bool(min(p_values.values()) < 0.05 / len(p_values)))


if __name__ == "__main__":
    main()
