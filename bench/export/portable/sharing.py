"""Describe a model's columns without the values that could identify a patient.

`bench.privacy` has the rules. Only the training rows count towards them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, log10
from typing import Any

import numpy as np
import polars as pl

from bench.arrays import Floats, Ints
from bench.data.columns.coding import positions
from bench.data.columns.expressions import names_in, texts_in
from bench.data.columns.new_data import wanted_columns
from bench.data.columns.sheet import Sheet, number_facts
from bench.data.files.formats import read_cells
from bench.data.load import source_of
from bench.data.spelling import name_key, number_text, value_keys
from bench.data.table import Description, Reading, Table
from bench.plan.board import Board
from bench.portable import schema
from bench.portable.about import Target
from bench.privacy import MIN_PATIENTS, names_people

_STEPS_IN_A_RANGE = 10
_STEPS_FOR_A_MEDIAN = 100


@dataclass(frozen=True, eq=False)
class Summary:
    """What may be said of a column's training values."""

    values: Floats  # The known ones. For a category, positions in `levels`.
    levels: tuple[str, ...]
    common: dict[str, int]  # The values that enough patients have, each with its number of rows.

    @classmethod
    def of(cls, name: str, values: Floats, levels: tuple[str, ...], patients: Ints) -> "Summary":
        known = ~np.isnan(values)
        seen, index, rows = np.unique(values[known], return_inverse=True, return_counts=True)
        counts = np.bincount(np.unique(patients[known] * len(seen) + index) % max(len(seen), 1))
        is_common = counts >= MIN_PATIENTS
        if levels and names_people(name, levels):
            is_common[:] = False
        own = pl.Series(seen[is_common])
        names = [levels[int(code)] for code in own] if levels else number_text(own)
        return cls(values[known], levels, dict(zip(names, rows[is_common].tolist(), strict=True)))

    def as_input(self, about: Description, kind: str, label: str | None) -> schema.Input:
        """Return the column's rounded range and median, or the levels that may be shared."""
        facts: dict[str, Any] = {"levels": tuple(self.common) if kind != "number" else ()}
        if self.levels:
            facts["typical"] = max(self.common, key=self.common.__getitem__, default=None)
        elif len(self.values):
            low, high, median = np.quantile(self.values, [0, 1, 0.5], method="lower").tolist()
            facts["range"] = rounded_outwards(low, high)
            if len(self.values) >= MIN_PATIENTS:
                step = _step(low, high, _STEPS_FOR_A_MEDIAN)
                facts["typical"] = _multiple(round(median / step), step)
            if kind == "binary":
                is_shared = len(self.common) == 2 or _are_codes(about)
                levels = tuple(number_text(pl.Series([low, high])))
                exact = {"levels": levels, "range": (low, high), "typical": median}
                facts |= exact if is_shared else {"levels": ()}
        return schema.Input(name=about.name, label=label, unit=about.unit, kind=kind, **facts)  # type: ignore[arg-type]


def rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """Widen a range to multiples of a round number that is at least a tenth of its width."""
    step = _step(low, high, _STEPS_IN_A_RANGE)
    return _multiple(floor(low / step + 1e-9), step), _multiple(ceil(high / step - 1e-9), step)


def _step(low: float, high: float, parts: int) -> float:
    least = (high - low or abs(high) or 1) / parts
    power = 10.0 ** floor(log10(least))
    return next(each * power for each in (1, 2, 5, 10, 20) if each * power >= least)


def _multiple(count: int, step: float) -> float:
    return float(f"{count * step:.15g}")


def _are_codes(about: Description) -> bool:
    """Return whether a column's levels are only the two codes of a number, such as 0 and 1."""
    return bool(about.span and about.levels and number_facts(*about.span, True)["levels"])


