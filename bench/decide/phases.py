"""Run the fits in two phases: first those for tuning, then those that predict the test rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from bench.decide.decider import Decider
from bench.decide.inner import FoldFailed
from bench.engine.executor import Executor
from bench.plan.configs import Config
from bench.plan.fits import Fit
from bench.plan.parts import Part


def fit_inner(deciders: Sequence[Decider], executor: Executor) -> None:
    """Compute the fits within the training rows that tuning, ensembles and calibration need."""
    fits = (fit for decider in deciders for fit in decider.board.inner_fits())
    later = (fit for decider in deciders for fit in decider.board.likely_outer_fits())
    executor.fit("Inner fits", fits, later)
    executor.fit("Inner stacks", _each(deciders, Decider.stack_inner_fits))


def fit_outer(deciders: Sequence[Decider], executor: Executor) -> None:
    """Compute the fits that predict the test rows."""
    executor.fit("Outer fits", _each(deciders, Decider.member_fits))
    executor.fit("Stacks", _each(deciders, Decider.stack_outer_fits))


def _each(
    deciders: Sequence[Decider], fits: Callable[[Decider, Config, Part], list[Fit]]
) -> Iterator[Fit]:
    for decider in deciders:
        for config in decider.board.runnable:
            for part in decider.board.parts:
                with suppress(FoldFailed):
                    yield from fits(decider, config, part)
