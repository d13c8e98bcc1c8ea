"""Describe a model's columns and outcome without the values that could identify a patient.

`bench.privacy` has the rules. Only the training rows count towards them.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bench.arrays import Floats
from bench.data.columns.coding import positions
from bench.data.columns.column import Column
from bench.data.columns.expressions import names_in, texts_in
from bench.data.columns.new_data import wanted_columns
from bench.data.columns.sheet import Sheet
from bench.data.event_labels import plain_positive
from bench.data.files.formats import read_cells
from bench.data.load import source_of
from bench.data.spelling import name_key, value_keys
from bench.data.table import Description, Feature, Reading, Table
from bench.export.portable.quoted import refuse_private_values, sought_values
from bench.export.portable.summary import Summary, are_codes, rounded_outwards
from bench.plan.board import Board
from bench.portable import schema
from bench.portable.about import About
from bench.privacy import MIN_PATIENTS, names_people

_NOTHING = Summary(np.empty(0), (), {})


class Sharing:
    """The columns that a model and its outcome need, as they may be shared."""

    def __init__(self, board: Board) -> None:
        self.board, self.table, rows = board, board.table, board.rows
        groups, group = self.table.declared_groups, board.suite.datasets[self.table.name].group
        self._patients = rows if groups is None else groups[rows]
        kept = (each.feature for each in self.table.findings if each.kind == "identifier")
        self._people = {name_key(name) for name in (*kept, group, "row_id") if name}
        self._derived = {name_key(name) for name, _ in self.table.reading.derive}
        # A column's last description is that of the feature.
        self._descriptions = {each.name: each for each in self.table.reading.columns}
        # By name, and by whether it is the column that `derive` makes or that of the file.
        self._summaries = {
            self._key(self._descriptions[f.name]): self._summary(f.name, values[rows], f.levels)
            for f, values in zip(self.table.features, self.table.values.T, strict=True)
        }

    def feature(self, feature: Feature, imputes: bool) -> tuple[Summary, schema.Feature | None]:
        """Return a feature's summary and description. A category may have no level to share."""
        summary = self._summary_of(about := self._descriptions[feature.name])
        if feature.levels and not summary.common:
            return summary, None
        return summary, schema.Feature(
            **self._facts(about, feature.kind),
            fill=summary.fill if imputes else None,
            had_missing=len(summary.values) < len(self.board.rows),
        )

    def share(self, features: Sequence[str], about: About) -> tuple[Reading, About]:
        """Return how to read these features and the outcome, and what the model says of itself."""
        outcome = about.outcome
        roles = [*features, outcome.target, *filter(None, [outcome.follow_up, outcome.weight])]
        used = {
            n: [n] if sql is None else names_in(sql, "") for n, sql in outcome.subgroups.items()
        }
        self._read_others(self._needing([*roles, *(n for names in used.values() for n in names)]))
        subgroups = {
            n: sql for n, sql in outcome.subgroups.items() if self._may_share(n, sql, used[n])
        }
        reading = self._needing([*roles, *(n for name in subgroups for n in used[name])])
        quoted = [text for _, sql in reading.derive for text in texts_in(sql, "")]
        columns = [self._shared(each, quoted, outcome.positive) for each in reading.columns]
        named = {each.name: {*each.levels, *self._summary_of(each).common} for each in columns}
        censored = tuple(status for status in outcome.censored if status in named[outcome.target])
        changes = {
            "outcome": outcome.model_copy(update={"subgroups": subgroups, "censored": censored}),
            "labels": {name: label for name, label in about.labels.items() if name in named},
            "level_labels": {
                name: {level: label for level, label in labels.items() if level in named[name]}
                for name, labels in about.level_labels.items()
                if name in named
            },
        }
        return replace(reading, columns=tuple(columns)), about.model_copy(update=changes)

    def sources(self, features: Sequence[str]) -> Iterator[tuple[Summary, schema.Input]]:
        """Yield each column from which these features are derived. Call `share` first."""
        reading = self._needing(features)
        used = {name_key(name) for _, sql in reading.derive for name in names_in(sql, "")}
        for about in reading.columns:
            if about.stage == "file" and name_key(about.name) in used:
                summary = self._summary_of(about)
                if summary.levels:
                    kind = "category" if summary.common else "text"
                else:
                    kind = "binary" if are_codes(about) else about.kind.replace("other", "text")
                yield summary, schema.Input(**self._facts(about, kind))

    def _facts(self, about: Description, kind: str) -> dict[str, Any]:
        names = {"name": about.name, "label": self.table.labels.get(about.name), "unit": about.unit}
        return {**names, "kind": kind, **self._summary_of(about).facts(about, kind)}

    def _key(self, about: Description) -> tuple[str, bool]:
        return about.name, about.stage != "file" and name_key(about.name) in self._derived

    def _summary_of(self, about: Description) -> Summary:
        return self._summaries.get(self._key(about), _NOTHING)

    def _is_personal(self, name: str) -> bool:
        if (summary := self._summaries.get((name, name_key(name) in self._derived))) is not None:
            return summary.is_personal
        return name_key(name) in self._people or names_people(name, ())

    def _summary(self, name: str, values: Floats, levels: tuple[str, ...]) -> Summary:
        # Answers and counts identify no one, even under a heading such as "mother" or "doctor".
        if levels:
            is_plain = plain_positive(levels) is not None
        else:
            is_plain = 2 * len(np.unique(values)) < len(np.unique(self._patients))
        is_personal = name_key(name) in self._people or (
            not is_plain and names_people(name, levels)
        )
        return Summary.of(values, levels, self._patients, is_personal)

    def _needing(self, names: Iterable[str]) -> Reading:
        """Return the reading of just these columns and their sources, without `where`."""
        reading, needed, derive = self.table.reading, set(map(name_key, names)), []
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

    def check_quoted(self, reading: Reading) -> None:
        """Raise a `DataError` if a shared `derive` quotes a value that must not be shared."""
        quotes = any(found for _, sql in reading.derive for found in sought_values(sql))
        if quotes and (sheet := self._open(self._needing(name for name, _ in reading.derive))):
            rows = self.table.row_ids[self.board.rows]
            refuse_private_values(sheet, rows, self._patients, self._is_personal)

    def _open(self, reading: Reading) -> Sheet | None:
        """Read the training file again, with nothing derived yet."""
        source = source_of(self.board.suite, self.table.name)
        # A refit has a ready table, and takes the original model's descriptions instead.
        if isinstance(source, Table):
            return None
        wanted = wanted_columns(self.table.features, reading)
        return Sheet(read_cells(source, reading, wanted=wanted), reading)

    def _read_others(self, reading: Reading) -> None:
        """Summarise the columns that are no features, which only the training file has."""
        others = [
            about
            for about in reading.columns
            if self._key(about) not in self._summaries and about.name != self.table.target
            if about.in_sql or about.levels or about.value_labels
        ]
        if not others or (sheet := self._open(reading)) is None:
            return
        rows = self.table.row_ids[self.board.rows]
        for is_derived, steps in ((False, ()), (True, reading.derive)):
            for name, sql in steps:
                sheet.derive(name, sql)
            for about in (each for each in others if self._key(each)[1] == is_derived):
                levels = () if are_codes(about) else about.levels
                values = _values(sheet[about.name], levels)[rows]
                self._summaries[self._key(about)] = self._summary(about.name, values, levels)

    def _shared(self, about: Description, quoted: list[str], event: str | None) -> Description:
        """Return a column's description with a rounded range, and without withheld values.

        The values that are `quoted` in the stored SQL keep their codes.
        """
        if are_codes(about):
            return about
        summary = self._summary_of(about)
        if about.name == self.table.target:
            rare = set(self.table.rare_statuses) - {event}
            levels = tuple(level for level in about.levels if level not in rare)
        else:
            common = set(value_keys(list(summary.common))) if about.levels else set()
            keys = zip(about.levels, value_keys(about.levels), strict=True) if common else ()
            levels = tuple(level for level, key in keys if key in common)
        known = {text.casefold() for text in (*levels, *summary.common, *about.missing, *quoted)}
        labels = (pair for pair in about.value_labels if known & {*map(str.casefold, pair)})
        span = about.span and not self._is_personal(about.name) and rounded_outwards(*about.span)
        return replace(about, levels=levels, value_labels=tuple(labels), span=span or None)

    def _may_share(self, subgroup: str, sql: str | None, columns: list[str]) -> bool:
        """Return whether a subgroup's definition picks out no patient, and quotes no rare value."""
        if any(map(self._is_personal, columns)):
            return False
        if sql is None:
            return True
        inside, keys = self.table.subgroups[subgroup][self.board.rows], {*map(name_key, columns)}
        if min(len(np.unique(self._patients[own])) for own in (inside, ~inside)) < MIN_PATIENTS:
            return False
        summaries = (each for (name, _), each in self._summaries.items() if name_key(name) in keys)
        common = {value.casefold() for summary in summaries for value in summary.common}
        return {text.casefold() for text in texts_in(sql, "")} <= common


def _values(column: Column, levels: Sequence[str]) -> Floats:
    """Return a column as numbers, or as positions in its levels. Dates and free text give none."""
    if levels or column.kind not in ("number", "flag"):
        return positions(column, levels) if levels else np.full(len(column.values), np.nan)
    return column.numbers().to_numpy()
