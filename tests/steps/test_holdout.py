"""A model that validates or calibrates itself does so on real rows, of other patients."""

from dataclasses import replace

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from scipy.special import logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, SGDClassifier
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from bench.steps import catalogue
from bench.steps.holdout import early_stopping_of
from bench.steps.stopping import Batch
from tests.steps.fits import fitted
from tests.study import Study, frame, patients

pytestmark = pytest.mark.filterwarnings("ignore")

VALUES, LABELS = patients(200)
STOPS_EARLY = [
    ("mlp", {"early_stopping": True, "hidden_layer_sizes": [4]}),
    ("sgd", {"early_stopping": True, "class_weight": "balanced"}),
    ("sgd", {"early_stopping": True, "loss": "hinge"}),
    ("gradient_boosting", {"n_iter_no_change": 2}),
    ("hist_gradient_boosting", {"early_stopping": True, "n_iter_no_change": 2}),
    ("xgboost", {"early_stopping_rounds": 2}),
    ("lightgbm", {"early_stopping_round": 2}),
    ("catboost", {"eval_fraction": 0.2, "iterations": 20, "depth": 2}),
    ("sklearn.linear_model:Perceptron", {"early_stopping": True}),
    (MLPClassifier((4,), early_stopping=True), {}),
]


@pytest.fixture
def splits(monkeypatch):
    """The training and validation rows of each fit that stops early."""
    seen = []

    def spying(fit):
        return lambda model, train, held: seen.append((train, held)) or fit(model, train, held)

    for key, entry in catalogue._BY_CLASS.items():
        if stopping := entry.early_stopping:
            spy = replace(stopping, fit=spying(stopping.fit))
            monkeypatch.setitem(catalogue._BY_CLASS, key, replace(entry, early_stopping=spy))
    return seen


def among(rows, others):
    return (rows[:, None] == others).all(axis=2).any(axis=1)


@pytest.mark.parametrize("model", STOPS_EARLY, ids=str)
@pytest.mark.parametrize(
    ("name", "sampler"), [("smote", SMOTE), ("random_over", RandomOverSampler)]
)
def test_early_stopping_validates_on_real_rows_that_made_no_other(splits, model, name, sampler):
    risks = fitted(VALUES, LABELS, *model, resampler=name).predict(VALUES)[:, 1]
    assert risks[LABELS == 1].mean() != risks[LABELS == 0].mean()
    train, held = splits[0]
    assert among(held.rows, VALUES).all()
    rest = ~among(VALUES, held.rows)
    expected, _ = sampler(random_state=42).fit_resample(VALUES[rest], LABELS[rest])
    assert np.array_equal(train.rows, expected)
    assert np.average(held.y, weights=held.weights) == pytest.approx(0.5)


