"""The rows that record what each config did in each fold."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from bench.decide.conformal import PredictionLimits
from bench.decide.results import ConfigResult, MemberResult, Predictions
from bench.plan.board import Board

Numbered = tuple[int, ConfigResult]

_FOLD = {"config_id": pl.Int32, "repeat": pl.Int32, "fold": pl.Int32}
_MEMBER = _FOLD | {"member": pl.String}
_COLUMNS: dict[str, dict[str, Any]] = {
    "_fits": _FOLD | {"chosen_threshold": pl.Float64, "reason": pl.String},
    "_sigmoids": _FOLD | {"output": pl.String, "intercept": pl.Float64, "slope": pl.Float64},
    "_timings": _FOLD | {"stage": pl.String, "seconds": pl.Float64},
    "_parameters": _MEMBER | {"parameter": pl.String, "value": pl.String, "tuned": pl.Boolean},
    "_candidates": _MEMBER | {
        "candidate": pl.Int32, "params": pl.String, "inner_score": pl.Float64, "chosen": pl.Boolean,
    },
    "_members": _MEMBER | {
        "params": pl.String, "inner_score": pl.Float64, "weight": pl.Float64,
        "counts_before": pl.List(pl.Int64), "counts_after": pl.List(pl.Int64),
        "outliers_removed": pl.Int64, "selected": pl.List(pl.Int32),
        "importances": pl.List(pl.Float64), "importance_kind": pl.String,
    },
}  # fmt: skip
_as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def fit_rows(
    board: Board, board_id: int, batch: Sequence[Numbered]
) -> Iterator[tuple[str, pl.DataFrame]]:
    configs = [_config(board, board_id, config_id, result) for config_id, result in batch]
    yield (
        "_configs",
        pl.DataFrame(
            configs, schema_overrides={"methods": pl.List(pl.String)}, infer_schema_length=None
        ),
    )

    rows: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    tested = []
    for config_id, result in batch:
        for part, fold in zip(board.parts, result.folds, strict=bool(result.folds)):
            key = (config_id, part.repeat, part.fold)
            rows["_fits"].append((*key, fold.threshold, fold.failure))
            if fold.calibrator:
                sigmoids = fold.calibrator.sigmoids(board.table.outcome).items()
                rows["_sigmoids"] += [(*key, name, s.intercept, s.slope) for name, s in sigmoids]
            rows["_timings"] += [(*key, *timing) for timing in fold.timings.items()]
            for member in fold.members:
                _add_member(rows, (*key, member.model), member)
            if fold.test is not None:
                tested.append((key, fold.test, fold.limits))
    for table, values in rows.items():
        yield table, pl.DataFrame(values, schema=_COLUMNS[table], orient="row")
    if tested:
        yield "_predictions", _predictions(board, tested)


def _config(board: Board, board_id: int, config_id: int, result: ConfigResult) -> dict[str, Any]:
    return {
        "board_id": board_id,
        "config_id": config_id,
        "config": result.name,
        **result.axes,
        "description": result.description,
        "status": "complete" if result.is_complete else "failed" if result.folds else "skipped",
        "reason": result.reason,
        "is_score": result.is_score,
        "is_fixed": result.is_fixed,
        "methods": list(result.methods),
        "is_imported": result.is_imported,
        "is_primary_model": result.name == board.primary,
    }


def _add_member(
    rows: dict[str, list[tuple[Any, ...]]], key: tuple[Any, ...], member: MemberResult
) -> None:
    rows["_members"].append(
        (
            *key,
            _as_json(member.params),
            member.inner_score,
            member.weight,
            list(member.counts_before),
            list(member.counts_after),
            member.outliers_removed,
            None if member.selected is None else list(member.selected),
            None if member.importances is None else member.importances.tolist(),
            member.importance_kind or None,
        )
    )
    rows["_candidates"] += [
        (*key, position, _as_json(each.params), each.inner_score, each.chosen)
        for position, each in enumerate(member.candidates)
    ]
    tried = [each.params for each in member.candidates]
    for name, value in member.params.items():
        tuned = any(params.get(name) != tried[0].get(name) for params in tried)
        text = value if isinstance(value, str) else _as_json(value)
        rows["_parameters"].append((*key, name, text, tuned))


def _predictions(
    board: Board, tested: list[tuple[tuple[int, int, int], Predictions, PredictionLimits | None]]
) -> pl.DataFrame:
    keys, tests, limits = zip(*tested, strict=True)
    sizes = [len(test.rows) for test in tests]
    rows = np.concatenate([test.rows for test in tests])
    outputs = np.concatenate([test.outputs for test in tests])
    calls = np.concatenate([test.predicted for test in tests])
    columns: dict[str, Any] = {
        name: np.repeat(values, sizes)
        for name, values in zip(_FOLD, np.array(keys, dtype=np.int32).T, strict=True)
    }
    columns["row_id"] = board.table.row_ids[rows].astype(np.int32)
    if any(limits):
        each = (
            of_fold(test.outputs[:, 0]) if of_fold else np.full((len(test.rows), 2), np.nan)
            for test, of_fold in zip(tests, limits, strict=True)
        )
        columns["prediction_low"], columns["prediction_high"] = np.concatenate([*each]).T
    return pl.DataFrame(columns | board.table.outcome[rows].row_columns(outputs, calls))
