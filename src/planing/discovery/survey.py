"""One step's candidates: made from simple to complex, screened as they are made, and forgotten unless they lead."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import NormalDist

import numpy as np

from planing.data.columns import Array
from planing.discovery.formulas import Formula, Valued, absolute, combinations
from planing.discovery.kinematics import Kinematics, Subset
from planing.discovery.screening import Screen, Screened, normal_ranks
from planing.runtime.graph import Job
from planing.runtime.jobs import run

FALSE_ALARMS = 0.01
"""The chance that a step finds a candidate in pure noise, shared between all that it tries."""
_KEPT = 60
_MOST_ATOMS = 256
_ALL_PAIRS = 36
"""With more atoms than this, only the pairs that look promising are combined."""
_LEADING_ATOMS, _INTERACTING_PAIRS, _BEAM = 22, 60, 5
_GROWTH_ROUNDS = 3
_FORMS = 10
"""Ways to combine two ingredients."""
_SAME = 0.9995
_COST, _CHANCE_COST = 0.003, 2.5
"""What a unit of complexity must earn: this share of the information, and this many nats over all the events."""
_READABLE, _UNREADABLE_COST = 4.1, 0.1
"""Past a formula of two ingredients, each further unit must earn this larger share."""


@dataclass(frozen=True)
class Candidate:
    """One formula, or two that tell nothing apart and must be planed together."""

    parts: tuple[Valued, ...]
    screened: Screened
    merit: float
    equivalents: list[str] = field(default_factory=list)

    @property
    def formulas(self) -> list[Formula]:
        return [part.formula for part in self.parts]


@dataclass(frozen=True)
class Grammar:
    columns: list[Valued]
    """The inputs, and the user's own candidates."""
    kinematics: Kinematics | None
    combines: bool
    planed: list[Valued]


