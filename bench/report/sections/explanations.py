"""What the configs rely on. Only the rows that the suite lists are shown one by one."""

from collections import Counter
from collections.abc import Callable, Container, Iterator
from functools import partial

from bench.privacy import FEWEST_PATIENTS, without_library_text
from bench.report import standings, target, wording
from bench.report.context import BEST_FEW, MOST_CURVES, SectionContext, needs
from bench.report.document.blocks import Block, Paragraph
from bench.report.figures import attributions
from bench.report.rows import Columns, Row, among, cell, fetch, grouped, values
from bench.report.withheld import Withheld, quartiles

MOST_FEATURES = 12
MOST_CONDITIONS = 8
MOST_ROWS = 20
SWARM_STEPS = 40
METHODS = {  # The caption and the axis of each.
    "shap": ("Mean size of the SHAP values", "Mean |SHAP value|"),
    "lime": ("Mean size of the LIME weights", "Mean |LIME weight|"),
    "permutation": ("How much worse the {} gets when a feature is shuffled", "Loss in {}"),
    "ablation": (
        "How much worse the {} gets when the config is fitted without a feature",
        "Loss in {}",
    ),
}

# Counts in steps of the SHAP value and thirds of the feature's ranks, so that no dot is a patient.
_SWARM = f"""
WITH explained AS (
    SELECT feature, row_id, value AS effect FROM attributions WHERE {{config}} AND method = 'shap'
), thirds AS (
    SELECT feature, row_id, floor(1.5 * (
        rank() OVER ordered - 1 + count(*) OVER ordered
    ) / count(*) OVER (PARTITION BY feature))::INTEGER AS third,
    dense_rank() OVER ordered - 1 AS side, kind
    FROM feature_values
    WHERE {{data}} AND value IS NOT NULL
    WINDOW ordered AS (PARTITION BY feature ORDER BY value)
), stepped AS (
    SELECT
        feature, effect, CASE WHEN kind = 'binary' THEN 2 * side ELSE third END AS height,
        greatest(max(abs(effect)) OVER (), 1e-9) / {SWARM_STEPS} AS step
    FROM explained LEFT JOIN thirds USING (feature, row_id)
)
SELECT feature, round(effect / step) * step AS effect, height, count(*) AS patients
FROM stepped
GROUP BY ALL
ORDER BY ALL
"""


def explanations(context: SectionContext) -> Iterator[Block]:
    explained = context.board.rows("explanations", "config, method, status")
    if not explained:
        return
    for method in METHODS:
        done = [row.config for row in explained if (row.method, row.status) == (method, "complete")]
        configs = context.in_order(done)
        if method in ("shap", "lime"):
            configs = context.distinct(configs)
        if configs:
            yield from _importances(context, method, configs)
        if configs and method == "lime":
            yield from _by_class(context, configs[0])
    yield from _listed_rows(context)
    yield from _failures(context)


def _failures(context: SectionContext) -> list[Block]:
    failed = context.board.rows(
        "explanation_failures", "config, method, reason", then="ORDER BY ALL"
    )
    causes = Counter((row.config, row.method, without_library_text(row.reason)) for row in failed)
    rows = [Row(config=c, method=m, reason=r, folds=n) for (c, m, r), n in causes.items()]
    columns = {name.title(): cell(name) for name in ("config", "method", "folds", "reason")}
    caption = "Explanations that failed. The view explanation_failures has each error's text."
    return context.listing("explanation-failures", caption, rows, columns)


def _importances(context: SectionContext, method: str, configs: list[str]) -> Iterator[Block]:
    rows = context.of(
        configs,
        "importances",
        "feature, is_group, rank, importance AS estimate, ci_low, ci_high, direction, "
        "score_without",
        f"method = '{method}'",
        "ORDER BY is_group AND metric IS NOT NULL DESC, rank, feature",
    )
    if not rows:
        return
    metric = wording.metric_name(context.board.metric)
    what, axis = (phrase.format(metric) for phrase in METHODS[method])
    by_config = grouped(rows, "config")
    first, leading = next(iter(by_config)), rows[:MOST_FEATURES]
    features = values(leading, "feature")
    shown = list(by_config)[:MOST_CURVES]
    drawn = _labelled(context, [r for r in rows if r.config in shown and r.feature in features])
    is_of_one = method in ("shap", "lime") and not target.has(context.board, "calls")
    what += f" for {target.predicted(context.board)}" if is_of_one else ""
    caption = f"{what}, with 95% intervals."
    if method in ("shap", "lime") and context.board.data.weighted:
        caption += " The means are over the explained rows, without their weights."
    if method != "lime":
        yield from context.picture(method, caption, attributions.bars, drawn, axis, always=True)
    if method == "shap" and (is_of_one or target.has(context.board, "risks")):
        yield from _swarm(context, first, features)
    columns: Columns = {
        "Config": cell("config"),
        "Feature": lambda row: row.feature + " (group)" * row.is_group,
        "Importance (95% CI)": standings.estimate_cell,
    }
    if method == "ablation":
        columns = {**columns, "Score without": cell("score_without", wording.number)}
    if any(values(rows, "direction")):
        columns = {**columns, "Direction": cell("direction", wording.signed)}
        caption += " Direction is the correlation of a feature's value with its effect."
    yield from context.listing(method, caption, rows, columns, leading)


