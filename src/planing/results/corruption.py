"""The result of a corruption study. Fields are stored under these names; docs/formats.md describes them."""

from __future__ import annotations

import functools
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from planing.data.sample import Note, Source
from planing.results.base import Result, source_paths
from planing.results.document import Document, Picture
from planing.stats.verdict import NOTABLY_UNREAL

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
    realistic_drop: float | None = None
    """On the corrupted rows that are like the data, where many are not."""
    realistic_error: float | None = None

    @property
    def rests_on_unreal_rows(self) -> bool:
        """Whether there is a drop, and rows that are unlike the data may have made much of it."""
        if (self.unrealistic or 0) <= NOTABLY_UNREAL or abs(self.drop) <= 2 * self.drop_error:
            return False
        if self.realistic_drop is None or self.realistic_error is None or (self.unrealistic or 0) > 0.25:
            return True
        return abs(self.drop - self.realistic_drop) > max(2 * self.realistic_error, 0.1 * abs(self.drop))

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


@dataclass(frozen=True)
class QuickProbe:
    """The model against a probe that was trained and tested on different parts of the same rows."""

    metric: str
    model: float
    probe: float
    gap_error: float
    passed: bool


@dataclass(frozen=True, repr=False)
class CorruptResult(Result):
    """What :func:`planing.corrupt` found. Printing it gives the terminal report, and a notebook shows the page.

    Its attributes are the keys of :meth:`to_dict`, which docs/formats.md describes.
    """

    kind: ClassVar[str] = "corrupt"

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
    reproduce: str = field(default="", compare=False)
    quick_probe: QuickProbe | None = None

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each experiment's score as a bar, against the clean and trivial scores."""
        from planing.results.plots import corruption, style

        return corruption.bars(style.axes_or_new(ax, (6.5, corruption.bars_height(self))), self)

    def _records(self) -> list[dict[str, Any]]:
        return [asdict(row) | {"variables": ", ".join(row.variables)} for row in self.rows]

    def _document(self) -> Document:
        from planing.results.corruption_document import document

        return document(self)

    def _pictures(self) -> list[Picture]:
        from planing.results.plots.corruption import bars, bars_height

        caption = (
            "The score with each input corrupted. A bar starts at the trivial score, so it is the lead that is left."
        )
        return [Picture("bars", caption, [functools.partial(bars, result=self)], bars_height(self), 7)]

    def _input_paths(self) -> list[Path]:
        return [Path(self.model), *source_paths(self.sources)]
