"""Masks of truth values, and how one is laid over an array."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from planing.data.columns import Array
from planing.data.containers import as_numpy
from planing.runtime.errors import InputError


def is_mask(item: Any) -> bool:
    """Tokenisers give masks as 0 and 1, which no list of three or more positions would be."""
    if isinstance(item, list | tuple):
        return bool(item) and all(isinstance(each, bool | np.bool_) for each in item)
    if not hasattr(item, "shape") or not len(item.shape):
        return False
    values = as_numpy(item)
    return values.dtype == bool or (
        values.size > 2 and values.dtype.kind in "iuf" and bool(np.isin(values, (0, 1)).all())
    )


def layouts(sizes: Sequence[int], shape: Sequence[int]) -> list[tuple[int, ...]]:
    """The ways in which axes of these sizes can be those of `shape`, each as a shape that broadcasts to it."""
    if len(sizes) == len(shape):
        return [tuple(sizes)] if all(size in (1, whole) for size, whole in zip(sizes, shape, strict=True)) else []
    long = [size for size in sizes if size != 1]
    fitting = (
        axes for axes in itertools.combinations(range(len(shape)), len(long)) if [shape[a] for a in axes] == long
    )
    return [tuple(size if axis in axes else 1 for axis, size in enumerate(shape)) for axes in fitting]


def spread(option: str, mask: Array, shape: Sequence[int]) -> Array | None:
    """A mask with a leading axis of rows, over rows of this shape. None if it does not fit them."""
    found = layouts(mask.shape[1:], shape)
    if len(found) > 1:
        raise InputError(
            f"{option}: a mask with rows of shape {mask.shape[1:]} fits rows of shape {tuple(shape)} in several "
            f"ways; give it every axis, as in {found[0]} or {found[-1]}"
        )
    return np.broadcast_to(mask.reshape(len(mask), *found[0]), (len(mask), *shape)) if found else None
