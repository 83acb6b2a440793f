"""The result of a planing study, and its stored form."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from planing.data.sample import Note, Source
from planing.results.rows import Row, Sculpting, Yield
from planing.runtime.errors import InputError, first_line, listing
from planing.runtime.files import atomic_write, check_writable

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
EXTENSIONS = (".json", ".txt")


@dataclass(frozen=True, repr=False)
class PlaneResult:
    """What :func:`planing.plane` found. Printing it gives the terminal report.

    Its attributes are the keys of :meth:`to_dict`, which docs/results.md describes.
    """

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

    def to_dict(self) -> dict[str, Any]:
        """The whole result, as strict JSON's types."""
        return {"format": FORMAT, "kind": "plane", **asdict(self)}

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a line for each row of the result and each probe."""
        import pandas as pd

        return pd.DataFrame(
            {
                "role": row.role,
                "variables": ", ".join(row.variables),
                "probe": name,
                **{key: getattr(probe, key) for key in ("auc", "error", "raw_auc", "spread", "bits")},
                "verdict": row.verdict,
                "limit": row.limit,
                "closure": row.closure and row.closure.auc,
            }
            for row in self.rows
            for name, probe in row.probes.items()
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result as ``.json``, which :func:`planing.load` reads, or its report as ``.txt``."""
        path = Path(path)
        check_output(path, [Path(source.name) for source in self.sources])
        content = json.dumps(self.to_dict(), allow_nan=False) if path.suffix.lower() == ".json" else str(self)
        with atomic_write(path) as scratch:
            scratch.write_text(content + "\n", encoding="utf-8")

    def __repr__(self) -> str:
        from planing.results.terminal import as_text

        return as_text(self)


def check_output(path: Path, inputs: list[Path]) -> None:
    check_writable(path, inputs)
    if path.suffix.lower() not in EXTENSIONS:
        raise InputError(f"cannot write a result as {path.name!r}; end the name in one of {listing(EXTENSIONS)}")


def load(path: str | os.PathLike[str]) -> PlaneResult:
    """Read a result that was saved as JSON.

    Examples
    --------
    >>> import planing
    >>> planing.load("no-such-result.json")
    Traceback (most recent call last):
    planing.runtime.errors.InputError: cannot read no-such-result.json: No such file or directory
    """
    from pydantic import TypeAdapter, ValidationError

    try:
        stored = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({first_line(error)}); give a result saved as .json") from None
    if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
        raise InputError(f"{path} is not a planing result; give a file written by --out or save()")
    if stored["format"] != FORMAT or stored.get("kind") != "plane":
        raise InputError(
            f"{path} holds a {stored.get('kind')!r} result in format {stored['format']}, and this release reads "
            f"'plane' in format {FORMAT}; upgrade planing"
        )
    try:
        return TypeAdapter(PlaneResult).validate_python(stored)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise InputError(f"{path} is damaged at {place}: {fault['msg']}; run the study again") from None
