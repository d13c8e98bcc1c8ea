"""Harrell's optimism: how much better a model scores on its bootstrap sample than on all rows."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.arrays import Floats
from bench.decide.results import ConfigResult, FoldResult, Predictions
from bench.metrics import CORRECTED
from bench.stats.partition import Partition

_CELLS_AT_ONCE = 100_000


def optimism(
    of: Partition, results: list[ConfigResult], finals: dict[str, FoldResult]
) -> Iterator[dict[str, Any]]:
    """Yield the apparent score and its bootstrap optimism, for each config and metric.

    `finals` has the configs' fits on all rows. A config without one, or with a failed fit, is
    skipped.
    """
    names = [name for name in of.metrics if name in (*CORRECTED, of.main)]
    for result in results:
        if result.is_complete and (final := finals.get(result.name)) and final.train:
            both = zip(
                _scores(of, [final.train], names)[0], _optimisms(of, result, names), strict=True
            )
            for name, (apparent, excess) in zip(names, both, strict=True):
                found = {"apparent": apparent, "optimism": excess}
                yield {"config": result.name, "metric": name} | found


def _optimisms(of: Partition, result: ConfigResult, names: list[str]) -> Floats:
    """Return each metric's optimism, or NaN if any bootstrap sample lacks the metric."""
    drawn, original = [], []
    for part, fold in zip(of.board.parts, result.folds, strict=True):
        assert fold.train and fold.test
        drawn.append(fold.train.take(np.searchsorted(fold.train.rows, part.outer.train.rows)))
        both = zip(vars(fold.train).values(), vars(fold.test).values(), strict=True)
        original.append(Predictions(*map(np.concatenate, both)))
    return np.asarray((_scores(of, drawn, names) - _scores(of, original, names)).mean(axis=0))


def _scores(of: Partition, each: list[Predictions], names: list[str]) -> Floats:
    """Return each metric for each set of predictions. Sets with equal outcomes are batched."""
    alike: dict[str, dict[int, Predictions]] = defaultdict(dict)
    for position, one in enumerate(each):
        one = one.take(np.lexsort((one.rows, of.strata[one.rows])))
        alike[of.board.table.outcome[one.rows].key][position] = one
    values, step = np.empty((len(each), len(names))), 1 + _CELLS_AT_ONCE // len(of.strata)
    for group in alike.values():
        for first in range(0, len(group), step):
            some = list(group)[first : first + step]
            sample = of.sample([group[position] for position in some])
            values[some] = np.hstack([of.metrics[name].score(sample) for name in names])
    return values
