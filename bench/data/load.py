"""A suite's data set to a Table: read, derive, choose rows, choose features, check, group."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.arrays import Floats, Mask, digest
from bench.data import builtin, roles
from bench.data.checks import findings as checks
from bench.data.checks import stops
from bench.data.checks.codes import codes_in
from bench.data.checks.grouping import drop_copies, group_rows
from bench.data.columns.coding import labels_of, levels_of, side_by_side
from bench.data.columns.conform import derive_needed
from bench.data.columns.external import external_features, refuse_doubts
from bench.data.columns.later_sheet import LaterSheet
from bench.data.columns.sheet import Sheet
from bench.data.columns.values import cell_findings
from bench.data.faults import Absent, DataError, quoted
from bench.data.features import choose_features
from bench.data.files import sources
from bench.data.files.formats import read_cells
from bench.data.table import Finding, Reading, Table
from bench.data.target import order_classes
from bench.errors import counted
from bench.outcomes import Classes
from bench.suite.dataset import Dataset
from bench.suite.schema import Suite

__all__ = ["Absent", "load_table"]

_ROLES = ("group", "site", "time", "fold_column", "target")


def load_table(suite: Suite, name: str) -> Table:
    try:
        return build_table(suite, name)
    except DataError as error:
        key = error.key or suite.datasets[name].source_key
        raise suite.error(f"datasets.{name}.{key}", str(error)) from None


def build_table(suite: Suite, name: str) -> Table:
    """As `load_table`, but a fault is a DataError, which may carry its cure."""
    spec = suite.datasets[name]
    if spec.builtin and spec.target is None:
        positive = builtin.POSITIVE if spec.positive is None else spec.positive
        spec = spec.model_copy(update={"target": builtin.TARGET, "positive": positive})
    source = _source(suite, name)
    sha256 = sources.verify(source, spec.sha256) if isinstance(source, Path) and spec.sha256 else ""
    labels = [getattr(spec, key) for key in _ROLES if getattr(spec, key) is not None]
    with _naming(source):
        reading = _reading(spec)
        main = Sheet(read_cells(source, reading, labels, target=spec.target), reading, labels)
    for column in filter(None, dict(reading.missing)):
        main.find(column, "missing")
    if isinstance(source, Path):
        sha256 = sha256 or sources.sha256_of(source)
    split = main.split_pairs([*spec.drop, *spec.keep, *_named_in_sql(spec)])
    for column, sql in spec.derive.items():
        main.derive(column, sql)
        _refuse_windows_across_groups(main, spec, column)
    sheets, findings = [main], [*main.cells.findings, *_choose_rows(main, spec)]
    subgroups = [_subgroups(main, spec)]
    target = main.find(str(spec.target), "target")
    main.describe(target, levels=levels_of(main[target]), span=None)
    if spec.time and main[time := main.find(spec.time, "time")].kind == "date":
        main.describe(time)
    if spec.external:
        path = sources.local_file(suite, name, "external")
        with _naming(path, "external"):
            reading = main.described()
            cells = read_cells(path, reading, labels, target=spec.target)
            other = LaterSheet(
                cells, reading, main.descriptions, spec.recode, labels, len(main.cells.lines)
            )
            derive_needed(other, None)
            found = [*other.cells.findings, *_choose_rows(other, spec)]
            subgroups.append(_subgroups(other, spec))
        findings += _of_external(found)
        sheets.append(other)

    for column, parts in split.items():
        message = f'"{column}" holds two numbers, which are read as {quoted(parts)}.'
        findings.append(Finding("pair", column, message))
        del main.names[column]
    table, columns = _assemble(name, sheets, spec, findings)
    if spec.external:
        with _naming(path, "external"):
            theirs, found = external_features(other, table.features)
            numbers = {
                f.name: v for f, v in zip(table.features, theirs, strict=True) if not f.levels
            }
            keep = {main.find(kept, "keep") for kept in spec.keep}
            stops.refuse_codes(codes_in(numbers), main.sources, keep)
        columns = [np.concatenate(parts) for parts in zip(columns, theirs, strict=True)]
        table = replace(table, findings=(*table.findings, *_of_external(found)))
    table = replace(
        table,
        source=source.name if isinstance(source, Path) else spec.builtin or "frame",
        reading=main.described(),
        left_out=table.left_out | dict.fromkeys(split, "split into two numbers"),
        subgroups={key: np.concatenate([s[key] for s in subgroups]) for key in spec.subgroups},
    )
    if spec.duplicates == "drop":
        table, columns = drop_copies(table, columns)
    designs = {design.kind for design in suite.designs_of(name).values()}
    table = group_rows(table, columns, spec.duplicates, designs)
    reported = tuple(checks.check_table(table, columns, spec.site and main.find(spec.site, "site")))
    values = side_by_side(columns)
    sha256 = sha256 or digest(values, table.outcome.y)
    return replace(table, values=values, sha256=sha256, findings=table.findings + reported)


def _of_external(findings: Sequence[Finding]) -> list[Finding]:
    return [replace(each, message=f"External file: {each.message}") for each in findings]


def _source(suite: Suite, name: str) -> Any:
    spec = suite.datasets[name]
    if spec.builtin is not None:
        return builtin.builtin_frame(spec.builtin)
    if spec.url is not None:
        return sources.downloaded_file(suite, name)
    return spec.data if spec.path is None else sources.local_file(suite, name, "path")


@contextmanager
def _naming(source: Any, key: str = "") -> Iterator[None]:
    try:
        yield
    except DataError as error:
        file = f"{source.name}: " if isinstance(source, Path) else ""
        cure = () if key else (error.cure, error.why, error.others)
        raise DataError(f"{file}{error}", key or error.key, *cure) from None


def _reading(spec: Dataset) -> Reading:
    return Reading(
        sheet=spec.sheet,
        header=spec.header,
        encoding=spec.encoding,
        decimal=spec.decimal,
        day_first=spec.day_first,
        transpose=spec.transpose,
        baseline_event=spec.baseline_event,
        outcome_event=spec.outcome_event,
        missing=tuple(
            (None if column == "*" else column, str(cell))
            for column, cells in spec.missing.items()
            for cell in cells
        ),
        derive=tuple(spec.derive.items()),
        categorical=tuple(spec.categorical),
        where=spec.where,
    )


def _named_in_sql(spec: Dataset) -> list[str]:
    """Return the columns that `derive` makes or reads."""
    if not spec.derive:
        return []
    from bench.data.columns.expressions import names_in

    used = (names_in(sql, f"derive.{column}") for column, sql in spec.derive.items())
    return [*spec.derive, *(name for names in used for name in names)]


def _refuse_windows_across_groups(sheet: Sheet, spec: Dataset, column: str) -> None:
    """`derive` comes before the split, so a row's value may depend only on its own group."""
    from bench.data.columns.expressions import partitions_in

    key, group = f"derive.{column}", spec.group and sheet.match(spec.group)
    for names in partitions_in(spec.derive[column], key):
        if not group or group not in map(sheet.match, names):
            raise DataError(
                "a window (OVER) carries values between training and test rows, which leaks. "
                "Use one row's values, or set `group` and PARTITION BY that column. "
                "Scaling and imputing belong in [matrix], and picking rows in `where`.",
                key,
            )


