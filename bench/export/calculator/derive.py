"""Translate a simple `derive` from DuckDB's parse tree into lists that `columns.js` evaluates.

An expression is a number, None for NULL, or a list of an operator and its arguments. The page knows
only numbers: a boolean is 0 or 1, a date is its days since 1970, and a choice is the position of
its option. So the page does no work on text. DuckDB evaluates here, for each option, any part that
reads just one choice, and the page looks the result up.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import isfinite
from typing import Any, NamedTuple, NoReturn

from bench.data.columns.column import Column
from bench.data.columns.expressions import ParseTree, bind, nodes_in, operands_of
from bench.errors import BenchError

Expression = float | list[Any] | None
Node = dict[str, Any]

# By DuckDB's name and the number of arguments: the page's operator, on arguments as they are.
_FUNCTIONS = {
    **{(name, 2): name for name in ("+", "-", "*", "/")},
    **{(name, 2): "pow" for name in ("^", "**", "pow", "power")},
    **{(name, 1): name for name in ("abs", "sign", "sqrt", "cbrt", "exp", "ln", "log2", "log10")},
    **{(name, 1): name for name in ("floor", "ceil", "trunc", "year", "month", "day")},
    ("log", 1): "log10",
    ("ceiling", 1): "ceil",
}
_COMPARISONS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOTEQUAL": "<>",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
    "COMPARE_NOT_DISTINCT_FROM": "same",
}
_LOGIC = {"CONJUNCTION_AND": "and", "CONJUNCTION_OR": "or", "OPERATOR_NOT": "not"}
_BITS = {"TINYINT": 8, "SMALLINT": 16, "INTEGER": 32, "BIGINT": 64, "HUGEINT": 128}
_TIMES = ("DATE", "TIMESTAMP")
_TEXT, _NULL = "VARCHAR", '"NULL"'
_CHANGING = re.compile(r"random|.*uuid.*|now|today|ago|(get_)?current_.*|transaction_.*|local.*")
_MAX_DECIMALS = 100  # That JavaScript can round to.
PAIR_BASE = 1000  # The page holds 167/92 as 167 * PAIR_BASE + 92.


@dataclass(frozen=True, eq=False)
class Slot:
    """A column as the page holds it."""

    position: int  # Among the page's columns.
    column: Column  # A choice has a row for each option. Any other column has no rows.
    is_choice: bool


class Translation(NamedTuple):
    expression: Expression
    type: str  # DuckDB's name of the result's type.
    texts: list[str]  # If that is text, the expression gives a position among these.


class TooComplex(BenchError):
    """The page cannot evaluate an expression. The message completes "It ..."."""


def translate(sql: str, slots: Mapping[str, Slot]) -> Translation:
    """Translate an expression. `slots` has its columns, by their names as the SQL writes them."""
    rows = 1 + max((len(slot.column.values) for slot in slots.values()), default=0)
    columns = {name: _padded(slot.column, rows) for name, slot in slots.items()}
    sql, inputs, integers = bind(sql, columns, "derive")
    named = {
        f"{name}{end}".lower(): s for end in (" code", " label", "") for name, s in slots.items()
    }
    texts: list[str] = []

    def translated(frame: Mapping[str, Any]) -> Translation:
        with ParseTree.open(sql, frame, rows, "derive") as tree:
            _refuse_other_inputs(tree, named)
            expression = _Translator(tree, named, texts).translate(tree.root)
            return Translation(expression, tree.type(tree.root), texts)

    usual = translated(inputs | integers)
    # As in `evaluate`, columns that were whole in training are integers unless one has a fraction.
    whole = [["column", slots[name].position] for name in integers if not slots[name].is_choice]
    if not whole or (exact := translated(inputs).expression) == usual.expression:
        return usual
    has_fraction = ["or", *(["<>", each, ["trunc", each]] for each in whole)]
    return usual._replace(expression=["case", has_fraction, exact, usual.expression])


def lookup(slot: Slot, values: list[float | None]) -> Expression:
    """Return the expression that gives one of `values` for each option, and the last for none."""
    return ["lookup", ["column", slot.position], values]


def _refuse_other_inputs(tree: ParseTree, columns: Collection[str]) -> None:
    """Raise if an expression reads more than the patient's values, such as the time."""
    for node in nodes_in(tree.root):
        if node.get("class") == "WINDOW":
            raise TooComplex(f"has {tree.sql(node)}, which reads other rows than the patient's")
        is_unknown = "column_names" in node and node["column_names"][0].lower() not in columns
        if is_unknown or _CHANGING.fullmatch(node.get("function_name", "").lower()):
            raise TooComplex(
                f"has {tree.sql(node)}, which may not follow from the patient's values"
            )


def _padded(column: Column, rows: int) -> Column:
    """Append missing values, so that choices with any number of options fit in one table."""
    more = rows - len(column.values)
    codes = None if column.codes is None else column.codes.extend_constant(None, more)
    return replace(column, values=column.values.extend_constant(None, more), codes=codes)


