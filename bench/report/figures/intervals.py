"""Forest plots: estimates with their confidence intervals, one to a row."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bench.report.figures import style
from bench.report.rows import Row, Rows, grouped, values
from bench.results.board import BASELINE


def forest(rows: Rows, metric_title: str) -> Figure:
    """Draw a forest plot from rows of config, estimate, ci_low, ci_high and tied_with_best."""
    names = values(rows, "config")
    figure, axes = _chart(names, f"{metric_title} (95% CI)", extra_height=0.25)
    kinds = {}
    for y, row in enumerate(rows):
        if row.config == BASELINE:
            _dot(axes, y, row, color=style.GREY, marker="s")
        elif row.tied_with_best:
            kinds["The best, or not significantly worse"] = _dot(axes, y, row, color=style.BLUE)
        else:
            kinds["Others"] = _dot(axes, y, row, color=style.VERMILION, markerfacecolor="white")
    if kinds:
        figure.legend(kinds.values(), kinds.keys(), loc="outside lower center", ncols=2)
    return figure


def panels(rows: Rows, reference: float | None = None) -> Figure:
    """Draw forest plots side by side, from rows of name, panel, estimate, ci_low and ci_high."""
    names, columns = list(grouped(rows, "name")), grouped(rows, "panel")
    figure = style.canvas(style.rows_height(names, 22))
    grid = figure.subplots(1, len(columns), squeeze=False)[0]
    for axes, (panel, part) in zip(grid, columns.items(), strict=True):
        for row in part:
            _dot(axes, names.index(row.name), row, color=style.BLUE)
        if reference is not None:
            axes.axvline(reference, **style.REFERENCE)
        axes.set_xlabel(style.label(panel, 42 // len(columns), lines=3))
        axes.set(yticks=[], ylim=(len(names) - 0.4, -0.6))
        # Labels such as -0.04 are wider than "auto" allows for.
        ticks = MaxNLocator("auto" if len(columns) == 1 else 2, steps=[1, 2, 3, 4, 5, 10])
        axes.xaxis.set_major_locator(ticks)
        axes.grid(axis="x", color=style.PALE, linewidth=0.5)
    style.name_rows(grid[0], names, 22)
    return figure


def claims(rows: Rows) -> Figure:
    """Draw a forest plot of our estimates, with a cross at each published figure.

    The rows have name, published, estimate, ci_low and ci_high.
    """
    figure, axes = _chart(values(rows, "name"), "Score", extra_height=0.25)
    ours = [_dot(axes, y, row, color=style.BLUE) for y, row in enumerate(rows)]
    (theirs,) = axes.plot(values(rows, "published"), range(len(rows)), "x", color=style.VERMILION)
    style.legend(figure, [(ours[0], "Ours, with 95% CI"), (theirs, "Published")], 2)
    return figure


def leak_audit(rows: Rows, metric_title: str) -> Figure:
    """Draw each config's score with resampling before the split (a leak) and after it."""
    names = values(rows, "honest_config")
    figure, axes = _chart(names, f"{metric_title} (95% CI)", 0.25 + len(names) / 15)
    for y, row in enumerate(rows):
        fair = Row(estimate=row.honest_estimate, ci_low=row.honest_low, ci_high=row.honest_high)
        unfair = Row(estimate=row.leaky_estimate, ci_low=row.leaky_low, ci_high=row.leaky_high)
        honest = _dot(axes, y - 0.18, fair, color=style.BLUE)
        leaky = _dot(axes, y + 0.18, unfair, color=style.VERMILION, marker="X")
    style.legend(figure, [(honest, "Honest: split first"), (leaky, "LEAKY: resampled first")], 2)
    return figure


def _chart(names: list[str], x: str, extra_height: float) -> tuple[Figure, Axes]:
    figure, axes = style.single(style.rows_height(names) + extra_height, x)
    style.name_rows(axes, names)
    axes.grid(axis="x", color=style.PALE, linewidth=0.5)
    return figure, axes


def _dot(axes: Axes, y: float, row: Row, marker: str = "o", **look: Any) -> Any:
    x = float("nan") if row.estimate is None else row.estimate
    (dot,) = axes.plot(x, y, marker=marker, linestyle="none", zorder=3, **look)
    if row.ci_low is not None:
        axes.plot([row.ci_low, row.ci_high], [y, y], color=dot.get_color(), linewidth=1)
    return dot
