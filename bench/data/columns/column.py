"""A typed column, and the issues found in its cells."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bench.arrays import Mask
from bench.data.errors import DataError
from bench.data.spelling import number_text
from bench.data.table import Description, Kind

MICROSECONDS_PER_DAY = 86_400_000_000


@dataclass(frozen=True, eq=False)
class CellIssue:
    """Cells of new data that do not fit the training file's description of their column."""

    column: str
    kind: str  # "unreadable", "unseen_category", "far_outside", "empty_row" or "undefined".
    rows: Mask
    what: str  # The words that follow the column's name in a message. They quote no cell.
    advice: str = ""
    # If the whole column is coded differently: each new value, and the category it seems to mean.
    recoded: dict[str, str] | None = None

    @property
    def unusable(self) -> bool:
        """Return whether the cells cannot be used even in `derive` or `where`.

        That holds for unreadable cells and for a differently coded column, but not for a new
        category or an extreme value.
        """
        return bool(self.recoded) or self.kind == "unreadable"

    def rows_outside(self, others: Iterable["CellIssue"]) -> Mask:
        """Return this issue's rows, without those that the other issues already cover."""
        rows = self.rows
        for other in others:
            rows = rows & ~other.rows
        return rows


@dataclass(frozen=True, eq=False)
class Column:
    """A column's typed values, with what was noticed while its cells were read."""

    kind: Kind
    values: pl.Series  # Float64, Boolean, String or Datetime, by kind. Null is a missing value.
    # The error to raise if the column is used as it is, and not dropped. Its values are then text.
    error: DataError | None = None
    censored: pl.Series | None = None  # Which cells gave only a bound, such as <5.
    respelled: int = 0  # The number of cells that were read as a commoner spelling.
    codes: pl.Series | None = None  # The codes behind value labels, or the number in text like 007.
    level_order: tuple[str, ...] = ()  # The order that the file gives its categories, if any.
    description: Description | None = None
    issues: tuple[CellIssue, ...] = ()  # These include those of the columns it is derived from.

    def rows(self, mask: Mask) -> "Column":
        """Return the column with only these rows."""
        return replace(
            self,
            values=self.values.filter(mask),
            censored=None if self.censored is None else self.censored.filter(mask),
            codes=None if self.codes is None else self.codes.filter(mask),
            issues=tuple(replace(issue, rows=issue.rows[mask]) for issue in self.issues),
        )

    def is_empty(self) -> bool:
        return self.values.null_count() == len(self.values)

    def is_whole(self) -> bool:
        """Return whether the column holds only whole numbers."""
        if self.kind != "number":
            return False
        values = self.values.drop_nulls().to_numpy()
        return bool(((values == np.floor(values)) & (np.abs(values) < 2**53)).all())

    def text(self) -> pl.Series:
        """Return the values as text, with whole numbers written without a fraction."""
        return number_text(self.values) if self.kind == "number" else self.values.cast(pl.String)

    def numbers(self) -> pl.Series:
        """Return the values as numbers: booleans as 0 and 1, and dates as days since 1970."""
        if self.error:
            raise self.error
        if self.kind == "date":
            return self.values.dt.epoch("us") / MICROSECONDS_PER_DAY
        return self.values.cast(pl.Float64)


def as_text(cells: pl.Series) -> pl.Series:
    """Return cells of any type as text, with whole numbers written without a fraction."""
    if not cells.dtype.is_float():
        return cells.cast(pl.String)
    return number_text(cells.fill_nan(None))


def spread_over(cells: pl.Series, distinct: pl.Series, values: pl.Series) -> pl.Series:
    """Map each cell to the value of its entry in `distinct`. A cell not in it becomes null."""
    if distinct.is_empty():
        return values.extend_constant(None, len(cells))
    return cells.replace_strict(distinct, values, default=None, return_dtype=values.dtype)
