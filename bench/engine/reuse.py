"""Checks that the cached fits of a user's own step are still valid, by repeating some of them.

A cache key cannot cover everything that such a step depends on, such as an environment variable or
a file that native code reads. So its predictions are compared instead.
"""

import pickle
from collections.abc import Mapping
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from bench.engine.fitting import FitResult
from bench.engine.jobs import Failure, JobResult
from bench.engine.store import Store, Stored
from bench.errors import RunError
from bench.plan.fits import Fit
from bench.plan.plan import Plan
from bench.steps.setting import Setting

TOLERANCE = 1e-6


class StaleFits(RunError):
    """Some of the user's steps no longer predict as their stored fits do."""

    def __init__(self, settings: list[Setting]) -> None:
        self.steps = {setting.own for setting in settings if setting.own}
        self.titles = ", ".join(sorted({setting.entry.title for setting in settings}))
        super().__init__(
            f"the predictions with {self.titles} differ from the stored ones: something that your "
            "code reads has changed, or it does not give the same result each time. "
            "Run the suite again."
        )


class _Group(NamedTuple):
    """Cached fits that were made under the same conditions, so only one needs checking."""

    setting: str
    # A change in a preparation step can be invisible to one model, as scaling is to a tree.
    model: str
    table: str  # Empty for the rows that a stack's final model is trained on.
    last_run: str | None  # Fits of different runs may have been computed in different conditions.
    failed: bool


class ReuseChecker:
    """Chooses the stored fits that a run computes again, and compares the results."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._store, self._this_run = store, uuid4().hex
        self._tables = {board.inputs.key for board in plan.boards}
        self._checked: set[_Group] = set()

    def choose(self, fits: Mapping[str, Fit], stored: Mapping[str, Stored]) -> list[Fit]:
        """Pick the cached fits to repeat: one for each data set and variant of a user's step."""
        chosen = []
        for key, last_run in self._store.last_runs([*stored]).items():
            fit = fits[key]
            table = fit.inputs.key if fit.inputs.key in self._tables else ""
            groups = {
                _Group(
                    each.key, fit.pipeline.model.entry.title, table, last_run, stored[key].failed
                )
                for each in _user_settings(fit)
            }
            if last_run != self._this_run and not groups <= self._checked:
                self._checked |= groups
                chosen.append(fit)
        return chosen

    def compare(self, fits: list[Fit], results: Mapping[str, JobResult]) -> None:
        """Raise `StaleFits` if any fit's new result, found by its key, is not the stored one."""
        changed = [
            fit for fit in fits if not _agree(self._store.get(fit.key), _only(results[fit.key]))
        ]
        if changed:
            raise StaleFits([setting for fit in changed for setting in _user_settings(fit)])

    def accept(self, fits: Mapping[str, Fit]) -> None:
        """Record this run as the last to confirm these fits, so a later run repeats only one."""
        keys = [key for key, fit in fits.items() if _user_settings(fit)]
        self._store.set_last_run(keys, self._this_run)


def _user_settings(fit: Fit) -> list[Setting]:
    return [setting for setting in (*fit.pipeline.steps, fit.pipeline.model) if setting.own]


def _only(job: JobResult) -> FitResult | Failure:
    """Return the result of a job that holds a single fit."""
    return job.results if isinstance(job.results, Failure) else pickle.loads(job.results[0])


def _agree(stored: FitResult | Failure, new: FitResult | Failure) -> bool:
    if isinstance(stored, Failure) or isinstance(new, Failure):
        return isinstance(stored, Failure) and stored == new
    return all(
        np.allclose(predictions, new.outputs[name], rtol=0, atol=TOLERANCE)
        for name, predictions in stored.outputs.items()
    )
