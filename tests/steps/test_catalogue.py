"""One contract for every built-in step: it predicts what a plain script predicts."""

from pkgutil import resolve_name

import numpy as np
import pytest
from catboost import CatBoostClassifier
from imblearn import combine, over_sampling, under_sampling
from imblearn.pipeline import Pipeline
from lightgbm import LGBMClassifier
from sklearn import ensemble, linear_model, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import RFE, SelectKBest, chi2, f_classif, mutual_info_classif
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, PredefinedSplit, RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from bench.steps import catalogue
from tests.study import Study, frame, patients

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.xdist_group("catalogue")]

SEED = {"random_state": 42}
TREES = {"n_estimators": [3, 8], "max_depth": [2, 4]}
PINNED = {"learning_rate": 0.2, "leaf_estimation_iterations": 1, "depth": 2}
QUIET = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
# The estimator, the suite's params, and the grid.
MODELS = {
    "baseline": (DummyClassifier(), {}, {}),
    "logistic": (linear_model.LogisticRegression(), {}, {"C": [0.001, 0.1, 10.0]}),
    "knn": (KNeighborsClassifier(), {}, {"n_neighbors": [3, 9]}),
    "naive_bayes": (GaussianNB(), {}, {"var_smoothing": [1e-9, 1.0]}),
    "svm": (CalibratedClassifierCV(SVC(**SEED), ensemble=False), {}, {"C": [0.5, 5.0]}),
    "sgd": (linear_model.SGDClassifier("log_loss", **SEED), {}, {"alpha": [1e-5, 1e-4, 0.1]}),
    "decision_tree": (DecisionTreeClassifier(**SEED), {}, {"max_depth": [2, None]}),
    "random_forest": (ensemble.RandomForestClassifier(**SEED), {}, TREES),
    "extra_trees": (ensemble.ExtraTreesClassifier(**SEED), {}, TREES),
    "gradient_boosting": (ensemble.GradientBoostingClassifier(**SEED), {"subsample": 0.8}, TREES),
    "hist_gradient_boosting": (
        ensemble.HistGradientBoostingClassifier(**SEED),
        {},
        {"max_iter": [2, 6]},
    ),
    "adaboost": (ensemble.AdaBoostClassifier(**SEED), {}, {"n_estimators": [2, 7]}),
    "mlp": (
        MLPClassifier(**SEED),
        {"hidden_layer_sizes": [4], "max_iter": 15},
        {"alpha": [0.01, 9.0]},
    ),
    "xgboost": (XGBClassifier(n_jobs=1, **SEED), {"subsample": 0.8}, TREES),
    "lightgbm": (LGBMClassifier(n_jobs=1, verbose=-1, **SEED), {}, TREES),
    "catboost": (CatBoostClassifier(**QUIET, **SEED), PINNED, {"iterations": [3, 8]}),
}
WITHOUT_A_PEER = {"model", "firth", "score", "points"}  # In scikit-learn. Each has its own tests.
# Any other model is compared with its own class, at the first values of its search space.
for name in catalogue.MODELS.keys() - MODELS.keys() - WITHOUT_A_PEER:
    plain = resolve_name(catalogue.MODELS[name].target)(**catalogue.MODELS[name].defaults)
    plain.set_params(**(SEED if "random_state" in plain.get_params() else {}))
    first = catalogue.default_candidates(name, 150, 6, "classification")[0]
    MODELS[name] = plain, {}, {key: [value] for key, value in first.items()}
RESAMPLERS = {
    "none": "passthrough",
    "class_weight": "passthrough",
    "random_over": over_sampling.RandomOverSampler(**SEED),
    "random_under": under_sampling.RandomUnderSampler(**SEED),
    "smote": over_sampling.SMOTE(**SEED),
    "smotenc": over_sampling.SMOTENC([4, 5], **SEED),
    "borderline_smote": over_sampling.BorderlineSMOTE(**SEED),
    "svm_smote": over_sampling.SVMSMOTE(**SEED),
    "kmeans_smote": over_sampling.KMeansSMOTE(cluster_balance_threshold=0.1, **SEED),
    "adasyn": over_sampling.ADASYN(**SEED),
    "smote_enn": combine.SMOTEENN(**SEED),
    "smote_tomek": combine.SMOTETomek(**SEED),
}
SCALERS = {
    "none": "passthrough",
    "standard": preprocessing.StandardScaler(),
    "minmax": preprocessing.MinMaxScaler(),
    "robust": preprocessing.RobustScaler(),
}
SELECTORS = {
    "pearson": SelectKBest(f_classif, k=3),
    "chi2": SelectKBest(lambda x, y: chi2(preprocessing.minmax_scale(x), y), k=3),
    "mutual_info": SelectKBest(lambda x, y: mutual_info_classif(x, y, **SEED), k=3),
    "rfe": RFE(linear_model.LogisticRegression(), n_features_to_select=3),
    "pca": PCA(0.95, **SEED),
}
VALUES, LABELS = patients()
VALUES[::11, 0] = np.nan
FOLDS = 3


