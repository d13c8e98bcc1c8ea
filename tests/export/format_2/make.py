"""Make the models in this folder, and their predictions for new.csv, from generated data.

Run it with foldbench 0.2.0 (commit e16b99b), the only release that writes format 2. The files
stand for those that users have stored, so never make them again to pass a test.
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
import numpy as np
from types import SimpleNamespace

class Margin:
    def fit(self, X, y):
        self.direction = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    def decision_function(self, X):
        return X @ self.direction

class Frame:
    def fit(self, X, y):
        self.cut = X["age"].median()
    def predict_proba(self, X):
        risk = np.where(X["age"] > self.cut, 0.6, 0.2)
        return np.column_stack([1 - risk, risk])

class Exponential:
    def fit(self, X, y):
        self.rate = y["event"].sum() / y["time"].sum()
    def predict(self, X):
        return X[:, 0]
    def predict_survival_function(self, X):
        x = np.arange(1.0, 900.0, 30.0)
        free = np.exp(-self.rate * np.exp(X[:, :1] / 2) * x)
        return [SimpleNamespace(x=x, y=y, a=1, b=0) for y in free]
"""
OUTCOMES = ["outcome", "grade", "cost", "status", "days"]
DATASET = {
    "path": "train.csv",
    "missing": {"marker": -99},
    "categorical": ["stage"],
    "derive": {"old": "age > 65", "stay": "date_diff('day', admitted, discharged)"},
}
TWO = {"target": "outcome", "positive": "died"}
THREE = {"target": "grade"}
COST = {"target": "cost", "outcome": "continuous"}
TIMED = {"target": "status", "follow_up": "days", "horizon": [365, 180], "positive": "relapse"}
COMPETING, ONE_CAUSE = TIMED | {"censored": "alive"}, TIMED | {"censored": ["alive", "died"]}
FORMULA = "rcs(age, 3) + log(stay) + marker + ward + sex * smoker"
TREES = {"n_estimators": 3, "max_depth": 3}
MODELS = {
    "stated": {"use": "logistic", "formula": FORMULA},
    "firth": {"features": ["age", "marker", "stage"]},
    "points": {"use": "score", "equation": "age / 10 + pain", "scale": "points"},
    "forest": {"use": "random_forest", "params": TREES},
    "boosted": {"use": "gradient_boosting", "params": TREES},
    "frame": {"use": "own:Frame", "frame": True},
}
REGRESSORS = {
    "stated": {"use": "linear", "formula": FORMULA},
    "forest": MODELS["forest"],
    "mlp": {"params": {"hidden_layer_sizes": [3], "max_iter": 20}},
}
SURVIVAL = {
    "stated": {"use": "cox", "formula": "rcs(age, 3) + marker + sex"},
    "forest": MODELS["forest"],
    "lightgbm": {"params": {"n_estimators": 3, "min_child_samples": 5}},
}
# Each model's outcome, its suite's models, the rest of its matrix, and any ensemble.
SUITES = {
    "stated": (TWO, MODELS, {"model": "stated", "imputer": "mice", "calibration": "sigmoid"}, {}),
    "vote": (
        TWO,
        MODELS,
        {"imputer": "knn", "threshold": "f1"},
        {"kind": "weighted_soft", "members": [*MODELS, "svm", "own:Margin"]},
    ),
    "stack": (
        THREE,
        MODELS,
        {"imputer": "iterative", "resampler": "smote", "calibration": "isotonic"},
        {"kind": "stacking", "members": ["forest", "boosted", "svm"]},
    ),
    "selected": (TWO, {}, {"model": "logistic", "selector": "rfe", "outliers": "iqr"}, {}),
    "linear": (COST, REGRESSORS, {"model": "stated", "imputer": "mice"}, {}),
    "regressors": (
        COST,
        REGRESSORS,
        {"selector": "pearson", "imputer": "median_indicator"},
        {"kind": "stacking", "members": ["forest", "mlp", "svm", "linear"]},
    ),
    "mean": (COST, {}, {"model": "baseline"}, {}),
    "cox": (COMPETING, SURVIVAL, {"model": "stated", "imputer": "mice"}, {}),
    "hazards": (
        COMPETING,
        SURVIVAL,
        {"calibration": "sigmoid"},
        {"members": ["forest", "lightgbm", "logistic", "cox"]},
    ),
    "curves": (ONE_CAUSE, {}, {"model": "own:Exponential"}, {}),
    "typical": (ONE_CAUSE, {}, {"model": "baseline"}, {}),
}


def patients(count, seed):
    random = np.random.default_rng(seed)
    age, marker = random.integers(40, 90, count), random.normal(5, 2, count).round(2)
    signal = (age - 65) / 15 + (marker - 5) / 2
    risk = signal + random.normal(0, 1.5, count)
    admitted = np.datetime64("2020-01-01") + random.integers(0, 700, count)
    dates = {"admitted": admitted, "discharged": admitted + random.integers(1, 20, count)}
    times = random.exponential([900, 500, 1200], (count, 3))
    times[:, 1] *= np.exp(-signal / 2)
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
            "cost": np.exp(1 + risk / 3).round(2),
            "status": np.array(["alive", "relapse", "died"])[times.argmin(axis=1)],
            "days": np.ceil(times.min(axis=1)),
        }
    )


def export(name):
    outcome, models, matrix, ensemble = SUITES[name]
    used = ensemble.get("members") or [matrix["model"]]
    drop = [column for column in OUTCOMES if column not in outcome.values()]
    suite = {
        "name": name,
        "datasets": {"d": DATASET | outcome | {"drop": [*drop, "admitted", "discharged"]}},
        "matrix": {"model": "all"} | matrix,
        "models": {key: model for key, model in models.items() if key in used},
        "imputers": {"mice": {"params": {"imputations": 2, "rounds": 2}}},
        "ensembles": {"all": ensemble} if ensemble else {},
    }
    run = bench.run(suite, **QUIET)
    config = max(run.leaderboard["config"], key=lambda config: (config != "baseline", len(config)))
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
        patients(150, 0).write_csv("train.csv", separator=";", decimal_comma=True)
        new = patients(12, 1).drop(OUTCOMES)
        new[0, "ward"], new[1, "marker"], new[2, "age"], new[3, "sex"] = "west", -99, 99, None
        new[4, "age"], new[4, "marker"] = 20, -3.0  # Its linear prediction of the cost is negative.
        new.write_csv(HERE / "new.csv", separator=";", decimal_comma=True)
        for name in SUITES:
            export(name)