@pytest.mark.parametrize("model", STOPS_EARLY, ids=str)
def test_early_stopping_keeps_a_patient_on_one_side(splits, model):
    values = np.column_stack([np.arange(200) // 4, VALUES])
    fitted(values, LABELS, *model, groups=np.arange(200) // 4, outliers="iqr")
    assert splits
    for train, held in splits:
        assert not np.isin(held.rows[:, 0], train.rows[:, 0]).any()


def test_automatic_early_stopping_counts_the_resampled_rows(splits):
    values, labels = patients(7000)
    fitted(values, labels, "hist_gradient_boosting", {"max_iter": 2}, resampler="random_over")
    ((_, held),) = splits
    assert len(held.y) == 700


@pytest.mark.parametrize(
    "plain",
    [
        MLPClassifier((4,), early_stopping=True, random_state=42),
        SGDClassifier("log_loss", early_stopping=True, random_state=42),
        GradientBoostingClassifier(n_iter_no_change=2, random_state=42),
    ],
)
def test_without_a_resampler_the_library_splits_as_it_always_does(plain):
    ours = fitted(VALUES, LABELS, plain).predict(VALUES)
    assert np.array_equal(ours, plain.fit(VALUES, LABELS).predict_proba(VALUES))


@pytest.mark.parametrize("classes", [2, 3])
def test_boosting_stops_where_the_library_does_on_the_same_rows(classes):
    values, labels = patients(200, classes=classes)
    plain = GradientBoostingClassifier(n_iter_no_change=3, tol=0.01, random_state=1)
    rows, held, y, held_y = train_test_split(
        values, labels, test_size=0.1, stratify=labels, random_state=1
    )
    ours = GradientBoostingClassifier(**plain.get_params())
    train, validation = Batch(rows, y, None), Batch(held, held_y, np.ones(20))
    early_stopping_of(ours, 200)[0].fit(ours, train, validation)
    assert ours.n_estimators_ == plain.fit(values, labels).n_estimators_ < 100


@pytest.mark.parametrize("model", [("svm",), (SVC(probability=True),), ("sklearn.svm:SVC",)])
def test_a_resampled_svm_is_calibrated_on_real_rows(model):
    plain = make_pipeline(SMOTE(random_state=42), SVC())
    margins = cross_val_predict(plain, VALUES, LABELS, method="decision_function")
    # Platt's method, as a logistic regression on his targets, with both classes weighing alike.
    weights, target = compute_sample_weight("balanced", LABELS), np.where(LABELS, 101, 1) / 102
    platt = LogisticRegression(C=np.inf, tol=1e-9).fit(
        np.tile(margins, 2)[:, None],
        np.repeat([1, 0], 200),
        np.concatenate([weights * target, weights * (1 - target)]),
    )
    expected = platt.predict_proba(plain.fit(VALUES, LABELS).decision_function(VALUES)[:, None])
    ours = fitted(VALUES, LABELS, *model, resampler="smote").predict(VALUES)
    assert ours == pytest.approx(expected, abs=1e-4)


def test_an_svm_is_not_made_sure_of_noise_by_copies_or_by_repeated_patients():
    values, labels = patients(100, numbers=20, signal=0)
    model = "svm", {"C": 100}
    copied = fitted(values, labels, *model, resampler="random_over")
    groups = np.tile(np.arange(100), 3)
    repeated = fitted(values[groups], labels[groups], *model, groups=groups)
    for trained in copied, repeated:
        assert np.ptp(logit(trained.predict(values)[:, 1])) < 3


def test_three_classes_are_calibrated_on_real_rows():
    values, labels = patients(200, classes=3, signal=3)
    kept = (labels > 0) | (np.arange(200) < 90)
    trained = fitted(values[kept], labels[kept], "svm", resampler="smote")
    assert (trained.predict(values).argmax(axis=1) == labels).mean() > 0.9


def test_a_cross_validating_model_gets_folds_of_whole_patients():
    groups = np.arange(200) // 4
    trained = fitted(VALUES, LABELS, LogisticRegressionCV(Cs=2, cv=3), groups=groups)
    assert [np.isin(groups[a], groups[b]).any() for a, b in trained.model.cv] == [False] * 3


class OwnFit(MLPClassifier):
    def fit(self, X, y):
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (CalibratedClassifierCV(SVC()), "would cross-validate on resampled rows"),
        (BaggingClassifier(SGDClassifier(early_stopping=True)), "would stop early on resampled"),
        (OwnFit(early_stopping=True), "would stop early on resampled"),
    ],
)
def test_a_model_that_cannot_be_given_real_rows_is_refused(model, reason):
    with pytest.raises(Exception, match=reason):
        fitted(VALUES, LABELS, model, resampler="smote")


def test_such_a_model_and_one_that_leaves_too_few_rows_are_skipped(tmp_path):
    study = Study(tmp_path)
    study.run(
        frame(*patients(60, minority=0.15)),
        validation={"folds": 3},
        matrix={"resampler": ["smote"], "model": ["logistic", "svm", "searched"]},
        models={"searched": {"use": "sklearn.linear_model:LogisticRegressionCV"}},
    )
    reasons = dict(study.view("configs", status="skipped")["model", "reason"].rows())
    assert reasons.keys() == {"svm", "searched"}
    assert "has 6, of which a support vector machine holds out 2" in reasons["svm"]
    assert "would cross-validate on resampled rows" in reasons["searched"]
