"""The `[datasets.NAME]` section."""

import io
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from bench.outcomes import Classes, Continuous, Outcome, TimeToEvent
from bench.suite.base import OneOrMore, Section

Cell = str | int | float | bool
SOURCES = ("path", "url", "openml", "builtin", "data")
EVERY_COLUMN = "*"  # In `keep`.
LAST_COLUMN = "(the last column)"  # What `target = -1` is stored as.
MINORITY = "minority"  # As `positive`.
MAX_HORIZONS = 10
_KEYS_OF_OUTCOME: dict[type[Outcome], tuple[str, set[str]]] = {
    Classes: ("classes", {"positive", "expected_auc", "resample_before_split"}),
    TimeToEvent: ("a time to event", {"follow_up", "horizon", "positive", "censored"}),
    Continuous: ("a continuous outcome", {"outcome"}),
}


class Dataset(Section):
    """Where a data set comes from, how it is read, and which column has which role."""

    path: str | None = None
    url: str | None = None
    sha256: str | None = Field(None, pattern="^[0-9a-fA-F]{64}$")
    file: str | None = None
    openml: int | None = Field(None, ge=1)
    builtin: str | None = None
    data: Any = None  # A polars or pandas frame, from the Python API.
    optional: bool = False
    same_as: str | None = None  # Another data set, whose keys the loader has already copied.
    credit: str | None = None
    population: str | None = None  # Who the rows are, as in "adults with sepsis".

    sheet: str | int | None = None
    header: bool = True
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    transpose: bool = False
    baseline_event: str | None = None
    outcome_event: str | None = None

    target: str | None = None
    positive: Cell | None = None
    follow_up: str | None = None
    horizon: OneOrMore[Annotated[float, Field(gt=0, allow_inf_nan=False)]] = []
    censored: OneOrMore[Cell] | None = None
    outcome: Literal["continuous"] | None = None
    weight: str | None = None
    labels: dict[str, str] = {}
    level_labels: dict[str, dict[str, str]] = {}  # By column, and then by value.
    missing: dict[str, OneOrMore[Cell]] = {}  # By column; "*" stands for all columns.
    recode: dict[str, dict[str, Cell]] = {}  # By column: the external file's values to the main's.
    derive: dict[str, str] = {}
    where: str | None = None
    drop: OneOrMore[str] = []
    keep: OneOrMore[str] = []
    categorical: OneOrMore[str] = []

    group: str | None = None
    fold_column: str | None = None
    site: str | None = None
    time: str | None = None
    external: str | None = None
    duplicates: Literal["auto", "together", "independent", "drop"] = "auto"
    subgroups: dict[str, str | None] = {}  # Each condition, or None for a column's levels.
    expected_auc: float | None = Field(None, ge=0.501, le=0.999)

    resample_before_split: str | None = None
    keep_integers: bool = False

    @property
    def source_key(self) -> str:
        """Return the key that gives the data, such as "path"."""
        return next(key for key in SOURCES if getattr(self, key) is not None)

    @property
    def is_downloaded(self) -> bool:
        return self.source_key in ("url", "openml")

    @property
    def keeps_all(self) -> bool:
        """Return whether the table is taken as it is, so that no data check stops the run."""
        return EVERY_COLUMN in self.keep

    @property
    def outcome_type(self) -> type[Outcome]:
        return Continuous if self.outcome else Classes if self.follow_up is None else TimeToEvent

    @property
    def measured(self) -> dict[str, str]:
        """Return the columns that must hold numbers, by the suite's key that names each.

        They are the follow-up, the weight and a continuous target, where the data set has them.
        """
        keys = ["follow_up", "weight", *(["target"] if self.outcome else [])]
        return {key: column for key in keys if (column := getattr(self, key)) is not None}

    @field_validator("target", mode="before")
    @classmethod
    def _by_position(cls, target: Any) -> Any:
        return LAST_COLUMN if target == -1 else target

    @field_validator("outcome", mode="before")
    @classmethod
    def _is_continuous(cls, outcome: Any) -> Any:
        if outcome not in (None, "continuous"):
            raise ValueError(
                'it can only be "continuous". Classes need no such key, and a time to event '
                'is declared by "follow_up" and "horizon"'
            )
        return outcome

    @field_validator("horizon")
    @classmethod
    def _are_distinct(cls, horizons: list[float]) -> list[float]:
        if len({f"{horizon:.12g}" for horizon in horizons}) < len(horizons):
            raise ValueError("it has a time twice. Give each once")
        if len(horizons) > MAX_HORIZONS:
            raise ValueError(
                f"it has {len(horizons):,} times, over the limit of {MAX_HORIZONS}. Give fewer"
            )
        return horizons

    @field_validator("missing", mode="before")
    @classmethod
    def _by_column(cls, missing: Any) -> Any:
        return missing if isinstance(missing, dict) else {"*": missing}

    @field_validator("subgroups", mode="before")
    @classmethod
    def _by_name(cls, subgroups: Any) -> Any:
        columns = [subgroups] if isinstance(subgroups, str) else subgroups
        are_columns = isinstance(columns, list | tuple) and all(isinstance(c, str) for c in columns)
        if not are_columns and not isinstance(subgroups, dict):
            raise ValueError('give columns, as ["sex"], or conditions, as { old = "age >= 60" }')
        return dict.fromkeys(columns) if are_columns else subgroups

    @field_validator("url")
    @classmethod
    def _is_a_web_address(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("https://", "http://")):
            raise ValueError('give an address that starts with https://; for a file, use "path"')
        return url

    @field_validator("file")
    @classmethod
    def _stays_in_its_folder(cls, file: str | None) -> str | None:
        names = () if file is None else file.split("/")
        if any(not name.strip(". ") or set(name) & set("\\:\0") for name in names):
            raise ValueError('give a name inside the download folder, such as "study/table.csv"')
        return file

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, encoding: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
        except LookupError:
            raise ValueError(f'no encoding "{encoding}". Try "utf-8" or "cp1252"') from None
        return encoding

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(getattr(self, key) is not None for key in SOURCES) != 1:
            raise ValueError('give exactly one of "path", "url", "openml" and "builtin"')
        if self.url and not (self.sha256 and self.file):
            raise ValueError('a "url" also needs "sha256" and "file", the name to save it under')
        if self.target is None and self.builtin is None and self.openml is None:
            raise ValueError('"target" is missing: name the column that holds the outcome')
        return self

    @model_validator(mode="after")
    def _keys_suit_the_outcome(self) -> Self:
        name, own = _KEYS_OF_OUTCOME[self.outcome_type]
        for other, keys in _KEYS_OF_OUTCOME.values():
            for key in sorted(key for key in keys - own if getattr(self, key) not in (None, [])):
                if self.outcome_type is Classes:
                    raise ValueError(f'"{key}" needs "follow_up", the column of follow-up times')
                raise ValueError(f'"{key}" is for {other}, and not for {name}. Remove it')
        if self.weight and self.resample_before_split:
            raise ValueError(
                'synthetic rows have no "weight". Remove it or "resample_before_split"'
            )
        return self
