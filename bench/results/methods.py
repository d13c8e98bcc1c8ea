"""The facts that a report's Methods states: what was tuned, and how the statistics were made."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.results.board import StoredBoard
from bench.results.query import R, among


@dataclass(frozen=True)
class VarianceRule:
    """How the confidence intervals were computed, for one data set and validation design.

    The fields are columns of the table `_boards`, which describes them.
    """

    dataset: str
    validation: str
    kind: str
    method: str
    widening: float
    method_df: int | None
    class_widening: float | None
    weighs_parts: bool
    pools_scores: bool
    influence_samples: int
    bootstrap_samples: int
    simulations: int
    max_influence_parts: int


@dataclass(frozen=True)
class FixedValue:
    """A hyperparameter of a config's model that was set, and not tuned."""

    config: str
    member: str
    parameter: str
    value: str


@dataclass(frozen=True)
class Candidate:
    """One set of hyperparameters that tuning tried for a config's model."""

    config: str
    member: str
    candidate: int
    params: str


def read_variance_rules(board: StoredBoard) -> list[VarianceRule]:
    """Return how the confidence intervals were computed, for each data set and design of the run.

    `board` only identifies the run. The list is empty for runs stored in warehouse format 1.
    """
    source = f"_boards WHERE run_id = {board.run_id} AND widening IS NOT NULL"
    return board.reader.select(VarianceRule, source)


def has_fixed_scores(board: StoredBoard) -> bool:
    """Return whether the run tested an existing risk score as it is, with nothing fitted."""
    query = f"SELECT 1 FROM _configs WHERE run_id = {board.run_id} AND is_fixed LIMIT 1"
    return bool(board.reader.column(query))


def has_own_risk_groups(board: StoredBoard) -> bool:
    """Return whether the suite gave the limits between the risk groups."""
    query = f"SELECT 1 FROM _runs WHERE run_id = {board.run_id} AND risk_cuts IS NOT NULL"
    return bool(board.reader.column(query))


def has_own_folds(board: StoredBoard) -> bool:
    """Return whether the folds were read from a column of the data, and not drawn at random."""
    return bool(board.column("folds", "1", "fold_name <> ''", "LIMIT 1"))


def has_decisions(board: StoredBoard) -> bool:
    """Return whether any config made a choice, such as tuning, on rows held out of its training."""
    return bool(
        board.column("part_scores", "1", "validation_score IS NOT NULL", "LIMIT 1")
        or board.column("candidates", "1", then="LIMIT 1")
    )


def read_fixed_values(boards: Sequence[StoredBoard], configs: Sequence[str]) -> list[FixedValue]:
    wanted = f"{among('config', configs)} AND NOT tuned"
    return _distinct(boards, FixedValue, "chosen_parameters", wanted)


def read_candidates(boards: Sequence[StoredBoard], configs: Sequence[str]) -> list[Candidate]:
    return _distinct(boards, Candidate, "candidates", among("config", configs))


def read_tuned_models(boards: Sequence[StoredBoard]) -> list[str]:
    query = f"SELECT DISTINCT member FROM candidates WHERE {_any_of(boards)} ORDER BY ALL"
    return boards[0].reader.column(query)


def read_explanation_methods(boards: Sequence[StoredBoard]) -> list[str]:
    """Return the methods by which at least one config was explained in every fold."""
    return boards[0].reader.column(
        f"SELECT DISTINCT method FROM explanations WHERE {_any_of(boards)} AND status = 'complete'"
    )


def _distinct(boards: Sequence[StoredBoard], record: type[R], view: str, where: str) -> list[R]:
    source = f"{view} WHERE {_any_of(boards)} AND {where} GROUP BY ALL ORDER BY ALL"
    return boards[0].reader.select(record, source)


def _any_of(boards: Sequence[StoredBoard]) -> str:
    return f"({' OR '.join(f'({board.condition})' for board in boards)})"
