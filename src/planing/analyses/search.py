"""The search of `discover`: screen, confirm, take the best, and go on until nothing is left."""

import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from scipy.special import softmax

from planing.analyses.study import Study
from planing.analyses.trials import Trial, trial_job
from planing.data.columns import Array
from planing.data.sample import Feature
from planing.discovery.formulas import Valued, describe
from planing.discovery.screening import Screen, compact, normal_ranks
from planing.discovery.survey import Candidate, Grammar, Survey, likeness
from planing.probes.choice import FROZEN, FrozenProbe, RereadProbe
from planing.results.discovery import BUDGET, NO_OVERLAP_LEFT, NOTHING_HELPS, NOTHING_REMAINS, RunnerUp, Step
from planing.runtime.jobs import run
from planing.runtime.seeds import derive
from planing.stats.verdict import FAINTEST
from planing.stats.weights import balanced, thin

_SCREENED_ROWS = 100_000
_MOST_CONFIRMED, _MOST_SHOWN = 4, 6
_ALIKE = 0.98
_CLOSE = 0.97
_NEEDLESS_RIVALS = 0.05
"""The chance of adding a close rival that holds nothing more, which does little harm."""


@dataclass(frozen=True)
class Found:
    steps: list[Step]
    dropped: list[str]
    stopped: str
    tried: int


@dataclass(frozen=True)
class Search:
    study: Study
    """Of the search's own rows, with one fold."""
    feature: Callable[[str], Feature]
    """An expression's values on those rows."""
    grammar: Callable[[Array], Grammar]
    """The ingredients, on some of them."""
    most_variables: int
    deadline: float
    report: Callable[[str], None]

    def run(self, given: Sequence[Feature]) -> Found:
        (current,) = self._trials([tuple(given)])
        steps: list[Step] = []
        formulas: dict[str, tuple[float, int]] = {}
        tried, rivals = 0, list[Candidate]()
        while True:
            if current.left is None:
                stopped = NO_OVERLAP_LEFT
                break
            if self._frozen and not current.remains:
                stopped = NOTHING_REMAINS
                break
            if time.monotonic() > self.deadline:
                stopped = BUDGET
                break
            self.report("screening")
            rows, screen = self._screen(current)
            planed = [
                describe(
                    each.name,
                    compact(each.values[rows]),
                    *formulas.get(each.name, (2, None)),
                    is_category=each.levels is not None,
                )
                for each in current.variables
            ]
            survey = Survey(screen, replace(self.grammar(rows), planed=planed), self.deadline)
            candidates = [each for each in survey.candidates() if each.screened.information > FAINTEST]
            room = self.most_variables - len(current.variables) + len(given)
            if not room:
                stopped, tried = BUDGET if candidates or current.remains else NOTHING_REMAINS, tried + survey.tried
                break
            # A close rival is a simpler repair than whatever the grammar builds to imitate it.
            amendments = self._amendments(rivals, current, rows, screen)
            choice, is_cut_short = None, False
            if amendments and (not candidates or amendments[0].merit > 0.5 * candidates[0].screened.information):
                choice = self._choose(current, amendments)
            if choice is None:
                choice = self._choose(current, candidates)
            else:
                candidates = amendments
            if choice is None and current.remains:
                joint = survey.joint_candidates()
                choice = self._choose(current, candidates := [each for each in joint if len(each.parts) <= room])
                is_cut_short = len(candidates) < len(joint)
            tried += survey.tried
            if choice is None:
                is_cut_short = is_cut_short or time.monotonic() > self.deadline
                stopped = BUDGET if is_cut_short else NOTHING_HELPS if current.remains else NOTHING_REMAINS
                break
            winner, trials = choice
            steps.append(_step(winner, candidates, trials))
            formulas |= {formula.text: (formula.complexity, formula.power) for formula in winner.formulas}
            current = trials[id(winner)]
            is_close = [
                each is not winner and len(each.parts) == 1 and each.merit > _CLOSE * winner.merit
                for each in candidates
            ]
            rivals = list(itertools.compress(candidates, is_close))[:_MOST_CONFIRMED] if len(winner.parts) == 1 else []
        dropped = self._needless(current, [text for step in steps[:-1] for text in step.expressions])
        return Found(steps, dropped, stopped, tried)

    @property
    def _frozen(self) -> FrozenProbe | None:
        frozen = self.study.probes.get(FROZEN)
        return frozen if isinstance(frozen, FrozenProbe) else None

    def _trials(self, sets: Sequence[tuple[Feature, ...]]) -> list[Trial]:
        return run([trial_job(self.study, variables) for variables in sets], progress=False)

    def _screen(self, trial: Trial) -> tuple[Array, Screen]:
        """Rows of about equal weight, with their classes or, for a frozen model, what its score says of them."""
        sample, rng = self.study.sample, np.random.default_rng(derive(self.study.seed, "screen"))
        rows, weights = thin(balanced(trial.weights, sample.labels), _SCREENED_ROWS, rng)
        chances = np.eye(len(sample.classes))[sample.labels[rows]]
        if self._frozen:
            problem = self.study.problem(trial.variables, 0)
            problem = replace(problem, weights=trial.weights, fold=replace(problem.fold, test=rows))
            chances = softmax(RereadProbe(self._frozen, trial.variables).logits(problem, (0,))[0], axis=0).T
        return rows, Screen(chances, weights, sample.units[rows])

    def _choose(self, current: Trial, candidates: Sequence[Candidate]) -> tuple[Candidate, dict[int, Trial]] | None:
        """Of those that leave the least, within errors, the one with the most merit, which favours the simple."""
        shortlist = _shortlist(candidates)
        if not shortlist:
            return None
        self.report(f"planing {shortlist[0].formulas[0].text}")
        trials = self._trials(
            [(*current.variables, *(self.feature(f.text) for f in each.formulas)) for each in shortlist]
        )
        # The screen has three times the events and no training noise, so only a clear difference overrules it.
        tied = [
            (each, trial)
            for each, trial in zip(shortlist, trials, strict=True)
            if not any(trial.exceeds(other, 3.0) for other in trials)
        ]
        winner, trial = tied[0]
        # Where the probes see little or nothing, the screen has to decide. This is the AUC that a shift would add.
        worth = 0.8 * np.sqrt(max(winner.screened.information, 0))
        is_unseen = not trial.remains or (current.left is not None and worth > (current.left.value - 0.5) / 2)
        helps = current.exceeds(trial, 1.0) or is_unseen
        return (winner, dict(zip(map(id, shortlist), trials, strict=True))) if helps else None

    def _amendments(self, rivals: Sequence[Candidate], current: Trial, rows: Array, screen: Screen) -> list[Candidate]:
        """The last winner may have beaten a close rival by chance. That rival then holds what it left."""
        found = []
        for rival in rivals:
            values = compact(self.feature(rival.formulas[0].text).values[rows])
            added = screen.beyond(values, current.variables[-1].values[rows])
            if added.significance > NormalDist().inv_cdf(1 - _NEEDLESS_RIVALS / len(rivals)):
                found.append(Candidate((Valued(rival.formulas[0], values),), added, added.information))
        return sorted(found, key=lambda each: -each.merit)[:1]

    def _needless(self, current: Trial, earlier: Sequence[str]) -> list[str]:
        """Those that can go with no more left, and that then say nothing of the class themselves."""
        dropped: list[str] = []
        for text in earlier if current.left is not None else ():
            self.report(f"without {text}")
            (trial,) = self._trials([tuple(each for each in current.variables if each.name != text)])
            if not trial.exceeds(current):
                rows, screen = self._screen(trial)
                values = compact(self.feature(text).values[rows])
                others = [each.values[rows] for each in trial.variables]
                alike = [each for each in others if likeness(normal_ranks(values), normal_ranks(each)) > 0.9]
                own = screen.single(values)
                adds = any(screen.beyond(values, each).significance > 1.645 for each in alike)
                if not adds and (own.significance < 3.5 or own.information < FAINTEST):
                    current, dropped = trial, [*dropped, text]
        return dropped


