"""Tells a target that is a scale, such as pain from 0 to 10, from one whose numbers are codes."""

import re
from itertools import islice

import numpy as np

from bench.arrays import Floats
from bench.data.columns.sheet import Sheet

_MAX_CODES = 10  # A target of more numbers than this is a measurement.
_MIN_POINTS = 6  # One of fewer is left as classes.
_NAME_OF_CLASSES = re.compile("class|type|label|categ|group|diagnos|status|cause|code", re.I)
_MAX_COLUMNS = 200


def is_measurement(sheet: Sheet, target: str) -> bool:
    column = sheet[target]
    return column.kind == "number" and column.values.n_unique() > _MAX_CODES


def is_scale(sheet: Sheet, target: str) -> bool:
    """Return whether a target of a few different numbers is to be predicted as a number.

    It is not if its name speaks of classes, or if the other columns ignore its order.
    """
    if sheet[target].kind != "number" or _NAME_OF_CLASSES.search(target):
        return False
    points = sheet[target].numbers().to_numpy()
    if len(np.unique(points[~np.isnan(points)])) < _MIN_POINTS:
        return False
    others = (sheet[name] for name in islice(sheet.names, _MAX_COLUMNS) if name != target)
    each = [_variation(points, c.numbers().to_numpy()) for c in others if c.kind == "number"]
    along, across, df = sum(each, np.zeros(3))
    # Beyond what chance gives, most of a scale's differences follow its order.
    return bool(across < max(along / 2, 4 * np.sqrt(2 * df)) or not df)


def _variation(points: Floats, values: Floats) -> Floats:
    """Split the variation of a column's mean between the target's values, in units of its variance.

    Return the part along a straight line and the rest, each less what chance would give, and the
    degrees of freedom of the rest.
    """
    known = ~np.isnan(points + values)
    points, values = points[known], values[known]
    seen, index = np.unique_inverse(points)
    if len(seen) < _MIN_POINTS or not np.ptp(values):
        return np.zeros(3)
    ranks = np.unique_inverse(values).inverse_indices  # So that no outlier decides.
    scores = (ranks - ranks.mean()) / ranks.std()
    between = (np.bincount(index, scores) ** 2 / np.bincount(index)).sum()
    along = len(scores) * np.corrcoef(points, scores)[0, 1] ** 2
    return np.array([along - 1, between - along - (len(seen) - 2), len(seen) - 2])
