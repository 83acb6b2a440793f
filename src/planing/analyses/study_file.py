"""Reading a study from a TOML file, or from a result that recorded it. Neither can run code."""

import glob
import json
import tomllib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from planing.data.sources import Process, process_settings, split_name
from planing.models.loading import split_reference
from planing.runtime.addresses import has_address, without_secrets
from planing.runtime.errors import InputError, first_line, listing, suggestion

MAX_BYTES = 2**20
_MOST_NESTING = 6
_ALIASES = {"data": "files", "rng": "seed", "format": "file_format"}

_TEXT, _WHOLE, _NUMBER, _TRUTH, _LIST, _TABLE = (str,), (int,), (int, float), (bool,), (list,), (dict,)
_WORDS = {str: "text", int: "a whole number", float: "a number", bool: "true or false", list: "a list", dict: "a table"}
_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("verb", "folder", "reference", "method", "mode", "metric", "outputs", "grammar"), _TEXT),
    **dict.fromkeys(("model", "encode", "planer", "file_format"), _TEXT),
    **dict.fromkeys(("seed", "bins", "folds", "repeats", "batch_size", "variables", "fit_events"), _WHOLE),
    **dict.fromkeys(("paper", "only_weights"), _TRUTH),
    **dict.fromkeys(("label", "weight", "group", "score"), _TEXT + _WHOLE + _TABLE),
    **dict.fromkeys(("where", "out", "probes"), _TEXT + _LIST),
    **dict.fromkeys(("files", "friend", "define", "block"), _TEXT + _LIST + _TABLE),
    **dict.fromkeys(("by", "each", "inputs", "exclude", "categorical", "model_inputs"), _TEXT + _WHOLE + _LIST),
    **dict.fromkeys(("scramble", "keep", "fixed", "classes", "candidates"), _TEXT + _WHOLE + _LIST),
    "fill": _TEXT + _NUMBER + _TRUTH + _LIST + _TABLE,
    "missing": _TEXT + _NUMBER,
    "padding": _TEXT + _NUMBER + _LIST,
    "tolerance": _NUMBER,
    "budget": _NUMBER,
    "process": _TABLE + _LIST,
    "in_memory": _LIST,
}


def read_study(path: Path, *, trust: bool) -> tuple[dict[str, Any], str | None]:
    """The study's keys, with its paths made good from here, and the fingerprint of the data that it had."""
    try:
        with path.open("rb") as file:
            content = file.read(-1 if path.suffix.lower() == ".json" else MAX_BYTES + 1).decode("utf-8-sig")
        if path.suffix.lower() == ".json":
            stored = json.loads(content)
            study, fingerprint = study_of(stored if isinstance(stored, dict) else {}, path)
        elif len(content) > MAX_BYTES:
            raise InputError(
                f"{path} is over the limit of {MAX_BYTES:,} bytes for a study; the data goes in its own files"
            )
        else:
            study, fingerprint = tomllib.loads(content), None
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"cannot read {path}: {first_line(error)}; a study is a .toml file, or a result's .json"
        ) from None
    return prepared(study, path.parent, str(path), trust=trust), fingerprint


def study_of(result: Mapping[str, Any], title: object) -> tuple[dict[str, Any], str | None]:
    if not isinstance(result.get("study"), dict) or not result["study"]:
        raise InputError(
            f"{title} does not record its study, as those of plane, discover and corrupt do; write a .toml"
        )
    return result["study"], result.get("fingerprint")


