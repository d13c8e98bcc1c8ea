"""Keeps a run's results on disk until they can be stored in the warehouse.

A run writes Parquet files to a folder of its own beside the warehouse, and holds a lock there
while it lives. Whoever can next write to the warehouse stores the folder in one transaction.
"""

import io
import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
from duckdb import DuckDBPyConnection

from bench.folders import ignore_in_git
from bench.warehouse.connect import beside, cannot_write, one, owner_only, waiting_folder
from bench.warehouse.migrate import format_of, is_stale, migrate
from bench.warehouse.schema import FORMAT, literal

if TYPE_CHECKING:  # Commands that only read need neither.
    import polars as pl
    from filelock import BaseFileLock

STARTED, ENDED = "started", "ended"
_MAX_HELD_BYTES = 16_000_000
_OWN_FORMAT = f"format-{FORMAT}"  # An empty file. A folder without it is from an earlier release.


class WaitingResults:
    """The folder to which one run writes its rows."""

    def __init__(self, warehouse: Path) -> None:
        self.folder = waiting_folder(warehouse) / f"{time.time_ns()}-{os.urandom(4).hex()}"
        self._warehouse = warehouse
        self._alive = _lock(self.folder)
        self._files = 0
        self._held: dict[str, list[pl.DataFrame]] = {}  # Rows that are not yet written, by table.
        self._held_bytes = 0

    def open(self) -> None:
        try:
            prepare_folder(self._warehouse)
            self.folder.mkdir(mode=0o700)
            (self.folder / _OWN_FORMAT).touch(mode=0o600)
            self._alive.acquire()
        except OSError as error:
            raise cannot_write(self.folder.parent, error) from error

    def close(self) -> None:
        self._alive.release()

    def add(self, table: str, rows: "pl.DataFrame") -> None:
        """Add rows to a table. They are gathered, as many small files are slow to store."""
        if rows.height:
            self._held.setdefault(table, []).append(rows)
            self._held_bytes += int(rows.estimated_size())
            if self._held_bytes > _MAX_HELD_BYTES:
                self.flush()

    def flush(self) -> None:
        """Write the held rows in their order. Those with the same columns share a file."""
        import polars as pl

        held, self._held, self._held_bytes = self._held, {}, 0
        for table, frames in held.items():
            for _, alike in groupby(frames, lambda frame: frame.schema):
                self._files += 1
                self.write(f"{table}/{self._files:08}.parquet", pl.concat(alike))

    def write(self, name: str, rows: "pl.DataFrame") -> None:
        """Write a file whole or not at all. NaN is stored as NULL."""
        content = io.BytesIO()
        rows.fill_nan(None).write_parquet(content, compression="lz4", statistics=False)
        draft, path = self.folder / "draft", self.folder / name
        try:
            path.parent.mkdir(mode=0o700, exist_ok=True)
            draft.touch(mode=0o600)
            draft.write_bytes(content.getbuffer())
            draft.replace(path)
        except OSError as error:
            raise cannot_write(self.folder.parent, error) from error


def prepare_folder(path: Path) -> None:
    """Make the warehouse's waiting folder, and keep it and the warehouse's files out of git."""
    others = (beside(path, suffix) for suffix in ("wal", "lock", "waiting"))
    with owner_only():
        ignore_in_git(path.resolve(), *others)
    waiting_folder(path).mkdir(mode=0o700, exist_ok=True)


def left_behind(path: Path) -> list[Path]:
    """Return the result folders that are ready to store, as their runs ended or were killed.

    The oldest comes first. `path` is the warehouse file.
    """
    folders = folders_of_runs(path)
    return [folder for folder in folders if (folder / ENDED).exists() or not _is_alive(folder)]


def folders_of_runs(path: Path) -> list[Path]:
    """Return the folders of the runs that are under way or wait to be stored, oldest first."""
    return sorted(file.parent for file in waiting_folder(path).glob(f"*/{STARTED}"))


def store_all(connection: DuckDBPyConnection, path: Path) -> None:
    """Migrate an older warehouse, and insert the results that ended runs have left beside it."""
    if is_stale(connection):
        # An earlier release's results are stored by its own SQL, and then migrated with the rest.
        _store_each(connection, [f for f in left_behind(path) if not (f / _OWN_FORMAT).exists()])
        migrate(connection, path)
    _store_each(connection, left_behind(path))


def _store_each(connection: DuckDBPyConnection, folders: list[Path]) -> None:
    for folder in folders:
        if format_of(connection) == FORMAT and not (folder / _OWN_FORMAT).exists():
            _set_aside(connection, folder, "they are from another version of foldbench")
            continue
        try:
            store(connection, folder)
        except (duckdb.ProgrammingError, duckdb.DataError) as error:
            _set_aside(connection, folder, str(error).splitlines()[0])
            continue
        (folder / STARTED).unlink(missing_ok=True)  # First, so that no half is ever stored.
        shutil.rmtree(folder, ignore_errors=True)


