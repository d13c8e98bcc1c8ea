"""Refuse a `derive` that could exhaust the memory or the time of whoever loads the model.

DuckDB's own limits do not reach inside a function such as repeat(). So the size of what an
expression computes for one patient is bounded from its parse tree, before anything is evaluated.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from math import comb, prod
from typing import Any

from bench.data.columns.expressions import DIVIDING, constant_of, nodes_in, operands_of, root_of
from bench.data.errors import DataError
from bench.data.spelling import name_key
from bench.data.table import Reading

MAX_STEPS = 200
MAX_CHARACTERS = 50_000  # Of the SQL, and of what one expression computes for one patient.
MAX_COMPARISONS = 1_000_000  # Of characters, by one function for one patient.
_CELL = 20  # The length that a cell or a number is taken to have.
_FIXED_SIZE = (
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BOOLEAN|FLOAT|DOUBLE|DECIMAL|DATE|TIME.*|INTERVAL"
)
# Functions whose result has no fixed size, each with a bound on its size over its arguments'.
_GROWTH = {
    **dict.fromkeys(("+", "-", "*", "/", "||", "concat", "least", "greatest", "if", "sum"), 1),
    **dict.fromkeys(("lower", "upper", "lcase", "ucase", "strip_accents", "reverse"), 1),
    **dict.fromkeys(("trim", "ltrim", "rtrim", "left", "right", "substr", "substring"), 1),
    **dict.fromkeys(("regexp_extract", "translate", "date_part", "datepart", "date_add"), 1),
    **dict.fromkeys(("monthname", "dayname", "min", "max", "median", "mode", "lag", "lead"), 1),
    **dict.fromkeys(("first", "last", "first_value", "last_value", "arg_min", "arg_max"), 1),
    **dict.fromkeys(("nullif", "split_part", "fdiv", "list_value"), 3),
    **dict.fromkeys(("strftime", "string_split", "str_split", "split"), 5),
}
# A value of any other type, such as bits or a list, grows when it is cast back to text.
_PLAIN_TYPE = re.compile(rf"{_FIXED_SIZE}|INT|BOOL|REAL|NUMERIC|VARCHAR|TEXT", re.IGNORECASE)
_LIKE = re.compile(r"!?~~[*~]?|(not_)?i?like_escape")  # LIKE, ILIKE and GLOB.


def check_derive(reading: Reading) -> None:
    """Raise a `DataError` unless each of a reading's `derive`s is small in any row."""
    steps = reading.derive
    if len(steps) > MAX_STEPS or sum(len(sql) for _, sql in steps) > MAX_CHARACTERS:
        limits = f"{MAX_STEPS} columns and {MAX_CHARACTERS:,} characters"
        raise DataError(f"over a portable model's limit of {limits}.", "derive")
    numbers = {name_key(c.name) for c in reading.columns if c.stage == "derived"}
    numbers -= {name_key(c.name) for c in reading.columns if c.kind in ("text", "other")}
    sizes: dict[str, float] = {}
    for name, sql in steps:
        key = f"derive.{name}"
        # The parser copies the x of CASE x WHEN into each branch, so nesting there is exponential.
        if ("CASE", "CASE") in pairwise(_case_words(sql)):
            raise DataError("a portable model cannot have a CASE between CASE and WHEN.", key)
        size = _size(root_of(sql, key), sizes, key)
        sizes[name_key(name)] = _CELL if name_key(name) in numbers else size


def _case_words(sql: str) -> Iterator[str]:
    import duckdb

    for start, kind in duckdb.tokenize(sql):
        word = sql.encode()[start : start + 4].decode(errors="replace").upper()
        if kind == duckdb.token_type.keyword and word in ("CASE", "WHEN"):
            yield word


def _size(node: dict[str, Any], columns: dict[str, float], key: str) -> float:
    """Return a bound on the characters that an expression computes in one row."""
    if node.get("class") == "CONSTANT":
        return len(node["literal"].get("text") or " ")
    if node.get("class") == "TYPE":
        if any(str(each.get("type_name")).lower() == "array" for each in nodes_in(node)):
            raise DataError("a portable model cannot have a cast to an array.", key)
        return 0
    if node.get("class") == "COLUMN_REF":
        return columns.get(name_key(node["column_names"][0]), _CELL)
    # A branch of CASE, or an ORDER BY, is a plain object that holds expressions.
    others = operands_of(node | {"class": "", "arguments": None})
    arguments = [_size(each["expression"], columns, key) for each in node.get("arguments", ())]
    parts = [*arguments, *(_size(each, columns, key) for each in others)]
    name = str(node.get("function_name", "")).lower()
    if name in DIVIDING:  # The guard against dividing by zero computes the divisor twice.
        parts += arguments[1:]
    size = max(sum(parts), _CELL if "class" in node else 0) * _growth(node, name, arguments, key)
    if size > MAX_CHARACTERS:
        raise DataError(
            f"it could compute over {MAX_CHARACTERS:,} characters for one patient, which is a "
            "portable model's limit.",
            key,
        )
    if _comparisons(node, name, arguments) > MAX_COMPARISONS:
        raise DataError(
            f"it could compare over {MAX_COMPARISONS:,} characters for one patient, which is a "
            "portable model's limit.",
            key,
        )
    return size


def _comparisons(node: dict[str, Any], name: str, arguments: list[float]) -> float:
    """Return a bound on the work of a function that matches one text against another."""
    if _LIKE.fullmatch(name) and len(arguments) > 1:  # It tries each wildcard in every place.
        pattern = constant_of(node["arguments"][1]["expression"])
        wildcards = arguments[1] if pattern is None else sum(map(str(pattern).count, "%*"))
        return comb(int(arguments[0] + wildcards), int(wildcards))
    return 0 if name in ("+", "-", "*", "/", "||") else prod(sorted(arguments)[-2:])


def _growth(node: dict[str, Any], name: str, arguments: list[float], key: str) -> float:
    """Return how many times larger than its arguments a node's value can be."""
    if node.get("class") == "CAST":
        return 1 if _PLAIN_TYPE.fullmatch(node["type_expr"].get("type_name", "")) else 8
    if node.get("class") == "BETWEEN" or node.get("type") == "ARRAY_CONSTRUCTOR":
        return 3
    if node.get("schema") not in (None, "", "main"):  # In x.lower(), the tree hides the column.
        raise DataError(f"a portable model needs {name}(x) in place of x.{name}().", key)
    if name in ("replace", "regexp_replace") and len(arguments) > 2:
        is_text = name == "replace" and node["arguments"][1]["expression"]["class"] == "CONSTANT"
        return max(1, arguments[2] / (arguments[1] if is_text else 1))
    if name and name not in _GROWTH and name not in _fixed_size_functions():
        raise DataError(
            f"a portable model cannot have {name}(), as nothing bounds the size of its result.", key
        )
    return _GROWTH.get(name, 1)


@cache
def _fixed_size_functions() -> frozenset[str]:
    """Return the functions that always give a number, a boolean or a time."""
    import duckdb

    query = f"""
        SELECT function_name FROM duckdb_functions() WHERE function_type <> 'table' GROUP BY ALL
        HAVING bool_and(regexp_full_match(coalesce(return_type, ''), '{_FIXED_SIZE}'))
    """
    with duckdb.connect() as connection:
        return frozenset(name for (name,) in connection.sql(query).fetchall())
