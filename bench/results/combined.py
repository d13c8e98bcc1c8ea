"""One leaderboard from several runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from duckdb import DuckDBPyConnection

from bench.errors import BenchError
from bench.results.picking import pick_name
from bench.results.runs import StoredRun, read_run_summaries
from bench.results.scores import LeaderboardRow


@dataclass(frozen=True)
class RunOrRuns:
    """A run to read from: a stored one, or a temporary one that combines several stored runs."""

    connection: DuckDBPyConnection
    run_id: int
    title: str
    # For each data set, validation design and config: its run and its steps, as that run has them.
    origins: dict[tuple[str, str, str], dict[str, Any]]

    def as_stored(self, row: LeaderboardRow) -> LeaderboardRow:
        """Give a row of a combined leaderboard the id, suite and steps of its original run."""
        return replace(row, **self.origins.get((row.dataset, row.validation, row.config), {}))


def run_labels(runs: Sequence[StoredRun]) -> dict[int, str]:
    """Return a distinct label for each run: its tag, or else its id."""
    tags = Counter(run.tag for run in runs)
    return {r.run_id: r.tag if r.tag and tags[r.tag] == 1 else str(r.run_id) for r in runs}


@contextmanager
def as_one_run(
    connection: DuckDBPyConnection,
    runs: Sequence[StoredRun],
    dataset: str | None = None,
    validation: str | None = None,
) -> Iterator[RunOrRuns]:
    """Yield a run to read: the only one of `runs`, or a temporary run that combines them all.

    Their configs are then ranked together by the first run's metric. `dataset` and `validation`
    restrict what is combined.
    """
    if len(runs) == 1:
        yield RunOrRuns(connection, runs[0].run_id, runs[0].title, {})
        return
    from bench.warehouse import combine, matching  # Late, as they import NumPy and polars.

    if len({run.run_id for run in runs}) < len(runs):
        raise BenchError("The same run is named twice. Name different runs for one leaderboard.")
    labels = run_labels(runs)
    boards = matching.read_boards(connection, list(labels))
    if dataset is not None:
        dataset = pick_name("data set", dataset, [name.dataset for name in boards])
        boards = {name: each for name, each in boards.items() if name.dataset == dataset}
    if validation is not None:
        validation = pick_name("validation design", validation, [n.validation for n in boards])
        boards = {name: each for name, each in boards.items() if name.validation == validation}
    of_run = {
        run.run_id: {"run_id": run.run_id, "suite": run.suite, "latest": run.latest}
        for run in read_run_summaries(connection)
    }
    with combine.combined(connection, labels, combine.paired(boards, labels)) as found:
        origins = {
            (*entry.origin.board, entry.name): of_run[entry.origin.run_id] | entry.origin.axes
            for entry in found.entries
        }
        yield RunOrRuns(
            found.connection, found.run_id, " and ".join(r.title for r in runs), origins
        )
