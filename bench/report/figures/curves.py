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


def decision(rows: Rows, gains: Rows) -> Figure:
    """Draw rows of config, cutoff, net_benefit, treat_all and limits, and below them any gains."""
    figure = style.canvas(4.6 if gains else 3.1)
    heights = (2, 1) if gains else (1,)
    panels = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    first = next(iter(grouped(rows, "config").values()))
    cutoffs, treat_all = values(first, "cutoff"), values(first, "treat_all")
    (everyone,) = panels[0].plot(cutoffs, treat_all, color="black", linewidth=0.7)
    no_one = panels[0].axhline(0, **style.REFERENCE)
    lines = _banded(panels[0], rows, "net_benefit")
    top = max(0.01, *filter(None, values(rows, "ci_high")), *treat_all)
    bottom = max(min([0, *filter(None, values(rows, "ci_low"))]), -0.15 * top)
    panels[0].set(ylabel="Net benefit", ylim=(bottom - 0.03 * top, 1.03 * top))
    if gains:
        panels[1].axhline(0, **style.REFERENCE)
        _banded(panels[1], gains, "gain")
        low, high = np.clip(panels[1].get_ylim(), -top, top)
        panels[1].set(ylabel="Gain over the score", ylim=(low, high))
    panels[-1].set(xlabel="Risk at which one would act", xlim=(cutoffs[0], cutoffs[-1]))
    style.legend(figure, [*lines, (everyone, "Treat all"), (no_one, "Treat none")])
    return figure


def _banded(axes: Axes, rows: Rows, y: str) -> list[tuple[Any, str]]:
    lines = _lines(axes, rows, "cutoff", y)
    for (line, _), part in zip(lines, grouped(rows, "config").values(), strict=True):
        x, low, high = (
            np.array(values(part, name), float) for name in ("cutoff", "ci_low", "ci_high")
        )
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    return lines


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
