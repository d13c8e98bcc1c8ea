"""Reading the warehouse, and deleting a run from it."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from duckdb import DuckDBPyConnection

from bench.errors import BenchError, RunError
from bench.folders import make_private_folder
from bench.warehouse import waiting
from bench.warehouse.connect import (
    OFFLINE,
    beside,
    cannot_write,
    one,
    open_to_read,
    waiting_folder,
    writers_lock,
    writing,
)
from bench.warehouse.create import copy
from bench.warehouse.interrupts import interruptible
from bench.warehouse.migrate import is_stale, migrate
from bench.warehouse.schema import definitions

DEFAULT_WAREHOUSE = Path("warehouse/bench.duckdb")


@contextmanager
def read(path: Path | str) -> Iterator[DuckDBPyConnection]:
    """Yield a read-only connection that reaches no other file.

    The file is first upgraded, and waiting results are stored. An older file that cannot be
    written to is read through an upgraded copy.
    """
    path = Path(path)
    with ExitStack() as stack:
        connection = stack.enter_context(open_to_read(path))
        if is_stale(connection) or waiting.left_behind(path):
            connection.close()
            with suppress(RunError), writing(path, patience=0.3) as writer:
                waiting.store_all(writer, path)
            connection = stack.enter_context(open_to_read(path))
            if any((folder / waiting.ENDED).exists() for folder in waiting.left_behind(path)):
                logging.getLogger("bench").warning(
                    "Newer results are not shown: they wait until %s can be written to.", path
                )
            if is_stale(connection):
                folder = stack.enter_context(TemporaryDirectory(prefix="foldbench-"))
                upgraded = Path(folder, path.name)
                copy(path, upgraded)
                connection.close()
                with duckdb.connect(upgraded, config=OFFLINE) as writer:
                    migrate(writer, path)
                connection = stack.enter_context(open_to_read(upgraded))
        with interruptible(connection):
            yield connection


def delete_run(path: Path | str, run_id: int) -> None:
    """Remove a run, the feature values that no other run uses, and the fit store.

    DuckDB does not wipe deleted rows, so a new file is written, which then replaces the old one.
    """
    from bench.engine.store import store_folder

    path, run_id = Path(path), int(run_id)
    open_to_read(path).close()  # Nothing is put beside a file that is no warehouse.
    drafts = waiting_folder(path) / "deleting"
    with writers_lock(path):
        with writing(path) as connection:
            waiting.store_all(connection, path)
            token = one(connection, f"SELECT token FROM _runs WHERE run_id = {run_id}")
            connection.execute("CHECKPOINT")  # The old file's log must not outlive it.
        if token is None:
            raise BenchError(f'There is no run {run_id} in {path}. "bench runs" lists them.')
        if waiting.has_runs(path):
            raise BenchError("A run is still going. Stop it, or let it end, before you delete one.")
        try:
            _remove(drafts)
            drafts.parent.mkdir(mode=0o700, exist_ok=True)
            make_private_folder(drafts)
            written_at = path.stat().st_mtime_ns
            rewritten = _copy_without(run_id, path, drafts)
            _remove(store_folder(path))
            for folder in waiting_folder(path).iterdir():
                if folder.name == token:  # Results that were set aside as damaged.
                    _remove(folder)
            shutil.copymode(path, rewritten)
            open_to_read(path).close()  # Other programs do not take our lock.
            if path.stat().st_mtime_ns != written_at or beside(path, "wal").exists():
                raise RunError(f"Another program wrote to {path}, so the run was kept. Try again.")
            rewritten.replace(path.resolve())
        except (OSError, duckdb.OperationalError) as error:
            raise cannot_write(path, error) from error
        finally:
            shutil.rmtree(drafts, ignore_errors=True)


def _copy_without(run_id: int, path: Path, folder: Path) -> Path:
    """Copy twice, so that the warehouse itself changes in one step or not at all."""
    first, second = folder / "first.duckdb", folder / "second.duckdb"
    copy(path, first)
    with writing(first) as connection:
        for table in _tables_of_runs(connection):
            connection.execute(f'DELETE FROM "{table}" WHERE run_id = {run_id}')
        connection.execute(
            "DELETE FROM _values v "
            "WHERE NOT EXISTS (FROM _datasets d WHERE d.values_id = v.values_id)"
        )
    copy(first, second)
    return second


def _remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def _tables_of_runs(connection: DuckDBPyConnection) -> list[str]:
    """Return our tables that have a run_id, and none that a user has added."""
    query = (
        "SELECT table_name FROM duckdb_tables() JOIN duckdb_columns() USING (table_oid, table_name)"
        " WHERE column_name = 'run_id'"
    )
    return [name for (name,) in connection.execute(query).fetchall() if name in definitions()]