def prepared(study: Mapping[str, Any], folder: Path, title: str, *, trust: bool) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for written, value in study.items():
        key = written.replace("-", "_")
        key = _ALIASES.get(key, key)
        if key == "trust":
            raise InputError(f"{title} cannot grant itself trust; take that key out, and pass --trust yourself")
        if key not in _TYPES or key in keys:
            raise InputError(
                f"{title} has {'a second' if key in keys else 'the unknown key'} {written!r}; {suggestion(key, _TYPES)}"
            )
        if type(value) not in _TYPES[key]:
            kinds = " or ".join(_WORDS[kind] for kind in _TYPES[key] if kind is not int or float not in _TYPES[key])
            raise InputError(f"in {title}, {written} must be {kinds}, not {str(value)[:60]!r}")
        _check_nesting(value, f"in {title}, {written}", _MOST_NESTING)
        keys[key] = value
    starts = {"out": folder}
    if "folder" in keys:
        # A result that was moved with its files finds them beside it.
        stated = folder / keys.pop("folder")
        folder = stated if stated.is_dir() else folder
    return {key: _located(key, value, _Folder(starts.get(key, folder), trust)) for key, value in keys.items()}


def _check_nesting(value: Any, subject: str, depth: int) -> None:
    if not depth:
        raise InputError(f"{subject} is nested more than {_MOST_NESTING} deep; flatten it")
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _check_nesting(item, subject, depth - 1)
    elif value is not None and (not isinstance(value, str | int | float) or "\0" in str(value)):
        raise InputError(f"{subject} holds {value!r}, which is neither plain text nor a number")


class _Folder:
    """What the paths in a study start from."""

    def __init__(self, path: Path, is_trusted: bool) -> None:
        self.path, self._is_trusted = Path() if path.resolve() == Path.cwd() else path, is_trusted

    def file(self, text: Any) -> str:
        if not isinstance(text, str):
            raise InputError(f"expected the name of a file, not {text!r}; put it in quotes")
        return str(self.path / Path(text).expanduser())

    def sources(self, value: Any, *, is_top: bool = False) -> Any:
        if isinstance(value, list):
            return [self.sources(item) for item in value]
        if isinstance(value, dict):
            is_one_process = isinstance(value.get("source"), str) and value.keys() <= {f.name for f in fields(Process)}
            if is_top and not is_one_process:
                return {name: self.sources(item) for name, item in value.items()}
            known = [field.name for field in fields(Process)]
            settings = self.settings(value)
            for key in settings.keys() - set(known) or {"source"} - settings.keys():
                raise InputError(f"a process has a source, and may have {listing(known[1:])}; check its {key!r}")
            return Process(**settings | {"source": self.sources(settings["source"])})
        self.file(value)
        if has_address(value):
            return self._remote(value)
        name, pattern = (None, value) if Path(self.file(value)).exists() else split_name(value, self.path)
        is_glob = not Path(self.file(pattern)).exists() and glob.has_magic(pattern)
        found = str(Path(glob.escape(str(self.path))) / Path(pattern).expanduser()) if is_glob else self.file(pattern)
        return found if name is None else f"{name}={found}"

    def _remote(self, address: str) -> str:
        if not self._is_trusted:
            raise InputError(
                f"the study would reach {without_secrets(address)}, with your credentials; add --trust if you trust "
                "where the study came from"
            )
        return address

    def settings(self, value: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise InputError(f"a process's settings are a table, such as {{scale = 0.5}}, not {value!r}")
        settings = {key.replace("-", "_"): item for key, item in value.items()}
        return settings | ({"friend": self.sources(settings["friend"])} if "friend" in settings else {})


def _located(key: str, value: Any, folder: _Folder) -> Any:
    if key in ("files", "friend"):
        return folder.sources(value, is_top=True)
    if key == "process":
        value = process_settings(list(map(str, value))) if isinstance(value, list) else value
        return {name: folder.settings(settings) for name, settings in value.items()}
    if key in ("planer", "out"):
        return [folder.file(item) for item in value] if isinstance(value, list) else folder.file(value)
    if key in ("model", "encode", "metric"):
        path, name = split_reference(value)
        if name is None or path.suffix in (".py", ".onnx"):
            return value if key != "model" and name is None else folder.file(value)
        module = folder.file(f"{str(path).replace('.', '/')}.py")
        return f"{module}:{name}" if Path(module).is_file() else value
    if key in ("by", "each", "scramble", "keep") and isinstance(value, list):
        return [tuple(item) if isinstance(item, list) else item for item in value]
    return value
