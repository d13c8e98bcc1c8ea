"""Imputers. They see a category as one column of codes, before it is one-hot encoded."""

from typing import Any, Self

import numpy as np

from bench.arrays import Floats, Mask
from bench.errors import UnusableFit
from bench.steps.coding import Coding


class Median:
    """Imputes a number by its median, a category by its mode, and an empty column by 0.

    A level that the training rows do not have is imputed too.
    """

    def __init__(self, indicators: bool = False) -> None:
        self.indicators = indicators
        self.levels: dict[int, Floats] = {}

    def fit(self, rows: Floats, y: Any, is_category: Mask, can_be_missing: Mask) -> Self:
        self.fills = np.zeros(rows.shape[1])
        for feature in np.flatnonzero(
            can_be_missing | is_category
        ):  # Medians are slow on large tables.
            known = rows[:, feature][~np.isnan(rows[:, feature])]
            if len(known) and is_category[feature]:
                self.fills[feature] = np.bincount(known.astype(int)).argmax()
                self.levels[int(feature)] = np.unique(known)
            elif len(known):
                self.fills[feature] = np.median(known, overwrite_input=True)
        self.indicated = np.flatnonzero(np.isnan(rows).any(axis=0) if self.indicators else ())
        return self

    def transform(self, rows: Floats) -> Floats:
        """Return the imputed rows, followed by any missing-value indicators."""
        missing = np.isnan(rows)
        for feature, levels in self.levels.items():
            missing[:, feature] = (rows[:, [feature]] != levels).all(axis=1)
        filled = np.where(missing, self.fills, rows) if missing.any() else rows
        return np.hstack([filled, missing[:, self.indicated]]) if len(self.indicated) else filled


class OneHot:
    """Wraps an imputer that takes only numbers, so that it can impute categories too.

    A category is passed to it one-hot, and gets the level whose imputed column is largest.
    """

    standardises = False

    def __init__(self, imputer: Any) -> None:
        self.imputer = imputer

    def fit(self, rows: Floats, y: Any, is_category: Mask) -> Self:
        self.coding = Coding.learn(rows, is_category, self.standardises)
        self.imputer.fit(self.coding.encode(rows), y)
        # scikit-learn's `add_indicator`, with one column for each feature.
        flagged = getattr(getattr(self.imputer, "indicator_", None), "features_", ())
        self.indicated = [k for k, c in self.coding.columns.items() if c.places[0] in flagged]
        self.flags = len(flagged)
        return self

    def transform(self, rows: Floats) -> Floats:
        filled = self.coding.with_unseen_as_missing(rows)
        missing, coded = np.isnan(filled), self.coding.encode(filled)
        given, seen = np.asarray(self.imputer.transform(coded.copy()), float), ~np.isnan(coded)
        fits = given.shape == (len(coded), coded.shape[1] + self.flags)
        if not fits or not np.allclose(given[:, : coded.shape[1]][seen], coded[seen]):
            raise UnusableFit(
                "an imputer must keep the columns and the observed values, and only fill in "
                "missing values. Leave scaling and selection to their own axes"
            )
        for feature, column in self.coding.columns.items():
            lacking = missing[:, feature]
            filled[lacking, feature] = column.decode(given[np.ix_(lacking, column.places)])
        return np.hstack([filled, missing[:, self.indicated]])


class Neighbours(OneHot):
    """Imputes a value from the nearest training rows that have it, on standardised numbers."""

    standardises = True

    def __init__(self, n_neighbors: int = 5) -> None:
        from sklearn.impute import KNNImputer

        self.imputer = KNNImputer(n_neighbors=n_neighbors)

    def check_params(self) -> None:
        check_counts(n_neighbors=self.imputer.n_neighbors)


def check_counts(least: int = 1, **params: Any) -> None:
    """Raise a ValueError unless each parameter is a whole number from `least` to 1,000."""
    for name, value in params.items():
        if type(value) is not int or not least <= value <= 1000:
            raise ValueError(f"{name} must be a whole number from {least} to 1,000, not {value!r}")
