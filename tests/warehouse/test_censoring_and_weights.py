"""The row-level views under follow-up, sampling weights and a continuous outcome."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn import metrics
from statsmodels.duration.survfunc import CumIncidenceRight

from bench.decide.conformal import PredictionLimits
from bench.decide.results import FoldResult, Predictions
from bench.outcomes import Classes, Continuous, TimeToEvent
from bench.warehouse.file import read
from tests.warehouse import factory
from tests.warehouse.clients import ask

ROWS, HORIZON, MARGIN = 360, 12, 1.8
RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=ROWS)
RISK = special.expit(X - 0.7).round(2).clip(0.01, 0.99)
Y = (RANDOM.random(ROWS) < RISK).astype(np.int64)
VALUE = X + RANDOM.normal(size=ROWS)
WEIGHTS = RANDOM.integers(1, 5, ROWS) + 2 * (X > 0)
# Whole numbers, so that there are ties, events at time 0 and censoring at the horizon.
_TIMES = np.floor(RANDOM.exponential([25 + 0 * X, 25 * np.exp(-X), 50 + 0 * X]))
TIME, STATUS = _TIMES.min(axis=0), _TIMES.argmin(axis=0)
EVENT = (STATUS == 1) & (TIME <= HORIZON)
ALL, ONES = np.arange(ROWS), np.ones(ROWS)
ODD = ALL % 2 == 1
KINDS = ["classes", "timed", "values"]


def outcome_of(kind, rows, weights, unit):
    if kind == "classes":
        return Classes(Y[rows], ("no", "yes"), weights), np.column_stack([1 - RISK, RISK])[rows]
    if kind == "values":
        return Continuous(unit * VALUE[rows], ("value",), weights), unit * X[rows, None]
    status = STATUS % 2 if kind == "alone" else STATUS
    timed = TimeToEvent.of(TIME[rows], status[rows], [HORIZON], ("no", "yes", "other"), weights)
    return timed, np.tile(RISK[rows, None], len(timed.times))


def board(name, kind, rows=ALL, weights=None, design="kfold", repeats=1, unit=1):
    """Three folds of the original rows, so that a row's copies stay together."""
    outcome, outputs = outcome_of(kind, rows, weights, unit)
    lost = (STATUS == 0) & (TIME < HORIZON)
    subgroups = {"odd": ODD, "even": ~ODD, "all": ALL >= 0, "short": lost | EVENT & (TIME < 3)}
    table = factory.make_table(name, len(rows), sites=3 * (design == "sites"))
    made = factory.make_board(table, design, folds=3, repeats=repeats)
    values = np.column_stack([X, ODD + 1, ALL % 5 == 0])[rows]
    subgroups = {name: members[rows] for name, members in subgroups.items()}
    table = replace(table, outcome=outcome, values=values, subgroups=subgroups)
    parts = [
        factory.make_part(p.repeat, p.fold, p.name, np.flatnonzero(rows % 3 == p.fold), len(rows))
        for p in made.parts
    ]
    calls = (RISK[rows] > 0.5).astype(np.int64)
    limits = PredictionLimits.symmetric(MARGIN * unit) if kind == "values" else None
    folds = [
        FoldResult(Predictions(part.rows, outputs[part.rows], calls[part.rows]), limits=limits)
        for part in parts
    ]
    return replace(made, table=table, parts=parts), [factory.result("model", folds)]


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    path = tmp_path_factory.mktemp("outcomes") / "bench.duckdb"
    for kind in KINDS:
        boards = [
            board(kind, kind),
            board(f"{kind} weighted", kind, weights=WEIGHTS * 1.0),
            board(f"{kind} scaled", kind, weights=WEIGHTS / 7000),
            board(f"{kind} copied", kind, np.repeat(ALL, WEIGHTS)),
        ]
        if kind == "values":
            boards += [board(f"in {u}", kind, design="sites", unit=u) for u in (1, 1000)]
        if kind == "timed":
            boards += [board("alone", "alone"), board("repeated", kind, repeats=2)]
        metric = "rmse" if kind == "values" else "roc_auc"
        factory.record(path, *boards, metric=metric, clinical={"risk_groups": [0.2, 0.5]})
    scored, [model] = board("scored", "timed")
    outputs = outcome_of("timed", ALL[::-1], None, 1)[1]
    folds = [FoldResult(replace(f.test, outputs=outputs[f.test.rows])) for f in model.folds]
    scored = scored, [model, factory.result("score", folds, is_score=True)]
    factory.record(path, board("thirds", "timed"), board("default", "classes"), scored)
    return path


