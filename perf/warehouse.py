"""How fast the warehouse records and answers.

    python perf/warehouse.py [--runs 5]

Each run has 200 configs on 5,000 rows under ten repeats of five folds: ten million predictions.
The first is recorded as usual. The others are copies of it, made in SQL to save time.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.warehouse.connect import writing
from bench.warehouse.create import create
from bench.warehouse.file import read
from tests.warehouse import factory

QUERIES = (
    "FROM leaderboard WHERE run_id = 1",
    "FROM leaderboard WHERE latest",
    "FROM winners WHERE run_id = 1",
    "FROM scores WHERE run_id = 1",
    "FROM comparisons WHERE run_id = 1",
    "FROM pairwise_comparisons WHERE run_id = 1",
    "FROM compare(1, 'none + m0', 1, 'none + m1')",
    "FROM resampler_effects WHERE run_id = 1",
    "FROM predictions WHERE run_id = 1 AND config = 'none + m0'",
)


def aucs(configs):
    samplers = ("none", "smote", "adasyn", "class_weight")
    values = np.linspace(0.7, 0.9, configs - 1)
    return {f"{samplers[i % 4]} + m{i // 4}": auc for i, auc in enumerate(values)}


def timed(label, work, times=1):
    taken = []
    for _ in range(times):
        start, cpu = time.perf_counter(), time.process_time()
        work()
        taken.append((time.perf_counter() - start, time.process_time() - cpu))
    print("{:7.3f} s {:7.3f} s CPU  {}".format(*min(taken), label), flush=True)


def small(path):
    board = factory.make_board(factory.make_table(rows=300, share=0.12))
    results, remembered = list(factory.simulate(board, aucs(242))), {}

    def memo(key, compute):
        if key not in remembered:
            remembered[key] = compute()
        return remembered[key]

    def record():
        factory.record(path, (board, results), memo=memo)

    timed("create an empty warehouse", lambda: create(path))
    timed("record 242 configs on 300 rows", record)
    timed("record them again, with the statistics remembered", record, times=3)


def copy_first_run(path, runs):
    with writing(path) as connection:
        tables = connection.execute(
            "SELECT table_name FROM duckdb_tables() JOIN duckdb_columns() USING (table_name) "
            "WHERE column_name = 'run_id'"
        ).fetchall()
        for run_id in range(2, runs + 1):
            for (table,) in tables:
                copy = f"SELECT * REPLACE ({run_id} AS run_id) FROM {table} WHERE run_id = 1"
                connection.execute(f"INSERT INTO {table} {copy}")


def large(path, runs):
    board = factory.make_board(factory.make_table(rows=5000, share=0.12), repeats=10)
    results = factory.simulate(board, aucs(200))
    timed("simulate and record one run", lambda: factory.record(path, (board, results)))
    copy_first_run(path, runs)
    with read(path) as connection:
        [(size,)] = connection.execute("SELECT count(*) FROM _predictions").fetchall()
        print(f"{size:,} predictions in {path.stat().st_size / 1e6:.0f} MB")
        for query in QUERIES:
            timed(query, lambda query=query: connection.execute(query).fetchall(), times=3)
    command = [sys.executable, "-m", "bench", "leaderboard", "--warehouse", str(path)]
    timed(
        "bench leaderboard, as a whole process",
        lambda: subprocess.run(command, check=True, capture_output=True),
        times=3,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        small(Path(folder) / "small.duckdb")
        if runs:
            large(Path(folder) / "large.duckdb", runs)
