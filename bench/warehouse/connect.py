"""Opens the warehouse file: checks what it is, and waits briefly for its lock."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from bench.errors import BenchError, RunError
from bench.warehouse import schema
from bench.warehouse.interrupts import interruptible

PATIENCE = 3.0  # Seconds to wait for another program. One of ours that is storing gets longer.
_HOLDER = re.compile(r"(?:held|open) in\s+(.+?) \(PID (\d+)\)")
if sys.platform == "win32":  # DuckDB passes on Windows' words, which are in the user's language.
    from ctypes import FormatError

    _LOCKED, _DENIED = [FormatError(32), FormatError(33)], FormatError(5)
else:
    _LOCKED, _DENIED = ["Conflicting lock", "temporarily unavailable"], "Permission denied"
OFFLINE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
_checked: dict[Path, object] = {}  # The state in which each file was last known to be a warehouse.


class HeldError(RunError):
    """The warehouse file is locked by another connection, which `holder` describes."""

    def __init__(self, path: Path, holder: str) -> None:
        super().__init__(f"{path} is held by {holder}. Close its connection and try again.")
        self.holder = holder


class UnusableFileError(BenchError):
    """The file is not a warehouse, is damaged, or is too new for this release."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem} Use --warehouse to name another file.")
        self.problem = problem


def open_to_read(path: Path, patience: float = PATIENCE) -> DuckDBPyConnection:
    """Open a read-only connection to the warehouse, which can reach no other file.

    `patience` is the number of seconds to wait if another program has locked the file.
    """
    if not path.exists():
        raise BenchError(
            f'There is no warehouse at {path}. "bench run SUITE" makes one, '
            "and --warehouse names another."
        )
    try:
        connection = _connect(path, patience, read_only=True)
    except HeldError:
        if patience < PATIENCE or not os.access(beside(path, "lock"), os.W_OK):
            raise
        with writers_lock(path):  # One of our commands may be writing, and will let go.
            connection = _connect(path, 0, read_only=True)
    try:
        _check_format(connection, path)
        # Connections of one process share their settings, so these may be in force already.
        if not one(connection, "SELECT current_setting('lock_configuration')"):
            hide_progress(connection)
            # Read-only mode alone would let COPY write over the file.
            connection.execute(
                "SET temp_directory = ''; SET enable_external_access = false;"
                "SET disabled_filesystems = 'LocalFileSystem'; SET lock_configuration = true"
            )
    except BaseException:
        connection.close()
        raise
    mark_checked(path)
    return connection


def mark_checked(path: Path) -> None:
    """Note that the file, as it is now, is a warehouse that this release can read."""
    _checked[path] = _state(path)


def _check(path: Path, patience: float) -> None:
    """Raise an error unless the file is such a warehouse. Opening it takes 50 ms, so do so once."""
    if not path.exists() or _checked.get(path) != _state(path):
        open_to_read(path, patience).close()


def _state(path: Path) -> object:
    """Return a value that changes whenever the file or its log does."""
    stats = []
    for file in (path, beside(path, "wal")):
        with suppress(OSError):
            stats.append(file.stat())
    return [(each.st_dev, each.st_ino, each.st_size, each.st_ctime_ns) for each in stats]


def refuse_foreign(path: Path) -> None:
    """Raise an error if the file exists and is not a warehouse that this release can read.

    A file that another program has locked cannot be checked, so it passes.
    """
    if path.exists():
        with suppress(HeldError):
            _check(path, patience=0)


@contextmanager
def writing(path: Path, patience: float = PATIENCE) -> Iterator[DuckDBPyConnection]:
    """Yield an exclusive connection for writing. What is not committed is rolled back.

    `patience` is the number of seconds to wait if another program has locked the file.
    """
    _check(path, patience)  # Opening to write may change a file, so look at it first.
    with owner_only(), writers_lock(path, patience):
        try:
            with _connect(path, patience, read_only=False) as connection, interruptible(connection):
                hide_progress(connection)
                yield connection
        except duckdb.OperationalError as error:
            raise cannot_write(path, error) from error
        mark_checked(path)


