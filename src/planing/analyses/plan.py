"""The rows of a planing study, as a graph of jobs.

A job is given only what its result depends on, so that the cache knows it again in a study with other rows.
"""

from collections.abc import Sequence
from dataclasses import replace

from planing.analyses import processes
from planing.analyses.conclude import planed_row, unplaned_row
from planing.analyses.measure import measure, train
from planing.analyses.streamed import Extensible, extensible
from planing.analyses.study import Study
from planing.data.sample import Feature, names_of
from planing.probes.choice import FROZEN, REREAD, FrozenProbe, RereadProbe
from planing.probes.kernels import on_accelerator
from planing.probes.problem import Probe
from planing.runtime.graph import Job
from planing.runtime.jobs import shares_of
from planing.weighting.crossfit import check, weigh


def plan_rows(study: Study, steps: Sequence[list[str]], candidates: Sequence[list[str]]) -> list[Job]:
    """Each gives an `Extensible`. `steps` and `candidates` list all the variables that each row planes."""
    sample = study.sample
    inputs = names_of(sample.inputs)
    retrained = {name: probe for name, probe in study.probes.items() if name != FROZEN}
    unweighted = _weigh_jobs(study, (), "all inputs")
    baseline = fold_jobs(study, "all inputs", sample.inputs, unweighted, study.probes)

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
                folds = fold_jobs(study, f"inputs plus {title}", sample.inputs + extra, unweighted, retrained)
                last_extra, last_saturation = extra, unplaned("saturation", names, folds, baseline)
                rows.append(last_saturation)
            else:
                rows.append(Job(_repeated_saturation, last_saturation, names))
            rows.append(unplaned("alone", names, fold_jobs(study, f"{title} alone", variables, unweighted, retrained)))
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
    folds = fold_jobs(study, title, study.sample.inputs, weighted, probes_after_planing(study, variables), kept=True)
    checks = [Job(check, fold, study.sample.units, title=title, kept=True) for fold in weighted]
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
    return [Job(weigh, study.problem(variables, fold), scheme, title=title) for fold in range(len(study.folds))]


def fold_jobs(
    study: Study,
    title: str,
    features: tuple[Feature, ...],
    folds: list[Job],
    probes: dict[str, Probe],
    *,
    kept: bool = False,
) -> list[Job]:
    """A fold that is `kept` holds all that was trained for it, which then need not be kept apart."""
    batches = [range(study.repeats)] if on_accelerator() else shares_of(study.repeats, beside=len(folds))
    jobs = []
    for weighted in folds:
        trained = {
            name: [
                Job(train, weighted, probe, features, batch, study.is_streamed, title=title, kept=not kept)
                for batch in (batches if probe.is_random else [(0,)])
            ]
            for name, probe in probes.items()
        }
        jobs.append(Job(measure, weighted, study.dealt, probes, trained, title=title, kept=kept))
    return jobs
