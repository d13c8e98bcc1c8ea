"""Measures a board's configs, a batch at a time to bound memory, and then ranks them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bench.arrays import Floats, digest
from bench.decide.results import ConfigResult, Predictions
from bench.fingerprint import fingerprint
from bench.memo import Memo
from bench.plan.board import Board
from bench.stats.estimates import Columns, Estimator
from bench.stats.standings import Contenders, Standings, preselect, rank
from bench.stats.tested import Partition, Tested
from bench.suite.schema import Suite

ROLES = ("test", "train", "validation")
PREDICTIONS_AT_ONCE = 1_000_000
CONFIGS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Batch:
    """Some of a board's configs, with their statistics."""

    results: list[ConfigResult]
    folds: Floats  # Roles by configs by folds by metrics.
    # Of the complete configs: by site, or None for all folds, and then by metric.
    estimates: dict[int | None, dict[str, Columns]]


class BoardStatistics:
    def __init__(self, board: Board, suite: Suite, memo: Memo) -> None:
        self.partition = Partition(board, suite.clinical.matched_sensitivity)
        self._metric, self._memo = self.partition.metrics[suite.metric], memo
        self._estimator = Estimator(self.partition, self._metric)
        self._keys: list[str] = []
        self._names: list[str] = []  # Of the complete configs.
        self._contenders: list[Contenders] = []

    def measure(self, results: Iterable[ConfigResult]) -> Iterator[Batch]:
        for batch in _batches(results):
            self._keys.append(self._key(batch))
            folds, estimates, contenders = self._memo(self._keys[-1], partial(self._measure, batch))
            self._names += [result.name for result in batch if result.is_complete]
            self._contenders += [contenders] if contenders else []
            yield Batch(batch, folds, estimates)

    def scores(self, results: Iterable[ConfigResult]) -> dict[str, float]:
        """Measure the configs, and return each complete one's estimate of the suite's metric."""
        each = (batch.estimates[None] for batch in self.measure(results) if batch.estimates)
        values = [value for found in each for value in found[self._metric.name]["estimate"]]
        return dict(zip(self._names, values, strict=True))

    def standings(self, development: dict[str, float]) -> Standings:
        """Rank the configs measured so far. `development` has their scores on training rows."""
        if not self._names:
            return Standings([], {}, [])
        compute = partial(rank, self._names, self._contenders, self.partition, self._metric)
        found = self._memo(digest(self._keys, self._names), compute)
        if self.partition.board.design.preselects:
            return preselect(found, development, self._metric)
        return found

    def _key(self, results: Sequence[ConfigResult]) -> str:
        """Return a hash of everything that `_measure` reads."""
        of = self.partition
        pieces: list[Any] = [of.digest, of.test_to_train, of.by_site, of.grouped, of.sensitivity]
        pieces.append([len(result.folds) for result in results])
        for role in ROLES:
            found = [getattr(fold, role) for result in results for fold in result.folds]
            pieces.append([len(each.rows) if each else None for each in found])
            for name in ("rows", "outputs", "predicted") if any(found) else ():
                pieces.append(np.concatenate([getattr(each, name) for each in found if each]))
        return digest(fingerprint("bench.stats"), self._metric.name, *pieces)

    @np.errstate(invalid="ignore", divide="ignore")
    def _measure(
        self, results: Sequence[ConfigResult]
    ) -> tuple[Floats, dict[int | None, dict[str, Columns]], Contenders | None]:
        folds = np.array([self._fold_values(results, role) for role in ROLES])
        complete = [result.is_complete for result in results]
        if not any(complete):
            return folds, {}, None
        parts = []
        for position, part in enumerate(self.partition.board.parts):
            tests = [t for r in results if r.is_complete and (t := r.folds[position].test)]
            units = self.partition.units[part.rows]
            parts.append(Tested(part.repeat, part.rows, units, self.partition.sample(tests)))
        values = dict(zip(self.partition.metrics, folds[0, complete].T, strict=True))
        return folds, *self._estimator.estimate(parts, values)

    def _fold_values(self, results: Sequence[ConfigResult], role: str) -> Floats:
        """Return configs by folds by metrics."""
        parts, each_metric = self.partition.board.parts, self.partition.metrics.values()
        values = np.full((len(results), len(parts), len(each_metric)), np.nan)
        for position in range(len(parts)):
            by_rows: dict[bytes, dict[int, Predictions]] = defaultdict(dict)
            for config, result in enumerate(results):
                if result.folds and (found := getattr(result.folds[position], role)):
                    by_rows[found.rows.tobytes()][config] = found
            for alike in by_rows.values():
                sample = self.partition.sample(list(alike.values()))
                values[list(alike), position] = np.hstack([m.score(sample) for m in each_metric])
        return values


def _batches(results: Iterable[ConfigResult]) -> Iterator[list[ConfigResult]]:
    batch, size = [], 0
    for result in results:
        batch.append(result)
        scored = (getattr(fold, role) for fold in result.folds for role in ROLES)
        size += sum(len(each.rows) for each in scored if each)
        if size >= PREDICTIONS_AT_ONCE or len(batch) == CONFIGS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
