"""Estimate every metric for the configs of one leaderboard, in batches, and then rank them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bench.arrays import Floats, Mask, digest
from bench.decide.results import ConfigResult, Predictions
from bench.fingerprint import fingerprint
from bench.memo import Memo
from bench.metrics import SUBGROUP_METRICS, TIE_BREAKERS, Metric
from bench.plan.board import Board
from bench.plan.configs import BASELINE
from bench.stats.estimates import Columns, ConfigKinds, Estimator
from bench.stats.partition import Partition
from bench.stats.ranking import Ranking, Score, declare, preselect, rank
from bench.stats.tested import Tested
from bench.suite.schema import Suite

ROLES = ("test", "train", "validation")
PREDICTIONS_AT_ONCE = 1_000_000
CONFIGS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Estimates:
    """Estimates for the configs with no failed fold: overall, by site and by subgroup.

    Each innermost dictionary maps a metric's name to its columns.
    """

    whole: dict[str, Columns] = field(default_factory=dict)
    sites: dict[int, dict[str, Columns]] = field(default_factory=dict)  # By the site's fold.
    subgroups: dict[str, dict[str, Columns]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Batch:
    """Some configs' results, with their scores in each fold and their overall estimates."""

    results: list[ConfigResult]
    folds: Floats  # Roles by configs by folds by metrics.
    estimates: Estimates


