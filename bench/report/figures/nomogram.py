"""The figure of a nomogram."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bench.report.document.tables import display_width
from bench.report.figures import style

# Sizes in inches.
_WIDTH, _SCALE, _MARGIN = 6.5, 4.5, 0.25
_LEFT = _SCALE + _MARGIN - _WIDTH
_LINE, _GAP, _TICK, _TEXT = 0.17, 0.07, 0.035, 0.11
_LETTER = 0.066  # A generous width of one character.
_NAME_WIDTH, _LEVEL_WIDTH = 24, 44  # In characters.
_TOP = 100
_ABOVE, _BELOW = -1, 1


class Mark(NamedTuple):
    place: float  # In points.
    text: str


class Axis(NamedTuple):
    """A scale of a nomogram. A number's marks are in the order of their values."""

    name: str
    marks: list[Mark]
    is_number: bool = True


class _Label(NamedTuple):
    """A mark that has been given room, in inches along the scale."""

    tick: float
    start: float
    end: float
    side: int
    mark: Mark


def draw_nomogram(features: Sequence[Axis], most: float, outcomes: Sequence[Axis]) -> Figure:
    """Draw the points, an axis for each feature, the total up to `most`, and the predictions."""
    totals = [*MaxNLocator(12, steps=[1, 2, 5, 10]).tick_values(0, most)]
    points = [Mark(n, str(n)) for n in range(0, _TOP + 1, 10)]
    marks = [Mark(total, f"{total:g}") for total in totals]
    rows = [
        (Axis("Points", points), [_labels(points, _TOP, [_ABOVE])]),
        *((axis, list(_lines(axis))) for axis in features),
        (Axis("Total points", marks), [_labels(marks, totals[-1], [_ABOVE])]),
        *((axis, [_labels(axis.marks, totals[-1], [_ABOVE, _BELOW])]) for axis in outcomes),
    ]
    figure = Figure(dpi=style.DPI)
    axes, ends = figure.add_axes((0, 0, 1, 1)), [0.0]
    for axis, lines in rows:
        ends.append(_draw_row(axes, axis, lines, ends[-1]))
    guides = [_SCALE * mark.place / _TOP for mark in points]
    axes.vlines(guides, _LINE, ends[1 + len(features)], color=style.PALE, linewidth=0.5, zorder=0)
    axes.set(xlim=(_LEFT, _LEFT + _WIDTH), ylim=(ends[-1] + _GAP, -_GAP))
    axes.set_axis_off()
    figure.set_size_inches(_WIDTH, ends[-1] + 2 * _GAP)
    return figure


def _draw_row(axes: Axes, axis: Axis, lines: list[list[_Label]], top: float) -> float:
    """Draw a named scale from `top` downwards, and return where the next one may begin."""
    name, y = style.label(axis.name, _NAME_WIDTH, style.ROW_LINES), top
    axes.text(_LEFT + _GAP, top + _LINE - _TEXT / 2, name, va="top", linespacing=1.05)
    for labels in filter(None, lines):
        y += _LINE
        # A further line of levels, which may have a single tick, starts at 0 like the first.
        ticks = [label.tick for label in labels] + ([] if axis.is_number else [0.0])
        strokes = [((x.tick, y), (x.tick, y + x.side * _TICK)) for x in labels]
        strokes.append(((min(ticks), y), (max(ticks), y)))
        axes.add_collection(LineCollection(strokes, color="black", linewidth=0.7))
        for label in labels:
            # A long name at either end cannot be centred on its tick.
            x, ha = label.tick, "center"
            if label.start == -_MARGIN:
                x, ha = label.start + _GAP, "left"
            elif label.end == _SCALE + _MARGIN:
                x, ha = label.end - _GAP, "right"
            va = "bottom" if label.side == _ABOVE else "top"
            axes.text(x, y + 1.3 * label.side * _TICK, label.mark.text, ha=ha, va=va, size=6.5)
        y += _LINE if any(label.side == _BELOW for label in labels) else 0
    return max(y, top + _LINE + _TEXT * name.count("\n")) + _GAP


def _lines(axis: Axis) -> Iterator[list[_Label]]:
    """Yield a feature's lines. A curve that turns takes one for each direction.

    Levels take as many as their names need. A number's marks are left out where space is short.
    """
    if axis.is_number:
        for _, run in groupby(pairwise(axis.marks), lambda pair: pair[1].place > pair[0].place):
            first, *inner, last = dict.fromkeys(mark for pair in run for mark in pair)
            inner.sort(key=lambda mark: len(mark.text.rstrip("0")))  # The roundest first.
            yield _labels([first, last, *inner], _TOP, [_ABOVE, _BELOW])
        return
    waiting = [Mark(mark.place, style.label(mark.text, _LEVEL_WIDTH, 1)) for mark in axis.marks]
    waiting.sort()
    while waiting:
        yield (labels := _labels(waiting, _TOP, [_ABOVE, _BELOW]))
        for label in labels:
            waiting.remove(label.mark)


def _labels(marks: Sequence[Mark], top: float, sides: Sequence[int]) -> list[_Label]:
    """Give each mark in turn the first side of the line that has room for it, if one has."""
    placed: list[_Label] = []
    for mark in marks:
        tick, width = _SCALE * mark.place / top, _LETTER * (display_width(mark.text) + 1)
        start = min(max(tick - width / 2, -_MARGIN), _SCALE + _MARGIN - width)
        end = min(max(tick + width / 2, width - _MARGIN), _SCALE + _MARGIN)
        taken = {each.side for each in placed if each.start < end and start < each.end}
        if free := [side for side in sides if side not in taken]:
            placed.append(_Label(tick, start, end, free[0], mark))
    return placed
