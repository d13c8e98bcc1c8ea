"""Explanations as rows of the warehouse's tables."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

import numpy as np
import polars as pl

from bench.data.table import Table
from bench.explain.drops import Drop
from bench.explain.lime import LimeWeights
from bench.explain.plan import ExplainPlan, FeatureSet
from bench.explain.results import Explanation
from bench.explain.shapley import ShapValues

Rows = Iterator[tuple[str, pl.DataFrame]]

_VALUES_AT_ONCE = 1_000_000


def explanation_rows(boards: Iterable[tuple[ExplainPlan, Iterable[Explanation]]]) -> Rows:
    numbers = count()
    for plan, explanations in boards:
        yield from _board_rows(plan, zip(numbers, explanations, strict=False))


def _board_rows(plan: ExplainPlan, numbered: Iterable[tuple[int, Explanation]]) -> Rows:
    table = plan.table
    board = {"dataset": table.name, "validation": plan.board.validation}
    summaries, drops, attributions, size = [], [], [], 0
    for number, each in numbered:
        found = each.found
        summaries.append({"explanation_id": number, **board, **_summary(each)})
        if isinstance(found, dict):
            drops += [{"explanation_id": number, **_drop(table, *item)} for item in found.items()]
        elif found is not None:
            attributions.append(_attributions(plan, number, each, found))
            size += found.values.size
        if size > _VALUES_AT_ONCE:
            yield "_attributions", pl.concat(attributions, how="diagonal")
            attributions, size = [], 0
    if attributions:
        yield "_attributions", pl.concat(attributions, how="diagonal")
    yield "_explanations", pl.DataFrame(summaries, infer_schema_length=None)
    yield "_drops", pl.DataFrame(drops, infer_schema_length=None)
    groups = [{**board, "position": g.columns[0], **_named(table, g)} for g in plan.groups]
    yield "_feature_groups", pl.DataFrame(groups)
    listed = table.row_ids[plan.listed]
    yield "_listed_rows", pl.DataFrame([{**board, "row_id": row_id} for row_id in listed])


def _summary(each: Explanation) -> dict[str, Any]:
    return {
        "config": each.config,
        "method": each.method,
        "repeat": each.part.repeat,
        "fold": each.part.fold,
        "n_rows": len(each.rows),
        "background_rows": each.found.background if isinstance(each.found, ShapValues) else None,
        "reason": each.failure,
    }


def _named(table: Table, chosen: FeatureSet) -> dict[str, Any]:
    members = [table.features[column].name for column in chosen.columns]
    return {"feature": chosen.name, "members": members if chosen.is_group else None}


def _drop(table: Table, chosen: FeatureSet, drop: Drop | str) -> dict[str, Any]:
    row = _named(table, chosen)
    if isinstance(drop, str):
        return {**row, "reason": drop}
    has_order = len(table.features[chosen.columns[0]].levels) <= 2
    return {**row, **(drop if has_order else drop._replace(direction=np.nan))._asdict()}


def _attributions(
    plan: ExplainPlan, number: int, each: Explanation, found: ShapValues | LimeWeights
) -> pl.DataFrame:
    row, player, explained = np.indices(found.values.shape, dtype=np.int32).reshape(3, -1)
    # A group is stored at the position of its first feature.
    table, feature = plan.table, np.unique_all(plan.players).indices.astype(np.int32)[player]
    columns: dict[str, Any] = {
        "explanation_id": np.full(len(row), number, dtype=np.int32),
        "row_id": table.row_ids[each.rows][row],
        "position": feature,
        "class": explained + table.outcome.explained,
        "value": found.values.ravel(),
    }
    if table.outcome.weights is not None:
        columns["weight"] = table.outcome.weights[each.rows][row]
    if isinstance(found, ShapValues):
        return pl.DataFrame({**columns, "base_value": found.base[explained]})
    worded = zip(table.features, found.conditions, strict=True)
    groups = {group.columns[0]: f"{group.name} as in this row" for group in plan.groups}
    texts = pl.Series(
        [groups.get(k) or one.text(named) for k, (named, all_) in enumerate(worded) for one in all_]
    )
    starts = np.cumsum([0, *map(len, found.conditions)])
    columns["base_value"] = found.intercepts[row, explained]
    columns["condition"] = texts.gather(starts[feature] + found.codes[row, feature])
    return pl.DataFrame({**columns, "r2": found.r2[row, explained]})