class BoardStatistics:
    """Measures and ranks the configs of one data set under one validation design.

    Call `measure` with the configs' results, and then `ranking`.
    """

    def __init__(self, board: Board, suite: Suite, memo: Memo, subsets: bool = True) -> None:
        """Set `subsets` to False to skip the separate estimates for each site and subgroup."""
        self.partition, self._memo, self._subsets = Partition(board, suite), memo, subsets
        self._metric = self.partition.metrics[suite.metric]
        self._tie_breaker = TIE_BREAKERS[board.table.outcome.kind]
        # A bootstrap predicts its training rows for the optimism, and scores them only if asked.
        unscored = board.design.resamples and not board.design.train_scores
        self._roles = [role for role in ROLES if not (unscored and role == "train")]
        self._keys: list[str] = []
        self._candidate_of: dict[str, object] = {}  # For each complete config.
        self._main: list[Columns] = []  # The suite's metric, for each batch.
        self._scores: dict[str, Score] = {}
        self.influences: dict[str, Floats] = {}  # On that metric, for each complete config.

    def measure(self, results: Iterable[ConfigResult]) -> Iterator[Batch]:
        """Yield the results in batches, each with its statistics."""
        for batch in _batches(results):
            self._keys.append(self._key(batch))
            # These matrices are small, and on a busy machine threads made them 7 times slower.
            with threadpool_limits(1, "blas"):
                folds, estimates = self._memo(self._keys[-1], partial(self._measure, batch))
            if estimates.whole:
                self._remember([result for result in batch if result.is_complete], estimates.whole)
            yield Batch(batch, folds, estimates)

    def scores(self, results: Iterable[ConfigResult]) -> dict[str, Score]:
        """Return the score and the tie-breaking loss of each config that has no failed fold."""
        for _ in self.measure(results):
            pass
        return self._scores

    def ranking(self, development: Mapping[str, Score]) -> Ranking:
        """Rank the configs measured so far. `development` has their scores on training rows."""
        if not self._main:
            return Ranking([], {}, [])
        arguments = self._candidate_of, self._scores, self._main, self.partition, self._metric
        with np.errstate(invalid="ignore", divide="ignore"):
            found = self._memo(digest(self._keys, self._candidate_of), partial(rank, *arguments))
        board = self.partition.board
        if board.primary and board.primary in found.names:
            return declare(found, board.primary)
        return preselect(found, development, self._metric) if board.preselects else found

    def _remember(self, complete: list[ConfigResult], estimates: dict[str, Columns]) -> None:
        main, tie_breaker = estimates[self._metric.name], estimates[self._tie_breaker]
        self._main.append(main)
        for k, result in enumerate(complete):
            self.influences[result.name] = main["influences"][k]
            self._scores[result.name] = Score(main["estimate"][k], tie_breaker["estimate"][k])
            is_shared = self._metric.ignores_threshold
            self._candidate_of[result.name] = result.risks_from if is_shared else result.name

    @property
    def _subgroups(self) -> Mapping[str, Mask]:
        return self.partition.board.table.subgroups if self._subsets else {}

    def _key(self, results: Sequence[ConfigResult]) -> str:
        """Return a hash of everything that `_measure` reads."""
        of = self.partition
        pieces: list[Any] = [
            of.digest,
            (of.test_to_train, of.method, of.by_site, of.weighs_parts, of.grouped, of.sensitivity),
            (list(of.fold_metrics), of.board.table.outcome.times, self._roles, self._subsets),
            [metric.key for metric in of.board.table.outcome.declared_metrics],
            list(self._subgroups),
            *self._subgroups.values(),
            [(len(r.folds), r.name == BASELINE, r.is_fixed, r.has_fixed_risks) for r in results],
        ]
        for role in self._roles:
            found = [getattr(fold, role) for result in results for fold in result.folds]
            pieces.append([len(each.rows) if each else None for each in found])
            for name in ("rows", "outputs", "predicted") if any(found) else ():
                pieces.append(np.concatenate([getattr(each, name) for each in found if each]))
        return digest(fingerprint("bench.stats"), self._metric.name, *pieces)

    @np.errstate(invalid="ignore", divide="ignore")
    def _measure(self, results: Sequence[ConfigResult]) -> tuple[Floats, Estimates]:
        of, is_complete = self.partition, [result.is_complete for result in results]
        folds = np.array([self._fold_values(results, role) for role in ROLES])
        complete = [result for result in results if result.is_complete]
        if not complete:
            return folds, Estimates()
        parts = []
        for position, part in enumerate(of.board.parts):
            tests = [test for result in complete if (test := result.folds[position].test)]
            repeats = np.full(len(part.rows), part.repeat)
            parts.append(Tested(repeats, part.rows, of.units[part.rows], of.sample(tests)))
        kinds = ConfigKinds(
            baseline=np.array([result.name == BASELINE for result in complete]),
            fixed_classes=np.array([result.is_fixed for result in complete]),
            fixed_risks=np.array([result.has_fixed_risks for result in complete]),
        )
        values = dict(zip(of.fold_metrics, folds[0, is_complete].transpose(2, 0, 1), strict=True))

        def of_subset(members: Mask, metrics: dict[str, Metric]) -> dict[str, Columns]:
            if (subset := of.subset(members, metrics)) is None:
                return {name: {} for name in metrics}
            own = [part.subset(members) for part in parts if members[part.rows].any()]
            return Estimator(subset, own, kinds, {}).estimate()

        sites = of.board.parts if of.by_site and self._subsets else []
        every_row = np.arange(len(of.strata))
        in_subgroups = {
            name: of.metrics[name] for name in SUBGROUP_METRICS[of.board.table.outcome.kind]
        }
        return folds, Estimates(
            Estimator(of, parts, kinds, values).estimate(),
            {site.fold: of_subset(np.isin(every_row, site.rows), of.metrics) for site in sites},
            {name: of_subset(members, in_subgroups) for name, members in self._subgroups.items()},
        )

    def _fold_values(self, results: Sequence[ConfigResult], role: str) -> Floats:
        """Score each config in each fold, and return an array of configs by folds by metrics.

        `role` says which of the fold's rows are scored: "test", "train" or "validation".
        """
        parts, each_metric = self.partition.board.parts, self.partition.fold_metrics.values()
        values = np.full((len(results), len(parts), len(each_metric)), np.nan)
        for position in range(len(parts)) if role in self._roles else ():
            by_rows: dict[bytes, dict[int, Predictions]] = defaultdict(dict)
            for config, result in enumerate(results):
                if result.folds and (found := getattr(result.folds[position], role)):
                    by_rows[found.rows.tobytes()][config] = found
            for alike in by_rows.values():
                sample = self.partition.sample(list(alike.values()))
                values[list(alike), position] = np.hstack([m.score(sample) for m in each_metric])
        if role == "validation":
            unknown = np.array([metric.reads != "ranks" for metric in each_metric])
            for of_config, result in zip(values, results, strict=True):
                if any(fold.validates_ranks for fold in result.folds):
                    of_config[:, unknown] = np.nan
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
