import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import bench
from bench.errors import SuiteError
from tests.study import frame, patients

VALUES, LABELS = patients()
RISKS = (1 / (1 + np.exp(1.5 - VALUES[:, 0]))).round(4)
TABLE = frame(VALUES, LABELS, risk=RISKS, site=np.resize(["a", "b", "c"], len(LABELS)))
RISK = {"use": "score", "column": "risk"}


def scripted(study, model, rows):
    folds = PredefinedSplit(study.folds())
    return cross_val_predict(model, rows, LABELS, cv=folds, method="predict_proba")[:, 1]


def test_features_equal_a_script_on_those_columns_and_are_all_that_an_export_needs(study):
    forest = {"params": {"n_estimators": 5}, "features": ["x3", "X0", "risk"]}
    models = {"random_forest": forest, "old": RISK}
    study.run(TABLE, models=models, matrix={"scaler": "none"})
    expected = scripted(
        study, RandomForestClassifier(5, random_state=42), TABLE["x3", "x0", "risk"].to_numpy()
    )
    assert study.risks("unscaled + random_forest") == pytest.approx(expected)
    run = bench.open(study.warehouse).run()
    model = run.export(
        study.folder / "m.joblib",
        config="unscaled + random_forest",
        suite=study.folder / "suite.toml",
    )
    whole = RandomForestClassifier(5, random_state=42).fit(
        rows := TABLE["x3", "x0", "risk"].to_numpy(), LABELS
    )
    assert model.predict_proba(TABLE["x0", "risk", "x3"]) == pytest.approx(
        whole.predict_proba(rows)
    )


def test_an_estimator_can_ask_for_a_frame(study):
    columns = make_column_transformer(
        (OneHotEncoder(categories=[[*"abc"]]), ["site"]), ("passthrough", ["x1"])
    )
    model = make_pipeline(columns, LogisticRegression())
    suite = {
        "datasets": {"d": {"data": TABLE, "target": "y"}},
        "models": {"own": {"use": model, "frame": True}},
        "matrix": {"resampler": ["none", "smote"]},
    }
    run = bench.run(suite, warehouse=study.warehouse, jobs=1)
    assert study.risks("own") == pytest.approx(scripted(study, model, TABLE.to_pandas()))
    assert "takes a frame" in study.view("configs", status="skipped")["reason"][0]
    expected = model.fit(TABLE.to_pandas(), LABELS).predict_proba(TABLE.to_pandas())
    assert run.export(study.folder / "m.joblib").predict_proba(TABLE) == pytest.approx(expected)


def test_a_score_is_used_as_it_is_and_no_other_model_sees_it(study):
    matrix = {"resampler": ["none", "smote"], "model": ["logistic"]}
    study.run(TABLE.drop("risk"), matrix=matrix)
    alone = study.risks("logistic")
    models = {
        "old": RISK,
        "percent": {"use": "score", "equation": "100 * risk", "scale": "percent"},
        "points": {"use": "score", "equation": "round(3 * x0)", "scale": "points"},
    }
    matrix["model"] += models
    assert study.run(TABLE, models=models, matrix=matrix, dataset={"drop": "risk"}).fits_computed
    assert study.risks("logistic") == pytest.approx(alone, abs=0)
    assert study.risks("old").tolist() == RISKS.tolist()
    assert study.risks("percent") == pytest.approx(RISKS)
    assert study.view("configs", model="old").height == 1
    points, tested = sm.add_constant((3 * VALUES[:, 0]).round()), study.folds() == 0
    fitted = sm.Logit(LABELS[~tested], points[~tested]).fit(disp=0)
    assert study.risks("points")[tested] == pytest.approx(fitted.predict(points[tested]))
    assert study.run(models=models, matrix=matrix, dataset={"drop": "risk"}).fits_computed == 0


def test_adding_a_score_by_its_equation_repeats_no_fit(study):
    study.run()
    models = {"logistic": {}, "old": {"use": "score", "equation": "1 / (1 + exp(-x0))"}}
    assert study.run(models=models, matrix={}).fits_computed == 0


