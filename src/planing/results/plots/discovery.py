"""The path of a search."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from planing.results.plots.style import BLUE, SKY, label
from planing.results.render.typesetting import IN_LINE, typeset
from planing.results.rounding import with_error

if TYPE_CHECKING:
    from planing.results.discovery import Step

_RUNNERS_UP = 2
_LONGEST = 56


def path_height(steps: Sequence[Step]) -> float:
    return 0.9 + 0.27 * sum(1.4 + min(len(step.runners_up), _RUNNERS_UP) for step in steps)


def path(ax: Axes, steps: Sequence[Step]) -> Axes:
    places, names, notes, place = [], [], [], 0.0
    for number, step in enumerate(steps, 1):
        others = [other for other in step.runners_up if not other.equivalent][:_RUNNERS_UP]
        entries = [(step.expressions, step.bits, step.auc, step.error)]
        entries += [([other.expression], other.bits, other.auc, other.error) for other in others]
        for rank, (expressions, bits, auc, error) in enumerate(entries):
            ax.barh(place, bits, 0.35 if rank else 0.7, color=SKY if rank else BLUE)
            places.append(place)
            names.append(("" if rank else f"step {number}:  ") + ", ".join(map(_formula, expressions)))
            notes.append("" if auc is None else with_error(auc, error))
            place += 1
        place += 0.4
    ax.set_yticks(places, names)
    right = ax.secondary_yaxis("right")
    right.set_yticks(places, notes)
    right.set_ylabel("AUC left")
    ax.set(ylim=(place - 0.8, -0.6), xlabel="bits about the class, once earlier steps are planed")
    return ax


def _formula(expression: str) -> str:
    tex = typeset(expression, IN_LINE) if len(expression) <= _LONGEST else None
    return f"${tex}$" if tex else label(expression, 44)
