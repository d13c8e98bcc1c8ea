"""Finds the configs that cannot run on a table, before any fit. They are skipped with a reason."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from math import ceil

import numpy as np

from bench.plan.board import Board
from bench.plan.configs import Config, Member
from bench.steps.inspection import Traits
from bench.steps.setting import Pipeline

_DEFAULT_NEIGHBOURS = 5


def skip_reasons(board: Board, traits: Mapping[str, Traits]) -> dict[Config, str]:
    """Return the configs that cannot run on this data set, each with the reason.

    A config is skipped if one of its models cannot run with any of its hyperparameter candidates.
    """

    @cache
    def smallest_class(tuned: bool, pooled: bool) -> int:
        splits = {part.outer for part in board.parts}
        for part in board.parts if tuned or pooled else ():
            splits |= {fold.split for fold in (part.stratified if pooled else part).inner}
        counts = [np.bincount(board.table.outcome.strata[split.train.rows]) for split in splits]
        return min(int(count[count > 0].min()) for count in counts)

    @cache
    def reason(member: Member, pooled: bool) -> str:
        smallest = partial(smallest_class, member.is_tuned, pooled)
        reasons = [_reason(board, traits, candidate, smallest) for candidate in member.candidates]
        return reasons[0] if all(reasons) else ""

    each = ((c, reason(m, c.pools_folds)) for c in board.configs for m in reversed(c.members))
    return {config: why for config, why in each if why}


def _reason(
    board: Board, traits: Mapping[str, Traits], pipeline: Pipeline, smallest: Callable[[], int]
) -> str:
    """Return why a pipeline cannot run, or "" if it can.

    `smallest` gives the size of the smallest class in any of its training sets.
    """
    imputer, *steps = (*pipeline.steps, pipeline.model)
    title, model = pipeline.model.entry.title, traits[pipeline.model.key]
    predictors = pipeline.model.predictors
    if pipeline.model.entry.is_points and board.table.outcome.refuses("risk"):
        return f"{title} needs two classes or a time to event"
    unimputed = (
        imputer.use == "none"
        and board.inputs.can_be_missing[board.inputs.columns(predictors)].any()
    )
    for step in steps:
        entry = step.entry
        if unimputed and not traits[step.key].takes_missing:
            return f"{entry.title} cannot take missing values, and the imputer is none"
        if predictors.frame and step.axis in ("selector", "resampler") and step.has_estimator:
            return f"{entry.title} needs encoded columns, and {title} takes a frame"
        if step.axis == "outliers" and not predictors.is_additive:
            return (
                f"{entry.title} would look for outliers in the formula's spline and interaction "
                "terms, which are not measurements"
            )
        if entry.weighs_rows and not model.takes_weights:
            return f"{title} takes no weights for rows"
        weighted = board.table.outcome.weights is not None
        if step.axis == "resampler" and step.has_estimator and weighted:
            return f"{entry.title} cannot resample rows with sampling weights. Use class_weight"
        if step.axis == "resampler" and step.has_estimator and model.no_resampling:
            return f"{title} {model.no_resampling}"
        if entry.needs_mixed_columns:
            numeric = {
                board.table.features[k].kind == "number" for k in board.inputs.columns(predictors)
            }
            if len(numeric) == 1:
                kind = "numeric" if True in numeric else "categorical"
                return f"{entry.title} needs numeric and categorical features, and all are {kind}"
        neighbours = step.params.get(entry.neighbours, _DEFAULT_NEIGHBOURS)
        if entry.neighbours and isinstance(neighbours, int):
            held = ceil(round(smallest() * model.share_held_out, 9))
            if smallest() - held <= neighbours:
                needs = f"{entry.title} needs {neighbours + 1} training rows of each class"
                less = f", of which {title} holds out {held}" if held else ""
                return f"{needs}, and a training set has {smallest()}{less}"
    return ""
