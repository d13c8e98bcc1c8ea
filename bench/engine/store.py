"""The fit store: a cache of fits and other results by key, in a folder beside the warehouse.

Deleting it loses no run, as those are in the warehouse.
"""

import json
import os
import pickle
import sqlite3
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

from bench.engine.jobs import Engine, Failure, Job, JobResult
from bench.errors import RunError
from bench.file_tracking import OpenedFile, UserStep
from bench.folders import make_private_folder
from bench.memo import RemoteCall, T

_Row = tuple[str, bool, str | None, bytes]  # Of the table `results`.

_MAX_BYTES_CACHED = 64_000_000
_OVERHEAD_BYTES = 1500  # What Python's objects add to a result's pickled size.
_MAX_REVISIONS = 8
_LOOK_UP = "SELECT r.key, failed, warnings FROM json_each(?) k JOIN results r ON r.key = k.value"
_SELECT = "SELECT value FROM results WHERE key = ?"
_INSERT = "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)"
_LAST_RUNS = "SELECT k.value, run FROM json_each(?) k LEFT JOIN last_runs r ON r.key = k.value"
_SET_LAST_RUN = "INSERT OR REPLACE INTO last_runs SELECT value, ? FROM json_each(?)"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, failed INT, warnings TEXT, value BLOB);
CREATE TABLE IF NOT EXISTS last_runs (key TEXT PRIMARY KEY, run TEXT);
"""


class Stored(NamedTuple):
    """What is known of a stored result without loading it."""

    failed: bool
    warnings: Sequence[str]


def store_folder(warehouse: Path) -> Path:
    return warehouse.with_name(f"{warehouse.name}.fits")


class Store:
    """A SQLite file of pickled results, with the most recently used ones kept in memory."""

    def __init__(self, folder: Path, engine: Engine | None = None) -> None:
        """Open the store. Without an engine it only reads, and creates nothing on disk."""
        self.folder, self._engine = folder, engine
        self._transient: dict[str, Failure] = {}
        self._cache: OrderedDict[str, tuple[Any, int]] = OrderedDict()
        self._bytes_cached = 0
        self._opened: defaultdict[UserStep, set[OpenedFile]] = defaultdict(set)
        file = folder / "store.sqlite"
        with self._explaining_errors():
            if engine:
                make_private_folder(folder)
                os.close(os.open(file, os.O_CREAT | os.O_RDWR, 0o600))
            place = file if file.exists() else ":memory:"
            self._sql = sqlite3.connect(place, timeout=60, isolation_level=None)
            if engine:  # SQLite does not wait for another run that is making the same change.
                from filelock import FileLock

                with FileLock(folder / "store.lock", mode=0o600):
                    self._sql.execute("PRAGMA journal_mode = WAL")
            self._sql.execute("PRAGMA synchronous = NORMAL")
            self._sql.executescript(_SCHEMA)

    def close(self) -> None:
        self._sql.close()

    def look_up(self, keys: Sequence[str]) -> dict[str, Stored]:
        """Return whether each key's result failed, and its warnings. Unknown keys are left out."""
        found = {key: Stored(True, ()) for key in keys if key in self._transient}
        with self._explaining_errors():
            for key, failed, warnings in self._sql.execute(_LOOK_UP, [json.dumps(keys)]):
                found[key] = Stored(bool(failed), json.loads(warnings) if warnings else ())
        return found

    def get(self, key: str) -> Any:
        """Return the result or its `Failure`. Raise KeyError for a key never computed."""
        if key in self._cache:
            self._cache.move_to_end(key)
            return self._cache[key][0]
        if key in self._transient:
            return self._transient[key]
        with self._explaining_errors():
            row = self._sql.execute(_SELECT, (key,)).fetchone()
        if row is None:
            raise KeyError(key)
        value = pickle.loads(row[0])
        self._add_to_cache(key, value, len(row[0]))
        return value

    def put(self, finished: Iterable[tuple[Job, JobResult]]) -> None:
        """Store these jobs' results in one transaction."""
        self._write([row for job, result in finished for row in self._rows(job.keys, result)])

    def _rows(self, keys: Sequence[str], result: JobResult) -> list[_Row]:
        """Return the rows for a job. A failure that may not recur is kept only for this run."""
        results = result.results
        for key in keys:
            self._bytes_cached -= self._cache.pop(key, (None, 0))[1]
        if isinstance(results, Failure) and not results.repeatable:
            self._transient |= dict.fromkeys(keys, results)
            return []
        if log := result.file_log:  # First, so that no result is ever stored without its files.
            for step in log.steps:
                self._add_opened_files(step, log.files)
        failed = isinstance(results, Failure)
        values = results if isinstance(results, list) else [pickle.dumps(results)] * len(keys)
        warnings = json.dumps(result.warnings) if result.warnings else None
        return [(key, failed, warnings, value) for key, value in zip(keys, values, strict=True)]

    def last_runs(self, keys: Sequence[str]) -> dict[str, str | None]:
        """Return the run that last computed or checked each fit. Only a user's steps have one."""
        with self._explaining_errors():
            return dict(self._sql.execute(_LAST_RUNS, [json.dumps(keys)]))

    def set_last_run(self, keys: Sequence[str], run: str) -> None:
        with self._explaining_errors():
            self._sql.execute(_SET_LAST_RUN, [run, json.dumps(keys)])

    def _add_opened_files(self, step: UserStep, files: set[OpenedFile]) -> None:
        """Add to the list of files that a step has opened. Another run may be adding to it too."""
        if step in self._opened and files <= self._opened[step]:
            return
        self._opened[step] |= files
        key = f"memo:{step.key}"  # Planning reads it through `memo`.
        with self._explaining_errors(), self._sql:
            self._sql.execute("BEGIN IMMEDIATE")
            row = self._sql.execute(_SELECT, (key,)).fetchone()
            revisions = pickle.loads(row[0]) if row else {}
            revisions[step.revision] = revisions.pop(step.revision, set()) | self._opened[step]
            newest = dict(list(revisions.items())[-_MAX_REVISIONS:])
            self._sql.execute(_INSERT, (key, False, None, pickle.dumps(newest)))

    def memo(
        self, key: str, compute: Callable[[], T], /, cache_if: Callable[[T], bool] | None = None
    ) -> T:
        """Return the value stored under a key, or else compute and store it.

        If `compute` is a `RemoteCall`, the engine may run it in a worker.
        """
        key = f"memo:{key}"
        with suppress(KeyError):
            return cast(T, self.get(key))
        engine = self._engine
        value = engine.call(compute) if engine and isinstance(compute, RemoteCall) else compute()
        if cache_if is None or cache_if(value):
            pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
            self._write([(key, False, None, pickled)])
            self._add_to_cache(key, value, len(pickled))
        return value

    def _add_to_cache(self, key: str, value: Any, size: int) -> None:
        self._cache[key] = value, size + _OVERHEAD_BYTES
        self._bytes_cached += size + _OVERHEAD_BYTES
        while self._bytes_cached > _MAX_BYTES_CACHED:
            self._bytes_cached -= self._cache.popitem(last=False)[1][1]

    def _write(self, rows: Iterable[_Row]) -> None:
        if self._engine:
            with self._explaining_errors(), self._sql:
                self._sql.execute("BEGIN IMMEDIATE")
                self._sql.executemany(_INSERT, rows)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise RunError(
                f"{self.folder}: cannot use the fit store: {error}. Check that the disk has "
                "space and can be written. The same command then resumes the run."
            ) from None
        except sqlite3.DatabaseError as error:
            raise RunError(
                f"{self.folder}: the fit store is damaged: {error}. Delete this folder; "
                "no stored result is lost."
            ) from None