def register(connection: DuckDBPyConnection, folder: Path) -> int:
    """Return the id of the run that writes to `folder`, adding it to `_runs` if it is new."""
    if known := find_run(connection, folder):
        return known
    with _transaction(connection):
        run_id = next_run_id(connection)
        _insert_run(connection, run_id, folder / STARTED)
    return run_id


def next_run_id(connection: DuckDBPyConnection) -> int:
    """Reserve an id that no run has had."""
    query = "UPDATE _warehouse SET last_run_id = last_run_id + 1 RETURNING last_run_id"
    [(run_id,)] = connection.execute(query).fetchall()
    return int(run_id)


def find_run(connection: DuckDBPyConnection, folder: Path) -> int | None:
    run_id = one(connection, f"SELECT run_id FROM _runs WHERE token = {literal(folder.name)}")
    return run_id if isinstance(run_id, int) else None


def store(connection: DuckDBPyConnection, folder: Path, preview: bool = False) -> int:
    """Insert the results in a run's folder into the warehouse, once, and return the run's id.

    A run that has not ended is recorded as interrupted, or with `preview` as finished.
    """
    run_id = register(connection, folder)
    this_run = f"WHERE run_id = {run_id}"
    if one(connection, f"SELECT status FROM _runs {this_run}") != "running":
        return run_id
    with _transaction(connection):
        if (folder / ENDED).exists():
            connection.execute(f"DELETE FROM _runs {this_run}")
            _insert_run(connection, run_id, folder / ENDED)
        else:
            status = "finished" if preview else "interrupted"
            connection.execute(f"UPDATE _runs SET status = '{status}' {this_run}")
        if one(connection, f"SELECT status FROM _runs {this_run}") != "interrupted":
            _insert_results(connection, run_id, folder)
    return run_id


def _set_aside(connection: DuckDBPyConnection, folder: Path, cause: str) -> None:
    """Mark a run as failed and its result folder as damaged, so that later commands skip it."""
    with suppress(duckdb.TransactionException):
        connection.rollback()
    connection.execute(f"UPDATE _runs SET status = 'failed' WHERE token = {literal(folder.name)}")
    (folder / STARTED).rename(folder / "damaged")
    logging.getLogger("bench").warning(
        "The results in %s cannot be stored (%s). Run the suite again: its fits are kept.",
        folder,
        cause,
    )


def _insert_run(connection: DuckDBPyConnection, run_id: int, file: Path) -> None:
    connection.execute(
        f"INSERT INTO _runs BY NAME SELECT {run_id} AS run_id, * REPLACE ("
        "map_from_entries(versions) AS versions, map_from_entries(warnings) AS warnings) "
        f"FROM {_parquet([file])}"
    )


def _insert_results(connection: DuckDBPyConnection, run_id: int, folder: Path) -> None:
    for table in sorted(path for path in folder.iterdir() if path.is_dir()):
        files = sorted(table.glob("*.parquet"))
        if not files:
            continue
        name, _, values_id = table.name.partition(".")
        if not values_id:
            key = f"{run_id} AS run_id"
        elif one(connection, f"SELECT 1 FROM _values WHERE values_id = '{values_id}' LIMIT 1"):
            continue
        else:
            key = f"'{values_id}' AS values_id"
        connection.execute(f'INSERT INTO "{name}" BY NAME SELECT {key}, * FROM {_parquet(files)}')
    if not (folder / "_estimates").exists():
        return
    connection.execute(f"INSERT INTO _stated_evidence BY NAME FROM _evidence_to_store({run_id})")
    if format_of(connection) < 3:  # Its views compute the rest, and the migration stores that.
        return
    derive_ranks(connection, run_id)
    if (folder / "_subgroup_estimates").exists():
        points = f"_subgroup_points_to_store({run_id})"
        connection.execute(f"INSERT INTO _subgroup_estimates BY NAME FROM {points}")


def derive_ranks(connection: DuckDBPyConnection, run_id: int) -> None:
    """Compute and store the ranks of a run's configs, models and resamplers on each data set."""
    # One data set has no ranks, and planning the query would still take time.
    if one(connection, f"SELECT count(*) FROM _datasets WHERE run_id = {run_id}") != 1:
        connection.execute(f"INSERT INTO _dataset_ranks BY NAME FROM _ranks_to_store({run_id})")


def _parquet(files: list[Path]) -> str:
    # DuckDB reads a path as a pattern, and a folder named a=b as a column.
    plain = str.maketrans({sign: f"[{sign}]" for sign in "[*?"})
    paths = ", ".join(literal(str(file).translate(plain)) for file in files)
    return f"read_parquet([{paths}], union_by_name = true, hive_partitioning = false)"


def _lock(folder: Path) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(folder / "alive", mode=0o600, thread_local=False)


def _is_alive(folder: Path) -> bool:
    try:
        with _lock(folder).acquire(blocking=False):
            return False
    except OSError:  # The lock is taken, or the folder is not ours to store.
        return True


@contextmanager
def _transaction(connection: DuckDBPyConnection) -> Iterator[None]:
    """Commit on success. After an error the caller closes the connection, which rolls back."""
    connection.begin()
    yield
    connection.commit()
