"""A pickled predictor, stored with the source of the user's modules and a check of its results."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bench.arrays import Floats
from bench.decide.predictor import Predictor, Recipe
from bench.engine.jobs import reason_for
from bench.errors import BenchError
from bench.export import format_1, names
from bench.steps.code import Source, versions
from bench.steps.inputs import Inputs
from bench.steps.user_modules import UserModules

FORMAT = 3

_TOLERANCE = 1e-6  # Another machine's arithmetic may differ in the last bits.
_importing = threading.RLock()


@dataclass(frozen=True, eq=False)
class Packed:
    """A pickled predictor, with a few test rows and the predictions that it gave for them.

    It is unpickled on first use, and is refused unless it gives the same predictions again.
    """

    pickled: bytes
    sources: dict[str, Source]  # The user's modules, as they were.
    versions: dict[str, str]
    probes: Floats  # Rows whose predictions show that it still predicts the same.
    answers: Floats
    format: int = FORMAT  # Of `pickled`, which stays as it is when an older model is saved again.

    def predict(self, values: Floats) -> Floats:
        predictor = self.predictor
        with self._own_modules():
            return predictor.predict(values)

    def check(self) -> None:
        """Refuse a model that cannot be loaded here, or that does not predict as at export."""
        _ = self.predictor

    @cached_property
    def predictor(self) -> Predictor:
        now = versions()
        self._check_python(now["python"])
        try:
            # Libraries' warnings about versions are hidden, as the predictions are checked here.
            with self._own_modules(), warnings.catch_warnings(action="ignore"):
                loads = format_1.loads if self.format == 1 else names.loads
                predictor: Predictor = loads(self.pickled)
                given = predictor.predict(self.probes)
                # A class that predicts at random never repeats its answers.
                if agree(given, self.answers) or not agree(given, predictor.predict(self.probes)):
                    return predictor
            problem = "predicts differently here"
        except Exception as error:
            problem = f"cannot be loaded here ({reason_for(error)})"
        others = [f"{name} {was}" for name, was in self.versions.items() if now.get(name) != was]
        fixes = [f"install {', '.join(others)}"] if others else []
        if self.sources or self._holds_bytecode or not others:
            fixes.append("restore the files and packages that its classes used at export")
        raise BenchError(
            f"The model {problem}. To fix that, {', '.join(fixes)}, or export it again."
        )

    @property
    def _holds_bytecode(self) -> bool:
        """Return whether the pickle holds bytecode, which only the same Python version can load."""
        return b"cloudpickle" in self.pickled

    def _check_python(self, version: str) -> None:
        then, now = (".".join(v.split(".")[:2]) for v in (self.versions["python"], version))
        if then != now and self._holds_bytecode:
            raise BenchError(
                f"The model holds your own code as bytecode of Python {then}, which can crash "
                f"Python {now}. Load it with Python {then}, or export it again with this one. "
                "A class at the top level of a module's file loads in any version."
            )

    @contextmanager
    def _own_modules(self) -> Iterator[None]:
        """Make the user's modules importable, also while predicting, as a method may import."""
        if not self.sources:
            yield
            return
        with _importing, UserModules(self.sources).installed():
            yield

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "predictor"}


def refit_job(
    recipe: Recipe, sources: dict[str, Source], probes: Floats, inputs: Inputs
) -> list[Packed]:
    """Train the final predictor in a worker, and pack it with its predictions for `probes`."""
    predictor = recipe.refit(inputs)
    return [Packed(names.dumps(predictor), sources, versions(), probes, predictor.predict(probes))]


def agree(given: ArrayLike, expected: ArrayLike) -> bool:
    """Return whether two sets of predictions are equal within rounding. NaN equals NaN."""
    return np.allclose(np.asarray(given, float), expected, _TOLERANCE, _TOLERANCE, equal_nan=True)
