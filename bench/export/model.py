"""The exported model that a joblib file holds: a scikit-learn estimator for each outcome."""

import hashlib
from dataclasses import replace
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, Self, cast

import joblib
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from bench.arrays import Floats
from bench.decide.conformal import PredictionLimits
from bench.errors import BenchError
from bench.export import files, format_1, names
from bench.export.estimator import ExportedModel
from bench.export.outcomes import Classifier, Regressor, SurvivalModel
from bench.export.packing import FORMAT, Packed
from bench.portable.evaluate import calibrated
from bench.portable.schema import Calibration


class JoblibModel(ExportedModel, BaseEstimator):  # type: ignore[misc]
    """An exported model that holds its fitted estimators, and so can be of any config."""

    @property
    def packed(self) -> Packed:
        return cast(Packed, self.contents.packed)

    @property
    def identity(self) -> str:
        contents, packed = self.contents, self.packed
        facts = contents.config, contents.classes, contents.threshold, contents.updates
        answers = packed.probes.tobytes() + packed.answers.astype("<f4").tobytes()
        return hashlib.sha256(repr(facts).encode() + answers).hexdigest()

    def outputs(self, values: Floats) -> Floats:
        contents, outputs = self.contents, self.packed.predict(values)
        if not contents.updates:
            return outputs
        steps = [Calibration.model_validate_json(step) for step in contents.updates]
        times = tuple(map(float, contents.classes)) if contents.horizons else ()
        return calibrated(outputs, steps, times, self.packed.predictor.floor)

    def updated(self, step: Calibration | None, **changes: Any) -> Self:
        if "about" in changes:
            changes["about"] = changes["about"].model_dump_json()
        if step is not None:
            changes["updates"] = (*self.contents.updates, step.model_dump_json())
        return type(self)(replace(self.contents, **changes))

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        files.check_free(path := Path(path).expanduser(), overwrite)
        if files.is_portable(path):
            raise BenchError(
                f"{path}: this is a joblib model, so name a .joblib file. For a portable model, "
                "export the run to a .json file."
            )
        joblib.dump(self, dumped := BytesIO())
        files.write({path: dumped.getvalue(), files.card_path(path): self.card.encode()})

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT, "contents": names.dumps(self.contents)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        number = state.get("format", 1)
        if number > FORMAT:
            raise BenchError(
                f"The model has format {number}, and this foldbench reads formats up to {FORMAT}. "
                "Upgrade foldbench."
            )
        stored = state["contents"]
        self.contents = format_1.upgrade_contents(stored) if number == 1 else names.loads(stored)
        # Format 2 held half the width of a prediction interval, which was the same for all rows.
        if (margin := vars(self.contents).pop("margin", None)) is not None:
            self.contents = replace(self.contents, limits=PredictionLimits.symmetric(margin))
        self.packed.check()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


class FinalModel(Classifier, ClassifierMixin, JoblibModel):  # type: ignore[misc]
    """An exported classifier."""


class FinalRegressor(Regressor, RegressorMixin, JoblibModel):  # type: ignore[misc]
    """An exported model of a continuous outcome."""


class FinalSurvivalModel(SurvivalModel, JoblibModel):
    """An exported survival model. As in scikit-survival, a higher prediction is a higher risk."""


# By `Outcome.task`.
MODELS: dict[str, type[JoblibModel]] = {
    "classification": FinalModel,
    "regression": FinalRegressor,
    "survival": FinalSurvivalModel,
}

# `joblib.load` imports this module before any other that a file names.
format_1.provide_old_paths()
