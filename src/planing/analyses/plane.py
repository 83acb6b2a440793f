"""The `plane` verb."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from planing.analyses import processes
from planing.analyses.corrupt_rows import as_label
from planing.analyses.frozen import with_shortfall
from planing.analyses.given_model import GivenModel
from planing.analyses.pairs import confirmed_by_pairs
from planing.analyses.pictures import with_fewer_inputs
from planing.analyses.plan import plan_rows
from planing.analyses.preparing import (
    LIBRARIES,
    additions,
    check_tolerance,
    listed,
    prepared_sample,
    row_notes,
    variable_steps,
)
from planing.analyses.recording import recorded
from planing.analyses.reproducing import reproduction
from planing.analyses.scope import within_scope
from planing.analyses.sculpting import sculpting
from planing.analyses.streamed import is_streamable, on_all_events
from planing.analyses.study import Study
from planing.data.folds import make_fold
from planing.data.loading import ROLES, Definitions, Events, Request
from planing.data.sample import names_of
from planing.data.selection import Names
from planing.probes.choice import FROZEN, choose_probes
from planing.probes.deep import PAPER_HIDDEN, DeepProbe
from planing.results.result import PlaneResult
from planing.results.rows import Row
from planing.results.summary import summarise
from planing.runtime.errors import InputError, require_count
from planing.runtime.jobs import run, working
from planing.runtime.seeds import Rng, as_seed, derive
from planing.stats.verdict import TOLERANCE


def plane(
    data: Any,
    *,
    by: Names = None,
    each: Names = None,
    define: Definitions = None,
    label: Any = None,
    weight: Any = None,
    group: Any = None,
    where: str | Sequence[str] | None = None,
    inputs: Names = None,
    exclude: Names = None,
    categorical: Names = None,
    process: Mapping[str, Mapping[str, Any]] | None = None,
    friend: Any = None,
    score: Any = None,
    model: Any = None,
    model_inputs: Names = None,
    outputs: str | None = None,
    classes: Any = None,
    encode: Any = None,
    batch_size: int | None = None,
    missing: float | None = None,
    trust: bool = False,
    reference: str | None = None,
    method: str | None = None,
    bins: int | None = None,
    probes: Any = None,
    folds: int | None = None,
    repeats: int | None = None,
    tolerance: float = TOLERANCE,
    paper: bool = False,
    fit_events: int | None = None,
    cache: bool = True,
    scheduler: Any = None,
    rng: Rng = 0,
    progress: bool | None = None,
) -> PlaneResult:
    r"""Reweight events until chosen variables carry no information, retrain, and measure what is left.

    An event of class :math:`k` gets the weight :math:`q(v) / p_k(v)`, so that the planed variables :math:`v`
    follow one reference distribution :math:`q` in every class (Chang, Cohen and Ostdiek, "What is the Machine
    Learning?").

    Parameters
    ----------
    data : dict, list, path, dataframe or array
        A dict from class names to events, or a list of files with one class each. With ``label``, one table
        or its parts. Events are a path, a glob, a dataframe, an array, a :class:`Process`, or a list of those.
    by : str or list, optional
        Planing steps, each added to those before it. A tuple, or a comma, planes several in one step.
    each : str or list, optional
        Variables or globs to plane one at a time after the last step, and rank.
    define : dict, optional
        Names and their expressions. A defined variable is not an input unless ``inputs`` lists it.
    label, weight, group : str or array, optional
        The class; event weights, which may be negative; rows that must share a fold, beside those that are found
        to depend on each other. The default weight is a file's standard one, such as ``genWeight``.
    where : str or list, optional
        Keep only the rows that pass this expression, or all of these.
    inputs, exclude, categorical : str or list, optional
        Names or globs. An array's columns are ``c0, c1, ...``, or their positions.
    process : dict, optional
        For each named process, its own ``weight``, ``where``, ``scale`` or ``cross_section``.
    friend : path, list or dict, optional
        Further columns for the same rows: a table for each of ``data`` in turn, or by the name of a process or class.
    score : str or array, optional
        Your own classifier's output on events that it was not trained on, reported as the probe ``model``.
    model : callable, trained model or path, optional
        In place of ``score``, the classifier itself, in any form that :func:`planing.corrupt` takes.
    model_inputs : str or list, optional
        Its columns, in its order, if it does not name them and they are not ``inputs``.
    outputs, classes, encode, batch_size, missing, trust : optional
        As in :func:`planing.corrupt`.
    reference : {"overlap", "flat", "class:NAME"}, optional
        The distribution that all classes are weighted to. The default keeps the most events.
    method : {"learned", "histogram", "kernel"}, optional
        How the weights are estimated.
    bins : int, optional
        Equal-width histogram bins for each variable.
    probes : str, list or dict, optional
        Any of ``linear``, ``deep`` and ``trees`` (the default is all three), and scikit-learn-style classifiers.
    folds, repeats : int, optional
        Cross-validation folds (5), and networks averaged in each (1).
    tolerance : float
        ``explained`` needs every probe's 95% upper limit to be below ``0.5 + tolerance``.
    paper : bool
        Use the paper's recipe for whatever is not set: flat histogram weights, the linear and deep probes,
        one split and ten networks. Reports plain AUCs.
    fit_events : int, optional
        Of more events than this, fit on a random part, and measure the AUCs on all by streaming. The default is
        2,000,000, and less in proportion past 200 columns.
    cache : bool
        Keep finished jobs on disk, and use those that are there. No result depends on it.
    scheduler : str or distributed.Client, optional
        Run the jobs on this Dask cluster.
    rng : int, numpy.random.Generator or None
        One seed gives one result. ``None`` draws a fresh seed, which the result records.
    progress : bool, optional
        Show a bar on stderr; by default only on a terminal.

    Raises
    ------
    InputError
        Before any training, if the data or the options cannot be used.

    Examples
    --------
    >>> import numpy as np, planing
    >>> rng = np.random.default_rng(0)
    >>> label = rng.integers(2, size=4000)
    >>> table = {"a": rng.normal(label), "b": rng.normal(label)}
    >>> result = planing.plane(table, label=label, by="a", probes="linear")
    >>> result.rows[-1].verdict  # b still separates the classes
    'remains'
    """
    arguments, seed = dict(locals()), as_seed(rng)
    if paper and folds is not None:
        raise InputError("--paper has one fixed split; leave out --folds")
    fold_count = 10 if paper else 5 if folds is None else folds
    repeats = (10 if paper else 1) if repeats is None else repeats
    require_count("--folds", fold_count, 2, 50)
    require_count("--repeats", repeats, 1, 100)
    check_tolerance(tolerance)
    default_probes = "linear,deep" if paper else "linear,deep,trees"
    chosen = choose_probes(
        default_probes if probes is None else probes, has_score=score is not None or model is not None
    )
    if paper and "deep" in chosen:
        chosen["deep"] = DeepProbe(hidden=PAPER_HIDDEN)

    given_model = GivenModel(model, model_inputs, outputs, classes, encode, batch_size, missing, trust)
    request = Request(
        as_label(label), weight, group, score, where, inputs, exclude, categorical, define, process, friend
    )
    # Neither a frozen model nor the paper's single split is streamed, so they keep every event unless told otherwise.
    can_stream = not paper and score is None and model is None
    data = given_model.as_tables(data, request, [by, each])
    events = Events(data, request, variables=[by, each], fit_events=fit_events, streams=can_stream, seed=seed)
    steps, candidates = _variable_lists(events, by, each)
    planed = list(dict.fromkeys(name for names in (*steps, *candidates) for name in names))
    sample, frozen, notes = prepared_sample(events, planed, events.defined_numbers(), seed, fold_count, given_model)
    if frozen:
        chosen[FROZEN] = frozen.probe
    study = Study(
        sample=sample,
        probes=chosen,
        folds=[make_fold(sample.slots, 0, fold_count, validate_every=20)]
        if paper
        else [make_fold(sample.slots, index, fold_count) for index in range(fold_count)],
        fold_count=fold_count,
        repeats=repeats,
        method=method or ("histogram" if paper or bins is not None else "learned"),
        reference=reference or ("flat" if paper else "overlap"),
        bins=bins,
        tolerance=tolerance,
        paper=paper,
        seed=seed,
        is_streamed=can_stream and is_streamable(events, sample),
    )

    with working(cache=cache, scheduler=scheduler):
        found = run(plan_rows(study, steps, candidates), progress=progress)
        measured = on_all_events(study, events, found, events.definitions, progress)
        rows = confirmed_by_pairs(study, measured.rows, progress)
    rows = within_scope(rows, sample, has_inputs=list(chosen) != [FROZEN])
    rows = _with_candidates_ranked(with_fewer_inputs(rows, sample))
    notes, summary = with_shortfall(frozen, rows[0], [*notes, *measured.notes, *row_notes(rows)], summarise(rows))
    return PlaneResult(
        classes=list(sample.classes),
        inputs=names_of(sample.inputs),
        rows=rows,
        warnings=notes,
        summary=summary,
        definitions=events.definitions,
        left_out=events.left_out,
        yields=processes.yields(sample, events.subsample),
        sculpting=sculpting(sample, [sample.variables[name] for name in planed], derive(seed, "sculpting"))
        if sample.score
        else [],
        options=_stored_options(study, events, steps, candidates)
        | given_model.stored_options(frozen.title if frozen else None, frozen.inputs if frozen else None),
        study=recorded("plane", arguments, events, seed),
        reproduce=reproduction("plane", plane, arguments, seed),
        sources=events.sources(),
        fingerprint=sample.fingerprint(),
        versions={name: version(name) for name in LIBRARIES},
    )


def _variable_lists(events: Events, by: Names, each: Names) -> tuple[list[list[str]], list[list[str]]]:
    """All the variables that each step, and then each candidate, planes."""
    steps = variable_steps(events, by)
    done = steps[-1] if steps else []
    groups: list[list[str]] = []
    for item in listed(each):
        names = events.variable_names(item, globs=True)
        groups += [names] if isinstance(item, tuple) else [[name] for name in names]
    candidates = dict.fromkeys(tuple(dict.fromkeys([*done, *names])) for names in groups)
    return steps, [list(names) for names in candidates if len(names) > len(done)]


def _with_candidates_ranked(rows: Sequence[Row]) -> list[Row]:
    """Those that leave the least come first, and those that could not be measured last."""
    candidates = [row for row in rows if row.role == "each"]
    candidates.sort(key=lambda row: (row.limit is None, row.best.auc or 1.0))
    return [row for row in rows if row.role != "each"] + candidates


def _stored_options(
    study: Study, events: Events, steps: list[list[str]], candidates: list[list[str]]
) -> dict[str, Any]:
    done = len(steps[-1]) if steps else 0
    return {
        "by": additions(steps),
        "each": [names[done:] for names in candidates],
        **events.stored_options(*ROLES),
        "categorical": events.categorical,
        "reference": study.reference,
        "method": study.method,
        "bins": study.bins and int(study.bins),
        "probes": list(study.probes),
        "folds": None if study.paper else int(study.fold_count),
        "repeats": int(study.repeats),
        "tolerance": float(study.tolerance),
        "paper": bool(study.paper),
        "seed": study.seed,
    }
