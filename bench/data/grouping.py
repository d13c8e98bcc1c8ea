"""Which rows must not straddle a split, and what to report where rows stay put."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from bench.arrays import Floats, Ints
from bench.data import duplicates
from bench.data.faults import DataError, counted
from bench.data.table import Finding, Table

_SHUFFLING_DESIGNS = {"kfold", "holdout"}


def group_rows(table: Table, columns: list[Floats], mode: str, designs: Collection[str]) -> Table:
    """The table with `groups` set. `designs` are the kinds of validation that it is used in."""
    declared, groups = table.declared_groups, table.declared_groups
    findings = []
    if declared is not None:
        if table.folds and (count := _straddling_folds(table, declared)):
            raise DataError(
                f"the folds split {counted(count, 'group')}, which leaks. "
                "Give all rows of a group one fold, or remove `fold_column`.",
                "fold_column",
            )
        findings += _overlaps(table, declared, designs, "group", True)
    sets = duplicates.identical_sets(columns)
    if repeats := len(sets) - int(sets.max()) - 1:
        together, reason = mode == "together", f'duplicates = "{mode}"'
        if mode in ("auto", "drop"):
            own = columns if table.external is None else [c[~table.external] for c in columns]
            evidence = duplicates.weigh(own)
            together, reason = (
                evidence.shows_copies,
                f"chance gives about {evidence.by_chance:,.0f}",
            )
        copies = duplicates.without_common_profiles(sets)
        message = f"Found {counted(repeats, 'row')} with the features of an earlier one ({reason})."
        if table.folds or not _SHUFFLING_DESIGNS.intersection(designs):
            message += " Rows stay where the design puts them."
        elif together:
            message += " Identical rows stay in one fold."
            if copies.max() > sets.max():
                message += f" Sets of over {duplicates.LARGEST_SET} are split as usual."
        else:
            message += " They are split like any other rows."
        findings.append(Finding("duplicates", None, message))
        findings += _overlaps(table, copies, designs, "identical set", together)
        if together:
            groups = copies if declared is None else duplicates.components(declared, copies)
    if groups is not None and groups.max() + 1 == len(groups):
        groups = None
    return replace(table, groups=groups, findings=(*table.findings, *findings))


def _straddling_folds(table: Table, sets: Ints) -> int:
    assert table.folds
    own = table.folds.codes >= 0
    return duplicates.straddling(
        np.unique(sets[own], return_inverse=True)[1], table.folds.codes[own]
    )


def _overlaps(
    table: Table, sets: Ints, designs: Collection[str], noun: str, casts_doubt: bool
) -> Iterator[Finding]:
    counts = {}
    if table.folds and _SHUFFLING_DESIGNS.intersection(designs):
        counts["in more than one of your folds"] = _straddling_folds(table, sets)
    if table.sites and "sites" in designs:
        counts["at more than one site"] = duplicates.straddling(sets, table.sites.codes)
    if table.times is not None and "temporal" in designs:
        where = "at more than one time, so perhaps on both sides of the cut"
        counts[where] = duplicates.straddling(sets, table.times)
    if table.external is not None and "external" in designs:
        where = "in both the training file and the external one"
        counts[where] = duplicates.straddling(sets, table.external.astype(np.int64))
    for where, count in counts.items():
        if count:
            message = f"Found {counted(count, noun)} of rows {where}. The rows stay put."
            yield Finding("overlap", None, message, casts_doubt)
