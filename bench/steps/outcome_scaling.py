"""Standardise a continuous outcome for a model whose fit would depend on the outcome's unit.

The predictions equal those of scikit-learn's `TransformedTargetRegressor` with a `StandardScaler`.
Under a log link, the outcome is divided by its mean instead.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bench.arrays import Floats
from bench.outcomes.continuous import Means
from bench.steps.holdout import early_stopping_of
from bench.steps.preparation import Prepared
from bench.steps.setting import Setting

_LOSS_PARAMS = ("loss", "loss_function", "objective", "criterion")
_LOSS_FOR_PROPORTIONS = re.compile("logistic|entropy|xentlambda")
_LOSS_FOR_POSITIVE_VALUES = re.compile("poisson|gamma|tweedie|mape|percentage|squaredlog|loglin")


@dataclass(frozen=True, eq=False)
class RescaledMeans(Means):
    """Converts the predictions of a model of a standardised outcome back to the outcome's unit."""

    centre: float
    scale: float

    def outputs(self, model: Any, rows: Floats, options: Mapping[str, Any]) -> Floats:
        return super().outputs(model, rows, options) * self.scale + self.centre


def depends_on_unit(setting: Setting, state: Prepared) -> bool:
    """Return whether the model's fit to these rows would change with the outcome's unit."""
    if not (state.outcome.has_unit and setting.is_built_in):
        return False
    if _LOSS_FOR_PROPORTIONS.search(_loss(setting)):
        return False
    entry = setting.entry
    if entry.link == "log":
        return not entry.is_linear
    if entry.depends_on_unit or setting.params.keys() & entry.params_in_unit:
        return True
    # Early stopping compares the loss with a fixed tolerance.
    return early_stopping_of(setting.build(seed=0), len(state.y)) is not None


def standardise_outcome(setting: Setting, state: Prepared) -> tuple[Prepared, RescaledMeans]:
    """Return the rows with a standardised outcome, and an object that converts predictions back."""
    from sklearn.preprocessing import StandardScaler

    if setting.entry.link == "log":  # CatBoost starts from a prediction of 1.
        centre, scale = 0.0, float(np.average(state.y, weights=state.weights))
    else:
        can_centre = not _LOSS_FOR_POSITIVE_VALUES.search(_loss(setting))
        scaler = StandardScaler(with_mean=can_centre).fit(state.y[:, None])
        centre, scale = float(scaler.mean_[0]) if can_centre else 0.0, float(scaler.scale_[0])
    outcome = replace(state.outcome, y=(state.y - centre) / scale)
    return replace(state, outcome=outcome), RescaledMeans(centre, scale)


def _loss(setting: Setting) -> str:
    return " ".join(str(setting.params.get(name, "")) for name in _LOSS_PARAMS).lower()
