"""The `discover` verb."""

import functools
import itertools
import math
import numbers
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from planing.analyses import processes
from planing.analyses.corrupt_rows import as_label
from planing.analyses.frozen import with_shortfall
from planing.analyses.given_model import GivenModel
from planing.analyses.pairs import confirmed_by_pairs
from planing.analyses.pictures import with_fewer_inputs
from planing.analyses.plan import extensible_job, plan_rows
from planing.analyses.plane import plane
from planing.analyses.preparing import LIBRARIES, additions, check_tolerance, prepared_sample, row_notes, variable_steps
from planing.analyses.recording import recorded
from planing.analyses.reproducing import plane_command, reproduction
from planing.analyses.scope import within_scope
from planing.analyses.search import Search
from planing.analyses.streamed import is_streamable, on_all_events
from planing.analyses.study import Study
from planing.data.columns import Array
from planing.data.folds import make_fold
from planing.data.fourvectors import find_four_vectors
from planing.data.loading import ROLES, Definitions, Events, Request
from planing.data.sample import Feature, Sample, as_feature, names_of
from planing.data.selection import Names
from planing.data.syntax import as_text, mentioned
from planing.discovery.formulas import describe
from planing.discovery.kinematics import COMPONENTS, MOST_PARTICLES, Kinematics, Particle, find_particles
from planing.discovery.screening import compact
from planing.discovery.survey import Grammar
from planing.probes.choice import BUILT_IN, FROZEN, FrozenProbe
from planing.probes.problem import Probe
from planing.results.discovery import BUDGET, NOTHING_HELPS, NOTHING_REMAINS, DiscoverResult, Variable, summarise
from planing.results.summary import is_above_chance
from planing.runtime.errors import InputError, require_choice, require_count
from planing.runtime.jobs import run, working
from planing.runtime.progress import progress_bar
from planing.runtime.seeds import Rng, as_seed
from planing.stats.verdict import REMAINS, TOLERANCE

GRAMMARS = ("all", "invariants", "none")
_SEARCH_ROWS = 400_000
_THIRDS = 3
"""One third of the events is held out, and the search tests on one third of its own."""
_CAUTION = 4
"""The errors of five folds are wide enough to make a false `remains` rarer than the rule allows. Those of one split
are not, so it is tested as if among so many."""


