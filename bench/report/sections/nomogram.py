"""The nomogram of an additive regression."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import ceil, exp, expm1, floor, log, log1p, log10

from matplotlib.ticker import MaxNLocator

from bench.report.context import SectionContext
from bench.report.document.blocks import Block
from bench.report.figures.nomogram import Axis, Mark, draw_nomogram
from bench.report.naming.data import DataNames, data_names
from bench.report.naming.grammar import opening
from bench.report.naming.models import model_names
from bench.report.points_card import exact, level_names
from bench.report.rows import grouped, values
from bench.results.data import read_features
from bench.results.equations import Regression, StoredEquation, read_equation
from bench.results.points import read_ticks

# In percent. Where space is short, the first are drawn.
_RISKS = (50, 10, 90, 1, 99, 5, 20, 80, 95, 30, 70, 40, 60, 2, 0.1, 0.5, 0.2)
_FINER_RISKS = (15, 25, 3, 4, 7, 35, 45)  # For a scale that would otherwise have few marks.
_MIN_MARKS = 8
# For each link, from a prediction to the linear predictor, and back.
_HAZARD = (lambda risk: log(-log1p(-risk)), lambda x: -expm1(-exp(min(x, 50))))
_LINKS: dict[str, tuple[Callable[[float], float], Callable[[float], float]]] = {
    "logit": (lambda risk: log(risk) - log1p(-risk), lambda x: 1 / (1 + exp(min(-x, 700)))),
    "log_hazard": _HAZARD,
    "log_subhazard": _HAZARD,
    "identity": (float, float),
    "log": (log, lambda x: exp(min(x, 700))),
}


def nomogram(context: SectionContext) -> list[Block]:
    """Return the nomogram of the config that is shown in detail, if it has one."""
    board = context.board
    ticks = [tick for config in context.subject for tick in read_ticks(board, config)]
    if not (ticks and (equation := read_equation(board, ticks[0].config))):
        return []
    regression, names, features = equation.regression, data_names(board), []
    for feature, own in grouped(ticks, "feature").items():
        levels = level_names(names, feature, values(own, "level"))
        marks = [Mark(t.points, levels[t.level] if t.level else exact(t.value or 0)) for t in own]
        features.append(Axis(names.heading(feature), marks, is_number=own[0].level is None))
    most = sum(max(mark.place for mark in axis.marks) for axis in features)
    outcomes = [
        Axis(name, _predictions(regression, ticks[0].intercept + shift, ticks[0].slope, most))
        for name, shift in _outcomes(equation, names)
    ]
    # Higher totals would only squeeze the scale of the risks.
    certain = [mark.place for axis in outcomes for mark in axis.marks if mark.text == "99%"]
    most = max(certain) if len(certain) == len(outcomes) else most
    caption = (
        f"Nomogram of {model_names(board)(regression.config)}. Read each predictor's points on "
        "the top scale, sum them, and read the prediction below the total."
    )
    if any(axis.is_number for axis in features):
        caption += " The scales of continuous predictors omit extreme values."
    drawn = grouped([tick for tick in ticks if tick.level], "feature")
    if any(0 < len(drawn.get(f.feature, [])) < len(f.levels) for f in read_features(board)):
        caption += " Rare categories are omitted."
    if regression.resampler != "none" and regression.calibration == "none":
        caption += f" As the classes were rebalanced, its risks only rank {board.person}s."
    return context.picture("nomogram", caption, draw_nomogram, features, most, outcomes)


def _outcomes(equation: StoredEquation, names: DataNames) -> Iterator[tuple[str, float]]:
    """Yield the name of each prediction, with what it adds to the first's linear predictor."""
    data = names.data
    if data.predicts_values:
        yield f"Predicted {names.outcome}, {names.unit(data.target)}".removesuffix(", "), 0.0
        return
    hazards = {each.time: each.event for each in equation.baselines if each.time in data.horizons}
    if not hazards:
        yield opening(names.predicted.removeprefix("the ")), 0.0
    for time, hazard in hazards.items():
        at_time = replace(names, data=replace(data, horizons=[time or 0]))
        name = opening(at_time.predicted.removeprefix("the "))
        yield name, log(hazard / hazards[data.horizons[0]])


def _predictions(regression: Regression, intercept: float, slope: float, most: float) -> list[Mark]:
    """Return round predictions, each at its total points."""
    link, inverse = _LINKS[regression.link or "logit"]
    low, high = inverse(intercept), inverse(intercept + slope * most)
    evenly = [float(f"{x:.10g}") for x in MaxNLocator(10, steps=[1, 2, 5]).tick_values(low, high)]
    if regression.link in ("identity", "log"):
        if regression.link == "log" and high > 10 * low > 0:
            powers = range(ceil(log10(low)) - 1, ceil(log10(high)) + 1)
            evenly = [float(f"{digit}e{power}") for digit in (1, 5, 2, 3) for power in powers]
        least = low if regression.clipped_at is None else max(low, regression.clipped_at)
        texts = {exact(value): value for value in evenly if least <= value <= high}
    else:
        risks: list[float] = []
        for more in ([n / 100 for n in _RISKS], [n / 100 for n in _FINER_RISKS], evenly):
            if len(risks) < _MIN_MARKS:
                risks += [risk for risk in more if low <= risk <= high and 0 < risk < 1]
        if risks and low > 0 and link(min(risks)) - intercept > slope * most / 20:
            step = 10.0 ** (floor(log10(low)) - 1)  # The lowest totals need a mark too.
            risks.append(ceil(low / step) * step)
        texts = {f"{100 * risk:.6g}%": risk for risk in risks}
    return [Mark((link(value) - intercept) / slope, text) for text, value in texts.items()]
