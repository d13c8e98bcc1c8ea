"""The figure of a regression's spline terms."""

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from bench.report.figures import style
from bench.report.rows import Rows, grouped, values


def splines(rows: Rows, effect: str, is_ratio: bool) -> Figure:
    """Draw a panel for each spline: its effect against a reference value, with a confidence band.

    `effect` labels the vertical axis, which is logarithmic if the effect `is_ratio`.
    """
    curves = grouped(rows, "variable")
    across = min(2, len(curves))
    down = -(-len(curves) // across)
    figure = style.canvas(0.3 + 1.5 * down)
    for place, (variable, part) in enumerate(curves.items(), start=1):
        axes, x = figure.add_subplot(down, across, place), values(part, "value")
        axes.plot(x, values(part, "effect"), color=style.BLUE)
        if part[0].ci_low is not None:
            limits = values(part, "ci_low"), values(part, "ci_high")
            axes.fill_between(x, *limits, color=style.BLUE, alpha=0.2, linewidth=0)
        axes.plot(part[0].reference, int(is_ratio), "o", color="black")
        axes.axhline(int(is_ratio), **style.REFERENCE)
        axes.set_xlabel(style.label(variable, 48 // across))
        if is_ratio:
            axes.set_yscale("log")
            low, high = axes.get_ylim()
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
            axes.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    figure.supylabel(effect)
    return figure
