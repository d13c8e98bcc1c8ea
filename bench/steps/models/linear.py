"""Logistic, linear, Cox and Fine–Gray regression, and stochastic gradient descent."""

from dataclasses import replace
from functools import partial
from typing import Any

from bench.steps.entry import BY_CAUSE, Cost, Entry, Model
from bench.steps.forms import Form, NotPortable
from bench.steps.search_space import SearchSpace
from bench.steps.stopping import EarlyStopping, fit_by_epoch, fraction_for_epochs

_WIDE_PENALTIES = [(100.0,), (1000.0,), (10.0,)]


def _unpenalised(target: str, title: str) -> Entry:
    cost = Cost(0.001, 1e-7)
    entry = Entry(target, title, cost, numpy_only=True, is_linear=True, is_prespecified=True)
    return replace(entry, portable=lambda model: model.form())


def _logistic_form(model: Any) -> Form:
    link = "softmax" if len(model.coef_) > 1 else "logit"
    return Form.linear(link, model.intercept_, model.coef_)


def _linear_form(model: Any) -> Form:
    return Form.linear("identity", model.intercept_, model.coef_)


def _sgd_form(model: Any) -> Form:
    if getattr(model, "loss", None) != "log_loss":
        raise NotPortable('sgd with another loss than "log_loss"')
    return Form.linear("logit", model.intercept_, model.coef_)


def _or_ridge(entry: Entry) -> Entry:
    """Let an unpenalised regression take a ridge penalty, once `alpha` is set or tuned."""
    return replace(
        entry,
        search_space=SearchSpace(("alpha",), [(10.0,), (50.0,), (1.0,)], wide=_WIDE_PENALTIES),
        with_penalty=replace(entry, title=f"ridge {entry.title}", is_prespecified=False),
    )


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
        portable=_logistic_form,
        with_formula=_unpenalised(
            "bench.steps.regression:Logistic", "unpenalised logistic regression"
        ),
    ),
)

FIRTH = Model(
    "firth",
    classification=_unpenalised("bench.steps.regression:Firth", "Firth's logistic regression"),
)

_LOG_LINEAR = replace(
    _unpenalised("bench.steps.log_linear:LogLinear", "log-linear regression"),
    link="log",
    methods="Coefficients were estimated by Poisson quasi-likelihood.",
)
LINEAR = Model(
    "linear",
    regression=Entry(
        "sklearn.linear_model:LinearRegression",
        "linear regression",
        Cost(0.002, 2e-8),
        search_space=SearchSpace(("alpha",), [(10.0,), (100.0,), (1.0,)], wide=_WIDE_PENALTIES),
        is_linear=True,
        portable=_linear_form,
        with_formula=_unpenalised("bench.steps.regression:Linear", "linear regression"),
        with_log_link=_or_ridge(_LOG_LINEAR),
        with_penalty=Entry(
            "sklearn.linear_model:Ridge",
            "ridge regression",
            Cost(0.002, 2e-8),
            is_linear=True,
            portable=_linear_form,
        ),
    ),
)

_COX = replace(
    _unpenalised("bench.steps.cox:Cox", "Cox regression"),
    adapter="hazards",
    methods="Tied event times were handled by Efron's method.",
    methods_with_competing_events=BY_CAUSE,
)
_FINE_GRAY = replace(
    _COX,
    target="bench.steps.cox:FineGray",
    title="Fine–Gray regression",
    adapter="subdistribution",
    methods="",
    methods_with_competing_events="The subdistribution hazard was modelled with "
    "Kaplan–Meier censoring weights and Breslow's method for ties.",
)
COX = Model("cox", survival=_or_ridge(_COX))
FINE_GRAY = Model("fine_gray", survival=_or_ridge(_FINE_GRAY))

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
        portable=_sgd_form,
        early_stopping=EarlyStopping(
            fraction_for_epochs,
            partial(fit_by_epoch, keep_best=False),
            related_classes=("Perceptron", "PassiveAggressiveClassifier"),
        ),
    ),
    regression=replace(
        _SGD,
        target="sklearn.linear_model:SGDRegressor",
        depends_on_unit=True,
        portable=_linear_form,
    ),
)
