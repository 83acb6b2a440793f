"""Rows that are one unit because the user, or their file, says so."""

from typing import Any

import numpy as np

from planing.data.bookkeeping import EVENT_GROUP
from planing.data.columns import Array, factorise, is_missing
from planing.data.reading import Reader


def group_codes(reader: Reader, given: Any) -> Array | None:
    """A row in no group has a code of its own."""
    if (values := _groups(reader, given)) is None:
        return None
    codes = factorise(values)[0]
    return np.where(codes < 0, codes.max(initial=0) + np.cumsum(codes < 0), codes)


def group_keys(reader: Reader, given: Any) -> Array | None:
    """A hash, which is the same in every window. It is 0 for the rows of a file that has no groups."""
    import pandas as pd

    values = _groups(reader, given)
    return None if values is None else np.where(is_missing(values), np.uint64(0), pd.util.hash_array(values))


def _groups(reader: Reader, given: Any) -> Array | None:
    if given is not None:
        return reader.role("group", given)
    values = reader.stored(EVENT_GROUP, may_lack=True) if EVENT_GROUP in reader.columns else None
    return None if values is None else values.astype(np.float64)
