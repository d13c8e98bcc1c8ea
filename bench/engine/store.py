"""The fit store: results by key, in a folder beside the warehouse. Deleting it loses no result."""

import json
import os
import pickle
import sqlite3
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from bench.engine.jobs import Engine, Failure, JobResult
from bench.errors import RunError
from bench.folders import make_private_folder
from bench.memo import RemoteCall, T
from bench.reads.state import OwnStep, Read

_MOST_BYTES_HELD = 64_000_000
_OVERHEAD_BYTES = 1500  # What Python's objects add to a result's pickled size.
_KEYS_A_QUERY = 500
_EPOCHS_KEPT = 8
_INSERT = "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)"
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, failed INT, warnings TEXT, value BLOB)
"""


class Stored(NamedTuple):
    failed: bool
    warnings: Sequence[str]


def store_folder(warehouse: Path) -> Path:
    return warehouse.with_name(f"{warehouse.name}.fits")


class Store:
    def __init__(self, folder: Path, engine: Engine | None = None) -> None:
        """Without an engine it only reads: it changes nothing on disk, and creates nothing."""
        self.folder, self._engine = folder, engine
        self._passing: dict[str, Failure] = {}
        self._held: OrderedDict[str, tuple[Any, int]] = OrderedDict()
        self._bytes_held = 0
        self._reads: defaultdict[OwnStep, set[Read]] = defaultdict(set)
        file = folder / "store.sqlite"
        with self._reporting():
            if engine:
                make_private_folder(folder)
                os.close(os.open(file, os.O_CREAT | os.O_RDWR, 0o600))
            place = file if file.exists() else ":memory:"
            self._sql = sqlite3.connect(place, timeout=60, isolation_level=None)
            self._use_log()
            self._sql.execute("PRAGMA synchronous = NORMAL")
            self._sql.execute(_SCHEMA)

    def _use_log(self) -> None:
        from filelock import FileLock

        # SQLite does not wait for another run that is making the same change.
        if self._engine:
            with FileLock(self.folder / "store.lock", mode=0o600):
                self._sql.execute("PRAGMA journal_mode = WAL")

    def close(self) -> None:
        self._sql.close()

    def look_up(self, keys: Sequence[str]) -> dict[str, Stored]:
        found = {key: Stored(True, ()) for key in keys if key in self._passing}
        with self._reporting():
            for start in range(0, len(keys), _KEYS_A_QUERY):
                some = keys[start : start + _KEYS_A_QUERY]
                marks = ",".join("?" * len(some))
                query = f"SELECT key, failed, warnings FROM results WHERE key IN ({marks})"
                for key, failed, warnings in self._sql.execute(query, some):
                    found[key] = Stored(bool(failed), json.loads(warnings) if warnings else ())
        return found

    def get(self, key: str) -> Any:
        """The result, or a `Failure`. Raises KeyError for a key that was never computed."""
        if key in self._held:
            self._held.move_to_end(key)
            return self._held[key][0]
        if key in self._passing:
            return self._passing[key]
        with self._reporting():
            row = self._sql.execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()
        if row is None:
            raise KeyError(key)
        value = pickle.loads(row[0])
        self._hold(key, value, len(row[0]))
        return value

    def put(self, keys: Sequence[str], outcome: JobResult) -> None:
        results = outcome.results
        for key in keys:
            self._bytes_held -= self._held.pop(key, (None, 0))[1]
        if isinstance(results, Failure) and not results.repeatable:
            self._passing |= dict.fromkeys(keys, results)
            return
        for step in outcome.own_steps:  # First, so that no result is ever without its reads.
            if step not in self._reads or not outcome.reads <= self._reads[step]:
                self._reads[step] |= outcome.reads
                self._add_reads(step)
        failed = isinstance(results, Failure)
        values = results if isinstance(results, list) else [pickle.dumps(results)] * len(keys)
        warnings = json.dumps(outcome.warnings) if outcome.warnings else None
        self._write((key, failed, warnings, value) for key, value in zip(keys, values, strict=True))

    def _add_reads(self, step: OwnStep) -> None:
        """Extend the step's record, which another run may be extending too."""
        key = f"memo:{step.name}"
        with self._reporting(), self._sql:
            self._sql.execute("BEGIN IMMEDIATE")
            row = self._sql.execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()
            records = pickle.loads(row[0]) if row else {}
            records[step.epoch] = records.pop(step.epoch, set()) | self._reads[step]
            newest = dict(list(records.items())[-_EPOCHS_KEPT:])
            self._sql.execute(_INSERT, (key, False, None, pickle.dumps(newest)))

    def memo(
        self, key: str, compute: Callable[[], T], /, lasts: Callable[[T], bool] | None = None
    ) -> T:
        """A `Memo`. An errand goes to the engine."""
        try:
            value: T = self.get(f"memo:{key}")
        except KeyError:
            pass
        else:
            return value
        engine = self._engine
        value = engine.call(compute) if engine and isinstance(compute, RemoteCall) else compute()
        if lasts and not lasts(value):
            return value
        pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        self._write([(f"memo:{key}", False, None, pickled)])
        self._hold(f"memo:{key}", value, len(pickled))
        return value

    def _hold(self, key: str, value: Any, size: int) -> None:
        self._held[key] = value, size + _OVERHEAD_BYTES
        self._bytes_held += size + _OVERHEAD_BYTES
        while self._bytes_held > _MOST_BYTES_HELD:
            self._bytes_held -= self._held.popitem(last=False)[1][1]

    def _write(self, rows: Iterable[tuple[str, bool, str | None, bytes]]) -> None:
        if self._engine:
            with self._reporting(), self._sql:
                self._sql.execute("BEGIN IMMEDIATE")
                self._sql.executemany(_INSERT, rows)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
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
