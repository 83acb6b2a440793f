"""Turning features into well-scaled numbers for a linear model or a network. All is learned from training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.special import ndtri

from planing.data.columns import Array
from planing.data.sample import Feature
from planing.probes.problem import Rows
from planing.stats.weights import draw

Style = Literal["linear", "deep", "planed"]
"""`deep` adds the rank of an uneven feature to `linear`, and `planed` adds an indicator for each spike."""

MOST_DISCRETE_VALUES = 128
SPIKE_SHARE = 0.02
_MOST_INDICATORS = 12
_MOST_LEVELS = {"linear": 1000, "deep": 128, "planed": 256}
"""Categories that get an indicator. Scouting and matching deal with the rarer ones."""
_DECILES = np.array([0.02, *np.arange(1, 10) / 10, 0.98])


def _nothing() -> Array:
    return np.empty(0)


@dataclass(frozen=True)
class Coding:
    """One feature's columns: an indicator for each special value, then a scaled value and a rank, if used."""

    special: Array
    """Sorted, with NaN last."""
    scale: float = 0.0
    centre: float = 0.0
    linear_range: float = 0.0
    """Scaled values grow only logarithmically past this, so that an outlier cannot steer the training."""
    knots: Array = field(default_factory=_nothing)
    normal_scores: Array = field(default_factory=_nothing)

    @property
    def width(self) -> int:
        return len(self.special) + (self.scale > 0) + (len(self.knots) > 1)

    def write(self, values: Array, out: Array) -> None:
        """Fill `out`, zeros of shape (width, rows)."""
        position = special_position(values, self.special) if len(self.special) else None
        if position is not None:
            hits = np.flatnonzero(position >= 0)
            out[position[hits], hits] = 1
        if self.scale > 0:
            scaled = np.subtract(values, self.centre, dtype=np.float64)
            scaled /= self.scale
            odd = np.flatnonzero(~(np.abs(scaled) <= self.linear_range))
            if len(odd):
                far = scaled[odd]
                softened = np.sign(far) * (self.linear_range + np.log1p(np.abs(far) - self.linear_range))
                scaled[odd] = np.where(np.isnan(far), 0, softened)
            if position is not None:
                scaled[hits] = 0
            out[len(self.special)] = scaled
        if len(self.knots) > 1:
            out[-1] = np.interp(values, self.knots, self.normal_scores)
            out[-1, np.isnan(values)] = 0


def special_position(values: Array, special: Array) -> Array:
    """Each value's place among the special ones, or -1.

    Small values are compared in single precision, so that a text file matches a binary one, and large ones such as
    run numbers exactly.
    """
    if not len(special):
        return np.full(len(values), -1)
    values, special = (
        np.where(np.abs(x) < 2**16, x.clip(-(2**16), 2**16).astype(np.float32), x.astype(float))
        for x in (values, special)
    )
    position = np.searchsorted(special, values).clip(max=len(special) - 1)
    found = special[position]
    return np.where((found == values) | (np.isnan(found) & np.isnan(values)), position, -1)


def typical_rows(rows: Rows, count: int, rng: np.random.Generator) -> Array:
    """Unweighted rows that follow the weighted distribution."""
    return rows.index[draw(rows.weights, count, rng)]


def fit_codings(features: Sequence[Feature], rows: Rows, style: Style, rng: np.random.Generator) -> list[Coding]:
    typical = typical_rows(rows, min(4096, 2 * len(rows)), rng)
    return [_fit(feature, typical, rows.index, style) for feature in features]


def encoded_width(codings: Sequence[Coding]) -> int:
    return max(sum(coding.width for coding in codings), 1)


def encode(codings: Sequence[Coding], features: Sequence[Feature], rows: Array) -> Array:
    """Shape (columns, rows)."""
    out = np.zeros((encoded_width(codings), len(rows)), np.float32)
    start = 0
    for coding, feature in zip(codings, features, strict=True):
        coding.write(feature.values[rows], out[start : start + coding.width])
        start += coding.width
    return out


def spikes(feature: Feature, typical: Array, rows: Array) -> tuple[Array, bool]:
    """The values that are categories of their own, and whether the feature has no others."""
    values = feature.values[rows]
    distinct, counts = np.unique(values[:200_000], return_counts=True)
    if feature.levels is not None or len(distinct) <= min(MOST_DISCRETE_VALUES, len(values) / 10):
        distinct = np.unique(values)
        if feature.levels is not None or len(distinct) <= MOST_DISCRETE_VALUES:
            return distinct.astype(float), True
    # One heavy event is drawn many times, so a spike must also repeat among the rows themselves.
    drawn, draws = np.unique(feature.values[typical], return_counts=True)
    common = np.intersect1d(drawn[draws >= SPIKE_SHARE * len(typical)], distinct[counts >= 5])
    return np.r_[common, [np.nan] * bool(np.isnan(values).any())].astype(float), False


