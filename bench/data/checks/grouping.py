"""Group the rows that must stay in one fold: declared groups, copies and near copies."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.checks import duplicates
from bench.data.checks.near_copies import NearCopySearch
from bench.data.columns.coding import by_first_row
from bench.data.errors import DataError
from bench.data.table import Feature, Finding, Labels, Table
from bench.errors import counted

_SHUFFLING_DESIGNS = {"kfold", "holdout"}
_KEPT_TOGETHER = "No row is tested on a model that was trained on its copy."


def group_rows(table: Table, columns: list[Floats], mode: str, designs: Collection[str]) -> Table:
    """Return the table with the groups of rows that must stay in one fold.

    They are the declared groups, merged with any duplicate or nearly duplicate rows. `mode` is the
    suite's `duplicates`, and `designs` are the kinds of validation that the data set is used in.
    """
    groups, findings = table.declared_groups, list(table.findings)
    if groups is not None and table.folds and (count := _straddling_folds(table, groups)):
        raise DataError(
            f"the folds split {counted(count, 'group')}, which leaks. "
            "Give all rows of a group one fold. Or else remove `fold_column`, and add its column "
            "to `drop`.",
            "fold_column",
        )
    features = _without_scores(table, columns)
    has_own_folds = bool(table.folds and _SHUFFLING_DESIGNS.intersection(designs))
    for copies in (_identical_rows(table, features, mode), _near_copies(table, features, mode)):
        if copies is None:
            continue
        handling = "Rows stay in your folds." if has_own_folds else copies.handling
        message = f"{copies.evidence} {handling}"
        findings.append(Finding(copies.kind, None, message, copies.casts_doubt))
        if has_own_folds and (count := _straddling_folds(table, copies.sets)):
            message = f"Found {counted(count, copies.noun)} of rows in two of your folds."
            findings.append(Finding("overlap", None, message, casts_doubt=copies.stay_together))
        if copies.stay_together:
            groups = copies.sets if groups is None else duplicates.components(groups, copies.sets)
    if groups is not None and groups.max() + 1 == len(groups):
        groups = None
    return replace(table, groups=groups, findings=tuple(findings))


class _Copies(NamedTuple):
    """Sets of identical or nearly identical rows, and the sentences that report them."""

    kind: str  # The kind of the finding.
    noun: str
    sets: Ints
    stay_together: bool
    evidence: str
    handling: str
    casts_doubt: bool = False


def _without_scores(table: Table, columns: list[Floats]) -> dict[Feature, Floats]:
    """Return the features but for existing risk scores, which trained models do not read."""
    features = zip(table.features, columns, strict=True)
    return {feature: values for feature, values in features if feature.name not in table.scores}


def _identical_rows(table: Table, features: dict[Feature, Floats], mode: str) -> _Copies | None:
    columns = list(features.values())
    if not columns or not (repeats := duplicates.count_repeats(columns)):
        return None
    together, reason = mode == "together", f'duplicates = "{mode}"'
    if mode in ("auto", "drop"):
        together, reason, columns = _test_for_copies(table, columns)
    sets = duplicates.identical_sets(columns)
    copies = duplicates.without_common_profiles(sets)
    evidence = f"Found {counted(repeats, 'row')} with the features of an earlier one ({reason})."
    handling = _KEPT_TOGETHER if together else "They are split like any other rows."
    if together and copies.max() > sets.max():
        handling += f" Sets of over {duplicates.LARGEST_SET} are split as usual."
    return _Copies("duplicates", "identical set", copies, together, evidence, handling)


def _near_copies(table: Table, features: dict[Feature, Floats], mode: str) -> _Copies | None:
    if mode == "independent":
        return None
    if (sets := NearCopySearch.of(features, table.outcome, table.declared_groups).sets()) is None:
        return None
    sizes = np.bincount(sets)
    evidence = (
        f"Found {sizes[sizes > 1].sum():,} rows, in {counted(int((sizes > 1).sum()), 'set')}, that "
        "agree on far more measured values than chance allows, as stacked imputations do."
    )
    handling = f'{_KEPT_TOGETHER} If they are different patients, set duplicates = "independent".'
    return _Copies("near_copies", "nearly identical set", sets, True, evidence, handling, True)


def _test_for_copies(table: Table, columns: list[Floats]) -> tuple[bool, str, list[Floats]]:
    """Test whether identical rows in the training file are copies, or alike by chance.

    Returns the verdict, the evidence in words, and the columns on which copies must agree.
    """
    rows = slice(None) if table.external is None else ~table.external
    own = [column[rows] for column in columns]
    repeats, (together, by_chance) = duplicates.count_repeats(own), duplicates.permutation_test(own)
    reason = f"chance gives about {by_chance:,.0f}"
    if table.external is not None:
        reason = f"{repeats:,} within the training file, where {reason}"
    measured = duplicates.measured_outcome(table.outcome)
    if not measured or repeats > duplicates.BEYOND_DOUBT * by_chance:
        return together, reason, columns
    # Many patients share a few coarse features, but only copies share a measured outcome too.
    if duplicates.permutation_test([*own, measured[0][rows]])[0]:
        return True, f"{reason}; some have its outcome too", [*columns, *measured]
    return False, reason, columns


def drop_copies(table: Table, columns: list[Floats]) -> tuple[Table, list[Floats]]:
    """Drop each row whose features and outcome both equal those of an earlier row of its file."""
    parts = (table.outcome.y, table.outcome.weights, table.external)
    extra = np.column_stack([part for part in parts if part is not None]).astype(float).T.copy()
    compared = [*_without_scores(table, columns).values()] or columns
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
