import numpy as np
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from bench.engine.fitting import refit
from bench.plan.designs import inner_split
from bench.plan.parts import RowSet
from bench.steps.margins import CalibratedMargin
from bench.steps.preparation import transform
from bench.steps.resamplers import MixedSmote, QuartileFilter
from tests.steps.fits import inputs_of, pipeline
from tests.study import frame, patients


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(5))
def test_encoding_equals_a_column_transformer(seed):
    random = np.random.default_rng(seed)
    values = np.column_stack([random.normal(size=(60, 2)), random.integers(0, [2, 5], (60, 2))])
    values[random.random(values.shape) < 0.2] = np.nan
    values[:40, 1] = np.nan  # Empty among the training rows.
    values[45, 3] = 9  # Seen only among the test rows.
    is_category = np.array([False, False, True, True])
    one_hot = OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False)
    reference = make_column_transformer(
        (SimpleImputer(strategy="median", keep_empty_features=True), [0, 1]),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot), [2, 3]),
    ).fit(values[:40])
    inputs = inputs_of(values, np.arange(60) % 2, is_category=is_category)
    trained = refit(inputs, RowSet.of(np.arange(40), 60), pipeline("logistic"))
    as_missing = np.where(values == 9, np.nan, values)
    assert transform(trained.transforms, values) == pytest.approx(reference.transform(as_missing))


def test_a_category_that_only_test_rows_have_is_counted(study):
    blood = np.array(["A", "B", "O"])[np.arange(150) % 3].astype(object)
    blood[7] = "AB"
    (table,) = study.plan(
        frame(*patients(), blood=blood.tolist()), validation={"repeats": 2}
    ).tables
    (finding,) = [each for each in table.findings if each.kind == "unseen_category"]
    assert finding.feature == "blood" and "in 1 row" in finding.message


@pytest.mark.parametrize("resampler", ["none", "class_weight"])
def test_a_row_listed_twice_counts_as_a_row_of_weight_two(resampler):
    values, labels = patients()
    drawn = np.random.default_rng(0).integers(150, size=150)
    counts, rows = np.bincount(drawn, minlength=150), RowSet.of(drawn, 150)
    assert rows.rows.tolist() == sorted(drawn) and rows.count == 150
    steps = pipeline("logistic", {"tol": 1e-10}, resampler=resampler)
    copied = refit(inputs_of(values, labels), rows, steps)
    weighted = inputs_of(values, labels, weights=counts.astype(float))
    # Weights are scaled to a mean of 1, which the penalty must follow.
    steps = pipeline(
        "logistic", {"tol": 1e-10, "C": counts[counts > 0].mean()}, resampler=resampler
    )
    once = refit(weighted, RowSet.of(np.unique(drawn), 150), steps)
    plain = LogisticRegression(tol=1e-10, class_weight=None if resampler == "none" else "balanced")
    expected = plain.fit(values[drawn], labels[drawn]).predict_proba(values)
    assert copied.predict(values) == pytest.approx(expected, abs=1e-6)
    assert once.predict(values) == pytest.approx(expected, abs=1e-6)


def test_a_rows_copies_stay_on_one_side_of_an_inner_split(study):
    drawn = np.random.default_rng(0).integers(150, size=150)
    for fold in inner_split(study.plan().boards[0], RowSet.of(drawn, 150)):
        held = np.isin(drawn, fold.held_out.rows)
        assert fold.split.train.rows.tolist() == sorted(drawn[~held]) and held.any()


def test_indicators_and_no_imputer_equal_scikit_learn(study):
    values, labels = patients()
    values[::7, 1] = np.nan
    study.run(
        frame(values, labels),
        matrix={"imputer": ["median_indicator", "none"], "model": ["logistic", "random_forest"]},
        models={"random_forest": {"params": {"n_estimators": 5}}},
    )
    imputer = SimpleImputer(strategy="median", add_indicator=True)
    forest = RandomForestClassifier(5, random_state=42)
    for config, steps in {
        "median_indicator + logistic": (imputer, StandardScaler(), LogisticRegression()),
        "unimputed + random_forest": (StandardScaler(), forest),
    }.items():
        folds = PredefinedSplit(study.folds())
        expected = cross_val_predict(
            make_pipeline(*steps), values, labels, cv=folds, method="predict_proba"
        )
        assert study.risks(config) == pytest.approx(expected[:, 1], abs=1e-9)
    reason = study.view("configs", config="unimputed + logistic")["reason"][0]
    assert "cannot take missing values" in reason


