"""What happened inside the fits: tuning, ensembles, selection, failures and time."""

from collections.abc import Iterator

from bench.privacy import without_library_text
from bench.report import verdict, wording
from bench.report.document import Block, Paragraph
from bench.report.focus import Focus
from bench.report.rows import Columns, Row, among, cell, grouped, values
from bench.report.text import listed

PREVIEWED = 10
STAGES = ("tune", "prepare", "fit", "predict")
PARTS = {"Training": "train_score", "Validation": "validation_score", "Test": "test_score"}


def decisions(focus: Focus) -> Iterator[Block]:
    yield from _part_scores(focus)
    yield from _parameters(focus)
    yield from _members(focus)
    yield from _selection(focus)
    filtered = focus.board.rows(
        "class_counts",
        "outliers, avg(outliers_removed) AS removed",
        "outliers <> 'none'",
        "GROUP BY outliers ORDER BY outliers",
    )
    for row in filtered:
        yield Paragraph(
            f"The outlier filter {row.outliers} removed {wording.count(row.removed)} training rows "
            "a fold, on average."
        )


def _part_scores(focus: Focus) -> list[Block]:
    metrics = list(dict.fromkeys([focus.board.metric, "accuracy"]))
    rows = focus.of(
        values(focus.ranked, "config"),
        "part_scores",
        f"metric, {', '.join(PARTS.values())}",
        f"{among('metric', metrics)} AND coalesce(train_score, validation_score) IS NOT NULL",
        "ORDER BY metric DESC",
    )
    columns = {"Config": cell("config"), "Metric": cell("metric", wording.metric_name)}
    for heading, name in PARTS.items():
        if any(score is not None for score in values(rows, name)):
            columns[heading] = cell(name, wording.number)
    caption = (
        "Scores on each part, as means over folds. Only the test score is an estimate: the others "
        "are of rows that the fit or its decisions have seen."
    )
    return focus.listing("part-scores", caption, rows, columns, _preview(focus, rows))


def _parameters(focus: Focus) -> list[Block]:
    counted = focus.of(
        values(focus.ranked, "config"),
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
    return focus.listing("parameters", caption, rows, columns, _preview(focus, rows))


def _tally(choices: list[Row]) -> str:
    return ", ".join(f"{row.value} ({row.folds})" for row in choices)


def _members(focus: Focus) -> list[Block]:
    rows = focus.of(
        focus.found_in("ensemble_members"),
        "ensemble_members",
        "member, count(*) AS folds, avg(weight) AS weight, avg(inner_score) AS inner_score",
        then="GROUP BY ALL ORDER BY folds DESC, member",
    )
    columns: Columns = {
        "Config": cell("config"),
        "Member": cell("member"),
        "Folds": cell("folds"),
        "Mean weight": cell("weight", wording.number),
        f"Inner {wording.metric_name(focus.board.metric)}": cell("inner_score", wording.number),
    }
    caption = "The members of each ensemble, and in how many folds each took part."
    return focus.listing("members", caption, rows, columns)


def _selection(focus: Focus) -> list[Block]:
    selectors = {row.config: row.selector for row in focus.ranked}
    first: dict[str, str] = {}
    for config in focus.found_in("selection_frequency"):
        first.setdefault(selectors[config], config)
    rows = focus.of(
        list(first.values()),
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
    caption = f"The features that were ever selected, for {listed(list(first.values()))}."
    return focus.listing("selected-features", caption, rows, columns)


def _preview(focus: Focus, rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.config in focus.tabled][: 2 * PREVIEWED] or rows[:PREVIEWED]


def failures(focus: Focus) -> Iterator[Block]:
    columns: Columns = {
        "Status": cell("status"),
        "Configs": cell("configs", lambda names: listed(names, 12)),
        "Reason": cell("reason"),
    }
    rows = verdict.unranked(focus.board)
    for row in rows:
        row.reason = without_library_text(row.reason)
    caption = (
        "The configs without a rank, by cause. One failed fold leaves a config without a score. "
        "An error's text can quote patients' values, so only the view failures has it."
    )
    yield from focus.listing("failures", caption, rows, columns)


def timings(focus: Focus) -> Iterator[Block]:
    sums = ", ".join(f"sum(seconds) FILTER (stage = '{s}') / configs AS {s}" for s in STAGES)
    rows = focus.board.rows(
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
    yield from focus.listing("timings", caption, rows, columns)
