"""One seed of the shorter reference tables. `make validate` runs them all, over several."""

import numpy as np
import pandas as pd
import pytest

import planing
from planing.demos import toy
from studies.reference import ATLAS, DILEPTON, REFERENCES, zprime_files


@pytest.mark.long
def test_toy():
    assert list(REFERENCES["toy"].misses(toy.study(100_000, 0))) == []


@pytest.mark.parametrize("name", ["vector", "atlas"])
def test_real_samples(reference_data, name):
    assert list(REFERENCES[name].misses(REFERENCES[name].run(0))) == []


def test_the_columns_that_give_the_atlas_label_away(reference_data, no_training):
    with pytest.raises(planing.InputError) as stop:
        planing.plane(ATLAS, by="DER_mass_MMC")
    assert stop.value.columns == ["Weight", "Label", "KaggleWeight"]


def test_the_papers_recipe(reference_data):
    result = planing.plane(zprime_files("zprime_l"), define=DILEPTON, each="m", paper=True, repeats=2)
    baseline, planed = result.rows
    assert list(planed.probes) == ["linear", "deep"]
    assert baseline.probes["deep"].auc == pytest.approx(0.989353, abs=0.002)
    for probe in planed.probes.values():
        assert probe.auc == probe.raw_auc == pytest.approx(0.626, abs=3 * probe.error)
    # Inverse counts leave bins² / Σ(1 / count) effective events, over the bins with five training events or more.
    electrons = pd.read_parquet(zprime_files("zprime_l")[1]).to_numpy(float)
    pair = electrons[:, :4] + electrons[:, 4:]
    counts = np.histogram(np.sqrt(pair[:, 0] ** 2 - (pair[:, 1:] ** 2).sum(axis=1)), 100, (500, 1500))[0]
    counts = counts[0.9 * counts >= 5]
    expected = len(counts) ** 2 / (1 / counts).sum() / len(pair)
    # The tenth that is tested holds only a few dozen of the heavy events that decide this.
    assert planed.effective_fraction["zprime_l"] == pytest.approx(expected, rel=0.3)
