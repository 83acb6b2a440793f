"""What a planed row means."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import NormalDist

from planing.stats.auc import Auc
from planing.stats.tails import TAILS, Tail

NO_OVERLAP, UNRESOLVED, REMAINS, EXPLAINED = "no overlap", "unresolved", "remains", "explained"

TOLERANCE = 0.015
SMALLEST_EFFECT = 0.505
LARGEST_CORRECTION = 0.02
FEWEST_EVENTS = 100
FALSE_ALARMS = 0.025
"""The chance of a false `remains` from the AUCs, shared between all probes and pairs."""
FALSE_TAILS = 0.005
FALSE_HOLES = 0.01
"""The chance that closure fails in some region although the weights are exact."""
SMALLEST_HOLE = 1.1
"""As the ratio of two classes in a region."""
NOTABLY_UNREAL = 0.05
"""The share of corrupted rows that may be unlike the data without remark."""
FAINTEST = 1e-4
"""Information, in nats, that is worth an AUC of about 0.508."""
TRAINING_NOISE = 0.002
"""Two fits to the same events differ by about this much, which no error from the test rows includes."""
_ONE_SIDED_95 = NormalDist().inv_cdf(0.95)


class Cause(StrEnum):
    """Why a row has its verdict. These are stored."""

    NO_OVERLAP = "no overlap"
    WEIGHTS_FAILED = "weights failed"
    AUC = "auc"
    TAIL = "tail"
    FORMULA = "formula"
    HELD = "held"
    NOTHING_FOUND = "nothing found"
    TOO_FEW_EVENTS = "too few events"
    UNSEEN = "unseen columns"
    ENTANGLED = "entangled rows"


@dataclass(frozen=True)
class Region:
    """Where the weighted classes differ most. Its fields are stored."""

    where: str
    classes: list[str]
    """The one with the largest share of its weight there, and the one with the smallest."""
    shares: list[float]
    ratio: float | None
    error: float | None
    significance: float

    @property
    def described(self) -> str:
        more, less = self.classes
        if self.ratio is None:
            return f"where {self.where}, class {more} has {self.shares[0]:.1%} of its weight and class {less} none"
        return (
            f"where {self.where}, class {more} has {self.ratio:.2f} ± {self.error:.2f} times the weight of class {less}"
        )


@dataclass(frozen=True)
class FormulaTest:
    """The scouted formulas as a score of their own, on the test rows."""

    leading: str
    significance: float
    information: float


@dataclass(frozen=True)
class Reading:
    """One probe on one pair of classes."""

    probe: str
    classes: tuple[str, str]
    auc: Auc
    tail: Tail | None = None


@dataclass(frozen=True)
class Overlap:
    """Effective events of the class that planing leaves with the fewest."""

    name: str
    before: float
    after: float
    shared: float
    """The share of the classes' distributions that is common to them, whatever the weights make of it."""
    independent: float | None = None
    """`after`, with each unit counted once."""


@dataclass(frozen=True)
class Verdict:
    word: str
    cause: Cause
    reason: str
    limit: float | None = None


def is_significant(auc: Auc, tests: int) -> bool:
    threshold = NormalDist().inv_cdf(1 - FALSE_ALARMS / tests)
    return auc.value > SMALLEST_EFFECT and auc.value - 0.5 > threshold * auc.error


def is_significant_tail(tail: Tail, tests: int) -> bool:
    return tail.significance > NormalDist().inv_cdf(1 - FALSE_TAILS / (tests * len(TAILS)))


def closes(closure: Auc) -> bool:
    """Below 0.5, the weights have followed the noise of their training rows."""
    return abs(closure.raw - 0.5) <= SMALLEST_EFFECT - 0.5 + 2.58 * closure.raw_error


