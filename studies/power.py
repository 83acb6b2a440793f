"""How much of what remains do the default probes find? Exits with 1 if any is `explained`, or a headline missed."""

import argparse
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.kernel_approximation import RBFSampler
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier

import planing
from planing.data.columns import Array
from planing.runtime.seeds import derive
from studies.structures import KNOWN, LATER, Drawn, draw
from studies.tables import print_table

ROWS = 50_000
AUCS = (0.55, 0.65)
HEADLINES = {"cos(6 Δφ)": 0.66, "3,000 integer codes": 0.625, "an integer's parity": 1.0}
"""At these AUCs they must be `remains`, with at least 60% found."""
RELEASE = "0eb8901"
_IN_THE_RELEASE = """
import json, sys, planing
try:
    row = planing.plane(sys.argv[1], label="label", each="m", progress=False).rows[-1]
    print(json.dumps([row.best.auc, row.verdict]))
except planing.InputError:
    print(json.dumps([None, "refused"]))
"""

Outcome = tuple[float | None, str]


def ours(drawn: Drawn) -> Outcome:
    row = planing.plane(drawn.table, label=drawn.label, each="m", progress=False).rows[-1]
    return row.best.auc, str(row.verdict)


def released(drawn: Drawn, folder: Path) -> Outcome:
    pd.DataFrame(drawn.table).assign(label=drawn.label).to_parquet(folder / "events.parquet")
    command = [sys.executable, "-c", _IN_THE_RELEASE, str(folder / "events.parquet")]
    environment = os.environ | {"PYTHONPATH": str(folder / "src")}
    return tuple(json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout))


def _split(drawn: Drawn) -> tuple[Array, Array, Array, Array]:
    """Without `m`, which spares the peers the planing. A fifth of the rows is for the test."""
    frame = pd.DataFrame(drawn.table).drop(columns="m")
    table = frame.apply(lambda column: column if column.dtype.kind in "iuf" else column.factorize(sort=True)[0])
    table = ((table - table.mean()) / table.std()).fillna(0).to_numpy(np.float32)
    cut = len(table) * 4 // 5
    return table[:cut], drawn.label[:cut], table[cut:], drawn.label[cut:]


def _tested(scores: list[Array], label: Array) -> Outcome:
    """The best of some scores, and whether it is significant at 2.5% after that choice."""
    best = max(scores, key=lambda score: roc_auc_score(label, score))
    p_value = mannwhitneyu(best[label == 1], best[label == 0], alternative="greater").pvalue * len(scores)
    return float(roc_auc_score(label, best)), "remains" if p_value < 0.025 else "missed"


def classifier_test(drawn: Drawn) -> Outcome:
    seen, seen_label, unseen, label = _split(drawn)
    models = (
        HistGradientBoostingClassifier(random_state=0),
        MLPClassifier((50, 50, 50), batch_size=256, early_stopping=True, random_state=0),
    )
    with warnings.catch_warnings(action="ignore"):
        return _tested([model.fit(seen, seen_label).predict_proba(unseen)[:, 1] for model in models], label)


def kernel_test(drawn: Drawn) -> Outcome:
    """The witness function of the maximum mean discrepancy, for Gaussian kernels of three widths."""
    seen, seen_label, unseen, label = _split(drawn)
    signs = np.where(seen_label, 1 / seen_label.sum(), -1 / (1 - seen_label).sum()).astype(np.float32)
    scores = []
    for sharpness in (1, 4, 16):
        features = RBFSampler(gamma=sharpness / (2 * seen.shape[1]), n_components=2000, random_state=0).fit(seen)
        scores.append(features.transform(unseen) @ (signs @ features.transform(seen)))
    return _tested(scores, label)


def _unpack_release(folder: Path) -> None:
    archive = folder / "release.tar"
    subprocess.run(["git", "archive", "-o", str(archive), RELEASE, "src"], cwd=Path(__file__).parents[1], check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")


def _cell(outcome: Outcome, truth: float) -> str:
    auc, verdict = outcome
    return verdict if auc is None else f"{_share(auc, truth):.0%}" + f" {verdict}" * (verdict != "remains")


def _share(auc: float | None, truth: float) -> float:
    return max((auc or 0.5) - 0.5, 0) / (truth - 0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the kinds whose names have one of these in them")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--alone", action="store_true", help="leave out release 0.3.1 and the peers")
    options = parser.parse_args()
    kinds = {name: kind for name, kind in (KNOWN | LATER).items() if any(n in name for n in options.names or [""])}
    methods = ["planing", *["Release 0.3.1", "Classifier test", "Kernel test"] * (not options.alone)]
    faults, records = [], []

    def lines(folder: Path) -> Iterator[list[str]]:
        for name, kind in kinds.items():
            for auc in (AUCS[0], HEADLINES.get(name, AUCS[1])):
                drawn = draw(kind, auc, ROWS, np.random.default_rng(derive(options.seed, name, auc)))
                found = [ours(drawn)]
                found += [] if options.alone else [released(drawn, folder), classifier_test(drawn), kernel_test(drawn)]
                is_missed = found[0][1] != "remains" or _share(found[0][0], drawn.auc) < 0.6
                if found[0][1] == "explained" or (auc == HEADLINES.get(name) and is_missed):
                    faults.append(f"{name} at {drawn.auc:.3f}")
                records.append((name in LATER, [(_share(each[0], drawn.auc), each[1]) for each in found]))
                yield [name + " †" * (name in LATER), f"{drawn.auc:.3f}", *(_cell(each, drawn.auc) for each in found)]

    with tempfile.TemporaryDirectory() as folder:
        if not options.alone:
            _unpack_release(Path(folder))
        print_table(["What remains", "True AUC", *methods], lines(Path(folder)))
    totals = []
    for title, is_later in (("known", False), ("written later (†)", True)):
        if own := [found for later, found in records if later == is_later]:
            shares, verdicts = np.array(own, object).transpose(2, 1, 0)
            totals.append([title, "mean share found", *(f"{np.mean(each):.0%}" for each in shares)])
            for word in ("remains", "explained"):
                totals.append(["", f"`{word}`, of {len(own)}", *(list(each).count(word) for each in verdicts)])
    print_table(["Kinds", "", *methods], totals)
    print("\n" + (f"Missed: {'; '.join(faults)}." if faults else "None is `explained`."))
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
