"""Build a formula's model matrix, with spline knots and levels learnt from the training rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from bench.arrays import Floats, Ints
from bench.data.table import Feature
from bench.errors import UnusableFit, UnusableRows
from bench.privacy import MIN_PATIENTS
from bench.suite.formula import OPERATORS, TRANSFORMS, Expression, Term, Variable

OTHER = "(other)"  # The levels that are merged, as each is too rare to publish.
_MIN_FOR_QUANTILES = 100
_FUNCTIONS = TRANSFORMS | OPERATORS


class Column(NamedTuple):
    """One column of a model matrix."""

    name: str
    features: tuple[int, ...]  # The positions of the features behind it.
    levels: tuple[tuple[int, str], ...] = ()  # Each category's position, with the level.
    label: str = ""  # Its term, which names no level.


@dataclass(frozen=True, eq=False)
class Basis:
    """The columns of one variable: its value, its spline terms, or one indicator for each level."""

    name: str
    expression: Expression
    positions: dict[str, int]  # Of the features that it names.
    knots: tuple[float, ...] = ()
    levels: dict[float, str] = field(default_factory=dict)  # By code, from the reference on.
    others: float = np.nan  # The code of the level that takes any value without its own.

    def __call__(self, rows: Floats) -> Floats:
        values = evaluate(self.expression, self.positions, rows)
        if not self.levels:
            return spline(values, self.knots) if self.knots else values[:, None]
        codes = np.array([*self.levels])
        is_level = values[:, None] == codes
        is_level[~is_level.any(axis=1)] = codes == self.others
        return np.where(np.isnan(values)[:, None], np.nan, is_level)

    @property
    def columns(self) -> list[Column]:
        name, features = self.name, (*self.positions.values(),)
        if self.levels:
            return [
                Column(f"{name}={x}", features, ((features[0], x),), name)
                for x in self.levels.values()
            ]
        return [Column(name + "'" * k, features, (), name) for k in range(len(self.knots[1:]) or 1)]


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    """Turns rows into a formula's columns. Missing-value indicators are appended unchanged."""

    bases: tuple[Basis, ...]
    # Each term's factors: a position in `bases`, and how many of its first columns to leave out.
    terms: tuple[tuple[tuple[int, int], ...], ...]
    width: int  # The number of features.

    @classmethod
    def learn(
        cls, formula: Sequence[Term], features: Sequence[Feature], rows: Floats, groups: Ints | None
    ) -> "ModelMatrix":
        """Learn knots and levels from the rows before imputation.

        A term is left out if one of its features is absent, as it is under ablation.
        """
        formula = formula or [(Variable.named(feature.name),) for feature in features]
        variables = dict.fromkeys(variable for term in formula for variable in term)
        found = positions_of([n for each in variables for n in each.expression.names], features)
        bases = {
            each: _basis(each, {n: found[n] for n in each.expression.names}, features, rows, groups)
            for each in variables
            if found.keys() >= {*each.expression.names}
        }
        order, margins = list(bases), {frozenset(), *map(frozenset, formula)}

        def factor(variable: Variable, term: Term) -> tuple[int, int]:
            # As in R, the reference level has no column where the rest of the term stands for it.
            has_margin = frozenset(term) - {variable} in margins
            return order.index(variable), int(has_margin and bool(bases[variable].levels))

        terms = [
            tuple(factor(v, term) for v in term) for term in formula if bases.keys() >= {*term}
        ]
        return cls(tuple(bases.values()), tuple(terms), len(features))

    @property
    def columns(self) -> Iterator[Column]:
        for term in self.terms:
            for factors in product(*(self.bases[k].columns[skip:] for k, skip in term)):
                names, features, levels, labels = zip(*factors, strict=True)
                yield Column(":".join(names), sum(features, ()), sum(levels, ()), ":".join(labels))

    def transform(self, rows: Floats) -> Floats:
        return self.combine([basis(rows) for basis in self.bases], rows[:, self.width :])

    def combine(self, each: Sequence[Floats], added: Floats) -> Floats:
        """Build the matrix from the columns of `each` basis, and append the `added` columns."""
        blocks = (reduce(_products, (each[k][:, skip:] for k, skip in term)) for term in self.terms)
        return np.hstack([*blocks, added])