@pytest.fixture
def view(warehouse):
    def rows(name, *datasets, where="true", client="installed"):
        wanted = ", ".join(f"'{dataset}'" for dataset in datasets)
        query = f"FROM {name} WHERE dataset IN ({wanted}) AND {where} ORDER BY ALL"
        return pd.DataFrame(ask(client, warehouse, query))

    return rows


def close(found, expected, tolerance=1e-8):
    np.testing.assert_allclose(np.array(found, float), np.array(expected, float), atol=tolerance)


def aalen_johansen(rows, weights=ONES, horizon=HORIZON):
    free, risk = 1, 0
    for time in np.unique(TIME[rows & (horizon >= TIME)]):
        at_risk, now = weights[rows & (time <= TIME)].sum(), rows & (time == TIME)
        risk += free * weights[now & (STATUS == 1)].sum() / at_risk
        free *= 1 - weights[now & (STATUS > 0)].sum() / at_risk
    return risk


def censoring_weights(rows):
    """As in R, a patient who is censored exactly at the horizon is lost."""
    weights, followed = np.zeros(ROWS), 1
    for time in range(HORIZON + 1):
        now = rows & (time == TIME)
        weights[now & (STATUS > 0)] = 1 / followed
        later = (rows & (time < TIME)).sum()
        followed *= later / (later + (now & (STATUS == 0)).sum())
    return np.where(rows & (TIME > HORIZON), 1 / followed, weights)


def in_group(name):
    return np.digitize(RISK, [0.2, 0.5]) == ["low", "middle", "high"].index(name)


@pytest.mark.parametrize(("dataset", "weights"), [("timed", ONES), ("timed weighted", WEIGHTS)])
def test_a_cells_observed_risk_is_its_own_aalen_johansen_estimate(view, dataset, weights):
    cells = [(row, in_group(row.risk_group)) for row in view("risk_groups", dataset).itertuples()]
    bins = np.ceil(RISK * 10 - 1e-9) - 1
    cells += [(row, bins == row.bin) for row in view("calibration_bins", dataset).itertuples()]
    for row, rows in cells:
        last = rows & (TIME[rows].max() == TIME)
        ends_early = TIME[rows].max() < HORIZON and (STATUS[last] == 0).any()
        close(row.observed, np.nan if ends_early else aalen_johansen(rows, weights))
        close(row.mean_probability, np.average(RISK[rows], weights=weights[rows]))
        assert (row.patients, row.positives) == (rows.sum(), EVENT[rows].sum())
    assert len(cells) > 10


@pytest.mark.parametrize("dataset", ["timed", "repeated"])
def test_incidence_curves_and_their_errors_equal_statsmodels(view, dataset):
    found = view("incidence_curves", dataset, where="time IN (4, 12)")
    assert len(found) == 6
    for row in found.itertuples():
        rows = in_group(row.risk_group)
        curve = CumIncidenceRight(TIME[rows], STATUS[rows])
        at = np.searchsorted(curve.times, row.time, "right") - 1
        risk, error = curve.cinc[0][at], curve.cinc_se[0][at]
        close([row.observed, row.at_risk], [risk, (TIME[rows] >= row.time).sum()])
        size = risk * (1 - risk) / error**2
        limits = sm.stats.proportion_confint(risk * size, size, method="beta")
        close([row.ci_low, row.ci_high], limits, 0.05 * np.ptp(limits))


