"""A model fit with its cache key, and which fits tuning needs within the training rows."""

from collections.abc import Iterable
from typing import NamedTuple

from bench.plan.configs import Config, Member
from bench.plan.parts import Part, Split
from bench.steps.inputs import Inputs
from bench.steps.setting import Pipeline


class Fit(NamedTuple):
    """One pipeline, trained on one set of rows to predict other rows."""

    inputs: Inputs
    split: Split
    pipeline: Pipeline

    @property
    def family(self) -> str:
        """Return the key shared by fits that differ only in size, such as the number of trees."""
        read = self.inputs.fit_key(self.pipeline.model.predictors)
        return f"{read}{self.split.key}{self.pipeline.family}"

    @property
    def key(self) -> str:
        return f"{self.family}{self.pipeline.model.size or ''}"

    def seconds(self) -> float:
        """Return a rough estimate of the run time."""
        once = self.pipeline.model.seconds(self.split.train.count, self.inputs.values.shape[1])
        return once * self.pipeline.steps[0].imputations


def members_to_score(configs: Iterable[Config], validated: bool = False) -> dict[Member, None]:
    """Return the models that must be cross-validated within the training rows, as an ordered set.

    Those are the tuned ones, and those from whose predictions an ensemble, calibration or threshold
    is learnt. If the design has a validation set (`validated`), all models are.
    """
    needed = ((member, c.decides_on_members) for c in configs for member in c.members)
    return {member: None for member, decides in needed if validated or decides or member.is_tuned}


def deciding_part(config: Config, part: Part) -> Part:
    """Return the test part, with the inner folds on which this config is tuned and calibrated.

    A config that pools the predictions of its inner folds needs those to be stratified.
    """
    return part.stratified if config.pools_folds else part


def inner_work(configs: list[Config], parts: list[Part]) -> dict[Split, dict[Member, None]]:
    """Return each split within the training rows, with the models that must be fitted on it."""
    work: dict[Split, dict[Member, None]] = {}
    for pooled in (False, True):
        alike = [config for config in configs if config.pools_folds == pooled]
        members = members_to_score(alike, any(part.has_validation for part in parts))
        for part in parts if members else ():
            for inner_fold in deciding_part(alike[0], part).inner:
                work.setdefault(inner_fold.split, {}).update(members)
    return work
