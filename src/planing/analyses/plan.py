"""The rows of a planing study, as a graph of jobs.

A job is given only what its result depends on, so that the cache knows it again in a study with other rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from planing.analyses import processes
from planing.analyses.conclude import planed_row, unplaned_row
from planing.analyses.measure import Further, measure, train
from planing.analyses.streamed import Extensible, extensible
from planing.analyses.study import Study
from planing.data.columns import Array
from planing.data.sample import Feature, names_of
from planing.probes.choice import FROZEN, REREAD, FrozenProbe, RereadProbe
from planing.probes.kernels import on_accelerator
from planing.probes.problem import Probe
from planing.runtime.graph import Job
from planing.runtime.jobs import shares_of
from planing.scouting.scout import Scouted, further_inputs, scout
from planing.weighting.closure import check
from planing.weighting.crossfit import Weighted, weigh_for_probes

_SCOUTED = {True: ("deep", "trees"), False: ("trees",)}
"""By whether the row is planed. Before planing, the network shows what can be learned from the inputs as they are,
which the saturation check asks."""


def plan_rows(study: Study, steps: Sequence[list[str]], candidates: Sequence[list[str]]) -> list[Job]:
    """Each gives an `Extensible`. `steps` and `candidates` list all the variables that each row planes."""
    sample = study.sample
    inputs = names_of(sample.inputs)
    retrained = {name: probe for name, probe in study.probes.items() if name != FROZEN}
    unweighted = _weigh_jobs(study, (), "all inputs")
    leads = _lead_jobs(study, "all inputs", sample.inputs, unweighted)
    baseline = fold_jobs(study, "all inputs", sample.inputs, unweighted, study.probes, leads)

    def unplaned(role: str, names: list[str], folds: list[Job], *others: list[Job]) -> Job:
        return Job(extensible, Job(unplaned_row, study, role, names, folds, *others), folds, kept=True)

    rows = [unplaned("baseline", [], baseline)]
    last_extra: tuple[Feature, ...] = ()
    last_saturation = rows[0]
    for names in steps:
        variables = tuple(sample.variables[name] for name in names)
        extra = tuple(feature for feature in variables if feature.name not in inputs)
        title = ", ".join(names)
        if retrained:
            if len(extra) > len(last_extra):
                folds = fold_jobs(study, f"inputs plus {title}", sample.inputs + extra, unweighted, retrained, leads)
                last_extra, last_saturation = extra, unplaned("saturation", names, folds, baseline)
                rows.append(last_saturation)
            else:
                rows.append(Job(_repeated_saturation, last_saturation, names))
            own = _lead_jobs(study, f"{title} alone", variables, unweighted)
            rows.append(
                unplaned("alone", names, fold_jobs(study, f"{title} alone", variables, unweighted, retrained, own))
            )
        rows.append(extensible_job(study, "planed", names))
    return rows + [extensible_job(study, "each", names) for names in candidates]


def _repeated_saturation(earlier: Extensible, names: list[str]) -> Extensible:
    reason = "This step adds no variable that was not an input already, so the probes are those of an earlier row."
    probes = {name: probe for name, probe in earlier.row.probes.items() if name != FROZEN}
    row = replace(earlier.row, role="saturation", variables=names, probes=probes, reason=reason)
    return replace(earlier, row=replace(row, distributions={}, unused=None))


def extensible_job(study: Study, role: str, names: list[str]) -> Job:
    return Job(extensible, *_planed_jobs(study, role, names), kept=True)


def planed_job(study: Study, role: str, names: list[str]) -> Job:
    job = _planed_jobs(study, role, names)[0]
    job.kept = True
    return job


def _planed_jobs(study: Study, role: str, names: list[str]) -> tuple[Job, list[Job]]:
    """The row, and its folds."""
    variables = tuple(study.sample.variables[name] for name in names)
    title = f"planed in {', '.join(names)}"
    weighted = _weigh_jobs(study, variables, title)
    inputs = study.sample.inputs
    # What is left often depends on the planed variables. Those that the inputs determine add no information.
    derived = tuple(each for each in variables if each.is_of_inputs and each.name not in names_of(inputs))
    leads = _lead_jobs(study, title, inputs, weighted, derived)
    folds = fold_jobs(study, title, inputs, weighted, probes_after_planing(study, variables), leads, kept=True)
    checks = [Job(check, fold, title=title, kept=True) for fold in weighted]
    comparisons = processes.comparisons(study.sample) if role == "planed" else ()
    by_process = [Job(processes.process_auc, study, variables, each, folds, title=title) for each in comparisons]
    return Job(planed_row, study, role, names, folds, checks, by_process, title=title), folds


def probes_after_planing(study: Study, variables: tuple[Feature, ...]) -> dict[str, Probe]:
    frozen = study.probes.get(FROZEN)
    if variables and isinstance(frozen, FrozenProbe):
        return study.probes | {REREAD: RereadProbe(frozen, variables)}
    return study.probes


def _weigh_jobs(study: Study, variables: tuple[Feature, ...], title: str) -> list[Job]:
    scheme = study.scheme(len(variables))
    return [
        Job(weigh_for_probes, study.problem(variables, fold), scheme, title=title) for fold in range(len(study.folds))
    ]


@dataclass(frozen=True)
class _Leads:
    probes: Sequence[str]
    folds: list[Job]
    """Each gives a `Further`."""


def _lead_jobs(
    study: Study,
    title: str,
    features: tuple[Feature, ...],
    folds: list[Job],
    derived: tuple[Feature, ...] | None = None,
) -> _Leads | None:
    """Each half of the folds takes its leads from the rows that none of them tests. Only a planed row has `derived`."""
    probes = [name for name in _SCOUTED[derived is not None] if name in study.probes]
    if not probes or study.paper or not study.scouts:
        return None
    jobs = []
    for half in filter(len, np.array_split(np.arange(len(folds)), 2)):
        is_free = np.ones(len(study.sample.labels), bool)
        for index in half:
            is_free[study.folds[index].test] = False
        scouted = Job(_scouted, folds[half[0]], (*features, *(derived or ())), is_free, title=title)
        jobs += [Job(_further, folds[index], scouted, features, derived, title=title) for index in half]
    return _Leads(probes, jobs)


def _scouted(weighted: Weighted, features: tuple[Feature, ...], is_free: Array) -> Scouted:
    return scout(weighted.problem, features, np.flatnonzero(is_free))


def _further(
    weighted: Weighted, scouted: Scouted, features: tuple[Feature, ...], derived: tuple[Feature, ...] | None
) -> Further:
    problem = weighted.problem
    if not problem.is_trainable:
        return Further()
    leads = further_inputs(problem, scouted)
    if derived is None or not scouted.curves:
        return Further(leads, derived or ())
    tested = [each.take(problem.fold.test) for each in (*features, *derived)]
    formulas = scouted.on(tested, names_of(problem.features)) if problem.classes == 2 else None
    return Further(leads, derived, formulas, scouted.is_faint and bool(leads))


def fold_jobs(
    study: Study,
    title: str,
    features: tuple[Feature, ...],
    folds: list[Job],
    probes: dict[str, Probe],
    leads: _Leads | None = None,
    *,
    kept: bool = False,
) -> list[Job]:
    """A fold that is `kept` holds all that was trained for it, which then need not be kept apart."""
    batches = [range(study.repeats)] if on_accelerator() else shares_of(study.repeats, beside=len(folds))
    jobs = []
    for index, weighted in enumerate(folds):
        trained = {}
        for name, probe in probes.items():
            further = leads.folds[index] if leads and name in leads.probes else None
            trained[name] = [
                Job(train, weighted, probe, features, further, batch, study.is_streamed, title=title, kept=not kept)
                for batch in (batches if probe.is_random else [(0,)])
            ]
        further = leads.folds[index] if leads and kept else None
        jobs.append(Job(measure, weighted, study.dealt, probes, trained, further, title=title, kept=kept))
    return jobs
