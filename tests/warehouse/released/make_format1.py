"""Makes format1.tar.xz with foldbench 0.1.0 (commit 9962e8d), from generated patients.

Run it in an empty folder, with that version installed. The archive holds a warehouse of two runs,
the second run's waiting folder from before it was stored, and what each view returned.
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

SUITE = """
contrasts = [{ a = "smote + tree", b = "tree" }]
claims = [{ config = "tree", metric = "accuracy", value = 0.9, dataset = "two" }]
clinical = { prevalence = [0.1] }
ensembles.vote = { members = ["logistic", "tree"] }
models.tree = { use = "decision_tree", tune = { max_depth = [1, 2] } }
models.broken = { use = "knn", params = { n_neighbors = 500 } }

[datasets]
two = { path = "a.csv", target = "y", drop = ["grade", "patient", "site", "day"], subgroups = { old = "age > 60" } }
three = { path = "a.csv", target = "grade", drop = ["y", "patient", "site", "day"] }
visits = { path = "a.csv", target = "y", drop = ["grade", "site", "day"], group = "patient" }
cohorts = { path = "a.csv", target = "y", drop = ["grade", "patient"], site = "site", time = "day", external = "b.csv" }
leaky = { same_as = "two", resample_before_split = "random_over" }
absent = { path = "absent.csv", target = "y", optional = true }

[validation]
kfold = { folds = 3, datasets = ["two", "three", "visits", "leaky", "absent"] }
holdout = { kind = "holdout", test = 0.3, validation = 0.2, repeats = 2, datasets = ["two"] }
sites = { kind = "sites", datasets = ["cohorts"] }
temporal = { kind = "temporal", test = 0.3, datasets = ["cohorts"] }
external = { kind = "external", datasets = ["cohorts"] }

[matrix]
resampler = ["none", "smote"]
model = ["logistic", "tree", "vote", "broken"]
exclude = [
    { resampler = "smote", model = ["logistic", "vote", "broken"] },
    { dataset = ["three", "visits", "cohorts", "leaky"], model = ["vote", "broken"] },
    { dataset = ["three", "visits", "cohorts", "leaky"], resampler = "smote" },
]
"""  # noqa: E501
EXPLAINED = """
datasets.two = { path = "a.csv", target = "y", drop = ["grade", "patient", "site", "day"] }
validation = { folds = 3 }
matrix = { selector = "two", model = ["logistic", "decision_tree"], threshold = "youden" }
selectors.two = { use = "pearson", params = { k = 2 } }
explain = { methods = ["shap", "lime", "permutation", "ablation"], top = 1, rows = [0, 1, 2] }
"""


def write_patients(name, rows, seed):
    random, row = np.random.default_rng(seed), np.arange(rows)
    y = (row % 3 == 0).astype(int)
    columns = {
        "age": random.normal(55 + 8 * y, 9).round(1),
        "marker": np.where(row % 17 == 5, np.nan, random.normal(y).round(2)),
        "smoker": random.choice(["never", "former", "current"], rows),
        "patient": row // 2,
        "site": np.array(["north", "south", "west"])[row * 3 // rows],
        "day": row,
        "grade": random.permutation(np.array(["low", "middle", "high"])[row % 3]),
        "y": y,
    }
    pl.DataFrame(columns).fill_nan(None).write_csv(name)


if __name__ == "__main__":
    write_patients("a.csv", 72, seed=0)
    write_patients("b.csv", 30, seed=1)
    Path("designs.toml").write_text(SUITE)
    Path("explained.toml").write_text(EXPLAINED)
    bench.run("designs.toml", warehouse="bench.duckdb", jobs=1)
    with duckdb.connect("bench.duckdb", read_only=True):  # So that the results wait.
        bench.run("explained.toml", warehouse="bench.duckdb", jobs=1)
    shutil.copytree("bench.duckdb.waiting", "waiting")
    bench.open("bench.duckdb")
    summarise = runpy.run_path(str(Path(__file__).with_name("summary.py")))["summarise"]
    with duckdb.connect("bench.duckdb", read_only=True) as connection:
        views = "SELECT view_name FROM duckdb_views() WHERE NOT internal AND view_name[1] <> '_'"
        sources = [name for (name,) in connection.execute(views).fetchall()]
        sources += ["compare(1, 'tree', 1, 'logistic')", "predictive_values_at([0.05])"]
        returned = {
            s: summarise(connection, s, connection.sql(f"FROM {s}").columns) for s in sources
        }
    Path("views.json").write_text(json.dumps(returned))
    with tarfile.open(Path(__file__).with_name("format1.tar.xz"), "w:xz") as archive:
        for name in ("bench.duckdb", "waiting", "views.json"):
            archive.add(name, filter=lambda file: file.replace(uname="", gname="", deep=False))
