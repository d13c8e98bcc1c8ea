"""Reads the statistical tests between configs: within a run, across runs and across data sets."""

from collections.abc import Sequence
from dataclasses import dataclass

import duckdb

from bench.errors import BenchError
from bench.results.board import BASELINE, StoredBoard
from bench.results.query import among, equals
from bench.results.scores import BoardKey, ConfigKey
from bench.warehouse.schema import literal

CONTRASTS = "contrasts"  # The family of the comparisons that a suite declares.
PRIMARY = "primary"  # The family that compares each other config with the primary one.


@dataclass(frozen=True)
class Comparison(BoardKey):
    """A row of the view `comparisons`: one test of the difference between two configs."""

    family: str
    config_a: str
    config_b: str
    metric: str
    test: str
    is_default: bool
    estimate_a: float | None
    estimate_b: float | None
    difference: float | None
    ci_low: float | None
    ci_high: float | None
    p_value: float | None
    p_holm: float | None
    family_size: int
    std_error: float | None
    df: int | None
    only_a: float | None
    only_b: float | None


@dataclass(frozen=True)
class PairTest:
    """A row of the macro `compare`: one test of two configs, which may be of different runs."""

    run_a: int
    run_b: int
    suite: str
    dataset: str
    validation: str
    leaky: bool
    config_a: str
    config_b: str
    metric: str
    test: str
    is_default: bool
    estimate_a: float | None
    estimate_b: float | None
    difference: float | None
    ci_low: float | None
    ci_high: float | None
    p_value: float | None
    std_error: float | None
    df: int | None
    only_a: float | None
    only_b: float | None


@dataclass(frozen=True)
class LeakEffect(ConfigKey):
    """A row of the view `leak_audit`: a config's score with the leak and without it."""

    resampled_before_split: str
    honest_dataset: str
    honest_config: str
    metric: str
    leaky_estimate: float | None
    leaky_low: float | None
    leaky_high: float | None
    honest_estimate: float | None
    honest_low: float | None
    honest_high: float | None
    inflation: float | None


@dataclass(frozen=True)
class ResamplerEffect:
    """The change in a metric that a resampler makes, against the same configs without it."""

    resampler: str
    metric: str
    estimate: float | None
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True)
class MeanRank:
    """The mean rank over data sets of a config, model or resampler, with Friedman's test."""

    factor: str  # "config", "model" or "resampler".
    name: str
    mean_rank: float
    datasets: int
    p_value: float | None
    critical_difference: float


def read_default_comparisons(board: StoredBoard) -> list[Comparison]:
    """Return the default tests: against the primary config, of declared pairs, then the rest."""
    return [row for row in _comparisons(board) if row.is_default]


def read_baseline_comparisons(board: StoredBoard) -> list[Comparison]:
    return [row for row in read_default_comparisons(board) if row.family == BASELINE]


def read_primary_comparisons(board: StoredBoard) -> list[Comparison]:
    """Return the default test of each other config minus the primary one, if there is one."""
    rows = read_default_comparisons(board) if board.primary else []
    return [row for row in rows if row.family == PRIMARY]


def read_contrasts(board: StoredBoard, *, all_tests: bool = False) -> list[Comparison]:
    """Return the default test, or all tests, of each contrast that the suite declares."""
    if not board.contrasts:
        return []
    rows = _comparisons(board) if all_tests else read_default_comparisons(board)
    return sorted(
        (row for row in rows if row.family == CONTRASTS),
        key=lambda row: (row.config_a, row.config_b, not row.is_default, row.metric, row.test),
    )


def _comparisons(board: StoredBoard) -> list[Comparison]:
    """Read the default tests and all tests of declared pairs in one query, as the view is slow."""
    order = "ORDER BY family DESC, abs(difference) DESC, config_a, config_b, metric"
    return board.select(
        Comparison, "comparisons", f"is_default OR {equals('family', CONTRASTS)}", order
    )


def read_untested_contrasts(board: StoredBoard) -> list[tuple[str, str, str]]:
    """Return the comparisons that the suite declares but that have no result on this data set.

    Each is given as its two configs and its metric.
    """
    query = f"SELECT config_a, config_b, metric FROM _contrasts WHERE run_id = {board.run_id}"
    tested = {(r.config_a, r.config_b, r.metric) for r in read_contrasts(board, all_tests=True)}
    return sorted(set(board.reader.tuples(query)) - tested)


def compare(board: StoredBoard, a: str, other: StoredBoard, b: str, metric: str) -> list[PairTest]:
    """Test config `a` against config `b` in every available way, with the default test first.

    `board` and `other` are the stored results that hold `a` and `b`, and may be of different runs.
    """
    call = f"""compare(
        {board.run_id}, {literal(a)}, {other.run_id}, {literal(b)}, on_metric := {literal(metric)},
        on_dataset := {literal(board.dataset)}, on_validation := {literal(board.validation)},
        against_dataset := {literal(other.dataset)}
    )"""
    try:
        return board.reader.select(PairTest, call)
    except duckdb.InvalidInputException as error:
        raise BenchError(str(error).removeprefix("Invalid Input Error: ")) from error


def read_leak_effects(board: StoredBoard, metrics: Sequence[str]) -> list[LeakEffect]:
    wanted = f"{among('metric', metrics)} AND config <> {literal(BASELINE)}"
    return board.select(LeakEffect, "leak_audit", wanted)


def read_resampler_effects(board: StoredBoard, metrics: Sequence[str]) -> list[ResamplerEffect]:
    wanted = among("metric", metrics)
    rows = board.select(ResamplerEffect, "resampler_effects", wanted, estimate="difference")
    return sorted(rows, key=lambda row: (row.resampler, metrics.index(row.metric)))


def read_mean_ranks(board: StoredBoard) -> list[MeanRank]:
    """Return the mean ranks, best first, over the run's data sets with this validation design."""
    source = f"""mean_ranks JOIN friedman f USING (run_id, validation, factor)
        WHERE run_id = {board.run_id} AND {equals("validation", board.validation)}
        ORDER BY mean_rank, name"""
    return board.reader.select(MeanRank, source, datasets="f.datasets")
