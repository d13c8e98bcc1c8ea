"""A file's columns by name, typed when first used, with `missing` and `derive` applied."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from bench.arrays import Mask
from bench.data.columns.column import Column, Rules, type_column
from bench.data.columns.numbers import Marks, marks_in
from bench.data.faults import DataError
from bench.data.files.cells import Cells, looks_like_data
from bench.data.spelling import clean_name, match_name, name_key
from bench.data.table import Reading
from bench.errors import suggest

_COLUMNS_SEARCHED_FOR_MARKS = 200


def _marks_of(cells: Cells, reading: Reading) -> Marks:
    tops = map(cells.top, list(cells.columns)[:_COLUMNS_SEARCHED_FOR_MARKS])
    texts = [top.alias("") for top in tops if top.dtype == pl.String]
    seen = marks_in(pl.concat(texts)) if texts else Marks()
    if cells.separator is None:  # A workbook's numbers have points, however they were typed.
        seen = replace(seen, points=False)
    declared = reading.decimal
    if declared and reading.borrowed and seen.points != seen.commas:
        declared = "." if seen.points else ","  # Another file may be written in another way.
    return replace(seen, declared=declared, semicolons=cells.separator == ";")


class Sheet:
    def __init__(
        self,
        cells: Cells,
        reading: Reading,
        labels: Collection[str] = (),
        first_row_id: int = 0,
    ) -> None:
        """`labels` name the columns that hold no measurements."""
        self.cells, self.reading = cells, reading
        self.names = dict.fromkeys(cells.columns)
        self.lines = cells.lines
        self.row_ids = np.arange(len(cells.lines)) + first_row_id
        self.sources: dict[str, set[str]] = {}  # All that a derived column was derived from.
        self.sql_types = dict(reading.sql_types)
        self._trained_types = dict(reading.sql_types)
        self._kept: Mask | None = None
        self._typed: dict[str, Column] = {}
        self._labels = self._present([*labels, *reading.categorical])
        self._numbers: set[str] = set()
        self._missing = [
            (
                name
                and (self.match(name) or name if reading.borrowed else self.find(name, "missing")),
                cell,
            )
            for name, cell in reading.missing
        ]
        self._marks = _marks_of(cells, reading)

    def _present(self, names: Collection[str]) -> set[str]:
        return {self.match(name) or clean_name(name) for name in names}

    def match(self, name: str) -> str | None:
        return match_name(name, self.names)

    def find(self, name: str, key: str) -> str:
        if (found := self.match(name)) is not None:
            return found
        if self.reading.header and looks_like_data(list(self.names)):
            cure = "The first row looks like data: set header = false for column1, column2, ..."
        else:
            doubts = (each.message for each in self.cells.findings if each.kind == "encoding")
            cure = " ".join([suggest(name, self.names), *doubts])
        raise DataError(f'no column "{name}". {cure}', key)

    def __getitem__(self, name: str) -> Column:
        """The column in the rows that are kept."""
        column = self._whole(name)
        if self._kept is not None:
            column = column.rows(self._kept)
        if name in self._numbers and column.kind == "text":  # SQL had it as text.
            rules = replace(self._rules(name), expect="numbers")
            return type_column(column.values, rules, self.lines)
        if column.fault and column.kind != "other" and self._kept is not None:
            # The cell at fault may be gone.
            return type_column(column.values, self._rules(name), self.lines)
        return column

    def expect(self, name: str, category: bool) -> None:
        """Type a column as it was in training, whatever its cells here would suggest."""
        (self._labels if category else self._numbers).add(name)

    def release(self, name: str) -> None:
        """Free the memory of a column that is needed no more."""
        self._typed.pop(name, None)
        self.cells.columns.pop(name, None)

    def keep_rows(self, mask: Mask) -> None:
        if mask.all():
            return
        kept = np.ones(len(mask), bool) if self._kept is None else self._kept
        kept[kept.copy()] = mask
        self._kept, self.lines, self.row_ids = kept, self.lines[mask], self.row_ids[mask]

    def derive(self, name: str, sql: str) -> None:
        """Add or replace a column. This comes before any row is left out."""
        values, used = self._evaluate(sql, f"derive.{name}")
        name = self.match(name) or clean_name(name)
        self.sources[name] = used.union(*(self.sources.get(other, ()) for other in used))
        self.names[name] = None
        rules = replace(self._rules(name), missing=(), marks=Marks())
        if values.dtype.is_float():  # A division by zero has no value.
            values = values.set(values.is_infinite().fill_null(False), None)
        self._typed[name] = type_column(values, rules, self.lines)
        self._note_type(name, self._typed[name])

    def condition(self, sql: str, key: str) -> pl.Series:
        values, _ = self._evaluate(sql, key)
        if values.dtype != pl.Boolean:
            raise DataError('needs a condition that is true or false, such as "age >= 18".', key)
        return values

    def _whole(self, name: str) -> Column:
        if name not in self._typed:
            self._typed[name] = type_column(
                self.cells.take(name), self._rules(name), self.cells.lines
            )
        return self._typed[name]

    def _rules(self, name: str) -> Rules:
        missing = tuple(cell for column, cell in self._missing if column in (None, name))
        rules = Rules(name, missing, self._marks, self.reading.day_first)
        trained = self._trained_types.get(self._type_key(name))
        if trained == "text":
            return replace(rules, expect="text")
        if name in self._numbers or trained in ("whole", "number"):
            return replace(rules, expect="numbers")
        if name in self._labels or name in self.cells.categorical:
            return replace(rules, expect="labels")
        return rules

    def _evaluate(self, sql: str, key: str) -> tuple[pl.Series, set[str]]:
        from bench.data.columns.expressions import evaluate, names_in

        written = names_in(sql, key)
        used = {word: name for word in written if (name := self.match(word)) is not None}
        columns = {word: self[name] for word, name in used.items()}
        inputs = {word: self._for_sql(used[word], column) for word, column in columns.items()}
        unknown = [word for word in written if word not in used and word.lower() != "row_id"]
        if all(word.lower() != "row_id" for word in used):
            inputs["row_id"] = pl.Series(self.row_ids)
        try:
            return evaluate(sql, inputs, len(self.row_ids), key), set(used.values())
        except DataError:
            for word in unknown:
                self.find(word, key)
            for column in columns.values():
                if column.fault:
                    raise column.fault from None
            raise

    def _type_key(self, name: str) -> str:
        return name_key(name) + (" derived" if name in self.sources else "")

    def _note_type(self, name: str, column: Column) -> str:
        """New rows must reach an expression with the types that the training rows had."""
        kind = "whole" if column.is_whole() else column.kind
        return self.sql_types.setdefault(self._type_key(name), kind)

    def _for_sql(self, name: str, column: Column) -> pl.Series:
        kind = self._note_type(name, column)
        if column.fault and kind != "text":
            raise column.fault
        if kind == "date" and column.is_empty():
            return column.values.cast(pl.Datetime("us"))
        if kind == "whole" and column.is_whole():
            return column.values.cast(pl.Int64)
        return column.values
