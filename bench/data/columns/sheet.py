"""A file's columns by name, typed when first used, with `missing` and `derive` applied."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bench.arrays import Floats, Mask
from bench.data.columns.coding import levels_of, positions
from bench.data.columns.column import PAIR, Column, Doubt, Rules, as_words, type_column
from bench.data.columns.expressions import evaluate, names_in, with_codes_or_labels
from bench.data.columns.numbers import Marks, marks_in
from bench.data.faults import DataError, quoted
from bench.data.files.cells import Cells
from bench.data.files.layout import looks_like_data
from bench.data.spelling import clean_name, match_name
from bench.data.table import Description, Feature, Finding, Participants, Reading, Stage
from bench.errors import suggest

Descriptions = dict[Stage, dict[str, Description]]

_COLUMNS_SEARCHED_FOR_MARKS = 200
_COLUMNS_SEARCHED_FOR_PAIRS = 1000
_FEWEST_PAIRS = 11  # Fewer, such as 20/20 and 20/40, are categories.
_MOST_LEVELS = 1000
_MOST_LEVELS_FOR_SQL = 50  # Text with more values is a code or a note, and new ones are expected.


def _marks_of(cells: Cells, reading: Reading) -> Marks:
    tops = map(cells.top, list(cells.columns)[:_COLUMNS_SEARCHED_FOR_MARKS])
    texts = [top.alias("") for top in tops if top.dtype == pl.String]
    seen = marks_in(pl.concat(texts)) if texts else Marks()
    if cells.separator is None:  # A workbook's numbers have points, however they were typed.
        seen = replace(seen, points=False)
    return replace(seen, declared=reading.decimal, semicolons=cells.separator == ";")


def _holds_pairs(top: pl.Series) -> bool:
    """Return whether most cells are two numbers with the larger first, as blood pressures are."""
    if top.dtype != pl.String or not top.str.contains("/", literal=True).any():
        return False
    cells = top.str.strip_chars().filter(top.str.contains(r"\d"))
    pairs = cells.filter(cells.str.contains(PAIR))
    first, second = (pairs.str.extract(part).cast(pl.Int64) for part in (r"^(\d+)", r"(\d+)$"))
    return pairs.n_unique() >= _FEWEST_PAIRS and (first > second).sum() > 0.8 * len(cells)


def number_facts(low: float, high: float, two_valued: bool) -> dict[str, Any]:
    """Return the span and the levels that describe a column of numbers."""
    # Such pairs are codes, so a third one is an unseen category.
    are_codes = two_valued and (low, high) in ((0, 1), (1, 2), (-1, 1))
    levels = (str(int(low)), str(int(high))) if are_codes else ()
    return {"span": (low, high) if low <= high else None, "levels": levels}


class Sheet:
    """The training file. It judges each column by all its rows, and describes those in use."""

    def __init__(
        self,
        cells: Cells,
        reading: Reading,
        labels: Collection[str] = (),
        first_row_id: int = 0,
    ) -> None:
        """Wrap a file's cells. `labels` name the columns that hold no measurements."""
        self.cells, self.reading = cells, reading
        self.names = dict.fromkeys(cells.columns)
        self.lines = cells.lines
        self.row_ids = np.arange(len(cells.lines)) + first_row_id
        self.sources: dict[str, set[str]] = {}  # All that a derived column was derived from.
        self.descriptions: Descriptions = {"file": {}, "derived": {}, "cohort": {}}
        self.findings = list(cells.findings)
        self.subgroups: dict[str, Mask] = {}
        self.participants = Participants(len(cells.lines))
        self.pairs: list[str] = []  # The columns that were split into two numbers.
        self._kept: Mask | None = None
        self._in_cohort = False
        self._typed: dict[str, Column] = {}
        self._as_read: dict[str, Description] = {}
        self._before_cohort: set[str] = set()  # The columns that SQL used in all rows.
        self._labels = self._present(labels)
        self._categorical = self._present(reading.categorical)
        self._missing = [
            (name and (self.match(name) or name), cell) for name, cell in reading.missing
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
            doubts = (
                each.message for each in self.cells.findings if each.kind in ("encoding", "events")
            )
            cure = " ".join([suggest(name, self.names), *doubts])
        raise DataError(f'no column "{name}". {cure}', key)

    def find_all(self, names: Iterable[str], key: str) -> set[str]:
        return {self.find(name, key) for name in names}

    def __getitem__(self, name: str) -> Column:
        """Return the column in the rows that are kept."""
        column = self._whole(name)
        if self._kept is not None:
            column = column.rows(self._kept)
        if column.fault and column.kind != "other" and self._kept is not None:
            # The cell at fault may be gone.
            column = type_column(column.values, self._rules(name), self.lines)
        if column.description:
            self._as_read[name] = column.description
        return column

    def describe(self, name: str, **facts: Any) -> Description:
        """Store how a column that has been typed was read, with further facts about it."""
        stage = self._stage(name)
        known = self.descriptions[stage].get(name, self._as_read[name])
        label = self.cells.variable_labels.get(name)
        self.descriptions[stage][name] = replace(known, stage=stage, label=label, **facts)
        return self.descriptions[stage][name]

    def encode(self, name: str, column: Column, is_category: bool) -> tuple[Feature, Floats]:
        """Describe a column as a feature, and return it with its values as a Table holds them."""
        if not is_category:
            values = column.numbers().to_numpy()
            return Feature(
                name, "binary" if self._describe_numbers(name, values) else "number"
            ), values
        if len(levels := levels_of(column)) > _MOST_LEVELS:
            raise DataError(
                f'"{name}" has {len(levels):,} categories, over the limit of {_MOST_LEVELS:,}. '
                "Merge them with `derive`, or drop the column.",
                "drop",
            )
        self.describe(name, levels=levels, span=None)
        return Feature(name, "category", levels), positions(column, levels)

    def described(self) -> Reading:
        """Return the reading for other files. Each description has its mark and its date order."""
        columns = tuple(each for stage in self.descriptions.values() for each in stage.values())
        reading = replace(self.reading, columns=columns, separator=self.cells.separator or "")
        return replace(reading, decimal=None, day_first=None)

    def labels(self) -> dict[str, str]:
        """Return the label of each column in use for which the file gives one, or a unit."""
        labels = {}
        for name, each in self.descriptions["file"].items():
            label = each.label or name
            if each.unit and each.unit not in re.split(r"[\s_,()\[\]]+", label):
                label += f", {each.unit}"
            if label != name and name not in self.sources:
                labels[name] = label
        return labels

    def split_pairs(self, exempt: Collection[str]) -> None:
        """Derive NAME_1 and NAME_2 from each column of cells such as 167/92."""
        exempt = self._present(exempt) | self._labels | self._categorical
        steps = []
        for name in list(self.names)[:_COLUMNS_SEARCHED_FOR_PAIRS]:
            parts, word = [f"{name}_1", f"{name}_2"], name.replace('"', '""')
            if (
                name in exempt
                or not _holds_pairs(self.cells.top(name))
                or any(map(self.match, parts))
            ):
                continue
            self.pairs.append(name)
            message = f'"{name}" holds two numbers, which are read as {quoted(parts)}.'
            self.findings.append(Finding("pair", name, message))
            for at, part in enumerate(parts, 1):
                steps.append((part, f"""split_part("{word}", '/', {at})::INTEGER"""))
                self.derive(*steps[-1])
        self.reading = replace(self.reading, derive=(*steps, *self.reading.derive))

    def take(self, name: str) -> Column:
        """Return a column for the last time, and free its memory."""
        column = self[name]
        del self._typed[name]
        self.cells.columns.pop(name, None)
        return column

    def keep_rows(self, mask: Mask | None) -> None:
        """Choose the cohort, of some rows or all."""
        self._in_cohort = True
        if mask is None or mask.all():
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
        self._before_cohort.discard(name)
        if values.dtype.is_float():  # A division by zero has no value.
            values = values.set(values.is_infinite().fill_null(False), None)
        self._typed[name] = self._type(name, values)

    def condition(self, sql: str, key: str) -> pl.Series:
        values, _ = self._evaluate(sql, key)
        if values.dtype != pl.Boolean:
            raise DataError('needs a condition that is true or false, such as "age >= 18".', key)
        return values

    def doubts_behind(self, sql: str, key: str) -> list[Doubt]:
        """Return the doubts about the columns that an expression uses."""
        used = filter(None, map(self.match, names_in(sql, key)))
        return [doubt for name in used for doubt in self[name].doubts]

    def _whole(self, name: str) -> Column:
        if name not in self._typed:
            self._typed[name] = self._type(name, self.cells.take(name))
        return self._typed[name]

    def _type(self, name: str, cells: pl.Series) -> Column:
        return type_column(cells, self._rules(name), self.cells.lines)

    def _stage(self, name: str) -> Stage:
        if self._in_cohort and name in self._before_cohort:
            return "cohort"
        return "derived" if name in self.sources else "file"

    def _rules(self, name: str) -> Rules:
        categorical = name in self._categorical
        measured = not (categorical or name in self._labels or name in self.cells.categorical)
        rules = Rules(name, (), Marks(), self.reading.day_first, measured, categorical)
        if name in self.sources:
            return rules
        return replace(
            rules,
            missing=tuple(cell for column, cell in self._missing if column in (None, name)),
            marks=self._marks,
            pair=name in self.pairs,
            value_labels=self._value_labels(name),
        )

    def _value_labels(self, name: str) -> tuple[tuple[str, str], ...]:
        if not (labels := self.cells.value_labels.get(name)):
            return ()
        codes = as_words(pl.Series(list(labels), strict=False))
        return tuple(zip(codes, map(clean_name, labels.values()), strict=True))

    def _describe_numbers(self, name: str, values: Floats) -> bool:
        """Describe a column of numbers, and return whether it has two values."""
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        two_valued = low < high and not ((values > low) & (values < high)).any()
        self.describe(name, **number_facts(low, high, two_valued))
        return two_valued

    def _describe_for_sql(self, name: str, column: Column) -> Description:
        if name not in self.descriptions[self._stage(name)] and name not in self._labels:
            most = min(_MOST_LEVELS_FOR_SQL, len(column.values) / 2)
            is_text = column.kind == "text" and not column.fault and name not in self.pairs
            if column.kind == "number":
                self._describe_numbers(name, column.values.to_numpy())
            elif is_text and column.values.n_unique() <= most:
                self.describe(name, levels=levels_of(column))
        coded = column.codes is not None and column.codes.dtype.is_float()
        return self.describe(name, in_sql=not self._in_cohort, whole=column.is_whole(), coded=coded)

    def _evaluate(self, sql: str, key: str) -> tuple[pl.Series, set[str]]:
        written = names_in(sql, key)
        used = {word: name for word in written if (name := self.match(word)) is not None}
        columns = {word: self[name] for word, name in used.items()}
        inputs, whole, labelled = {}, [], {}
        for word, column in columns.items():
            if column.fault and column.kind != "text":
                raise column.fault
            description = self._describe_for_sql(used[word], column)
            inputs[word] = column.values
            whole += [word] if description.whole else []
            if description.value_labels or column.codes is not None:
                labelled[word.lower()] = labels = dict(description.value_labels)
                inputs[f"{word} code"] = column.values if column.codes is None else column.codes
                text = column.text()
                inputs[f"{word} label"] = text.replace(labels) if column.kind == "number" else text
        if not self._in_cohort:
            self._before_cohort.update(used.values())
        unknown = [word for word in written if word not in used and word.lower() != "row_id"]
        if all(word.lower() != "row_id" for word in used):
            inputs["row_id"] = pl.Series(self.row_ids)
        try:
            sql = with_codes_or_labels(sql, key, labelled) if labelled else sql
            return self._compute(sql, inputs, whole, key), set(used.values())
        except DataError:
            for word in unknown:
                self.find(word, key)
            for column in columns.values():
                if column.fault:
                    raise column.fault from None
            raise

    def _compute(
        self, sql: str, inputs: Mapping[str, pl.Series], whole: Collection[str], key: str
    ) -> pl.Series:
        """Evaluate SQL with the `whole` columns as integers, except in rows with a fraction."""
        rows = len(self.row_ids)
        integers = {word: inputs[word].cast(pl.Int64, strict=False) for word in whole}
        values = evaluate(sql, {**inputs, **integers}, rows, key)
        changed = [integers[word].ne_missing(inputs[word]) for word in whole]
        if not any(each.any() for each in changed):
            return values
        exact = evaluate(sql, inputs, rows, key)
        chosen = pl.when(pl.any_horizontal(changed)).then(exact).otherwise(values)
        return pl.select(chosen).to_series()
