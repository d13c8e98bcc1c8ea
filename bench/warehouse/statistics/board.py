"""The statistics of one board, gathered from its configs a batch at a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bench.arrays import Floats, digest
from bench.decide.metrics import LOWER_IS_BETTER, Scorer
from bench.decide.results import Board, ConfigResult, Predictions
from bench.warehouse.statistics.bootstrap import Bootstrap
from bench.warehouse.statistics.estimates import Columns, Spread, estimates, rarest_class_df
from bench.warehouse.statistics.measures import measure, stored_metrics
from bench.warehouse.statistics.standings import SHARED_TRAINING, standings
from bench.warehouse.statistics.tested import Tested, mean_defined, stack, units_of

ROLES = ("test", "train", "validation")


@dataclass(frozen=True, eq=False)
class Contenders:
    """Complete configs on the suite's metric. Each array has a row for each config."""

    estimate: Floats
    folds: Floats
    in_bag: Floats
    out_of_bag: Floats


@dataclass(frozen=True, eq=False)
class Measured:
    folds: Floats  # Roles by configs by folds by metrics.
    # By site, or None for all folds, and then by metric. Only complete configs have them.
    estimates: dict[int | None, dict[str, Columns]]
    contenders: Contenders | None


class BoardStatistics:
    def __init__(self, board: Board, metric: str, sensitivity: float) -> None:
        self.board, self.metric, self.sensitivity = board, metric, sensitivity
        table, parts = board.table, board.parts
        self.metrics = stored_metrics(len(table.classes))
        self.grouped = table.groups is not None
        self.by_site = board.design.kind == "sites"
        self.repeats = len({part.repeat for part in parts})
        self.folds = len(parts) // self.repeats
        self.units = units_of(board)
        ratio = sum(len(part.rows) for part in parts) / sum(part.train_size for part in parts)
        # Repeats reuse the same rows, so they add no more freedom than one partition has.
        partition = self.folds if self.folds > 1 else min(len(parts), max(2, round(1 + 1 / ratio)))
        self.spread = Spread(ratio, partition - 1)
        self.splits_digest = digest(
            table.row_ids, table.labels, table.classes, self.units,
            *(each for part in parts for each in (part.repeat, part.fold, part.rows)),
        )  # fmt: skip

    @property
    def class_df(self) -> int:
        rows = np.concatenate([part.rows for part in self.board.parts[: self.folds]])
        return rarest_class_df(self.board.table.labels[rows], self.units[rows])

    def key(self, results: Sequence[ConfigResult]) -> str:
        """A hash of everything that `measure` reads."""
        pieces: list[Any] = [self.splits_digest, self.spread, self.by_site, self.grouped]
        for role in ROLES:
            found = [getattr(fold, role) for result in results for fold in result.folds]
            pieces.append([len(each.rows) if each else None for each in found])
            for name in ("rows", "probabilities", "predicted") if any(found) else ():
                pieces.append(np.concatenate([getattr(each, name) for each in found if each]))
        return digest(self.metric, self.sensitivity, *pieces)

    @np.errstate(invalid="ignore", divide="ignore")
    def measure(self, results: Sequence[ConfigResult], complete: Sequence[int]) -> Measured:
        folds = np.array([self._fold_values(results, role) for role in ROLES])
        if not complete:
            return Measured(folds, {}, None)
        parts = [self._tested([results[i] for i in complete], f) for f in range(folds.shape[2])]
        values = dict(zip(self.metrics, folds[0, list(complete)].T, strict=True))
        spread = self.spread if self.folds > 1 else None
        # Over all sites, the site is the unit: its patients are alike in ways that others' are not.
        pooled = [replace(p, units=np.full(len(p.rows), f)) for f, p in enumerate(parts)]
        found: dict[int | None, dict[str, Columns]] = {
            None: estimates(parts, values, self.grouped, self._bootstrap, spread)
        }
        if self.by_site:
            across = estimates(pooled, values, True, self._bootstrap, spread)
            found[None] |= {metric: each for metric, each in across.items() if "trials" in each}
            for f, part in enumerate(parts):
                own = Bootstrap(part.rows, self.board.table.labels, self.units, self.sensitivity)
                at_site = {metric: each[f : f + 1] for metric, each in values.items()}
                site = self.board.parts[f].fold
                found[site] = estimates([part], at_site, self.grouped, own, None)
        moves = self._bootstrap.in_and_out_of_bag(parts, self.metric)
        estimate = found[None][self.metric]["estimate"]
        return Measured(folds, found, Contenders(estimate, values[self.metric].T, *moves))

    @np.errstate(invalid="ignore", divide="ignore")
    def standings(self, field: Contenders, baseline: int | None) -> dict[str, Any]:
        sign = -1 if self.metric in LOWER_IS_BETTER else 1
        noise = field.in_bag * (SHARED_TRAINING if len(self.board.parts) > 1 else 1)
        if self.by_site:  # Other sites would have given other leads.
            apart = np.nan_to_num(field.folds - mean_defined(field.folds, axis=1)[:, None])
            draws = np.random.default_rng(0).standard_normal((self.folds, noise.shape[1]))
            noise = noise + SHARED_TRAINING * apart @ draws / np.sqrt(self.folds * (self.folds - 1))
        found = standings(
            sign * field.estimate, sign * field.in_bag, sign * field.out_of_bag, noise, baseline
        )
        low, high = (sign * found[name] for name in ("corrected_low", "corrected_high"))
        return found | {
            "corrected_estimate": sign * found["corrected_estimate"],
            "corrected_low": np.minimum(low, high),
            "corrected_high": np.maximum(low, high),
        }

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        rows = np.unique(np.concatenate([part.rows for part in self.board.parts]))
        return Bootstrap(rows, self.board.table.labels, self.units, self.sensitivity)

    def _tested(self, results: Sequence[ConfigResult], position: int) -> Tested:
        part = self.board.parts[position]
        tests = [test for result in results if (test := result.folds[position].test)]
        labels, units = self.board.table.labels[part.rows], self.units[part.rows]
        return Tested(part.repeat, part.rows, labels, units, *stack(tests))

    def _fold_values(self, results: Sequence[ConfigResult], role: str) -> Floats:
        values = np.full((len(results), len(self.board.parts), len(self.metrics)), np.nan)
        for position in range(len(self.board.parts)):
            by_rows: dict[bytes, dict[int, Predictions]] = defaultdict(dict)
            for config, result in enumerate(results):
                if found := getattr(result.folds[position], role):
                    by_rows[found.rows.tobytes()][config] = found
            for alike in by_rows.values():
                each = list(alike.values())
                scorer = Scorer(self.board.table.labels[each[0].rows], *stack(each))
                scores = [measure(scorer, metric, self.sensitivity) for metric in self.metrics]
                values[list(alike), position] = np.hstack(scores)
        return values
