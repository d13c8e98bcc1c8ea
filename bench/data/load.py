"""A suite's data set to a Table: read, derive, choose rows, choose features, check, group."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.arrays import Floats, digest
from bench.data import builtin, roles
from bench.data.checks import stops
from bench.data.checks.codes import codes_in
from bench.data.checks.findings import check_table
from bench.data.checks.grouping import drop_copies, group_rows
from bench.data.cohort import choose_rows, derive_columns, subgroups_of
from bench.data.columns.coding import cell_findings, labels_of, levels_of, side_by_side
from bench.data.columns.conform import derive_needed
from bench.data.columns.external import external_features
from bench.data.columns.later_sheet import LaterSheet
from bench.data.columns.sheet import Sheet
from bench.data.faults import Absent, DataError
from bench.data.features import choose_features
from bench.data.files import sources
from bench.data.files.formats import read_cells
from bench.data.scores import with_scores
from bench.data.spelling import match_name
from bench.data.table import Reading, Table
from bench.data.target import to_classes
from bench.suite.dataset import Dataset
from bench.suite.schema import Suite

__all__ = ["Absent", "load_table"]

_ROLES = ("group", "site", "time", "fold_column", "target")
_READING_KEYS = {
    *("sheet", "header", "encoding", "decimal", "day_first", "transpose"),
    *("baseline_event", "outcome_event", "where"),
}


def load_table(suite: Suite, name: str) -> Table:
    try:
        return build_table(suite, name)
    except DataError as error:
        key = error.key or suite.datasets[name].source_key
        for column, model in with_scores(suite, name)[1].items():
            if key == f"derive.{column}" and suite.models[model].equation:
                raise suite.error(f"models.{model}.equation", f'in "{name}", {error}') from None
        raise suite.error(f"datasets.{name}.{key}", str(error)) from None


def build_table(suite: Suite, name: str) -> Table:
    """Load a table as `load_table` does, but raise a DataError, which may carry its cure."""
    spec, scores = with_scores(suite, name)
    if spec.builtin and spec.target is None:
        positive = builtin.POSITIVE if spec.positive is None else spec.positive
        spec = spec.model_copy(update={"target": builtin.TARGET, "positive": positive})
    source = _source(suite, name)
    sha256 = sources.verify(source, spec.sha256) if isinstance(source, Path) and spec.sha256 else ""
    main = _read_training_file(source, spec)
    if spec.external:
        path = sources.local_file(suite, name, "external")
        table, columns = _with_external_file(name, main, path, spec)
    else:
        table, columns = _assemble(name, [main], spec)
    table = replace(
        table,
        scores=frozenset(filter(None, map(main.match, scores))) & {f.name for f in table.features},
    )
    if spec.duplicates == "drop":
        table, columns = drop_copies(table, columns)
    designs = {design.kind for design in suite.designs_of(name).values()}
    table = group_rows(table, columns, spec.duplicates, designs)
    found = check_table(table, columns, spec.site and main.find(spec.site, "site"))
    table = replace(table, findings=(*table.findings, *found), values=side_by_side(columns))
    if isinstance(source, Path):
        return replace(table, source=source.name, sha256=sha256 or sources.sha256_of(source))
    sha256 = digest(table.values, table.outcome.y)
    return replace(table, source=spec.builtin or "frame", sha256=sha256)


def _read_training_file(source: Any, spec: Dataset) -> Sheet:
    labels = _role_columns(spec).values()
    with _naming(source):
        reading = _reading(spec)
        sheet = Sheet(read_cells(source, reading, labels, spec.target), reading, labels)
    sheet.find_all(filter(None, dict(reading.missing)), "missing")
    derive_columns(sheet, spec)
    choose_rows(sheet, spec)
    target = sheet.find(str(spec.target), "target")
    sheet.describe(target, levels=levels_of(sheet[target]), span=None)
    if spec.time and sheet[time := sheet.find(spec.time, "time")].kind == "date":
        sheet.describe(time)
    return sheet


def _with_external_file(
    name: str, main: Sheet, path: Path, spec: Dataset
) -> tuple[Table, list[Floats]]:
    """Return the table and its columns, with the external file's rows last."""
    if spec.fold_column and match_name(spec.fold_column, spec.recode):
        raise DataError(
            f'"{spec.fold_column}" is not read in the external file, whose rows are in no fold. '
            "Remove it from `recode`.",
            "recode",
        )
    labels, reading = _role_columns(spec).values(), main.described()
    with _naming(path, "external"):
        cells = read_cells(path, reading, labels, spec.target)
        other = LaterSheet(
            cells, reading, main.descriptions, spec.recode, labels, len(main.cells.lines)
        )
        derive_needed(other, None)
        choose_rows(other, spec)
    table, columns = _assemble(name, [main, other], spec)
    with _naming(path, "external"):
        theirs = external_features(other, table.features)
        numbers = {f.name: v for f, v in zip(table.features, theirs, strict=True) if not f.levels}
        stops.refuse_codes(codes_in(numbers), main.sources, main.find_all(spec.keep, "keep"))
    found = (replace(each, message=f"External file: {each.message}") for each in other.findings)
    external = np.arange(len(table.outcome)) >= len(main.row_ids)
    table = replace(table, external=external, findings=(*table.findings, *found))
    return table, [np.concatenate(parts) for parts in zip(columns, theirs, strict=True)]


