"""The main figures of performance. Each has a panel for each of the boards that it is given."""

from collections.abc import Callable, Iterator, Sequence

from bench.privacy import FEWEST_FOR_QUARTILES, FEWEST_PATIENTS, PATIENTS
from bench.report import target, wording
from bench.report.context import BEST_FEW, SectionContext
from bench.report.document.blocks import Block
from bench.report.document.text import listed
from bench.report.figures import curves, follow_up, residuals
from bench.report.rows import Row, Rows, among, fetch, grouped, values

Contexts = Sequence[SectionContext]
MOST_CLASSES = 6
LIMITS = "ci_low, ci_high"


def main_figures(contexts: Contexts) -> Iterator[Block]:
    """Yield the short report's figures, of one data set's boards."""
    if target.has(contexts[0].board, "classes"):
        yield from roc(contexts)
        yield from calibration(contexts)
    if target.has(contexts[0].board, "risks"):
        yield from decision_curves(contexts, *net_benefits(contexts))
    if target.has(contexts[0].board, "follow_up"):
        yield from incidence(contexts)
    if target.has(contexts[0].board, "values"):
        yield from observed_values(contexts)


def in_panels(contexts: Contexts, rows_of: Callable[[SectionContext], Rows]) -> list[Row]:
    return [Row(**vars(row), panel=each.title) for each in contexts for row in rows_of(each)]


def unordered(macro: str, more: str = "") -> str:
    """Return a view's rows from its macro, as its ORDER BY would have every config computed."""
    return f"_keys k, LATERAL (FROM {macro}(k.run_id, k.config_id{more}))"


def averaged(contexts: Contexts) -> str:
    several = [c for c in contexts if c.board.design.folds * c.board.design.repeats > 1]
    if not several:
        return ""
    where = f" {several[0].board.setting}" if len(several) < len(contexts) else ""
    return f", averaged over folds{where}"


def _curves(context: SectionContext, view: str, x: str, y: str) -> list[Row]:
    """Return the best few configs' curves, or of three or more classes, the best's for each."""
    if target.has(context.board, "risks"):
        return context.curve(context.curves, view, x, y)
    shown = among("class", context.board.data.classes[:MOST_CLASSES])
    rows = context.of(context.subject, view, f"class, {x}, {y}", shown, "ORDER BY 2, 3")
    name = target.name(context.board)
    return [Row(**vars(row) | {"config": f"{name} = {vars(row)['class']}"}) for row in rows]


def _of_what(context: SectionContext) -> str:
    board = context.board
    if target.has(board, "risks"):
        return f" for the event{horizon}" if (horizon := target.by_horizon(board)) else ""
    which = "each class" if len(board.data.classes) <= MOST_CLASSES else "the first classes"
    return f" of {listed(context.subject)}, for {which} against the rest"


def roc(contexts: Contexts) -> list[Block]:
    has_one = target.has(contexts[0].board, "risks")
    view = unordered("_roc", ", NULL::INTEGER") if has_one else "class_roc_curves"
    rows = in_panels(contexts, lambda c: _curves(c, view, "false_positive_rate", "sensitivity"))
    caption = f"ROC curves{_of_what(contexts[0])}{averaged(contexts)}."
    return contexts[0].picture("roc", caption, curves.roc, rows, always=True)


def auc_over_time(contexts: Contexts) -> list[Block]:
    names, known = f"time, estimate, {LIMITS}", "estimate IS NOT NULL"
    rows = in_panels(
        contexts, lambda c: c.of(c.curves, "auc_over_time", names, known, "ORDER BY time")
    )
    caption = "AUC of the risk by each time, for the event by then, with pointwise 95% bands."
    axis = _time_axis(contexts[0])
    return contexts[0].picture("auc-over-time", caption, follow_up.auc_over_time, rows, axis)


def calibration(contexts: Contexts) -> list[Block]:
    rows = in_panels(contexts, _risk_counts)
    board = contexts[0].board
    caption = (
        f"Observed against predicted risk{_of_what(contexts[0])}, smoothed"
        f"{' under censoring weights' * target.has(board, 'follow_up')}, with 95% bands. Below "
        f"are the predicted risks. Bars and ends of under {FEWEST_PATIENTS} patients are left out."
    )
    return contexts[0].picture("calibration", caption, curves.calibration, rows)


def _risk_counts(context: SectionContext) -> list[Row]:
    rows = _curves(context, "_risk_counts", "risk", "positive, tests, weight, squares")
    tested = "splits JOIN cohort USING (run_id, dataset, row_id)"
    patients = context.board.rows(tested, f"{PATIENTS} AS n")[0].n
    for row in rows:
        row.patients = patients
    return [row for row in rows if row.weight is not None and patients >= FEWEST_FOR_QUARTILES]


