"""The leak audit: each config with resampling before the split, and after it."""

from collections.abc import Iterator
from statistics import median

from bench.report import wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Detail, Paragraph, Picture, paragraph
from bench.report.figures import intervals
from bench.report.naming import numbers
from bench.report.naming.grammar import series
from bench.report.rows import Columns, cell, grouped, values, with_columns
from bench.results.board import LEAKY, StoredBoard
from bench.results.comparisons import LeakEffect, read_leak_effects

MAX_DRAWN = 10


def summary(boards: list[StoredBoard]) -> Iterator[Block]:
    """Yield the audit's findings for the manuscript, and its first figure."""
    blocks = list(leak_audit(boards))
    if texts := [block.text for block in blocks if isinstance(block, Paragraph)]:
        figure = next(block for block in blocks if isinstance(block, Picture))
        warning = f"Scores obtained with this leak do not hold for new data ({figure.ref})."
        yield from (paragraph(texts[0], *map(Detail, texts[1:]), warning), figure)


def leak_audit(boards: list[StoredBoard]) -> Iterator[Block]:
    for board in boards:
        if board.leaky:
            yield from _leak(board)


def _paired(rows: list[LeakEffect]) -> list[LeakEffect]:
    """Keep one row for each config and metric, which compares it with and without the leak.

    Where possible, the config without the leak is the one that applies the same resampler after the
    split.
    """
    moved = [row for row in rows if row.config != row.honest_config]
    paired = {*values(moved, "config"), *values(moved, "honest_config")}
    return moved + [row for row in rows if row.config not in paired]


def _leak(board: StoredBoard) -> Iterator[Block]:
    metrics = list(dict.fromkeys([board.metric, "roc_auc", "accuracy"]))
    rows = _paired(read_leak_effects(board, metrics))
    if not rows:
        return
    places = {row.config: place for place, row in enumerate(board.leaderboard)}
    rows.sort(key=lambda row: (places[row.config], metrics.index(row.metric)))
    by_metric = grouped(rows, "metric")
    context = SectionContext(board, in_full=True)
    resampler = context.models.step("resampler", rows[0].resampled_before_split)
    changes = series([*filter(None, (_change(*each) for each in by_metric.items()))])
    yield Paragraph(
        f"Applying {resampler} to the {rows[0].honest_dataset} data before the split, which leaks "
        f"test data into training, changed {changes or 'no score that we could compare'}."
    )
    columns: Columns = {
        "Honest config": cell("honest_config"),
        "Metric": cell("metric", wording.metric_name),
        f"{LEAKY} (95% CI)": lambda row: wording.estimate(
            row.leaky_estimate, row.leaky_low, row.leaky_high
        ),
        "Honest (95% CI)": lambda row: wording.estimate(
            row.honest_estimate, row.honest_low, row.honest_high
        ),
        "Difference": cell("inflation", wording.signed),
    }
    caption = (
        f"Each config with the leak and without it, by {board.design.protocol}. The leaky test "
        "rows were resampled too, and their balance also moves accuracy."
    )
    yield from context.listing("leak-audit", caption, rows, columns, rows[:MAX_DRAWN])
    # The AUC does not depend on the balance of the classes, so it shows the leak alone.
    metric = "roc_auc" if "roc_auc" in by_metric else board.metric
    caption = f"{wording.metric_heading(metric)} with resampling before and after the split."
    drawn = [
        with_columns(row, honest_config=context.models.heading(row.honest_config, threshold=True))
        for row in by_metric[metric][:MAX_DRAWN]
    ]
    title = wording.metric_heading(metric)
    yield from context.picture("leak-audit", caption, intervals.leak_audit, drawn, title)


def _change(metric: str, rows: list[LeakEffect]) -> str:
    changes = [row.inflation for row in rows if row.inflation is not None]
    if not changes:
        return ""
    least, middle, most = (numbers.signed(each(changes), 3) for each in (min, median, max))
    by = f"a median of {middle} (range {least} to {most})" if changes[1:] else middle
    return f"the {wording.metric_name(metric)} by {by}"
