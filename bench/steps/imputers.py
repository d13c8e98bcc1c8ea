"""Imputers. They see a category as one column of codes, before it is one-hot encoded."""

from typing import Any, Self

import numpy as np

from bench.arrays import Floats, Mask


class Median:
    """Fills a number with its median, a category with its mode, and an empty column with 0.

    A category that the training rows lack is filled too.
    """

    def __init__(self, indicators: bool = False) -> None:
        self.indicators = indicators
        self.levels: dict[int, Floats] = {}

    def fit(self, rows: Floats, y: Any, is_category: Mask, may_lack: Mask) -> Self:
        self.fills = np.zeros(rows.shape[1])
        for feature in np.flatnonzero(may_lack | is_category):  # Medians are slow on large tables.
            known = rows[:, feature][~np.isnan(rows[:, feature])]
            if len(known) and is_category[feature]:
                self.fills[feature] = np.bincount(known.astype(int)).argmax()
                self.levels[int(feature)] = np.unique(known)
            elif len(known):
                self.fills[feature] = np.median(known, overwrite_input=True)
        self.indicated = np.flatnonzero(np.isnan(rows).any(axis=0) if self.indicators else ())
        return self

    def transform(self, rows: Floats) -> Floats:
        """Return the filled rows, followed by a column for each of `indicated`."""
        gaps = np.isnan(rows)
        for feature, levels in self.levels.items():
            gaps[:, feature] = (rows[:, [feature]] != levels).all(axis=1)
        filled = np.where(gaps, self.fills, rows) if gaps.any() else rows
        return np.hstack([filled, gaps[:, self.indicated]]) if len(self.indicated) else filled
