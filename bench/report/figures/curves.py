"""Curves over thresholds and probabilities."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.report.figures import style
from bench.report.rows import Rows, grouped, values
from bench.report.wording import metric_heading

UNIT = (-0.02, 1.02)
SWEPT = ("sensitivity", "specificity", "precision", "accuracy")


def roc(rows: Rows) -> Figure:
    """Rows: config, false_positive_rate, sensitivity."""
    figure, axes = _square("1 − specificity", "Sensitivity")
    axes.plot([0, 1], [0, 1], **style.REFERENCE)
    lines = _lines(axes, rows, "false_positive_rate", "sensitivity")
    for line, _ in lines:
        line.set_data([0, *line.get_xdata()], [0, *line.get_ydata()])
    style.legend(figure, lines)
    return figure


def precision_recall(rows: Rows) -> Figure:
    """Rows: config, recall, precision, prevalence."""
    figure, axes = _square("Recall (sensitivity)", "Precision")
    chance = axes.axhline(rows[0].prevalence, **style.REFERENCE)
    axes.set_ylim(max(UNIT[0], min(rows[0].prevalence, *values(rows, "precision")) - 0.1), 1.01)
    lines = _lines(axes, rows, "recall", "precision", drawstyle="steps-pre")
    style.legend(figure, [*lines, (chance, "Prevalence")])
    return figure


def calibration(rows: Rows) -> Figure:
    """Rows: config, mean_probability, observed, ci_low, ci_high."""
    figure, axes = _square("Predicted risk", "Observed share of positives")
    axes.plot([0, 1], [0, 1], **style.REFERENCE)
    lines = _lines(axes, rows, "mean_probability", "observed", linewidth=0.8)
    for (line, config), marker in zip(lines, style.MARKERS, strict=False):
        line.set_marker(marker)
        bins = [row for row in rows if row.config == config]
        x, low, high = (values(bins, name) for name in ("mean_probability", "ci_low", "ci_high"))
        axes.vlines(x, low, high, color=line.get_color(), linewidth=0.6, alpha=0.6)
    style.legend(figure, lines)
    return figure


def decision(rows: Rows) -> Figure:
    """Rows: config, cutoff, net_benefit, treat_all."""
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
    """Rows: cutoff, and each metric of `SWEPT`. `chosen` has each fold's threshold."""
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
