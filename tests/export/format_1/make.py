"""Make the models in this folder, and their predictions for new.csv, from generated data.

Run it with foldbench at commit 9962e8d, the only release that writes format 1. The files stand
for those that users have stored, so never make them again to pass a test.
"""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import bench

HERE = Path(__file__).resolve().parent
QUIET = {"jobs": 1, "progress": False}
MODULE = """
class Margin:
    def fit(self, X, y):
        self.direction = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    def decision_function(self, X):
        return X @ self.direction
"""
DATASET = {
    "path": "train.csv",
    "missing": {"marker": -99},
    "categorical": ["stage"],
    "derive": {"old": "age > 65", "stay": "date_diff('day', admitted, discharged)"},
}
TWO = {"target": "outcome", "positive": "died", "drop": ["grade", "admitted", "discharged"]}
THREE = {"target": "grade", "drop": ["outcome", "admitted", "discharged"]}
MATRICES = {
    "vote": {"model": "vote", "selector": "pearson", "calibration": "sigmoid", "threshold": "f1"},
    "stack": {"model": "stack", "selector": "chi2", "calibration": "isotonic"},
    "mutual_info": {"model": "logistic", "selector": "mutual_info"},
    "rfe": {"model": "logistic", "selector": "rfe", "imputer": "median_indicator"},
    "shap": {"model": "logistic", "selector": "shap", "resampler": "smote"},
    "by_value": {"model": "by_value"},
}


def patients(count, seed):
    random = np.random.default_rng(seed)
    age, marker = random.integers(40, 90, count), random.normal(5, 2, count).round(2)
    risk = (age - 65) / 15 + (marker - 5) / 2 + random.normal(0, 1.5, count)
    admitted = np.datetime64("2020-01-01") + random.integers(0, 700, count)
    dates = {"admitted": admitted, "discharged": admitted + random.integers(1, 20, count)}
    return pl.DataFrame(
        {
            "age": age,
            "marker": np.where(random.random(count) < 0.1, -99, marker),
            "sex": random.choice(["F", "M"], count),
            "smoker": random.choice(["yes", "no"], count),
            "pain": random.choice([1, 2], count),
            "ward": random.choice(["east", "north", "süd"], count),
            "stage": random.choice([1, 2, 3], count),
            **{name: pl.Series(days).dt.strftime("%d/%m/%Y") for name, days in dates.items()},
            "outcome": np.where(risk > 0.7, "died", "lived"),
            "grade": np.digitize(risk, [-1, 1]) + 1,
        }
    )


def export(name):
    notebook = {"__name__": "__main__"}
    exec(compile(MODULE, "<notebook>", "exec"), notebook)
    suite = {
        "name": name,
        "datasets": {"d": DATASET | (THREE if name == "stack" else TWO)},
        "matrix": MATRICES[name],
        "models": {
            "forest": {"use": "random_forest", "params": {"n_estimators": 3, "max_depth": 3}},
            "by_value": {"use": notebook["Margin"]},
        },
        "ensembles": {
            "vote": {"kind": "weighted_soft", "members": ["forest", "svm", "own:Margin"]},
            "stack": {"kind": "stacking", "members": ["forest", "svm"]},
        },
    }
    run = bench.run(suite, **QUIET)
    config = next(config for config in run.leaderboard["config"] if config != "baseline")
    model = run.export(config=config, **QUIET)
    # A module's recorded path names the folder that it was in.
    sources = model.contents.packed.sources
    sources.update({key: replace(source, path=f"{key}.py") for key, source in sources.items()})
    model.save("model.pkl", overwrite=True)
    (HERE / f"{name}.pkl").write_bytes(Path("model.pkl").read_bytes())
    model.predict_table(HERE / "new.csv").predictions.write_csv(HERE / f"{name}.csv")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("own.py").write_text(MODULE)
        patients(90, 0).write_csv("train.csv", separator=";", decimal_comma=True)
        new = patients(12, 1).drop("outcome", "grade")
        new[0, "ward"], new[1, "marker"], new[2, "age"], new[3, "sex"] = "west", -99, 99, None
        new.write_csv(HERE / "new.csv", separator=";", decimal_comma=True)
        for name in MATRICES:
            export(name)
