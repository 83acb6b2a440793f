"""Charts of results."""

import textwrap
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from planing.results.corruption import CorruptResult, CorruptRow
from planing.results.corruption_summary import metric_words, rounder
from planing.results.corruption_terminal import shown_rows
from planing.runtime.errors import printable

# From Okabe and Ito's palette, which every kind of colour vision can tell apart.
_BLUE, _SKY, _ORANGE, _GREY = "#0072B2", "#56B4E9", "#D55E00", "#555555"


def figure_size(results: Sequence[CorruptResult]) -> tuple[float, float]:
    return 6.5 * len(results), 1.5 + 0.3 * max(len(_bars(result)) for result in results)


def corruption_figure(results: Mapping[str, CorruptResult]) -> Figure:
    figure = Figure(figure_size(list(results.values())), layout="constrained")
    for ax, (title, result) in zip(figure.subplots(1, len(results), squeeze=False)[0], results.items(), strict=True):
        corruption_bars(result, ax).set_title(_plain(title))
    return figure


def corruption_bars(result: CorruptResult, ax: Axes) -> Axes:
    """Bars grow from the trivial score, so their length is the lead that the model keeps."""
    clean, trivial = result.rows[:2]
    rows = _bars(result)
    with_error = rounder(result.rows)
    places = range(len(rows))
    colours = [_GREY if row.role == "clean" else _SKY if row.role == "keep" else _BLUE for row in rows]
    lengths, errors = [row.score - trivial.score for row in rows], [row.error for row in rows]
    ax.barh(places, lengths, left=trivial.score, xerr=errors, color=colours, height=0.7, error_kw={"capsize": 2})
    ax.axvline(clean.score, color=_GREY, linestyle=":", label="clean")
    ax.axvline(trivial.score, color=_ORANGE, label=f"trivial predictor, {with_error(trivial.score, trivial.error)}")
    ax.set_yticks(places, [_plain(textwrap.fill(row.corrupted[:72], 36)) for row in rows])
    ax.secondary_yaxis("right").set_yticks(places, [with_error(row.score, row.error) for row in rows])
    ax.use_sticky_edges = False
    ax.margins(x=0.05)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    hidden = len(result.rows) - 1 - len(rows)
    ax.set_xlabel(_plain(metric_words(result.metric)) + ("" if result.higher_is_better else " (lower is better)"))
    ax.set_ylabel("corrupted" + (f" ({hidden:,} smaller drops not shown)" if hidden else ""))
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=3.4, ncols=2, frameon=False)
    return ax


def _bars(result: CorruptResult) -> list[CorruptRow]:
    return [row for row in shown_rows(result) if row.role != "trivial"]


def _plain(name: str) -> str:
    """Matplotlib would read text between two dollar signs as mathematics."""
    return printable(name).replace("$", r"\$")
