"""Every model that has a portable form predicts with it as its fitted estimator does."""

import numpy as np
import pytest

from bench.errors import BenchError
from bench.export.portable_model import portable_model
from bench.steps.catalogue import BY_TASK
from bench.steps.forms import NotPortable
from tests.export.portable.cases import BOOSTERS, CASES, at_splits, exported, fitted
from tests.export.portable.kinds import cohort

pytestmark = pytest.mark.xdist_group("portable")


@pytest.mark.parametrize("case", CASES)
def test_a_portable_model_predicts_as_its_estimator(case):
    predictor, evaluator, rows = exported(case)
    np.testing.assert_allclose(evaluator.predict(rows), predictor.predict(rows), 0, 1e-6)


def test_every_regression_and_both_boosters_are_portable():
    for entries in BY_TASK.values():
        for name, entry in entries.items():
            for variant in filter(None, (entry, entry.with_formula, entry.with_penalty)):
                assert variant.portable or not (variant.is_linear or name in BOOSTERS), name


@pytest.mark.parametrize("use", BOOSTERS)
def test_the_cases_reach_splits_of_numbers_and_of_categories(use):
    assert len(at_splits(exported(f"not-imputed-{use}")[1].document, np.zeros((1, 6)))) > 20
    assert any(term.value[0] == "is" for term in exported(f"categories-{use}")[1].document.terms)


def test_coefficients_are_in_the_features_own_units_despite_a_scaler():
    predictor, evaluator, rows = exported("regression-linear-penalty")
    coefficients = evaluator.document.members[0].scores[0].coefficients
    older = rows[:1] + np.eye(6)[0]
    gain = predictor.predict(older) - predictor.predict(rows[:1])
    assert coefficients["age"] == pytest.approx(gain.item())
    assert list(coefficients)[-4:] == ["sex=M", "stage=I", "stage=II", "stage=III"]


def test_a_feature_that_no_term_reads_may_be_absent():
    model = portable_model(exported("selected-logistic")[1].document)
    unused = model.contents.columns.unused
    assert len(unused) >= 2
    scored, findings = model.predict_table(cohort().drop(unused))
    assert scored["probability"].equals(model.predict_table(cohort()).predictions["probability"])
    assert not findings
    with pytest.raises(BenchError, match='needs 1 missing column: "age"'):
        model.predict_table(cohort().drop("age", *unused))


def test_each_imputation_of_mice_is_a_member():
    predictor, evaluator, values = fitted(
        "binary",
        {"use": "logistic"},
        {"imputer": "mice"},
        imputers={"mice": {"params": {"imputations": 2}}},
    )
    complete = values[~np.isnan(values).any(axis=1)]
    assert [member.weight for member in evaluator.document.members] == [0.5, 0.5]
    np.testing.assert_allclose(evaluator.predict(complete), predictor.predict(complete), 0, 1e-12)


@pytest.mark.parametrize(
    ("use", "params", "cause"),
    [
        ("lightgbm", {"linear_tree": True}, "linear_tree"),
        ("xgboost", {"booster": "gblinear"}, "gblinear"),
        ("sgd", {"loss": "hinge"}, "log_loss"),
    ],
)
def test_hyperparameters_without_a_portable_form_are_named(use, params, cause):
    with pytest.raises(NotPortable, match=cause):
        fitted("binary", {"use": use, "params": params})
