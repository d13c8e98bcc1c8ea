"""Runs queries on the warehouse, and returns their rows as frozen dataclasses."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import fields
from typing import Any, TypeVar, cast

from duckdb import DuckDBPyConnection

from bench.warehouse.schema import literal

R = TypeVar("R")


class Reader:
    """A connection that caches the rows of each query, since planning a query is slow."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self.connection = connection
        self._tuples: dict[str, list[Any]] = {}
        self._records: dict[tuple[type, str], list[Any]] = {}
        self._made: dict[Hashable, object] = {}

    def cached(self, key: Hashable, make: Callable[[], R]) -> R:
        """Return what `make` works out from queries. It is called once for each `key`."""
        if key not in self._made:
            self._made[key] = make()
        return cast(R, self._made[key])

    def tuples(self, query: str) -> list[Any]:
        """Return a query's rows as plain tuples."""
        if query not in self._tuples:
            self._tuples[query] = self.connection.execute(query).fetchall()
        return list(self._tuples[query])

    def column(self, query: str) -> list[Any]:
        """Return the values of a query that has one column."""
        return [value for (value,) in self.tuples(query)]

    def records(self, record: type[R], query: str) -> list[R]:
        """Return the rows of a query whose columns are the fields of `record`, in their order."""
        if (record, query) not in self._records:
            rows = self.connection.execute(query).fetchall()
            self._records[record, query] = [record(*row) for row in rows]
        return list(self._records[record, query])

    def select(self, record: type[R], source: str, /, **expressions: str) -> list[R]:
        """Select the fields of `record` from `source`, which is all that follows FROM.

        A field is the column of its name, unless `expressions` gives SQL for it.
        """
        columns = [
            f'{expressions[name]} AS "{name}"' if name in expressions else f'"{name}"'
            for name in column_names(record)
        ]
        return self.records(record, f"SELECT {', '.join(columns)} FROM {source}")


def column_name(field: str) -> str:
    """Return the column that a record's field holds. No field can be called `class` in Python."""
    return "class" if field == "class_" else field


def column_names(record: Any) -> list[str]:
    return [column_name(field.name) for field in fields(record)]


def among(column: str, names: Iterable[str]) -> str:
    """Return the SQL condition that a column holds one of the names."""
    return f"{column} IN ({', '.join(map(literal, names)) or 'NULL'})"


def equals(column: str, name: str) -> str:
    """Return the SQL condition that a column holds this name."""
    return f"{column} = {literal(name)}"
