"""Parts and splits, and the one check that keeps test rows out of every decision."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bench.arrays import Ints, digest


@dataclass(frozen=True)
class RowSet:
    """Positions in a table, a bit each, so that thousands of splits stay small."""

    bits: bytes
    count: int

    @classmethod
    def of(cls, rows: Ints, total: int) -> "RowSet":
        mask = np.zeros(total, dtype=bool)
        mask[rows] = True
        return cls(np.packbits(mask).tobytes(), len(rows))

    @property
    def rows(self) -> Ints:
        return np.unpackbits(np.frombuffer(self.bits, dtype=np.uint8)).view(bool).nonzero()[0]

    def overlaps(self, other: "RowSet") -> bool:
        return bool(int.from_bytes(self.bits) & int.from_bytes(other.bits))

    def without(self, other: "RowSet") -> "RowSet":
        rest = int.from_bytes(self.bits) & ~int.from_bytes(other.bits)
        return RowSet(rest.to_bytes(len(self.bits)), rest.bit_count())


@dataclass(frozen=True)
class Split:
    """The rows that a fit trains on, and the blocks of rows that it predicts."""

    train: RowSet
    blocks: tuple[RowSet, ...]
    outer: bool = False  # Its model is reported on, so its importances are kept.

    @cached_property
    def key(self) -> str:
        return digest(self.train.bits, *(block.bits for block in self.blocks), self.outer)


@dataclass(frozen=True)
class Piece:
    """One inner part: a block of a split."""

    split: Split
    block: int

    @property
    def held_out(self) -> RowSet:
        return self.split.blocks[self.block]


@dataclass(frozen=True, eq=False)
class Part:
    """A test part. The first block of `outer` is its test rows; its last may be `train`."""

    repeat: int
    fold: int
    name: str
    outer: Split
    find_inner: Callable[[], list[Piece]]  # Called only when a config has something to decide.
    has_validation: bool = False
    left_out: int = 0  # Rows that are not tested, as their patient has training rows.
    # Stratified inner parts, where the data fix parts whose shares of the classes may differ.
    find_stratified: Callable[["Part"], list[Piece]] | None = None

    def __post_init__(self) -> None:
        if self.outer.train.overlaps(self.test):
            raise AssertionError("a fit would train on its own test rows")

    @property
    def test(self) -> RowSet:
        return self.outer.blocks[0]

    @property
    def scores_training_rows(self) -> bool:
        return self.outer.blocks[-1] is self.outer.train

    @cached_property
    def stratified(self) -> "Part":
        """Return this part with inner parts whose predictions can be pooled.

        A fit without a site of high prevalence predicts too low a risk for just that site.
        Pooled, such predictions look uninformative or reversed, and what is learnt comes out flat.
        """
        if (find := self.find_stratified) is None:
            return self
        return replace(self, find_inner=lambda: find(self), find_stratified=None)

    @cached_property
    def inner(self) -> tuple[Piece, ...]:
        """All that a decision for this part may see: other rows, from fits that never saw it."""
        pieces = tuple(self.find_inner())
        for piece in pieces:
            train, held_out = piece.split.train, piece.held_out
            if any(a.overlaps(b) for a, b in [(train, self.test), (held_out, self.test)]):
                raise AssertionError("a decision would see test rows")
            if train.overlaps(held_out):
                raise AssertionError("a decision would see predictions of training rows")
        return pieces


def leave_each_out(everything: RowSet, folds: list[RowSet]) -> list[Piece]:
    return [Piece(Split(everything.without(fold), (fold,)), 0) for fold in folds]
