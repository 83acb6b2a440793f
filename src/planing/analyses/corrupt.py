"""The `corrupt` verb."""

import functools
import numbers
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from planing.analyses.corrupt_notes import corruption_notes
from planing.analyses.corrupt_rows import as_label, is_several_inputs, laid_out, roles
from planing.analyses.recording import as_option, recorded
from planing.analyses.reproducing import reproduction
from planing.analyses.shortfall_note import leading_with
from planing.corruption.fixed import Fixed, find_fixed
from planing.corruption.judging import SELF_METRICS, find_judge, named_metric
from planing.corruption.minimal import ONE_SIDED_95, MinimalSet, all_but, find_minimal_set
from planing.corruption.modes import MODES, Constant, Mode, Shuffle, Uniform
from planing.corruption.quick_probe import Comparison, compare_with_a_probe
from planing.corruption.realism import Realism
from planing.corruption.rows import ScoredRows
from planing.corruption.shortfall import find_shortfall
from planing.corruption.targets import Blocks, Selector, Target
from planing.corruption.testbed import Measurement, Testbed
from planing.data.columns import Array
from planing.data.loading import Definitions, Events, Request
from planing.data.selection import Names, as_names
from planing.data.sources import Process, has_classes
from planing.models.base import KINDS
from planing.models.loading import as_function, as_model
from planing.models.matching import model_inputs
from planing.models.running import Runner
from planing.results.corruption import Confirmation, CorruptResult, CorruptRow, QuickProbe
from planing.results.corruption_summary import has_lead, summarise
from planing.runtime.errors import InputError, listing, require_choice, require_count
from planing.runtime.jobs import working
from planing.runtime.progress import progress_bar
from planing.runtime.seeds import Rng, as_seed, derive
from planing.stats.verdict import NOTABLY_UNREAL

MOST_RANKED = 5000
DEFAULT_TOLERANCE = 0.02
"""As a share of the model's lead over the trivial predictor."""


