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

_FEW_PATIENTS = f"""
SELECT subgroup
FROM (SELECT run_id, dataset, subgroup, unnest(row_ids) AS row_id FROM _subgroups)
JOIN cohort USING (run_id, dataset, row_id)
JOIN predictions USING (run_id, dataset, row_id)
WHERE {{config}}
GROUP BY subgroup HAVING {PATIENTS} < {FEWEST_PATIENTS}
"""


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

    rows = context.curve(context.curves, "decision_curves", "cutoff", "net_benefit, treat_all")
    caption = "Decision curves. A config is of use where it is above treating all and none."
    yield from context.picture("decision-curves", caption, curves.decision, rows)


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


def subgroups(context: SectionContext) -> Iterator[Block]:
    declared = f"SELECT 1 FROM _subgroups WHERE {context.board.data_condition}"
    if fetch(context.board.connection, declared):
        for close_up in context.close_ups:
            yield from _subgroups(close_up)


def _subgroups(context: SectionContext) -> Iterator[Block]:
    names = "subgroup, patients, positives, metric, estimate, ci_low, ci_high"
    rows = context.of(
        context.subject,
        "subgroup_scores",
        names,
        among("metric", context.board.headline),
        "ORDER BY subgroup, metric",
    )
    found = grouped(rows, "metric")
    metrics = [*standings.interval_metrics(context.board), *context.board.headline]
    metrics = [metric for metric in dict.fromkeys(metrics) if metric in found]
    config = f"{context.board.condition} AND {among('config', context.subject)}"
    few = fetch(context.board.connection, _FEW_PATIENTS.format(config=config))
    small = {row.subgroup for row in rows if row.patients < FEWEST_PATIENTS}
    small |= set(values(few, "subgroup"))
    rows = [row for row in rows if row.subgroup not in small]
    caption = f"{listed(context.subject)} in each subgroup, with 95% intervals."
    columns = {"Subgroup": cell("subgroup"), "Rows": cell("patients", wording.count)}
    columns |= {wording.metric_heading(metric): limits_cell(metric) for metric in metrics}
    yield from context.listing(
        "subgroups", caption, standings.side_by_side(rows, "subgroup"), columns
    )
    yield from context.picture(
        "subgroups", caption, intervals.panels, _panels(rows, "subgroup", metrics[:3])
    )
    yield from _not_shown(len(small), "subgroup")


def _not_shown(count: int, noun: str) -> Iterator[Block]:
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
    drawn = _panels(rows, "site", standings.interval_metrics(context.board)[:3])
    yield from context.picture("sites", caption, intervals.panels, drawn, always=True)
    yield from _not_shown(len(of_sites) - len(common), "site")


def _panels(rows: Rows, key: str, metrics: list[str]) -> list[Row]:
    """Return rows for panels, or none when there are more names than a figure can hold."""
    if len(grouped(rows, key)) > MOST_NAMES_DRAWN:
        return []
    return [
        Row(**vars(row), name=getattr(row, key), panel=wording.metric_heading(metric))
        for metric in metrics
        for row in rows
        if row.metric == metric
    ]
