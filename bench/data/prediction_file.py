"""Reads a file of predictions that were made elsewhere, such as in R."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from bench.arrays import Floats
from bench.data.columns.column import as_text
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError, quoted
from bench.data.files.formats import read_cells
from bench.data.table import Reading
from bench.errors import counted
from bench.outcomes import Outcome

BOARD_COLUMNS = ("dataset", "validation")
ROW_COLUMNS = ("repeat", "fold", "row_id")
_SUM_TOLERANCE = 0.02  # Probabilities may have been rounded to two decimals.
_EXACT = 1e-6


class PredictionFile:
    """A file or a frame with the columns of `bench splits`, and with a prediction in each row."""

    def __init__(self, source: Any) -> None:
        reading = Reading()
        self._sheet = Sheet(read_cells(source, reading, [*BOARD_COLUMNS, *ROW_COLUMNS]), reading)
        self._numbers: dict[str, Floats] = {}

    def keys(self, implied: Mapping[str, object]) -> pl.DataFrame:
        """Return the columns that say which test row each prediction is for, and its `position`.

        A column that the file lacks is filled with its value in `implied`, if it has one there.
        """
        columns, count = {}, len(self._sheet.lines)
        for name in (*BOARD_COLUMNS, *ROW_COLUMNS):
            if name in implied and not self._match(name):
                columns[name] = pl.Series([implied[name]] * count)
            elif name in BOARD_COLUMNS:  # As text, or a data set named 007 would become a number.
                cells = as_text(self._sheet.cells.peek(self._find(name)))
                columns[name] = cells.fill_null("").str.strip_chars()
            else:
                values = self._column(name, np.arange(count))
                self._refuse(values % 1 != 0, np.arange(count), f'"{name}" is not a whole number')
                columns[name] = pl.Series(values.clip(-(2**62), 2**62).astype(np.int64))
        return pl.DataFrame(columns).with_row_index("position")

    def line(self, position: int) -> int:
        """Return the number of a row, as a spreadsheet shows it."""
        return int(self._sheet.lines[position])

    def outputs(self, outcome: Outcome, positions: Any) -> Floats:
        """Return the predictions in these rows of the file, as rows by the outcome's outputs."""
        can = outcome.capabilities
        if can.predicts_values:
            return self._column("predicted_value", positions)[:, None]
        names = [f"probability_{output}" for output in outcome.outputs]
        if can.has_horizon:
            return self._risks(names, len(outcome.reported_outputs), positions)
        if can.predicts_risk:
            risks = self._probabilities(self._plain_or(names[1]), positions)
            return np.column_stack([1 - risks, risks])
        given = np.column_stack([self._probabilities(name, positions) for name in names])
        sums = given.sum(axis=1, keepdims=True)
        wrong = abs(sums[:, 0] - 1) > _SUM_TOLERANCE
        self._refuse(wrong, positions, f"{quoted(names)} do not sum to 1")
        return np.where(abs(sums - 1) > _EXACT, given / sums, given)

    def _risks(self, names: Sequence[str], horizons: int, positions: Any) -> Floats:
        """Return the risks by each time. A time between the horizons may be left out, as NaN."""
        risks = np.full((len(positions), len(names)), np.nan)
        for output, name in enumerate([self._plain_or(names[0]), *names[1:]]):
            if output < horizons or self._match(name):
                risks[:, output] = self._probabilities(name, positions)
        return risks

    def _plain_or(self, name: str) -> str:
        """Return the column of the main probability: this name if the file has it."""
        return name if self._match(name) else "probability"

    def _probabilities(self, name: str, positions: Any) -> Floats:
        values = self._column(name, positions)
        self._refuse((values < 0) | (values > 1), positions, f'"{name}" is not between 0 and 1')
        return values

    def _column(self, name: str, positions: Any) -> Floats:
        if name not in self._numbers:
            column = self._sheet[self._find(name)]
            if not column.error and column.kind != "number" and not column.is_empty():
                raise DataError(f'"{name}" must hold numbers.')
            self._numbers[name] = column.numbers().to_numpy()
        values: Floats = self._numbers[name][positions]
        self._refuse(~np.isfinite(values), positions, f'"{name}" is missing')
        return values

    def _match(self, name: str) -> str | None:
        """Return the column of a name. R's read.csv adds a dot to "repeat", a reserved word."""
        spellings = (name, f"{name}.", name.replace("_", " "))
        return next(filter(None, map(self._sheet.match, spellings)), None)

    def _find(self, name: str) -> str:
        if found := self._match(name):
            return found
        raise DataError(f'no column "{name}". Its columns are {quoted(self._sheet.names, 12)}.')

    def _refuse(self, wrong: Any, positions: Any, what: str) -> None:
        if wrong.any():
            rows, first = counted(int(wrong.sum()), "row"), self.line(positions[wrong].min())
            raise DataError(f"{what} in {rows}, first in row {first}.")
