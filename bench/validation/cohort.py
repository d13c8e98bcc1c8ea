"""Reads a validation cohort: the model's predictors and outcome, and then its predictions."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints, digest
from bench.data import roles
from bench.data.checks import stops
from bench.data.checks.screening import dense_ranks, screen
from bench.data.cohort import choose_rows, subgroups_of
from bench.data.columns.coding import labels_of
from bench.data.columns.expressions import names_in
from bench.data.columns.new_data import derive_features, derive_needed, wanted_columns
from bench.data.columns.reader import Roles
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError, quoted
from bench.data.files.formats import read_cells
from bench.data.files.sources import sha256_of
from bench.data.for_model import ADD_COLUMNS, Unknown, sheet_for_model, take_predictors
from bench.data.load import reading_of
from bench.data.outcome import read_outcome
from bench.data.spelling import name_key, value_keys
from bench.data.table import Finding, Table
from bench.data.target import position_of, read_labels
from bench.data.time_to_event import rare_statuses
from bench.errors import counted
from bench.export.rival import Rival
from bench.outcomes import Classes, Outcome
from bench.privacy import MIN_PATIENTS
from bench.suite.dataset import Dataset

NAME = "cohort"  # Of the data set.
MAX_SUBGROUP_COLUMNS, MAX_SUBGROUP_LEVELS = 3, 4  # Of those that nobody named.
_FILE_SETTINGS = (
    "sheet", "header", "encoding", "decimal", "day_first", "transpose", "baseline_event",
    "outcome_event",
)  # fmt: skip
_ALLOW_MISSING = "With --allow-missing, it is missing in every row."
_SEX = re.compile("sex|gender|male|female", re.I)


@dataclass(frozen=True, eq=False)
class Cohort:
    """The patients on whom a model is validated, with its predictions for them."""

    spec: Dataset  # How they were read.
    table: Table  # Its features are the model's, and then the predictions.
    outputs: Floats  # All of the model's, as rows by outputs.
    unknown: dict[str, Unknown]  # By predictor.
    outside: dict[str, int]  # By predictor: the values outside the training range, used as given.


def read_cohort(rival: Rival, source: Any, spec: Dataset, allow_missing: bool) -> Cohort:
    """Read a file or a frame as the model's training file was read, or raise a `DataError`.

    Only the rows without an outcome, and those that `spec.where` excludes, are left out.
    """
    columns = rival.model.contents.columns
    sheet = _open(rival, source, spec)
    names = [feature.name for feature in columns.features]
    derive_features(sheet, names, allow_missing, columns.unused, f"{ADD_COLUMNS} {_ALLOW_MISSING}")
    spec = _with_columns_of_file(rival, sheet, spec)
    choose_rows(sheet, spec)
    target, outcome = sheet.find(str(spec.target), "target"), _outcome(rival, sheet, spec)
    groups = _groups(sheet, spec, names)
    _check_size(outcome, groups)
    rare = rare_statuses(labels_of(sheet[target]), groups) if spec.follow_up else ()
    subgroups = subgroups_of([sheet], spec)
    values, unknown = take_predictors(sheet, columns.features, columns.unused)
    is_file = isinstance(source, Path)
    name, sha256 = (source.name, sha256_of(source)) if is_file else ("frame", None)
    table = Table(
        name=NAME,
        features=columns.features,
        values=values,
        target=target,
        outcome=outcome,
        row_ids=sheet.row_ids,
        source=name,
        sha256=sha256 or digest(values, outcome.y),
        follow_up=spec.follow_up,
        weight=spec.weight,
        rare_statuses=rare,
        labels=spec.labels,
        level_labels=spec.level_labels,
        participants=(replace(sheet.participants, source=name, sha256=sha256),),
        groups=groups,
        declared_groups=groups,
        subgroups=subgroups,
        findings=tuple(sheet.findings),
        left_out={spec.group: "the group column"} if spec.group else {},
        reading=columns.reading,
    )
    outputs = rival.predict(values, sheet.lines)
    is_number = [not feature.levels for feature in columns.features]
    outside = (columns.outside(values) & is_number).sum(axis=0).tolist()
    counts = dict(zip(names, unknown, strict=True)), dict(zip(names, outside, strict=True))
    return Cohort(spec, rival.with_columns(table, outputs), outputs, *counts)


def _open(rival: Rival, source: Any, spec: Dataset) -> Sheet:
    columns = rival.model.contents.columns
    given = spec.model_dump(include={*_FILE_SETTINGS} & spec.model_fields_set)
    redefined = {*map(name_key, spec.derive)}
    derive = tuple(step for step in columns.reading.derive if name_key(step[0]) not in redefined)
    trained = replace(columns.reading, **given, overridden=tuple(given), derive=derive)
    targets = [*filter(None, (spec.target, spec.follow_up))]
    cells = read_cells(source, trained, wanted_columns(columns.features, trained), targets)
    labels = [
        name for name in (spec.target, spec.group) if name not in (None, *spec.measured.values())
    ]
    kinds = Roles([*filter(None, labels)], spec.measured.values())
    return sheet_for_model(cells, trained, reading_of(spec), spec.recode, kinds)


def _with_columns_of_file(rival: Rival, sheet: Sheet, spec: Dataset) -> Dataset:
    """Derive the outcome's columns, and add the model's other columns that this file has too."""
    lacking = derive_needed(sheet, [*filter(None, (spec.target, spec.follow_up))])
    for key, name in (("target", spec.target), ("follow_up", spec.follow_up)):
        if name and sheet.match(name) is None:
            sources = lacking.get(name_key(name))
            cause = f'"{name}" is derived from {quoted(sources)}, which' if sources else f'"{name}"'
            raise DataError(f"{cause} is not in the file. Name the column with `{key}`.", key)

    def has(names: Iterable[str]) -> bool:
        derive_needed(sheet, names := list(names))
        return all(map(sheet.match, names))

    has([*filter(None, (spec.weight, spec.group)), *names_in(spec.where or "true", "where")])
    changes: dict[str, Any] = {}
    inherited = dict(about.outcome) if (about := rival.model.about) else {}
    for key in ("weight", "group"):
        if (name := inherited.get(key)) and not getattr(spec, key):
            if has([name]):
                changes[key] = name
            elif key == "weight":
                message = f'There is no column "{name}", so all rows weigh the same.'
                sheet.findings.append(Finding("weight", None, message, casts_doubt=True))
    usable = {
        name: sql
        for name, sql in (spec.subgroups or inherited.get("subgroups") or {}).items()
        if has([name] if sql is None else names_in(sql, "subgroups"))
    }
    if "subgroups" not in spec.model_fields_set:
        changes["subgroups"] = usable or dict.fromkeys(_likely_subgroups(rival, sheet))
    return spec.model_copy(update=changes)


def _likely_subgroups(rival: Rival, sheet: Sheet) -> list[str]:
    """Return the file's column for sex, and the model's first predictors with few levels."""
    features = rival.model.contents.columns.features
    names = [*filter(_SEX.fullmatch, sheet.names)][:1]
    names += [f.name for f in features if f.kind != "number" and not _SEX.fullmatch(f.name)]
    few = (
        name
        for name in filter(None, map(sheet.match, names))
        if 1 < sheet[name].values.drop_nulls().n_unique() <= MAX_SUBGROUP_LEVELS
    )
    return [*few][:MAX_SUBGROUP_COLUMNS]


def _outcome(rival: Rival, sheet: Sheet, spec: Dataset) -> Outcome:
    """Read the outcome, with the model's own classes."""
    target, classes = sheet.find(str(spec.target), "target"), rival.model.contents.classes
    if spec.outcome_type is not Classes:
        if spec.censored:  # This cohort may lack one of the reasons for censoring.
            present = set(value_keys(labels_of(sheet[target]).names))
            found = [each for each in spec.censored if value_keys([each]).item() in present]
            is_described = any(each.name == spec.target for each in sheet.reading.columns)
            spec = spec.model_copy(update={"censored": found}) if is_described else spec
        return read_outcome([sheet], spec)
    if len(classes) == 2:
        return replace(read_outcome([sheet], spec), outputs=classes)
    labels, about = read_labels([sheet], spec, target), sheet.describe(target)
    places = np.array([position_of(name, classes, about, "target") for name in labels.names])
    weights = read_outcome([sheet], spec).weights if spec.weight else None
    return Classes(places[labels.codes], classes, weights)


