"""Finding four-vectors among column names, and building them with `vector`."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from planing.data.arithmetic import real
from planing.runtime.errors import InputError, listing

_FIELDS = {name: name for name in ("px", "py", "pz", "pt", "eta", "phi", "mass")}
_FIELDS |= {"e": "E", "energy": "E", "m": "mass"}
_COORDINATES = [
    ("px", "py", "pz", "E"),
    ("px", "py", "pz", "mass"),
    ("pt", "eta", "phi", "mass"),
    ("pt", "eta", "phi", "E"),
    ("pt", "phi", "pz", "E"),
    ("pt", "phi", "pz", "mass"),
    ("px", "py", "pz"),
    ("pt", "eta", "phi"),
]
_FIELD_PATTERN = re.compile(f"(?=({'|'.join(sorted(_FIELDS, key=len, reverse=True))}))", re.IGNORECASE)


def find_four_vectors(columns: Iterable[str]) -> dict[str, dict[str, str]]:
    """Map each four-vector's name to the column that holds each of its fields."""
    families: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for column in columns:
        for match in _FIELD_PATTERN.finditer(column):
            family = families[column[: match.start(1)], column[match.end(1) :]]
            field = _FIELDS[match[1].lower()]
            # Where both `e` and `E` are present, the energy is the capital.
            if field not in family or match[1] == field:
                family[field] = column
    found = {}
    for (prefix, suffix), fields in families.items():
        coordinates = next((names for names in _COORDINATES if fields.keys() >= set(names)), None)
        if coordinates:
            found[_vector_name(prefix, suffix)] = {name: fields[name] for name in coordinates}
    return found


def is_coordinate_system(fields: Iterable[str]) -> bool:
    return any(len(names) == 4 and set(names) == set(fields) for names in _COORDINATES)


def is_four_vector(value: Any) -> bool:
    """Another thread may be half way through importing the library."""
    return isinstance(value, getattr(sys.modules.get("vector"), "Vector", ()))


def four_vector(components: Mapping[str, Any], rows: int) -> Any:
    """`rows` is for components that are all constants."""
    import vector

    rows = next((len(values) for values in components.values() if np.ndim(values)), rows)
    fields = {_FIELDS.get(name.lower(), name): np.broadcast_to(real(v), rows) for name, v in components.items()}
    if not is_coordinate_system(fields):
        raise InputError(
            f"p4 needs px, py, pz or pt, eta, phi, and then E or mass, each by name; got {listing(components)}"
        )
    if "pt" in fields:
        # A negative pt is a code such as -999 for an object that is not there.
        absent = fields["pt"] < 0
        fields = {name: np.where(absent, np.nan, values) for name, values in fields.items()}
    return vector.array(fields)


def _vector_name(prefix: str, suffix: str) -> str:
    name = prefix.rstrip("_. ") + suffix if prefix else suffix.lstrip("_. ")
    name = re.sub(r"\W", "_", name)
    return name if name.isidentifier() else f"p{name}"
