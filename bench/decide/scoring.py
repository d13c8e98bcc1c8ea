"""Turn the stored predictions of each config's models into its final results in each fold.

That applies the ensemble, calibration and threshold that were learnt on the training rows.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.decide.decider import Decider, Decision
from bench.decide.ensembles import Vote
from bench.decide.inner import FoldFailed, OutOfFold, result_of
from bench.decide.results import Candidate, ConfigResult, FoldResult, MemberResult, Predictions
from bench.decide.thresholds import choose_threshold, predicted_classes
from bench.decide.tuning import Tuning
from bench.engine.fitting import FitResult
from bench.outcomes import Outcome
from bench.plan.board import Board
from bench.plan.configs import Config
from bench.plan.parts import TEST, TRAIN, Part

_STAGES = ("prepare", "fit", "predict")


def config_result(decider: Decider, config: Config) -> ConfigResult:
    """Return a config's predictions, tuned hyperparameters and threshold in every test fold."""
    skipped = decider.board.skipped.get(config)
    folds = () if skipped else (_fold(decider, config, part) for part in decider.board.parts)
    return ConfigResult(
        config.name,
        config.axes,
        config.description,
        tuple(folds),
        skipped,
        is_score=config.is_score,
        is_fixed=config.is_fixed,
        has_fixed_risks=config.has_fixed_risks,
        methods=_methods(config, decider.board.inputs.outcome),
    )


def imported_results(board: Board) -> Iterator[ConfigResult]:
    """Yield the result of each config whose predictions were made elsewhere."""
    for config, each in board.imported.items():
        threshold = None if board.table.outcome.refuses("threshold") else config.threshold.value
        folds = tuple(
            FoldResult(
                Predictions(part.rows, outputs, predicted_classes(outputs, threshold)),
                threshold=threshold,
            )
            for part, outputs in zip(board.parts, each, strict=True)
        )
        yield ConfigResult(config.name, config.axes, config.description, folds, is_imported=True)


def _methods(config: Config, outcome: Outcome) -> tuple[str, ...]:
    """Return the distinct sentences that the config's models have for a Methods section."""
    entries = [member.candidates[0].model.entry for member in config.members]
    sentences = [entry.methods for entry in entries]
    if outcome.has_competing_events:
        sentences += [entry.methods_with_competing_events for entry in entries]
    return tuple(dict.fromkeys(filter(None, sentences)))


def _fold(decider: Decider, config: Config, part: Part) -> FoldResult:
    try:
        decision = decider.decide(config, part)
        results = [result_of(decider.store, fit) for fit in decider.member_fits(config, part)]
        on_top = [result_of(decider.store, fit) for fit in decider.stack_outer_fits(config, part)]
    except FoldFailed as failure:
        return FoldResult(failure=str(failure))

    def predictions(name: str) -> Predictions:
        join, each = decision.recipe.join, [result.outputs[name] for result in on_top or results]
        joined = join(each) if isinstance(join, Vote) else each[0]
        return Predictions(part.outer.sets[name].rows, *decision.recipe.finish(joined))

    timings = {stage: sum(fit.seconds[stage] for fit in results + on_top) for stage in _STAGES}
    if (
        seconds := sum({m.member: m.seconds for m in decision.members}.values())
    ) and not part.has_validation:
        timings["tune"] = seconds
    return FoldResult(
        test=predictions(TEST),
        train=predictions(TRAIN) if TRAIN in part.outer.sets else None,
        validation=_validation(decider, config, part, decision),
        validates_ranks=any(
            decider.board.for_tuning(one).model.is_uncalibrated for one in decision.recipe.members
        ),
        threshold=decision.recipe.threshold,
        limits=decision.recipe.limits,
        calibrator=decision.recipe.calibrator,
        members=tuple(_members(config, decision, results)),
        timings=timings,
    )


def _validation(
    decider: Decider, config: Config, part: Part, decision: Decision
) -> Predictions | None:
    """Return the config's out-of-fold predictions of the training rows, if it has them."""
    inner = decision.inner
    if inner is None:
        return None
    predicted = predicted_classes(inner.outputs, decision.recipe.threshold)
    if config.threshold.is_learnt and not part.has_validation:

        def learn(others: OutOfFold) -> Any:
            cut = choose_threshold(config.threshold, others if others.outcome.varies else inner)
            return lambda probabilities: predicted_classes(probabilities, cut)

        predicted = inner.cross_fitted(learn).astype(np.int64)
    return Predictions(decider.inner(config, part).rows, inner.outputs, predicted)


def _members(
    config: Config, decision: Decision, results: list[FitResult]
) -> Iterator[MemberResult]:
    join, count = decision.recipe.join, len(results)
    shares = join.shares(count) if config.combination and isinstance(join, Vote) else [None] * count
    for tuning, share, result in zip(decision.members, shares, results, strict=True):
        name, tried = tuning.member.name, _candidates(tuning)
        if config.is_greedy and tried:  # Each candidate is a member of its own.
            name, tried = f"{name} #{tuning.position}", ()
        yield MemberResult(name, plain_params(tuning), tried, tuning.score, share, **result.details)
    if (final := decision.final) and final.member.is_tuned:
        name = f"{final.member.name} (on top)"
        yield MemberResult(name, plain_params(final), _candidates(final), final.score)


def plain_params(tuning: Tuning) -> dict[str, Any]:
    """Return a model's fixed and chosen hyperparameters, as values that JSON can hold."""
    return dict(_plain(tuning.member.fixed | tuning.member.grid[tuning.position]))


def _candidates(tuning: Tuning) -> tuple[Candidate, ...]:
    if not tuning.member.is_tuned:
        return ()
    tried = enumerate(zip(tuning.member.grid, tuning.scores, strict=True))
    return tuple(Candidate(_plain(each), score, k == tuning.position) for k, (each, score) in tried)


def _plain(value: Any) -> Any:
    """Convert a hyperparameter's value to types that JSON can hold."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    return value if value is None or isinstance(value, str | int | float) else repr(value)
