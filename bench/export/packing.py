"""A predictor as bytes that load anywhere, with the user's own code inside."""

import pickle
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np

from bench.arrays import Floats
from bench.decide.predictor import Predictor, Recipe
from bench.engine.jobs import reason_for
from bench.errors import BenchError
from bench.steps.code import Source, versions
from bench.steps.inputs import Inputs
from bench.steps.user_modules import UserModules

_TOLERANCE = 1e-6
_importing = threading.RLock()


@dataclass(frozen=True, eq=False)
class Refitting:
    """The job that makes the final model."""

    recipe: Recipe
    sources: dict[str, Source]
    probes: Floats

    def __call__(self, inputs: Inputs) -> list["Packed"]:
        predictor = self.recipe.refit(inputs)
        answers = predictor.predict_proba(self.probes)
        # Else loading the model in the notebook that defined a class would rewrite that class,
        # and tie its methods to the values that the notebook's variables have now.
        getattr(cloudpickle.cloudpickle, "_DYNAMIC_CLASS_TRACKER_BY_CLASS", {}).clear()
        pickled = cloudpickle.dumps(predictor)
        return [Packed(pickled, self.sources, versions(), self.probes, answers)]


@dataclass(frozen=True, eq=False)
class Packed:
    pickled: bytes
    sources: dict[str, Source]  # The user's modules, as they were.
    versions: dict[str, str]
    probes: Floats  # Rows whose probabilities show whether other versions predict the same.
    answers: Floats

    def predict_proba(self, values: Floats) -> Floats:
        predictor = self._predictor
        with self._own_modules():
            return predictor.predict_proba(values)

    @cached_property
    def _predictor(self) -> Predictor:
        now = versions()
        others = [f"{name} {was}" for name, was in self.versions.items() if now.get(name) != was]
        try:
            # The probes settle what libraries' warnings about versions can only suspect.
            with self._own_modules(), warnings.catch_warnings(action="ignore"):
                predictor: Predictor = pickle.loads(self.pickled)
                given = predictor.predict_proba(self.probes) if others else self.answers
            if np.allclose(given, self.answers, rtol=0, atol=_TOLERANCE):
                return predictor
            fault = "predicts differently here"
        except Exception as error:
            fault = f"cannot be loaded here ({reason_for(error)})"
        needs = ", ".join(others) or "the packages that it was made with"
        raise BenchError(f"The model {fault}. Install {needs}, or export it again.")

    @contextmanager
    def _own_modules(self) -> Iterator[None]:
        """Also while predicting, as a user's method may import."""
        if not self.sources:
            yield
            return
        with _importing, UserModules(self.sources).installed():
            yield

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_predictor"}