def script(model, grid=(), resampler="none", scaler="standard", selector="passthrough"):
    """Out-of-fold probabilities from imbalanced-learn's pipeline in scikit-learn's search."""
    steps = [
        ("imputer", SimpleImputer(strategy="median")),
        ("scaler", SCALERS[scaler]),
        ("selector", selector),
        ("resampler", RESAMPLERS[resampler]),
        ("model", model),
    ]
    folds = np.empty(len(LABELS), dtype=int)
    splitter = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=1, **SEED)
    for fold, (_, test) in enumerate(splitter.split(VALUES, LABELS)):
        folds[test] = fold
    risks = np.empty(len(LABELS))
    for fold in range(FOLDS):
        train = folds != fold
        search, weights = Pipeline(steps), {}
        if resampler == "class_weight":
            weights = {"model__sample_weight": compute_sample_weight("balanced", LABELS[train])}
        if grid:
            search = GridSearchCV(search, grid, scoring="roc_auc", cv=PredefinedSplit(folds[train]))
        with threadpool_limits(1):
            search.fit(VALUES[train], LABELS[train], **weights)
            risks[~train] = search.predict_proba(VALUES[~train])[:, 1]
    return risks


def finished(tmp_path_factory, **sections):
    study = Study(tmp_path_factory.mktemp("catalogue"))
    study.run(frame(VALUES, LABELS), validation={"folds": FOLDS}, **sections)
    assert study.view("failures").is_empty()
    return study


@pytest.fixture(scope="module")
def tuned_models(tmp_path_factory):
    models = {}
    for name, (_, params, grid) in MODELS.items():
        tune = {key: ["none" if v is None else v for v in values] for key, values in grid.items()}
        models |= {name: {"params": params, "tune": tune}} if grid else {}
    others = [name for name in MODELS if name != "svm"]
    exclude = [{"resampler": "none", "model": name} for name in others if name != "baseline"]
    matrix = {"resampler": ["none", "smote"], "model": list(MODELS), "exclude": exclude}
    return finished(tmp_path_factory, matrix=matrix, models=models)


@pytest.mark.parametrize("name", sorted(catalogue.MODELS.keys() - WITHOUT_A_PEER))
def test_a_tuned_model_equals_the_grid_search(tuned_models, name):
    model, params, grid = MODELS[name]
    prefix = "model__estimator__" if name == "svm" else "model__"
    grid = {prefix + key: values for key, values in grid.items()}
    # A resampled SVM is calibrated on real rows, which test_holdout.py checks.
    resampled = grid and name != "svm"
    expected = script(model.set_params(**params), grid, "smote" if resampled else "none")
    ours = tuned_models.risks(f"smote + {name}" if resampled else name)
    assert ours == pytest.approx(expected, abs=1e-6 if name == "xgboost" else 1e-9)


@pytest.fixture(scope="module")
def resampled(tmp_path_factory):
    matrix = {"resampler": list(RESAMPLERS), "model": ["logistic"]}
    return finished(tmp_path_factory, matrix=matrix)


@pytest.mark.parametrize("name", catalogue.RESAMPLERS)
def test_a_resampler_equals_the_pipeline(resampled, name):
    expected = script(linear_model.LogisticRegression(), resampler=name)
    ours = resampled.risks("logistic" if name == "none" else f"{name} + logistic")
    assert ours == pytest.approx(expected, abs=1e-9)


def test_class_weights_reach_every_model_that_takes_them(tmp_path_factory):
    small = {n: {k: v[-1] for k, v in g.items() if v[-1]} | p for n, (_, p, g) in MODELS.items()}
    del small["baseline"]
    study = finished(
        tmp_path_factory,
        matrix={"resampler": ["class_weight"], "model": list(small)},
        models={name: {"params": params} for name, params in small.items()},
    )
    skipped = study.view("configs", status="skipped")
    assert skipped["model"].to_list() == ["knn"]
    assert "takes no weights" in skipped["reason"][0]
    for name in small.keys() - {"knn"}:
        prefix = "estimator__" if name == "svm" else ""
        model = MODELS[name][0].set_params(**{prefix + k: v for k, v in small[name].items()})
        expected = script(model, resampler="class_weight")
        assert study.risks(f"class_weight + {name}") == pytest.approx(expected, abs=1e-6), name


def test_every_scaler_equals_the_pipeline(tmp_path_factory):
    study = finished(tmp_path_factory, matrix={"scaler": list(catalogue.SCALERS), "model": "knn"})
    for name in catalogue.SCALERS:
        config = {"standard": "knn", "none": "unscaled + knn"}.get(name, f"{name} + knn")
        assert study.risks(config) == pytest.approx(script(KNeighborsClassifier(), scaler=name))


def test_selectors_equal_scikit_learns_and_can_be_tuned(tmp_path_factory):
    selectors = {
        name: {"params": {"k": 3}} for name in catalogue.SELECTORS.keys() - {"none", "pca"}
    }
    selectors["tuned"] = {"use": "pearson", "tune": {"k": [1, 3, 6]}}
    study = finished(
        tmp_path_factory,
        matrix={"selector": [*selectors, "pca"], "model": ["logistic"]},
        selectors=selectors,
    )
    model = linear_model.LogisticRegression()
    for name, selector in SELECTORS.items():
        expected = script(model, selector=selector)
        assert study.risks(f"{name} + logistic") == pytest.approx(expected, abs=1e-9), name
    expected = script(model, {"selector__k": [1, 3, 6]}, selector=SelectKBest(f_classif))
    assert study.risks("tuned + logistic") == pytest.approx(expected, abs=1e-9)
    often = study.view("selection_frequency", selector="shap", frequency=1.0)["feature"]
    assert {"x0", "x1"} <= set(often)
