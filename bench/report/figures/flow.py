"""The flow of participants."""

from matplotlib.figure import Figure

from bench.report.figures import style
from bench.report.rows import Rows, grouped

LINE = 0.135  # Inches for a line of text.
GAP = 1.6  # Between boxes, in lines.
_BOX = {"boxstyle": "square,pad=0.45", "facecolor": "white", "linewidth": 0.6}


def flow(rows: Rows) -> Figure:
    """Draw a column of boxes for each cohort, from rows of cohort, step, lines and is_aside.

    Boxes of one step are level. One that is aside branches off the arrow, as exclusions do.
    """
    cohorts = grouped(rows, "cohort")
    texts = {
        (row.cohort, row.step): "\n".join(
            style.label(line, 38 if row.is_aside else 56, 3) for line in row.lines
        )
        for row in rows
    }
    tops, depth = {}, 0.8
    for step in sorted(grouped(rows, "step")):
        tops[step] = depth
        depth += 1 + GAP + max(t.count("\n") for (_, at), t in texts.items() if at == step)
    figure = style.canvas((depth - 0.6) * LINE, style.COLUMN * len(cohorts))
    figure.set_layout_engine(None)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, len(cohorts)), ylim=(depth - 0.6, 0))
    axes.set_axis_off()
    arrow = {"arrowstyle": "-|>", "color": "black", "linewidth": 0.6, "shrinkA": 0, "shrinkB": 0}
    for left, boxes in enumerate(cohorts.values()):
        spine, above = left + 0.2, None
        for row in boxes:
            text, top = texts[row.cohort, row.step], tops[row.step]
            x = left + (0.36 if row.is_aside else 0.06)
            axes.text(x, top, text, va="top", bbox=_BOX, zorder=4, linespacing=1.3)
            if row.is_aside:
                axes.annotate("", (x - 0.015, top + 0.4), (spine, top + 0.4), arrowprops=arrow)
                continue
            if above is not None:
                axes.annotate("", (spine, top - 0.35), (spine, above), arrowprops=arrow)
            above = top
    return figure