class Sharing:
    """The columns that a model and its outcome need, as they may be shared."""

    def __init__(self, board: Board) -> None:
        table, rows = board.table, board.rows
        self._board, self._table = board, table
        self._patients = rows if table.declared_groups is None else table.declared_groups[rows]
        self.features = {
            feature.name: Summary.of(feature.name, values[rows], feature.levels, self._patients)
            for feature, values in zip(table.features, table.values.T, strict=True)
        }
        self._descriptions = {each.name: each for each in table.reading.columns}
        self._summaries: dict[tuple[str, bool], Summary] = {}  # By name, and whether derived.

    def feature(self, name: str, kind: str) -> schema.Input:
        label = self._table.labels.get(name)
        return self.features[name].as_input(self._descriptions[name], kind, label)

    def share(
        self, features: Sequence[str], outcome: Target
    ) -> tuple[Reading, tuple[schema.Input, ...], Target]:
        """Return how to read these features and the outcome, their sources, and the outcome."""
        roles = [*features, outcome.target, *filter(None, [outcome.follow_up, outcome.weight])]
        used = {name: _columns_of(name, sql) for name, sql in outcome.subgroups.items()}
        self._summarise(self._needing([*roles, *(n for names in used.values() for n in names)]))
        subgroups = {
            name: sql
            for name, sql in outcome.subgroups.items()
            if self._may_share(name, sql, used[name], outcome.group)
        }
        reading = self._needing([*roles, *(n for name in subgroups for n in used[name])])
        rare = set(self._table.rare_statuses) - {outcome.positive}
        columns = (
            _without(each, rare) if each.name == outcome.target else self._shared(each)
            for each in reading.columns
        )
        censored = tuple(status for status in outcome.censored if status not in rare)
        outcome = outcome.model_copy(update={"subgroups": subgroups, "censored": censored})
        return replace(reading, columns=tuple(columns)), tuple(self._sources(features)), outcome

    def _needing(self, names: Iterable[str]) -> Reading:
        """Return the reading of just these columns and their sources, without `where`."""
        reading, needed, derive = self._table.reading, set(map(name_key, names)), []
        for name, sql in reversed(reading.derive):
            if name_key(name) in needed:
                needed.update(map(name_key, names_in(sql, "")))
                derive.append((name, sql))
        return replace(
            reading,
            where=None,
            derive=tuple(reversed(derive)),
            missing=tuple(x for x in reading.missing if x[0] is None or name_key(x[0]) in needed),
            categorical=tuple(name for name in reading.categorical if name_key(name) in needed),
            columns=tuple(each for each in reading.columns if name_key(each.name) in needed),
        )

    def _is_derived(self, about: Description) -> bool:
        derived = (name_key(name) for name, _ in self._table.reading.derive)
        return about.stage != "file" and name_key(about.name) in derived

    def _summarise(self, reading: Reading) -> None:
        """Summarise each column. The table has only features, so others are read from the file."""
        others = []
        for about in reading.columns:
            key = about.name, self._is_derived(about)
            if about.name in self.features and key[1] == self._is_derived(
                self._descriptions[key[0]]
            ):
                self._summaries[key] = self.features[about.name]
            elif about.name != self._table.target and (
                about.in_sql or about.levels or about.value_labels
            ):
                others.append(about)
        if not others:
            return
        source = source_of(self._board.suite, self._table.name)
        if isinstance(source, Table):  # A refit, which takes the original's descriptions instead.
            empty = Summary(np.empty(0), (), {})
            self._summaries |= {(each.name, self._is_derived(each)): empty for each in others}
            return
        cells = read_cells(source, reading, wanted=wanted_columns(self._table.features, reading))
        sheet, rows = Sheet(cells, reading), self._table.row_ids[self._board.rows]
        for derived in (False, True):
            for name, sql in reading.derive if derived else ():
                sheet.derive(name, sql)
            for about in others:
                if self._is_derived(about) == derived:
                    column, levels = sheet[about.name], () if _are_codes(about) else about.levels
                    if levels or column.kind not in ("number", "flag"):
                        values = (
                            positions(column, levels)
                            if levels
                            else np.full(len(sheet.lines), np.nan)
                        )
                    else:
                        values = column.numbers().to_numpy()
                    summary = Summary.of(about.name, values[rows], levels, self._patients)
                    self._summaries[about.name, derived] = summary

    def _shared(self, about: Description) -> Description:
        summary = self._summaries.get((about.name, self._is_derived(about)))
        common = set(value_keys([*(summary.common if summary else ()), *about.missing]))

        def shared(*spellings: str) -> bool:
            return not common.isdisjoint(value_keys(spellings))

        if _are_codes(about):
            return about
        return replace(
            about,
            levels=tuple(filter(shared, about.levels)),
            value_labels=tuple(pair for pair in about.value_labels if shared(*pair)),
            span=about.span and rounded_outwards(*about.span),
        )

    def _may_share(self, name: str, sql: str | None, columns: list[str], group: str | None) -> bool:
        """Return whether a subgroup's definition picks out no patient, and quotes no rare value."""
        keys = set(map(name_key, columns))
        if keys & {name_key(group or ""), "row_id"} or any(names_people(n, ()) for n in columns):
            return False
        if sql is None:
            return True
        inside = self._table.subgroups[name][self._board.rows]
        if min(len(np.unique(self._patients[own])) for own in (inside, ~inside)) < MIN_PATIENTS:
            return False
        summaries = (each for (n, _), each in self._summaries.items() if name_key(n) in keys)
        common = value_keys([value for summary in summaries for value in summary.common])
        return set(value_keys(texts_in(sql, ""))) <= set(common)

    def _sources(self, features: Sequence[str]) -> Iterable[schema.Input]:
        reading = self._needing(features)
        used = {name_key(name) for _, sql in reading.derive for name in names_in(sql, "")}
        for about in reading.columns:
            if about.stage == "file" and name_key(about.name) in used:
                summary, kind = self._summaries[about.name, False], str(about.kind)
                if summary.levels:
                    kind = "category" if summary.common else "text"
                elif kind == "flag" or _are_codes(about):
                    kind = "binary"
                kind = "text" if kind == "other" else kind
                yield summary.as_input(about, kind, self._table.labels.get(about.name))


def _columns_of(subgroup: str, sql: str | None) -> list[str]:
    return [subgroup] if sql is None else names_in(sql, "")


def _without(about: Description, statuses: set[str]) -> Description:
    """Return the target's description without some of its statuses, or the labels of others."""
    levels = tuple(level for level in about.levels if level not in statuses)
    labels = tuple(pair for pair in about.value_labels if {*pair} & {*levels, *about.missing})
    span = about.span and rounded_outwards(*about.span)
    return replace(about, levels=levels, value_labels=labels, span=span)
