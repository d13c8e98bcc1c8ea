"""Predictions made elsewhere: export the splits for them, and match their rows to the test rows."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from bench.arrays import Floats
from bench.data.errors import DataError
from bench.data.prediction_file import BOARD_COLUMNS, ROW_COLUMNS, PredictionFile
from bench.errors import counted, suggest
from bench.plan.board import Board
from bench.plan.configs import Config
from bench.plan.exclusions import is_excluded
from bench.suite.schema import Suite

_SAME_SPLITS = (
    "Write the splits again with `bench splits`: they change with the data, the seed and the "
    "validation design."
)


def split_rows(board: Board, training: bool = False) -> pl.DataFrame:
    """Return the table that `bench splits` writes: the id of each test row in each fold.

    With `training`, it lists each fold's training rows instead.
    """
    parts = board.parts
    rows = [part.outer.train.rows if training else part.rows for part in parts]
    sizes = [len(each) for each in rows]
    columns = {
        "dataset": board.table.name,
        "validation": board.validation,
        "repeat": np.repeat([part.repeat for part in parts], sizes),
        "fold": np.repeat([part.fold for part in parts], sizes),
        "row_id": board.table.row_ids[np.concatenate(rows)],
    }
    return pl.DataFrame(columns).cast(dict.fromkeys(ROW_COLUMNS, pl.Int64))


def with_imported(suite: Suite, boards: Sequence[Board], configs: Sequence[Config]) -> list[Board]:
    """Read the files of predictions made elsewhere, and attach them to the boards that use them."""
    imported: dict[Board, dict[Config, list[Floats]]] = {board: {} for board in boards}
    for name in dict.fromkeys(config.axes["model"] for config in configs if config.is_imported):
        own = [config for config in configs if config.axes["model"] == name]
        wanted = {
            board: [c for c in own if not is_excluded(suite, c, board.table.name, board.validation)]
            for board in boards
        }
        needing = [board for board in boards if wanted[board]]
        for board, outputs in _read(suite, name, needing).items() if needing else ():
            imported[board] |= dict.fromkeys(wanted[board], outputs)
    return [replace(board, imported=imported[board]) for board in boards]


def _read(suite: Suite, name: str, boards: list[Board]) -> dict[Board, list[Floats]]:
    """Read one model's file, and return its predictions for each data set, design and test fold."""
    model = suite.models[name]
    source, key, prefix = model.data, f"models.{name}.data", ""
    if model.path is not None:
        source = suite.origin.folder / os.path.expanduser(model.path)
        key, prefix = f"models.{name}.path", f"{Path(model.path).name}: "
        if not os.path.isfile(source):
            message = f"no file {source}. `bench splits` writes the rows that it must predict."
            raise suite.error(key, message)
    try:
        file = PredictionFile(source)
        by_board = _rows_by_board(suite, file, boards)
        return {board: _outputs(file, by_board, board) for board in boards}
    except DataError as error:
        raise suite.error(key, f"{prefix}{error.message}") from None


def _rows_by_board(
    suite: Suite, file: PredictionFile, boards: list[Board]
) -> dict[tuple[str, ...], pl.DataFrame]:
    """Group the file's rows by data set and design. A column with one value may be left out."""
    values: dict[str, set[object]] = {
        "dataset": {board.table.name for board in boards},
        "validation": {board.validation for board in boards},
        "repeat": {part.repeat for board in boards for part in board.parts},
        "fold": {part.fold for board in boards for part in board.parts},
    }
    keys = file.keys({name: each.pop() for name, each in values.items() if len(each) == 1})
    for column, valid in (("dataset", [*suite.datasets]), ("validation", [*suite.validation])):
        # A CSV file of ours has an apostrophe before a name that looks like a formula.
        escaped = {f"'{name}": name for name in valid if f"'{name}" not in valid}
        keys = keys.with_columns(pl.col(column).replace(escaped))
        if len(unknown := keys.filter(~pl.col(column).is_in(valid))):
            name, line = unknown[column][0], file.line(unknown["position"][0])
            message = f'row {line} has the {column} "{name}", which the suite does not have.'
            raise DataError(f"{message} {suggest(name, valid)}")
    return keys.partition_by(BOARD_COLUMNS, as_dict=True)


def _outputs(
    file: PredictionFile, by_board: Mapping[tuple[str, ...], pl.DataFrame], board: Board
) -> list[Floats]:
    """Return a file's predictions for each test fold, or raise an error unless its rows match."""
    where = f'"{board.table.name}" under "{board.validation}"'
    given = by_board.get((board.table.name, board.validation))
    if given is None:
        raise DataError(
            f"it has no predictions for {where}. Add them, or leave the model out there with "
            "`exclude` in [matrix]."
        )
    expected = split_rows(board)
    if mismatch := _mismatch(file, given, expected):
        raise DataError(f"for {where}, {mismatch}")
    positions = expected.join(given, ROW_COLUMNS, maintain_order="left")["position"].to_numpy()
    ends = np.cumsum([len(part.rows) for part in board.parts])
    return np.split(file.outputs(board.table.outcome, positions), ends[:-1])


def _mismatch(file: PredictionFile, given: pl.DataFrame, expected: pl.DataFrame) -> str:
    """Say how the given rows differ from the test rows, or return "" if they do not."""

    def first(rows: pl.DataFrame) -> str:
        row = rows.row(0, named=True)
        line = f" (row {file.line(row['position'])} of the file)" if "position" in row else ""
        return f"row_id {row['row_id']} in repeat {row['repeat']}, fold {row['fold']}{line}"

    if len(repeated := given.filter(~pl.struct(ROW_COLUMNS).is_first_distinct())):
        rows = counted(len(repeated), "repeated row")
        return f"it has {rows}, first {first(repeated)}. Give each test row one prediction."
    extra = given.join(expected, ROW_COLUMNS, "anti", maintain_order="left")
    missing = expected.join(given, ROW_COLUMNS, "anti", maintain_order="left")
    if len(extra) and given["row_id"].sort().equals(expected["row_id"].sort() + 1):
        return "each row_id is 1 too high. They count from 0: keep them as `bench splits` has them."
    if len(moved := extra.join(missing, ["repeat", "row_id"], maintain_order="left")):
        return (
            f"it has other folds for {counted(moved['position'].n_unique(), 'row')}, first "
            f"{first(moved)}, which belongs in fold {moved['fold_right'][0]}. {_SAME_SPLITS}"
        )
    if len(extra):
        rows = counted(len(extra), "extra row")
        return f"it has {rows}, first {first(extra)}, which is no test row there. {_SAME_SPLITS}"
    if len(missing):
        rows = counted(len(missing), "test row")
        return f"it is missing {rows}, first {first(missing)}. Every test row needs a prediction."
    return ""
