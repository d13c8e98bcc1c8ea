"""Computes fits in a worker process: prepares the rows, trains the model and predicts."""

import random
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple, cast

import numpy as np

from bench.arrays import Floats
from bench.engine.jobs import Failure, Job, reason_for
from bench.engine.threads import using_threads
from bench.plan.fits import Fit
from bench.plan.parts import TEST, TRAIN, RowSet, Split
from bench.steps.importances import own_importances
from bench.steps.inputs import Inputs
from bench.steps.preparation import Prepared, apply_step, transform
from bench.steps.setting import Pipeline, Setting
from bench.steps.training import Averaged, Trained, mean, train, train_sizes


class FitResult(NamedTuple):
    """One fit's predictions and timings. The trained model is not kept."""

    outputs: dict[str, Floats]  # For each set that the split predicts.
    ranks: dict[str, Floats | None]  # Finer scores for tuning, as `Readout.ranks` gives them.
    seconds: dict[str, float]
    details: dict[str, Any]  # The fields of a `MemberResult` that describe the fit.


class _Stage(NamedTuple):
    """The training rows and the rows to predict, after some of a pipeline's preparation steps."""

    key: str
    state: Prepared
    sets: dict[str, Floats]
    seconds: float  # With all stages before it.


# The stages of this worker's last fit, by imputation. The next fit keeps those that it shares.
_stages: dict[int, list[_Stage]] = {}


@dataclass(frozen=True)
class Training:
    """The work of fitting pipelines that differ only in size, such as their number of trees.

    Only the largest is trained. The predictions of each smaller one are taken from it.
    """

    split: Split
    family: tuple[Pipeline, ...]  # Smallest first.

    @property
    def learns(self) -> bool:
        return not self.family[-1].model.is_fixed

    def __call__(self, inputs: Inputs) -> list[FitResult | Failure]:
        each = [self._train(inputs, s) for s in _imputations(inputs, self.split, self.family[-1])]
        return each[0] if len(each) == 1 else [*map(_averaged, zip(*each, strict=True))]

    def _train(self, inputs: Inputs, stage: _Stage) -> list[FitResult | Failure]:
        models = [pipeline.model for pipeline in self.family]
        largest = models[-1]
        results: list[FitResult | Failure] = []
        with step_context(largest, inputs.seed), using_threads(largest.threads):
            started = perf_counter()
            sizes = [model.size for model in models if model.size]
            each = train_sizes(stage.state, largest, sizes, inputs.seed)
            rate = (perf_counter() - started) / (largest.size or 1)
            for model, smaller in zip(models, each, strict=True):
                try:
                    results.append(self._result(inputs, stage, smaller, model, rate))
                except ValueError as error:  # More neighbours than rows fail that size alone.
                    if not results:
                        raise
                    results.append(Failure(reason_for(error), repeatable=True))
        return results

    def _result(
        self, inputs: Inputs, stage: _Stage, trained: Trained, model: Setting, rate: float
    ) -> FitResult:
        started = perf_counter()
        outputs = _predict_sets(trained, stage.sets, model)
        seconds = {"prepare": stage.seconds, "fit": rate * (model.size or 1)}
        seconds["predict"] = perf_counter() - started
        ranks = {
            name: trained.readout.ranks(trained.model, stage.sets[name], outputs[name])
            for name in outputs.keys() - {TEST, TRAIN}
        }
        details = _details(inputs, stage.state, trained) if TEST in outputs else {}
        return FitResult(outputs, ranks, seconds, details)


def _averaged(results: tuple[FitResult | Failure, ...]) -> FitResult | Failure:
    """Average the fits of multiple imputations. A feature is selected if any of them selects it."""
    each = [result for result in results if isinstance(result, FitResult)]
    if len(each) < len(results):
        return next(result for result in results if isinstance(result, Failure))
    first, details = each[0], dict(each[0].details)
    if details.get("importances") is not None:
        details["importances"] = mean([one.details["importances"] for one in each])
    if details.get("selected") is not None:
        details["selected"] = tuple(sorted({k for one in each for k in one.details["selected"]}))
    outputs = {name: mean([one.outputs[name] for one in each]) for name in first.outputs}
    seconds = {stage: sum(one.seconds[stage] for one in each) for stage in first.seconds}
    return FitResult(outputs, dict.fromkeys(first.ranks), seconds, details)


def _details(inputs: Inputs, state: Prepared, trained: Trained) -> dict[str, Any]:
    count = partial(np.bincount, minlength=inputs.outcome.strata.max() + 1)
    importances, kind = own_importances(trained, state, len(inputs.features))
    if importances is not None:
        importances[np.delete(np.arange(len(importances)), inputs.columns(state.predictors))] = (
            np.nan
        )
    return {
        "counts_before": tuple(count((state.real or state).outcome.strata).tolist()),
        "counts_after": tuple(count(state.outcome.strata).tolist()),
        "outliers_removed": state.outliers_removed,
        "selected": state.selected,
        "importances": importances,
        "importance_kind": kind,
    }


