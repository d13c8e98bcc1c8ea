"""The metrics. Each is one `Metric` in the `METRICS` of a module here.

They equal scikit-learn's wherever those are defined, and an undefined value is NaN.
"""

from bench.metrics import calibration, concordance, counts, horizons, ranks, residuals, risks
from bench.metrics.metric import BINARY, CONTINUOUS, LATER, MULTICLASS, TIME_TO_EVENT, Metric
from bench.metrics.sample import CLIP, Sample, default_predictions

__all__ = [
    "BINARY", "CLIP", "CONTINUOUS", "LATER", "MULTICLASS", "TIME_TO_EVENT", "Metric", "Sample",
    "default_predictions",
]  # fmt: skip

_OF_CLASSES = (*ranks.METRICS, *counts.METRICS, *risks.METRICS, *calibration.METRICS)
ALL = (*_OF_CLASSES, *concordance.METRICS, *horizons.METRICS, *residuals.METRICS)
# What a suite can name. Records of one name share their title and direction.
METRICS = {metric.name: metric for metric in (*ALL, *_OF_CLASSES) if metric.shown != "nowhere"}
# What a leaderboard shows beside the suite's metric, the most wanted first.
HEADLINE = {
    BINARY: ("sensitivity", "specificity", "roc_auc", "accuracy", "f1", "brier"),
    MULTICLASS: ("roc_auc", "accuracy", "balanced_accuracy", "mcc", "log_loss"),
    TIME_TO_EVENT: ("harrell_c", "roc_auc", "brier", "oe_ratio", "uno_c", "integrated_brier"),
    CONTINUOUS: ("rmse", "r2", "mae", "calibration_slope"),
}
# What is estimated in each subgroup.
SUBGROUP_METRICS = {
    BINARY: (
        "roc_auc", "accuracy", "sensitivity", "specificity", "precision", "npv", "oe_ratio",
        "calibration_slope",
    ),
    MULTICLASS: ("accuracy",),
    TIME_TO_EVENT: ("roc_auc", "oe_ratio", "calibration_slope"),
    CONTINUOUS: ("rmse", "mae", "mean_error"),
}  # fmt: skip
# Among configs that tie on the suite's metric, the lowest value of this one picks the winner.
TIE_BREAKERS = {BINARY: "brier", MULTICLASS: "brier", TIME_TO_EVENT: "brier", CONTINUOUS: "rmse"}
# What a bootstrap corrects for optimism, besides the suite's metric.
CORRECTED = ("roc_auc", "brier", "scaled_brier", "calibration_slope", "harrell_c", "rmse", "r2")


def metrics_of(outcome: str) -> dict[str, Metric]:
    """Return the metrics that suit a kind of outcome, such as `BINARY`, by name."""
    return {metric.name: metric for metric in ALL if outcome in metric.outcomes}
