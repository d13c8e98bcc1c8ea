"""Load a suite's data set as a Table: read it, choose its rows and features, and check them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from bench.arrays import Floats, digest
from bench.data import builtin, roles
from bench.data.checks import stops
from bench.data.checks.codes import codes_in
from bench.data.checks.findings import check_table
from bench.data.checks.grouping import drop_copies, group_rows
from bench.data.cohort import choose_rows, derive_columns, subgroups_of
from bench.data.columns.coding import cell_findings, labels_of, side_by_side
from bench.data.columns.new_data import derive_needed, external_features
from bench.data.columns.reader import Roles
from bench.data.columns.sheet import Sheet
from bench.data.errors import Absent, DataError
from bench.data.feature_checks import FeatureChecks
from bench.data.features import choose_features
from bench.data.files import openml, sources
from bench.data.files.cells import Cells
from bench.data.files.formats import read_cells
from bench.data.level_labels import level_labels
from bench.data.outcome import describe_outcome, read_outcome
from bench.data.published import build_as_published
from bench.data.scores import read_only_by_scores, with_scores
from bench.data.spelling import match_name
from bench.data.table import Reading, Table
from bench.data.time_to_event import rare_statuses
from bench.errors import SuiteError, combined
from bench.suite.dataset import LAST_COLUMN, Dataset
from bench.suite.schema import Suite

__all__ = ["Absent", "cells_of", "load_table", "reading_of", "source_of"]

_MAX_LATER_ERRORS = 9  # Each takes another reading of the file.
_ROLES = ("group", "site", "time", "fold_column", "follow_up", "weight", "target")
_READING_KEYS = {
    *("sheet", "header", "encoding", "decimal", "day_first", "transpose"),
    *("baseline_event", "outcome_event", "where"),
}


def load_table(suite: Suite, name: str) -> Table:
    """Load and check a data set. An error also lists those that would appear once it is fixed."""
    if isinstance(ready := suite.datasets[name].data, Table):  # As `bench validate` gives it.
        return ready
    try:
        return build_table(suite, name)
    except DataError as error:
        first = error.with_traceback(None)  # The traceback would keep the table in memory.
    errors = [_suite_error(suite, name, first, str(first))]
    for later in islice(_later_errors(suite, name, first), _MAX_LATER_ERRORS):
        errors.append(_suite_error(suite, name, later, f"once that is fixed, {later}"))
    raise combined(errors)


def _later_errors(suite: Suite, name: str, error: DataError) -> Iterator[DataError]:
    """Yield the further errors that appear when each error's first suggested fix is applied."""
    while error.fixes:
        spec, message = suite.datasets[name], error.message
        keys = {key: getattr(spec, key) for key in spec.model_fields_set}
        try:
            fixed = Dataset.model_validate(error.fixes[0].applied_to(keys))
            suite = suite.model_copy(update={"datasets": {**suite.datasets, name: fixed}})
            build_table(suite, name)
            return
        except DataError as later:
            error = later.with_traceback(None)
        except (ValidationError, Absent):  # The user meets these once the suite has been changed.
            return
        if error.message == message:
            return
        yield error


def _suite_error(suite: Suite, name: str, error: DataError, message: str) -> SuiteError:
    key = error.key or suite.datasets[name].source_key
    for column, model in with_scores(suite, name)[1].items():
        if key == f"derive.{column}" and suite.models[model].equation:
            return suite.error(f"models.{model}.equation", f'in "{name}", {message}')
    return suite.error(f"datasets.{name}.{key}", message)


def build_table(suite: Suite, name: str) -> Table:
    """Load and check a data set, and raise only the first `DataError`, with its suggested fixes."""
    spec, scores = with_scores(suite, name)
    source = source_of(suite, name)
    spec = _with_defaults_of_source(spec, source)
    build = partial(_build, suite, name, source, scores)
    return build_as_published(build, spec) if spec.keeps_all else build(spec)


