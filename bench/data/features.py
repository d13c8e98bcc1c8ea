"""Which columns are features, and their values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.checks import stops
from bench.data.checks.codes import codes_in
from bench.data.checks.duplicates import straddling
from bench.data.checks.follow_up import follow_up_columns
from bench.data.checks.patients import Likeness
from bench.data.checks.screening import MOST_LEVELS, Verdict, may_name_patients, screen, stems_of
from bench.data.columns.coding import by_first_row, labels_of
from bench.data.columns.column import Column
from bench.data.columns.sheet import Sheet
from bench.data.columns.values import cell_findings, encode
from bench.data.faults import DataError
from bench.data.table import Feature, Finding
from bench.suite.dataset import Dataset

_REASONS: dict[Verdict, str] = {
    "empty": "empty",
    "identifier": "an identifier",
    "patient": "an identifier",
    "date": "a date",
    "free_text": "free text",
    "many_categories": f"text with over {MOST_LEVELS} values",
    "other": "neither numbers nor text",
}


@dataclass
class Choice:
    features: list[Feature] = field(default_factory=list)
    columns: list[Floats] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    people: Ints | None = None  # Groups that an identifier's stem shows.


class _Suspect(NamedTuple):
    """A column that may name patients."""

    name: str
    values: Floats
    ordered: bool
    is_stem: bool = False  # The values are an identifier's, without its last number.


def choose_features(
    main: Sheet,
    spec: Dataset,
    roles: Mapping[str, str],
    labels: Ints,
    groups: Ints | None,
) -> Choice:
    """Only the main file's rows are judged. `roles` maps columns to the keys that name them."""
    labels = labels[: len(main.row_ids)]
    keep = {main.find(name, "keep") for name in spec.keep}
    categorical = {main.find(name, "categorical") for name in spec.categorical}
    target = next(name for name, key in roles.items() if key == "target")
    ruled_out = _ruled_out(main, spec, roles, keep)
    choice = Choice(left_out=dict(ruled_out))
    sources = set().union(*main.sources.values())
    numbers: dict[str, Floats] = {}  # Of features, and of the columns that others are derived from.
    suspects: list[_Suspect] = []
    for name in main.names:
        column = main[name]
        main.release(name)
        if name in ruled_out or name == target:
            if name in sources - roles.keys() - categorical and column.kind == "number":
                numbers[name] = column.numbers().to_numpy()
            dropped = ruled_out.get(name) == "dropped"  # It may be the patient all the same.
            if groups is None and dropped and may_name_patients(name, column):
                suspects.append(_Suspect(name, _codes(column), column.kind == "number"))
            continue
        verdict = screen(name, column)
        if verdict in ("free_text", "many_categories") and name in categorical:
            verdict = None
        if verdict and (name not in keep or verdict in ("empty", "other")):
            _leave_out(choice, name, column, verdict, groups)
            if groups is None and column.kind == "text":
                is_stem = column.values.n_unique() == len(labels)
                codes = _codes(stems_of(column) if is_stem else column)
                suspects.append(_Suspect(name, codes, False, is_stem and verdict == "identifier"))
            continue
        if verdict in ("identifier", "patient"):
            choice.findings.append(_kept_identifier(name))
        by_file = name in main.cells.categorical and name not in main.sources
        is_category = name in categorical or by_file or (column.kind == "text" and not column.fault)
        feature, values = encode(name, column, is_category)
        main.describe_feature(feature, values)
        choice.features.append(feature)
        choice.columns.append(values)
        choice.findings += cell_findings(name, [column])
        if not is_category and column.kind != "date":
            numbers[name] = values
        if groups is None and may_name_patients(name, column):
            suspects.append(_Suspect(name, values, column.kind == "number"))
    _refuse_codes(main, spec, numbers, ruled_out, keep)
    if not choice.features:
        raise DataError(
            "no column is left as a feature. Check `drop`, or name some in `keep`.", "keep"
        )
    features = dict(zip(choice.features, choice.columns, strict=True))
    if suspects:
        measured = [values for name, values in numbers.items() if name not in ruled_out]
        _find_patients(choice, suspects, Likeness(choice.columns, measured, labels), keep)
    later = list(follow_up_columns(numbers, {target, *main.sources.get(target, ())}, labels))
    later += [n for n, used in main.sources.items() if n != target and (used - keep) & {*later}]
    choice.findings += stops.follow_up([n for n in later if n not in choice.left_out], keep)
    people = choice.people if groups is None else groups[: len(labels)]
    choice.findings += stops.giveaways(features, labels, people, keep)
    return choice


