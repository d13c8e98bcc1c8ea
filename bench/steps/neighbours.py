"""Predict with k-nearest neighbours for several values of k, from one neighbour search."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.neighbors import NearestNeighbors

from bench.arrays import Floats, Ints, digest

_BEYOND = 16  # Further neighbours, to see the end of a tie such as a resampler's copies make.
_ROUNDING = 1e-11  # Of the largest squared norm, with which a distance's error grows.


class NeighbourSearch:
    """Predicts as a uniform `KNeighborsClassifier` would, for its own k or any smaller one."""

    def __init__(self, model: Any, rows: Floats, labels: Ints) -> None:
        self._model, self._rows, self._labels = model, rows, labels
        self._found: dict[str, tuple[Floats, Ints]] = {}

    def predict_proba(self, k: int, rows: Floats) -> Floats:
        """Return each class's share of the k nearest neighbours.

        If equally distant neighbours could change a share, scikit-learn's own model predicts
        instead.
        """
        if k < len(self._rows):
            squares, labels = self._search(rows)
            largest = max(np.square(each).sum(axis=1).max() for each in (rows, self._rows))
            tied = np.abs(squares - squares[:, [k - 1]]) <= _ROUNDING * largest
            mixed = (tied & (labels != labels[:, [k - 1]])).any(axis=1)
            if not (tied[:, k] & (mixed | tied[:, -1])).any():
                classes = np.arange(self._labels.max() + 1)
                return np.asarray((labels[:, :k, None] == classes).sum(axis=1) / k)
        alone = clone(self._model).set_params(n_neighbors=k).fit(self._rows, self._labels)
        return np.asarray(alone.predict_proba(rows))

    def _search(self, rows: Floats) -> tuple[Floats, Ints]:
        """Return the squared distances and the labels of each row's neighbours, nearest first."""
        if (key := digest(rows)) not in self._found:
            count = min(self._model.n_neighbors + _BEYOND, len(self._rows))
            # A tree prunes little until the rows far outnumber the corners of the space.
            algorithm = "brute" if len(self._rows) < 16 << rows.shape[1] else "auto"
            search = NearestNeighbors(n_neighbors=count, algorithm=algorithm).fit(self._rows)
            distances, positions = search.kneighbors(rows)
            self._found[key] = distances**2, self._labels[positions]
        return self._found[key]
