"""Makes format2.tar.xz with foldbench 0.2.0 (commit e16b99b), from generated patients.

Run it in an empty folder, with that version installed. The archive holds a warehouse, the last
run's waiting folder from before it was stored, and what each view returned. The warehouse starts
as that of format1.tar.xz, so it also has two runs of 0.1.0 as 0.2.0 shows them.
"""

import json
import runpy
import shutil
import tarfile
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

import bench

HERE = Path(__file__).parent
COLUMNS = ("y", "grade", "status", "years", "stay", "patient", "site", "w", "old")


def dataset(target, *roles, **keys):
    """Declare a.csv with this target, and drop the columns that have no role."""
    drop = [name for name in COLUMNS if name not in (target, *roles)]
    subgroups = {"older": "age > 60", "younger": "age <= 60", "everyone": "age > 0"}
    return {"path": "a.csv", "target": target, "drop": drop, "subgroups": subgroups, **keys}


def designs(target, *roles, **keys):
    """Declare one outcome under folds, groups, weights, sites and an external file."""
    datasets = {
        "plain": dataset(target, *roles, **keys),
        "visits": dataset(target, *roles, "patient", group="patient", **keys),
        "survey": dataset(target, *roles, "w", weight="w", **keys),
        "cohorts": dataset(target, *roles, "site", site="site", external="b.csv", **keys),
    }
    validation = {
        "kfold": {"folds": 3, "datasets": ["plain", "visits", "survey"]},
        "sites": {"kind": "sites", "datasets": ["cohorts"]},
        "external": {"kind": "external", "datasets": ["cohorts"]},
    }
    return {"datasets": datasets, "validation": validation}


TREE = {"use": "decision_tree", "params": {"max_depth": 2}}
SUITES = {
    "classes": designs("y", "old") | {
        "matrix": {
            "resampler": ["none", "class_weight"],
            "model": ["logistic", "tree", "theirs"],
            "exclude": [{"resampler": "class_weight", "model": "tree"}],
        },
        "models": {"tree": TREE, "theirs": {"use": "score", "column": "old"}},
        "contrasts": [{"a": "logistic", "b": "tree", "metric": "accuracy"}],
        "clinical": {"thresholds": [0.2, 0.4], "prevalence": [0.1]},
    },
    "draws": {
        "datasets": {"two": dataset("y"), "three": dataset("grade")},
        "validation": {"kind": "bootstrap", "repeats": 8},
        "learning_curve": {"shares": [0.6]},
        "matrix": {"model": ["logistic"]},
    },
    "textbook": {
        "datasets": {"two": dataset("y")},
        "interval": "corrected_t",
        "validation": {"folds": 3, "repeats": 2},
        "matrix": {"model": ["logistic", "tree"], "resampler": ["none", "smote"]},
        "models": {"tree": TREE},
    },
    "stays": designs("stay", outcome="continuous") | {
        "matrix": {"model": ["linear", "tree"]},
        "models": {"tree": TREE},
        "explain": {"methods": ["shap", "permutation"], "top": 1, "sample": 4},
    },
    "survival": designs(
        "status", "years", "old", follow_up="years", horizon=[4, 2], positive=1, censored=0
    ) | {
        "matrix": {"model": ["cox", "theirs"]},
        "models": {"theirs": {"use": "score", "column": "old", "scale": "risk"}},
        "clinical": {"thresholds": [0.2, 0.4]},
    },
}  # fmt: skip


def write_patients(name, rows, seed):
    random, row = np.random.default_rng(seed), np.arange(rows)
    signal = random.normal(size=rows)
    rates = [np.full(rows, 0.12), 0.15 * np.exp(signal), np.full(rows, 0.05)]
    times = random.exponential(1 / np.array(rates))
    columns = {
        "age": (60 + 7 * signal + random.normal(0, 6, rows)).round(1),
        "marker": (signal + random.normal(size=rows)).round(2),
        "smoker": random.choice(["never", "current"], rows),
        "old": (1 / (1 + np.exp(0.5 - signal - random.normal(size=rows)))).round(3),
        "patient": row // 2 + 1000 * seed,
        "site": np.array(["north", "south", "west"])[np.digitize(row / rows, [0.5, 0.8])],
        "w": random.uniform(0.5, 3, rows).round(2),
        "grade": random.permutation(np.array(["low", "middle", "high"])[row % 3]),
        "y": (signal + random.normal(size=rows) > 0.5).astype(int),
        "status": times.argmin(axis=0),
        "years": np.ceil(times.min(axis=0)),  # Whole years, so that some end at the horizon.
        "stay": np.exp(1.5 + 0.4 * signal + 0.3 * random.normal(size=rows)).round(1),
    }
    pl.DataFrame(columns).write_csv(name)


if __name__ == "__main__":
    write_patients("a.csv", 120, seed=0)
    write_patients("b.csv", 60, seed=1)
    with tarfile.open(HERE / "format1.tar.xz") as archive:
        archive.extract("bench.duckdb", filter="data")
    *first, last = ({"name": name, **suite} for name, suite in SUITES.items())
    for suite in first:
        bench.run(suite, warehouse="bench.duckdb", jobs=1)
    with duckdb.connect("bench.duckdb", read_only=True):  # So that the results wait.
        bench.run(last, warehouse="bench.duckdb", jobs=1)
    shutil.copytree("bench.duckdb.waiting", "waiting")
    bench.open("bench.duckdb")
    summarise = runpy.run_path(str(HERE / "summary.py"))["summarise"]
    with duckdb.connect("bench.duckdb", read_only=True) as connection:
        views = "SELECT view_name FROM duckdb_views() WHERE NOT internal AND view_name[1] <> '_'"
        sources = [name for (name,) in connection.execute(views).fetchall()]
        sources += [f"compare({run}, 'tree', {run}, 'logistic')" for run in (1, 3, 5)]
        sources += ["compare(7, 'cox', 7, 'theirs')", "predictive_values_at([0.05])"]
        returned = {
            s: summarise(connection, s, connection.sql(f"FROM {s}").columns) for s in sources
        }
    Path("views.json").write_text(json.dumps(returned))
    with tarfile.open(HERE / "format2.tar.xz", "w:xz") as archive:
        for name in ("bench.duckdb", "waiting", "views.json"):
            archive.add(name, filter=lambda file: file.replace(uname="", gname="", deep=False))
