"""HDF5 files: plain datasets, or a frame that pandas stored."""

from typing import Any

from planing.data.formats.arrays import chosen_arrays
from planing.data.formats.pandas_store import StoredFrame
from planing.data.formats.remote import File, in_parts
from planing.data.tables import Table
from planing.runtime.errors import InputError, listing, suggestion
from planing.runtime.extras import require


def open_hdf5(path: File, part: str | None) -> Table:
    h5py = require("h5py", "hdf5", path)
    require("hdf5plugin", "hdf5", path)  # Importing it teaches h5py the compression that pandas and detectors use.
    # Shared file systems often cannot lock.
    file = h5py.File(in_parts(path), "r", locking=False)
    items: dict[str, Any] = {}
    file.visit_links(lambda name: items.update({name: item}) if (item := _linked(h5py, file, name)) else None)
    frames = [name for name, item in items.items() if "pandas_type" in item.attrs and "/meta/" not in name]
    datasets = {
        name: item
        for name, item in items.items()
        if isinstance(item, h5py.Dataset) and item.shape and not any(name.startswith(f"{frame}/") for frame in frames)
    }
    groups = list(dict.fromkeys(name.rpartition("/")[0] for name in datasets))
    chosen = None if part is None else part.strip("/")
    if chosen is None:
        if len(frames) + len(groups) > 1 and (frames or _have_the_same_members(datasets)):
            choices = [*frames, *filter(None, groups)]
            raise InputError(
                f"{path} holds several tables: {listing(choices, 20)}; choose one, as in {path}:{choices[0]}"
            )
        chosen = frames[0] if frames else groups[0] if len(groups) == 1 else ""
    title = str(path) if part is None else f"{path}:{part}"
    if chosen in frames:
        return StoredFrame(title, items[chosen])
    if chosen and chosen not in items and "," not in chosen:
        raise InputError(
            f"there is no {chosen!r} in {path}; {suggestion(chosen, [*frames, *filter(None, groups), *datasets])}"
        )
    if chosen in datasets or "," in chosen:
        return chosen_arrays(str(path), datasets, chosen)
    start = f"{chosen}/".lstrip("/")
    members = {
        name.removeprefix(start).replace("/", "_"): item for name, item in datasets.items() if name.startswith(start)
    }
    return chosen_arrays(title, members, None)


def _linked(h5py: Any, file: Any, name: str) -> Any:
    """A link to another file is not followed."""
    return None if isinstance(file.get(name, getlink=True), h5py.ExternalLink) else file.get(name)


def _have_the_same_members(datasets: dict[str, Any]) -> bool:
    """Groups such as `train` and `test` are tables. Groups such as `jets` and `muons` are parts of one."""
    members: dict[str, set[str]] = {}
    for name in datasets:
        group, _, member = name.rpartition("/")
        members.setdefault(group, set()).add(member)
    return len({frozenset(names) for names in members.values()}) < len(members)
