"""The card of a points score that is fitted on all development rows: its points and its risks."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bench.arrays import Floats, Ints
from bench.decide.predictor import Recipe
from bench.explain.estimates import Row
from bench.steps.inputs import Inputs
from bench.steps.model_matrix import level_name
from bench.steps.points.candidates import common_levels
from bench.steps.preparation import transform
from bench.steps.training import Trained


@dataclass(frozen=True)
class Card:
    """A job that fits one points score, and returns its rows for the warehouse.

    Points and risks are read off the fitted pipeline with made-up rows. So they include its
    imputation and any calibration, and cannot differ from its predictions.
    """

    recipe: Recipe

    def __call__(self, inputs: Inputs) -> list[dict[str, list[Row]]]:
        predictor = self.recipe.refit(inputs)
        (trained,) = predictor.members
        assert isinstance(trained, Trained)
        score = trained.model.parts[0].model if hasattr(trained.model, "parts") else trained.model
        read = inputs.columns(self.recipe.members[0].model.predictors)
        sources, cutoffs = read[trained.transforms[-1].sources], dict[int, list[float]]()
        for item in score.items:
            cutoffs.setdefault(int(sources[item.columns[0]]), []).append(item.cutoff)

        lines: list[Row] = []
        examples = {0: np.full(len(inputs.features), np.nan)}  # A row for each possible total.
        for feature, own in sorted(cutoffs.items()):
            values, answers = zip(*self._answers(inputs, feature, own), strict=True)
            rows = _varied(np.full(len(inputs.features), np.nan), feature, [*values, np.nan])
            totals: Ints = score.totals(transform(trained.transforms, rows))
            *points, if_missing = (totals - totals.min()).tolist()
            about = {"feature": inputs.features[feature].name, "points_if_missing": if_missing}
            lines += [about | each | {"points": n} for each, n in zip(answers, points, strict=True)]
            examples = {
                total + n: _varied(row, feature, [value])[0]
                for total, row in examples.items()
                for value, n in zip(values, points, strict=True)
            }

        outcome, possible = inputs.outcome, sorted(examples)
        risks = predictor.predict(np.array([examples[total] for total in possible]))
        horizons = outcome.times[: len(outcome.reported_outputs)] or (None,)
        table = [
            {"total": total, "horizon": horizon, "risk": risk}
            for total, own in zip(possible, risks[:, outcome.free.start :].tolist(), strict=True)
            for horizon, risk in zip(horizons, own, strict=False)
        ]
        return [{"_points_items": lines, "_points_risks": table}]

    def _answers(
        self, inputs: Inputs, position: int, cutoffs: list[float]
    ) -> Iterator[tuple[float, Row]]:
        """Yield each of a feature's bands or levels, with a value that falls in it."""
        feature, rows = inputs.features[position], self.recipe.train.rows
        if feature.kind == "number":
            for low, high in pairwise([None, *cutoffs, None]):
                value = np.nextafter(cutoffs[0], -np.inf) if low is None else low
                yield value, {"at_least": low, "below": high}
            return
        groups = None if inputs.groups is None else inputs.groups[rows]
        for code in common_levels(inputs.values[rows, position], groups):
            yield code, {"level": level_name(feature, code)}


def _varied(row: Floats, feature: int, values: list[float]) -> Floats:
    """Return a copy of the row for each of these values of a feature."""
    rows = np.tile(row, (len(values), 1))
    rows[:, feature] = values
    return rows
