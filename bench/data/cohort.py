"""A data set's SQL: derived columns, the cohort's rows and its subgroups."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bench.arrays import Mask
from bench.data.checks import stops
from bench.data.checks.follow_up import is_follow_up_of
from bench.data.checks.missing_times import refuse_empty_statuses, refuse_times_missing_by_status
from bench.data.columns.coding import levels_of, positions
from bench.data.columns.expressions import names_in, partitions_in
from bench.data.columns.new_data import refuse_issues
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError
from bench.data.fixes import sql_name
from bench.data.table import Finding
from bench.errors import counted
from bench.suite.dataset import Dataset

_MAX_LEVELS = 30  # Of a column of subgroups.


def derive_columns(sheet: Sheet, spec: Dataset) -> None:
    """Add the columns in `derive` to the training file.

    A SQL window function must be partitioned by the `group` column, or it would leak between rows.
    """
    used = [
        name for column, sql in spec.derive.items() for name in names_in(sql, f"derive.{column}")
    ]
    sheet.split_pairs([*spec.drop, *spec.keep, *spec.derive, *used])
    for column, sql in spec.derive.items():
        sheet.derive(column, sql)
        key, group = f"derive.{column}", spec.group and sheet.match(spec.group)
        if any(not group or group not in map(sheet.match, by) for by in partitions_in(sql, key)):
            raise DataError(
                "a window (OVER) carries values between training and test rows, which leaks. "
                "Use one row's values, or set `group` and PARTITION BY that column. "
                "Scaling and imputing belong in [matrix], and picking rows in `where`.",
                key,
            )


def choose_rows(sheet: Sheet, spec: Dataset) -> None:
    """Keep the rows that meet `where` and have an outcome, and mark their subgroups."""
    target = sheet.find(str(spec.target), "target")
    in_cohort = None if spec.where is None else _meeting(sheet, spec.where)
    if in_cohort is not None:
        _check_rows_without_time(sheet, spec, target, ~in_cohort)
    sheet.keep_rows(in_cohort)
    refuse_issues(sheet, sheet[target].issues)  # Imputing the outcome would be making it up.
    known = sheet[target].values.is_not_null().to_numpy()
    if not known.any():
        raise DataError(f'"{target}" is empty in every row. Check `missing`.', "target")
    outside, unknown = sheet.participants.in_file - len(known), int((~known).sum())
    sheet.participants = replace(sheet.participants, outside_cohort=outside, no_outcome=unknown)
    if unknown:
        _check_rows_without_target(sheet, spec, target, known)
        rows = sheet.lines[~known]
        sheet.keep_rows(known)
        message = f'Left out {counted(len(rows), "row")} with no "{target}", first row {rows[0]}.'
        sheet.findings.append(Finding("no_outcome", target, message, bool(known.mean() < 0.9)))
    if (error := sheet[target].error) and target not in map(sheet.match, spec.categorical):
        raise error
    for name, condition in spec.subgroups.items():
        key = f"subgroups.{name}"
        sql = f"{sql_name(sheet.find(name, key))} IS NULL" if condition is None else condition
        refuse_issues(sheet, [issue for issue in sheet.issues_behind(sql, key) if issue.unusable])
        sheet.subgroups[name] = sheet.condition(sql, key).fill_null(False).to_numpy()


def subgroups_of(sheets: Sequence[Sheet], spec: Dataset) -> dict[str, Mask]:
    """Return a mask of the rows in each subgroup, by its name.

    A subgroup is a SQL condition, or one level of a listed column, or that column's missing values.
    """
    found = {}
    for name, condition in spec.subgroups.items():
        marked = np.concatenate([sheet.subgroups[name] for sheet in sheets])
        if condition is not None:
            found[name] = marked
            continue
        columns = [sheet[sheet.find(name, "subgroups")] for sheet in sheets]
        if len(levels := levels_of(*columns)) > _MAX_LEVELS:
            raise DataError(
                f'"{name}" has {len(levels):,} values, and the limit is {_MAX_LEVELS}. Make bands '
                'with `derive`, or give conditions, as { old = "age >= 60", young = "age < 60" }.',
                "subgroups",
            )
        codes = np.concatenate([positions(column, levels) for column in columns])
        found |= {f"{name} = {level}": codes == code for code, level in enumerate(levels)}
        found |= {f"{name} = (missing)": marked} if marked.any() else {}
    return found


def _check_rows_without_time(sheet: Sheet, spec: Dataset, target: str, left_out: Mask) -> None:
    """Check the rows that `where` leaves out because they have no follow-up time."""
    if not (follow_up := spec.follow_up and sheet.match(spec.follow_up)):
        return
    used = set(map(sheet.match, names_in(str(spec.where), "where")))
    if used & {follow_up, *sheet.sources.get(follow_up, ())}:
        refuse_times_missing_by_status(sheet, follow_up, target, left_out)


def _check_rows_without_target(sheet: Sheet, spec: Dataset, target: str, known: Mask) -> None:
    """Stop if the rows without a target seem to be the patients who had no event."""
    if follow_up := spec.follow_up and sheet.match(spec.follow_up):
        refuse_empty_statuses(sheet, follow_up, target)
    # A continuous target may be a time that only the patients of one status have.
    if spec.outcome != "continuous" or target in sheet.find_all(spec.keep, "keep"):
        return
    statuses = (name for name in sheet.names if is_follow_up_of(target, name))
    # Once the rows without a time are left out, such a status is constant and no feature.
    constant = (
        name
        for name in statuses
        if sheet[name].values.filter(known).n_unique() == 1 < sheet[name].values.n_unique()
    )
    stops.refuse_censored_times(target, constant)


def _meeting(sheet: Sheet, where: str) -> Mask:
    """Return the rows that meet `where`, and report how many they are."""
    inside = sheet.condition(where, "where")
    kept, undecided = inside.fill_null(False).to_numpy(), inside.null_count()
    refuse_issues(sheet, sheet.issues_behind(where, "where"), ~kept)
    if not kept.any():
        raise DataError("no row meets this condition. Check its values and units.", "where")
    unknown = f" Of the others, {undecided:,} lack a value that it needs." if undecided else ""
    message = f"`where` keeps {kept.sum():,} of {len(kept):,} rows.{unknown}"
    sheet.findings.append(Finding("cohort", None, message))
    return kept
