"""`corrupt` beside scikit-learn's permutation importance, and beside the model's own predictions."""

import math
import time
import tracemalloc
import warnings

import lightgbm
import numpy as np
import pandas as pd
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

import planing
from studies.tables import print_table

INPUTS, REPEATS = 30, 5
MODELS = {
    "logistic regression": LogisticRegression(),
    "MLP": MLPClassifier((100, 100), max_iter=5, random_state=0),
    "LightGBM": lightgbm.LGBMClassifier(verbose=-1),
}


def sample(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(rows, INPUTS))
    return table, (table[:, :10] @ np.linspace(1, 0.1, 10) + rng.logistic(size=rows) > 0).astype(int)


def seconds(function, *arguments, tries: int = 1, **keywords) -> float:
    times = []
    for _ in range(tries):
        start = time.perf_counter()
        function(*arguments, **keywords)
        times.append(time.perf_counter() - start)
    return min(times)


def compare(name: str, rows: int, metric: str, container) -> list[str]:
    (seen, seen_labels), (table, labels) = sample(20_000, 0), sample(rows, 1)
    model, table = MODELS[name].fit(container(seen), seen_labels), container(table)
    tries = 3 if name == "logistic regression" or rows < 10_000 else 1
    # One prediction of the whole table for the clean score, and one for each input and draw.
    bare = np.median([seconds(model.predict_proba, table) for _ in range(9)]) * (1 + INPUTS * REPEATS)
    ours = {"label": labels, "metric": metric, "repeats": REPEATS, "tries": tries}
    ranking = seconds(planing.corrupt, model, table, scramble=list(range(INPUTS)), **ours)
    whole = seconds(planing.corrupt, model, table, **ours)
    scoring = {"auc": "roc_auc"}.get(metric, metric)
    options = {"scoring": scoring, "n_repeats": REPEATS}
    theirs = seconds(permutation_importance, model, table, labels, tries=tries, **options)
    spread = math.nan
    # LightGBM already uses every core, and more processes only fight over them.
    if name != "LightGBM":
        # The first call starts the worker processes, which is not counted.
        permutation_importance(model, table[:100], labels[:100], n_jobs=-1, **options)
        spread = seconds(permutation_importance, model, table, labels, n_jobs=-1, tries=tries, **options)
    kind = "array" if isinstance(table, np.ndarray) else "frame"
    times = [f"{value:.2f}" for value in (bare, ranking, whole, theirs, spread)]
    return [
        name,
        f"{rows:,}, {kind}",
        metric,
        *times,
        f"{whole / bare:.2f}",
        f"{theirs / whole:.1f}, {spread / whole:.1f}",
    ]


def memory(rows: int) -> list[str]:
    table, labels = sample(rows, 1)
    model = LogisticRegression().fit(*sample(20_000, 0))
    line = [f"{rows:,}", f"{table.nbytes / 1e6:.0f}"]
    for study in (
        lambda: planing.corrupt(model, table, label=labels, repeats=1),
        lambda: permutation_importance(model, table, labels, scoring="roc_auc", n_repeats=1),
    ):
        tracemalloc.start()
        study()
        line.append(f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}")
        tracemalloc.stop()
    return line


def as_frame(table: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(table).add_prefix("x")


def main() -> None:
    warnings.simplefilter("ignore")
    cases = [(name, 100_000, "auc", np.asarray) for name in MODELS]
    cases += [
        ("logistic regression", 100_000, "accuracy", np.asarray),
        ("logistic regression", 100_000, "auc", as_frame),
        ("logistic regression", 2_000, "auc", np.asarray),
    ]
    headers = [
        "Model",
        "Rows",
        "Metric",
        "Bare, s",
        "Ranking, s",
        "With minimal set, s",
        "scikit-learn, s",
        "`n_jobs=-1`, s",
    ]
    print_table([*headers, "Ours / bare", "scikit-learn / ours"], (compare(*case) for case in cases))
    print_table(["Rows", "Table, MB", "Our peak beyond it, MB", "scikit-learn's"], [memory(1_000_000)])


if __name__ == "__main__":
    main()
