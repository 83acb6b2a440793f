"""The result of a planing study."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from planing.data.sample import Note, Source
from planing.results import plane_document
from planing.results.base import Result, source_paths
from planing.results.document import Document, Picture
from planing.results.rows import Published, Row, Sculpting, Surface, Yield
from planing.results.summary import row_title
from planing.runtime.errors import InputError, require_count, suggestion

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class PlaneResult(Result):
    """What :func:`planing.plane` found. Printing it gives the terminal report, and a notebook shows the page.

    Its attributes are the keys of :meth:`to_dict`, which docs/formats.md describes. Each plot draws on ``ax``,
    or on a new figure, and returns the axes. Its ``step`` counts the planing steps: 0 is before planing, -1 the last.
    """

    kind: ClassVar[str] = "plane"

    classes: list[str]
    inputs: list[str]
    rows: list[Row]
    warnings: list[Note] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    definitions: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    yields: list[Yield] = field(default_factory=list)
    sculpting: list[Sculpting] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)
    fingerprint: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    study: dict[str, Any] = field(default_factory=dict)
    reproduce: str = field(default="", compare=False)
    published: list[Published] = field(default_factory=list)
    surface: Surface | None = None

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each probe's AUC, step by step."""
        from planing.results.plots import aucs, style

        return aucs.steps(style.axes_or_new(ax), self._steps())

    def plot_candidates(self, ax: Axes | None = None) -> Axes:
        """What is left after planing each variable of ``each``."""
        from planing.results.plots import aucs, style

        if not (rows := [row for row in self.rows if row.role == "each"]):
            raise InputError("this study has no candidates; name some with each=")
        return aucs.candidates(style.axes_or_new(ax), rows, self._steps()[-1])

    def plot_distribution(self, variable: str, step: int = -1, ax: Axes | None = None) -> Axes:
        """A variable's distribution in each class: Figure 2 of Chang, Cohen and Ostdiek."""
        from planing.results.plots import distributions, planing, style

        row = self._step(step)
        if variable not in row.distributions:
            raise InputError(f"this step has no histogram of {variable!r}; {suggestion(variable, row.distributions)}")
        histogram = row.distributions[variable]
        return distributions.distribution(style.axes_or_new(ax), variable, histogram, planing.stage_title(row))

    def plot_logit(self, step: int = -1, ax: Axes | None = None) -> Axes:
        """The planed linear probe's logit against the variable that it follows most closely: their Figure 3."""
        from planing.results.plots import aucs, style

        if not (row := self._step(step)).logit_density:
            raise InputError(f"step {step} has no such plot; it needs a planed step, and the linear probe")
        return aucs.logit_density(style.axes_or_new(ax), row)

    def plot_roc(self, step: int = -1, ax: Axes | None = None) -> Axes:
        """Each probe's ROC curve."""
        from planing.results.plots import aucs, style

        return aucs.roc(style.axes_or_new(ax), self._step(step), list(self.rows[0].probes))

    def plot_weights(self, step: int = -1, ax: Axes | None = None) -> Axes:
        """The distribution of the planing factor in each class."""
        from planing.results.plots import distributions, style

        row = self._step(step)
        if not row.weight_distribution:
            raise InputError(f"step {step} has no weights; choose a planed step that left some events")
        return distributions.factors(style.axes_or_new(ax), row.weight_distribution, row_title(row))

    def _steps(self) -> list[Row]:
        return [row for row in self.rows if row.role in ("baseline", "planed")]

    def _step(self, step: int) -> Row:
        rows = self._steps()
        require_count("step", step, -len(rows), len(rows) - 1)
        return rows[step]

    def _records(self) -> list[dict[str, Any]]:
        return [
            {
                "role": row.role,
                "variables": ", ".join(row.variables),
                "probe": name,
                **{key: getattr(probe, key) for key in ("auc", "error", "raw_auc", "spread", "bits")},
                "verdict": probe.verdict or row.verdict,
                "limit": probe.limit if probe.verdict else row.limit,
                "closure": row.closure and row.closure.auc,
            }
            for row in self.rows
            for name, probe in row.probes.items()
        ]

    def _document(self) -> Document:
        return plane_document.document(self)

    def _pictures(self) -> list[Picture]:
        from planing.results.plots.planing import pictures

        return list(pictures(self))

    def _input_paths(self) -> list[Path]:
        return [Path(str(self.options.get("model"))), *source_paths(self.sources)]
