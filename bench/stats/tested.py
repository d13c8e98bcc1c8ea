"""Several configs' predictions for the same test rows, and the sums that variances are made of."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.metrics import Sample


@dataclass(frozen=True, eq=False)
class Tested:
    """Several configs' predictions for the rows of one test fold, or of several folds joined.

    For each row, it has the repeat, the position in the table, and the patient or group (`units`).
    """

    __test__ = False

    repeats: Ints
    rows: Ints
    units: Ints
    sample: Sample

    @staticmethod
    def pool(parts: Sequence["Tested"]) -> "Tested":
        """Concatenate the rows and predictions of several test folds."""
        columns = zip(*((part.repeats, part.rows, part.units) for part in parts), strict=True)
        repeats, rows, units = map(np.concatenate, columns)
        return Tested(repeats, rows, units, Sample.pool([part.sample for part in parts]))

    def subset(self, members: Mask) -> "Tested":
        """Return the predictions for a subgroup. `members` marks it among all the table's rows."""
        kept = members[self.rows]
        sample = self.sample.take(kept, None, slice(None))
        return Tested(self.repeats[kept], self.rows[kept], self.units[kept], sample)


def sum_by_unit(values: Floats, units: Ints) -> Floats:
    """Sum the columns of `values` that have the same id in `units`, such as a patient's rows."""
    order = np.argsort(units, kind="stable")
    starts = np.flatnonzero(np.diff(units[order], prepend=-1))
    return np.add.reduceat(values[:, order], starts, axis=1)


def shares_of_defined(values: Floats, weights: Floats | float = 1.0) -> Floats:
    """Return the weights scaled to sum to 1 in each row, with 0 where a value is NaN."""
    defined = np.where(np.isnan(values), 0.0, weights)
    return np.asarray(defined / defined.sum(axis=1, keepdims=True))


def mean_defined(values: Floats, weights: Floats | float = 1.0) -> Floats:
    """Return each row's weighted mean of what is not NaN, and NaN when nothing is."""
    defined = np.where(np.isnan(values), 0.0, weights)
    return np.asarray((np.nan_to_num(values) * defined).sum(axis=1) / defined.sum(axis=1))


def centred(values: Floats) -> Floats:
    """Centre each row, and scale it so that its squares sum to its variance. NaN counts as 0."""
    count = (~np.isnan(values)).sum(axis=1, keepdims=True)
    deviations: Floats = (values - mean_defined(values)[:, None]) / np.sqrt(count - 1)
    return np.nan_to_num(deviations)