def _predict_sets(trained: Trained, sets: dict[str, Floats], model: Setting) -> dict[str, Floats]:
    if model.entry.sizes and model.entry.sizes.counts_trees and len(sets) > 1:
        together = trained.outputs(np.concatenate([*sets.values()]))
        ends = np.cumsum([len(rows) for rows in sets.values()])
        return dict(zip(sets, np.split(together, ends[:-1]), strict=True))
    # A matrix product's last bit can depend on a row's neighbours, and that can break a tie.
    return {n: trained.outputs(r if model.is_built_in else r.copy()) for n, r in sets.items()}


def refit(inputs: Inputs, rows: RowSet, pipeline: Pipeline) -> Trained | Averaged:
    """Return the trained model itself, for explaining and export."""
    each = []
    for stage in _imputations(inputs, Split(rows, {}), pipeline):
        with step_context(pipeline.model, inputs.seed), using_threads(pipeline.model.threads):
            each.append(train(stage.state, pipeline.model, inputs.seed))
    return each[0] if len(each) == 1 else Averaged(tuple(each))


def _imputations(inputs: Inputs, split: Split, pipeline: Pipeline) -> list[_Stage]:
    """Return the prepared rows for each imputation. Most imputers make only one."""
    return [_prepare(inputs, split, pipeline, k) for k in range(pipeline.steps[0].imputations)]


def _prepare(inputs: Inputs, split: Split, pipeline: Pipeline, imputation: int) -> _Stage:
    """Apply a pipeline's preparation steps, reusing those shared with this worker's last fit."""
    steps, predictors = pipeline.steps, pipeline.model.predictors
    stages = _stages.setdefault(imputation, [])
    for depth, step in enumerate(steps):
        key = step.key if depth else f"{inputs.variant}-{split.key}{predictors.key}{step.key}"
        if depth < len(stages) and stages[depth].key == key:
            continue
        del stages[depth:]
        started = perf_counter()
        if depth:
            _, earlier, sets, seconds = stages[-1]
        else:
            # A fixed score may have no training rows. It looks at rows only to know the classes.
            rows = (split.train if split.train.count else split.sets[TEST]).rows
            earlier = replace(Prepared.of(inputs, rows, predictors), imputation=imputation)
            seconds = 0.0
            sets = {
                name: transform(earlier.transforms, inputs.values[each.rows])
                for name, each in split.sets.items()
            }
        with step_context(step, inputs.seed):
            state = apply_step(earlier, step, inputs.seed)
        new = state.transforms[len(earlier.transforms) :]
        sets = {
            name: transform(new, rows if step.is_built_in else rows.copy()) if len(rows) else rows
            for name, rows in sets.items()
        }
        for shared in (state.rows, *sets.values()):
            shared.flags.writeable = False
        stages.append(_Stage(key, state, sets, seconds + perf_counter() - started))
    return stages[len(steps) - 1]


def step_context(step: Setting, seed: int) -> AbstractContextManager[object]:
    """Return the context in which a step is fitted. For a user's step, seed the generators."""
    if step.numpy_only:
        return nullcontext()
    if step.is_built_in:
        from sklearn import config_context

        # Planning checked its parameters. Boosting would check them again for each tree.
        return cast(AbstractContextManager[object], config_context(skip_parameter_validation=True))
    # What a user's class draws from the global generators must not depend on earlier fits.
    step.template()  # Importing its module may draw numbers, or import PyTorch.
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    return nullcontext()


def fit_jobs(fits: Iterable[Fit]) -> list[Job]:
    """Return the jobs for these fits. Fits that differ only in size share one job."""
    families: dict[str, dict[int, Fit]] = {}
    for fit in fits:
        families.setdefault(fit.family, {})[fit.pipeline.model.size or 0] = fit
    jobs = []
    for by_size in families.values():
        family = [by_size[size] for size in sorted(by_size)]
        inputs, split, largest = family[-1]
        jobs.append(
            Job(
                keys=tuple(fit.key for fit in family),
                inputs=inputs,
                work=Training(split, tuple(fit.pipeline for fit in family)),
                batch=inputs.key + split.key,
                order=largest.preparation,
                kind=largest.model.entry.title,
                seconds=family[-1].seconds(),
                may_be_bundled=all(step.is_built_in for step in (*largest.steps, largest.model)),
                threads=largest.model.threads,
            )
        )
    return jobs
