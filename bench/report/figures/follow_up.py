"""Curves over the time of follow-up."""

from matplotlib.figure import Figure

from bench.privacy import MIN_PATIENTS
from bench.report.figures import style
from bench.report.figures.panels import Panels
from bench.report.rows import Rows, grouped, values


def incidence(rows: Rows, time: str) -> Figure:
    """Draw each risk group's cumulative incidence curve, with the numbers at risk beneath."""
    panels = Panels(rows, 3.5, (5, 1), "risk_group", same_x=False)
    names, times = list(grouped(rows, "risk_group")), sorted(set(values(rows, "time")))
    # The 60 steps can be ticked in any of these ways. Whole numbers are best.
    ticks = next((n for n in (5, 4, 6, 3) if times[-1] % n == 0), 5)
    marked = times[:: (len(times) - 1) // ticks]
    span = (-0.07 * times[-1], 1.05 * times[-1])
    for (axes, table), part in panels:
        enough = [row for row in part if row.at_risk >= MIN_PATIENTS]
        panels.lines(axes, enough, "time", "observed", drawstyle="steps-post")
        axes.set_xticks(marked, [f"{at:,.0f}" if at >= 100 else f"{at:.3g}" for at in marked])
        axes.set_xlim(span)
        for row in (row for row in part if row.time in marked):
            few = 0 < row.at_risk < MIN_PATIENTS
            text = f"<{MIN_PATIENTS}" if few else f"{row.at_risk:,.0f}"
            index = names.index(row.risk_group)
            table.text(row.time, index, text, ha="center", va="center", size=7, in_layout=False)
        table.set(xlim=span, xticks=[])
        table.set_title("Number at risk", loc="left", pad=2)
        table.spines[:].set_visible(False)
        style.name_rows(table, names)
    panels.grid[0, 0].set_ylim(bottom=0)
    panels.grid[0, 0].locator_params("y", nbins=5)
    return panels.finish(style.label(time, 50), "Cumulative incidence")


def auc_over_time(rows: Rows, time: str) -> Figure:
    """Draw each config's time-dependent AUC. `time` is the label of the horizontal axis."""
    panels = Panels(rows, 3.0)
    for (axes,), part in panels:
        axes.axhline(0.5, **style.REFERENCE)
        panels.lines(axes, part, "time", "estimate", marker="o", markersize=2.5)
    panels.grid[0, 0].set_xlim(left=0)
    return panels.finish(style.label(time, 50), "AUC")
