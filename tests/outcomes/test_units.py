"""With built-in steps and the default scaler, no unit of measurement changes a score."""

from pkgutil import resolve_name

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from xgboost import XGBRegressor

from bench.engine.fitting import refit
from bench.outcomes import Classes, Continuous, TimeToEvent
from bench.plan.parts import RowSet
from bench.steps.catalogue import BY_TASK, IMPUTERS, SELECTORS
from bench.steps.inputs import Inputs
from bench.steps.setting import Pipeline, Setting
from bench.steps.training import takes_weights
from tests.study import followed, frame

pytestmark = pytest.mark.filterwarnings("ignore")

ROWS, TRAINING = 200, 140
MEASURED = {"outcome": "continuous"}
# The factors on the outcome or time, on two features, and on the weights.
PLAIN = 1, 1, 1, 1
DECIMAL = [(1e-4, 1000, 0.37, 1), (1000, 1 / 12, 1e-6, 365.25)]
BINARY = 2.0 ** np.array([(-13, 10, -1, 0), (10, -4, -20, 8)])
# scikit-learn's trees break ties between equally good splits by the last bit of a number, and the
# first steps of SGD magnify that bit. Only a power of two leaves it as it is.
SENSITIVE_TO_ROUNDING = {
    "decision_tree", "random_forest", "extra_trees", "gradient_boosting", "adaboost", "sgd",
}  # fmt: skip


def score(task, model, units, imputer="median", selector="none", params=None):
    """R² or AUC on the last rows, of a pipeline that is fitted on the others."""
    values, days, status = followed(ROWS, competing=True)
    random = np.random.default_rng(1)
    cost = np.exp(3 + 0.4 * values[:, 0] + 0.25 * random.normal(size=ROWS))
    happened = (status == 1) & (days <= 8)
    values[:, :2][random.random((ROWS, 2)) < 0.15] = np.nan
    values[:, :2] *= units[1:3]
    is_weighted = takes_weights(resolve_name(BY_TASK[task][model].target))
    weights = units[3] * random.uniform(0.5, 2, ROWS) if is_weighted else None
    outcome = {
        "regression": Continuous(cost * units[0], ("cost",), weights),
        "classification": Classes(happened.astype(np.int64), ("no", "yes"), weights),
        "survival": TimeToEvent.of(days * units[0], status, [8 * units[0]], "abc", weights),
    }[task]
    sizes = BY_TASK[task][model].sizes
    params = (params or {}) | ({sizes.names[0]: 10} if sizes else {})
    params |= {"mlp": {"max_iter": 30}, "random_forest": {"min_samples_leaf": 3}}.get(model, {})

    def setting(axis, use, params=()):
        return Setting(axis, use, dict(params), family=f"{axis} {use}", task=task)

    steps = setting("imputer", imputer), setting("scaler", "standard")
    steps += (setting("selector", selector, {} if selector in ("none", "pca") else {"k": 2}),)
    pipeline = Pipeline(steps, setting("model", model, params))
    fitted = refit(Inputs.of(values, outcome, 0), RowSet.of(np.arange(TRAINING), ROWS), pipeline)
    predicted = fitted.predict(values[TRAINING:])[:, outcome.free.start]
    if task == "regression":
        return r2_score(outcome.y[TRAINING:], predicted)
    return roc_auc_score(happened[TRAINING:], predicted.round(9))


def assert_unit_free(task, model, **steps):
    expected = score(task, model, PLAIN, **steps)
    for units in BINARY if model in SENSITIVE_TO_ROUNDING else DECIMAL:
        assert score(task, model, units, **steps) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("task", "model"),
    [
        (task, model)
        for task, models in BY_TASK.items()
        for model in models
        if model not in ("score", "model")
    ],
)
def test_no_unit_changes_a_models_score(task, model):
    assert_unit_free(task, model)


