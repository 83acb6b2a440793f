"""Whether `discover` finds the known answer, seed after seed: `python -m studies.discovery SEEDS [NAME ...]`."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

import lightgbm
import numpy as np
import pandas as pd
import vector

import planing
from planing.demos import mobius, toy
from studies.reference import ATLAS, DATA, zprime_files

JETS = DATA / "pythia" / "jets.parquet"
HIGH_LEVEL = "pt,eta,mass,multiplicity,tau1,tau2,tau3"
PAIR_MASS = "mass(em + ep)"


@dataclass(frozen=True)
class Problem:
    arguments: Callable[[np.random.Generator], dict]
    is_right: Callable[[planing.DiscoverResult], bool] | None = None


def found(result: planing.DiscoverResult) -> list[str]:
    return [each.expression for each in result.found]


def nothing_left(result: planing.DiscoverResult) -> bool:
    last = result.rows[-1]
    return last.verdict not in (None, "remains") and abs(last.best.auc - 0.5) < 0.01


def toy_sample(rng: np.random.Generator, noise: int = 0, events: int = 100_000) -> dict:
    classes = toy.generate(events, rng)
    return {
        "data": {
            name: table | {f"n{k}": rng.normal(size=events) for k in range(noise)} for name, table in classes.items()
        }
    }


def resonance(rng: np.random.Generator, events: int = 100_000) -> dict:
    """Four massless particles. In signal events the second and fourth come from a narrow state."""

    def decay(masses: np.ndarray) -> list:
        parent = vector.array({axis: rng.normal(0, 80, len(masses)) for axis in ("px", "py", "pz")} | {"mass": masses})
        direction = rng.normal(size=(3, len(masses)))
        momenta = direction / np.linalg.norm(direction, axis=0) * masses / 2
        at_rest = [
            vector.array(dict(zip(("px", "py", "pz"), sign * momenta, strict=True)) | {"E": masses / 2})
            for sign in (1, -1)
        ]
        return [each.boost(parent.to_xyzt()) for each in at_rest]

    label = rng.integers(2, size=events)
    continuum = 50 + rng.exponential(100, (2, events))
    a, c = decay(continuum[0])
    b, d = decay(np.where((label == 1) & (rng.random(events) < 0.6), rng.normal(125, 3, events), continuum[1]))
    particles = {"a": a, "b": b, "c": c, "d": d}
    table = {
        f"{name}_{axis}": np.array(getattr(p, axis))
        for name, p in particles.items()
        for axis in ("E", "px", "py", "pz")
    }
    return {"data": table, "label": label}


def xor(rng: np.random.Generator, events: int = 40_000) -> dict:
    table = rng.normal(size=(events, 10))
    return {"data": table, "label": (table[:, 2] * table[:, 7] > 0) ^ (rng.random(events) < 0.1)}


def square_free(rng: np.random.Generator) -> dict:
    residues, mu = mobius.generate(100_000, rng)
    return {"data": residues, "label": mu**2}


def mass_only_model(rng: np.random.Generator) -> dict:
    frame = pd.concat([pd.read_parquet(path).assign(y=label) for label, path in enumerate(zprime_files("zprime_l"))])
    pair = frame.to_numpy(float)[:, :4] + frame.to_numpy(float)[:, 4:8]
    mass = np.sqrt(pair[:, :1] ** 2 - np.square(pair[:, 1:]).sum(axis=1, keepdims=True))
    is_seen = rng.random(len(frame)) < 0.2
    model = lightgbm.LGBMClassifier(verbose=-1).fit(mass[is_seen], frame.y[is_seen])
    return {"data": frame[~is_seen], "label": "y", "score": model.booster_.predict(mass[~is_seen])}


def three_leave_little(result: planing.DiscoverResult) -> bool:
    return min((row.best.auc for row in result.rows if 0 < len(row.variables) <= 3), default=1) < 0.63


def is_toys_answer(result: planing.DiscoverResult) -> bool:
    return found(result) == ["hypot(x, y)", "z"] and nothing_left(result)


PROBLEMS = {
    "toy": Problem(toy_sample, is_toys_answer),
    "noisy-toy": Problem(lambda rng: toy_sample(rng, 20), is_toys_answer),
    "vector": Problem(
        lambda _: {"data": zprime_files("zprime_v")}, lambda r: found(r) == [PAIR_MASS] and nothing_left(r)
    ),
    "left-handed": Problem(
        lambda _: {"data": zprime_files("zprime_l")},
        lambda r: found(r)[:1] == [PAIR_MASS] and len(r.found) <= 3 and nothing_left(r),
    ),
    "resonance": Problem(resonance, lambda r: found(r) == ["mass(b + d)"]),
    "xor": Problem(xor, lambda r: found(r) in (["c2 * c7"], ["c2", "c7"])),
    "square-free": Problem(square_free, lambda r: found(r)[:3] == ["r2", "r3", "r5"]),
    "model": Problem(mass_only_model, lambda r: found(r) == [PAIR_MASS] and abs(r.rows[-1].best.auc - 0.62) < 0.015),
    "jets": Problem(
        lambda _: {"data": JETS, "label": "label", "group": "event", "inputs": HIGH_LEVEL}, three_leave_little
    ),
    "noise": Problem(
        lambda rng: {"data": rng.normal(size=(5000, 10)), "label": rng.integers(2, size=5000)}, lambda r: not r.found
    ),
    "constituents": Problem(lambda _: {"data": JETS, "label": "label", "group": "event", "inputs": "c*"}),
    "atlas": Problem(lambda _: {"data": ATLAS, "weight": "Weight", "inputs": "PRI_*"}),
}


def main() -> None:
    first, _, last = sys.argv[1].rpartition(":")
    for name in sys.argv[2:] or PROBLEMS:
        problem, verdicts = PROBLEMS[name], []
        for seed in range(int(first or 0), int(last)):
            arguments, start = problem.arguments(np.random.default_rng([seed, 2])), time.perf_counter()
            result = planing.discover(**arguments, rng=seed, progress=False)
            verdicts.append(problem.is_right and problem.is_right(result))
            aucs = " ".join(f"{row.best.auc or np.nan:.4f}" for row in result.rows)
            print(
                f"{name} {seed}: {verdicts[-1]}, {time.perf_counter() - start:.0f} s, {result.screened} tried, "
                f"{found(result)}, dropped {result.dropped}, AUCs {aucs}, {result.rows[-1].verdict}, {result.stopped}",
                flush=True,
            )
        if problem.is_right:
            print(f"{name}: right in {sum(verdicts)} of {len(verdicts)}", flush=True)


if __name__ == "__main__":
    main()
