"""Read numbers as people write them: with decimal commas, thousands marks, bounds and units."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from bench.arrays import Floats, Mask

# 1.234 and 1,234 may each be about one or about a thousand.
AMBIGUOUS_POINT = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_AMBIGUOUS_COMMA = r"^[+-]?[1-9]\d{0,2},\d{3}$"
_COMMA_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
_POINT_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"
_HUNDREDS = r"^[+-]?[1-9]\d\d$"
_BOUND = r"^(<=?|>=?|≤|≥) ?"
_UNIT = r"^([<>≤≥=]* ?[+-]?[\d.,]*\d) ?([%°\p{L}\p{Sc}][^ ]*)$"
_LOOKALIKES = {
    **dict(zip("０１２３４５６７８９．，＜＞＋", "0123456789.,<>+", strict=True)),
    **dict.fromkeys("−–－", "-"),
}
_MIN_VALUES_WITH_UNIT = 11  # Fewer values, such as "20s" and "30s", are categories.
_FAR_IN_RANGE_WIDTHS = 5


@dataclass(frozen=True)
class Marks:
    """The evidence for the decimal mark of a file or a column."""

    declared: str | None = None  # The suite's `decimal`.
    points: bool = False  # Some cell, such as 0.5, can only have a decimal point.
    commas: bool = False  # Some cell can only have a decimal comma.
    semicolons: bool = False  # Semicolons separate the cells, as is usual with decimal commas.

    @property
    def decimal(self) -> str:
        """Return the most likely decimal mark."""
        return self.declared or ("," if self.commas and not self.points else ".")


def marks_in(cells: pl.Series) -> Marks:
    """Return whether any cell has an unambiguous decimal point, and any a decimal comma."""

    def shows(mark: str, ambiguous: str) -> bool:
        decimals = cells.filter(cells.str.contains(rf"^\s*[<>+-]?\d+{mark}\d+\s*$"))
        return not decimals.str.strip_chars(" \t<>").str.contains(ambiguous).all()

    return Marks(points=shows(r"\.", AMBIGUOUS_POINT), commas=shows(",", _AMBIGUOUS_COMMA))


def plain_numbers(cells: pl.Series) -> pl.Series:
    """Cast the cells to Float64, with null for any that is not a finite number."""
    if cells.dtype == pl.Float32:  # Widening would turn 5.7 into 5.6999998.
        cells = cells.cast(pl.String)
    numbers = cells.cast(pl.Float64, strict=False)
    if math.isfinite(numbers.sum()):
        return numbers
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def strip_numbers(cells: pl.Series, units: Collection[str]) -> tuple[pl.Series, pl.Series]:
    """Strip signs such as "<", these units, and spaces between digits, from cells of numbers.

    Also returns which cells had such a sign. A cell with another unit keeps it, and so is not read
    as a number.
    """
    if not cells.str.contains(r"[^0-9.,+-]").any():
        return cells, pl.repeat(False, len(cells), eager=True)
    cells = cells.str.replace_many(_LOOKALIKES)
    if units:
        known = units_of(cells).str.to_lowercase().is_in([unit.lower() for unit in units])
        cells = _sign_last(cells).str.extract(_UNIT, 1).zip_with(known.fill_null(False), cells)
    has_bound, cells = cells.str.contains(_BOUND), cells.str.replace(_BOUND, "")
    spaced = cells.str.contains(r"^[+-]?\d{1,3}([ '’]\d{3})+([.,]\d+)?$")
    if spaced.any():
        cells = cells.str.replace_all("[ '’]", "").zip_with(spaced, cells)
    return cells, has_bound


def parse_numbers(stripped: pl.Series, decimal: str) -> pl.Series:
    """Parse cells that have no unit or "<" left as numbers, with null for any that is not one.

    `decimal` matters only for cells such as 1.234 and 1,234. It is ".", "," or both.
    """
    cells = stripped
    for mark, thousands, ambiguous in (
        (".", _POINT_THOUSANDS, AMBIGUOUS_POINT),
        (",", _COMMA_THOUSANDS, _AMBIGUOUS_COMMA),
    ):
        grouped = stripped.str.contains(thousands)
        if mark in decimal and grouped.any():
            grouped &= ~stripped.str.contains(ambiguous)
        if grouped.any():
            cells = cells.str.replace_all(mark, "", literal=True).zip_with(grouped, cells)
    return plain_numbers(cells.str.replace(",", ".", literal=True))


def infer_decimal(stripped: pl.Series, file: Marks) -> tuple[str, pl.Series]:
    """Return a column's decimal mark, and which cells stay ambiguous for lack of evidence."""
    point, comma = stripped.str.contains(AMBIGUOUS_POINT), stripped.str.contains(_AMBIGUOUS_COMMA)
    ambiguous = pl.repeat(False, len(stripped), eager=True)
    shown = None  # The mark that a cell such as 1.234,5 or 1,234,567 shows.
    if (stripped.str.contains(_POINT_THOUSANDS) & ~point).any():
        shown = ","
    elif (stripped.str.contains(_COMMA_THOUSANDS) & ~comma).any():
        shown = "."
    if not (point.any() or comma.any()):
        return shown or file.decimal, ambiguous
    own = marks_in(stripped)
    if (decimal := file.declared or shown) is None:
        ambiguous = point & _point_may_mark_thousands(stripped, own, file)
        if file.points and not (file.commas or own.commas or own.points or point.any()):
            decimal = "."
        elif not (own.commas or (file.commas and not file.points)):
            ambiguous |= comma
    # In a column that also holds 0.5, 1.234 is about one, whatever was declared for the file.
    if point.any() and decimal == "," and not own.points:
        return ",", ambiguous
    if comma.any() and decimal == "." and not own.commas:
        return ".", ambiguous
    return "".join(mark for mark, cells in ((".", point), (",", comma)) if cells.any()), ambiguous


