"""Each tested row's status at the first horizon, with its weight, for the views to read."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints
from bench.metrics.censoring import Censoring
from bench.stats.partition import Partition


def horizon_statuses(of: Partition) -> Iterator[dict[str, Any]]:
    """Yield whether each tested row had the event by the first horizon, with its weights.

    There is one set of columns for all rows and one for each subgroup, and none unless the outcome
    is a time to event. A row has one inverse probability of censoring weight (IPCW) among all those
    rows, which the pooled metrics use, and another within its fold, which the means over folds use.
    """
    table, parts = of.board.table, of.board.parts
    if not table.outcome.times:
        return
    horizon, sampling_weights = table.outcome.times[0], table.outcome.shares

    def censoring(rows: Ints) -> Censoring:
        return Censoring(table.outcome.y[rows], sampling_weights[rows, None])

    def ipcw(rows: Ints, curve: Censoring) -> Floats:
        return (curve.weights(horizon) * curve.reaches(horizon))[:, 0] / sampling_weights[rows]

    everyone = np.ones(len(table.outcome), dtype=bool)
    for subgroup, members in [(None, everyone), *table.subgroups.items()]:
        of_parts = [part.rows[members[part.rows]] for part in parts]
        if len(rows := np.concatenate(of_parts)):
            curve = censoring(rows)
            in_folds = [ipcw(each, censoring(each)) for each in of_parts if len(each)]
            yield {
                "subgroup": subgroup,
                "repeat": np.repeat([part.repeat for part in parts], list(map(len, of_parts))),
                "row_id": table.row_ids[rows],
                "event": curve.happened(horizon),
                "ipcw": ipcw(rows, curve),
                "fold_ipcw": np.concatenate(in_folds),
            }
