"""From what the user passed to a list of parts, each a table with its class and process."""

import glob
import itertools
import math
import numbers
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from planing.data.formats.memory import is_awkward
from planing.data.formats.opening import Location, is_tree, locate
from planing.data.formats.remote import File, Remote
from planing.data.pairing import paired
from planing.runtime.errors import InputError, counted, suggestion

_NO_CLASSES = (
    "nothing says which class each event is in; pass label= with a column or an array, "
    "or a dict from class names to tables"
)


@dataclass(frozen=True)
class Process:
    """One physical process of a class, with its own weights, selection and normalisation.

    Parameters
    ----------
    source : path, glob, list of paths, dataframe or array
        The events.
    name : str, optional
        Its name in the result; by default the file's stem.
    weight : str or array, optional
        Used in place of the study's ``weight``.
    where : str, optional
        Applied as well as the study's ``where``.
    scale : float, optional
        Multiplies the weights.
    cross_section : float, optional
        The weights are scaled so that they sum to this before any selection. For NanoAOD the sum is taken from
        the ``Runs`` tree.
    friend : path, glob or list, optional
        Further columns for the same rows: one table for each of ``source``.

    Examples
    --------
    >>> import planing
    >>> background = [
    ...     planing.Process("ttbar_*.parquet", weight="genWeight", cross_section=832.0),
    ...     planing.Process("wjets.parquet", where="njets >= 2", scale=0.4),
    ... ]
    """

    source: Any
    name: str | None = None
    weight: Any = None
    where: str | None = None
    scale: float = 1.0
    cross_section: float | None = None
    friend: Any = None

    def __post_init__(self) -> None:
        for option, text in (("name", self.name), ("where", self.where)):
            if not (text is None or isinstance(text, str)):
                raise InputError(f"a process's {option} must be one piece of text, not {text!r}")
        for option, value in (("scale", self.scale), ("cross_section", self.cross_section)):
            if value is not None and not (isinstance(value, numbers.Real) and math.isfinite(value) and value):
                raise InputError(f"a process's {option} must be a finite number other than 0, not {value!r}")


@dataclass(frozen=True)
class Part:
    """A process with its tables found. `class_name` is None where a label gives each row's class."""

    name: str
    class_name: str | None
    tables: tuple[Any, ...]
    process: Process
    friends: tuple[tuple[Any, ...], ...] = ()
    """For each table."""

    def has_siblings(self, parts: Iterable[Part]) -> bool:
        return bool(self.class_name) and any(part is not self and part.class_name == self.class_name for part in parts)


def find_parts(data: Any, *, labelled: bool) -> list[Part]:
    if isinstance(data, Mapping) and not labelled and len(data) > 2 and _is_columns(data):
        raise InputError(_NO_CLASSES)
    if isinstance(data, Mapping) and not (labelled and _is_columns(data)):
        parts = [_part(str(name), item) for name, value in data.items() for item in _items(value)]
    else:
        parts = [part for item in _items(data) for part in _unnamed_parts(item, labelled)]
    if not parts:
        raise InputError("there are no events; give a file for each class, or one table and --label")
    _refuse_repeats(parts)
    return _with_distinct_names([replace(part, class_name=None) if labelled else part for part in parts])


def has_classes(data: Any) -> bool:
    """Whether the data is several classes, by the names of its files or its keys, and not one table."""
    if isinstance(data, Mapping):
        return not is_tree(data) and len(data) > 1 and not _is_columns(data)
    if not all(_is_path(item) or isinstance(item, Process) for item in _items(data)):
        return False
    return len({part.class_name for item in _items(data) for part in _unnamed_parts(item, labelled=True)}) > 1


def adjusted(parts: list[Part], process: Mapping[str, Mapping[str, Any]]) -> list[Part]:
    """Apply settings that name a process, as `--process` gives them."""
    names = [part.name for part in parts]
    keys = ("weight", "where", "scale", "cross_section", "friend")
    for name, settings in process.items():
        if name not in names:
            raise InputError(f"there is no process {name!r}; {suggestion(name, names)}")
        for key in settings.keys() - set(keys):
            raise InputError(f"a process has no setting {key!r}; {suggestion(key, keys)}")
    return [replace(part, process=replace(part.process, **process.get(part.name, {}))) for part in parts]


