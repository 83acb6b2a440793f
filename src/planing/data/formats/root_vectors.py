"""ROOT::Math::LorentzVector objects that a TTree holds whole, and not as a branch for each coordinate.

uproot cannot decode one that has a branch to itself, and gives wrong numbers for an unsplit std::vector of them.
"""

import awkward as ak
import numpy as np

from planing.data.columns import Array

_BYTE_COUNT = 2**30 - 1
_MEMBERWISE = 0x40
_LIST_HEADERS = {False: 10, True: 16}
"""A byte count, a version and a length; if written member by member, also the class's version and checksum."""
_NUMBERS = {26: ">f4", 36: ">f4", 42: ">f8", 52: ">f8"}
"""By an object's size. Its four numbers follow a header of 10 bytes for their own class, or the vector's, or each."""


def coordinates(entries: ak.Array, *, in_container: bool) -> tuple[Array, Array] | None:
    """From each entry's bytes: its number of vectors, and all their coordinates. None for another layout."""
    if in_container and len(entries):
        entries = entries[:, _LIST_HEADERS[bool(entries[0, 4] & _MEMBERWISE)] :]
    lengths, data = ak.to_numpy(ak.num(entries)), ak.to_numpy(ak.flatten(entries))
    if not len(data):
        return lengths, np.empty((0, 4))
    size = (int.from_bytes(data[:4].tobytes()) & _BYTE_COUNT) + 4
    if size not in _NUMBERS or (lengths % size).any():
        return None
    objects, number = data.reshape(-1, size), np.dtype(_NUMBERS[size])
    if (objects[:, :4] != objects[0, :4]).any():
        return None
    return lengths // size, objects[:, -4 * number.itemsize :].copy().view(number).astype(number.newbyteorder("="))
