"""Which rows must not straddle a split."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.checks import duplicates
from bench.data.columns.coding import by_first_row
from bench.data.faults import DataError
from bench.data.table import Finding, Labels, Table
from bench.errors import counted

_SHUFFLING_DESIGNS = {"kfold", "holdout"}
_BEYOND_DOUBT = 5  # Times the repeats that chance gives.


def group_rows(table: Table, columns: list[Floats], mode: str, designs: Collection[str]) -> Table:
    """Return the table with `groups` set. `designs` are its kinds of validation."""
    declared, groups = table.declared_groups, table.declared_groups
    findings: list[Finding] = []
    if declared is not None and table.folds and (count := _straddling_folds(table, declared)):
        raise DataError(
            f"the folds split {counted(count, 'group')}, which leaks. "
            "Give all rows of a group one fold, or remove `fold_column`.",
            "fold_column",
        )
    columns = _without_scores(table, columns)
    if columns and (repeats := duplicates.count_repeats(columns)):
        together, reason = mode == "together", f'duplicates = "{mode}"'
        if mode in ("auto", "drop"):
            together, reason, columns = _judge(table, columns)
        sets = duplicates.identical_sets(columns)
        copies = duplicates.without_common_profiles(sets)
        message = f"Found {counted(repeats, 'row')} with the features of an earlier one ({reason})."
        own_folds = table.folds and _SHUFFLING_DESIGNS.intersection(designs)
        if own_folds:
            message += " Rows stay in your folds."
        elif together:
            message += " No row is tested on a model that was trained on its copy."
            if copies.max() > sets.max():
                message += f" Sets of over {duplicates.LARGEST_SET} are split as usual."
        else:
            message += " They are split like any other rows."
        findings.append(Finding("duplicates", None, message))
        if own_folds and (count := _straddling_folds(table, copies)):
            message = f"Found {counted(count, 'identical set')} of rows in two of your folds."
            findings.append(Finding("overlap", None, message, casts_doubt=together))
        if together:
            groups = copies if declared is None else duplicates.components(declared, copies)
    if groups is not None and groups.max() + 1 == len(groups):
        groups = None
    return replace(table, groups=groups, findings=(*table.findings, *findings))


def _without_scores(table: Table, columns: list[Floats]) -> list[Floats]:
    """Leave out existing scores: rows that differ only in one are copies to a trained model."""
    features = zip(table.features, columns, strict=True)
    return [values for feature, values in features if feature.name not in table.scores]


def _judge(table: Table, columns: list[Floats]) -> tuple[bool, str, list[Floats]]:
    """Return whether the training file has copies, the evidence, and the columns they share."""
    rows = slice(None) if table.external is None else ~table.external
    own = [column[rows] for column in columns]
    repeats, (together, by_chance) = duplicates.count_repeats(own), duplicates.permutation_test(own)
    reason = f"chance gives about {by_chance:,.0f}"
    if table.external is not None:
        reason = f"{repeats:,} within the training file, where {reason}"
    observed = table.outcome.row_columns()
    measured = [observed[name] for name in ("follow_up", "actual_value") if name in observed]
    if not measured or repeats > _BEYOND_DOUBT * by_chance:
        return together, reason, columns
    # Many patients share a few coarse features, but only copies share a measured outcome too.
    together, _ = duplicates.permutation_test([*own, measured[0][rows]])
    reason += "; some have its outcome too" * together
    return together, reason, [*columns, *measured] if together else columns


def drop_copies(table: Table, columns: list[Floats]) -> tuple[Table, list[Floats]]:
    """Drop the rows that repeat an earlier one of their file, in outcome too."""
    parts = (table.outcome.y, table.outcome.weights, table.external)
    extra = np.column_stack([part for part in parts if part is not None]).astype(float).T.copy()
    compared = _without_scores(table, columns) or columns
    kept = duplicates.first_of_each(duplicates.identical_sets([*compared, *extra]))
    if kept.all():
        return table, columns

    def labels(old: Labels | None) -> Labels | None:
        if old is None:
            return None
        codes = old.codes[kept]
        used = np.unique(codes[codes >= 0])
        names = tuple(old.names[code] for code in used)
        return Labels(np.where(codes < 0, -1, np.searchsorted(used, codes)), names)

    message = (
        f"Dropped {counted(int((~kept).sum()), 'row')} identical to an earlier one, in outcome too."
    )
    groups, times = table.declared_groups, table.times
    external = 0 if table.external is None else int((table.external & ~kept).sum())
    dropped = zip(table.participants, (int((~kept).sum()) - external, external), strict=False)
    table = replace(
        table,
        outcome=table.outcome[kept],
        row_ids=table.row_ids[kept],
        participants=tuple(replace(each, duplicates=count) for each, count in dropped),
        declared_groups=None if groups is None else by_first_row(groups[kept]),
        folds=labels(table.folds),
        sites=labels(table.sites),
        times=None if times is None else np.unique(times[kept], return_inverse=True)[1],
        external=None if table.external is None else table.external[kept],
        subgroups={name: mask[kept] for name, mask in table.subgroups.items()},
        findings=(*table.findings, Finding("duplicates", None, message)),
    )
    return table, [column[kept] for column in columns]


def _straddling_folds(table: Table, sets: Ints) -> int:
    assert table.folds
    own = table.folds.codes >= 0
    return duplicates.straddling(by_first_row(sets[own]), table.folds.codes[own])
