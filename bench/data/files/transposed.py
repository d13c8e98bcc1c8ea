"""Transpose a table that has a column for each patient, as is usual for gene expression."""

from collections.abc import Collection

import numpy as np
import polars as pl

from bench.data.errors import MAX_COLUMNS, DataError, check_shape
from bench.data.files.cells import Cells, count_found, from_columns
from bench.data.fixes import Fix
from bench.data.table import Reading


def patients_in_rows(cells: Cells, reading: Reading, wanted: Collection[str]) -> Cells:
    """Return the table with a row for each patient, transposing it if `transpose` is set.

    Without that key, an error is raised if the `wanted` columns turn out to be rows.
    """
    if reading.transpose and not reading.is_trained:
        return _transposed(cells, reading.header)
    if not cells.columns or count_found(wanted, cells.columns) == len(wanted):
        return cells
    first = pl.Series(next(iter(cells.columns.values()))[: 4 * MAX_COLUMNS]).drop_nulls()
    is_text = first.dtype in (pl.String, pl.Categorical, pl.Enum)
    in_rows = count_found(wanted, first) if is_text and first.n_unique() > len(first) / 2 else 0
    if reading.is_trained and reading.transpose:  # New data may or may not be transposed.
        has_patient_rows = count_found(wanted, cells.columns) > in_rows
        return cells if has_patient_rows else _transposed(cells, reading.header)
    if in_rows <= count_found(wanted, cells.columns):
        return cells
    name = next(name for name in wanted if count_found([name], first))
    message = f'"{name}" is a row, not a column.'
    if reading.is_trained:
        raise DataError(
            f"{message} If each patient has a column, transpose the table, as it was in training."
        )
    comment = "The file has a column for each patient, and a row for each variable."
    fix = Fix("transpose", "If each patient has a column", {"transpose": True}, comment)
    raise DataError(message, "transpose", fix)


def _transposed(cells: Cells, header: bool) -> Cells:
    check_shape(len(cells.columns), len(cells.lines))
    names, *patients = (cells.take(name).cast(pl.String) for name in list(cells.columns))
    if not patients:
        raise DataError("the table has only one column. Remove this key.", "transpose")
    titles = names.fill_null("").to_list()
    columns = pl.DataFrame({str(at): each for at, each in enumerate(patients)}).transpose()
    series = columns.get_columns()
    if header:
        titles, series = [cells.header[0], *titles], [pl.Series(cells.header[1:]), *series]
    transposed = from_columns(titles, series, np.arange(len(patients)) + 2)
    transposed.findings += [each for each in cells.findings if "repeat a name" not in each.message]
    transposed.separator = cells.separator
    return transposed
