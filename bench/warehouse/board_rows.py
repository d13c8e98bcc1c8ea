"""The rows that record one board. Its configs are taken a batch at a time, to bound memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from bench.arrays import digest
from bench.decide.metrics import LOWER_IS_BETTER
from bench.decide.results import Board, ConfigResult
from bench.fingerprint import fingerprint
from bench.memo import Memo
from bench.plan.configs import BASELINE
from bench.suite.schema import Suite
from bench.warehouse.fit_rows import Numbered, fit_rows, is_complete
from bench.warehouse.statistics.board import ROLES, BoardStatistics, Contenders, Measured

Rows = Iterator[tuple[str, pl.DataFrame]]

PREDICTIONS_AT_ONCE = 1_000_000
CONFIGS_AT_ONCE = 256


def board_rows(
    board: Board, board_id: int, results: Iterable[Numbered], suite: Suite, memo: Memo
) -> Rows:
    stats = BoardStatistics(board, suite.metric, suite.clinical.matched_sensitivity)
    for table, frame in _design_rows(stats):
        yield table, frame.with_columns(board_id=board_id)

    keys, contenders = [], []
    names: dict[int, str] = {}  # Of the complete configs.
    for batch in _batches(results):
        yield from fit_rows(board, board_id, batch)
        tried = [(config_id, result) for config_id, result in batch if result.folds]
        if not tried:
            continue
        each = [result for _, result in tried]
        key, complete, measured = _measure(stats, each, memo)
        keys.append(key)
        yield "_fold_metrics", _fold_metrics(stats, tried, measured)
        if measured.contenders:
            names |= {tried[position][0]: each[position].name for position in complete}
            contenders.append(measured.contenders)
            yield "_estimates", _estimates(stats, [tried[i][0] for i in complete], measured)
    if contenders:
        standings = _standings(stats, names, contenders, memo, digest(keys))
        if board.design.preselects:
            standings = _preselected(standings, names, board.development, suite.metric)
        yield "_standings", standings


def main_estimates(
    board: Board, results: Iterable[ConfigResult], suite: Suite, memo: Memo
) -> dict[str, float]:
    """Return each complete config's estimate of the suite's metric."""
    stats, found = BoardStatistics(board, suite.metric, suite.clinical.matched_sensitivity), {}
    for batch in _batches(enumerate(results)):
        each = [result for _, result in batch if result.folds]
        if each and (measured := _measure(stats, each, memo))[2].contenders:
            names = (each[position].name for position in measured[1])
            found |= dict(zip(names, measured[2].contenders.estimate.tolist(), strict=True))
    return found


def _measure(
    stats: BoardStatistics, results: list[ConfigResult], memo: Memo
) -> tuple[str, list[int], Measured]:
    complete = [position for position, result in enumerate(results) if is_complete(result)]
    key = digest(fingerprint("bench.warehouse.statistics"), stats.key(results))
    return key, complete, memo(key, partial(stats.measure, results, complete))


def _preselected(
    standings: pl.DataFrame, names: dict[int, str], development: dict[str, float], metric: str
) -> pl.DataFrame:
    """Make the best config on the development rows the winner. It needs no correction."""
    configs = [names[config_id] for config_id in standings["config_id"]]
    estimates = np.array([development.get(name, np.nan) for name in configs])
    losses = np.nan_to_num(estimates * (1 if metric in LOWER_IS_BETTER else -1), nan=np.inf)
    order = np.lexsort((standings["config_id"], losses.round(9), np.equal(configs, BASELINE)))
    return standings.select(pl.exclude("^corrected_.*$")).with_columns(
        winner=np.arange(len(configs)) == order[0], development_estimate=estimates, preselected=True
    )


def _batches(results: Iterable[Numbered]) -> Iterator[list[Numbered]]:
    batch, size = [], 0
    for numbered in results:
        batch.append(numbered)
        scored = (getattr(fold, role) for fold in numbered[1].folds for role in ROLES)
        size += sum(len(each.rows) for each in scored if each)
        if size >= PREDICTIONS_AT_ONCE or len(batch) == CONFIGS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _design_rows(stats: BoardStatistics) -> Rows:
    board, design, parts = stats.board, stats.board.design, stats.board.parts
    several = len(parts) > 1
    summary = {
        "dataset": board.table.name,
        "validation": board.validation,
        "kind": design.kind,
        "folds": stats.folds,
        "repeats": stats.repeats,
        "test_share": design.test if design.kind in ("holdout", "temporal") else None,
        "validation_share": design.validation,
        "inner_folds": design.inner_folds,
        "grouped": stats.grouped,
        "splits_digest": stats.splits_digest,
        "test_to_train": stats.spread.test_to_train if several else None,
        "df": stats.spread.df if several else stats.class_df,
        "group_df": stats.class_df if stats.grouped else None,
    }
    folds = pl.DataFrame(
        [(p.repeat, p.fold, p.name or None, p.train_size, len(p.rows), p.left_out) for p in parts],
        schema=["repeat", "fold", "fold_name", "train_size", "test_size", "left_out"],
        orient="row",
    )
    of_row = np.repeat(np.arange(len(parts)), folds["test_size"].to_numpy())
    row_ids = board.table.row_ids[np.concatenate([part.rows for part in parts])]
    yield "_boards", pl.DataFrame([summary])
    yield "_folds", folds
    yield "_splits", folds.select("repeat", "fold")[of_row].with_columns(row_id=row_ids)


def _fold_metrics(
    stats: BoardStatistics, tried: Sequence[Numbered], measured: Measured
) -> pl.DataFrame:
    parts = stats.board.parts
    succeeded = np.array([[fold.test is not None for fold in result.folds] for _, result in tried])
    config, part, metric = np.nonzero(np.repeat(succeeded[..., None], len(stats.metrics), axis=2))
    test, train, held_out = measured.folds[:, config, part, metric]
    return pl.DataFrame(
        {
            "config_id": np.array([config_id for config_id, _ in tried])[config],
            "repeat": np.array([each.repeat for each in parts])[part],
            "fold": np.array([each.fold for each in parts])[part],
            "metric": pl.Series(stats.metrics).gather(metric),
            "test": test,
            "train": train,
            "held_out": held_out,
        }
    )


def _estimates(stats: BoardStatistics, config_ids: list[int], measured: Measured) -> pl.DataFrame:
    frames = []
    for site, by_metric in measured.estimates.items():
        for metric, columns in by_metric.items():
            key = {"config_id": config_ids, "site": site, "metric": metric}
            row = key | columns | {"is_main": metric == stats.metric}
            if site is not None:
                del row["replicates"]
            frames.append(pl.DataFrame({name: v for name, v in row.items() if v is not None}))
    replicates = pl.col("replicates").arr.to_list().list.eval(pl.element().fill_nan(None))
    return pl.concat(frames, how="diagonal_relaxed").with_columns(replicates)


def _standings(
    stats: BoardStatistics, names: dict[int, str], batches: list[Contenders], memo: Memo, key: str
) -> pl.DataFrame:
    ranked = ~np.isnan(np.concatenate([batch.estimate for batch in batches]))
    ids = np.array(list(names))
    unranked = pl.DataFrame({"config_id": ids[~ranked], "winner": np.zeros((~ranked).sum(), bool)})
    if not ranked.any():
        return unranked.with_columns(rank=pl.lit(None, pl.Int64))
    baseline = next((i for i, each in enumerate(ids[ranked]) if names[each] == BASELINE), None)

    def compute() -> dict[str, Any]:
        arrays = ([getattr(batch, f.name) for batch in batches] for f in fields(Contenders))
        return stats.standings(Contenders(*(np.concatenate(a)[ranked] for a in arrays)), baseline)

    found = pl.DataFrame({"config_id": ids[ranked], **memo(digest(key, baseline), compute)})
    return pl.concat([found, unranked], how="diagonal_relaxed")
