"""Evaluate a suite's SQL expressions, in DuckDB without access to files or the network."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import polars as pl

from bench.arrays import Ints
from bench.data.columns.column import Column
from bench.data.columns.dates import plain_times
from bench.data.errors import DataError
from bench.data.table import Description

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
DIVIDING = ("/", "//", "%", "divide", "mod")
_COMPARING = ("COMPARISON", "BETWEEN", "OPERATOR")
# Each column that one of these functions takes must hold dates.
_DATE_FUNCTION = re.compile(
    r"date_?(diff|sub|part|trunc)|age|strftime|last_day|(iso)?year|quarter|month(name)?"
    r"|week(day|ofyear)?|day(name|of(week|month|year))?|isodow|hour|minute"
)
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


def root_of(sql: str, key: str) -> dict[str, Any]:
    """Return the top node of an expression's parse tree."""
    return dict(_parse(sql, key)[0]["statements"][0]["node"]["select_list"][0])


def partitions_in(sql: str, key: str) -> list[list[str]]:
    """Return the columns in the PARTITION BY of each window function."""
    return [
        [part["column_names"][0] for part in node["partitions"] if _is(part, "COLUMN_REF")]
        for node in _parse(sql, key)
        if _is(node, "WINDOW")
    ]


def texts_in(sql: str, key: str) -> list[str]:
    """Return the text constants of an expression."""
    return [text for node in _parse(sql, key) if isinstance(text := constant_of(node), str)]


def texts_compared_with(name: str, sql: str, key: str) -> list[str]:
    """Return the text constants that an expression compares with a column by = or IN."""
    texts = []
    for node in _parse(sql, key):
        if node.get("type") in ("COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN"):
            operands = list(operands_of(node))
            if any(each.get("column_names", [""])[0].lower() == name.lower() for each in operands):
                texts += [text for each in operands if isinstance(text := constant_of(each), str)]
    return texts


def date_arguments_in(sql: str, key: str) -> list[str]:
    """Return the columns that an expression passes to a function of dates, such as date_diff."""

    def columns(node: dict[str, Any]) -> Iterator[str]:
        if _is(node, "COLUMN_REF"):
            yield node["column_names"][0]
        elif _is(node, "CASE"):
            for branch in (*(each["then_expr"] for each in node["case_checks"]), node["else_expr"]):
                yield from columns(branch)
        elif node["type"] == "OPERATOR_COALESCE" or _function(node) in ("least", "greatest"):
            for operand in operands_of(node):
                yield from columns(operand)

    calls = (node for node in _parse(sql, key) if _DATE_FUNCTION.fullmatch(_function(node)))
    arguments = (each for call in calls for each in _arguments(call))
    return [name for argument in arguments for name in columns(argument)]


def _function(node: dict[str, Any]) -> str:
    return str(node.get("function_name", "")).lower()


def _with_codes_or_labels(sql: str, key: str, labels: Mapping[str, Mapping[str, str]]) -> str:
    """Rewrite SQL so that a column with value labels, as in SPSS, matches both codes and labels.

    `labels` maps such columns, in lower case, to their codes' labels. So `sex = 1` becomes `"sex
    code" = 1`, and `sex = 'Male'` becomes `"sex label" = 'Male'`.
    """
    tree = deepcopy(_parse(sql, key)[0])
    changed = False
    for node in nodes_in(tree):
        operands = list(operands_of(node))
        constants = [value for each in operands if (value := constant_of(each)) is not None]
        texts = {value.lower() for value in constants if isinstance(value, str)}
        numeric = _function(node) in _ARITHMETIC or (
            constants and not texts and _is(node, *_COMPARING)
        )
        for names in (each["column_names"] for each in operands if _is(each, "COLUMN_REF")):
            if (known := labels.get(names[0].lower())) is None:
                continue
            if texts & {label.lower() for label in known.values()}:
                names[0], changed = f"{names[0]} label", True
            elif numeric or texts & {code.lower() for code in known}:
                names[0], changed = f"{names[0]} code", True
    return _to_sql(tree, key) if changed else sql


