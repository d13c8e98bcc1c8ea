"""Adds the runs of another warehouse to this one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from bench.errors import BenchError
from bench.warehouse import waiting
from bench.warehouse.connect import (
    UnusableFileError,
    cannot_write,
    open_to_read,
    refuse_foreign,
    writing,
)
from bench.warehouse.create import create
from bench.warehouse.file import scratch_folder, upgraded_copy
from bench.warehouse.migrate import is_stale
from bench.warehouse.schema import literal, tables_of_runs

# DuckDB names a database after its file, and no file's name has a slash.
_OTHER = '"other/warehouse"'


@dataclass(frozen=True)
class MergedRun:
    """A run of the other warehouse, and what the merge did with it."""

    other_run_id: int
    run_id: int | None  # Its id in this warehouse. None for a run that is still going.
    suite: str
    tag: str | None
    status: str
    added: bool


def merge(path: Path, other: Path) -> list[MergedRun]:
    """Add the runs of `other` that `path` lacks, in one transaction. Return all of its runs.

    A run is known by its random token, which it keeps in every warehouse. `other` is only read.
    """
    is_older = _check_other(other)
    if path.exists() and path.samefile(other):
        raise BenchError(f"{other} is the warehouse itself. Name another file to merge into it.")
    refuse_foreign(path)
    create(path)
    with writing(path) as connection:
        waiting.store_all(connection, path)
        tables = tables_of_runs(connection)
        try:
            with scratch_folder(path) as folder:
                source = upgraded_copy(other, folder) if is_older else other
                with _attached(connection, source):
                    connection.begin()
                    runs = _number_runs(connection)
                    _copy_runs(connection, tables, [run for run in runs if run.added])
                    connection.commit()
        except OSError as error:
            raise cannot_write(path, error) from error
        except (duckdb.ProgrammingError, duckdb.DataError) as error:
            cause = str(error).splitlines()[0]
            raise BenchError(f"{other} cannot be merged, so nothing was added: {cause}") from error
    if any((folder / waiting.ENDED).exists() for folder in waiting.folders_of_runs(other)):
        logging.getLogger("bench").warning(
            'Some results still wait beside %s, and were not merged. "bench runs --warehouse %s" '
            "stores them; then merge again.",
            other,
            other,
        )
    return runs


def _check_other(other: Path) -> bool:
    """Refuse a file that cannot be merged. Return whether it must be upgraded first."""
    if not other.is_file():
        raise BenchError(f"There is no file {other}. Name the .duckdb file whose runs to add.")
    try:
        with open_to_read(other) as connection:
            return is_stale(connection)
    except UnusableFileError as error:
        raise BenchError(f"{error.problem} Nothing was merged.") from error


@contextmanager
def _attached(connection: DuckDBPyConnection, source: Path) -> Iterator[None]:
    """Attach the other warehouse. After an error the caller closes the connection."""
    connection.execute(f"ATTACH {literal(source.resolve())} AS {_OTHER} (READ_ONLY)")
    yield
    connection.execute(f"DETACH {_OTHER}")


def _number_runs(connection: DuckDBPyConnection) -> list[MergedRun]:
    """Decide which runs to add, and give an id to each that is new here."""
    pairs = connection.execute(
        f"""SELECT theirs.run_id, theirs.suite, theirs.tag, theirs.status, ours.run_id, ours.status
        FROM {_OTHER}._runs theirs LEFT JOIN _runs ours USING (token) ORDER BY theirs.run_id"""
    ).fetchall()
    runs = []
    for other_run_id, suite, tag, status, run_id, status_here in pairs:
        if run_id is not None:
            # A file that was copied while the run was going lists it, but lacks its results.
            added = status == "finished" and status_here in ("running", "interrupted")
        elif added := status != "running":
            run_id = waiting.next_run_id(connection)
        runs.append(MergedRun(other_run_id, run_id, suite, tag, status, added))
    return runs


def _copy_runs(connection: DuckDBPyConnection, tables: list[str], runs: list[MergedRun]) -> None:
    """Copy the runs' rows under their new ids, and the feature values that are not here yet."""
    if not runs:
        return
    theirs, ours = [run.other_run_id for run in runs], [run.run_id for run in runs]
    connection.execute(f"DELETE FROM _runs WHERE list_contains({ours}, run_id)")
    for table in tables:
        connection.execute(
            f"""INSERT INTO {table} BY NAME
            SELECT * REPLACE ({ours}[list_position({theirs}, run_id)] AS run_id)
            FROM {_OTHER}.{table} WHERE list_contains({theirs}, run_id)"""
        )
    missing = connection.execute(
        "SELECT values_id FROM _datasets WHERE values_id IS NOT NULL "
        "EXCEPT SELECT values_id FROM _values"
    ).fetchall()
    for values_id in missing:  # One at a time keeps their order, in which they compress best.
        query = f"INSERT INTO _values BY NAME FROM {_OTHER}._values WHERE values_id = ?"
        connection.execute(query, values_id)
