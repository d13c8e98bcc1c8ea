"""The sections on discrimination, calibration, net benefit and follow-up."""

from collections.abc import Iterator
from dataclasses import replace

from bench.privacy import MIN_FOR_QUARTILES, MIN_PATIENTS
from bench.report import wording
from bench.report.context import SectionContext
from bench.report.document.blocks import Block
from bench.report.document.text import listed
from bench.report.figures import curves, distributions, grids
from bench.report.figures.curves import RISK_BINS
from bench.report.ranking import limits_cell
from bench.report.rows import (
    Columns,
    cell,
    grouped,
    values,
    with_columns,
    without_columns,
)
from bench.report.sections import performance, prediction_intervals, recalibration
from bench.results.clinical import (
    RiskGroup,
    read_calibration_fits,
    read_confusion,
    read_predictive_values,
    read_risk_groups,
)
from bench.results.curves import read_precision_recall, read_risk_shares, read_threshold_sweep
from bench.results.data import FollowUp, read_follow_up
from bench.results.fits import read_threshold_ranges, read_thresholds


def discrimination(context: SectionContext) -> Iterator[Block]:
    if not context.board.data.predicts_values:
        yield from performance.roc([context])
    if context.board.data.has_horizon:
        yield from performance.auc_over_time([context])
    if context.board.data.predicts_classes:
        yield from _predicted_classes(context)


def _predicted_classes(context: SectionContext) -> Iterator[Block]:
    board = context.board
    shown = context.curves if context.in_full else []
    points = performance.in_panels([context], lambda _: read_precision_recall(board, shown))
    caption = f"Precision-recall curves{performance.averaged([context])}."
    yield from context.picture("precision-recall", caption, curves.precision_recall, points)
    shown = context.matrices if len(board.data.classes) <= 3 else context.subject
    caption = "Confusion matrices of the test rows. Colour is the share of the actual class."
    if board.data.weighted:
        caption += " The shares use the sampling weights, and the counts do not."
    caption += _of_repeats(context)
    cells = read_confusion(board, shown)
    yield from context.picture("confusion", caption, grids.confusion, cells, always=True)
    yield from _thresholds(context)


def _thresholds(context: SectionContext) -> Iterator[Block]:
    board = context.board
    ranges = context.rows_of(read_threshold_ranges(board))
    tuned = {row.config for row in ranges}
    candidates = [*values(context.named, "config"), *context.tabled]
    swept = [config for config in candidates if config in tuned][:1] or context.subject
    rows = read_threshold_sweep(board, swept if context.in_full else [])
    used = read_thresholds(board, swept) if rows else []
    caption = f"What {listed(swept)} would have done on the test rows at each threshold."
    titles = {metric: wording.metric_heading(metric) for metric in curves.SWEPT}
    yield from context.picture(
        "threshold-sweep", caption, curves.threshold_sweep, rows, used, titles
    )
    shown = {name.title(): cell(name, wording.number) for name in ("median", "lowest", "highest")}
    caption = "The thresholds that the folds used. Each was chosen without its test rows."
    yield from context.listing("thresholds", caption, ranges, {"Config": cell("config"), **shown})


def calibration(context: SectionContext) -> Iterator[Block]:
    if context.in_full and not context.board.data.predicts_values:
        yield from performance.calibration([context])
    yield from recalibration.table(context)
    if context.board.data.predicts_risk:
        yield from _risks(context)
    if context.board.data.predicts_values:
        yield from _values(context)


def _risks(context: SectionContext) -> Iterator[Block]:
    if context.in_full:
        yield from _decision_curves(context)
    for close_up in context.close_ups:
        if context.board.data.predicts_classes:
            yield from _risk_by_outcome(close_up)
        yield from _risk_groups(close_up)
        if context.in_full and context.board.data.has_horizon:
            yield from performance.incidence([close_up])
    if context.board.data.predicts_classes:
        yield from _calibration_fits(context)
    yield from _predictive_values(context)


def _values(context: SectionContext) -> Iterator[Block]:
    for close_up in context.close_ups:
        yield from performance.observed_values([close_up])
    yield from prediction_intervals.overall(context)


def follow_up(context: SectionContext) -> Iterator[Block]:
    board = context.board
    if not board.data.has_horizon:
        return
    rows = read_follow_up(board)
    counts = {"Rows": "patients", "Events": "events"}
    counts |= {"Competing": "competing_events"} if board.data.has_competing_events else {}
    counts |= {"Censored before the horizon": "censored_before_horizon"}
    columns: Columns = {
        "Cohort": cell("cohort"),
        **{heading: cell(name, wording.count) for heading, name in counts.items()},
        "Median follow-up (IQR)": lambda row: "{} ({} to {})".format(
            *map(wording.measure, (row.median_follow_up, row.follow_up_q1, row.follow_up_q3))
        ),
        "Risk (95% CI)": _observed,
    }
    caption = (
        "Follow-up, by the reverse Kaplan–Meier curve. Events are those at any time, and the risk "
        f"is the {wording.risk_estimator(board.data)} estimate{wording.by_horizon(board.data)}."
    )
    shown = [row for row in rows if row.patients >= MIN_FOR_QUARTILES]
    yield from context.listing("follow-up", caption, shown, columns)


def _observed(row: FollowUp | RiskGroup) -> str:
    return wording.estimate(row.observed, row.ci_low, row.ci_high)


def _of_repeats(context: SectionContext) -> str:
    return " Counts are rounded means over repeats." if context.board.design.repeats > 1 else ""