class _Translator:
    def __init__(self, tree: ParseTree, slots: Mapping[str, Slot], texts: list[str]) -> None:
        self._tree, self._slots, self._texts = tree, slots, texts

    def translate(self, node: Node, wanted: str | None = None) -> Expression:
        """Translate a node. `wanted` is the type to which DuckDB casts it without being told."""
        own = self._tree.type(node)
        if own == _NULL:
            return None
        is_cast = wanted is not None and (own == _TEXT) != (wanted == _TEXT)
        own = wanted if wanted and is_cast else own
        if own == "INTERVAL":
            self._refuse(node, "is an interval (date_diff and date_sub give numbers)")
        if not (own in (*_BITS, *_TIMES, _TEXT, "BOOLEAN", "FLOAT", "DOUBLE") or _scale(own)):
            self._refuse(node, f"has the type {own}")
        if (found := self._evaluated(node, own)) is None:
            if is_cast:
                self._refuse(node, "is converted to or from text")
            found = (_fitted(self._operation(node, own), own),)
        return ["float", found[0]] if wanted == "FLOAT" != own else found[0]

    def _evaluated(self, node: Node, kind: str) -> tuple[Expression] | None:
        """Have DuckDB evaluate a node that reads no column, or just one choice, if it can."""
        names = (each["column_names"][0] for each in nodes_in(node) if "column_names" in each)
        slots = list({self._slots[name.lower()] for name in names})
        if len(slots) > 1 or not all(slot.is_choice for slot in slots):
            return None
        if (values := self._tree.values(node, "TIMESTAMP" if kind in _TIMES else kind)) is None:
            return None
        count = len(slots[0].column.values) if slots else 0
        numbers = [self._number(value) for value in values[: count + 1]]
        if not all(number is None or isfinite(number) for number in numbers):
            return None  # JSON has no such numbers.
        return (lookup(slots[0], numbers) if slots else numbers[0],)

    def _number(self, value: Any) -> float | None:
        if isinstance(value, str):
            if value not in self._texts:
                self._texts.append(value)
            return self._texts.index(value)
        if isinstance(value, datetime):
            return (value - datetime(1970, 1, 1)) / timedelta(days=1)
        return None if value is None else float(value)

    def _operation(self, node: Node, kind: str) -> Expression:
        operands = [each for each in operands_of(node) if each.get("class") not in (None, "TYPE")]
        form = node["type"]
        if form == "COLUMN_REF":
            slot = self._slots[node["column_names"][0].lower()]
            if kind == _TEXT:
                self._refuse(node, "is free text, which has no list of values to choose from")
            return ["column", slot.position]
        if form == "CASE_EXPR":
            checks = [(each["when_expr"], each["then_expr"]) for each in node["case_checks"]]
            return self._case(checks, node["else_expr"], kind)
        if form == "OPERATOR_COALESCE":
            return ["coalesce", *(self.translate(each, kind) for each in operands)]
        if form in _LOGIC:
            return [_LOGIC[form], *(self.translate(each, "BOOLEAN") for each in operands)]
        if form in ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL"):
            is_null = ["same", self.translate(operands[0]), None]
            return is_null if form == "OPERATOR_IS_NULL" else ["not", is_null]
        if form in _COMPARISONS:
            return [_COMPARISONS[form], *self._compared(node, operands)]
        if form == "COMPARE_DISTINCT_FROM":
            return ["not", ["same", *self._compared(node, operands)]]
        if form == "COMPARE_BETWEEN":
            value, low, high = self._compared(node, operands)
            return ["and", [">=", value, low], ["<=", value, high]]
        if form in ("COMPARE_IN", "COMPARE_NOT_IN"):
            value, *others = self._compared(node, operands)
            is_in = ["or", *(["=", value, other] for other in others)]
            return is_in if form == "COMPARE_IN" else ["not", is_in]
        if form == "OPERATOR_CAST" and not node["try_cast"]:
            return self._cast(operands[0], kind)
        if form == "FUNCTION":
            return self._function(node, operands, kind)
        self._refuse(node)

    def _case(self, checks: list[tuple[Node, Node]], otherwise: Node, kind: str) -> Expression:
        pairs = [(self.translate(w, "BOOLEAN"), self.translate(t, kind)) for w, t in checks]
        return ["case", *(each for pair in pairs for each in pair), self.translate(otherwise, kind)]

    def _compared(self, node: Node, operands: list[Node]) -> list[Expression]:
        """Translate operands that are compared, and so are cast to a common type."""
        kinds = [kind for kind in map(self._tree.type, operands) if kind not in (_TEXT, _NULL)]
        if not kinds:
            for each in operands:
                self.translate(each)  # It may have a better reason.
            self._refuse(node, "compares text from several columns")
        common = next((kind for kind in ("DOUBLE", "FLOAT") if kind in kinds), kinds[0])
        return [self.translate(each, common) for each in operands]

    def _cast(self, operand: Node, kind: str) -> Expression:
        if kind in _BITS and (part := self._part_of_pair(operand)):
            return part
        source, value = self._tree.type(operand), self.translate(operand, kind)
        if kind in _BITS:
            rounded = ["round_even" if source in ("DOUBLE", "FLOAT") else "round", value]
            return ["below", rounded, 2.0 ** (_BITS[kind] - 1)]
        if scale := _scale(kind):
            width, digits = scale
            return ["below", _rounded(value, digits, source), 10.0 ** (width - digits)]
        return {"BOOLEAN": ["<>", value, 0], "DATE": ["floor", value]}.get(kind, value)

    def _part_of_pair(self, node: Node) -> Expression:
        """Translate the first or second number of a cell such as 167/92, or return None."""
        if node.get("function_name") != "split_part":
            return None
        column, *rest = (each for each in operands_of(node) if "class" in each)
        slot = self._slots.get(column.get("column_names", [""])[0].lower())
        if not (slot and slot.column.description and slot.column.description.pair):
            return None
        pair = ["column", slot.position]
        parts: dict[tuple[str, ...], Expression] = {
            ("'/'", "1"): ["trunc", ["/", pair, PAIR_BASE]],
            ("'/'", "2"): ["%", pair, PAIR_BASE],
        }
        return parts.get(tuple(map(self._tree.sql, rest)))

    def _function(self, node: Node, operands: list[Node], kind: str) -> Expression:
        name = node["function_name"].lower()
        if name == "if":
            return self._case([(operands[0], operands[1])], operands[2], kind)
        if name == "nullif":
            value, other = self._compared(node, operands)
            return ["case", ["=", value, other], None, value]
        if re.fullmatch("date_?(diff|sub|part)", name) and operands[0]["class"] == "CONSTANT":
            unit = self._tree.sql(operands[0]).strip("'").lower().removesuffix("s")
            dates = [self.translate(each, "TIMESTAMP") for each in operands[1:]]
            return _of_dates(name.removeprefix("date").lstrip("_"), unit, dates) or self._refuse(
                node
            )
        if kind == _TEXT or _TEXT in map(self._tree.type, operands):
            for each in operands:
                self.translate(each)  # It may have a better reason.
            self._refuse(node, "works on text that is not just one column's categories")
        values = [self.translate(each, kind) for each in operands]
        match name, values:
            case "least" | "greatest", _:
                return [name, *values]
            case "+" | "-", [value]:
                return [name, 0, value]
            case "log", [base, value]:
                return ["/", ["log10", value], ["log10", base]]
            case "//", [value, divisor]:
                quotient = ["/", value, divisor]
                return ["trunc", quotient] if kind in _BITS else quotient
            case "%" | "mod", [value, divisor] if not _scale(kind):
                return ["%", value, divisor]
            case "round", [value]:
                return ["round", value]
            case "round", [value, float(digits)]:
                if digits > 0 and kind in ("DOUBLE", "FLOAT"):  # 0.15 is just under a half.
                    return ["decimal", value, min(digits, _MAX_DECIMALS)]
                return _rounded(value, int(digits), self._tree.type(operands[0]))
        if (name, len(values)) not in _FUNCTIONS:
            self._refuse(node)
        return [_FUNCTIONS[name, len(values)], *values]

    def _refuse(self, node: Node, reason: str = "the page cannot compute") -> NoReturn:
        raise TooComplex(f"has {self._tree.sql(node)}, which {reason}")


