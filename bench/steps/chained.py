"""Imputation by chained equations: each feature is regressed on the others in turn."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints, Mask, hash_cells
from bench.outcomes import Outcome
from bench.steps.coding import Coding, Column, exact
from bench.steps.imputers import check_counts

MAX_PREDICTORS = 50  # The most correlated, so that a wide table stays quick.
ROWS_PER_PREDICTOR = 5
DONORS_PER_SIDE = 5
MAX_DONORS_KEPT = 1000  # For new rows, so that a saved model stays small.


@dataclass(frozen=True, eq=False)
class Conditional:
    """A model that imputes one feature from the others.

    It is a ridge regression for a number, and a linear discriminant for a category.
    """

    column: Column
    predictors: Ints
    slopes: Floats
    intercepts: Floats
    donors: Floats  # Row 0: the donors' predicted means, ascending. Row 1: their observed values.

    @classmethod
    def fit(
        cls, column: Column, coded: Floats, values: Floats, kept: int, donors: int | None
    ) -> "Conditional":
        """Fit the model on the rows in which the feature is observed.

        The last `kept` columns of `coded` stand for the outcome, and are always predictors. The
        first `donors` rows are stored for predictive mean matching; None stores all.
        """
        targets, centred = coded[:, column.places], coded - coded.mean(axis=0)
        strength = np.abs(centred.T @ targets).max(axis=1) / (1e-9 + centred.std(axis=0))
        strength[len(strength) - kept :] = np.inf
        order = np.setdiff1d(np.argsort(-strength, kind="stable"), column.places, True)
        predictors = order[: kept + min(MAX_PREDICTORS, len(coded) // ROWS_PER_PREDICTOR)]
        x, centre = centred[:, predictors], coded[:, predictors].mean(axis=0)
        squares, moments = x.T @ x + np.eye(len(predictors)), x.T @ targets
        if column.levels is None:
            slopes = exact(np.linalg.solve(squares, moments))
            intercepts = targets.mean(axis=0) - centre @ slopes
        else:
            counts = np.maximum(targets.sum(axis=0), 1e-9)
            means = moments / counts
            slopes = np.linalg.solve(squares - means @ moments.T, means) * len(x)
            # A predictor that gives a level away makes them too steep for `exact`.
            slopes = exact(slopes / max(1, np.abs(slopes).max(initial=0) / 50))
            intercepts = np.log(counts) - centre @ slopes - (means * slopes).sum(axis=0) / 2
        predicted = (coded[:donors, predictors] @ slopes + intercepts)[:, 0]
        pool = np.array([predicted, values[:donors]])[:, np.argsort(predicted, kind="stable")]
        return cls(column, predictors, slopes, intercepts, pool)

    def impute(self, coded: Floats, chance: Floats | None) -> Floats:
        """Return each row's best prediction, or a random draw if `chance` is given.

        `chance` holds one uniform random number for each row.
        """
        scores = coded[:, self.predictors] @ self.slopes + self.intercepts
        if chance is None:
            return self.column.decode(scores)
        if self.column.levels is not None:
            odds = np.exp(scores - scores.max(axis=1, keepdims=True)).cumsum(axis=1)
            return np.asarray(self.column.levels[(odds < odds[:, -1:] * chance[:, None]).sum(1)])
        means, values = self.donors  # Predictive mean matching. Tied donors all take part.
        first = np.maximum(means.searchsorted(scores[:, 0], "left") - DONORS_PER_SIDE, 0)
        last = np.minimum(means.searchsorted(scores[:, 0], "right") + DONORS_PER_SIDE, len(means))
        return np.asarray(values[first + (chance * (last - first)).astype(int)])


class Iterative:
    """Single imputation: each missing value is predicted from the row's other features."""

    def __init__(self, rounds: int = 10) -> None:
        self.rounds = rounds

    def check_params(self) -> None:
        check_counts(rounds=self.rounds)

    def fit(self, rows: Floats, y: Any, is_category: Mask, can_be_missing: Mask) -> "Iterative":
        self._chain(rows, is_category, can_be_missing, rows[:, :0], None)
        return self

    def _chain(
        self,
        rows: Floats,
        is_category: Mask,
        can_be_missing: Mask,
        y: Floats,
        seed: list[int] | None,
    ) -> Floats:
        """Impute the training rows, and keep a model of each feature for new rows.

        `y` holds the outcome's columns. They help to impute the training rows, but the models for
        new rows do not use them. With a `seed`, values are drawn at random.
        """
        self.coding = coding = Coding.learn(rows, is_category)
        filled = coding.with_unseen_as_missing(rows)
        missing, coded = np.isnan(filled), np.hstack([np.nan_to_num(coding.encode(filled)), y])
        # Each feature has its own generator, so that `can_be_missing` changes no other's model.
        random = {k: np.random.default_rng([*seed, k]) for k in coding.columns} if seed else {}

        def fit(feature: int, for_new_rows: bool) -> Conditional:
            seen, column = np.flatnonzero(~missing[:, feature]), coding.columns[feature]
            # A bootstrap sample carries the uncertainty of the model into the draws.
            seen = random[feature].choice(seen, len(seen)) if random else seen
            values, width = filled[seen, feature], coded.shape[1] - y.shape[1]
            if for_new_rows:
                donors = MAX_DONORS_KEPT if random and column.levels is None else 0
                return Conditional.fit(column, coded[seen, :width], values, 0, donors)
            return Conditional.fit(column, coded[seen], values, y.shape[1], None if random else 0)

        for _, feature in product(range(self.rounds), np.flatnonzero(missing.any(axis=0)).tolist()):
            chance = random[feature].random(missing[:, feature].sum()) if random else None
            _fill(fit(feature, False), feature, missing[:, feature], filled, coded, chance)
        self.models = {
            k: fit(k, True) for k in coding.columns if can_be_missing[k] or is_category[k]
        }
        return filled

    def transform(self, rows: Floats) -> Floats:
        known = self.coding.with_unseen_as_missing(rows)
        filled, missing = known.copy(), np.isnan(known)
        coded = np.nan_to_num(self.coding.encode(known))
        chances = self._chances(known)
        for turn, feature in product(
            range(self.rounds), np.flatnonzero(missing.any(axis=0)).tolist()
        ):
            lacking = missing[:, feature]
            chance = None if chances is None else chances[turn][lacking, feature]
            _fill(self.models[feature], feature, lacking, filled, coded, chance)
        return filled

    def _chances(self, known: Floats) -> list[Floats] | None:
        return None