def judge(
    readings: Sequence[Reading],
    closure: Auc | None,
    overlap: Overlap,
    tolerance: float,
    inputs: int,
    tests: int,
    hole: Region | None = None,
    formulas: FormulaTest | None = None,
) -> Verdict:
    """The first verdict that applies. There are no readings if some fold was left without a class."""
    if lacks_overlap(overlap, closure):
        return Verdict(
            NO_OVERLAP,
            Cause.NO_OVERLAP,
            f"The planed variables all but separate the classes: of {overlap.before:,.0f} effective test events of "
            f"class {overlap.name}, about {overlap.after:,.0f} lie where the classes can be compared.",
        )
    if not readings or closure is None or overlap.after < min(FEWEST_EVENTS, overlap.before / 10):
        return Verdict(
            UNRESOLVED,
            Cause.WEIGHTS_FAILED,
            f"The weights leave only {overlap.after:,.0f} effective test events of class {overlap.name}, although the "
            "classes overlap. Fewer --bins, or the default --method and --reference, keep more.",
        )
    if failure := _weights_failure(readings, closure, hole):
        return Verdict(UNRESOLVED, Cause.WEIGHTS_FAILED, f"The weights failed: {failure}.")
    # The limit takes the plain error. The corrected one collapses for a probe that has learned only the planed
    # variables, and both do for a constant score; neither then says anything of what the probe missed.
    errors = [max(reading.auc.raw_error, math.sqrt(1 / (6 * overlap.after))) for reading in readings]
    limit = min(max(max(r.auc.value, 0.5) + _ONE_SIDED_95 * e for r, e in zip(readings, errors, strict=True)), 1.0)
    several_pairs = len({reading.classes for reading in readings}) > 1

    def subject(reading: Reading) -> str:
        return " from ".join(reading.classes[::-1]) if several_pairs else "the classes"

    found = [reading for reading in readings if is_significant(reading.auc, tests)]
    if found:
        best = max(found, key=lambda reading: reading.auc.value)
        return Verdict(
            REMAINS,
            Cause.AUC,
            f"The {best.probe} probe still separates {subject(best)}, at a corrected AUC of {best.auc.value:.3f}.",
            limit,
        )
    for reading in readings:
        if reading.tail and is_significant_tail(reading.tail, tests):
            return Verdict(
                REMAINS,
                Cause.TAIL,
                f"The AUC hardly shows it, but the {reading.probe} probe separates a small part of "
                f"{subject(reading)}: one end of its score holds {reading.tail.own:.1%} of one class and "
                f"{max(reading.tail.other, 0):.1%} of the other.",
                limit,
            )
    is_hinted = formulas is not None and formulas.information > FAINTEST and formulas.significance > 2.5
    # As for an AUC, the folds share their noise, which can double the variance.
    if formulas and is_hinted and formulas.significance > math.sqrt(2) * NormalDist().inv_cdf(1 - FALSE_TAILS):
        reason = f"The probes' AUCs hardly show it, but the classes still differ in {formulas.leading}."
        return Verdict(REMAINS, Cause.FORMULA, reason, limit)
    bound = f"what these probes can find where all classes overlap is below AUC {limit:.3f} (95% limit)"
    # The limit is on what the probes learned. On too few events they learn nothing of an effect that is there,
    # and the more inputs it could hide among, the more events they need.
    error, needed = max(errors), tolerance / (1.5 + math.log(inputs))
    if limit < 0.5 + tolerance and error <= needed and overlap.after >= FEWEST_EVENTS and not is_hinted:
        return Verdict(EXPLAINED, Cause.NOTHING_FOUND, f"No probe finds anything: {bound}.", limit)
    factor = max((error / min(needed, tolerance / 4)) ** 2, 2)
    return Verdict(
        UNRESOLVED,
        Cause.TOO_FEW_EVENTS,
        f"Nothing significant is found, but there are too few events to be sure: {bound}. "
        f"About {float(f'{factor:.2g}'):,.0f} times as many events would settle it.",
        limit,
    )


def lacks_overlap(overlap: Overlap, closure: Auc | None) -> bool:
    share = overlap.after / overlap.before
    if overlap.shared > 0.15:
        return False
    if overlap.after < FEWEST_EVENTS and share < (0.1 if overlap.before >= 10 * FEWEST_EVENTS else 0.02):
        return True
    # Where two ranges only touch, a smooth weight model keeps a sliver in which the classes are still apart.
    return share < 0.25 and closure is not None and closure.raw > 0.9


def _weights_failure(readings: Sequence[Reading], closure: Auc, hole: Region | None) -> str | None:
    for reading in readings:
        shift = abs(reading.auc.raw - reading.auc.value)
        if shift > max(LARGEST_CORRECTION, 3 * reading.auc.shift_error):
            return f"the planed variables still account for {shift:.3f} of the {reading.probe} probe's AUC"
    best = max(reading.auc.value for reading in readings)
    # Only what a probe finds beyond all that the weights' flaw could give it is still to be believed.
    flaw = max(abs(closure.raw - 0.5), (hole.shares[0] - hole.shares[1]) / 2 if hole else 0)
    is_flawed = hole is not None or not closes(closure)
    return closure_failure(closure.raw, hole) if is_flawed and best < 0.5 + flaw + LARGEST_CORRECTION else None


def closure_failure(auc: float, hole: Region | None) -> str:
    return hole.described if hole else f"the planed variables alone still separate the classes, at AUC {auc:.3f}"
