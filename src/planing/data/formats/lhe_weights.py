"""The further weights of Les Houches events: each <wgt> by its id, and the list in <weights>."""

import itertools
import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property

from planing.data.columns import Array
from planing.data.formats.lhe_text import Contents, floats, stretches
from planing.data.formats.remote import File
from planing.runtime.errors import InputError

_TAGGED = re.compile(rb"""<wgt\s+(?:[^>]*?\s)??id\s*=\s*['"]([^'"]*)['"][^>]*>([^<]*)<""")
_LISTED = re.compile(rb"<weights(?:\s[^>]*)?>([^<]*)<")
_DECLARATIONS = [
    re.compile(rb"""<weightinfo\s(?:[^>]*?\s)?name\s*=\s*['"]([^'"]*)"""),
    re.compile(rb"""<weight\s(?:[^>]*?\s)?id\s*=\s*['"]([^'"]*)"""),
]
_SIGNS = str.maketrans("+-", "pm")


class OtherWeights:
    """They can be most of a file, so they are parsed only when one is asked for."""

    def __init__(self, path: File, contents: Contents) -> None:
        self._path, self._rows = path, len(contents.events)
        self._tagged = dict.fromkeys(name for name, _ in _TAGGED.findall(contents.first_event))
        self._listed = _listed_ids(contents, self._tagged)
        self._ids = _by_column([*dict.fromkeys([*self._tagged, *self._listed])])
        self.columns = list(self._ids)

    def read(self, column: str) -> Array:
        name = self._ids[column]
        if name in self._tagged:
            if len(values := self._tagged_values[name]) == self._rows:
                return values
        elif (lists := self._lists) is not None:
            return lists[:, self._listed.index(name)]
        raise InputError(f"not every event of {self._path} has {column} exactly once; use their main weight")

    @cached_property
    def _tagged_values(self) -> dict[bytes, Array]:
        found: dict[bytes, list[bytes]] = {}
        for text in itertools.islice(stretches(self._path), 1, None):
            for name, value in _TAGGED.findall(text):
                found.setdefault(name, []).append(value)
        return {name: floats(b" ".join(values)) for name, values in found.items()}

    @cached_property
    def _lists(self) -> Array | None:
        blocks = [each for text in itertools.islice(stretches(self._path), 1, None) for each in _LISTED.findall(text)]
        if len(blocks) != self._rows or any(len(block.split()) != len(self._listed) for block in blocks):
            return None
        return floats(b" ".join(blocks)).reshape(self._rows, -1)


def _listed_ids(contents: Contents, tagged: Collection[bytes]) -> list[bytes]:
    """As the header declares them in turn, or else their places."""
    count = len(found[1].split()) if (found := _LISTED.search(contents.first_event)) else 0
    for pattern in _DECLARATIONS:
        if len(set(declared := pattern.findall(contents.header)[:count])) == count:
            return declared
    return [(b"listed_%d" if tagged else b"%d") % (place + 1) for place in range(count)]


def _by_column(ids: list[bytes]) -> dict[str, bytes]:
    """Punctuation becomes `_`. Ids that this would confuse spell out their signs, and failing that are numbered."""
    texts = {name: name.decode(errors="replace") for name in ids}
    names = {name: re.sub(r"\W", "_", text) for name, text in texts.items()}
    counts = Counter(names.values())
    taken = {column for name, column in names.items() if counts[column] == 1 or column == texts[name]}
    for name in sorted(name for name, column in names.items() if counts[column] > 1 and column != texts[name]):
        spelled = re.sub(r"\W", "_", texts[name].translate(_SIGNS))
        options = itertools.chain([spelled], (f"{spelled}_{number}" for number in itertools.count(2)))
        names[name] = next(option for option in options if option not in taken)
        taken.add(names[name])
    return {f"weight_{column}": name for name, column in names.items()}