def _labelled(context: SectionContext, rows: list[Row]) -> list[Row]:
    labels = context.board.labels
    return [Row(**vars(row) | {"feature": labels.get(row.feature, row.feature)}) for row in rows]


def _swarm(context: SectionContext, config: str, features: list[str]) -> list[Block]:
    board, chosen = context.board, among("feature", features)
    query = _SWARM.format(
        config=f"{board.condition} AND {among('config', [config])} AND {chosen}",
        data=f"{board.data_condition} AND {chosen}",
    )
    rows = sorted(fetch(board.connection, query), key=lambda row: features.index(row.feature))
    caption = (
        f"SHAP values of {config} on test rows. Values are rounded and features are cut into "
        "thirds, so that no patient can be read from it."
    )
    return context.picture(
        "shap-beeswarm", caption, attributions.beeswarm, _labelled(context, rows), always=True
    )


@needs("calls")
def _by_class(context: SectionContext, config: str) -> list[Block]:
    positive = context.board.data.positive
    rows = context.of(
        [config],
        "class_importances",
        "actual, feature, mean_value",
        f"method = 'lime' AND n_rows >= {FEWEST_PATIENTS} AND "
        + ("actual = class" if positive is None else "actual IS NOT NULL"),
        "ORDER BY round(abs(mean_value), 12) DESC, feature, actual",
    )
    features = list(grouped(rows, "feature"))[:MOST_FEATURES]
    by_class = grouped([row for row in rows if row.feature in features], "actual")
    drawn = [
        Row(name=row.feature, panel=f"Actual: {actual}", value=row.mean_value)
        for actual in sorted(grouped(rows, "actual"))[:BEST_FEW]
        for row in sorted(by_class.get(actual, []), key=lambda row: features.index(row.feature))
    ]
    towards = "that class" if positive is None else positive
    caption = f"LIME weights of {config}, averaged over the test rows of each class. "
    caption += f"Positive is towards {towards}."
    return context.picture(
        "lime-by-class", caption, attributions.bar_panels, drawn, True, always=True
    )


def _listed_rows(context: SectionContext) -> Iterator[Block]:
    board = context.board
    row_ids = values(board.rows("listed_rows", "row_id", then="ORDER BY row_id"), "row_id")
    if not row_ids:
        return
    name = partial(_condition, Withheld.of(board, binary_too=True), quartiles(board))
    if len(row_ids) > MOST_ROWS:
        yield Paragraph(f"The first {MOST_ROWS} of the {len(row_ids):,} listed rows are shown.")
    for row_id in row_ids[:MOST_ROWS]:
        for method in ("lime", "shap"):
            where = f"method = '{method}' AND row_id = {row_id}"
            if configs := context.found_in("attributions", where)[:1]:
                yield from _one_row(context, configs[0], method, row_id, name)
                break


def _condition(withheld: Withheld, with_quartiles: Container[str], row: Row) -> str:
    """Return LIME's condition, or the feature alone if its level or quartiles may not be shown."""
    feature, condition = str(row.feature), str(row.condition or row.feature)
    if feature in withheld.levels:
        level = condition.removeprefix(f"{feature} = ")
        hidden = level != condition and withheld.hides(feature, level)
    else:
        hidden = feature not in with_quartiles or withheld.hides(feature)
    return feature if hidden else condition


def _one_row(
    context: SectionContext, config: str, method: str, row_id: int, name: Callable[[Row], str]
) -> list[Block]:
    has_calls = target.has(context.board, "calls")
    given, key = ("class_probabilities", ", class") if has_calls else ("predictions", "")
    output = "predicted_value" if target.has(context.board, "values") else "probability"
    rows = context.of(
        [config],
        f"attributions JOIN {given} "
        f"USING (run_id, dataset, validation, config, repeat, row_id{key})",
        f"feature, condition, value, r2, class, actual, {output} AS given, repeat",
        f"method = '{method}' AND row_id = {row_id}",
        "QUALIFY dense_rank() OVER (ORDER BY repeat, given DESC, class) = 1 "
        f"ORDER BY abs(value) DESC, feature LIMIT {MOST_CONDITIONS}",
    )
    row, axis = rows[0], "LIME weight" if method == "lime" else "SHAP value"
    caption = f"{axis}s of {config} for row {row_id}. "
    if has_calls:
        caption += f"Its class is {row.actual}, and the predicted probability of "
        caption += f"{getattr(row, 'class')} is {wording.number(row.given)}."
    else:
        caption += f"For it, {target.predicted(context.board)} is {wording.measure(row.given)}."
    if row.r2 is not None:
        caption += f" The local fit has R² {wording.number(row.r2, 2)}."
    drawn = [Row(name=name(each), panel=axis, value=each.value) for each in rows]
    return context.picture(
        f"{method}-row-{row_id}", caption, attributions.bar_panels, drawn, always=True
    )
