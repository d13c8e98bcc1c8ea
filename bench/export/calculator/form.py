"""Work out which fields the page asks for, and how it gets the model's features from them.

Every choice and every text that a `derive` can give is read here by the reader of `bench predict`,
so the page only looks up what became of it.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from math import isfinite, isnan
from typing import Any, Literal

import numpy as np
import polars as pl

from bench.arrays import Floats
from bench.data.columns.coding import positions
from bench.data.columns.column import Column
from bench.data.columns.expressions import names_in, texts_compared_with
from bench.data.columns.numbers import plain_numbers, plausible_range
from bench.data.columns.reader import ColumnReader, Roles, by_stage
from bench.data.files.cells import Cells
from bench.data.spelling import as_spelled_in, clean_name, match_name
from bench.data.table import Description, Feature, Reading
from bench.errors import BenchError
from bench.export.calculator.derive import Expression, Slot, TooComplex, lookup, translate

_FLAG = ("false", "true")
_NO_ROWS = {"number": pl.Float64(), "date": pl.Datetime()}


@dataclass(frozen=True)
class Field:
    """A column of the training file that the page asks for."""

    position: int  # Among the page's columns.
    description: Description
    kind: Literal["number", "choice", "date", "pair"]
    options: tuple[str, ...]
    is_replaced: bool  # Whether `derive` makes another column of its name.


@dataclass
class Form:
    """The page's fields, with the `columns` and `features` that `columns.js` computes."""

    fields: list[Field] = field(default_factory=list)
    # Each has a `name`. A derived one has an `expression`. A choice has the positions of its
    # `unseen` options, and any other column its `plausible` range.
    columns: list[dict[str, Any]] = field(default_factory=list)
    descriptions: list[Description] = field(default_factory=list)  # Of each column.
    # Each has its `column` and an `expression`. That of a category gives its level's position.
    features: list[dict[str, Any]] = field(default_factory=list)


def plan_form(features: Sequence[Feature], reading: Reading, unused: Collection[str] = ()) -> Form:
    """Return the form for all but the `unused` features, or raise if the page cannot derive one."""
    planner = _Planner(features, reading)
    for feature in (each for each in features if each.name not in unused):
        slot = planner.slot(feature.name, len(reading.derive))
        expression: Expression = ["column", slot.position]
        if slot.is_choice:
            column = slot.column
            values = positions(column, feature.levels) if feature.levels else _numbers(column)
            expression = lookup(slot, [*(None if isnan(x) else float(x) for x in values), None])
        planner.form.features.append({"column": slot.position, "expression": expression})
    return planner.form


