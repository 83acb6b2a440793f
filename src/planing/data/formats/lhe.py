"""Les Houches event files, with a name for each final-state particle."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from planing.data.bookkeeping import EVENT_GROUP
from planing.data.columns import Array
from planing.data.formats.lhe_cross_section import cross_section
from planing.data.formats.lhe_text import read_contents
from planing.data.formats.lhe_weights import OtherWeights
from planing.data.formats.remote import File
from planing.data.hashing import hash_rows, mix
from planing.data.jagged import Jagged, picked, subscript
from planing.data.selection import ANOTHER_WEIGHT, LISTED_AGAIN
from planing.data.tables import Shape, Table

_LIST, _ALIAS = LISTED_AGAIN, "a lepton under a second name"
_EVENT_FIELDS = {"process": 1, "weight": 2, "scale": 3, "alpha_qed": 4, "alpha_qcd": 5}
_MOMENTUM = {"E": 9, "px": 6, "py": 7, "pz": 8}
_PARTICLE_FIELDS = {**_MOMENTUM, "mass": 10, "id": 0, "spin": 12}
_WITH_ANTIPARTICLES = {
    11: ("em", "ep"),
    13: ("mum", "mup"),
    15: ("taum", "taup"),
    24: ("wp", "wm"),
    **{code: (name, f"{name}bar") for code, name in {12: "ve", 14: "vm", 16: "vt", 5: "b", 6: "t"}.items()},
}
_LIGHT_PARTONS = (-4, -3, -2, -1, 1, 2, 3, 4, 21)
_SPECIES = {
    **{
        name: (sign * code,)
        for code, names in _WITH_ANTIPARTICLES.items()
        for sign, name in zip((1, -1), names, strict=True)
    },
    "a": (22,),
    "z": (23,),
    "h": (25,),
    "j": _LIGHT_PARTONS,
}
_ANY_FLAVOUR = {"lm": (11, 13, 15), "lp": (-11, -13, -15)}
_COLLECTIONS = {"Lepton": (*_ANY_FLAVOUR["lm"], *_ANY_FLAVOUR["lp"]), "Jet": (*_LIGHT_PARTONS, 5, -5)}
_NAMED = re.compile(
    rf"(?:pdg(?P<minus>m?)(?P<code>\d+)n?|(?P<species>{'|'.join([*_SPECIES, *_ANY_FLAVOUR])}))"
    r"(?P<rank>\d{0,4})_(?P<field>E|px|py|pz)"
)


class LesHouches(Table):
    own_weight = "weight"

    def __init__(self, path: File) -> None:
        contents = read_contents(path)
        self._events, particles, self._event_groups = contents.events, contents.particles, contents.groups
        self.cross_section, self._other_weights = cross_section(contents), OtherWeights(path, contents)
        self.rows = len(self._events)
        event = np.repeat(np.arange(self.rows), self._events[:, 0].astype(np.int64))
        # Each event's final-state particles go from the hardest down.
        order = np.lexsort([-np.hypot(particles[:, 6], particles[:, 7]) * (particles[:, 1] == 1), event])
        self._particles, self._event = particles[order], event
        self._members: dict[tuple[int, ...] | str, Jagged] = {}
        named = [f"{name}_{field}" for name in self._particle_names() for field in _MOMENTUM]
        others = {f"{name}_{field}": _ALIAS for name in _ANY_FLAVOUR for field in _MOMENTUM}
        others |= {
            f"{name}_{field}": _LIST for name in (*_COLLECTIONS, "Particle", "Incoming") for field in _PARTICLE_FIELDS
        }
        others |= dict.fromkeys(_EVENT_FIELDS, "generator truth")
        others |= {} if contents.groups is None else {EVENT_GROUP: "the event's group"}
        self.passed_over = others | dict.fromkeys(self._other_weights.columns, ANOTHER_WEIGHT)
        super().__init__(str(path), [*named, *self.passed_over])

    def allow(self, names: Iterable[str]) -> None:
        added = [name for name in names if name not in self._stored_names and _NAMED.fullmatch(name)]
        self.names += added
        self._stored_names |= {name: name for name in added}

    def whole(self, file_format: str) -> dict[str, pa.ChunkedArray]:
        """The event's own numbers get NanoAOD's prefix, so that they do not come back as inputs."""
        columns = super().whole(file_format)
        own = self.passed_over.keys() - {EVENT_GROUP}
        return {f"LHE_{name}" if name in own else name: values for name, values in columns.items()}

    def copied(self) -> list[str]:
        return [name for name in self.names if self.passed_over.get(name) not in (_LIST, _ALIAS)]

    def _shape(self, name: str) -> Shape:
        return "list" if self.passed_over.get(name) == _LIST else "plain"

    def _fetch(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        return [pa.chunked_array([self._column(name)]) for name in names]

    def _column(self, name: str) -> pa.Array:
        if name in _EVENT_FIELDS:
            return pa.array(self._events[:, _EVENT_FIELDS[name]].astype(np.int64 if name == "process" else np.float64))
        if name == EVENT_GROUP:
            return pa.array(self._group_identifiers())
        if found := _NAMED.fullmatch(name):
            code = (int(found["code"]) * (-1 if found["minus"] else 1),) if found["code"] else None
            members = self._members_of(code or (_SPECIES | _ANY_FLAVOUR)[found["species"]])
            places = subscript(members, int(found["rank"] or 1) - 1)
            return pa.array(picked(self._particles[:, _MOMENTUM[found["field"]]], places))
        owner, _, field = name.partition("_")
        if owner == "weight":
            return pa.array(self._other_weights.read(name))
        members = self._members_of(_COLLECTIONS.get(owner, owner))
        values = self._particles[members.content, _PARTICLE_FIELDS[field]].astype(np.int64 if field == "id" else float)
        return pa.LargeListArray.from_arrays(np.r_[members.starts, len(values)], values)

    def _members_of(self, codes: tuple[int, ...] | str) -> Jagged:
        """For each event, the places of its incoming particles, its final ones, or those of some species."""
        if codes not in self._members:
            is_member = self._particles[:, 1] == (-1 if codes == "Incoming" else 1)
            if not isinstance(codes, str):
                is_member &= np.isin(self._particles[:, 0], codes)
            places = np.flatnonzero(is_member)
            self._members[codes] = Jagged(places, np.bincount(self._event[places], minlength=self.rows))
        return self._members[codes]

    def _particle_names(self) -> Iterator[str]:
        present = {int(code) for code in np.unique(self._particles[self._particles[:, 1] == 1, 0])}
        species = {name: codes for name, codes in _SPECIES.items() if present & set(codes)}
        for code in sorted(present.difference(*species.values())):
            species[f"pdg{'m' * (code < 0)}{abs(code)}"] = (code,)
        for name, codes in species.items():
            yield "j1" if name == "j" else name
            ranks = range(2, self._members_of(codes).counts.max() + 1)
            yield from (f"{name}{'n' * name.startswith('pdg')}{rank}" for rank in ranks)

    def _group_identifiers(self) -> Array:
        """A hash of what each group holds, so that files which are joined share none. A float can hold it exactly."""
        assert self._event_groups is not None
        sums = np.zeros(self._event_groups[-1] + 1, np.uint64)
        np.add.at(sums, self._event_groups[self._event], hash_rows(self._particles.T, len(self._particles), 0))
        np.add.at(sums, self._event_groups, hash_rows(self._events.T, self.rows, 0))
        return (mix(sums) >> np.uint64(12)).astype(np.int64)[self._event_groups]