def _role_columns(spec: Dataset) -> dict[str, str]:
    return {key: column for key in _ROLES if (column := getattr(spec, key)) is not None}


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
        cure = () if key else (error.cure, error.why)
        raise DataError(f"{file}{error}", key or error.key, *cure) from None


def _reading(spec: Dataset) -> Reading:
    return Reading(
        **spec.model_dump(include=_READING_KEYS),
        missing=tuple(
            (None if column == "*" else column, str(cell))
            for column, cells in spec.missing.items()
            for cell in cells
        ),
        derive=tuple(spec.derive.items()),
        categorical=tuple(spec.categorical),
    )


def _assemble(name: str, sheets: Sequence[Sheet], spec: Dataset) -> tuple[Table, list[Floats]]:
    """Return the table without its values, which stay in columns until the checks are done."""
    main = sheets[0]
    named = {key: main.find(column, key) for key, column in _role_columns(spec).items()}
    target = named.pop("target")
    for key, column in named.items():
        if column == target:
            raise DataError(f'"{target}" is the target. Name another column.', key)
    targets = [sheet[sheet.find(target, "target")] for sheet in sheets]
    stops.refuse_outcome_codes(main, target, main.find_all(spec.keep, "keep"))
    value_labels = dict(main.describe(target).value_labels)
    outcome = to_classes(labels_of(*targets), target, spec.positive, value_labels)
    groups = roles.read_groups(sheets, named["group"]) if "group" in named else None
    folds = roles.read_folds(sheets, named["fold_column"]) if "fold_column" in named else None
    sites = roles.read_sites(sheets, named["site"]) if "site" in named else None
    times = roles.read_times(sheets, named["time"]) if "time" in named else None
    subgroups = subgroups_of(sheets, spec)
    chosen = choose_features(main, spec, named, outcome[: len(main.row_ids)], groups)
    if chosen.patients is not None:
        groups = roles.alone_if_unknown(chosen.patients, sheets)
    table = Table(
        name=name,
        features=tuple(chosen.columns),
        values=np.empty((0, 0)),
        target=target,
        outcome=outcome,
        row_ids=np.concatenate([sheet.row_ids for sheet in sheets]),
        declared_groups=groups,
        folds=folds,
        sites=sites,
        times=times,
        subgroups=subgroups,
        findings=(*main.findings, *cell_findings(target, *targets), *chosen.findings),
        left_out=chosen.left_out,
        reading=main.described(),
    )
    return table, list(chosen.columns.values())
