"""Express the columns that a fitted estimator was given in terms of the features."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from math import prod
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from bench.arrays import Floats
from bench.data.table import Feature
from bench.portable import schema
from bench.portable.terms import Expression
from bench.privacy import WITHHELD
from bench.steps.encoding import Encoder
from bench.steps.forms import NotPortable
from bench.steps.model_matrix import Basis, ModelMatrix
from bench.steps.predictors import Subset
from bench.suite import formula


@dataclass(frozen=True, eq=False)
class Column:
    """A column that equals (term - centre) / spread * factor + offset, computed in that order."""

    name: str
    term: Expression  # A number if the column is constant.
    centre: float = 0.0
    spread: float = 1.0
    factor: float = 1.0
    offset: float = 0.0
    category: "Source | None" = None  # Set if the column holds a category's codes.

    @property
    def is_constant(self) -> bool:
        return not isinstance(self.term, list)

    @property
    def slope(self) -> float:
        return self.factor / self.spread

    def at(self, values: Any) -> Any:
        """Return the column's value for these values of its term."""
        return (values - self.centre) / self.spread * self.factor + self.offset

    def unscaled(self, thresholds: Floats) -> Floats:
        """Return, for each threshold, the largest value of the term that does not exceed it.

        Bisecting the floating-point numbers themselves keeps a value at a split on its side.
        """
        largest = np.full(len(thresholds), np.finfo(float).max).view(np.int64)
        low, high = -largest, largest
        with np.errstate(over="ignore"):
            for _ in range(64):
                middle = (low >> 1) + (high >> 1) + (low & high & 1)
                is_within = self.at(_nth_float(middle)) <= thresholds
                low, high = np.where(is_within, middle, low), np.where(is_within, high, middle)
        return _nth_float(low)


def _nth_float(positions: Any) -> Floats:
    return np.asarray(np.copysign(np.abs(positions).view(np.float64), positions))


@dataclass(frozen=True, eq=False)
class Source:
    """A feature of the training table, and what the portable model may say of it."""

    feature: Feature
    shared: schema.Feature | None  # None for a category that has no level to share.
    commonest: int = 0  # The code of the level that every patient then gets.

    @property
    def withheld(self) -> list[str]:
        """Return the levels that the portable model does not name."""
        shared = self.shared.levels if self.shared else ()
        return [level for level in self.feature.levels if level not in shared]

    def column(self) -> Column:
        name = self.feature.name
        return Column(name, ["value", name], category=self if self.feature.levels else None)

    def is_missing(self) -> Column:
        name = self.feature.name
        return Column(f"missing({name})", ["missing", name] if self.shared else 1.0)

    def is_among(self, codes: Sequence[float]) -> Column:
        """Return the indicator of some levels, without those that cannot be shared."""
        name = self.feature.name
        if self.shared is None:
            return Column(name, float(self.commonest in codes))
        named = [self.feature.levels[int(code)] for code in sorted(codes)]
        levels = [level for level in named if level in self.shared.levels]
        if not levels and self.shared.fill is not None:
            return Column(name, 0.0)
        return Column(f"{name}={' or '.join(levels) or WITHHELD}", ["is", name, *levels])


class Terms:
    """The terms of a portable model, each stored once under a name of its own."""

    def __init__(self) -> None:
        self.terms: list[schema.Term] = []
        self._positions: dict[str, int] = {}
        self._names: set[str] = set()

    def position(self, column: Column) -> int:
        if (key := json.dumps(column.term)) not in self._positions:
            names = (f"{column.name} ({k})" if k > 1 else column.name for k in count(1))
            self._names.add(name := next(each for each in names if each not in self._names))
            self._positions[key] = len(self.terms)
            self.terms.append(schema.Term(name=name, value=column.term))
        return self._positions[key]

    def name(self, column: Column) -> str:
        return self.terms[self.position(column)].name


def columns_after(transforms: Sequence[Any], sources: Sequence[Source]) -> list[Column]:
    """Return the columns that a pipeline's fitted transforms make from the features."""
    steps = iter(transforms)
    flags: list[Column] = []
    for step in steps:
        if isinstance(step, Encoder | ModelMatrix):
            encode = _one_hot if isinstance(step, Encoder) else _model_matrix
            columns = [*encode(step, sources), *flags]  # type: ignore[arg-type]
            break
        if isinstance(step, Subset):
            sources = [sources[k] for k in step.positions]
        else:  # The imputer, which each feature's `fill` replaces.
            flags = [sources[k].is_missing() for k in getattr(step, "indicated", ())]
    for step in steps:
        columns = _transformed(step, columns)
    return columns


