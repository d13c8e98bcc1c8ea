"""Collects what an export needs from a stored run: the facts for the card, and the predictions."""

from dataclasses import dataclass

import polars as pl
from duckdb import DuckDBPyConnection

from bench.errors import BenchError
from bench.report import verdict
from bench.report.points_card import PointsCard
from bench.results.board import StoredBoard
from bench.results.equations import StoredEquation, read_equation
from bench.results.fits import read_predictions
from bench.results.picking import only_board, pick_boards, pick_config, pick_run
from bench.results.runs import StoredDataset, StoredRun
from bench.results.scores import LeaderboardRow, Score
from bench.results.withheld import Withheld, read_findings, read_quartiles, read_withheld


@dataclass(frozen=True, eq=False)
class Record:
    run: StoredRun
    data: StoredDataset
    validation: str
    protocol: str
    config: str
    scores: list[Score]
    ranked: list[LeaderboardRow]  # All configs, the best first.
    remarks: list[str]  # How the config stands among the others.
    doubts: list[str]
    withheld: Withheld
    quartiles: dict[str, list[float]]  # Of the numbers that enough patients have.
    equation: StoredEquation | None
    points: PointsCard | None
    predictions: pl.DataFrame  # In the order of repeat, fold and row.


def read_record(
    connection: DuckDBPyConnection,
    run_id: int,
    config: str | None,
    dataset: str | None,
    validation: str | None,
) -> Record:
    """Read what exporting a config needs from a finished run. The default config is the winner."""
    run = pick_run(connection, run=run_id)
    board = _board_without_leak(pick_boards(connection, run_id, dataset, validation))
    config = pick_config(board, config)
    if any(row.config == config and row.is_imported for row in board.configs):
        raise BenchError(
            f'"{config}" holds predictions that were made elsewhere, so there is no model to '
            "export. Name another config."
        )
    return Record(
        run=run,
        data=board.data,
        validation=board.validation,
        protocol=board.design.protocol,
        config=config,
        scores=board.scores([config]),
        ranked=board.ranked,
        remarks=list(filter(None, _remarks(board, config))),
        doubts=[finding.message for finding in read_findings(board, doubts_only=True)],
        withheld=read_withheld(board, binary_too=True),
        quartiles=read_quartiles(board, external_too=False),
        equation=read_equation(board, config),
        points=PointsCard.read(board, config),
        predictions=read_predictions(board, config),
    )


def _board_without_leak(boards: list[StoredBoard]) -> StoredBoard:
    sound = [board for board in boards if not board.leaky]
    if not sound:
        raise BenchError(
            f'"{boards[0].dataset}" was resampled before the split, so its scores do not hold for '
            "new patients, and it cannot be exported. Export from a data set without "
            "`resample_before_split`."
        )
    # Rows that had no part in any choice are the better test.
    unseen = [board for board in sound if board.design.kind in ("external", "temporal")]
    one_dataset = len({board.dataset for board in sound}) == 1
    return only_board(unseen if unseen and one_dataset else sound)


def _remarks(board: StoredBoard, config: str) -> list[str]:
    best = board.winner
    if best is None:
        return []
    if best.config == config:
        remarks = [verdict.correction(best), verdict.ties(board)]
    else:
        remarks = ["This config is not the winner.", verdict.best(best)]
    return [*remarks, verdict.against_primary(board), verdict.baseline(best), verdict.no_gain(best)]
