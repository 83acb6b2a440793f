"""The result of a planing study."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from planing.data.sample import Note, Source
from planing.results.base import Result, source_paths
from planing.results.rows import Row, Sculpting, Yield

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import RenderableType


@dataclass(frozen=True, repr=False)
class PlaneResult(Result):
    """What :func:`planing.plane` found. Printing it gives the terminal report.

    Its attributes are the keys of :meth:`to_dict`, which docs/formats.md describes.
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

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a line for each row of the result and each probe."""
        import pandas as pd

        return pd.DataFrame(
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
        )

    def _report(self) -> "RenderableType":
        from planing.results.terminal import report

        return report(self)

    def _input_paths(self) -> list[Path]:
        return [Path(str(self.options.get("model"))), *source_paths(self.sources)]
