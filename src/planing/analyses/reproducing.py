"""A call to a verb as a shell command or, where it had objects in memory, as Python."""

import inspect
import math
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

from planing.analyses.recording import InMemoryError
from planing.data.loading import ROLES, Events, as_definitions
from planing.data.sources import Part, Process
from planing.runtime.addresses import without_secrets

_FLAGS = {"rng": "--seed", "file_format": "--format"}
_UNSHOWN = ("progress", "cache", "scheduler")
"""They do not change the result."""
_NAMED = ("block", "fill", "friend", "data")
"""A dict of these is written NAME=VALUE."""
_ONE_LIST = ("inputs", "exclude", "categorical", "probes", "model_inputs", "classes")


def reproduction(verb: str, function: Callable[..., Any], arguments: Mapping[str, Any], seed: int = 0) -> str:
    given = _not_default(function, arguments, seed)
    try:
        return shlex.join(["planing", verb, *(word for key in given for word in _words(verb, key, given[key]))])
    except InMemoryError:
        positional = ("model", "data") if verb == "corrupt" else ("data",)
        parts = [f"{key}=" * (key not in positional) + _python(key, value) for key, value in given.items()]
        return f"planing.{verb}({', '.join(parts)})"


def plane_command(plane: Callable[..., Any], arguments: Mapping[str, Any], events: Events, seed: int) -> str:
    """Always a shell command. Capitals stand for what was in memory."""
    given = _not_default(plane, arguments, seed)
    if any(isinstance(part.process.source, str | list) for part in events.parts) and not _are_paths(given["data"]):
        given |= _as_files(events.parts)
    words = ["planing", "plane"]
    for key, value in given.items():
        try:
            words += list(_words("plane", key, value))
        except InMemoryError:
            words += ["FILES"] if key == "data" else [_flag(key), key.upper()]
    return shlex.join(words)


def _not_default(function: Callable[..., Any], arguments: Mapping[str, Any], seed: int) -> dict[str, Any]:
    values = {**arguments, "rng": seed}
    return {
        key: values[key]
        for key, parameter in inspect.signature(function).parameters.items()
        if key not in _UNSHOWN
        and values.get(key) is not None
        and not (isinstance(values[key], dict) and not values[key])
        and not (isinstance(values[key], str | int | float) and values[key] == parameter.default)
    }


def _are_paths(data: Any) -> bool:
    try:
        return bool(list(_words("plane", "data", data)))
    except InMemoryError:
        return False


def _as_files(parts: Sequence[Part]) -> dict[str, Any]:
    """Processes, as near as the command line can give them."""
    data: list[Any] = []
    settings = {}
    for part in parts:
        source = part.process.source
        sources = source if isinstance(source, list) else [source]
        data += [f"{part.class_name}={each}" if part.class_name and isinstance(each, str) else each for each in sources]
        own = {field.name: getattr(part.process, field.name) for field in fields(Process)[2:]}
        own["scale"] = None if part.process.scale == 1 else part.process.scale
        settings[part.name] = {key: value for key, value in own.items() if value is not None}
    return {"data": data, "process": {name: own for name, own in settings.items() if own}, "friend": []}


def _flag(key: str) -> str:
    return _FLAGS.get(key, f"--{key.replace('_', '-')}")


def _words(verb: str, key: str, value: Any) -> Iterator[str]:
    if isinstance(value, bool) and key != "fill":
        yield _flag(key)
        return
    for text in _values(key, value):
        is_positional = key == "data" or (verb, key) == ("corrupt", "model")
        # A value that starts with a hyphen would be taken for a flag.
        if not is_positional:
            yield from [f"{_flag(key)}={text}"] if text.startswith("-") else [_flag(key), text]
        else:
            yield f"./{text}" if text.startswith("-") else text


def _values(key: str, value: Any) -> list[str]:
    if key == "define":
        return [f"{name} = {text}" for name, text in as_definitions(value).items()]
    if key == "process":
        return ["; ".join([name, *(f"{k} = {_text(v)}" for k, v in own.items())]) for name, own in value.items()]
    if isinstance(value, Mapping) and key in _NAMED:
        is_files = key in ("data", "friend")
        items = [(n, v) for n, own in value.items() for v in (own if is_files and isinstance(own, list) else [own])]
        if is_files and not all(isinstance(each, str | os.PathLike) and "." in str(each) for _, each in items):
            raise InMemoryError
        return [f"{name}={_joined(each)}" for name, each in items]
    if not isinstance(value, list | tuple) or key in ROLES:
        return [_text(value)]
    if key in _ONE_LIST or (isinstance(value, tuple) and key in ("by", "scramble", "keep")):
        return [_joined(value)] if value else []
    # In a list of files a list is a row of numbers, and a joint candidate has no spelling on the command line.
    return [_text(each) if key in ("data", "each") else _joined(each) for each in value]


def _joined(value: Any) -> str:
    return ",".join(map(_text, value)) if isinstance(value, list | tuple) else _text(value)


def _text(value: Any) -> str:
    if not isinstance(value, str | int | float | os.PathLike):
        raise InMemoryError
    return without_secrets(str(value))


def _python(key: str, value: Any) -> str:
    try:
        if key in ROLES and isinstance(value, list | tuple):
            raise InMemoryError
        return _literal(value, paths_only=key == "data")
    except InMemoryError:
        return key


def _literal(value: Any, *, paths_only: bool) -> str:
    if isinstance(value, Process):
        own = {field.name: getattr(value, field.name) for field in fields(Process)}
        given = [f"{k}={_literal(v, paths_only=k == 'source')}" for k, v in own.items() if v is not None]
        return f"planing.Process({', '.join(given)})"
    if isinstance(value, Mapping):
        items = (f"{name!r}: {_literal(each, paths_only=paths_only)}" for name, each in value.items())
        return f"{{{', '.join(items)}}}"
    if isinstance(value, list | tuple):
        inside = ", ".join(_literal(each, paths_only=paths_only) for each in value)
        return f"[{inside}]" if isinstance(value, list) else f"({inside}{',' * (len(value) == 1)})"
    if paths_only and not (isinstance(value, str | os.PathLike) and "." in str(value)):
        raise InMemoryError
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return repr(_text(value)) if isinstance(value, str | os.PathLike) else _text(value)