def _shortlist(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The best, and rivals that are neither far behind nor nearly the same thing."""
    chosen: list[tuple[Candidate, Array]] = []
    for each in candidates:
        is_rival = not chosen or each.merit > (0.6 if len(chosen) > 1 else 0.3) * chosen[0][0].merit
        if is_rival and len(chosen) < _MOST_CONFIRMED:
            ranks = _ranks(each.parts[0])
            if len(each.parts) > 1 or all(likeness(ranks, theirs) < _ALIKE for _, theirs in chosen):
                chosen.append((each, ranks))
    return [each for each, _ in chosen]


def _ranks(part: Valued) -> Array:
    return normal_ranks(part.values[:4000])


def _step(winner: Candidate, candidates: Sequence[Candidate], trials: dict[int, Trial]) -> Step:
    def entry(each: Candidate) -> RunnerUp:
        left = trials[id(each)].left if id(each) in trials else None
        text, bits = ", ".join(formula.text for formula in each.formulas), each.screened.information / np.log(2)
        return RunnerUp(text, float(bits), *((left.value, left.error) if left else (None, None)))

    own = entry(winner)
    others = sorted((each for each in candidates if each is not winner), key=lambda each: id(each) not in trials)
    twins = [replace(own, expression=text, equivalent=True) for text in winner.equivalents[:2]]
    shown = [*twins, *map(entry, others)][:_MOST_SHOWN]
    return Step([formula.text for formula in winner.formulas], own.bits, own.auc, own.error, shown)