def test_follow_up_has_the_reverse_kaplan_meier_median_and_greenwoods_variance(view):
    [found], status = view("follow_up", "alone").itertuples(), STATUS % 2
    reverse = sm.SurvfuncRight(TIME, 1 - status)
    quartiles = [found.follow_up_q1, found.median_follow_up, found.follow_up_q3]
    close(quartiles, [reverse.quantile(share) for share in (0.25, 0.5, 0.75)])
    lost = ((status == 0) & (TIME < HORIZON)).sum()
    assert (found.patients, found.events, found.censored_before_horizon) == (
        ROWS,
        status.sum(),
        lost,
    )
    curve = sm.SurvfuncRight(TIME, status)
    at = np.searchsorted(curve.surv_times, HORIZON, "right") - 1
    risk = 1 - curve.surv_prob[at]
    size = risk * (1 - risk) / curve.surv_prob_se[at] ** 2
    close(found.observed, risk)
    limits = sm.stats.proportion_confint(risk * size, size, method="beta")
    close([found.ci_low, found.ci_high], limits, 5e-4)


def test_curves_weight_the_patients_whose_outcome_is_known(view):
    grid, rocs = np.arange(101) / 100, []
    for fold in range(3):
        weights = censoring_weights(fold == ALL % 3)
        x, y, _ = metrics.roc_curve(EVENT, RISK, sample_weight=weights)
        rocs.append(np.interp(grid, x.round(9), y))
    close(view("roc_curves", "timed").sensitivity, np.mean(rocs, axis=0), 1e-6)
    weights = censoring_weights(ALL >= 0)
    swept = view("threshold_sweep", "timed", where="cutoff = 0.3")
    close(swept.sensitivity, np.average(RISK > 0.3, weights=weights * EVENT))


def test_net_benefit_and_its_gain_come_from_the_curve_of_those_treated(view):
    def benefit(treated, cutoff):
        risk = aalen_johansen(treated)
        return treated.mean() * (risk - (1 - risk) * cutoff / (1 - cutoff))

    where = "config = 'model' AND cutoff IN (0.1, 0.3, 0.5)"
    curve, gains = (
        view(name, "scored", where=where) for name in ("decision_curves", "net_benefit_gains")
    )
    close(curve.net_benefit, [benefit(cutoff < RISK, cutoff) for cutoff in (0.1, 0.3, 0.5)])
    close(curve.treat_all, [benefit(ALL >= 0, cutoff) for cutoff in curve.cutoff])
    close(
        curve.net_benefit - gains.gain,
        [benefit(cutoff < RISK[::-1], cutoff) for cutoff in curve.cutoff],
    )
    assert view("decision_curves", "timed").net_benefit.notna().all()


def test_a_subgroup_has_its_own_curve_of_censoring(view):
    found = view("subgroup_scores", "timed").set_index(["subgroup", "metric"]).sort_index()
    risk, folds = aalen_johansen(ODD), [censoring_weights(ODD & (k == ALL % 3)) for k in range(3)]
    aucs = [metrics.roc_auc_score(EVENT, RISK, sample_weight=weights) for weights in folds]
    expected = {
        "observed_risk": risk,
        "oe_ratio": risk / RISK[ODD].mean(),
        "roc_auc": np.mean(aucs),
    }
    close(found.loc["odd"].estimate[list(expected)], list(expected.values()))
    assert set(found.loc["odd"].patients) == {ODD.sum()}
    assert found.loc["short"].estimate.isna().all()  # No one in it reaches the horizon.


