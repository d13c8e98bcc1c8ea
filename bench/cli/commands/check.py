"""`bench check`: validate a suite and its data, and count the fits to do."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from bench.cli import options
from bench.cli.prose import Item, print_items
from bench.data.table import Table
from bench.engine.forecast import Forecast, forecast
from bench.engine.store import Store, store_folder
from bench.errors import counted
from bench.explain.check import check_explain
from bench.export.rival import with_rivals
from bench.plan.board import Board
from bench.plan.plan import plan_suite
from bench.progress import duration, summary, why_unranked
from bench.report.document.tables import Tabular
from bench.report.document.text import listed
from bench.stats.partition import effective_count
from bench.suite.load import load_suite

_MAX_COLUMNS_SHOWN = 200


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="a TOML file")
    options.add_warehouse(parser)


def execute(args: Namespace) -> int:
    suite = load_suite(args.suite)
    with closing(Store(store_folder(args.warehouse))) as store:
        plan = plan_suite(with_rivals(suite), store.memo)
        check_explain(plan)
        items: list[Item] = [[f"Skipping {name}: {why}" for name, why in plan.absent.items()]]
        for table in plan.tables:
            items += _table_items(table)
            boards = (board for board in plan.boards_to_fit if board.table.name == table.name)
            items += [list(_work(board, forecast(board, store))) for board in boards]
    print_items(items, "table")
    return 0


def _table_items(table: Table) -> list[Item]:
    missing_counts = np.isnan(table.values).sum(axis=0)
    rows: list[list[object]] = [
        [feature.name, _kind(feature.kind, len(feature.levels)), int(missing)]
        for feature, missing in zip(
            table.features[:_MAX_COLUMNS_SHOWN], missing_counts, strict=False
        )
    ]
    hidden = len(table.features) - len(rows)
    rows += [[name, f"left out: {why}", None] for name, why in table.left_out.items()]
    header = ["column", "type", "missing", *(["label"] if table.labels else [])]
    rows = [[*row, table.labels.get(str(row[0]))][: len(header)] for row in rows]
    return [
        [summary(table), *_outcome(table)],
        Tabular(header, rows),
        [f"Not shown: {counted(hidden, 'more feature')}." if hidden else ""],
        [f"- {finding.message}" for finding in table.findings] or ["The checks found nothing."],
        list(_sample_sizes(table)),
    ]


def _outcome(table: Table) -> Iterator[str]:
    """Describe each data file's follow-up times and sampling weights, where it has them."""
    external = np.zeros(len(table.outcome), bool) if table.external is None else table.external
    for file, rows in zip(table.participants, (~external, external), strict=False):
        own, start = table.outcome[rows], f"{file.source}: " if external.any() else ""
        if (times := own.row_columns().get("follow_up")) is not None:
            horizons = own.dataset_columns()["horizons"]
            reached = listed([f"{(times >= each).sum():,} at {each:g}" for each in horizons], 10)
            yield f"{start}Follow-up ends at {times.max():g}. Still followed: {reached}."
        if table.weight:
            effective = effective_count(own.shares)
            yield f"{start}Under their weights, the rows count as {effective:,.0f} (Kish)."


def _sample_sizes(table: Table) -> Iterator[str]:
    by_size = defaultdict(list)
    for model, size in table.sample_sizes.items():
        by_size[size.parameters, size.required].append(model)
    hint = " (see `expected_auc`)" if table.outcome.capabilities.predicts_classes else ""
    for size in list(table.sample_sizes.values())[:1]:
        yield (
            f"Sample size by Riley's criteria, for R² {size.r2:.3f}, {size.assumption}{hint}. "
            f"There are {table.development_patients:,} patients."
        )
    for (parameters, required), models in sorted(by_size.items()):
        yield f"- {listed(models)}: {required:,} needed for {counted(parameters, 'parameter')}."


def _kind(kind: str, levels: int) -> str:
    return f"{kind}, {counted(levels, 'level')}" if levels else kind


def _work(board: Board, work: Forecast) -> Iterator[str]:
    size = f"{counted(len(board.runnable), 'config')}, {counted(len(board.parts), 'test part')}"
    time = f", roughly {duration(work.seconds)} on one core" if work.to_do else ""
    fits = f"{counted(work.to_do, 'fit')} to do{time}; {work.stored:,} stored"
    yield f"{board.validation}: {size}. {fits}."
    yield why_unranked(board) if len(board.parts[0].rows) else ""  # The fit on all rows tests none.
    by_reason = defaultdict(list)
    for config, reason in board.skipped.items():
        by_reason[reason].append(config.name)
    for reason, names in by_reason.items():
        yield f"Skipped, {listed(names)}: {reason}."
    if work.slow:
        yield (
            f"Warning: {listed(list(work.slow))} would take hours, up to roughly "
            f"{duration(max(work.slow.values()))} of one core for a config. Choose a faster "
            "model, or fewer rows with `where`."
        )
