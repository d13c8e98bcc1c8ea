"""The schema of a portable model. docs/portable.md describes it for readers of the file."""

import codecs
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from bench.data.columns.derive_limits import check_derive
from bench.data.errors import DataError
from bench.data.table import Reading
from bench.portable.about import About, Record, Target
from bench.portable.terms import Expression, check_expression
from bench.steps.catalogue import BY_TASK

MAX_INTERVALS = 1000
Probability = Annotated[float, Field(ge=0, le=1)]
NotNegative = Annotated[float, Field(ge=0)]
# The position of its term, its threshold, whether a missing value goes left, and its two children.
Split = tuple[int, float, bool, int, int]
Tree = Annotated[tuple[float | Split, ...], Field(min_length=1)]
Link = Literal["identity", "log", "logit", "softmax", "hazards", "horizons"]


class Input(Record):
    """A column that a patient's prediction depends on."""

    name: str
    label: str | None = None
    unit: str | None = None
    kind: Literal["number", "binary", "category", "text", "date"]
    levels: tuple[str, ...] = ()
    range: tuple[float, float] | None = None  # Rounded outwards.
    typical: float | str | None = None  # The rounded median, or the commonest level.


class Feature(Input):
    """A column that the terms read."""

    kind: Literal["number", "binary", "category"]
    fill: float | str | None = None  # What a missing value becomes. With None it stays missing.
    had_missing: bool = False  # In the training rows.

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        is_category = self.kind == "category"
        if (is_category and not self.levels) or len(set(self.levels)) < len(self.levels):
            raise ValueError('a category needs "levels", each of them once')
        suits = self.fill in self.levels if is_category else not isinstance(self.fill, str)
        if self.fill is not None and not suits:
            raise ValueError('"fill" must be a level of a category, and a number otherwise')
        return self


class Term(Record):
    """A named function of the features."""

    name: str
    value: Expression


class Score(Record):
    """A linear predictor, or a sum of trees."""

    intercept: float = 0.0
    coefficients: dict[str, float] = Field(default={})  # By the term's name.
    scale: float = 1.0  # The factor on the sum of the trees.
    float32: bool = False  # Whether the sum and the link are rounded as XGBoost rounds them.
    trees: tuple[Tree, ...] = ()

    @field_validator("trees")
    @classmethod
    def _are_trees(cls, trees: tuple[Tree, ...]) -> tuple[Tree, ...]:
        for tree in trees:
            splits = [(at, node) for at, node in enumerate(tree) if isinstance(node, tuple)]
            children = sorted(child for at, node in splits for child in node[3:] if child > at)
            if children != list(range(1, len(tree))) or len(children) != 2 * len(splits):
                raise ValueError("each node but the first must be the child of one earlier node")
        return trees


class Member(Record):
    """One model of the weighted mean: its scores, and the link from those to the outputs."""

    name: str
    weight: Probability
    link: Link
    factor: float = 1.0  # On its outputs, if it was fitted to an outcome on another scale.
    scores: tuple[Score, ...] = Field(min_length=1)
    baselines: tuple[Annotated[tuple[NotNegative, ...], Field(max_length=MAX_INTERVALS)], ...] = ()
    at: tuple[int, ...] = ()  # For each output, its interval of the baselines, or its score.
    powers: tuple[NotNegative, ...] = ()

    def suits(self, outcome: Target) -> bool:
        """Return whether the link turns these scores into the outcome's outputs."""
        scores, outputs = len(self.scores), len(outcome.outputs)
        match self.link, outcome.kind:
            case ("identity", _) | ("log", "continuous") | ("softmax", "classes"):
                return scores == outputs
            case "logit", "classes":
                return scores == (1 if outputs == 2 else outputs)
            case "horizons", "time_to_event":
                return len(self.powers) == outputs and self._points_within(scores, outputs)
            case "hazards", "time_to_event" if len(self.baselines) == scores <= 2:
                lengths = set(map(len, self.baselines))
                return len(lengths) == 1 and self._points_within(lengths.pop(), outputs)
        return False

    def _points_within(self, length: int, outputs: int) -> bool:
        return len(self.at) == outputs and all(0 <= at < length for at in self.at)


class Line(Record):
    """A recalibration by an intercept and a slope, on some scale of the prediction."""

    scale: Literal["logit", "cloglog", "log", "identity"]
    intercept: float
    slope: float
    limits: tuple[float, float] | None = None  # The prediction is first clipped to these.


