"""Counts the fits that a plan still needs and estimates their time, for `bench check`."""

from collections import defaultdict
from dataclasses import dataclass

from bench.engine.store import Store
from bench.plan.board import Board
from bench.plan.configs import Member
from bench.plan.fits import Fit, inner_work

LONG_SECONDS = 3600


@dataclass(frozen=True)
class Forecast:
    """How many fits are cached and how many are still to do, and how long those will take."""

    to_do: int
    stored: int
    seconds: float  # On one core, roughly.
    slow: dict[str, float]  # The configs that would take hours, and their seconds.


def forecast(board: Board, store: Store) -> Forecast:
    """Count the cached and the missing fits of one data set under one validation design.

    Tuning has not chosen a candidate yet, so an outer fit counts as cached if that of any candidate
    is. The fits of a stacking ensemble's final model are not counted.
    """
    work = inner_work(board.runnable, board.parts)
    seconds: dict[Member, float] = defaultdict(float)
    to_do: dict[str, float] = {}
    stored: set[str] = set()
    for member in dict.fromkeys(m for config in board.runnable for m in config.members):
        inner = [split for split, members in work.items() if member in members]
        tried = [board.for_tuning(one) for one in member.candidates]
        needs = [[Fit(board.inputs, split, one)] for split in inner for one in tried]
        needs += [
            [Fit(board.inputs, part.outer, one) for one in member.candidates]
            for part in board.parts
            if not part.has_validation
        ]
        keys = [[fit.key for fit in any_of] for any_of in needs]
        found = store.look_up([key for any_of in keys for key in any_of])
        own: dict[str, float] = defaultdict(float)
        for any_of, their_keys in zip(needs, keys, strict=True):
            fit = any_of[len(any_of) // 2]
            if any(key in found for key in their_keys):
                stored.add(fit.family)
            else:
                own[fit.family] = max(own[fit.family], fit.seconds())
        seconds[member] = sum(own.values())
        to_do |= own
    each = {config.name: sum(seconds[m] for m in config.members) for config in board.runnable}
    slow = {name: total for name, total in each.items() if total >= LONG_SECONDS}
    return Forecast(len(to_do), len(stored - to_do.keys()), sum(to_do.values()), slow)
