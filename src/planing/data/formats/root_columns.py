"""The columns of a TTree's branches, and of an RNTuple's fields."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import awkward as ak

from planing.data.aliases import store_of
from planing.data.formats.root_types import Axes, Piece, pieces

_OF_TOBJECT = re.compile(r"(^|\.)(fUniqueID|fBits)$")


@dataclass(frozen=True)
class Column:
    name: str
    source: Any
    """A branch or a field."""
    piece: Piece | None
    """None for a branch of one number or list, whose type is looked up only if it is needed."""


def tree_columns(tree: Any) -> list[Column]:
    if hasattr(tree, "branches"):
        counts = Counter(branch.name for branch in tree.itervalues())
        found = [column for branch in tree.branches for column in _branch_columns(branch, "", False, counts)]
    else:
        # The fields of anonymous collections, such as `_collection0`, are there again under their own names.
        named = (field for field in tree.fields if not field.name.startswith("_collection"))
        found = [column for field in named for column in _field_columns(field, field.name, ())]
    # An ATLAS container's own branch is empty, and its name belongs to the collection.
    containers = {store[0] for column in found if (store := store_of(column.name))}
    return [
        column
        for column in found
        if re.sub(r"Aux[.:]$", "", column.name) not in containers or piece_of(column).shape != "other"
    ]


def piece_of(column: Column) -> Piece:
    return column.piece or next(pieces(column.name, typename_of(column.source)))[1]


def typename_of(source: Any) -> str:
    try:
        return str(source.typename)
    except Exception:
        return ""  # A class that uproot cannot describe must not stop the other branches being read.


def _branch_columns(branch: Any, owner: str, is_in_vector: bool, counts: Counter[str]) -> Iterator[Column]:
    """ROOT names the members of a split object after it only if the name of its branch ends in a dot."""
    name = branch.name
    if owner and not name.startswith(f"{owner}.") and (is_in_vector or counts[name] > 1):
        name = f"{owner}.{name}"
    leaves = branch.member("fLeaves") if branch.classname == "TBranch" else ()
    if branch.branches:
        is_vector = "LorentzVector" in typename_of(branch)
        for member in branch.branches:
            own = owner if is_in_vector or (owner and not is_vector) else name.rstrip(".")
            yield from _branch_columns(member, own, is_in_vector or is_vector, counts)
    elif len(leaves) > 1:
        for leaf in leaves:
            member, shape = leaf.member("fName"), "list" if leaf.member("fLen") > 1 else "plain"
            yield Column(f"{name}_{member}", branch, Piece(shape, members=(member,)))  # type: ignore[arg-type]
    elif leaves and branch.title.count("[") < 2 and "[" not in name:
        yield Column(name, branch, None)
    elif not (is_in_vector and _OF_TOBJECT.search(name)):
        yield from (Column(column, branch, piece) for column, piece in pieces(name, typename_of(branch)))


def _field_columns(field: Any, name: str, outer: Axes) -> Iterator[Column]:
    if not (members := field.fields):
        yield from (Column(column, field, piece) for column, piece in pieces(name, typename_of(field), outer))
        return
    try:
        lists = _lists_round_records(field.to_akform()[0].contents[0])
    except Exception:
        yield Column(name, field, Piece("other"))
        return
    for member in members:
        yield from _field_columns(member, f"{name}_{member.name}", (None,) * lists)


def _lists_round_records(form: Any) -> int:
    """The form of a field includes the lists that its ancestors are."""
    return 0 if isinstance(form, ak.forms.RecordForm) else int(form.is_list) + _lists_round_records(form.content)
