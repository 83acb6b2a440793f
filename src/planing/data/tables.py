"""One file, frame or array, as named columns that are read when they are asked for."""

import copy
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from planing.data.aliases import without_store
from planing.data.bookkeeping import standard_weights
from planing.data.columns import Array, from_arrow, holds_text, is_list, is_plain
from planing.data.jagged import Jagged, from_lists
from planing.data.numerals import unit_of
from planing.data.sample import Note
from planing.runtime.addresses import has_address, without_secrets
from planing.runtime.errors import InputError, TransferError, first_line, suggestion

MAX_COLUMNS = 20_000

Shape = Literal["plain", "list", "other"]
"""One number or word a row; a list of them; or something that cannot be used."""


@dataclass(frozen=True)
class Generated:
    """What a file says of all the events that were generated, before any were cut."""

    total_weight: float
    events: float


@dataclass(frozen=True)
class CrossSection:
    picobarns: float
    """NaN if the format should give one, and this file does not."""
    trials: float
    """How much it counts among the files of one process."""


class Table:
    native: Any = None
    """The frame, dict or array itself, which a trained model may want to be given in that form."""
    passed_over: Mapping[str, str] = {}
    """Columns that are not inputs by default, and why."""
    notes: Sequence[Note] = ()
    """On what was found when it was opened."""
    own_weight: str | None = None
    """The column that the format defines as the event's weight."""
    cross_section: CrossSection | None = None
    provenance: str | None = None
    """What `formats.provenance` stored beside it."""
    momenta: Sequence[str] = ()
    """The prefixes of the columns that the format marks as a momentum's."""
    written_as = "parquet"
    is_divisible = False
    """Whether `_fetch` keeps to `_span`, at a cost that the span sets."""
    _span = slice(None)
    first_row = 0

    def __init__(self, title: str, names: Sequence[str]) -> None:
        if len(names) > MAX_COLUMNS:
            raise InputError(
                f"{title} has {len(names):,} columns and the limit is {MAX_COLUMNS:,}; "
                "events go in rows, so the table may need transposing"
            )
        self.title, self.names = title, list(names)
        self._stored_names = {name: name for name in names}
        self._repeated = {name for name, count in Counter(names).items() if count > 1}
        self.friends: list[str] = []
        """Their titles."""
        self.units: dict[str, str | None] = {}
        """Of the numbers that have been read from text, as `numerals.unit_of` gives them."""
        self._loaded: dict[str, pa.ChunkedArray] = {}

    @cached_property
    def rows(self) -> int:
        with reading(self.title):
            return self._count_rows()

    @property
    def rough_rows(self) -> int:
        """For a format whose rows are slow to count."""
        return self.rows

    @property
    def default_weight(self) -> str | None:
        """The format's own weight, or else what experiments use for the generator's."""
        plain = (name for name in standard_weights(self.names) if self.shape(name) == "plain")
        lists = (name for name in standard_weights(self.names, in_lists=True) if self.shape(name) == "list")
        listed = (f"{without_store(name)}[0]" for name in lists)
        return self.own_weight or next(plain, None) or next(listed, None)

    def shape(self, name: str) -> Shape:
        with reading(f"column {name!r} of {self.title}"):
            return self._shape(self._stored_names[name])

    def preload(self, names: Iterable[str]) -> None:
        """Read columns that will be asked for. Most formats give several at once much faster than one by one."""
        wanted = [name for name in dict.fromkeys(names) if name not in self._loaded and name not in self._repeated]
        wanted = [name for name in wanted if self.shape(name) != "other"]
        if wanted:
            with reading(self.title):
                self._loaded |= zip(wanted, self._fetch([self._stored_names[name] for name in wanted]), strict=True)

    def fetch(self, name: str) -> pa.ChunkedArray:
        """A column as it is stored."""
        if name not in self._stored_names:
            raise InputError(f"no column {name!r} in {self.title}; {suggestion(name, self.names)}")
        if name in self._repeated:
            raise InputError(f"{self.title} has two columns named {name!r}; rename one of them")
        if name in self._loaded:
            return self._loaded.pop(name)
        with reading(f"column {name!r} of {self.title}"):
            return self._fetch([self._stored_names[name]])[0]

    def read(self, name: str, *, categorical: bool = False) -> Array | Jagged:
        column, title = self.fetch(name), f"column {name!r} of {self.title}"
        with reading(title):
            values = self._converted(column, title, categorical=categorical)
            if holds_text(column.type) and isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
                self.units[name] = unit_of(column)
        return values

    def rename(self, names: Mapping[str, str]) -> None:
        self.names = [names.get(name, name) for name in self.names]
        self._stored_names = {names.get(name, name): stored for name, stored in self._stored_names.items()}

    def allow(self, names: Iterable[str]) -> None:
        """Take on those of other tables' columns whose absence here only means that they are missing."""

    def row_labels(self) -> dict[str, Array]:
        """The levels of a frame's index, which are no columns but may number its events."""
        return {}

    def generated(self) -> Generated | None:
        return None

    def block_of(self, row: int) -> int:
        """Windows that begin in one block are cheap only when one reader takes them in turn."""
        return row

    def window(self, start: int, stop: int) -> Table:
        """Only these rows, if it is divisible, and with nothing read ahead."""
        if (start, stop) == (0, self.rows):
            return self
        assert self.is_divisible
        part = copy.copy(self)
        part.rows, part._span, part._loaded, part.native = stop - start, slice(start, stop), {}, None
        part.first_row = start
        return part

    def fetch_all(self, names: Sequence[str]) -> dict[str, pa.ChunkedArray]:
        self.preload(names)
        return {name: self.fetch(name) for name in names}

    def copied(self) -> list[str]:
        """The columns that hold all that the table does."""
        return self.names

    def whole(self, file_format: str) -> dict[str, pa.ChunkedArray]:
        """Every column, for writing again in a format."""
        return {self._stored_names[name]: cells for name, cells in self.fetch_all(self.copied()).items()}

    def _count_rows(self) -> int:
        raise NotImplementedError

    def _shape(self, name: str) -> Shape:
        return "plain"

    def _fetch(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        raise NotImplementedError

    def _converted(self, column: pa.ChunkedArray, title: str, *, categorical: bool) -> Array | Jagged:
        return from_lists(column, title) if is_list(column.type) else from_arrow(column, title, categorical=categorical)


def shape_of(kind: pa.DataType) -> Shape:
    return "plain" if is_plain(kind) else "list" if is_list(kind) and is_plain(kind.value_type) else "other"


@contextmanager
def reading(title: str) -> Iterator[None]:
    """A damaged file can make its library raise almost anything."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        if has_address(title):
            raise _failed_transfer(title, error) from None
        remedy = "" if isinstance(error, PermissionError | pa.ArrowTypeError) else "; it may be damaged or cut short"
        raise InputError(f"cannot read {title}: {first_line(error).rstrip('.')}{remedy}") from None


def _failed_transfer(title: str, error: Exception) -> TransferError:
    # fsspec calls every refusal a missing file, and keeps the true cause behind it.
    cause = error.__cause__ if isinstance(error, FileNotFoundError) and error.__cause__ else error
    words = "no such file" if isinstance(cause, FileNotFoundError) else re.sub(", url=.*", "", first_line(cause))
    return TransferError(
        f"cannot read {title}: {without_secrets(words).rstrip('.')}; check the address, your access and the "
        "connection, and try again"
    )