def test_a_study_that_only_validates_a_score_trains_nothing(study):
    finished = study.run(TABLE["risk", "y"], models={"old": RISK}, matrix={})
    assert (finished.fits_computed, finished.has_scores) == (0, True)
    auc = study.view("scores", metric="roc_auc")
    assert auc["estimate"].to_list() == [pytest.approx(roc_auc_score(LABELS, RISKS))]
    run = bench.open(study.warehouse).run()
    run.report(study.folder / "report")
    assert (
        "an existing score, and developed no new model"
        in (study.folder / "report" / "README.md").read_text()
    )
    model = run.export(study.folder / "m.joblib", suite=study.folder / "suite.toml")
    assert model.predict_proba(TABLE)[:, 1] == pytest.approx(RISKS)


@pytest.mark.parametrize(("others", "repeats"), [([], 1), (["logistic"], 1), (["logistic"], 2)])
def test_a_risk_scores_error_is_delongs_and_is_not_widened(study, others, repeats):
    matrix = {"model": ["old", *others]}
    study.run(TABLE, models={"old": RISK}, matrix=matrix, validation={"repeats": repeats})
    aucs, placements = [], np.zeros(len(LABELS))
    for _, fold in study.view("predictions", config="old").group_by("repeat", "fold"):
        rows = fold["row_id"].to_numpy()
        cases, controls = rows[LABELS[rows] == 1], rows[LABELS[rows] == 0]
        wins = (np.sign(RISKS[cases, None] - RISKS[controls]) + 1) / 2
        placements[cases] += wins.mean(axis=1) / repeats
        placements[controls] += wins.mean(axis=0) / repeats
        aucs.append(wins.mean())
    classes = [placements[label == LABELS] for label in (0, 1)]
    error = np.sqrt(sum(each.var(ddof=1) / len(each) for each in classes))
    found = study.view("scores", metric="roc_auc", config="old")
    assert found["estimate"].item() == pytest.approx(np.mean(aucs))
    # The folds' classes differ a little in size, and so in weight. Widening would add over 20%.
    assert found["std_error"].item() == pytest.approx(error, rel=0.03 if others else 1e-6)


def test_knots_come_from_training_rows_alone(study):
    sections = {
        "models": {"logistic": {"formula": "rcs(x0, 3)"}},
        "dataset": {"fold_column": "site"},
    }
    study.run(TABLE, **sections)
    before = study.risks("logistic")
    moved = (pl.col("site") == "a") & (pl.int_range(pl.len()) > 0)
    study.run(TABLE.with_columns(x0=pl.col("x0") + moved), **sections)
    assert study.risks("logistic")[0] == before[0]


def test_formulas_and_scores_join_ensembles_and_are_explained(study):
    models = {"stated": {"use": "logistic", "formula": "rcs(x0, 3) + x1 * site"}, "old": RISK}
    ensembles = {"both": {"kind": "stacking", "members": ["stated", "old"], "final": "firth"}}
    methods = ["shap", "lime", "permutation", "ablation"]
    explain = {"methods": methods, "configs": ["stated", "old", "both"], "sample": 4}
    sections = {"models": models, "ensembles": ensembles, "explain": explain}
    study.run(TABLE.drop("x3", "x4", "x5"), matrix={}, validation={"folds": 3}, **sections)
    assert study.view("explanation_failures").is_empty()
    found = study.view("importances", config="stated", feature="x2")
    assert found.filter(pl.col("method") != "lime")["importance"].to_list() == pytest.approx(
        [0] * 3
    )


