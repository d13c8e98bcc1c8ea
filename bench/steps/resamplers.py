"""The resampler and the outlier filter for which no library has a suitable class."""

from numbers import Real
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTENC
from sklearn.base import BaseEstimator

from bench.arrays import Floats, Ints


class MixedSmote(BaseEstimator):  # type: ignore[misc]
    """SMOTE-NC for one-hot encoded rows. Synthetic rows get valid categories and binary values."""

    def __init__(
        self, sampling_strategy: Any = "auto", k_neighbors: int = 5, random_state: int | None = None
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.k_neighbors = k_neighbors
        self.random_state = random_state

    def fit_resample(self, rows: Floats, labels: Ints, blocks: list[Ints]) -> tuple[Floats, Ints]:
        """Oversample. `blocks` lists the column positions of each category or number."""
        coded = np.empty((len(rows), len(blocks)))
        patterns: dict[int, Floats] = {}
        for position, block in enumerate(blocks):
            # Reversed, so that one-hot patterns sort as their levels do.
            seen, codes = np.unique(rows[:, block[::-1]], axis=0, return_inverse=True)
            if len(block) > 1 or len(seen) <= 2:
                patterns[position], coded[:, position] = seen[:, ::-1], codes.ravel()
            else:
                coded[:, position] = rows[:, block[0]]
        coded, labels = SMOTENC(list(patterns), **self.get_params()).fit_resample(coded, labels)
        resampled = np.empty((len(coded), rows.shape[1]))
        for position, block in enumerate(blocks):
            column, known = coded[:, position], position in patterns
            values = patterns[position][column.astype(int)] if known else column[:, None]
            resampled[:, block] = values
        return resampled, labels


class QuartileFilter(BaseEstimator):  # type: ignore[misc]
    """Removes rows that lie over `factor` interquartile ranges outside a column's quartiles."""

    def __init__(self, factor: float = 1.5) -> None:
        self.factor = factor

    def check_params(self) -> None:
        if not isinstance(self.factor, Real) or self.factor < 0:
            raise ValueError(f'"factor" must be a number of 0 or more, not {self.factor!r}')

    def fit_resample(self, rows: Floats, labels: Ints) -> tuple[Floats, Ints]:
        low, high = np.nanpercentile(rows, [25, 75], axis=0)
        reach = self.factor * (high - low)
        # A rare answer to a yes/no question is no outlier, and its range is zero.
        outside = ((rows < low - reach) | (rows > high + reach)) & (high > low)
        two_valued = (rows == np.nanmin(rows, axis=0)) | (rows == np.nanmax(rows, axis=0))
        kept = ~outside[:, ~(two_valued | np.isnan(rows)).all(axis=0)].any(axis=1)
        return rows[kept], labels[kept]
