"""Stratified splits that keep groups whole. They are cached, so a rerun needs no scikit-learn."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np

from bench.arrays import Ints, Mask, digest
from bench.fingerprint import fingerprint
from bench.memo import Memo, RemoteCall, no_memo

_MAX_SPLIT_ATTEMPTS = 20
_MAX_BOOTSTRAP_ATTEMPTS = 10_000
# StratifiedGroupKFold loops over groups in Python. Many groups balance well enough without it.
_MAX_GROUPS_BALANCED = 2000


class TooFewRows(Exception):
    """No split can put every class in every part.

    Its arguments are the number of rows or groups in the rarest class, and that class.
    """


@dataclass(frozen=True, eq=False)
class Splitter:
    """Splits rows at random, stratified by `labels`, and keeps the rows of each group together."""

    labels: Ints
    groups: Ints | None
    seed: int
    memo: Memo

    def rarest(self) -> tuple[int, int]:
        """Return the number of rows, or groups, in the rarest class, and that class."""
        units = np.arange(len(self.labels)) if self.groups is None else self.groups
        classes = np.unique(self.labels).tolist()
        return min((len(np.unique(units[self.labels == k])), k) for k in classes)

    def folds(self, folds: int, repeats: int = 1) -> Ints:
        """Return each row's fold, in each repeat."""
        if self.groups is not None:
            return self._split(folds, Splitter._folds_of_groups, folds, repeats)
        self._require(folds)
        random = np.random.RandomState(self.seed)
        return np.array([_stratified_folds(self.labels, folds, random) for _ in range(repeats)])

    def holdout(self, shares: tuple[float, ...], repeat: int) -> Ints:
        """Return for each row the index of the held-out share that it is in, or -1 for training."""
        return self._split(len(shares) + 1, Splitter._holdout, shares, self.seed + repeat)

    def bootstrap_counts(self, repeats: int) -> Iterator[Ints]:
        """Yield, for each bootstrap sample of whole groups, how often each row is in it.

        A sample is drawn again unless it holds two groups of each class, and leaves out one.
        """
        (units, strata), random = self._units(), np.random.default_rng(self.seed)
        self._require(3)
        # A group counts for its rarest class, so another class may have few groups of its own.
        sizes = np.bincount(strata)
        min_drawn, max_drawn = np.minimum(sizes, 2), np.where(sizes > 2, sizes - 1, sizes)
        for _ in range(repeats):
            for _ in range(_MAX_BOOTSTRAP_ATTEMPTS):
                counts = np.bincount(
                    random.integers(len(strata), size=len(strata)), None, len(strata)
                )
                drawn = np.bincount(strata, counts > 0)
                if (drawn >= min_drawn).all() and (drawn <= max_drawn).all():
                    break
            else:
                raise TooFewRows(*self.rarest())
            yield counts[units]

    def share(self, share: float, *part: int) -> Mask:
        """Return a mask that samples this share of each class's groups, for a learning curve.

        A smaller share is a subset of a larger one. `part` is the repeat and fold, which seed the
        sample.
        """
        units, strata = self._units()
        order = np.random.default_rng([self.seed, 1, *part]).permutation(len(strata))
        each = (order[strata[order] == stratum] for stratum in np.unique(strata))
        kept = [some[: ceil(round(share * len(some), 9))] for some in each]
        return np.isin(units, np.concatenate(kept))

    def _require(self, fewest: int) -> None:
        if (rarest := self.rarest())[0] < fewest:
            raise TooFewRows(*rarest)

    def _split(self, parts: int, method: Callable[..., Ints], *options: object) -> Ints:
        self._require(parts)
        key = digest(self.labels, self.groups, self.seed, options, fingerprint(__name__))
        return self.memo(key, RemoteCall(partial(method, replace(self, memo=no_memo), *options)))

    def _folds_of_groups(self, folds: int, repeats: int) -> Ints:
        assigned = np.empty((repeats, len(self.labels)), dtype=np.min_scalar_type(folds))
        random = np.random.RandomState(self.seed)
        for repeat in range(repeats):
            tries = (self._grouped_folds(folds, random) for _ in range(_MAX_SPLIT_ATTEMPTS))
            found = next((fold for fold in tries if self._holds_each_class(fold, folds)), None)
            if found is None:
                raise TooFewRows(*self.rarest())
            assigned[repeat] = found
        return assigned

    def _grouped_folds(self, folds: int, random: np.random.RandomState) -> Ints:
        units, strata = self._units()
        if len(strata) > _MAX_GROUPS_BALANCED:
            return _stratified_folds(strata, folds, random)[units]
        from sklearn.model_selection import StratifiedGroupKFold

        # Assigned by group, so that no bug in a splitter can put a group in two folds.
        of_unit = np.zeros(len(strata), dtype=np.int64)
        splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=random)
        with warnings.catch_warnings(action="ignore"):
            for fold, (_, test) in enumerate(splitter.split(units, self.labels, units)):
                of_unit[units[test]] = fold
        return of_unit[units]

    def _holdout(self, shares: tuple[float, ...], seed: int) -> Ints:
        from sklearn.model_selection import train_test_split

        units, strata = self._units()
        of_unit, rest = np.full(len(strata), -1, np.min_scalar_type(-1)), np.arange(len(strata))
        for position, share in enumerate(shares):
            try:
                size = ceil(share * len(strata))
                rest, held = train_test_split(
                    rest, test_size=size, stratify=strata[rest], random_state=seed
                )
            except ValueError:
                raise TooFewRows(*self.rarest()) from None
            rest.sort()
            of_unit[held] = position
        if not self._holds_each_class(of_unit[units] + 1, len(shares) + 1):
            raise TooFewRows(*self.rarest())
        return of_unit[units]

    def _units(self) -> tuple[Ints, Ints]:
        """Return each row's group, and for each group the rarest class in it."""
        if self.groups is None:
            return np.arange(len(self.labels)), self.labels
        units = np.unique(self.groups, return_inverse=True)[1]
        strata = np.empty(units.max() + 1, dtype=np.int64)
        for label in np.argsort(-np.bincount(self.labels), kind="stable"):
            strata[units[self.labels == label]] = label
        return units, strata

    def _holds_each_class(self, parts: Ints, count: int) -> bool:
        return all(len(np.unique(parts[self.labels == k])) == count for k in np.unique(self.labels))


def _stratified_folds(labels: Ints, folds: int, random: np.random.RandomState) -> Ints:
    """Return each row's fold, exactly as scikit-learn's shuffled `StratifiedKFold` does.

    Importing that class would take half the time of a run whose models need only NumPy.
    """
    assigned, dealt = np.empty(len(labels), dtype=np.min_scalar_type(folds)), 0
    for first in np.sort(np.unique(labels, return_index=True)[1]):
        rows = np.flatnonzero(labels == labels[first])
        assigned[rows] = random.permutation(np.sort((dealt + np.arange(len(rows))) % folds))
        dealt += len(rows)
    return assigned