class Mice(Iterative):
    """One imputation of multiple imputation by chained equations (MICE).

    The outcome helps to impute the training rows, and is never used for new rows.
    """

    # A model of format 2 lacks the attribute, and seeds its draws by the values in the file's unit.
    seeds_by_standardised_values = False

    def __init__(
        self, imputations: int = 10, rounds: int = 5, random_state: int | None = None
    ) -> None:
        self.imputations, self.rounds, self.random_state = imputations, rounds, random_state

    def check_params(self) -> None:
        check_counts(2, imputations=self.imputations)
        check_counts(rounds=self.rounds)

    def fit_transform(
        self,
        rows: Floats,
        y: Any,
        is_category: Mask,
        can_be_missing: Mask,
        outcome: Outcome,
        imputation: int,
    ) -> Floats:
        self.seeds_by_standardised_values = True
        seed = [self.random_state or 0, imputation]
        random = np.random.default_rng([*seed, rows.shape[1]])
        self.salts = random.integers(2**64, size=(self.rounds + 1, rows.shape[1]), dtype=np.uint64)
        return self._chain(rows, is_category, can_be_missing, outcome.for_imputation, seed)

    def _chances(self, known: Floats) -> list[Floats]:
        """Return a uniform random number for each round and cell.

        They are seeded by the row's own values, so a row is imputed alike in any batch.
        """
        if self.seeds_by_standardised_values:
            known = self.coding.standardised(known)
        own = (hash_cells(known, self.salts[0]).sum(axis=1, keepdims=True) >> 11).astype(float)
        cells = np.broadcast_to(own, known.shape)
        return [(hash_cells(cells, salts) >> 11) / 2**53 for salts in self.salts[1:]]


def _fill(
    model: Conditional,
    feature: int,
    lacking: Mask,
    filled: Floats,
    coded: Floats,
    chance: Floats | None,
) -> None:
    """Impute one feature in the `lacking` rows, and write it to both `filled` and `coded`."""
    filled[lacking, feature] = values = model.impute(coded[lacking], chance)
    coded[np.ix_(lacking, model.column.places)] = model.column.encode(values)
