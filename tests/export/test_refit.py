"""The final model against a plain scikit-learn refit on all rows."""

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneGroupOut,
    RepeatedStratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

import bench
from tests.study import frame, patients

X, Y = patients(rows=160)
NEW = patients(rows=60, seed=1)[0]
NEW[::7, 1] = np.nan
FOLDS = RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=42)
QUIET = {"jobs": 1, "progress": False}
GRID = {"n_estimators": [3, 8], "max_depth": [1, 3]}


def pipeline(model, sampler="passthrough"):
    steps = [SimpleImputer(strategy="median"), StandardScaler(), sampler, model]
    return Pipeline(list(zip(("imputer", "scaler", "resampler", "model"), steps, strict=True)))


MEMBERS = [pipeline(LogisticRegression()), pipeline(GaussianNB())]


def inner(model):
    return cross_val_predict(model, X, Y, cv=FOLDS, method="predict_proba")[:, 1]


def refitted(model):
    return clone(model).fit(X, Y).predict_proba(NEW)[:, 1]


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    return tmp_path_factory.mktemp("refit") / "w.duckdb"


@pytest.fixture(scope="module")
def run(warehouse):
    members = ["logistic", "naive_bayes"]
    suite = {
        "datasets": {"d": {"data": frame(X, Y), "target": "y"}},
        "validation": {"folds": 3},
        "matrix": {
            "resampler": ["none", "smote"],
            "model": ["logistic", "forest", "weighted", "best", "hard", "stack"],
            "calibration": ["none", "isotonic"],
            "threshold": ["default", "youden", 0.2],
        },
        "models": {"forest": {"use": "random_forest", "tune": GRID}},
        "ensembles": {
            "weighted": {"kind": "weighted_soft", "members": members},
            "best": {"members": members, "top": 1},
            "hard": {"kind": "hard", "members": [*members, "knn"]},
            "stack": {"kind": "stacking", "members": members},
        },
    }
    return bench.run(suite, warehouse=warehouse, **QUIET)


def assert_risks(model, expected):
    np.testing.assert_allclose(model.predict_proba(NEW)[:, 1], expected, atol=1e-9)


def test_tuning_equals_a_grid_search_on_all_rows(run):
    forest = pipeline(RandomForestClassifier(random_state=42), SMOTE(random_state=42))
    grid = {f"model__{name}": values for name, values in GRID.items()}
    search = GridSearchCV(forest, grid, scoring="roc_auc", cv=FOLDS).fit(X, Y)
    model = run.export(config="smote+forest", **QUIET)
    assert_risks(model, search.predict_proba(NEW)[:, 1])
    assert np.array_equal(model.predict(NEW), search.predict(NEW))
    for name, value in search.best_params_.items():
        assert f"{name.removeprefix('model__')} = {value}" in model.card


def test_votes_are_weighted_and_members_picked_by_inner_scores(run):
    scores = [cross_val_score(m, X, Y, cv=FOLDS, scoring="roc_auc").mean() for m in MEMBERS]
    each = [refitted(member) for member in MEMBERS]
    assert_risks(run.export(config="weighted", **QUIET), np.average(each, 0, scores))
    assert_risks(run.export(config="best", **QUIET), each[np.argmax(scores)])


def test_a_hard_vote_takes_the_majority(run):
    from sklearn.ensemble import VotingClassifier
    from sklearn.neighbors import KNeighborsClassifier

    members = [*MEMBERS, pipeline(KNeighborsClassifier())]
    vote = VotingClassifier([(str(k), member) for k, member in enumerate(members)]).fit(X, Y)
    assert np.array_equal(run.export(config="hard", **QUIET).predict(NEW), vote.predict(NEW))


def test_a_stack_learns_from_inner_predictions(run):
    from sklearn.ensemble import StackingClassifier

    members = [(str(k), member) for k, member in enumerate(MEMBERS)]
    stack = StackingClassifier(members, LogisticRegression(), cv=FOLDS)
    assert_risks(run.export(config="stack", **QUIET), refitted(stack))


def test_calibration_is_learnt_from_inner_predictions(run):
    curve = IsotonicRegression(out_of_bounds="clip").fit(inner(MEMBERS[0]), Y)
    assert_risks(
        run.export(config="logistic+isotonic", **QUIET), curve.predict(refitted(MEMBERS[0]))
    )


def test_a_threshold_is_learnt_from_inner_predictions_and_applied(run):
    risks = inner(MEMBERS[0])
    alarms, found, _ = roc_curve(Y, risks)
    model = run.export(config="logistic+youden", **QUIET)
    called = risks > model.threshold_
    assert called[Y == 1].mean() - called[Y == 0].mean() == pytest.approx(max(found - alarms))
    assert np.array_equal(model.predict(NEW), refitted(MEMBERS[0]) > model.threshold_)
    assert f"threshold {model.threshold_:.6g}" in model.card
    fixed = run.export(config="logistic + threshold 0.2", **QUIET)
    assert np.array_equal(fixed.predict(NEW), refitted(MEMBERS[0]) > 0.2)


def test_the_default_is_the_winner_and_its_card_quotes_the_run(run):
    model, winner = run.export(**QUIET), run.winners.row(0, named=True)
    assert model.config == winner["config"]
    assert "| AUC | {estimate:.3f} | {ci_low:.3f}–{ci_high:.3f} |".format(**winner) in model.card
    assert f"the best AUC is {winner['corrected_estimate']:.3f}" in model.card
    assert run.view("datasets")["sha256"].item() in model.card


def test_sites_tune_by_leaving_each_out_and_an_external_file_is_never_trained_on(warehouse):
    sites, grid = np.arange(len(Y)) % 3, [0.001, 0.03, 1, 100]
    frame(*patients(seed=2), site=["x"] * 150).write_csv(file := warehouse.parent / "other.csv")
    dataset = {"data": frame(X, Y, site=sites), "target": "y", "site": "site", "external": file}
    suite = {
        "metric": "log_loss",
        "datasets": {"d": dataset},
        "validation": {"sites": {"kind": "sites"}, "outside": {"kind": "external"}},
        "models": {"logistic": {"tune": {"C": grid}}},
    }
    run = bench.run(suite, warehouse=warehouse, **QUIET)
    assert "external file. The model that was tested there" in run.export(**QUIET).card
    search = GridSearchCV(
        MEMBERS[0], {"model__C": grid}, scoring="neg_log_loss", cv=LeaveOneGroupOut()
    ).fit(X, Y, groups=sites)
    assert_risks(run.export(validation="sites", **QUIET), search.predict_proba(NEW)[:, 1])


def test_several_classes_keep_their_labels(warehouse):
    values, codes = patients(classes=3)
    labels = np.array([10, 2, 33])[codes]
    suite = {"datasets": {"d": {"data": frame(values, labels), "target": "y"}}}
    run = bench.run({**suite, "matrix": {"model": "logistic"}}, warehouse=warehouse, **QUIET)
    model, expected = run.export(**QUIET), clone(MEMBERS[0]).fit(values, labels)
    assert model.classes_.tolist() == [2, 10, 33] and model.threshold_ is None
    np.testing.assert_allclose(model.predict_proba(NEW), expected.predict_proba(NEW), atol=1e-9)
    table = model.predict_table(NEW).predictions
    assert np.array_equal(table["predicted"], expected.predict(NEW))
    np.testing.assert_allclose(table["probability_10"], expected.predict_proba(NEW)[:, 1])
