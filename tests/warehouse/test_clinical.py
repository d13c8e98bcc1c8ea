"""The clinical views against scikit-learn, statsmodels and brute force, on both clients."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from tests.warehouse import factory

QUERIES = {
    name: f"FROM {name}"
    for name in (
        "predictions", "scores", "cohort", "confusion", "curve_points", "roc_curves",
        "precision_recall_curves", "threshold_sweep", "decision_curves", "calibration_bins",
        "calibration_fits", "risk_groups", "predictive_values", "subgroup_scores", "hard_patients",
        "risk_shifts", "subgroup_differences", "net_benefit_gains", "sample_size",
        "class_probabilities", "class_roc_curves",
    )
} | {
    "ages": "FROM prediction_features WHERE feature = 'age'",
    "asked": "FROM predictive_values_at([0.25]) WHERE dataset = 'plain'",
    "slices": """
        SELECT dataset, config, row_id % 7 AS slice,
            slice_auc(actual = 'yes', probability, repeat, fold) AS auc
        FROM predictions GROUP BY ALL""",
}  # fmt: skip
CLIENT = """
import duckdb, json, sys
connection = duckdb.connect(sys.argv[1], read_only=True)
connection.execute("SET enable_progress_bar = false")
found = {}
for name, query in json.loads(sys.argv[2]).items():
    rows = connection.execute(query).fetchall()
    found[name] = {"columns": [column[0] for column in connection.description], "data": rows}
