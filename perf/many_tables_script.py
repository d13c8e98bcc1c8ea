"""A benchmark as a plain script: `many_tables_script.py TREES` scores tables/*.csv.

It writes scores.csv, and has no confidence intervals, tests, stored predictions or figures.
"""

import sys
from itertools import product
from pathlib import Path

import pandas as pd
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

SEED = {"random_state": 42}
SCORING = ["roc_auc", "balanced_accuracy", "neg_brier_score"]


def main(trees: int) -> None:
    resamplers = {
        "none": "passthrough",
        "smote": SMOTE(**SEED),
        "random_over": RandomOverSampler(**SEED),
        "random_under": RandomUnderSampler(**SEED),
    }
    models = {
        "logistic": LogisticRegression(),
        "knn": KNeighborsClassifier(),
        "decision_tree": DecisionTreeClassifier(**SEED),
        "random_forest": RandomForestClassifier(trees, **SEED),
        "lightgbm": LGBMClassifier(n_estimators=trees, n_jobs=1, verbose=-1, **SEED),
    }
    folds, rows = StratifiedKFold(5, shuffle=True, **SEED), []
    for path in sorted(Path("tables").glob("*.csv")):
        table = pd.read_csv(path)
        values, labels = table.drop(columns="y").to_numpy(), table["y"].to_numpy()
        for resampler, model in product(resamplers, models):
            steps = SimpleImputer(strategy="median"), StandardScaler(), resamplers[resampler]
            pipeline = make_pipeline(*steps, models[model])
            scores = cross_validate(pipeline, values, labels, cv=folds, scoring=SCORING, n_jobs=2)
            rows.append(
                (path.stem, resampler, model, *(scores[f"test_{s}"].mean() for s in SCORING))
            )
    names = ["dataset", "resampler", "model", "auc", "balanced_accuracy", "negative_brier"]
    pd.DataFrame(rows, columns=names).to_csv("scores.csv", index=False)


if __name__ == "__main__":
    main(int(sys.argv[1]))