def discover(
    data: Any,
    *,
    by: Names = None,
    candidates: Names = None,
    grammar: str = "all",
    variables: int = 6,
    budget: float | None = None,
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
    tolerance: float = TOLERANCE,
    fit_events: int | None = None,
    cache: bool = True,
    scheduler: Any = None,
    rng: Rng = 0,
    progress: bool | None = None,
) -> DiscoverResult:
    """Find a short list of formulas after which nothing is left to learn.

    Each step screens thousands of formulas by their mutual information with the class under the current planing
    weights, really planes the best, and keeps the one that leaves the least. A third of the events is held out for
    the final figures. This is the systematic search that Chang, Cohen and Ostdiek call for.

    Parameters
    ----------
    data, define, label, weight, group, where, inputs, exclude, categorical, process, friend
        As in :func:`planing.plane`. Defined variables are candidates.
    by : str or list, optional
        Planing steps to start from.
    candidates : str or list, optional
        More names, globs or expressions to try.
    grammar : {"all", "invariants", "none"}
        What else is tried: everything, Lorentz invariants, or nothing but your own candidates.
    variables : int
        The most to find.
    budget : float, optional
        Seconds after which no further step is begun. The final figures come on top.
    score, model, model_inputs, outputs, classes, encode, batch_size, missing, trust : optional
        Explain this classifier, and not the data; as in :func:`planing.plane`.
    tolerance, fit_events, cache, scheduler, rng, progress : optional
        As in :func:`planing.plane`.

    Examples
    --------
    >>> import numpy as np, planing
    >>> table = dict(zip("abc", np.random.default_rng(0).normal(size=(3, 4000))))
    >>> label = table["a"] * table["c"] + np.random.default_rng(1).normal(size=4000) > 0
    >>> planing.discover(table, label=label).found
    [Variable(name='v1', expression='a * c')]
    """
    arguments, seed = dict(locals()), as_seed(rng)
    require_choice("--grammar", grammar, GRAMMARS)
    require_count("--variables", variables, 1, 32)
    check_tolerance(tolerance)
    if budget is not None and not (isinstance(budget, numbers.Real) and budget > 0):
        raise InputError(f"--budget is a number of seconds above 0, not {budget!r}")
    deadline = time.monotonic() + (math.inf if budget is None else budget)
    given_model = GivenModel(model, model_inputs, outputs, classes, encode, batch_size, missing, trust)
    request = Request(
        as_label(label), weight, group, score, where, inputs, exclude, categorical, define, process, friend
    )
    can_stream = score is None and model is None
    data = given_model.as_tables(data, request, [by, candidates])
    events = Events(data, request, variables=[by, candidates], fit_events=fit_events, streams=can_stream, seed=seed)
    given_steps = variable_steps(events, by)
    given = given_steps[-1] if given_steps else []
    own = list(dict.fromkeys([*events.variable_names(candidates, globs=True), *_defined_candidates(events)]))
    sample, frozen, notes = prepared_sample(events, given, own, seed, _THIRDS**2, given_model)
    particles = _particles(events, sample) if grammar != "none" else []
    if not own and (grammar == "none" or (grammar == "invariants" and not particles)):
        cause = "nothing is left to try" if grammar == "none" else "the inputs hold no four-vectors"
        raise InputError(f"with --grammar {grammar}, {cause}; give --candidates, or define four-vectors with p4(...)")

    @functools.cache
    def feature(text: str) -> Feature:
        known = next(
            (each for each in (*sample.inputs, *sample.variables.values()) if _written(events, each.name) == text), None
        )
        return (
            replace(known, name=text)
            if known
            else as_feature(text, events.reader.column(text)[sample.order], categorical=False)
        )

    probes = dict(BUILT_IN) | ({FROZEN: frozen.probe} if frozen else {})
    final = held_out_study(sample, probes, tolerance, seed)
    most_slots = _SEARCH_ROWS * _THIRDS // 2 // len(sample.classes)
    searched = np.flatnonzero((sample.slots % _THIRDS < 2) & (sample.slots < most_slots))
    with working(cache=cache, scheduler=scheduler):
        with progress_bar(2 * variables + 2, progress) as advance:
            search = Search(
                study=_search_study(final, searched),
                feature=lambda text: feature(text).take(searched),
                grammar=_ingredients(events, sample, searched, own, particles, grammar),
                most_variables=variables,
                deadline=deadline,
                report=advance,
            )
            found = search.run([search.feature(_written(events, name)) for name in given])

        kept = [[text for text in step.expressions if text not in found.dropped] for step in found.steps]
        taken = {*events.columns, *events.definitions, *events.reader.pieces[0].scope.four_vectors}
        fresh = (name for number in itertools.count(1) if (name := f"v{number}") not in taken)
        named = {text: next(fresh) for texts in kept for text in texts}
        planed = sample.variables | {name: replace(feature(text), name=name) for text, name in named.items()}
        is_streamed = can_stream and is_streamable(events, sample)
        final = replace(final, sample=replace(sample, variables=planed), is_streamed=is_streamed)
        definitions = events.definitions | {name: text for text, name in named.items()}
        added = [[named[text] for text in texts] for texts in kept if texts]
        steps = [*given_steps, *([*given, *itertools.chain(*added[: count + 1])] for count in range(len(added)))]
        jobs = [*plan_rows(final, [], []), *(extensible_job(final, "planed", names) for names in steps)]
        measured = on_all_events(final, events, run(jobs, progress=progress), definitions, progress)
        rows = with_fewer_inputs(confirmed_by_pairs(final, measured.rows, progress), final.sample)
    rows, stopped = within_scope(rows, sample, has_inputs=True), found.stopped
    # The held-out events can show what the search's own test was too small to.
    last = rows[-1].frozen or rows[-1].best
    is_left = (rows[-1].frozen or rows[-1]).verdict == REMAINS or (not steps and is_above_chance(last.auc, last.error))
    if stopped == NOTHING_REMAINS and is_left:
        stopped = (
            BUDGET if len(named) + len(found.dropped) >= variables or time.monotonic() > deadline else NOTHING_HELPS
        )
    listed = [Variable(name, text) for text, name in named.items()]
    # A column needs no definition, and keeps its being a category only under its own name.
    columns = {each.name: each.expression for each in listed if each.expression in events.columns}
    to_plane = {
        "define": events.definitions | {each.name: each.expression for each in listed if each.name not in columns},
        "by": [[columns.get(name, name) for name in names] for names in (*additions(given_steps), *added)],
    }
    summary = summarise(rows, listed, stopped, found.dropped)
    notes, summary = with_shortfall(frozen, rows[0], [*notes, *measured.notes, *row_notes(rows)], summary)
    return DiscoverResult(
        classes=list(sample.classes),
        inputs=names_of(sample.inputs),
        rows=rows,
        warnings=notes,
        summary=summary,
        definitions=definitions,
        left_out=events.left_out,
        yields=processes.yields(sample, events.subsample),
        options={
            **events.stored_options(*ROLES),
            **given_model.stored_options(frozen.title if frozen else None, frozen.inputs if frozen else None),
            "grammar": grammar,
            "variables": int(variables),
            "budget": budget and float(budget),
            "tolerance": float(tolerance),
            "seed": seed,
        },
        sources=events.sources(),
        fingerprint=sample.fingerprint(),
        versions={name: version(name) for name in LIBRARIES},
        study=recorded("discover", arguments, events, seed),
        reproduce=reproduction("discover", discover, arguments, seed),
        found=listed,
        steps=found.steps,
        dropped=found.dropped,
        stopped=stopped,
        screened=found.tried,
        held_out_events=measured.tested_events,
        command=plane_command(plane, arguments | to_plane, events, seed),
    )


