"""A file's columns by name, each typed when it is first used, with derived columns and a cohort."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bench.arrays import Floats, Mask
from bench.data.columns.coding import cell_findings, levels_of, positions
from bench.data.columns.column import CellIssue, Column
from bench.data.columns.expressions import evaluate, names_in
from bench.data.columns.inference import holds_pairs
from bench.data.columns.reader import ColumnReader, Descriptions, Recode, Roles, by_stage
from bench.data.errors import DataError, quoted
from bench.data.files.cells import Cells
from bench.data.files.layout import looks_like_data
from bench.data.fixes import Fix, sql_name
from bench.data.spelling import clean_name, match_name
from bench.data.table import Description, Feature, Finding, Participants, Reading, Stage
from bench.errors import suggest
from bench.suite.dataset import EVERY_COLUMN

_COLUMNS_SEARCHED_FOR_PAIRS = 1000
_MAX_LEVELS = 1000
_MAX_LEVELS_FOR_SQL = 50  # Text with more values is a code or a note, and new ones are expected.


def number_facts(low: float, high: float, two_valued: bool) -> dict[str, Any]:
    """Return the `span` and `levels` of a numeric column's description.

    Only a column of exactly 0/1, 1/2 or -1/1 gets levels.
    """
    # These pairs of numbers are codes, so a third value is an unseen category.
    are_codes = two_valued and (low, high) in ((0, 1), (1, 2), (-1, 1))
    levels = (str(int(low)), str(int(high))) if are_codes else ()
    return {"span": (low, high) if low <= high else None, "levels": levels}


class Sheet:
    """One table of patients: the training file, an external file or new patients.

    The training file records a description of each column that is used. Any other file is read by
    those descriptions, which come with its `reading` or as `trained`.
    """

    def __init__(
        self,
        cells: Cells,
        reading: Reading,
        roles: Roles | None = None,
        trained: Descriptions | None = None,
        first_row_id: int = 0,
    ) -> None:
        self.cells, self.reading = cells, reading
        self.names = dict.fromkeys(cells.columns)
        self.lines = cells.lines
        self.row_ids = np.arange(len(cells.lines)) + first_row_id
        self.sources: dict[str, set[str]] = {}  # All that each derived column was derived from.
        self.descriptions = by_stage(())
        self.findings = list(cells.findings)
        self.subgroups: dict[str, Mask] = {}
        self.participants = Participants(len(cells.lines))
        trained = trained or by_stage(reading.columns)
        self._reader = ColumnReader(cells, reading, roles or Roles(), trained)
        self._kept: Mask | None = None
        self._in_cohort = False
        self._typed: dict[str, Column] = {}
        self._as_read: dict[str, Description] = {}
        self._before_cohort: set[str] = set()  # The columns that SQL used in all rows.
        self._filled = np.zeros(len(cells.lines), bool)

    @property
    def pairs(self) -> list[str]:
        """Return the columns that were split into two numbers."""
        return self._reader.pairs

    def match(self, name: str) -> str | None:
        """Return the column that a name means, ignoring case and outer spaces, or None."""
        return match_name(name, self.names)

    def find(self, name: str, key: str) -> str:
        """Return the column that a name means, or raise an error about the suite's `key`."""
        if (found := self.match(name)) is not None:
            return found
        if self.reading.header and looks_like_data(list(self.names)):
            condition = "If the file has no header, and its columns are column1, column2 and so on"
            no_header = Fix("no_header", condition, {"header": False})
            raise DataError(f'no column "{name}". The first row looks like data.', key, no_header)
        causes = [f.message for f in self.cells.findings if f.kind in ("encoding", "events")]
        raise DataError(" ".join([f'no column "{name}".', suggest(name, self.names), *causes]), key)

    def find_all(self, names: Iterable[str], key: str) -> set[str]:
        """Return the columns that these names refer to, or raise an error about the suite's `key`.

        The wildcard "*" in `keep` is skipped.
        """
        return {self.find(name, key) for name in names if (key, name) != ("keep", EVERY_COLUMN)}

    def __getitem__(self, name: str) -> Column:
        """Return the column in the rows that are kept."""
        column, derived = self._all_rows(name), name in self.sources
        if self._kept is not None:
            column = column.rows(self._kept)
            if column.error and column.kind != "other":  # The bad cells may have been left out.
                column = self._reader.infer(name, column.values, derived, self.lines)
        if column.description:
            self._as_read[name] = column.description
        return self._reader.read_for_cohort(name, column, derived) if self._in_cohort else column

    def take(self, name: str) -> Column:
        """Return a column and free its memory, so that it cannot be read again."""
        column = self[name]
        del self._typed[name]
        self.cells.columns.pop(name, None)
        return column

    def take_feature(self, name: str, feature: Feature) -> tuple[Column, Floats]:
        """Return a known feature's column and its values as floats, and free its memory."""
        column = self.take(name)
        self.findings += cell_findings(feature.name, column)
        if feature.kind == "category":
            return column, positions(column, feature.levels)
        return column, column.numbers().to_numpy()

    def filled_rows(self, names: Iterable[str]) -> Mask:
        """Return a mask of the rows of new data that are not blank.

        A row counts if it has a value in one of these columns, or in any column read earlier.
        """
        for name in names:
            self._all_rows(name)
        return self._filled.copy()

    def recode(self, recode: Recode) -> None:
        """Map this file's values to the training file's. Call it before reading any column."""
        for name, mapping in recode.items():
            as_text = {str(old): str(new) for old, new in mapping.items()}
            self._reader.recode[self.find(name, "recode")] = as_text

    def keep_rows(self, mask: Mask | None) -> None:
        """Narrow the cohort to these of its rows. None keeps all of them."""
        self._in_cohort = True
        if mask is None or mask.all():
            return
        kept = np.ones(len(mask), bool) if self._kept is None else self._kept
        kept[kept.copy()] = mask
        self._kept, self.lines, self.row_ids = kept, self.lines[mask], self.row_ids[mask]

    def split_pairs(self, exempt: Collection[str]) -> None:
        """Derive NAME_1 and NAME_2 from each column of cells such as 167/92."""
        exempt = self._reader.named(exempt) | self._reader.labels | self._reader.categorical
        steps = []
        for name in list(self.names)[:_COLUMNS_SEARCHED_FOR_PAIRS]:
            parts = [f"{name}_1", f"{name}_2"]
            if (
                name in exempt
                or not holds_pairs(self.cells.top(name))
                or any(map(self.match, parts))
            ):
                continue
            self.pairs.append(name)
            message = f'"{name}" holds two numbers, which are read as {quoted(parts)}.'
            self.findings.append(Finding("pair", name, message))
            for at, part in enumerate(parts, 1):
                steps.append((part, f"split_part({sql_name(name)}, '/', {at})::INTEGER"))
                self.derive(*steps[-1])
        self.reading = replace(self.reading, derive=(*steps, *self.reading.derive))

    def derive(self, name: str, sql: str) -> None:
        """Add or replace a column. Call it before any row is left out."""
        inherited = self.issues_behind(sql, f"derive.{name}")
        values, used = self._evaluate(sql, f"derive.{name}")
        name = self.match(name) or clean_name(name)
        self.sources[name] = used.union(*(self.sources.get(other, ()) for other in used))
        self.names[name] = None
        self._before_cohort.discard(name)
        column = self._reader.read(name, values, derived=True)
        own = [issue for issue in column.issues if issue.rows_outside(inherited).any()]
        self._typed[name] = replace(column, issues=(*inherited, *own))

    def condition(self, sql: str, key: str) -> pl.Series:
        """Evaluate a SQL condition in each row that is kept."""
        values, _ = self._evaluate(sql, key)
        if values.dtype != pl.Boolean:
            raise DataError('needs a condition that is true or false, such as "age >= 18".', key)
        return values

    def issues_behind(self, sql: str, key: str) -> list[CellIssue]:
        """Return the problems, such as unreadable cells, in the columns that some SQL uses."""
        used = filter(None, map(self.match, names_in(sql, key)))
        return [issue for name in used for issue in self[name].issues]

    def describe(self, name: str, **facts: Any) -> Description:
        """Record how a column was read, with `facts` such as its levels, to read new data alike."""
        stage = self._stage(name)
        known = self.descriptions[stage].get(name, self._as_read[name])
        label = self.cells.variable_labels.get(name)
        self.descriptions[stage][name] = replace(known, stage=stage, label=label, **facts)
        return self.descriptions[stage][name]

    def encode(self, name: str, column: Column, is_category: bool) -> tuple[Feature, Floats]:
        """Record a column's levels or range, and return it as a feature with its float values."""
        if not is_category:
            values = column.numbers().to_numpy()
            two_valued = self._describe_numbers(name, values)
            return Feature(name, "binary" if two_valued else "number"), values
        if len(levels := levels_of(column)) > _MAX_LEVELS:
            raise DataError(
                f'"{name}" has {len(levels):,} categories, over the limit of {_MAX_LEVELS:,}. '
                "Merge them with `derive`, or drop the column.",
                "drop",
            )
        self.describe(name, levels=levels, span=None)
        return Feature(name, "category", levels), positions(column, levels)

    def described(self) -> Reading:
        """Return the settings and column types by which other files are read like this one."""
        columns = tuple(each for stage in self.descriptions.values() for each in stage.values())
        reading = replace(self.reading, columns=columns, separator=self.cells.separator or "")
        return replace(reading, decimal=None, day_first=None)  # Each description has its own.

    def labels(self) -> dict[str, str]:
        """Return the variable label or unit of each column in use for which the file gives one."""
        labels = {}
        for name, each in self.descriptions["file"].items():
            label = each.label or name
            if each.unit and each.unit not in re.split(r"[\s_,()\[\]]+", label):
                label += f", {each.unit}"
            if label != name and name not in self.sources:
                labels[name] = label
        return labels

    def _all_rows(self, name: str) -> Column:
        if name not in self._typed:
            column = self._reader.read(name, self.cells.take(name), derived=False)
            self._typed[name] = column
            if self.reading.is_trained:
                self._filled |= column.values.is_not_null().to_numpy()
                for issue in column.issues:
                    self._filled |= issue.rows
        return self._typed[name]

    def _stage(self, name: str) -> Stage:
        if self._in_cohort and name in self._before_cohort:
            return "cohort"
        return "derived" if name in self.sources else "file"

    def _describe_numbers(self, name: str, values: Floats) -> bool:
        """Describe a column of numbers, and return whether it has exactly two values."""
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        two_valued = low < high and not ((values > low) & (values < high)).any()
        self.describe(name, **number_facts(low, high, two_valued))
        return two_valued

    def _for_sql(self, name: str) -> Column:
        """Return a column that SQL uses. The training file records its description."""
        column = self[name]
        if column.error and column.kind != "text":
            raise column.error
        if self.reading.is_trained:
            return column
        if name not in self.descriptions[self._stage(name)] and name not in self._reader.labels:
            max_levels = min(_MAX_LEVELS_FOR_SQL, len(column.values) / 2)
            is_text = column.kind == "text" and not column.error and name not in self.pairs
            if column.kind == "number":
                self._describe_numbers(name, column.values.to_numpy())
            elif is_text and column.values.n_unique() <= max_levels:
                self.describe(name, levels=levels_of(column))
        about = self.describe(name, in_sql=not self._in_cohort, whole=column.is_whole())
        return replace(column, description=about)

    def _evaluate(self, sql: str, key: str) -> tuple[pl.Series, set[str]]:
        """Return an expression's value in each row, and the columns that it uses."""
        written = names_in(sql, key)
        used = {word: name for word in written if (name := self.match(word)) is not None}
        columns = {word: self._for_sql(name) for word, name in used.items()}
        if not self._in_cohort:
            self._before_cohort.update(used.values())
        try:
            return evaluate(sql, columns, self.row_ids, key), set(used.values())
        except DataError:
            # A column that is unknown or unreadable explains the failure better than DuckDB does.
            self.find_all((word for word in written if word.lower() != "row_id"), key)
            for column in columns.values():
                if column.error:
                    raise column.error from None
            raise
