"""Numbers as people write them: decimal commas, thousands marks, bounds and units."""

import math
from dataclasses import dataclass

import polars as pl

# 1.234 and 1,234 may each be about one or about a thousand.
UNCLEAR_POINT = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_UNCLEAR_COMMA = r"^[+-]?[1-9]\d{0,2},\d{3}$"
_COMMA_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
_POINT_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"
_HUNDREDS = r"^[+-]?[1-9]\d\d$"
_BOUND = r"^(<=?|>=?|≤|≥) ?"
_UNIT = r"^([<>≤≥=]* ?[+-]?[\d.,]*\d) ?([%°\p{L}][^ ]*)$"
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


@dataclass(frozen=True)
class Numbers:
    values: pl.Series  # Null where a cell is no number.
    censored: pl.Series
    unclear: pl.Series


def marks_in(cells: pl.Series) -> Marks:
    def shows(mark: str, unclear: str) -> bool:
        decimals = cells.filter(cells.str.contains(rf"^\s*[<>+-]?\d+{mark}\d+\s*$"))
        return not decimals.str.strip_chars(" \t<>").str.contains(unclear).all()

    return Marks(points=shows(r"\.", UNCLEAR_POINT), commas=shows(",", _UNCLEAR_COMMA))


def plain_numbers(cells: pl.Series) -> pl.Series:
    numbers = cells.cast(pl.Float64, strict=False)
    if math.isfinite(numbers.sum()):
        return numbers
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def without_decimal_commas(cells: pl.Series, file: Marks) -> pl.Series | None:
    """The cells with points for commas, or None if that might change what a cell means."""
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
    """`cells` are a column's distinct, clean values. Only measurements have bounds and units."""
    censored = pl.repeat(False, len(cells), eager=True)
    if cells.str.contains(r"[^0-9.,+-]").any():
        cells = cells.str.replace_many(_LOOKALIKES)
        if measured:
            cells = _without_unit(cells)
            bounds = cells.str.contains(_BOUND)
            # Bounds alone, such as "<50" and ">=50", are categories unless there are many.
            if (cells.str.contains(r"^[+-]?[\d.,]+$")).any() or len(cells) == 1:
                censored, cells = bounds, cells.str.replace(_BOUND, "")
        spaced = cells.str.contains(r"^[+-]?\d{1,3}([ '’]\d{3})+([.,]\d+)?$")
        cells = cells.str.replace_all("[ '’]", "").zip_with(spaced, cells)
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
    for mark, grouped in ((".", by_points), (",", by_commas)):
        if grouped.any():
            cells = cells.str.replace_all(mark, "", literal=True).zip_with(grouped, cells)
    values = plain_numbers(cells.str.replace(",", ".", literal=True))
    return Numbers(values, censored & values.is_not_null(), unclear)


def _point_is_unclear(cells: pl.Series, own: Marks, file: Marks) -> bool:
    """Whether anything suggests that 1.234 is over a thousand, and nothing shows otherwise."""
    if own.points or (file.points and not own.commas):
        return False
    return own.commas or file.commas or file.semicolons or cells.str.contains(_HUNDREDS).any()


def _without_unit(cells: pl.Series) -> pl.Series:
    """The column's usual unit is taken off. A cell with another unit stays, and is no number."""
    units = cells.str.extract(_UNIT, 2)
    known = units.filter(~units.str.contains(r"^[eE][+-]?\d"))
    if len(known) <= len(cells) / 2:
        return cells
    usual = (units == known.mode().sort()[0]).fill_null(False)
    if usual.sum() < _FEWEST_VALUES_WITH_UNIT:
        return cells
    return cells.str.extract(_UNIT, 1).zip_with(usual, cells)
