"""How often `corrupt`'s 95% intervals cover the truth, on problems where that is known exactly."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

import planing
from studies.tables import print_table

SLOPE, OTHER_SLOPE, NOISE = 2.0, 1.0, 0.5
SHIFT, OTHER_SHIFT = 1.0, 0.5


@dataclass(frozen=True)
class Case:
    """Scrambling the first input costs `drop`, and leaves `score`."""

    generate: Callable[[np.random.Generator], dict]
    model: Callable[[np.ndarray], np.ndarray]
    score: float
    drop: float
    options: dict = field(default_factory=dict)


def line(table):
    return SLOPE * table[:, 0] + OTHER_SLOPE * table[:, 1]


def regression(rows: int, *, correlation=0.0, weights="none", group=1):
    def generate(rng):
        count = rows // group
        first, second, noise = np.repeat(rng.normal(size=(3, count)), group, axis=1)
        if group > 1:
            first, second, noise = np.sqrt(0.8) * np.array([first, second, noise]) + np.sqrt(0.2) * rng.normal(
                size=(3, rows)
            )
        extra = {"group": np.arange(rows) // group} if group > 1 else {}
        if weights != "none":
            # Drawn too wide, and weighted back to a standard normal.
            first = 1.5 * first
            extra["weight"] = np.exp(first**2 * (1 / 2.25 - 1) / 2)
        if weights == "signed":
            # A fifth of the rows above 0 are negative, and the others there make up for it.
            extra["weight"] *= np.where(first > 0, np.where(rng.random(rows) < 0.2, -1, 1) / 0.6, 1)
        table = np.column_stack([first, correlation * first + np.sqrt(1 - correlation**2) * second])
        return {"data": table, "label": line(table) + NOISE * noise, **extra}

    return generate


def classes(rows: int, share: float):
    def generate(rng):
        label = rng.random(rows) < share
        return {"data": rng.normal(size=(rows, 2)) + np.outer(label, [SHIFT, OTHER_SHIFT]), "label": label}

    return generate


def total(table):
    return table[:, 0] + table[:, 1]


def auc_case(rows: int, share: float) -> Case:
    """Both classes get their first input from the mixture, so two rows' values differ by a shift or by none."""
    unlike = share * (1 - share)
    chances = {-SHIFT: unlike, 0.0: 1 - 2 * unlike, SHIFT: unlike}
    score = sum(chance * ndtr((OTHER_SHIFT + gap) / 2) for gap, chance in chances.items())
    return Case(classes(rows, share), total, score, ndtr((SHIFT + OTHER_SHIFT) / 2) - score)


def accuracy_case(rows: int, metric) -> Case:
    cut = (SHIFT + OTHER_SHIFT) / 2
    score = np.mean([ndtr((OTHER_SHIFT + given - cut) / np.sqrt(2)) for given in (0, SHIFT)])
    drop = ndtr(cut / np.sqrt(2)) - score
    return Case(classes(rows, 0.5), lambda table: total(table) > cut, score, drop, {"metric": metric})


def mse_case(generate, spread: float = 2.0, **options) -> Case:
    """`spread` is the variance of the change in the first input."""
    return Case(generate, line, NOISE**2 + SLOPE**2 * spread, SLOPE**2 * spread, {"metric": "mse", **options})


VARIANCE = SLOPE**2 + OTHER_SLOPE**2 + NOISE**2
CASES = {
    "MSE": mse_case(regression(1000)),
    "MSE, 1 draw": mse_case(regression(1000), repeats=1),
    "MSE, 30 draws": mse_case(regression(1000), repeats=30),
    "MSE, weights": mse_case(regression(1000, weights="positive")),
    "MSE, negative weights": mse_case(regression(1000, weights="signed")),
    "MSE, groups of 4": mse_case(regression(1000, group=4)),
    "MSE, constant": mse_case(regression(1000), 1.0, mode="constant", fill=0),
    "MSE, conditional at ρ = 0.8": mse_case(regression(2000, correlation=0.8), 2 * 0.36, mode="conditional"),
    "R²": Case(regression(1000), line, 1 - (NOISE**2 + 2 * SLOPE**2) / VARIANCE, 2 * SLOPE**2 / VARIANCE),
    "AUC": auc_case(1000, 0.5),
    "AUC at 1:300": auc_case(15_000, 1 / 301),
    "accuracy": accuracy_case(1000, "accuracy"),
    "the user's own accuracy": accuracy_case(1000, lambda truth, predicted: np.mean(truth == predicted)),
}


def pulls(case: Case, trials: int) -> np.ndarray:
    """For each trial, how many errors the score and the drop lie from the truth."""
    found = []
    for trial in range(trials):
        sample = case.generate(np.random.default_rng([trial, 1]))
        row = planing.corrupt(case.model, scramble=0, rng=trial, progress=False, **sample, **case.options).rows[-1]
        found.append(((row.score - case.score) / row.error, (row.drop - case.drop) / row.drop_error))
    return np.array(found)


def main() -> None:
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 1000

    def figures(name: str) -> list[str]:
        found = pulls(CASES[name], trials)
        return [
            name,
            *(f"{100 * share:.1f}" for share in (np.abs(found) < 1.96).mean(axis=0)),
            f"{found[:, 1].mean():+.2f} ± {found[:, 1].std():.2f}",
        ]

    print_table(["Case", "Score covered, %", "Drop covered, %", "Drop's pull"], map(figures, CASES))


if __name__ == "__main__":
    main()
