"""Find the values in a `derive` that would carry a patient's data into a portable model."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from bench.arrays import Ints, Mask
from bench.data.checks.screening import screen
from bench.data.columns.column import Column
from bench.data.columns.expressions import constant_of, nodes_in, operands_of, root_of
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError
from bench.data.spelling import keys, number_text, value_keys
from bench.privacy import MIN_PATIENTS

_EQUALITIES = ("COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN", "COMPARE_NOT_IN")
_NUMBERINGS = ("identifier", "patient")


def sought_values(sql: str) -> Iterator[tuple[str | float, list[str]]]:
    """Yield each constant that an expression looks for, with the columns in which it looks.

    A result, as after THEN or in coalesce, is no such constant, and nor is a numeric cutoff.
    """
    for node in nodes_in(root_of(sql, "")):
        gives_operand = node.get("type") in ("CASE_EXPR", "OPERATOR_COALESCE")
        if gives_operand or node.get("function_name") in ("if", "ifnull"):
            continue
        constants = [c for each in operands_of(node) if (c := constant_of(each)) is not None]
        for constant in constants:
            if isinstance(constant, str) or node["type"] in _EQUALITIES:
                columns = (each for each in nodes_in(node) if "column_names" in each)
                yield constant, [each["column_names"][0] for each in columns]


def refuse_private_values(
    sheet: Sheet, rows: Ints, patients: Ints, is_personal: Callable[[str], bool]
) -> None:
    """Raise a `DataError` if the sheet's `derive` quotes a rare level, a name or an identifier.

    `sheet` is the training file before anything is derived. Only its `rows` are counted.
    """
    for name, sql in sheet.reading.derive:
        for value, columns in sought_values(sql):
            for column in filter(None, map(sheet.match, columns)):
                count = len(np.unique(patients[_holding(sheet[column], value)[rows]]))
                if cause := _why_private(column, sheet[column], count, is_personal(column)):
                    written = value if isinstance(value, str) else f"{value:.15g}"
                    raise DataError(
                        f'a portable model would share the value "{written}" of "{column}", '
                        f"which {cause}, or export as .joblib.",
                        f"derive.{name}",
                    )
        sheet.derive(name, sql)


def _why_private(name: str, column: Column, patients: int, is_personal: bool) -> str:
    """Say why a value that so many patients have is private, with a fix. Empty if it is not."""
    is_rare = 0 < patients < MIN_PATIENTS
    if (patients and is_personal) or (is_rare and screen(name, column) in _NUMBERINGS):
        return "identifies a person. Make that change in the data file"
    if is_rare and column.kind == "text":
        return (
            f"under {MIN_PATIENTS} patients have. Quote only the common values, as with NOT IN or "
            "ELSE, or put the derived column in the data file"
        )
    return ""


def _holding(column: Column, value: str | float) -> Mask:
    """Return which rows hold a value, whatever its case or spacing."""
    text = value if isinstance(value, str) else number_text(pl.Series([value])).item()
    return (keys(column.text()) == value_keys([text])).fill_null(False).to_numpy()
