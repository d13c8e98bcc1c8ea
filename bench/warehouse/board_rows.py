"""Builds the warehouse rows for one board, which is a data set under one validation design."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from bench.metrics import CLIP, LATER
from bench.stats import bootstrap
from bench.stats.board import Batch
from bench.stats.estimates import Columns
from bench.stats.horizon import horizon_statuses
from bench.stats.partition import MAX_BOOTSTRAP_PARTS, Partition
from bench.stats.ranking import SIMULATIONS, Ranking

Rows = Iterator[tuple[str, pl.DataFrame]]

_OF_A_SUBGROUP = (
    "estimate", "ci_low", "ci_high", "method", "successes", "trials", "effective_size",
)  # fmt: skip


def design_rows(of: Partition, board_id: int) -> Rows:
    """Yield the table names and rows that record a validation design, its folds and test rows."""
    board, design, parts = of.board, of.board.design, of.board.parts
    several = len(parts) > 1
    summary = {
        "dataset": board.table.name,
        "validation": board.validation,
        "kind": design.kind,
        "folds": of.folds,
        "repeats": of.repeats,
        "test_share": design.test if design.kind in ("holdout", "temporal") else None,
        "validation_share": design.validation,
        "inner_folds": design.inner_folds,
        "grouped": of.grouped,
        "splits_digest": of.digest,
        "test_to_train": of.test_to_train if several else None,
        "df": of.parts_df if several else of.units_df,
        "group_df": of.units_df if of.grouped else None,
        "method": of.method,
        "widening": of.widening,
        "method_df": of.df,
        "reach": of.reach,
        "class_widening": of.class_widening,
        "weighs_parts": of.weighs_parts,
        "pools_scores": False,
        "influence_samples": bootstrap.SAMPLES,
        "bootstrap_samples": bootstrap.SAMPLES_OF_ONE_PART,
        "simulations": SIMULATIONS,
        "max_influence_parts": MAX_BOOTSTRAP_PARTS,
        "clustering": of.clustering if of.grouped else 1.0 if of.by_site else None,
    }
    folds = pl.DataFrame(
        [(p.repeat, p.fold, p.name or None, p.train_size, len(p.rows), p.left_out) for p in parts],
        schema=["repeat", "fold", "fold_name", "train_size", "test_size", "left_out"],
        orient="row",
    )
    of_row = np.repeat(np.arange(len(parts)), folds["test_size"].to_numpy())
    row_ids = board.table.row_ids[np.concatenate([part.rows for part in parts])]
    yield "_boards", pl.DataFrame([summary]).with_columns(board_id=board_id)
    folds = folds.with_columns(board_id=board_id)
    yield "_folds", folds.with_columns(weight=_curve_weights(of))
    yield "_splits", folds.select("board_id", "repeat", "fold")[of_row].with_columns(row_id=row_ids)
    for statuses in horizon_statuses(of):
        frame = pl.DataFrame(statuses, schema_overrides={"subgroup": pl.String})
        yield "_horizon_statuses", frame.with_columns(board_id=board_id)


def _curve_weights(of: Partition) -> Any:
    """Return each fold's weight in the mean AUC, which the mean of the folds' curves takes too."""
    if not of.weighs_parts or "roc_auc" not in of.metrics:
        return 1.0
    outcomes = [of.board.table.outcome[rows] for rows in of.rows]
    samples = [outcome.sample(outcome.perfect[None]) for outcome in outcomes]
    return of.part_weights(of.metrics["roc_auc"], samples)


def batch_rows(of: Partition, batch: Batch, ids: dict[str, int]) -> Rows:
    """Yield the table names and rows that record the scores of a batch of configs.

    `ids` maps each config's name to its config_id.
    """
    yield "_fold_metrics", _fold_metrics(of, batch, ids)
    complete = [ids[result.name] for result in batch.results if result.is_complete]
    if not complete:
        return
    yield "_estimates", _estimates(of, batch, complete)
    if batch.estimates.subgroups:
        yield "_subgroup_estimates", _subgroup_estimates(of, batch, complete)
    if "calibration_intercept" in batch.estimates.whole:
        yield "_calibration_fits", _calibration_fits(batch, complete)


def _fold_metrics(of: Partition, batch: Batch, ids: dict[str, int]) -> pl.DataFrame:
    parts, names = of.board.parts, list(of.fold_metrics)
    succeeded = np.zeros(batch.folds.shape[1:], dtype=bool)
    for position, result in enumerate(batch.results):
        succeeded[position, [f for f, fold in enumerate(result.folds) if fold.test]] = True
    succeeded &= [LATER not in name for name in names]
    config, part, metric = np.nonzero(succeeded)
    columns = {
        "config_id": np.array([ids[result.name] for result in batch.results])[config],
        "repeat": np.array([each.repeat for each in parts])[part],
        "fold": np.array([each.fold for each in parts])[part],
        "metric": pl.Series(names).gather(metric),
        **dict(zip(("test", "train", "held_out"), batch.folds[:, succeeded], strict=True)),
    }
    return pl.DataFrame(columns)


def _estimates(of: Partition, batch: Batch, config_ids: list[int]) -> pl.DataFrame:
    rows = []
    for site, by_metric in [(None, batch.estimates.whole), *batch.estimates.sites.items()]:
        for name, found in by_metric.items():
            rows.append(found | {"site": site, "metric": name, "is_main": name == of.main})
            is_tested = site is None and LATER not in name
            if not (is_tested and of.method in ("patients", "sites")):
                rows[-1]["influences"] = None
                if site is None and name == of.main:
                    rows[-1]["ranking_influences"] = found["influences"]
            if not is_tested:
                rows[-1]["replicates"] = None
    replicates = pl.col("replicates").list.eval(pl.element().fill_nan(None))
    return _frame(rows, config_ids).with_columns(replicates)


def _subgroup_estimates(of: Partition, batch: Batch, config_ids: list[int]) -> pl.DataFrame:
    rows = []
    for subgroup, by_metric in batch.estimates.subgroups.items():
        tests = of.times_tested * of.board.table.subgroups[subgroup]
        positives = tests[of.strata == 1].sum() / of.repeats if "oe_ratio" in by_metric else None
        counts = {"patients": tests.sum() / of.repeats, "positives": positives}
        for name, found in by_metric.items():
            kept = {column: found.get(column) for column in _OF_A_SUBGROUP}
            rows.append({"subgroup": subgroup, "metric": name} | counts | kept)
    return _frame(rows, config_ids)


def _calibration_fits(batch: Batch, config_ids: list[int]) -> pl.DataFrame:
    columns: dict[str, Any] = {"config_id": config_ids}
    for name in ("slope", "intercept"):
        found = batch.estimates.whole[f"calibration_{name}"]
        columns[name] = found["estimate"]
        columns[f"{name}_low"], columns[f"{name}_high"] = found["ci_low"], found["ci_high"]
    risks = (
        np.concatenate([fold.test.outputs[:, 1] for fold in result.folds if fold.test])
        for result in batch.results
        if result.is_complete
    )
    columns["clipped"] = [np.mean(np.minimum(each, 1 - each) < CLIP) for each in risks]
    return pl.DataFrame(columns)


def _frame(rows: list[Columns], config_ids: list[int]) -> pl.DataFrame:
    """Build a data frame in which each item of `rows` becomes one row for each config."""
    names = dict.fromkeys(name for row in rows for name in row)
    series = {name: _joined([row.get(name) for row in rows], len(config_ids)) for name in names}
    return pl.DataFrame({"config_id": config_ids * len(rows), **series})


def _joined(columns: list[Any], configs: int) -> pl.Series:
    """Concatenate the pieces of one column into a series with `configs` cells for each piece.

    A piece is one value that all configs share, a value for each config, or a list for each.
    """
    if not (lists := [each for each in columns if np.ndim(each) == 2]):
        cells = [cell for each in columns for cell in np.broadcast_to(each, configs).tolist()]
        return pl.Series(cells, strict=False)
    kind = pl.List(pl.Series(lists[0][0]).dtype)
    return pl.concat(pl.Series([None] * configs if c is None else c).cast(kind) for c in columns)


def ranking_rows(ranking: Ranking, ids: dict[str, int]) -> Rows:
    """Yield the rows of the table `_standings`, with the rank of each config that completed.

    A config without an estimate gets a row, but no rank.
    """
    if ranking.names:
        config_ids = [ids[name] for name in ranking.names]
        yield "_standings", pl.DataFrame({"config_id": config_ids, **ranking.columns})
    unranked = [ids[name] for name in {*ranking.order} - {*ranking.names}]
    yield "_standings", pl.DataFrame({"config_id": unranked}).with_columns(winner=False)
