"""Finding four-vectors among column names, and building them with `vector`."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from planing.data.aliases import short_names
from planing.data.arithmetic import real
from planing.runtime.errors import InputError, listing

_FIELDS = {name: name for name in ("px", "py", "pz", "pt", "eta", "theta", "phi", "mass")}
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
    *(("pt", "theta", "phi", last) for last in ("mass", "E")),
    *(("px", "py", angle, last) for angle in ("eta", "theta") for last in ("mass", "E")),
]
_FIELD_PATTERN = re.compile(f"(?=({'|'.join(sorted(_FIELDS, key=len, reverse=True))}))", re.IGNORECASE)

GENERIC_FIELDS = {"x": "px", "y": "py", "z": "pz", "t": "E", "rho": "pt", "tau": "mass"}
"""The names under which `vector` stores momenta. Positions and times have them too."""
_GENERIC_PATTERN = re.compile(rf"(.*[_.]|)({'|'.join(GENERIC_FIELDS)}|eta|theta|phi)")
_SAYS_MOMENTUM = re.compile(r"(.*[_.])?(p4|momentum)[_.]", re.IGNORECASE)

FourVectors = dict[str, dict[str, str]]
"""For each one's name, the column that holds each of its fields."""


def find_four_vectors(columns: Iterable[str], momenta: Sequence[str] = ()) -> FourVectors:
    """Those that can be taken for momenta without being asked for."""
    names = short_names(columns)
    generic = {
        vector_name(prefix): fields
        for prefix, fields in _by_generic_names(names).items()
        if prefix in momenta
        or _SAYS_MOMENTUM.fullmatch(prefix)
        or (prefix and fields.keys() == {"pt", "eta", "phi", "mass"})
    }
    found = _first_of(_by_momentum_names(names), generic)
    # uproot writes the length of each list beside it, as `nJet_pt`.
    return {name: own for name, own in found.items() if not all(c[0] == "n" and c[1:] in names for c in own.values())}


def nameable_four_vectors(columns: Sequence[str]) -> FourVectors:
    """Also those that are four-vectors only where an expression uses them as such, and those under long names."""
    names = short_names(columns)
    generic = {vector_name(prefix): fields for prefix, fields in _by_generic_names(names).items()}
    as_stored = _by_momentum_names({column: column for column, name in names.items() if name != column})
    return _first_of(_by_momentum_names(names), as_stored, generic)


def _first_of(*found: FourVectors) -> FourVectors:
    return {name: next(each[name] for each in found if name in each) for each in found for name in each}


def _by_momentum_names(names: Mapping[str, str]) -> FourVectors:
    families: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for column, name in names.items():
        for match in _FIELD_PATTERN.finditer(name):
            family = families[name[: match.start(1)], name[match.end(1) :]]
            field = _FIELDS[match[1].lower()]
            # Where both `e` and `E` are present, the energy is the capital.
            if field not in family or match[1] == field:
                family[field] = column
    return {vector_name(*ends): fields for ends, family in families.items() if (fields := _coordinates(family))}


def _by_generic_names(names: Mapping[str, str]) -> FourVectors:
    """By their prefixes."""
    families: FourVectors = defaultdict(dict)
    for column, name in names.items():
        if match := _GENERIC_PATTERN.fullmatch(name):
            families[match[1]][GENERIC_FIELDS.get(match[2], match[2])] = column
    return {prefix: fields for prefix, family in families.items() if len(fields := _coordinates(family, 4))}


def _coordinates(family: Mapping[str, str], fewest: int = 3) -> dict[str, str]:
    complete = (names for names in _COORDINATES if fewest <= len(names) <= len(family) and family.keys() >= set(names))
    return {name: family[name] for name in next(complete, ())}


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
    if "theta" in fields:
        fields["eta"] = -np.log(np.tan(fields.pop("theta") / 2))
    if "pt" in fields:
        # A negative pt is a code such as -999 for an object that is not there.
        absent = fields["pt"] < 0
        fields = {name: np.where(absent, np.nan, values) for name, values in fields.items()}
    return vector.array(fields)


def vector_name(prefix: str, suffix: str = "") -> str:
    name = prefix.rstrip("_. ") + suffix if prefix else suffix.lstrip("_. ")
    name = re.sub(r"\W", "_", name)
    return name if name.isidentifier() else f"p{name}"
