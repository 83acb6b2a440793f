"""The cross-section of a Les Houches file, from its <init> block or its weights.

The accord (hep-ph/0109068) makes it the mean weight if IDWTUP is ±4, and generators then need not fill in XSECUP.
MadGraph can also write weights that sum to it, or are ±1, and says which in its header.
"""

import math
import re

import numpy as np

from planing.data.columns import Array
from planing.data.formats.lhe_text import Contents, floats, init_numbers
from planing.data.tables import CrossSection

_PLACEHOLDERS = (-1, 0, 1)
_EVENT_NORM = re.compile(rb"^\s*['\"]?(\w+)['\"]?\s*=\s*event_norm\b", re.MULTILINE)
_SAMPLE_SIZES = re.compile(rb"Number of Events\s*:\s*(\d+)"), re.compile(rb"^\s*(\d+)\s*=\s*nevents\b", re.MULTILINE)
_TOTAL = re.compile(rb"""<xsecinfo\s[^>]*?totxsec\s*=\s*['"]([^'"]+)""")
_ROUNDING, _DEVIATIONS = 0.01, 3


def cross_section(contents: Contents) -> CrossSection:
    return CrossSection(_picobarns(contents) if len(contents.events) else 0.0, contents.trials)


def _picobarns(contents: Contents) -> float:
    header, weights, init = contents.header, contents.events[:, 2], init_numbers(contents.header)
    stated, is_weighted = _stated(header, init[10::4]), abs(init[8]) == 4
    convention = found[1].lower() if (found := _EVENT_NORM.search(header)) else None
    are_signs = bool((np.abs(weights) == 1).all())
    if convention in (b"unity", b"unit") or (are_signs and not is_weighted):
        return stated
    if not math.isnan(stated) and (are_signs or not is_weighted or convention == b"sum"):
        return stated

    sums = weights if contents.groups is None else np.bincount(contents.groups - contents.groups[0], weights)
    total = math.fsum(sums)
    mean, error = total / contents.trials, float(np.std(sums)) * math.sqrt(len(sums)) / contents.trials
    # The file may hold only the first events of the sample that its header describes.
    size = next((int(found[1]) for pattern in _SAMPLE_SIZES if (found := pattern.search(header))), 0)
    size = max(size, len(sums))
    if convention == b"sum":
        return total * size / len(sums)
    if math.isnan(stated):
        # Weights that sum to 1 bear out a cross-section of exactly 1 pb.
        return 1.0 if list(init[10::4]) == [1] and len(sums) > 1 and math.isclose(total, 1, rel_tol=1e-4) else mean

    def bear_out(events: int) -> bool:
        return abs(mean * events - stated) <= _DEVIATIONS * error * events + _ROUNDING * abs(stated)

    if bear_out(1):
        return mean if abs(mean) > _DEVIATIONS * error else stated
    if bear_out(len(sums)) or bear_out(size):
        return stated
    # Weights that fall short even in their sum may be some of those that sum to it.
    return math.nan if convention is None and stated > total > 0 else mean


def _stated(header: bytes, processes: Array) -> float:
    """NaN if the file has only placeholders. One of several processes can really have none, or a negative one."""
    if not np.isin(processes, _PLACEHOLDERS).all() and -1 not in processes:
        return float(processes.sum())
    total = float(floats(found[1])[0]) if (found := _TOTAL.search(header)) else 0
    return math.nan if total in _PLACEHOLDERS else total
