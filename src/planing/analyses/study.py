"""A checked sample with checked options: all that the jobs of a planing study need."""

from dataclasses import dataclass
from functools import cached_property

from planing.data.folds import Dealt, Fold
from planing.data.sample import Feature, Sample
from planing.probes.problem import Probe, Problem, fold_problem
from planing.weighting.scheme import Scheme, make_scheme

PAPER_BINS = {1: 100, 2: 40, 3: 15}
"""For each side, by the number of variables. The paper stops at two; past three there are five."""


@dataclass(frozen=True)
class Study:
    sample: Sample
    probes: dict[str, Probe]
    folds: list[Fold]
    """The folds that are used, which under `paper` is only the first."""
    fold_count: int
    repeats: int
    method: str | None
    reference: str
    bins: int | None
    tolerance: float
    paper: bool
    seed: int
    sibling_tests: int = 1
    """How many studies like this one are looked at together, which significance must allow for."""
    is_streamed: bool = False
    """Whether further events will be measured, so that the fitted probes must be kept."""
    scouts: bool = True
    """Whether the probes get further inputs. The search of `discover` screens for those itself."""

    @cached_property
    def dealt(self) -> Dealt:
        return Dealt(self.sample.units, self.sample.slots, self.fold_count, self.sample.chances)

    def scheme(self, variables: int) -> Scheme:
        bins = self.bins
        if self.paper and bins is None and self.method == "histogram":
            bins = PAPER_BINS.get(variables, 5)
        return make_scheme(self.method, self.reference, bins, self.sample.classes, variables)

    def problem(self, variables: tuple[Feature, ...], fold: int) -> Problem:
        return fold_problem(self.sample, variables, self.folds[fold], self.seed, fold)
