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
from planing.data.tables import Generated, Shape, Table
from planing.runtime.errors import InputError, listing, suggestion

_TREES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
_METADATA = {"Runs", "LuminosityBlocks", "MetaData", "ParameterSets", "Parentage"}
_VALUE = r"(std::)?(u?int\d+_t|float|double|bool|char\*|string|Float16_t|Double32_t|ROOT::RNTupleCardinality<.*>)"
_LIST = rf"{_VALUE}\[\d*\]|(std::vector|ROOT::VecOps::RVec|ROOT::RVec)<{_VALUE}>|std::array<{_VALUE}, ?\d+>"


def open_root(path: File, part: str | None) -> Table:
    # Given the address, uproot asks for many baskets at once.
    if isinstance(path, Remote) and path.has_parts:
        directory = uproot.open({path.address: None}, array_cache=None, **path.options)
    else:
        directory = uproot.open({Path(path): None}, handler=uproot.MemmapSource, array_cache=None)
    if directory.file.fEND > (size := size_of(path)):
        raise InputError(f"{path} is cut short: it has {size:,} of {directory.file.fEND:,} bytes; copy it again")
    trees = [name for name, kind in directory.classnames(cycle=False).items() if kind in _TREES]
    events = [name for name in trees if name not in _METADATA] or trees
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
        self.tree, self.runs, self.rows = tree, runs, tree.num_entries
        self.is_rntuple = not hasattr(tree, "branches")
        found = list(_fields(tree, ()) if self.is_rntuple else _branches(tree))
        super().__init__(title, [name for name, _ in found])
        self._members = dict(found)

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
        member, _, depth = self._members[name]
        try:
            kind = re.sub(r"^std::optional<(.*)>$", r"\1", member.typename)
        except Exception:
            return "other"  # A class that uproot cannot describe must not stop the other branches being read.
        lists = depth + (0 if re.fullmatch(_VALUE, kind) else 1 if re.fullmatch(_LIST, kind) else 2)
        return "plain" if not lists else "list" if lists == 1 else "other"

    def _fetch(self, names: Sequence[str]) -> list[pa.ChunkedArray]:
        for name in names:
            if self._shape(name) == "other":
                raise InputError(f"{name!r} in {self.title} holds C++ objects or lists of lists, which cannot be used")
        # Decompression releases the GIL.
        with ThreadPoolExecutor(cpu_count()) as pool:
            return list(pool.map(self._read, names))

    def _read(self, name: str) -> pa.ChunkedArray:
        member, leaf, _ = self._members[name]
        is_flat = not self.is_rntuple and isinstance(member.interpretation, uproot.AsDtype)
        values = member.array(
            entry_start=self._span.start, entry_stop=self._span.stop, library="np" if is_flat else "ak"
        )
        if len(values) != self.rows:
            raise InputError(
                f"{name!r} in {self.title} has {len(values):,} entries of {self.rows:,}; it may be damaged"
            )
        return to_arrow(values if leaf is None else values[leaf])


def _branches(tree: Any) -> Any:
    """Each column's name, with its branch, its leaf if the branch has several, and how many lists it is inside."""
    for branch in tree.itervalues():
        leaves = branch.member("fLeaves") if branch.classname == "TBranch" else ()
        if len(leaves) > 1:
            for leaf in leaves:
                yield f"{branch.name}_{leaf.member('fName')}", (_Leaf(branch), leaf.member("fName"), 0)
        elif not branch.branches:
            yield branch.name, (branch, None, 0)


class _Leaf:
    """One of several numbers that a branch holds side by side."""

    typename = "double"

    def __init__(self, branch: Any) -> None:
        self.array, self.interpretation = branch.array, branch.interpretation


def _fields(owner: Any, path: tuple[str, ...], depth: int = 0) -> Any:
    """The fields of anonymous collections, such as `_collection0`, are there again under their own names."""
    for field in owner.fields:
        if not field.name.startswith("_collection"):
            yield from _field(field, (*path, field.name), depth)


def _field(field: Any, path: tuple[str, ...], depth: int) -> Any:
    members = field.keys(recursive=False)
    if not members:
        yield "_".join(path), (field, None, depth)
        return
    is_list = not isinstance(field.to_akform()[0].contents[0], ak.forms.RecordForm)
    for name in members:
        yield from _field(field[name], (*path, name), depth + is_list)
