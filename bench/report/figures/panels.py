"""Figures with side-by-side panels, one for each validation design, that share a legend."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.report.figures import style
from bench.report.rows import Row, Rows, grouped, values

PANEL_WIDTH = 3.2


class Panels:
    """A figure with a column of axes for each value of the rows' column `panel`.

    Each value of the column `key` is a series, which has the same colour and dash in every panel.
    Only the first has a band. `ratios` are the relative heights of the axes in a column.
    """

    def __init__(
        self, rows: Rows, height: float, ratios: tuple[float, ...] = (1,), key: str = "config",
        same_x: bool = True,
    ) -> None:  # fmt: skip
        self._parts, self._key, self._names = grouped(rows, "panel"), key, list(grouped(rows, key))
        self._entries: dict[str, Any] = {}
        across = len(self._parts)
        self.figure = style.canvas(height, max(style.COLUMN, PANEL_WIDTH * across))
        self.grid = self.figure.subplots(
            len(ratios), across, sharex=same_x or "row", sharey="row", squeeze=False,
            height_ratios=ratios,
        )  # fmt: skip
        for axes, title in zip(self.grid[0], self._parts, strict=True):
            axes.set_title(style.label(title, 50) if across > 1 else "")

    def __iter__(self) -> Iterator[tuple[list[Axes], list[Row]]]:
        return zip(self.grid.T.tolist(), self._parts.values(), strict=True)

    def series(self, rows: Rows) -> Iterator[tuple[int, list[Row]]]:
        """Yield each series' number, which is the same in all panels, and its rows."""
        for name, part in grouped(rows, self._key).items():
            yield self._names.index(name), part

    def line(self, axes: Axes, index: int, x: Any, y: Any, band: Any = (), **look: Any) -> None:
        """Draw a series, and any band of lower and upper limits."""
        (line,) = axes.plot(x, y, **style.series(index) | look)
        self._entries[self._names[index]] = line
        if len(band) and index == 0:
            step: Any = "post" if look.get("drawstyle") == "steps-post" else None
            low, high = band
            axes.fill_between(x, low, high, step=step, color=line.get_color(), alpha=0.15, lw=0)

    def lines(self, axes: Axes, rows: Rows, x: str, y: str, **look: Any) -> None:
        """Draw every series from two columns, with a band where the rows have limits."""
        for index, part in self.series(rows):
            band = columns(part, "ci_low", "ci_high") if hasattr(part[0], "ci_low") else ()
            across, up = columns(part, x, y)
            self.line(axes, index, across, up, band, **look)

    def finish(self, x: str, *y: str, more: list[tuple[Any, str]] | None = None) -> Figure:
        """Label the axes, from the top down, and add the legend with `more` entries."""
        for axes, label in zip(self.grid[:, 0], y, strict=False):
            axes.set_ylabel(label)
        for axes in self.grid[len(y) - 1]:
            axes.set_xlabel(x)
        entries = [(self._entries[name], name) for name in self._names if name in self._entries]
        entries += more or []
        fitting = max(1, 56 * len(self._parts) // (max(len(name) for _, name in entries) + 8))
        across = -(-len(entries) // -(-len(entries) // fitting))  # So that the lines are even.
        labels = [style.label(name, 56) for _, name in entries]
        handles = [handle for handle, _ in entries]
        self.figure.legend(handles, labels, loc="outside lower center", ncols=across)
        return self.figure


def columns(rows: Rows, *names: str) -> Any:
    """Return some columns as numbers, with NaN for NULL."""
    return np.array([values(rows, name) for name in names], dtype=float)
