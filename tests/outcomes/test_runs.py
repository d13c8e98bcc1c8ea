"""Whole runs on a time to event, a measurement and sampling weights."""

from pkgutil import resolve_name

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from scipy import stats
from sklearn import ensemble, linear_model, metrics, neighbors, neural_network, svm, tree
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from bench.decide.conformal import learn_limits
from bench.decide.inner import OutOfFold
from bench.errors import SuiteError
from bench.outcomes import Continuous
from bench.steps.catalogue import REGRESSORS
from tests.study import followed, frame, patients

pytestmark = pytest.mark.filterwarnings("ignore")
TIMED = {"follow_up": "days", "horizon": [6, 9], "censored": 0, "positive": 1}
MEASURED = {"outcome": "continuous"}
SEED, FEW = {"random_state": 42}, {"n_estimators": 6}
QUIET = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
PLAIN = {
    "linear": (linear_model.LinearRegression(), {}),
    "knn": (neighbors.KNeighborsRegressor(), {}),
    "svm": (svm.SVR(), {}),
    "sgd": (linear_model.SGDRegressor(**SEED), {}),
    "decision_tree": (tree.DecisionTreeRegressor(**SEED), {}),
    "random_forest": (ensemble.RandomForestRegressor(**SEED), FEW),
    "extra_trees": (ensemble.ExtraTreesRegressor(**SEED), FEW),
    "gradient_boosting": (ensemble.GradientBoostingRegressor(**SEED), FEW),
    "hist_gradient_boosting": (ensemble.HistGradientBoostingRegressor(**SEED), {"max_iter": 6}),
    "adaboost": (ensemble.AdaBoostRegressor(**SEED), FEW),
    "mlp": (neural_network.MLPRegressor(**SEED), {"max_iter": 10}),
    "xgboost": (XGBRegressor(n_jobs=1, **SEED), FEW),
    "lightgbm": (LGBMRegressor(n_jobs=1, verbose=-1, **SEED), FEW),
    "catboost": (CatBoostRegressor(**QUIET, **SEED), {"iterations": 6}),
}
# Any other regressor is compared with its own class. An exported model has none.
for name in REGRESSORS.keys() - PLAIN.keys() - {"baseline", "model"}:
    plain = resolve_name(REGRESSORS[name].target)(**REGRESSORS[name].defaults)
    PLAIN[name] = plain.set_params(**(SEED if "random_state" in plain.get_params() else {})), {}


def timed(rows=240, **options):
    values, time, status = followed(rows, **options)
    return frame(values, status, days=time)


def measured(rows=150):
    values = patients(rows)[0]
    return values, 50 + 5 * values[:, 0] + 4 * np.random.default_rng(1).normal(size=rows)


def predicted(study, config, column="predicted_value"):
    return study.view("predictions", config=config).sort("row_id")[column].to_numpy()


def test_every_regressor_predicts_as_scikit_learn_does(study):
    values, y = measured()
    models = {name: {"params": params} for name, (_, params) in PLAIN.items()}
    study.run(frame(values, y), dataset=MEASURED, matrix={"model": list(PLAIN)}, models=models)
    folds = PredefinedSplit(study.folds())
    for name, (model, params) in PLAIN.items():
        model.set_params(**params)
        if REGRESSORS[name].depends_on_unit:
            model = TransformedTargetRegressor(model, transformer=StandardScaler())
        plain = make_pipeline(StandardScaler(), model)
        assert predicted(study, name) == pytest.approx(
            cross_val_predict(plain, values, y, cv=folds)
        )
    board = study.view("leaderboard")
    assert board["metric"][0] == "rmse" and board["estimate"].is_sorted()


def test_tuning_and_conformal_intervals_come_from_the_other_folds(study):
    values, y = measured(400)
    grid = {"alpha": [0.1, 30.0, 3000.0]}
    ensembles = {
        kind: {"kind": kind, "members": ["linear", "knn"]} for kind in ("greedy", "stacking")
    }
    study.run(
        frame(values, y), dataset=MEASURED, models={"linear": {"tune": grid}},
        matrix={"model": ["linear", *ensembles]}, ensembles=ensembles,
    )  # fmt: skip
    folds = study.folds()
    train, inner = folds != 0, PredefinedSplit(folds[folds != 0])
    search = GridSearchCV(
        make_pipeline(StandardScaler(), linear_model.Ridge()), {"ridge__alpha": grid["alpha"]},
        scoring="neg_root_mean_squared_error", cv=inner,
    ).fit(values[train], y[train])  # fmt: skip
    plain = cross_val_predict(search.best_estimator_, values[train], y[train], cv=inner)
    errors = OutOfFold(Continuous(y[train], ("y",)), inner.test_fold - 1, plain[:, None])
    high = predicted(study, "linear", "prediction_high")[~train]
    assert high == pytest.approx(learn_limits(errors, None)(search.predict(values[~train]))[:, 1])
    for name in ensembles:
        low, high = (predicted(study, name, f"prediction_{end}") for end in ("low", "high"))
        assert 0.92 < ((low <= y) & (y <= high)).mean() < 0.98 and (high - low).mean() < 19