@pytest.mark.parametrize(
    ("kind", "name", "estimates"),
    [
        ("classes", "confusion", ["share"]),
        ("classes", "roc_curves", ["sensitivity"]),
        ("classes", "precision_recall_curves", ["precision", "prevalence"]),
        ("classes", "threshold_sweep", ["sensitivity", "npv", "f1"]),
        ("classes", "calibration_bins", ["observed", "mean_probability"]),
        ("classes", "calibration_fits", ["slope", "intercept"]),
        ("classes", "decision_curves", ["net_benefit", "treat_all"]),
        ("classes", "risk_shifts", ["shift"]),
        ("classes", "subgroup_scores", ["estimate"]),
        ("timed", "subgroup_scores", ["estimate"]),
        ("timed", "incidence_curves", ["observed"]),
        ("timed", "follow_up", ["median_follow_up", "observed"]),
        ("values", "subgroup_scores", ["estimate"]),
        ("values", "prediction_intervals", ["coverage", "width"]),
    ],
)
def test_whole_weights_act_as_copies_and_their_scale_does_not_matter(view, kind, name, estimates):
    found = view(name, *(f"{kind} {each}" for each in ("copied", "scaled", "weighted")))
    keys = ["subgroup", "metric", "feature", "contrast", "actual", "predicted"]
    found = found.sort_values([key for key in keys if key in found], kind="stable")
    copied, scaled, weighted = (part for _, part in found.groupby("dataset"))
    close(weighted[estimates], copied[estimates], 1e-7)
    close(weighted.select_dtypes("number"), scaled.select_dtypes("number"), 1e-7)


def test_weighted_intervals_have_the_sandwich_variance(view):
    [fit] = view("calibration_fits", "classes weighted").itertuples()
    model = sm.GLM(
        Y, sm.add_constant(special.logit(RISK)), sm.families.Binomial(), var_weights=WEIGHTS
    )
    error = model.fit(cov_type="HC0", tol=1e-12).bse[1] * np.sqrt(1.5 * ROWS / (ROWS - 1))
    cases = WEIGHTS[Y == 1].sum() ** 2 / (WEIGHTS[Y == 1] ** 2).sum()
    close(fit.slope_high - fit.slope, stats.t.ppf(0.975, int(cases) - 1) * error, 0.01 * error)
    [at] = view("decision_curves", "classes weighted", where="cutoff = 0.2").itertuples()
    benefit = (RISK > 0.2) * np.where(Y, 1, -0.25)
    error = sm.WLS(benefit, ONES, WEIGHTS).fit(cov_type="HC1").bse[0]
    close(at.ci_high - at.net_benefit, 1.97 * error * 1.5**0.5, 0.02 * error)
    limits = ["estimate", "ci_low", "ci_high"]
    whole = view("scores", "classes weighted", where="metric = 'roc_auc'")[limits]
    part = view(
        "subgroup_scores", "classes weighted", where="metric = 'roc_auc' AND subgroup = 'all'"
    )
    close(part[limits], whole)


def test_a_time_to_event_is_cut_into_thirds_unless_the_suite_gives_cuts(view):
    found = view("risk_groups", "thirds", "default", "timed").groupby("dataset").cuts.first()
    close(list(found), [[0.3, 0.7], np.quantile(RISK, [1 / 3, 2 / 3]), [0.2, 0.5]], 0.001)


@pytest.mark.parametrize(
    "name", ["confusion", "calibration_fits", "hard_patients", "class_roc_curves", "class_counts"]
)
def test_views_of_classes_have_no_rows_for_other_outcomes(view, name):
    assert view(name, "timed", "values").empty


