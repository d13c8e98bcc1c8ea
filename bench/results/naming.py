"""Reads what a run stored about the names of its steps, columns and levels."""

from dataclasses import dataclass

from bench.results.board import BASELINE, StoredBoard
from bench.warehouse.schema import literal


@dataclass(frozen=True)
class StoredStep:
    """What one value of an axis is. Runs of warehouse formats 1 and 2 stored none."""

    axis: str
    name: str
    title: str  # Such as "a random forest", or the name of the user's class.
    is_own: bool  # Whether the user supplied its class.
    imputations: int | None


@dataclass(frozen=True)
class ConfigSteps:
    """A config's value on each axis."""

    config: str
    model: str
    imputer: str
    outliers: str
    scaler: str
    selector: str
    resampler: str
    calibration: str
    threshold: str
    is_prepared: bool  # Whether the suite's preparation steps apply to it.


def read_steps(board: StoredBoard) -> list[StoredStep]:
    """Return the steps of the board's whole run."""
    source = f"_step_titles WHERE run_id = {board.run_id} GROUP BY ALL ORDER BY ALL"
    return board.reader.select(StoredStep, source)


def read_config_steps(board: StoredBoard) -> list[ConfigSteps]:
    """Return the configs of the board's whole run in the suite's order, without the baseline."""
    wanted = f"run_id = {board.run_id} AND config <> {literal(BASELINE)}"
    source = f"_configs WHERE {wanted} GROUP BY ALL ORDER BY min(config_id)"
    points = f"SELECT config FROM _points_risks WHERE run_id = {board.run_id}"
    is_prepared = f"NOT (is_score OR is_imported OR config IN ({points}))"
    return board.reader.select(ConfigSteps, source, is_prepared=is_prepared)


def read_column_labels(board: StoredBoard) -> dict[tuple[str, str | None], str]:
    """Return the labels by column and level. That of a column itself has the level None."""
    query = f"SELECT source_column, level, label FROM _column_labels WHERE {board.data_condition}"
    return {(column, level): label for column, level, label in board.reader.tuples(query)}
