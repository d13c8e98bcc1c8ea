"""The script that foldbench replaces. It reads table.csv, and writes risks.npz.

python perf/plain_script.py CASE RESAMPLER ...
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from cases import CASES
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import Pipeline
from sklearn import ensemble, model_selection
from sklearn.calibration import CalibratedClassifierCV
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

SEED = {"random_state": 42}
SAMPLERS = {"none": "passthrough", "smote": SMOTE(**SEED), "random_over": RandomOverSampler(**SEED)}


def model(name):
    if name == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(n_jobs=1, **SEED)
    if name == "lightgbm":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(n_jobs=1, verbose=-1, **SEED)
    return {
        "logistic": LogisticRegression(),
        "knn": KNeighborsClassifier(),
        "decision_tree": DecisionTreeClassifier(**SEED),
        "random_forest": ensemble.RandomForestClassifier(**SEED),
        "gradient_boosting": ensemble.GradientBoostingClassifier(**SEED),
        "svm": CalibratedClassifierCV(SVC(**SEED), ensemble=False),
        "mlp": MLPClassifier(**SEED),
    }[name]


def pipeline(resampler, name):
    imputer, scaler = SimpleImputer(strategy="median"), StandardScaler()
    steps = {"imputer": imputer, "scaler": scaler, "resampler": SAMPLERS[resampler]}
    return Pipeline([*steps.items(), ("model", model(name))])


def search(resampler, name, grid, inner):
    prefix = "model__estimator__" if name == "svm" else "model__"
    grid = {prefix + key: values for key, values in grid.items()}
    steps = pipeline(resampler, name)
    return model_selection.GridSearchCV(steps, grid, scoring="roc_auc", cv=inner, n_jobs=2)


def matrix(resamplers, grids, values, labels, folds):
    risks = {}
    for resampler in resamplers:
        for name, grid in grids.items():
            if grid:
                each = np.empty(len(labels))
                for train, test in folds.split():
                    inner = model_selection.PredefinedSplit(folds.test_fold[train])
                    fitted = search(resampler, name, grid, inner).fit(values[train], labels[train])
                    each[test] = fitted.predict_proba(values[test])[:, 1]
            else:
                steps, how = pipeline(resampler, name), {"method": "predict_proba", "n_jobs": 2}
                each = model_selection.cross_val_predict(steps, values, labels, cv=folds, **how)[
                    :, 1
                ]
            risks[f"{resampler} + {name}".removeprefix("none + ")] = each
    return risks


def decisions(grids, values, labels, folds):
    """Tuned models, a vote, a stack, and a tuned threshold on the vote."""
    members = [(name, search("smote", name, grid, 4)) for name, grid in grids.items()]
    vote = ensemble.VotingClassifier(members, voting="soft")
    estimators = {
        **dict(members),
        "vote": vote,
        "stack": ensemble.StackingClassifier(members, cv=4),
        "vote + youden": model_selection.TunedThresholdClassifierCV(vote, cv=4),
    }
    found = {}
    for name, estimator in estimators.items():
        risks, calls = np.empty((2, len(labels)))
        for train, test in folds.split():
            estimator.fit(values[train], labels[train])
            risks[test] = estimator.predict_proba(values[test])[:, 1]
            calls[test] = estimator.predict(values[test])
        found[f"smote + {name}"] = np.stack([risks, calls])
    return found


def main(case, *resamplers):
    warnings.simplefilter("ignore")
    table = pd.read_csv("table.csv", float_precision="round_trip")
    labels = table.pop("y").to_numpy()
    values = np.ascontiguousarray(table.to_numpy(float))
    assigned = np.empty(len(labels), dtype=int)
    splitter = model_selection.RepeatedStratifiedKFold(n_splits=5, n_repeats=1, **SEED)
    for fold, (_, test) in enumerate(splitter.split(values, labels)):
        assigned[test] = fold
    compute = decisions if case == "decisions" else partial(matrix, resamplers)
    folds = model_selection.PredefinedSplit(assigned)
    np.savez("risks.npz", **compute(CASES[case], values, labels, folds))


if __name__ == "__main__":
    main(*sys.argv[1:])