def test_values_are_described_in_bins_and_subgroups(view):
    residuals, bins = VALUE - X, np.argsort(np.argsort(X)) * 10 // ROWS
    found = view("value_bins", "values weighted")
    assert list(found.patients) == [ROWS / 10] * 10
    for row in found.itertuples():
        own, weights = residuals[bins == row.bin], WEIGHTS[bins == row.bin]
        quartiles = np.quantile(own, [0.25, 0.75], weights=weights, method="inverted_cdf")
        close([row.residual_q1, row.residual_q3], quartiles)
        close(
            [row.mean_error, row.mean_observed - row.mean_predicted],
            np.average(own, weights=weights),
        )
    odd = view("subgroup_scores", "values", where="subgroup = 'odd'").set_index("metric")
    own = residuals[ODD]
    close(
        odd.estimate[["rmse", "mae", "mean_error"]],
        [np.mean(own**2) ** 0.5, abs(own).mean(), own.mean()],
    )
    close((odd.ci_high - odd.estimate).mean_error, 1.97 * stats.sem(own) * 1.5**0.5, 1e-3)
    [covered] = view("prediction_intervals", "values").itertuples()
    inside = (abs(residuals) <= MARGIN).sum()
    expected = [
        inside / ROWS,
        *sm.stats.proportion_confint(inside, ROWS, method="beta"),
        2 * MARGIN,
    ]
    close([covered.coverage, covered.ci_low, covered.ci_high, covered.width], expected, 1e-6)


@pytest.mark.parametrize(
    "name",
    [
        "roc_curves", "decision_curves", "risk_groups", "incidence_curves", "follow_up",
        "subgroup_scores", "value_bins", "prediction_intervals",
    ],
)  # fmt: skip
def test_an_old_client_gives_the_same_rows(view, name):
    datasets = ["repeated", *(f"{kind} weighted" for kind in KINDS)]
    pd.testing.assert_frame_equal(view(name, *datasets, client="old"), view(name, *datasets))


def test_the_summary_of_sites_follows_the_outcomes_unit(view):
    found = view("site_summary", "in 1", "in 1000").set_index(["metric", "dataset"]).sort_index()
    figures = ["estimate", "ci_low", "ci_high", "prediction_low", "prediction_high"]
    for metric, factor in {"rmse": 1000, "mae": 1000, "r2": 1}.items():
        small, large = found.loc[metric, figures].to_numpy(float)
        np.testing.assert_allclose(large, small * factor, rtol=1e-5)
    sites = view("site_scores", "in 1", where="metric = 'rmse'").estimate
    assert sites.min() < found.estimate["rmse", "in 1"] < sites.max()


def test_a_large_table_gets_the_same_incidence_curves_from_merged_rows(tmp_path):
    copies, found = 1 + 5000 // ROWS, []
    for rows in (ALL, np.repeat(ALL, copies)):
        factory.record(path := tmp_path / f"{len(rows)}.duckdb", board("d", "timed", rows))
        with read(path) as connection:
            query = "FROM incidence_curves WHERE time IN (4, 12) ORDER BY risk_group, time"
            found.append(connection.sql(query).df())
    small, large = found
    close(large.observed, small.observed)
    close(large.at_risk, copies * small.at_risk)
    ratios = (small.ci_high - small.ci_low) / (large.ci_high - large.ci_low)
    assert ratios.to_numpy() == pytest.approx(copies**0.5, rel=0.15)


def test_merging_like_patients_with_several_rows_changes_no_incidence_curve(tmp_path):
    """Under 5,000 rows nothing is merged. Twice those patients must have half the variance."""
    copies, found = 1 + 2500 // ROWS, []
    for rows in (np.tile(ALL, copies), np.tile(ALL, 2 * copies)):
        made, results = board("d", "timed", rows)
        patients = np.arange(len(rows)) // ROWS * ROWS + np.argsort(np.argsort(TIME))[rows] // 3
        made = replace(made, table=replace(made.table, groups=patients))
        factory.record(path := tmp_path / f"{len(rows)}.duckdb", (made, results))
        with read(path) as connection:
            query = "FROM incidence_curves WHERE time IN (4, 12) ORDER BY risk_group, time"
            found.append(connection.sql(query).df())
    half, whole = found
    close(whole.observed, half.observed)
    ratios = (half.ci_high - half.ci_low) / (whole.ci_high - whole.ci_low)
    assert ratios.to_numpy() == pytest.approx(2**0.5, rel=0.03)
