"""The cached jobs that compute SHAP, LIME and permutation importance for one fold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import numpy as np

from bench.arrays import Floats, Ints, digest
from bench.decide.decider import Decider
from bench.decide.ensembles import Vote
from bench.decide.inner import result_of
from bench.decide.predictor import Recipe
from bench.engine.jobs import Failure, Job
from bench.explain.fold_model import FoldModel
from bench.explain.lime import lime_job
from bench.explain.permutation import permutation_job, usual_shuffles
from bench.explain.plan import ExplainPlan
from bench.explain.results import Explanation
from bench.explain.shapley import ShapValues, shap_job
from bench.fingerprint import fingerprint
from bench.plan.configs import Config
from bench.plan.fits import Fit
from bench.plan.parts import TEST, Part

_WORK: dict[str, Any] = {"shap": shap_job, "lime": lime_job, "permutation": permutation_job}
_ROWS_PER_JOB = 250  # Of SHAP, so that the time limit does not cap how many rows can be explained.
_SECONDS_PER_PREDICTION = 5e-6  # A first guess, which the jobs that finish correct.


@dataclass(frozen=True, eq=False)
class Pending:
    """An explanation whose jobs are yet to run."""

    empty: Explanation
    jobs: list[Job]
    join: Callable[[list[Any]], Any]  # From the jobs' results to what was found.

    def collect(self, get: Callable[[str], Any]) -> Explanation:
        results = [get(job.keys[0]) for job in self.jobs]
        for result in results:
            if isinstance(result, Failure):
                return replace(self.empty, failure=result.reason)
        return replace(self.empty, found=self.join(results))


@dataclass(frozen=True, eq=False)
class FoldJobs:
    """Builds the jobs that explain one config's predictions in one test fold."""

    plan: ExplainPlan
    decider: Decider
    config: Config
    part: Part
    stored: Floats  # The predictions for all its test rows.

    def pending(self) -> Iterator[Pending]:
        plan, rows = self.plan, self.plan.rows(self.part)
        if "shap" in plan.settings.methods and len(rows):
            yield self._shap(rows)
        if "lime" in plan.settings.methods and len(rows):
            yield self._lime(rows)
        if "permutation" in plan.settings.methods and plan.feature_sets:
            yield self._permutation(plan.shuffled_rows(self.part))

    @cached_property
    def _recipe(self) -> Recipe:
        return self.decider.decide(self.config, self.part).recipe

    def _shap(self, rows: Ints) -> Pending:
        plan, (terms, weights) = self.plan, self._terms()
        real, samples = plan.real_training_rows(self.part), plan.settings.shap_samples
        chunks = np.array_split(rows, -(-len(rows) // _ROWS_PER_JOB))
        chosen = real, plan.players, samples, plan.settings.background
        models = [self._model(chunk, *term) for term in terms for chunk in chunks]
        jobs = [self._job("shap", each, len(each.rows) * samples, chosen) for each in models]
        return Pending(self._empty("shap", rows), jobs, partial(_join_shap, weights))

    def _terms(self) -> tuple[list[tuple[Recipe, Floats]], tuple[float, ...]]:
        """Return the models to explain, each with its stored predictions, and their weights.

        That is usually the config's one model. SHAP values are linear in the model, so an ensemble
        that only averages its models is explained model by model.
        """
        recipe, join = self._recipe, self._recipe.join
        if not isinstance(join, Vote) or join.hard or recipe.calibrator or recipe.floor is not None:
            return [(recipe, self.stored)], (1.0,)
        fits = (Fit(self.plan.board.inputs, self.part.outer, each) for each in recipe.members)
        terms = [
            (
                replace(recipe, members=(fit.pipeline,), join=Vote()),
                result_of(self.decider.store, fit).outputs[TEST],
            )
            for fit in fits
        ]
        return terms, join.weights or (1.0,) * len(terms)

    def _lime(self, rows: Ints) -> Pending:
        plan, samples = self.plan, self.plan.settings.lime_samples
        is_discrete = np.array([each.kind != "number" for each in plan.table.features])
        chosen = plan.real_training_rows(self.part), plan.players, samples, is_discrete
        predictions = samples * (len(rows) if plan.groups else 1)
        job = self._job("lime", self._model(rows), predictions, chosen)
        return Pending(self._empty("lime", rows), [job], itemgetter(0))

    def _permutation(self, rows: Ints) -> Pending:
        sets, metric = self.plan.feature_sets, self.decider.metric
        shuffles = self.plan.settings.shuffles or usual_shuffles(len(rows))
        chosen = metric.name, self.plan.patients(rows), [each.columns for each in sets], shuffles
        threshold = None if metric.ignores_threshold else self._recipe.threshold
        predictions = len(rows) * shuffles * len(sets)
        job = self._job(
            "permutation", self._model(rows), predictions, chosen, threshold, metric.key
        )
        empty = self._empty("permutation", rows)
        return Pending(empty, [job], lambda results: dict(zip(sets, results[0], strict=True)))

    def _model(
        self, rows: Ints, recipe: Recipe | None = None, stored: Floats | None = None
    ) -> FoldModel:
        test, stored = self.part.test, self.stored if stored is None else stored
        return FoldModel(
            recipe or self._recipe, test, rows, stored[np.searchsorted(test.rows, rows)]
        )

    def _job(
        self, method: str, model: FoldModel, predictions: int, chosen: tuple[Any, ...], *more: Any
    ) -> Job:
        """Return a job that calls the method with the `chosen` arguments.

        Its cache key covers those arguments, and `more`.
        """
        inputs, recipe = self.plan.board.inputs, model.recipe
        predictor = inputs.key + recipe.key
        code = fingerprint("bench.explain", "shap")
        return Job(
            keys=(digest(code, method, predictor, model.rows, model.stored, *chosen, *more),),
            inputs=inputs,
            work=partial(_WORK[method], model, *chosen),
            batch=predictor,
            order=method,
            kind=f"{method} of {', '.join(each.model.entry.title for each in recipe.members)}",
            seconds=predictions * len(recipe.members) * _SECONDS_PER_PREDICTION,
            threads=max(each.model.threads for each in recipe.members),
        )

    def _empty(self, method: str, rows: Ints) -> Explanation:
        return Explanation(self.config.name, method, self.part, rows)


def _join_shap(weights: tuple[float, ...], results: list[ShapValues]) -> ShapValues:
    """Combine the jobs' SHAP values into the weighted mean over an ensemble's models.

    `results` are ordered by model, and within a model by chunk of rows.
    """
    shares, chunks = np.divide(weights, sum(weights)), len(results) // len(weights)
    values = np.concatenate([result.values for result in results])
    return ShapValues(
        np.tensordot(shares, values.reshape(len(shares), -1, *values.shape[1:]), axes=1),
        shares @ np.array([result.base for result in results[::chunks]]),
        results[0].background,
    )
