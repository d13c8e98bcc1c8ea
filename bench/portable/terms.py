"""The expressions of a portable model's terms, such as ["log", ["value", "age"]]."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from bench.arrays import Floats
from bench.data.table import Feature
from bench.errors import UnusableRows
from bench.steps.model_matrix import spline
from bench.suite.formula import OPERATORS, TRANSFORMS

Expression = Any  # A number, or a list of an operator and its arguments.

MAX_DEPTH = 100
_FUNCTIONS = {
    name: getattr(np, function)
    for name, function in (TRANSFORMS | OPERATORS).items()
    if name != "I"
}
_CHAINS = ("+", "*")  # These take any number of arguments.
OPERATIONS = ("value", "is", "missing", "rcs", *_FUNCTIONS)


def check_expression(node: Expression, levels: Mapping[str, Sequence[str]], depth: int = 0) -> None:
    """Raise a ValueError unless an expression is well formed.

    `levels` has every feature, with no levels for a number.
    """
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested over {MAX_DEPTH} deep")
    arguments: list[Expression] = []
    match node:
        case ["value" | "is" | "missing" as operator, str(feature), *named]:
            if feature not in levels:
                raise ValueError(f'there is no feature "{feature}"')
            known = levels[feature] if operator == "is" else ()
            suits = operator == "missing" or (operator == "is") == bool(levels[feature])
            is_valid = suits and all(level in known for level in named)
        case ["rcs", argument, int(position), *knots]:
            arguments = [argument]
            is_valid = all(map(_is_number, knots)) and knots == sorted(set(knots))
            is_valid &= 0 <= position < len(knots) - 2
        case [str(operator), *arguments] if operator in _FUNCTIONS:
            count = len(arguments)
            is_valid = count > 0 if operator in _CHAINS else count == _FUNCTIONS[operator].nin
        case _:
            is_valid = _is_number(node)
    if not is_valid:
        raise ValueError("it has an unknown operator, or wrong arguments")
    for argument in arguments:
        check_expression(argument, levels, depth + 1)


def features_in(node: Expression) -> Iterator[str]:
    """Yield the features that an expression reads."""
    match node:
        case ["value" | "is" | "missing", str(feature), *_]:
            yield feature
        case [_, *arguments]:
            for argument in arguments:
                yield from features_in(argument)


def _is_number(node: Expression) -> bool:
    return type(node) in (int, float) and abs(node) < 1e308 and math.isfinite(node)


class Rows:
    """Rows of features, on which expressions are evaluated."""

    def __init__(self, features: Sequence[Feature], fills: Floats, values: Floats) -> None:
        self._features = {feature.name: (at, feature) for at, feature in enumerate(features)}
        self._missing = np.isnan(values.T)
        self._filled = np.ascontiguousarray(np.where(self._missing, fills[:, None], values.T))

    def evaluate(self, node: Expression, name: str) -> Floats:
        """Return each row's value of an expression of the term `name`, or NaN if it is missing."""
        if not isinstance(node, list):
            return np.full(self._filled.shape[1], float(node))
        operator, first, *rest = node
        if operator in ("value", "is", "missing"):
            return self._of_feature(operator, first, rest)
        arguments = [self.evaluate(x, name) for x in (node[1:2] if operator == "rcs" else node[1:])]
        with np.errstate(all="ignore"):
            if operator == "rcs":
                values = spline(arguments[0], rest[1:])[:, 1 + rest[0]]
            elif operator in _CHAINS:
                values = reduce(_FUNCTIONS[operator], arguments)
            else:
                values = _FUNCTIONS[operator](*arguments)
        missing = np.isnan(arguments).any(axis=0)
        if (undefined := ~(np.isfinite(values) | missing)).any():
            reason = f"{name} has no finite value"
            raise UnusableRows(f"{reason} in some rows", undefined, reason)
        return np.where(missing, np.nan, values)

    def _of_feature(self, operator: str, name: str, levels: Sequence[str]) -> Floats:
        at, feature = self._features[name]
        values: Floats = self._filled[at]
        if operator == "missing":
            return np.asarray(self._missing[at], float)
        if operator == "value":
            return values
        codes = [feature.levels.index(level) for level in levels]
        return np.where(np.isnan(values), np.nan, np.isin(values, codes))
