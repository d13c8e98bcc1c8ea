"""Follow-up that does not count from entry: start–stop rows, delayed entry, and age as the scale.

Every model and metric takes a row for one patient, who is at risk from time 0.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bench.arrays import Floats, Ints, Mask
from bench.data.checks.copies import count_equal_rows
from bench.data.checks.follow_up import is_named_like_entry, is_named_like_follow_up
from bench.data.checks.screening import dense_ranks, screen, words_of
from bench.data.columns.sheet import Sheet
from bench.data.errors import DataError, quoted
from bench.data.fixes import Fix, Keys, also_where, sql_name, unused_name
from bench.suite.dataset import Dataset

_MIN_LINKED_ROWS = 10
_MAX_ROWS_A_PATIENT = 200  # On average.
_MIN_ENTRY_TIMES = 11  # A column with fewer values needs the name of an entry time.
_MIN_EXCESSES_BY_CHANCE = 12  # Seeing none then has a probability of 6 in a million.
_MAX_ROWS_PAIRED = 5_000
_ROWS_MATCHED = 50
_MIN_AGE_CORRELATION = 0.8
_MAX_COLUMNS_OFFERED = 3
_FROM_ENTRY = "Follow-up must count from entry, with one row for each patient."


@dataclass
class TimeScaleCheck:
    """Checks that follow-up times count from study entry, with one row for each patient."""

    sheet: Sheet
    spec: Dataset
    follow_up: str
    times: Floats
    is_censored: Mask
    _consecutive: dict[tuple[str, str], tuple[Ints, Ints]] = field(default_factory=dict)

    def run(self) -> None:
        """Raise an error unless follow-up counts from entry, with one row for each patient."""
        if self.follow_up in self._keep:
            return
        # An interval's length may have been derived from its start and its stop.
        sources = [
            name for name in self.sheet.sources.get(self.follow_up, ()) if self._is_time(name)
        ]
        pairs = [(start, stop) for start in sorted(sources) for stop in sorted(sources)]
        pairs += self._columns_that_differ_by_follow_up()
        for start, stop in [*((name, self.follow_up) for name in self._earlier), *pairs]:
            if start != stop and (patient := self._patient_column(start, stop)):
                raise self._start_stop_error(patient, start, stop)
        if entries := [name for name in self._earlier if self._is_entry(name)]:
            raise self._entry_error(entries)
        if self._is_far_from_zero and any(map(self._follows_age, self.sheet.names)):
            raise DataError(
                f'"{self.follow_up}" looks like an age. {_FROM_ENTRY} '
                "Subtract the age at entry from it, in the same unit, with `derive`.",
                "follow_up",
                Fix(
                    "keep_time_from_birth",
                    "If all were followed from birth",
                    {"keep": [self.follow_up]},
                ),
            )

    @cached_property
    def _keep(self) -> set[str]:
        return self.sheet.find_all(self.spec.keep, "keep")

    @cached_property
    def _dropped(self) -> set[str]:
        return self.sheet.find_all(self.spec.drop, "drop")

    @cached_property
    def _target(self) -> str:
        return self.sheet.find(str(self.spec.target), "target")

    @property
    def _is_far_from_zero(self) -> bool:
        return bool(self.times.min() > 0.1 * self.times.max())

    @cached_property
    def _earlier(self) -> list[str]:
        """Return the numeric columns that seldom exceed the follow-up, as a start time would."""
        used = {self.follow_up, self._target, *self.sheet.sources.get(self.follow_up, ())}
        return [
            name
            for name in self.sheet.names
            if name not in used
            and self.sheet[name].kind == "number"
            and (self._values(name) <= self.times).mean() >= 0.8
        ]

    def _columns_that_differ_by_follow_up(self) -> list[tuple[str, str]]:
        """Return the pairs of columns that may be the start and the stop of the follow-up."""
        rows = slice(_ROWS_MATCHED)
        numbers = [name for name in self.sheet.names if self.sheet[name].kind == "number"]
        firsts = {name: self._values(name)[rows].astype(float) for name in numbers}
        firsts = {name: own for name, own in firsts.items() if not np.isnan(own).any()}
        by_values = {own.round(4).tobytes(): name for name, own in firsts.items()}
        ends = {name: (own + self.times[rows]).round(4).tobytes() for name, own in firsts.items()}
        return [(start, by_values[end]) for start, end in ends.items() if end in by_values]

    def _follows_age(self, name: str) -> bool:
        """Return whether a column is an age that the follow-up is, or rises with in any unit."""
        if not _is_named_like_age(name) or self.sheet[name].kind != "number":
            return False
        known = ~np.isnan(ages := self._values(name))
        if name == self.follow_up or known.sum() < _MIN_LINKED_ROWS:
            return name == self.follow_up
        with np.errstate(invalid="ignore", divide="ignore"):
            return bool(np.corrcoef(ages[known], self.times[known])[0, 1] > _MIN_AGE_CORRELATION)

    def _is_time(self, name: str) -> bool:
        column = self.sheet[name]
        return column.kind in ("number", "date") and not column.error

    def _values(self, name: str) -> Floats:
        return self.sheet[name].numbers().to_numpy()

    @cached_property
    def _possible_patients(self) -> list[str]:
        """Return the columns whose values repeat as a patient's do, the likeliest first."""
        rows, found = len(self.times), []
        for name in self.sheet.names:
            column = self.sheet[name]
            if not column.values.has_nulls() and (column.kind == "text" or column.is_whole()):
                count = column.values.n_unique()
                if rows / _MAX_ROWS_A_PATIENT <= count <= rows - _MIN_LINKED_ROWS:
                    found.append((screen(name, column) != "patient", -count, name))
        return [name for *_, name in sorted(found)]

    def _patient_column(self, start: str, stop: str) -> str | None:
        """Return the patient identifier, if the rows are intervals from `start` to `stop`, or None.

        It is a column within each of whose values a row starts where the previous row stopped.
        """
        starts, stops = self._values(start), self._values(stop)
        # A start often reaches the stops of other rows, and seldom that of its own row.
        needed = _MIN_LINKED_ROWS / 2 + 5 * (starts >= stops).sum()
        if _excesses_by_chance(starts + 1e-6, stops) < needed:
            return None
        for name in self._possible_patients:
            earlier, later = self._consecutive_rows(name, stop)
            pauses = starts[later] - stops[earlier]
            # Some files start an interval on the day after the last one stopped.
            linked = max(np.isclose(pauses, days).mean() for days in (0, 1))
            if linked >= 0.5 and (pauses > -1e-6).mean() >= 0.95:
                return name
        return None

    def _consecutive_rows(self, patient: str, stop: str) -> tuple[Ints, Ints]:
        """Return each row that has a later one of the same patient, and the next such row."""
        if (patient, stop) not in self._consecutive:
            patients = dense_ranks(self.sheet[patient])
            order = np.lexsort((self._values(stop), patients))
            same = np.diff(patients[order]) == 0
            self._consecutive[patient, stop] = order[:-1][same], order[1:][same]
        return self._consecutive[patient, stop]

    def _start_stop_error(self, patient: str, start: str, stop: str) -> DataError:
        message = (
            f'the rows are intervals from "{start}" to "{stop}", several for each "{patient}". '
            f"{_FROM_ENTRY}"
        )
        if not self.is_censored[self._consecutive_rows(patient, stop)[0]].all():
            return DataError(
                f"{message} Some patients are followed beyond an event, so decide which event "
                "counts, such as the first, and save the file with one row for each patient.",
                "follow_up",
            )
        is_in_unit = stop == self.follow_up or (
            self.sheet[stop].kind == "number"
            and np.allclose(self._values(stop) - self._values(start), self.times)
        )
        if not is_in_unit or (self.spec.group and self.sheet.match(self.spec.group) != patient):
            return DataError(f"{message} Save the file in that form.", "follow_up")
        window, name = f"OVER (PARTITION BY {sql_name(patient)})", self._new_name("follow_up_time")
        first, last = f"min({sql_name(start)}) {window}", f"max({sql_name(stop)}) {window}"
        status = self._new_name("final_status")
        changes: Keys = {
            "group": patient,
            "derive": {
                name: f"{last} - {first}",
                status: f"arg_max({sql_name(self._target)}, {sql_name(stop)}) {window}",
            },
            "where": also_where(self.spec.where, f"{sql_name(start)} = {first}"),
            "target": status,
            "follow_up": name,
        }
        if self.follow_up not in {stop, *self.sheet.sources}:  # It is the first interval's length.
            changes["drop"] = [self.follow_up]
        comment = "Each patient's first interval gives the features, and the last one the outcome."
        fix = Fix("one_row_a_patient", "To predict from each patient's first row", changes, comment)
        return DataError(message, "follow_up", fix)

    def _new_name(self, name: str) -> str:
        return unused_name(name, self.sheet.names)

    def _is_entry(self, name: str) -> bool:
        """Return whether a column looks like a delayed entry time, such as the age at entry."""
        if name in self._keep:
            return False
        values = self._values(name)
        fits = (values > 0).any() and not (values > self.times).any()
        if fits and is_named_like_entry(name) and name not in self._dropped:
            return True
        if not _is_bounded_beyond_chance(values, self.times) or (values == self.times).mean() > 0.5:
            return False
        if _is_named_like_entry_or_age(name):
            return True
        if is_named_like_follow_up(name):
            return False
        # A time that often ends with the follow-up, as a hospital stay does, has its own check.
        is_copy = name in self._dropped or count_equal_rows(values, self.times)
        return self._is_far_from_zero or not is_copy

    def _entry_error(self, entries: list[str]) -> DataError:
        entries = [name for name in entries if is_named_like_entry(name)] or entries
        message = (
            f'{quoted(entries)} stays below "{self.follow_up}", so it looks like the time or the '
            f"age at which a patient entered the study. {_FROM_ENTRY}"
        )
        named = [name for name in entries if is_named_like_entry(name)]
        if named and (patient := self._identifier_with_several(named[0])):
            return DataError(
                f'{message} Here, one "{patient}" has rows that start at different times, as in a '
                "multi-state table. Save the file with one row for each patient.",
                "follow_up",
            )
        if any(self._continues_other_rows(name) for name in entries):
            return DataError(
                f"{message} Here, rows start where others stop, so they look like several "
                "intervals of one patient. Add a column that identifies the patients.",
                "follow_up",
            )
        fixes = [
            self._count_from(name, len(entries) == 1) for name in entries[:_MAX_COLUMNS_OFFERED]
        ]
        # Dropping an entry time would leave the follow-up on the wrong scale.
        unnamed = [name for name in entries if not _is_named_like_entry_or_age(name)]
        if unnamed := [name for name in unnamed if name not in self._dropped]:
            condition = "If it is the time of something that happened during follow-up"
            drop = Fix("drop_later_time", condition, {"drop": unnamed})
            fixes = [*fixes, drop] if self._is_far_from_zero else [drop, *fixes]
        condition = f'If "{self.follow_up}" does count from entry'
        fixes.append(Fix("keep_time_scale", condition, {"keep": [self.follow_up]}))
        return DataError(message, "follow_up", *fixes)

    def _identifier_with_several(self, entry: str) -> str | None:
        """Return a patient identifier whose rows do not all have the same entry time."""
        for name in self._possible_patients:
            earlier, later = self._consecutive_rows(name, self.follow_up)
            differs = np.abs(self._values(entry)[later] - self._values(entry)[earlier]) > 0
            if differs.any() and screen(name, self.sheet[name]) == "patient":
                return name
        return None

    def _is_plainly_entry(self, name: str) -> bool:
        is_named = _is_named_like_entry_or_age(name)
        return is_named and _is_bounded_beyond_chance(self._values(name), self.times)

    def _continues_other_rows(self, name: str) -> bool:
        """Return whether, without a patient column, the rows still look like start–stop rows."""
        starts = self._values(name)
        later, counts = np.unique_counts(starts[starts > np.nanmin(starts)])
        stops = np.sort(self.times[self.is_censored])
        matched = np.minimum(counts, stops.searchsorted(later, "right") - stops.searchsorted(later))
        many_start_first = counts.sum() <= 0.9 * len(starts)
        all_match = matched.sum() >= max(_MIN_LINKED_ROWS, 0.98 * counts.sum())
        return bool(many_start_first and all_match)

    def _count_from(self, entry: str, is_only_choice: bool) -> Fix:
        name = self._new_name("follow_up_time")
        derive = {name: f"{sql_name(self.follow_up)} - {sql_name(entry)}"}
        changes: Keys = {"derive": derive, "follow_up": name}
        if entry not in self._dropped:  # A source of the follow-up is no feature, but its copy is.
            copy = self._new_name(f"baseline_{entry}")
            derive[copy], changes["keep"] = sql_name(entry), [copy]
        is_safe = is_only_choice and self._is_plainly_entry(entry)
        comment = f'Follow-up counts from "{entry}".' if is_safe else ""
        return Fix("count_from_entry", f'If "{entry}" marks the entry', changes, comment)


def _is_named_like_age(name: str) -> bool:
    return any(word.startswith("age") and word != "agent" for word in words_of(name).split())


def _is_named_like_entry_or_age(name: str) -> bool:
    return is_named_like_entry(name) or _is_named_like_age(name)


def _excesses_by_chance(values: Floats, times: Floats) -> float:
    """Return how many values would exceed the time in their row, if the rows were shuffled."""
    sample = slice(None, None, 1 + len(times) // _MAX_ROWS_PAIRED)
    below = np.sort(times[sample]).searchsorted(np.nan_to_num(values[sample]))
    return float(below.mean() / len(below) * len(times))


def _is_bounded_beyond_chance(values: Floats, times: Floats) -> bool:
    """Return whether a column exceeds the follow-up time far less often than it would by chance."""
    needed = max(_MIN_EXCESSES_BY_CHANCE + 10 * (values > times).sum(), 0.02 * len(times))
    return (
        _excesses_by_chance(values, times) >= needed and len(np.unique(values)) >= _MIN_ENTRY_TIMES
    )
