"""Train a W tagger with and without mass planing, and see what is gained and lost.

    python examples/decorrelated_tagger.py jets.parquet

The file needs the columns label (1 for W, 0 for QCD), event, mass, pt, eta, multiplicity, tau1, tau2 and tau3.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import planing

INPUTS = ["pt", "eta", "multiplicity", "tau1", "tau2", "tau3", "mass"]


def main(path: str) -> None:
    jets = pd.read_parquet(path, columns=[*INPUTS, "label", "event"])
    is_test = jets.event % 2 == 1
    train, test = jets[~is_test], jets[is_test]
    planer = planing.Planer(variables=["mass"])
    weights = {"plain": None, "mass-planed": planer.fit_weights(train, train.label, groups=train.event)}

    print("| Tagger | AUC | AUC at equal mass | QCD rejection at 50% W | Sculpting | By chance | dCor |")
    print("|---" * 7 + "|")
    for name, sample_weight in weights.items():
        tagger = HistGradientBoostingClassifier(max_depth=4, random_state=0)
        scores = tagger.fit(train[INPUTS], train.label, sample_weight).predict_proba(test[INPUTS])[:, 1]
        result = planing.plane(
            test, label="label", group="event", inputs=INPUTS, score=scores, probes="model", by="mass"
        )
        before, after = (row.probes["model"].auc for row in result.rows)
        rejection = 1 / np.mean(scores[test.label == 0] > np.median(scores[test.label == 1]))
        qcd = next(entry for entry in result.sculpting if entry.class_name == "0")
        cut = qcd.efficiencies.index(0.1)
        print(
            f"| {name} | {before:.3f} | {after:.3f} | {rejection:.1f} | {qcd.distances[cut]:.2f} "
            f"| {qcd.noise[cut]:.2f} | {qcd.distance_correlation:.2f} |"
        )


if __name__ == "__main__":
    main(sys.argv[1])
