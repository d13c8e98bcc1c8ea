"""The numeric coding that imputers work on: standardised numbers and one-hot categories."""

from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats, Ints, Mask

_GRID, _LARGEST = 2.0**16, 100


def exact(values: Floats) -> Floats:
    """Round values to a grid on which matrix products have no rounding error.

    Otherwise the last bit of a row's result could depend on the other rows in its batch.
    """
    return np.asarray(np.rint(values.clip(-_LARGEST, _LARGEST) * _GRID) / _GRID)


@dataclass(frozen=True, eq=False)
class Column:
    """The coding of one feature, as a number or as one column for each level."""

    places: Ints  # Its columns.
    levels: Floats | None = None  # The most frequent first, so that it wins a tie.
    centre: float = 0.0
    scale: float | None = None  # None for a number that is left as it is.
    limits: tuple[float, float] = (-np.inf, np.inf)

    def encode(self, values: Floats) -> Floats:
        if self.levels is not None:
            return np.where(np.isnan(values)[:, None], np.nan, values[:, None] == self.levels)
        return (exact((values - self.centre) / self.scale) if self.scale else values)[:, None]

    def decode(self, coded: Floats) -> Floats:
        """Turn coded columns back into values. A category gets the level that scores highest."""
        if self.levels is not None:
            return np.where(np.isnan(coded).any(axis=1), np.nan, self.levels[coded.argmax(axis=1)])
        return np.clip(coded[:, 0] * (self.scale or 1) + self.centre, *self.limits)


@dataclass(frozen=True, eq=False)
class Coding:
    """The coding of all features. A feature that is always missing in training has no column."""

    columns: dict[int, Column]  # By feature.
    is_category: Mask

    @classmethod
    def learn(cls, rows: Floats, is_category: Mask, standardise: bool = True) -> "Coding":
        """Learn the coding from training rows.

        With `standardise`, numbers become z-scores, and a number with two values counts as a
        category.
        """
        columns, width = {}, 0
        for feature in np.flatnonzero(~np.isnan(rows).all(axis=0)).tolist():
            known = rows[~np.isnan(rows[:, feature]), feature]
            values, counts = np.unique(known, return_counts=True)
            if is_category[feature] or (standardise and len(values) <= 2):
                levels = values[np.argsort(-counts, kind="stable")]
                column = Column(width + np.arange(len(levels)), levels)
            elif standardise:
                limits = values[0], values[-1]
                column = Column(np.array([width]), None, known.mean(), known.std(), limits)
            else:
                column = Column(np.array([width]))
            columns[feature], width = column, width + len(column.places)
        return cls(columns, is_category)

    def with_unseen_as_missing(self, rows: Floats) -> Floats:
        """Copy the rows, with unseen categories as missing and never observed features as 0."""
        known = np.zeros(rows.shape)
        for feature, column in self.columns.items():
            known[:, feature] += rows[:, feature]
            if self.is_category[feature]:
                known[(rows[:, [feature]] != column.levels).all(axis=1), feature] = np.nan
        return known

    def standardised(self, rows: Floats) -> Floats:
        """Return the rows free of measurement units: as z-scores, or a level's frequency rank."""
        values = np.zeros(rows.shape)
        for feature, column in self.columns.items():
            coded = column.encode(rows[:, feature])
            values[:, feature] += coded @ np.arange(1, coded.shape[1] + 1)
        return values

    def encode(self, rows: Floats) -> Floats:
        each = (column.encode(rows[:, feature]) for feature, column in self.columns.items())
        return np.hstack([rows[:, :0], *each])
