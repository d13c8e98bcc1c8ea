"""What the best configs would mean for patients."""

from collections.abc import Iterator

from bench.errors import counted
from bench.privacy import FEWEST_FOR_QUARTILES, FEWEST_PATIENTS
from bench.report import standings, target, wording
from bench.report.context import SectionContext, needs
from bench.report.document.blocks import Block, Paragraph
from bench.report.document.text import listed
from bench.report.figures import curves, distributions, grids, intervals
from bench.report.figures.curves import RISK_BINS
from bench.report.rows import Columns, Row, Rows, cell, fetch, grouped, values
from bench.report.sections import performance, prediction_intervals, recalibration
from bench.report.sections.performance import unordered
from bench.report.standings import limits_cell
from bench.report.withheld import Withheld

MOST_NAMES_DRAWN = 40
OBSERVED = "patients, positives, mean_probability, observed, ci_low, ci_high"
_SWEPT = ", ".join(f'"{metric}"' for metric in curves.SWEPT)


def discrimination(context: SectionContext) -> Iterator[Block]:
    if target.has(context.board, "classes"):
        yield from performance.roc([context])
    if target.has(context.board, "follow_up"):
        yield from performance.auc_over_time([context])
    yield from _calls(context)


@needs("calls")
def _calls(context: SectionContext) -> Iterator[Block]:
    shown, names = context.curves * context.in_full, '"precision", prevalence'
    view = unordered("_precision_recall")
    rows = performance.in_panels([context], lambda c: c.curve(shown, view, "recall", names))
    caption = f"Precision-recall curves{performance.averaged([context])}."
    yield from context.picture("precision-recall", caption, curves.precision_recall, rows)
    rows = context.of(
        context.matrices if len(context.board.data.classes) <= 3 else context.subject,
        unordered("_confusion"),
        "actual, predicted, patients, share",
        then="ORDER BY 2, 3",
    )
    caption = "Confusion matrices of the test rows. Colour is the share of the actual class."
    caption += " It is weighted, and the counts are not." * context.board.data.weighted
    caption += _of_repeats(context)
    yield from context.picture("confusion", caption, grids.confusion, rows, always=True)
    yield from _thresholds(context)


def _thresholds(context: SectionContext) -> Iterator[Block]:
    tuned = context.found_in("thresholds", "threshold <> 'default'")
    candidates = [*values(context.named, "config"), *context.tabled]
    swept = [config for config in candidates if config in tuned][:1] or context.subject
    rows = context.curve(swept * context.in_full, unordered("_sweep"), "cutoff", _SWEPT)
    used = values(context.of(swept, "thresholds", "chosen_threshold"), "chosen_threshold")
    caption = f"What {listed(swept)} would have done on the test rows at each threshold."
    titles = {metric: wording.metric_heading(metric) for metric in curves.SWEPT}
    yield from context.picture(
        "threshold-sweep", caption, curves.threshold_sweep, rows, used, titles
    )
    rows = context.of(
        tuned,
        "thresholds",
        "median(chosen_threshold) AS median, min(chosen_threshold) AS lowest, "
        "max(chosen_threshold) AS highest",
        then="GROUP BY config",
    )
    shown = {name.title(): cell(name, wording.number) for name in ("median", "lowest", "highest")}
    caption = "The thresholds of the folds, each set without its test rows."
    yield from context.listing("thresholds", caption, rows, {"Config": cell("config"), **shown})


def risk(context: SectionContext) -> Iterator[Block]:
    if context.in_full and target.has(context.board, "classes"):
        yield from performance.calibration([context])
    yield from recalibration.table(context)
    yield from _risks(context)
    yield from _values(context)


@needs("risks")
def _risks(context: SectionContext) -> Iterator[Block]:
    if context.in_full:
        yield from _decision_curves(context)
    for close_up in context.close_ups:
        yield from _risk_by_outcome(close_up)
        yield from _risk_groups(close_up)
        if context.in_full and target.has(context.board, "follow_up"):
            yield from performance.incidence([close_up])
    yield from _calibration_fits(context)
    yield from _predictive_values(context)


@needs("values")
def _values(context: SectionContext) -> Iterator[Block]:
    for close_up in context.close_ups:
        yield from performance.observed_values([close_up])
    yield from prediction_intervals.overall(context)


