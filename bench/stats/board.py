"""Measures a board's configs, a batch at a time to bound memory, and then ranks them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bench.arrays import Floats, digest
from bench.decide.results import ConfigResult, Predictions
from bench.fingerprint import fingerprint
from bench.memo import Memo
from bench.plan.board import Board
from bench.plan.configs import BASELINE
from bench.stats.estimates import Columns, Estimator
from bench.stats.standings import Standings, preselect, rank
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
        self.partition, self._suite, self._memo = Partition(board, suite), suite, memo
        self._metric = self.partition.metrics[suite.metric]
        self._estimator = Estimator(self.partition)
        # A bootstrap predicts its training rows for the optimism, and scores them only if asked.
        unscored = board.design.resamples and not board.design.train_scores
        self._roles = [role for role in ROLES if not (unscored and role == "train")]
        self._keys: list[str] = []
        self._candidate_of: dict[str, object] = {}  # For each complete config.
        self._main: list[Columns] = []  # The suite's metric, for each batch.
        self.influences: dict[str, Floats] = {}  # On that metric, for each complete config.

    def measure(self, results: Iterable[ConfigResult]) -> Iterator[Batch]:
        for batch in _batches(results):
            self._keys.append(self._key(batch))
            # These matrices are small, and on a busy machine threads made them 7 times slower.
            with threadpool_limits(1, "blas"):
                folds, estimates = self._memo(self._keys[-1], partial(self._measure, batch))
            self._main += [estimates[None][self._metric.name]] if estimates else []
            for k, result in enumerate(result for result in batch if result.is_complete):
                self.influences[result.name] = self._main[-1]["influences"][k]
                is_shared = self._metric.ignores_threshold
                self._candidate_of[result.name] = result.risks_from if is_shared else result.name
            yield Batch(batch, folds, estimates)

    def scores(self, results: Iterable[ConfigResult]) -> dict[str, float]:
        """Measure the configs, and return each complete one's estimate of the suite's metric."""
        each = (batch.estimates[None] for batch in self.measure(results) if batch.estimates)
        values = [value for found in each for value in found[self._metric.name]["estimate"]]
        return dict(zip(self._candidate_of, values, strict=True))

    def standings(self, development: dict[str, float]) -> Standings:
        """Rank the configs measured so far. `development` has their scores on training rows."""
        if not self._main:
            return Standings([], {}, [])
        compute = partial(rank, self._candidate_of, self._main, self.partition, self._metric)
        with np.errstate(invalid="ignore", divide="ignore"):
            found = self._memo(digest(self._keys, self._candidate_of), compute)
        if self.partition.board.design.preselects:
            return preselect(found, development, self._metric)
        return found

    def _key(self, results: Sequence[ConfigResult]) -> str:
        """Return a hash of everything that `_measure` reads."""
        of = self.partition
        pieces: list[Any] = [
            of.digest,
            of.test_to_train,
            of.method,
            of.by_site,
            [*of.by_fold],
            self._roles,
            of.grouped,
            of.sensitivity,
        ]
        pieces.append(
            [(len(r.folds), r.name == BASELINE, r.is_fixed, r.has_fixed_risks) for r in results]
        )
        for role in self._roles:
            found = [getattr(fold, role) for result in results for fold in result.folds]
            pieces.append([len(each.rows) if each else None for each in found])
            for name in ("rows", "outputs", "predicted") if any(found) else ():
                pieces.append(np.concatenate([getattr(each, name) for each in found if each]))
        return digest(fingerprint("bench.stats"), self._metric.name, *pieces)

    @np.errstate(invalid="ignore", divide="ignore")
    def _measure(
        self, results: Sequence[ConfigResult]
    ) -> tuple[Floats, dict[int | None, dict[str, Columns]]]:
        of, complete = self.partition, [result.is_complete for result in results]
        folds = np.array([self._fold_values(results, role) for role in ROLES])
        if not any(complete):
            return folds, {}
        parts = []
        for position, part in enumerate(of.board.parts):
            tests = [t for r in results if r.is_complete and (t := r.folds[position].test)]
            repeats = np.full(len(part.rows), part.repeat)
            parts.append(Tested(repeats, part.rows, of.units[part.rows], of.sample(tests)))
        values = dict(zip(of.by_fold, folds[0, complete].transpose(2, 0, 1), strict=True))
        baseline = np.array([result.name == BASELINE for result in results])[complete]
        fixed = np.array([(r.is_fixed, r.has_fixed_risks) for r in results])[complete].T
        found: dict[int | None, dict[str, Columns]] = {}
        found[None] = self._estimator.estimate(parts, values, baseline, fixed)
        for f, site in enumerate(of.board.parts if of.by_site else ()):
            alone = Estimator(Partition(replace(of.board, parts=[site]), self._suite))
            at_site = {name: each[:, [f]] for name, each in values.items()}
            found[site.fold] = alone.estimate([parts[f]], at_site, baseline, fixed)
        return folds, found

    def _fold_values(self, results: Sequence[ConfigResult], role: str) -> Floats:
        """Return configs by folds by metrics."""
        parts, each_metric = self.partition.board.parts, self.partition.by_fold.values()
        values = np.full((len(results), len(parts), len(each_metric)), np.nan)
        for position in range(len(parts)) if role in self._roles else ():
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
