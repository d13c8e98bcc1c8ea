"""A suite's SQL expressions, worked out by DuckDB with no access to files or the network."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from typing import Any

import polars as pl

from bench.data.faults import DataError

_SETTINGS: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "threads": 1,
    # Cells that differ in case are one value, so 'yes' must match "Yes".
    "default_collation": "nocase",
}
_ARITHMETIC = ("+", "-", "*", "/", "//", "%")
_COMPARING = ("COMPARISON", "BETWEEN", "OPERATOR")
_POSITION = "row position"
_ONE_A_ROW = "needs an expression that gives one value for each row, from that row's cells."


@dataclass(frozen=True)
class _Stream:
    """A frame as a plain Arrow stream, which DuckDB reads without importing pandas."""

    frame: pl.DataFrame

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.frame.__arrow_c_stream__(requested_schema)


def names_in(sql: str, key: str) -> list[str]:
    """Return the columns that an expression names."""
    named = (node["column_names"][0] for node in _parse(sql, key) if _is(node, "COLUMN_REF"))
    return list({name.lower(): name for name in named}.values())


def partitions_in(sql: str, key: str) -> list[list[str]]:
    """Return for each window function, the columns in its PARTITION BY."""
    return [
        [part["column_names"][0] for part in node["partitions"] if _is(part, "COLUMN_REF")]
        for node in _parse(sql, key)
        if _is(node, "WINDOW")
    ]


def texts_in(sql: str, key: str) -> list[str]:
    """Return the text constants of an expression."""
    return [text for node in _parse(sql, key) if isinstance(text := _constant(node), str)]


def with_codes_or_labels(sql: str, key: str, labels: Mapping[str, Mapping[str, str]]) -> str:
    """Point each use of a labelled column at its codes or its labels, by what stands beside it.

    `labels` maps such columns, in lower case, to their codes' labels. So `sex = 1` becomes
    `"sex code" = 1`, and `sex = 'Male'` becomes `"sex label" = 'Male'`.
    """
    tree = deepcopy(_parse(sql, key)[0])
    changed = False
    for node in _nodes(tree):
        operands = list(_operands(node))
        constants = [value for each in operands if (value := _constant(each)) is not None]
        texts = {value.lower() for value in constants if isinstance(value, str)}
        numeric = node.get("function_name") in _ARITHMETIC or (
            constants and not texts and _is(node, *_COMPARING)
        )
        for names in (each["column_names"] for each in operands if _is(each, "COLUMN_REF")):
            if (known := labels.get(names[0].lower())) is None:
                continue
            if texts & {label.lower() for label in known.values()}:
                names[0], changed = f"{names[0]} label", True
            elif numeric or texts & {code.lower() for code in known}:
                names[0], changed = f"{names[0]} code", True
    if not changed:
        return sql
    return _call("json_deserialize_sql", json.dumps(tree), key).removeprefix("SELECT ")


def _operands(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the expressions directly under a node."""
    for branch in node.values() if "class" in node else ():
        for each in branch if isinstance(branch, list) else [branch]:
            if isinstance(each, dict):
                yield each.get("expression", each)


def _constant(node: dict[str, Any]) -> str | float | None:
    if not _is(node, "CONSTANT"):
        return None
    kind, text = node["literal"]["kind"], node["literal"].get("text")
    return float(text) if kind in ("INTEGER", "NUMERIC") else text if kind == "STRING" else None


@contextmanager
def _connect(key: str) -> Iterator[Any]:
    """Open an empty database, and raise its errors as faults of `key`."""
    import duckdb

    try:
        with duckdb.connect(config=_SETTINGS) as connection:
            yield connection
    except (duckdb.Error, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0].rstrip(".!")
        raise DataError(_ONE_A_ROW if "GROUP BY" in reason else f"{reason}.", key) from None


def _call(function: str, text: str, key: str) -> str:
    # A bound parameter would make DuckDB import pandas.
    literal = text.replace("'", "''")
    with _connect(key) as connection:
        return str(connection.sql(f"SELECT {function}('{literal}')").fetchall()[0][0])


def _is(node: dict[str, Any], *classes: str) -> bool:
    return node.get("class") in classes


@cache
def _parse(sql: str, key: str) -> list[dict[str, Any]]:
    """Return the nodes of an expression. Anything but one expression is refused."""
    tree = json.loads(_call("json_serialize_sql", f"SELECT ({sql}\n)", key))
    if tree["error"]:
        raise DataError(
            f"not a SQL expression: {tree['error_message']}. "
            "Put \"double quotes\" around a column's name, and 'single quotes' around text.",
            key,
        )
    nodes = list(_nodes(tree))
    selects = [node["select_list"] for node in nodes if "select_list" in node]
    if [len(items) for items in selects] != [1] or any(
        _is(node, "STAR", "POSITIONAL_REFERENCE") for node in nodes
    ):
        raise DataError("needs one expression that names its columns, with no SELECT or *.", key)
    return nodes


def evaluate(sql: str, columns: Mapping[str, pl.Series], rows: int, key: str) -> pl.Series:
    frame = pl.DataFrame({**columns, _POSITION: pl.int_range(rows, eager=True)})
    with _connect(key) as connection:
        connection.sql("SELECT setseed(0)").fetchall()
        connection.register("cells", _Stream(frame))
        result = connection.sql(f'SELECT ({sql}\n) FROM cells ORDER BY "{_POSITION}"')
        if str(result.types[0]) == "INTERVAL":
            raise DataError("gives an interval. Use date_diff('day', start, end).", key)
        values = pl.DataFrame(result).to_series()
    if len(values) != rows:
        raise DataError(_ONE_A_ROW, key)
    return values


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)
