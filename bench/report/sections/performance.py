"""The main figures of performance, each with one panel for each validation design."""

from collections.abc import Callable, Iterator, Sequence

from bench.privacy import MIN_FOR_QUARTILES, MIN_PATIENTS
from bench.report import wording
from bench.report.context import BEST_FEW, SectionContext
from bench.report.document.blocks import Block
from bench.report.document.text import listed
from bench.report.figures import curves, follow_up, residuals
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


def main_figures(contexts: Contexts) -> Iterator[Block]:
    """Yield the short report's figures of performance, as suit the kind of outcome."""
    if not contexts[0].board.data.predicts_values:
        yield from roc(contexts)
        yield from calibration(contexts)
    if contexts[0].board.data.predicts_risk:
        yield from decision_curves(contexts, *net_benefits(contexts))
    if contexts[0].board.data.has_horizon:
        yield from incidence(contexts)
    if contexts[0].board.data.predicts_values:
        yield from observed_values(contexts)


def in_panels(contexts: Contexts, rows_of: Callable[[SectionContext], Rows]) -> list[Row]:
    """Join the rows that `rows_of` gives for each context, with its title in the column `panel`."""
    return [with_columns(row, panel=each.title) for each in contexts for row in rows_of(each)]


def averaged(contexts: Contexts) -> str:
    """Return the words for a caption that say which curves are means over folds."""
    several = [c for c in contexts if c.board.design.has_several_parts]
    if not several:
        return ""
    where = f" {several[0].board.design.setting}" if len(several) < len(contexts) else ""
    return f", averaged over folds{where}"


def _curves(
    context: SectionContext, read: Callable[[StoredBoard, list[str], list[str]], Rows]
) -> list[Row]:
    """Read a curve for each of the best configs, or for each class if there are three or more."""
    board = context.board
    if board.data.predicts_risk:
        return [with_columns(row) for row in read(board, context.curves, [])]
    rows = read(board, context.subject, board.data.classes[:MAX_CLASSES])
    return [with_columns(row, config=f"{board.data.target_name} = {row.class_}") for row in rows]


def _of_what(context: SectionContext) -> str:
    board = context.board
    if board.data.predicts_risk:
        return f" for the event{horizon}" if (horizon := wording.by_horizon(board.data)) else ""
    which = "each class" if len(board.data.classes) <= MAX_CLASSES else "the first classes"
    return f" of {listed(context.subject)}, for {which} against the rest"


def roc(contexts: Contexts) -> list[Block]:
    rows = in_panels(contexts, lambda context: _curves(context, read_roc))
    caption = f"ROC curves{_of_what(contexts[0])}{averaged(contexts)}."
    return contexts[0].picture("roc", caption, curves.roc, rows, always=True)


def auc_over_time(contexts: Contexts) -> list[Block]:
    rows = in_panels(contexts, lambda c: read_auc_over_time(c.board, c.curves))
    caption = (
        "AUC of the risk by each time, for the event by then, with pointwise 95% confidence bands."
    )
    axis = _time_axis(contexts[0])
    return contexts[0].picture("auc-over-time", caption, follow_up.auc_over_time, rows, axis)


def calibration(contexts: Contexts) -> list[Block]:
    rows = in_panels(contexts, _risk_counts)
    has_horizon = contexts[0].board.data.has_horizon
    weights = " under inverse probability of censoring weights" if has_horizon else ""
    person = contexts[0].board.person
    caption = (
        f"Observed against predicted risk{_of_what(contexts[0])}, smoothed"
        f"{weights}, with 95% confidence bands. Below "
        f"are the predicted risks. Bars and ends of under {MIN_PATIENTS} {person}s are left out."
    )
    return contexts[0].picture("calibration", caption, curves.calibration, rows, person)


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
    caption = (
        f"Decision curves{_of_what(contexts[0])}, with 95% confidence bands. A model is useful "
        "where it beats treating all and none."
    )
    caption += f" Below is the gain over {gains[0].score}." if gains else ""
    whole = bool(contexts[0].board.run.thresholds)
    return contexts[0].picture("decision-curves", caption, curves.decision, rows, gains, whole)


def incidence(contexts: Contexts) -> list[Block]:
    rows = in_panels(contexts, lambda c: read_incidence(c.board, c.subject))
    starts = grouped([row for row in rows if row.time == 0], "panel")
    sizes = {panel: sum(values(part, "at_risk")) for panel, part in starts.items()}
    if not (rows := [row for row in rows if sizes[row.panel] >= MIN_FOR_QUARTILES]):
        return []
    first, data = contexts[0], contexts[0].board.data
    cuts = {"{:g} and {:g}".format(*part[0].cuts): 0 for part in grouped(rows, "panel").values()}
    caption = (
        f"Cumulative incidence ({wording.risk_estimator(data)}) by the risk group of "
        f"{listed(first.subject)}, with 95% confidence bands. "
        f"Predicted risks{wording.by_horizon(data)} are cut at "
        f"{', and on the right at '.join(cuts)}."
    )
    repeated = any(each.board.design.repeats > 1 for each in contexts)
    if repeated:
        caption += " Numbers are rounded means over repeats."
    return first.picture("incidence", caption, follow_up.incidence, rows, _time_axis(first))


def _time_axis(context: SectionContext) -> str:
    name = context.board.data.follow_up_name
    return wording.capital(name) if " " in name or "time" in name.lower() else f"Time ({name})"


def observed_values(contexts: Contexts) -> Iterator[Block]:
    """Yield observed against predicted values, and the residuals, of the config shown in detail."""
    first = contexts[0]
    rows = in_panels(contexts, lambda c: read_value_bins(c.board, c.subject))
    if not rows:
        return
    name = first.board.data.target_name
    groups = "in groups of similar prediction: means with 95% confidence intervals, and quartiles."
    caption = f"Observed against predicted {name}, {groups}"
    yield from first.picture("observed", caption, residuals.observed, rows, name, always=True)
    width = float(f"{max(row.residual_q3 - row.residual_q1 for row in rows) / 4:.1g}") or 1.0
    shares = in_panels(contexts, lambda c: read_residual_shares(c.board, c.subject, width))
    caption = (
        f"Residuals (observed minus predicted) {groups} Below is their distribution, without bars "
        f"of under {MIN_PATIENTS} {first.board.person}s."
    )
    yield from first.picture("residuals", caption, residuals.residuals, rows, shares, width, name)
