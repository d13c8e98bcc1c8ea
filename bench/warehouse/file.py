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
from bench.warehouse.schema import tables_of_runs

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
                connection.close()
                connection = stack.enter_context(open_to_read(upgraded_copy(path, Path(folder))))
        with interruptible(connection):
            yield connection


def upgraded_copy(path: Path, folder: Path) -> Path:
    """Copy a warehouse into a folder, upgrade the copy, and return its path."""
    upgraded = folder / path.name
    copy(path, upgraded)
    with duckdb.connect(upgraded, config=OFFLINE) as writer:
        migrate(writer, path)
    return upgraded


@contextmanager
def scratch_folder(path: Path) -> Iterator[Path]:
    """Yield an empty private folder beside the warehouse. The caller holds the writers' lock.

    Its name is fixed, so any files that a killed command left there are removed at the next use.
    """
    folder = waiting_folder(path) / "scratch"
    try:
        _remove(folder)
        waiting.prepare_folder(path)
        make_private_folder(folder)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def delete_run(path: Path | str, run_id: int) -> None:
    """Remove a run, the feature values that no other run uses, and the fit store.

    DuckDB does not wipe deleted rows, so a new file is written, which then replaces the old one.
    """
    path, run_id = Path(path), int(run_id)
    open_to_read(path).close()  # Nothing is put beside a file that is no warehouse.
    with writers_lock(path):
        with writing(path) as connection:
            waiting.store_all(connection, path)
            token = one(connection, f"SELECT token FROM _runs WHERE run_id = {run_id}")
            connection.execute("CHECKPOINT")  # The old file's log must not outlive it.
        if token is None:
            raise BenchError(f'There is no run {run_id} in {path}. "bench runs" lists them.')
        if waiting.folders_of_runs(path):
            raise BenchError("A run is still going. Stop it, or let it end, before you delete one.")
        try:
            with scratch_folder(path) as drafts:
                _replace_without(run_id, token, path, drafts)
        except (OSError, duckdb.OperationalError) as error:
            raise cannot_write(path, error) from error


def _replace_without(run_id: int, token: object, path: Path, drafts: Path) -> None:
    """Put a copy without the run in the warehouse's place, and remove the run's other files."""
    from bench.engine.store import store_folder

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


def _copy_without(run_id: int, path: Path, folder: Path) -> Path:
    """Write a copy of the warehouse without one run into `folder`, and return its path.

    The run is deleted from a first copy. That is copied again, to drop the deleted rows' remains.
    """
    first, second = folder / "first.duckdb", folder / "second.duckdb"
    copy(path, first)
    with writing(first) as connection:
        for table in tables_of_runs(connection):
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
