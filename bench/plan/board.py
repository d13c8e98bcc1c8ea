"""A board: one data set under one validation design. Configs are ranked within it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bench.arrays import Ints
from bench.data.table import Table
from bench.memo import Memo
from bench.plan.configs import Config
from bench.plan.fits import Fit, inner_fits
from bench.plan.parts import Part
from bench.steps.inputs import Inputs
from bench.suite.schema import Design, Suite


@dataclass(frozen=True, eq=False)
class Board:
    suite: Suite
    table: Table
    inputs: Inputs
    validation: str  # The design's name.
    design: Design
    rows: Ints  # Those that may be trained on: never an external file's.
    memo: Memo
    configs: list[Config] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    skipped: dict[Config, str] = field(default_factory=dict)  # With the reason.
    development: "Board | None" = None  # Where the winner is chosen, if not on this board.

    @property
    def runnable(self) -> list[Config]:
        return [config for config in self.configs if config not in self.skipped]

    def inner_fits(self) -> Iterator[Fit]:
        return inner_fits(self.inputs, self.runnable, self.parts)

    def likely_outer_fits(self) -> Iterator[Fit]:
        """For estimates: which candidates and members win is not known until tuning is done."""
        members = (
            m for c in self.runnable for m in c.members[: c.combination.top if c.combination else 1]
        )
        for member in dict.fromkeys(members):
            for part in self.parts:
                if not part.has_validation:
                    yield Fit(self.inputs, part.outer, member.candidates[len(member.grid) // 2])
