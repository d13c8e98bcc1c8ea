"""Run the checks on features that can stop a run, in the order in which a user should fix them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.checks import duplicates, leaks, stops
from bench.data.checks.codes import codes_in
from bench.data.checks.copies import copies_of_follow_up, copies_of_target
from bench.data.checks.follow_up import follow_up_columns, is_endpoint_status
from bench.data.checks.near_copies import NearCopySearch
from bench.data.checks.patients import Likeness
from bench.data.columns.coding import by_first_row
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError
from bench.data.features import DROPPED, ChosenFeatures, IdCandidate, kept_identifier
from bench.data.published import refuse_or_report
from bench.data.table import Feature, Finding
from bench.outcomes import Outcome
from bench.suite.dataset import Dataset


@dataclass
class FeatureChecks:
    """Checks the training file's features for leaks, missing-value codes and repeated patients.

    Warnings are added to `chosen.findings`.
    """

    sheet: Sheet
    spec: Dataset
    roles: Mapping[str, str]  # Keys such as "group", and their columns.
    outcome: Outcome
    chosen: ChosenFeatures
    only_scores: set[str]  # These columns can stop the run, but change no group and no finding.

    def run(self, groups: Ints | None) -> Ints | None:
        """Run the checks, and raise a `DataError` at the first that fails.

        `groups` has each row's declared group. If IDs such as S01_1 and S01_2 show that rows belong
        to one patient, each row's patient is returned, and otherwise None.
        """
        chosen, excluded = self.chosen, self.chosen.ruled_out.keys() | self._keep
        numbers = {name: values for name, values in chosen.numbers.items() if name not in excluded}
        stops.refuse_sampling_weights(numbers, "weight" in self.roles)
        if self.outcome.strata.any():  # Without events, no follow-up ends with one.
            self._check_follow_up()
        self._check_codes()
        if not chosen.columns:
            message = "no column is left as a feature. Check `drop` and the columns left out."
            raise DataError(message, "keep")
        patients = self._find_patients()
        self._check_leaks(patients if groups is None else groups[: len(self.outcome)])
        return patients

    @cached_property
    def _keep(self) -> set[str]:
        return self.sheet.find_all(self.spec.keep, "keep")

    @cached_property
    def _target(self) -> str:
        return self.sheet.find(str(self.spec.target), "target")

    @cached_property
    def _features(self) -> dict[Feature, Floats]:
        """Return the features that trained models read."""
        columns = self.chosen.columns
        return {each: columns[each] for each in columns if each.name not in self.only_scores}

    @cached_property
    def _near_copies(self) -> Ints | None:
        if self.spec.duplicates == "independent":
            return None
        return NearCopySearch.of(self._features, self.outcome).sets()

    def _check_follow_up(self) -> None:
        """Check the features that are named like follow-up, copy it, or are derived from such."""
        chosen, sources, keep = self.chosen, self.sheet.sources, self._keep
        categories = {each.name: values for each, values in chosen.columns.items() if each.levels}
        outcome_names = {self._target, *sources.get(self._target, ())}
        found = follow_up_columns(chosen.numbers, categories, outcome_names, self.outcome)
        statuses = [each for name in found if name not in keep for each in found[name].statuses]
        statuses += [each.name for each in chosen.columns if is_endpoint_status(each)]
        evidence = dict.fromkeys([*found, *statuses], "")
        best = max((each.fit for each in found.values()), default=0)
        own = [name for name, each in found.items() if each.fit == best > 0]
        if follow_up := self.roles.get("follow_up"):
            own, used = [], sources.get(follow_up, ())
            # A single source is the follow-up in another unit.
            behind = [chosen.numbers[n] for n in used if n in chosen.numbers and len(used) == 1]
            evidence |= copies_of_follow_up(chosen.columns, self.outcome, behind)
        flagged = evidence.keys() - keep
        for name, used in sources.items():
            if name != self._target and flagged.intersection(used):
                evidence.setdefault(name, "")
        evidence = {name: each for name, each in evidence.items() if name not in chosen.left_out}
        chosen.findings += leaks.follow_up(evidence, own, keep)

    def _check_codes(self) -> None:
        codes, ruled_out = codes_in(self.chosen.numbers), self.chosen.ruled_out
        # Listing the follow-up or group column in `keep` confirms it, but does not make it a
        # feature.
        keep = self._keep - {self.roles.get("follow_up"), self.roles.get("group")}
        for name in sorted(keep & ruled_out.keys() - codes.keys()):  # With codes, they are real.
            raise DataError(
                f'"{name}" cannot be a feature ({ruled_out[name]}). Remove it from `keep`.', "keep"
            )
        # A code that `derive` names is dealt with there, unless its column is a feature too.
        sql = " ".join(self.spec.derive.values())
        in_sql = set(map(float, re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?", sql)))
        dealt_with = {name for name in codes.keys() & ruled_out if in_sql >= set(codes[name])}
        stops.refuse_codes(codes, self.sheet.sources, keep | dealt_with)

    def _find_patients(self) -> Ints | None:
        """Raise an error for an undeclared patient identifier that repeats.

        If the rows have IDs such as S01_1 and S01_2, return each row's patient instead.
        """
        candidate = self._likeliest_identifier(None)
        # Near copies share their measurements, which then look like identifiers.
        if candidate and self._near_copies is not None and not candidate.is_stem:
            candidate = self._likeliest_identifier(self._near_copies)
        if candidate is None:
            return None
        name, findings = candidate.name, self.chosen.findings
        if name in self._keep:
            if (finding := kept_identifier(name)) not in findings:
                findings.append(finding)
        elif candidate.is_stem:
            patients = by_first_row(candidate.values.astype(np.int64))
            message = (
                f'Without its last number, "{name}" names {patients.max() + 1:,} people, whose '
                f'rows are alike. They stay in one fold. Set `group`, or drop "{name}", '
                "to split otherwise."
            )
            findings.append(Finding("group", name, message))
            return patients
        elif self.chosen.left_out.get(name) != DROPPED:
            error = stops.repeated_patients(name, candidate.values, is_ungrouped=True)
            if name not in self.chosen.left_out:
                raise error
            refuse_or_report(error, name, self.spec, findings)
        return None

    def _likeliest_identifier(self, copies: Ints | None) -> IdCandidate | None:
        """Return the column that most looks like a patient identifier, or None if none does.

        Only one is returned, because a patient's age or height repeats as well.
        """
        candidates, numbers = self.chosen.id_candidates, self.chosen.numbers
        if not candidates or not self._features:
            return None
        measured = [numbers[each.name] for each in self._features if each.name in numbers]
        likeness = Likeness([*self._features.values()], measured, self.outcome.groupings[0], copies)
        scores = [likeness.of(each.values, each.ordered, each.is_stem) for each in candidates]
        return candidates[int(np.argmax(scores))] if any(scores) else None

    def _check_leaks(self, patients: Ints | None) -> None:
        chosen, keep, outcome = self.chosen, self._keep, self.outcome
        if (truth := outcome.row_columns().get("actual_value")) is not None:
            if self._target not in keep:
                categories = (each.name for each in chosen.columns if each.kind != "number")
                stops.refuse_censored_times(self._target, categories)
            chosen.findings += leaks.copied_target(copies_of_target(chosen.columns, truth), keep)
        columns = list(self._features.values())
        if patients is None and columns and duplicates.count_repeats(columns):
            patients = duplicates.without_common_profiles(duplicates.identical_sets(columns))
        judged = leaks.judge_features(self._features, outcome, patients)
        # A value that only a patient's near copies share seems to decide the outcome.
        is_suspect = any(each.nearly_decides for each in judged.values())
        if is_suspect and (copies := self._near_copies) is not None:
            patients = copies if patients is None else duplicates.components(patients, copies)
            judged = leaks.judge_features(self._features, outcome, patients)
        found = list(leaks.target_leakage(judged, outcome, keep))

        # A score is meant to predict well, so only one that gives away the outcome is reported.
        scores = {each: v for each, v in chosen.columns.items() if each not in self._features}
        judged = leaks.judge_features(scores, outcome, patients)
        judged = {name: each for name, each in judged.items() if each.leaks}
        found += leaks.target_leakage(judged, outcome, keep)
        if truth is None:
            found += leaks.filled_after_event(self._features, outcome, patients, keep)
        for finding in found:  # One finding about a leak is enough for a column.
            if not any(f.kind == "leak" and f.feature == finding.feature for f in chosen.findings):
                chosen.findings.append(finding)
