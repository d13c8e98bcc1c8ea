"""Reading the warehouse, and deleting a run from it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from duckdb import DuckDBPyConnection

from bench.errors import BenchError, RunError
from bench.warehouse import waiting
from bench.warehouse.connect import one, open_to_read, waiting_folder, writing
from bench.warehouse.interrupts import interruptible
from bench.warehouse.migrate import is_stale
from bench.warehouse.schema import definitions

DEFAULT_WAREHOUSE = Path("warehouse/bench.duckdb")


@contextmanager
def read(path: Path | str) -> Iterator[DuckDBPyConnection]:
    """A read-only connection that reaches no other file. Waiting results are stored first."""
    path = Path(path)
    connection = open_to_read(path)
    if is_stale(connection) or waiting.left_behind(path):
        connection.close()
        with suppress(RunError), writing(path, patience=0.3) as writer:
            waiting.store_all(writer, path)
        connection = open_to_read(path)
        if any((folder / waiting.ENDED).exists() for folder in waiting.left_behind(path)):
            logging.getLogger("bench").warning(
                "Newer results are not shown: they wait until %s can be written to.", path
            )
    with connection, interruptible(connection):
        yield connection


def delete_run(path: Path | str, run_id: int) -> None:
    """Remove a run from every table, and the feature values that no other run uses."""
    path, run_id = Path(path), int(run_id)
    with writing(path) as connection:
        waiting.store_all(connection, path)
        status = one(connection, f"SELECT status FROM _runs WHERE run_id = {run_id}")
        if status is None:
            raise BenchError(f'There is no run {run_id} in {path}. "bench runs" lists them.')
        token = one(connection, f"SELECT token FROM _runs WHERE run_id = {run_id}")
        if status == "running" and (waiting_folder(path) / str(token)).exists():
            raise BenchError(f"Run {run_id} is still going. Stop it before you delete it.")
        connection.begin()
        for table in _tables_of_runs(connection):
            connection.execute(f'DELETE FROM "{table}" WHERE run_id = {run_id}')
        connection.execute(
            "DELETE FROM _values v "
            "WHERE NOT EXISTS (FROM _datasets d WHERE d.values_id = v.values_id)"
        )
        connection.commit()
        connection.execute("CHECKPOINT")


def _tables_of_runs(connection: DuckDBPyConnection) -> list[str]:
    """Ours only: a user may have added tables to the file."""
    query = (
        "SELECT table_name FROM duckdb_tables() JOIN duckdb_columns() USING (table_oid, table_name)"
        " WHERE column_name = 'run_id'"
    )
    return [name for (name,) in connection.execute(query).fetchall() if name in definitions()]
