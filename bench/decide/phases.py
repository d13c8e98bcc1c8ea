"""The waves of fits. Each asks for what the decisions so far have shown to be needed."""

from collections.abc import Callable, Iterator, Sequence

from bench.decide.decider import Decider
from bench.decide.scoring import outer_fits, stack_outer_fits
from bench.engine.executor import Executor
from bench.plan.fits import Fit


def fit_inner(deciders: Sequence[Decider], executor: Executor) -> None:
    """After this, every decision can be made. No test row has been predicted for it."""
    later = _of_all(deciders, lambda decider: decider.board.likely_outer_fits())
    executor.fit("Inner fits", _of_all(deciders, lambda decider: decider.board.inner_fits()), later)
    executor.fit("Inner stacks", _of_all(deciders, Decider.stack_inner_fits))


def fit_outer(deciders: Sequence[Decider], executor: Executor) -> None:
    executor.fit("Outer fits", _of_all(deciders, outer_fits))
    executor.fit("Stacks", _of_all(deciders, stack_outer_fits))


def _of_all(deciders: Sequence[Decider], fits: Callable[[Decider], Iterator[Fit]]) -> Iterator[Fit]:
    return (fit for decider in deciders for fit in fits(decider))
