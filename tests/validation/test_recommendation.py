import pytest

import bench
from bench.report.validation.summary import Estimate, UpdateResult
from bench.steps.updating import Update
from bench.validation.recommendation import miscalibrated, recommended
from tests.validation.cohorts import QUIET, hospital, model


def around(value, margin):
    return Estimate(estimate=value, ci_low=value - margin, ci_high=value + margin, std_error=None)


def line(slope, error):
    return Update("logit", (0.0,), slope, error, True)


@pytest.mark.parametrize(
    ("scores", "update", "expected"),
    [
        ({"oe_ratio": around(1.4, 0.5)}, line(0.6, 0.3), set()),  # Too uncertain.
        ({"oe_ratio": around(1.05, 0.01)}, line(0.95, 0.01), set()),  # Too small.
        ({"oe_ratio": around(1, 0.1), "oe_ratio@12": around(0.7, 0.2)}, None, {"none"}),
        ({"oe_ratio": around(1, 0.1)}, line(0.6, 0.1), {"none", "intercept"}),
        ({}, line(-0.5, 0.1), {"none", "intercept", "slope"}),
        ({"mean_error": around(-3, 1), "rmse": around(20, 1)}, line(1, 0.1), {"none"}),
        ({"mean_error": around(-3, 1), "rmse": around(40, 1)}, line(1, 0.1), set()),
    ],
)
def test_a_miscalibration_must_be_both_significant_and_large(scores, update, expected):
    assert miscalibrated(scores, update) == expected


def test_an_update_that_is_clearly_less_accurate_is_not_recommended_for_its_calibration():
    results = {
        "none": UpdateResult(is_clearly_worse=False, is_miscalibrated=True, scores={}),
        "slope": UpdateResult(is_clearly_worse=True, scores={}),
    }
    assert recommended(results) == "none"


def test_risks_that_are_too_extreme_get_a_new_slope_though_the_brier_score_cannot_tell():
    result = bench.validate(model(), hospital(200, seed=3, slope=0.3), **QUIET)
    assert result.scores["calibration_slope"].ci_high < 1
    assert not result.updates["none"].is_clearly_worse
    assert result.recommended == "slope"
    assert "would leave the model clearly miscalibrated" in " ".join(repr(result).split())
