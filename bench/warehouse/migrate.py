"""Brings an older warehouse up to date."""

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
# What format 1 left unsaid. Results that it left waiting need this too.
COMPLETE_DATASETS = """
    UPDATE _datasets SET
        outcome = CASE WHEN positive IS NULL THEN 'multiclass' ELSE 'binary' END, weighted = false,
        from_file = source NOT IN ('frame', 'breast_cancer', 'breast_cancer_thinned')
    WHERE outcome IS NULL AND classes IS NOT NULL
"""


def is_stale(connection: DuckDBPyConnection) -> bool:
    stamp = connection.execute("SELECT format, sql_digest FROM _warehouse").fetchall()
    return stamp != [(schema.FORMAT, schema.sql_digest())]


def migrate(connection: DuckDBPyConnection, path: Path) -> None:
    """Apply the missing migrations and replace our views and macros, in one transaction.

    After an error the caller closes the connection, which rolls back.
    """
    [(found,)] = connection.execute("SELECT format FROM _warehouse").fetchall()
    try:
        connection.begin()
        for number in range(found + 1, schema.FORMAT + 1):
            connection.execute(schema.MIGRATIONS[number].read_text(encoding="utf-8"))
        _drop_views_and_macros(connection, path)
        schema.install(connection)
        connection.execute(COMPLETE_DATASETS)
        connection.commit()
    except (duckdb.ProgrammingError, duckdb.DataError, duckdb.DependencyException) as error:
        raise BenchError(
            f"{path} cannot be upgraded, and was left as it was: {str(error).splitlines()[0]} "
            "If its tables were changed by hand, undo that. Or name another file with --warehouse."
        ) from error


def _drop_views_and_macros(connection: DuckDBPyConnection, path: Path) -> None:
    """Drop ours, so that the retired ones go. Refuse to replace one of the user's."""
    for kind, name, is_ours in connection.execute(_OBJECTS).fetchall():
        if is_ours and kind != "TABLE":
            connection.execute(f'DROP {kind} "{name}"')
        elif not is_ours and name in schema.definitions():
            raise BenchError(
                f"{path} cannot be upgraded, and was left as it was: your own {kind.lower()} "
                f'"{name}" has a name that foldbench now uses. Rename it in a DuckDB client.'
            )
