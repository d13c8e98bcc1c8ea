"""Brings an older warehouse up to date."""

from collections.abc import Iterable
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from bench.errors import BenchError
from bench.warehouse import schema

_OBJECTS = """
    SELECT kind, lower(name), list_contains(installed, lower(name)) FROM _warehouse, (
        SELECT 'TABLE', table_name, database_name, schema_name FROM duckdb_tables()
        UNION SELECT 'VIEW', view_name, database_name, schema_name FROM duckdb_views()
        UNION SELECT if(function_type = 'macro', 'MACRO', 'MACRO TABLE'), function_name,
            database_name, schema_name FROM duckdb_functions() WHERE NOT internal
    ) objects(kind, name, database_name, schema_name)
    WHERE database_name = current_database() AND schema_name = 'main'
"""


def format_of(connection: DuckDBPyConnection) -> int:
    """Return the version of the warehouse's tables."""
    [(found,)] = connection.execute("SELECT format FROM _warehouse").fetchall()
    return int(found)


def is_stale(connection: DuckDBPyConnection) -> bool:
    """Return whether the warehouse's tables or views come from another version of foldbench."""
    stamp = connection.execute("SELECT format, sql_digest FROM _warehouse").fetchall()
    return stamp != [(schema.FORMAT, schema.sql_digest())]


def migrate(connection: DuckDBPyConnection, path: Path) -> None:
    """Apply the missing migrations and replace our views and macros, in one transaction.

    After an error the caller closes the connection, which rolls back.
    """
    found = format_of(connection)
    steps = [schema.MIGRATIONS[number] for number in range(found + 1, schema.FORMAT + 1)]

    def run(files: Iterable[Path]) -> None:
        for file in filter(Path.exists, files):
            connection.execute(file.read_text(encoding="utf-8"))

    try:
        connection.begin()
        # The older views work only until their tables change.
        run(step.with_suffix("") / f"read_{found}.sql" for step in steps)
        run(steps)
        _drop_views_and_macros(connection, path)
        schema.install(connection)
        run(step.with_suffix("") / "fill.sql" for step in steps)
        connection.commit()
    except (duckdb.ProgrammingError, duckdb.DataError, duckdb.DependencyException) as error:
        raise BenchError(
            f"{path} cannot be upgraded, and was left as it was: {str(error).splitlines()[0]} "
            "If its tables were changed by hand, undo that. Or name another file with --warehouse."
        ) from error


def _drop_views_and_macros(connection: DuckDBPyConnection, path: Path) -> None:
    """Drop the views and macros that foldbench installed, including those that it no longer has.

    Raise an error if a user's own object has a name that foldbench now needs.
    """
    for kind, name, is_ours in connection.execute(_OBJECTS).fetchall():
        if is_ours and kind != "TABLE":
            connection.execute(f'DROP {kind} "{name}"')
        elif not is_ours and name in schema.definitions():
            raise BenchError(
                f"{path} cannot be upgraded, and was left as it was: your own {kind.lower()} "
                f'"{name}" has a name that foldbench now uses. Rename it in a DuckDB client.'
            )
