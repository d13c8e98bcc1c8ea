"""The keyed jobs behind SHAP, LIME and permutation importance, and how their results are joined."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints, digest
from bench.decide.decider import Decider
from bench.decide.ensembles import Vote
from bench.decide.inner import result_of
from bench.decide.predictor import Recipe
from bench.engine.jobs import Failure, Job, Work
from bench.explain.lime import LimeWork
from bench.explain.permutation import PermutationWork, usual_shuffles
from bench.explain.results import Explanation
from bench.explain.scope import Scope
from bench.explain.shapley import ShapValues, ShapWork
from bench.explain.subject import Subject
from bench.fingerprint import fingerprint
from bench.metrics import METRICS
from bench.plan.configs import Config
from bench.plan.fits import Fit
from bench.plan.parts import TEST, Part, RowSet

_ROWS_A_JOB = 250  # Of SHAP, so that the time limit does not cap how many rows can be explained.
_SECONDS_A_PREDICTION = 5e-6  # A first guess, which the jobs that finish correct.


@dataclass(frozen=True, eq=False)
class Request:
    blank: Explanation
    jobs: list[Job]
    join: Callable[[list[Any]], Any]  # From the jobs' results to what was found.

    def answer(self, get: Callable[[str], Any]) -> Explanation:
        results = [get(job.keys[0]) for job in self.jobs]
        for failure in (result for result in results if isinstance(result, Failure)):
            return replace(self.blank, failure=failure.reason)
        return replace(self.blank, found=self.join(results))


@dataclass(frozen=True, eq=False)
class Fold:
    """One config in one part."""

    scope: Scope
    decider: Decider
    config: Config
    part: Part
    stored: Floats  # The probabilities of all its test rows.

    def requests(self) -> Iterator[Request]:
        scope, rows = self.scope, self.scope.rows(self.part)
        if "shap" in scope.settings.methods and len(rows):
            yield self._shap(rows)
        if "lime" in scope.settings.methods and len(rows):
            yield self._lime(rows)
        if "permutation" in scope.settings.methods and scope.targets:
            yield self._permutation(scope.shuffled_rows(self.part))

    @cached_property
    def _recipe(self) -> Recipe:
        return self.decider.decide(self.config, self.part).recipe

    @cached_property
    def _training(self) -> RowSet:
        return RowSet.of(self.scope.real_training_rows(self.part), len(self.scope.table.outcome))

    def _shap(self, rows: Ints) -> Request:
        settings, (terms, weights) = self.scope.settings, self._terms()
        chunks = np.array_split(rows, -(-len(rows) // _ROWS_A_JOB))
        chosen = self._training, settings.shap_samples, settings.background, self.scope.players
        subjects = [self._subject(chunk, *term) for term in terms for chunk in chunks]
        jobs = [
            self._job("shap", s, ShapWork(s, *chosen), len(s.rows) * settings.shap_samples, chosen)
            for s in subjects
        ]
        return Request(self._blank("shap", rows), jobs, partial(_join_shap, weights))

    def _terms(self) -> tuple[list[tuple[Recipe, Floats]], tuple[float, ...]]:
        """A soft vote is a weighted mean of its members, and so are its SHAP values."""
        recipe, join = self._recipe, self._recipe.join
        if not isinstance(join, Vote) or join.hard or recipe.calibrator:
            return [(recipe, self.stored)], (1.0,)
        fits = (Fit(self.scope.board.inputs, self.part.outer, each) for each in recipe.members)
        terms = [
            (
                replace(recipe, members=(fit.pipeline,), join=Vote()),
                result_of(self.decider.store, fit).outputs[TEST],
            )
            for fit in fits
        ]
        return terms, join.weights or (1.0,) * len(terms)

    def _lime(self, rows: Ints) -> Request:
        is_discrete = np.array([each.kind != "number" for each in self.scope.table.features])
        subject, samples = self._subject(rows), self.scope.settings.lime_samples
        chosen = self._training, is_discrete, samples, self.scope.players
        predictions = samples * (len(rows) if self.scope.groups else 1)
        job = self._job("lime", subject, LimeWork(subject, *chosen), predictions, chosen)
        return Request(self._blank("lime", rows), [job], lambda results: results[0])

    def _permutation(self, rows: Ints) -> Request:
        scope, subject, metric = self.scope, self._subject(rows), self.decider.metric
        shuffles = scope.settings.shuffles or usual_shuffles(len(rows))
        chosen = metric, scope.units(rows), [each.columns for each in scope.targets], shuffles
        threshold = None if METRICS[metric].ignores_threshold else self._recipe.threshold
        work, size = PermutationWork(subject, *chosen), len(rows) * shuffles * len(scope.targets)
        return Request(
            self._blank("permutation", rows),
            [self._job("permutation", subject, work, size, (*chosen, threshold))],
            lambda results: dict(zip(scope.targets, results[0], strict=True)),
        )

    def _subject(
        self, rows: Ints, recipe: Recipe | None = None, stored: Floats | None = None
    ) -> Subject:
        test, stored = self.part.test, self.stored if stored is None else stored
        return Subject(recipe or self._recipe, test, rows, stored[np.searchsorted(test.rows, rows)])

    def _job(
        self, method: str, subject: Subject, work: Work, predictions: int, chosen: tuple[Any, ...]
    ) -> Job:
        inputs, recipe = self.scope.board.inputs, subject.recipe
        predictor = inputs.key + recipe.key
        return Job(
            keys=(
                digest(
                    fingerprint("bench.explain", "shap"),
                    method,
                    predictor,
                    subject.rows,
                    subject.stored,
                    *chosen,
                ),
            ),
            inputs=inputs,
            work=work,
            batch=predictor,
            order=method,
            kind=f"{method} of {', '.join(each.model.entry.title for each in recipe.members)}",
            seconds=predictions * len(recipe.members) * _SECONDS_A_PREDICTION,
        )

    def _blank(self, method: str, rows: Ints) -> Explanation:
        return Explanation(self.config.name, method, self.part, rows)


def _join_shap(weights: tuple[float, ...], results: list[ShapValues]) -> ShapValues:
    """The results are those of each member in turn, a chunk of rows at a time."""
    shares, chunks = np.divide(weights, sum(weights)), len(results) // len(weights)
    values = np.concatenate([result.values for result in results])
    return ShapValues(
        np.tensordot(shares, values.reshape(len(shares), -1, *values.shape[1:]), axes=1),
        shares @ np.array([result.base for result in results[::chunks]]),
        results[0].background,
    )
