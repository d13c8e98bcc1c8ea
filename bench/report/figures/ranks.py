"""Demšar's critical-difference diagram."""

import math

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bench.report.figures import style
from bench.report.rows import Rows, values


def critical_difference(rows: Rows) -> Figure:
    """Draw rows of name, mean_rank and critical_difference, which come best first."""
    ranks, names = values(rows, "mean_rank"), values(rows, "name")
    difference = rows[0].critical_difference
    bars = _cliques(ranks, difference)
    top = -1.2 - 0.45 * len(bars)
    figure, axes = style.single(style.rows_height(names) + 0.2 + 0.07 * len(bars))
    style.name_rows(axes, names)
    right = math.ceil(max(ranks[-1], 1 + difference))
    left = 1 - 0.04 * right
    for y, rank in enumerate(ranks):
        axes.plot([left, rank, rank], [y, y, top], color=style.GREY, linewidth=0.6)
    for index, (first, last) in enumerate(bars):
        span = [ranks[first], ranks[last]]
        axes.plot(span, 2 * [top + 0.6 + 0.45 * index], color=style.BLUE, linewidth=2.5)
    (ruler,) = axes.plot([1, 1 + difference], 2 * [len(rows)], "|-", color=style.VERMILION)
    axes.set(xlim=(left, right + 0.04 * right), ylim=(len(rows) + 0.6, top))
    axes.set_xlabel("Mean rank (1 is best)")
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    style.legend(figure, [(ruler, f"Critical difference, {difference:.2f}")])
    return figure


def _cliques(ranks: list[float], difference: float) -> list[tuple[int, int]]:
    """Return the longest stretches of configs whose ranks lie within the critical difference."""
    found: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = max(index for index, other in enumerate(ranks) if other - rank <= difference)
        if last > first and (not found or last > found[-1][1]):
            found.append((first, last))
    return found
