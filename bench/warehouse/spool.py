"""Writes the rows of one run to the folder where they wait for the warehouse."""

import io
import time
import uuid
from pathlib import Path

import polars as pl
from filelock import FileLock

from bench.folders import ignore_in_git
from bench.warehouse.connect import beside, cannot_write, owner_only, waiting_folder
from bench.warehouse.waiting import ALIVE


class Spool:
    def __init__(self, warehouse: Path) -> None:
        self.folder = waiting_folder(warehouse) / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}"
        self._warehouse = warehouse
        self._alive = FileLock(self.folder / ALIVE, mode=0o600, thread_local=False)
        self._files = 0

    def open(self) -> None:
        try:
            others = (beside(self._warehouse, suffix) for suffix in ("wal", "lock", "waiting"))
            with owner_only():
                ignore_in_git(self._warehouse.resolve(), *others)
            self.folder.parent.mkdir(mode=0o700, exist_ok=True)
            self.folder.mkdir(mode=0o700)
            self._alive.acquire()
        except OSError as error:
            raise cannot_write(self.folder.parent, error) from error

    def close(self) -> None:
        self._alive.release()

    def add(self, table: str, rows: pl.DataFrame) -> None:
        if rows.height:
            self._files += 1
            self.write(f"{table}/{self._files:08}.parquet", rows)

    def write(self, name: str, rows: pl.DataFrame) -> None:
        """The file appears whole or not at all. NaN is stored as NULL."""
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
