"""The `run` verb."""

import importlib
import inspect
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from planing.analyses.study_file import prepared, read_study, study_of
from planing.data.sample import Note
from planing.data.sources import input_paths
from planing.results.base import Result
from planing.runtime.errors import InputError, listing, require_choice
from planing.runtime.files import check_writable
from planing.runtime.written import check_replaceable

_VERBS = {
    "plane": ("planing.analyses.plane", "plane"),
    "corrupt": ("planing.analyses.corrupt", "corrupt"),
    "discover": ("planing.analyses.discover", "discover"),
    "weights": ("planing.analyses.weights", "write_weights"),
    "inspect": ("planing.analyses.inspect", "inspect"),
}
_NEW_VALUES = {
    "seed",
    "rng",
    "by",
    "each",
    "define",
    "inputs",
    "exclude",
    "where",
    "weight",
    "group",
    "candidates",
    "fit_events",
}
"""Changes after which the fingerprint differs whatever the files hold."""


def run(study: Any, *, trust: bool = False, progress: bool | None = None, **changes: Any) -> Any:
    """Run a study file, or run a result again.

    Parameters
    ----------
    study : path, dict or result
        A ``.toml`` file or a dict with its keys, or a result or its ``.json`` file.
    trust : bool
        Allow remote files, and a model or a function that can run code. A study file cannot allow that itself.
    progress : bool, optional
        Show a bar on stderr; by default only on a terminal.
    **changes
        Keywords of the verb, in place of the study's own. Whatever was in memory when a result was made, such as
        ``data`` or ``model``, must be passed again. ``cache`` and ``scheduler`` can only be given here.

    Examples
    --------
    >>> import planing
    >>> planing.run({"verb": "inspect"}, data={"x": [1, 2, 3]}).rows
    3
    """
    result, outputs = execute(study, trust=trust, progress=progress, changes=changes)
    for path in outputs:
        result.save(path)
    return result


def execute(study: Any, *, trust: bool, progress: bool | None, changes: Mapping[str, Any]) -> tuple[Any, list[Path]]:
    """The result, and the files that it is still to be saved to."""
    keys, fingerprint = _keys(study, trust)
    verb, absent = keys.pop("verb", None), keys.pop("in_memory", [])
    if verb is None:
        raise InputError(f'the study does not say what to do; add verb = "plane", or one of {listing(_VERBS)}')
    require_choice("verb", verb, list(_VERBS))
    if absent := [name for name in absent if str(name) not in changes]:
        raise InputError(
            f"the study had its {listing(absent)} in memory; from Python, pass that again, as in "
            f"planing.run(result, {absent[0]}=...)"
        )
    renamed = {"files": "data", "seed": "rng"}
    arguments = {renamed.get(key, key): value for key, value in (*keys.items(), *changes.items())}
    function: Callable[..., Any] = getattr(importlib.import_module(_VERBS[verb][0]), _VERBS[verb][1])
    signature = inspect.signature(function, eval_str=False)
    out = [] if verb == "weights" else arguments.pop("out", [])
    outputs = [Path(path) for path in (out if isinstance(out, list) else [out])]
    if "cache" not in signature.parameters:
        arguments.pop("cache", None)
    _check_arguments(verb, signature, arguments)
    inputs = [*input_paths(arguments), *([Path(study)] if isinstance(study, str | os.PathLike) else [])]
    if "out" in keys and "out" not in changes and not isinstance(study, Mapping):
        folder = Path() if isinstance(study, Result) else Path(study).expanduser().parent
        _check_own_outputs(keys["out"], folder, inputs)
    for path in outputs:
        signature.return_annotation.check_output(path, inputs)
    granted = {
        name: value for name, value in {"trust": trust, "progress": progress}.items() if name in signature.parameters
    }
    result = function(**arguments, **granted)
    if fingerprint and fingerprint != result.fingerprint and not changes.keys() & _NEW_VALUES:
        note = Note("data-changed", "The values in use are not those that the stored result was made from.")
        result = replace(result, warnings=[note, *result.warnings])
    if (
        isinstance(study, str | os.PathLike)
        and Path(study).suffix.lower() != ".json"
        and changes.keys() <= {"out", "cache", "scheduler"}
    ):
        result = replace(result, reproduce=shlex.join(["planing", "run", str(study), *["--trust"] * trust]))
    return result, outputs


def _check_own_outputs(out: str | list[str], folder: Path, inputs: Sequence[object]) -> None:
    """Whoever wrote the study chose these names, and the user may not have read them."""
    for path in map(Path, [out] if isinstance(out, str) else out):
        if not path.resolve().is_relative_to(folder.resolve()):
            raise InputError(
                f"the study would write {path}, and may only write inside its own folder, {folder.resolve()}; "
                "correct its out, or give --out yourself"
            )
        if path.exists() and not path.is_dir():
            check_writable(path, inputs)
            check_replaceable(path, "give --out yourself")


def _keys(study: Any, trust: bool) -> tuple[dict[str, Any], str | None]:
    if isinstance(study, str | os.PathLike):
        return read_study(Path(study).expanduser(), trust=trust)
    if isinstance(study, Result):
        keys, fingerprint = study_of(vars(study), "the result")
        return prepared(keys, Path(), "the result", trust=trust), fingerprint
    if isinstance(study, Mapping):
        return prepared(study, Path(), "the study", trust=trust), None
    raise InputError(f"a study is a path, a dict or a result, not a {type(study).__name__}")


def _check_arguments(verb: str, signature: inspect.Signature, arguments: Mapping[str, Any]) -> None:
    spelled = {"data": "files", "rng": "seed", "file_format": "format"}
    for name in arguments.keys() - signature.parameters.keys():
        raise InputError(f"{verb} takes no {spelled.get(name, name)!r}; take it out of the study, or check the verb")
    for name, parameter in signature.parameters.items():
        if parameter.default is parameter.empty and name not in arguments:
            raise InputError(f"the study lacks {spelled.get(name, name)!r}, which {verb} needs; add it")
