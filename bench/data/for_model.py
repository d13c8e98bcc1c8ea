"""Reads a cohort as an exported model's training file was read, and drops none of its rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bench.arrays import Floats
from bench.data.columns.coding import side_by_side
from bench.data.columns.new_data import derive_needed, external_features
from bench.data.columns.reader import Recode, Roles
from bench.data.columns.sheet import Sheet
from bench.data.files.cells import Cells
from bench.data.spelling import name_key
from bench.data.table import Description, Feature, Finding, Reading

ADD_COLUMNS = "Add each to the file, or make it from other columns with `derive`."


@dataclass(frozen=True)
class Unknown:
    """How many of a predictor's values the model has to treat as missing, by cause."""

    missing: int
    unseen: int = 0  # Categories that the model does not know.
    extreme: int = 0  # Numbers far outside the training range.


def sheet_for_model(
    cells: Cells, trained: Reading, own: Reading, recode: Recode, roles: Roles | None = None
) -> Sheet:
    """Return a file's columns, to be read by the model's description of its training file.

    `own` has this file's settings. Its codes for missing values are added to the model's. The
    columns that it derives, and that the model does not, count as columns of the file.
    """
    theirs = {name_key(name) for name, _ in trained.derive}
    if added := [name for name, _ in own.derive if name_key(name) not in theirs]:
        cells, recode = _with_derived(cells, own, added, recode)

    def with_codes(about: Description) -> Description:
        codes = (
            cell
            for column, cell in own.missing
            if about.stage == "file" and name_key(column or about.name) == name_key(about.name)
        )
        return replace(about, missing=(*about.missing, *codes))

    reading = replace(
        trained,
        columns=tuple(map(with_codes, trained.columns)),
        missing=(*trained.missing, *own.missing),
        decimal=own.decimal,
        day_first=own.day_first,
        where=own.where,
    )
    sheet = Sheet(cells, reading, roles)
    sheet.recode(recode)
    return sheet


def _with_derived(
    cells: Cells, own: Reading, names: Sequence[str], recode: Recode
) -> tuple[Cells, Recode]:
    """Add derived columns to a file's cells. Also return what is left to recode after that."""
    cells = replace(cells, columns={name: cells.peek(name) for name in cells.columns}, rows=None)
    sheet = Sheet(replace(cells, columns=dict(cells.columns)), own)
    sheet.recode(recode)
    derive_needed(sheet, None)
    derived = {name: sheet[name].values for name in filter(None, map(sheet.match, names))}
    left = {name: each for name, each in recode.items() if sheet.match(name) not in derived}
    labels = {name: each for name, each in cells.value_labels.items() if name not in derived}
    return replace(cells, columns=cells.columns | derived, value_labels=labels), left


def take_predictors(
    sheet: Sheet, features: Sequence[Feature], unused: Collection[str]
) -> tuple[Floats, list[Unknown]]:
    """Return the predictors' values in the cohort's rows, as an external file's are read.

    Also count, for each predictor, the values that the model must treat as missing. The absence of
    an `unused` one, on which no prediction depends, is not reported.
    """
    columns, counts, rows = [], [], len(sheet.row_ids)
    for feature in features:
        if (name := sheet.match(feature.name)) is None:
            message = f'There is no column "{feature.name}", so it is missing in every row.'
            if is_used := feature.name not in unused:
                sheet.findings.append(Finding("missing_column", feature.name, message, True))
            columns.append(np.full(rows, np.nan))
            counts.append(Unknown(rows if is_used else 0))
            continue
        unseen, extreme = np.zeros((2, rows), bool)
        for issue in sheet[name].issues:
            marked = extreme if issue.kind == "far_outside" else unseen
            marked |= issue.rows
        columns += external_features(sheet, [feature])
        empty = np.isnan(columns[-1]) & ~unseen & ~extreme
        counts.append(Unknown(*(int(each.sum()) for each in (empty, unseen, extreme & ~unseen))))
    return side_by_side(columns), counts
