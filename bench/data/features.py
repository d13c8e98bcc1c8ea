"""Which columns are features, and their values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.checks import duplicates, stops
from bench.data.checks.codes import codes_in
from bench.data.checks.copies import copies_of_follow_up, copies_of_target
from bench.data.checks.follow_up import follow_up_columns
from bench.data.checks.patients import Likeness
from bench.data.checks.screening import MOST_LEVELS, Exclusion, may_name_patients, screen, stems_of
from bench.data.columns.coding import by_first_row, cell_findings
from bench.data.columns.column import Column
from bench.data.columns.sheet import Sheet
from bench.data.faults import DataError
from bench.data.table import Feature, Finding
from bench.outcomes import Outcome
from bench.suite.dataset import Dataset

_REASONS: dict[Exclusion, str] = {
    "empty": "empty",
    "identifier": "an identifier",
    "patient": "an identifier",
    "date": "a date",
    "free_text": "free text",
    "many_categories": f"text with over {MOST_LEVELS} values",
    "other": "neither numbers nor text",
}
_ROLE_WORDS = {"fold_column": "fold", "follow_up": "follow-up"}


@dataclass
class ChosenFeatures:
    columns: dict[Feature, Floats] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    patients: Ints | None = None  # Groups that an identifier's stem shows.


class _IdCandidate(NamedTuple):
    """A column that may name patients."""

    name: str
    values: Floats
    ordered: bool
    is_stem: bool = False  # The values are an identifier's, without its last number.


def choose_features(
    main: Sheet,
    spec: Dataset,
    roles: Mapping[str, str],
    outcome: Outcome,
    groups: Ints | None,
    only_scores: set[str],
) -> ChosenFeatures:
    """Choose and check the features, by the training file alone.

    `roles` maps keys to columns. The columns in `only_scores` can stop the run, but have no say in
    the groups or the findings.
    """
    keep, target = main.find_all(spec.keep, "keep"), main.find(str(spec.target), "target")
    categorical = main.find_all(spec.categorical, "categorical")
    ruled_out = _ruled_out(main, spec, target, roles, keep)
    chosen = ChosenFeatures(left_out=dict(ruled_out))
    sources = set().union(*main.sources.values()) - {target, *roles.values()} - categorical
    numbers: dict[str, Floats] = {}  # Of features, and of the columns that others are derived from.
    candidates: list[_IdCandidate] = []
    for name in main.names:
        column = main.take(name)
        if name in ruled_out or name == target:
            if name in sources and column.kind == "number":
                numbers[name] = column.numbers().to_numpy()
            dropped = ruled_out.get(name) == "dropped"  # It may be the patient all the same.
            if groups is None and dropped and may_name_patients(name, column):
                candidates.append(_IdCandidate(name, _codes(column), column.kind == "number"))
            continue
        exclusion = screen(name, column)
        if exclusion in ("free_text", "many_categories") and name in categorical:
            exclusion = None
        if exclusion and (name not in keep or exclusion in ("empty", "other")):
            _leave_out(chosen, name, column, exclusion, groups)
            if groups is None and column.kind == "text":
                is_stem = column.values.n_unique() == len(outcome)
                codes = _codes(stems_of(column) if is_stem else column)
                candidates.append(
                    _IdCandidate(name, codes, False, is_stem and exclusion == "identifier")
                )
            continue
        if exclusion in ("identifier", "patient"):
            chosen.findings.append(_kept_identifier(name))
        by_file = name in main.cells.categorical and name not in main.sources
        is_category = name in categorical or by_file or (column.kind == "text" and not column.fault)
        feature, values = main.encode(name, column, is_category)
        chosen.columns[feature] = values
        if not is_category and column.kind != "date":
            numbers[name] = values
        if name in only_scores:
            continue
        chosen.findings += cell_findings(name, column)
        if groups is None and may_name_patients(name, column):
            candidates.append(_IdCandidate(name, values, column.kind == "number"))
    free = {name: numbers[name] for name in numbers if name not in ruled_out and name not in keep}
    stops.refuse_sampling_weights(free, "weight" in roles)
    observed = outcome.row_columns()
    if "follow_up" in roles:
        stops.refuse_late_entry(free, roles["follow_up"], observed["follow_up"])
    if outcome.strata.any():  # Without events, no follow-up ends with one.
        chosen.findings += _follow_up(main, chosen, numbers, target, roles, outcome, keep)
    # In `keep`, the follow-up is no feature either: that says that its values are real.
    _refuse_codes(main, spec, numbers, ruled_out, keep - {roles.get("follow_up")})
    if not chosen.columns:
        raise DataError(
            "no column is left as a feature. Check `drop`, or name some in `keep`.", "keep"
        )
    scores = {each: values for each, values in chosen.columns.items() if each.name in only_scores}
    features = {each: values for each, values in chosen.columns.items() if each not in scores}
    columns = list(features.values())
    if candidates and columns:
        measured = [numbers[feature.name] for feature in features if feature.name in numbers]
        _find_patients(chosen, candidates, Likeness(columns, measured, outcome.groupings[0]), keep)
    if (truth := observed.get("actual_value")) is not None:
        stops.refuse_censored_times(target, () if target in keep else chosen.columns)
        chosen.findings += stops.copied_target(copies_of_target(chosen.columns, truth), keep)
    patients = chosen.patients if groups is None else groups[: len(outcome)]
    if patients is None and columns and duplicates.count_repeats(columns):
        patients = duplicates.without_common_profiles(duplicates.identical_sets(columns))
    told = {finding.feature for finding in chosen.findings if finding.kind == "leak"}
    found = [*stops.target_leakage(features, outcome, patients, keep)] if features else []
    if scores:  # A score is meant to predict well, so only one that is the outcome is reported.
        about_scores = stops.target_leakage(scores, outcome, patients, keep)
        found += [finding for finding in about_scores if finding.kind == "leak"]
    chosen.findings += [finding for finding in found if finding.feature not in told]
    return chosen


def _follow_up(
    main: Sheet,
    chosen: ChosenFeatures,
    numbers: Mapping[str, Floats],
    target: str,
    roles: Mapping[str, str],
    outcome: Outcome,
    keep: set[str],
) -> Iterator[Finding]:
    """Judge the features that are named like follow-up, copy it, or are derived from such."""
    found = follow_up_columns(numbers, {target, *main.sources.get(target, ())}, outcome)
    later = [*found, *(s for name in found if name not in keep for s in found[name].statuses)]
    signs = dict.fromkeys(later, "")
    best = max((each.fit for each in found.values()), default=0)
    own = [name for name, each in found.items() if each.fit == best > 0]
    if name := roles.get("follow_up"):
        sources = main.sources.get(name, ())  # A single one is the follow-up in another unit.
        behind = [numbers[n] for n in sources if n in numbers and len(sources) == 1]
        signs |= copies_of_follow_up(chosen.columns, outcome, behind)
    derived = [n for n, used in main.sources.items() if n != target and (used - keep) & {*signs}]
    signs |= {n: "" for n in derived if n not in signs}
    signs = {n: sign for n, sign in signs.items() if n not in chosen.left_out}
    return stops.follow_up(signs, [] if name else [n for n in own if n in signs], keep)


def _ruled_out(
    main: Sheet, spec: Dataset, target: str, roles: Mapping[str, str], keep: set[str]
) -> dict[str, str]:
    outcome = {target, *([roles["follow_up"]] if "follow_up" in roles else [])}
    behind = set().union(*(main.sources.get(name, ()) for name in outcome)) - outcome
    reasons = {main.find(name, "drop"): "dropped" for name in spec.drop}
    reasons |= dict.fromkeys(sorted(behind), "the target is derived from it")
    reasons |= {name: f"the {_ROLE_WORDS.get(key, key)} column" for key, name in roles.items()}
    reasons |= dict.fromkeys(main.pairs, "split into two numbers")
    reasons.pop(target, None)  # In `keep`, it says that all of its classes are real.
    for name, sources in main.sources.items():
        if name != target and name not in keep and sources & (outcome | behind):
            reasons.setdefault(name, "derived from the target or its sources")
    return reasons


def _refuse_codes(
    main: Sheet,
    spec: Dataset,
    numbers: dict[str, Floats],
    ruled_out: dict[str, str],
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
    chosen: ChosenFeatures, name: str, column: Column, exclusion: Exclusion, groups: Ints | None
) -> None:
    if exclusion == "patient":
        _refuse_unless_grouped(name, column, groups)
    chosen.left_out[name] = _REASONS[exclusion]
    kind = "identifier" if exclusion == "patient" else exclusion
    cure = "" if exclusion in ("empty", "other") else " `keep` makes it a feature."
    chosen.findings.append(
        Finding(kind, name, f'"{name}" is left out: it is {_REASONS[exclusion]}.{cure}')
    )


def _codes(column: Column) -> Floats:
    return column.values.rank("dense").cast(float).to_numpy()


def _kept_identifier(name: str) -> Finding:
    message = f'"{name}" looks like an identifier, and is a feature because of `keep`.'
    return Finding("identifier", name, message, casts_doubt=True)


def _find_patients(
    chosen: ChosenFeatures, candidates: Sequence[_IdCandidate], likeness: Likeness, keep: set[str]
) -> None:
    """Judge the likeliest column alone, as a patient's age or height repeats as well."""
    scores = [likeness.of(each.values, each.ordered, each.is_stem) for each in candidates]
    if not any(scores):
        return
    name, values, _, is_stem = candidates[int(np.argmax(scores))]
    if name in keep:
        if (finding := _kept_identifier(name)) not in chosen.findings:
            chosen.findings.append(finding)
    elif is_stem:
        chosen.patients = by_first_row(values.astype(np.int64))
        message = (
            f'Without its last number, "{name}" names {chosen.patients.max() + 1:,} people, whose '
            f'rows are alike. They stay in one fold. Set `group`, or drop "{name}", '
            "to split otherwise."
        )
        chosen.findings.append(Finding("group", name, message))
    elif chosen.left_out.get(name) != "dropped":
        raise stops.repeated_patients(name, values, curable=True)


def _refuse_unless_grouped(name: str, column: Column, groups: Ints | None) -> None:
    present = ~np.isnan(codes := _codes(column))
    patients = by_first_row(codes[present].astype(np.int64))
    if groups is None or duplicates.straddling(patients, groups[: len(present)][present]):
        raise stops.repeated_patients(name, codes, curable=groups is None)