def _min_mean_count(context: SectionContext) -> float:
    """Return the smallest count that may be shown, where counts are means over repeats.

    A count must stand for `MIN_PATIENTS` different patients. Each repeat of a holdout tests other
    rows, so there a smaller mean is enough.
    """
    design = context.board.design
    return float(MIN_PATIENTS / min(design.repeats, 1 / (design.test_share or 1)))


def _decision_curves(context: SectionContext) -> Iterator[Block]:
    rows, gains = performance.net_benefits([context])
    yield from performance.decision_curves([context], rows, gains)
    if not context.board.run.thresholds or not rows:
        return
    cutoffs = list(grouped(rows, "cutoff"))
    shown = cutoffs[0], cutoffs[(len(cutoffs) - 1) // 2], cutoffs[-1]
    gain_at = {(row.config, row.cutoff): (row.gain, row.ci_low, row.ci_high) for row in gains}
    table = []
    for row in sorted((row for row in rows if row.cutoff in shown), key=lambda row: row.cutoff):
        gain, low, high = gain_at.get((row.config, row.cutoff), (None, None, None))
        with_gain = with_columns(row, gain=gain, gain_low=low, gain_high=high)
        table.append(without_columns(with_gain, "panel"))
    columns: Columns = {
        "Risk": cell("cutoff"),
        "Config": cell("config"),
        "Net benefit (95% CI)": lambda r: wording.estimate(r.net_benefit, r.ci_low, r.ci_high),
        "Treat all": cell("treat_all", wording.number),
        **{f"Gain over {row.score}": limits_cell("gain", wording.difference) for row in gains[:1]},
    }
    person = context.board.person
    caption = f"Net benefit: true positives minus weighted false positives, for each {person}."
    yield from context.listing("net-benefit", caption, table, columns)


def _risk_by_outcome(context: SectionContext) -> list[Block]:
    rows = read_risk_shares(context.board, context.subject, RISK_BINS)
    caption = f"The risk that {listed(context.subject)} predicts, by actual outcome."
    return context.picture(
        "risk-by-outcome", caption, distributions.risk_by_outcome, rows, 1 / RISK_BINS
    )


def _merged_names(groups: list[RiskGroup], min_count: float) -> dict[str, str]:
    """Return each risk group's name once those that are too small are merged with a neighbour."""
    merged: list[list[RiskGroup]] = []
    for group in groups:
        if merged and min(group.patients, sum(values(merged[-1], "patients"))) < min_count:
            merged[-1].append(group)
        else:
            merged.append([group])
    names = [values(each, "risk_group") for each in merged]
    return {name: listed(together) for together in names for name in together}


def _risk_groups(context: SectionContext) -> Iterator[Block]:
    board, min_count = context.board, _min_mean_count(context)
    rows = read_risk_groups(board, context.subject)
    if has_few := any(row.patients < min_count for row in rows):
        # Leaving out a small group would not hide it, as the cohort's totals are shown.
        rows = read_risk_groups(board, context.subject, _merged_names(rows, min_count))
    if not rows or any(row.patients < min_count for row in rows):
        return
    caption = f"Risk groups of {listed(context.subject)}. "
    caption += "Low is under {:g}, and high is from {:g}.".format(*rows[0].cuts)
    if horizon := wording.by_horizon(board.data):
        estimator = wording.risk_estimator(board.data)
        caption += f" The observed risk is each group's {estimator} estimate{horizon}."
    if has_few:
        caption += f" A group of under {MIN_PATIENTS} rows is merged with its neighbour."
    caption += _of_repeats(context)
    yield from context.picture("risk-groups", caption, distributions.risk_groups, rows)
    columns: Columns = {
        "Risk group": cell("risk_group"),
        "Rows": cell("patients", wording.count),
        "Events" if horizon else "Positive": cell("positives", wording.count),
        "Mean predicted": cell("mean_probability", wording.number),
        "Observed (95% CI)": _observed,
    }
    table = [without_columns(row, "cuts") for row in rows]
    yield from context.listing("risk-groups", caption, table, columns)


def _calibration_fits(context: SectionContext) -> list[Block]:
    rows = read_calibration_fits(context.board, context.tabled)
    # A slope must have the same confidence interval as in `scores`, if it is there.
    scores = (row for row in context.board.scores(context.tabled) if row.estimate is not None)
    slopes = {row.config: row for row in scores if row.metric == "calibration_slope"}
    for index, row in enumerate(rows):
        if own := slopes.get(row.config):
            rows[index] = replace(
                row, slope=own.estimate, slope_low=own.ci_low, slope_high=own.ci_high
            )
    columns = {
        "Config": cell("config"),
        "Slope (95% CI)": limits_cell("slope"),
        "Intercept (95% CI)": limits_cell("intercept"),
    }
    caption = (
        "Calibration. A slope under 1 means that the risks are too extreme, and an intercept "
        "under 0 that they are too high."
    )
    if any(values(rows, "clipped")):
        columns["At 0 or 1"] = cell("clipped", wording.percent)
        caption += " A wrong risk of exactly 0 or 1 strongly affects both."
    return context.listing("calibration", caption, rows, columns)


def _predictive_values(context: SectionContext) -> list[Block]:
    if not context.board.run.prevalences:
        return []
    rows = read_predictive_values(context.board, context.matrices)
    columns = {
        "Config": cell("config"),
        "Prevalence": cell("prevalence"),
        "PPV (95% CI)": limits_cell("ppv"),
        "NPV (95% CI)": limits_cell("npv"),
    }
    caption = "Predictive values in a population with the stated prevalence."
    return context.listing("predictive-values", caption, rows, columns)
