"""The `weights` verb: the user's files again, with planing weights as two more columns."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from planing.analyses.conclude import as_closure
from planing.analyses.pictures import Pictured
from planing.analyses.reproducing import reproduction
from planing.analyses.weighted_files import FACTOR, WEIGHT, class_sums, write_files
from planing.data.columns import Array
from planing.data.formats.opening import Location
from planing.data.formats.writing import FORMATS, check_fits
from planing.data.loading import Definitions, Events, Request
from planing.data.sample import Feature, Note
from planing.data.selection import Names
from planing.data.sources import paths_of, paths_of_tables
from planing.data.streaming import FIT_EVENTS
from planing.results.weights import ClassWeights, WeightsReport
from planing.runtime.errors import InputError, listing, require_choice
from planing.runtime.files import atomic_write, check_writable
from planing.runtime.jobs import working
from planing.runtime.seeds import Rng, as_seed
from planing.runtime.written import check_replaceable
from planing.stats.weights import balanced
from planing.weighting import storage
from planing.weighting.fitted import fit_planer, zero_weights
from planing.weighting.reapplying import as_fitted

PLANER_FILE = "planer.npz"
_PICTURED_ROWS = 500_000


def write_weights(
    data: Any,
    out: str | Path | Sequence[str | Path],
    *,
    by: Names = None,
    planer: str | Path | None = None,
    define: Definitions = None,
    label: Any = None,
    weight: Any = None,
    group: Any = None,
    where: str | Sequence[str] | None = None,
    categorical: Names = None,
    process: Mapping[str, Mapping[str, Any]] | None = None,
    friend: Any = None,
    reference: str | None = None,
    method: str | None = None,
    bins: int | None = None,
    folds: int | None = None,
    file_format: str | None = None,
    only_weights: bool = False,
    fit_events: int = FIT_EVENTS,
    cache: bool = True,
    scheduler: Any = None,
    rng: Rng = 0,
    progress: bool | None = None,
) -> WeightsReport:
    """Fit a planer and save it beside the files, or apply the saved `planer` to them."""
    arguments, seed = dict(locals()), as_seed(rng)
    out, reports = _folder_and_reports(out)
    request = Request(label, weight, group, None, where, None, None, categorical, define, process, friend)
    given = {"reference": reference, "method": method, "bins": bins, "folds": folds}
    fitting: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    fitted = None
    if planer:
        if by or define or categorical or fitting:
            raise InputError("--planer holds the variables and the method; leave out the options that set them")
        fitted = storage.load(Path(planer))
        request = as_fitted(fitted, data, request)
    elif not by:
        raise InputError("name the variables to plane with --by, or a saved planer with --planer")
    events = Events(
        data, request, variables=fitted.variables if fitted else by, with_inputs=False, fit_events=fit_events, seed=seed
    )
    outputs = _outputs(events, out, file_format, only_weights=only_weights)
    inputs = [*paths_of(events.parts), *([Path(planer)] if planer else [])]
    _prepare_folder(out, outputs if planer else [*outputs, out / PLANER_FILE], inputs)
    for path in reports:
        if path in outputs:
            raise InputError(f"{path} would be both a weighted file and the report; choose another --out")
        WeightsReport.check_output(path, inputs)

    closure = None
    # No file takes its place until all are written.
    with working(cache=cache, scheduler=scheduler), ExitStack() as writes:
        # Not the fit's weights, which in a subsample are divided by each event's chance.
        weights = events.reader.weights(events.request.weight)
        if fitted:
            factors, notes = fitted.factors(events)
        else:
            fit = fit_planer(events, by, rng=seed, progress=progress, **fitting)
            fitted, factors, notes = fit.planer, fit.factors, fit.notes
            closure = as_closure(fit.closure)
            storage.write(fitted, writes.enter_context(atomic_write(out / PLANER_FILE, sources=inputs)))
        originals = [paths_of_tables(origin.sources) for origin in events.origins()]
        scratches = [
            writes.enter_context(atomic_write(path, sources=own)) for path, own in zip(outputs, originals, strict=True)
        ]
        others = write_files(
            events, fitted, weights, factors, scratches, copy=not only_weights, is_new=bool(planer), progress=progress
        )
    labels, classes = events.classes()
    sums = class_sums(labels, weights, factors, len(classes)) + others[[fitted.classes.index(name) for name in classes]]
    if subsample := events.proper_subsample:
        subject = "The notes and pictures are for" if planer else "The planer was fitted and checked on"
        notes.append(Note("subsample", f"{subject} {subsample.described()}. All the events are weighted."))
        notes = [note for note in notes if note.code != "zero-weights"]
        notes += [zero_weights(round(sums[:, -1].sum()))] if sums[:, -1].any() else []
        weights = weights / subsample.chances
    sources = events.sources()
    report = WeightsReport(
        variables=fitted.variables,
        classes=[_class_weights(name, own) for name, own in zip(classes, sums, strict=True)],
        closure=closure,
        unselected=sum(source.rows - source.kept for source in sources),
        files=[str(path) for path in outputs],
        planer=str(planer or out / PLANER_FILE),
        warnings=notes,
        **_pictured(fitted.features(events.reader), classes, labels, weights, factors),
        sources=sources,
        reproduce=reproduction("weights", write_weights, arguments, seed),
    )
    for path in reports:
        report.save(path)
    return report


def _pictured(
    features: Sequence[Feature], classes: Sequence[str], labels: Array, weights: Array, factors: Array
) -> dict[str, Any]:
    """A saved planer can give all the new events the weight 0, which leaves nothing to draw after it."""
    chances = np.minimum(_PICTURED_ROWS / len(classes) / np.maximum(np.bincount(labels), 1), 1)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(labels)) < chances[labels])
    own, planed = (balanced(each[rows], labels[rows]) for each in (weights, weights * factors))
    before, after = (Pictured(classes, rows, labels[rows], own, each) for each in (own, planed))
    if not planed.any():
        return {"before": before.distributions(features)}
    return {
        "before": before.distributions(features),
        "after": after.distributions(features),
        "weight_distribution": after.factors(),
        "coverage": after.coverage(features),
    }


def _folder_and_reports(out: str | Path | Sequence[str | Path]) -> tuple[Path, list[Path]]:
    paths = [Path(each) for each in ([out] if isinstance(out, str | Path) else out)]
    reports = [path for path in paths if path.suffix.lower() in WeightsReport.extensions and not path.is_dir()]
    folders = [path for path in paths if path not in reports]
    if len(folders) != 1:
        raise InputError(
            f"--out must name one folder for all the files, not {listing(paths)}; "
            "use --out weighted/, and for a report add --out report.html"
        )
    return folders[0], reports


def _class_weights(name: str, sums: Array) -> ClassWeights:
    count, before, after, *squares = sums[:-1].tolist()
    effective = [
        total**2 / square if total > 0 else 0.0 for total, square in zip((before, after), squares, strict=True)
    ]
    return ClassWeights(name, round(count), before, after, *effective)


def _outputs(events: Events, out: Path, file_format: str | None, *, only_weights: bool) -> list[Path]:
    if file_format:
        require_choice("--format", file_format, FORMATS)
    sources = [source for part in events.parts for source in part.tables]
    if not all(isinstance(source, Location) for source in sources):
        raise InputError("only files can be written again; for tables in memory, use planing.Planer")
    for folder in (source.path for source in sources):
        if isinstance(folder, Path) and folder.is_dir() and out.resolve().is_relative_to(folder.resolve()):
            raise InputError(
                f"{out} is inside the input {folder}, whose events would then be read twice; choose another --out"
            )
    stems, outputs = Counter(source.stem for source in sources), []
    for source, table in zip(sources, events.whole_tables, strict=True):
        if not only_weights:
            check_fits(table, file_format or table.written_as)
            for name, count in Counter([*table.names, FACTOR, WEIGHT]).items():
                if count > 1:
                    raise InputError(
                        f"{source} would be written with two columns named {name!r}; rename or drop its own"
                    )
        part = re.sub(r"\W", "_", f"_{source.part}") if source.part and stems[source.stem] > 1 else ""
        outputs.append(out / f"{source.stem}{part}.{file_format or table.written_as}")
    for path, count in Counter(outputs).items():
        if count > 1:
            raise InputError(f"{count} inputs would be written to {path}; give them different names")
    return outputs


def _prepare_folder(out: Path, outputs: list[Path], inputs: Sequence[object]) -> None:
    if out.suffix[1:].lower() in FORMATS and not out.is_dir():
        raise InputError(f"--out is a folder for all the files, not a file such as {out}; use --out weighted/")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {out}: {error.strerror}; choose another --out") from None
    for path in outputs:
        check_writable(path, inputs)
        check_replaceable(path, "choose another --out")
