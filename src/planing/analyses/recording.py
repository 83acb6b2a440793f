"""A call to a verb as the keys of a study file, which a result keeps so that it can be run again."""

import math
import numbers
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from planing.data.formats.opening import Location
from planing.data.loading import ROLES, Events
from planing.data.sources import Part

_JOINT = ("by", "scramble", "keep")
_REPEATABLE = (
    *_JOINT,
    "each",
    "where",
    "inputs",
    "exclude",
    "categorical",
    "probes",
    "model_inputs",
    "classes",
    "candidates",
)
_UNRECORDED = ("trust", "progress", "rng", "define", "cache", "scheduler")


class InMemoryError(Exception):
    """An argument is an object, which no file or command line can spell."""


def recorded(verb: str, arguments: Mapping[str, Any], events: Events, seed: int) -> dict[str, Any]:
    """Globs are recorded as the files that they found. `in_memory` lists the arguments that must be passed again."""
    study: dict[str, Any] = {"verb": verb, "seed": seed, "define": events.definitions, "in_memory": []}
    given = {name: value for name, value in arguments.items() if value is not None and name not in _UNRECORDED}
    try:
        files: dict[str, list[Any]] = {}
        for part in events.parts:
            files.setdefault(part.class_name or "events", []).append(_process(part))
    except InMemoryError:
        study["in_memory"].append("data")
    else:
        study |= {"files": files, "folder": str(Path.cwd())}
        given = {name: value for name, value in given.items() if name not in ("process", "friend")}
    for name, value in given.items():
        # JSON has no tuples, and a list inside the list means the same.
        is_one = isinstance(value, str | int) or (name in _JOINT and isinstance(value, tuple))
        try:
            if name != "data":
                study[name] = (
                    _column(value) if name in ROLES else _plain([value] if is_one and name in _REPEATABLE else value)
                )
        except InMemoryError:
            study["in_memory"].append(name)
    return study


def as_option(value: Any) -> Any:
    """Options that are text or numbers as they are, and others by a description."""
    if isinstance(value, list | tuple):
        return [as_option(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): as_option(item) for key, item in value.items()}
    if isinstance(value, numbers.Real):
        return _plain(value)
    return value if value is None or isinstance(value, str) else "(an object)"


def _process(part: Part) -> dict[str, Any]:
    friends = [friend for turn in zip(*part.friends, strict=False) for friend in turn]
    if not all(isinstance(table, Location) for table in (*part.tables, *friends)):
        raise InMemoryError
    own = part.process
    settings = {
        "source": [str(table) for table in part.tables],
        "name": part.name,
        "friend": [str(friend) for friend in friends] or None,
        "weight": _column(own.weight),
        "where": own.where,
        "scale": None if own.scale == 1 else _plain(own.scale),
        "cross_section": _plain(own.cross_section),
    }
    return {key: value for key, value in settings.items() if value is not None}


def _column(value: Any) -> Any:
    """A name or an expression, and never the values themselves."""
    if isinstance(value, Mapping):
        return {str(key): _column(each) for key, each in value.items()}
    if not (value is None or isinstance(value, str | numbers.Integral)):
        raise InMemoryError
    return _plain(value)


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(each) for each in value]
    raise InMemoryError
