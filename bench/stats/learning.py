"""One point of the learning curves: each config's scores when trained on a share of the rows."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from bench.decide.results import ConfigResult
from bench.metrics import LATER
from bench.stats.board import BoardStatistics

_NOT_STORED = ("influences", "replicates", "horizon")


def curve_point(
    full: BoardStatistics, share: float, smaller: BoardStatistics, results: Iterable[ConfigResult]
) -> Iterator[dict[str, Any]]:
    """Yield each config's estimates at one share of the training rows, or why it has none.

    `smaller` measures the `results` of training on that share. `full` has the results of training
    on all rows, from which the standard error of the gain is computed.
    """
    board = smaller.partition.board
    size = {"train_share": share, "train_size": np.mean([part.train_size for part in board.parts])}
    for batch in smaller.measure(results):
        complete = [result.name for result in batch.results if result.is_complete]
        for result in batch.results:
            if not result.is_complete:
                failed = {"metric": board.suite.metric, "reason": result.reason}
                yield size | {"config": result.name} | failed
        for metric, columns in batch.estimates.whole.items():
            if LATER in metric:
                continue
            cells = {
                name: np.broadcast_to(values, len(complete)).tolist()
                for name, values in columns.items()
                if name not in _NOT_STORED
            }
            for k, config in enumerate(complete):
                row = size | {"config": config, "metric": metric}
                # Both are tested on the same patients, so their influences are paired.
                if metric == board.suite.metric and config in full.influences:
                    differences = full.influences[config] - columns["influences"][k]
                    row["gain_error"] = float(np.linalg.norm(differences))
                yield row | {name: values[k] for name, values in cells.items()}
