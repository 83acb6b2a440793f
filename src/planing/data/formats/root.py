"""ROOT files: a TTree or an RNTuple. Branches are only ever asked for by name, since uproot evaluates expressions."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import pyarrow as pa
import uproot
from joblib import cpu_count

from planing.data.formats.memory import to_arrow
from planing.data.formats.provenance import KEY
from planing.data.formats.remote import File, Remote, size_of
from planing.data.formats.root_columns import Column, piece_of, tree_columns, typename_of
from planing.data.formats.root_types import coordinate_members, unwrapped
from planing.data.formats.root_vectors import coordinates
from planing.data.tables import Generated, Shape, Table
from planing.runtime.errors import InputError, listing, suggestion

_TREES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
_METADATA = re.compile(
    "Runs|LuminosityBlocks|ParameterSets|Parentage"  # CMS
    r"|MetaData(Hdr\w*)?|POOL(Container|Collection)\w*|##\w+|DataHeader\w*|EventTag"  # ATLAS
)


def open_root(path: File, part: str | None) -> Table:
    # Given the address, uproot asks for many baskets at once.
    if isinstance(path, Remote) and path.has_parts:
        directory = uproot.open({path.address: None}, array_cache=None, **path.options)
    else:
        directory = uproot.open({Path(path): None}, handler=uproot.MemmapSource, array_cache=None)
    if directory.file.fEND > (size := size_of(path)):
        raise InputError(f"{path} is cut short: it has {size:,} of {directory.file.fEND:,} bytes; copy it again")
    trees = [name for name, kind in directory.classnames(cycle=False).items() if kind in _TREES]
    events = [name for name in trees if not _METADATA.fullmatch(name)] or trees
    if not trees:
        raise InputError(f"{path} holds no TTree or RNTuple; give a file of events")
    if part is None and len(events) > 1:
        raise InputError(f"{path} holds several trees: {listing(events, 20)}; choose one, as in {path}:{events[0]}")
    name = events[0] if part is None else part.strip("/")
    if name.partition(";")[0] not in trees:
        raise InputError(f"there is no tree {name!r} in {path}; {suggestion(name, trees)}")
    runs = directory["Runs"] if "Runs" in trees and name != "Runs" else None
    table = RootTable(str(path) if part is None else f"{path}:{part}", directory[name], runs)
    table.provenance = str(directory[KEY]) if KEY in directory else None
    return table


class RootTable(Table):
    written_as = "root"
    is_divisible = True

    def __init__(self, title: str, tree: Any, runs: Any = None) -> None:
        # Geant4 stores the number of rows as a float.
        self.tree, self.runs, self.rows = tree, runs, int(tree.num_entries)
        found = tree_columns(tree)
        super().__init__(title, [column.name for column in found])
        self._columns = {column.name: column for column in found}

    def generated(self) -> Generated | None:
        runs = None if self.runs is None else RootTable(f"the Runs tree of {self.title}", self.runs)
        # Some versions of NanoAOD end these names with an underscore.
        for end in ("", "_"):
            if runs and {f"genEventSumw{end}", f"genEventCount{end}"} <= set(runs.names):
                return Generated(
                    *(float(np.sum(runs.fetch(f"genEvent{key}{end}").to_numpy())) for key in ("Sumw", "Count"))
                )
        return None

    def _shape(self, name: str) -> Shape:
        return piece_of(self._columns[name]).shape

    def _fetch(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        by_source: dict[int, list[Column]] = {}
        for name in names:
            if self._shape(name) == "other":
                raise InputError(f"{name!r} in {self.title} holds C++ objects or lists of lists, which cannot be used")
            by_source.setdefault(id(self._columns[name].source), []).append(self._columns[name])
        # Decompression releases the GIL.
        with ThreadPoolExecutor(cpu_count()) as pool:
            found = {name: cells for each in pool.map(self._read, by_source.values()) for name, cells in each.items()}
        return [found[name] for name in names]

    def _read(self, columns: Sequence[Column]) -> dict[str, pa.ChunkedArray]:
        """Columns of one branch."""
        start, stop, _ = self._span.indices(int(self.tree.num_entries))
        values = _values(columns[0], {"entry_start": start, "entry_stop": stop})
        if len(values) != self.rows:
            raise InputError(
                f"{columns[0].name!r} in {self.title} has {len(values):,} entries of {self.rows:,}; it may be damaged"
            )
        return {column.name: to_arrow(_part(values, column)) for column in columns}


def _values(column: Column, span: dict[str, int]) -> Any:
    """All that its branch holds."""
    source, typename = column.source, typename_of(column.source)
    if not (members := coordinate_members(unwrapped(typename)[1])):
        is_flat = type(getattr(source, "interpretation", None)) is uproot.AsDtype
        return source.array(library="np" if is_flat else "ak", **span)
    entries = source.array(uproot.AsJagged(uproot.AsDtype("u1")), **span)
    is_list = piece_of(column).shape == "list"
    found = coordinates(entries, in_container=is_list and not typename.endswith("]"))
    if found is None or not (is_list or (found[0] == 1).all()):
        raise InputError(f"the vectors of the branch {source.name!r} cannot be decoded; write it fully split")
    vectors = ak.zip({member.rpartition(".")[2]: each.copy() for member, each in zip(members, found[1].T, strict=True)})
    vectors = ak.zip({"fCoordinates": vectors}) if "." in members[0] else vectors
    return ak.unflatten(vectors, found[0]) if is_list else vectors


def _part(values: Any, column: Column) -> Any:
    if column.piece is None:
        return values
    for member in column.piece.members:
        values = values[member]
    if column.piece.cell is None:
        return values
    is_list = column.piece.shape == "list"
    while values.ndim > 2 + is_list:
        values = ak.flatten(values, axis=-1)
    return values[..., column.piece.cell]
