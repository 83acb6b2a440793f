"""The columns that a branch or field gives, from the name of its C++ type."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from planing.data.columns import cell_name
from planing.data.tables import Shape

Axes = tuple[int | None, ...]
"""From the outermost in: an array's length, or None where it varies."""

_VALUE = re.compile(
    r"(std::)?(u?int\d+_t|float|double|bool|char\*|string|Float16_t|Double32_t|ROOT::RNTupleCardinality<.*>)"
)
_WRAPPER = re.compile(
    r"(?:std::)?(?:optional<(?P<optional>.*)>|array<(?P<array>.*),(?P<length>\d+)>)"
    r"|(?:(?:std::)?vector|(?:ROOT::(?:VecOps::)?)?RVec)<(?P<list>.*)>"
    r"|(?P<element>.*?)(?P<brackets>(?:\[\d*\])+)"
)
_COORDINATES = re.compile(r"(?P<vector>ROOT::Math::LorentzVector<)?ROOT::Math::(?P<system>\w+)4D<\w+>>?")
_SYSTEMS = {
    "PxPyPzE": ("fX", "fY", "fZ", "fT"),
    "PxPyPzM": ("fX", "fY", "fZ", "fM"),
    "PtEtaPhiE": ("fPt", "fEta", "fPhi", "fE"),
    "PtEtaPhiM": ("fPt", "fEta", "fPhi", "fM"),
}
_MOST_CELLS = 64


@dataclass(frozen=True)
class Piece:
    """The part of a branch's values that is one column."""

    shape: Shape
    cell: int | None = None
    """In each object's array, counted as if that were flattened."""
    members: tuple[str, ...] = ()


def pieces(name: str, typename: str, outer: Axes = ()) -> Iterator[tuple[str, Piece]]:
    """`outer` is for the lists that it lies in. A class's array has its length in its name, as in `Jet.Tau[5]`."""
    own, element = unwrapped(typename)
    stem, brackets = re.fullmatch(r"(.*?)((?:\[\d+\])*)", name, re.DOTALL).groups()  # type: ignore[union-attr]
    if brackets and any(own) and math.prod(filter(None, _lengths(brackets))) == math.prod(filter(None, own)):
        own = (*(axis for axis in own if axis is None), *_lengths(brackets))
    else:
        stem = name
    axes, members = (*outer, *own), _members(element, name)
    members = members or (coordinate_members(element) if not any(axes) else ())
    is_list = axes[:1] == (None,) or (len(axes) == 1 and members == ("",))
    inner = axes[is_list:]
    lengths = tuple(filter(None, inner))
    if not members or len(lengths) < len(inner) or math.prod(lengths) > _MOST_CELLS:
        yield name, Piece("other")
        return
    for cell, index in enumerate(np.ndindex(lengths)):
        start = cell_name(stem, index)
        for member in members:
            path = tuple(member.split(".")) if member else ()
            column = f"{start.rstrip('.')}.{member}" if member else start
            yield column, Piece("list" if is_list else "plain", cell if index else None, path)


def unwrapped(typename: str) -> tuple[Axes, str]:
    """The containers of a type, and what they hold."""
    axes: Axes = ()
    element = typename.replace(" ", "")
    while found := _WRAPPER.fullmatch(element):
        if found["brackets"]:
            axes += _lengths(found["brackets"])
        elif not found["optional"]:
            axes += (int(found["length"]) if found["array"] else None,)
        element = found["element"] or found["optional"] or found["array"] or found["list"] or ""
    return axes, element


def coordinate_members(element: str) -> tuple[str, ...]:
    """Of a ROOT::Math::LorentzVector or its coordinate system, in the order in which they are stored."""
    found = _COORDINATES.fullmatch(element)
    return (
        tuple("fCoordinates." * bool(found["vector"]) + m for m in _SYSTEMS.get(found["system"], ())) if found else ()
    )


def _members(element: str, name: str) -> tuple[str, ...]:
    """A number has one, with no name, and a class that cannot be read has none."""
    if element == "TLorentzVector":
        return "fP.fX", "fP.fY", "fP.fZ", "fE"
    if element == "TVector3" and name.endswith("fP"):
        return "fX", "fY", "fZ"
    return ("",) if _VALUE.fullmatch(element) else ()


def _lengths(brackets: str) -> Axes:
    return tuple(int(length) if length else None for length in re.findall(r"\[(\d*)\]", brackets))
