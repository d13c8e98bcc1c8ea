"""Makes an empty warehouse."""

import tempfile
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import duckdb

from bench.warehouse import schema
from bench.warehouse.connect import OFFLINE, cannot_write, owner_only

_preparing = threading.Lock()


def prepare_to_create() -> None:
    """Compiles the views in the background."""
    threading.Thread(target=_prepare_quietly).start()


def _prepare_quietly() -> None:
    with _preparing, suppress(OSError, duckdb.Error):  # `create` reports them.
        _empty_warehouse()


def create(path: Path) -> None:
    """Make an empty warehouse unless the path is taken. It appears whole or not at all."""
    from filelock import FileLock

    if path.exists():
        return
    draft, lock = (path.with_name(f"{path.name}.{suffix}") for suffix in ("new", "lock"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _preparing, owner_only(), FileLock(lock):
            try:
                if not path.exists():
                    draft.write_bytes(_empty_warehouse())
                    draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
        with suppress(OSError):
            lock.unlink()
    except (OSError, duckdb.OperationalError) as error:
        raise cannot_write(path, error) from error


@cache
def _empty_warehouse() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "empty.duckdb"
        with duckdb.connect(config=OFFLINE) as connection:
            # In the format of 1.3, DuckDB 2 stores text with gaps so that 1.3 reads it all as NULL.
            # The blocks are small because most tables are, and each column takes a block.
            options = "STORAGE_VERSION 'v1.2.0', BLOCK_SIZE 32768"
            connection.execute(f"ATTACH {schema.literal(path)} AS empty ({options}); USE empty")
            connection.begin()
            schema.install(connection)
            connection.commit()
            connection.execute("CHECKPOINT")
        return path.read_bytes()
