"""Imputing and one-hot encoding, learnt from training rows."""

from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Encoder:
    """Columns come out as: numbers in their order, one-hot categories, then any indicators."""

    numbers: Ints
    levels: dict[int, Floats]  # For each category, the levels that get a column.
    fills: Floats | None  # None leaves gaps as they are.
    indicated: Ints

    @classmethod
    def learn(cls, values: Floats, is_category: Mask, may_lack: Mask, imputer: str) -> "Encoder":
        """Medians are slow on large tables, so only features that `may_lack` a value get one."""
        levels = {}
        for feature in np.flatnonzero(is_category):
            column = values[:, feature]
            seen = np.unique(column[~np.isnan(column)])
            levels[int(feature)] = seen[1:] if len(seen) == 2 else seen
        with_gaps = np.flatnonzero(np.isnan(values).any(axis=0))
        return cls(
            numbers=np.flatnonzero(~is_category),
            levels=levels,
            fills=None if imputer == "none" else typical_values(values, is_category, may_lack),
            indicated=with_gaps if imputer == "median_indicator" else with_gaps[:0],
        )

    @property
    def sources(self) -> Ints:
        """The feature that each column comes from."""
        categories = [np.full(len(levels), feature) for feature, levels in self.levels.items()]
        return np.concatenate([self.numbers, *categories, self.indicated]).astype(np.int64)

    def transform(self, values: Floats) -> Floats:
        gaps = np.isnan(values)
        if self.fills is not None and gaps.any():
            values = np.where(gaps, self.fills, values)
        if not self.levels and not len(self.indicated):
            return values
        columns = [values[:, self.numbers]]
        for feature, levels in self.levels.items():
            column = values[:, [feature]]
            columns.append(np.where(np.isnan(column), np.nan, column == levels))
        columns.append(gaps[:, self.indicated].astype(np.float64))
        return np.ascontiguousarray(np.concatenate(columns, axis=1))


def typical_values(values: Floats, is_category: Mask, wanted: Mask) -> Floats:
    """Each number's median and each category's most frequent level; 0 for an empty column."""
    typical = np.zeros(values.shape[1])
    for feature in np.flatnonzero(wanted):
        column = values[:, feature]
        known = column[~np.isnan(column)]
        if len(known) and is_category[feature]:
            typical[feature] = np.bincount(known.astype(int)).argmax()
        elif len(known):
            typical[feature] = np.median(known, overwrite_input=True)
    return typical
