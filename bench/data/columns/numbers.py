"""Numbers as people write them: decimal commas, thousands marks, bounds and units."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

# 1.234 and 1,234 may each be about one or about a thousand.
UNCLEAR_POINT = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_UNCLEAR_COMMA = r"^[+-]?[1-9]\d{0,2},\d{3}$"
_COMMA_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
_POINT_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"
_HUNDREDS = r"^[+-]?[1-9]\d\d$"
_BOUND = r"^(<=?|>=?|≤|≥) ?"
_UNIT = r"^([<>≤≥=]* ?[+-]?[\d.,]*\d) ?([%°\p{L}\p{Sc}][^ ]*)$"
_LOOKALIKES = {
    **dict(zip("０１２３４５６７８９．，＜＞＋", "0123456789.,<>+", strict=True)),
    **dict.fromkeys("−–－", "-"),
}
_FEWEST_VALUES_WITH_UNIT = 11  # "20s", "30s" and so on are categories.


@dataclass(frozen=True)
class Marks:
    """What is known of a file's decimal mark."""

    declared: str | None = None
    points: bool = False  # Some cell can only have a decimal point.
    commas: bool = False
    semicolons: bool = False  # They separate the cells, as where the decimal mark is a comma.

    @property
    def decimal(self) -> str:
        return self.declared or ("," if self.commas and not self.points else ".")


@dataclass(frozen=True)
class Numbers:
    values: pl.Series  # Null where a cell is no number.
    censored: pl.Series
    unclear: pl.Series
    unit: str | None = None
    decimal: str | None = None  # The mark by which cells such as 1,234 were read, if any were.


def marks_in(cells: pl.Series) -> Marks:
    def shows(mark: str, unclear: str) -> bool:
        decimals = cells.filter(cells.str.contains(rf"^\s*[<>+-]?\d+{mark}\d+\s*$"))
        return not decimals.str.strip_chars(" \t<>").str.contains(unclear).all()

    return Marks(points=shows(r"\.", UNCLEAR_POINT), commas=shows(",", _UNCLEAR_COMMA))


