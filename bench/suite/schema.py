"""The sections of a suite. Names of steps are checked later, against the catalogue."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from bench.errors import SuiteError, suggest
from bench.metrics import ALL, METRICS
from bench.suite.base import OneOrMore, Section, Share
from bench.suite.dataset import Dataset
from bench.suite.explain import Explain
from bench.suite.metric import DeclaredMetric
from bench.suite.steps import Ensemble, Model, Step

Axis = Annotated[OneOrMore[str], Field(min_length=1)]

# In the order in which the steps are applied, and named in a config.
AXES = (
    "imputer", "outliers", "scaler", "selector", "resampler", "model", "calibration", "threshold",
)  # fmt: skip
# Where a suite declares the steps of each axis.
SECTIONS = {
    "imputer": "imputers",
    "outliers": "outliers",
    "scaler": "scalers",
    "selector": "selectors",
    "resampler": "resamplers",
    "model": "models",
}

_KEYS_OF_KIND = {
    "kfold": {"folds", "repeats"},
    "holdout": {"test", "validation", "repeats"},
    "bootstrap": {"repeats"},
    "sites": {"returning"},
    "temporal": {"test", "returning"},
    "external": {"returning"},
}


class Design(Section):
    """A validation design, which says which rows are trained on and which are tested."""

    kind: Literal["kfold", "holdout", "bootstrap", "sites", "temporal", "external"] = "kfold"
    folds: int = Field(5, ge=2)
    repeats: int = Field(1, ge=1, le=1000)
    test: Share = 0.2
    validation: Share | None = None
    inner_folds: int | None = Field(None, ge=2)
    train_scores: bool | None = None
    returning: bool | None = None  # Whether to test on patients who also have training rows.
    datasets: OneOrMore[str] | None = None

    @property
    def preselects(self) -> bool:
        """Return whether the winner is chosen on the training rows, without the test rows."""
        return self.kind in ("external", "temporal")

    @property
    def resamples(self) -> bool:
        """Return whether the training rows are bootstrap samples."""
        return self.kind == "bootstrap"

    @model_validator(mode="before")
    @classmethod
    def _default_bootstrap_samples(cls, given: Any) -> Any:
        is_bootstrap = isinstance(given, dict) and given.get("kind") == "bootstrap"
        return {"repeats": 200} | given if is_bootstrap else given

    @model_validator(mode="after")
    def _keys_suit_the_kind(self) -> Self:
        foreign = set().union(*_KEYS_OF_KIND.values()) - _KEYS_OF_KIND[self.kind]
        for key in sorted(foreign & self.model_fields_set):
            if key == "repeats" and self.repeats == 1:
                continue
            kinds = " or ".join(f'"{k}"' for k, keys in _KEYS_OF_KIND.items() if key in keys)
            raise ValueError(f'"{key}" needs kind = {kinds}, not "{self.kind}"')
        if self.validation and self.inner_folds:
            raise ValueError('give "validation" or "inner_folds", not both')
        if self.test + (self.validation or 0) >= 1:
            raise ValueError(
                '"test" and "validation" leave no rows to train on. Their sum must be below 1'
            )
        return self


class Matrix(Section):
    """The choices for each step, such as the imputer or the model. A config is one combination.

    Each combination is a config.
    """

    imputer: Axis = ["median"]
    outliers: Axis = ["none"]
    scaler: Axis = ["standard"]
    selector: Axis = ["none"]
    resampler: Axis = ["none"]
    model: Axis
    calibration: Axis = ["none"]
    threshold: Annotated[OneOrMore[str | float], Field(min_length=1)] = ["default"]
    exclude: OneOrMore[dict[str, OneOrMore[str | float]]] = []
    resample_first: bool = False


class Contrast(Section):
    """A prespecified comparison of two configs.

    Its p-value is adjusted by Holm's method, over the contrasts on the same data set and design.
    """

    a: str
    b: str
    metric: str | None = None


class Claim(Section):
    """A published score, which the report shows beside our estimate."""

    config: str
    metric: str
    value: float = Field(allow_inf_nan=False)
    dataset: str | None = None
    validation: str | None = None
    source: str = ""
    note: str = ""
    single_split: bool = False


class Clinical(Section):
    """Settings for predictive values, risk groups and decision curves."""

    prevalence: OneOrMore[Share] = []
    risk_groups: Annotated[list[Share], Field(min_length=2, max_length=2)] | None = None
    matched_sensitivity: Share = 0.9
    thresholds: Annotated[list[Share], Field(min_length=2, max_length=2)] | None = None

    @model_validator(mode="after")
    def _cuts_rise(self) -> Self:
        for key in ("risk_groups", "thresholds"):
            if (cuts := getattr(self, key)) and cuts[0] >= cuts[1]:
                raise ValueError(f'"{key}" needs the lower cut first')
        return self


class Report(Section):
    smallest_cell: int = Field(default=5, ge=0, le=1000)  # Table 1 hides counts under it.


class LearningCurve(Section):
    shares: Annotated[
        OneOrMore[Annotated[float, Field(gt=0, le=1)]], Field(min_length=1, max_length=20)
    ] = [0.25, 0.5, 0.75]


class Origin(Section):
    """The file that a suite came from, and the folders for its paths and the user's modules."""

    source: str = "suite"  # How messages name it.
    is_file: bool = False  # False for a dict.
    folder: Path = Path()  # What relative paths start from.
    text: str = ""
    module_folders: list[Path] = []


