"""The predictor that an explanation is about. Models are not stored, so a worker refits it."""

import warnings
from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats, Ints
from bench.decide.predictor import Predictor, Recipe
from bench.errors import UnusableFit
from bench.plan.parts import RowSet
from bench.steps.inputs import Inputs

TOLERANCE = 1e-6

# This worker's last refit, with its predictions. The methods for one fit follow each other.
_last: dict[tuple[str, str, RowSet], tuple[Predictor, Floats]] = {}


@dataclass(frozen=True, eq=False)
class Subject:
    recipe: Recipe
    test: RowSet
    rows: Ints  # The test rows to explain.
    stored: Floats  # Their stored probabilities.

    def refit(self, inputs: Inputs) -> Predictor:
        """Refuses a model that does not give the stored probabilities again."""
        key, test = (inputs.key, self.recipe.key, self.test), self.test.rows
        if key not in _last:
            _last.clear()
            with warnings.catch_warnings(action="ignore"):  # The fit itself has reported them.
                predictor = self.recipe.refit(inputs)
            # All test rows at once, as they were stored: a row's neighbours can break a tie.
            _last[key] = predictor, predictor.predict(inputs.values[test])
        predictor, given = _last[key]
        gap = np.abs(given[np.searchsorted(test, self.rows)] - self.stored).max()
        if gap > TOLERANCE:
            raise UnusableFit(
                f"a refit gives probabilities up to {gap:.2g} away from the stored ones. "
                "Make the model repeatable, as with a random_state parameter"
            )
        return predictor


def explained_classes(probabilities: Floats) -> Floats:
    """With two classes, only the positive one is explained."""
    return probabilities[..., 1:] if probabilities.shape[-1] == 2 else probabilities