def test_separation_fails_with_its_cause_and_firth_does_not(study):
    table = TABLE.with_columns(rare=(pl.col("y").cum_sum() <= 8) & (pl.col("y") == 1))
    models = {name: {"formula": "x0 + rare"} for name in ("logistic", "firth")}
    study.run(table, models=models, matrix={})
    assert study.view("configs", config="logistic")["reason"][0].startswith(
        "separation: rare predicts"
    )
    assert set(study.view("coefficients")["config"]) == {"firth"}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"formula": "x0 + rsik"}, r'm\.formula: no feature "rsik".*Did you mean "risk"'),
        ({"formula": "x0 + y"}, "the target"),
        ({"formula": "log(x0)"}, "no finite value"),
        ({"formula": "rcs(site)"}, "is a category"),
        ({"formula": "C(site, 'd')"}, 'no level "d"'),
        ({"formula": "x0", "tune": {"C": [1, 2]}}, r"m\.tune: unpenalised.*For a penalty"),
        ({"features": ["age"]}, r'm\.features: no feature "age"'),
        ({"column": "risk"}, 'needs use = "score"'),
        ({"frame": True}, "of your own"),
        ({"use": "score"}, 'either "column" or "equation"'),
        ({"use": "score", "column": "x0"}, r"m\.scale: the score"),
        ({"use": "score", "column": "x4"}, r"m\.scale: the score"),
        ({"use": "score", "column": "x0", "scale": "percent"}, "not within 0 and 100"),
        ({"use": "score", "column": "site", "scale": "points"}, "gives categories"),
        ({"use": "score", "equation": "if(x0 > 0, risk, NULL)"}, "gives no score in"),
        ({"use": "score", "equation": "y / 2 + risk / 3"}, "derived from the target"),
        ({"use": "score", "equation": "age / 100"}, r'm\.equation: .*no column "age"'),
    ],
)
def test_a_mistake_is_refused_at_its_key(study, model, message):
    with pytest.raises(SuiteError, match=message):
        study.plan(TABLE, models={"m": {"use": "logistic", **model}}, matrix={})


def test_a_regression_needs_two_classes(study):
    with pytest.raises(SuiteError, match="needs two classes"):
        study.plan(frame(*patients(classes=3)), matrix={"model": "firth"})


def test_a_formula_and_a_score_run_on_a_table_resampled_before_the_split(study):
    models = {"stated": {"use": "logistic", "formula": "x0 + site"}, "old": RISK}
    study.run(TABLE, models=models, matrix={}, dataset={"resample_before_split": "smote"})
    assert set(study.view("configs")["status"]) == {"complete"}
    assert study.view("coefficients").is_empty()


def test_a_new_row_that_a_formula_cannot_take_costs_only_its_own_prediction(study):
    table = TABLE.with_columns(dose=pl.col("x0").abs() + 0.1)
    models = {"stated": {"use": "logistic", "formula": "log(dose) + x1"}}
    suite = study.write(table, models=models, matrix={"model": "stated"})
    model = bench.run(suite, warehouse=study.warehouse, jobs=1).export(config="stated", jobs=1)
    new = table.head(3).with_columns(dose=pl.Series([1.0, 0.0, 2.0]))
    scored = model.predict_table(new).predictions
    assert scored["reason"].to_list() == [None, "log(dose) has no finite value", None]
    assert scored["probability"].to_list()[1] is None
    assert scored["probability"][2] == pytest.approx(model.predict_proba(new[2])[0, 1])


def test_a_score_joins_no_ensemble_unasked_and_its_auc_ignores_the_threshold(study):
    study.run(
        TABLE,
        models={"old": RISK},
        ensembles={"best": {"top": 1}},
        matrix={"model": ["naive_bayes", "old", "best"], "threshold": ["default", "youden"]},
    )
    assert set(study.view("ensemble_members")["member"]) == {"naive_bayes"}
    aucs = study.view("scores", model="old", metric="roc_auc")
    folds = study.folds()
    mean = np.mean([roc_auc_score(LABELS[folds == k], RISKS[folds == k]) for k in range(5)])
    assert aucs["estimate"].to_list() == pytest.approx([mean] * 2)
    assert aucs["std_error"].n_unique() == 1


def test_groups_from_an_identifier_do_not_follow_a_table_resampled_before_the_split(study):
    values, labels = patients(40)
    rows = np.repeat(np.arange(40), 4)
    values = values[rows] + np.random.default_rng(0).normal(0, 0.05, (160, 6))
    names = [f"case_S{row:02}_{visit % 4}" for visit, row in enumerate(rows)]
    plain = study.plan(frame(values, labels[rows], name=names))
    assert plain.tables[0].declared_groups is not None
    study.run(dataset={"resample_before_split": "smote"})
    assert set(study.view("configs")["status"]) == {"complete"}
