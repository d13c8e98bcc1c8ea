"""A board: one data set under one validation design. Configs are ranked within it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from bench.arrays import Floats, Ints
from bench.data.table import Table
from bench.memo import Memo
from bench.plan.configs import Config
from bench.plan.fits import Fit, inner_work
from bench.plan.parts import Part
from bench.steps.inputs import Inputs
from bench.steps.setting import Pipeline
from bench.suite.schema import Design, Suite


@dataclass(frozen=True, eq=False)
class Board:
    """One data set under one validation design, with its configs and its test parts."""

    suite: Suite
    table: Table
    inputs: Inputs
    validation: str  # The design's name.
    design: Design
    rows: Ints  # The rows that may be trained on. An external file's rows never are.
    memo: Memo
    configs: list[Config] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    skipped: dict[Config, str] = field(default_factory=dict)  # With the reason.
    # Configs whose predictions were made elsewhere, with those for each part. Not in `configs`.
    imported: dict[Config, list[Floats]] = field(default_factory=dict)
    primary: str | None = None  # The config that was declared in advance, unless it is excluded.
    development: "Board | None" = None  # Where the winner is chosen, if not on this board.
    apparent: "Board | None" = None  # A bootstrap's regressions, on all rows.
    smaller: "dict[float, Board]" = field(default_factory=dict)  # For each learning curve's share.

    @property
    def derived(self) -> "list[Board]":
        """Return the extra evaluations that this one needs, which get no leaderboard of their own.

        They choose the winner on training rows, estimate optimism, or draw learning curves.
        """
        return [*filter(None, (self.development, self.apparent)), *self.smaller.values()]

    @property
    def preselects(self) -> bool:
        """Return whether a winner has to be chosen on the training rows, without the test rows."""
        is_declared = self.primary and self.primary not in (config.name for config in self.skipped)
        return self.design.preselects and not is_declared

    @property
    def runnable(self) -> list[Config]:
        """Return the configs that are not skipped."""
        return [config for config in self.configs if config not in self.skipped]

    def for_tuning(self, pipeline: Pipeline) -> Pipeline:
        """Return the pipeline to fit on inner folds: this one, or its uncalibrated form."""
        cheaper = pipeline.uncalibrated
        return cheaper if cheaper and pipeline.family in self._only_ranked else pipeline

    @cached_property
    def _only_ranked(self) -> set[str]:
        """Return the families of pipelines of whose inner predictions only the order is used."""
        outcome = self.inputs.outcome
        has_two_classes = not outcome.refuses("threshold")
        by_ranks = has_two_classes and outcome.metrics[self.suite.metric].reads == "ranks"
        if not by_ranks or any(part.has_validation for part in self.parts):
            return set()
        ranked: set[str] = set()
        read: set[str] = set()
        for config in self.runnable:
            families = read if config.combination or config.learns_mapping else ranked
            families.update(one.family for member in config.members for one in member.candidates)
        return ranked - read

    def inner_fits(self) -> Iterator[Fit]:
        """Yield the fits within the training rows that tuning, ensembles and calibration need."""
        for split, members in inner_work(self.runnable, self.parts).items():
            tried = (self.for_tuning(one) for member in members for one in member.candidates)
            yield from (Fit(self.inputs, split, one) for one in tried)

    def likely_outer_fits(self) -> Iterator[Fit]:
        """Guess the fits that will predict the test rows, to estimate run time before tuning."""
        members = (
            m for c in self.runnable for m in c.members[: c.combination.top if c.combination else 1]
        )
        for member in dict.fromkeys(members):
            for part in self.parts:
                if not part.has_validation:
                    yield Fit(self.inputs, part.outer, member.candidates[len(member.grid) // 2])
