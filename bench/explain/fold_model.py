"""Refit one fold's predictor in order to explain it, because models are not stored."""

import warnings
from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats, Ints
from bench.decide.predictor import Predictor, Recipe
from bench.errors import UnusableFit
from bench.explain.distinct import Predict
from bench.plan.parts import RowSet
from bench.steps.inputs import Inputs

TOLERANCE = 1e-6

# This worker's last refit, with its predictions. The methods for one fit follow each other.
_last: dict[tuple[str, str, RowSet], tuple[Predictor, Floats]] = {}


@dataclass(frozen=True, eq=False)
class FoldModel:
    """How to refit one fold's model, with the rows to explain and their stored predictions."""

    recipe: Recipe
    test: RowSet
    rows: Ints  # The test rows to explain.
    stored: Floats  # Their stored predictions.

    def refit(self, inputs: Inputs) -> Predictor:
        """Refit the predictor, and raise an error unless it reproduces the stored predictions."""
        key, test = (inputs.key, self.recipe.key, self.test), self.test.rows
        if key not in _last:
            _last.clear()
            with warnings.catch_warnings(action="ignore"):  # The fit itself has reported them.
                predictor = self.recipe.refit(inputs)
            # All test rows at once, as they were stored: a row's neighbours can break a tie.
            _last[key] = predictor, predictor.predict(inputs.values[test])
        predictor, given = _last[key]
        difference = np.nanmax(np.abs(given[np.searchsorted(test, self.rows)] - self.stored))
        if difference > TOLERANCE:
            raise UnusableFit(
                f"a refit gives predictions up to {difference:.2g} away from the stored ones. "
                "Make the model repeatable, as with a random_state parameter"
            )
        return predictor

    def free_outputs(self, inputs: Inputs) -> tuple[Predict, Floats]:
        """Return a function that predicts the outputs to explain, and their stored values."""
        predictor, free = self.refit(inputs), inputs.outcome.free
        return lambda rows: predictor.predict(rows)[:, free], self.stored[:, free]