@contextmanager
def writers_lock(path: Path, patience: float = PATIENCE) -> Iterator[None]:
    """Hold the lock file that stops other bench commands from writing to the warehouse.

    Unlike DuckDB's own lock, it also holds while the database is closed. It is re-entrant. With
    less than the usual `patience`, it waits only that many seconds for another command.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(beside(path, "lock"), mode=0o600, is_singleton=True)
    try:
        lock.acquire(timeout=-1 if patience >= PATIENCE else max(patience, 0.1))
    except Timeout:
        raise HeldError(path, "another bench command") from None
    except OSError as error:
        raise cannot_write(path, error) from error
    try:
        yield
    finally:
        lock.release()


def beside(path: Path, suffix: str) -> Path:
    """Return the path of a file next to the warehouse, such as bench.duckdb.lock."""
    path = path.resolve()
    return path.with_name(f"{path.name}.{suffix}")


def waiting_folder(path: Path) -> Path:
    """Return the folder in which runs keep their results until the warehouse stores them."""
    return beside(path, "waiting")


def one(connection: DuckDBPyConnection, query: str) -> object:
    """Return the first value of a query's first row, or None if it has no rows."""
    rows = connection.execute(query).fetchall()  # An unfinished result would block the connection.
    return rows[0][0] if rows else None


def cannot_write(path: Path, error: Exception) -> RunError:
    cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
    return RunError(
        f"Cannot write to {path}: {cause.rstrip('.')}. Free some space or check the "
        "permissions, then run the same command again."
    )


def hide_progress(connection: DuckDBPyConnection) -> None:
    # In Jupyter without ipywidgets the bar is off, and even switching it off is an error.
    if one(connection, "SELECT current_setting('enable_progress_bar')"):
        connection.execute("SET enable_progress_bar = false")


def _connect(path: Path, patience: float, read_only: bool) -> DuckDBPyConnection:
    deadline = time.monotonic() + patience
    while True:
        try:
            return duckdb.connect(path.resolve(), read_only=read_only, config=OFFLINE)
        except duckdb.Error as error:
            # The cause is told from DuckDB's words, so the user's path must not be among them.
            cause = str(error).replace(str(path.resolve()), "")
            holder = _holder(cause)
            if holder is None:
                refusal = _unreadable(path, cause) if read_only else cannot_write(path, error)
                raise refusal from error
            if time.monotonic() >= deadline:
                raise HeldError(path, holder) from error
        time.sleep(0.05)


def _holder(cause: str) -> str | None:
    if found := _HOLDER.search(cause):
        return f"{Path(found[1]).name} (process {found[2]})"
    if "different configuration" in cause or "file handle conflict" in cause:
        return f"another connection in this process ({os.getpid()})"
    return "another program" if any(words in cause for words in _LOCKED) else None


def _unreadable(path: Path, cause: str) -> BenchError:
    if _DENIED in cause:
        return BenchError(f"You may not read {path}. Ask its owner for access.")
    if "newer version of DuckDB" in cause:
        return _too_new(path)
    if re.search("Cannot open file|Could not set lock|Out of Memory", cause):
        return RunError(f"Cannot open {path}: {cause.splitlines()[0].rpartition(': ')[2]}")
    return _foreign(path)


def _check_format(connection: DuckDBPyConnection, path: Path) -> None:
    try:
        found = one(connection, "SELECT format FROM _warehouse")
    except (duckdb.CatalogException, duckdb.BinderException):
        found = None
    if not isinstance(found, int):
        raise _foreign(path)
    if found > schema.FORMAT:
        raise _too_new(path)


def _foreign(path: Path) -> BenchError:
    return UnusableFileError(
        f"{path} is not a foldbench warehouse, or it is damaged. It was left untouched."
    )


def _too_new(path: Path) -> BenchError:
    return UnusableFileError(
        f"{path} has a newer format than this foldbench reads. It was left untouched. "
        "Upgrade foldbench to open it."
    )


@contextmanager
def owner_only() -> Iterator[None]:
    """Make the files that are created in this context readable by their owner alone.

    This sets the umask, as DuckDB has no such setting for its log, which holds patients' rows too.
    """
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)
