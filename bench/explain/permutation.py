"""Permutation importance: the fall in score when features are shuffled among the test rows."""

from dataclasses import dataclass

import numpy as np

from bench.arrays import Ints
from bench.decide.thresholds import call
from bench.explain.distinct import DistinctRows
from bench.explain.drops import Drop, Yardstick
from bench.explain.subject import Subject
from bench.steps.inputs import Inputs

_ROWS_SHUFFLED = 2000  # For each feature, over all its shuffles.
_FEWEST_SHUFFLES, _MOST_SHUFFLES = 2, 20
_CELLS_AT_ONCE = 4_000_000


def usual_shuffles(rows: int) -> int:
    return min(max(_ROWS_SHUFFLED // rows, _FEWEST_SHUFFLES), _MOST_SHUFFLES)


@dataclass(frozen=True, eq=False)
class PermutationWork:
    subject: Subject
    metric: str
    units: Ints
    targets: list[tuple[int, ...]]  # The columns of one target are shuffled together.
    shuffles: int

    def __call__(self, inputs: Inputs) -> list[list[Drop]]:
        subject, threshold = self.subject, self.subject.recipe.threshold
        rows, stored = inputs.values[subject.rows], subject.stored
        predict = subject.refit(inputs).predict
        labels = inputs.outcome.y[subject.rows]
        yardstick = Yardstick(self.metric, labels, self.units, stored, call(stored, threshold))
        random = np.random.default_rng([inputs.seed, *subject.rows[:8]])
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
            return yardstick.drop(variants, predicted, feature)

        return [[drop(columns) for columns in self.targets]]
