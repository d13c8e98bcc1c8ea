"""The records of stored configs and their scores, which `StoredBoard` reads.

A record that derives from `ConfigKey` has every column of its view, in order, because CSV and
JSON output is made from it. docs/views.md describes the columns.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class BoardKey:
    """The columns that identify a run's results on one data set under one validation design."""

    run_id: int
    suite: str
    latest: bool
    dataset: str
    validation: str
    leaky: bool


@dataclass(frozen=True)
class ConfigKey(BoardKey):
    """The columns that identify a config and its steps, after those of its run and data set."""

    config: str
    imputer: str
    outliers: str
    scaler: str
    selector: str
    resampler: str
    model: str
    calibration: str
    threshold: str

    @property
    def pipeline(self) -> tuple[str, ...]:
        """Return the steps that come before calibration and the threshold."""
        return self.imputer, self.outliers, self.scaler, self.selector, self.resampler, self.model


@dataclass(frozen=True)
class StoredConfig(ConfigKey):
    """A row of the view `configs`."""

    description: str
    status: str
    reason: str | None
    is_score: bool
    methods: list[str]  # Sentences on its models, for a Methods section.
    is_imported: bool
    is_primary_model: bool  # Whether the suite declared it as `primary`.

    @property
    def is_trained(self) -> bool:
        """Return whether the config was trained here: not a risk score or imported predictions."""
        return not (self.is_score or self.is_imported)

    @property
    def is_updated(self) -> bool:
        """Return whether it is an exported model that got a new intercept, and perhaps a slope."""
        return self.is_score and "with a new intercept" in self.description


@dataclass(frozen=True)
class LeaderboardRow(ConfigKey):
    """A row of the view `leaderboard`."""

    rank: int | None
    metric: str
    estimate: float | None
    ci_low: float | None
    ci_high: float | None
    method: str | None
    tied_with_best: bool | None
    beats_baseline: bool | None
    chance_best: float | None
    roc_auc: float | None
    average_precision: float | None
    accuracy: float | None
    balanced_accuracy: float | None
    sensitivity: float | None
    specificity: float | None
    precision: float | None
    npv: float | None
    f1: float | None
    mcc: float | None
    brier: float | None
    log_loss: float | None
    oe_ratio: float | None
    calibration_slope: float | None
    harrell_c: float | None
    uno_c: float | None
    integrated_brier: float | None
    rmse: float | None
    mae: float | None
    r2: float | None
    development_estimate: float | None


@dataclass(frozen=True)
class Winner(ConfigKey):
    """A row of the view `winners`."""

    metric: str
    estimate: float
    ci_low: float | None
    ci_high: float | None
    corrected_estimate: float | None
    corrected_low: float | None
    corrected_high: float | None
    optimism: float | None
    configs: int
    others_tied: int
    any_beats_baseline: bool | None
    baseline_estimate: float | None
    preselected: bool
    development_estimate: float | None
    rank: int
    is_primary_model: bool

    @property
    def candidates(self) -> int:
        """Count the configs that the winner was picked from, without the baseline."""
        return self.configs if self.baseline_estimate is None else self.configs - 1


@dataclass(frozen=True)
class Claim(ConfigKey):
    """A row of the view `claims`: a published figure beside our estimate."""

    claim: int
    metric: str
    claimed: float
    source: str | None
    note: str | None
    single_split: bool
    estimate: float | None
    ci_low: float | None
    ci_high: float | None
    difference: float | None
    inside: bool | None
    splits: int | None
    splits_as_good: int | None
    share_as_good: float | None


@dataclass(frozen=True)
class Score:
    """One metric of one config, with its 95% confidence interval."""

    config: str
    metric: str
    estimate: float | None
    ci_low: float | None
    ci_high: float | None
    method: str | None  # How the confidence interval was made.
    horizon: float | None
    is_primary: bool  # False at the later horizons of a time to event.