print(json.dumps(found, allow_nan=False))
"""
BINARY = ["plain", "repeated", "grouped", "holdout", "sites"]
AUCS = {"good": 0.88, "weak": 0.65}


def boards():
    def board(name, kind="kfold", repeats=1, decimals=None, **table):
        data = factory.make_table(name, rows=140, seed=len(name), **table)
        everyone = np.ones(140, dtype=bool)
        subgroups = {"all": everyone, "none": ~everyone, "ill": data.outcome.y == 1}
        data = replace(data, subgroups=data.subgroups | subgroups)
        made = factory.make_board(data, kind, repeats=repeats, folds=4)
        return made, list(factory.simulate(made, AUCS, decimals=decimals))

    plain, results = board("plain", decimals=2)
    labels = plain.table.outcome.y
    first = results[1]
    results += [
        factory.from_probabilities(plain, "perfect", 0.07 + 0.86 * labels),
        factory.from_probabilities(
            plain, "certain", np.where(np.arange(140) % 9, labels, 1 - labels)
        ),
        replace(first, name="broken", folds=(factory.FoldResult(failure="no"), *first.folds[1:])),
    ]
    yield plain, results
    yield board("repeated", repeats=3, decimals=1)
    yield board("grouped", repeats=2, group_size=4)
    yield board("holdout", kind="holdout")
    yield board("three", classes=3)
    # One site has no positive row.
    table = factory.make_table("sites", rows=140, sites=4)
    table = replace(
        table, outcome=replace(table.outcome, y=table.outcome.y * (table.sites.codes > 0))
    )
    sites = factory.make_board(replace(table, subgroups={"all": table.row_ids >= 0}), "sites")
    yield sites, factory.simulate(sites, AUCS)


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    path = tmp_path_factory.mktemp("clinical") / "bench.duckdb"
    factory.record(path, *boards(), clinical={"prevalence": [0.01, 0.2], "risk_groups": [0.2, 0.6]})
    return path


@pytest.fixture(scope="module", params=["current", "old"])
def view(request, warehouse):
    environment = dict(os.environ)
    if request.param == "old":
        if not environment.get("BENCH_OLD_DUCKDB"):
            pytest.skip("set BENCH_OLD_DUCKDB to a folder that holds DuckDB 1.3")
        environment["PYTHONPATH"] = environment["BENCH_OLD_DUCKDB"]
    command = [sys.executable, "-c", CLIENT, warehouse, json.dumps(QUERIES)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    frames = {name: pd.DataFrame(**each) for name, each in json.loads(done.stdout).items()}
    frames["predictions"]["y"] = frames["predictions"].actual == "yes"

    def rows(name, dataset, config=None, **equal):
        frame = frames[name]
        for column, value in {"dataset": dataset, "config": config, **equal}.items():
            frame = frame if value is None else frame[frame[column] == value]
        return frame

    return rows


def whole_folds(tested):
    return [fold for _, fold in tested.groupby(["repeat", "fold"]) if fold.y.nunique() == 2]


def repeats(tested):
    return tested["repeat"].nunique()


def close(found, expected, tolerance=1e-8):
    np.testing.assert_allclose(np.array(found, float), np.array(expected, float), atol=tolerance)


def exact_interval(k, n):
    low, high = sm.stats.proportion_confint(k, n, method="beta")
    return [low, high]


@pytest.mark.parametrize("dataset", [*BINARY, "three"])
@pytest.mark.parametrize("config", ["good", "baseline"])
def test_confusion_counts_are_averaged_over_repeats(view, dataset, config):
    tested, found = view("predictions", dataset, config), view("confusion", dataset, config)
    matrix = metrics.confusion_matrix(tested.actual, tested.predicted)
    close(found.patients, matrix.ravel() / repeats(tested))
    close(found.share, (matrix / matrix.sum(axis=1, keepdims=True)).ravel())


@pytest.mark.parametrize("dataset", BINARY)
def test_curve_points_equal_scikit_learns_in_each_fold(view, dataset):
    for fold in whole_folds(view("predictions", dataset, "good")):
        at = {"repeat": fold["repeat"].iloc[0], "fold": fold.fold.iloc[0]}
        found = view("curve_points", dataset, "good", **at)
        expected = metrics.roc_curve(fold.y, fold.probability, drop_intermediate=False)
        close(found[["false_positive_rate", "sensitivity", "cutoff"]].T, np.array(expected)[:, 1:])
        close(found.precision, metrics.precision_recall_curve(fold.y, fold.probability)[0][-2::-1])


def test_a_fold_without_positives_has_no_sensitivity(view):
    found = view("curve_points", "sites", "good", fold=0)
    assert len(found) and found.sensitivity.isna().all()


@pytest.mark.parametrize("dataset", BINARY)
@pytest.mark.parametrize("config", ["good", "baseline"])
def test_curves_are_means_of_the_folds_curves(view, dataset, config):
    grid, rocs, precisions, weights = np.arange(101) / 100, [], [], []
    for fold in whole_folds(view("predictions", dataset, config)):
        rocs.append(np.interp(grid, *metrics.roc_curve(fold.y, fold.probability)[:2]))
        precision, recall, _ = metrics.precision_recall_curve(fold.y, fold.probability)
        precisions.append([precision[recall >= wanted][-1] for wanted in grid[1:]])
        weights.append(fold.y.sum() * (~fold.y).mean() if dataset == "sites" else 1)
    close(view("roc_curves", dataset, config).sensitivity, np.average(rocs, 0, weights))
    found = view("precision_recall_curves", dataset, config).precision
    close(found, np.average(precisions, 0, weights))


@pytest.mark.parametrize("dataset", ["plain", "repeated"])
def test_the_sweep_and_net_benefit_equal_a_count_at_each_cutoff(view, dataset):
    tested, cutoffs = view("predictions", dataset, "good"), np.arange(101) / 100
    called, y = tested.probability.to_numpy() > cutoffs[:, None], tested.y.to_numpy()
    tp, fp = (called & y).sum(axis=1), (called & ~y).sum(axis=1)
    found = view("threshold_sweep", dataset, "good")
    close(found[["tp", "fp"]].T, np.array([tp, fp]) / repeats(tested))
    close(found.accuracy, (called == y).mean(axis=1))
    close(found.specificity, 1 - fp / (~y).sum())
    assert pd.isna(found.precision.iloc[-1])  # No one is called positive.
    curve, odds = view("decision_curves", dataset, "good"), cutoffs[1:-1] / (1 - cutoffs[1:-1])
    curve = curve.sort_values("cutoff")
    close(curve.net_benefit, (tp[1:-1] - fp[1:-1] * odds) / len(y))
    close(curve.treat_all, y.mean() - (1 - y.mean()) * odds)


@pytest.mark.parametrize("dataset", ["holdout", "grouped"])
def test_calibration_bins_equal_scikit_learns(view, dataset):
    tested = view("predictions", dataset, "good")
    found = view("calibration_bins", dataset, "good")
    expected = calibration_curve(tested.y, tested.probability, n_bins=10)
    close(found[["observed", "mean_probability"]].T, expected)


@pytest.mark.parametrize("dataset", ["plain", "repeated"])
def test_risk_groups_have_exact_intervals_that_repeats_do_not_narrow(view, dataset):
    tested = view("predictions", dataset, "good")
    bands = np.array(["low", "middle", "high"])[np.digitize(tested.probability, [0.2, 0.6])]
    found = view("risk_groups", dataset, "good")
    assert list(found.risk_group) == ["low", "middle", "high"]
    for row in found.itertuples():
        k, n = tested.y[bands == row.risk_group].agg(["sum", "size"]) / repeats(tested)
        close(
            [row.positives, row.patients, row.ci_low, row.ci_high],
            [k, n, *exact_interval(k, n)],
            1e-6,
        )


def calibration_models(tested):
    eps = np.finfo(float).eps
    x, y = special.logit(tested.probability.clip(eps, 1 - eps).to_numpy()), tested.y.to_numpy(float)
    keys = {"family": sm.families.Binomial(), "var_weights": np.full(len(y), 1 / repeats(tested))}
    return sm.GLM(y, sm.add_constant(x), **keys), sm.GLM(y, np.ones(len(y)), offset=x, **keys)


@pytest.mark.parametrize("dataset", ["plain", "repeated", "holdout"])
@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_calibration_slope_and_intercept_equal_statsmodels(view, dataset):
    tested = view("predictions", dataset, "weak")
    found = view("calibration_fits", dataset, "weak").iloc[0]
    widening = {"plain": 1.5, "repeated": 1.75 - 0.25 / 3, "holdout": 1}[dataset]
    quantile = stats.t.ppf(0.975, tested.y.sum() / repeats(tested) - 1)
    patients = {"groups": tested.row_id.to_numpy(), "use_correction": False}
    for name, model in zip(["slope", "intercept"], calibration_models(tested), strict=True):
        start = np.zeros(model.exog.shape[1])
        fit = model.fit(start_params=start, tol=1e-12, cov_type="cluster", cov_kwds=patients)
        close(found[name], fit.params[-1], 1e-6)
        # Ours also has Bessel's correction within each class.
        margin = (found[f"{name}_high"] - found[f"{name}_low"]) / 2
        assert 1 < margin / (quantile * fit.bse[-1] * widening**0.5) < 1.07


def test_a_slope_that_does_not_exist_is_null(view):
    for config in ("baseline", "perfect"):
        found = view("calibration_fits", "plain", config).iloc[0]
        assert pd.isna(found.slope) and pd.notna(found.intercept)


def test_probabilities_of_0_and_1_are_clipped_and_counted(view):
    found = view("calibration_fits", "plain", "certain").iloc[0]
    free, _ = calibration_models(view("predictions", "plain", "certain"))
    close([found.slope, found.clipped], [free.fit(tol=1e-12).params[1], 1], 1e-6)


def test_at_the_cohorts_prevalence_predictive_values_are_precision_and_npv(view):
    found = view("asked", "plain", "good").iloc[0]
    scores = view("scores", "plain", "good").set_index("metric").estimate
    close([found.ppv, found.npv], scores[["precision", "npv"]])


def test_predictive_limits_solve_the_equation_of_the_combined_limits(view):
    scores = view("scores", "repeated", "good").set_index("metric")
    se, sp = scores.loc["sensitivity"], scores.loc["specificity"]
    found = view("predictive_values", "repeated", "good")
    assert sorted(found.prevalence) == [0.01, 0.2]
    for row in found.itertuples():
        odds = row.prevalence / (1 - row.prevalence)
        low, high = (limit / (1 - limit) / odds for limit in (row.ppv_low, row.ppv_high))
        false_alarms = 1 - sp.estimate
        close(
            se.estimate - low * false_alarms,
            np.hypot(se.estimate - se.ci_low, low * (sp.estimate - sp.ci_low)),
        )
        close(
            high * false_alarms - se.estimate,
            np.hypot(se.ci_high - se.estimate, high * (sp.ci_high - sp.estimate)),
        )
        assert row.npv_low < row.npv < row.npv_high


def test_predictive_values_at_the_extremes_are_null_or_keep_their_width(view):
    never = view("predictive_values", "plain", "baseline", prevalence=0.2).iloc[0]
    assert never[["ppv", "ppv_low", "ppv_high"]].isna().all() and never.npv == pytest.approx(0.8)
    perfect = view("predictive_values", "plain", "perfect", prevalence=0.01).iloc[0]
    assert perfect.ppv == perfect.ppv_high == 1 and 0 < perfect.ppv_low < 0.5


def test_a_subgroup_is_scored_on_its_own_rows(view):
    tested = view("ages", "repeated", "good")
    old = tested[tested.value >= 60].assign(y=lambda rows: rows.actual == "yes")
    found = view("subgroup_scores", "repeated", "good", subgroup="old").set_index("metric")
    aucs = [metrics.roc_auc_score(fold.y, fold.probability) for fold in whole_folds(old)]
    k, n = (old.predicted[old.y] == "yes").sum() / 3, old.y.sum() / 3
    close(
        found.loc["roc_auc", ["estimate", "patients", "positives"]],
        [np.mean(aucs), len(old) / 3, n],
    )
    close(found.loc["sensitivity", ["ci_low", "ci_high"]], exact_interval(k / 2, n / 2), 1e-6)
    close(found.loc["sensitivity", ["exact_low", "exact_high"]], exact_interval(k, n), 1e-6)


def test_what_a_subgroup_cannot_show_is_null(view):
    empty = view("subgroup_scores", "plain", "good", subgroup="none")
    assert list(empty.patients) == 9 * [0] and empty.estimate.isna().all()
    ill = view("subgroup_scores", "plain", "good", subgroup="ill")
    assert set(ill[ill.estimate.isna()].metric) == {"roc_auc", "specificity", "calibration_slope"}


@pytest.mark.parametrize("dataset", ["repeated", "holdout", "sites"])
def test_the_auc_of_a_slice_is_a_mean_over_its_folds(view, dataset):
    tested = view("predictions", dataset, "weak")
    for row in view("slices", dataset, "weak").itertuples():
        folds = whole_folds(tested[tested.row_id % 7 == row.slice])
        aucs = [metrics.roc_auc_score(fold.y, fold.probability) for fold in folds]
        close(row.auc, np.mean(aucs) if aucs else np.nan)


def test_hard_patients_count_neither_the_baseline_nor_a_failed_config(view):
    tested = view("predictions", "plain")
    tested = tested[~tested.config.isin(["baseline", "broken"])]
    found = view("hard_patients", "plain").sort_values("row_id")
    close(found.share_wrong, (tested.actual != tested.predicted).groupby(tested.row_id).mean())
    assert set(found.configs) == {4}


def test_a_features_shift_in_risk_leaves_out_missing_values(view):
    tested = view("ages", "repeated", "good").dropna(subset="value")
    high = tested.value > tested.value.mean()
    found = view("risk_shifts", "repeated", "good", feature="age").iloc[0]
    expected = tested.probability[high].mean() - tested.probability[~high].mean()
    close(found[["shift", "patients"]], [expected, high.sum() / 3])
    assert set(view("risk_shifts", "repeated", "good").contrast) == {
        "above the mean",
        "higher",
        "F",
        "M",
    }


@pytest.mark.parametrize(
    "name", ["roc_curves", "calibration_fits", "risk_groups", "threshold_sweep"]
)
def test_failed_configs_and_more_than_two_classes_have_no_curves(view, name):
    assert view(name, "plain", "broken").empty and view(name, "three").empty


def test_each_of_three_classes_has_its_curve_against_the_rest(view):
    tested, grid = view("class_probabilities", "three", "good"), np.arange(101) / 100
    for name, rows in tested.groupby("class"):
        folds = [fold for _, fold in rows.groupby("fold")]
        curves = [metrics.roc_curve(fold.actual == name, fold.probability)[:2] for fold in folds]
        found = view("class_roc_curves", "three", "good", **{"class": name})
        expected = np.mean([np.interp(grid, *curve) for curve in curves], axis=0)
        close(found.sort_values("false_positive_rate").sensitivity, expected)
    assert tested["class"].nunique() == 3
