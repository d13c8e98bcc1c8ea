"""Times every command, API call and view, at several sizes of table and matrix.

python perf/scaling.py [SIZE ...]
"""

import pickle
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from functools import partial
from pathlib import Path

import polars as pl
import psutil
from cases import CASES, RESAMPLERS
from harness import BENCH, followed, timed, use_two_cores, write_suite, write_table

import bench
from bench.warehouse.file import read

# Rows, columns and configs.
SIZES = {
    "300": (300, 15, 10),
    "5k": (5_000, 15, 10),
    "100k": (100_000, 15, 10),
    "wide": (300, 5_000, 10),
    "200configs": (300, 15, 200),
    "2000configs": (300, 15, 2_000),
}
# Rows, the regression, and the data set's keys.
CENSORED = "cox", {"target": "status", "follow_up": "time", "horizon": 365}
CONTINUOUS = "linear", {"target": "x1", "outcome": "continuous", "drop": ["time", "status"]}
OUTCOMES = {
    "censored": (300, *CENSORED),
    "censored100k": (100_000, *CENSORED),
    "grouped100k": (100_000, "cox", CENSORED[1] | {"group": "patient"}),
    "continuous": (300, *CONTINUOUS),
    "continuous100k": (100_000, *CONTINUOUS),
}
ROWS_PER_PATIENT = 3
FAMILY_LENGTH = 96  # Of a fit's key. The rest is its number of trees.
WIDE_EXPLAIN = {"methods": ["permutation"], "features": ["x0", "x1"]}
COMMANDS = {
    "init": "init table.csv --target y --out starter.toml",
    "check": "check suite.toml",
    "run": "run suite.toml --jobs 2",
    "run again": "run suite.toml --jobs 2",
    "runs": "runs",
    "leaderboard": "leaderboard",
    "compare": "compare logistic(C=0.001) baseline",
    "explain": "explain",
    "report": "report",
    "export": "export suite.toml --out model.joblib",
    "predict": "predict model.joblib table.csv",
}


