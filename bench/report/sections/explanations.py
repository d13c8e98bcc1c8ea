"""The section on feature importances. Only rows that the suite lists are shown singly."""

from collections import Counter
from collections.abc import Callable, Container, Iterator
from functools import partial

from bench.privacy import without_library_text
from bench.report import ranking, wording
from bench.report.context import BEST_FEW, MAX_CURVES, SectionContext
from bench.report.document.blocks import Block, Paragraph
from bench.report.figures import attributions
from bench.report.rows import Columns, Row, Rows, cell, grouped, values, with_columns
from bench.results.explanations import (
    Attribution,
    read_attributions,
    read_configs_explaining,
    read_explanation_failures,
    read_explanations,
    read_importances,
    read_importances_by_outcome,
    read_listed_rows,
    read_row_prediction,
    read_row_probabilities,
    read_swarm,
)
from bench.results.withheld import Withheld, read_quartiles, read_withheld

MAX_FEATURES = 12
MAX_CONDITIONS = 8
MAX_ROWS = 20
METHODS = {  # The caption and the axis of each.
    "shap": ("Mean size of the SHAP values", "Mean |SHAP value|"),
    "lime": ("Mean size of the LIME weights", "Mean |LIME weight|"),
    "permutation": ("How much worse the {} gets when a predictor is shuffled", "Loss in {}"),
    "ablation": (
        "How much worse the {} gets when the model is fitted without a predictor",
        "Loss in {}",
    ),
}


def explanations(context: SectionContext) -> Iterator[Block]:
    explained = read_explanations(context.board)
    if not explained:
        return
    for method in METHODS:
        done = [row.config for row in explained if (row.method, row.status) == (method, "complete")]
        configs = context.in_order(done)
        if method in ("shap", "lime"):
            configs = context.distinct(configs)
        if configs:
            yield from _importances(context, method, configs)
        if configs and method == "lime" and context.board.data.predicts_classes:
            yield from _by_class(context, configs[0])
    yield from _listed_rows(context)
    yield from _failures(context)


def _failures(context: SectionContext) -> list[Block]:
    failed = sorted(
        read_explanation_failures(context.board), key=lambda f: (f.config, f.method, f.reason)
    )
    causes = Counter((row.config, row.method, without_library_text(row.reason)) for row in failed)
    rows = [Row(config=c, method=m, reason=r, folds=n) for (c, m, r), n in causes.items()]
    columns = {name.title(): cell(name) for name in ("config", "method", "folds", "reason")}
    caption = "Explanations that failed. The view explanation_failures has each error's text."
    return context.listing("explanation-failures", caption, rows, columns)


def _importances(context: SectionContext, method: str, configs: list[str]) -> Iterator[Block]:
    rows = [
        Row(
            config=row.config,
            feature=row.feature,
            is_group=row.is_group,
            rank=row.rank,
            estimate=row.importance,
            ci_low=row.ci_low,
            ci_high=row.ci_high,
            direction=row.direction,
            score_without=row.score_without,
        )
        for row in read_importances(context.board, configs, method)
    ]
    if not rows:
        return
    metric = wording.fold_metric_name(context.board.metric)
    what, axis = (phrase.format(metric) for phrase in METHODS[method])
    by_config = grouped(rows, "config")
    first, leading = next(iter(by_config)), rows[:MAX_FEATURES]
    features = values(leading, "feature")
    shown = list(by_config)[:MAX_CURVES]
    drawn = _labelled(context, [r for r in rows if r.config in shown and r.feature in features])
    drawn = [
        with_columns(r, config=context.models.heading(r.config, threshold=True)) for r in drawn
    ]
    is_of_one = method in ("shap", "lime") and not context.board.data.predicts_classes
    what += f" for {context.names.predicted}" if is_of_one else ""
    caption = f"{what}, with 95% confidence intervals."
    if method in ("shap", "lime") and context.board.data.weighted:
        caption += " The means are over the explained rows, without their weights."
    if method != "lime":
        yield from context.picture(method, caption, attributions.bars, drawn, axis, always=True)
    if method == "shap" and (is_of_one or context.board.data.predicts_risk):
        yield from _swarm(context, first, features)
    columns: Columns = {
        "Config": cell("config"),
        "Feature": lambda row: f"{row.feature} (group)" if row.is_group else row.feature,
        "Importance (95% CI)": ranking.estimate_cell,
    }
    if method == "ablation":
        columns = {**columns, "Score without": cell("score_without", wording.number)}
    if any(values(rows, "direction")):
        columns = {**columns, "Direction": cell("direction", wording.signed)}
        caption += " Direction is the correlation of a feature's value with its effect."
    yield from context.listing(method, caption, rows, columns, leading)