def plain_numbers(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Float32:  # Widening would turn 5.7 into 5.6999998.
        cells = cells.cast(pl.String)
    numbers = cells.cast(pl.Float64, strict=False)
    if math.isfinite(numbers.sum()):
        return numbers
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def without_decimal_commas(cells: pl.Series, file: Marks) -> pl.Series | None:
    """Return the cells with points for commas, or None if that might change what a cell means."""
    if file.declared == "." or (file.points and not (file.commas or file.declared)):
        return cells
    if cells.str.contains(UNCLEAR_POINT).any():
        return None
    if not (file.commas or file.declared):
        return cells
    if file.points and not file.declared and cells.str.contains(_UNCLEAR_COMMA).any():
        return None
    return cells.str.replace(",", ".", literal=True)


def read_numbers(cells: pl.Series, file: Marks, measured: bool) -> Numbers:
    """Read a column's distinct, clean cells. Only measurements have bounds and units."""
    censored, unit = pl.repeat(False, len(cells), eager=True), None
    if cells.str.contains(r"[^0-9.,+-]").any():
        cells = cells.str.replace_many(_LOOKALIKES)
        if measured:
            unit = _usual_unit(cells)
            cells = _without_unit(cells, [unit] if unit else [])
            # Bounds alone, such as "<50" and ">=50", are categories unless there are many.
            if (cells.str.contains(r"^[+-]?[\d.,]+$")).any() or len(cells) == 1:
                censored, cells = cells.str.contains(_BOUND), cells.str.replace(_BOUND, "")
        cells = _without_spaces(cells)
    point, comma = cells.str.contains(UNCLEAR_POINT), cells.str.contains(_UNCLEAR_COMMA)
    by_points = cells.str.contains(_POINT_THOUSANDS) & ~point
    by_commas = cells.str.contains(_COMMA_THOUSANDS) & ~comma
    unclear = pl.repeat(False, len(cells), eager=True)
    if point.any() or comma.any():
        own = marks_in(cells)
        decimal = file.declared or ("," if by_points.any() else "." if by_commas.any() else None)
        if decimal is None:
            unclear = point & _point_is_unclear(cells, own, file)
            if file.points and not (file.commas or own.commas or own.points or point.any()):
                decimal = "."
            elif not (own.commas or (file.commas and not file.points)):
                unclear |= comma
        # Beside 0.5, 1.234 is about one, whatever was declared for the file.
        by_points |= point & (decimal == "," and not own.points)
        by_commas |= comma & (decimal == "." and not own.commas)
    values = _parse(cells, by_points, by_commas)
    shown = {".": by_commas | (point & ~by_points), ",": by_points | (comma & ~by_commas)}
    decimal = next((mark for mark, rows in shown.items() if rows.any()), None)
    return Numbers(values, censored & values.is_not_null(), unclear, unit, decimal)


def read_each_number(cells: pl.Series, units: Collection[str], decimal: str) -> Numbers:
    """Read each clean cell by itself. `unclear` marks those for which `decimal` decided."""
    cells = _without_unit(cells.str.replace_many(_LOOKALIKES), units)
    censored, cells = cells.str.contains(_BOUND), _without_spaces(cells.str.replace(_BOUND, ""))
    point, comma = cells.str.contains(UNCLEAR_POINT), cells.str.contains(_UNCLEAR_COMMA)
    by_points = cells.str.contains(_POINT_THOUSANDS) & ~(point & (decimal == "."))
    by_commas = cells.str.contains(_COMMA_THOUSANDS) & ~(comma & (decimal == ","))
    values = _parse(cells, by_points, by_commas)
    return Numbers(values, censored & values.is_not_null(), point | comma)


def units_of(cells: pl.Series) -> pl.Series:
    units = _sign_last(cells).str.extract(_UNIT, 2)
    return units.set(units.str.contains(r"^[eE][+-]?\d").fill_null(False), None)


def _sign_last(cells: pl.Series) -> pl.Series:
    """Put a currency sign behind its amount, where other units stand."""
    return cells.str.replace(r"^(\p{Sc}) ?([\d.,]*\d)$", "${2} ${1}")


def _parse(cells: pl.Series, by_points: pl.Series, by_commas: pl.Series) -> pl.Series:
    for mark, grouped in ((".", by_points), (",", by_commas)):
        if grouped.any():
            cells = cells.str.replace_all(mark, "", literal=True).zip_with(grouped, cells)
    return plain_numbers(cells.str.replace(",", ".", literal=True))


def _without_spaces(cells: pl.Series) -> pl.Series:
    spaced = cells.str.contains(r"^[+-]?\d{1,3}([ '’]\d{3})+([.,]\d+)?$")
    return cells.str.replace_all("[ '’]", "").zip_with(spaced, cells)


def _point_is_unclear(cells: pl.Series, own: Marks, file: Marks) -> bool:
    """Return whether something suggests that 1.234 is over a thousand, and nothing denies it."""
    if own.points or (file.points and not own.commas):
        return False
    return own.commas or file.commas or file.semicolons or cells.str.contains(_HUNDREDS).any()


def _usual_unit(cells: pl.Series) -> str | None:
    units = units_of(cells).drop_nulls()
    if len(units) <= len(cells) / 2:
        return None
    usual: str = units.mode().sort()[0]
    return usual if (units == usual).sum() >= _FEWEST_VALUES_WITH_UNIT else None


def _without_unit(cells: pl.Series, units: Collection[str]) -> pl.Series:
    """Take off these units. A cell with another unit stays, and is no number."""
    if not units:
        return cells
    known = units_of(cells).str.to_lowercase().is_in([unit.lower() for unit in units])
    return _sign_last(cells).str.extract(_UNIT, 1).zip_with(known.fill_null(False), cells)
