"""What to do about cells that are not numbers, in a column of numbers."""

import re
from collections.abc import Sequence

from bench.data.fixes import Fix, sql_name, sql_text

_MAX_CELLS_LISTED = 20
# The words and signs that make a number a bound, as in "85+ years" and "90 or older".
_BOUND_MARK = re.compile(
    r"(?<=\d) ?(\+|plus)(?=[^\W\d]*( |$))|(?<=[^\W\d]) ?\+$"
    r"| (or|and|&) (older|over|above|more|higher|up|younger|under|below|less|lower)$"
    r"|^(over|above|under|below|(more|less|greater|older|younger) than) (?=\d)",
    re.IGNORECASE,
)
_NUMBER_AND_UNIT = re.compile(r"([\d.,]*\d) ?([^\W\d]\S*)?")
_BEYOND_A_LIMIT = re.compile(
    r"^[<>≤≥]|\b([bu]?l?lo[dq]|b[lq][lqd]|bdl|undetect\w*|(not|non)[ -]?detect\w*)\b"
    r"|^(below|above|under|over|too (low|high)|(less|more|greater) than|trace|tntc)\b",
    re.IGNORECASE,
)


def advice_for(column: str, cells: Sequence[str], unit: str | None) -> tuple[str, list[Fix]]:
    """Return advice and suggested fixes for the cells of a numeric column that are not numbers.

    A bound such as "85+" is never offered as a missing value, as that would erase extreme values.
    """
    as_categories = Fix("categories", "If the column holds categories", {"categorical": [column]})
    bounds = {cell: bound for cell in cells if (bound := _bound_of(cell, unit))}
    if 0 < len(bounds) <= _MAX_CELLS_LISTED:
        cases = " ".join(
            f"WHEN {sql_text(cell)} THEN {sql_text(bound)}" for cell, bound in bounds.items()
        )
        sql = f"CASE {sql_name(column)} {cases} ELSE {sql_name(column)} END"
        # Where only the bound states a unit, it may not be the column's.
        is_safe = len(bounds) == len(cells) and all(
            _BOUND_MARK.sub("", cell) == bound for cell, bound in bounds.items()
        )
        as_bounds = Fix(
            "read_as_bound",
            "To read each as its bound",
            {"derive": {column: sql}},
            f'A bound in "{column}" is read as its number.' if is_safe else "",
        )
        return "The column holds bounds, which are not missing values.", [as_bounds, as_categories]
    if limits := list(bounds) or [cell for cell in cells if _is_beyond_a_limit(cell)]:
        return (
            f'"{limits[0]}" stands for a value beyond a limit, and not for a missing value. '
            "Find out the limit, and write it in the column's unit, as in <0.01: "
            "in the file, or with replace() in `derive`.",
            [],
        )
    if len(cells) > _MAX_CELLS_LISTED:
        return "Correct the cells in the file.", [as_categories]
    as_missing = Fix(
        "stray_cells_missing", "If the value is unknown", {"missing": {column: list(cells)}}
    )
    advice = "Correct it in the file if it is a mistake, or if it means a limit, as <0.01 does."
    return advice, [as_missing, as_categories]


def _bound_of(cell: str, unit: str | None) -> str | None:
    """Return the number of a bound such as "85+ years", as the column's other cells write it."""
    plain = _BOUND_MARK.sub("", cell)
    if plain == cell or not (match := _NUMBER_AND_UNIT.fullmatch(plain)):
        return None
    if unit is None:
        return match[1]
    return plain if (match[2] or unit).lower() == unit.lower() else None


def _is_beyond_a_limit(cell: str) -> bool:
    has_number = any(map(str.isdigit, cell))
    return bool(_BEYOND_A_LIMIT.search(cell) or (has_number and _BOUND_MARK.search(cell)))
