"""Read new rows as the training rows were read, and compare them with the training data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bench.arrays import Floats, Mask
from bench.data.columns.column import CellIssue
from bench.data.columns.new_data import NewRows, read_new_rows, wanted_columns
from bench.data.columns.reader import Recode
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError
from bench.data.files.formats import read_cells
from bench.data.table import Feature, Finding, Reading
from bench.errors import BenchError, counted, shell_word
from bench.report.document.tables import shown


@dataclass(frozen=True, eq=False)
class Columns:
    """A model's features, how to read them from a file, and their ranges in training."""

    features: tuple[Feature, ...]
    reading: Reading
    lowest: Floats  # NaN for a feature that was always missing.
    highest: Floats
    missing: Floats  # The share of training rows.
    unused: frozenset[str] = frozenset()  # No prediction depends on these, so they may be absent.

    @classmethod
    def of(cls, features: tuple[Feature, ...], reading: Reading, values: Floats) -> "Columns":
        ranges = np.fmin.reduce(values), np.fmax.reduce(values)
        return cls(features, reading, *ranges, np.isnan(values).mean(axis=0))

    def read(
        self,
        source: Any,
        allow_missing: bool = False,
        score_anyway: bool = False,
        recode: Recode | None = None,
        **reading: Any,
    ) -> NewRows:
        """Read new rows. If a column's coding has changed, raise and say how to recode it."""
        settings = replace(self.reading, **reading, overridden=tuple(reading))
        rows = read_new_rows(source, self.features, settings, allow_missing, recode, self.unused)
        if (recoded := [issue for issue in rows.issues if issue.recoded]) and not score_anyway:
            raise BenchError(_how_to_recode(recoded))
        return rows

    def copy(self, source: Any, names: Sequence[str], **reading: Any) -> dict[str, pl.Series]:
        """Return the named columns as the file has them, so identifiers keep leading zeros."""
        if not names:
            return {}
        source = Path(source).expanduser() if isinstance(source, str | PathLike) else source
        settings = replace(self.reading, **reading, overridden=tuple(reading))
        try:
            cells = read_cells(source, settings, wanted=wanted_columns(self.features, settings))
            sheet = Sheet(cells, settings)
            return {name: cells.take(name) for name in {sheet.find(n, ""): 0 for n in names}}
        except DataError as error:
            raise BenchError(f"Cannot copy an identifier: {error}") from None

    def outside(self, values: Floats) -> Mask:
        return (values < self.lowest) | (values > self.highest)

    def findings(self, rows: NewRows) -> Iterator[Finding]:
        """Yield the issues found in new rows, such as values outside the training range."""
        yield from rows.findings
        outside, missing = self.outside(rows.values), np.isnan(rows.values)
        known = {f.feature for f in rows.findings if f.kind == "missing_column"} | self.unused
        for issue in rows.issues:
            subject = f'"{issue.column}" {issue.what}' if issue.column else issue.what
            subject = "There is no value" if issue.kind == "empty_row" else subject
            message = (
                f"{subject} in {counted(int(issue.rows.sum()), 'row')}, first at row_id "
                f"{rows.row_ids[issue.rows][0]}. {issue.advice}"
            )
            yield Finding(issue.kind, issue.column or None, message.strip(), casts_doubt=True)
        outside[rows.has_issue] = missing[rows.has_issue] = False
        for position, feature in enumerate(self.features):
            name = feature.name
            if len(found := np.flatnonzero(outside[:, position])) and feature.kind != "category":
                ends = self.lowest, self.highest, rows.values[found[0]]
                low, high, first = (shown(float(each[position])) for each in ends)
                message = (
                    f'"{name}" is outside its training range, {low} to {high}, in '
                    f"{counted(len(found), 'row')}; the first is {first} at row_id "
                    f"{rows.row_ids[found[0]]}."
                )
                # A third value of a two-valued feature may be another coding.
                odd = feature.kind == "binary" or 2 * len(found) > max(len(outside), 10)
                fix = " Check its units and coding." if odd else ""
                yield Finding("outside_range", name, message + fix, casts_doubt=odd)
            count = int(missing[:, position].sum())
            if count and not self.missing[position] and name not in known:
                message = (
                    f'"{name}" is empty in {counted(count, "row")}, and never was in training.'
                )
                yield Finding("new_gap", name, message)


def _how_to_recode(issues: Sequence[CellIssue]) -> str:
    recode = {issue.column: issue.recoded or {} for issue in issues}
    causes = (
        f'"{issue.column}" is coded otherwise than in training. {issue.advice}' for issue in issues
    )
    options = (
        " ".join(map(shell_word, ("--recode", column, old, new)))
        for column, mapping in recode.items()
        for old, new in mapping.items()
    )
    return (
        f'{" ".join(causes)} Say what each value means, with "" for a missing one: '
        f"{' '.join(options)} (in Python, recode={recode})."
    )
