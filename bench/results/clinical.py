"""What the configs' predictions mean for patients: errors, risk groups and calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bench.privacy import MIN_PATIENTS, PATIENTS
from bench.results.board import StoredBoard
from bench.results.curves import from_macro
from bench.results.query import equals
from bench.warehouse.schema import literal

_PROFILES = f"""
WITH classified AS (
    SELECT row_id, CASE
        WHEN actual = d.positive AND predicted = actual THEN 0
        WHEN actual = d.positive THEN 1
        WHEN predicted <> actual THEN 2
        ELSE 3
    END AS outcome
    FROM predictions JOIN datasets d USING (run_id, dataset) WHERE {{config}}
), cells AS (
    SELECT
        feature, value, outcome, row_id, group_id, coalesce(weight, 1) AS weight,
        stddev_samp(value) OVER (PARTITION BY feature) AS spread
    FROM feature_values JOIN cohort USING (run_id, dataset, row_id)
    JOIN classified USING (row_id)
    WHERE {{data}} AND value IS NOT NULL
), means AS (
    SELECT feature, outcome, sum(weight * value) / sum(weight) AS mean, any_value(spread) AS spread
    FROM cells
    GROUP BY feature, outcome
    -- A class's mean is in Table 1, so one of its two cells would give the other away.
    QUALIFY min({PATIENTS}) OVER (PARTITION BY feature, outcome // 2) >= {MIN_PATIENTS}
)
SELECT
    feature, max(mean) FILTER (outcome = 0) AS true_positives,
    max(mean) FILTER (outcome = 1) AS missed, max(mean) FILTER (outcome = 2) AS false_alarms,
    max(mean) FILTER (outcome = 3) AS true_negatives
FROM means
GROUP BY feature
HAVING coalesce(missed, false_alarms) IS NOT NULL
ORDER BY round(
    greatest(abs(missed - true_positives), abs(false_alarms - true_negatives))
        / nullif(max(spread), 0), 9
) DESC NULLS LAST, feature
LIMIT {{count}}
"""


@dataclass(frozen=True)
class ConfusionCell:
    config: str
    actual: str
    predicted: str
    patients: float  # A mean over repeats.
    share: float | None  # Of the actual class.


@dataclass(frozen=True)
class RiskGroup:
    config: str
    risk_group: str
    patients: float  # A mean over repeats.
    positives: float
    mean_probability: float
    observed: float | None
    ci_low: float | None
    ci_high: float | None
    cuts: list[float]  # The two risks that divide the groups.


@dataclass(frozen=True)
class CalibrationFit:
    config: str
    slope: float | None
    slope_low: float | None
    slope_high: float | None
    intercept: float | None
    intercept_low: float | None
    intercept_high: float | None
    clipped: float | None  # The share of the risks that are 0 or 1.


@dataclass(frozen=True)
class PredictiveValues:
    config: str
    prevalence: float
    ppv: float | None
    ppv_low: float | None
    ppv_high: float | None
    npv: float | None
    npv_low: float | None
    npv_high: float | None


@dataclass(frozen=True)
class Coverage:
    """The share of test rows inside their prediction intervals, and the intervals' mean width."""

    config: str
    coverage: float
    ci_low: float | None
    ci_high: float | None
    width: float


@dataclass(frozen=True)
class HardRows:
    """The test rows of one class, and how many of them most configs get wrong."""

    actual: str
    patients: int
    hard: int


@dataclass(frozen=True)
class ErrorProfile:
    """A feature's mean in each cell of the confusion matrix. A mean of too few rows is None."""

    feature: str
    true_positives: float | None
    missed: float | None
    false_alarms: float | None
    true_negatives: float | None


def read_confusion(board: StoredBoard, configs: Sequence[str]) -> list[ConfusionCell]:
    view, order = from_macro("_confusion"), "ORDER BY actual, predicted"
    return board.select_configs(configs, ConfusionCell, view, "true", order)


def read_risk_groups(
    board: StoredBoard, configs: Sequence[str], merged: Mapping[str, str] | None = None
) -> list[RiskGroup]:
    """Return the predicted and observed risk in each risk group, the lowest group first.

    `merged` maps the groups' names to new ones. Groups that get the same name are pooled.
    """
    view = from_macro("_risk_groups")
    if merged:
        cases = " ".join(f"WHEN {literal(old)} THEN {literal(new)}" for old, new in merged.items())
        view = f"""_keys k, LATERAL (
            WITH merged AS (
                SELECT * REPLACE (
                    {{name: CASE cell['name'] {cases} END, cuts: cell['cuts']}} AS cell
                )
                FROM _tested_by_risk(k.run_id, k.config_id)
            )
            SELECT cell['name'] AS risk_group, *, cell['cuts'] AS cuts
            FROM _observed_risks('merged')
        )"""
    return board.select_configs(configs, RiskGroup, view, "true", "ORDER BY mean_probability")


def read_calibration_fits(board: StoredBoard, configs: Sequence[str]) -> list[CalibrationFit]:
    return board.select_configs(configs, CalibrationFit, "calibration_fits")


def read_predictive_values(board: StoredBoard, configs: Sequence[str]) -> list[PredictiveValues]:
    order = "ORDER BY prevalence"
    return board.select_configs(configs, PredictiveValues, "predictive_values", "true", order)


def read_coverage(board: StoredBoard, configs: Sequence[str]) -> list[Coverage]:
    return board.select_configs(configs, Coverage, "prediction_intervals")


def read_hard_rows(board: StoredBoard) -> list[HardRows]:
    return board.select(
        HardRows,
        "hard_patients",
        "true",
        "GROUP BY actual ORDER BY actual",
        patients="count(*)",
        hard="count(*) FILTER (share_wrong > 0.5)",
    )


def read_error_profiles(board: StoredBoard, config: str, count: int) -> list[ErrorProfile]:
    """Return the `count` features that best separate a config's wrong and right predictions."""
    own = f"{board.condition} AND {equals('config', config)}"
    query = _PROFILES.format(config=own, data=board.data_condition, count=count)
    return board.reader.records(ErrorProfile, query)


def read_existing_scores(board: StoredBoard) -> list[str]:
    """Return the run's configs that are existing risk scores, in the suite's order."""
    return board.reader.column(
        f"SELECT config FROM _configs WHERE run_id = {board.run_id} AND is_score ORDER BY config_id"
    )