def _with_defaults_of_source(spec: Dataset, source: Any) -> Dataset:
    """Fill in a target that the suite does not name, and the credit of a table from OpenML."""
    if spec.target == LAST_COLUMN:
        with _naming(source):
            *_, last = read_cells(source, reading_of(spec)).columns
        spec = spec.model_copy(update={"target": last})
    if spec.builtin and spec.target is None:
        positive = builtin.POSITIVE if spec.positive is None else spec.positive
        return spec.model_copy(update={"target": builtin.TARGET, "positive": positive})
    if spec.openml:
        facts = openml.read_facts(source)
        if not (target := spec.target or facts.target):
            raise DataError("OpenML names no single target for it. Name the column.", "target")
        return spec.model_copy(update={"target": target, "credit": spec.credit or facts.credit})
    return spec


def _build(suite: Suite, name: str, source: Any, scores: dict[str, str], spec: Dataset) -> Table:
    sha256 = sources.verify(source, spec.sha256) if isinstance(source, Path) and spec.sha256 else ""
    main = read_training_file(source, spec)
    _note_source(main, source, spec, sha256)
    only_scores = {*filter(None, map(main.match, read_only_by_scores(suite, scores)))}
    if spec.external:
        path = sources.local_file(suite, name, "external")
        table, columns = _with_external_file(name, main, path, spec, only_scores)
    else:
        table, columns = _assemble(name, [main], spec, only_scores)
    table = replace(
        table,
        scores=frozenset(filter(None, map(main.match, scores))) & {f.name for f in table.features},
    )
    if spec.duplicates == "drop":
        table, columns = drop_copies(table, columns)
    designs = {design.kind for design in suite.designs_of(name).values()}
    table = group_rows(table, columns, spec.duplicates, designs)
    features = zip(table.features, columns, strict=True)
    checked = [(feature, values) for feature, values in features if feature.name not in only_scores]
    found = check_table(table, checked, spec.site and main.find(spec.site, "site"))
    table = replace(table, findings=(*table.findings, *found), values=side_by_side(columns))
    return replace(
        table,
        source=main.participants.source,
        sha256=main.participants.sha256 or digest(table.values, table.outcome.y),
        credit=spec.credit or (spec.builtin and builtin.CREDIT),
    )


def read_training_file(source: Any, spec: Dataset) -> Sheet:
    """Return the cohort's rows of a file or a frame, with the derived columns."""
    with _naming(source):
        reading = reading_of(spec)
        sheet = Sheet(_cells(source, reading, spec), reading, _roles(spec))
    sheet.find_all(filter(None, dict(reading.missing)), "missing")
    derive_columns(sheet, spec)
    choose_rows(sheet, spec)
    describe_outcome(sheet, spec)
    if spec.time and sheet[time := sheet.find(spec.time, "time")].kind == "date":
        sheet.describe(time)
    return sheet


def _with_external_file(
    name: str, main: Sheet, path: Path, spec: Dataset, only_scores: set[str]
) -> tuple[Table, list[Floats]]:
    """Return the table and its columns, with the external file's rows last."""
    if spec.fold_column and match_name(spec.fold_column, spec.recode):
        raise DataError(
            f'"{spec.fold_column}" is not read in the external file, whose rows are in no fold. '
            "Remove it from `recode`.",
            "recode",
        )
    reading = main.described()
    with _naming(path, "external"):
        cells = _cells(path, reading, spec)
        other = Sheet(cells, reading, _roles(spec), main.descriptions, len(main.cells.lines))
        other.recode(spec.recode)
        derive_needed(other, None)
        choose_rows(other, spec)
    _note_source(other, path, spec)
    table, columns = _assemble(name, [main, other], spec, only_scores)
    with _naming(path, "external"):
        theirs = external_features(other, table.features)
        numbers = {f.name: v for f, v in zip(table.features, theirs, strict=True) if not f.levels}
        stops.refuse_codes(codes_in(numbers), main.sources, main.find_all(spec.keep, "keep"))
    found = (
        replace(each, message=f"External file: {each.message}")
        for each in other.findings
        if each.feature not in only_scores
    )
    external = np.arange(len(table.outcome)) >= len(main.row_ids)
    table = replace(table, external=external, findings=(*table.findings, *found))
    return table, [np.concatenate(parts) for parts in zip(columns, theirs, strict=True)]


