import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from bench.data.table import Feature
from bench.errors import UnusableFit
from bench.steps.model_matrix import ModelMatrix, default_knots, spline
from bench.steps.regression import Logistic
from bench.suite.formula import parse_formula

FEATURES = (Feature("x", "number"), Feature("g", "category", tuple("abcde")))


def learn(formula, counts, groups=None):
    codes = np.repeat(np.arange(len(counts)), counts)
    rows = np.column_stack([np.arange(len(codes)), codes]).astype(float)
    return ModelMatrix.learn(parse_formula(formula), FEATURES, rows, groups)


def names(matrix):
    return [column.name for column in matrix.columns]


def test_pima_gives_the_values_of_rms(shared_data):
    table = pl.read_csv(shared_data / "pima.csv")
    rows, y = table.to_numpy().astype(float), table["Outcome"].to_numpy()
    formula = parse_formula("Glucose + BMI + rcs(Age, [22, 26, 34, 58]) + Pregnancies")
    matrix = ModelMatrix.learn(formula, [Feature(n, "number") for n in table.columns], rows, None)
    model = Logistic().fit(columns := matrix.transform(rows), y)
    errors = np.sqrt(model.covariance(columns, y, None).diagonal())
    risks = model.predict_proba(columns)[:, 1]
    assert model.coefficients.round(6).tolist() == [
        -11.696134,
        0.033607,
        0.073067,
        0.15439,
        -0.504234,
        0.48531,
        0.049417,
    ]
    assert errors.round(6).tolist() == [
        1.862612,
        0.003424,
        0.014058,
        0.072511,
        0.94243,
        1.495748,
        0.034165,
    ]
    assert risks[:3].round(6).tolist() == [0.674781, 0.091349, 0.765672]
    assert round(roc_auc_score(y, risks), 4) == 0.8391
    assert default_knots(table["Age"].to_numpy(), 4).tolist() == [21, 26, 36, 58]
    assert default_knots(table["Glucose"].to_numpy(), 3).tolist() == [85, 117, 167]


def test_a_spline_is_straight_beyond_its_outer_knots():
    for tail in (np.arange(-9.0, 2), np.arange(9.0, 30)):
        assert np.diff(spline(tail, [1, 2, 5, 9]), 2, axis=0) == pytest.approx(0, abs=1e-9)


def test_knots_avoid_a_small_samples_extremes_and_survive_ties():
    assert default_knots(np.arange(1.0, 22), 3).tolist() == [5, 11, 17]
    assert len(set(default_knots(np.append(np.zeros(500), np.arange(1, 9)), 4))) == 4


def test_a_category_loses_its_reference_only_where_a_margin_stands_for_it():
    assert names(learn("x * g", [9, 9, 9])) == ["x", "g=b", "g=c", "x:g=b", "x:g=c"]
    assert names(learn("x:g", [9, 9])) == ["x:g=a", "x:g=b"]
    assert names(learn("C(G, 'c')", [9, 9, 9])) == ["g=a", "g=b"]


def test_rare_levels_are_merged_or_join_the_commonest():
    each = np.column_stack([np.zeros(5), np.arange(5)])
    merged, joined = learn("g", [3, 9, 20, 4]), learn("g", [2, 9, 20, 2])
    assert (names(merged), names(joined)) == (["g=c", "g=(other)"], ["g=c"])
    assert merged.transform(each).T.tolist() == [[0, 0, 1, 0, 0], [1, 0, 0, 1, 1]]
    assert joined.transform(each).T.tolist() == [[1, 0, 1, 1, 1]]


def test_a_levels_rows_count_once_for_each_patient():
    groups = np.append(np.arange(18), [99] * 9)
    assert names(learn("g", [9, 9, 9], groups)) == ["g=b"]


def test_transforms_equal_numpys_and_refuse_what_has_no_value():
    matrix = learn("log(x + 1) + I(-x^2 / 4 - 1) + pmin(x, 3) + I(x >= 2)", [9])
    x = np.arange(6.0)
    expected = [np.log(x + 1), -(x**2) / 4 - 1, np.minimum(x, 3), x >= 2]
    assert pytest.approx(np.array(expected)) == matrix.transform(np.column_stack([x, 0 * x])).T
    with pytest.raises(UnusableFit, match=r"log\(x \+ 1\) has no finite value"):
        matrix.transform(np.array([[-1.0, 0]]))
