"""The leaderboard, the tests between configs, and what resampling did."""

from collections.abc import Iterator

from bench.report import standings, verdict, wording
from bench.report.board import BASELINE
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Paragraph
from bench.report.figures import grids, intervals
from bench.report.rows import Columns, Row, among, cell, grouped, values

SHOWN = 15
PREVIEWED = 5
LARGEST_HEAT_MAP = 30
METRICS_ACROSS = 4


def leaderboard(context: SectionContext) -> Iterator[Block]:
    board = context.board
    metric, head = wording.metric_name(board.metric), board.top(SHOWN)
    if board.leaky:
        yield Paragraph(verdict.leak_warning(board))
    marks = f" {standings.TIED_MEANS}" if standings.has_marks(board) else ""
    yield from context.listing(
        "leaderboard",
        f"The configs by {metric} on test rows.{marks}",
        board.leaderboard,
        standings.columns(board),
        preview=head,
        whole=True,
    )
    yield from context.picture(
        "leaderboard",
        f"The best configs and the baseline, by {metric}.",
        intervals.forest,
        head,
        wording.metric_heading(board.metric),
        always=True,
    )
    yield from _heat_map(context)
    yield from _scores(context)


def _heat_map(context: SectionContext) -> list[Block]:
    cells: dict[tuple[str, str], Row] = {}
    for row in context.ranked:
        cells.setdefault((row.model, row.resampler), row)
    rows = list(cells.values())
    models, resamplers = (
        list(grouped(rows, axis))[:LARGEST_HEAT_MAP] for axis in ("model", "resampler")
    )
    if min(len(models), len(resamplers)) < 2:
        return []
    metric = context.board.metric
    title = wording.metric_heading(metric)
    caption = f"{title} of each model with each resampler, best first."
    if len(rows) < len(context.ranked):
        caption += " A cell shows the best of the configs that share both."
    if len(rows) < len(models) * len(resamplers):
        caption += " A blank cell has no ranked config."
    rows = [row for row in rows if row.model in models and row.resampler in resamplers]
    return context.picture(
        "heat-map", caption, grids.heat_map, rows, title, context.board.run.lower_is_better
    )


def _scores(context: SectionContext) -> Iterator[Block]:
    board = context.board
    usual = [name for name, row in board.metrics.items() if row.shown == "report"]
    metrics = list(dict.fromkeys([board.metric, *usual, *values(board.claims, "metric")]))
    rows = context.scores
    metrics = [metric for metric in metrics if metric in grouped(rows, "metric")]
    for index, start in enumerate(range(0, len(metrics), METRICS_ACROSS)):
        some = metrics[start : start + METRICS_ACROSS]
        scores = {(row.config, row.metric): row for row in rows}
        undefined = {"estimate": None, "ci_low": None, "ci_high": None}
        full = [
            scores.get((config, metric)) or Row(config=config, metric=metric, **undefined)
            for config in context.tabled
            for metric in some
        ]
        yield from context.listing(
            f"scores-{index + 1}",
            "More metrics, with 95% intervals."
            if index
            else "The best configs, and those that the suite names, with 95% intervals.",
            standings.side_by_side(full, "config"),
            {"Config": cell("config")}
            | {wording.metric_heading(m): standings.limits_cell(m) for m in some},
        )


def comparisons(context: SectionContext) -> Iterator[Block]:
    order = "ORDER BY config_a, config_b, is_default DESC, metric, test"
    contrasts = context.board.rows("comparisons", where="family = 'contrasts'", then=order)
    columns: Columns = {
        "Pair": lambda row: f"{row.config_a} vs {row.config_b}",
        "Metric": cell("metric", wording.metric_name),
        "Test": lambda row: wording.name_of_test(row.test) + " (default)" * row.is_default,
        **standings.comparison_columns(adjusted=True),
    }
    caption = (
        "The suite's contrasts, first minus second. Rely on the default test; the others are "
        "those that papers often report. Holm's adjustment is within each test."
    )
    yield from context.listing("contrasts", caption, contrasts, columns, contrasts)
    yield from map(Paragraph, verdict.missing_contrasts(context.board))

    places = {row.config: place for place, row in enumerate(context.board.leaderboard)}
    rows = context.board.rows("comparisons", where=f"family = '{BASELINE}' AND is_default")
    if rows:
        rows.sort(key=lambda row: places[row.config_a])
        columns = standings.family_columns(BASELINE, rows)
        caption = verdict.family(BASELINE, rows)
        yield from context.listing("comparisons", caption, rows, columns, rows[:PREVIEWED])


def resampling(context: SectionContext) -> Iterator[Block]:
    yield from _effects(context)
    counts = context.board.rows(
        "class_counts",
        "resampler, class, avg(rows_before) AS rows_before, avg(rows_after) AS rows_after, "
        "avg(no_op::INTEGER) AS share_unchanged, avg(outliers_removed) AS outliers_removed",
        f"config <> '{BASELINE}'",
        "GROUP BY resampler, class ORDER BY resampler, class",
    )
    if all(row.resampler == "none" for row in counts):
        return
    columns: Columns = {
        "Resampler": cell("resampler"),
        "Class": cell("class"),
        "Before": cell("rows_before", wording.count),
        "After": cell("rows_after", wording.count),
    }
    if any(values(counts, "share_unchanged")):
        columns = {**columns, "Fits left unchanged": cell("share_unchanged", wording.percent)}
    caption = "Training rows of each class before and after resampling, as means over folds."
    yield from context.listing("class-counts", caption, counts, columns)


def _effects(context: SectionContext) -> Iterator[Block]:
    wanted = ["roc_auc", "brier", "sensitivity", "matched_specificity"]
    rows = context.board.rows(
        "resampler_effects",
        "resampler, metric, difference AS estimate, ci_low, ci_high",
        among("metric", wanted),
        "ORDER BY resampler",
    )
    rows.sort(key=lambda row: (row.resampler, wanted.index(row.metric)))
    matched = f"{context.board.run.matched_sensitivity:.0%}"
    names = {metric: wording.metric_heading(metric) for metric in grouped(rows, "metric")}
    if "matched_specificity" in names:
        names["matched_specificity"] = f"Spec. at {matched} sens."
    caption = (
        "What each resampler changes, against the same configs without it, with 95% intervals. "
        "A gain in sensitivity alone means that it has only moved the threshold."
    )
    columns = {"Resampler": cell("resampler")} | {
        names[m]: standings.limits_cell(m, wording.difference) for m in names
    }
    yield from context.listing(
        "resampler-effects", caption, standings.side_by_side(rows, "resampler"), columns
    )
    drawn = [
        Row(**vars(row), name=row.resampler, panel=names[row.metric])
        for row in rows
        if row.metric != "matched_specificity"
    ]
    if len(grouped(rows, "resampler")) > 1:
        caption = (
            "The change that each resampler makes, against none. A lower Brier score is better."
        )
        yield from context.picture("resampler-effects", caption, intervals.panels, drawn, 0)
