"""Demšar's critical-difference diagram, with bars from pairwise tests."""

import math

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bench.report.figures import style
from bench.report.rows import Rows, values


def critical_difference(rows: Rows, bars: list[tuple[int, int]]) -> Figure:
    """Draw a critical-difference diagram from rows of name and mean_rank, best first.

    Each bar is given by the positions of the first and the last row that it joins.
    """
    ranks, names = values(rows, "mean_rank"), values(rows, "name")
    top = -1.2 - 0.45 * len(bars)
    figure, axes = style.single(style.rows_height(names) + 0.1 + 0.07 * len(bars))
    style.name_rows(axes, names)
    first_tick, last_tick = math.floor(ranks[0]), math.floor(ranks[-1]) + 1
    margin = 0.04 * (last_tick - first_tick)
    for y, rank in enumerate(ranks):
        axes.plot([first_tick - margin, rank, rank], [y, y, top], color=style.GREY, linewidth=0.6)
    for index, (first, last) in enumerate(bars):
        span = [ranks[first] - margin / 4, ranks[last] + margin / 4]
        axes.plot(span, 2 * [top + 0.6 + 0.45 * index], color=style.BLUE, linewidth=2.5)
    axes.set(xlim=(first_tick - margin, last_tick + margin), ylim=(len(rows) - 0.4, top))
    axes.set_xlabel("Mean rank (1 is best)")
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    return figure