@pytest.mark.parametrize("weighted", [False, True])
def test_a_linear_formula_has_statsmodels_coefficients(study, weighted):
    (values, y), weights = measured(), np.linspace(100, 700, 150)
    table = frame(values, y, **({"w": weights} if weighted else {}))
    dataset = MEASURED | ({"weight": "w"} if weighted else {})
    models = {"linear": {"formula": "x0 + x1"}}
    study.run(table, dataset=dataset, matrix={"model": "linear"}, models=models)
    model = sm.WLS(y, sm.add_constant(values[:, :2]), weights if weighted else 1.0)
    found = study.view("coefficients")
    fit = model.fit(cov_type="HC0") if weighted else model.fit()
    assert found["coefficient"].to_numpy() == pytest.approx(fit.params)
    assert found["standard_error"].to_numpy() == pytest.approx(
        fit.bse, rel=0.005 if weighted else 1e-6
    )
    assert weighted or found["ci_low"].to_numpy() == pytest.approx(fit.conf_int()[:, 0])


def test_weights_apply_to_fits_metrics_and_tests_whatever_their_unit(study):
    values, labels = patients(200)
    weights, found = np.exp(values[:, 2]), []
    sections = {"dataset": {"weight": "w"}, "validation": {"kind": "holdout", "test": 0.4}}
    for unit in (1, 5000):
        study.run(frame(values, labels, w=unit * weights), **sections)
        found.append(study.view("scores", config="logistic").sort("metric"))
    limits = [each.select("estimate", "ci_low", "ci_high").to_numpy() for each in found]
    assert limits[0] == pytest.approx(limits[1], abs=1e-6)
    test = np.isin(np.arange(200), study.view("splits")["row_id"])
    plain = make_pipeline(StandardScaler(), linear_model.LogisticRegression()).fit(
        values[~test], labels[~test],
        logisticregression__sample_weight=weights[~test] / weights[~test].mean(),
    )  # fmt: skip
    risks = plain.predict_proba(values[test])[:, 1]
    assert study.risks("logistic") == pytest.approx(risks)
    estimates, w = dict(found[1].select("metric", "estimate").rows()), weights[test]
    assert estimates["roc_auc"] == pytest.approx(
        metrics.roc_auc_score(labels[test], risks, sample_weight=w)
    )
    assert estimates["sensitivity"] == pytest.approx(
        metrics.recall_score(labels[test], risks > 0.5, sample_weight=w)
    )
    assert "clopper_pearson" not in found[1]["method"]
    # Unequal weights widen a proportion's interval, from that of its own few trials.
    called = risks > 0.5
    plain = stats.binomtest(labels[test][called].sum(), called.sum()).proportion_ci()
    low, high = found[1].filter(metric="precision").select("ci_low", "ci_high").row(0)
    assert 0.9 < (high - low) / (plain.high - plain.low) < 2
    assert set(study.view("comparisons")["test"]) == {"bootstrap"}


EVERYTHING = {
    "matrix": {"model": ["cox", "forest", "logistic", "points", "greedy", "stack"],
               "calibration": ["none", "sigmoid"]},
    "models": {
        "cox": {"tune": "auto"},
        "forest": {"use": "random_forest", "tune": {"n_estimators": [3, 6]}},
        "points": {"use": "score", "equation": "x0 * 10", "scale": "points"},
    },
    "ensembles": {"greedy": {"kind": "greedy"},
                  "stack": {"kind": "stacking", "members": ["cox", "forest"]}},
}  # fmt: skip


def test_no_test_outcome_reaches_a_prediction_of_a_time_to_event(study):
    table = timed(competing=True).with_columns(part=pl.int_range(pl.len()) % 4)
    dataset = TIMED | {"fold_column": "part"}
    tested = pl.col("part") == 0
    changed = table.with_columns(
        pl.when(tested).then(pl.col(name).shuffle(seed)).otherwise(name)
        for seed, name in enumerate(("days", "y"))
    )
    found = []
    for each in (table, changed):
        study.run(each, dataset=dataset, **EVERYTHING)
        assert set(study.view("configs")["status"]) == {"complete"}
        found.append(study.view("horizon_risks", fold=0).sort("config", "row_id", "horizon"))
    assert found[0]["probability"].to_numpy() == pytest.approx(found[1]["probability"], abs=1e-12)
    assert study.run(dataset=dataset, **EVERYTHING).fits_computed == 0


def test_scores_are_given_at_each_horizon_and_the_first_ranks(study):
    models = {"known": {"use": "score", "equation": "1 / (1 + exp(-x0))"}}
    explain = {"methods": ["shap", "lime", "permutation"], "configs": ["cox"], "sample": 10}
    study.run(
        timed(), dataset=TIMED, matrix={"model": ["cox", "known"]}, models=models, explain=explain
    )
    auc = study.view("scores", metric="roc_auc").sort("horizon")
    assert auc.filter(config="cox").select("horizon", "is_primary").rows() == [
        (6, True),
        (9, False),
    ]
    assert auc.filter(config="known")["estimate"].is_null().to_list() == [False, True]
    first = study.view("leaderboard", config="cox")["estimate"].item()
    assert first == auc.filter(config="cox")["estimate"][0] > 0.7
    assert study.view("auc_over_time", config="cox").height == 11
    shap = study.view("attributions", method="shap").group_by("row_id")
    sums = shap.agg(total=pl.sum("value") + pl.first("base_value")).sort("row_id")
    assert sums["total"].to_numpy() == pytest.approx(study.risks("cox")[sums["row_id"]])
    for method in ("shap", "lime", "permutation"):
        assert study.view("importances", method=method).sort("rank")["feature"][0] == "x0"


