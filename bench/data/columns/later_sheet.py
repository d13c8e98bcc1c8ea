"""An external file or new patients: a sheet whose columns follow the training file's."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from bench.arrays import Floats, Mask
from bench.data.columns.coding import cell_findings, positions
from bench.data.columns.column import Column, as_words, in_plain_types
from bench.data.columns.described import Hints, mapped, read_described
from bench.data.columns.expressions import names_in, texts_in
from bench.data.columns.sheet import Descriptions, Sheet
from bench.data.files.cells import Cells
from bench.data.spelling import clean, match_name, name_key
from bench.data.table import Description, Feature, Reading, Stage

Recode = Mapping[str, Mapping[str, object]]  # By column: this file's values to training's.


def by_stage(columns: Iterable[Description]) -> Descriptions:
    descriptions: Descriptions = {"file": {}, "derived": {}, "cohort": {}}
    for each in columns:
        descriptions[each.stage][each.name] = each
    return descriptions


class LaterSheet(Sheet):
    """A sheet that is typed by descriptions. A column without one is judged by its own cells."""

    def __init__(
        self,
        cells: Cells,
        reading: Reading,
        descriptions: Descriptions,
        recode: Recode,
        labels: Collection[str] = (),
        first_row_id: int = 0,
    ) -> None:
        super().__init__(cells, reading, labels, first_row_id)
        self._trained = descriptions
        self._recode = {
            self.find(name, "recode"): {str(old): str(new) for old, new in mapping.items()}
            for name, mapping in recode.items()
        }
        self._filled = np.zeros(len(cells.lines), bool)

    def __getitem__(self, name: str) -> Column:
        column = super().__getitem__(name)
        if not self._in_cohort or (about := self._description(name, "cohort")) is None:
            return column
        again = read_described(column.values, about, self._hints(name))
        # A value that SQL may see can still be new to the cohort.
        known = np.any([doubt.rows for doubt in column.doubts], axis=0)
        own = [
            replace(each, rows=rows) for each in again.doubts if (rows := each.rows & ~known).any()
        ]
        codes = again.codes if column.codes is None else column.codes
        censored = again.censored if column.censored is None else column.censored
        return replace(again, doubts=(*column.doubts, *own), censored=censored, codes=codes)

    def derive(self, name: str, sql: str) -> None:
        inherited = self.doubts_behind(sql, f"derive.{name}")
        super().derive(name, sql)
        column = self._typed[name := self.find(name, "derive")]
        explained = np.any([doubt.rows for doubt in inherited], axis=0)
        own = [doubt for doubt in column.doubts if (doubt.rows & ~explained).any()]
        self._typed[name] = replace(column, doubts=(*inherited, *own))

    def feature(self, name: str, feature: Feature) -> tuple[Column, Floats]:
        """Return a feature's column, and its values as a Table holds them."""
        column = self.take(name)
        self.findings += cell_findings(feature.name, column)
        if feature.kind == "category":
            return column, positions(column, feature.levels)
        return column, column.numbers().to_numpy()

    def filled(self, names: Iterable[str]) -> Mask:
        """Return the rows with a cell in any of these columns, or in any that was read before."""
        for name in names:
            self._whole(name)
        return self._filled.copy()

    def _description(self, name: str, stage: Stage) -> Description | None:
        described = self._trained[stage]
        if stage == "cohort":  # Most columns have none, and looking for a near name is slow.
            first = self._description(name, "derived" if name in self.sources else "file")
            return first and described.get(first.name)
        return described.get(match_name(name, described) or "")

    def _type(self, name: str, cells: pl.Series) -> Column:
        derived = name in self.sources
        if (about := self._description(name, "derived" if derived else "file")) is None:
            return super()._type(name, self._recoded(name, cells))
        hints = self._hints(name)
        if derived:
            return read_described(cells, about, hints)
        recode = self._recode.get(name, {})
        allowed = [*self._named_in_sql(name), *recode.values()] if about.in_sql else []
        labels = dict(self._value_labels(name))
        column = read_described(
            cells, about, replace(hints, value_labels=labels, recode=recode, allowed=allowed)
        )
        self._filled |= column.values.is_not_null().to_numpy()
        for doubt in column.doubts:
            self._filled |= doubt.rows
        return column

    def _recoded(self, name: str, cells: pl.Series) -> pl.Series:
        """Apply `recode` to a column without a description, by its labels or else its cells."""
        if name in self.sources or not (recode := self._recode.get(name)):
            return cells
        words = clean(as_words(in_plain_types(cells)))
        labels = mapped(words, dict(self._value_labels(name))).fill_null(words)
        return mapped(labels, recode).fill_null(mapped(words, recode)).fill_null(words)

    def _hints(self, name: str) -> Hints:
        derived, separator = name in self.sources, self.cells.separator
        changed = (separator == ";") != (self.reading.separator == ";")
        likely = ("," if separator == ";" else ".") if changed else None
        decimal = "." if derived else self.reading.decimal
        return Hints(
            decimal, likely, self.reading.day_first, derived, self.reading.separator is None
        )

    def _named_in_sql(self, name: str) -> list[str]:
        expressions = [sql for _, sql in self.reading.derive] + [self.reading.where or "true"]
        using = [sql for sql in expressions if name_key(name) in map(name_key, names_in(sql, ""))]
        return [text for sql in using for text in texts_in(sql, "")]

    def _describe_for_sql(self, name: str, column: Column) -> Description:
        return column.description or Description(name, column.kind)
