"""Extra evaluations of the same configs on other training rows, which get no leaderboard.

They serve to choose a winner without the test rows, to correct for optimism, and to draw learning
curves.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bench.plan.board import Board
from bench.plan.configs import BASELINE
from bench.plan.designs import default_inner_folds, inner_split, whole
from bench.plan.parts import TRAIN, VALIDATION, InnerFold, Part, RowSet, Split
from bench.plan.splitting import Splitter
from bench.suite.schema import Design


def development(board: Board, part: Part) -> Board:
    """Return a cross-validation within a part's training rows, on which the winner is chosen.

    It uses the suite's own k-fold design if there is one, so that both share their fits.
    """
    rows = part.outer.train.rows
    design = Design(
        folds=default_inner_folds(board, rows), repeats=1, inner_folds=board.design.inner_folds
    )
    if board.design.kind == "external":
        own = board.suite.designs_of(board.table.name).values()
        design = next((other for other in own if other.kind == "kfold"), design)
    name = f"{board.validation}, to choose its winner"
    return replace(board, validation=name, design=design, rows=rows)


def apparent(board: Board) -> Board | None:
    """Return a board that trains the regressions on all rows, and scores them on the same rows.

    This apparent performance is what a bootstrap corrects for optimism. The result is None for
    other designs, and if no config is a regression.
    """
    configs = [config for config in board.runnable if config.is_regression]
    if not (configs and board.design.resamples and TRAIN in board.parts[0].outer.sets):
        return None
    part = whole(board)
    outer = Split(part.outer.train, part.outer.sets | {TRAIN: part.outer.train})
    name = f"{board.validation}, on all rows"
    return replace(board, validation=name, configs=configs, parts=[replace(part, outer=outer)])


def smaller(board: Board) -> Iterator[tuple[float, Board]]:
    """Yield each share of the learning curve, with an evaluation that trains on that share."""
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
