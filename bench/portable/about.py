"""What an exported model says about itself: its outcome, population, performance and origin.

Both kinds of model file hold these records. None of them affects a prediction.
"""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from bench.steps.catalogue import CATALOGUE

MAX_OUTPUTS = 100
# The keys of [models.NAME] that a refit may set. Others could name a file or run SQL.
MODEL_OPTIONS = ("formula", "features", "frame", "link")


class Record(BaseModel):
    """An object in a model file. It is immutable, and refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Target(Record):
    """The outcome that a model predicts, and the columns from which a cohort's outcome is read."""

    kind: Literal["classes", "time_to_event", "continuous"]
    target: str
    label: str | None = None
    unit: str | None = None
    description: str = ""  # Such as "the risk of status = died by 5 years".
    outputs: tuple[str, ...] = Field(min_length=1, max_length=MAX_OUTPUTS)
    labels: tuple[bool | int | float | str, ...]  # The outputs, as the user's values.
    positive: str | None = None  # The positive class, or the event.
    follow_up: str | None = None
    follow_up_label: str | None = None
    censored: tuple[str, ...] = ()
    has_competing_events: bool = False
    horizons: tuple[float, ...] = ()
    horizon_labels: tuple[str, ...] = ()  # Such as "5 years".
    times: tuple[float, ...] = ()  # Of the outputs: the horizons, and then a grid.
    weight: str | None = None
    group: str | None = None
    thresholds: tuple[float, ...] = ()  # The range of clinically relevant risk thresholds.
    subgroups: dict[str, str | None] = {}

    def dataset_keys(self) -> dict[str, Any]:
        """Return the keys of a suite's data set that read this outcome, and the subgroups."""
        keys = {
            "target": self.target,
            "positive": self.positive,
            "follow_up": self.follow_up,
            "horizon": list(self.horizons),
            "censored": list(self.censored),
            "outcome": "continuous" if self.kind == "continuous" else None,
            "subgroups": self.subgroups,
        }
        return {key: value for key, value in keys.items() if value}

    @model_validator(mode="after")
    def _lengths_agree(self) -> Self:
        count, has_times = len(self.outputs), self.kind == "time_to_event"
        too_few = self.kind == "classes" and count < 2
        if len(self.labels) != count or too_few or (self.kind == "continuous" and count > 1):
            raise ValueError('"outputs" and "labels" do not suit this kind of outcome')
        if len(set(self.outputs)) < count or len({*map(type, self.labels)}) > 1:
            raise ValueError('"outputs" must differ, and "labels" must be of one type')
        if len(self.times) != (count if has_times else 0) or bool(self.horizons) != has_times:
            raise ValueError('a time to event, and no other outcome, has "horizons" and "times"')
        if self.times[: len(self.horizons)] != self.horizons:
            raise ValueError('"times" must start with the horizons')
        return self


class Population(Record):
    """The patients on whom a model was developed."""

    description: str | None = None  # The suite's.
    dataset: str
    credit: str | None = None
    rows: int
    patients: int
    events: int | None = None
    is_restricted: bool = False  # Whether the suite has a `where`.


class Estimate(Record):
    """One metric, with its 95% confidence interval."""

    metric: str
    horizon: float | None = None
    estimate: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None


class Performance(Record):
    """How well a model did in validation."""

    validation: str  # The design, in words.
    metric: str  # The one that ranked the leaderboard.
    scores: tuple[Estimate, ...] = ()
    remarks: tuple[str, ...] = ()


class Step(Record):
    """A step of a pipeline as a suite declares it, with its hyperparameters fixed."""

    use: str | None = None  # A built-in name. None stands for a user's class.
    params: dict[str, JsonValue] = {}
    options: dict[str, JsonValue] = {}  # Some of `MODEL_OPTIONS`.


class Pipeline(Record):
    """One of the models that are combined, with its steps by axis in the order of fitting."""

    name: str
    weight: float = 1.0
    steps: dict[str, Step]

    @model_validator(mode="after")
    def _names_no_code(self) -> Self:
        if self.steps.keys() != CATALOGUE.keys():
            raise ValueError(f'"steps" needs exactly these: {", ".join(CATALOGUE)}')
        for axis, step in self.steps.items():
            if step.use not in (None, *CATALOGUE[axis]):
                raise ValueError(f'there is no built-in {axis} "{step.use}"')
            if unknown := step.options.keys() - MODEL_OPTIONS:
                raise ValueError(f'a step has no option "{min(unknown)}"')
        return self


class Procedure(Record):
    """How a model was fitted, so that it can be refitted with the same hyperparameters."""

    members: tuple[Pipeline, ...] = Field(min_length=1)
    combination: str | None = None  # An ensemble's kind.
    calibration: str = "none"
    threshold: str = "default"  # The rule.
    threshold_value: float | None = None  # The rule's parameter, such as a sensitivity.
    seed: int


class Event(Record):
    """One step in a model's history: its export, or an update on another cohort."""

    action: Literal["exported", "intercept", "slope", "refit"]
    date: str
    version: str  # Of foldbench.
    source: str
    data_sha256: str
    fingerprint: str | None = None  # Of the rows, by which they are known in any other file.
    rows: int
    parent: str | None = None  # The identity of the model that was updated.


class About(Record):
    """All that a model says about itself."""

    outcome: Target
    population: Population
    performance: Performance
    procedure: Procedure
    history: tuple[Event, ...] = Field(min_length=1)
    labels: dict[str, str] = {}  # By column.
    level_labels: dict[str, dict[str, str]] = {}  # By column and level.
