"""What a regression says about each feature: its effect, its tests and its spline's curve."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from bench.arrays import Floats, Ints
from bench.errors import UnusableRows
from bench.explain.estimates import Estimates, Row
from bench.privacy import MIN_FOR_QUARTILES, MIN_PATIENTS, WITHHELD
from bench.steps.encoding import Encoder
from bench.steps.model_matrix import Basis, ModelMatrix, level_name, spline
from bench.steps.preparation import Prepared

_POINTS = 50  # On a spline's curve.

Factors = tuple[tuple[int, int], ...]  # A term of a `ModelMatrix`.


class _Change(NamedTuple):
    """A feature's move from one value to another, and the columns that describe it."""

    feature: int
    values: tuple[float, float]
    row: Row


@dataclass(frozen=True, eq=False)
class Effects:
    """Summarises a fitted regression by feature, as rows of the warehouse's tables."""

    raw: Prepared  # The development rows, before imputation.
    encoder: Encoder | ModelMatrix
    estimates: Estimates

    def effects(self) -> Iterator[Row]:
        """Yield each number's effect between its quartiles, and each level's against the reference.

        Any feature that it interacts with is held at its median or commonest value.
        """
        changes = [change for k in range(len(self.raw.features)) for change in self._changes(k)]
        changes, contrasts = self._contrasts(changes)
        kept = np.flatnonzero((self.estimates.coefficients @ contrasts.T).any(axis=0))
        changes = [changes[k] for k in kept]
        for change, row in zip(changes, self.estimates.of(contrasts[kept]), strict=True):
            partners = self._partners(change.feature)
            held = {
                "held_features": [self.raw.features[k].name for k in partners],
                "held_values": [self._typical_name(k) for k in partners],
            }
            yield {"feature": self.raw.features[change.feature].name} | change.row | held | row

    def tests(self) -> Iterator[Row]:
        """Yield each feature's overall test, and any tests of non-linearity and of interaction."""
        if not isinstance(matrix := self.encoder, ModelMatrix):
            return
        widths = [len(basis.columns) for basis in matrix.bases]
        starts = np.cumsum([0, *(prod(widths[k] - skip for k, skip in t) for t in matrix.terms)])
        for k, feature in enumerate(self.raw.features):
            for test, contrasts in _hypotheses(matrix, starts, k).items():
                if len(contrasts) and (row := self.estimates.test(self._padded(contrasts))):
                    yield {"feature": feature.name, "test": test} | row

    def curves(self) -> Iterator[Row]:
        """Yield points on each spline's curve, relative to the variable's median."""
        if not isinstance(matrix := self.encoder, ModelMatrix):
            return
        pointwise = self.estimates._replace(profile=None)
        for basis in (basis for basis in matrix.bases if basis.knots):
            values = np.sort(basis(self.raw.rows)[:, 0])
            values = values[~np.isnan(values)]
            edge = max(MIN_PATIENTS - 1, len(values) // 100)  # So no extreme value is shown.
            if len(values) <= 2 * edge:
                continue
            points = np.linspace(values[edge], values[-edge - 1], _POINTS)
            grid, rows = (
                np.append(np.median(values), points),
                np.tile(self._typical, (_POINTS + 1, 1)),
            )
            if not basis.expression.arguments:  # Other terms of the same column move with it.
                rows[:, [*basis.positions.values()]] = grid[:, None]
            each = [spline(grid, basis.knots) if b is basis else b(rows) for b in matrix.bases]
            columns = matrix.combine(each, rows[:, :0])
            found = pointwise.of(self._padded(columns[1:] - columns[0]))
            for value, row in zip(points, found, strict=True):
                yield row | {"variable": basis.name, "value": value, "reference": grid[0]}

    @property
    def _bases(self) -> tuple[Basis, ...]:
        return self.encoder.bases if isinstance(self.encoder, ModelMatrix) else ()

    def _known(self, feature: int) -> tuple[Floats, Ints]:
        """Return a feature's observed values, and the patient of each."""
        rows = np.flatnonzero(~np.isnan(self.raw.rows[:, feature]))
        patients = rows if self.raw.groups is None else self.raw.groups[rows]
        return self.raw.rows[rows, feature], patients

    @cached_property
    def _levels(self) -> dict[int, dict[float, str]]:
        """Return the levels of each feature that is a category, by code, from the reference on."""
        if isinstance(self.encoder, ModelMatrix):
            return {k: b.levels for b in self._bases if b.levels for k in b.positions.values()}
        found = {}
        for k in self.encoder.levels:
            codes, counts = np.unique_counts(self._known(k)[0])
            ordered = codes[np.argsort(counts < MIN_PATIENTS, kind="stable")].tolist()
            found[k] = {code: level_name(self.raw.features[k], code) for code in ordered}
        return found

    @cached_property
    def _typical(self) -> Floats:
        """Return each number's median, and the commonest value of each other feature."""
        found = np.zeros(len(self.raw.features))
        for k, feature in enumerate(self.raw.features):
            if len(values := self._known(k)[0]):
                is_number = feature.kind == "number" and k not in self._levels
                found[k] = np.median(values) if is_number else _mode(values)
        return found

    def _typical_name(self, feature: int) -> str:
        if _count(self._known(feature)[1]) < MIN_FOR_QUARTILES:
            return WITHHELD
        return level_name(self.raw.features[feature], self._typical[feature])

    def _changes(self, feature: int) -> Iterator[_Change]:
        if levels := self._levels.get(feature):
            reference, *others = levels
            for code in others:
                names = {"level": levels[code], "reference_level": levels[reference]}
                yield _Change(feature, (reference, code), names)
        elif ends := _range(*self._known(feature)):
            yield _Change(feature, ends, {"low_value": ends[0], "high_value": ends[1]})

    def _contrasts(self, changes: list[_Change]) -> tuple[list[_Change], Floats]:
        """Return the changes at which the formula has a value, and how each moves its columns."""
        rows = np.tile(self._typical, (len(changes), 2, 1))
        for pair, change in zip(rows, changes, strict=True):
            pair[:, change.feature] = change.values
        try:
            columns = self.encoder.transform(rows.reshape(-1, len(self._typical)))
        except UnusableRows as error:  # As log(a - b) is, at a's quartile and b's median.
            undefined = error.rows.reshape(-1, 2).any(axis=1)
            return self._contrasts([changes[k] for k in np.flatnonzero(~undefined)])
        return changes, self._padded(columns[1::2] - columns[::2])

    def _padded(self, contrasts: Floats) -> Floats:
        """Add zeros for the intercept, and for any missing-value indicators."""
        after = self.estimates.coefficients.shape[1] - 1 - contrasts.shape[1]
        return np.pad(contrasts, ((0, 0), (1, after)))

    def _partners(self, feature: int) -> list[int]:
        """Return the other features that share a term with this one."""
        if not isinstance(matrix := self.encoder, ModelMatrix):
            return []
        each = (_features(matrix, term) for term in matrix.terms)
        return sorted({k for features in each if feature in features for k in features} - {feature})


def _count(patients: Ints) -> int:
    return int(np.count_nonzero(np.bincount(patients)))


def _mode(values: Floats) -> float:
    seen, counts = np.unique_counts(values)
    return float(seen[counts.argmax()])


def _range(values: Floats, patients: Ints) -> tuple[float, float] | None:
    """Return the two values of a number to compare, or None if they could identify a patient.

    They are its quartiles. If those are equal, or there are only two values, they are the
    commonest value and the median of the others.
    """
    if not len(values) or (lowest := values.min()) == (highest := values.max()):
        return None
    has_two = ((values == lowest) | (values == highest)).all()
    if has_two and (lowest, highest) == (0, 1):
        return 0.0, 1.0
    if _count(patients) < MIN_FOR_QUARTILES:
        return None
    low, high = np.quantile(values, [0.25, 0.75]).tolist()
    if low < high and not has_two:
        return low, high
    usual = _mode(values)
    others = max(values > usual, values < usual, key=np.count_nonzero)
    if _count(patients[others]) < MIN_PATIENTS:
        return None
    low, high = sorted([usual, float(np.median(values[others]))])
    return low, high


def _features(matrix: ModelMatrix, term: Factors) -> set[int]:
    return {k for basis, _ in term for k in matrix.bases[basis].positions.values()}


def _hypotheses(matrix: ModelMatrix, starts: Ints, feature: int) -> dict[str, Floats]:
    """Return the contrasts of the formula's columns that are 0 under each null hypothesis.

    `starts` has each term's first column, and then the number of columns. As in R's rms, the
    overall test and that of non-linearity include the feature's interactions.
    """
    own = [k for k, basis in enumerate(matrix.bases) if feature in basis.positions.values()]
    line = _linear_basis(matrix, own)
    curved = [k for k in own if k != line and len(matrix.bases[k].positions) == 1]
    blocks: dict[str, list[Floats]] = {"overall": [], "nonlinear": [], "interaction": []}
    has_margins = True
    for term, start in zip(matrix.terms, starts, strict=False):
        if not any(k in own for k, _ in term):
            continue
        block: Any = np.ones((1, 1))
        is_curved = np.zeros(1, bool)
        for k, skip in term:
            factor: Floats = np.eye(len(matrix.bases[k].columns) - skip)
            if matrix.bases[k].levels and not skip:  # It has a column for every level.
                has_margins = False
                factor = factor[1:] - factor[0] if k in own else factor
            bends = (k in curved) | ((k == line) & (np.arange(len(factor)) > 0))
            block, is_curved = np.kron(block, factor), np.logical_or.outer(is_curved, bends).ravel()
        contrasts = np.pad(block, ((0, 0), (start, starts[-1] - start - block.shape[1])))
        blocks["overall"].append(contrasts)
        if line is not None:
            blocks["nonlinear"].append(contrasts[is_curved])
        if len(_features(matrix, term)) > 1:
            blocks["interaction"].append(contrasts)
    if not has_margins or len(blocks["interaction"]) == len(blocks["overall"]):
        del blocks["interaction"]  # Without main effects, its terms hold those too.
    return {test: np.vstack(each) for test, each in blocks.items() if each}


def _linear_basis(matrix: ModelMatrix, own: list[int]) -> int | None:
    """Return which of a feature's variables starts with its straight line, if any does.

    That is the feature itself, or else its only variable if that is a spline, as of its logarithm.
    """
    if any(matrix.bases[k].levels for k in own):
        return None
    plain = (k for k in own if not matrix.bases[k].expression.arguments)
    return next(plain, own[0] if len(own) == 1 and matrix.bases[own[0]].knots else None)
