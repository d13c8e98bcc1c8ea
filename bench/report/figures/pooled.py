"""The forest plot of a meta-analysis: each hospital, their summary, and a new hospital's range."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bench.report.figures import style
from bench.report.rows import Row, Rows, grouped

POOLED, NEW = "Pooled", "A new hospital"


def forest(rows: Rows, summaries: Rows) -> Figure:
    """Draw one panel for each summary, with the hospitals' rows of its metric above it.

    `rows` have hospital, metric, estimate, ci_low and ci_high. `summaries` have the columns of
    `site_summary`, the panel's `title`, and the metric's `ideal` value or None.
    """
    hospitals = list(grouped(rows, "hospital"))
    has_range = any(summary.prediction_low is not None for summary in summaries)
    names = [*hospitals, POOLED, *([NEW] if has_range else [])]
    figure = style.canvas(style.rows_height(names, 22) + 0.06 * len(names), 2 * style.COLUMN)
    grid, by_metric = figure.subplots(1, len(summaries), squeeze=False)[0], grouped(rows, "metric")
    for axes, summary in zip(grid, summaries, strict=True):
        for row in by_metric[summary.metric]:
            y = hospitals.index(row.hospital)
            axes.plot(row.estimate, y, "s", color=style.BLUE, zorder=3)
            if row.ci_low is not None:
                axes.plot([row.ci_low, row.ci_high], [y, y], color=style.BLUE, linewidth=1)
        _summary(axes, len(hospitals), summary)
        if summary.ideal is not None:
            axes.axvline(summary.ideal, **style.REFERENCE)
        axes.set(xlabel=style.label(summary.title), yticks=[], ylim=(len(names) - 0.4, -0.6))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        if summary.is_ratio and axes.dataLim.x0 > 0:
            _log_scale(axes)
        axes.grid(axis="x", color=style.PALE, linewidth=0.5)
    style.name_rows(grid[0], names, 22)
    return figure


def _summary(axes: Axes, y: int, summary: Row) -> None:
    xs = summary.ci_low, summary.estimate, summary.ci_high, summary.estimate
    axes.axhline(y - 0.5, color=style.PALE, linewidth=0.5)
    axes.fill(xs, [y, y - 0.3, y, y + 0.3], color=style.VERMILION, linewidth=0.5, zorder=3)
    if summary.prediction_low is not None:
        ends = summary.prediction_low, summary.prediction_high
        axes.plot(ends, [y + 1, y + 1], color=style.VERMILION, linewidth=2, solid_capstyle="butt")


def _log_scale(axes: Axes) -> None:
    """Show a ratio on the log scale, with a few round ticks however wide its range is."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high) if high < 5 * low else []
    if not len(ticks):
        steps = (1, 2, 5) if high < 100 * low else (1,)
        ticks = [step * 10.0**power for power in range(-9, 10) for step in steps]
    shown = [tick for tick in ticks if low <= tick <= high]
    shown = shown[:: 1 + len(shown) // 7]
    axes.set_xticks(shown, [f"{tick:g}" for tick in shown])
    axes.minorticks_off()
