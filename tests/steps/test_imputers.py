from dataclasses import replace

import numpy as np
import pytest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.duration.hazard_regression import PHReg

from bench.engine.fitting import Training, refit
from bench.errors import SuiteError, UnusableFit
from bench.export import names
from bench.metrics.logistic import expit
from bench.plan.parts import TEST, RowSet, Split
from bench.steps.preparation import Prepared, apply_step
from tests.steps.fits import inputs_of, pipeline
from tests.study import frame

ROWS = 400
IS_CATEGORY = np.array([False, False, False, True, False, False])
RANDOM = np.random.default_rng(0)
SHARED = RANDOM.normal(size=(ROWS, 1)) + 0.4 * RANDOM.normal(size=(ROWS, 5))
# Three numbers in unlike units, a category whose codes have no order, a flag, and an empty column.
WHOLE = np.column_stack(
    [
        SHARED[:, :3] * [1, 100, 0.01],
        np.array([2, 0, 1])[np.digitize(SHARED[:, 3], [-0.5, 0.5])],
        SHARED[:, 4] > 0,
        np.zeros(ROWS),
    ]
)
GAPS = RANDOM.random(WHOLE.shape) < [0.2, 0.2, 0, 0.2, 0.2, 1]
VALUES = np.where(GAPS, np.nan, WHOLE)
LABELS = (RANDOM.random(ROWS) < expit(SHARED[:, 0])).astype(int)
INPUTS = inputs_of(VALUES, LABELS, is_category=IS_CATEGORY)
TRAIN, NEW = np.arange(300), np.arange(300, ROWS)
SPLIT = Split(RowSet.of(TRAIN, ROWS), {TEST: RowSet.of(NEW, ROWS)})
IMPUTERS = {
    "knn": ("knn", {}),
    "iterative": ("iterative", {}),
    "mice": ("mice", {"imputations": 3}),
    "own": (make_pipeline(IterativeImputer(max_iter=2, tol=1)), {}),
}


def imputed(imputer, inputs=INPUTS, rows=TRAIN, imputation=0):
    step = pipeline("logistic", imputer=imputer).steps[0]
    return apply_step(replace(Prepared.of(inputs, rows), imputation=imputation), step, 42)


@pytest.mark.parametrize("name", IMPUTERS)
def test_gaps_get_values_that_follow_the_other_features(name):
    filled, gaps, truth = (
        imputed(IMPUTERS[name]).transforms[0].transform(VALUES[NEW]),
        GAPS[NEW],
        WHOLE[NEW],
    )
    assert np.array_equal(filled[~gaps], truth[~gaps]) and not filled[:, 5].any()
    for number in (0, 1):
        assert (
            np.corrcoef(filled[gaps[:, number], number], truth[gaps[:, number], number])[0, 1] > 0.5
        )
    assert set(filled[:, 3]) == {0, 1, 2}
    assert (filled == truth)[gaps[:, 3], 3].mean() > 0.45  # The mode would get a third.
    assert name == "own" or set(filled[:, 4]) == {0, 1}


@pytest.mark.parametrize("name", IMPUTERS)
def test_a_saved_model_gives_a_patient_the_folds_risk_alone_and_among_others(name):
    steps = pipeline("decision_tree", {"min_samples_leaf": 10}, imputer=IMPUTERS[name])
    (stored,) = Training(SPLIT, (steps,))(INPUTS)
    saved = names.dumps(refit(replace(INPUTS, can_be_missing=np.ones(6, bool)), SPLIT.train, steps))
    model = names.loads(saved)
    assert b"bench." not in saved
    assert np.array_equal(model.predict(VALUES[NEW]), stored.outputs[TEST])
    # Also with a gap that training never had, an unseen category, and nothing known at all.
    odd = np.vstack([VALUES[NEW[:12]], [0, 0, np.nan, 7, 1, 5], np.full(6, np.nan)])
    odd = odd[:-1] if name == "own" else odd  # IterativeImputer treats a lone empty row apart.
    assert np.array_equal(model.predict(odd), np.vstack([model.predict(row[None]) for row in odd]))