@pytest.mark.parametrize(
    "design", [{"kind": "holdout", "validation": 0.25}, {"kind": "bootstrap", "repeats": 5},
               {"kind": "sites"}, {"kind": "temporal"}, {"repeats": 2}],
)  # fmt: skip
def test_every_design_takes_both_outcomes_with_groups_and_gaps(study, design):
    rows = pl.int_range(pl.len())
    table = timed(400).with_columns(
        id=rows // 2, centre=rows // 100, entry=rows // 2,
        x3=pl.when(rows % 9 > 0).then("x3"), level=pl.col("x0") + pl.col("days").log(),
    )  # fmt: skip
    roles = {"group": "id", "site": "centre", "time": "entry"}
    imputers = {"mice": {"params": {"imputations": 2}}}
    for keys, model in (
        (TIMED | {"drop": "level"}, "cox"),
        (MEASURED | {"target": "level", "drop": ["y", "days"]}, "linear"),
    ):
        matrix = {"model": model, "imputer": "mice", "outliers": "iqr"}
        study.run(table, dataset=keys | roles, validation=design, matrix=matrix, imputers=imputers)
        row = study.view("leaderboard").row(0, named=True)
        assert row["model"] == model and row["ci_low"] < row["estimate"] < row["ci_high"]
        assert study.view("optimism").is_empty() == (design.get("kind") != "bootstrap")


@pytest.mark.parametrize(
    ("dataset", "sections", "message"),
    [
        (TIMED, {"matrix": {"model": "cox", "resampler": "smote"}}, '"smote" needs classes'),
        (TIMED, {"matrix": {"model": "cox", "threshold": "youden"}}, "needs two classes"),
        (TIMED, {"matrix": {"model": "cox", "selector": "chi2"}}, '"chi2" needs classes'),
        (TIMED, {"matrix": {"model": "knn"}}, "takes no weights"),
        (TIMED, {"matrix": {"model": "linear"}}, "does not suit the outcome"),
        (TIMED, {"matrix": {"model": "sklearn.linear_model:Ridge"}}, "is a regressor"),
        (TIMED, {"matrix": {"model": "cox"}, "metric": "f1"}, "Choose from: harrell_c"),
        (TIMED, {"matrix": {"model": "v"}, "ensembles": {"v": {"kind": "hard", "members": "cox"}}},
         '"hard" needs classes'),
        (TIMED | {"time": "t"}, {"matrix": {"model": "cox"}, "validation": {"kind": "temporal"}},
         "no one has the event"),
        ({"drop": "days"}, {"matrix": {"model": "cox"}}, "does not suit the outcome"),
        ({"weight": "days"}, {"matrix": {"model": "knn"}}, "takes no weights"),
        (MEASURED | {"target": "x1", "drop": ["y", "days"]}, {}, "does not suit the outcome"),
    ],
)  # fmt: skip
def test_what_cannot_apply_is_refused_before_any_fit(study, dataset, sections, message):
    table = timed().with_columns(**({"t": pl.col("days")} if "time" in dataset else {}))
    with pytest.raises(SuiteError, match=message):
        study.plan(table, dataset=dataset, **sections)


def test_a_boosters_own_loss_is_refused_for_a_time_to_event(study):
    models = {"xgboost": {"params": {"objective": "survival:cox"}}}
    with pytest.raises(SuiteError, match=r"params\.objective: .*Poisson"):
        study.plan(timed(), dataset=TIMED, matrix={"model": "xgboost"}, models=models)


def test_a_member_without_an_inner_score_is_never_the_best(study):
    study.run(
        timed(), dataset=TIMED, metric="integrated_brier", matrix={"model": "best"},
        models={"noise": {"use": "score", "equation": "1 / (1 + exp(x3))"}},
        ensembles={"best": {"members": ["noise", "cox"], "top": 1}},
    )  # fmt: skip
    assert set(study.view("ensemble_members")["member"]) == {"cox"}


def test_errors_keep_their_interval_when_each_fold_is_one_group(study):
    values, y = measured(50)
    table = frame(values, y, id=np.arange(50) // 5)
    study.run(
        table,
        dataset=MEASURED | {"group": "id"},
        matrix={"model": "linear"},
        validation={"folds": 10},
    )
    row = study.view("leaderboard", config="linear").row(0, named=True)
    assert row["estimate"] == pytest.approx(
        metrics.root_mean_squared_error(y, predicted(study, "linear"))
    )
    assert row["ci_high"] > 1.3 * row["ci_low"]
