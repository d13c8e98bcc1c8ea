"""What happened inside the fits: tuning, ensembles, selection, failures and time."""

from collections.abc import Iterator
from dataclasses import replace

from bench.privacy import without_library_text
from bench.report import verdict, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Paragraph
from bench.report.document.text import listed
from bench.report.rows import Columns, Row, Rows, cell, grouped, values
from bench.results.fits import (
    STAGES,
    TunedValue,
    read_ensemble_members,
    read_part_scores,
    read_removed_outliers,
    read_selected_features,
    read_selecting_configs,
    read_timings,
    read_tuned_values,
)

PREVIEWED = 10
PARTS = {"Training": "train_score", "Validation": "validation_score", "Test": "test_score"}


def decisions(context: SectionContext) -> Iterator[Block]:
    yield from _part_scores(context)
    yield from _parameters(context)
    yield from _members(context)
    yield from _selection(context)
    for name, removed in read_removed_outliers(context.board).items():
        yield Paragraph(
            f"The outlier filter {name} removed {wording.count(removed)} training rows "
            "a fold, on average."
        )


def _part_scores(context: SectionContext) -> list[Block]:
    metrics = list(dict.fromkeys([context.board.metric, "accuracy"]))
    rows = read_part_scores(context.board, values(context.ranked, "config"), metrics)
    columns = {"Config": cell("config"), "Metric": cell("metric", wording.metric_name)}
    for heading, name in PARTS.items():
        if any(score is not None for score in values(rows, name)):
            columns[heading] = cell(name, wording.writer(context.board.data))
    caption = (
        "Scores on each part, as means over folds. Only the test score is an estimate: the others "
        "are of rows that the fit or its decisions have seen."
    )
    return context.listing("part-scores", caption, rows, columns, _preview(context, rows))


def _parameters(context: SectionContext) -> list[Block]:
    tuned = read_tuned_values(context.board, values(context.ranked, "config"))
    rows = [
        Row(config=config, member=member, parameter=parameter, chosen=_tally(choices))
        for config, of_config in grouped(tuned, "config").items()
        for member, of_member in grouped(of_config, "member").items()
        for parameter, choices in grouped(of_member, "parameter").items()
    ]
    columns = {
        "Config": cell("config"),
        "Model": cell("member"),
        "Hyperparameter": cell("parameter"),
    }
    columns["Chosen (folds)"] = cell("chosen")
    caption = "The hyperparameters that tuning chose, and in how many folds."
    return context.listing("parameters", caption, rows, columns, _preview(context, rows))


def _tally(choices: list[TunedValue]) -> str:
    return ", ".join(f"{row.value} ({row.folds})" for row in choices)


def _members(context: SectionContext) -> list[Block]:
    rows = context.rows_of(read_ensemble_members(context.board))
    columns: Columns = {
        "Config": cell("config"),
        "Member": cell("member"),
        "Folds": cell("folds"),
        "Mean weight": cell("weight", wording.number),
        f"Inner {wording.fold_metric_name(context.board.metric)}": cell(
            "inner_score", wording.number
        ),
    }
    caption = "The members of each ensemble, and in how many folds each took part."
    if any("#" in row.member for row in rows):
        caption += " A number after # identifies one of a model's tuning candidates."
    return context.listing("members", caption, rows, columns)


def _selection(context: SectionContext) -> list[Block]:
    by_name = {row.config: row for row in context.ranked}
    selecting = [
        by_name[config] for config in context.in_order(read_selecting_configs(context.board))
    ]
    firsts = [rows[0].config for rows in grouped(selecting, "selector").values()]
    rows = read_selected_features(context.board, firsts)
    columns: Columns = {
        "Selector": cell("selector"),
        "Feature": cell("feature"),
        "Fits that kept it": lambda row: f"{row.times_selected} of {row.fits}",
    }
    caption = f"The features that were ever selected, for {listed(firsts)}."
    return context.listing("selected-features", caption, rows, columns)


def _preview(context: SectionContext, rows: Rows) -> Rows:
    tabled = [row for row in rows if row.config in context.tabled]
    return tabled[: 2 * PREVIEWED] or rows[:PREVIEWED]


def failures(context: SectionContext) -> Iterator[Block]:
    columns: Columns = {
        "Status": cell("status"),
        "Configs": cell("configs", lambda names: listed(names, 12)),
        "Reason": cell("reason"),
    }
    causes = verdict.unranked(context.board)
    rows = [replace(cause, reason=without_library_text(cause.reason)) for cause in causes]
    caption = (
        "The configs without a rank, by cause. One failed fold leaves a config without a score. "
        "An error's text can quote the data's values, so only the view failures has it."
    )
    yield from context.listing("failures", caption, rows, columns)


def timings(context: SectionContext) -> Iterator[Block]:
    rows = read_timings(context.board)
    columns = {"Model": cell("model")}
    for stage in (*STAGES, "total"):
        columns[stage.title()] = cell(stage, lambda seconds: wording.number(seconds, 2))
    caption = (
        "Seconds for a config of each model, over all folds. Work that configs share is counted "
        "for each of them."
    )
    yield from context.listing("timings", caption, rows, columns)