class Survey:
    def __init__(
        self,
        screen: Screen,
        grammar: Grammar,
        deadline: float,
        false_alarms: float = FALSE_ALARMS,
        *,
        is_one_job: bool = False,
    ) -> None:
        """A survey that `is_one_job` among others keeps to its own core."""
        self.screen, self.grammar, self.deadline = screen, grammar, deadline
        self.false_alarms, self.is_one_job = false_alarms, is_one_job
        self.tried = self._atoms_tried = 0
        self._leaders: list[Candidate] = []
        self._atoms: list[Candidate] = []
        self._absolute_merits: dict[str, float] = {}
        self._pairs: list[tuple[Valued, Valued]] = []

    def candidates(self) -> list[Candidate]:
        """The significant ones, best first, each under its simplest name."""
        self._find_atoms()
        self._pairs = self._promising_pairs()
        if self.grammar.combines:
            self._try([partial(combinations, *pair) for pair in self._pairs])
            # A third ingredient is added only to the formulas that already lead.
            others = [*self.grammar.planed, *(atom.parts[0] for atom in self._atoms[: 2 * _LEADING_ATOMS])]
            leading = [each.parts[0] for each in _distinct(self._leaders) if each.formulas[0].complexity > 2.9][:_BEAM]
            self._try([partial(combinations, *pair) for pair in itertools.product(leading, others)])
        return self._significant(self._leaders)

    def joint_candidates(self) -> list[Candidate]:
        """For when no single formula helps: an effect that shows only in two variables at once."""
        planed = {each.formula.text for each in self.grammar.planed}
        found = []
        for pair in self._pairs[: 4 * _INTERACTING_PAIRS]:
            if new := tuple(each for each in pair if each.formula.text not in planed):
                found.append(self._rated(new, self.screen.joint(pair[0].values, pair[1].values)))
        self.tried += len(found)
        return [each for each in sorted(found, key=lambda each: -each.merit) if self.is_significant(each)]

    def is_significant(self, candidate: Candidate) -> bool:
        # Ingredients are picked for how well they do on these same rows, which is nearly as if all had been tried.
        atoms = sum(len(formula.ingredients) // 2 + 1 for formula in candidate.formulas)
        possible = math.comb(self._atoms_tried, atoms) * _FORMS ** (atoms - len(candidate.parts))
        # Each candidate is tested at several resolutions.
        tests = 3 * max(self.tried, possible, 1)
        return candidate.screened.significance > -NormalDist().inv_cdf(self.false_alarms / tests)

    def _find_atoms(self) -> None:
        def with_absolutes(atoms: Iterable[Valued]) -> Iterator[Valued]:
            return (each for atom in atoms for each in (atom, *(absolute(atom) if self.grammar.combines else ())))

        def keep(found: Iterable[Candidate]) -> None:
            # A radius or a difference of sizes is made from the signed variable.
            atoms = [
                each
                for each in found
                if not each.formulas[0].text.startswith("abs(") or "deltaphi" in each.formulas[0].text
            ]
            self._atoms_tried += len(atoms)
            self._atoms = sorted([*self._atoms, *atoms], key=self._atom_rank)[:_MOST_ATOMS]

        for start in range(0, len(self.grammar.columns), _MOST_ATOMS):
            some = self.grammar.columns[start : start + _MOST_ATOMS]
            keep(self._try([partial(with_absolutes, [atom]) for atom in some], keep_all=True))
        if kinematics := self.grammar.kinematics:
            merits: dict[Subset, float] = {}
            subsets = kinematics.subsets()
            for _ in range(1 + _GROWTH_ROUNDS):
                for subset in subsets if time.monotonic() < self.deadline else ():
                    found = self._screened(with_absolutes(kinematics.variables(subset)))
                    self._lead(found)
                    keep(found)
                    merits[subset] = max((each.merit for each in found), default=0.0)
                best = sorted(merits, key=lambda subset: -merits[subset])[:2]
                subsets = list(
                    dict.fromkeys(
                        other for subset in best for other in kinematics.neighbours(subset) if other not in merits
                    )
                )
        self._atoms = _distinct(self._atoms, self._atom_rank)

    def _atom_rank(self, atom: Candidate) -> float:
        return -max(atom.merit, self._absolute_merits.get(f"abs({atom.formulas[0].text})", -np.inf))

    def _promising_pairs(self) -> list[tuple[Valued, Valued]]:
        """Pairs of the leading atoms, and pairs whose product follows the class although neither does alone."""
        atoms = list(
            {each.formula.text: each for each in (*(a.parts[0] for a in self._atoms), *self.grammar.planed)}.values()
        )
        if len(atoms) < 2:
            return []
        ranks = np.stack([normal_ranks(atom.values) for atom in atoms])
        contrasts = (self.screen.shares - self.screen.shares.mean(axis=1, keepdims=True)).astype(np.float32).T
        strengths = np.zeros((len(atoms), len(atoms)))
        for table in (ranks, np.square(ranks) - np.square(ranks).mean(axis=1, keepdims=True)):
            strengths += sum(np.square((table * line) @ table.T) for line in contrasts[1:])
        first, second = np.triu_indices(len(atoms), 1)
        order = np.argsort(-strengths[first, second], kind="stable")
        is_led = second[order] < _LEADING_ATOMS
        chosen = order if len(atoms) <= _ALL_PAIRS else order[(np.arange(len(order)) < _INTERACTING_PAIRS) | is_led]
        places = {each.formula.text: place for place, each in enumerate(self.grammar.columns)}

        def as_written(atom: Valued) -> tuple[int, str]:
            return places.get(atom.formula.text, len(places)), atom.formula.text

        pairs = (sorted((atoms[first[index]], atoms[second[index]]), key=as_written) for index in chosen)
        return [(one, other) for one, other in pairs]

    def _try(self, makers: Sequence[Callable[[], Iterable[Valued]]], *, keep_all: bool = False) -> list[Candidate]:
        """Screen what the makers make, on all the cores and a bounded number at a time."""

        def screened(some: Sequence[Callable[[], Iterable[Valued]]]) -> tuple[int, list[Candidate]]:
            found = self._screened(each for make in some for each in make())
            return len(found), found if keep_all else sorted(found, key=lambda each: -each.merit)[: _KEPT // 3]

        everything: list[Candidate] = []
        for start in range(0, len(makers), 96):
            if time.monotonic() > self.deadline and not keep_all:
                break
            shares = [tuple(makers[at : at + 6]) for at in range(start, min(start + 96, len(makers)), 6)]
            jobs = [Job(screened, share) for share in shares]
            for count, found in map(screened, shares) if self.is_one_job else run(jobs, progress=False, local=True):
                self.tried += count - len(found)
                self._lead(found)
                everything += found if keep_all else []
        return everything

    def _screened(self, made: Iterable[Valued]) -> list[Candidate]:
        formulas = list(made)
        screened = self.screen.each([each.values for each in formulas])
        return [self._rated((each,), found) for each, found in zip(formulas, screened, strict=True)]

    def _lead(self, found: Sequence[Candidate]) -> None:
        self.tried += len(found)
        planed = {each.formula.text for each in self.grammar.planed}
        texts = [each.formulas[0].text for each in found]
        self._absolute_merits |= {
            text: each.merit
            for text, each in zip(texts, found, strict=True)
            if each.formulas[0].complexity < 4 and text.startswith("abs(")
        }
        new = [each for text, each in zip(texts, found, strict=True) if text not in planed]
        self._leaders = sorted([*self._leaders, *new], key=lambda each: -each.merit)[:_KEPT]

    def _rated(self, parts: tuple[Valued, ...], screened: Screened) -> Candidate:
        complexity = sum(part.formula.complexity for part in parts)
        share = _COST * complexity + _UNREADABLE_COST * max(complexity - _READABLE * len(parts), 0)
        cost = share * abs(screened.information) + complexity * _CHANCE_COST / self.screen.effective_rows
        return Candidate(parts, screened, screened.information - cost)

    def _significant(self, found: Sequence[Candidate]) -> list[Candidate]:
        known = [normal_ranks(each.values) for each in self.grammar.planed]
        found = _distinct([each for each in found if self.is_significant(each)])
        return [
            each for each in found if all(likeness(normal_ranks(each.parts[0].values), old) < _SAME for old in known)
        ]


def likeness(first: Array, second: Array) -> float:
    """Spearman's coefficient without its sign, from `normal_ranks`."""
    return abs(float(np.einsum("i,i", first, second, dtype=np.float64))) / len(first)


def _distinct(
    found: Sequence[Candidate], rank: Callable[[Candidate], float] = lambda each: -each.merit
) -> list[Candidate]:
    """Candidates that are monotone functions of one another count once, under the simplest name."""
    kept: list[tuple[Candidate, Array]] = []
    for each in sorted(found, key=lambda each: each.formulas[0].complexity):
        ranks, text = normal_ranks(each.parts[0].values[:4000]), each.formulas[0].text
        for other, theirs in kept:
            gap = each.screened.information - other.screened.information
            # Ranks can agree nearly everywhere, and yet only one of the two resolve a narrow peak.
            if likeness(ranks, theirs) > _SAME and gap <= 0.02 * abs(other.screened.information) + 1e-4:
                other.equivalents.extend([text] if text not in (*other.equivalents, other.formulas[0].text) else [])
                break
        else:
            kept.append((each, ranks))
    return sorted((each for each, _ in kept), key=rank)