def _fit(feature: Feature, typical: Array, rows: Array, style: Style) -> Coding:
    if feature.levels is not None:
        return Coding(_commonest(feature.values[rows], _MOST_LEVELS[style]))
    sample = np.sort(feature.values[typical]).astype(np.float64)
    present = int(np.searchsorted(sample, np.nan))
    sample, missing = sample[:present], [np.nan] * (present < len(sample))
    codes = sentinels(sample)
    if style == "planed":
        found = spikes(feature, typical, rows)[0]
        # Many values, as of a multiplicity, are better learned in their order than one by one.
        if len(found) <= _MOST_INDICATORS:
            codes, missing = sorted({*codes, *found[~np.isnan(found)]}), [np.nan] * bool(np.isnan(found).any())
    sample = sample[~np.isin(sample, codes)] if codes else sample
    special = np.array([*codes, *missing])
    if not len(sample):
        return Coding(special)
    centre, scale = _centre_and_scale(sample)
    if not scale:
        # Constant in the draw, but a rare other value can still be all that tells the classes apart.
        scale = float(np.nanmax(np.abs(feature.values[rows] - centre)))
    if style != "linear" and _is_uneven(sample):
        return Coding(special, scale, centre, 4.0, *_normal_scores(sample))
    # A wide range keeps sums and products of inputs, such as an invariant mass, what they are.
    return Coding(special, scale, centre, 30.0)


def _commonest(codes: Array, most: int) -> Array:
    distinct, counts = np.unique(codes, return_counts=True)
    return np.sort(distinct[np.argsort(-counts, kind="stable")[:most]]).astype(float)


def _centre_and_scale(ordered: Array) -> tuple[float, float]:
    """The median, and a scale that is σ for a normal and survives long tails and mostly-zero pixels."""
    centre = ordered[len(ordered) // 2]
    below, above = ordered[: ordered.searchsorted(centre)], ordered[ordered.searchsorted(centre, "right") :]
    distances = np.concatenate([centre - below, above - centre])
    distances.sort()
    return float(centre), float(_quantiles(distances, np.array(0.68))) if len(distances) else 0.0


def _quantiles(ordered: Array, fractions: Array) -> Array:
    """NumPy's own would spend most of a wide table's scaling on checking its arguments."""
    places = fractions * (len(ordered) - 1)
    whole = places.astype(np.intp)
    return np.asarray(ordered[whole] + (ordered.take(whole + 1, mode="clip") - ordered[whole]) * (places - whole))


def sentinels(ordered: Array) -> list[float]:
    """A repeated lowest or highest value, such as -999, that lies far from all the others."""
    if len(ordered) < 3 or (ordered[0] != ordered[2] and ordered[-1] != ordered[-3]):
        return []
    rest = ordered[ordered.searchsorted(ordered[0], "right") : ordered.searchsorted(ordered[-1])]
    if np.count_nonzero(rest[1:] != rest[:-1]) < 2:
        return []
    gap = 3 * _centre_and_scale(rest)[1]
    ends = ((ordered[0], ordered[2], rest[0]), (ordered[-1], ordered[-3], rest[-1]))
    return [float(end) for end, third, inner in ends if end == third and abs(end - inner) > gap]


def _is_uneven(ordered: Array) -> bool:
    """Whether a long tail or a narrow peak squeezes some deciles so that a network could not resolve them."""
    gaps = np.diff(_quantiles(ordered, _DECILES))
    gaps = gaps[gaps > 0]
    return len(gaps) > 2 and gaps.max() > 25 * gaps.min()


def _normal_scores(ordered: Array) -> tuple[Array, Array]:
    """Knots of the map from a value to its rank, as a standard normal."""
    distinct, counts = np.unique(ordered, return_counts=True)
    if len(distinct) < 2:
        return _nothing(), _nothing()
    # A spike gets no more of the range than a bin would, which leaves the resolution to the rest.
    counts = np.minimum(counts, SPIKE_SHARE * len(ordered))
    scores = ndtri((np.cumsum(counts) - counts / 2) / counts.sum())
    kept = np.unique(np.searchsorted(scores, np.linspace(scores[0], scores[-1], 64)).clip(max=len(scores) - 1))
    return distinct[kept], scores[kept]
