"""The past runs in a warehouse file, which is open only during each call."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection

from bench.api.results import FilePath, Run, absolute
from bench.results.board import boards_of
from bench.results.combined import as_one_run
from bench.results.differences import Difference, read_differences
from bench.results.examples import example_named
from bench.results.picking import pick_run, pick_run_or_suite
from bench.results.runs import StoredRun
from bench.results.scores import LeaderboardRow
from bench.results.views import query_frame, read_runs_frame, records_frame
from bench.warehouse.file import DEFAULT_WAREHOUSE, read
from bench.warehouse.merge import MergedRun, merge
from bench.warehouse.tags import RunName

if TYPE_CHECKING:
    import polars as pl


def open(warehouse: FilePath = DEFAULT_WAREHOUSE) -> Warehouse:
    """Open the past runs in a warehouse file. There is nothing to close."""
    path = absolute(warehouse)
    with read(path):
        return Warehouse(path)


@dataclass(frozen=True)
class Warehouse:
    """The past runs in one warehouse file."""

    path: Path

    @property
    def runs(self) -> pl.DataFrame:
        with read(self.path) as connection:
            return read_runs_frame(connection)

    def run(self, which: int | FilePath | None = None, *, tag: str | None = None) -> Run:
        """Return a finished run, by default the latest.

        `which` is a run's id or tag, or a suite's name or file, which means that suite's latest
        run. If a name is both a suite's and a tag, it means the suite: pass it as `tag` to mean the
        tag.
        """
        with read(self.path) as connection:
            row = pick_run_or_suite(connection, which, tag)
        counts = row.fits_computed, row.fits_reused, dict(row.warnings or {})
        reading = partial(_reading, self.path, row.run_id)
        return Run(self, row.run_id, row.suite, *counts, reading, tag=row.tag)

    def combine(self, first: RunName, second: RunName, *others: RunName) -> CombinedRuns:
        """Rank the configs of several runs together, as `bench leaderboard --run A --run B`."""
        with read(self.path) as connection:
            runs = [pick_run(connection, run=name) for name in (first, second, *others)]
        return CombinedRuns(self, runs)

    def diff(self, a: RunName, b: RunName) -> pl.DataFrame:
        """Return a row for each difference between two runs, as `bench diff` lists them."""
        with read(self.path) as connection:
            first, second = (pick_run(connection, run=name) for name in (a, b))
            return records_frame(Difference, read_differences(connection, first, second))

    def merge(self, other: FilePath) -> pl.DataFrame:
        """Copy in the runs of another warehouse file, skipping those that are here already.

        Return a row for each run in that file, which says whether it was added and under which id.
        """
        return records_frame(MergedRun, merge(self.path, absolute(other)))

    def sql(
        self, query: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None
    ) -> pl.DataFrame:
        """Run a read-only query over all runs, or an example query by its name.

        `?` and `$name` stand for parameters.
        """
        if example := example_named(query):
            query = example.text
        with read(self.path) as connection:
            return query_frame(connection, query, parameters)


class CombinedRuns:
    """Several runs on one leaderboard. A config that differs between them is `NAME @TAG`."""

    def __init__(self, warehouse: Warehouse, runs: Sequence[StoredRun]) -> None:
        self._path, self._runs = warehouse.path, runs
        self._as_run = Run(warehouse, runs[0].run_id, runs[0].suite, 0, 0, {}, self._reading)
        self.to_markdown, self.to_latex = self._as_run.to_markdown, self._as_run.to_latex
        self.benchmark = self._as_run.benchmark

    @property
    def leaderboard(self) -> pl.DataFrame:
        """Return the columns of the view `leaderboard`. `run_id` is the run that a row is from."""
        with read(self._path) as stored, as_one_run(stored, self._runs) as run:
            boards = boards_of(run.connection, run.run_id)
            rows = [run.as_stored(row) for board in boards for row in board.leaderboard]
        return records_frame(LeaderboardRow, rows)

    @property
    def across(self) -> pl.DataFrame:
        """Return a table of each config's score on each data set, with its mean rank."""
        return self._as_run.across

    @contextmanager
    def _reading(self) -> Iterator[tuple[DuckDBPyConnection, int]]:
        with read(self._path) as stored, as_one_run(stored, self._runs) as run:
            yield run.connection, run.run_id


@contextmanager
def _reading(path: Path, run_id: int) -> Iterator[tuple[DuckDBPyConnection, int]]:
    with read(path) as connection:
        yield connection, run_id
