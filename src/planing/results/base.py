"""What every kind of result can do: show itself, and be saved in any format."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from planing.data.formats.opening import locate
from planing.data.sample import Source
from planing.results.document import Document, Picture
from planing.results.render.latex import as_latex
from planing.results.render.markdown import as_markdown
from planing.results.render.spreadsheet import as_csv
from planing.results.render.terminal import as_text
from planing.runtime.errors import InputError, listing, require_choice
from planing.runtime.files import atomic_write, check_writable

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
TEXTS = (".html", ".json", ".txt", ".md", ".tex", ".csv")
FIGURES = (".png", ".pdf", ".svg")


@dataclass(frozen=True, repr=False)
class Result:
    kind: ClassVar[str]
    extensions: ClassVar[tuple[str, ...]] = (*TEXTS, *FIGURES)

    def to_dict(self) -> dict[str, Any]:
        """The whole result, as strict JSON's types."""
        return {"format": FORMAT, "kind": self.kind, **asdict(self)}

    def to_frame(self) -> pd.DataFrame:
        """The main table as a pandas frame, with every digit."""
        import pandas as pd

        return pd.DataFrame(self._records())

    def save(self, path: str | os.PathLike[str], *, figure: str | None = None) -> None:
        """Write the result in the format that the path's extension names.

        Parameters
        ----------
        path : path
            ``.html`` is the whole report, and ``.json`` is what :func:`planing.load` reads. ``.txt`` and ``.md``
            have the report's text, ``.tex`` and ``.csv`` its tables, and ``.pdf``, ``.svg`` and ``.png`` its pictures.
        figure : str, optional
            Only the pictures of this name, such as ``"steps"`` or ``"roc"``.
        """
        path = Path(path)
        self.check_output(path, self._input_paths())
        suffix = path.suffix.lower()
        with atomic_write(path) as scratch:
            if suffix in FIGURES:
                from planing.results.render.figures import write_figures

                write_figures(_chosen_pictures(self._document(), figure), scratch, suffix[1:])
            else:
                scratch.write_text(self._as(suffix) + "\n", encoding="utf-8", errors="backslashreplace")

    @classmethod
    def check_output(cls, path: Path, inputs: Iterable[object]) -> None:
        check_writable(path, inputs)
        if path.suffix.lower() not in cls.extensions:
            raise InputError(
                f"cannot write a result as {path.name!r}; end the name in one of {listing(cls.extensions, 12)}"
            )

    def __repr__(self) -> str:
        return as_text(self._document())

    def _repr_html_(self) -> str:
        from planing.results.render.html import as_html

        return as_html(self._document(), is_whole_page=False)

    def _as(self, suffix: str) -> str:
        if suffix == ".json":
            return json.dumps(self.to_dict(), allow_nan=False)
        if suffix == ".csv":
            return as_csv(self._records())
        if suffix == ".html":
            from planing.results.render.html import as_html

            return as_html(self._document()).strip()
        return {".txt": as_text, ".md": as_markdown, ".tex": as_latex}[suffix](self._document())

    def _document(self) -> Document:
        raise NotImplementedError

    def _records(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    def _input_paths(self) -> list[Path]:
        raise NotImplementedError


def source_paths(sources: Iterable[Source]) -> list[Path]:
    return local_paths(name for source in sources for name in (source.name, *source.friends))


def local_paths(names: Iterable[str]) -> list[Path]:
    return [path for name in names if isinstance(path := locate(name).path, Path)]


def _chosen_pictures(document: Document, name: str | None) -> list[Picture]:
    pictures = list(document.pictures())
    for chapter in document.chapters if name or not pictures else ():
        pictures += [replace(picture, heading=chapter.title) for picture in chapter.pictures()]
    if not pictures:
        raise InputError("this result has no pictures; save it as .html")
    if name is not None:
        require_choice("--figure", name, list(dict.fromkeys(picture.name for picture in pictures)))
    return [picture for picture in pictures if name in (None, picture.name)]
