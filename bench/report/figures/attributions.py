"""Importances and attributions."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bench.report.figures import style
from bench.report.rows import Rows, grouped, values

MAX_DOTS = 400  # For each feature.
HEIGHTS = {0: ("Low value", style.BLUE), 1: ("Middle", "#BBBBBB"), 2: ("High", style.VERMILION)}
NO_HEIGHT = ("Category or missing", "black")


def bars(rows: Rows, axis: str) -> Figure:
    """Draw importances from rows of feature, config, estimate, ci_low and ci_high."""
    names, configs = list(grouped(rows, "feature")), grouped(rows, "config")
    more = 0.15 * len(configs) + 0.035 * len(names) * (len(configs) - 1)
    figure, axes = style.single(style.rows_height(names, 24) + more + 0.1, axis)
    thickness, entries = 0.8 / len(configs), []
    for index, (config, part) in enumerate(configs.items()):
        y = [names.index(row.feature) - 0.4 + (index + 0.5) * thickness for row in part]
        drawn = axes.barh(y, values(part, "estimate"), thickness, color=style.COLOURS[index])
        low, high = (np.array(values(part, limit), dtype=float) for limit in ("ci_low", "ci_high"))
        axes.hlines(y, low, high, color="black", linewidth=0.5)
        entries.append((drawn, config))
    axes.axvline(0, color="black", linewidth=0.6)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    style.name_rows(axes, names, 24)
    style.legend(figure, entries)
    return figure


def bar_panels(rows: Rows, one_scale: bool = False) -> Figure:
    """Draw bar charts side by side, from rows of name, panel and value."""
    names, panels = list(grouped(rows, "name")), grouped(rows, "panel")
    width = 34 if len(panels) == 1 else 22
    figure = style.canvas(style.rows_height(names, width))
    grid = figure.subplots(1, len(panels), squeeze=False, sharex=one_scale)[0]
    for axes, (panel, part) in zip(grid, panels.items(), strict=True):
        known = [row for row in part if row.value is not None]
        colours = [style.VERMILION if row.value > 0 else style.BLUE for row in known]
        axes.barh(
            [names.index(row.name) for row in known], values(known, "value"), 0.7, color=colours
        )
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set(
            xlabel=style.label(panel, 40 // len(panels)), yticks=[], ylim=(len(names) - 0.4, -0.6)
        )
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(4 if len(panels) == 1 else 2))
    style.name_rows(grid[0], names, width)
    return figure


def beeswarm(rows: Rows) -> Figure:
    """Draw SHAP values from rows of feature, effect, height and patients."""
    features = grouped(rows, "feature")
    names = list(features)
    figure, axes = style.single(
        style.rows_height(names, 24) + 0.3 + 0.05 * len(names), "SHAP value"
    )
    chance = np.random.default_rng(0)
    for y, part in enumerate(features.values()):
        dots = np.repeat(np.arange(len(part)), values(part, "patients"))
        dots = chance.permutation(dots)[:MAX_DOTS]
        x = np.array(values(part, "effect"))[dots]
        _, column, sizes = np.unique(x, return_inverse=True, return_counts=True)
        spread = chance.uniform(-0.42, 0.42, len(x)) * np.sqrt(sizes[column] / sizes.max())
        colours = [HEIGHTS.get(part[dot].height, NO_HEIGHT)[1] for dot in dots]
        axes.scatter(x, y + spread, s=2.5, c=colours, linewidths=0)
    axes.axvline(0, **style.REFERENCE)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    style.name_rows(axes, names, 24)
    present = {HEIGHTS.get(row.height, NO_HEIGHT) for row in rows}
    kinds = [kind for kind in [*HEIGHTS.values(), NO_HEIGHT] if kind in present]
    handles = [
        Line2D([], [], color=c, marker="o", linestyle="none", label=name) for name, c in kinds
    ]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=4, columnspacing=0.6, handletextpad=0
    )
    return figure