def _of_dates(function: str, unit: str, dates: list[Expression]) -> Expression:
    """Translate date_part, date_diff or date_sub, or return None for a unit that is not known."""
    if function == "part":
        return [unit, *dates] if unit in ("year", "month", "day") else None
    start, end = dates
    if unit in ("day", "week"):
        days = ["-", ["floor", end], ["floor", start]] if function == "diff" else ["-", end, start]
        return ["trunc", ["/", days, 7 if unit == "week" else 1]]
    if function == "sub":
        months: Expression = ["whole_months", start, end]
        years: Expression = ["trunc", ["/", months, 12]]
    else:
        years = ["-", ["year", end], ["year", start]]
        months = ["+", ["*", years, 12], ["-", ["month", end], ["month", start]]]
    return {"year": years, "month": months}.get(unit)


def _scale(kind: str) -> tuple[int, int] | None:
    """Return the width and the number of decimals of a DECIMAL type, or None for another type."""
    found = re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", kind)
    return (int(found[1]), int(found[2])) if found else None


def _fitted(value: Expression, kind: str) -> Expression:
    """Round a result to what its type holds. In DECIMAL, 3 * 0.1 is exactly 0.3."""
    if scale := _scale(kind):
        return ["decimal", value, scale[1]]
    return ["float", value] if kind == "FLOAT" else value


def _rounded(value: Expression, digits: int, kind: str) -> Expression:
    """Round a value of this type to some decimals, with halves away from zero."""
    there, back = ("*", "/") if digits >= 0 else ("/", "*")
    factor = 10 ** abs(digits)
    shifted: Expression = [there, value, factor]
    if scale := _scale(kind):
        shifted = ["decimal", shifted, max(scale[1] - digits, 0)]
    return [back, ["round", shifted], factor]
