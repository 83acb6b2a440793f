"""The particles among the inputs, and the variables that can be made from them."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from planing.data.columns import Array
from planing.data.expressions import Scope
from planing.data.formats.memory import from_memory
from planing.data.fourvectors import find_four_vectors, is_coordinate_system
from planing.data.syntax import as_text
from planing.discovery.formulas import Valued, describe

COMPONENTS = ("px", "py", "pz", "E")
MOST_PARTICLES = 100
_ALL_SUBSETS = 6
"""With more particles than this, subsets grow from the most promising ones."""
_ROUNDING = 3e-3
"""What varies by less than this share of the energies is only rounding, which can still follow the class."""

Subset = tuple[int, ...]

# Each is a template, its power of energy, and whether it is Lorentz invariant.
_OF_ANY = [("mass({s})", 1, True), ("pt({s})", 1, False), ("rapidity({s})", 0, False)]
_OF_ONE = [("E({s})", 1, False), ("pz({s})", 1, False), ("eta({s})", 0, False)]
_OF_TWO = [
    ("deltaR({a}, {b})", 0, False),
    ("dot({a}, {b})", 2, True),
    ("abs(deltaphi({a}, {b}))", 0, False),
    ("deltaeta({a}, {b})", 0, False),
    ("deltaangle({a}, {b})", 0, False),
    ("costheta(boostCM_of({a}, {s}))", 0, False),
    ("cos(deltaangle(boostCM_of({a}, {s}), {s}))", 0, False),
]
_WITH_TRANSVERSE = [
    ("abs(deltaphi({phi_a}, {phi_b}))", 0, False),
    ("sqrt(2 * {pt_a} * {pt_b} * (1 - cos(deltaphi({phi_a}, {phi_b}))))", 1, False),
]


@dataclass(frozen=True)
class Particle:
    text: str
    is_transverse: bool = False
    """It has only pt and phi, as missing energy does."""
    pt: str = ""
    phi: str = ""
    """Its own columns, where those are shorter to write than the four-vector."""


def find_particles(inputs: Sequence[str], known: Sequence[str], *, are_columns: bool = False) -> list[Particle]:
    """`known` lists the user's own four-vectors. `are_columns` says that nothing but the inputs can be named."""
    vectors = find_four_vectors(name for name in inputs if "(" not in name)
    texts = [name for name in vectors if name not in inputs]
    # An input such as `Muon[0]` was spelled out as `pt(Muon[0])` and the rest.
    wrapped = defaultdict(list)
    for found in filter(None, (re.fullmatch(r"(px|py|pz|E|pt|eta|phi|mass)\((.*)\)", name) for name in inputs)):
        wrapped[found[2]].append(found[1])
    for text, own in wrapped.items():
        if len(own) == 4 and is_coordinate_system(own):
            built = f"p4({', '.join(f'{field}=' + as_text(f'{field}({text})') for field in own)})"
            texts.append(built if are_columns else text)
    particles = [Particle(text) for text in dict.fromkeys([*texts, *known])]
    used = {column for own in vectors.values() for column in own.values()}
    free = {name.lower(): as_text(name) for name in inputs if name not in used and "(" not in name}
    for name, text in free.items():
        size = free.get(f"{name[:-3]}pt") or free.get(name[:-3].rstrip("_."))
        if name.endswith("phi") and size:
            particles.append(Particle(f"p4(pt={size}, eta=0, phi={text}, mass=0)", True, size, text))
        elif name.endswith("px") and (other := free.get(f"{name[:-1]}y")):
            particles.append(Particle(f"p4(px={text}, py={other}, pz=0, mass=0)", is_transverse=True))
    return particles


class Kinematics:
    """Variables of the particles, on some rows."""

    def __init__(self, particles: Sequence[Particle], components: Sequence[Array], *, only_invariants: bool) -> None:
        """`components` has, for each particle, an array of shape (4, rows)."""
        self.particles, self.only_invariants = particles, only_invariants
        columns = {
            f"p{i}_{name}": line
            for i, each in enumerate(components)
            for name, line in zip(COMPONENTS, each, strict=True)
        }
        self._scope = Scope(from_memory(columns, "the particles"), {})
        self._energies = [np.nan_to_num(each[3]) for each in components]

    def subsets(self) -> list[Subset]:
        count = len(self.particles)
        sizes = range(1, count + 1) if count <= _ALL_SUBSETS else (1, 2)
        listed = [subset for size in sizes for subset in itertools.combinations(range(count), size)]
        return list(dict.fromkeys([*listed, *(tuple(range(size)) for size in range(1, count + 1))]))

    def neighbours(self, subset: Subset) -> Iterator[Subset]:
        """With one particle more or one fewer."""
        changed = (tuple(sorted(set(subset) ^ {one})) for one in range(len(self.particles)))
        return (other for other in changed if len(other) > 1)

    def variables(self, subset: Subset) -> Iterator[Valued]:
        is_many = len(self.particles) > _ALL_SUBSETS
        if any(self.particles[one].is_transverse for one in subset):
            templates = [] if len(subset) == 1 else [_OF_ANY[1], *(_WITH_TRANSVERSE if len(subset) == 2 else ())]
        elif len(subset) == 1:
            templates = [*_OF_ANY, *_OF_ONE]
        else:
            templates = [
                *_OF_ANY[: 2 if is_many else 3],
                *(_OF_TWO[: 1 if is_many else None] if len(subset) == 2 else ()),
            ]
        scale = float(np.median(sum(self._energies[one] for one in subset)))
        for place, (template, power, is_invariant) in enumerate(templates):
            if is_invariant or not self.only_invariants:
                values = self._scope.column(_filled(template, [Particle(f"p{one}") for one in subset])).data
                present = values[np.isfinite(values)][:4000]
                if len(present) and np.ptp(np.quantile(present, [0.05, 0.95])) > (
                    (_ROUNDING * scale) ** power if power else _ROUNDING
                ):
                    text = _filled(template, [self.particles[one] for one in subset])
                    # All the particles together are one idea, however many there are.
                    size = min(len(subset), 3 if len(subset) == len(self.particles) else 6)
                    complexity = 1 + 0.5 * size + 0.5 * min(template.count("(") - 1, 2) + 0.01 * place
                    yield describe(text, values.astype(np.float32), complexity, power)


def _filled(template: str, particles: Sequence[Particle]) -> str:
    ends = {"a": particles[0], "b": particles[-1]}
    words = {f"pt_{key}": each.pt or f"pt({each.text})" for key, each in ends.items()}
    words |= {f"phi_{key}": each.phi or each.text for key, each in ends.items()}
    return template.format(s=" + ".join(each.text for each in particles), a=ends["a"].text, b=ends["b"].text, **words)
