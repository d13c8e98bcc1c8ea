"""Read a file's columns: infer the training file's types, and apply them to any other file."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import polars as pl

from bench.arrays import Ints
from bench.data.columns.column import Column, as_text
from bench.data.columns.dates import day_number_columns, plain_times
from bench.data.columns.expressions import date_arguments_in, names_in, texts_in
from bench.data.columns.inference import Rules, infer_column
from bench.data.columns.mismatches import with_mismatches
from bench.data.columns.numbers import Marks, marks_in
from bench.data.columns.parser import FileSettings, mapped, read_column
from bench.data.files.cells import Cells
from bench.data.spelling import clean, clean_name, match_name, name_key
from bench.data.table import Description, Reading, Stage

Descriptions = dict[Stage, dict[str, Description]]
Recode = Mapping[str, Mapping[str, object]]  # By column: from this file's values to training's.

_COLUMNS_SEARCHED_FOR_MARKS = 200


@dataclass(frozen=True)
class Roles:
    """The columns that must be read as labels or as numbers, because of their use in the suite."""

    labels: Collection[str] = ()  # A class, a status or a group, which has no unit and no bounds.
    numbers: Collection[str] = ()  # A follow-up, a weight or a continuous target.


def by_stage(columns: Iterable[Description]) -> Descriptions:
    """Index column descriptions by stage ("file", "derived" or "cohort"), and then by name."""
    descriptions: Descriptions = {"file": {}, "derived": {}, "cohort": {}}
    for each in columns:
        descriptions[each.stage][each.name] = each
    return descriptions


class ColumnReader:
    """Parses the columns of one file.

    `trained` has the types and formats that were inferred from the training file. It is empty for
    the training file itself.
    """

    def __init__(self, cells: Cells, reading: Reading, roles: Roles, trained: Descriptions) -> None:
        self._cells, self._reading, self._trained = cells, reading, trained
        self.labels, self._numbers = self.named(roles.labels), self.named(roles.numbers)
        self.categorical = self.named(reading.categorical)
        self.pairs: list[str] = []  # The columns whose cells hold two numbers.
        self.recode: dict[str, dict[str, str]] = {}
        self._missing = [
            (name and (match_name(name, cells.columns) or name), cell)
            for name, cell in reading.missing
        ]
        self._marks = self._find_marks()
        self._day_numbers = [] if reading.is_trained else self._find_day_numbers()

    def named(self, names: Iterable[str]) -> set[str]:
        """Return these column names as the file spells them, or only tidied if it lacks them."""
        return {match_name(name, self._cells.columns) or clean_name(name) for name in names}

    def read(self, name: str, cells: pl.Series, derived: bool) -> Column:
        """Read all the rows of a column of the file, or of a derived column."""
        recode = {} if derived else self.recode.get(name, {})
        if (about := self._description(name, derived)) is None:
            cells = self._recoded(name, cells) if recode else cells
            return self.infer(name, cells, derived, self._cells.lines)
        settings, allowed = self._settings(about, derived), []
        if not derived:
            settings = replace(settings, value_labels=self._value_labels(name), recode=recode)
            allowed = [*self._texts_in_sql(name), *recode.values()] if about.in_sql else []
        return with_mismatches(read_column(cells, about, settings), about, derived, allowed)

    def read_for_cohort(self, name: str, column: Column, derived: bool) -> Column:
        """Check a column of new data again, against only the training rows that `where` kept.

        Those rows may have fewer categories, or a narrower range, than the whole training file.
        """
        first = self._description(name, derived)
        if first is None or (about := self._trained["cohort"].get(first.name)) is None:
            return column
        again = read_column(column.values, about, self._settings(about, derived))
        again = with_mismatches(again, about, derived)
        issues = list(column.issues)
        for issue in again.issues:
            if (rows := issue.rows_outside(column.issues)).any():
                issues.append(replace(issue, rows=rows))
        codes = again.codes if column.codes is None else column.codes
        censored = again.censored if column.censored is None else column.censored
        return replace(again, issues=tuple(issues), censored=censored, codes=codes)

    def infer(self, name: str, cells: pl.Series, derived: bool, lines: Ints) -> Column:
        """Infer a column's type and format from its own cells, and parse them."""
        categorical = name in self.categorical
        rules = Rules(
            name,
            day_first=self._reading.day_first,
            measured=not (categorical or name in self.labels or name in self._cells.categorical),
            categorical=categorical,
            numeric=name in self._numbers,
        )
        if not derived:
            rules = replace(
                rules,
                missing=tuple(cell for column, cell in self._missing if column in (None, name)),
                marks=self._marks,
                pair=name in self.pairs,
                day_numbers=name in self._day_numbers,
                value_labels=tuple(self._value_labels(name).items()),
                level_order=self._cells.categorical.get(name, ()),
            )
        return infer_column(cells, rules, lines)

    def _description(self, name: str, derived: bool) -> Description | None:
        described = self._trained["derived" if derived else "file"]
        return described.get(match_name(name, described) or "") if described else None

    def _settings(self, about: Description, derived: bool) -> FileSettings:
        has_semicolons, likely = self._cells.separator == ";", None
        if has_semicolons != (self._reading.separator == ";"):
            likely = "," if has_semicolons else "."
        decimal = (about.decimal or ".") if derived else self._reading.decimal
        return FileSettings(decimal, likely, self._reading.day_first)

    def _value_labels(self, name: str) -> dict[str, str]:
        if not (labels := self._cells.value_labels.get(name)):
            return {}
        codes = as_text(pl.Series(list(labels), strict=False))
        return dict(zip(codes, map(clean_name, labels.values()), strict=True))

    def _recoded(self, name: str, cells: pl.Series) -> pl.Series:
        """Apply `recode` to a column without a description, by its labels or else by its cells."""
        words, recode = clean(as_text(plain_times(cells, None))), self.recode[name]
        labels = mapped(words, self._value_labels(name)).fill_null(words)
        return mapped(labels, recode).fill_null(mapped(words, recode)).fill_null(words)

    def _texts_in_sql(self, name: str) -> list[str]:
        """Return the text constants of the expressions that use this column."""
        expressions = [sql for _, sql in self._reading.derive] + [self._reading.where or "true"]
        using = [sql for sql in expressions if name_key(name) in map(name_key, names_in(sql, ""))]
        return [text for sql in using for text in texts_in(sql, "")]

    def _find_marks(self) -> Marks:
        cells = self._cells
        samples = map(cells.top, list(cells.columns)[:_COLUMNS_SEARCHED_FOR_MARKS])
        texts = [sample.alias("") for sample in samples if sample.dtype == pl.String]
        seen = marks_in(pl.concat(texts)) if texts else Marks()
        if cells.separator is None:  # A workbook's numbers have points, however they were typed.
            seen = replace(seen, points=False)
        return replace(seen, declared=self._reading.decimal, semicolons=cells.separator == ";")

    def _find_day_numbers(self) -> list[str]:
        """Return the columns that SQL uses as dates, but that hold Excel's serial numbers."""
        used: set[str] = set()
        replaced: set[str] = set()
        for name, sql in self._reading.derive:
            used |= self.named(date_arguments_in(sql, f"derive.{name}")) - replaced
            replaced |= self.named([name])
        if self._reading.where:
            used |= self.named(date_arguments_in(self._reading.where, "where")) - replaced
        cells = self._cells
        return day_number_columns({name: cells.peek(name) for name in used & cells.columns.keys()})