def joined(parts: list[Part]) -> list[Part]:
    """Files that a label sorts into classes are one table, unless they were named or set up as processes."""
    settings = [getattr(part.process, key) for part in parts for key in ("name", "weight", "where", "cross_section")]
    if any(value is not None for value in settings) or any(
        part.class_name or part.process.scale != 1 for part in parts
    ):
        return parts
    tables, friends = (tuple(each for part in parts for each in getattr(part, key)) for key in ("tables", "friends"))
    return [replace(parts[0], tables=tables, friends=friends)]


def with_friends(parts: list[Part], friend: Any) -> list[Part]:
    """Friends go to the tables in turn: those of a process or class if they name one, and otherwise all."""
    places = [(part, table) for part in parts for table in part.tables]
    found: list[list[Any]] = [[] for _ in places]
    named: list[tuple[str | None, Any]]
    if isinstance(friend, Mapping) and not _is_columns(friend):
        named = [(str(name), item) for name, value in friend.items() for item in _items(value)]
    else:
        named = [
            split_name(item) if isinstance(item, str) else (None, item)
            for item in ([] if friend is None else _items(friend))
        ]
    named += [
        (part.name, item) for part in parts if part.process.friend is not None for item in _items(part.process.friend)
    ]
    for name in dict.fromkeys(name for name, _ in named):
        own = [index for index, (part, _) in enumerate(places) if name in (None, part.name)]
        own = own or [index for index, (part, _) in enumerate(places) if name == part.class_name]
        if not own:
            raise InputError(
                f"--friend: there is no process or class {name!r}; {suggestion(str(name), [p.name for p in parts])}"
            )
        items = [item for owner, item in named if owner == name]
        groups = [_expand(item) if _is_path(item) else [item] for item in items]
        if (count := sum(map(len, groups))) % len(own):
            raise InputError(
                f"there are {len(own)} tables{f' in {name}' if name else ''} and {counted(count, 'friend')}; "
                "give a friend for each, in the same order, or name its process as in --friend NAME=PATH"
            )
        for position, table in paired([places[index][1] for index in own], groups):
            found[own[position]].append(table)
    friends = iter(map(tuple, found))
    return [replace(part, friends=tuple(itertools.islice(friends, len(part.tables)))) for part in parts]


def split_name(text: str, start: Path = Path()) -> tuple[str | None, str]:
    """The two sides of `NAME=PATH`. A folder such as `year=2018` is a path."""
    name, equals, pattern = text.partition("=")
    is_named = equals and name and os.sep not in name and not os.path.exists(start / Path(text).parts[0])  # noqa: PTH110
    return (name, pattern) if is_named else (None, text)


def paths_of(parts: Sequence[Part]) -> list[File]:
    return paths_of_tables(table for part in parts for table in (*part.tables, *itertools.chain(*part.friends)))


def paths_of_tables(tables: Iterable[Any]) -> list[File]:
    return [path for table in tables if isinstance(table, Location) for path in table.files]


def input_paths(arguments: Mapping[str, Any]) -> list[File]:
    """The files that a verb with these arguments would read."""
    parts = adjusted(find_parts(arguments["data"], labelled=True), arguments.get("process") or {})
    others = [Path(arguments[key]) for key in ("model", "planer") if _is_path(arguments.get(key))]
    try:
        return [*paths_of(with_friends(parts, arguments.get("friend"))), *others]
    except InputError:
        # A friend may name a class, which only the verb works out.
        return [*paths_of(parts), *others]


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_columns(data: Mapping[Any, Any]) -> bool:
    """Whether a dict is one table's columns, and not classes with their events."""
    if is_tree(data):
        return True

    def is_column(value: Any) -> bool:
        if isinstance(value, list | tuple):
            return bool(value) and not (_is_source(value[0]) or np.ndim(value[0]))
        return not _is_source(value) and not getattr(getattr(value, "dtype", None), "names", None)

    return any(map(is_column, data.values()))


def _is_source(value: Any) -> bool:
    is_table = isinstance(value, Process | Mapping) or hasattr(type(value), "columns") or is_tree(value)
    if is_awkward(value):
        return bool(value.fields)
    return is_table or _is_path(value) or getattr(value, "ndim", 0) >= 2


