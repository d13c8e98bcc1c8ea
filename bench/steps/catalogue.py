"""The built-in models and preparation steps, by kind and name. No library of theirs is imported.

It imports none of their libraries.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from bench.steps import models
from bench.steps.entry import Entry, Model
from bench.steps.search_space import Candidate

_RECORDS = [
    record
    for module in iter_modules(models.__path__, f"{models.__name__}.")
    for record in vars(import_module(module.name)).values()
    if isinstance(record, Model)
]


def _entries_for(task: str) -> dict[str, Entry]:
    return {record.name: entry for record in _RECORDS if (entry := record.entry(task))}


# The models for each `Outcome.task`.
BY_TASK = {task: _entries_for(task) for task in ("classification", "regression", "survival")}
MODELS, REGRESSORS, SURVIVAL = BY_TASK.values()
# The adapter through which a user's own model is given each task's outcome.
OWN_ADAPTERS = {"survival": "own"}
MODEL_ENTRIES = [entry for entries in BY_TASK.values() for entry in entries.values()]
# For each further library that a model needs, its import name and its names on PyPI.
REQUIREMENTS = {entry.package: entry.requirement for entry in MODEL_ENTRIES if entry.requirement}

_OVER, _UNDER, _BOTH = "imblearn.over_sampling:", "imblearn.under_sampling:", "imblearn.combine:"
RESAMPLERS = {
    "none": Entry("", ""),
    "class_weight": Entry("", "inverse-frequency class weights", weighs_rows=True),
    "random_over": Entry(_OVER + "RandomOverSampler", "random oversampling"),
    "random_under": Entry(_UNDER + "RandomUnderSampler", "random undersampling"),
    "smote": Entry(_OVER + "SMOTE", "SMOTE", neighbours="k_neighbors"),
    "smotenc": Entry(
        "bench.steps.resamplers:MixedSmote",
        "SMOTE-NC",
        library="imblearn",
        neighbours="k_neighbors",
        needs_mixed_columns=True,
    ),
    "borderline_smote": Entry(
        _OVER + "BorderlineSMOTE", "borderline SMOTE", neighbours="k_neighbors"
    ),
    "svm_smote": Entry(_OVER + "SVMSMOTE", "SVM-SMOTE", neighbours="k_neighbors"),
    "kmeans_smote": Entry(
        _OVER + "KMeansSMOTE", "k-means SMOTE", defaults={"cluster_balance_threshold": 0.1}
    ),
    "adasyn": Entry(_OVER + "ADASYN", "ADASYN", neighbours="n_neighbors"),
    "smote_enn": Entry(_BOTH + "SMOTEENN", "SMOTE-ENN", neighbours="k_neighbors"),
    "smote_tomek": Entry(_BOTH + "SMOTETomek", "SMOTE-Tomek", neighbours="k_neighbors"),
}

SCALERS = {
    "none": Entry("", ""),
    "standard": Entry("sklearn.preprocessing:StandardScaler", "standard scaling"),
    "minmax": Entry("sklearn.preprocessing:MinMaxScaler", "min-max scaling"),
    "robust": Entry("sklearn.preprocessing:RobustScaler", "robust scaling"),
}

_SELECT = "bench.steps.selectors:"
SELECTORS = {
    "none": Entry("", ""),
    "pearson": Entry(_SELECT + "Pearson", "selection by Pearson correlation"),
    "chi2": Entry(_SELECT + "ChiSquare", "selection by chi-square", needs_classes=True),
    "mutual_info": Entry(_SELECT + "MutualInformation", "selection by mutual information"),
    "rfe": Entry(_SELECT + "RecursiveElimination", "recursive feature elimination"),
    "shap": Entry(_SELECT + "Shap", "selection by mean absolute SHAP value", library="xgboost"),
    "pca": Entry(
        "sklearn.decomposition:PCA", "principal components", defaults={"n_components": 0.95}
    ),
}

OUTLIERS = {
    "none": Entry("", ""),
    "iqr": Entry("bench.steps.resamplers:QuartileFilter", "an interquartile-range outlier filter"),
}

IMPUTERS = {
    "none": Entry("", ""),
    "median": Entry("bench.steps.imputers:Median", "median imputation", numpy_only=True),
    "median_indicator": Entry(
        "bench.steps.imputers:Median",
        "median imputation with missing-value indicators",
        defaults={"indicators": True},
    ),
    "knn": Entry("bench.steps.imputers:Neighbours", "nearest-neighbour imputation"),
    "iterative": Entry("bench.steps.chained:Iterative", "single imputation by chained equations"),
    "mice": Entry(
        "bench.steps.chained:Mice",
        "multiple imputation by chained equations with averaged predictions",
        defaults={"imputations": 10},
    ),
}

CATALOGUE = {
    "imputer": IMPUTERS,
    "outliers": OUTLIERS,
    "scaler": SCALERS,
    "selector": SELECTORS,
    "resampler": RESAMPLERS,
    "model": MODELS | REGRESSORS | SURVIVAL | MODELS,
}


def default_candidates(model: str, rows: int, columns: int, task: str) -> list[Candidate]:
    """Return what `tune = "auto"` tries for a built-in model on a table of this size."""
    entry = BY_TASK[task].get(model)
    if not entry or not entry.search_space:
        return [{}]
    return entry.search_space.candidates(rows, columns, entry.sizes.names[0] if entry.sizes else "")


def entry_of_estimator(estimator: Any) -> Entry | None:
    """Return the catalogue entry for this estimator's class or a parent class, or None.

    An estimator is then treated the same whether a suite gives its built-in name or its class.
    """
    for kind in type(estimator).__mro__:
        if entry := _BY_CLASS.get((kind.__module__.partition(".")[0], kind.__name__)):
            return entry
    return None


def _class_names(entry: Entry) -> tuple[str, ...]:
    related = entry.early_stopping.related_classes if entry.early_stopping else ()
    return entry.target.partition(":")[2], *related


_BY_CLASS = {
    (entry.package, name): entry
    for entry in reversed(MODEL_ENTRIES)  # The first entry with a class wins.
    for name in _class_names(entry)
}
