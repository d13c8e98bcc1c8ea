"""Reads the points of ROC, calibration, decision and other curves."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.privacy import MIN_FOR_QUARTILES, MIN_PATIENTS, PATIENTS
from bench.results.board import StoredBoard
from bench.results.query import among


@dataclass(frozen=True)
class RocPoint:
    config: str
    class_: str | None  # The class against the rest, where there are three or more.
    false_positive_rate: float
    sensitivity: float


@dataclass(frozen=True)
class PrecisionRecallPoint:
    config: str
    recall: float
    precision: float
    prevalence: float


@dataclass(frozen=True)
class SweepPoint:
    """The metrics that a config would have had with the threshold `cutoff`."""

    config: str
    cutoff: float
    sensitivity: float | None
    specificity: float | None
    precision: float | None
    accuracy: float | None


@dataclass(frozen=True)
class AucPoint:
    config: str
    time: float
    estimate: float
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True)
class RiskCount:
    """A count of the test predictions with one rounded risk and outcome, for calibration curves."""

    config: str
    class_: str | None
    risk: float
    positive: bool
    tests: int
    weight: float | None  # The sum of their weights.
    squares: float | None  # The sum of the squares of their weights.


@dataclass(frozen=True)
class RiskShare:
    """The share of the class `actual` whose predicted risk is in the bin that starts at `low`."""

    config: str
    actual: str
    low: float
    share: float


@dataclass(frozen=True)
class NetBenefit:
    config: str
    cutoff: float
    net_benefit: float
    treat_all: float
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True)
class NetBenefitGain:
    """A config's net benefit minus that of an existing risk score."""

    config: str
    cutoff: float
    score: str
    gain: float
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True)
class IncidencePoint:
    config: str
    risk_group: str
    time: float
    at_risk: float
    observed: float | None
    ci_low: float | None
    ci_high: float | None
    cuts: list[float]


@dataclass(frozen=True)
class ValueBin:
    """The test rows with similar predictions of a continuous outcome."""

    config: str
    mean_predicted: float
    observed_q1: float
    observed_q3: float
    residual_q1: float
    residual_q3: float
    mean_error: float
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True)
class ResidualShare:
    config: str
    residual: float  # The middle of a bin.
    share: float


def from_macro(macro: str, more_arguments: str = "") -> str:
    """Return a SQL source that calls a table macro for each config.

    Use it in place of the view that wraps the macro. The view's ORDER BY makes DuckDB compute every
    config, even when the query asks for a few.
    """
    return f"_keys k, LATERAL (FROM {macro}(k.run_id, k.config_id{more_arguments}))"


def read_roc(board: StoredBoard, configs: Sequence[str], classes: Sequence[str]) -> list[RocPoint]:
    """Return the configs' ROC curves. Of three or more classes, each of `classes` has its own."""
    order = "ORDER BY class, false_positive_rate"
    if board.data.predicts_risk:
        view = from_macro("_roc", ", NULL::INTEGER")
        return board.select_configs(configs, RocPoint, view, "true", order, **{"class": "NULL"})
    wanted = among("class", classes)
    return board.select_configs(configs, RocPoint, "class_roc_curves", wanted, order)


def read_risk_counts(
    board: StoredBoard, configs: Sequence[str], classes: Sequence[str]
) -> list[RiskCount]:
    """Count the test predictions by rounded risk and outcome, for calibration curves.

    Of three or more classes, each of `classes` is counted against the rest.
    """
    wanted = "true" if board.data.predicts_risk else among("class", classes)
    rows = board.select_configs(configs, RiskCount, "_risk_counts", wanted, "ORDER BY class, risk")
    return [row for row in rows if row.weight is not None]


def read_precision_recall(board: StoredBoard, configs: Sequence[str]) -> list[PrecisionRecallPoint]:
    view = from_macro("_precision_recall")
    return board.select_configs(configs, PrecisionRecallPoint, view, "true", "ORDER BY recall")


def read_threshold_sweep(board: StoredBoard, configs: Sequence[str]) -> list[SweepPoint]:
    view = from_macro("_sweep")
    return board.select_configs(configs, SweepPoint, view, "true", "ORDER BY cutoff")


def read_auc_over_time(board: StoredBoard, configs: Sequence[str]) -> list[AucPoint]:
    defined = "estimate IS NOT NULL"
    return board.select_configs(configs, AucPoint, "auc_over_time", defined, "ORDER BY time")


def read_risk_shares(board: StoredBoard, configs: Sequence[str], bins: int) -> list[RiskShare]:
    """Return a histogram of the predicted risks in each of two classes, the positive one last."""
    mass = "sum(coalesce(weight, 1))"
    rows = board.select_configs(
        configs,
        RiskShare,
        "predictions",
        "true",
        "GROUP BY config, actual, low ORDER BY actual, low",
        low=f"least(floor(probability * {bins}), {bins - 1}) / {bins}",
        share=f"{mass} / sum({mass}) OVER (PARTITION BY config, actual)",
    )
    return sorted(rows, key=lambda row: row.actual == board.data.positive)


def read_net_benefits(board: StoredBoard, configs: Sequence[str]) -> list[NetBenefit]:
    return board.select_configs(configs, NetBenefit, "decision_curves", "true", "ORDER BY cutoff")


def read_net_benefit_gains(
    board: StoredBoard, configs: Sequence[str], score: str
) -> list[NetBenefitGain]:
    view = "net_benefit_gains"
    rows = board.select_configs(configs, NetBenefitGain, view, "true", "ORDER BY cutoff")
    return [row for row in rows if row.score == score]


def read_incidence(board: StoredBoard, configs: Sequence[str]) -> list[IncidencePoint]:
    """Return the cumulative incidence in each risk group, from the highest to the lowest."""
    order = "ORDER BY list_position(['high', 'middle', 'low'], risk_group), time"
    return board.select_configs(configs, IncidencePoint, "incidence_curves", "true", order)


def read_value_bins(board: StoredBoard, configs: Sequence[str]) -> list[ValueBin]:
    """Return the observed values and residuals in bins of the predicted value.

    A bin with too few patients for its quartiles to be shared is left out.
    """
    enough = f"distinct_patients >= {MIN_FOR_QUARTILES}"
    return board.select_configs(configs, ValueBin, "value_bins", enough, "ORDER BY bin")


def read_residual_shares(
    board: StoredBoard, configs: Sequence[str], width: float
) -> list[ResidualShare]:
    """Return a histogram of the residuals, without the bins that hold too few patients."""
    mass = "sum(coalesce(predictions.weight, 1))"
    return board.select_configs(
        configs,
        ResidualShare,
        "predictions JOIN cohort USING (run_id, dataset, row_id, actual_value)",
        "true",
        f"GROUP BY config, residual QUALIFY {PATIENTS} >= {MIN_PATIENTS} ORDER BY residual",
        residual=f"round((actual_value - predicted_value) / {width}) * {width}",
        share=f"{mass} / sum({mass}) OVER (PARTITION BY config)",
    )
