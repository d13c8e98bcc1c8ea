"""Figures of the distributions of risks and features, drawn from counts and not single patients."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bench.report.figures import style
from bench.report.figures.panels import columns
from bench.report.rows import Rows, grouped, values
from bench.report.wording import count

PANELS_ACROSS = 3


def risk_by_outcome(rows: Rows, width: float) -> Figure:
    """Draw histograms from rows of actual, low and share. Each bin starts at `low`."""
    figure, axes = style.single(2.3, "Predicted risk", "Share of the class")
    entries = []
    for index, (actual, bins) in enumerate(grouped(rows, "actual").items()):
        left = np.array(values(bins, "low")) + width * (0.06 + 0.44 * index)
        bars = axes.bar(left, values(bins, "share"), 0.44 * width, align="edge", **_fill(index))
        entries.append((bars, f"Actual: {actual}"))
    axes.set_xlim(0, 1)
    axes.locator_params(axis="y", steps=[1, 2, 5, 10])  # Whole percentages.
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    style.legend(figure, entries, 2)
    return figure


def risk_groups(rows: Rows) -> Figure:
    """Draw each risk group's observed risk as a bar, and its mean predicted risk as a marker.

    The rows have risk_group, patients, mean_probability, observed, ci_low and ci_high.
    """
    figure, axes = style.single(2.3, y="Risk")
    x = np.arange(len(rows))
    bars = axes.bar(x, columns(rows, "observed")[0], 0.55, color=style.SKY)
    axes.vlines(x, *columns(rows, "ci_low", "ci_high"), color="black", linewidth=0.8)
    (dots,) = axes.plot(x + 0.14, values(rows, "mean_probability"), "D", color=style.VERMILION)
    axes.set_xticks(x, [f"{row.risk_group}\nn = {count(row.patients)}" for row in rows])
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    style.legend(figure, [(bars, "Observed (95% CI)"), (dots, "Mean predicted risk")], 2)
    return figure


def features_by_outcome(rows: Rows, labels: dict[str, str]) -> Figure:
    """Draw a bar chart for each feature, of its levels' shares in each outcome class.

    The rows have feature, level, actual and share. `labels` names each class in the legend.
    """
    features, classes = grouped(rows, "feature"), list(labels)
    down = math.ceil(len(features) / PANELS_ACROSS)
    figure = style.canvas(0.4 + 1.05 * down)
    entries: dict[str, Any] = {}
    for index, (feature, part) in enumerate(features.items()):
        axes = figure.add_subplot(down, min(PANELS_ACROSS, len(features)), index + 1)
        entries |= _level_bars(axes, part, classes)
        axes.set_title(style.label(feature, 15), fontsize=7, pad=2)
        axes.set(ylim=(0, 1), yticks=[])
        if index % PANELS_ACROSS == 0:
            axes.set_yticks([0, 0.5, 1], ["0", "50%", "100%"])
    style.legend(figure, [(entries[name], labels[name]) for name in classes if name in entries], 2)
    return figure


def _level_bars(axes: Axes, rows: Rows, classes: list[str]) -> dict[str, Any]:
    levels, width = list(grouped(rows, "level")), 0.8 / len(classes)
    entries = {}
    for actual, part in grouped(rows, "actual").items():
        index = classes.index(actual)
        left = [levels.index(row.level) - 0.4 + index * width for row in part]
        entries[actual] = axes.bar(left, values(part, "share"), width, align="edge", **_fill(index))
    crowded = len(levels) * max(map(len, levels)) > 15
    names = [style.label(level, 18, 1) for level in levels]
    axes.set_xticks(
        range(len(levels)), names, size=6, rotation=40 if crowded else 0, rotation_mode="xtick"
    )
    axes.tick_params(axis="x", length=0)
    return entries


def _fill(index: int) -> dict[str, Any]:
    """Return a bar's style. The first two differ in lightness as well as in hue."""
    colours = (style.BLUE, style.ORANGE, style.GREEN, style.PURPLE, style.SKY, style.VERMILION)
    return {"color": colours[index % len(colours)], "linewidth": 0}