@pytest.mark.parametrize("imputer", sorted(IMPUTERS.keys() - {"none"}))
@pytest.mark.parametrize(
    ("task", "model"),
    [("regression", "linear"), ("classification", "logistic"), ("survival", "cox")],
)
def test_no_unit_changes_the_score_after_an_imputer(task, model, imputer):
    assert_unit_free(task, model, imputer=imputer)


@pytest.mark.parametrize("selector", sorted(SELECTORS.keys() - {"none", "chi2"}))
def test_no_unit_changes_the_score_after_a_selector(selector):
    assert_unit_free("regression", "linear", selector=selector)


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("decision_tree", {"ccp_alpha": 0.01}),
        ("gradient_boosting", {"n_iter_no_change": 2, "tol": 0.01}),
        ("hist_gradient_boosting", {"loss": "poisson", "l2_regularization": 10}),
        ("hist_gradient_boosting", {"early_stopping": True, "tol": 0.1, "n_iter_no_change": 1}),
        ("lightgbm", {"reg_alpha": 5}),
        ("lightgbm", {"objective": "gamma"}),
        ("xgboost", {"objective": "reg:tweedie"}),
        ("catboost", {"loss_function": "Poisson"}),
        ("catboost", {"loss_function": "Huber:delta=1"}),
        ("mlp", {"loss": "poisson"}),
    ],
)
def test_no_unit_changes_the_score_under_another_loss_or_penalty(model, params):
    assert_unit_free("regression", model, params=params)


def costs(unit=1000):
    random = np.random.default_rng(2)
    values = random.normal(size=(120, 3)).round(3)
    return values, unit * np.exp(3 + 0.4 * values[:, 0] + 0.25 * random.normal(size=120)).round(3)


def predicted(study, config, column="predicted_value"):
    return study.view("predictions", config=config).sort("row_id")[column].to_numpy()


def test_the_equal_plain_script_transforms_the_target_but_not_for_a_users_class(study):
    values, y = costs()
    models = {
        "svm": {},
        "mlp": {"params": {"max_iter": 30}},
        "xgboost": {"params": {"objective": "reg:gamma", "n_estimators": 10}},
        "own": {"use": "sklearn.svm:SVR"},
    }
    study.run(frame(values, y), dataset=MEASURED, models=models, matrix={"model": [*models]})
    gamma = XGBRegressor(objective="reg:gamma", n_estimators=10, n_jobs=1)
    plain = {
        "svm": TransformedTargetRegressor(SVR(), transformer=StandardScaler()),
        "mlp": TransformedTargetRegressor(
            MLPRegressor(max_iter=30, random_state=42), transformer=StandardScaler()
        ),
        "xgboost": TransformedTargetRegressor(gamma, transformer=StandardScaler(with_mean=False)),
        "own": SVR(),
    }
    for name, model in plain.items():
        pipeline, folds = make_pipeline(StandardScaler(), model), PredefinedSplit(study.folds())
        expected = cross_val_predict(pipeline, values, y, cv=folds).clip(min=0)
        assert predicted(study, name) == pytest.approx(expected, rel=1e-5)


def test_no_unit_changes_an_ensemble_its_limits_or_a_models_own_coefficients(study):
    members = ["linear", "sgd", "svm"]
    sections = {
        "dataset": MEASURED,
        "validation": {"folds": 3},
        "models": {"ridge": {"use": "linear", "params": {"alpha": 50}}, "svm": {"tune": "auto"}},
        "ensembles": {
            "stack": {"kind": "stacking", "members": members, "final": "ridge"},
            "greedy": {"kind": "greedy", "members": members},
        },
        "matrix": {"model": ["stack", "greedy", "sgd"]},
    }
    found = []
    for unit in (1, 1000):
        study.run(frame(*costs(unit)), **sections)
        columns = ("predicted_value", "prediction_low", "prediction_high")
        each = [predicted(study, c, column) for c in ("stack", "greedy") for column in columns]
        own = study.view("model_importances", config="sgd").sort("fold", "feature")["value"]
        found.append(np.concatenate([*each, own]) / unit)
    assert found[0] == pytest.approx(found[1], abs=0.02)  # The SVM's solver stops within 0.001 SD.
