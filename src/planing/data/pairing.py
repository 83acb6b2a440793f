"""Which friend belongs to which file."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from planing.data.formats.opening import Location
from planing.runtime.errors import InputError, listing

Words = tuple[str, ...]


def paired(tables: Sequence[Any], groups: Sequence[Sequence[Any]]) -> list[tuple[int, Any]]:
    """Each friend, with its table's position. A group is one friend, or all that one glob found.

    Friends that are listed go in turn. A glob's order is only the alphabet's, so its friends go by their names.
    """
    friends = [friend for group in groups for friend in group]
    in_turn = [position % len(tables) for position in range(len(friends))]
    if len(tables) == 1:
        return list(zip(in_turn, friends, strict=True))
    named = _by_name(tables, friends)
    if all(len(group) == 1 for group in groups):
        for friend, listed, meant in zip(friends, in_turn, named or in_turn, strict=True):
            if listed != meant:
                raise InputError(
                    f"the friend {friend} is listed for {tables[listed]} but named like {tables[meant]}; list the "
                    "friends in the files' order, or name each one's process as in --friend NAME=PATH"
                )
        return list(zip(in_turn, friends, strict=True))
    if named is None:
        some, files = (listing(map(_title, each), 4) for each in (friends, tables))
        raise InputError(
            f"the names do not say which of the friends {some} belongs to which of {files}; "
            "give a --friend for each file, in the files' order"
        )
    return list(zip(named, friends, strict=True))


def _by_name(tables: Sequence[Any], friends: Sequence[Any]) -> list[int] | None:
    """None unless each friend's name holds that of one table, and all the tables have equally many."""
    if not all(isinstance(each, Location) for each in (*tables, *friends)):
        return None
    spellings: list[Callable[[Sequence[Location]], list[Words]]] = [
        _stems,
        lambda files: _differences(_stems(files)),
        lambda files: _differences([_words(str(file.path).rpartition(".")[0]) for file in files]),
        lambda files: _differences([_words(f"{file.stem} {file.part or ''}") for file in files]),
    ]
    for spelled in spellings:
        positions = {words: position for position, words in enumerate(spelled(tables))}
        found = [_longest_inside(words, positions) for words in spelled(friends)]
        if Counter(found) == dict.fromkeys(range(len(tables)), len(friends) // len(tables)):
            return [position for position in found if position is not None]
    return None


def _longest_inside(words: Words, positions: dict[Words, int]) -> int | None:
    runs = {words[start:stop] for start, stop in itertools.combinations(range(len(words) + 1), 2)} or {()}
    known = sorted(runs & positions.keys(), key=len, reverse=True)
    return positions[known[0]] if known and len(known[0]) not in map(len, known[1:]) else None


def _stems(files: Sequence[Location]) -> list[Words]:
    return [_words(file.stem) for file in files]


def _words(name: str) -> Words:
    return tuple(word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", name.lower()))


def _differences(names: list[Words]) -> list[Words]:
    """Less the words that they all start or end with."""
    start = _shared_length(names)
    end = _shared_length([name[start:][::-1] for name in names])
    return [name[start : len(name) - end] for name in names]


def _shared_length(names: list[Words]) -> int:
    return len(list(itertools.takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))))


def _title(table: Any) -> object:
    return table if isinstance(table, Location) else "a table in memory"
