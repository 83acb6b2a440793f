"""The pictures of a planing study, in the order of its report."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from planing.results.document import Picture
from planing.results.plots import aucs, surface
from planing.results.plots.distributions import distribution_pictures, factors_picture
from planing.results.rows import Row
from planing.results.summary import hint, row_title

if TYPE_CHECKING:
    from planing.results.result import PlaneResult


def stage_title(row: Row) -> str:
    return row_title(row) if row.variables else "before planing"


def pictures(result: PlaneResult) -> Iterator[Picture]:
    rows = result._steps()
    pair = " With several classes, each is for the most separable pair." * (len(result.classes) > 2)
    if found := result.surface:
        panels = [functools.partial(draw, surface=found) for draw in (surface.events, surface.outputs)]
        yield Picture("surface", "The events, and what the network makes of each place.", panels, 3.5)
    caption = "Each probe's AUC as the variables are planed in turn, with its standard error; the figure is the best."
    yield Picture("steps", caption + pair, [functools.partial(aucs.steps, rows=rows)])
    if others := [row for row in result.rows if row.role == "each"]:
        draw = functools.partial(aucs.candidates, rows=others, last=rows[-1])
        height = 1.2 + 0.33 * min(len(others), aucs.MOST_CANDIDATES)
        yield Picture(
            "candidates", "What is left once each candidate is planed too. Lower explains more.", [draw], height
        )
    stages = {stage_title(row): row.distributions for row in rows}
    yield from distribution_pictures(stages, list(dict.fromkeys(name for row in rows for name in row.variables)))
    drawable = [row for row in rows if row.logit_density]
    if followed := [row for row in drawable if hint(row)][-2:] or drawable[:1]:
        caption = "The planed linear probe's output against the variable that it follows most closely. " + (
            "A strong correlation is a hint to plane that variable."
            if hint(followed[0])
            else "That probe found nothing, so the correlation is only chance."
        )
        panels = [functools.partial(aucs.logit_density, row=row) for row in followed]
        yield Picture("logit", caption, panels, 3.2, 4.0 * len(panels))
    measured = [row for row in rows if row.best.roc]
    shown = measured if len(measured) <= 3 else [*measured[:2], measured[-1]]
    panels = [
        functools.partial(aucs.roc, row=row, order=list(rows[0].probes), with_legend=row is shown[-1]) for row in shown
    ]
    if panels:
        caption = "ROC curves under the weights, before the AUC's correction. The diagonal is guessing."
        yield Picture("roc", caption + pair, panels, 2.6, min(8, 1.3 + 2.5 * len(panels)))
    yield from factors_picture({row_title(row): row.weight_distribution for row in rows if row.weight_distribution})
