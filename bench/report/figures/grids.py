"""Figures that are a grid of coloured cells."""

import re
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from bench.arrays import Floats
from bench.report.figures import style
from bench.report.rows import Row, Rows, grouped
from bench.report.wording import count, decimals, number

MAX_NUMBERED_COLUMNS = 12
LETTERS_ACROSS = 45  # Of a figure, beside its row names.


def heat_map(rows: Rows, metric_title: str, lower_is_better: bool) -> Figure:
    """Draw scores from rows of model, resampler and estimate."""
    models, resamplers = list(grouped(rows, "model")), list(grouped(rows, "resampler"))
    grid = _grid(rows, "model", models, "resampler", resamplers, "estimate")
    figure, axes = style.single(style.rows_height(models, 20) + 0.7 + len(models) / 25)
    image = axes.imshow(grid, cmap="viridis_r" if lower_is_better else "viridis", aspect="auto")
    _name_cells(axes, models, resamplers)
    if len(resamplers) <= MAX_NUMBERED_COLUMNS:
        digits, size = decimals(float(np.nanmax(abs(grid), initial=0))), 7
        if len(resamplers) > 6:  # The cells are narrow.
            digits, size = max(digits - 1, 0), 6

        def text(y: int, x: int) -> str:
            return re.sub(r"^0(?=\.)", "", number(grid[y, x], digits))

        _write_cells(axes, image, grid, text, size)
    bar = figure.colorbar(image, location="top", aspect=35, label=metric_title)
    bar.outline.set_visible(False)
    return figure


def confusion(rows: Rows) -> Figure:
    """Draw confusion matrices from rows of config, actual, predicted, patients and share."""
    configs, classes = grouped(rows, "config"), list(grouped(rows, "actual"))
    titles = {
        config: style.label(config, LETTERS_ACROSS // len(configs), lines=7) for config in configs
    }
    lines = max(title.count("\n") for title in titles.values())
    figure = style.canvas((1.55 if len(configs) > 1 else 2.4) + 0.12 * lines)
    panels = figure.subplots(1, len(configs), squeeze=False)[0]
    for axes, (config, part) in zip(panels, configs.items(), strict=True):
        _confusion_panel(axes, part, classes, len(configs))
        axes.set_title(titles[config], fontsize=7)
    panels[0].set_yticks(range(len(classes)), [style.label(name, 10) for name in classes])
    panels[0].set_ylabel("Actual")
    figure.supxlabel("Predicted")
    return figure


def correlations(rows: Rows) -> Figure:
    """Draw a matrix from rows of a, b and correlation."""
    names = list(grouped(rows, "a"))
    figure, axes = style.single(1.7 + 0.12 * len(names))
    grid = _grid(rows, "a", names, "b", names, "correlation")
    image = axes.imshow(grid, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    _name_cells(axes, names, names, lines=1, rotation=90)
    figure.colorbar(
        image, location="top", aspect=35, label="Pearson's r", ticks=[-1, -0.5, 0, 0.5, 1]
    )
    return figure


def _confusion_panel(axes: Axes, rows: list[Row], classes: list[str], panels: int) -> None:
    shares = _grid(rows, "actual", classes, "predicted", classes, "share")
    counts = _grid(rows, "actual", classes, "predicted", classes, "patients")
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    if len(classes) <= MAX_NUMBERED_COLUMNS:
        _write_cells(axes, image, shares, lambda y, x: count(counts[y, x]), 7)
    names = [style.label(name, 10) for name in classes]
    crowded = panels * len(classes) * max(len(name) for name in names) > LETTERS_ACROSS
    axes.set_xticks(
        range(len(classes)), names, rotation=40 if crowded else 0, rotation_mode="xtick"
    )
    axes.set_yticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _grid(rows: Rows, y: str, down: list[str], x: str, across: list[str], value: str) -> Floats:
    cells = {(getattr(row, y), getattr(row, x)): getattr(row, value) for row in rows}
    return np.array([[cells.get((a, b)) for b in across] for a in down], dtype=float)


def _name_cells(
    axes: Axes, down: list[str], across: list[str], lines: int = 2, rotation: int = 45
) -> None:
    axes.set_yticks(range(len(down)), [style.label(name, 22, lines) for name in down])
    names = [style.label(name, 22, 1) for name in across]
    axes.set_xticks(range(len(across)), names, rotation=rotation, rotation_mode="xtick")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _write_cells(
    axes: Axes, image: AxesImage, grid: Floats, text: Callable[[int, int], str], size: float
) -> None:
    brightness = image.to_rgba(grid)[..., :3] @ [0.3, 0.6, 0.1]
    for y, x in np.argwhere(~np.isnan(grid)):
        colour = "black" if brightness[y, x] > 0.5 else "white"
        axes.text(x, y, text(y, x), ha="center", va="center", c=colour, size=size, in_layout=False)
