"""The `weights` verb: the user's files again, with planing weights as two more columns."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.data.loading import Events, Request
from planing.data.selection import Names
from planing.data.sources import paths_of, stem
from planing.data.writing import FORMATS, write_table
from planing.results.rows import Closure
from planing.results.weights import ClassWeights, WeightsReport
from planing.runtime.errors import InputError, require_choice
from planing.runtime.files import atomic_write, check_writable
from planing.stats.verdict import closes
from planing.stats.weights import effective_size
from planing.weighting import storage
from planing.weighting.fitted import fit_planer

FACTOR, WEIGHT = "planing_factor", "planing_weight"
PLANER_FILE = "planer.npz"


def write_weights(
    files: list[str],
    request: Request,
    out: Path,
    *,
    by: Names,
    planer: Path | None,
    file_format: str | None,
    **fitting: Any,
) -> WeightsReport:
    """Fit a planer and save it beside the files, or apply the saved `planer` to them."""
    fitted = None
    if planer:
        if by or request.define or request.categorical or fitting.keys() - {"rng", "progress"}:
            raise InputError("--planer holds the variables and the method; leave out the options that set them")
        fitted = storage.load(planer)
        as_fitted: dict[str, Any] = {
            role: text for role, text in fitted.roles.items() if getattr(request, role) is None
        }
        request = replace(request, define=fitted.definitions, categorical=fitted.categorical, **as_fitted)
    elif not by:
        raise InputError("name the variables to plane with --by, or a saved planer with --planer")
    events = Events(files, request)
    outputs = _outputs(events, out, file_format)
    _prepare_folder(out, [*outputs, out / PLANER_FILE], paths_of(events.parts))

    closure = None
    if fitted:
        weights = events.reader.weights(request.weight)
        factors, notes = fitted.factors(events)
    else:
        fit = fit_planer(events, by, **fitting)
        fitted, weights, factors, notes = fit.planer, fit.weights, fit.factors, fit.notes
        closure = Closure(fit.closure.raw, fit.closure.raw_error, closes(fit.closure))

    # No file takes its place until all are written.
    with ExitStack() as writes:
        start = 0
        for piece, path in zip(events.reader.pieces, outputs, strict=True):
            own = slice(start, start + len(piece.kept))
            extra = np.zeros((2, piece.table.rows))
            extra[:, piece.kept] = factors[own], weights[own] * factors[own]
            scratch = writes.enter_context(atomic_write(path))
            write_table(piece.table, {FACTOR: extra[0], WEIGHT: extra[1]}, scratch, path.suffix[1:])
            start = own.stop
        if not planer:
            storage.write(fitted, writes.enter_context(atomic_write(out / PLANER_FILE)))
    labels, classes = events.classes()
    return WeightsReport(
        variables=fitted.variables,
        classes=[_class_weights(name, weights[labels == k], factors[labels == k]) for k, name in enumerate(classes)],
        closure=closure,
        unselected=events.reader.rows - len(labels),
        files=[str(path) for path in outputs],
        planer=str(planer or out / PLANER_FILE),
        warnings=notes,
    )


def _class_weights(name: str, weights: Array, factors: Array) -> ClassWeights:
    final = weights * factors
    return ClassWeights(
        name, len(weights), float(weights.sum()), float(final.sum()), effective_size(weights), effective_size(final)
    )


def _outputs(events: Events, out: Path, file_format: str | None) -> list[Path]:
    if file_format:
        require_choice("--format", file_format, FORMATS)
    outputs = []
    for source, table in zip(paths_of(events.parts), events.tables, strict=True):
        for name, count in Counter([*table.names, FACTOR, WEIGHT]).items():
            if count > 1:
                raise InputError(f"{source} would be written with two columns named {name!r}; rename or drop its own")
        if table.nested and file_format == "csv":
            raise InputError(f"CSV cannot hold the column {min(table.nested)!r} of {source}; use --format parquet")
        outputs.append(out / f"{stem(source)}.{file_format or ('csv' if table.is_delimited else 'parquet')}")
    for path, count in Counter(outputs).items():
        if count > 1:
            raise InputError(f"{count} inputs would be written to {path}; give them different names")
    return outputs


def _prepare_folder(out: Path, outputs: list[Path], inputs: list[Path]) -> None:
    if out.suffix[1:].lower() in FORMATS and not out.is_dir():
        raise InputError(f"--out is a folder for all the files, not a file such as {out}; use --out weighted/")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {out}: {error.strerror}; choose another --out") from None
    for path in outputs:
        check_writable(path, inputs)
