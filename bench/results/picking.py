"""Finds the run, data set, validation design and config that a user names, or their defaults."""

import logging
import tomllib
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path

from duckdb import DuckDBPyConnection

from bench.errors import BenchError, suggest
from bench.results.board import StoredBoard, boards_of
from bench.results.runs import StoredRun, read_runs, read_skipped_datasets
from bench.warehouse.tags import RunName


def pick_run(
    connection: DuckDBPyConnection, suite: str | Path | None = None, run: RunName | None = None
) -> StoredRun:
    """Return a finished run. `suite` is a name or a suite file's path, and `run` an id or a tag.

    The default is the last run that has ended. If that one failed or was interrupted, raise an
    error and do not fall back to an earlier run.
    """
    runs = read_runs(connection)
    if not runs:
        raise BenchError('The warehouse holds no run yet. "bench run SUITE" makes one.')
    if suite is not None:
        name = _suite_name(str(suite), [run.suite for run in runs])
        runs = [each for each in runs if each.suite == name]
    if run is not None:
        runs = _named(runs, run, "" if suite is None else f' of suite "{name}"')
    last = next((each for each in reversed(runs) if each.status != "running"), runs[-1])
    finished = [each for each in runs if each.status == "finished"]
    if last.status == "finished":
        if run is not None and len(finished) > 1:
            message = 'Runs %s have the tag "%s", so this is the latest of them, run %d.'
            logging.getLogger("bench").warning(message, _ids(finished), run, last.run_id)
        if last is not runs[-1]:
            logging.getLogger("bench").warning(
                "Run %d is still going, so this is run %d.", runs[-1].run_id, last.run_id
            )
        return last
    fix = "Wait for it to end" if last.status == "running" else "Run the suite again"
    if finished:
        run_id, name = finished[-1].run_id, finished[-1].suite
        fix += f', or ask for run {run_id} of "{name}": --run {run_id}, or run({run_id}) in Python'
    raise BenchError(
        f'Run {last.run_id} of "{last.suite}" has no results: its status is {last.status}. {fix}.'
    )


def pick_run_or_suite(
    connection: DuckDBPyConnection, which: int | str | PathLike[str] | None, tag: str | None
) -> StoredRun:
    """Return the run that Python's `Warehouse.run` names. A suite's name comes before a tag."""
    if not isinstance(which, str | PathLike):
        if which is not None and tag is not None:
            raise BenchError("Give a run's id or its tag, and not both.")
        return pick_run(connection, run=tag or which)
    name, runs = str(which), read_runs(connection)
    if tag is None and name in {run.tag for run in runs} - {run.suite for run in runs}:
        return pick_run(connection, run=name)
    return pick_run(connection, name, tag)


def pick_run_to_delete(connection: DuckDBPyConnection, run: RunName) -> int:
    """Return the id of the one run with this id or tag, whatever its status."""
    runs = _named(read_runs(connection), run)
    if len(runs) > 1:
        raise BenchError(
            f'Runs {_ids(runs)} have the tag "{run}". Delete one at a time, by its id.'
        )
    return runs[0].run_id


def _named(runs: list[StoredRun], name: RunName, of_suite: str = "") -> list[StoredRun]:
    """Return the runs with this id or tag."""
    if found := [run for run in runs if name in (run.run_id, run.tag)]:
        return found
    if not isinstance(name, str):
        raise BenchError(f'There is no run {name}{of_suite}. "bench runs" lists them.')
    tags = [run.tag for run in runs if run.tag]
    fix = suggest(name, tags) if tags else '"bench run SUITE --tag NAME" gives a run one.'
    raise BenchError(f'There is no run{of_suite} with the tag "{name}". {fix}')


def _ids(runs: list[StoredRun]) -> str:
    return f"{', '.join(str(run.run_id) for run in runs[:-1])} and {runs[-1].run_id}"


def pick_boards(
    connection: DuckDBPyConnection,
    run_id: int,
    dataset: str | None = None,
    validation: str | None = None,
) -> list[StoredBoard]:
    """Return a run's results for each data set and validation design, or for those named."""
    boards = boards_of(connection, run_id)
    if dataset is not None:
        skipped = read_skipped_datasets(connection, run_id)
        names = dict.fromkeys([*(board.dataset for board in boards), *skipped])
        dataset = pick_name("data set", dataset, list(names))
        if dataset in skipped:
            raise BenchError(f'Run {run_id} skipped the data set "{dataset}": {skipped[dataset]}')
        boards = [replace(b, scope=b.data_condition) for b in boards if b.dataset == dataset]
    if validation is not None:
        designs = [board.validation for board in boards]
        validation = pick_name("validation design", validation, designs)
        boards = [board for board in boards if board.validation == validation]
    return boards


def only_board(boards: list[StoredBoard]) -> StoredBoard:
    """Return the only item of `boards`, or raise an error asking for --dataset or --validation."""
    for option in ("dataset", "validation"):
        names = list(dict.fromkeys(getattr(board, option) for board in boards))
        if len(names) != 1:
            raise BenchError(
                "This needs exactly one data set and one validation design. "
                f"Choose with --{option}: {', '.join(names) or 'the run has none'}."
            )
    return boards[0]


def pick_config(board: StoredBoard, name: str | None = None) -> str:
    """Return the stored name of the config that a user typed, by default the winner's.

    Raise an error if it has no results for this data set and validation design.
    """
    if name is None:
        if why := board.why_no_primary:
            raise BenchError(f"{board.name}: {why} Fix that, or name another config.")
        if board.winner is None:
            raise BenchError(
                f'No config could be ranked on {board.name}. "bench leaderboard" shows why.'
            )
        return board.winner.config
    configs = {row.config: row for row in board.configs}
    config = configs[pick_name("config", name, list(configs))]
    if config.status != "complete":
        raise BenchError(
            f'"{config.config}" has no results on {board.name} ({config.status}): {config.reason}'
        )
    return config.config


def pick_metric(boards: Sequence[StoredBoard], typed: str | None) -> str:
    """Return the metric that a user typed, or by default the suite's."""
    names = [
        name for b in boards for name, metric in b.metrics.items() if metric.shown != "nowhere"
    ]
    typed = "sensitivity" if typed == "recall" else typed or boards[0].metric
    return pick_name("metric", typed, list(dict.fromkeys(names)))


def pick_name(kind: str, typed: str, names: list[str]) -> str:
    """Return the one of `names` that a user typed, ignoring case and spaces as in smote+svm."""
    if typed in names:
        return typed
    alike = {name for name in names if _normalised(name) == _normalised(typed)}
    if len(alike) == 1:
        return alike.pop()
    raise BenchError(f'There is no {kind} "{typed}". {suggest(typed, names)}')


def _normalised(name: str) -> str:
    return "".join(name.split()).casefold()


def suite_name_in(path: Path) -> str:
    """Read the name of a suite from its file, or use the file's name if that cannot be read."""
    name = path.stem
    with suppress(OSError, ValueError):
        name = str(tomllib.loads(path.read_text(encoding="utf-8-sig")).get("name", name))
    return " ".join(unicodedata.normalize("NFC", name).split())


def _suite_name(typed: str, names: list[str]) -> str:
    path = Path(typed)
    if typed not in names and (path.suffix == ".toml" or path.is_file()):
        typed = suite_name_in(path)
    return pick_name("stored run of the suite", typed, names)
