"""One-hot encoding, learnt from training rows."""

from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Encoder:
    """One-hot encodes the categories.

    Numbers come first in the output, then the categories, and then any missing-value indicators.
    """

    numbers: Ints
    levels: dict[int, Floats]  # For each category, the levels that get a column.

    @classmethod
    def learn(cls, values: Floats, is_category: Mask) -> "Encoder":
        levels = {}
        for feature in np.flatnonzero(is_category):
            column = values[:, feature]
            seen = np.unique(column[~np.isnan(column)])
            levels[int(feature)] = seen[1:] if len(seen) == 2 else seen
        return cls(np.flatnonzero(~is_category), levels)

    @property
    def sources(self) -> Ints:
        """Return the feature that each number and each one-hot column comes from."""
        categories = [np.full(len(levels), feature) for feature, levels in self.levels.items()]
        return np.concatenate([self.numbers, *categories]).astype(np.int64)

    def transform(self, values: Floats) -> Floats:
        if not self.levels:
            return values
        columns = [values[:, self.numbers]]
        for feature, levels in self.levels.items():
            column = values[:, [feature]]
            columns.append(np.where(np.isnan(column), np.nan, column == levels))
        return np.hstack([*columns, values[:, len(self.numbers) + len(self.levels) :]])
