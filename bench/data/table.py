"""The typed table: all that the rest of the harness knows of a data set."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from bench.arrays import Floats, Ints, Mask, digest
from bench.outcomes import Outcome
from bench.sample_size import SampleSize


@dataclass(frozen=True)
class Feature:
    name: str
    # "binary" is a number with two values, such as 1/2. It keeps its values.
    kind: Literal["number", "binary", "category"]
    # A category's values in the table are positions in this tuple.
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Finding:
    kind: str
    feature: str | None
    message: str
    # True when a reader of the results should be told: it is among the report's Limitations.
    casts_doubt: bool = False


Kind = Literal["number", "flag", "text", "date", "other"]
Stage = Literal["file", "derived", "cohort"]


@dataclass(frozen=True)
class Description:
    """How a column of the training file was read. The same column of any other file follows it."""

    name: str
    kind: Kind
    # A column is described as the file has it, or as `derive` makes it. One that SQL uses before
    # the cohort is chosen is described again for the cohort, whose rows may have other categories.
    stage: Stage = "file"
    label: str | None = None  # The variable label of an SPSS, Stata or SAS file.
    missing: tuple[str, ...] = ()
    value_labels: tuple[tuple[str, str], ...] = ()  # Pairs of a code and its label.
    levels: tuple[str, ...] = ()  # The categories. None are listed where any value is allowed.
    span: tuple[float, float] | None = None  # The lowest and the highest number.
    unit: str | None = None
    decimal: str | None = None  # The decimal mark, or both marks if the column mixes them.
    day_first: bool | None = None
    time_zone: str | None = None  # Times that state a zone are read in this one. None is UTC.
    day_numbers: bool = False  # Whether the dates were a spreadsheet's day numbers.
    pair: bool = False  # Whether each cell holds two numbers, as 167/92 does.
    in_sql: bool = False  # Whether `derive` or `where` reads it at this stage.
    whole: bool = False  # Whether SQL gets it as integers.
    coded: bool = False  # Whether SQL may take its text, such as 007, for a number.


@dataclass(frozen=True)
class Reading:
    """The settings by which a data set's cells were read. New rows are read by the same."""

    sheet: str | int | None = None
    header: bool = True
    encoding: str | None = None
    # Pairs of a column (None for all columns) and a cell that stands for a missing value.
    missing: tuple[tuple[str | None, str], ...] = ()
    derive: tuple[tuple[str, str], ...] = ()  # Pairs of a column and its SQL, in order.
    categorical: tuple[str, ...] = ()
    decimal: str | None = None
    day_first: bool | None = None
    transpose: bool = False
    baseline_event: str | None = None
    outcome_event: str | None = None
    where: str | None = None
    # The training file's separator: "" if it was not a text file, and None if that is not known.
    separator: str | None = None
    columns: tuple[Description, ...] = ()  # Empty until the training file has been read.
    overridden: tuple[str, ...] = ()  # The settings that the user gave for this file of new data.

    @property
    def is_trained(self) -> bool:
        """Return whether these settings come from the training file, and so are for new data."""
        return bool(self.columns)

    def is_inherited(self, setting: str) -> bool:
        """Return whether new data takes this setting from the training file, not from the user."""
        return self.is_trained and setting not in self.overridden


@dataclass(frozen=True, eq=False)
class Labels:
    """A categorical column, such as each row's site. `codes` are positions in `names`."""

    codes: Ints
    names: tuple[str, ...]


@dataclass(frozen=True)
class Participants:
    """The participant flow of one file: its number of rows, and how many were left out and why."""

    in_file: int
    outside_cohort: int = 0
    no_outcome: int = 0
    duplicates: int = 0
    source: str = ""  # The file's name, without its folder.
    sha256: str | None = None  # None for a frame or a built-in table.


@dataclass(frozen=True, eq=False)
class Table:
    """A typed data set, with its rows in the file's order and an external file's rows last."""

    name: str
    features: tuple[Feature, ...]
    values: Floats  # Rows by features, C order. NaN is a missing value.
    target: str
    outcome: Outcome
    row_ids: Ints
    source: str = ""  # The training file's name, without its folder.
    sha256: str = ""  # Of that file. Without one, a digest of the values.
    credit: str | None = None
    follow_up: str | None = None  # The names of these two columns.
    weight: str | None = None
    rare_statuses: tuple[str, ...] = ()  # Event statuses too rare to be shown, for privacy.
    labels: dict[str, str] = field(default_factory=dict)  # By column: its meaning and unit.
    level_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # By column and value.
    participants: tuple[Participants, ...] = ()  # Of the training file, and of any external one.
    # Rows with the same number stay in one fold: declared groups, merged with duplicate rows.
    groups: Ints | None = None
    folds: Labels | None = None
    sites: Labels | None = None
    times: Ints | None = None  # Dense ranks: equal times have equal ranks.
    external: Mask | None = None
    subgroups: dict[str, Mask] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)  # Column to why it is no feature.
    # Set when the rows were resampled before the split, which leaks.
    leaky: bool = False
    synthetic: Mask | None = None
    declared_groups: Ints | None = None  # The `group` column alone, without identical rows.
    reading: Reading = Reading()
    scores: frozenset[str] = frozenset()  # The features that hold existing scores.
    sample_sizes: dict[str, SampleSize] = field(default_factory=dict)  # By model, once planned.

    def fingerprint(self, rows: Ints | slice = slice(None)) -> str:
        """Return a short hash of some rows that depends neither on their order nor on their file.

        It is of each column's sorted values, so it links no two values of a patient. Of a category
        it takes only the largest count, which is the same without the levels too rare to share.
        """
        outcome = self.outcome[rows]
        columns = [*outcome.y.reshape(len(outcome), -1).T]
        for feature, values in zip(self.features, self.values[rows].T, strict=True):
            known = values[~np.isnan(values)]
            if feature.name not in self.scores:
                largest = np.bincount(known.astype(int)).max(initial=0) if feature.levels else 0
                columns.append(np.array([largest]) if feature.levels else known)
        return digest(*(np.sort(each.astype(np.float32)) + 0 for each in columns))[:12]

    @property
    def development_patients(self) -> int:
        """Count the patients in the training file: its rows, or its groups if `group` is set."""
        patients = self.row_ids if self.declared_groups is None else self.declared_groups
        return len(np.unique(patients if self.external is None else patients[~self.external]))
