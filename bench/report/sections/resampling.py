"""The bootstrap's optimism and stability, and the learning curves."""

from collections.abc import Iterator
from dataclasses import replace

from bench.privacy import MIN_PATIENTS, without_library_text
from bench.report import wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block
from bench.report.figures import resampling
from bench.report.rows import Columns, cell
from bench.results.resampling import (
    read_configs_with_optimism,
    read_learning_curves,
    read_optimism,
    read_stability,
    read_stability_bins,
)

_BINS = 10


def bootstrap(context: SectionContext) -> Iterator[Block]:
    if context.board.design.kind == "bootstrap":
        yield from _optimism(context)
        yield from _stability(context)


def _optimism(context: SectionContext) -> list[Block]:
    configs = context.distinct(context.in_order(read_configs_with_optimism(context.board)))
    rows = read_optimism(context.board, configs)
    columns: Columns = {
        "Config": cell("config"),
        "Metric": cell("metric", wording.metric_heading),
        "Apparent": cell("apparent", wording.writer(context.board.data)),
        "Optimism": lambda r: wording.signed(r.optimism, wording.decimals(r.ci_low, r.ci_high)),
        "Corrected (95% CI)": lambda row: wording.estimate(row.corrected, row.ci_low, row.ci_high),
        "Out of bag": cell("out_of_bag", wording.writer(context.board.data)),
    }
    caption = (
        "Harrell's bootstrap correction for optimism. It is given only for regressions, because "
        "it overstates the scores of models that can memorise their training rows."
    )
    preview = [row for row in rows if row.config in configs[:2]]
    return context.listing("optimism", caption, rows, columns, preview)


def _stability(context: SectionContext) -> Iterator[Block]:
    rows = read_stability(context.board, context.tabled)
    columns: Columns = {
        "Config": cell("config"),
        "Bootstrap samples": cell("draws", wording.count),
        "Mean distance": cell("instability", wording.writer(context.board.data)),
        "Width of 95% range": cell("width", wording.writer(context.board.data)),
    }
    if context.board.data.predicts_classes:
        columns = {
            **columns,
            "Predicted classes that differ": cell("reclassified", wording.percent),
        }
    noun = "prediction" if context.board.data.predicts_values else "risk"
    person = context.board.person
    caption = (
        f"How far a {person}'s {noun} moves from its own mean, between the bootstrap samples that "
        f"left the {person} out. Each figure is an unweighted mean over {person}s."
    )
    yield from context.listing("stability", caption, rows, columns)

    # Bins of enough patients, so that the figure shows no one's own risk.
    bins = min(_BINS, (context.board.data.n_groups or context.board.data.n_rows) // MIN_PATIENTS)
    binned = read_stability_bins(context.board, context.curves, max(bins, 1))
    caption = (
        f"The range of a {person}'s {noun} over the bootstrap samples, as a mean in groups of "
        f"{person}s with a similar {noun}."
    )
    yield from context.picture(
        "stability", caption, resampling.stability, binned, noun, always=True
    )


def learning_curves(context: SectionContext) -> Iterator[Block]:
    board, metric = context.board, context.board.metric
    rows = [
        replace(row, reason=row.reason and without_library_text(row.reason))
        for row in read_learning_curves(board, context.tabled)
    ]
    columns: Columns = {
        "Config": cell("config"),
        "Share": cell("share", wording.percent),
        "Training rows": cell("train_size", wording.count),
        f"{wording.metric_heading(metric)} (95% CI)": lambda row: (
            row.reason or wording.estimate(row.estimate, row.ci_low, row.ci_high)
        ),
        "Change with all rows (95% CI)": lambda row: wording.difference(
            row.gain, row.gain_low, row.gain_high
        ),
    }
    caption = (
        f"Scores when the whole procedure is trained on a share of the {board.person}s, and tested "
        "on the same rows. "
        f"Where the last step still improves the score, more {board.person}s are likely to help."
    )
    yield from context.listing("learning-curves", caption, rows, columns)
    drawn = [row for row in rows if row.config in context.curves and row.ci_low is not None]
    caption = "Learning curves, with 95% confidence intervals."
    title = wording.metric_heading(metric)
    yield from context.picture(
        "learning-curves", caption, resampling.learning_curves, drawn, title, always=True
    )
