"""What the best configs would mean for patients."""

from collections.abc import Iterator

from bench.errors import counted
from bench.privacy import FEWEST_FOR_QUARTILES, FEWEST_PATIENTS, PATIENTS
from bench.report import standings, wording
from bench.report.context import BEST_FEW, SectionContext, needs
from bench.report.document.blocks import Block, Paragraph
from bench.report.document.text import listed
from bench.report.figures import curves, distributions, grids, intervals
from bench.report.figures.curves import RISK_BINS
from bench.report.rows import Columns, Row, Rows, among, cell, fetch, grouped, values
from bench.report.standings import limits_cell
from bench.report.withheld import Withheld
from bench.warehouse.schema import literal

MOST_NAMES_DRAWN = 40
OBSERVED = "patients, positives, mean_probability, observed, ci_low, ci_high"


@needs("classes")
def discrimination(context: SectionContext) -> Iterator[Block]:
    averaged = (
        ", averaged over folds"
        if context.board.design.folds * context.board.design.repeats > 1
        else ""
    )
    rows = context.curve(context.curves, "roc_curves", "false_positive_rate", "sensitivity")
    yield from context.picture("roc", f"ROC curves{averaged}.", curves.roc, rows, always=True)
    rows = context.curve(
        context.curves, "precision_recall_curves", "recall", '"precision", prevalence'
    )
    yield from context.picture(
        "precision-recall", f"Precision-recall curves{averaged}.", curves.precision_recall, rows
    )
    rows = context.of(
        context.matrices if len(context.board.data.classes) <= 3 else context.subject,
        "confusion",
        "actual, predicted, patients, share",
        then="ORDER BY 2, 3",
    )
    caption = "Confusion matrices of the test rows. Colour is the share of the actual class."
    caption += " Counts are means over repeats." * (context.board.design.repeats > 1)
    yield from context.picture("confusion", caption, grids.confusion, rows, always=True)
    yield from _thresholds(context)


def _thresholds(context: SectionContext) -> Iterator[Block]:
    tuned = context.found_in("thresholds", "threshold <> 'default'")
    candidates = [*values(context.named, "config"), *context.tabled]
    swept = [config for config in candidates if config in tuned][:1] or context.subject
    rows = context.of(swept, "threshold_sweep", "* EXCLUDE (config)", then="ORDER BY cutoff")
    used = values(context.of(swept, "thresholds", "chosen_threshold"), "chosen_threshold")
    caption = f"What {listed(swept)} would have done on the test rows at each threshold."
    yield from context.picture("threshold-sweep", caption, curves.threshold_sweep, rows, used)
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


@needs("positive")
def risk(context: SectionContext) -> Iterator[Block]:
    if context.in_full:
        yield from _risk_figures(context)
    for close_up in context.close_ups:
        yield from _risk_by_outcome(close_up)
        yield from _risk_groups(close_up)
    yield from _calibration_fits(context)
    yield from _predictive_values(context)


def _fewest_a_repeat(context: SectionContext) -> float:
    """Return the least mean count to show. Each repeat of a holdout tests other rows."""
    design = context.board.design
    return float(FEWEST_PATIENTS / min(design.repeats, 1 / (design.test_share or 1)))


def _risk_figures(context: SectionContext) -> Iterator[Block]:
    yield from _calibration_curves(context)

    yield from _decision_curves(context)


