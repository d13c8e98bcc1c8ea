"""The main figures of performance, each with one panel for each validation design."""

from collections.abc import Callable, Iterator, Sequence

from bench.privacy import MIN_FOR_QUARTILES, MIN_PATIENTS
from bench.report import wording
from bench.report.context import BEST_FEW, SectionContext
from bench.report.document.blocks import Block
from bench.report.document.text import listed
from bench.report.figures import curves, follow_up, residuals
from bench.report.naming import numbers
from bench.report.naming.grammar import opening, spelled
from bench.report.rows import Row, Rows, grouped, values, with_columns
from bench.results.board import StoredBoard
from bench.results.clinical import read_existing_scores
from bench.results.cohorts import read_tested_size
from bench.results.curves import (
    read_auc_over_time,
    read_incidence,
    read_net_benefit_gains,
    read_net_benefits,
    read_residual_shares,
    read_risk_counts,
    read_roc,
    read_value_bins,
)

Contexts = Sequence[SectionContext]
MAX_CLASSES = 6


def in_panels(contexts: Contexts, rows_of: Callable[[SectionContext], Rows]) -> list[Row]:
    """Join the rows that `rows_of` gives for each context, with its title in the column `panel`."""
    return [with_columns(row, panel=each.title) for each in contexts for row in rows_of(each)]


def _named(contexts: Contexts, rows: Rows) -> list[Row]:
    """Give the configs of some rows the names for a legend."""
    return [with_columns(row, config=contexts[0].models.heading(row.config)) for row in rows]


def _band(rows: Rows) -> str:
    """Return a caption's sentence on the band, which only the first of several curves has."""
    is_alone = len(grouped(rows, "config")) == 1
    return f"Shading shows the 95% CI{'' if is_alone else ' of the first curve in the legend'}."


def averaged(contexts: Contexts) -> str:
    """Return the words for a caption that say which curves are means over folds."""
    several = [c for c in contexts if c.board.design.has_several_parts]
    if not several:
        return ""
    parts = {"bootstrap": "bootstrap samples", "sites": "sites", "holdout": "splits"}
    over = dict.fromkeys(parts.get(each.board.design.kind, "folds") for each in several)
    side = f" in the {'left' if several[0] is contexts[0] else 'right'} panel"
    return f", averaged over {' or '.join(over)}{side if len(several) < len(contexts) else ''}"


def _curves(
    context: SectionContext, read: Callable[[StoredBoard, list[str], list[str]], Rows]
) -> list[Row]:
    """Read a curve for each of the best configs, or for each class if there are three or more."""
    board = context.board
    if board.data.predicts_risk:
        return _named([context], read(board, context.curves, []))
    rows = read(board, context.subject, board.data.classes[:MAX_CLASSES])
    return [with_columns(row, config=context.names.stratum(row.class_)) for row in rows]


def _of_what(context: SectionContext) -> str:
    board = context.board
    if board.data.predicts_risk:
        return f" for {context.names.outcome}{context.names.within}"
    which = "each class" if len(board.data.classes) <= MAX_CLASSES else "the first classes"
    return f" of {_model(context)}, for {which} against the rest"


def _model(context: SectionContext) -> str:
    return listed([context.models(config) for config in context.subject])


def roc(contexts: Contexts) -> list[Block]:
    rows = in_panels(contexts, lambda context: _curves(context, read_roc))
    means = averaged(contexts).removeprefix(", ")
    caption = f"Receiver operating characteristic curves{_of_what(contexts[0])}."
    caption += f" Curves are {means}." if means else ""
    return contexts[0].picture("roc", caption, curves.roc, rows, always=True)


def auc_over_time(contexts: Contexts) -> list[Block]:
    rows = in_panels(contexts, lambda c: read_auc_over_time(c.board, c.curves))
    rows = _named(contexts, rows)
    caption = f"AUC of the risk by each time, for the event by then. {_band(rows)}"
    axis = _time_axis(contexts[0])
    return contexts[0].picture("auc-over-time", caption, follow_up.auc_over_time, rows, axis)


def calibration(contexts: Contexts) -> list[Block]:
    rows = in_panels(contexts, _risk_counts)
    person = contexts[0].board.person
    caption = (
        f"Smoothed calibration curves{_of_what(contexts[0])}. {_band(rows)} The dotted line "
        f"marks perfect calibration. Histograms of predicted risk omit {_small_bins(person)}."
    )
    return contexts[0].picture("calibration", caption, curves.calibration, rows, person)


def _small_bins(person: str) -> str:
    return f"bins of fewer than {MIN_PATIENTS} {person}s"


