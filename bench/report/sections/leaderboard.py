"""The leaderboard, the tests between configs, and what resampling did."""

from collections.abc import Iterator

from bench.report import ranking, verdict, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Paragraph
from bench.report.figures import grids, intervals
from bench.report.rows import Columns, Row, cell, grouped, values, with_columns, without_columns
from bench.results.board import BASELINE
from bench.results.comparisons import (
    read_baseline_comparisons,
    read_contrasts,
    read_resampler_effects,
)
from bench.results.fits import read_class_counts
from bench.results.scores import LeaderboardRow

SHOWN = 15
PREVIEWED = 5
MAX_HEAT_MAP_SIZE = 30
METRICS_ACROSS = 4


def leaderboard(context: SectionContext) -> Iterator[Block]:
    board = context.board
    metric, head = wording.metric_name_on(board, board.metric), board.top(SHOWN)
    if board.leaky:
        yield Paragraph(verdict.leak_warning(board))
    marks = f" {ranking.TIED_MEANS}" if ranking.has_marks(board) else ""
    yield from context.listing(
        "leaderboard",
        f"The configs by {metric} on test rows.{marks}",
        board.leaderboard,
        ranking.columns(board),
        preview=head,
        whole=True,
    )
    yield from context.picture(
        "leaderboard",
        f"The best configs and the baseline, by {metric}.",
        intervals.forest,
        head,
        wording.capital(metric),
        always=True,
    )
    yield from _heat_map(context)
    yield from _scores(context)


def _heat_map(context: SectionContext) -> list[Block]:
    cells: dict[tuple[str, str], LeaderboardRow] = {}
    for row in context.ranked:
        cells.setdefault((row.model, row.resampler), row)
    rows = list(cells.values())
    models, resamplers = (
        list(grouped(rows, axis))[:MAX_HEAT_MAP_SIZE] for axis in ("model", "resampler")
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
    rows = [r for r in board.scores(context.tabled) if r.is_primary and r.estimate is not None]
    metrics = [metric for metric in metrics if metric in grouped(rows, "metric")]
    scores = {
        (r.config, r.metric): without_columns(r, "method", "horizon", "is_primary") for r in rows
    }
    for index, start in enumerate(range(0, len(metrics), METRICS_ACROSS)):
        some = metrics[start : start + METRICS_ACROSS]
        undefined = {"estimate": None, "ci_low": None, "ci_high": None}
        full = [
            scores.get((config, metric)) or Row(config=config, metric=metric, **undefined)
            for config in context.tabled
            for metric in some
        ]
        yield from context.listing(
            f"scores-{index + 1}",
            "More metrics, with 95% confidence intervals."
            if index
            else "The best configs, and those that the suite names, with 95% confidence intervals.",
            ranking.side_by_side(full, "config"),
            {"Config": cell("config")}
            | {
                wording.capital(wording.metric_name_on(board, m)): ranking.limits_cell(m)
                for m in some
            },
        )


def comparisons(context: SectionContext) -> Iterator[Block]:
    contrasts = read_contrasts(context.board, all_tests=True)
    columns: Columns = {
        "Pair": lambda row: f"{row.config_a} vs {row.config_b}",
        "Metric": cell("metric", wording.metric_name),
        "Test": lambda row: wording.name_of_test(context.board, row.test, row.is_default),
        **ranking.comparison_columns(adjusted=True),
    }
    caption = (
        "The suite's contrasts, first minus second. Rely on the default test; the others are "
        "those that papers often report. Holm's adjustment is within each test."
    )
    yield from context.listing("contrasts", caption, contrasts, columns, contrasts)
    yield from map(Paragraph, verdict.missing_contrasts(context.board))

    places = {row.config: place for place, row in enumerate(context.board.leaderboard)}
    rows = read_baseline_comparisons(context.board)
    if rows:
        rows.sort(key=lambda row: places[row.config_a])
        columns = ranking.family_columns(BASELINE, rows)
        caption = verdict.family(context.board, BASELINE, rows)
        yield from context.listing("comparisons", caption, rows, columns, rows[:PREVIEWED])


def resampling(context: SectionContext) -> Iterator[Block]:
    yield from _effects(context)
    counts = read_class_counts(context.board)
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
    rows = read_resampler_effects(context.board, wanted)
    matched = f"{context.board.run.matched_sensitivity:.0%}"
    names = {metric: wording.metric_heading(metric) for metric in grouped(rows, "metric")}
    if "matched_specificity" in names:
        names["matched_specificity"] = f"Spec. at {matched} sens."
    caption = (
        "What each resampler changes, against the same configs without it, with 95% confidence "
        "intervals. A gain in sensitivity alone means that it has only moved the threshold."
    )
    columns = {"Resampler": cell("resampler")} | {
        names[m]: ranking.limits_cell(m, wording.difference) for m in names
    }
    yield from context.listing(
        "resampler-effects", caption, ranking.side_by_side(rows, "resampler"), columns
    )
    drawn = [
        with_columns(row, name=row.resampler, panel=names[row.metric])
        for row in rows
        if row.metric != "matched_specificity"
    ]
    if len(grouped(rows, "resampler")) > 1:
        caption = (
            "The change that each resampler makes, against none. A lower Brier score is better."
        )
        yield from context.picture("resampler-effects", caption, intervals.panels, drawn, 0)
