"""A cohort, and suites that hold every kind of portable model, for the tests that need them."""

import numpy as np
import polars as pl

import bench

FORMULA = "rcs(age, 4) + log(marker) * sex + stage + C(grade) + I(pmax(age - 60, 0))"
FEW_TREES = {"n_estimators": 25}
OUTCOMES = {
    "binary": {"target": "died", "drop": ["kind", "stay", "status", "months"]},
    "multiclass": {"target": "kind", "drop": ["died", "stay", "status", "months"]},
    "continuous": {
        "target": "stay",
        "outcome": "continuous",
        "drop": ["died", "kind", "status", "months"],
    },
    "competing": {
        "target": "status",
        "follow_up": "months",
        "horizon": [12, 6],
        "positive": "relapse",
        "censored": "alive",
        "drop": ["died", "kind", "stay"],
    },
}


def cohort(rows=240, seed=0):
    """Patients with numbers, categories and missing values, and an outcome of every kind."""
    random = np.random.default_rng(seed)
    age, marker = random.integers(30, 90, rows), random.lognormal(size=rows).round(2) + 0.01
    sex, stage = random.choice(["F", "M"], rows), random.choice(["I", "II", "III"], rows)
    score = (age - 60) / 20 + np.log(marker) / 2 + (sex == "M") * 0.7 + (stage == "III")
    times = random.exponential([np.full(rows, 40), 25 * np.exp(-score / 2), 3000 / age])
    noisy = score + random.logistic(size=rows)
    return pl.DataFrame(
        {
            "age": age,
            "marker": np.where(random.random(rows) < 0.1, np.nan, marker),
            "sex": sex,
            "stage": [None if random.random() < 0.1 else each for each in stage.tolist()],
            "grade": random.integers(1, 4, rows),
            "smoker": random.integers(0, 2, rows),
            "died": np.where(noisy > 1, "yes", "no"),
            "kind": np.array(["mild", "moderate", "severe"])[np.digitize(noisy, [0, 1.5])],
            "stay": (10 * np.exp(score / 3 + random.normal(size=rows) / 3)).round(1),
            "status": np.array(["alive", "relapse", "death"])[times.argmin(axis=0)],
            "months": times.min(axis=0).round(2) + 0.01,
        }
    ).fill_nan(None)


def run_of(folder, outcome, data=None, dataset=(), **sections):
    """Run a suite on the cohort, with two folds."""
    data = cohort() if data is None else data
    suite = {
        "name": outcome,
        "datasets": {"cohort": {"data": data, **OUTCOMES[outcome], **dict(dataset)}},
        "validation": {"folds": 2},
        **sections,
    }
    return bench.run(suite, warehouse=folder / "bench.duckdb", jobs=1, progress=False)
