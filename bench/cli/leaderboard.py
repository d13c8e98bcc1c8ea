"""The leaderboard, as `bench run` prints it."""

from duckdb import DuckDBPyConnection

from bench.cli.prose import print_items
from bench.report import verdict
from bench.report.board import boards_of
from bench.report.leaderboards import leaderboards

TOP = 10


def print_leaderboard(connection: DuckDBPyConnection, run_id: int, top: int | None = TOP) -> None:
    """Print the `top` configs of every board of a run, or all for None."""
    items = leaderboards(boards_of(connection, run_id), top)
    print_items([*items, verdict.skipped_datasets(connection, run_id)], "table")