def _one_hot(encoder: Encoder, sources: Sequence[Source]) -> Iterator[Column]:
    yield from (sources[k].column() for k in encoder.numbers)
    for k, codes in encoder.levels.items():
        yield from (sources[k].is_among([code]) for code in codes)


def _model_matrix(matrix: ModelMatrix, sources: Sequence[Source]) -> Iterator[Column]:
    bases = [_basis(basis, sources) for basis in matrix.bases]
    for term in matrix.terms:
        for factors in product(*(bases[k][skip:] for k, skip in term)):
            constant = prod(each.term for each in factors if each.is_constant)  # 0 or 1.
            varying = [each for each in factors if not each.is_constant]
            name, terms = ":".join(each.name for each in varying), [each.term for each in varying]
            if not (constant and varying):
                yield Column(name, float(constant))
            else:
                yield Column(name, ["*", *terms] if terms[1:] else terms[0])


def _basis(basis: Basis, sources: Sequence[Source]) -> list[Column]:
    source = sources[next(iter(basis.positions.values()))]
    if source.feature.levels:
        codes = range(len(source.feature.levels))
        taken_as = {code: code if code in basis.levels else basis.others for code in codes}
        return [source.is_among([c for c in codes if taken_as[c] == own]) for own in basis.levels]
    names = {name: sources[k].feature.name for name, k in basis.positions.items()}
    value = _expression(basis.expression, names)
    if basis.levels:  # A number that the formula takes as a category.
        equal = {code: ["==", value, code] for code in basis.levels if code != basis.others}
        rest = ["-", 1, ["+", *equal.values()]] if equal else 1.0
        terms = [equal.get(code, rest) for code in basis.levels]
    else:
        terms = [value, *(["rcs", value, k, *basis.knots] for k in range(len(basis.knots) - 2))]
    return [Column(each.name, term) for each, term in zip(basis.columns, terms, strict=True)]


def _expression(node: formula.Expression, names: Mapping[str, str]) -> Expression:
    if node.kind == "name":
        return ["value", names[node.value]]
    if node.kind == "number":
        return float(node.value)
    arguments = [_expression(argument, names) for argument in node.arguments]
    return arguments[0] if node.value == "I" else [node.value, *arguments]


def _transformed(step: Any, columns: list[Column]) -> list[Column]:
    """Return the columns after a scaler or a selector."""
    if hasattr(step, "get_support"):
        return [columns[k] for k in np.flatnonzero(step.get_support())]
    if isinstance(step, PCA):
        return list(_components(step, columns))
    if isinstance(step, StandardScaler):
        changes = {"centre": step.mean_ if step.with_mean else None, "spread": step.scale_}
    elif isinstance(step, RobustScaler):
        changes = {"centre": step.center_, "spread": step.scale_}
    elif isinstance(step, MinMaxScaler) and not step.clip:
        changes = {"factor": step.scale_, "offset": step.min_}
    else:
        raise NotPortable(f"the step {step}")
    # A column that was always missing has NaN here, and no model uses it.
    given: dict[str, Any] = {key: each for key, each in changes.items() if each is not None}
    return [
        replace(column, **{key: each[k] for key, each in given.items() if not np.isnan(each[k])})
        for k, column in enumerate(columns)
    ]


def _components(pca: PCA, columns: list[Column]) -> Iterator[Column]:
    at_zero = np.array([each.at(each.term if each.is_constant else 0.0) for each in columns])
    spreads = np.sqrt(pca.explained_variance_) if pca.whiten else np.ones(pca.n_components_)
    for number, loadings in enumerate(pca.components_ / spreads[:, None], 1):
        pairs = zip(loadings, columns, strict=True)
        parts = [
            ["*", float(w * each.slope), each.term] for w, each in pairs if not each.is_constant
        ]
        yield Column(f"component {number}", ["+", float(loadings @ (at_zero - pca.mean_)), *parts])