def _risk_counts(context: SectionContext) -> list[Row]:
    patients = read_tested_size(context.board).patients
    if patients < MIN_FOR_QUARTILES:
        return []
    return [with_columns(row, patients=patients) for row in _curves(context, read_risk_counts)]


def net_benefits(contexts: Contexts) -> tuple[list[Row], list[Row]]:
    """Return the points of the decision curves, and the models' gains over an existing score.

    That is the suite's first existing risk score. Without one, there are no gains.
    """
    first = contexts[0]
    ranked = values(first.ranked, "config")
    score = [config for config in read_existing_scores(first.board) if config in ranked][:1]
    models = [config for config in first.curves if config not in score][: BEST_FEW - len(score)]
    rows = in_panels(contexts, lambda c: read_net_benefits(c.board, models + score))
    if not score:
        return rows, []
    return rows, in_panels(contexts, lambda c: read_net_benefit_gains(c.board, models, score[0]))


def decision_curves(contexts: Contexts, rows: Rows, gains: Rows) -> list[Block]:
    caption = f"Decision curves{_of_what(contexts[0])}. {_band(rows)}"
    if gains:
        caption += f" Below is the gain in net benefit over {contexts[0].models(gains[0].score)}."
    rows, gains = _named(contexts, rows), _named(contexts, gains)
    whole = bool(contexts[0].board.run.thresholds)
    return contexts[0].picture("decision-curves", caption, curves.decision, rows, gains, whole)


def incidence(contexts: Contexts) -> list[Block]:
    rows = in_panels(contexts, lambda c: read_incidence(c.board, c.subject))
    starts = grouped([row for row in rows if row.time == 0], "panel")
    sizes = {panel: sum(values(part, "at_risk")) for panel, part in starts.items()}
    if not (rows := [row for row in rows if sizes[row.panel] >= MIN_FOR_QUARTILES]):
        return []
    first, data = contexts[0], contexts[0].board.data
    parts = grouped(rows, "panel").values()
    limits = ([numbers.percent(cut, 1) for cut in part[0].cuts] for part in parts)
    cuts = list(dict.fromkeys(" and ".join(each) for each in limits))
    at = f"{cuts[0]} in the left panel, and {cuts[1]} in the right" if cuts[1:] else cuts[0]
    caption = (
        f"Cumulative incidence of {first.names.outcome} by risk group. Curves are "
        f"{wording.risk_estimator(data)} estimates, and shading shows the 95% CI for the "
        f"{rows[0].risk_group}-risk group. Groups are divided at predicted risks of {at}."
    )
    legend = {
        name: f"{opening(wording.risk_group(name))} risk" for name in grouped(rows, "risk_group")
    }
    rows = [with_columns(row, risk_group=legend[row.risk_group]) for row in rows]
    repeated = any(each.board.design.repeats > 1 for each in contexts)
    if repeated:
        caption += " Numbers are rounded means over repeats."
    return first.picture("incidence", caption, follow_up.incidence, rows, _time_axis(first))


def _time_axis(context: SectionContext) -> str:
    unit = context.names.time_unit
    return f"Follow-up, {unit}s" if unit else "Follow-up time"


def observed_values(contexts: Contexts) -> Iterator[Block]:
    """Yield observed against predicted values, and the residuals, of the config shown in detail."""
    first = contexts[0]
    rows = in_panels(contexts, lambda c: read_value_bins(c.board, c.subject))
    if not rows:
        return
    rows, outcome = _named(contexts, rows), first.names.outcome.removeprefix("the ")
    name = ", ".join(filter(None, [outcome, first.names.unit(first.board.data.target)]))
    count = max(map(len, grouped(rows, "panel").values()))
    groups = f"in {spelled(count, 'group')} of increasing predicted value"
    marks = "means (points) with 95% CIs (lines), and interquartile ranges (shaded bars)"
    caption = (
        f"Observed against predicted {outcome} for {_model(first)}. Observed values are shown "
        f"{groups}, as {marks}. The dotted line marks perfect calibration."
    )
    yield from first.picture("observed", caption, residuals.observed, rows, name, always=True)
    width = float(f"{max(row.residual_q3 - row.residual_q1 for row in rows) / 4:.1g}") or 1.0
    shares = in_panels(contexts, lambda c: read_residual_shares(c.board, c.subject, width))
    caption = (
        f"Residuals (observed minus predicted {name}) of {_model(first)}. The upper panel shows "
        f"them {groups}, as {marks}. The lower panel shows their distribution; it omits "
        f"{_small_bins(first.board.person)}, and hence the most extreme residuals."
    )
    yield from first.picture("residuals", caption, residuals.residuals, rows, shares, width, name)
