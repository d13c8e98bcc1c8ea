"""The axes of an additive regression's nomogram: the points for round values, and for levels."""

from collections.abc import Callable
from functools import partial
from itertools import compress, pairwise
from math import ceil, floor, log10

import numpy as np

from bench.arrays import Floats
from bench.errors import UnusableRows
from bench.explain.estimates import Row
from bench.privacy import MIN_FOR_QUARTILES
from bench.steps.imputers import Median
from bench.steps.model_matrix import OTHER, Basis, ModelMatrix, level_name
from bench.steps.points.candidates import common_levels, roundest, shared_range
from bench.steps.preparation import Prepared

MAX_AXES, MAX_LEVELS = 20, 30
TOP = 100  # The points of the longest axis.
_TAIL = 0.01  # The share of the patients that may lie beyond each end of an axis.
_MAX_INTERVALS = 12
_MAX_BEND = 0.01  # The share of an axis by which reading halfway between two ticks may err.
_MAX_REFINEMENTS = 4


def nomogram(raw: Prepared, encoded: Prepared, coefficients: Floats) -> list[Row]:
    """Return a row for each tick of each feature's axis, or none if there can be no nomogram.

    There is none if a term joins two features, if there are too many features or levels, or if too
    few patients have a feature for its range to be shared. `coefficients` has the intercept, and
    then those of the `encoded` columns.
    """
    assert raw.is_category is not None and encoded.sources is not None
    encoder = encoded.transforms[-1]
    has_formula = isinstance(encoder, ModelMatrix)
    if has_formula and any(len({*column.features}) > 1 for column in encoder.columns):
        return []
    assert raw.sources is not None
    used = np.flatnonzero(np.isin(raw.sources, encoded.sources[coefficients[1:] != 0])).tolist()
    if len(used) > MAX_AXES:
        return []
    typical = Median().fit(raw.rows, None, raw.is_category, raw.can_be_missing).fills

    def linear_predictor(feature: int, values: Floats) -> Floats:
        rows = np.tile(typical, (len(values), 1))
        rows[:, feature] = values
        columns = encoder.transform(rows)  # Without missing-value indicators, which would be 0.
        return np.asarray(coefficients[0] + columns @ coefficients[1 : 1 + columns.shape[1]])

    axes = []
    try:
        usual = linear_predictor(0, typical[:1])[0]
        for k in used:
            ticks = _ticks(
                raw, k, encoder.bases if has_formula else (), partial(linear_predictor, k)
            )
            if not ticks:
                return []
            axes.append((k, ticks.values(), linear_predictor(k, np.array([*ticks])) - usual))
    except UnusableRows:  # A transform has no value at some tick.
        return []
    if not (slope := max((np.ptp(effects) for *_, effects in axes), default=0) / TOP):
        return []
    scale = {"intercept": usual + sum(effects.min() for *_, effects in axes), "slope": slope}
    return [
        {"feature": raw.features[k].name, **tick, "points": (effect - effects.min()) / slope}
        | scale
        for k, ticks, effects in axes
        for tick, effect in zip(ticks, effects.tolist(), strict=True)
    ]


def _ticks(
    raw: Prepared, position: int, bases: tuple[Basis, ...], effect: Callable[[Floats], Floats]
) -> dict[float, Row]:
    """Return the values to mark on a feature's axis, each with its number or its level."""
    feature, values = raw.features[position], raw.rows[:, position]
    factor = next((b.levels for b in bases if b.levels and position in b.positions.values()), {})
    if factor or feature.kind != "number":
        levels = {code: level_name(feature, code) for code in common_levels(values, raw.groups)}
        levels |= {code: name for code, name in factor.items() if name == OTHER}
        return (
            {k: {"level": name} for k, name in levels.items()} if len(levels) <= MAX_LEVELS else {}
        )
    known = ~np.isnan(values)
    values, groups = values[known], None if raw.groups is None else raw.groups[known]
    low, high = shared_range(values, groups, _TAIL)
    if len(values) < MIN_FOR_QUARTILES or not low <= high:
        return {}
    # The ends are round numbers within the observed range, where every transform has a value.
    is_whole, reach = bool((values % 1 == 0).all()), (high - low) / 10
    ticks = [_end(low, values.min(), reach)]
    ticks.append(-_end(-high, -values.max(), reach) + 0.0)
    ticks = sorted({*ticks, *_between(ticks[0], ticks[1], _MAX_INTERVALS, is_whole)})
    for _ in range(_MAX_REFINEMENTS):  # Add ticks where the scale bends between two.
        effects = effect(np.interp(np.arange(2 * len(ticks) - 1) / 2, range(len(ticks)), ticks))
        bends = np.abs(np.diff(effects, 2)[::2]) / 2 > _MAX_BEND * np.ptp(effects)
        if not bends.any():
            break
        more = (_between(*pair, 3, is_whole) for pair in compress(pairwise(ticks), bends))
        ticks = sorted({*ticks}.union(*more))
    return {tick: {"value": tick} for tick in ticks}


def _end(value: float, lowest: float, reach: float) -> float:
    """Return a round number up to `reach` below a value, or just above it if it is the lowest."""
    limit = max(lowest, value - reach)
    if limit <= 0 <= value:
        return 0.0
    if limit < value:
        return roundest(limit, value)
    return roundest(np.nextafter(value, -np.inf), value + reach / 10)


def _between(low: float, high: float, intervals: int, is_whole: bool) -> list[float]:
    """Return evenly spaced round numbers that split a range into at most so many intervals."""
    if low == high:
        return []
    exponent = floor(log10(least := max((high - low) / intervals, is_whole)))
    digit = next(each for each in (1, 2, 5, 10) if each * 10.0**exponent >= least)
    step = digit * 10.0**exponent
    multiples = range(ceil(low / step + 1e-9), floor(high / step - 1e-9) + 1)
    return [float(f"{multiple * digit}e{exponent}") for multiple in multiples]
