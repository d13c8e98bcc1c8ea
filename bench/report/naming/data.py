"""The names of a data set's outcome, horizons, features, levels and subgroups."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from bench.privacy import WITHHELD
from bench.report.naming.grammar import in_sentence, name_and_unit, opening, words
from bench.report.naming.levels import as_band, is_band, is_grade
from bench.results.board import StoredBoard
from bench.results.characteristics import MISSING
from bench.results.data import read_features
from bench.results.naming import read_column_labels
from bench.results.runs import STATUSES, StoredDataset

UNKNOWN = ("unknown", "not known", "missing", "not recorded", "not reported")
_TIME_UNITS = {
    "hour": r"hours|hrs", "day": r"days", "week": r"weeks|wks", "month": r"months|mos",
    "year": r"years|yrs",
}  # fmt: skip
_IN_A_YEAR = {"day": (365.25, 365), "week": (52,), "month": (12,)}
_YES = re.compile(r"1|yes|y|true|t|positive|pos|present|checked|event", re.I)
_SIGN = re.compile(r"pos(itive)?|neg(ative)?", re.I)
_NO = re.compile(r"0|-1|no|n|false|f|negative|neg|absent|unchecked", re.I)
_NUMERAL = re.compile(r"[-+\d.]+|[IVX]+[A-Ca-c]?")
_CODE = re.compile(rf"{_NUMERAL.pattern}|\w{{1,2}}|[A-Z]\d+\w?")
# The name of a column that says nothing of what its values mean.
_GENERIC = re.compile(
    r"(.* )?(status|outcome|event|class|target|label|result|response|state|cause|cens|type|y)", re.I
)
_DIAGNOSIS = re.compile(r"(.* )?(disease|diagnosis|histology|subtype)", re.I)
_NOUNS = {
    "dead": "death", "died": "death", "deceased": "death", "relapsed": "relapse",
    "recurred": "recurrence", "progressed": "progression", "readmitted": "readmission",
    "malignant": "malignancy", "survived": "survival", "alive": "survival", "diabetic": "diabetes",
    "los": "length of stay",
}  # fmt: skip
_SEXES = {
    **dict.fromkeys(("f", "female", "w", "woman", "women"), ("female", "women")),
    **dict.fromkeys(("m", "male", "man", "men"), ("male", "men")),
}
_PEOPLE = re.compile(
    r"(.* )?(women|men|children|people|girls|boys|adults|infants|patients|participants|smokers"
    r"|males|females)( .*)?"
)


@dataclass(frozen=True)
class DataNames:
    """Names the things in one data set, by the suite's labels or else by the file's own words."""

    data: StoredDataset
    labels: Mapping[tuple[str, str | None], str]  # By column and level; None for the column's own.
    person: str = "patient"

    @property
    def outcome(self) -> str:
        """Name the event whose risk is predicted, or else the outcome's column."""
        if (event := self.data.event) is not None:
            return self.status(event)
        column = self.feature(self.data.target)
        if _GENERIC.fullmatch(column) and " " not in column:
            return "the outcome"
        return _NOUNS.get(column.lower(), column)

    @property
    def population(self) -> str:
        """Say who was studied, as in "adults with sepsis", or return "" if the suite does not."""
        return in_sentence(" ".join((self.data.population or "").split()).rstrip("."))

    @property
    def predicted(self) -> str:
        """Name what is predicted: "the 10-year risk of progression", or "length of stay"."""
        if not self.data.predicts_risk:
            return self.outcome
        if not self.data.has_horizon:
            return f"the risk of {self.outcome}"
        if self.time_unit:
            span = self.time(self.data.horizons[0]).removesuffix("s").replace(" ", "-")
            return f"the {span} risk of {self.outcome}"
        return f"the risk of {self.outcome}{self.within}"

    @property
    def lacks_labels(self) -> bool:
        """Return whether the outcome's name is a placeholder or very short, or lacks a unit."""
        is_labelled = any(column == self.data.target for column, _ in self.labels)
        is_vague = self.outcome.startswith("the ") or len(self.outcome) < 5
        return (is_vague and not is_labelled) or (self.data.has_horizon and not self.time_unit)

    @property
    def within(self) -> str:
        """Return words such as " within 10 years", or "" if there is no horizon."""
        if not self.data.has_horizon:
            return ""
        return f" {'within' if self.time_unit else 'by'} {self.time(self.data.horizons[0])}"

    @property
    def time_unit(self) -> str:
        """Return the follow-up's unit, such as "month", or "" if its name states none."""
        name = f"{words(self.data.follow_up_column or '')} {self.data.follow_up_name}".lower()
        found = [u for u, any in _TIME_UNITS.items() if re.search(f"(?<![a-z])({any})\\b", name)]
        return found[0] if len(found) == 1 else ""

    @property
    def time_origin(self) -> str:
        """Return when follow-up starts, if its label says so, as "Time since surgery" does."""
        name = name_and_unit(self.data.follow_up_label or "")[0]
        found = re.fullmatch(r".* (?:since|after|from) (.+?)(?: to .*)?", name)
        return found[1] if found else ""

    def time(self, value: float) -> str:
        """Write a time of follow-up, in years if it is a whole number of them."""
        if not (unit := self.time_unit):
            return f"time {value:,g}"
        for length in _IN_A_YEAR.get(unit, ()):
            years = round(value / length)
            if years and abs(value - years * length) <= (0.75 if unit == "day" else 0):
                value, unit = years, "year"
                break
        return f"{value:,g} {unit}{'' if value == 1 else 's'}"

    def duration(self, value: float) -> str:
        """Write a measured time, in years if the horizon is."""
        unit = self.time_unit
        if unit in _IN_A_YEAR and "year" in self.time(self.data.horizons[0]):
            value, unit = value / _IN_A_YEAR[unit][0], "year"
        return f"{value:,.{1 if value < 100 else 0}f} {unit or 'time unit'}s"

    def status(self, level: str) -> str:
        """Name a class or a status of the outcome as a noun, such as "progression"."""
        data, column = self.data, self.feature(self.data.target)
        said = self._said(data.target, level)
        if self._has_own_name(data.target, level):
            return in_sentence(said)
        if level.startswith(WITHHELD[:-1]):  # Too few patients have it for it to be named.
            return "a rare event"
        if " or " in level:
            return self._merged(level)
        name = words(re.sub(r"^\d+:\s*", "", said))
        is_generic = bool(_GENERIC.fullmatch(column))
        if not (_CODE.fullmatch(name) or _YES.fullmatch(name) or _NO.fullmatch(name)):
            name = _NOUNS.get(name.lower(), name)
            is_alone = is_generic or data.has_horizon or not data.predicts_risk
            return name if is_alone or name in _NOUNS.values() else _joined(name, column)
        if level != data.event:
            return f"{column} {said}"
        if is_generic:
            return "the event" if data.has_horizon else "the outcome"
        is_present = _YES.fullmatch(said) or (data.has_horizon and not data.has_competing_events)
        return _NOUNS.get(column, column) if is_present else f"{column} {said}"

    def merged_statuses(self, level: str) -> list[str]:
        """Name each of the statuses that were merged into one."""
        return list(dict.fromkeys(map(self.status, level.split(" or "))))

    def _competes(self, level: str) -> bool:
        others = {part for each in self.data.classes[:2] for part in each.split(" or ")}
        return self.data.has_competing_events and not others & {*level.split(" or ")}

    def _merged(self, level: str) -> str:
        """Name several statuses as one. Three or more competing events are not listed."""
        parts = self.merged_statuses(level)
        if len(parts) < 3 or not self._competes(level):
            return " or ".join(parts)
        if not all(part.startswith("death") for part in parts):
            return "any other event"
        return "death from any other cause" if self.outcome.startswith("death") else "death"

    def stratum(self, level: str) -> str:
        """Return the heading for those with one outcome, such as "Stroke" or "No stroke"."""
        data = self.data
        if data.predicts_values:
            return opening(level)
        said, is_other = self._said(data.target, level), level != data.event
        if data.predicts_risk and is_other and not self._has_own_name(data.target, level):
            is_coded = _CODE.fullmatch(said) or _NO.fullmatch(said) or _YES.fullmatch(said)
            if is_coded and data.has_horizon:
                return opening(STATUSES[0 if level == data.classes[0] else 2])
            if is_coded:
                return f"No {self.outcome.removeprefix('the ')}"
            if " or " not in level or not self._competes(level):
                return opening(words(said))
        return opening(self.status(level).removeprefix("the "))

    def feature(self, column: str) -> str:
        """Name a column inside a sentence, without its unit."""
        label = self.labels.get((column, None))
        name = name_and_unit(label or column)[0]
        return in_sentence(name) if label else words(name)

    def unit(self, column: str) -> str:
        return name_and_unit(self.labels.get((column, None), column))[1]

    def heading(self, column: str) -> str:
        """Name a column in a table or on an axis, with its unit."""
        return opening(self.labels.get((column, None)) or words(column))

    def level(self, column: str, level: str) -> str:
        """Name a level under its column's name in a table, as in "Female"."""
        sex = self._sex(column, level)
        default = sex[0] if sex else re.sub("(?<=[A-Za-z])_(?=[A-Za-z])", " ", as_band(level))
        return opening(self.labels.get((column, level)) or default)

    def having(self, column: str, level: str) -> str:
        """Name a level as a characteristic: "male sex", "stage III" or "diabetes"."""
        name, label = self.feature(column), self.labels.get((column, level))
        if sex := self.sex(column, level):
            return f"{sex} {name}"
        if (label or level).lower() in UNKNOWN:
            return f"unknown {name}"
        if label and self._has_own_name(column, level):
            return in_sentence(label)
        level = label or level
        if _SIGN.fullmatch(level):
            return f"{level.lower()} {name}"
        if _YES.fullmatch(level) and self._is_flag(column):
            return name
        if _NO.fullmatch(level) and self._is_flag(column):
            return f"no {name}"
        if is_band(level):
            return f"{name} {as_band(level)} {self.unit(column)}".strip()
        return f"{name} {level}" if _CODE.fullmatch(level) else _joined(words(level), name)

    def subgroup(self, name: str, column: str | None) -> str:
        """Name a subgroup's members, to follow "in": "women", or "patients with diabetes".

        `name` is the stored one, and `column` is the one of which it is a level, if it is one.
        """
        if column is None:
            name = words(name)
            return name if _PEOPLE.fullmatch(name) else f"the {name} subgroup"
        level = name.removeprefix(f"{column} = ")
        if level == name:  # It is numbered, as its levels are people's names.
            return words(name)
        label = in_sentence(self.labels.get((column, level), ""))
        if _PEOPLE.fullmatch(label):
            return label
        if sex := self._sex(column, label or level):
            return sex[1]
        having = (
            f"unknown {self.feature(column)}" if level == MISSING else self.having(column, level)
        )
        return f"{self.person}s with {having}".replace(" with no ", " without ", 1)

    def implies_reference(self, column: str, level: str) -> bool:
        """Return whether a level needs no other to be compared with, as "male sex" does not."""
        said = self._said(column, level)
        is_yes = _YES.fullmatch(level) or _YES.fullmatch(said)
        is_present = is_yes and self.having(column, level) == self.feature(column)
        is_sign = _SIGN.fullmatch(level) or _SIGN.fullmatch(said)
        return bool(self.sex(column, level) or is_present or is_sign)

    def sex(self, column: str, level: str) -> str:
        """Return "female" or "male" if that is what a level means, or else ""."""
        said = self._said(column, level)
        return (self._sex(column, said) or self._sex(column, level) or [""])[0]

    def _said(self, column: str, level: str) -> str:
        """Return a level's label, or else the level itself."""
        return self.labels.get((column, level), level)

    def _has_own_name(self, column: str, level: str) -> bool:
        """Return whether a level has a label that says enough alone, unlike "yes" or "high"."""
        if not (label := self.labels.get((column, level))):
            return False
        is_answer = any(pattern.fullmatch(label) for pattern in (_YES, _NO, _SIGN, _NUMERAL))
        return not (is_answer or is_band(label) or is_grade(label))

    def _sex(self, column: str, level: str) -> tuple[str, str] | None:
        is_sex = re.search(r"\b(sex|gender)\b", self.feature(column), re.I)
        return _SEXES.get(level.lower()) if is_sex else None

    def _is_flag(self, column: str) -> bool:
        """Return whether a column's 1 or "yes" means that something is present."""
        scales = r"\b(sex|gender|grade|stage|class|group|type|score|level|status|ECOG|race|arm)\b"
        return not re.search(scales, self.feature(column), re.I)


def _joined(level: str, column: str) -> str:
    """Join a level to its column's name, as in "rural residence", unless one repeats the other."""
    if level.startswith("no "):
        return f"no {_joined(level[3:], column)}"
    if level == "".join(word[0] for word in re.findall(r"\w+", column)).upper():
        return column
    if column.lower() in level.lower() or (level.isupper() and _DIAGNOSIS.fullmatch(column)):
        return level
    return column if column.lower().startswith(level.lower()) else f"{level} {column}"


def data_names(board: StoredBoard) -> DataNames:
    """Return the names of a board's data set. Features that would share a name keep their own."""
    data, features = board.data, read_features(board)
    labels = read_column_labels(board)
    labels |= {(each.feature, None): each.label for each in features if each.label}
    if data.target_label:
        labels[data.target, None] = data.target_label
    names = DataNames(data, labels, board.person)
    headings = {each.feature: names.heading(each.feature) for each in features}
    uses = Counter(headings.values())
    labels |= {(column, None): column for column, text in headings.items() if uses[text] > 1}
    return names
