"""The bootstrap's optimism and stability, and the learning curves."""

from collections.abc import Iterator

from bench.privacy import FEWEST_PATIENTS, without_library_text
from bench.report import target, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block
from bench.report.figures import resampling
from bench.report.rows import Columns, cell, fetch
from bench.warehouse.schema import literal

_BINS = 10


def bootstrap(context: SectionContext) -> Iterator[Block]:
    if context.board.design.kind == "bootstrap":
        yield from _optimism(context)
        yield from _stability(context)


def _optimism(context: SectionContext) -> list[Block]:
    configs, order = context.distinct(context.found_in("optimism")), list(context.board.metrics)
    shown = "metric, apparent, optimism, corrected, ci_low, ci_high, out_of_bag"
    rows = context.of(configs, "optimism", shown)
    rows.sort(key=lambda row: (configs.index(row.config), order.index(row.metric)))
    columns: Columns = {
        "Config": cell("config"),
        "Metric": cell("metric", wording.metric_heading),
        "Apparent": cell("apparent", target.writer(context.board)),
        "Optimism": lambda r: wording.signed(r.optimism, wording.decimals(r.ci_low, r.ci_high)),
        "Corrected (95% CI)": lambda row: wording.estimate(row.corrected, row.ci_low, row.ci_high),
        "Out of bag": cell("out_of_bag", target.writer(context.board)),
    }
    caption = "Harrell's correction, for regressions only, as it flatters models that memorise."
    preview = [row for row in rows if row.config in configs[:2]]
    return context.listing("optimism", caption, rows, columns, preview)


def _stability(context: SectionContext) -> Iterator[Block]:
    means = (
        "avg(instability) AS instability, avg(risk_high - risk_low) AS width, "
        "avg(reclassified) AS reclassified, avg(draws) AS draws"
    )
    rows = context.of(context.tabled, "stability", means, then="GROUP BY config")
    columns: Columns = {
        "Config": cell("config"),
        "Draws": cell("draws", wording.count),
        "Mean distance": cell("instability", target.writer(context.board)),
        "Width of 95% range": cell("width", target.writer(context.board)),
    }
    if target.has(context.board, "calls"):
        columns = {**columns, "Calls that differ": cell("reclassified", wording.percent)}
    noun = "prediction" if target.has(context.board, "values") else "risk"
    caption = (
        f"How far a patient's {noun} moves from its own mean, between the draws that left the "
        "patient out. Each figure is a plain mean over patients."
    )
    yield from context.listing("stability", caption, rows, columns)

    # Bins of enough patients, so that the figure shows no one's own risk.
    bins = min(_BINS, (context.board.data.n_groups or context.board.data.n_rows) // FEWEST_PATIENTS)
    binned = f"""(
        SELECT *, ntile({max(bins, 1)}) OVER (
            PARTITION BY run_id, dataset, validation, config ORDER BY mean_probability, row_id
        ) AS bin
        FROM stability
    )"""
    means = "avg(mean_probability) AS risk, avg(risk_low) AS low, avg(risk_high) AS high"
    rows = context.of(context.curves, binned, means, then="GROUP BY config, bin ORDER BY bin")
    caption = f"The range of a patient's {noun} over draws, as a mean in groups of similar {noun}."
    yield from context.picture("stability", caption, resampling.stability, rows, noun, always=True)


def learning_curves(context: SectionContext) -> Iterator[Block]:
    board, metric = context.board, context.board.metric
    # The view is slow to plan, and most suites ask for no curves.
    if not fetch(board.connection, f"FROM _learning_curves WHERE run_id = {board.run_id} LIMIT 1"):
        return
    shown = "share, train_size, estimate, ci_low, ci_high, gain, gain_low, gain_high, reason"
    where = f"metric = {literal(metric)}"
    rows = context.of(context.tabled, "learning_curves", shown, where, "ORDER BY share")
    for row in rows:
        row.reason = row.reason and without_library_text(row.reason)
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
        "The whole procedure on a share of the training patients, tested on the same rows. "
        "Where the last step still improves the score, more patients are likely to help."
    )
    yield from context.listing("learning-curves", caption, rows, columns)
    drawn = [row for row in rows if row.config in context.curves and row.ci_low is not None]
    caption = "Learning curves, with 95% intervals."
    title = wording.metric_heading(metric)
    yield from context.picture(
        "learning-curves", caption, resampling.learning_curves, drawn, title, always=True
    )
