"""Applies each config's decisions to the stored predictions of its outer fits."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.decide.decider import Decider, Decision
from bench.decide.ensembles import Vote, stack_features
from bench.decide.evidence import Evidence, FoldFailed, result_of
from bench.decide.results import (
    Board,
    Candidate,
    ConfigResult,
    FoldResult,
    MemberResult,
    Predictions,
    TestPart,
)
from bench.decide.thresholds import call, choose_threshold
from bench.decide.tuning import Pick
from bench.engine.fitting import FitResult
from bench.plan.configs import Config
from bench.plan.fits import Fit, deciding_part
from bench.plan.parts import Part, RowSet, Split
from bench.plan.plan import BoardPlan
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


def _member_fits(decider: Decider, picks: list[Pick], part: Part) -> list[Fit]:
    return [Fit(decider.board.inputs, part.outer, pick.pipeline) for pick in picks]


def _stack_fit(decider: Decider, config: Config, part: Part) -> Fit:
    """Trains on the members' inner predictions, and predicts from their outer ones."""
    view, final = decider.stack(config, part)
    fits = _member_fits(decider, decider.picks(config, part), part)
    members = [result_of(decider.store, fit).probabilities for fit in fits]
    blocks = [view.inputs.values, *map(stack_features, zip(*members, strict=True))]
    values = np.concatenate(blocks)
    labels = np.zeros(len(values), dtype=np.int64)
    labels[: len(blocks[0])] = view.inputs.labels
    positions = np.split(np.arange(len(values)), np.cumsum([len(b) for b in blocks[:-1]]))
    train, *predicted = (RowSet.of(rows, len(values)) for rows in positions)
    inputs = Inputs.of(values, labels, view.inputs.classes, view.inputs.seed)
    return Fit(inputs, Split(train, tuple(predicted)), final.pipeline)


def board_of(plan: BoardPlan) -> Board:
    parts = (
        TestPart(p.repeat, p.fold, p.name, p.test.rows, p.outer.train.count, p.left_out)
        for p in plan.parts
    )
    return Board(plan.layout.table, plan.layout.validation, plan.layout.design, tuple(parts))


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
            blocks = [
                join(block) for block in zip(*(r.probabilities for r in results), strict=True)
            ]
        else:
            timed = [*results, result_of(decider.store, _stack_fit(decider, config, part))]
            blocks = list(timed[-1].probabilities)
    except FoldFailed as failure:
        return FoldResult(failure=str(failure))

    def predictions(block: int) -> Predictions:
        return Predictions(part.outer.blocks[block].rows, *decision.recipe.finish(blocks[block]))

    timings = {stage: sum(result.seconds[stage] for result in timed) for stage in _STAGES}
    if (tuning := sum(pick.seconds for pick in decision.picks)) and not part.has_validation:
        timings["tune"] = tuning
    return FoldResult(
        test=predictions(0),
        train=predictions(-1) if part.scores_training_rows else None,
        validation=_validation(decider, config, part, decision),
        threshold=decision.recipe.threshold,
        members=tuple(_members(config, decision, results)),
        timings=timings,
    )


def _validation(
    decider: Decider, config: Config, part: Part, decision: Decision
) -> Predictions | None:
    evidence = decision.evidence
    if evidence is None:
        return None
    predicted = call(evidence.probabilities, decision.recipe.threshold)
    if config.threshold.is_learnt and not part.has_validation:

        def learn(others: Evidence) -> Any:
            both_classes = np.ptp(others.labels) > 0
            cut = choose_threshold(config.threshold, others if both_classes else evidence)
            return lambda probabilities: call(probabilities, cut)

        predicted = evidence.cross_fitted(learn).astype(np.int64)
    rows = decider.view(deciding_part(config, part)).rows
    return Predictions(rows, evidence.probabilities, predicted)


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


def plain_params(pick: Pick) -> dict[str, Any]:
    return _plain({**pick.member.fixed, **pick.member.grid[pick.position]})


def _candidates(pick: Pick) -> tuple[Candidate, ...]:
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