def net_benefits(contexts: Contexts) -> tuple[list[Row], list[Row]]:
    """Return the decision curves, with the first existing score's, and the gains over that."""
    first = contexts[0]
    marked = f"SELECT config FROM _configs WHERE run_id = {first.board.run_id} AND is_score"
    query = f"{marked} AND {among('config', values(first.ranked, 'config'))} ORDER BY config_id"
    score = values(fetch(first.board.connection, query), "config")[:1]
    models = [config for config in first.curves if config not in score][: BEST_FEW - len(score)]
    names = f"net_benefit, treat_all, {LIMITS}"
    rows = in_panels(
        contexts, lambda c: c.curve(models + score, "decision_curves", "cutoff", names)
    )
    gains = in_panels(
        contexts if score else [],
        lambda c: c.curve(models, "net_benefit_gains", "cutoff", f"score, gain, {LIMITS}"),
    )
    return rows, [row for row in gains if row.score in score]


def decision_curves(contexts: Contexts, rows: Rows, gains: Rows) -> list[Block]:
    caption = (
        f"Decision curves{_of_what(contexts[0])}, with 95% bands. A model is of use "
        "where it is above treating all and none."
    )
    caption += f" Below is the gain over {gains[0].score}." if gains else ""
    whole = bool(contexts[0].board.run.thresholds)
    return contexts[0].picture("decision-curves", caption, curves.decision, rows, gains, whole)


def incidence(contexts: Contexts) -> list[Block]:
    names = f"risk_group, time, at_risk, observed, {LIMITS}, cuts"
    order = "ORDER BY list_position(['high', 'middle', 'low'], risk_group), time"
    rows = in_panels(contexts, lambda c: c.of(c.subject, "incidence_curves", names, then=order))
    starts = grouped([row for row in rows if row.time == 0], "panel")
    sizes = {panel: sum(values(part, "at_risk")) for panel, part in starts.items()}
    if not (rows := [row for row in rows if sizes[row.panel] >= FEWEST_FOR_QUARTILES]):
        return []
    first = contexts[0]
    cuts = {"{:g} and {:g}".format(*part[0].cuts): 0 for part in grouped(rows, "panel").values()}
    caption = (
        f"Cumulative incidence ({target.estimator(first.board)}) by the risk group of "
        f"{listed(first.subject)}, with 95% bands. Predicted risks{target.by_horizon(first.board)} "
        f"are cut at {', and on the right at '.join(cuts)}."
    )
    repeated = any(each.board.design.repeats > 1 for each in contexts)
    caption += " Numbers are rounded means over repeats." * repeated
    return first.picture("incidence", caption, follow_up.incidence, rows, _time_axis(first))


def _time_axis(context: SectionContext) -> str:
    data = context.board.data
    name = data.follow_up_label or data.follow_up_column or ""
    return wording.capital(name) if " " in name or "time" in name.lower() else f"Time ({name})"


def observed_values(contexts: Contexts) -> Iterator[Block]:
    """Yield observed against predicted values, and the residuals, of the config shown in detail."""
    first, enough = contexts[0], f"distinct_patients >= {FEWEST_FOR_QUARTILES}"
    rows = in_panels(
        contexts,
        lambda c: c.of(c.subject, "value_bins", "* EXCLUDE (config)", enough, "ORDER BY bin"),
    )
    if not rows:
        return
    name = target.name(first.board)
    groups = "in groups of similar prediction: means with 95% intervals, and quartiles."
    caption = f"Observed against predicted {name}, {groups}"
    yield from first.picture("observed", caption, residuals.observed, rows, name, always=True)
    width = float(f"{max(row.residual_q3 - row.residual_q1 for row in rows) / 4:.1g}") or 1.0
    shares = in_panels(contexts, lambda context: _residual_shares(context, width))
    caption = (
        f"Residuals (observed less predicted) {groups} Below is their distribution, without bars "
        f"of under {FEWEST_PATIENTS} patients."
    )
    yield from first.picture("residuals", caption, residuals.residuals, rows, shares, width, name)


def _residual_shares(context: SectionContext, width: float) -> list[Row]:
    mass = "sum(coalesce(predictions.weight, 1))"
    return context.of(
        context.subject,
        "predictions JOIN cohort USING (run_id, dataset, row_id, actual_value)",
        f"round((actual_value - predicted_value) / {width}) * {width} AS residual, "
        f"{mass} / sum({mass}) OVER () AS share",
        then=f"GROUP BY config, residual QUALIFY {PATIENTS} >= {FEWEST_PATIENTS} ORDER BY residual",
    )