class Suite(Section):
    """A whole study: its data sets, validation designs, models and options."""

    name: str = Field(min_length=1)
    description: str = ""
    seed: int = Field(42, ge=0, lt=2**32 - 1000)
    metric: str = "roc_auc"
    primary: str | None = Field(None, min_length=1)  # A config, or a model that makes only one.
    interval: Literal["patients", "corrected_t"] = "patients"
    time_limit: float = Field(1800, gt=0, allow_inf_nan=False)
    datasets: dict[str, Dataset] = Field(min_length=1)
    validation: dict[str, Design] = Field(min_length=1)
    matrix: Matrix
    models: dict[str, Model] = {}
    imputers: dict[str, Step] = {}
    resamplers: dict[str, Step] = {}
    selectors: dict[str, Step] = {}
    scalers: dict[str, Step] = {}
    outliers: dict[str, Step] = {}
    thresholds: dict[str, Step] = {}
    ensembles: dict[str, Ensemble] = {}
    metrics: dict[str, DeclaredMetric] = {}
    contrasts: list[Contrast] = []
    claims: list[Claim] = []
    clinical: Clinical = Field(default_factory=Clinical)
    report: Report = Field(default_factory=Report)
    learning_curve: LearningCurve | None = None
    explain: Explain | None = None
    origin: Origin = Field(default_factory=Origin)

    @model_validator(mode="after")
    def _default_metric(self) -> Self:
        if "metric" in self.model_fields_set:
            return self
        first = next(iter(self.datasets.values()))
        return self.model_copy(update={"metric": first.outcome_type.default_metric})

    @field_validator("metric")
    @classmethod
    def _can_rank(cls, name: str) -> str:
        if name in METRICS and not isinstance(best := METRICS[name].best, str):
            raise ValueError(
                f'"{name}" is best at {best:g}, so it cannot rank or tune. Use "brier" or "ici"; '
                "the view scores has it in any case"
            )
        return name

    def check_metric_names(self) -> None:
        """Refuse an unknown metric, and a declared one whose name cannot be used."""
        for name in self.metrics:
            if name.lower() in {"recall", *(metric.name for metric in ALL)}:
                raise self.error(f"metrics.{name}", "a built-in metric has this name. Rename it.")
            if not re.fullmatch(r"[\w.-]+", name):
                message = "name it with letters, digits and _ only. `label` takes any text."
                raise self.error(f"metrics.{name}", message)
        named = {
            "metric": self.metric,
            **{f"contrasts[{k}].metric": each.metric for k, each in enumerate(self.contrasts)},
            **{f"claims[{k}].metric": each.metric for k, each in enumerate(self.claims)},
        }
        valid = [*self.metrics, *METRICS]
        for key, metric in named.items():
            if metric is not None and metric not in valid:
                raise self.error(key, f'"{metric}" is not allowed. {suggest(metric, valid)}')

    @property
    def lower_is_better(self) -> bool:
        """Return whether lower values of the ranking metric are better."""
        if declared := self.metrics.get(self.metric):
            return declared.lower_is_better
        return METRICS[self.metric].sign < 0

    @property
    def shares(self) -> list[float]:
        """Return the shares of the training rows for learning curves, apart from the full 100%."""
        return sorted({*self.learning_curve.shares} - {1}) if self.learning_curve else []

    @property
    def labels(self) -> dict[tuple[str, str], str]:
        """Return the labels of the declared steps and ensembles, by their axis and name."""
        sections = [*SECTIONS.items(), ("model", "ensembles"), ("threshold", "thresholds")]
        return {
            (axis, name): declared.label
            for axis, section in sections
            for name, declared in getattr(self, section).items()
            if declared.label
        }

    def designs_of(self, dataset: str) -> dict[str, Design]:
        """Return the validation designs that apply to a data set."""
        designs = self.validation.items()
        return {name: d for name, d in designs if d.datasets is None or dataset in d.datasets}

    def error(self, key: str, message: str) -> SuiteError:
        """Return an error, for the caller to raise, that points to a key of this suite."""
        return SuiteError(self.origin.source, key, message)
