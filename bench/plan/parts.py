"""Sets of rows and train/test splits, with the check that keeps test rows out of tuning."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bench.arrays import Ints, digest

TEST, VALIDATION, TRAIN = "test", "validation", "train"  # The sets that an outer fit predicts.


@dataclass(frozen=True)
class RowSet:
    """A set of row positions, stored as one bit per row so that thousands of splits stay small."""

    bits: bytes
    count: int  # The number of rows, with repeated ones counted each time.
    copies: bytes = b""  # The positions that were listed again, as in a bootstrap sample.

    @classmethod
    def of(cls, rows: Ints, total: int) -> "RowSet":
        counts = np.bincount(rows, minlength=total)
        again = np.flatnonzero(counts > 1)
        copies = np.repeat(again, counts[again] - 1).astype(np.int32).tobytes()
        return cls(np.packbits(counts > 0).tobytes(), len(rows), copies)

    @property
    def rows(self) -> Ints:
        """Return the positions in ascending order, each as often as it was listed."""
        once = np.unpackbits(np.frombuffer(self.bits, dtype=np.uint8)).view(bool).nonzero()[0]
        copies = np.frombuffer(self.copies, np.int32)
        return np.sort(np.append(once, copies)) if self.copies else once

    @property
    def distinct(self) -> "RowSet":
        """Return the same rows, each only once."""
        return RowSet(self.bits, int.from_bytes(self.bits).bit_count())

    def overlaps(self, other: "RowSet") -> bool:
        return bool(int.from_bytes(self.bits) & int.from_bytes(other.bits))

    def without(self, other: "RowSet") -> "RowSet":
        if self.copies:
            return RowSet.of(self.rows[~np.isin(self.rows, other.rows)], 8 * len(self.bits))
        rest = int.from_bytes(self.bits) & ~int.from_bytes(other.bits)
        return RowSet(rest.to_bytes(len(self.bits)), rest.bit_count())


@dataclass(frozen=True, eq=False)
class Split:
    """The rows that a fit trains on, and the named sets of rows that it predicts."""

    train: RowSet
    sets: dict[str, RowSet]

    @cached_property
    def key(self) -> str:
        each = (self.train, *self.sets.values())
        return digest([*self.sets], *(part for rows in each for part in (rows.bits, rows.copies)))


@dataclass(frozen=True)
class InnerFold:
    """A held-out set of training rows, whose predictions are used for tuning and other decisions.

    `name` says which of the sets that `split` predicts it is.
    """

    split: Split
    name: str

    @classmethod
    def of(cls, train: RowSet, held_out: RowSet) -> "InnerFold":
        return cls(Split(train, {VALIDATION: held_out}), VALIDATION)

    @property
    def held_out(self) -> RowSet:
        return self.split.sets[self.name]


@dataclass(frozen=True, eq=False)
class Part:
    """One test set of a validation design, such as one fold of a cross-validation.

    `outer` is the split that trains on the other rows and predicts this set. Tuning, calibration
    and thresholds use only `inner`, a cross-validation within those training rows.
    """

    repeat: int
    fold: int
    name: str
    outer: Split
    find_inner: Callable[[], list[InnerFold]]  # Called only when a config has something to decide.
    left_out: int = 0  # Rows that are not tested, as their patient has training rows.
    # Stratified inner folds, where the data fix parts whose shares of the classes may differ.
    find_stratified: Callable[["Part"], list[InnerFold]] | None = None

    def __post_init__(self) -> None:
        if self.outer.train.overlaps(self.test):
            raise AssertionError("a fit would train on its own test rows")

    @property
    def test(self) -> RowSet:
        return self.outer.sets[TEST]

    @cached_property
    def rows(self) -> Ints:
        """Return the test rows."""
        return self.test.rows

    @property
    def train_size(self) -> int:
        return self.outer.train.count

    @property
    def has_validation(self) -> bool:
        return VALIDATION in self.outer.sets

    @cached_property
    def stratified(self) -> "Part":
        """Return this part with stratified inner folds, whose predictions can be pooled.

        Folds that are sites can differ in prevalence. A model trained without a high-prevalence
        site predicts too low a risk for just that site. Pooled, such predictions look uninformative
        or reversed, and a calibration learnt from them comes out flat.
        """
        if (find := self.find_stratified) is None:
            return self
        return replace(self, find_inner=lambda: find(self), find_stratified=None)

    @cached_property
    def inner(self) -> tuple[InnerFold, ...]:
        """Return the inner folds, having checked that none trains on or holds a test row."""
        inner_folds = tuple(self.find_inner())
        for inner_fold in inner_folds:
            train, held_out = inner_fold.split.train, inner_fold.held_out
            if train.overlaps(self.test) or held_out.overlaps(self.test):
                raise AssertionError("a decision would see test rows")
            if train.overlaps(held_out):
                raise AssertionError("a decision would see predictions of training rows")
        return inner_folds


def leave_each_out(everything: RowSet, folds: list[RowSet]) -> list[InnerFold]:
    """Return inner folds that each hold out one of `folds` and train on all other rows."""
    return [InnerFold.of(everything.without(fold), fold) for fold in folds]