def held_out_study(sample: Sample, probes: dict[str, Probe], tolerance: float, seed: int) -> Study:
    """One fold, which tests the third of the events that the search never sees."""
    fold = make_fold(sample.slots, _THIRDS - 1, _THIRDS)
    return Study(sample, probes, [fold], _THIRDS, 1, "learned", "overlap", None, tolerance, False, seed, _CAUTION)


def _written(events: Events, name: str) -> str:
    """An input or a variable as it stands in an expression."""
    return as_text(name) if name in events.columns else name


def _defined_candidates(events: Events) -> list[str]:
    """Not those that the label, weight, group or score is made from."""
    roles = [getattr(events.request, role) for role in ROLES]
    used = {
        name
        for text in (*roles, *(part.process.weight for part in events.parts))
        if isinstance(text, str)
        for name in mentioned(text)
    }
    return [name for name in events.defined_numbers() if name not in used]


def _particles(events: Events, sample: Sample) -> list[Particle]:
    scope = events.reader.pieces[0].scope
    defined = [name for name in events.definitions if not scope.is_column(name) and scope.components(name)]
    # A defined sum of the inputs' own particles would be counted twice.
    built = [name for name in defined if events.definitions[name].lstrip().startswith("p4(")]
    stored = [name for name in names_of(sample.inputs) if name in events.columns]
    marked = find_four_vectors(stored, events.whole_tables[0].momenta).keys() - find_four_vectors(stored).keys()
    particles = find_particles(names_of(sample.inputs), [*sorted(marked), *built])
    if len(particles) > MOST_PARTICLES:
        raise InputError(
            f"the inputs hold {len(particles)} four-vectors and the limit is {MOST_PARTICLES}; use fewer --inputs"
        )
    return particles


def _search_study(final: Study, rows: Array) -> Study:
    """The search explains a frozen model if there is one, and otherwise whatever a network or trees can find."""
    sample = final.sample.take(rows)
    sample = replace(sample, slots=sample.slots - sample.slots // _THIRDS)
    frozen = final.probes.get(FROZEN)
    probes = (
        {FROZEN: FrozenProbe(frozen.scores[:, rows])}
        if isinstance(frozen, FrozenProbe)
        else {name: BUILT_IN[name] for name in ("deep", "trees")}
    )
    return replace(
        final,
        sample=sample,
        probes=dict(probes),
        folds=[make_fold(sample.slots, 0, _THIRDS)],
        fold_count=_THIRDS,
        scouts=False,
        sibling_tests=1,
    )


def _ingredients(
    events: Events, sample: Sample, searched: Array, own: Sequence[str], particles: Sequence[Particle], grammar: str
) -> Callable[[Array], Grammar]:
    places = sample.order[searched]
    components = [
        np.array([events.reader.column(f"{name}({each.text})")[places] for name in COMPONENTS]) for each in particles
    ]
    features = {
        each.name: each
        for each in (*(sample.inputs if grammar == "all" else ()), *map(sample.variables.get, own))
        if each
    }

    def on(rows: Array) -> Grammar:
        columns = [
            describe(
                _written(events, name),
                compact(each.values[searched[rows]]),
                1,
                is_category=each.levels is not None,
            )
            for name, each in features.items()
        ]
        kinematics = (
            Kinematics(particles, [each[:, rows] for each in components], only_invariants=grammar == "invariants")
            if particles
            else None
        )
        return Grammar(columns, kinematics, combines=grammar != "none", planed=[])

    return on
