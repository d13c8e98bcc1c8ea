"""Each phrase of a manuscript on one data set that holds a number, with the query behind it."""

from tests.report.prose import CI, scores

EVENT = "actual = '1' AND coalesce(follow_up, 0) <= 60"
SIZES = "SELECT count(*) FILTER (NOT external), count(*) FILTER (external) FROM cohort"
OUTSIDE = "config = 'stated' AND validation = 'outside'"
CURVE = f"""WITH curve AS (
    SELECT *, net_benefit > greatest(treat_all, 0) + 1e-9 AS ahead
    FROM decision_curves WHERE {OUTSIDE}
)"""
EFFECT = """coalesce(ratio, difference), ci_low, ci_high
    FROM effects WHERE config = 'stated' AND validation = 'cv'"""
RATIO = "{}, 95% CI {} to {}"
OVERALL = "(SELECT max(treat_all * (1 - cutoff) + cutoff) FROM curve)"


def claims():
    """Yield each phrase that holds a number, with the query that gives it."""
    yield "in {} patients, and validated it in an external cohort of {} patients", SIZES
    yield "comprised {} patients, and the external cohort {} patients", SIZES
    yield "included {} patients in the development cohort and {} patients", SIZES
    yield "After {} exclusions", "SELECT sum(outside_cohort) FROM participants"
    yield "in {} patients in the development cohort and {} in", f"{SIZES} WHERE {EVENT}"
    yield (
        "in {} patients ({}) in the development cohort and {} ({})",
        f"""
        SELECT count(*) FILTER (NOT external AND {EVENT}),
            avg(({EVENT})::INT) FILTER (NOT external),
            count(*) FILTER (external AND {EVENT}), avg(({EVENT})::INT) FILTER (external)
        FROM cohort""",
    )
    yield "only {} events", f"SELECT count(*) FROM cohort WHERE external AND {EVENT}"
    yield "only {} non-events", f"SELECT count(*) FROM cohort WHERE external AND NOT ({EVENT})"
    for phrase in ("{}-day risk", "within {} days", "AUC at {} days", "incidence at {} days"):
        yield phrase, "SELECT horizons[1] FROM datasets"
    factor = "SELECT widening FROM _boards WHERE kind = 'kfold'"
    yield from (("multiplied by {} because", factor), ("by at least {} because", factor))
    yield "in {} groups of", "SELECT count(*) FROM value_bins GROUP BY config, validation"
    yield (
        "and the mean {} (standard deviation {})",
        "SELECT avg(actual_value), stddev(actual_value) FROM cohort WHERE NOT external",
    )
    for phrase in ("The {} candidate predictors", "all {} predictors"):
        yield phrase, "SELECT count(*) FROM features"
    yield (
        "Missing values in {} predictor",
        """
        SELECT count(DISTINCT feature) FROM feature_values WHERE value IS NULL AND level IS NULL""",
    )
    yield "adjustment for {} subgroups", "SELECT count(DISTINCT subgroup) FROM subgroup_scores"
    aucs = f"FROM subgroup_scores WHERE {OUTSIDE} AND metric = 'roc_auc'"
    yield (
        "from {} to {} across the {} models",
        """SELECT min(estimate), max(estimate), count(*) FROM leaderboard
        WHERE validation = 'outside' AND config <> 'baseline'""",
    )
    yield "(AUC {} to {})", f"SELECT min(estimate), max(estimate) {aucs}"
    yield "compared {} models", "SELECT count(DISTINCT model) - 1 FROM configs"
    yield "{}-fold cross-validation", "SELECT folds FROM boards WHERE kind = 'kfold'"
    size = "FROM sample_size WHERE model = 'stated'"
    yield (
        "with {} predictor parameters, requires {} patients",
        f"SELECT parameters, required {size}",
    )
    yield "assuming … R² of {}", f"SELECT r2 {size}"
    yield "{} were available", f"SELECT patients {size}"
    yield "({} patients) was smaller than the {} required", f"SELECT patients, required {size}"
    quartiles = "SELECT median({0}), quantile_cont({0}, 0.25), quantile_cont({0}, 0.75)"
    yield (
        "median age was {} years (interquartile range {} to {})",
        f"""{quartiles.format("value")}
        FROM feature_values JOIN cohort USING (row_id) WHERE feature = 'age' AND NOT external""",
    )
    yield (
        "median level in the development cohort was {} (interquartile range {} to {})",
        f"""
        {quartiles.format("actual_value")} FROM cohort WHERE NOT external""",
    )
    cohorts = (
        "SELECT min({0}) FILTER (cohort = 'development'), min({0}) FILTER (cohort = 'external')"
    )
    yield (
        "follow-up was {} days in the development cohort and {} days",
        f"""
        {cohorts.format("median_follow_up")} FROM follow_up""",
    )
    yield "days was {} and {}, resp", f"{cohorts.format('observed')} FROM follow_up"

    for place, name in (("In cross-validation", "cv"), ("In the external cohort", "outside")):
        auc = scores("stated", name, "roc_auc")
        yield f"{place}, the … model had an AUC of {CI}", auc
        yield from ((f"{place}, the AUC was {CI}{end}", auc) for end in (").", ";"))
        yield f"{place}, logistic regression had an AUC of {CI}", scores("stated", name, "roc_auc")
        errors = scores("stated", name, "rmse", "r2")
        yield f"{place}, linear regression had an RMSE of {CI}) and an R² of {CI}", errors
        yield f"{place}, the RMSE was {CI}) and the R² {CI}", errors
        both = scores("stated", name, "oe_ratio", "calibration_slope")
        yield f"{place}, the O/E ratio was {CI}) and the calibration slope {CI}", both
        yield (
            f"{place}, the calibration slope was {CI}",
            scores("stated", name, "calibration_slope"),
        )
    yield f"The O/E ratio was {CI}) and the calibration slope {CI}", both
    yield f"The calibration slope was {CI}", scores("stated", "outside", "calibration_slope")
    yield "explained {} of", f"SELECT r2 FROM leaderboard WHERE {OUTSIDE}"
    yield (
        f"sensitivity in the external cohort was {CI}) and specificity {CI}",
        scores("stated", "outside", "sensitivity", "specificity"),
    )
    yield f"mean absolute error in the external cohort was {CI}", scores("stated", "outside", "mae")
    yield (
        "compared with {} when",
        "SELECT mae FROM leaderboard WHERE config = 'baseline' AND validation = 'outside'",
    )
    yield (
        f"mean width of {{}} and contained {CI}",
        f"""
        SELECT width, coverage, ci_low, ci_high FROM prediction_intervals WHERE {OUTSIDE}""",
    )
    contrast = """p_holm FROM comparisons
        WHERE family = 'contrasts' AND is_default AND validation = 'outside'"""
    against = "than that of the random forest (95% CI {} to {}; p = {})"
    yield f"was {{}} higher {against}", f"SELECT difference, ci_low, ci_high, {contrast}"
    yield (
        "that of the random forest (difference {}, 95% CI {} to {}; p = {})",
        f"SELECT difference, ci_low, ci_high, {contrast}",
    )
    yield f"was {{}} lower {against}", f"SELECT -difference, -ci_high, -ci_low, {contrast}"

    yield (
        "thresholds from {} to {}",
        f"""{CURVE} SELECT min(cutoff), max(cutoff) FROM (
        SELECT *, round(100 * cutoff) - row_number() OVER (ORDER BY cutoff) AS stretch
        FROM curve WHERE ahead) GROUP BY stretch ORDER BY count(*) DESC LIMIT 1""",
    )
    yield (
        f"threshold of {{}}, close to the overall risk, the net benefit was {CI}), … {{}} true",
        f"""
        {CURVE} SELECT cutoff, net_benefit, ci_low, ci_high, 1000 * net_benefit FROM curve
        ORDER BY abs(cutoff - {OVERALL}) LIMIT 1""",
    )
    for group, word in (("low", "low"), ("middle", "intermediate"), ("high", "high")):
        own = f"FROM risk_groups WHERE {OUTSIDE} AND risk_group = '{group}'"
        yield f"{CI}) in the {word}-risk", f"SELECT observed, ci_low, ci_high {own}"
        yield (
            f"{word}-risk group ({{}} predicted vs {{}}",
            f"SELECT mean_probability, observed {own}",
        )
    for side, name in (("left", "cv"), ("right", "outside")):
        yield (
            f"{{}} and {{}} in the {side}",
            f"""SELECT cuts[1], cuts[2] FROM risk_groups
            WHERE config = 'stated' AND validation = '{name}'""",
        )
    yield (
        "predicted risks of {} and {}. ",
        f"SELECT cuts[1], cuts[2] FROM risk_groups WHERE {OUTSIDE}",
    )
    for stage in ("I", "II", "III"):
        own = f"FROM subgroup_scores WHERE {OUTSIDE} AND subgroup = 'stage = {stage}' AND metric"
        limits, place = "estimate, ci_low, ci_high", f"in @ with stage {stage}"
        for end in (" ", ".", ","):
            yield f"{CI}) {place}{end}", f"SELECT {limits} {own} IN ('roc_auc', 'rmse')"
        yield (
            f"{place} by {{}} ({{}} predicted vs {{}} observed; O/E ratio {RATIO}",
            f"""SELECT abs(1 - 1 / estimate), risk / estimate, risk, {limits} FROM (
                SELECT coalesce(
                    (SELECT estimate {own} = 'observed_risk'), avg((actual = '1')::INT)
                ) AS risk
                FROM cohort JOIN feature_values USING (row_id) WHERE external AND level = '{stage}'
            ), (SELECT * {own} = 'oe_ratio')""",
        )
        level = "IN ('oe_ratio', 'mean_error')"
        yield f"estimated {place} ({{}}, 95% CI {{}} to {{}}", f"SELECT {limits} {own} {level}"
    levels = f"FROM subgroup_scores WHERE {OUTSIDE} AND metric {level}"
    ends = "SELECT min(estimate), max(estimate)"
    yield "from {} to {} across subgroups", f"{ends} {levels}"
    yield (
        "from {} to {} in the other subgroups",
        f"{ends} FROM ({levels} ORDER BY ci_high - ci_low LIMIT 2)",
    )

    for stage in ("I", "II", "III"):
        own = f"{OUTSIDE} AND subgroup = 'stage = {stage}' AND metric = 'calibration_slope'"
        slope = f"SELECT estimate, ci_low, ci_high FROM subgroup_scores WHERE {own}"
        yield f"stage {stage} (calibration slope {{}}, 95% CI {{}} to {{}}", slope
        effect = f"{EFFECT} AND level = '{stage}'"
        yield f"with stage {stage} (…ratio {{}}, 95% CI {{}} to {{}}", f"SELECT {effect}"
    for feature in ("age", "marker"):
        yield (
            f"{feature} ({{}} vs {{}}…; … {{}}, 95% CI {{}} to {{}}",
            f"SELECT high, low, {EFFECT} AND feature = '{feature}'",
        )
    tests = "SELECT p_value FROM proportional_hazards WHERE validation = 'cv' AND term ="
    for phrase in ("global test, p = {}", "significant (p = {})"):
        yield phrase, f"{tests} 'global'"
