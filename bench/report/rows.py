"""The rows of tables and figures: records from `bench.results`, or rows made for display."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from bench.report.document.tables import Tabular
from bench.results.query import R, column_name

Row = SimpleNamespace  # A row whose columns vary, as when there is one for each metric.
Rows = Sequence[Any]  # Records or `Row`s, all with the same columns.
Columns = Mapping[str, Callable[[Any], Any]]  # Each heading, and how its cell is made from a row.


def as_dict(row: object) -> dict[str, Any]:
    return {column_name(name): value for name, value in vars(row).items()}


def with_columns(row: object, /, **columns: Any) -> Row:
    """Return a copy of a row in which these columns are replaced, or added at the end."""
    return Row(**as_dict(row) | columns)


def without_columns(row: object, *names: str) -> Row:
    return Row(**{name: value for name, value in as_dict(row).items() if name not in names})


def cell(column: str, write: Callable[[Any], Any] = lambda value: value) -> Callable[[Any], Any]:
    """Return a function for `Columns` that formats one column's value with `write`."""
    return lambda row: write(getattr(row, column))


def grouped(rows: Iterable[R], column: str) -> dict[Any, list[R]]:
    """Group rows by their value in a column, in order of first appearance."""
    groups: dict[Any, list[R]] = {}
    for row in rows:
        groups.setdefault(getattr(row, column), []).append(row)
    return groups


def values(rows: Rows, column: str) -> list[Any]:
    return [getattr(row, column) for row in rows]


def tabular(rows: Rows) -> Tabular:
    """Return a table of all the rows' columns, unformatted, as CSV and JSON have them."""
    header = list(as_dict(rows[0])) if rows else []
    return Tabular(header, [list(vars(row).values()) for row in rows])


def displayed(rows: Rows, columns: Columns, essential: int | None = None) -> Tabular:
    """Return a table of formatted cells, as people read them."""
    cells = [[make(row) for make in columns.values()] for row in rows]
    return Tabular(list(columns), cells, essential)
