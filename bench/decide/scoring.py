"""Applies each config's decisions to the stored predictions of its outer fits."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.decide.decider import Decider, Decision
from bench.decide.ensembles import Vote, stack_features
from bench.decide.inner import FoldFailed, OutOfFold, result_of
from bench.decide.results import (
    Candidate,
    ConfigResult,
    FoldResult,
    MemberResult,
    Predictions,
)
from bench.decide.thresholds import call, choose_threshold
from bench.decide.tuning import Tuning
from bench.engine.fitting import FitResult
from bench.plan.configs import Config
from bench.plan.fits import Fit, deciding_part
from bench.plan.parts import TEST, TRAIN, Part, RowSet, Split
from bench.steps.inputs import Inputs

_STAGES = ("prepare", "fit", "predict")


def outer_fits(decider: Decider) -> Iterator[Fit]:
    def fits(config: Config, part: Part) -> list[Fit]:
        return _member_fits(decider, decider.picks(config, part), part)

    return decider.for_each_fold(fits)


def stack_outer_fits(decider: Decider) -> Iterator[Fit]:
    def fits(config: Config, part: Part) -> list[Fit]:
        is_stack = config.combination and config.combination.final
        return [_stack_fit(decider, config, part)] if is_stack else []

    return decider.for_each_fold(fits)


def _member_fits(decider: Decider, picks: list[Tuning], part: Part) -> list[Fit]:
    return [Fit(decider.board.inputs, part.outer, pick.pipeline) for pick in picks]


def _stack_fit(decider: Decider, config: Config, part: Part) -> Fit:
    """Trains on the members' inner predictions, and predicts from their outer ones."""
    view, final = decider.stack(config, part)
    fits = _member_fits(decider, decider.picks(config, part), part)
    members, own = [result_of(decider.store, fit).outputs for fit in fits], view.inputs
    sets = {n: stack_features([each[n] for each in members], own.outcome.free) for n in members[0]}
    values = np.concatenate([own.values, *sets.values()])
    rows = np.arange(len(values))
    ends = np.cumsum([len(each) for each in (own.values, *sets.values())])
    train, *predicted = (RowSet.of(each, len(rows)) for each in np.split(rows, ends[:-1]))
    # The rows to predict get the first row's outcome, so that no test outcome is in the table.
    inputs = Inputs.of(values, own.outcome[np.where(rows < train.count, rows, 0)], own.seed)
    return Fit(inputs, Split(train, dict(zip(sets, predicted, strict=True))), final.pipeline)


def config_result(decider: Decider, config: Config) -> ConfigResult:
    skipped = decider.board.skipped.get(config)
    folds = () if skipped else (_fold(decider, config, part) for part in decider.board.parts)
    return ConfigResult(config.name, config.axes, config.description, tuple(folds), skipped)


def _fold(decider: Decider, config: Config, part: Part) -> FoldResult:
    try:
        decision = decider.decide(config, part)
        fits = _member_fits(decider, decision.picks, part)
        results = [result_of(decider.store, fit) for fit in fits]
        join, timed = decision.recipe.join, results
        if isinstance(join, Vote):
            sets = {name: join([r.outputs[name] for r in results]) for name in part.outer.sets}
        else:
            timed = [*results, result_of(decider.store, _stack_fit(decider, config, part))]
            sets = timed[-1].outputs
    except FoldFailed as failure:
        return FoldResult(failure=str(failure))

    def predictions(name: str) -> Predictions:
        return Predictions(part.outer.sets[name].rows, *decision.recipe.finish(sets[name]))

    timings = {stage: sum(result.seconds[stage] for result in timed) for stage in _STAGES}
    if (tuning := sum(pick.seconds for pick in decision.picks)) and not part.has_validation:
        timings["tune"] = tuning
    return FoldResult(
        test=predictions(TEST),
        train=predictions(TRAIN) if TRAIN in sets else None,
        validation=_validation(decider, config, part, decision),
        threshold=decision.recipe.threshold,
        members=tuple(_members(config, decision, results)),
        timings=timings,
    )


def _validation(
    decider: Decider, config: Config, part: Part, decision: Decision
) -> Predictions | None:
    inner = decision.inner
    if inner is None:
        return None
    predicted = call(inner.outputs, decision.recipe.threshold)
    if config.threshold.is_learnt and not part.has_validation:

        def learn(others: OutOfFold) -> Any:
            cut = choose_threshold(config.threshold, others if others.outcome.varies else inner)
            return lambda probabilities: call(probabilities, cut)

        predicted = inner.cross_fitted(learn).astype(np.int64)
    rows = decider.view(deciding_part(config, part)).rows
    return Predictions(rows, inner.outputs, predicted)


def _members(
    config: Config, decision: Decision, results: list[FitResult]
) -> Iterator[MemberResult]:
    join = decision.recipe.join
    shares = join.shares(len(results)) if config.combination and isinstance(join, Vote) else None
    for position, (pick, result) in enumerate(zip(decision.picks, results, strict=True)):
        yield MemberResult(
            model=pick.member.name,
            params=plain_params(pick),
            candidates=_candidates(pick),
            inner_score=pick.score,
            weight=None if shares is None else shares[position],
            counts_before=result.counts_before,
            counts_after=result.counts_after,
            outliers_removed=result.outliers_removed,
            selected=result.selected,
            importances=result.importances,
            importance_kind=result.importance_kind,
        )
    if decision.final and decision.final.member.is_tuned:
        final = decision.final
        name = f"{final.member.name} (on top)"
        yield MemberResult(name, plain_params(final), _candidates(final), final.score)


def plain_params(pick: Tuning) -> dict[str, Any]:
    return _plain({**pick.member.fixed, **pick.member.grid[pick.position]})


def _candidates(pick: Tuning) -> tuple[Candidate, ...]:
    if not pick.member.is_tuned:
        return ()
    each = enumerate(zip(pick.member.grid, pick.scores, strict=True))
    return tuple(Candidate(_plain(tuned), score, k == pick.position) for k, (tuned, score) in each)


def _plain(params: dict[Any, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if isinstance(value, dict):
            return _plain(value)
        return value if value is None or isinstance(value, str | int | float) else repr(value)

    return {str(name): plain(value) for name, value in params.items()}
