"""What a stored run says of one config: all that its card quotes, and its predictions."""

from dataclasses import dataclass

import polars as pl
from duckdb import DuckDBPyConnection

from bench.errors import BenchError
from bench.report import verdict
from bench.report.board import StoredBoard
from bench.report.equation import Equation
from bench.report.picking import only_board, pick_boards, pick_config, pick_run
from bench.report.rows import Row, among
from bench.report.withheld import Withheld, findings, quartiles


@dataclass(frozen=True, eq=False)
class Record:
    run: Row  # Its row of the view `runs`,
    data: Row  # and of `datasets`.
    validation: str
    protocol: str
    config: str
    scores: list[Row]
    remarks: list[str]  # How the config stands among the others.
    doubts: list[str]
    withheld: Withheld
    quartiles: dict[str, list[float]]  # Of the numbers that enough patients have.
    equation: Equation | None
    predictions: pl.DataFrame  # In the order of repeat, fold and row.


def read_record(
    connection: DuckDBPyConnection,
    run_id: int,
    config: str | None,
    dataset: str | None,
    validation: str | None,
) -> Record:
    run = pick_run(connection, run_id=run_id)
    board = _board_without_leak(pick_boards(connection, run_id, dataset, validation))
    config = pick_config(board, config)
    own = among("config", [config])
    predictions = connection.sql(
        f"""SELECT p.* FROM _predictions p JOIN _keys USING (run_id, config_id)
        WHERE {board.condition} AND {own} ORDER BY repeat, fold, row_id"""
    ).pl()
    return Record(
        run=run,
        data=board.data,
        validation=board.validation,
        protocol=board.protocol,
        config=config,
        scores=board.rows("scores", where=own),
        remarks=list(filter(None, _remarks(board, config))),
        doubts=[finding.message for finding in findings(board, "casts_doubt")],
        withheld=Withheld.of(board, binary_too=True),
        quartiles=quartiles(board, "NOT external"),
        equation=Equation.read(board, config),
        predictions=predictions,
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
    return [*remarks, verdict.baseline(best), verdict.no_gain(best)]
