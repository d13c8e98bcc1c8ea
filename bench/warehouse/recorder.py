"""Records one run. The warehouse is locked only for a moment at the start and at the end."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, Literal

import polars as pl
from duckdb import DuckDBPyConnection

from bench.data.table import Table
from bench.errors import BenchError, RunError
from bench.stats.board import Batch
from bench.stats.partition import Partition
from bench.stats.ranking import Ranking
from bench.suite.schema import Suite
from bench.warehouse import waiting
from bench.warehouse.board_rows import batch_rows, design_rows, ranking_rows
from bench.warehouse.connect import PATIENCE, HeldError, open_to_read, refuse_foreign, writing
from bench.warehouse.create import create
from bench.warehouse.dataset_rows import dataset_rows
from bench.warehouse.fit_rows import fit_rows
from bench.warehouse.interrupts import interruptible
from bench.warehouse.provenance import Provenance
from bench.warehouse.schema import definitions
from bench.warehouse.step_rows import step_rows
from bench.warehouse.suite_rows import (
    declared_metric_rows,
    declared_rows,
    now,
    run_row,
    source_rows,
)

Status = Literal["finished", "interrupted", "failed"]


class Recorder:
    """Writes a run's results to a folder as they come, and to the warehouse at the end."""

    def __init__(
        self,
        path: Path | str,
        suite: Suite,
        provenance: Provenance,
        notify: Callable[[str], None],
    ) -> None:
        self.path = Path(path)
        self._suite, self._provenance, self._notify = suite, provenance, notify
        self._results = waiting.WaitingResults(self.path)
        self._started_at = now()
        self._board_ids, self._config_ids = count(), count()
        self._board_id = 0
        self._ids: dict[str, int] = {}  # Of the current board's configs, by name.
        self._values_written: set[str] = set()
        self._ended = False
        self._run_id: int | None = None  # Set once the results are stored.

    def start(self) -> None:
        """Register the run. A file that is no warehouse is refused before anything is written."""
        refuse_foreign(self.path)
        create(self.path)
        self._results.open()
        try:
            self._write_run(waiting.STARTED, {}, status="running")
            self._add(declared_rows(self._suite))
            self._results.add("_sources", source_rows(self._provenance))
            with writing(self.path, patience=1) as connection:
                waiting.store_all(connection, self.path)
                waiting.register(connection, self._results.folder)
        except HeldError as error:
            self._notify(f"{self.path} is held by {error.holder}. The run goes on.")
        except BaseException:
            self._results.close()
            raise

    def add_dataset(self, table: Table) -> None:
        self._add(dataset_rows(table, self._suite.datasets.get(table.name), self._values_written))
        self._results.add("_declared_metrics", declared_metric_rows(self._suite, table))

    def skip_dataset(self, name: str, reason: str) -> None:
        leaky = bool(self._suite.datasets[name].resample_before_split)
        self.add_rows("_datasets", {"dataset": [name], "leaky": [leaky], "skipped": [reason]})

    def add_board(self, partition: Partition) -> None:
        """Start recording one data set under one validation design.

        Call `add_batch` for its configs next, and then `add_ranking`.
        """
        self._board_id, self._ids = next(self._board_ids), {}
        self._add(design_rows(partition, self._board_id))
        self._add(step_rows(partition.board, self._board_id))

    def add_batch(self, partition: Partition, batch: Batch) -> None:
        numbered = [(next(self._config_ids), result) for result in batch.results]
        self._ids |= {result.name: config_id for config_id, result in numbered}
        self._add(fit_rows(partition.board, self._board_id, numbered))
        self._add(batch_rows(partition, batch, self._ids))

    def add_ranking(self, ranking: Ranking) -> None:
        self._add(ranking_rows(ranking, self._ids))

    def add_of_configs(self, table_name: str, rows: Iterable[dict[str, Any]]) -> None:
        """Add rows to a table, replacing the name under each row's key "config" with its id.

        The configs are those of the data set and design that `add_board` started last.
        """
        numbered = [{"config_id": self._ids[row.pop("config")]} | row for row in rows]
        self._results.add(table_name, pl.DataFrame(numbered, infer_schema_length=None))

    def add_rows(self, table_name: str, columns: Mapping[str, Any] | Any) -> None:
        """Add rows to a warehouse table, from a dict of columns or an Arrow table.

        The column run_id is filled in when the run is stored.
        """
        if table_name not in definitions():
            raise ValueError(f"no file under sql/ creates the table {table_name}")
        self._results.add(table_name, pl.DataFrame(columns, strict=False))

    def finish(
        self, status: Status, fits_computed: int, fits_reused: int, warnings: dict[str, int]
    ) -> int | None:
        """Move the run's results into the warehouse, and return the run's id.

        Return None if the warehouse cannot be written now. A later command then stores the results.
        """
        if self._ended or not self._results.folder.exists():
            return self._run_id
        counts = {"fits_computed": fits_computed, "fits_reused": fits_reused}
        try:
            self._results.flush()
            self._write_run(waiting.ENDED, warnings, status=status, finished_at=now(), **counts)
            self._ended = True
        except RunError:
            if status == "finished":
                raise
            return None  # The error that ended the run matters more than this one.
        finally:
            self._results.close()
        try:
            create(self.path)  # It may have been moved away during the run.
            with writing(self.path, 0.2 if status == "interrupted" else PATIENCE) as connection:
                waiting.store_all(connection, self.path)
                self._run_id = waiting.find_run(connection, self._results.folder)
        except BenchError as error:
            if status != "interrupted":
                held = isinstance(error, HeldError) and f"{self.path} is held by {error.holder}."
                self._notify(
                    f"{held or error} The results wait in {self._results.folder.parent}, "
                    "and the next bench command that can will store them."
                )
        return self._run_id

    @contextmanager
    def reading(self) -> Iterator[tuple[DuckDBPyConnection, int]]:
        """Yield a read-only connection to this run's results, and the run's id in it.

        If the results are not in the warehouse yet, they are loaded into a temporary one.
        """
        with ExitStack() as stack:
            path, run_id = self.path, self._run_id
            if run_id is None and self._results.folder.exists():
                scratch = tempfile.TemporaryDirectory(prefix="foldbench-")
                path = Path(stack.enter_context(scratch)) / "preview.duckdb"
                self._results.flush()
                create(path)
                with writing(path) as connection:
                    run_id = waiting.store(connection, self._results.folder, preview=True)
            connection = stack.enter_context(open_to_read(path, patience=10 * PATIENCE))
            stack.enter_context(interruptible(connection))
            # Another command may have stored the results since they were left to wait.
            run_id = run_id or waiting.find_run(connection, self._results.folder)
            if run_id is None:
                raise RunError(
                    f"The results of this run are no longer in {self.path}. The run was deleted, "
                    "or the file was replaced. Run the suite again."
                )
            yield connection, run_id

    def _add(self, tables: Iterable[tuple[str, pl.DataFrame]]) -> None:
        for table, rows in tables:
            self._results.add(table, rows)

    def _write_run(self, name: str, warnings: dict[str, int], **progress: Any) -> None:
        progress |= {"token": self._results.folder.name, "started_at": self._started_at}
        self._results.write(name, run_row(self._suite, progress, self._provenance, warnings))


def record_refusal(path: Path, suite_name: str, status: Status, tag: str | None) -> None:
    """Record a run that stopped before any fitting, such as one with an invalid suite.

    Otherwise commands that read the latest run would show an earlier run's results as this one's.
    """
    if not path.exists():
        return
    # The refusal itself matters more than an error here.
    with suppress(BenchError), closing(waiting.WaitingResults(path)) as results:
        refuse_foreign(path)
        results.open()
        run = {"token": results.folder.name, "suite": suite_name, "status": status, "tag": tag}
        row = pl.DataFrame([{**run, "started_at": now(), "versions": None, "warnings": None}])
        for name in (waiting.STARTED, waiting.ENDED):
            results.write(name, row)
