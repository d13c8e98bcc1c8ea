"""Simulated hospitals, and the models that the first of them exports."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.special import expit

import bench

QUIET = {"jobs": 1, "progress": False}
OUTCOMES = ["grade", "stay", "status", "months", "ill"]
FORMULA = "age + marker + sex + ward"
_KINDS = {
    "binary": (
        {"derive": {"sick": "ill > 0"}, "target": "sick", "where": "age < 1234.5678"},
        {"use": "logistic", "formula": FORMULA},
        {"threshold": "youden"},
    ),
    "classes": ({"target": "grade"}, {"use": "logistic", "params": {"C": 0.3}}, {}),
    "continuous": (
        {"target": "stay", "outcome": "continuous"},
        {"use": "linear", "formula": FORMULA},
        {},
    ),
    "competing": (
        {"target": "status", "positive": "relapse", "follow_up": "months", "horizon": [24, 12]},
        {"use": "cox", "formula": FORMULA},
        {},
    ),
}
_FOLDER = TemporaryDirectory()


def hospital(rows=300, seed=0, shift=0.0, slope=1.0):
    """Patients with every kind of outcome. `shift` and `slope` change how they follow the risk."""
    random = np.random.default_rng(seed)
    age, marker = random.normal(60, 10, rows).round(), random.normal(5, 1, rows).round(2)
    sex, ward = random.choice(["F", "M"], rows), random.choice(["east", "west"], rows)
    score = shift + slope * (0.06 * (age - 60) + 0.8 * (marker - 5) + 0.5 * (sex == "M"))
    times = random.exponential([np.full(rows, 60), 40 * np.exp(-score), np.full(rows, 90)])
    return pl.DataFrame({
        "age": age, "marker": marker, "sex": sex, "ward": ward,
        "ill": (random.random(rows) < expit(score - 0.8)) * random.integers(1, 3, rows),
        "grade": np.array([*"abc"])[np.digitize(score + random.logistic(size=rows), [-1, 1])],
        "stay": (20 + 3 * score + random.normal(0, 2, rows)).round(1),
        "months": times.min(axis=0).round(2) + 0.01,
        "status": np.array(["censored", "relapse", "death"])[times.argmin(axis=0)],
    })  # fmt: skip


@cache
def _run(kind):
    dataset, model, matrix = _KINDS[kind]
    drop = [name for name in OUTCOMES if name not in dataset.values()]
    suite = {
        "name": kind,
        "datasets": {"first": {"data": hospital(), "drop": drop, **dataset}},
        "models": {"stated": model},
        "matrix": matrix,
    }
    return bench.run(suite, warehouse=Path(_FOLDER.name, "bench.duckdb"), **QUIET)


@cache
def model(kind="binary", portable=True):
    return _run(kind).export(portable=portable, **QUIET)