def corrupt(
    model: Any,
    data: Any,
    *,
    scramble: Any = None,
    keep: Any = None,
    block: Blocks = None,
    label: Any = None,
    weight: Any = None,
    group: Any = None,
    where: str | Sequence[str] | None = None,
    define: Definitions = None,
    inputs: Names = None,
    exclude: Names = None,
    process: Mapping[str, Mapping[str, Any]] | None = None,
    friend: Any = None,
    mode: str = "shuffle",
    fill: Any = None,
    fixed: Any = None,
    padding: Any = None,
    metric: Any = None,
    repeats: int = 5,
    tolerance: float | None = None,
    outputs: str | None = None,
    classes: Any = None,
    encode: Any = None,
    batch_size: int | None = None,
    missing: float | None = None,
    trust: bool = False,
    scheduler: Any = None,
    rng: Rng = 0,
    progress: bool | None = None,
) -> CorruptResult:
    r"""Corrupt a trained model's inputs, and measure what it loses.

    The drop for the inputs :math:`S` is :math:`M[f(x_S, x_{-S})] - M[f(x'_S, x_{-S})]`, where :math:`M` is the
    metric and :math:`x'_S` are new values (Breiman's permutation importance, and Lowry-Duda's study of the Möbius
    function). With neither ``scramble`` nor ``keep``, every input is ranked and the smallest sufficient set is found.

    Parameters
    ----------
    model : callable, trained model or path
        A function of a batch of rows, a model from scikit-learn, XGBoost, LightGBM, PyTorch, Keras or ONNX, or a
        file that holds one. It is never changed.
    data : dataframe, array, tensor, dict, path or list
        Rows that the model was not trained on: one table, or classes as :func:`planing.plane` takes them.
    scramble, keep : str or list, optional
        Corrupt these inputs; corrupt all but these. Each item of a list is one experiment, and a comma or a tuple
        means jointly. Items are names, globs, blocks, positions, slices or masks.
    block : dict, optional
        Names for several inputs, which are then ranked as one.
    label, weight, group : str or array, optional
        The truth; event weights, which may be negative; rows that are not independent. With no label the model is
        scored against its own clean predictions.
    where, define, process, friend : optional
        As in :func:`planing.plane`.
    inputs, exclude : str or list, optional
        The model's columns, in its order, if it does not name them itself.
    mode : {"shuffle", "uniform", "constant", "conditional"}
        New values come from another row; evenly from the input's own values or range; from ``fill``; or from a
        row that is alike in the other inputs.
    fill : value or dict, optional
        For ``constant``. The default is the median, or the commonest category.
    fixed : optional
        Positions that are never corrupted, a mask that broadcasts to the data, or a dict of masks by input.
    padding : value or list, optional
        Cells that hold one of these values are never corrupted. 0 and ±1 count only where a whole particle is padding.
    metric : str or callable, optional
        ``auc``, ``accuracy``, ``balanced_accuracy``, ``log_loss``, ``r2``, ``mse``, ``rmse``, ``mae``, ``agreement``,
        ``concordance``, or ``metric(truth, predictions, sample_weight=None)``. The default is ``auc``, or
        ``balanced_accuracy`` for a model that gives only labels, or ``r2`` for a regression.
    repeats : int
        Draws for each experiment.
    tolerance : float, optional
        What the minimal set may lose, in the metric's units. The default is 2% of the lead over the trivial predictor.
    outputs : {"probabilities", "logits", "scores", "labels", "values"}, optional
        What the model returns, where that cannot be told.
    classes : list, optional
        The label's classes, in the order of the model's outputs.
    encode : callable, optional
        Turns a batch of corrupted rows into the model's input.
    batch_size : int, optional
        The most rows that the model is given at once.
    missing : float, optional
        The value that an XGBoost model took for missing in training, or NaN for none. By default it is the wrapper's,
        or what the trees show.
    trust : bool
        Allow a model file that can run code, such as a pickle, and ``"module:function"``.
    scheduler : str or distributed.Client, optional
        Run the experiments on this Dask cluster.
    rng : int, numpy.random.Generator or None
        One seed gives one result.
    progress : bool, optional
        Show a bar on stderr; by default only on a terminal.

    Raises
    ------
    InputError
        If the data or the options cannot be used, the model fails, or its outputs are ambiguous.

    Examples
    --------
    >>> import numpy as np, planing
    >>> X = np.random.default_rng(0).normal(size=(2000, 5))
    >>> y = X[:, 1] * X[:, 3] > 0
    >>> planing.corrupt(lambda X: X[:, 1] * X[:, 3], X, label=y).minimal_set
    ['c1', 'c3']
    """
    arguments, seed = dict(locals()), as_seed(rng)
    _check_options(mode, fill, repeats, tolerance, outputs)
    metric = as_function(metric, trust=trust) if isinstance(metric, str) and ":" in metric else metric
    adapted, encoder = as_model(model, trust=trust, missing=missing), as_function(encode, trust=trust)
    request = Request(
        as_label(label),
        weight,
        group,
        where=where,
        inputs=adapted.names if inputs is None else inputs,
        define=define,
        process=process,
        friend=friend,
    )
    if is_several_inputs(data, label, named_metric(metric)):
        data = Process(data)
    by_table = label is None and has_classes(data)
    events = Events(data, request, for_model=True, one_table=not by_table)
    labels, weights, groups = roles(events, by_table=by_table)
    table = model_inputs(adapted, events, inputs, exclude, encoded=encode is not None)
    selector = Selector(table, block, events.left_out)
    table = table.packed()
    is_kept = np.concatenate([np.isin(np.arange(p.table.rows), p.kept, kind="table") for p in events.reader.pieces])
    untouched = find_fixed(table, selector, fixed, padding, is_kept)
    scrambled, kept = selector.experiments("--scramble", scramble), selector.experiments("--keep", keep)
    is_ranking = not scrambled and not kept
    scrambled = _ranked_targets(selector, untouched) if is_ranking else _checked(scrambled, untouched)

    with adapted.frozen(), progress_bar(len(scrambled) + len(kept) + 1 + is_ranking, progress) as advance:
        runner = Runner(adapted, table, encoder, batch_size)
        judge, names = find_judge(runner, labels, weights, metric, outputs, as_names(classes, positions=False))
        del labels
        rows, slots, fingerprint, on_units = laid_out(events, table, judge, weights, groups, seed)
        testbed = Testbed(runner, judge, rows, untouched, _mode(mode, rows, untouched, selector, fill, seed), repeats)
        found = [
            _row("clean", None, testbed.of_outputs(judge.clean.raw)),
            _row("trivial", None, testbed.of_outputs(judge.trivial(weights))),
        ]
        advance("clean")
        realism = Realism(rows, derive(seed, "realism"))
        plan = [*(("scramble", target) for target in scrambled), *(("keep", target) for target in kept)]
        with working(cache=False, scheduler=scheduler):
            found += testbed.each(functools.partial(_experiment, testbed, realism), plan, advance)
        minimal = None
        if is_ranking:
            found[2:] = sorted(found[2:], key=lambda row: -row.drop)
            tolerance = DEFAULT_TOLERANCE * abs(found[1].drop) if tolerance is None else tolerance
            are_related = mode == "conditional" or any((row.unrealistic or 0) > NOTABLY_UNREAL for row in found)
            if has_lead(found[1]):
                minimal = find_minimal_set(testbed, slots, scrambled, tolerance, are_related=are_related)
            if minimal:
                found.append(_experiment(testbed, realism, ("keep", _joined(minimal.members))))
        # Sequences, and what is encoded, are beyond a quick probe.
        has_fixed_cells = fixed is not None or padding is not None
        is_comparable = judge.metric.name not in SELF_METRICS and encode is None and not has_fixed_cells
        comparison = None
        if is_comparable and has_lead(found[1]):
            comparison = _quick_probe(testbed, slots, scrambled if is_ranking else [], found, derive(seed, "probe"))
        quick, shortfall = QuickProbe(**vars(comparison)) if comparison else None, None
        if judge.metric.name not in SELF_METRICS and (quick is None or quick.passed):
            shortfall = find_shortfall(
                runner, judge, rows, slots, derive(seed, "shortfall"), comparison, has_fixed_cells=has_fixed_cells
            )
        notes = [
            *events.notes(),
            *on_units,
            *runner.notes(judge.call, judge.clean.raw),
            *corruption_notes(testbed, found, names, mode, quick),
        ]

    confirmation = _confirmation(minimal, tolerance) if minimal and tolerance is not None else None
    summary = summarise(found, judge.metric.name, confirmation, quick, is_ranking=is_ranking)
    notes, summary = leading_with(shortfall, "--inputs", notes, summary)
    return CorruptResult(
        metric=judge.metric.name,
        higher_is_better=judge.metric.higher_is_better,
        rows=found,
        minimal_set=found[-1].variables if minimal else None,
        confirmation=confirmation,
        model=adapted.title,
        outputs=judge.clean.kind,
        agreement=judge.agreement.name,
        classes=names,
        inputs=table.names,
        events=len(rows),
        warnings=notes,
        summary=summary,
        blocks={name: [table.names[cell] for cell in each.cells] for name, each in selector.blocks.items()},
        definitions=events.definitions,
        left_out=events.left_out,
        options={
            "scramble": [] if is_ranking else [target.variables for target in scrambled],
            "keep": [target.variables for target in kept],
            **events.stored_options("label", "weight", "group"),
            "mode": mode,
            "repeats": 1 if mode == "constant" else int(repeats),
            "tolerance": None if tolerance is None else float(tolerance),
            "outputs": outputs,
            "classes": as_names(classes, positions=False),
            **{name: as_option(arguments[name]) for name in ("fill", "fixed", "padding", "encode", "missing")},
            "seed": seed,
        },
        study=recorded("corrupt", arguments, events, seed),
        reproduce=reproduction("corrupt", corrupt, arguments, seed),
        sources=events.sources(),
        fingerprint=fingerprint,
        versions={name: version(name) for name in ("planing", "numpy")},
        quick_probe=quick,
    )


