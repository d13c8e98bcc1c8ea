"""Permutation importance: the fall in score when features are shuffled among the test rows."""

import numpy as np

from bench.arrays import Ints
from bench.decide.thresholds import predicted_classes
from bench.explain.distinct import DistinctRows
from bench.explain.drops import Drop, ReferenceScore
from bench.explain.fold_model import FoldModel
from bench.steps.inputs import Inputs

_Set = tuple[int, ...]  # The positions of some features.

_ROWS_SHUFFLED = 2000  # For each feature, over all its shuffles.
_MIN_SHUFFLES, _MAX_SHUFFLES = 2, 20
_CELLS_AT_ONCE = 4_000_000


def usual_shuffles(rows: int) -> int:
    return min(max(_ROWS_SHUFFLED // rows, _MIN_SHUFFLES), _MAX_SHUFFLES)


def permutation_job(
    model: FoldModel, metric: str, patients: Ints, sets: list[_Set], shuffles: int, inputs: Inputs
) -> list[list[Drop]]:
    """Measure how much the score worsens when each set of columns is shuffled together."""
    rows, stored, threshold = inputs.values[model.rows], model.stored, model.recipe.threshold
    predict, outcome = model.refit(inputs).predict, inputs.outcome[model.rows]
    reference = ReferenceScore(
        metric, outcome, patients, stored, predicted_classes(stored, threshold)
    )
    random = np.random.default_rng([inputs.seed, *model.rows[:8]])
    orders = np.array([random.permutation(len(rows)) for _ in range(shuffles)])
    batches = np.array_split(orders, min(shuffles, shuffles * rows.size // _CELLS_AT_ONCE + 1))

    def drop(columns: _Set) -> Drop:
        distinct, blocks = DistinctRows(predict, rows, stored), []
        for batch in batches:
            shuffled = np.tile(rows, (len(batch), 1))
            shuffled[:, columns] = rows[:, columns][batch.ravel()]
            blocks.append(distinct.of_rows(shuffled))
        variants = np.concatenate(blocks).reshape(shuffles, *stored.shape)
        predicted = np.array([predicted_classes(variant, threshold) for variant in variants])
        return reference.drop(variants, predicted, rows[:, columns])

    return [[drop(columns) for columns in sets]]
