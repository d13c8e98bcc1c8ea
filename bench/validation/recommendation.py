"""Chooses the update to recommend, by accuracy and by calibration.

The Brier score and the RMSE respond little to calibration, so in a cohort of a few hundred they
cannot show that an update is needed when the calibration's own confidence intervals do.
"""

from collections.abc import Mapping
from statistics import NormalDist

from bench.metrics import LATER
from bench.report.validation.summary import TOLERANCE, Estimate, UpdateResult
from bench.steps.updating import Update

_Z = NormalDist().inv_cdf(0.975)


def miscalibrated(scores: Mapping[str, Estimate], line: Update | None) -> set[str]:
    """Return the methods of updating that would leave a clear miscalibration as it is.

    `scores` are the model's on the whole cohort, and `line` is its new intercept and slope.
    """
    if line and (error := line.slope_error):
        low, high = line.slope - _Z * error, line.slope + _Z * error
        if _is_off(Estimate(estimate=line.slope, ci_low=low, ci_high=high, std_error=error), 1, 1):
            # A slope under 0 would reverse the patients' order, and is never saved.
            return {"none", "intercept", "slope"} if line.slope <= 0 else {"none", "intercept"}
    ratios = (score for name, score in scores.items() if name.partition(LATER)[0] == "oe_ratio")
    is_off = any(_is_off(ratio, 1, 1) for ratio in ratios)
    if "mean_error" in scores and "rmse" in scores:
        is_off |= _is_off(scores["mean_error"], 0, scores["rmse"].estimate)
    return {"none"} if is_off else set()


def _is_off(score: Estimate, ideal: float, unit: float) -> bool:
    """Return whether a score differs from its ideal both significantly and enough to matter."""
    if score.ci_low is None or score.ci_high is None or score.ci_low <= ideal <= score.ci_high:
        return False
    return abs(score.estimate - ideal) > TOLERANCE * unit


def recommended(results: Mapping[str, UpdateResult]) -> str | None:
    """Return the simplest method that is not clearly worse, and if possible not miscalibrated."""
    accurate = [method for method, result in results.items() if not result.is_clearly_worse]
    return min(accurate, key=lambda method: results[method].is_miscalibrated, default=None)
