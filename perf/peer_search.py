"""A nested random search as a scikit-learn user would write it. against_search.py runs it."""

import sys

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.stats import loguniform, randint, uniform
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RandomizedSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

BOOSTING = {
    "n_estimators": randint(50, 500),
    "learning_rate": loguniform(0.01, 0.3),
    "subsample": uniform(0.5, 0.5),
    "colsample_bytree": uniform(0.5, 0.5),
    "reg_lambda": loguniform(0.001, 10),
}
SEARCHES = {
    "logistic": (LogisticRegression(max_iter=1000), {"C": loguniform(0.001, 100)}),
    "random_forest": (
        RandomForestClassifier(random_state=42),
        {
            "n_estimators": randint(50, 300),
            "max_depth": [None, 3, 5, 10, 20],
            "min_samples_leaf": randint(1, 20),
            "max_features": ["sqrt", "log2", 0.5],
        },
    ),
    "lightgbm": (
        LGBMClassifier(n_jobs=1, verbose=-1, subsample_freq=1, random_state=42),
        BOOSTING | {"num_leaves": randint(4, 64), "min_child_samples": randint(5, 50)},
    ),
    "xgboost": (
        XGBClassifier(n_jobs=1, random_state=42),
        BOOSTING | {"max_depth": randint(2, 10), "min_child_weight": loguniform(0.5, 10)},
    ),
}

table, fold = pd.read_csv("table.csv"), np.load("folds.npy")
labels = table.pop("y")
encode = make_column_transformer(
    (
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        make_column_selector(dtype_exclude="number"),
    ),
    remainder="passthrough",
)
inner = StratifiedKFold(fold.max(), shuffle=True, random_state=42)  # One fewer than the outer.
risks = {name: np.empty(len(table)) for name in SEARCHES}
for k in np.unique(fold):
    for name, (model, space) in SEARCHES.items():
        steps = [("impute", SimpleImputer(strategy="median")), ("scale", StandardScaler())]
        search = RandomizedSearchCV(
            Pipeline([*steps, ("model", model)]),
            {f"model__{key}": values for key, values in space.items()},
            n_iter=int(sys.argv[1]),
            scoring="roc_auc",
            cv=inner,
            n_jobs=2,
            random_state=42,
            error_score="raise",
        )
        fitted = make_pipeline(encode, search).fit(table[fold != k], labels[fold != k])
        risks[name][fold == k] = fitted.predict_proba(table[fold == k])[:, 1]
np.savez("risks.npz", **risks)
