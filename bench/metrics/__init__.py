"""The metrics. Each is one `Metric` in the `METRICS` of a module here.

They equal scikit-learn's wherever those are defined, and an undefined value is NaN.
"""

from bench.metrics import calibration, counts, ranks, risks
from bench.metrics.metric import BINARY, MULTICLASS, Metric
from bench.metrics.sample import CLIP, Sample, default_predictions

__all__ = ["BINARY", "CLIP", "MULTICLASS", "Metric", "Sample", "default_predictions"]

ALL = (*ranks.METRICS, *counts.METRICS, *risks.METRICS, *calibration.METRICS)
# What a suite can name. Records of one name differ only in range and in being a proportion.
METRICS = {metric.name: metric for metric in ALL if metric.shown != "nowhere"}
# What a leaderboard shows beside the suite's metric, the most wanted first.
HEADLINE = {
    BINARY: ("sensitivity", "specificity", "roc_auc", "accuracy", "f1", "brier"),
    MULTICLASS: ("roc_auc", "accuracy", "balanced_accuracy", "mcc", "log_loss"),
}
# What a bootstrap corrects for optimism, besides the suite's metric.
CORRECTED = ("roc_auc", "brier", "scaled_brier", "calibration_slope")


def metrics_of(outcome: str) -> dict[str, Metric]:
    """Return the metrics that suit a kind of outcome, such as `BINARY`, by name."""
    return {metric.name: metric for metric in ALL if outcome in metric.outcomes}
