"""Choose the columns that are features, and encode their values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.checks import duplicates, stops
from bench.data.checks.screening import (
    MAX_LEVELS,
    Exclusion,
    dense_ranks,
    may_name_patients,
    screen,
    stems_of,
)
from bench.data.columns.coding import by_first_row, cell_findings
from bench.data.columns.column import Column
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError
from bench.data.published import refuse_or_report
from bench.data.table import Feature, Finding
from bench.suite.dataset import Dataset

DROPPED = "dropped"
_REASONS: dict[Exclusion, str] = {
    "empty": "empty",
    "identifier": "an identifier",
    "patient": "an identifier",
    "date": "a date",
    "free_text": "free text",
    "many_categories": f"text with over {MAX_LEVELS} values",
    "other": "neither numbers nor text",
}
_ROLE_WORDS = {"fold_column": "fold", "follow_up": "follow-up"}


class IdCandidate(NamedTuple):
    """A column that may identify patients."""

    name: str
    values: Floats
    ordered: bool
    is_stem: bool = False  # The values are an identifier's, without its last number.


@dataclass
class ChosenFeatures:
    """The training file's features, and what the checks need to know of its other columns."""

    ruled_out: dict[str, str]  # The columns that the suite excludes, each with the reason.
    left_out: dict[str, str]  # The same, and those that screening excludes.
    columns: dict[Feature, Floats] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    # The numeric features, and the numeric columns that others are derived from.
    numbers: dict[str, Floats] = field(default_factory=dict)
    id_candidates: list[IdCandidate] = field(default_factory=list)


def choose_features(
    main: Sheet, spec: Dataset, roles: Mapping[str, str], groups: Ints | None, only_scores: set[str]
) -> ChosenFeatures:
    """Choose and encode the training file's features, leaving out IDs, dates and free text.

    `roles` maps keys such as "group" to their columns. The columns in `only_scores` are read only
    by existing risk scores, and so give no warnings.
    """
    keep, target = main.find_all(spec.keep, "keep"), main.find(str(spec.target), "target")
    categorical = main.find_all(spec.categorical, "categorical")
    ruled_out = _ruled_out(main, spec, target, roles, keep)
    chosen = ChosenFeatures(ruled_out, left_out=dict(ruled_out))
    sources = set().union(*main.sources.values()) - {target, *roles.values()} - categorical
    for name in main.names:
        column = main.take(name)
        if name in ruled_out or name == target:
            if name in sources and column.kind == "number":
                chosen.numbers[name] = column.numbers().to_numpy()
            is_dropped = ruled_out.get(name) == DROPPED  # It may be the patient all the same.
            if groups is None and is_dropped and may_name_patients(name, column):
                candidate = IdCandidate(name, dense_ranks(column), column.kind == "number")
                chosen.id_candidates.append(candidate)
            continue
        exclusion = screen(name, column)
        if exclusion in ("free_text", "many_categories") and name in categorical:
            exclusion = None
        is_kept = name in keep or (spec.keeps_all and column.kind == "number")
        if exclusion and (not is_kept or exclusion in ("empty", "other")):
            if exclusion == "patient" and (error := _error_unless_grouped(name, column, groups)):
                refuse_or_report(error, name, spec, chosen.findings)
            _leave_out(chosen, name, column, exclusion, groups)
            continue
        if exclusion in ("identifier", "patient"):
            chosen.findings.append(kept_identifier(name))
        by_file = name in main.cells.categorical and name not in main.sources
        is_category = name in categorical or by_file or (column.kind == "text" and not column.error)
        feature, values = main.encode(name, column, is_category)
        chosen.columns[feature] = values
        if not is_category and column.kind != "date":
            chosen.numbers[name] = values
        if name in only_scores:
            continue
        chosen.findings += cell_findings(name, column)
        if groups is None and may_name_patients(name, column):
            chosen.id_candidates.append(IdCandidate(name, values, column.kind == "number"))
    return chosen


def kept_identifier(name: str) -> Finding:
    message = f'"{name}" looks like an identifier, and is a feature because of `keep`.'
    return Finding("identifier", name, message, casts_doubt=True)


def _ruled_out(
    main: Sheet, spec: Dataset, target: str, roles: Mapping[str, str], keep: set[str]
) -> dict[str, str]:
    """Return the columns that the suite's keys exclude from the features, each with the reason."""
    outcome = {target, *([roles["follow_up"]] if "follow_up" in roles else [])}
    behind = set().union(*(main.sources.get(name, ()) for name in outcome)) - outcome
    reasons = {main.find(name, "drop"): DROPPED for name in spec.drop}
    reasons |= dict.fromkeys(sorted(behind), "the target is derived from it")
    reasons |= {name: f"the {_ROLE_WORDS.get(key, key)} column" for key, name in roles.items()}
    reasons |= dict.fromkeys(main.pairs, "split into two numbers")
    reasons.pop(target, None)  # In `keep`, it says that all of its classes are real.
    for name, sources in main.sources.items():
        if name != target and name not in keep and sources & (outcome | behind):
            reasons.setdefault(name, "derived from the target or its sources")
    return reasons


def _leave_out(
    chosen: ChosenFeatures, name: str, column: Column, exclusion: Exclusion, groups: Ints | None
) -> None:
    """Record why a column is not a feature, and keep it as a possible patient identifier."""
    chosen.left_out[name] = _REASONS[exclusion]
    kind = "identifier" if exclusion == "patient" else exclusion
    advice = "" if exclusion in ("empty", "other") else " `keep` makes it a feature."
    chosen.findings.append(
        Finding(kind, name, f'"{name}" is left out: it is {_REASONS[exclusion]}.{advice}')
    )
    if groups is None and column.kind == "text":
        is_unique = column.values.n_unique() == len(column.values)
        codes = dense_ranks(stems_of(column) if is_unique else column)
        is_stem = is_unique and exclusion == "identifier"
        chosen.id_candidates.append(IdCandidate(name, codes, False, is_stem))


def _error_unless_grouped(name: str, column: Column, groups: Ints | None) -> DataError | None:
    present = ~np.isnan(codes := dense_ranks(column))
    patients = by_first_row(codes[present].astype(np.int64))
    if groups is None or duplicates.straddling(patients, groups[: len(present)][present]):
        return stops.repeated_patients(name, codes, is_ungrouped=groups is None)
    return None
