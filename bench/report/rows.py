"""A query's result, as rows whose columns are attributes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from duckdb import DuckDBPyConnection

from bench.report.document.tables import Tabular
from bench.warehouse.schema import literal

Row = SimpleNamespace
Rows = Sequence[Row]
Columns = Mapping[str, Callable[[Row], Any]]  # Each heading, and how its cell is made.


def fetch(connection: DuckDBPyConnection, sql: str) -> list[Row]:
    cursor = connection.execute(sql)
    names = [column[0] for column in cursor.description]
    return [Row(**dict(zip(names, values, strict=True))) for values in cursor.fetchall()]


def among(column: str, names: Iterable[str]) -> str:
    """Return a SQL condition that the column holds one of the names."""
    return f"{column} IN ({', '.join(map(literal, names)) or 'NULL'})"


def cell(column: str, write: Callable[[Any], Any] = lambda value: value) -> Callable[[Row], Any]:
    """Return a function for `Columns` that formats one column's value with `write`."""
    return lambda row: write(getattr(row, column))


def grouped(rows: Rows, column: str) -> dict[Any, list[Row]]:
    """Group rows by their value in a column, in order of first appearance."""
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(getattr(row, column), []).append(row)
    return groups


def values(rows: Rows, column: str) -> list[Any]:
    return [getattr(row, column) for row in rows]


def tabular(rows: Rows) -> Tabular:
    return Tabular(list(vars(rows[0])) if rows else [], [list(vars(row).values()) for row in rows])


def displayed(rows: Rows, columns: Columns, essential: int | None = None) -> Tabular:
    cells = [[make(row) for make in columns.values()] for row in rows]
    return Tabular(list(columns), cells, essential)
