"""Short names for the columns that C++ classes give long ones. The stored names stay the columns' own."""

import re
from collections.abc import Iterable

# ATLAS keeps a container's variables in two stores. A TTree's branches have a dot where an RNTuple's fields have a
# colon, and a colon becomes an underscore when it is written to a TTree.
_STORE = re.compile(r"(?<=\w)Aux(?:Dyn[.:_]|\.|[:_]_)(?=\w)")
_IN_CLASS = re.compile(r"(?P<vector>.+?)[._](?:(?:fP|fCoordinates)[._]f(?P<member>X|Y|Z|T|E|M|Pt|Eta|Phi)|fE)")
_FIELDS = {"X": "px", "Y": "py", "Z": "pz", "T": "E", "E": "E", "M": "mass", "Pt": "pt", "Eta": "eta", "Phi": "phi"}


def without_store(column: str) -> str:
    """`AnalysisJets_pt` for `AnalysisJetsAuxDyn.pt`."""
    return _STORE.sub("_", column, count=1) if "Aux" in column else column


def store_of(column: str) -> tuple[str, str] | None:
    """The ATLAS container that a column belongs to, and its name there."""
    found = _STORE.search(column) if "Aux" in column else None
    return found and (column[: found.start()], column[found.end() :])


def short_names(columns: Iterable[str]) -> dict[str, str]:
    """For each column, its short name or else its own. Only a class with four coordinates is a momentum."""
    names = {column: without_store(column) for column in columns}
    vectors: dict[str, dict[str, str]] = {}
    for column, name in names.items():
        if "f" in name[-4:] and (found := _IN_CLASS.fullmatch(name)):
            vectors.setdefault(found["vector"], {})[column] = _FIELDS[found["member"] or "E"]
    for vector, fields in vectors.items():
        if len(fields) == 4:
            names |= {column: f"{vector}_{field}" for column, field in fields.items()}
    return names


def folded(column: str) -> str:
    """What the spellings of one column in different files have in common."""
    return re.sub(r"\.(?=f[A-Z])", "_", without_store(column)).lower()
