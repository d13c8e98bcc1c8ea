"""The views and macros of a warehouse: their descriptions, and whole views as polars frames."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, get_args

import duckdb
from duckdb import DuckDBPyConnection

from bench.errors import BenchError
from bench.results.picking import pick_name
from bench.results.query import Reader

if TYPE_CHECKING:
    import polars as pl

_ENTRIES = """
FROM (
    SELECT view_name AS name, 'view' AS kind, comment FROM duckdb_views() WHERE NOT internal
    UNION ALL
    SELECT
        function_name || '(' || array_to_string(parameters, ', ') || ')',
        replace(function_type, '_', ' '), comment
    FROM duckdb_functions() WHERE NOT internal
)
WHERE NOT starts_with(name, '_')
ORDER BY kind DESC, name
"""
_COLUMNS = """
SELECT table_name, column_name AS name, data_type AS type, comment
FROM duckdb_columns() WHERE NOT internal ORDER BY table_name, column_index
"""
_VIEWS_OF_RUNS = """
    SELECT view_name FROM duckdb_views() v
    JOIN duckdb_columns() c ON c.table_oid = v.view_oid
    WHERE column_name = 'run_id' AND NOT starts_with(view_name, '_') ORDER BY ALL
"""


@dataclass(frozen=True)
class Definition:
    """A public view or macro."""

    name: str
    kind: str
    comment: str | None


@dataclass(frozen=True)
class ViewColumn:
    name: str
    type: str
    comment: str | None


def read_definitions(connection: DuckDBPyConnection) -> list[Definition]:
    return Reader(connection).records(Definition, _ENTRIES)


def read_view_columns(connection: DuckDBPyConnection) -> dict[str, list[ViewColumn]]:
    columns: dict[str, list[ViewColumn]] = {}
    for view, *described in Reader(connection).tuples(_COLUMNS):
        columns.setdefault(view, []).append(ViewColumn(*described))
    return columns


def read_runs_frame(connection: DuckDBPyConnection) -> "pl.DataFrame":
    return query_frame(connection, "FROM runs ORDER BY run_id")


def read_view_frame(connection: DuckDBPyConnection, name: str, run_id: int) -> "pl.DataFrame":
    """Return one run's rows of the view that a user names."""
    view = pick_name("view", name, Reader(connection).column(_VIEWS_OF_RUNS)).replace('"', '""')
    return query_frame(connection, f'FROM "{view}" WHERE run_id = {run_id}')


def records_frame(record: Any, rows: Sequence[Any]) -> "pl.DataFrame":
    """Return records as a frame. Its columns have the fields' types, even if it has no row."""
    import polars as pl

    types: dict[str, Any] = {
        each.name: (*get_args(each.type), each.type)[0] for each in fields(record)
    }
    return pl.DataFrame([vars(row) for row in rows], schema=types)


def query_frame(
    connection: DuckDBPyConnection, query: str, parameters: Any = None
) -> "pl.DataFrame":
    """Return the result of any query, with DuckDB's errors turned into errors for users."""
    try:
        result = connection.sql(query, params=parameters) if query.strip() else None
        if result is None:
            raise BenchError("The query gives no rows. End it with a SELECT.")
        frame: pl.DataFrame = result.pl()
        return frame
    except duckdb.PermissionException:
        raise BenchError(
            "SQL only reads the warehouse here, and reaches no other file. To save a result, "
            "write the returned frame, as with its method write_csv."
        ) from None
    except duckdb.Error as error:
        raise BenchError(str(error).rstrip()) from None
