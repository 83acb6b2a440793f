"""A demo's result beside the figures that the paper gives."""

from collections.abc import Mapping

from rich.console import Group, RenderableType

from planing.results.result import PlaneResult
from planing.results.rounding import with_error
from planing.results.terminal import row_title
from planing.results.text import table, text


def comparison(
    result: PlaneResult, published: Mapping[tuple[str, tuple[str, ...]], tuple[float, float]], source: str
) -> RenderableType:
    lines = []
    for row in result.rows:
        if figures := published.get((row.role, tuple(row.variables))):
            line = [row_title(row)]
            for probe, figure in zip((row.probes["linear"], row.probes["deep"]), figures, strict=True):
                line += [with_error(probe.auc, probe.error), f"{figure:.4f}"]
            lines.append(line)
    return Group(
        text(f'Beside {source} of "What is the Machine Learning?" (Chang, Cohen and Ostdiek)', "bold"),
        table(["trained on", "linear", "paper", "deep", "paper"], lines),
        text(""),
    )
