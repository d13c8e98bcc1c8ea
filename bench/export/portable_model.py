"""The exported model that a JSON file holds. It imports no modelling library to predict."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from bench.decide.conformal import PredictionLimits
from bench.errors import BenchError
from bench.export import files
from bench.export.estimator import Contents, ExportedModel
from bench.export.outcomes import Classifier, Regressor, SurvivalModel
from bench.export.rows import Columns
from bench.portable import text
from bench.portable.about import About
from bench.portable.evaluate import Evaluator
from bench.portable.schema import Calibration, Document
from bench.portable.terms import features_in


class PortableModel(ExportedModel):
    """An exported model that is plain data. `document` has all that its file holds."""

    task: ClassVar[str]

    def __init__(self, document: Document) -> None:
        self.document, evaluator, outcome = document, Evaluator(document), document.about.outcome
        lowest, highest = np.array([f.range or (np.nan, np.nan) for f in document.features]).T
        missing = np.array([feature.had_missing for feature in document.features], float)
        read = {name for term in document.terms for name in features_in(term.value)}
        # The baseline reads none, but a row with no value at all is never scored.
        unused = frozenset(f.name for f in document.features if read and f.name not in read)
        super().__init__(
            Contents(
                config=document.config,
                columns=Columns(
                    evaluator.features, document.reading, lowest, highest, missing, unused
                ),
                classes=outcome.outputs,
                labels=outcome.labels,
                threshold=document.threshold,
                packed=evaluator,
                card="".join(f"{line}\n" for line in document.card),
                horizons=outcome.horizons,
                limits=PredictionLimits(**dict(document.limits)) if document.limits else None,
            )
        )

    @property
    def about(self) -> About:
        return self.document.about

    @property
    def identity(self) -> str:
        return text.identity(self.document)

    def updated(self, step: Calibration | None, **changes: Any) -> Self:
        if "card" in changes:
            changes["card"] = changes["card"].splitlines()
        if isinstance(changes.get("limits"), PredictionLimits):
            changes["limits"] = asdict(changes["limits"])
        if step is not None:
            changes["calibration"] = (*self.document.calibration, step)
        return type(self)(Document(**dict(self.document) | changes))

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        if not files.is_portable(path := Path(path).expanduser()):
            raise BenchError(f"{path}: this is a portable model, so name a .json file.")
        files.check_free(path, overwrite)
        contents = {path: text.dumps(self.document), files.card_path(path): self.card.encode()}
        files.write(contents, private=False)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy or R², as scikit-learn's estimators do."""
        return float(self._estimator_class().score(self, X, y, sample_weight))

    def __sklearn_tags__(self) -> Any:
        return self._estimator_class()(self.contents).__sklearn_tags__()

    def _estimator_class(self) -> Any:
        from bench.export.model import MODELS

        return MODELS[self.task]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.contents!r})"


class PortableClassifier(Classifier, PortableModel):
    """A portable classifier."""

    task = "classification"


class PortableRegressor(Regressor, PortableModel):
    """A portable model of a continuous outcome."""

    task = "regression"


class PortableSurvivalModel(SurvivalModel, PortableModel):
    """A portable survival model."""

    task = "survival"


_MODELS: dict[str, type[PortableModel]] = {
    "classes": PortableClassifier,
    "continuous": PortableRegressor,
    "time_to_event": PortableSurvivalModel,
}


def portable_model(document: Document) -> PortableModel:
    """Return the model that a document describes, with the methods for its kind of outcome."""
    return _MODELS[document.about.outcome.kind](document)