def _check_options(mode: str, fill: Any, repeats: int, tolerance: float | None, outputs: str | None) -> None:
    require_choice("--mode", mode, MODES)
    require_count("--repeats", repeats, 1, 1000)
    if outputs is not None:
        require_choice("--outputs", outputs, KINDS)
    if fill is not None and mode != "constant":
        raise InputError(
            f"--fill is the value for --mode constant, and the mode is {mode}; set the mode, or leave it out"
        )
    if tolerance is not None and not (isinstance(tolerance, numbers.Real) and 0 <= tolerance < np.inf):
        raise InputError(f"--tolerance must be a number from 0 up, in the metric's units, not {tolerance!r}")


def _ranked_targets(selector: Selector, fixed: Fixed) -> list[Target]:
    targets = [target for target in selector.every_input() if len(fixed.free(target.cells))]
    if not 0 < len(targets) <= MOST_RANKED:
        raise InputError(
            f"there are {len(targets):,} inputs to rank and the limit is 1 to {MOST_RANKED:,}; "
            "join them with --block, or choose some with --scramble"
        )
    return targets


def _checked(targets: list[Target], fixed: Fixed) -> list[Target]:
    for target in targets:
        if not len(fixed.free(target.cells)):
            raise InputError(
                f"--scramble {target.title} would change nothing, since --fixed covers it; drop one of them"
            )
    return targets


