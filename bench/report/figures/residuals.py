"""Observed and predicted values of a continuous outcome, in groups of patients."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.report.figures import style
from bench.report.figures.panels import Panels, columns
from bench.report.rows import Rows


def observed(rows: Rows, target: str) -> Figure:
    """Draw observed against predicted values, from rows of the view `value_bins`."""
    panels = Panels(rows, 3.4)
    for (axes,), part in panels:
        axes.axline((part[0].mean_predicted,) * 2, slope=1, **style.REFERENCE)
        bars = _means(panels, axes, part, "observed", 1)
    x, y = (style.label(f"{word} {target}", 45) for word in ("Predicted", "Observed"))
    return panels.finish(x, y, more=[(bars, "Interquartile range")])


def residuals(rows: Rows, shares: Rows, width: float, target: str) -> Figure:
    """Draw the residuals against the predicted value, and below them their histogram.

    `rows` are from the view `value_bins`. `shares` are the histogram's bars, each `width` wide.
    """
    panels = Panels(rows, 4.2, (2, 1), same_x=False)
    for (axes, below), part in panels:
        axes.axhline(0, **style.REFERENCE)
        bars = _means(panels, axes, part, "residual", 0)
        own = [row for row in shares if row.panel == part[0].panel]
        middles, heights = columns(own, "residual", "share")
        below.bar(middles, heights, 0.92 * width, color=style.BLUE, alpha=0.5)
        below.axvline(0, **style.REFERENCE)
        below.set_xlabel("Residual")
    panels.grid[1, 0].set_ylabel("Share")
    x = style.label(f"Predicted {target}", 45)
    return panels.finish(x, "Residual", more=[(bars, "Interquartile range")])


def _means(panels: Panels, axes: Axes, rows: Rows, spread: str, slope: int) -> Any:
    """Draw each bin's mean, confidence interval and quartiles, and return the quartile bars.

    `spread` and `slope` are "observed" and 1 for observed values, or "residual" and 0 for
    residuals.
    """
    for index, part in panels.series(rows):
        x, *errors = columns(part, "mean_predicted", "mean_error", "ci_low", "ci_high")
        mean, low, high = (slope * x + error for error in errors)
        quartiles, colour = columns(part, f"{spread}_q1", f"{spread}_q3"), style.COLOURS[index]
        bars = axes.vlines(x, *quartiles, color=colour, alpha=0.2, linewidth=5)
        axes.vlines(x, low, high, color=colour, linewidth=0.8)
        panels.line(axes, index, x, mean, marker=style.MARKERS[index], linestyle="none")
    return bars