def _ruled_out(
    main: Sheet, spec: Dataset, roles: Mapping[str, str], keep: set[str]
) -> dict[str, str]:
    target = next(name for name, key in roles.items() if key == "target")
    behind = main.sources.get(target, set()) - {target}
    reasons = {main.find(name, "drop"): "dropped" for name in spec.drop}
    reasons |= dict.fromkeys(sorted(behind), "the target is derived from it")
    reasons |= {name: f"the {key.removesuffix('_column')} column" for name, key in roles.items()}
    del reasons[target]  # In `keep`, it says that all of its classes are real.
    for name, sources in main.sources.items():
        if name != target and name not in keep and sources & {target, *behind}:
            reasons.setdefault(name, "derived from the target or its sources")
    return reasons


def _refuse_codes(
    main: Sheet,
    spec: Dataset,
    numbers: Mapping[str, Floats],
    ruled_out: Mapping[str, str],
    keep: set[str],
) -> None:
    codes = codes_in(numbers)
    for name in sorted(keep & ruled_out.keys() - codes.keys()):  # With codes, it calls them real.
        raise DataError(
            f'"{name}" cannot be a feature ({ruled_out[name]}). Remove it from `keep`.', "keep"
        )
    # A code that `derive` names is dealt with there, unless its column is a feature too.
    in_sql = re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?", " ".join(spec.derive.values()))
    dealt_with = {n for n in codes.keys() & ruled_out if {*map(float, in_sql)} >= {*codes[n]}}
    stops.refuse_codes(codes, main.sources, keep | dealt_with)


def _leave_out(
    choice: Choice, name: str, column: Column, verdict: Verdict, groups: Ints | None
) -> None:
    if verdict == "patient":
        _refuse_unless_grouped(name, column, groups)
    choice.left_out[name] = _REASONS[verdict]
    kind = "identifier" if verdict == "patient" else verdict
    cure = "" if verdict in ("empty", "other") else " `keep` makes it a feature."
    choice.findings.append(
        Finding(kind, name, f'"{name}" is left out: it is {_REASONS[verdict]}.{cure}')
    )


def _codes(column: Column) -> Floats:
    return column.values.rank("dense").cast(float).to_numpy()


def _kept_identifier(name: str) -> Finding:
    message = f'"{name}" looks like an identifier, and is a feature because of `keep`.'
    return Finding("identifier", name, message, casts_doubt=True)


def _find_patients(
    choice: Choice, suspects: Sequence[_Suspect], likeness: Likeness, keep: set[str]
) -> None:
    """Only the likeliest column counts: a patient's age or height repeats as well."""
    scores = [likeness.of(each.values, each.ordered, each.is_stem) for each in suspects]
    if not any(scores):
        return
    name, values, _, is_stem = suspects[int(np.argmax(scores))]
    if name in keep:
        if (finding := _kept_identifier(name)) not in choice.findings:
            choice.findings.append(finding)
    elif is_stem:
        choice.people = by_first_row(values.astype(np.int64))
        message = (
            f'Without its last number, "{name}" names {choice.people.max() + 1:,} people, whose '
            f'rows are alike. They stay in one fold. Set `group`, or drop "{name}", '
            "to split otherwise."
        )
        choice.findings.append(Finding("group", name, message))
    elif choice.left_out.get(name) != "dropped":
        raise stops.repeated_patients(name, values, curable=True)


def _refuse_unless_grouped(name: str, column: Column, groups: Ints | None) -> None:
    present = column.values.is_not_null().to_numpy()
    people = labels_of(column.rows(present))
    if groups is None or straddling(people.codes, groups[: len(present)][present]):
        raise stops.repeated_patients(name, _codes(column), curable=groups is None)
