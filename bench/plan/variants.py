"""A board's procedure on other training rows: on all of them, or on a share of each part's."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bench.plan.board import Board
from bench.plan.configs import BASELINE
from bench.plan.designs import inner_split, whole
from bench.plan.parts import TRAIN, VALIDATION, InnerFold, Part, RowSet, Split
from bench.plan.splitting import Splitter


def apparent(board: Board) -> Board | None:
    """Return the regressions of a bootstrap, trained and scored on all rows."""
    configs = [config for config in board.runnable if config.is_regression]
    if not (configs and board.design.resamples and TRAIN in board.parts[0].outer.sets):
        return None
    part = whole(board)
    outer = Split(part.outer.train, part.outer.sets | {TRAIN: part.outer.train})
    name = f"{board.validation}, on all rows"
    return replace(board, validation=name, configs=configs, parts=[replace(part, outer=outer)])


def smaller(board: Board) -> Iterator[tuple[float, Board]]:
    """Yield each share of the learning curve, with the board that trains on it."""
    configs = [c for c in board.runnable if c.name != BASELINE and not c.is_fixed]
    for share in board.suite.shares if configs else ():
        parts = [_smaller_part(board, part, share) for part in board.parts]
        name = f"{board.validation}, on {100 * share:g}% of the training rows"
        yield share, replace(board, validation=name, configs=configs, parts=parts, development=None)


def _smaller_part(board: Board, part: Part, share: float) -> Part:
    rows, table = part.outer.train.rows, board.table
    groups = rows if table.groups is None else table.groups[rows]  # A row's copies go together.
    splitter = Splitter(table.outcome.strata[rows], groups, board.suite.seed, board.memo)
    kept = splitter.share(share, part.repeat, part.fold)
    sets = {name: each for name, each in part.outer.sets.items() if name != TRAIN}
    outer = Split(RowSet.of(rows[kept], len(table.outcome)), sets)
    if part.has_validation:
        return replace(part, outer=outer, find_inner=lambda: [InnerFold(outer, VALIDATION)])
    inner = partial(inner_split, board, outer.train)
    return replace(part, outer=outer, find_inner=inner, find_stratified=None)
