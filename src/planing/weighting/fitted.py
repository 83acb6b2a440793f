"""Weight models for every fold of a sample, and their use on events that they have not seen."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from planing.data.columns import Array, factorise, same_level
from planing.data.folds import make_fold
from planing.data.loading import IN_MEMORY, Events
from planing.data.precision import Rounding
from planing.data.reading import Reader
from planing.data.sample import Feature, Note, Sample, dependence_notes, with_levels
from planing.data.selection import Names
from planing.data.sources import Part
from planing.probes.problem import fold_problem
from planing.runtime.errors import InputError, counted, listing, require_count
from planing.runtime.graph import Job
from planing.runtime.jobs import run
from planing.runtime.seeds import Rng, as_seed
from planing.stats.verdict import closure_failure, lacks_overlap
from planing.weighting.closure import Checked, FoldCheck, check, checked
from planing.weighting.crossfit import Weighted, weigh
from planing.weighting.model import WeightModel
from planing.weighting.scheme import make_scheme
from planing.weighting.warnings import check_weights

_EXPECTED_OUTSIDE = 0.01

Label = bool | int | float | str


@dataclass(frozen=True)
class FittedPlaner:
    variables: list[str]
    definitions: dict[str, str]
    categorical: list[str]
    levels: dict[str, list[str]]
    """The categories of each variable that has them."""
    ranges: dict[str, list[float]]
    """The lowest and highest fitted value of each other variable."""
    has_missing: list[str]
    width: int | None
    """The number of columns, if they went by position."""
    roles: dict[str, str]
    """The label, weight and selection, where those were given as text."""
    classes: list[str]
    labels: list[Label]
    reference: str
    method: str
    bins: int | None
    seed: int
    models: list[WeightModel]
    scales: Array
    """For each model and class, what keeps the class's total weight."""
    effective_fractions: list[float]
    roundings: list[Rounding] = field(default_factory=list)
    processes: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By name: the `class` of each process, and whichever of weight, where, scale and cross_section it had."""

    def factors(self, events: Events) -> tuple[Array, list[Note]]:
        """The mean of the folds' factors, for the selected rows in the order of the input."""
        if self.width not in (None, len(events.columns)):
            raise InputError(f"the planer was fitted on an array of {self.width} columns, not {len(events.columns)}")
        codes, names = events.classes()
        if unknown := [name for name in names if name not in self.classes]:
            raise InputError(f"the planer was fitted on the classes {listing(self.classes)}, not {listing(unknown)}")
        labels = np.array([self.classes.index(name) for name in names])[codes]
        features = self.features(events.reader)
        factors = self.factors_of(features, labels)
        return factors, [*events.notes(), *self._surprises(features, factors)]

    def factors_of(self, features: Sequence[Feature], labels: Array) -> Array:
        each = run([Job(model.factors, tuple(features), labels) for model in self.models], progress=False, local=True)
        return np.mean([found.planing * scales[labels] for found, scales in zip(each, self.scales, strict=True)], 0)

    def features(self, reader: Reader) -> list[Feature]:
        reader.round(self.roundings)
        return [self._feature(name, reader.column(name)) for name in self.variables]

    def _surprises(self, features: Sequence[Feature], factors: Array) -> Iterator[Note]:
        for feature in features:
            low, high = self.ranges.get(feature.name, (-np.inf, np.inf))
            if (outside := np.mean((feature.values < low) | (feature.values > high))) > _EXPECTED_OUTSIDE:
                yield Note(
                    "outside-fit",
                    f"{outside:.1%} of the rows have {feature.name} outside the fitted {low:.4g} to {high:.4g}, where "
                    "the weights are a guess. Check the units and the selection.",
                )
        if not factors.all():
            yield zero_weights(int(np.sum(factors == 0)))

    def _feature(self, name: str, values: Array) -> Feature:
        levels = self.levels.get(name)
        if levels and (unknown := [level for level in factorise(values)[1] if same_level(level, levels) not in levels]):
            raise InputError(f"{name!r} has the category {unknown[0]!r}, which the fit never saw; drop those rows")
        feature = with_levels(name, values, levels)
        if name not in self.has_missing and np.isnan(feature.values).any():
            raise InputError(f"{name!r} is missing on some rows, which the fit never saw; drop those rows")
        return feature


def zero_weights(rows: int) -> Note:
    return Note(
        "zero-weights", f"The weight is 0 on {counted(rows, 'row')}, where the fit had too few events of some class."
    )


@dataclass(frozen=True)
class Fit:
    """`weights` and `factors` are for the selected rows, in the order of the input."""

    planer: FittedPlaner
    weights: Array
    factors: Array
    closure: Checked
    notes: list[Note]


