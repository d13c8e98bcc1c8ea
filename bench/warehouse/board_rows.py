"""The rows that record one board's design and statistics."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from bench.metrics import LATER
from bench.stats.board import Batch
from bench.stats.standings import Standings
from bench.stats.tested import Partition

Rows = Iterator[tuple[str, pl.DataFrame]]


def design_rows(of: Partition, board_id: int) -> Rows:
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
        "df": of.folds_df if several else of.units_df,
        "group_df": of.units_df if of.grouped else None,
        "method": of.method,
        "widening": of.widening,
        "method_df": of.df,
        "reach": of.reach,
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
    yield "_folds", folds
    yield "_splits", folds.select("board_id", "repeat", "fold")[of_row].with_columns(row_id=row_ids)


def batch_rows(of: Partition, batch: Batch, ids: dict[str, int], main: str) -> Rows:
    """Yield a batch's statistics. `ids` has the config_ids, and `main` is the suite's metric."""
    parts = of.board.parts
    succeeded = np.zeros(batch.folds.shape[1:], dtype=bool)
    for position, result in enumerate(batch.results):
        succeeded[position, [f for f, fold in enumerate(result.folds) if fold.test]] = True
    succeeded &= [LATER not in name for name in of.by_fold]
    config, part, metric = np.nonzero(succeeded)
    columns = {
        "config_id": np.array([ids[result.name] for result in batch.results])[config],
        "repeat": np.array([each.repeat for each in parts])[part],
        "fold": np.array([each.fold for each in parts])[part],
        "metric": pl.Series(list(of.by_fold)).gather(metric),
        **dict(zip(("test", "train", "held_out"), batch.folds[:, succeeded], strict=True)),
    }
    yield "_fold_metrics", pl.DataFrame(columns)

    complete = [ids[result.name] for result in batch.results if result.is_complete]
    rows = []
    for site, by_metric in batch.estimates.items():
        for name, found in by_metric.items():
            rows.append(found | {"site": site, "metric": name, "is_main": name == main})
            unread = site is not None or LATER in name
            if unread or of.method not in ("patients", "sites"):
                rows[-1]["influences"] = None  # No test reads them.
            if unread:
                rows[-1]["replicates"] = None
    if rows:
        names = dict.fromkeys(name for row in rows for name in row)
        series = {name: _joined([row.get(name) for row in rows], len(complete)) for name in names}
        frame = pl.DataFrame({"config_id": complete * len(rows), **series})
        replicates = pl.col("replicates").list.eval(pl.element().fill_nan(None))
        yield "_estimates", frame.with_columns(replicates)


def _joined(columns: list[Any], configs: int) -> pl.Series:
    """Join columns that are each one value for all configs, or a value or a list for each."""
    if not (lists := [each for each in columns if np.ndim(each) == 2]):
        cells = [cell for each in columns for cell in np.broadcast_to(each, configs).tolist()]
        return pl.Series(cells, strict=False)
    kind = pl.List(pl.Series(lists[0][0]).dtype)
    return pl.concat(pl.Series([None] * configs if c is None else c).cast(kind) for c in columns)


def standings_rows(standings: Standings, ids: dict[str, int]) -> Rows:
    if standings.names:
        config_ids = [ids[name] for name in standings.names]
        yield "_standings", pl.DataFrame({"config_id": config_ids, **standings.columns})
    unranked = [ids[name] for name in {*standings.order} - {*standings.names}]
    yield "_standings", pl.DataFrame({"config_id": unranked}).with_columns(winner=False)
