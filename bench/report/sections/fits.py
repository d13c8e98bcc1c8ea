"""What happened inside the fits: tuning, ensembles, selection, failures and time."""

from collections.abc import Iterator

from bench.privacy import without_library_text
from bench.report import target, verdict, wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block, Paragraph
from bench.report.document.text import listed
from bench.report.rows import Columns, Row, among, cell, grouped, values

PREVIEWED = 10
STAGES = ("tune", "prepare", "fit", "predict")
PARTS = {"Training": "train_score", "Validation": "validation_score", "Test": "test_score"}


def decisions(context: SectionContext) -> Iterator[Block]:
    yield from _part_scores(context)
    yield from _parameters(context)
    yield from _members(context)
    yield from _selection(context)
    filtered = context.board.rows(
        "_keys JOIN _members USING (run_id, config_id)",
        "outliers, avg(outliers_removed) AS removed",
        "outliers <> 'none'",
        "GROUP BY outliers ORDER BY outliers",
    )
    for row in filtered:
        yield Paragraph(
            f"The outlier filter {row.outliers} removed {wording.count(row.removed)} training rows "
            "a fold, on average."
        )


def _part_scores(context: SectionContext) -> list[Block]:
    metrics = list(dict.fromkeys([context.board.metric, "accuracy"]))
    rows = context.of(
        values(context.ranked, "config"),
        "part_scores",
        f"metric, {', '.join(PARTS.values())}",
        f"{among('metric', metrics)} AND coalesce(train_score, validation_score) IS NOT NULL",
        "ORDER BY metric DESC",
    )
    columns = {"Config": cell("config"), "Metric": cell("metric", wording.metric_name)}
    for heading, name in PARTS.items():
        if any(score is not None for score in values(rows, name)):
            columns[heading] = cell(name, target.writer(context.board))
    caption = (
        "Scores on each part, as means over folds. Only the test score is an estimate: the others "
        "are of rows that the fit or its decisions have seen."
    )
    return context.listing("part-scores", caption, rows, columns, _preview(context, rows))


def _parameters(context: SectionContext) -> list[Block]:
    counted = context.of(
        values(context.ranked, "config"),
        "chosen_parameters",
        "member, parameter, value, count(*) AS folds",
        "tuned",
        "GROUP BY ALL ORDER BY member, parameter, folds DESC, value",
    )
    rows = [
        Row(config=config, member=member, parameter=parameter, chosen=_tally(choices))
        for config, of_config in grouped(counted, "config").items()
        for member, of_member in grouped(of_config, "member").items()
        for parameter, choices in grouped(of_member, "parameter").items()
    ]
    columns = {"Config": cell("config"), "Model": cell("member"), "Parameter": cell("parameter")}
    columns["Chosen (folds)"] = cell("chosen")
    caption = "The values that tuning chose, and in how many folds."
    return context.listing("parameters", caption, rows, columns, _preview(context, rows))


def _tally(choices: list[Row]) -> str:
    return ", ".join(f"{row.value} ({row.folds})" for row in choices)


def _members(context: SectionContext) -> list[Block]:
    rows = context.of(
        context.found_in("ensemble_members"),
        "ensemble_members",
        "member, count(*) AS folds, avg(weight) AS weight, avg(inner_score) AS inner_score",
        then="GROUP BY ALL ORDER BY folds DESC, member",
    )
    columns: Columns = {
        "Config": cell("config"),
        "Member": cell("member"),
        "Folds": cell("folds"),
        "Mean weight": cell("weight", wording.number),
        f"Inner {wording.metric_name(context.board.metric)}": cell("inner_score", wording.number),
    }
    caption = "The members of each ensemble, and in how many folds each took part."
    if any("#" in row.member for row in rows):
        caption += " A number after # tells one of a model's tuning candidates from the others."
    return context.listing("members", caption, rows, columns)


def _selection(context: SectionContext) -> list[Block]:
    by_name = {row.config: row for row in context.ranked}
    selecting = [by_name[config] for config in context.found_in("selection_frequency")]
    firsts = [rows[0].config for rows in grouped(selecting, "selector").values()]
    rows = context.of(
        firsts,
        "selection_frequency",
        "selector, feature, times_selected, fits, frequency",
        "times_selected > 0",
        "ORDER BY frequency DESC, feature",
    )
    columns: Columns = {
        "Selector": cell("selector"),
        "Feature": cell("feature"),
        "Fits that kept it": lambda row: f"{row.times_selected} of {row.fits}",
    }
    caption = f"The features that were ever selected, for {listed(firsts)}."
    return context.listing("selected-features", caption, rows, columns)


def _preview(context: SectionContext, rows: list[Row]) -> list[Row]:
    tabled = [row for row in rows if row.config in context.tabled]
    return tabled[: 2 * PREVIEWED] or rows[:PREVIEWED]


def failures(context: SectionContext) -> Iterator[Block]:
    columns: Columns = {
        "Status": cell("status"),
        "Configs": cell("configs", lambda names: listed(names, 12)),
        "Reason": cell("reason"),
    }
    rows = verdict.unranked(context.board)
    for row in rows:
        row.reason = without_library_text(row.reason)
    caption = (
        "The configs without a rank, by cause. One failed fold leaves a config without a score. "
        "An error's text can quote patients' values, so only the view failures has it."
    )
    yield from context.listing("failures", caption, rows, columns)


def timings(context: SectionContext) -> Iterator[Block]:
    sums = ", ".join(f"sum(seconds) FILTER (stage = '{s}') / configs AS {s}" for s in STAGES)
    rows = context.board.rows(
        "timings",
        f"model, count(DISTINCT config) AS configs, {sums}, sum(seconds) / configs AS total",
        then="GROUP BY model ORDER BY round(total, 6) DESC, model",
    )
    columns = {"Model": cell("model")}
    for stage in (*STAGES, "total"):
        columns[stage.title()] = cell(stage, lambda seconds: wording.number(seconds, 2))
    caption = (
        "Seconds for a config of each model, over all folds. Work that configs share is counted "
        "for each of them."
    )
    yield from context.listing("timings", caption, rows, columns)
