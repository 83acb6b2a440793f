"""From what the user passed to a list of parts, each a table with its class and process."""

import glob
import math
import numbers
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from planing.data.tables import format_of
from planing.runtime.errors import InputError, suggestion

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
        The weights are scaled so that they sum to this before any selection.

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

    def __post_init__(self) -> None:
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
        return len(data) > 1 and not _is_columns(data)
    if not all(_is_path(item) or isinstance(item, Process) for item in _items(data)):
        return False
    return len({part.class_name for item in _items(data) for part in _unnamed_parts(item, labelled=True)}) > 1


def adjusted(parts: list[Part], process: Mapping[str, Mapping[str, Any]]) -> list[Part]:
    """Apply settings that name a process, as `--process` gives them."""
    names = [part.name for part in parts]
    keys = ("weight", "where", "scale", "cross_section")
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
    return [replace(parts[0], tables=tuple(table for part in parts for table in part.tables))]


def paths_of(parts: Sequence[Part]) -> list[Path]:
    return [table for part in parts for table in part.tables if isinstance(table, Path)]


def paths_in(files: Sequence[str]) -> list[Path]:
    return paths_of([part for item in files for part in _unnamed_parts(item, labelled=True)])


def stem(path: Path) -> str:
    return path.name[: path.name.lower().rfind(format_of(path))] if format_of(path) else path.name


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_columns(data: Mapping[Any, Any]) -> bool:
    """Whether a dict is one table's columns, and not classes with their events."""

    def is_column(value: Any) -> bool:
        if isinstance(value, list | tuple):
            return bool(value) and not (_is_source(value[0]) or np.ndim(value[0]))
        return not _is_source(value) and not getattr(getattr(value, "dtype", None), "names", None)

    return any(map(is_column, data.values()))


def _is_source(value: Any) -> bool:
    is_table = isinstance(value, Process | Mapping) or hasattr(type(value), "columns")
    return is_table or _is_path(value) or getattr(value, "ndim", 0) >= 2


def _items(value: Any) -> list[Any]:
    """A list of sources as it is, and a list of rows or any other single table as a list of one."""
    return list(value) if isinstance(value, list | tuple) and all(map(_is_source, value)) else [value]


def _unnamed_parts(item: Any, labelled: bool) -> list[Part]:
    if isinstance(item, str) and not Path(item).exists():
        name, equals, pattern = item.partition("=")
        if equals and name and os.sep not in name:
            return [_part(name, pattern)]
    if _is_path(item):
        return [_part(None, path) for path in _expand(item)]
    part = _part(None, item)
    if not labelled and not (isinstance(item, Process) and (item.name or isinstance(part.tables[0], Path))):
        raise InputError(_NO_CLASSES)
    return [part]


def _part(class_name: str | None, item: Any) -> Part:
    process = item if isinstance(item, Process) else Process(item)
    sources = _items(process.source)
    tables = tuple(table for source in sources for table in (_expand(source) if _is_path(source) else [source]))
    if not tables:
        raise InputError(f"the process {process.name or class_name!r} has no files; give at least one")
    from_file = stem(Path(sources[0])).strip("*?_-. ") if _is_path(sources[0]) else None
    name = process.name or from_file or class_name or "the table"
    if class_name is None and isinstance(tables[0], Path):
        return Part(name, name, tables, replace(process, name=None))
    return Part(name, class_name or name, tables, replace(process, name=name))


def _expand(pattern: str | os.PathLike[str]) -> list[Path]:
    path = Path(pattern).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder; give its files, for example as 'NAME={path}/*.parquet'")
    if path.exists():
        return [path]
    matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 (the pattern may be absolute)
    if not matches:
        nearby = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = suggestion(path.name, sorted(nearby))
        raise InputError(f"no file {path}; {hint if hint.endswith('?') else 'check the path'}")
    return [Path(match) for match in matches]


def _refuse_repeats(parts: Sequence[Part]) -> None:
    seen = set()
    for part in parts:
        for path in paths_of([part]):
            key = (part.class_name, part.process.where, path.resolve())
            if key in seen:
                raise InputError(f"{path} is given twice; give each file once")
            seen.add(key)


def _with_distinct_names(parts: list[Part]) -> list[Part]:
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