def _items(value: Any) -> list[Any]:
    """A list of sources as it is, and a list of rows or any other single table as a list of one."""
    return list(value) if isinstance(value, list | tuple) and all(map(_is_source, value)) else [value]


def _unnamed_parts(item: Any, labelled: bool) -> list[Part]:
    if isinstance(item, str) and (named := split_name(item))[0]:
        return [_part(*named)]
    if _is_path(item):
        return [_part(None, location) for location in _expand(item)]
    part = _part(None, item)
    if not labelled and not (isinstance(item, Process) and (item.name or isinstance(part.tables[0], Location))):
        raise InputError(_NO_CLASSES)
    return [part]


def _part(class_name: str | None, item: Any) -> Part:
    process = item if isinstance(item, Process) else Process(item)
    sources: list[Any] = [process.source] if isinstance(process.source, Location) else _items(process.source)
    tables = tuple(table for source in sources for table in (_expand(source) if _is_path(source) else [source]))
    if not tables:
        raise InputError(f"the process {process.name or class_name!r} has no files; give at least one")
    first = locate(sources[0]) if _is_path(sources[0]) else sources[0]
    from_file = first.stem.strip("*?_-. ") if isinstance(first, Location) else None
    name = process.name or from_file or class_name or "the table"
    if class_name is None and isinstance(tables[0], Location):
        return Part(name, name, tables, replace(process, name=None))
    return Part(name, class_name or name, tables, replace(process, name=name))


def _expand(pattern: str | os.PathLike[str]) -> list[Location]:
    location = locate(pattern)
    path = location.path
    if isinstance(path, Remote):
        if not (found := path.matches()):
            raise InputError(f"no file {path}; check the address")
        return [Location(each, location.part) for each in found]
    if os.path.exists(path):  # noqa: PTH110 (it never raises)
        return [location]
    matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 (the pattern may be absolute)
    if not matches:
        nearby = [entry.name for entry in path.parent.iterdir()] if os.path.isdir(path.parent) else []  # noqa: PTH112
        hint = suggestion(path.name, sorted(nearby))
        raise InputError(f"no file {path}; {hint if hint.endswith('?') else 'check the path'}")
    return [Location(Path(match), location.part) for match in matches]


def _refuse_repeats(parts: Sequence[Part]) -> None:
    seen = set()
    for part in parts:
        for table in (table for table in part.tables if isinstance(table, Location)):
            key = (part.class_name, part.process.where, table.path.resolve(), table.part)
            if key in seen:
                raise InputError(f"{table} is given twice; give each file once")
            seen.add(key)


def _with_distinct_names(parts: list[Part]) -> list[Part]:
    stems = Counter(part.name for part in parts)
    parts = [_named_by_tree(part) if stems[part.name] > 1 else part for part in parts]
    by_stem = Counter(part.class_name for part in parts if part.class_name and part.process.name is None)
    for name, count in by_stem.items():
        if count > 1:
            raise InputError(f"{count} files would each make a class called {name!r}; name them, as in NAME=PATH")
    totals, counts = Counter(part.name for part in parts), Counter[str]()
    renamed = []
    for part in parts:
        counts[part.name] += 1
        renamed.append(replace(part, name=f"{part.name}_{counts[part.name]}") if totals[part.name] > 1 else part)
    return renamed


def _named_by_tree(part: Part) -> Part:
    table = part.tables[0]
    if not isinstance(table, Location) or table.part is None or part.name != table.stem:
        return part
    name = table.part.strip("/").replace("/", "_")
    return replace(
        part, name=name, class_name=name if part.class_name and part.process.name is None else part.class_name
    )


def process_settings(texts: Sequence[str]) -> dict[str, dict[str, Any]]:
    """From `--process`."""
    settings: dict[str, dict[str, Any]] = {}
    for text in texts:
        name, *items = (item.strip() for item in text.split(";") if item.strip() or not text.strip("; "))
        if not items or not all("=" in item for item in items):
            raise InputError(f"cannot read --process {text!r}; write it as 'ttbar; weight = genWeight; scale = 0.5'")
        for item in items:
            key, value = (side.strip() for side in item.split("=", 1))
            key = key.replace("-", "_")
            try:
                settings.setdefault(name, {})[key] = float(value) if key in ("scale", "cross_section") else value
            except ValueError:
                raise InputError(f"--process {name}: {key} must be a number, not {value!r}") from None
    return settings