def _with_zero_divisors_missing(sql: str, key: str) -> str:
    """Rewrite each `a / b` as `a / nullif(b, 0)`.

    DuckDB would stop at `a // 0`, and takes 0 / 0 to be greater than any number.
    """
    tree = deepcopy(_parse(sql, key)[0])
    divisions = (node for node in nodes_in(tree) if _function(node) in DIVIDING)
    divisors = [b for node in divisions for b in _arguments(node)[1:] if not constant_of(b)]
    for divisor in divisors:
        guard = deepcopy(next(filter(_function, _parse("nullif(b, 0)", key))))
        place = _arguments(guard)[0]
        place.clear()
        place.update(divisor)
        divisor.clear()
        divisor.update(guard)
    return _to_sql(tree, key) if divisors else sql


def _arguments(call: dict[str, Any]) -> list[dict[str, Any]]:
    return [each for each in operands_of(call) if "class" in each]


def _to_sql(tree: dict[str, Any], key: str) -> str:
    return _call("json_deserialize_sql", json.dumps(tree), key).removeprefix("SELECT ")


def operands_of(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the expressions directly under a node."""
    for branch in node.values() if "class" in node else ():
        for each in branch if isinstance(branch, list) else [branch]:
            if isinstance(each, dict):
                yield each.get("expression", each)


def constant_of(node: dict[str, Any]) -> str | float | None:
    """Return the text or the number that a node is, or None for any other node."""
    if not _is(node, "CONSTANT"):
        return None
    kind, text = node["literal"]["kind"], node["literal"].get("text")
    return float(text) if kind in ("INTEGER", "NUMERIC") else text if kind == "STRING" else None


@contextmanager
def _connect(key: str) -> Iterator[Any]:
    """Open an empty database, and report its errors as errors in the suite's `key`."""
    import duckdb

    try:
        with duckdb.connect(config=_SETTINGS) as connection:
            yield connection
    except (duckdb.Error, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0].rstrip(".!")
        raise DataError(_ONE_A_ROW if "GROUP BY" in reason else f"{reason}.", key) from None


def _call(function: str, text: str, key: str) -> str:
    """Return the result of a DuckDB function that takes one text."""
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
    nodes = list(nodes_in(tree))
    selects = [node["select_list"] for node in nodes if "select_list" in node]
    if [len(items) for items in selects] != [1] or any(
        _is(node, "STAR", "POSITIONAL_REFERENCE") for node in nodes
    ):
        raise DataError("needs one expression that names its columns, with no SELECT or *.", key)
    return nodes


class Bound(NamedTuple):
    """An expression with its input columns, as DuckDB gets them."""

    sql: str
    inputs: dict[str, pl.Series]
    integers: dict[str, pl.Series]  # These replace the inputs that were whole in training.


def bind(sql: str, columns: Mapping[str, Column], key: str) -> Bound:
    """Prepare an expression and its columns, which have the names as the SQL writes them."""
    inputs, labels, integers = {}, {}, {}
    for name, column in columns.items():
        about = column.description or Description(name, column.kind)
        inputs[name] = column.values
        if about.whole:
            integers[name] = column.values.cast(pl.Int64, strict=False)
        if about.value_labels or column.codes is not None:
            labels[name.lower()] = own = dict(about.value_labels)
            text = column.text()
            inputs[f"{name} code"] = column.values if column.codes is None else column.codes
            inputs[f"{name} label"] = text.replace(own) if column.kind == "number" else text
    sql = _with_codes_or_labels(sql, key, labels) if labels else sql
    return Bound(_with_zero_divisors_missing(sql, key), inputs, integers)


def evaluate(sql: str, columns: Mapping[str, Column], row_ids: Ints, key: str) -> pl.Series:
    """Return an expression's value in each row. `columns` has the names as the SQL writes them."""
    rewritten, inputs, integers = bind(sql, columns, key)
    if not any(name.lower() == "row_id" for name in columns):
        inputs["row_id"] = pl.Series(row_ids)
    try:
        values = _run(rewritten, inputs | integers, len(row_ids), key)
    except DataError:
        _refuse_numbers_as_dates(sql, columns, key)
        raise
    # New data may have a fraction where training had integers. Only its own row uses floats.
    has_fraction = [integers[name].ne_missing(inputs[name]) for name in integers]
    if any(each.any() for each in has_fraction):
        exact = _run(rewritten, inputs, len(row_ids), key)
        chosen = pl.when(pl.any_horizontal(has_fraction)).then(exact).otherwise(values)
        values = pl.select(chosen).to_series()
    if values.dtype.is_float():  # The logarithm of 0 is a missing value.
        return values.set(values.is_infinite().fill_null(False), None)
    return plain_times(values, None)


def _refuse_numbers_as_dates(sql: str, columns: Mapping[str, Column], key: str) -> None:
    for name in date_arguments_in(sql, key):
        if name in columns and columns[name].kind == "number":
            raise DataError(
                f'"{name}" holds numbers, where dates are needed, and they do not show from which '
                "day they count. Make it a date in an earlier entry of `derive`: "
                f"""DATE '1899-12-30' + "{name}"::INTEGER for a spreadsheet's day numbers, """
                "the same from 1960-01-01 for those of SAS or Stata, "
                f"""or strptime("{name}"::TEXT, '%Y%m%d') for a number such as 20240131.""",
                key,
            ) from None


def _run(sql: str, columns: Mapping[str, pl.Series], rows: int, key: str) -> pl.Series:
    with _connect_to(columns, rows, key) as connection:
        result = _select(connection, sql)
        if str(result.types[0]) == "INTERVAL":
            raise DataError("gives an interval. Use date_diff('day', start, end).", key)
        values = pl.DataFrame(result).to_series()
    if len(values) != rows:
        raise DataError(_ONE_A_ROW, key)
    return values


@contextmanager
def _connect_to(columns: Mapping[str, pl.Series], rows: int, key: str) -> Iterator[Any]:
    frame = pl.DataFrame({**columns, _POSITION: pl.int_range(rows, eager=True)})
    with _connect(key) as connection:
        connection.sql("SELECT setseed(0)").fetchall()
        connection.register("cells", _Stream(frame))
        yield connection


def _select(connection: Any, sql: str) -> Any:
    return connection.sql(f'SELECT ({sql}\n) FROM cells ORDER BY "{_POSITION}"')


class ParseTree:
    """An expression's parse tree, in which DuckDB gives the type and the values of any node."""

    def __init__(self, connection: Any, sql: str, key: str) -> None:
        self._connection, self._statement = connection, deepcopy(_parse(sql, key)[0])
        self._selected = self._statement["statements"][0]["node"]["select_list"]
        self.root: dict[str, Any] = self._selected[0]

    @classmethod
    @contextmanager
    def open(cls, sql: str, inputs: Mapping[str, pl.Series], rows: int, key: str) -> Iterator[Self]:
        with _connect_to(inputs, rows, key) as connection:
            yield cls(connection, sql, key)

    def sql(self, node: dict[str, Any]) -> str:
        self._selected[0] = node
        literal = json.dumps(self._statement).replace("'", "''")
        [(sql,)] = self._connection.sql(f"SELECT json_deserialize_sql('{literal}')").fetchall()
        return str(sql).removeprefix("SELECT ")

    def type(self, node: dict[str, Any]) -> str:
        return str(_select(self._connection, self.sql(node)).types[0])

    def values(self, node: dict[str, Any], as_type: str) -> list[Any] | None:
        """Return the node's value in each row, or None if it fails in any."""
        import duckdb

        try:
            rows = _select(self._connection, f"({self.sql(node)})::{as_type}").fetchall()
        except (duckdb.DataError, duckdb.InvalidInputException):
            return None
        return [value for (value,) in rows]


def nodes_in(tree: Any) -> Iterator[dict[str, Any]]:
    """Yield a parse tree's node and all that lie under it."""
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from nodes_in(branch)