class Curve(Record):
    """An isotonic calibration, which interpolates between points."""

    scores: tuple[float, ...]
    risks: tuple[Probability, ...]

    @model_validator(mode="after")
    def _is_a_function(self) -> Self:
        _check_points(self.scores, self.risks)
        return self


class Calibration(Record):
    """One step of calibration. It has a map for each output, but only one for two classes."""

    maps: tuple[Line | Curve, ...]


class Limits(Record):
    """A 95% prediction interval, as distances that are interpolated between predicted values."""

    knots: tuple[float, ...]
    below: tuple[float, ...]
    above: tuple[float, ...]
    floor: float | None = None

    @model_validator(mode="after")
    def _is_a_function(self) -> Self:
        _check_points(self.knots, self.below, self.above)
        return self


class Document(Record):
    """A whole portable model, apart from its file's format number and checksum."""

    config: str
    about: About
    departures: tuple[str, ...] = ()  # How its predictions differ from the joblib model's.
    features: tuple[Feature, ...] = Field(min_length=1)
    sources: tuple[Input, ...] = ()  # The columns from which features are derived.
    reading: Reading
    terms: tuple[Term, ...] = ()
    members: tuple[Member, ...] = Field(min_length=1)
    calibration: tuple[Calibration, ...] = ()
    floor: float | None = None
    threshold: float | None = None
    limits: Limits | None = None
    card: tuple[str, ...] = ()  # Lines of Markdown.

    @field_validator("reading")
    @classmethod
    def _can_be_followed(cls, reading: Reading) -> Reading:
        if reading.where is not None or reading.overridden or not reading.columns:
            raise ValueError('it needs "columns", and cannot have "where" or "overridden"')
        try:
            codecs.lookup(reading.encoding or "utf-8")
            for column in reading.columns:
                if column.time_zone is not None:
                    ZoneInfo(column.time_zone)
            check_derive(reading)
        except LookupError as error:
            raise ValueError(str(error)) from None
        except DataError as error:
            raise ValueError(f"{error.key}: {error}".rstrip(".")) from None
        return reading

    @field_validator("about")
    @classmethod
    def _refits_only_portable_models(cls, about: About) -> About:
        # Other models have hyperparameters that name files.
        portable = {n for entries in BY_TASK.values() for n, e in entries.items() if e.portable}
        for member in about.procedure.members:
            if member.steps["model"].use not in (None, *portable):
                raise ValueError(f'"{member.steps["model"].use}" is not a portable model')
        return about

    @model_validator(mode="after")
    def _terms_are_defined(self) -> Self:
        levels = {f.name: f.levels if f.kind == "category" else () for f in self.features}
        names = {term.name for term in self.terms}
        if len(levels) < len(self.features) or len(names) < len(self.terms):
            raise ValueError("two features, or two terms, have one name")
        for term in self.terms:
            try:
                check_expression(term.value, levels)
            except ValueError as error:
                raise ValueError(f'the term "{term.name}" is wrong: {error}') from None
        for score in (score for member in self.members for score in member.scores):
            splits = (node for tree in score.trees for node in tree if isinstance(node, tuple))
            if score.coefficients.keys() - names or any(not 0 <= s[0] < len(names) for s in splits):
                raise ValueError('a coefficient or a split has a term that is not in "terms"')
        return self

    @model_validator(mode="after")
    def _suits_the_outcome(self) -> Self:
        outcome = self.about.outcome
        for member in self.members:
            if not member.suits(outcome):
                raise ValueError(f'the link of "{member.name}" does not give the outputs')
        if abs(sum(member.weight for member in self.members) - 1) > 1e-9:
            raise ValueError("the members' weights must sum to 1")
        is_binary = outcome.kind == "classes" and len(outcome.outputs) == 2
        maps = 1 if is_binary else len(outcome.outputs)
        if any(len(step.maps) != maps for step in self.calibration):
            raise ValueError("a calibration has the wrong number of maps")
        if self.threshold is not None and not is_binary:
            raise ValueError('"threshold" needs two classes')
        return self


def _check_points(positions: Sequence[float], *values: Sequence[float]) -> None:
    has_length = positions and all(len(each) == len(positions) for each in values)
    if not has_length or any(a > b for a, b in pairwise(positions)):
        raise ValueError("its lists must have one length, and the first must rise")
