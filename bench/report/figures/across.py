"""Figures of a benchmark: differences by data set, score against time, and sweeps."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from bench.report.figures import style
from bench.report.rows import Row, Rows, grouped, values

MIN_LOG_RATIO = 20  # A sweep whose values span this factor gets a logarithmic axis.
MAX_TICKS = 8
_OUTCOMES = {
    1: ("Win", style.BLUE, "o"),
    0: ("Tie", style.GREY, "."),
    -1: ("Loss", style.VERMILION, "x"),
}


def differences(rows: Rows, label: str, direction: int) -> Figure:
    """Draw each method's differences from the reference, one point for each data set.

    The rows have name, differences, mean_difference, ci_low and ci_high. `direction` is 1 if a
    positive difference is a win, and -1 if it is a loss.
    """
    names = values(rows, "name")
    label = style.label(label, 28, lines=5)
    below_axis = 0.4 + 0.15 * len(label.splitlines())
    figure, axes = style.single(style.rows_height(names) + 0.1 * len(rows) + below_axis)
    style.name_rows(axes, names)
    axes.set_xlabel(label)
    axes.axvline(0, **style.REFERENCE)
    x = np.array(values(rows, "differences"))
    # Each data set has its own height within a row, so that equal differences stay apart.
    y = np.arange(len(rows))[:, None] + np.linspace(-0.32, 0.1, x.shape[1])
    entries = []
    for sign, (outcome, colour, marker) in _OUTCOMES.items():
        own = np.sign(direction * x.round(9)) == sign
        (points,) = axes.plot(x[own], y[own], marker, color=colour, markersize=2.2, mew=0.6)
        if own.any():
            entries.append((points, outcome))
    below = np.arange(len(rows)) + 0.27
    axes.hlines(below, values(rows, "ci_low"), values(rows, "ci_high"), "black", linewidth=1)
    (means,) = axes.plot(values(rows, "mean_difference"), below, "D", color="black", markersize=2.5)
    style.legend(figure, [*entries, (means, "Mean")], 4)
    axes.locator_params("x", nbins=4)
    return figure


def pareto_front(rows: Rows, direction: int) -> list[Row]:
    """Return the methods that no other beats in both mean score and time, fastest first."""
    front: list[Row] = []
    for row in sorted(rows, key=lambda row: (row.seconds, -direction * row.mean)):
        if not front or direction * (row.mean - front[-1].mean) > 0:
            front.append(row)
    return front


def pareto(rows: Rows, label: str, direction: int) -> Figure:
    """Draw each method's mean score against its time, and name those on the Pareto front."""
    front = pareto_front(rows, direction)
    figure, axes = style.single(2.7 + 0.14 * len(front), "Seconds for one fold", label)
    (others,) = axes.plot(values(rows, "seconds"), values(rows, "mean"), "o", color=style.GREY)
    others.set(markerfacecolor="white", markeredgewidth=0.7)
    x, y = values(front, "seconds"), values(front, "mean")
    axes.step(x, y, where="post", color=style.BLUE, linewidth=0.8)
    (points,) = axes.plot(x, y, "o", color=style.BLUE)
    entries = []
    for number, row in enumerate(front, 1):
        place = row.seconds, row.mean
        side = 1 if number % 2 else -1  # Neighbours on the front can be close together.
        shift = -5 * side, 5 * side * direction
        axes.annotate(
            str(number), place, shift, textcoords="offset points", ha="center", va="center"
        )
        entries.append((points, f"{number}: {row.name}"))
    _use_log_scale(axes, values(rows, "seconds"))
    axes.margins(0.08)
    style.legend(figure, entries if len(front) == len(rows) else [*entries, (others, "Others")])
    return figure


def sweep(rows: Rows, parameter: str, label: str) -> Figure:
    """Draw the mean score against a hyperparameter's value, with confidence intervals.

    The rows have series, x, mean, low and high, where x is the value as text.
    """
    series = grouped(rows, "series")
    legend_height = 0.14 * len(series) if len(series) > 1 else 0
    figure, axes = style.single(2.5 + legend_height, style.label(parameter, 50), label)
    texts = sorted(set(values(rows, "x")), key=lambda text: (_number(text), text))
    places = {text: _number(text) for text in texts}
    if math.inf in places.values():  # Values such as "none" have no place on a scale.
        places = {text: place for place, text in enumerate(texts)}
    elif 0 < MIN_LOG_RATIO * places[texts[0]] <= places[texts[-1]]:
        axes.set_xscale("log")
    ticks = texts[:: math.ceil(len(texts) / MAX_TICKS)]
    axes.set_xticks([places[text] for text in ticks], [style.label(text, 10) for text in ticks])
    axes.minorticks_off()
    entries = []
    for index, (name, part) in enumerate(sorted(series.items())):
        part.sort(key=lambda row: places[row.x])
        x, look = [places[row.x] for row in part], style.series(index)
        marker = style.MARKERS[index % len(style.MARKERS)]
        (line,) = axes.plot(x, values(part, "mean"), marker=marker, **look)
        axes.vlines(x, values(part, "low"), values(part, "high"), look["color"], linewidth=0.7)
        entries.append((line, name))
    if len(series) > 1:
        style.legend(figure, entries)
    return figure


def _use_log_scale(axes: Axes, x: list[float]) -> None:
    axes.set_xscale("log")
    ratio = max(x) / min(x)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if ratio < 300 else (1,)))
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    if ratio < 3:  # Too narrow for logarithmic ticks.
        axes.set_xscale("linear")
        axes.locator_params("x", nbins=4)


def _number(text: str) -> float:
    """Return the number that a text holds, or infinity so that other text sorts last."""
    try:
        return math.inf if math.isnan(value := float(text)) else value
    except ValueError:
        return math.inf
