"""Permutation importance: the fall in score when features are shuffled among the test rows."""

from dataclasses import dataclass

import numpy as np

from bench.arrays import Ints
from bench.decide.thresholds import call
from bench.explain.distinct import DistinctRows
from bench.explain.drops import Drop, ReferenceScore
from bench.explain.fold_model import FoldModel
from bench.steps.inputs import Inputs

_ROWS_SHUFFLED = 2000  # For each feature, over all its shuffles.
_FEWEST_SHUFFLES, _MOST_SHUFFLES = 2, 20
_CELLS_AT_ONCE = 4_000_000


def usual_shuffles(rows: int) -> int:
    return min(max(_ROWS_SHUFFLED // rows, _FEWEST_SHUFFLES), _MOST_SHUFFLES)


@dataclass(frozen=True, eq=False)
class PermutationWork:
    model: FoldModel
    metric: str
    units: Ints
    feature_sets: list[tuple[int, ...]]  # The columns of one set are shuffled together.
    shuffles: int

    def __call__(self, inputs: Inputs) -> list[list[Drop]]:
        model, threshold = self.model, self.model.recipe.threshold
        rows, stored = inputs.values[model.rows], model.stored
        predict = model.refit(inputs).predict
        outcome = inputs.outcome[model.rows]
        reference = ReferenceScore(
            self.metric, outcome, self.units, stored, call(stored, threshold)
        )
        random = np.random.default_rng([inputs.seed, *model.rows[:8]])
        orders = np.array([random.permutation(len(rows)) for _ in range(self.shuffles)])
        batches = np.array_split(
            orders, min(len(orders), orders.size * rows.shape[1] // _CELLS_AT_ONCE + 1)
        )

        def drop(columns: tuple[int, ...]) -> Drop:
            distinct, blocks = DistinctRows(predict, rows, stored), []
            for batch in batches:
                shuffled = np.tile(rows, (len(batch), 1))
                shuffled[:, columns] = rows[:, columns][batch.ravel()]
                blocks.append(distinct.of_rows(shuffled))
            variants = np.concatenate(blocks).reshape(self.shuffles, *stored.shape)
            predicted = np.array([call(variant, threshold) for variant in variants])
            feature = rows[:, columns[0]] if len(columns) == 1 else None
            return reference.drop(variants, predicted, feature)

        return [[drop(columns) for columns in self.feature_sets]]