def _decision_curves(context: SectionContext) -> Iterator[Block]:
    board, limits = context.board, "ci_low, ci_high"
    marked = f"SELECT config FROM _configs WHERE run_id = {board.run_id} AND is_score"
    first = f"{marked} AND {among('config', values(context.ranked, 'config'))} ORDER BY config_id"
    score = values(fetch(board.connection, first), "config")[:1]
    models = [config for config in context.curves if config not in score][: BEST_FEW - len(score)]
    names = f"net_benefit, treat_all, {limits}"
    rows = context.curve([*models, *score], "decision_curves", "cutoff", names)
    gains = []
    for config in models * len(score):
        names, over = f"cutoff, score, gain, {limits}", among("score", score)
        gains += context.of([config], "net_benefit_gains", names, over, "ORDER BY cutoff")
    caption = "Decision curves, with 95% bands. A config is of use where it is above treating all"
    caption += f" and none.{f' Below is the gain over {score[0]}.' if gains else ''}"
    yield from context.picture("decision-curves", caption, curves.decision, rows, gains)
    if not board.run.thresholds or not rows:
        return
    cutoffs = list(grouped(rows, "cutoff"))
    shown = cutoffs[0], cutoffs[(len(cutoffs) - 1) // 2], cutoffs[-1]
    gain_at = {(row.config, row.cutoff): (row.gain, row.ci_low, row.ci_high) for row in gains}
    rows = sorted((row for row in rows if row.cutoff in shown), key=lambda row: row.cutoff)
    for row in rows:
        row.gain, row.gain_low, row.gain_high = gain_at.get((row.config, row.cutoff), [None] * 3)
    columns: Columns = {
        "Risk": cell("cutoff"),
        "Config": cell("config"),
        "Net benefit (95% CI)": lambda r: wording.estimate(r.net_benefit, r.ci_low, r.ci_high),
        "Treat all": cell("treat_all", wording.number),
        **{f"Gain over {name}": limits_cell("gain", wording.difference) for name in score if gains},
    }
    caption = "Net benefit: true positives for each patient, net of the false ones."
    yield from context.listing("net-benefit", caption, rows, columns)


def _calibration_curves(context: SectionContext) -> list[Block]:
    board = context.board
    rows = context.of(
        context.curves[:BEST_FEW],
        "predictions",
        f"round(probability, 3) AS risk, actual = {literal(board.data.positive)} AS positive, "
        "count(*) AS tests",
        then="GROUP BY ALL ORDER BY risk, positive",
    )
    [tested] = board.rows("splits JOIN cohort USING (run_id, dataset, row_id)", f"{PATIENTS} AS n")
    caption = (
        "Observed against predicted risk, smoothed by a spline, with 95% bands. Below are the "
        f"predicted risks. Bars and ends of under {FEWEST_PATIENTS} patients are left out."
    )
    enough = tested.n >= FEWEST_FOR_QUARTILES
    return context.picture("calibration", caption, curves.calibration, rows * enough, tested.n)


def _risk_by_outcome(context: SectionContext) -> list[Block]:
    rows = context.of(
        context.subject,
        "predictions",
        f"actual, least(floor(probability * {RISK_BINS}), {RISK_BINS - 1}) / {RISK_BINS} AS low, "
        "count(*) / sum(count(*)) OVER (PARTITION BY actual) AS share",
        then="GROUP BY config, actual, low ORDER BY actual, low",
    )
    rows.sort(key=lambda row: row.actual == context.board.data.positive)
    caption = f"The risk that {listed(context.subject)} predicts, by actual outcome."
    return context.picture(
        "risk-by-outcome", caption, distributions.risk_by_outcome, rows, 1 / RISK_BINS
    )


def _risk_groups(context: SectionContext) -> Iterator[Block]:
    every = context.of(
        context.subject, "risk_groups", f"risk_group, {OBSERVED}", then="ORDER BY mean_probability"
    )
    rows = [row for row in every if row.patients >= _fewest_a_repeat(context)]
    low, high = context.board.run.risk_cuts
    caption = f"Risk groups of {listed(context.subject)}. "
    caption += f"Low is under {low:g}, and high is from {high:g}."
    caption += f" Groups of under {FEWEST_PATIENTS} rows are left out." * (rows != every)
    caption += " Counts are means over repeats." * (context.board.design.repeats > 1)
    yield from context.picture("risk-groups", caption, distributions.risk_groups, rows)
    columns: Columns = {
        "Risk group": cell("risk_group"),
        "Rows": cell("patients", wording.count),
        "Positive": cell("positives", wording.count),
        "Mean predicted": cell("mean_probability", wording.number),
        "Observed (95% CI)": lambda row: wording.estimate(row.observed, row.ci_low, row.ci_high),
    }
    yield from context.listing("risk-groups", caption, rows, columns)


def _calibration_fits(context: SectionContext) -> list[Block]:
    names = "slope, slope_low, slope_high, intercept, intercept_low, intercept_high, clipped"
    rows = context.of(context.tabled, "calibration_fits", names)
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
