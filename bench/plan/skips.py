"""Why a config cannot run on a table, where that can be known before any fit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from math import ceil

import numpy as np

from bench.data.table import Table
from bench.plan.configs import Config, Member
from bench.plan.parts import Part
from bench.steps.inspection import Traits
from bench.steps.setting import Pipeline, Setting

_DEFAULT_NEIGHBOURS = 5


@dataclass
class Obstacles:
    table: Table
    parts: list[Part]
    traits: Mapping[str, Traits]
    has_gaps: bool
    _of_member: dict[tuple[Member, bool], str | None] = field(default_factory=dict)
    _fewest: dict[tuple[bool, bool], int] = field(default_factory=dict)

    def reason(self, config: Config) -> str | None:
        reasons = (self._member_reason(member, config.pools) for member in config.members)
        return next(filter(None, reasons), None)

    def _member_reason(self, member: Member, pools: bool) -> str | None:
        if (member, pools) not in self._of_member:
            fewest = partial(self._fewest_of_a_class, member.is_tuned, pools)
            reasons = [self._reason(candidate, fewest) for candidate in member.candidates]
            self._of_member[member, pools] = reasons[0] if all(reasons) else None
        return self._of_member[member, pools]

    def _reason(self, pipeline: Pipeline, count: Callable[[], int]) -> str | None:
        imputer, *steps = (*pipeline.steps, pipeline.model)
        for step in steps:
            if imputer.use == "none" and self.has_gaps and not self.traits[step.key].takes_gaps:
                return f"{step.entry.title} cannot take missing values, and the imputer is none"
            if step.entry.weighs_rows and not self.traits[pipeline.model.key].takes_weights:
                return f"{pipeline.model.entry.title} takes no weights for rows"
            resamples = step.axis == "resampler" and step.has_estimator
            if resamples and (reason := self._resampler_reason(step, pipeline.model, count)):
                return reason
        return None

    def _resampler_reason(
        self, step: Setting, model: Setting, count: Callable[[], int]
    ) -> str | None:
        entry, traits = step.entry, self.traits[model.key]
        if traits.no_resampling:
            return f"{model.entry.title} {traits.no_resampling}"
        numeric = {feature.kind == "number" for feature in self.table.features}
        if entry.needs_mixed_columns and len(numeric) == 1:
            kind = "numeric" if True in numeric else "categorical"
            return f"{entry.title} needs numeric and categorical features, and all are {kind}"
        neighbours = step.params.get(entry.neighbours, _DEFAULT_NEIGHBOURS)
        if entry.neighbours and isinstance(neighbours, int):
            fewest = count()
            held = ceil(round(fewest * traits.share_held_out, 9))
            if fewest - held <= neighbours:
                needs = f"{entry.title} needs {neighbours + 1} training rows of each class"
                less = f", of which {model.entry.title} holds out {held}" if held else ""
                return f"{needs}, and a training set has {fewest}{less}"
        return None

    def _fewest_of_a_class(self, tuned: bool, pools: bool) -> int:
        if (tuned, pools) not in self._fewest:
            splits = {part.outer for part in self.parts}
            for part in self.parts if tuned or pools else ():
                splits |= {
                    inner_fold.split for inner_fold in (part.stratified if pools else part).inner
                }
            counts = [np.bincount(self.table.outcome.strata[split.train.rows]) for split in splits]
            self._fewest[tuned, pools] = min(int(count[count > 0].min()) for count in counts)
        return self._fewest[tuned, pools]