def positions_of(names: Sequence[str], features: Sequence[Feature]) -> dict[str, int]:
    """Return the position of each named feature. Without an exact match, case is ignored."""
    known = {feature.name.casefold(): k for k, feature in enumerate(features)}
    known |= {feature.name: k for k, feature in enumerate(features)}
    found = {name: known.get(name, known.get(name.strip().casefold())) for name in names}
    return {name: position for name, position in found.items() if position is not None}


def evaluate(expression: Expression, positions: Mapping[str, int], rows: Floats) -> Floats:
    """Return an expression's value in each row. It is missing where one of its features is."""
    if expression.kind == "name":
        return rows[:, positions[expression.value]]
    if expression.kind == "number":
        return np.full(len(rows), float(expression.value))
    arguments = [evaluate(each, positions, rows) for each in expression.arguments]
    with np.errstate(all="ignore"):
        values = getattr(np, _FUNCTIONS[expression.value])(*arguments)
    missing = np.isnan(arguments).any(axis=0)
    if (undefined := ~(np.isfinite(values) | missing)).any():
        reason = f"{expression.text} has no finite value"
        raise UnusableRows(f"{reason} in some rows", undefined, reason)
    return np.where(missing, np.nan, values)


def spline(values: Floats, knots: Sequence[float]) -> Floats:
    """Return the basis of a restricted cubic spline: the values, and k - 2 terms for k knots."""
    at = np.array(knots)
    beyond = np.maximum(values[:, None] - at, 0)
    cubes = beyond * beyond * beyond
    share = (at[-1] - at[:-2]) / (at[-1] - at[-2])
    curved = cubes[:, :-2] - share * cubes[:, -2:-1] + (share - 1) * cubes[:, -1:]
    return np.column_stack([values, curved / (at[-1] - at[0]) ** 2])


def default_knots(values: Floats, count: int) -> Floats:
    """Place knots at Harrell's quantiles.

    If ties leave fewer than three knots, the quantiles are those of the distinct values.
    """
    outer = 0.1 if count == 3 else 0.05 if count < 7 else 0.025
    shares, ordered = np.linspace(outer, 1 - outer, count), np.sort(values)
    knots = np.quantile(ordered, shares)
    if len(values) < _MIN_FOR_QUANTILES:
        knots[[0, -1]] = ordered[[4, -5]]
    if len(knots := np.unique(knots)) >= 3:
        return knots
    return np.quantile(np.unique(values), shares)


def level_name(feature: Feature, code: float) -> str:
    return feature.levels[int(code)] if feature.levels else f"{code:.15g}"


def _basis(
    variable: Variable,
    positions: dict[str, int],
    features: Sequence[Feature],
    rows: Floats,
    groups: Ints | None,
) -> Basis:
    expression, knots = variable.expression, variable.knots
    feature = features[positions[expression.names[0]]]
    name = expression.text if expression.arguments else feature.name
    values = evaluate(expression, positions, rows)
    known = ~np.isnan(values)
    if variable.as_category or feature.levels:
        patients = np.arange(len(rows)) if groups is None else groups
        levels, others = _levels(feature, values[known], patients[known], variable.reference)
        return Basis(name, expression, positions, levels=levels, others=others)
    if isinstance(knots, int):
        if known.sum() < 2 * MIN_PATIENTS or len(np.unique(values[known])) < knots:
            raise UnusableFit(f"{name} has too few values for {knots} knots. Use fewer knots")
        knots = tuple(default_knots(values[known], knots).tolist())
    return Basis(name, expression, positions, knots)


def _levels(
    feature: Feature, codes: Floats, patients: Ints, reference: str | None
) -> tuple[dict[float, str], float]:
    """Return a category's levels by code, and the code that any other value is given.

    Rare levels are merged into one. If even that is rare, they join the commonest level.
    """
    seen, index = np.unique(codes, return_inverse=True)
    counts = np.bincount(np.unique(patients * len(seen) + index) % max(len(seen), 1))
    is_rare = counts < MIN_PATIENTS
    named = {code: level_name(feature, code) for code in seen[~is_rare].tolist()}
    levels = dict(sorted(named.items(), key=lambda level: level[1] != reference))
    if not levels or len(np.unique(patients[is_rare[index]])) >= MIN_PATIENTS:
        return levels | {np.inf: OTHER}, np.inf
    return levels, float(seen[counts.argmax()])


def _products(first: Floats, second: Floats) -> Floats:
    shape = len(first), first.shape[1] * second.shape[1]
    return (first[:, :, None] * second[:, None, :]).reshape(shape)
