"""Doing one fit, in a worker."""

import random
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple, cast

import numpy as np

from bench.arrays import Floats
from bench.engine.jobs import Job
from bench.plan.fits import Fit
from bench.plan.parts import RowSet, Split
from bench.steps.inputs import Inputs
from bench.steps.preparation import Prepared, apply_step, encode, transform
from bench.steps.setting import Pipeline, Setting
from bench.steps.training import Trained, train


class FitResult(NamedTuple):
    probabilities: tuple[Floats, ...]  # For each block of the split.
    margins: tuple[Floats | None, ...]
    seconds: dict[str, float]
    counts_before: tuple[int, ...]
    counts_after: tuple[int, ...]
    outliers_removed: int
    selected: tuple[int, ...] | None
    importances: Floats | None
    importance_kind: str


class _Stage(NamedTuple):
    key: str
    state: Prepared
    blocks: list[Floats]
    seconds: float  # With all stages before it.


# The stages of this worker's last fit. The next fit keeps those that it shares.
_stages: list[_Stage] = []


@dataclass(frozen=True)
class Training:
    """Trains the largest of a family once, and reads each size off it."""

    split: Split
    family: tuple[Pipeline, ...]  # Smallest first.

    def __call__(self, inputs: Inputs) -> list[FitResult]:
        largest = self.family[-1].model
        stage = _prepare(inputs, self.split, self.family[-1].steps)
        with _running(largest, inputs.seed):
            started = perf_counter()
            trained = train(stage.state, largest, inputs.seed, inputs.classes)
            seconds_a_tree = (perf_counter() - started) / (largest.size or 1)
            return [
                self._result(inputs, stage, trained, pipeline.model, seconds_a_tree)
                for pipeline in self.family
            ]

    def _result(
        self, inputs: Inputs, stage: _Stage, trained: Trained, model: Setting, seconds_a_tree: float
    ) -> FitResult:
        started = perf_counter()
        trained = trained.at_size(model)
        probabilities = _predict_blocks(trained, stage.blocks, model)
        seconds = {"prepare": stage.seconds, "fit": seconds_a_tree * (model.size or 1)}
        seconds["predict"] = perf_counter() - started
        margins = (
            trained.margins(rows, given) if self._decides_on(block) else None
            for block, rows, given in zip(
                self.split.blocks, stage.blocks, probabilities, strict=True
            )
        )
        state = stage.state
        before = (state.real or state).labels
        return FitResult(
            tuple(probabilities),
            tuple(margins),
            seconds,
            tuple(np.bincount(before, minlength=inputs.classes).tolist()),
            tuple(np.bincount(state.labels, minlength=inputs.classes).tolist()),
            state.outliers_removed,
            state.selected,
            *(trained.importances(inputs.values.shape[1]) if self.split.outer else (None, "")),
        )

    def _decides_on(self, block: RowSet) -> bool:
        """Whether tuning can look at the block: an inner part, or a validation part."""
        return not self.split.outer or block not in (self.split.blocks[0], self.split.train)


def _predict_blocks(trained: Trained, blocks: list[Floats], model: Setting) -> list[Floats]:
    if model.entry.sizes and len(blocks) > 1:
        together = trained.probabilities(np.concatenate(blocks))
        return np.split(together, np.cumsum([len(block) for block in blocks[:-1]]))
    # A matrix product's last bit can depend on a row's neighbours, and that can break a tie.
    return [
        trained.probabilities(block if model.is_built_in else block.copy())
        if len(block)
        else np.empty((0, trained.classes))
        for block in blocks
    ]


def refit(inputs: Inputs, rows: RowSet, pipeline: Pipeline) -> Trained:
    """The model itself, for explaining and export."""
    stage = _prepare(inputs, Split(rows, ()), pipeline.steps)
    with _running(pipeline.model, inputs.seed):
        return train(stage.state, pipeline.model, inputs.seed, inputs.classes)


def _prepare(inputs: Inputs, split: Split, steps: tuple[Setting, ...]) -> _Stage:
    for depth, step in enumerate(steps):
        key = step.key if depth else f"{inputs.variant}-{split.key}{step.key}"
        if depth < len(_stages) and _stages[depth].key == key:
            continue
        del _stages[depth:]
        started = perf_counter()
        if depth:
            _, earlier, blocks, seconds = _stages[-1]
            with _running(step, inputs.seed):
                state = apply_step(earlier, step, inputs.seed)
            new = state.transforms[len(earlier.transforms) :]
        else:
            state = encode(inputs, split.train.rows, step)
            blocks = [inputs.values[block.rows] for block in split.blocks]
            new, seconds = state.transforms, 0.0
        if not step.is_built_in:
            blocks = [block.copy() for block in blocks]
        blocks = [transform(new, block) if len(block) else block for block in blocks]
        for shared in (state.rows, *blocks):
            shared.flags.writeable = False
        _stages.append(_Stage(key, state, blocks, seconds + perf_counter() - started))
    return _stages[len(steps) - 1]


def _running(step: Setting, seed: int) -> AbstractContextManager[object]:
    from sklearn import config_context

    if step.is_built_in:
        # Planning checked its parameters. Boosting would check them again for each tree.
        return cast(AbstractContextManager[object], config_context(skip_parameter_validation=True))
    # What a user's class draws from the global generators must not depend on earlier fits.
    random.seed(seed)
    np.random.seed(seed)
    return nullcontext()


def fit_jobs(fits: Iterable[Fit]) -> list[Job]:
    """One job for each family."""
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
            )
        )
    return jobs