def _point_may_mark_thousands(stripped: pl.Series, own: Marks, file: Marks) -> bool:
    """Return whether something suggests that 1.234 is over a thousand, and nothing denies it."""
    if own.points or (file.points and not own.commas):
        return False
    return own.commas or file.commas or file.semicolons or stripped.str.contains(_HUNDREDS).any()


def infer_unit(cells: pl.Series) -> str | None:
    """Return the unit that most of a column's distinct cells end in, if there is one."""
    if not cells.str.contains(r"[^0-9.,+-]").any():
        return None
    units = units_of(cells.str.replace_many(_LOOKALIKES)).drop_nulls()
    if len(units) <= len(cells) / 2:
        return None
    usual: str = units.mode().sort()[0]
    return usual if (units == usual).sum() >= _MIN_VALUES_WITH_UNIT else None


def units_of(cells: pl.Series) -> pl.Series:
    """Return the unit that follows the number in each cell, or null."""
    units = _sign_last(cells).str.extract(_UNIT, 2)
    return units.set(units.str.contains(r"^[eE][+-]?\d").fill_null(False), None)


def _sign_last(cells: pl.Series) -> pl.Series:
    """Put a currency sign behind its amount, where other units stand."""
    return cells.str.replace(r"^(\p{Sc}) ?([\d.,]*\d)$", "${2} ${1}")


def plausible_range(span: tuple[float, float] | None) -> tuple[float, float]:
    """Return the limits beyond which a value has another unit than this range, or is wrong."""
    if span is None or span[0] == span[1]:
        return -math.inf, math.inf
    low, high = span
    margin = max(_FAR_IN_RANGE_WIDTHS * (high - low), abs(low) / 2, abs(high) / 2)
    if low > max(high / 10, 1):  # The variable is never near zero, like a body height.
        return max(low - margin, low / 4), high + margin
    return low - margin, high + margin


def is_far(values: Floats, span: tuple[float, float] | None) -> Mask:
    """Return which values are outside the `plausible_range` of a range."""
    low, high = plausible_range(span)
    return (values < low) | (values > high)