def _choose_rows(sheet: Sheet, spec: Dataset) -> Iterator[Finding]:
    target = sheet.find(str(spec.target), "target")
    if spec.where is not None:
        inside = sheet.condition(spec.where, "where")
        refuse_doubts(sheet, sheet.doubts_behind(spec.where, "where"), ~inside.fill_null(False))
        if not inside.any():
            raise DataError("no row meets this condition. Check its values and units.", "where")
        sheet.keep_rows(inside.fill_null(False).to_numpy())
        gaps = inside.null_count()
        unknown = f" Of the others, {gaps:,} lack a value that it needs." if gaps else ""
        message = f"`where` keeps {len(sheet.row_ids):,} of {len(inside):,} rows.{unknown}"
        yield Finding("cohort", None, message)
    else:
        sheet.keep_rows(np.ones(len(sheet.row_ids), bool))
    refuse_doubts(sheet, sheet[target].doubts)  # Imputing the outcome would be making it up.
    known = sheet[target].values.is_not_null().to_numpy()
    if not known.any():
        raise DataError(f'"{target}" is empty in every row. Check `missing`.', "target")
    if not known.all():
        rows = sheet.lines[~known]
        sheet.keep_rows(known)
        message = f'Left out {counted(len(rows), "row")} with no "{target}", first row {rows[0]}.'
        yield Finding("no_outcome", target, message, casts_doubt=bool(known.mean() < 0.9))
    fault = sheet[target].fault
    if fault and target not in map(sheet.match, spec.categorical):
        raise fault


def _subgroups(sheet: Sheet, spec: Dataset) -> dict[str, Mask]:
    for name, sql in spec.subgroups.items():
        doubts = sheet.doubts_behind(sql, f"subgroups.{name}")
        refuse_doubts(sheet, [d for d in doubts if d.recoded or d.kind == "unreadable"])
    return {
        name: sheet.condition(sql, f"subgroups.{name}").fill_null(False).to_numpy()
        for name, sql in spec.subgroups.items()
    }


def _assemble(
    name: str, sheets: Sequence[Sheet], spec: Dataset, findings: list[Finding]
) -> tuple[Table, list[Floats]]:
    """The table without its values, which stay in columns until the checks are done."""
    main = sheets[0]
    named = {
        key: main.find(getattr(spec, key), key) for key in _ROLES if getattr(spec, key) is not None
    }
    target = named["target"]
    for key, column in named.items():
        if key != "target" and column == target:
            raise DataError(f'"{target}" is the target. Name another column.', key)
    outcomes = [sheet[sheet.find(target, "target")] for sheet in sheets]
    outcome = labels_of(*outcomes)
    stops.refuse_outcome_codes(main, target, {main.find(kept, "keep") for kept in spec.keep})
    labelled = dict(main.describe(target).value_labels)
    classes, labels = order_classes(outcome, target, spec.positive, labelled)
    groups = roles.read_groups(sheets, named["group"]) if "group" in named else None
    folds = roles.read_folds(sheets, named["fold_column"]) if "fold_column" in named else None
    sites = roles.read_sites(sheets, named["site"]) if "site" in named else None
    times = roles.read_times(sheets, named["time"]) if "time" in named else None
    choice = choose_features(main, spec, {c: key for key, c in named.items()}, labels, groups)
    if choice.people is not None:
        groups = roles.alone_if_unknown(choice.people, sheets)
    table = Table(
        name=name,
        features=tuple(choice.features),
        values=np.empty((0, 0)),
        target=target,
        outcome=Classes(labels, classes),
        row_ids=np.concatenate([sheet.row_ids for sheet in sheets]),
        declared_groups=groups,
        folds=folds,
        sites=sites,
        times=times,
        external=np.arange(len(labels)) >= len(main.row_ids) if spec.external else None,
        findings=(*findings, *cell_findings(target, outcomes), *choice.findings),
        left_out=choice.left_out,
    )
    return table, choice.columns
