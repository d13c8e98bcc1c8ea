"""Puts the configs of several runs into one run of a temporary warehouse, and ranks them there.

Every view and table that was written for a single run then works for several. Predictions are not
copied. A board is one data set under one validation design.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from duckdb import DuckDBPyConnection

from bench.errors import BenchError
from bench.warehouse import waiting
from bench.warehouse.connect import one, writing
from bench.warehouse.create import create
from bench.warehouse.matching import (
    BoardName,
    Entry,
    RunBoard,
    check_metric,
    entries_of,
    read_configs,
)
from bench.warehouse.reranking import rank_board
from bench.warehouse.schema import tables_of_runs

Boards = Mapping[BoardName, list[RunBoard]]

# No leaderboard reads the first two, and the standings are computed again.
_NOT_COPIED = ("_predictions", "_splits", "_standings")
# A table with one of these columns names configs in a way that the copy would not keep up.
_OTHER_KEYS = {"config", "config_a", "id_a", "explanation_id", "factor"}


@dataclass(frozen=True)
class Combination:
    """A temporary run that holds the configs of several stored runs.

    It takes its id, its suite and its ranking metric from the first of them.
    """

    connection: DuckDBPyConnection
    run_id: int
    entries: list[Entry]


def paired(boards: Boards, labels: Mapping[int, str]) -> Boards:
    """Keep the data sets and designs on which all the runs were tested with the same splits.

    Only there can their scores be compared in pairs. Warn of the others, and raise an error if none
    is left. `labels` maps each run's id to its name in messages.
    """
    differing = [n for n, each in boards.items() if len({b.splits_digest for b in each}) > 1]
    kept = {name: each for name, each in boards.items() if name not in differing}
    log, runs = logging.getLogger("bench"), " and ".join(labels.values())
    if differing and not kept:
        first, second = list(labels.values())[:2]
        raise BenchError(
            f"Runs {runs} were not tested on the same rows and splits, so their scores are not "
            "paired and cannot be ranked together. Run them with the same data, design and seed. "
            f'"bench diff {first} {second}" shows what differs.'
        )
    if differing:
        log.warning("Left out, as the runs' rows or splits differ: %s.", _listed(differing))
    for run_id, label in labels.items():
        if alone := [name for name, each in kept.items() if [b.run_id for b in each] == [run_id]]:
            log.warning("Only run %s has %s.", label, _listed(alone))
    return kept


@contextmanager
def combined(
    source: DuckDBPyConnection, labels: Mapping[int, str], boards: Boards
) -> Iterator[Combination]:
    """Copy several runs into one temporary run, rank their configs together, and yield it.

    `boards` names the data sets and validation designs to include. `labels` maps each run's id to
    its name in messages, which is its tag or its id. The copy is deleted on exit.
    """
    run_ids = list(labels)
    metric = str(one(source, f"SELECT metric FROM _runs WHERE run_id = {run_ids[0]}"))
    configs = [config for config in read_configs(source, run_ids, metric) if config.board in boards]
    check_metric(source, labels, metric, configs)
    entries = entries_of(configs, labels)
    with TemporaryDirectory(prefix="foldbench-") as folder:
        create(path := Path(folder, "combined.duckdb"))
        with writing(path) as target:
            target.begin()
            _copy(source, target, run_ids, boards, entries)
            numbered: dict[BoardName, dict[int, Entry]] = {name: {} for name in boards}
            for config_id, entry in enumerate(entries):
                numbered[entry.origin.board][config_id] = entry
            unmarked = [
                name
                for board_id, (name, each) in enumerate(boards.items())
                if not rank_board(target, board_id, each, numbered[name])
            ]
            waiting.derive_ranks(target, run_ids[0])
            target.commit()
            if unmarked:
                logging.getLogger("bench").warning(
                    "No config is marked on %s: the runs differ in their metric, in their kind of "
                    "interval or in their release of foldbench. To get marks, run them again with "
                    "the same metric and interval.",
                    _listed(unmarked),
                )
            yield Combination(target, run_ids[0], entries)


def _copy(
    source: DuckDBPyConnection,
    target: DuckDBPyConnection,
    run_ids: list[int],
    boards: Boards,
    entries: Sequence[Entry],
) -> None:
    """Copy the runs' rows from `source` to `target`, under new ids for the boards and configs.

    A table's rows are selected by the most specific key that it has: config, board, data set or
    run. Rows about a board or a data set come from the first run that has it.
    """
    board_ids = {name: board_id for board_id, name in enumerate(boards)}
    datasets = {name.dataset: each[0].run_id for name, each in reversed([*boards.items()])}
    of_configs = [
        {"run_id": entry.origin.run_id, "config_id": entry.origin.config_id}
        | {"new_config_id": config_id, "new_board_id": board_ids[entry.origin.board]}
        for config_id, entry in enumerate(entries)
    ]
    of_boards = [
        {"run_id": each[0].run_id, "board_id": each[0].board_id, "new_board_id": board_ids[name]}
        for name, each in boards.items()
    ]
    wanted = {
        "config_id": pl.DataFrame(of_configs),
        "board_id": pl.DataFrame(of_boards),
        "dataset": pl.DataFrame({"run_id": [*datasets.values()], "dataset": [*datasets]}),
        "run_id": pl.DataFrame({"run_id": run_ids[:1]}),
    }
    for table in tables_of_runs(target):
        columns = target.table(table).columns
        if table in _NOT_COPIED or (_OTHER_KEYS.intersection(columns) and table != "_configs"):
            continue
        key = next(key for key in wanted if key in columns)
        rows = source.sql(f"FROM {table} WHERE list_contains({run_ids}, run_id)").pl()
        rows = rows.join(wanted[key], on=[*{"run_id", key}], maintain_order="right_left")
        renumbered = {name: f"new_{name}" for name in columns if f"new_{name}" in rows.columns}
        rows = rows.with_columns(run_id=run_ids[0], **renumbered).select(columns)
        if table == "_configs":
            rows = rows.update(pl.DataFrame([{"config": e.name, **e.axes} for e in entries]))
            # Choosing between runs is a choice that nobody declared in advance.
            rows = rows.with_columns(is_primary_model=False)
        if rows.height:
            target.from_arrow(rows.to_arrow()).insert_into(table)
    target.execute("UPDATE _estimates SET is_main = metric = (SELECT metric FROM _runs)")


def _listed(names: Sequence[BoardName]) -> str:
    return ", ".join(f"{name.dataset} / {name.validation}" for name in names)
