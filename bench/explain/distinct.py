"""Predict each distinct row once, in large batches."""

from collections.abc import Callable

import numpy as np

from bench.arrays import Floats, Hashes, Ints, hash_cells

Predict = Callable[[Floats], Floats]

_CELLS_PER_BATCH = 1_000_000
_MAX_ROWS_REMEMBERED = 2_000_000


def cell_hashes(values: Floats) -> Hashes:
    """Hash each cell, so that a row's hash is the sum of its cells' hashes.

    A row that mixes the cells of two others can then be looked up without being built.
    """
    salts = np.random.default_rng(0).integers(2**64, size=values.shape[1], dtype=np.uint64)
    return hash_cells(values, salts)


class DistinctRows:
    """A cache of a model's predictions, so that each distinct row is predicted only once."""

    def __init__(self, predict: Predict, known: Floats, outputs: Floats) -> None:
        """Start the cache with the `known` rows and their `outputs`."""
        self._predict = predict
        self._batch = max(1000, _CELLS_PER_BATCH // known.shape[1])
        self._hashes, first = np.unique(cell_hashes(known).sum(axis=1), return_index=True)
        self._outputs = outputs[first]

    def of_rows(self, rows: Floats) -> Floats:
        return self.of_hashes(cell_hashes(rows).sum(axis=1), lambda wanted: rows[wanted])

    def of_hashes(self, hashes: Hashes, build: Callable[[Ints], Floats]) -> Floats:
        """Return the predictions for the rows with these hashes.

        `build` is given the ascending positions of those that are not cached, and returns their
        rows.
        """
        distinct, inverse = np.unique(hashes, return_inverse=True)
        place = np.searchsorted(self._hashes, distinct)
        nearest = place.clip(max=len(self._hashes) - 1)
        found, is_new = self._outputs[nearest], self._hashes[nearest] != distinct
        example = np.empty(len(distinct), dtype=np.int64)
        example[inverse] = np.arange(len(hashes))
        wanted = np.sort(example[is_new])
        for start in range(0, len(wanted), self._batch):
            batch = wanted[start : start + self._batch]
            found[inverse[batch]] = self._predict(build(batch))
        if len(self._hashes) < _MAX_ROWS_REMEMBERED:
            self._hashes = np.insert(self._hashes, place[is_new], distinct[is_new])
            self._outputs = np.insert(self._outputs, place[is_new], found[is_new], 0)
        return np.asarray(found[inverse])
