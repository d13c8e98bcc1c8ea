"""A small, seeded version of perf/intervals.py. Its limits allow for so few studies."""

from perf.intervals import draw, measure


def test_intervals_cover_and_tests_have_more_power_than_the_corrected_t():
    coverage, false_alarms, rest = measure("0.90", draw("0.90", 40, seed=0))
    assert all(coverage[metric] >= 90 for metric in ("roc_auc", "average_precision", "f1", "brier"))
    assert max(false_alarms.values()) <= 7
    assert rest["width"] < 0.23  # The corrected t gives 0.3.
    assert rest["their power"] > 1.5 * rest["their power, corrected t"]


def test_nothing_beats_the_baseline_on_noise():
    coverage, false_alarms, rest = measure("noise", draw("noise", 30, seed=0))
    assert coverage["roc_auc"] >= 90 and false_alarms["roc_auc"] <= 7
    assert rest["some beats the baseline"] <= 10
    assert abs(rest["corrected"]) < rest["winner's bias"] / 2
