"""Neural networks."""

from dataclasses import replace
from functools import partial

from bench.steps.entry import Cost, Entry, Model
from bench.steps.search_space import SearchSpace
from bench.steps.stopping import EarlyStopping, fit_by_epoch, fraction_for_epochs

_MLP = Entry(
    "sklearn.neural_network:MLPClassifier",
    "a multilayer perceptron",
    Cost(0.1, 1.5e-5),
    search_space=SearchSpace(
        ("alpha",),
        small=[(10.0,), (3.0,)],
        large=[(1.0,), (3.0,)],
        fixed={
            "hidden_layer_sizes": [32],
            "learning_rate_init": 0.01,
            "tol": 0.001,
            "max_iter": 1000,
        },
    ),
)
_STOPPING = EarlyStopping(fraction_for_epochs, partial(fit_by_epoch, keep_best=True))

MLP = Model(
    "mlp",
    classification=replace(_MLP, early_stopping=_STOPPING),
    regression=replace(_MLP, target="sklearn.neural_network:MLPRegressor", depends_on_unit=True),
)
