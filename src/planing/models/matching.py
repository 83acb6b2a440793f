"""Which of the user's columns a model gets, and in what order."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from planing.data import containers
from planing.data.inputs import Inputs
from planing.data.loading import Events
from planing.data.selection import Names, as_names
from planing.data.sources import paths_of
from planing.models.base import Model
from planing.runtime.errors import InputError, counted, listing, suggestion


def model_inputs(
    model: Model, events: Events, inputs: Names, exclude: Names, option: str = "--inputs", *, encoded: bool = False
) -> Inputs:
    """The selected rows. `option` is the flag for `inputs`. An `encoded` model's own columns are not the data's."""
    names, width = (None, None) if encoded else (model.names, model.width)
    sources = _sources(events)
    if takes_whole_arrays(events, inputs, exclude):
        own = names if names and isinstance(sources[0], Mapping) and set(names) <= sources[0].keys() else []
        found = _taken_whole(events, sources, as_names(inputs) or own)
        # A network with several inputs picks its own from a dict.
        if found.kind == "array":
            _check_width(width, found.names, events, option)
        return found.named(names) if names and found.kind == "array" else found
    is_positional = all(name == f"c{position}" for position, name in enumerate(events.columns))
    if names and not as_names(inputs) and not is_positional:
        columns = _by_name(model, names, events, option)
    else:
        columns = _by_default(events, inputs, exclude, width)
        by_spelling = {model.spelling(column): column for column in columns}
        if names and by_spelling.keys() == set(names):
            columns = [by_spelling[name] for name in names]
        elif names and any(
            by_spelling.get(name, column) != column for name, column in zip(names, columns, strict=False)
        ):
            raise InputError(
                f"the model takes {listing(names)}, in that order, and {option} gives {listing(columns)}; "
                "leave it out, or list a column for each of the model's in its order"
            )
        _check_width(width, columns, events, option)
    if isinstance(label := events.request.label, str) and label in columns:
        raise InputError(f"the model takes the label, {label!r}, as an input; check --label")
    found = _taken(events, sources, columns)
    return found.named(names) if names and is_positional and len(columns) == len(events.columns) else found


def takes_whole_arrays(events: Events, inputs: Names, exclude: Names) -> bool:
    source = _sources(events)[0]
    are_keys = set(as_names(inputs)) <= (source.keys() if isinstance(source, Mapping) else set())
    return are_keys and not as_names(exclude) and has_shaped_rows(events)


def _sources(events: Events) -> list[Any]:
    natives = (table.native for table in events.whole_tables)
    return [each.arrays if isinstance(each, containers.Cells) else each for each in natives]


def has_shaped_rows(events: Events) -> bool:
    """Whether they are more than a list of named columns."""
    source = _sources(events)[0]
    if isinstance(source, Mapping):
        return any(np.ndim(values) > 1 for values in source.values())
    return len(getattr(source, "shape", ())) > 2


def _by_name(model: Model, names: Sequence[str], events: Events, option: str) -> list[str]:
    known = {model.spelling(column): column for column in (*events.columns, *events.definitions)}
    if lacking := [name for name in names if name not in known]:
        hint = suggestion(lacking[0], known.keys() - set(names))
        raise InputError(
            f"the model takes {listing(map(repr, lacking))}, which {events.title} lacks"
            + (f" ({hint})" if hint.endswith("?") else "")
            + f"; make {'them' if len(lacking) > 1 else 'it'} with --define, or list the model's "
            f"{len(names)} columns in its order with {option}"
        )
    columns = [known[name] for name in names]
    events.left_out = {
        name: events.reader.roles.get(name, "not one of the model's") for name in events.columns if name not in columns
    }
    return columns


def _by_default(events: Events, inputs: Names, exclude: Names, width: int | None) -> list[str]:
    """A table in memory was put together for this model, so what looks like bookkeeping stays in it."""
    columns = events.choose_inputs(inputs, exclude)
    excluded = set(events.excluded(exclude))
    everything = [name for name in events.columns if name not in events.reader.roles and name not in excluded]
    is_wanted = len(everything) == width if width else not paths_of(events.parts)
    if as_names(inputs) or not is_wanted:
        return columns
    events.left_out = {name: reason for name, reason in events.left_out.items() if name not in everything}
    return everything


def _check_width(width: int | None, columns: Sequence[str], events: Events, option: str) -> None:
    if width is not None and width != len(columns):
        left_out = f" (left out: {listing(events.left_out)})" if events.left_out else ""
        raise InputError(
            f"the model takes {counted(width, 'input')}, but there are {len(columns):,}: {listing(columns, 12)}"
            f"{left_out}; list the model's columns in its order with {option}"
        )


def _taken_whole(events: Events, sources: Sequence[Any], named: Sequence[str]) -> Inputs:
    if isinstance(sources[0], Mapping):
        keys = named or [key for key in sources[0] if str(key) not in events.reader.roles]
        arrays = {key: _joined(events, [source[key] for source in sources]) for key in keys}
        # A file must give its one array a name, and the model has no use for that.
        is_bare = len(arrays) == 1 and paths_of(events.parts)
        return containers.from_array(*arrays.values()) if is_bare else containers.from_dict(arrays)
    return containers.from_array(_joined(events, sources))


def _taken(events: Events, sources: Sequence[Any], columns: Sequence[str]) -> Inputs:
    first, tables = sources[0], events.tables
    is_alike = all(type(source) is type(first) for source in sources)
    is_stored = all(table.names.count(name) == 1 for table in tables for name in columns)
    is_file_of_columns = isinstance(first, Mapping) and bool(paths_of(events.parts))
    is_plain = all(table.shape(name) == "plain" for table in tables for name in columns if name in table.names)
    if (
        first is not None
        and is_alike
        and is_stored
        and not is_file_of_columns
        and (is_plain or not isinstance(first, Mapping))
    ):
        if isinstance(first, Mapping):
            keys = {str(key): key for key in first}
            return containers.from_dict({keys[c]: _joined(events, [s[keys[c]] for s in sources]) for c in columns})
        if isinstance(first, nw.DataFrame):
            return containers.from_frame(_joined(events, [source.select(columns) for source in sources]), columns)
        if nw.dependencies.is_pandas_dataframe(first):
            if len(sources) == 1:
                positions = [tables[0].names.index(name) for name in columns]
                return containers.from_pandas(_joined(events, sources), positions, columns)
            parts = [s.iloc[:, [t.names.index(c) for c in columns]] for s, t in zip(sources, tables, strict=True)]
            return containers.from_pandas(_joined(events, parts), range(len(columns)), columns)
        return containers.from_array(_joined(events, sources), columns)
    found = containers.from_dict({name: events.reader.column(name, as_stored=True) for name in columns})
    return replace(found, kind="file", container=lambda batch: found.frame(batch, columns))


def _joined(events: Events, sources: Sequence[Any]) -> Any:
    """The selected rows of all the tables, in their own type, and not copied if there is no need."""
    parts: list[Any] = []
    for index, (piece, source) in enumerate(zip(events.reader.pieces, sources, strict=True)):
        is_frame = isinstance(source, nw.DataFrame) or nw.dependencies.is_pandas_dataframe(source)
        rows = source if is_frame or containers.is_tensor(source) else np.asarray(source)
        kept = events.subsample.chosen[index][piece.kept] if events.subsample else piece.kept
        parts.append(rows if len(kept) == len(rows) else getattr(rows, "iloc", rows)[kept])
    if len(parts) == 1:
        return parts[0]
    if len({math.prod(part.shape[1:]) for part in parts}) > 1:
        raise InputError(f"the tables have different shapes ({listing(part.shape for part in parts)}); make them agree")
    if isinstance(parts[0], nw.DataFrame):
        return nw.concat(parts)
    if nw.dependencies.is_pandas_dataframe(parts[0]):
        return nw.dependencies.get_pandas().concat(parts, ignore_index=True)
    joined = np.concatenate([containers.as_numpy(part) for part in parts])
    return parts[0].new_tensor(joined) if containers.is_tensor(parts[0]) else joined