def cells_of(suite: Suite, table: Table) -> Iterator[Cells]:
    """Read the cells of a loaded data set's file again, and then those of any external file."""
    spec = suite.datasets[table.name].model_copy(update={"target": table.target})
    yield _cells(source_of(suite, table.name), reading_of(spec), spec)
    if spec.external:
        yield _cells(sources.local_file(suite, table.name, "external"), table.reading, spec)


def _role_columns(spec: Dataset) -> dict[str, str]:
    return {key: column for key in _ROLES if (column := getattr(spec, key)) is not None}


def _roles(spec: Dataset) -> Roles:
    labels = [column for key, column in _role_columns(spec).items() if key not in spec.measured]
    return Roles(labels, spec.measured.values())


def _cells(source: Any, reading: Reading, spec: Dataset) -> Cells:
    targets = list(filter(None, [spec.target, spec.follow_up]))
    return read_cells(source, reading, _role_columns(spec).values(), targets)


def _note_source(sheet: Sheet, source: Any, spec: Dataset, sha256: str = "") -> None:
    if isinstance(source, Path):
        sha256 = sha256 or sources.sha256_of(source)
        sheet.participants = replace(sheet.participants, source=source.name, sha256=sha256)
    else:
        sheet.participants = replace(sheet.participants, source=spec.builtin or "frame")


def source_of(suite: Suite, name: str) -> Any:
    """Return a data set's training file, or its frame."""
    spec = suite.datasets[name]
    if spec.builtin is not None:
        return builtin.builtin_frame(spec.builtin)
    if spec.is_downloaded:
        return sources.downloaded_file(suite, name)
    return spec.data if spec.path is None else sources.local_file(suite, name, "path")


@contextmanager
def _naming(source: Any, key: str = "") -> Iterator[None]:
    """Put the file's name before any error, and attribute the error to `key` if one is given."""
    try:
        yield
    except DataError as error:
        file = f"{source.name}: " if isinstance(source, Path) else ""
        raise DataError(f"{file}{error.message}", key or error.key, *error.fixes) from None


def reading_of(spec: Dataset) -> Reading:
    """Return the settings by which a data set's own file is read."""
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


def _assemble(
    name: str, sheets: Sequence[Sheet], spec: Dataset, only_scores: set[str]
) -> tuple[Table, list[Floats]]:
    """Choose and check the features, and return the table and each feature's values.

    The table's own `values` stay empty, as the remaining checks work on separate columns.
    """
    main = sheets[0]
    named = {key: main.find(column, key) for key, column in _role_columns(spec).items()}
    for (key, column), (role, other) in combinations(named.items(), 2):
        if column == other and role in ("follow_up", "weight", "target"):
            raise DataError(
                f'"{column}" is the {role.replace("_", "-")}. Name another column.', key
            )
    target = named.pop("target")
    targets = [sheet[sheet.find(target, "target")] for sheet in sheets]
    outcome = read_outcome(sheets, spec)
    groups = roles.read_groups(sheets, named["group"]) if "group" in named else None
    folds = roles.read_folds(sheets, named["fold_column"]) if "fold_column" in named else None
    sites = roles.read_sites(sheets, named["site"]) if "site" in named else None
    times = roles.read_times(sheets, named["time"]) if "time" in named else None
    subgroups, of_levels = subgroups_of(sheets, spec), level_labels(sheets, spec)
    if "group" in named and named["group"] not in main.find_all(spec.keep, "keep"):
        stops.refuse_nested_clusters(main, named["group"], "weight" in named)
    chosen = choose_features(main, spec, named, groups, only_scores)
    checks = FeatureChecks(main, spec, named, outcome[: len(main.row_ids)], chosen, only_scores)
    if (patients := checks.run(groups)) is not None:
        groups = roles.alone_if_unknown(patients, sheets)
    table = Table(
        name=name,
        features=tuple(chosen.columns),
        values=np.empty((0, 0)),
        target=target,
        outcome=outcome,
        follow_up=named.get("follow_up"),
        weight=named.get("weight"),
        rare_statuses=rare_statuses(labels_of(*targets), groups) if spec.follow_up else (),
        labels=main.labels() | {main.find(n, "labels"): text for n, text in spec.labels.items()},
        level_labels=of_levels,
        participants=tuple(sheet.participants for sheet in sheets),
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