def test_resampling_can_come_before_scaling(study):
    from imblearn.pipeline import make_pipeline

    values, labels = patients()
    values[:, 2] *= 100
    matrix = {"resampler": "smote", "model": "logistic", "resample_first": True}
    study.run(frame(values, labels), matrix=matrix)
    steps = make_pipeline(SMOTE(random_state=42), StandardScaler(), LogisticRegression())
    folds = PredefinedSplit(study.folds())
    expected = cross_val_predict(steps, values, labels, cv=folds, method="predict_proba")
    assert study.risks("smote + logistic") == pytest.approx(expected[:, 1], abs=1e-9)


def test_smotenc_makes_only_valid_categories():
    values, labels = patients(binaries=1)
    rows = np.hstack([values, np.eye(3)[np.arange(len(values)) % 3]])
    blocks = [np.array(block) for block in ([0], [1], [2], [3], [4], [5, 6, 7])]
    resampled, after = MixedSmote(random_state=0).fit_resample(rows, labels, blocks)
    assert np.bincount(after).tolist() == [112, 112]
    assert (resampled[: len(rows)] == rows).all()
    assert set(resampled[:, 4:].ravel()) == {0, 1}
    assert (resampled[:, 5:].sum(axis=1) == 1).all()


def test_the_outlier_filter_ignores_rare_answers():
    rows = np.column_stack([np.arange(20.0), np.arange(20) == 3])
    rows[7, 0] = 100
    kept, labels = QuartileFilter().fit_resample(rows, np.arange(20))
    assert labels.tolist() == [k for k in range(20) if k != 7]
    assert len(kept) == 19


def test_the_outlier_filter_removes_no_test_row(study):
    values, labels = patients()
    values[5, 3] = 50
    study.run(frame(values, labels), matrix={"outliers": "iqr", "model": "logistic"})
    assert len(study.risks("iqr + logistic")) == len(labels)
    assert study.view("class_counts", config="iqr + logistic")["outliers_removed"].max() >= 1


@pytest.mark.parametrize("seed", range(10))
def test_an_svms_auc_is_that_of_its_decision_function(seed):
    values, labels = patients(signal=0, seed=seed)
    ours = CalibratedMargin(SVC()).fit(values[:100], labels[:100]).predict_proba(values[100:])
    margins = SVC().fit(values[:100], labels[:100]).decision_function(values[100:])
    assert roc_auc_score(labels[100:], ours[:, 1]) == pytest.approx(
        roc_auc_score(labels[100:], margins)
    )


def test_an_svms_own_class_weight_survives_its_calibration():
    values, labels = patients(minority=0.12, signal=0.5)
    model = CalibratedMargin(SVC(class_weight="balanced")).fit(values, labels)
    assert model.predict_proba(values)[:, 1].mean() > 0.3


def test_a_class_that_training_rows_lack_gets_no_probability(study):
    values, labels = patients(classes=3)
    site = np.where(labels == 1, "north", np.where(np.arange(len(labels)) % 2, "north", "south"))
    study.run(
        frame(values, labels, site=site),
        dataset={"site": "site"},
        validation={"kind": "sites"},
        matrix={"model": "xgboost"},
    )
    north = study.view("class_probabilities", config="xgboost", fold=0)
    assert north.filter(pl.col("class") == "1")["probability"].max() == 0
    assert north["probability"].sum() == pytest.approx((site == "north").sum())


def test_libraries_print_nothing_and_leave_no_files(study):
    models = {
        "cat": {"use": "catboost:CatBoostClassifier", "params": {"iterations": 3}},
        "mlp": {"params": {"max_iter": 2}},
    }
    suite = study.write(matrix={"model": ["cat", "lightgbm", "mlp"]}, models=models)
    done = study.command("run", suite, "--jobs", 1)
    assert done.returncode == 0
    assert "learn:" not in done.stdout + done.stderr and "LightGBM" not in done.stdout + done.stderr
    assert done.stderr.count("ConvergenceWarning") == 1 and "in 5 fits" in done.stderr
    assert {path.name for path in study.folder.iterdir()} == {
        "suite.toml",
        "table.csv",
        "warehouse",
    }
    assert max(map(len, done.stdout.splitlines())) <= 80
