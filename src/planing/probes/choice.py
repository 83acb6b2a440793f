"""From the `probes` option to probes."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logit

from planing.data.columns import Array
from planing.data.sample import Feature
from planing.data.selection import as_names
from planing.probes.custom import CustomProbe
from planing.probes.deep import DeepProbe
from planing.probes.linear import LinearProbe
from planing.probes.losses import class_logits
from planing.probes.problem import Probe, Problem
from planing.probes.trees import TreeProbe
from planing.runtime.errors import InputError, suggestion

BUILT_IN: dict[str, Probe] = {"linear": LinearProbe(), "deep": DeepProbe(), "trees": TreeProbe()}
FROZEN = "model"
REREAD = "model, reread"
_MOST_IN_A_POLYNOMIAL = 6


@dataclass(frozen=True)
class FrozenProbe:
    """Scores that the user's own classifier gave: a line for each class, or one that is higher for the second."""

    scores: Array
    is_random = False
    is_smooth = True

    def logits(self, problem: Problem, repeats: Sequence[int]) -> Array:
        return class_logits(self.scores[:, problem.fold.test])[None]

    def of_pair(self, pair: tuple[int, int], rows: Array) -> FrozenProbe:
        return FrozenProbe(self.scores[list(pair)][:, rows])


@dataclass(frozen=True)
class RereadProbe:
    """What a frozen model's scores hold beyond the planed variables.

    After planing, a score's dependence on those variables is noise that hides whatever else it holds. A probe
    that sees both can take that dependence out.
    """

    frozen: FrozenProbe
    variables: tuple[Feature, ...]
    is_random = False
    is_smooth = True

    def logits(self, problem: Problem, repeats: Sequence[int]) -> Array:
        scores = self.frozen.scores
        lines = scores if len(scores) == 1 else scores[1:] - scores[0]
        found = (
            Feature("score", each) for line in lines for each in (line, *_residuals(line, self.variables, problem))
        )
        problem = replace(problem, features=(*found, *self.variables))
        return (DeepProbe(effort=2).logits(problem, (0,)) + TreeProbe().logits(problem, (0,))) / 2


def _residuals(score: Array, variables: Sequence[Feature], problem: Problem) -> list[Array]:
    """What a polynomial in the variables leaves of the score, which can be far too fine for a probe to resolve."""
    numbers = [each.values.astype(np.float64) for each in variables if each.levels is None][:_MOST_IN_A_POLYNOMIAL]
    rows = problem.fold.train[:20_000]
    present = (each for each in numbers if np.isfinite(each[rows]).any())
    scaled = [np.nan_to_num((v - np.nanmean(v[rows])) / (np.nanstd(v[rows]) or 1)).clip(-1e3, 1e3) for v in present]
    if not scaled:
        return []
    terms = [*scaled, *(a * b for a, b in itertools.combinations_with_replacement(scaled, 2)), *(a**3 for a in scaled)]
    if score.min() >= 0 and score.max() <= 1:
        score = logit(score.clip(1e-12, 1 - 1e-12))
    columns: list[Array] = [term.take(rows) for term in terms]
    table = np.column_stack([np.ones(len(rows)), *columns])
    first, *factors = np.linalg.lstsq(table, score[rows])[0]
    left = score - first - sum(factor * term for factor, term in zip(factors, terms, strict=True))
    # What is left at the level of rounding says how the score was computed, and nothing of the event.
    return [left] if left[rows].std() > 1e-5 * score[rows].std() else []


def choose_probes(probes: Any, *, has_score: bool) -> dict[str, Probe]:
    """Takes names, classifiers, or a list or dict of them. The frozen model is added once the data is read."""
    if isinstance(probes, Mapping):
        items = list(probes.items())
    else:
        items = [(None, probe) for probe in (probes if isinstance(probes, list | tuple) else [probes])]
    chosen: dict[str, Probe] = {}
    for key, item in items:
        if isinstance(item, Mapping):
            chosen |= choose_probes(item, has_score=has_score)
        elif isinstance(item, str):
            for name in as_names(item):
                if name in BUILT_IN:
                    chosen[name] = BUILT_IN[name]
                elif name != FROZEN or not has_score:
                    hint = "it needs --model or --score" if name == FROZEN else suggestion(name, BUILT_IN)
                    raise InputError(f"there is no probe {name!r}; {hint}")
        else:
            name = str(key or type(item).__name__)
            if name in (*BUILT_IN, FROZEN, REREAD, *chosen):
                raise InputError(f"the probe name {name!r} is taken; name yours with a dict, as in {{'mine': probe}}")
            chosen[name] = CustomProbe(name, item)
    if not chosen and not has_score:
        raise InputError(f"--probes is empty; choose from {', '.join(BUILT_IN)}")
    return chosen