def _mode(name: str, rows: ScoredRows, fixed: Fixed, selector: Selector, fill: Any, seed: int) -> Mode:
    if name == "conditional":
        from planing.corruption.conditional import Conditional

        return Conditional(rows, fixed, seed)
    if name == "constant":
        return Constant(rows, fixed, selector, fill)
    return Uniform(rows, fixed, seed) if name == "uniform" else Shuffle(rows, fixed, seed)


def _experiment(testbed: Testbed, realism: Realism, step: tuple[str, Target]) -> CorruptRow:
    role, target = step
    title, cells = target.title, target.cells
    if role == "keep":
        title, cells = f"all but {title}", all_but([target], len(testbed.rows.inputs.names))
    return _row(role, target, testbed.measure(title, cells, realism))


def _row(role: str, target: Target | None, found: Measurement) -> CorruptRow:
    return CorruptRow(role, target.variables if target else [], **vars(found), title=target.title if target else "")


def _joined(targets: Sequence[Target]) -> Target:
    names = [target.title for target in targets]
    cells = np.concatenate([np.empty(0, np.intp), *(target.cells for target in targets)])
    return Target(listing(names, 6) or "nothing", names, cells)


def _quick_probe(
    testbed: Testbed, slots: Array, ranked: Sequence[Target], rows: Sequence[CorruptRow], seed: int
) -> Comparison | None:
    """It is spared the inputs that the model is known to ignore, which could only mislead it."""
    ignored = {row.title for row in rows if row.role == "scramble" and not (row.drop or row.drop_error)}
    idle = [target.cells for target in ranked if target.title in ignored]
    cells = np.setdiff1d(np.arange(len(testbed.rows.inputs.names)), np.concatenate([np.empty(0, np.intp), *idle]))
    return compare_with_a_probe(testbed, slots, cells, seed)


def _confirmation(minimal: MinimalSet, tolerance: float) -> Confirmation:
    drop, error = minimal.held_out.drop, minimal.held_out.drop_error
    limit = drop + ONE_SIDED_95 * error
    return Confirmation(
        confirmed=bool(limit <= tolerance),
        tolerance=float(tolerance),
        drop=drop,
        drop_error=error,
        limit=limit,
        searched_events=minimal.searched_rows,
        held_out_events=minimal.held_out_rows,
        enlarged=minimal.was_enlarged,
    )
