"""Reads the cards of points scores and the axes of nomograms, without levels that are withheld."""

from dataclasses import dataclass, replace
from typing import TypeVar

from bench.privacy import WITHHELD
from bench.results.board import BASELINE, StoredBoard
from bench.results.comparisons import PairTest, compare
from bench.results.withheld import read_withheld


@dataclass(frozen=True)
class Answer:
    """A row of the view `points_items`: the points for one band or level of a feature."""

    config: str
    feature: str
    at_least: float | None
    below: float | None
    level: str | None
    points: int
    points_if_missing: int


@dataclass(frozen=True)
class TotalRisk:
    """A row of the view `points_risks`."""

    config: str
    total: int
    horizon: float | None
    risk: float


@dataclass(frozen=True)
class Tick:
    """A row of the view `nomograms`: one value or level on a feature's axis."""

    config: str
    feature: str
    value: float | None
    level: str | None
    points: float
    intercept: float
    slope: float


OfLevel = TypeVar("OfLevel", Answer, Tick)


def read_points_configs(board: StoredBoard) -> set[str]:
    """Return the configs that are points scores and have a card."""
    return set(board.column("_points_risks", "DISTINCT config"))


def read_cost(board: StoredBoard, config: str) -> PairTest | None:
    """Test a points score against the best config that is not one, if there is such a config."""
    simple = {BASELINE, *read_points_configs(board)}
    rivals = [row.config for row in board.leaderboard if row.config not in simple]
    tests = compare(board, config, board, rivals[0], board.metric) if rivals else []
    return tests[0] if tests and tests[0].difference is not None else None


def read_answers(board: StoredBoard, config: str) -> list[Answer]:
    rows = board.select_configs([config], Answer, "_points_items", "true", "ORDER BY position")
    return _redacted(board, rows)


def read_total_risks(board: StoredBoard, config: str) -> list[TotalRisk]:
    return board.select_configs([config], TotalRisk, "_points_risks", "true", "ORDER BY position")


def read_ticks(board: StoredBoard, config: str) -> list[Tick]:
    rows = board.select_configs([config], Tick, "_nomograms", "true", "ORDER BY position")
    return _redacted(board, rows)


def _redacted(board: StoredBoard, rows: list[OfLevel]) -> list[OfLevel]:
    """Withhold the levels that are people's names. Rare levels were never stored."""
    people = read_withheld(board).people if any(row.level for row in rows) else set()
    return [replace(r, level=WITHHELD) if r.level and r.feature in people else r for r in rows]
