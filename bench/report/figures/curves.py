"""Curves over thresholds and probabilities."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.arrays import Floats, Mask
from bench.metrics.calibration import KNOTS, smooth_curve
from bench.privacy import FEWEST_PATIENTS
from bench.report.figures import style
from bench.report.rows import Rows, grouped, values
from bench.report.wording import metric_heading

UNIT = (-0.02, 1.02)
RISK_BINS = 20
SWEPT = ("sensitivity", "specificity", "precision", "accuracy")


def roc(rows: Rows) -> Figure:
    """Draw ROC curves from rows of config, false_positive_rate, sensitivity."""
    figure, axes = _square("1 − specificity", "Sensitivity")
    axes.plot([0, 1], [0, 1], **style.REFERENCE)
    lines = _lines(axes, rows, "false_positive_rate", "sensitivity")
    for line, _ in lines:
        line.set_data([0, *line.get_xdata()], [0, *line.get_ydata()])
    style.legend(figure, lines)
    return figure


def precision_recall(rows: Rows) -> Figure:
    """Draw precision-recall curves from rows of config, recall, precision, prevalence."""
    figure, axes = _square("Recall (sensitivity)", "Precision")
    chance = axes.axhline(rows[0].prevalence, **style.REFERENCE)
    axes.set_ylim(max(UNIT[0], min(rows[0].prevalence, *values(rows, "precision")) - 0.1), 1.01)
    lines = _lines(axes, rows, "recall", "precision", drawstyle="steps-pre")
    style.legend(figure, [*lines, (chance, "Prevalence")])
    return figure


def calibration(rows: Rows, patients: int) -> Figure:
    """Draw smooth curves and histograms from rows of config, rising risk, positive, tests."""
    figure = style.canvas(4.2)
    axes, below = figure.subplots(2, sharex=True, height_ratios=(4, 1))
    axes.plot([0, 1], [0, 1], **style.REFERENCE)
    lines, edges = [], np.linspace(0, 1, RISK_BINS + 1)
    for index, (config, part) in enumerate(grouped(rows, "config").items()):
        risks, positive, tests = (np.array(values(part, c)) for c in ("risk", "positive", "tests"))
        counts, look = tests * patients / tests.sum(), style.series(index)
        at, curve, band = _smoothed(risks, positive, counts)
        lines.append((axes.plot(at, curve, **look)[0], config))
        axes.fill_between(at, *band, color=look["color"], alpha=0.15, linewidth=0)
        bars = np.histogram(risks, edges, weights=counts)[0]
        below.stairs(bars * (bars >= FEWEST_PATIENTS), edges, linewidth=0.9, **look)
    axes.set(xlim=UNIT, ylim=UNIT, ylabel="Observed risk")
    below.set(xlabel="Predicted risk", ylabel="Patients")
    style.legend(figure, lines)
    return figure


def _smoothed(risks: Floats, positive: Mask, counts: Floats) -> tuple[Floats, Floats, Floats]:
    """Return predicted risks, the curve there, and its band from a Bayesian bootstrap."""
    passed = np.cumsum(counts)
    knots = np.interp(np.array(KNOTS) * passed[-1], passed, risks)[:, None]
    ends = np.interp([FEWEST_PATIENTS, passed[-1] - FEWEST_PATIENTS], passed, risks)
    at = np.linspace(ends[0], ends[1], 60)
    weights = np.vstack([counts, np.random.default_rng(0).gamma(counts, size=(400, len(counts)))])
    [curves] = smooth_curve(risks[None], positive, weights.T, knots, at[None])
    low, high = np.quantile(curves[:, 1:], [0.025, 0.975], axis=1)
    least = min(3 * len(KNOTS) / passed[-1], 1)  # The rule of three, where the curve is at 0 or 1.
    return at, curves[:, 0], np.array([np.minimum(low, 1 - least), np.maximum(high, least)])


def decision(rows: Rows) -> Figure:
    """Draw decision curves from rows of config, cutoff, net_benefit, treat_all."""
    figure, axes = style.single(3.1, "Risk at which one would act", "Net benefit")
    first = next(iter(grouped(rows, "config").values()))
    (everyone,) = axes.plot(
        values(first, "cutoff"), values(first, "treat_all"), color="black", linewidth=0.7
    )
    no_one = axes.axhline(0, **style.REFERENCE)
    lines = _lines(axes, rows, "cutoff", "net_benefit")
    top = max(0.01, *values(rows, "net_benefit"), *values(rows, "treat_all"))
    axes.set(xlim=(0, 1), ylim=(-0.15 * top, 1.08 * top))
    style.legend(figure, [*lines, (everyone, "Treat all"), (no_one, "Treat none")])
    return figure


def threshold_sweep(rows: Rows, chosen: list[float]) -> Figure:
    """Draw the metrics of `SWEPT` by cutoff, and mark each fold's chosen threshold."""
    figure, axes = style.single(2.7, "Threshold", "Score")
    entries = []
    for index, metric in enumerate(SWEPT):
        scores = np.array(values(rows, metric), dtype=float)
        (line,) = axes.plot(values(rows, "cutoff"), scores, **style.series(index))
        entries.append((line, metric_heading(metric)))
    marks = sorted(set(chosen))
    (used,) = axes.plot(marks, [0.03] * len(marks), "|", color="black", markersize=9, mew=0.6)
    axes.set(xlim=UNIT, ylim=UNIT)
    style.legend(figure, [*entries, (used, "Thresholds used")], 3)
    return figure


def _square(x: str, y: str) -> tuple[Figure, Axes]:
    figure, axes = style.single(3.4, x, y)
    axes.set(xlim=UNIT, ylim=UNIT)
    return figure, axes


def _lines(axes: Axes, rows: Rows, x: str, y: str, **look: Any) -> list[tuple[Any, str]]:
    return [
        (axes.plot(values(part, x), values(part, y), **style.series(index), **look)[0], config)
        for index, (config, part) in enumerate(grouped(rows, "config").items())
    ]
