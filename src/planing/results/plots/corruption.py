"""A corruption study's bars."""

from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from planing.results.corruption_summary import metric_words, rounder
from planing.results.plots.style import BLUE, GREY, SKY, VERMILION, label

if TYPE_CHECKING:
    from planing.results.corruption import CorruptResult, CorruptRow

_MOST_BARS = 26


def _drawn(result: CorruptResult) -> list[CorruptRow]:
    """A ranking ends with its minimal set, which is always drawn."""
    rows = [row for row in result.rows if row.role != "trivial"]
    return rows if len(rows) <= _MOST_BARS else [*rows[: _MOST_BARS - 1], rows[-1]]


def bars_height(result: CorruptResult) -> float:
    rows = _drawn(result)
    return 1.55 + (0.32 if max(len(row.corrupted) for row in rows) > 36 else 0.22) * len(rows)


def bars(ax: Axes, result: CorruptResult, title: str = "") -> Axes:
    """Bars grow from the trivial score, so their length is the lead that the model keeps."""
    clean, trivial = result.rows[:2]
    rows = _drawn(result)
    with_error = rounder(result.rows)
    places = range(len(rows))
    colours = [GREY if row.role == "clean" else SKY if row.role == "keep" else BLUE for row in rows]
    lengths, errors = [row.score - trivial.score for row in rows], [row.error for row in rows]
    ax.barh(places, lengths, left=trivial.score, xerr=errors, color=colours, height=0.7, error_kw={"capsize": 2})
    ax.axvline(clean.score, color=GREY, linestyle=":", label="clean")
    ax.axvline(trivial.score, color=VERMILION, label=f"trivial, {with_error(trivial.score, trivial.error)}")
    ax.set_yticks(places, [label(row.corrupted) for row in rows])
    ax.secondary_yaxis("right").set_yticks(places, [with_error(row.score, row.error) for row in rows])
    ax.use_sticky_edges = False
    ax.margins(x=0.05)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    hidden = len(result.rows) - 1 - len(rows)
    ax.set_xlabel(label(metric_words(result.metric)) + ("" if result.higher_is_better else " (lower is better)"))
    ax.set_ylabel("corrupted" + (f" ({hidden:,} more not shown)" if hidden else ""))
    ax.set_title(label(title))
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=3.4, ncols=2, frameon=False)
    return ax
