"""The rows that say what each step of a board's configs is, so that reports can name it."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from bench.plan.board import Board
from bench.plan.choices import THRESHOLDS
from bench.plan.configs import Config
from bench.steps.setting import Setting

_ENSEMBLES = {
    "soft": "an averaging ensemble",
    "hard": "a voting ensemble",
    "weighted_soft": "a weighted averaging ensemble",
    "weighted_hard": "a weighted voting ensemble",
    "stacking": "a stacked ensemble",
    "greedy": "a greedily weighted ensemble",
}
_COLUMNS: dict[str, Any] = {
    "axis": pl.String, "name": pl.String, "title": pl.String, "is_own": pl.Boolean,
    "imputations": pl.Int32,
}  # fmt: skip

Step = tuple[str, str, str, bool, int | None]


def step_rows(board: Board, board_id: int) -> Iterator[tuple[str, pl.DataFrame]]:
    steps = {step[:2]: step for config in board.configs for step in _steps(config)}
    if steps:
        rows = pl.DataFrame(list(steps.values()), schema=_COLUMNS, orient="row")
        yield "_step_titles", rows.with_columns(board_id=board_id)


def _steps(config: Config) -> Iterator[Step]:
    for member in config.members:
        pipeline = member.candidates[0]
        yield _step(member.name, pipeline.model)
        for step in () if config.is_score else pipeline.steps:
            yield _step(config.axes[step.axis], step)
    if combination := config.combination:
        title = "a model selector" if combination.top == 1 else _ENSEMBLES[combination.kind]
        yield "model", config.axes["model"], title, False, None
    if title := THRESHOLDS[config.threshold.rule].format(f"{config.threshold.value:g}"):
        yield "threshold", config.axes["threshold"], title, False, None


def _step(name: str, setting: Setting) -> Step:
    params = {**setting.entry.defaults, **setting.params} if setting.is_built_in else {}
    title, is_own = setting.entry.title, not setting.is_built_in
    return setting.axis, name, title, is_own, params.get("imputations")
