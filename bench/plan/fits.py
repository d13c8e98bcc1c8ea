"""Fits and their keys."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bench.plan.configs import Config, Member
from bench.plan.parts import Part, Split
from bench.steps.inputs import Inputs
from bench.steps.setting import Pipeline


class Fit(NamedTuple):
    """One pipeline, trained on one set of rows, which predicts others."""

    inputs: Inputs
    split: Split
    pipeline: Pipeline

    @property
    def family(self) -> str:
        """Fits of one family are read off a single training."""
        return f"{self.inputs.key}{self.split.key}{self.pipeline.family}"

    @property
    def key(self) -> str:
        return f"{self.family}{self.pipeline.model.size or ''}"

    def seconds(self) -> float:
        return self.pipeline.model.seconds(self.split.train.count, self.inputs.values.shape[1])


def members_to_score(configs: Iterable[Config], parts: list[Part]) -> list[Member]:
    """Those whose inner predictions some decision needs."""
    validated = any(part.has_validation for part in parts)
    needed = (
        member
        for config in configs
        for member in config.members
        if validated or member.is_tuned or config.decides_on_members
    )
    return list(dict.fromkeys(needed))


def deciding_part(config: Config, part: Part) -> Part:
    """Return the part with the inner parts on which this config's decisions are made."""
    return part.stratified if config.pools else part


def inner_work(configs: list[Config], parts: list[Part]) -> dict[Split, dict[Member, None]]:
    """Return each inner split, with the members that are fitted on it."""
    work: dict[Split, dict[Member, None]] = {}
    for pools in (False, True):
        alike = [config for config in configs if config.pools == pools]
        members = dict.fromkeys(members_to_score(alike, parts))
        for part in parts if members else ():
            for inner_fold in deciding_part(alike[0], part).inner:
                work.setdefault(inner_fold.split, {}).update(members)
    return work


def inner_fits(inputs: Inputs, configs: list[Config], parts: list[Part]) -> Iterator[Fit]:
    for split, members in inner_work(configs, parts).items():
        for member in members:
            for candidate in member.candidates:
                yield Fit(inputs, split, candidate)