def fit_planer(
    events: Events,
    variables: Names,
    *,
    reference: str = "overlap",
    method: str | None = None,
    bins: int | None = None,
    folds: int = 5,
    rng: Rng = 0,
    progress: bool | None = None,
) -> Fit:
    require_count("--folds", folds, 2, 50)
    seed = as_seed(rng)
    names = events.variable_names(variables)
    if not names:
        events.classes()
        events.reader.weights(events.request.weight)
        names = [name for name in events.columns if name not in events.reader.roles]
    sample = events.sample(names, seed=seed, folds=folds, with_inputs=False)
    scheme = make_scheme(method, reference, bins, sample.classes, len(names))
    jobs = []
    for index in range(folds):
        fold = make_fold(sample.slots, index, folds)
        weighted = Job(weigh, fold_problem(sample, sample.inputs, fold, seed, index), scheme, title="weights")
        jobs.append(Job(_keep, weighted, Job(check, weighted, title="closure"), sample, kept=True))
    models, scales, test_factors, checks = zip(*run(jobs, progress=progress), strict=True)

    found = checked(checks, sample, sample.inputs)
    closure, fewest = found.auc, found.fewest
    factors = np.zeros(len(sample.labels))
    for fold_check, values in zip(checks, test_factors, strict=True):
        factors[fold_check.rows] = values
    totals = np.bincount(sample.labels, sample.weights * factors)
    if lacks_overlap(fewest, closure):
        raise InputError(
            f"no overlap: {listing(names)} all but separate the classes, and no weights can match them (about "
            f"{fewest.after:,.0f} effective events of {fewest.name} would be left); plane fewer or coarser variables"
        )
    if closure is None or not (totals > 0).all():
        raise InputError(
            f"the weights leave no events of class {fewest.name}; use fewer --bins, or the default method and reference"
        )
    factors *= (np.bincount(sample.labels, sample.weights) / totals)[sample.labels]
    notes = [*events.notes(), *dependence_notes(sample.dependence, sample.units), *check_weights(sample, names)]
    if not found.passed:
        failure = closure_failure(closure.raw, found.hole)
        notes.append(Note("closure-failed", f"The weights for {listing(names)} do not close: {failure}."))
    given = {"label": events.request.label, "weight": events.request.weight, "where": events.where}
    planer = FittedPlaner(
        variables=names,
        definitions=events.definitions,
        categorical=[
            feature.name
            for feature in sample.inputs
            if feature.levels is not None and feature.name in [*events.columns, *events.definitions]
        ],
        levels={feature.name: list(feature.levels) for feature in sample.inputs if feature.levels is not None},
        ranges={
            feature.name: [float(np.nanmin(feature.values)), float(np.nanmax(feature.values))]
            for feature in sample.inputs
            if feature.levels is None and not np.isnan(feature.values).all()
        },
        has_missing=[feature.name for feature in sample.inputs if np.isnan(feature.values).any()],
        width=len(events.columns) if events.columns == [f"c{n}" for n in range(len(events.columns))] else None,
        roles={role: text for role, text in given.items() if isinstance(text, str)},
        classes=list(sample.classes),
        labels=events.label_values(),
        reference=reference,
        method=scheme.method,
        bins=bins and int(bins),
        seed=seed,
        models=list(models),
        scales=np.array(scales),
        effective_fractions=[overlap.after / overlap.before for overlap in found.overlaps],
        roundings=events.reader.roundings,
        processes={part.name: _own_settings(part, events.request.weight) for part in events.parts},
    )
    original = np.argsort(sample.order)
    return Fit(planer, sample.weights[original], factors[original], found, notes)


def _own_settings(part: Part, weight: Any) -> dict[str, Any]:
    own = part.process
    if isinstance(weight, Mapping):
        weight = {str(name): each for name, each in weight.items()}.get(part.class_name or part.name)
    elif isinstance(weight, str):
        weight = None
    weight = weight if own.weight is None else own.weight
    settings = {
        "class": part.class_name,
        "weight": weight if weight is None else str(weight) if isinstance(weight, str | int) else IN_MEMORY,
        "where": own.where,
        "scale": None if own.scale == 1 else float(own.scale),
        "cross_section": own.cross_section and float(own.cross_section),
    }
    return {key: value for key, value in settings.items() if value is not None}


def _keep(
    weighted: Weighted, fold_check: FoldCheck, sample: Sample
) -> tuple[WeightModel | None, Array, Array, FoldCheck]:
    before, after = (np.bincount(sample.labels, weights) for weights in (sample.weights, weighted.problem.weights))
    scales = np.divide(before, after, out=np.zeros(len(before)), where=after > 0)
    factors = 0.0 if weighted.factors is None else weighted.factors
    return weighted.model, scales, factors * scales[sample.labels[fold_check.rows]], fold_check
