"""Makes a warehouse file: an empty one, or a copy of another."""

import hashlib
import tempfile
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import duckdb

from bench.errors import RunError
from bench.folders import cache_folder
from bench.warehouse import schema
from bench.warehouse.connect import (
    OFFLINE,
    beside,
    cannot_write,
    hide_progress,
    mark_checked,
    owner_only,
    writers_lock,
)
from bench.warehouse.interrupts import interruptible

# In the format of 1.3, DuckDB 2 stores text with gaps so that 1.3 reads it all as NULL.
# The blocks are small because most tables are, and each column takes a block.
_STORAGE = "STORAGE_VERSION 'v1.2.0', BLOCK_SIZE 32768"
_preparing = threading.Lock()


def prepare_to_create() -> None:
    """Start building the empty warehouse in a thread, so that a later `create` is quick."""
    threading.Thread(target=_prepare_quietly).start()


def _prepare_quietly() -> None:
    with _preparing, suppress(OSError, duckdb.Error):  # `create` reports them.
        _empty_warehouse()


def create(path: Path) -> None:
    """Create an empty warehouse file atomically, unless `path` exists already."""
    if path.exists():
        return
    draft = beside(path, "new")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _preparing, owner_only(), writers_lock(path):
            try:
                if not path.exists():
                    draft.write_bytes(_empty_warehouse())
                    draft.replace(path.resolve())
                    mark_checked(path)
            finally:
                draft.unlink(missing_ok=True)
    except (OSError, duckdb.OperationalError) as error:
        raise cannot_write(path, error) from error


def copy(source: Path, target: Path) -> None:
    """Write all that a warehouse holds to a new file, without the remains of deleted rows."""
    try:
        with owner_only(), duckdb.connect(config=OFFLINE) as connection, interruptible(connection):
            hide_progress(connection)
            connection.execute(
                f"SET temp_directory = {schema.literal(beside(target, 'tmp'))};"
                f"ATTACH {schema.literal(source.resolve())} AS source (READ_ONLY);"
                f"ATTACH {schema.literal(target)} AS target ({_STORAGE});"
                "COPY FROM DATABASE source TO target; CHECKPOINT target"
            )
    except duckdb.Error as error:
        cause = str(error).splitlines()[0]
        raise RunError(f"The warehouse is unchanged, as it cannot be copied: {cause}") from error


@cache
def _empty_warehouse() -> bytes:
    """Return the bytes of an empty warehouse file.

    They take a second to build, so they are cached.
    """
    kept = cache_folder() / "empty-warehouse"
    with suppress(OSError):
        checksum, _, content = kept.read_bytes().partition(b"\n")
        if checksum == _cache_checksum(content):
            return content
    content = _compile()
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(_cache_checksum(content) + b"\n" + content)
    return content


def _cache_checksum(content: bytes) -> bytes:
    """Hash the cached empty warehouse together with the code and versions that built it.

    The hash changes if the cached file is damaged or out of date.
    """
    code = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    versions = f"{duckdb.__version__} {schema.FORMAT} {schema.sql_digest()}".encode()
    return hashlib.sha256(versions + code + content).hexdigest().encode()


def _compile() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "empty.duckdb"
        with duckdb.connect(config=OFFLINE) as connection:
            connection.execute(f"ATTACH {schema.literal(path)} AS empty ({_STORAGE}); USE empty")
            connection.begin()
            schema.install(connection)
            connection.commit()
            connection.execute("CHECKPOINT")
        return path.read_bytes()