def size(name: str, folder: Path) -> None:
    rows, columns, configs = SIZES[name]
    write_table(folder / "table.csv", rows, columns, seed=7)
    strengths = [round(0.001 * (1 + k), 3) for k in range(configs // 2)]
    write_suite(
        folder,
        matrix={"resampler": ["none", "class_weight"]},
        models={"logistic": {"sweep": {"C": strengths}}},
        explain={"top": 1} | (WIDE_EXPLAIN if columns > 1000 else {"methods": ["lime"]}),
    )
    print(f"{name}: {rows:,} rows, {columns:,} columns, {configs:,} configs")
    time_all(COMMANDS, folder)


def outcome(name: str, folder: Path) -> None:
    rows, model, keys = OUTCOMES[name]
    write_table(path := folder / "table.csv", rows, seed=7)
    table = followed(pl.read_csv(path))
    if "group" in keys:
        table = table.with_columns(patient=pl.int_range(rows) // ROWS_PER_PATIENT)
    table.write_csv(path)
    write_suite(
        folder,
        datasets={"d": {"path": "table.csv", "subgroups": ["x14"], **keys}},
        models={model: {"sweep": {"alpha": list(range(1, 11))}}},
        explain={"top": 1, "methods": ["lime"]},
    )
    print(f"{name}: {rows:,} rows, 10 configs")
    own = {"init": f"init table.csv --target {keys['target']} --out starter.toml"}
    time_all(COMMANDS | own | {"compare": f"compare {model}(alpha=1) baseline"}, folder)


def time_all(commands: dict[str, str], folder: Path) -> None:
    for label, words in commands.items():
        seconds, megabytes = timed([*BENCH, *words.split()], folder)
        print(f"  {label:14}{seconds:7.2f} s{megabytes:7.0f} MB", flush=True)
    warehouse = folder / "warehouse" / "bench.duckdb"
    started = time.perf_counter()
    bench.open(warehouse).sql("FROM leaderboard WHERE latest")
    print(f"  {'bench.open':14}{time.perf_counter() - started:7.2f} s")
    views = time_views(warehouse)
    slowest = sorted(views, key=views.__getitem__, reverse=True)
    print(f"  {len(views)} views, median {views[slowest[len(views) // 2]]:.2f} s; the slowest:")
    print("   ", ", ".join(f"{view} {views[view]:.2f} s" for view in slowest[:6]), flush=True)


def time_views(warehouse: Path) -> dict[str, float]:
    """Every column of every row of one run."""
    seconds = {}
    with read(warehouse) as connection:
        public = "SELECT view_name FROM duckdb_views() WHERE NOT internal AND view_name[1] != '_'"
        for (view,) in connection.execute(public).fetchall():
            started = time.perf_counter()
            connection.execute(
                f"SELECT max(hash(COLUMNS(*))) FROM {view} WHERE run_id = 1"
            ).fetchall()
            seconds[view] = time.perf_counter() - started
    return seconds


def planning(folder: Path) -> None:
    write_table(folder / "table.csv", 300, seed=7)
    grid = {"C": [0.01 * (1 + k) for k in range(100)]}
    write_suite(
        folder,
        validation={"repeats": 34},
        matrix={"resampler": RESAMPLERS},
        models={"logistic": {"tune": grid}},
    )
    seconds = timed([*BENCH, "check", "suite.toml"], folder).seconds
    print(f"planning, {seconds:.1f} s:", (folder / "log").read_text().strip().split("\n\n")[-1])
    print(f"bench --help: {min(timed([*BENCH, '--help'], folder).seconds for _ in range(3)):.2f} s")


def workers(folder: Path) -> None:
    """How well a second worker is used, and how much CPU time is the harness's own."""
    write_table(folder / "table.csv", 1_000, seed=7)
    models = {name: {"tune": grid} for name, grid in CASES["tuned"].items()}
    write_suite(folder, matrix={"resampler": RESAMPLERS}, models=models)
    seconds = {}
    for jobs in ("1", "2"):
        shutil.rmtree(folder / "warehouse", ignore_errors=True)
        before = _busy_seconds()
        seconds[jobs] = timed([*BENCH, "run", "suite.toml", "--jobs", jobs], folder).seconds
        busy, inside = _busy_seconds() - before, _seconds_in_models(folder)
        print(f"--jobs {jobs}: {seconds[jobs]:.1f} s, and {busy:.1f} s of CPU time, ", end="")
        print(f"of which {1 - inside / busy:.1%} is outside the models' fit and predict")
    print(f"two workers against one: {seconds['1'] / seconds['2']:.2f}x")


def _busy_seconds() -> float:
    """Of the whole machine, which must be otherwise idle: workers are nobody's children here."""
    times = psutil.cpu_times()
    return times.user + times.system


def _seconds_in_models(folder: Path) -> float:
    """Resampling and scaling are left to count against the harness."""
    training: dict[str, float] = defaultdict(float)
    predicting = 0.0
    with closing(sqlite3.connect(folder / "warehouse/bench.duckdb.fits/store.sqlite")) as store:
        for key, value in store.execute(
            "SELECT key, value FROM results WHERE key NOT LIKE 'memo%'"
        ):
            if not hasattr(result := pickle.loads(value), "seconds"):  # An equation.
                continue
            seconds, family = result.seconds, key[:FAMILY_LENGTH]
            training[family] = max(training[family], seconds["fit"])
            predicting += seconds["predict"]
    return sum(training.values()) + predicting


if __name__ == "__main__":
    use_two_cores()
    chosen, *others = sys.argv[1:] or [*SIZES, *OUTCOMES, "planning", "workers"]
    if others:
        # A child's peak memory starts at its parent's, so each size gets a new parent.
        for each in (chosen, *others):
            subprocess.run([sys.executable, __file__, each], check=True)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            special = {"planning": planning, "workers": workers}
            special |= {name: partial(outcome, name) for name in OUTCOMES}
            special.get(chosen, partial(size, chosen))(Path(scratch))
