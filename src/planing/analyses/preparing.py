"""What `plane` and `discover` both do before and after their jobs."""

import numbers
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from planing.analyses import checks
from planing.analyses.frozen import Frozen, from_model, from_score
from planing.analyses.given_model import GivenModel
from planing.data.loading import Events
from planing.data.sample import Note, Sample, dependence_notes
from planing.data.selection import Names, as_names
from planing.results.rounding import with_error
from planing.results.rows import Row
from planing.results.summary import is_notable, spoken
from planing.runtime.errors import InputError, listing
from planing.stats.verdict import closure_failure
from planing.weighting.warnings import check_weights

LIBRARIES = ("planing", "jax", "lightgbm", "numpy")


def check_tolerance(tolerance: Any) -> None:
    if not (isinstance(tolerance, numbers.Real) and 0 < float(tolerance) < 0.5):
        raise InputError(f"--tolerance must lie between 0 and 0.5, not {tolerance!r}")


def listed(names: Names) -> list[Any]:
    if isinstance(names, Iterable) and not isinstance(names, str):
        return list(names)
    return [] if names is None else [names]


def variable_steps(events: Events, by: Names) -> list[list[str]]:
    """All the variables that each step planes."""
    steps: list[list[str]] = []
    done: list[str] = []
    for step in [by] if isinstance(by, tuple) else listed(by):
        added = [name for name in events.variable_names(step) if name not in done]
        if not added:
            raise InputError(f"--by {step!r} adds no new variable; each step is added to those before it")
        done = [*done, *added]
        steps.append(done)
    return steps


def additions(steps: Sequence[list[str]]) -> list[list[str]]:
    """What each step adds to the one before."""
    return [names[len(before) :] for before, names in zip([[], *steps], steps, strict=False)]


def prepared_sample(
    events: Events,
    planed: Sequence[str],
    others: Sequence[str],
    seed: int,
    folds: int,
    given: GivenModel,
) -> tuple[Sample, Frozen | None, list[Note]]:
    """The checked sample with the `planed` variables and `others`, and the user's own classifier if there is one."""
    given.check(has_score=events.request.score is not None)
    sample = events.sample(list(dict.fromkeys([*planed, *others])), seed=seed, folds=folds)
    notes = [
        *events.notes(),
        *dependence_notes(sample.dependence, sample.units),
        *checks.check_giveaways(sample, planed, stop=not as_names(events.request.inputs)),
        *checks.check_lookalikes(sample),
        *check_weights(sample, planed),
    ]
    shapes = {
        name: table.shape(name) for table in events.tables for name in sample.unseen.unreadable if name in table.names
    }
    if lists := [name for name, shape in shapes.items() if shape == "list"]:
        remedy = f"Take objects from them with --inputs, as in '{lists[0]}[0]'."
        notes.append(Note("lists-left-out", f"No probe sees the lists {listing(lists, 4)}. {remedy}"))
    frozen = from_score(sample) if sample.score else None
    if given.model is not None:
        frozen = from_model(given, events, sample, seed)
    return (frozen.sample, frozen, [*notes, *frozen.notes]) if frozen else (sample, None, notes)


def row_notes(rows: Sequence[Row]) -> Iterator[Note]:
    for row in rows:
        names = spoken(row.variables)
        if row.saturation_gain and is_notable(row.saturation_gain) and not row.reason:
            gain = with_error(row.saturation_gain.value, row.saturation_gain.error)
            yield Note(
                "not-saturated",
                f"Adding {names} to the inputs raises the AUC by {gain}. Either the inputs do not determine "
                f"{names}, or the probe has not learned all that they hold, and may miss things after planing too.",
            )
        if row.closure and row.closure.auc is not None and not row.closure.passed:
            failure = closure_failure(row.closure.auc, row.closure.region)
            yield Note("closure-failed", f"The weights for {names} do not close: {failure}.")