def _groups(sheet: Sheet, spec: Dataset, predictors: list[str]) -> Ints | None:
    """Return each row's patient, or raise an error if an identifier repeats but is no `group`."""
    if spec.group:
        groups = roles.read_groups([sheet], sheet.find(spec.group, "group"))
        return None if groups.max() + 1 == len(groups) else groups
    known = {*map(sheet.match, [*predictors, *spec.keep, *spec.measured.values()])}
    for name in sheet.names:
        if name not in known and screen(name, sheet[name]) == "patient":
            error = stops.repeated_patients(name, dense_ranks(sheet[name]), True)
            cause = error.message.partition(". ")[0]
            message = f"{cause}. Rows of one patient are not independent evidence."
            group, _, keep = error.fixes
            raise DataError(message, "group", group, replace(keep, condition="If it does not"))
    return None


def _check_size(outcome: Outcome, groups: Ints | None) -> None:
    """Refuse a cohort so small that its scores would be useless, and could give a patient away."""
    patients = np.arange(len(outcome)) if groups is None else groups
    sizes: Mapping[str, int] = {"the cohort": len(np.unique(patients))}
    if outcome.capabilities.predicts_risk:
        names = map(outcome.stratum_name, (0, 1))
        each = (len(np.unique(patients[outcome.strata == k])) for k in (0, 1))
        sizes = dict(zip(names, each, strict=True))
    least = 2 * MIN_PATIENTS // len(sizes)
    for name, size in sizes.items():
        if size < least:
            raise DataError(
                f"{name} has only {counted(size, 'patient')}, and a validation needs {least}. "
                "With fewer, the scores say little and could identify a patient. Collect more."
            )
