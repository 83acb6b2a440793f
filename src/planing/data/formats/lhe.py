"""Les Houches event files, with a name for each final-state particle."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planing.data.columns import Array
from planing.data.formats.compression import decompressed
from planing.data.formats.remote import File
from planing.data.jagged import Jagged, picked, subscript
from planing.data.selection import LISTED_AGAIN
from planing.data.tables import Shape, Table
from planing.runtime.errors import InputError

_CHUNK = 2**24
_EVENT = re.compile(rb"<event[\s>]")
_NUMBERS = re.compile(rb"<event(?:\s[^>]*)?>\s*(?:#[^\n]*\n\s*)*([^<]*)")
_INIT = re.compile(rb"<init(?:\s[^>]*)?>([^<#]*)")
_WEIGHT = re.compile(rb"""<wgt\s+id\s*=\s*['"]([^'"]*)['"]\s*>([^<]*)<""")
_FORTRAN = bytes.maketrans(b"Dd", b"EE")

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
        self._path = path
        self._events, particles, self._weight_ids = self._parsed()
        self.rows = len(self._events)
        event = np.repeat(np.arange(self.rows), self._events[:, 0].astype(np.int64))
        # Each event's final-state particles go from the hardest down.
        order = np.lexsort([-np.hypot(particles[:, 6], particles[:, 7]) * (particles[:, 1] == 1), event])
        self._particles, self._event = particles[order], event
        self._groups: dict[tuple[int, ...] | str, Jagged] = {}
        named = [f"{name}_{field}" for name in self._particle_names() for field in _MOMENTUM]
        others = {f"{name}_{field}": _ALIAS for name in _ANY_FLAVOUR for field in _MOMENTUM}
        others |= {
            f"{name}_{field}": _LIST for name in (*_COLLECTIONS, "Particle", "Incoming") for field in _PARTICLE_FIELDS
        }
        others |= dict.fromkeys(_EVENT_FIELDS, "generator truth")
        self.passed_over = others | {f"weight_{name}": "another weight" for name in self._weight_ids}
        super().__init__(str(path), [*named, *self.passed_over])

    def allow(self, names: Iterable[str]) -> None:
        added = [name for name in names if name not in self._stored_names and _NAMED.fullmatch(name)]
        self.names += added
        self._stored_names |= {name: name for name in added}

    def whole(self, file_format: str) -> dict[str, pa.ChunkedArray]:
        """The event's own numbers get NanoAOD's prefix, so that they do not come back as inputs."""
        columns = super().whole(file_format)
        return {f"LHE_{name}" if name in self.passed_over else name: values for name, values in columns.items()}

    def copied(self) -> list[str]:
        return [name for name in self.names if self.passed_over.get(name) not in (_LIST, _ALIAS)]

    def _shape(self, name: str) -> Shape:
        return "list" if self.passed_over.get(name) == _LIST else "plain"

    def _fetch(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        return [pa.chunked_array([self._column(name)]) for name in names]

    def _column(self, name: str) -> pa.Array:
        if name in _EVENT_FIELDS:
            return pa.array(self._events[:, _EVENT_FIELDS[name]].astype(np.int64 if name == "process" else np.float64))
        if found := _NAMED.fullmatch(name):
            code = (int(found["code"]) * (-1 if found["minus"] else 1),) if found["code"] else None
            members = self._group(code or (_SPECIES | _ANY_FLAVOUR)[found["species"]])
            places = subscript(members, int(found["rank"] or 1) - 1)
            return pa.array(picked(self._particles[:, _MOMENTUM[found["field"]]], places))
        owner, _, field = name.partition("_")
        if owner == "weight":
            return pa.array(self._other_weights[field])
        members = self._group(_COLLECTIONS.get(owner, owner))
        values = self._particles[members.content, _PARTICLE_FIELDS[field]].astype(np.int64 if field == "id" else float)
        return pa.LargeListArray.from_arrays(np.r_[members.starts, len(values)], values)

    def _group(self, codes: tuple[int, ...] | str) -> Jagged:
        """For each event, the places of its incoming particles, its final ones, or those of some species."""
        if codes not in self._groups:
            is_member = self._particles[:, 1] == (-1 if codes == "Incoming" else 1)
            if not isinstance(codes, str):
                is_member &= np.isin(self._particles[:, 0], codes)
            places = np.flatnonzero(is_member)
            self._groups[codes] = Jagged(places, np.bincount(self._event[places], minlength=self.rows))
        return self._groups[codes]

    def _particle_names(self) -> Iterator[str]:
        present = {int(code) for code in np.unique(self._particles[self._particles[:, 1] == 1, 0])}
        species = {name: codes for name, codes in _SPECIES.items() if present & set(codes)}
        for code in sorted(present.difference(*species.values())):
            species[f"pdg{'m' * (code < 0)}{abs(code)}"] = (code,)
        for name, codes in species.items():
            yield "j1" if name == "j" else name
            ranks = range(2, self._group(codes).counts.max() + 1)
            yield from (f"{name}{'n' * name.startswith('pdg')}{rank}" for rank in ranks)

    @cached_property
    def _other_weights(self) -> dict[str, Array]:
        found: dict[bytes, list[bytes]] = {}
        for text in self._texts():
            for name, value in _WEIGHT.findall(text):
                found.setdefault(name, []).append(value)
        if any(len(values) != self.rows for values in found.values()):
            raise InputError(f"some events of {self._path} lack a <wgt> that others have; use their main weight")
        return {_identifier(name): _floats(b" ".join(values)) for name, values in found.items()}

    def _texts(self) -> Iterator[bytes]:
        """Stretches of whole events."""
        with decompressed(self._path) as file:
            text = b""
            while not (start := _INIT.search(text)) or b"</init>" not in text[start.start() :]:
                if not (more := file.read(_CHUNK)) or b"<LesHouchesEvents" not in (text + more)[:4096]:
                    raise InputError(f"{self._path} is not a whole Les Houches file: it has no <init> block")
                text += more
            processes = _floats(start[1])[10:]
            self.cross_section = float(processes[: len(processes) // 4 * 4 : 4].sum())
            text = text[start.end() :]
            while True:
                end = text.rfind(b"</event>")
                if end >= 0:
                    yield text[:end]
                    text = text[end:]
                if not (more := file.read(_CHUNK)):
                    break
                text += more
        if b"</LesHouchesEvents" not in text or _EVENT.search(text):
            raise InputError(
                f"{self._path} is cut short: it does not end with </LesHouchesEvents>; copy or generate it again"
            )

    def _parsed(self) -> tuple[Array, Array, list[str]]:
        events, particles, weight_ids = [np.empty((0, 6))], [np.empty((0, 13))], list[str]()
        for text in self._texts():
            done = sum(map(len, events))
            if not done:
                weight_ids = [_identifier(name) for name, _ in _WEIGHT.findall(text.partition(b"</event>")[0])]
            blocks = _NUMBERS.findall(text)
            try:
                own, theirs = _records(blocks)
            except ValueError:
                faulty = next(index for index, block in enumerate(blocks) if not _is_sound(block))
                raise InputError(
                    f"event {done + faulty + 1:,} of {self._path} is damaged: it must be a line of 6 numbers, and one "
                    "of 13 for each particle that the first counts"
                ) from None
            events.append(own)
            particles.append(theirs)
        return np.concatenate(events), np.concatenate(particles), weight_ids


def _records(blocks: Sequence[bytes]) -> tuple[Array, Array]:
    """The events' own lines, and their particles'. Generators add other lines after those."""
    heads, bodies = [], []
    for block in blocks:
        head, _, rest = block.partition(b"\n")
        count = int(head.split(None, 1)[0]) if head else -1
        lines = rest.split(b"\n", count)
        after = lines[-1].lstrip().partition(b"\n")[0] if 0 <= count < len(lines) else b""
        if not 0 <= count <= len(lines) or (after and not after.startswith(b"#") and len(after.split()) == 13):
            raise ValueError
        heads.append(head)
        bodies += lines[:count]
    events, particles = _floats(b" ".join(heads)), _floats(b" ".join(bodies))
    return events.reshape(len(heads), 6), particles.reshape(len(bodies), 13)


def _is_sound(block: bytes) -> bool:
    try:
        _records([block])
    except ValueError:
        return False
    return True


def _floats(text: bytes) -> Array:
    cells = pc.ascii_split_whitespace(
        pa.array([text.translate(_FORTRAN).strip()], pa.large_binary()).cast(pa.large_string())
    )
    return cells.flatten().cast(pa.float64()).to_numpy() if text.strip() else np.empty(0)


def _identifier(name: bytes) -> str:
    return re.sub(r"\W", "_", name.decode(errors="replace"))
