"""The external file's features. No row is lost: a doubtful cell is imputed, or the run stops."""

import json
from collections.abc import Iterable, Sequence

import numpy as np

from bench.arrays import Floats, Mask
from bench.data.columns.column import Doubt
from bench.data.columns.later_sheet import LaterSheet
from bench.data.columns.sheet import Sheet
from bench.data.faults import DataError
from bench.data.table import Feature, Finding
from bench.errors import counted, suggest


def external_features(sheet: LaterSheet, features: Sequence[Feature]) -> list[Floats]:
    columns = []
    for feature in features:
        if (name := sheet.match(feature.name)) is None:
            cure = f"Add it to this file or to `drop`. {suggest(feature.name, sheet.names)}"
            raise DataError(f'no column "{feature.name}". {cure}')
        column, values = sheet.feature(name, feature)
        present = len(values) - column.values.null_count()
        for doubt in column.doubts:
            if not (count := int(doubt.rows.sum())):
                continue
            if doubt.unusable or count > max(1, present / 2):
                refuse_doubts(sheet, [doubt])
            values = np.where(doubt.rows, np.nan, values)
            message = (
                f'"{doubt.column}" {doubt.what} in {counted(count, "row")}, '
                f'where "{feature.name}" counts as missing.'
            )
            sheet.findings.append(Finding(doubt.kind, feature.name, message, casts_doubt=True))
        columns.append(values)
    return columns


def refuse_doubts(sheet: Sheet, doubts: Iterable[Doubt], among: Mask | None = None) -> None:
    """Stop at the first doubtful cell, in all rows or `among` some."""
    for doubt in doubts:
        rows = doubt.rows if among is None or doubt.recoded else doubt.rows & among
        if not rows.any():
            continue
        place = f"{counted(int(rows.sum()), 'row')}, first in row {sheet.lines[rows][0]}"
        message = f'"{doubt.column}" {doubt.what} in {place}. {doubt.cure}'
        if doubt.kind != "far_outside" and doubt.column not in sheet.sources:
            pairs = (doubt.recoded or {"CELL": "..."}).items()
            mapping = ", ".join(f"{_toml(old)} = {_toml(new)}" for old, new in pairs)
            message += (
                f" To say what its cells mean, write recode = {{ {_toml(doubt.column)} = "
                f'{{ {mapping} }} }}, with "" for a missing value.'
            )
        raise DataError(message, "external")


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
