"""Logistic, linear and Cox regression, and linear models fitted by stochastic gradient descent."""

from dataclasses import replace
from functools import partial

from bench.steps.entry import BY_CAUSE, Cost, Entry, Model
from bench.steps.search_space import SearchSpace
from bench.steps.stopping import EarlyStopping, fit_by_epoch, fraction_for_epochs


def _unpenalised(target: str, title: str) -> Entry:
    cost = Cost(0.001, 1e-7)
    return Entry(target, title, cost, numpy_only=True, is_linear=True, is_prespecified=True)


LOGISTIC = Model(
    "logistic",
    classification=Entry(
        "sklearn.linear_model:LogisticRegression",
        "logistic regression",
        Cost(0.004, 3e-8),
        search_space=SearchSpace(
            ("C",),
            small=[(0.1,), (0.03,), (1.0,)],
            wide=[(0.01,), (0.003,), (0.03,)],
            fixed={"max_iter": 1000},
        ),
        is_linear=True,
        with_formula=_unpenalised(
            "bench.steps.regression:Logistic", "unpenalised logistic regression"
        ),
    ),
)

FIRTH = Model(
    "firth",
    classification=_unpenalised("bench.steps.regression:Firth", "Firth's logistic regression"),
)

_WIDE_PENALTIES = [(100.0,), (1000.0,), (10.0,)]
LINEAR = Model(
    "linear",
    regression=Entry(
        "sklearn.linear_model:LinearRegression",
        "linear regression",
        Cost(0.002, 2e-8),
        search_space=SearchSpace(("alpha",), [(10.0,), (100.0,), (1.0,)], wide=_WIDE_PENALTIES),
        is_linear=True,
        with_formula=_unpenalised("bench.steps.regression:Linear", "linear regression"),
        with_penalty=Entry(
            "sklearn.linear_model:Ridge", "ridge regression", Cost(0.002, 2e-8), is_linear=True
        ),
    ),
)

_COX = replace(
    _unpenalised("bench.steps.cox:Cox", "Cox regression"),
    adapter="hazards",
    methods="Cox models use Efron's ties.",
    methods_with_competing_events=BY_CAUSE,
)
COX = Model(
    "cox",
    survival=replace(
        _COX,
        search_space=SearchSpace(("alpha",), [(10.0,), (50.0,), (1.0,)], wide=_WIDE_PENALTIES),
        with_penalty=replace(_COX, title="ridge Cox regression", is_prespecified=False),
    ),
)

_SGD = Entry(
    "sklearn.linear_model:SGDClassifier",
    "a linear model fitted by stochastic gradient descent",
    Cost(0.004, 2e-7),
    search_space=SearchSpace(
        ("alpha", "penalty"),
        small=[(0.1, "elasticnet"), (0.01, "elasticnet"), (0.3, "l2")],
        wide=[(0.3, "elasticnet"), (0.1, "elasticnet"), (0.3, "l2")],
        fixed={"learning_rate": "adaptive", "eta0": 0.01},
    ),
)
SGD = Model(
    "sgd",
    classification=replace(
        _SGD,
        defaults={"loss": "log_loss"},
        early_stopping=EarlyStopping(
            fraction_for_epochs,
            partial(fit_by_epoch, keep_best=False),
            related_classes=("Perceptron", "PassiveAggressiveClassifier"),
        ),
    ),
    regression=replace(_SGD, target="sklearn.linear_model:SGDRegressor", depends_on_unit=True),
)
