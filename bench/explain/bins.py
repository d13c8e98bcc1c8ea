"""LIME's binning of one feature: the bins, sampling from them, and their conditions as text."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.table import Feature


class Condition(NamedTuple):
    """`low < value <= high`, or `value = low` when both are equal. NaN stands for missing."""

    low: float
    high: float

    def text(self, feature: Feature) -> str:
        name, low, high = feature.name, f"{self.low:z.15g}", f"{self.high:z.15g}"
        if self.low != self.low:
            return f"{name} is missing"
        if self.low == self.high:
            return f"{name} = {feature.levels[int(self.low)] if feature.levels else low}"
        if self.low == -np.inf:
            return f"{name} <= {high}"
        return f"{name} > {low}" if self.high == np.inf else f"{low} < {name} <= {high}"


@dataclass(frozen=True, eq=False)
class Bins:
    """The bins of one feature: a number's quartiles, or a category's levels.

    Missing values have a further bin, which comes last.
    """

    edges: Floats
    is_discrete: bool
    training: Floats
    explained: Floats

    @classmethod
    def of(cls, training: Floats, explained: Floats, is_discrete: bool) -> "Bins":
        known = training[~np.isnan(training)]
        if is_discrete or not len(known):
            levels = np.union1d(known, explained[~np.isnan(explained)])
            return cls(levels, True, training, explained)
        edges = np.unique(np.percentile(known, [25, 50, 75]))
        if edges[0] == known.max() > known.min():  # One bin would hide the feature.
            edges = known[known < edges[0]].max(keepdims=True)
        return cls(edges, False, training, explained)

    def codes(self, values: Floats) -> Ints:
        return np.where(np.isnan(values), len(self.edges) + 1, np.searchsorted(self.edges, values))

    def draw(self, uniform: Floats) -> tuple[Ints, Floats]:
        """Turn uniform random numbers into bins and values, as the lime package does.

        Each bin is as likely as in training. Within a bin, a number is truncated normal.
        """
        from scipy.special import ndtr, ndtri

        codes = self.codes(self.training)
        counts = np.bincount(codes, minlength=len(self.edges) + 2)
        ends, at = np.cumsum(counts), uniform * len(codes)
        drawn = np.searchsorted(ends, at, side="right")
        if self.is_discrete:
            return drawn, np.append(self.edges, [np.nan, np.nan])[drawn]
        sizes = counts.clip(min=1)
        mean = np.bincount(codes, self.training, len(counts)) / sizes
        spread = np.sqrt(
            np.bincount(codes, (self.training - mean[codes]) ** 2, len(counts)) / sizes
        )
        limits = np.array([np.nanmin(self.training), *self.edges, np.nanmax(self.training), np.nan])
        scale = np.where(spread > 0, spread, 1)
        low, high = (ndtr((x - mean) / scale)[drawn] for x in (limits[:-1], limits[1:]))
        within = (ends[drawn] - at) / sizes[drawn]
        normal = ndtri((high - within * (high - low)).clip(1e-15, 1 - 1e-15))
        return drawn, mean[drawn] + spread[drawn] * normal

    def conditions(self) -> list[Condition]:
        """Return the condition that describes each bin."""
        missing = Condition(np.nan, np.nan)
        if self.is_discrete:
            return [*(Condition(level, level) for level in self.edges.tolist()), missing, missing]
        seen = np.concatenate([self.training, self.explained])
        edges = [-np.inf, *(_shortest(edge, seen) for edge in self.edges.tolist()), np.inf]
        return [*map(Condition, edges, edges[1:]), missing]


def _shortest(edge: float, values: Floats) -> float:
    """Round a bin's edge to the fewest digits that keep every value on the same side of it."""
    below, above = values[values <= edge].max(), values[values > edge].min(initial=np.inf)
    rounded = (float(f"{edge:.{digits}g}") for digits in range(3, 18))
    return next(short for short in rounded if below <= short < above)