@pytest.mark.parametrize(
    ("name", "peer", "tolerance"),
    [("knn", KNNImputer(), 1e-4), ("iterative", IterativeImputer(), 0.01)],
)
def test_numbers_are_imputed_as_by_scikit_learn(name, peer, tolerance):
    values = VALUES[:, :3]
    ours = imputed(name, inputs_of(values, LABELS)).transforms[0].transform(values[NEW])
    theirs = (
        make_pipeline(scaler := StandardScaler(), peer).fit(values[TRAIN]).transform(values[NEW])
    )
    seen = scaler.transform(values[TRAIN])  # Ours stay within the range of the training rows.
    theirs = theirs.clip(np.nanmin(seen, axis=0), np.nanmax(seen, axis=0))
    assert np.abs(scaler.transform(ours) - theirs)[np.isnan(values[NEW])].max() < tolerance


def test_an_own_imputer_equals_a_plain_script_and_keeps_its_indicators():
    values, own = VALUES[:, :3], SimpleImputer(add_indicator=True)
    state = imputed((own, {}), inputs_of(values, LABELS))
    assert np.allclose(state.rows, own.fit_transform(values[TRAIN]))
    assert state.sources.tolist() == [0, 1, 2, 0, 1]


def test_an_own_imputer_that_rescales_is_refused():
    with pytest.raises(UnusableFit, match="only fill in missing"):
        imputed((make_pipeline(StandardScaler(), SimpleImputer()), {}))


def test_mice_averages_one_model_for_each_imputation_and_ignores_test_outcomes():
    steps = pipeline("naive_bayes", imputer=IMPUTERS["mice"])
    each = []
    for k in range(3):
        state = imputed(IMPUTERS["mice"], imputation=k)
        imputer, encoder = state.transforms
        model = GaussianNB().fit(state.rows, LABELS[TRAIN])
        each.append(model.predict_proba(encoder.transform(imputer.transform(VALUES[NEW]))))
    flipped = inputs_of(VALUES, np.append(LABELS[TRAIN], 1 - LABELS[NEW]), is_category=IS_CATEGORY)
    (result,) = Training(SPLIT, (steps,))(flipped)
    assert np.abs(each[0] - each[1]).max() > 0.01
    assert np.allclose(result.outputs[TEST], np.mean(each, axis=0))


def test_mice_keeps_the_effect_of_a_feature_that_half_the_patients_lack():
    random = np.random.default_rng(1)
    x = random.normal(size=(3000, 2))
    y = (random.random(3000) < expit(x[:, 0])).astype(int)
    x[::2, 0] = np.nan
    states = (imputed("mice", inputs_of(x, y), np.arange(3000), k) for k in range(5))
    slopes = [LogisticRegression().fit(state.rows, y).coef_[0, 0] for state in states]
    complete = LogisticRegression().fit(x[1::2], y[1::2]).coef_[0, 0]
    assert np.mean(slopes) == pytest.approx(complete, abs=0.1)  # Without the outcome it halves.


@pytest.mark.parametrize(
    ("use", "params"), [("mice", {"imputations": 1}), ("knn", {"n_neighbors": 0.5})]
)
def test_a_wrong_count_is_refused_with_its_key(study, use, params):
    with pytest.raises(
        SuiteError, match=f"imputers.mine.params.{next(iter(params))}.*whole number"
    ):
        study.plan(imputers={"mine": {"use": use, "params": params}})


def test_mice_recovers_a_hazard_ratio_when_the_feature_drives_a_competing_event_too(study):
    random = np.random.default_rng(1)
    x, z = random.normal(size=(2, 2000)).round(3)
    rates = 0.08 * np.exp(0.7 * x + 0.3 * z), 0.15 * np.exp(1.2 * x)
    times = np.array([random.uniform(4, 10, 2000), *(random.exponential(1 / r) for r in rates)])
    years, status = times.min(axis=0).round(4) + 1e-4, times.argmin(axis=0)
    complete = PHReg(years, np.column_stack([x, z]), status == 1).fit().params[0]
    x[random.random(2000) < 0.4] = np.nan
    study.run(
        frame(np.column_stack([x, z]), status, years=years),
        dataset={"follow_up": "years", "horizon": 5, "positive": "1"},
        validation={"folds": 2},
        matrix={"model": "cox", "imputer": "mice"},
        models={"cox": {"formula": "x0 + x1"}},
    )
    pooled = study.view("coefficients", term="x0").row(0, named=True)
    assert pooled["coefficient"] == pytest.approx(complete, abs=1.5 * pooled["standard_error"])