@needs("follow_up")
def follow_up(context: SectionContext) -> Iterator[Block]:
    board = context.board
    query = "SELECT * EXCLUDE (run_id, suite, latest) FROM follow_up WHERE {} ORDER BY cohort"
    rows = fetch(board.connection, query.format(board.data_condition))
    counts = {"Rows": "patients", "Events": "events"}
    counts |= {"Competing": "competing_events"} if target.has_competing_events(board) else {}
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
        f"is the {target.estimator(board)} estimate{target.by_horizon(board)}."
    )
    shown = [row for row in rows if row.patients >= FEWEST_FOR_QUARTILES]
    yield from context.listing("follow-up", caption, shown, columns)


def _observed(row: Row) -> str:
    return wording.estimate(row.observed, row.ci_low, row.ci_high)


def _of_repeats(context: SectionContext) -> str:
    return " Counts are rounded means over repeats." if context.board.design.repeats > 1 else ""


def _fewest_a_repeat(context: SectionContext) -> float:
    """Return the least mean count to show. Each repeat of a holdout tests other rows."""
    design = context.board.design
    return float(FEWEST_PATIENTS / min(design.repeats, 1 / (design.test_share or 1)))


def _decision_curves(context: SectionContext) -> Iterator[Block]:
    rows, gains = performance.net_benefits([context])
    yield from performance.decision_curves([context], rows, gains)
    if not context.board.run.thresholds or not rows:
        return
    cutoffs = list(grouped(rows, "cutoff"))
    shown = cutoffs[0], cutoffs[(len(cutoffs) - 1) // 2], cutoffs[-1]
    gain_at = {(row.config, row.cutoff): (row.gain, row.ci_low, row.ci_high) for row in gains}
    rows = sorted((Row(**vars(r)) for r in rows if r.cutoff in shown), key=lambda row: row.cutoff)
    for row in rows:
        del row.panel
        row.gain, row.gain_low, row.gain_high = gain_at.get((row.config, row.cutoff), [None] * 3)
    columns: Columns = {
        "Risk": cell("cutoff"),
        "Config": cell("config"),
        "Net benefit (95% CI)": lambda r: wording.estimate(r.net_benefit, r.ci_low, r.ci_high),
        "Treat all": cell("treat_all", wording.number),
        **{f"Gain over {row.score}": limits_cell("gain", wording.difference) for row in gains[:1]},
    }
    caption = "Net benefit: true positives for each patient, net of the false ones."
    yield from context.listing("net-benefit", caption, rows, columns)


@needs("calls")
def _risk_by_outcome(context: SectionContext) -> list[Block]:
    rows = context.of(
        context.subject,
        "predictions",
        f"actual, least(floor(probability * {RISK_BINS}), {RISK_BINS - 1}) / {RISK_BINS} AS low, "
        "sum(coalesce(weight, 1)) AS mass, mass / sum(mass) OVER (PARTITION BY actual) AS share",
        then="GROUP BY config, actual, low ORDER BY actual, low",
    )
    rows.sort(key=lambda row: row.actual == context.board.data.positive)
    caption = f"The risk that {listed(context.subject)} predicts, by actual outcome."
    return context.picture(
        "risk-by-outcome", caption, distributions.risk_by_outcome, rows, 1 / RISK_BINS
    )


def _merging(groups: Rows, fewest: float) -> str:
    """Return the risk groups as SQL, with each that is too small merged into its neighbour."""
    runs: list[list[Row]] = []
    for group in groups:
        if runs and min(group.patients, sum(values(runs[-1], "patients"))) < fewest:
            runs[-1].append(group)
        else:
            runs.append([group])
    names = [values(run, "risk_group") for run in runs]
    cases = " ".join(f"WHEN '{old}' THEN '{listed(new)}'" for new in names for old in new)
    return f"""_keys k, LATERAL (
        WITH merged AS (
            SELECT * REPLACE ({{name: CASE cell['name'] {cases} END, cuts: cell['cuts']}} AS cell)
            FROM _tested_by_risk(k.run_id, k.config_id)
        )
        SELECT cell['name'] AS risk_group, *, cell['cuts'] AS cuts FROM _observed_risks('merged')
    )"""


def _risk_groups(context: SectionContext) -> Iterator[Block]:
    board, names = context.board, f"risk_group, {OBSERVED}, cuts"
    rows = context.of(context.subject, unordered("_risk_groups"), names, then="ORDER BY 5")
    fewest = _fewest_a_repeat(context)
    if has_few := any(row.patients < fewest for row in rows):
        # Leaving it out would not hide it, as the cohort's totals are shown.
        rows = context.of(context.subject, _merging(rows, fewest), names, then="ORDER BY 5")
    if not rows or any(row.patients < fewest for row in rows):
        return
    caption = f"Risk groups of {listed(context.subject)}. "
    caption += "Low is under {:g}, and high is from {:g}.".format(*rows[0].cuts)
    if horizon := target.by_horizon(board):
        caption += (
            f" The observed risk is each group's {target.estimator(board)} estimate{horizon}."
        )
    caption += f" A group of under {FEWEST_PATIENTS} rows is merged with its neighbour." * has_few
    caption += _of_repeats(context)
    for row in rows:
        del row.cuts
    yield from context.picture("risk-groups", caption, distributions.risk_groups, rows)
    columns: Columns = {
        "Risk group": cell("risk_group"),
        "Rows": cell("patients", wording.count),
        "Events" if horizon else "Positive": cell("positives", wording.count),
        "Mean predicted": cell("mean_probability", wording.number),
        "Observed (95% CI)": _observed,
    }
    yield from context.listing("risk-groups", caption, rows, columns)


@needs("calls")
def _calibration_fits(context: SectionContext) -> list[Block]:
    names = "slope, slope_low, slope_high, intercept, intercept_low, intercept_high, clipped"
    rows = context.of(context.tabled, "calibration_fits", names)
    # One slope has one interval: that of `scores`, which runs of format 1 lack.
    slopes = {row.config: row for row in context.scores if row.metric == "calibration_slope"}
    for row in rows:
        if own := slopes.get(row.config):
            row.slope, row.slope_low, row.slope_high = own.estimate, own.ci_low, own.ci_high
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
        caption += " A wrong risk of exactly 0 or 1 sways both."
    return context.listing("calibration", caption, rows, columns)


def _predictive_values(context: SectionContext) -> list[Block]:
    if not context.board.run.prevalences:
        return []
    names = "prevalence, ppv, ppv_low, ppv_high, npv, npv_low, npv_high"
    rows = context.of(context.matrices, "predictive_values", names, then="ORDER BY prevalence")
    columns = {
        "Config": cell("config"),
        "Prevalence": cell("prevalence"),
        "PPV (95% CI)": limits_cell("ppv"),
        "NPV (95% CI)": limits_cell("npv"),
    }
    caption = "Predictive values in a population with the stated prevalence."
    return context.listing("predictive-values", caption, rows, columns)


def not_shown(count: int, noun: str) -> Iterator[Block]:
    if count:
        yield Paragraph(
            f"Not shown, with under {FEWEST_PATIENTS} tested patients: {counted(count, noun)}."
        )


def sites(context: SectionContext) -> Iterator[Block]:
    if context.board.design.kind != "sites" or not context.subject:
        return
    withheld = Withheld.of(context.board)
    rows = standings.site_scores(context.board, context.subject[0])
    of_sites = grouped([row for row in rows if row.test_size is not None], "site")
    common = [site for site in of_sites if (withheld.site, site) in withheld.common]
    rows = [row for row in rows if row.test_size is None or row.site in common]
    if withheld.site in withheld.people:
        for number, site in enumerate(common, 1):
            for row in of_sites[site]:
                row.site = f"Site {number}"
    caption = (
        f"{context.subject[0]} at each site that was left out, with 95% intervals. "
        "The summary is that of a random-effects model."
    )
    columns = standings.site_columns(context.board)
    yield from context.listing("sites", caption, standings.side_by_side(rows, "site"), columns)
    drawn = panel_rows(rows, "site", standings.interval_metrics(context.board)[:3])
    yield from context.picture("sites", caption, intervals.panels, drawn, always=True)
    yield from not_shown(len(of_sites) - len(common), "site")


def panel_rows(rows: Rows, key: str, metrics: list[str]) -> list[Row]:
    """Return rows for panels, or none when there are more names than a figure can hold."""
    if len(grouped(rows, key)) > MOST_NAMES_DRAWN:
        return []
    return [
        Row(**vars(row), name=getattr(row, key), panel=wording.metric_heading(metric))
        for metric in metrics
        for row in rows
        if row.metric == metric
    ]
