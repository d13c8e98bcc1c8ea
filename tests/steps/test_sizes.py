"""A size that is read off a larger fit equals a fit of its own."""

import numpy as np
import pytest

from bench.engine.fitting import fit_jobs
from bench.plan.fits import Fit
from bench.plan.parts import RowSet, Split
from bench.steps.catalogue import MODELS
from bench.steps.importances import own_importances
from bench.steps.preparation import Prepared, apply_step
from tests.steps.fits import fitted, inputs_of, pipeline
from tests.study import patients

pytestmark = pytest.mark.filterwarnings("ignore")

FOREST = {
    "max_depth": [2], "max_features": [0.5, None], "class_weight": ["balanced_subsample"],
    "min_samples_leaf": [5], "ccp_alpha": [0.02, 0.5], "criterion": ["entropy"],
}  # fmt: skip
OPTIONS = {
    "random_forest": {**FOREST, "max_samples": [0.5]},
    "extra_trees": {**FOREST, "bootstrap": [True]},
    "gradient_boosting": {
        "subsample": [0.5], "max_features": [2], "n_iter_no_change": [1], "init": ["zero"],
        "min_impurity_decrease": [0.5], "learning_rate": [1.0],
    },
    "hist_gradient_boosting": {
        "early_stopping": [True], "n_iter_no_change": [1, 3], "max_features": [0.5],
        "learning_rate": [1.0], "min_samples_leaf": [3, 90], "class_weight": ["balanced"],
    },
    "knn": {"weights": ["distance"], "p": [1], "algorithm": ["ball_tree"], "leaf_size": [5]},
    "adaboost": {"learning_rate": [0.1, 2.0]},
    "xgboost": {
        "subsample": [0.5], "colsample_bytree": [0.5], "colsample_bynode": [0.5], "gamma": [3],
        "num_parallel_tree": [2], "grow_policy": ["lossguide"], "tree_method": ["exact", "approx"],
        "importance_type": ["weight", "total_cover"], "booster": ["dart", "gblinear", "gbtree"],
        "early_stopping_rounds": [2], "rate_drop": [0.3],
    },
    "lightgbm": {
        "subsample": [0.6], "colsample_bytree": [0.2, 0.5], "min_split_gain": [1, 4, 9],
        "extra_trees": [True], "feature_fraction_bynode": [0.3], "linear_tree": [True],
        "importance_type": ["gain"], "boosting_type": ["dart", "gbdt"], "min_child_samples": [5],
        "early_stopping_round": [2], "learning_rate": [0.5],
    },
    "catboost": {
        "grow_policy": ["Depthwise", "Lossguide"], "eval_fraction": [0.3], "rsm": [0.5],
        "bootstrap_type": ["Bernoulli", "Bayesian"], "auto_class_weights": ["Balanced"],
        "early_stopping_rounds": [2], "random_strength": [5], "model_shrink_rate": [0.1],
        "langevin": [True], "boost_from_average": [False],
    },
}  # fmt: skip
PINNED = {"catboost": {"learning_rate": 0.5, "leaf_estimation_iterations": 1, "depth": 3}}
SIZES = (1, 4, 9, 20)
CASES = 8


def trainings_if_equal(name, params, classes=2, seed=0, **steps):
    """Compare each size with a lone fit, and return how many trainings gave them all."""
    values, labels = patients(seed=seed, classes=classes)
    train, test = RowSet.of(np.arange(150), 150), RowSet.of(np.arange(40), 150)
    count, params = MODELS[name].sizes.names[0], PINNED.get(name, {}) | params
    inputs, split = inputs_of(values, labels), Split(train, {"test": test})
    jobs = fit_jobs(Fit(inputs, split, pipeline(name, params | {count: n}, **steps)) for n in SIZES)
    results = [result for job in jobs for result in job.work(inputs)]
    for size, shared in zip(SIZES, results, strict=True):
        alone = fitted(values, labels, name, params | {count: size}, **steps)
        risks, case = alone.predict(values[:40]), (size, params, classes, steps)
        assert shared.outputs["test"] == pytest.approx(risks, abs=1e-7), case
        importances = shared.details["importances"]
        state = Prepared.of(inputs, train.rows)
        for step in pipeline(name, **steps).steps:
            state = apply_step(state, step, inputs.seed)
        assert importances == pytest.approx(own_importances(alone, state, 6)[0], abs=1e-6), case
    return len(jobs)


@pytest.mark.parametrize("name", [name for name, entry in MODELS.items() if entry.sizes])
def test_shared_equals_separate_over_random_parameters(name):
    random, trainings = np.random.default_rng(0), []
    for seed in range(CASES):
        chosen = (option for option in OPTIONS[name].items() if random.random() < 0.3)
        params = {key: values[random.integers(len(values))] for key, values in chosen}
        steps = [{}, {"resampler": "smote"}, {"resampler": "class_weight"}][seed % 3]
        trainings.append(trainings_if_equal(name, params, 2 + (seed % 4 == 3), seed, **steps))
    assert 1 in trainings


def test_lightgbm_shares_a_fit_that_discarded_rounds():
    params = {"subsample": 0.6, "colsample_bytree": 0.3, "min_split_gain": 4}
    assert fitted(*patients(), "lightgbm", params | {"n_estimators": 20}).model.n_iter_ < 20
    assert trainings_if_equal("lightgbm", params) == 1


@pytest.mark.parametrize(
    "params", [{"grow_policy": "Depthwise"}, {"grow_policy": "Lossguide"}, {"eval_fraction": 0.3}]
)
def test_catboost_fits_each_size_where_it_cannot_be_cut(params):
    assert trainings_if_equal("catboost", params) == len(SIZES)