class _Planner:
    def __init__(self, features: Sequence[Feature], reading: Reading) -> None:
        self.form = Form()
        self._features = {feature.name: feature for feature in features}
        self._derive = [(clean_name(name), sql) for name, sql in reading.derive]
        self._described = by_stage(reading.columns)
        self._reader = ColumnReader(Cells({}, np.arange(0)), reading, Roles(), self._described)
        self._slots: dict[str | int, Slot] = {}  # By the file's column, or by the step of `derive`.

    def slot(self, name: str, steps: int) -> Slot:
        """Return the column that a name means after this many steps of `derive`."""
        derived = {each: step for step, (each, _) in enumerate(self._derive[:steps])}
        if (found := match_name(name, derived)) is not None:
            if (step := derived[found]) not in self._slots:
                self._slots[step] = self._derived(step)
            return self._slots[step]
        about = self._description("file", name)
        if about.name not in self._slots:
            self._slots[about.name] = self._asked(about)
        return self._slots[about.name]

    def _description(self, stage: Literal["file", "derived"], name: str) -> Description:
        if (found := match_name(name, self._described[stage])) is None:
            raise BenchError(f'The model does not say how "{name}" is read. Export it again.')
        return self._described[stage][found]

    def _stages(self, about: Description) -> list[Description]:
        """Return the descriptions by which a column is read: a feature's may have a second."""
        cohort = self._described["cohort"].get(about.name)
        return [about, cohort] if cohort and self._feature(about) else [about]

    def _feature(self, about: Description) -> Feature | None:
        """Return the feature that a column is, unless `derive` replaces the column first."""
        return None if self._is_replaced(about) else self._features.get(about.name)

    def _is_replaced(self, about: Description) -> bool:
        return about.stage == "file" and match_name(about.name, dict(self._derive)) is not None

    def _levels(self, about: Description) -> tuple[str, ...] | None:
        """Return the values that a column may have, or None if they are not listed."""
        if (feature := self._feature(about)) and feature.kind == "category":
            return feature.levels
        if about.kind == "flag":
            return _FLAG
        return self._stages(about)[-1].levels or about.levels or None

    def _asked(self, about: Description) -> Slot:
        position, is_replaced = len(self.form.columns), self._is_replaced(about)
        if about.pair or (options := self._levels(about)) is None:
            kind: Any = "pair" if about.pair else about.kind
            self.form.fields.append(Field(position, about, kind, (), is_replaced))
            return self._add(about, None)
        if about.kind == "text" and not self._feature(about):
            options = (*options, *self._named_in_sql(about, options))
        self.form.fields.append(Field(position, about, "choice", options, is_replaced))
        return self._add(about, _cells(about, options))

    def _named_in_sql(self, about: Description, levels: Sequence[str]) -> Iterator[str]:
        """Yield the further values that `derive` names, though few patients or none had them."""
        texts = [t for _, sql in self._derive for t in texts_compared_with(about.name, sql, "")]
        cells = pl.Series(list(dict.fromkeys(texts)), dtype=pl.String)
        read = self._reader.read(about.name, cells, derived=False).values
        yield from cells.filter(read.is_not_null() & as_spelled_in(read, levels).is_null())

    def _derived(self, step: int) -> Slot:
        name, sql = self._derive[step]
        known = [*self._described["file"], *(each for each, _ in self._derive[:step])]
        used = [word for word in names_in(sql, f"derive.{name}") if match_name(word, set(known))]
        slots = {word: self.slot(word, step) for word in used}
        try:
            expression, kind, texts = translate(sql, slots)
        except TooComplex as reason:
            raise BenchError(
                f'The calculator cannot derive "{name}": it {reason}. Use arithmetic, comparisons '
                f'and CASE instead, or put "{name}" in the data file so that the page asks for it. '
                "Then run and export again."
            ) from None
        about = self._description("derived", name)
        if kind == "VARCHAR":
            return self._add(about, pl.Series(texts, dtype=pl.String), expression)
        expression = ["finite", ["shortest", expression] if kind == "FLOAT" else expression]
        if (levels := self._levels(about)) is None:
            return self._add(about, None, expression)
        cells = _cells(about, levels)
        numbers = _numbers(self._reader.read(about.name, cells, derived=True)).tolist()
        return self._add(about, cells, ["position", expression, numbers])

    def _add(
        self, about: Description, options: pl.Series | None, expression: Expression = None
    ) -> Slot:
        """Append a column to the form. It is a choice if it has `options`."""
        entry: dict[str, Any] = {"name": about.name}
        if is_derived := about.stage == "derived":
            entry["expression"] = expression
        if options is None:
            no_rows = pl.Series(dtype=_NO_ROWS.get(about.kind, pl.String()))
            column = Column(about.kind, no_rows, description=about)
            spans = [each.span if each.kind == "number" else None for each in self._stages(about)]
            lows, highs = zip(*map(plausible_range, spans), strict=True)
            entry["plausible"] = [x if isfinite(x) else None for x in (max(lows), min(highs))]
        else:
            column = checked = self._reader.read(about.name, options, is_derived)
            if self._feature(about):
                checked = self._reader.read_for_cohort(about.name, column, is_derived)
            rows = (np.flatnonzero(issue.rows).tolist() for issue in checked.issues)
            entry["unseen"] = sorted({row for each in rows for row in each})
        self.form.columns.append(entry)
        self.form.descriptions.append(about)
        return Slot(len(self.form.columns) - 1, column, options is not None)


def _cells(about: Description, levels: Sequence[str]) -> pl.Series:
    """Return levels as cells. Numbers are not left as text, which a decimal comma would change."""
    cells = pl.Series(levels, dtype=pl.String)
    return plain_numbers(cells) if about.kind == "number" else cells


def _numbers(column: Column) -> Floats:
    return column.numbers().to_numpy()
