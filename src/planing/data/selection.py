"""Which columns are the inputs."""

import fnmatch
import numbers
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from planing.data.bookkeeping import is_bookkeeping
from planing.data.syntax import split_commas
from planing.runtime.errors import InputError, suggestion

Names = str | int | Iterable[Any] | None

NOT_PLAIN = "not one number a row"
LISTED_AGAIN = "a list of the named particles"
ANOTHER_WEIGHT = "another weight"
BOOKKEEPING = "bookkeeping or truth"
PART_OF_WEIGHT, PART_OF_SCORE = "part of the weight", "part of the score"


def as_names(names: Names, *, split: bool = True, positions: bool = True) -> list[str]:
    """Flatten comma-separated text, numbers and lists of them. A number is an array's column, if `positions`."""
    if names is None:
        return []
    if isinstance(names, str):
        return split_commas(names) if split else [names]
    if isinstance(names, numbers.Integral) and positions:
        return [f"c{names}"]
    if np.isscalar(names) and not positions:
        return [str(np.asarray(names).item()).removesuffix(".0")]
    if not isinstance(names, Iterable):
        raise InputError(f"expected names of columns or their positions, not {names!r}")
    return [name for item in names for name in as_names(item, split=split, positions=positions)]


def by_position(name: str, columns: Collection[str]) -> str:
    """Let `3` stand for `c3`, the name that an array's column gets."""
    return f"c{name}" if name not in columns and name.isdigit() and f"c{name}" in columns else name


def is_glob(name: str, columns: Collection[str]) -> bool:
    return name not in columns and any(char in name for char in "*?[")


def matching(option: str, patterns: Sequence[str], columns: Sequence[str], title: str) -> list[str]:
    found: list[str] = []
    known = set(columns)
    for pattern in (by_position(pattern, known) for pattern in patterns):
        matches = [pattern] if pattern in known else [c for c in columns if fnmatch.fnmatchcase(c, pattern)]
        if not matches:
            raise InputError(f"{option}: no column {pattern!r} in {title}; {suggestion(pattern, columns)}")
        found += matches
    return list(dict.fromkeys(found))


def choose_inputs(
    columns: Sequence[str],
    definitions: Sequence[str],
    *,
    inputs: Sequence[str],
    exclude: Sequence[str],
    roles: Mapping[str, str],
    unfit: Callable[[str], str | None],
    title: str,
) -> tuple[list[str], dict[str, str]]:
    """The inputs, and the reason for each column that a glob or the default passed over.

    A column that is named in full is taken whatever it looks like; only the label and the score never are.
    """
    chosen: list[str] = []
    left_out: dict[str, str] = {}
    everything = [*columns, *definitions]
    for pattern in inputs or ["*"]:
        if not is_glob(pattern, everything):
            chosen += matching("--inputs", [pattern], everything, title)
            continue
        matches = matching("--inputs", [pattern], columns, title)
        reasons = {name: BOOKKEEPING for name in matches if is_bookkeeping(name)}
        reasons |= {name: reason for name in matches if (reason := unfit(name))}
        if inputs and len(reasons) == len(matches):
            reasons = {name: reason for name, reason in reasons.items() if reason in (NOT_PLAIN, LISTED_AGAIN)}
        reasons |= {name: roles[name] for name in matches if name in roles}
        left_out |= reasons
        chosen += [name for name in matches if name not in reasons]
    excluded = set(matching("--exclude", exclude, everything, title))
    chosen = [name for name in dict.fromkeys(chosen) if name not in excluded]
    return chosen, {name: reason for name, reason in left_out.items() if name not in chosen}


def require_inputs(inputs: Sequence[str], left_out: Mapping[str, str], title: str) -> None:
    if not inputs:
        example = next((f", such as '{name}[0]'" for name, reason in left_out.items() if reason == NOT_PLAIN), "")
        raise InputError(f"no column of {title} is left as an input; name some with --inputs{example}")
