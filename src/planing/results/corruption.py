"""The result of a corruption study. Fields are stored under these names; docs/formats.md describes them."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from planing.data.sample import Note, Source
from planing.results.base import FIGURES, Result, source_paths

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from rich.console import RenderableType


@dataclass(frozen=True)
class CorruptRow:
    role: str
    variables: list[str]
    score: float
    error: float
    drop: float
    drop_error: float
    agreement: float
    unrealistic: float | None = None
    title: str = ""

    @property
    def corrupted(self) -> str:
        """What was corrupted, in words."""
        titles = {"clean": "nothing (clean)", "trivial": "trivial predictor", "keep": f"all but {self.title}"}
        return "everything" if self.role == "keep" and not self.variables else titles.get(self.role, self.title)


@dataclass(frozen=True)
class Confirmation:
    """The minimal set, on rows that its search did not use."""

    confirmed: bool
    tolerance: float
    drop: float
    drop_error: float
    limit: float
    searched_events: int
    held_out_events: int
    enlarged: bool


@dataclass(frozen=True, repr=False)
class CorruptResult(Result):
    """What :func:`planing.corrupt` found. Printing it gives the terminal report.

    Its attributes are the keys of :meth:`to_dict`, which docs/formats.md describes.
    """

    kind: ClassVar[str] = "corrupt"
    extensions: ClassVar[tuple[str, ...]] = (*Result.extensions, *FIGURES)

    metric: str
    higher_is_better: bool
    rows: list[CorruptRow]
    minimal_set: list[str] | None
    confirmation: Confirmation | None
    model: str
    outputs: str
    agreement: str
    classes: list[str]
    inputs: list[str]
    events: int
    warnings: list[Note] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    blocks: dict[str, list[str]] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)
    fingerprint: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    study: dict[str, Any] = field(default_factory=dict)

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a line for each row of the result."""
        import pandas as pd

        return pd.DataFrame(asdict(row) | {"variables": ", ".join(row.variables)} for row in self.rows)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each experiment's score as a bar, against the clean and trivial scores."""
        from matplotlib import pyplot

        from planing.results.charts import corruption_bars, figure_size

        return corruption_bars(self, ax or pyplot.figure(figsize=figure_size([self]), layout="constrained").gca())

    def _report(self) -> "RenderableType":
        from planing.results.corruption_terminal import report

        return report(self)

    def _figure(self) -> "Figure":
        from planing.results.charts import corruption_figure

        return corruption_figure({"": self})

    def _input_paths(self) -> list[Path]:
        return [Path(self.model), *source_paths(self.sources)]