def _labelled(context: SectionContext, rows: Rows) -> list[Row]:
    return [with_columns(row, feature=context.names.heading(row.feature)) for row in rows]


def _swarm(context: SectionContext, config: str, features: list[str]) -> list[Block]:
    rows = read_swarm(context.board, config, features)
    caption = (
        f"SHAP values of {config} on test rows. Values are rounded and features are cut into "
        f"thirds, so that no {context.board.person} can be read from it."
    )
    return context.picture(
        "shap-beeswarm", caption, attributions.beeswarm, _labelled(context, rows), always=True
    )


def _by_class(context: SectionContext, config: str) -> list[Block]:
    positive = context.board.data.positive
    rows = read_importances_by_outcome(context.board, config, "lime")
    features = list(grouped(rows, "feature"))[:MAX_FEATURES]
    by_class = grouped([row for row in rows if row.feature in features], "actual")
    drawn = [
        Row(name=row.feature, panel=f"Actual: {actual}", value=row.mean_value)
        for actual in sorted(grouped(rows, "actual"))[:BEST_FEW]
        for row in sorted(by_class.get(actual, []), key=lambda row: features.index(row.feature))
    ]
    towards = "that class" if positive is None else positive
    caption = f"LIME weights of {config}, averaged over the test rows of each class. "
    caption += f"A positive weight favours {towards}."
    return context.picture(
        "lime-by-class", caption, attributions.bar_panels, drawn, True, always=True
    )


def _listed_rows(context: SectionContext) -> Iterator[Block]:
    board = context.board
    row_ids = read_listed_rows(board)
    if not row_ids:
        return
    withheld = read_withheld(board, binary_too=True)
    name = partial(_condition, withheld, read_quartiles(board, external_too=True))
    if len(row_ids) > MAX_ROWS:
        yield Paragraph(f"The first {MAX_ROWS} of the {len(row_ids):,} listed rows are shown.")
    for row_id in row_ids[:MAX_ROWS]:
        for method in ("lime", "shap"):
            if configs := context.in_order(read_configs_explaining(board, method, row_id)):
                yield from _one_row(context, configs[0], method, row_id, name)
                break


def _condition(withheld: Withheld, with_quartiles: Container[str], row: Attribution) -> str:
    """Return LIME's condition, or the feature alone if its level or quartiles may not be shown."""
    feature, condition = row.feature, row.condition or row.feature
    if feature in withheld.levels:
        level = condition.removeprefix(f"{feature} = ")
        hidden = level != condition and withheld.hides(feature, level)
    else:
        hidden = feature not in with_quartiles or withheld.hides(feature)
    return feature if hidden else condition


def _one_row(
    context: SectionContext,
    config: str,
    method: str,
    row_id: int,
    name: Callable[[Attribution], str],
) -> list[Block]:
    board, axis = context.board, "LIME weight" if method == "lime" else "SHAP value"
    rows = read_attributions(board, config, method, row_id)
    prediction = read_row_prediction(board, rows[0])
    caption = f"{axis}s of {config} for row {row_id}. "
    if board.data.predicts_classes:
        probabilities = read_row_probabilities(board, rows[0])
        explained = grouped(rows, "class_")
        label = max(sorted(explained), key=probabilities.__getitem__)
        rows = explained[label]
        caption += f"Its class is {prediction.actual}, and the predicted probability of "
        caption += f"{label} is {wording.number(probabilities[label])}."
    else:
        value = wording.measure(prediction.value)
        caption += f"For it, {wording.predicted(board.data)} is {value}."
    if rows[0].r2 is not None:
        caption += f" The local fit has R² {wording.number(rows[0].r2, 2)}."
    drawn = [Row(name=name(each), panel=axis, value=each.value) for each in rows[:MAX_CONDITIONS]]
    return context.picture(
        f"{method}-row-{row_id}", caption, attributions.bar_panels, drawn, always=True
    )
