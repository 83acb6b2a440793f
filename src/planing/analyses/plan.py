"""The rows of a planing study, as a graph of jobs."""

from collections.abc import Sequence
from dataclasses import replace

from planing.analyses import processes
from planing.analyses.conclude import planed_row, unplaned_row
from planing.analyses.measure import measure, train
from planing.analyses.study import Study
from planing.data.sample import Feature, names_of
from planing.probes.choice import FROZEN, REREAD, FrozenProbe, RereadProbe
from planing.probes.kernels import on_accelerator
from planing.probes.problem import Probe
from planing.results.rows import Row
from planing.runtime.jobs import Job
from planing.weighting.crossfit import check, weigh


def plan_rows(study: Study, steps: Sequence[list[str]], candidates: Sequence[list[str]]) -> list[Job]:
    """`steps` and `candidates` list all the variables that each row planes."""
    sample = study.sample
    inputs = names_of(sample.inputs)
    retrained = {name: probe for name, probe in study.probes.items() if name != FROZEN}
    unweighted = _weigh_jobs(study, (), "all inputs")
    baseline = _fold_jobs(study, "all inputs", sample.inputs, unweighted, study.probes)
    rows = [Job(unplaned_row, study, "baseline", [], baseline, title="all inputs")]
    last_extra: tuple[Feature, ...] = ()
    last_saturation = rows[0]
    for names in steps:
        variables = tuple(sample.variables[name] for name in names)
        extra = tuple(feature for feature in variables if feature.name not in inputs)
        title = ", ".join(names)
        if retrained:
            if len(extra) > len(last_extra):
                folds = _fold_jobs(study, f"inputs plus {title}", sample.inputs + extra, unweighted, retrained)
                last_extra, last_saturation = (
                    extra,
                    Job(unplaned_row, study, "saturation", names, folds, baseline),
                )
                rows.append(last_saturation)
            else:
                rows.append(Job(_repeated_saturation, last_saturation, names))
            folds = _fold_jobs(study, f"{title} alone", variables, unweighted, retrained)
            rows.append(Job(unplaned_row, study, "alone", names, folds))
        rows.append(planed_job(study, "planed", names))
    return rows + [planed_job(study, "each", names) for names in candidates]


def baseline_job(study: Study) -> Job:
    folds = _fold_jobs(study, "all inputs", study.sample.inputs, _weigh_jobs(study, (), "all inputs"), study.probes)
    return Job(unplaned_row, study, "baseline", [], folds, title="all inputs")


def _repeated_saturation(row: Row, names: list[str]) -> Row:
    reason = "This step adds no variable that was not an input already, so the probes are those of an earlier row."
    probes = {name: probe for name, probe in row.probes.items() if name != FROZEN}
    return replace(row, role="saturation", variables=names, probes=probes, reason=reason, distributions={}, unused=None)


def planed_job(study: Study, role: str, names: list[str]) -> Job:
    variables = tuple(study.sample.variables[name] for name in names)
    title = f"planed in {', '.join(names)}"
    weighted = _weigh_jobs(study, variables, title)
    frozen = study.probes.get(FROZEN)
    reread = {REREAD: RereadProbe(frozen, variables)} if isinstance(frozen, FrozenProbe) else {}
    folds = _fold_jobs(study, title, study.sample.inputs, weighted, study.probes | reread)
    checks = [Job(check, fold, study.sample, title=title) for fold in weighted]
    comparisons = processes.comparisons(study.sample) if role == "planed" else ()
    by_process = [Job(processes.process_auc, study, variables, each, folds, title=title) for each in comparisons]
    return Job(planed_row, study, role, names, folds, checks, by_process, title=title)


def _weigh_jobs(study: Study, variables: tuple[Feature, ...], title: str) -> list[Job]:
    scheme = study.scheme(len(variables))
    return [Job(weigh, study.problem(variables, fold), scheme, title=title) for fold in range(len(study.folds))]


def _fold_jobs(
    study: Study, title: str, features: tuple[Feature, ...], folds: list[Job], probes: dict[str, Probe]
) -> list[Job]:
    # A GPU trains networks side by side; a CPU gives each to a core.
    starts = range(study.repeats)
    batches = [starts] if on_accelerator() else [(start,) for start in starts]
    jobs = []
    for weighted in folds:
        trained = {
            name: [
                Job(train, weighted, probe, features, batch, title=title)
                for batch in (batches if probe.is_random else [(0,)])
            ]
            for name, probe in probes.items()
        }
        jobs.append(Job(measure, weighted, study.sample, study.fold_count, probes, trained, title=title))
    return jobs
