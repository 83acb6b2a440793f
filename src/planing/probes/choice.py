"""From the `probes` option to probes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.data.selection import as_names
from planing.probes.custom import CustomProbe
from planing.probes.deep import DeepProbe
from planing.probes.linear import LinearProbe
from planing.probes.network import class_logits
from planing.probes.problem import Probe, Problem
from planing.probes.trees import TreeProbe
from planing.runtime.errors import InputError, suggestion

BUILT_IN: dict[str, Probe] = {"linear": LinearProbe(), "deep": DeepProbe(), "trees": TreeProbe()}
FROZEN = "model"


@dataclass(frozen=True)
class FrozenProbe:
    """Scores that the user's own classifier gave, higher for the second class."""

    scores: Array
    is_random = False
    is_smooth = True

    def logits(self, problem: Problem, repeats: Sequence[int]) -> Array:
        return class_logits(np.atleast_2d(self.scores[problem.fold.test]))[None]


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
                    hint = "it needs --score" if name == FROZEN else suggestion(name, BUILT_IN)
                    raise InputError(f"there is no probe {name!r}; {hint}")
        else:
            name = str(key or type(item).__name__)
            if name in (*BUILT_IN, FROZEN, *chosen):
                raise InputError(f"the probe name {name!r} is taken; name yours with a dict, as in {{'mine': probe}}")
            chosen[name] = CustomProbe(name, item)
    if not chosen and not has_score:
        raise InputError(f"--probes is empty; choose from {', '.join(BUILT_IN)}")
    return chosen
