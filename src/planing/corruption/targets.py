"""From names, globs, blocks, positions, slices and masks to the inputs that they mean."""

import numbers
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from planing.corruption.masks import is_mask, spread
from planing.data.columns import Array
from planing.data.containers import as_numpy, is_tensor
from planing.data.inputs import Inputs
from planing.data.selection import is_glob, matching
from planing.data.syntax import split_commas
from planing.runtime.errors import InputError, listing, suggestion

Blocks = Mapping[str, Any] | Iterable[str] | str | None

_STEP = r"\s*(-?\d{1,18})?\s*"
_INDEX = re.compile(rf"(?P<field>[^\[\]]*)\[(?P<index>[-\d\s:,.]+)\]|(?P<bare>{_STEP}:{_STEP}(:{_STEP})?)")


@dataclass(frozen=True)
class Target:
    title: str
    """As the user wrote it."""
    variables: list[str]
    """The inputs' names, or a block's."""
    cells: Array


class Selector:
    def __init__(self, inputs: Inputs, block: Blocks, other_columns: Mapping[str, str]) -> None:
        """`other_columns` gives, for each column of the data that is not an input, the reason."""
        self.inputs = inputs
        self._other_columns = other_columns
        self._cell_of = {name: cell for cell, name in enumerate(inputs.names)}
        self.blocks: dict[str, Target] = {}
        for name, members in _as_blocks(block):
            if name in self._cell_of or name in self.blocks:
                raise InputError(f"the block {name!r} has the name of an input or another block; choose another")
            self.blocks[name] = Target(name, [name], self.target("--block", members).cells)

    def experiments(self, option: str, given: Any) -> list[Target]:
        """A list is one experiment for each item. Anything else is one."""
        if given is None:
            return []
        is_one = isinstance(given, str | tuple | Mapping) or not isinstance(given, Iterable) or is_mask(given)
        return [self.target(option, item) for item in ([given] if is_one else given)]

    def target(self, option: str, item: Any) -> Target:
        parts = self._parts(option, item)
        cells = np.unique(np.concatenate([np.empty(0, np.intp), *(part.cells for part in parts)]))
        if not len(cells) and option not in ("--keep", "--fixed"):
            raise InputError(f"{option} selects no input; name at least one, or give a mask that is true somewhere")
        variables = list(dict.fromkeys(name for part in parts for name in part.variables))
        return Target(listing((part.title for part in parts), 6) or "nothing", variables, cells)

    def every_input(self) -> list[Target]:
        """The blocks, and each input that is in none."""
        is_loose = np.ones(len(self.inputs.names), bool)
        for block in self.blocks.values():
            is_loose[block.cells] = False
        return [*self.blocks.values(), *(self._cells([cell]) for cell in np.flatnonzero(is_loose))]

    def _parts(self, option: str, item: Any) -> list[Target]:
        if isinstance(item, str):
            texts = [item] if item in self._cell_of else split_commas(item)
            return [self._named(option, text) for text in texts]
        if isinstance(item, numbers.Integral) and not isinstance(item, bool):
            return [self._position(option, int(item))]
        if isinstance(item, slice) or (isinstance(item, tuple) and self._is_index(item)):
            return [self._indexed(option, "", item if isinstance(item, tuple) else (item,))]
        if isinstance(item, Mapping):
            return [self._masked(option, self.mask_of(option, *each), str(each[0])) for each in item.items()]
        if is_mask(item):
            return [self._masked(option, as_numpy(item).astype(bool))]
        rank = len(self.inputs.fields[0].shape) if len(self.inputs.fields) == 1 else 0
        if isinstance(item, tuple) and len(item) == rank > 1 and all(isinstance(n, numbers.Integral) for n in item):
            written = ", ".join(map(str, item))
            raise InputError(f"{option}: ({written}) could be one cell or {rank}; write '[{written}]' or '{written}'")
        if not isinstance(item, Iterable):
            raise InputError(f"{option} takes names, positions, slices or masks, not {item!r}")
        return [part for each in (as_numpy(item) if is_tensor(item) else item) for part in self._parts(option, each)]

    def _is_index(self, item: tuple[Any, ...]) -> bool:
        has_axes = len(self.inputs.fields) == 1 and len(self.inputs.fields[0].shape) > 1
        return has_axes and any(isinstance(each, slice) or each is Ellipsis for each in item)

    def _named(self, option: str, text: str) -> Target:
        if text in self.blocks:
            return self.blocks[text]
        if text in self._cell_of:
            return self._cells([self._cell_of[text]])
        if re.fullmatch(r"-?\d{1,18}", text):
            return self._position(option, int(text))
        fields = [field.name for field in self.inputs.fields if field.shape]
        if text in fields:
            return self._indexed(option, text, (Ellipsis,))
        if (found := _INDEX.fullmatch(text)) and (found["field"] or "") in ("", *fields):
            return self._indexed(option, found["field"] or "", _parsed(option, found["index"] or found["bare"]))
        if is_glob(text, self._cell_of):
            names = matching(option, [text], self.inputs.names, "the model's inputs")
            return self._cells([self._cell_of[name] for name in names], text)
        if text in self._other_columns:
            raise InputError(
                f"{option}: {text!r} is not an input ({self._other_columns[text]}); "
                f"the inputs are {listing(self.inputs.names, 20)}"
            )
        raise InputError(f"{option}: there is no input {text!r}; {suggestion(text, [*self.blocks, *self._cell_of])}")

    def _position(self, option: str, position: int) -> Target:
        names = self.inputs.names
        # Where columns are named by number, a number is a name and never a place among them.
        if position >= 0 and re.fullmatch(r"c\d+", names[0]) and re.fullmatch(r"c\d+", names[-1]):
            if f"c{position}" in self._cell_of:
                return self._cells([self._cell_of[f"c{position}"]])
        elif -len(names) <= position < len(names):
            return self._cells([position % len(names)])
        raise InputError(f"{option}: there is no input {position}; the {len(names):,} inputs are {listing(names)}")

    def _indexed(self, option: str, field_name: str, index: tuple[Any, ...]) -> Target:
        cells = self.grid(field_name)
        title = f"{field_name}[{', '.join(map(_spelled, index))}]".removesuffix("[...]") or "[...]"
        try:
            chosen = np.ravel(cells[index])
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(f"{option}: {title} does not fit one row, of shape {cells.shape}: {error}") from None
        if not len(chosen):
            raise InputError(f"{option}: {title} selects nothing from one row, of shape {cells.shape}")
        return self._cells(chosen, title)

    def _masked(self, option: str, mask: Array, name: str = "") -> Target:
        grids, flat = self.grids(name), self.grid(name).ravel()
        if mask.shape == flat.shape:
            return self._cells(flat[mask])
        has_rows = mask.ndim > 1 and len(mask) in (1, self.inputs.rows) and all(mask.shape != g.shape for g in grids)
        if has_rows and (mask != mask[:1]).any():
            raise InputError(
                f"{option}: the mask of shape {mask.shape} differs from row to row, and an experiment corrupts the "
                "same inputs in all; give a mask for one row, and spare single cells with fixed"
            )
        found = [(grid, spread(option, mask[:1] if has_rows else mask[None], grid.shape)) for grid in grids]
        chosen = [grid[own[0]].ravel() for grid, own in found if own is not None]
        if not chosen:
            shapes = listing(dict.fromkeys([*(grid.shape for grid in grids), flat.shape]))
            raise InputError(f"{option}: a mask must have the shape of one row, {shapes}, not {mask.shape}")
        return self._cells(np.concatenate(chosen))

    def mask_of(self, option: str, name: Any, value: Any) -> Array:
        """One entry of a dict from inputs to masks."""
        known = [*(field.name for field in self.inputs.fields if field.shape and field.name), *self._cell_of]
        if str(name) not in known:
            raise InputError(f"{option}: there is no input {name!r}; {suggestion(str(name), known)}")
        if not (is_mask(value) or np.asarray(value).dtype == bool):
            raise InputError(
                f"{option}: a dict gives a mask of truth values for each input, and {name} has {value!r:.60}; "
                f"write an index as in '{name}[0:2]'"
            )
        return as_numpy(value).astype(bool)

    def grids(self, name: str) -> list[Array]:
        """The inputs' numbers, laid out as in one row: of that input, or else of each array, or else of the table."""
        names = [name] if name else [field.name for field in self.inputs.fields if field.shape and field.name]
        return [self.grid(each) for each in names or [""]]

    def grid(self, name: str) -> Array:
        """The same for one array or column."""
        fields = self.inputs.fields
        for field, start in zip(fields, self.inputs.starts, strict=False):
            if field.name == name if name else len(fields) == 1 and field.shape:
                return start + np.arange(field.size).reshape(field.shape)
        return np.array(self._cell_of[name]) if name else np.arange(len(self.inputs.names))

    def _cells(self, cells: Any, title: str = "") -> Target:
        names = [self.inputs.names[cell] for cell in cells]
        return Target(title or listing(names, 4), names, np.asarray(cells, np.intp))


def _as_blocks(block: Blocks) -> list[tuple[str, Any]]:
    if isinstance(block, Mapping):
        return [(str(name), members) for name, members in block.items()]
    pairs = []
    for text in [block] if isinstance(block, str) else block or []:
        name, equals, members = str(text).partition("=")
        if not equals or not name.strip():
            raise InputError(f"a block is NAME=COLUMNS, such as 'leptons=em_*,ep_*'; got {text!r}")
        pairs.append((name.strip(), members.strip()))
    return pairs


def _parsed(option: str, text: str) -> tuple[Any, ...]:
    def axis(part: str) -> Any:
        bounds = [int(bound) if bound.strip() else None for bound in part.split(":")]
        return slice(*bounds) if ":" in part else int(part)

    try:
        return tuple(Ellipsis if part.strip() == "..." else axis(part) for part in text.split(","))
    except ValueError, TypeError:
        raise InputError(f"{option}: cannot read [{text}]; write it as in NumPy, such as [0:4, 2]") from None


def _spelled(axis: Any) -> str:
    if not isinstance(axis, slice):
        return "..." if axis is Ellipsis else str(axis)
    return ":".join("" if bound is None else str(bound) for bound in (axis.start, axis.stop, axis.step)).removesuffix(
        ":"
    )
