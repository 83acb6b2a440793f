"""The parts of a result. Fields are stored under these names; docs/formats.md describes them."""

import math
from dataclasses import dataclass, field

from planing.stats.information import Share
from planing.stats.verdict import NO_OVERLAP, Region

COVERED_SHARE = 0.95


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float


@dataclass(frozen=True)
class PairAuc:
    classes: list[str]
    auc: float
    raw_auc: float
    error: float


@dataclass(frozen=True)
class ProbeResult:
    """All is None where the weights leave nothing to measure."""

    auc: float | None = None
    raw_auc: float | None = None
    error: float | None = None
    spread: float | None = None
    bits: float | None = None
    corrected_auc: float | None = None
    pairs: list[PairAuc] = field(default_factory=list)
    roc: list[list[float]] = field(default_factory=list)
    verdict: str | None = None
    """With `reason` and `limit`, the frozen model's own."""
    reason: str | None = None
    limit: float | None = None
    held: Estimate | None = None
    """The planed AUC of a probe that sees the frozen model's score and the planed variables."""
    cause: str | None = None

    @property
    def pair(self) -> list[str]:
        """The two classes that `auc` is for."""
        return next((pair.classes for pair in self.pairs if pair.auc == self.auc), [])


@dataclass(frozen=True)
class Closure:
    auc: float | None
    error: float | None
    passed: bool
    region: Region | None = None
    """Where it fails, if it does so locally."""


@dataclass(frozen=True)
class ProcessAuc:
    process: str
    against: str
    auc: dict[str, Estimate]


@dataclass(frozen=True)
class Histogram:
    """Each class's share of its weight in each bin or category, and in what the bins leave out."""

    edges: list[float]
    categories: list[str]
    shares: dict[str, list[float]]
    missing: dict[str, float]

    @property
    def difference(self) -> float:
        """How far the class that differs most is from the mean of all, as a total variation distance."""
        classes = [[*shares, self.missing.get(name, 0.0)] for name, shares in self.shares.items()]
        means = [sum(cell) / len(cell) for cell in zip(*classes, strict=True)]
        return max(sum(abs(share - mean) for share, mean in zip(own, means, strict=True)) for own in classes) / 2


@dataclass(frozen=True)
class Coverage:
    """The values of a variable that hold COVERED_SHARE of the planed weight."""

    low: float | None
    high: float | None
    categories: list[str]
    shares: dict[str, float]
    """Of each class's own weight, before planing."""


@dataclass(frozen=True)
class Convergence:
    """Of the probe whose separate trainings agree least."""

    probe: str
    spread: float
    expected: float
    """The spread that the sampling of the test rows alone would give."""
    passed: bool


@dataclass(frozen=True)
class Density:
    """The linear logit (rows of `shares`) against a variable."""

    variable: str
    logit_edges: list[float]
    variable_edges: list[float]
    shares: list[list[float]]


@dataclass(frozen=True)
class Row:
    role: str
    variables: list[str]
    probes: dict[str, ProbeResult]
    verdict: str | None = None
    reason: str | None = None
    limit: float | None = None
    closure: Closure | None = None
    effective_fraction: dict[str, float] = field(default_factory=dict)
    effective_events: dict[str, float] = field(default_factory=dict)
    correlations: dict[str, float | None] = field(default_factory=dict)
    nonlinear_gain: Estimate | None = None
    saturation_gain: Estimate | None = None
    processes: list[ProcessAuc] = field(default_factory=list)
    distributions: dict[str, Histogram] = field(default_factory=dict)
    weight_distribution: Histogram | None = None
    logit_density: Density | None = None
    unused: Estimate | None = None
    coverage: dict[str, Coverage] = field(default_factory=dict)
    convergence: Convergence | None = None
    cause: str | None = None
    share: Share | None = None
    """Of the information that the probes find, how much the planed variables hold."""
    unseen: list[str] = field(default_factory=list)
    """Columns that no probe saw, and that could hold more."""
    caveat: str | None = None
    """What an `explained` does not cover."""

    @property
    def frozen(self) -> ProbeResult | None:
        """The user's own model."""
        return self.probes.get("model")

    @property
    def shown(self) -> dict[str, ProbeResult]:
        """With no overlap, an AUC is only the correction's arithmetic on a handful of events."""
        return dict.fromkeys(self.probes, ProbeResult()) if self.verdict == NO_OVERLAP else self.probes

    @property
    def best(self) -> ProbeResult:
        """The probe with the highest AUC."""
        return max(self.probes.values(), key=lambda probe: -1 if probe.auc is None else probe.auc)


@dataclass(frozen=True)
class Yield:
    process: str
    class_name: str
    events: int
    total: float
    error: float


@dataclass(frozen=True)
class Sculpting:
    """What cuts on the user's score do to one variable in one class."""

    variable: str
    class_name: str
    efficiencies: list[float]
    distances: list[float | None]
    noise: list[float | None]
    distance_correlation: float | None


@dataclass(frozen=True)
class Compared:
    value: float | None
    error: float | None
    published: str | None
    """With the digits that its source gives."""


@dataclass(frozen=True)
class Published:
    """A demo's figures beside those of its source. Each line has one for each column."""

    title: str
    source: str
    columns: list[str]
    lines: dict[str, list[Compared]]
    note: str = ""


@dataclass(frozen=True)
class Surface:
    """Some events of each class in two variables, and a classifier's output on a square grid about the origin."""

    variables: list[str]
    reach: float
    events: dict[str, list[list[float]]]
    outputs: list[list[float]]


def or_none(value: float) -> float | None:
    """Strict JSON has no NaN."""
    return float(value) if math.isfinite(value) else None
